import pytest

import ogive as og


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Reads a file whole and in tiny pieces, and checks that the two agree in everything."""

    def read(content, name="table.csv", **options):
        path = saved(content, name) if isinstance(content, str | bytes) else content
        # A short file is cut at nearly every line, and a longer one into some fifteen pieces.
        size = len(content) if isinstance(content, str | bytes) else 0
        whole = og.read(path, **options)
        pieces = og.read(path, memory=max(1000, 5 * size // 2), **options)
        assert pieces.to_polars().equals(whole.to_polars())
        assert (pieces.schema, pieces.findings) == (whole.schema, whole.findings)
        return whole

    return read


@pytest.fixture
def columns(read):
    return lambda *arguments, **options: (
        read(*arguments, **options).to_polars().to_dict(as_series=False)
    )


@pytest.fixture(params=["every cell counted", "rules guessed"])
def either_way(request, monkeypatch):
    """Large files guess their rules from a sample; this makes small ones do so too."""
    if request.param == "rules guessed":
        monkeypatch.setattr("ogive.thresholds.GUESSED_BYTES", 0)
