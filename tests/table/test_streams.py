import errno
import gc
import gzip
import os
import pickle
import stat
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import ogive as og
from ogive.table import memory
from ogive.table.lazy_frames import delayed_of, fed
from ogive.table.pieces import decoded_size
from ogive.table.scratch import Scratch
from ogive.table.table import Stream

N = 600
FRAME = pl.DataFrame(
    {
        "x": np.random.default_rng(0).normal(size=N),
        "n": np.arange(N),
        "note": ["plain", 'two\n"lines",\n', "a,b", None] * (N // 4),
        "g": ["a"] * (N // 2) + ["b"] * (N // 2),
    }
).with_columns(pl.col("note").str.strip_chars())
BUDGET = 50_000


def written(method, name):
    def write(folder):
        getattr(FRAME, method)(folder / name)
        return folder / name

    return write


def compressed(folder):
    (folder / "t.gz").write_bytes(gzip.compress(FRAME.write_csv().encode()))
    return folder / "t.gz"


def partitioned(method):
    def write(folder):
        for (label,), part in FRAME.partition_by("g", as_dict=True, include_key=False).items():
            (folder / f"g={label}").mkdir()
            getattr(part, method)(folder / f"g={label}" / "part-0")
        (folder / "_SUCCESS").touch()
        return folder

    return write


SOURCES = {
    "csv": written("write_csv", "t.csv"),
    "gzip": compressed,
    "parquet": written("write_parquet", "t.parquet"),
    "ipc": written("write_ipc", "t.arrow"),
    "json lines": written("write_ndjson", "t.jsonl"),
    "json": written("write_json", "t.json"),
    "workbook": lambda folder: FRAME.write_excel(folder / "t.xlsx") and folder / "t.xlsx",
    "hive parquet": partitioned("write_parquet"),
    "hive csv": partitioned("write_csv"),
    "glob": lambda folder: partitioned("write_parquet")(folder) / "*" / "part-*",
    "frame": lambda folder: FRAME,
    "lazy frame": lambda folder: FRAME.lazy(),
}


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def copied(value):
    return pickle.loads(pickle.dumps(value))  # noqa: S301


@pytest.mark.parametrize("name", SOURCES)
def test_a_small_budget_gives_small_pieces_that_travel(name, tmp_path):
    from polars.testing import assert_frame_equal

    table = og.read(SOURCES[name](tmp_path), memory=BUDGET)
    assert isinstance(table.content, Stream)
    pieces = copied(table.content.pieces)
    frames = [piece(table.columns) for piece in pieces]
    # XlsxWriter stores 16 digits.
    assert_frame_equal(pl.concat(frames), FRAME, check_exact=name != "workbook")
    assert max(map(decoded_size, frames)) <= BUDGET / 8
    assert [piece([]).shape for piece in pieces] == [(frame.height, 0) for frame in frames]
    assert pieces[-1](["g", "n"]).columns == ["g", "n"]

    narrowed = table.derive(m="n + 1").where("g == 'b' and n < 500 and m > 310")
    assert pl.concat(copied(piece)(["n"]) for piece in narrowed.content.pieces)["n"].to_list() == [
        *range(310, 500)
    ]
    assert sum(frame.height for frame in narrowed.frames([])) == 190
    assert narrowed.head(2)["m"].to_list() == [311, 312]


def test_a_condition_on_folder_labels_never_opens_the_other_files(tmp_path):
    table = og.read(partitioned("write_parquet")(tmp_path), memory=BUDGET)
    (tmp_path / "g=a" / "part-0").unlink()
    assert table.where("g == 'b' and n >= 0").to_polars().height == N // 2


def test_a_large_parquet_file_loads_only_the_columns_used(tmp_path, monkeypatch):
    monkeypatch.setattr("ogive.thresholds.DEFERRED_BYTES", 0)
    table = og.read(SOURCES["parquet"](tmp_path))
    assert og.describe(table, "n", stats=["mean"]).table["mean"][0] == (N - 1) / 2
    assert [list(piece.kept) for piece in table.content.pieces] == [["n"]]


@pytest.mark.parametrize("name", ["csv", "parquet", "json lines"])
def test_a_file_that_changes_or_goes_is_an_error(name, tmp_path):
    path = SOURCES[name](tmp_path)
    table = og.read(path, memory=BUDGET)
    os.utime(path, (0, 0))
    with pytest.raises(og.FileError, match="changed while it was in use"):
        table.to_polars()
    path.unlink()
    with pytest.raises(og.FileError, match="Cannot read"):
        table.to_polars()


def test_a_damaged_part_is_named(tmp_path):
    part = partitioned("write_parquet")(tmp_path) / "g=b" / "part-0"
    content = part.read_bytes()
    part.write_bytes(content[:6] + bytes(2000) + content[2006:])
    with pytest.raises(og.FileError, match=r"g=b.part-0' is a damaged"):
        og.read(tmp_path, memory=BUDGET).to_polars()


def test_spooled_text_is_private_and_goes_with_its_table(tmp_path, scratch):
    table = og.read(compressed(tmp_path), memory=BUDGET)
    (folder,) = scratch.iterdir()
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    copied(table.content.pieces)
    gc.collect()
    assert folder.exists()
    del table
    gc.collect()
    assert not folder.exists()


def test_scratch_goes_on_interrupt(scratch):
    def interrupted():
        with Scratch() as files:
            files.store(FRAME)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not list(scratch.iterdir())


def test_a_full_disk_is_one_error_and_leaves_nothing(tmp_path, scratch, monkeypatch):
    path, real_open = compressed(tmp_path), Path.open

    def open_on_full_disk(self, mode="r", *arguments, **options):
        if "a" in mode:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_open(self, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", open_on_full_disk)
    with pytest.raises(og.FileError, match=r"No space left on device.*TMPDIR"):
        og.read(path, memory=BUDGET)
    assert not list(scratch.iterdir())


def test_a_dask_frame_has_a_piece_for_each_partition():
    dask_frames = pytest.importorskip("dask.dataframe")
    table = og.read(dask_frames.from_pandas(FRAME.to_pandas(), npartitions=3))
    assert len(table.content.pieces) == 3
    assert table.to_polars().equals(FRAME)
    piece = table.where("n < 5").content.pieces[0]
    travelling = copied(fed(piece, None))
    assert fed(travelling, delayed_of(piece).compute())(["n"]).height == 5


def test_workers_survey_the_file(saved, monkeypatch):
    distributed = pytest.importorskip("distributed")
    text = FRAME.write_csv()
    local = {"processes": False, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.Client(n_workers=1, dashboard_address=None, **local) as client:
        table = og.read(saved(text), client=client, memory=BUDGET)
        assert table.to_polars().equals(FRAME)
        with pytest.raises(og.FileError, match="has 2 fields"):
            og.read(saved(text + "1,2\n"), client=client, memory=BUDGET)
        dask_frame = pytest.importorskip("dask.dataframe").from_pandas(FRAME.to_pandas(), 2)
        assert og.read(dask_frame).client is client
        monkeypatch.setattr("ogive.table.clients.__version__", "99.0")
        with pytest.raises(og.ClusterError, match="same version"):
            og.read(saved(text), client=client, memory=BUDGET)


def test_sizes():
    sizes = ["500MB", "2 GiB", "1.5k", 5e8, 4096]
    assert list(map(memory.parse_size, sizes)) == [5 * 10**8, 2**31, 1500, 5 * 10**8, 4096]
    assert memory.piece_bytes(10**12) == 128 * 10**6


def test_the_default_budget_respects_a_container(tmp_path, monkeypatch):
    files = {
        "max": "900000000",
        "current": "500000000",
        "stat": "anon 1\ninactive_file 200000000\n",
    }
    for name, content in files.items():
        (tmp_path / f"memory.{name}").write_text(content)
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(memory, "_free_on_machine", lambda: 10**10)
    assert memory._default_budget.__wrapped__() == 300_000_000
