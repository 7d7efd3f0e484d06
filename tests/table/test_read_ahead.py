"""Columns that the command reads ahead are those that it would have read anyway."""

import os

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

import ogive as og
from ogive.cli.main import main
from ogive.table.files.columnar import ColumnarPiece, keep_columns
from ogive.table.files.read_ahead import ReadAhead

AT = np.arange(9000)
FRAME = pl.DataFrame({"x": np.sin(AT), "g": [f"g{at % 3}" for at in AT], "^x$": AT % 7, "y ": AT})


@pytest.fixture
def path(tmp_path):
    FRAME.write_parquet(path := tmp_path / "x.parquet", row_group_size=700)
    return path


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr("ogive.thresholds.DEFERRED_BYTES", 0)


@pytest.mark.parametrize(
    "words",
    [
        ["describe", "x", "^x$", "y ", "--by=g"],
        ["crosstab", "g", "^x$", "--levels", "g=g2,g1,g0"],
        ["describe", "x", "--missing", "x=0", "--derive", "x=x + 1"],
        ["describe", "x", "--where", "x > 0"],
        ["describe", "x", "absent"],
    ],
)
def test_the_command_prints_the_same(path, monkeypatch, words):
    words = [words[0], str(path), *words[1:]]
    whole = CliRunner().invoke(main, words)
    assert bool(whole.exit_code) == ("absent" in words)
    monkeypatch.setattr("ogive.thresholds.DEFERRED_BYTES", 0)
    assert CliRunner().invoke(main, words).output == whole.output


@pytest.mark.parametrize("mentions", [["x ~ g"], None])
def test_the_columns_are_not_read_again(path, large, monkeypatch, mentions):
    table = og.read(path)
    keep_columns(table, ReadAhead(path, mentions))
    monkeypatch.setattr(ColumnarPiece, "_load", None)
    for _ in range(5):  # A column that is used often is joined on the way.
        assert pl.concat(table.frames(["g", "x"])).equals(FRAME["g", "x"])


def test_columns_of_an_earlier_or_another_file_are_dropped(path, large):
    ahead = ReadAhead(path, ["x"])
    ahead._thread.join()
    changed = FRAME.with_columns(-pl.col("x"))
    for target in (path.with_stem("other"), path):
        changed.write_parquet(target)
        os.utime(target, (0, 0))
        keep_columns(table := og.read(target), ahead)
        assert table.to_polars()["x"].equals(changed["x"])


def test_damage_gets_the_usual_error(path, large):
    path.write_bytes(path.read_bytes()[:-100])
    run = CliRunner().invoke(main, ["describe", str(path), "x"])
    assert run.exit_code == 1
    assert "x.parquet' is" in run.output.splitlines()[0]
