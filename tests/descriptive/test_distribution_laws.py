"""Where batches are cut, and how repeats and weights are written, change nothing."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import ogive as og
from ogive.table.columns import pick
from ogive.table.table import Stream

ANALYSES = {
    "histogram": lambda data, **given: og.histogram(data, "x", **given).table,
    "bands": lambda data, **given: og.deviations(data, "x", **given).bands,
    "mixture": lambda data, **given: og.mixture(data, "x", **given).table,
    "crosstab": lambda data, **given: og.crosstab(data, "a", "b", **given).table,
    "trends": lambda data, **given: og.timeline(data, "t", "x", **given).trends,
    "seasons": lambda data, **given: og.timeline(data, "t", "x", **given).seasons,
}
ROW_WISE = {
    "deviations": lambda data, **given: og.deviations(data, "x", **given).table,
    "readings": lambda data, **given: og.timeline(data, "t", ["x", "n"], **given).table,
    "binned": lambda data, **given: og.binned(data, "a", counts="n", **given).table,
}


def table(size):
    random = np.random.default_rng(0)
    x = random.normal(size=size) + 6 * (random.random(size) < 0.4)
    return pl.DataFrame(
        {
            "x": np.where(random.random(size) < 0.05, np.nan, x),
            "t": random.integers(2000, size=size).astype("M8[D]"),
            "a": random.choice(["0-4", "5-9"], size),
            "b": random.integers(3, size=size),
            "g": np.sort(random.choice(["p", "q"], size)),
            "n": random.integers(4, size=size),
        }
    )


def in_pieces(frame):
    cuts = [0, 0, 1, 40, 40, frame.height // 3, frame.height]
    parts = map(frame.slice, cuts[:-1], np.diff(cuts))
    return og.Table(Stream(frame.schema, [partial(pick, part) for part in parts]))


def assert_same(first, second):
    assert_frame_equal(first, second, rel_tol=1e-10, abs_tol=1e-12)


@pytest.mark.parametrize("name", ANALYSES | ROW_WISE)
@pytest.mark.parametrize("by", [None, "g"])
def test_batches(name, by):
    frame, analyse = table(9000), (ANALYSES | ROW_WISE)[name]
    assert_same(analyse(in_pieces(frame), by=by), analyse(frame, by=by))


@pytest.mark.parametrize("name", ANALYSES)
def test_counts_equal_repeated_rows(name):
    frame, analyse = table(600), ANALYSES[name]
    expanded = frame[np.repeat(np.arange(600), frame["n"])]
    assert_same(analyse(in_pieces(frame), by="g", counts="n"), analyse(expanded, by="g"))


@pytest.mark.parametrize("name", ANALYSES)
def test_rescaling_weights(name):
    frame, analyse = table(600), ANALYSES[name]
    assert_same(
        analyse(frame, weights="n"), analyse(frame.with_columns(pl.col("n") / 7e3), weights="n")
    )


@pytest.mark.parametrize("name", ANALYSES | ROW_WISE)
def test_no_rows_is_a_clear_error(name):
    with pytest.raises(og.DataError):
        (ANALYSES | ROW_WISE)[name](table(5).clear())


@pytest.mark.parametrize("analyse", [og.deviations, og.mixture])
def test_a_range_that_overflows_is_a_clear_error(analyse):
    with pytest.raises(og.LimitError, match="too far apart"):
        analyse([-1.7e308, 0.0, 1.7e308] * 5)


@pytest.mark.parametrize("column", ["x", "a", "b", "t", "g"])
def test_a_name_that_reads_as_a_pattern(column):
    frame, odd = table(200), f"^{column}$"
    x, a, b, t, g = (odd if name == column else name for name in "xabtg")
    renamed = frame.rename({column: odd})
    for found, n in [
        (og.histogram(renamed, x, by=g), frame["x"].is_finite().sum()),
        (og.crosstab(renamed, a, b, by=g), 200),
    ]:
        assert sum(row["count"] for row in found.to_dict()["table"]) == n
    assert og.timeline(renamed, t, x, by=g).table.height == frame["x"].is_finite().sum()
    assert len(og.correlate(renamed, [x, b]).to_dict()["matrix"]) == 2
