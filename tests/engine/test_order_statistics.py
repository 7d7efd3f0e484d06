"""Sorting and sifting both give NumPy's quantiles and SciPy's trimmed means."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ogive as og
from ogive.summaries.ordered import QUANTILE_METHODS

SIZE = 20_000
SHAPES = {
    "normal": lambda random: random.normal(size=SIZE),
    "skewed": lambda random: random.lognormal(sigma=5, size=SIZE),
    "sorted": lambda random: np.sort(random.normal(size=SIZE)),
    "tied": lambda random: random.integers(4, size=SIZE) / 10,
    "half zeros": lambda random: np.maximum(random.normal(size=SIZE), 0),
    "rounded": lambda random: random.normal(size=SIZE).round(2),
    "constant": lambda random: np.full(SIZE, 0.1),
    "periodic": lambda random: np.arange(SIZE) % 8 + random.random(SIZE),
    "far from zero": lambda random: 1e12 + random.normal(size=SIZE),
    "gaps": lambda random: np.where(
        random.random(SIZE) < 0.3,
        random.choice([np.nan, np.inf, -np.inf], SIZE),
        random.normal(size=SIZE),
    ),
}
PERCENTS = [0, 0.1, 25, 50, 51, 75, 99.9, 100]
NAMES = [f"p{percent}" for percent in PERCENTS]


@pytest.fixture(params=["sort", "sift", "sift after misses", "past the budget"])
def _route(request, monkeypatch):
    monkeypatch.setattr("ogive.thresholds.LARGE_GROUP", np.inf if request.param == "sort" else 1)
    monkeypatch.setattr("ogive.thresholds.BATCH_ROWS", 3000)
    if request.param == "past the budget":
        # The largest group must be sifted more than once, and the others spilled.
        monkeypatch.setattr("ogive.engine.rows.Rows.room", 500_000)
        monkeypatch.setattr("ogive.engine.selecting.LEAST_SAMPLE", 2000)
    if request.param == "sift after misses":
        monkeypatch.setattr("ogive.summaries.selection._RISK", 1e9)


@pytest.mark.usefixtures("_route")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", [None, "counts", "weights"])
def test_exact_on_any_shape_of_data(shape, kind):
    random = np.random.default_rng(7)
    x = SHAPES[shape](random)
    groups = random.choice(4, SIZE, p=[0.7, 0.25, 0.049, 0.001])
    repeats = random.integers(4, size=SIZE) if kind else np.ones(SIZE, int)
    data = {"x": x, "g": groups, "w": repeats * (0.1 if kind == "weights" else 1)}
    options = {kind: "w"} if kind else {}
    table = og.describe(data, "x", by="g", stats=[*NAMES, "mad", "trimmed_mean"], **options).table
    modes = og.describe(data, "x", by="g", stats=["mode", "distinct"], **options).table
    table = table.hstack(modes["mode", "distinct"])
    method = "averaged_inverted_cdf" if kind == "weights" else "linear"
    for row in table.iter_rows(named=True):
        mine = (groups == row["g"]) & np.isfinite(x)
        values = x[mine].repeat(repeats[mine])
        expected = np.percentile(values, PERCENTS, method=method)
        assert_allclose([row[name] for name in NAMES], expected, rtol=1e-11)
        assert_allclose(row["mad"], np.median(np.abs(values - row["p50"])), rtol=1e-12)
        distinct, tallies = np.unique(values, return_counts=True)
        assert row["mode"] == distinct[tallies == tallies.max()].tolist()
        assert row["distinct"] == len(distinct)
        # Ten copies make a tenth of the weight a whole number of values.
        trimmed = stats.trim_mean(values.repeat(10 if kind == "weights" else 1), 0.1)
        # A mean near zero is only as exact as the sums of unit-sized values that cancel in it.
        assert_allclose(row["trimmed_mean"], trimmed, rtol=1e-12, atol=1e-13)


@pytest.mark.usefixtures("_route")
@pytest.mark.parametrize("count", [0, 1, 5000, 9999])
def test_trim_count(count):
    x = np.random.default_rng(8).lognormal(size=SIZE)
    found = og.describe(x, stats="trimmed_mean", trim_count=count).table["trimmed_mean"][0]
    assert found == pytest.approx(np.sort(x)[count : SIZE - count].mean(), rel=1e-13)


@pytest.mark.usefixtures("_route")
def test_a_group_or_column_with_no_values_is_null():
    groups = np.arange(SIZE) % 2
    data = {"g": groups, "x": np.where(groups, np.nan, 2.0), "y": np.full(SIZE, np.nan)}
    table = og.describe(data, by="g").table
    assert table["median"].to_list() == table["trimmed_mean"].to_list() == [2.0, None, None, None]


@pytest.mark.parametrize("method", QUANTILE_METHODS)
@pytest.mark.parametrize("size", [1, 2, 5, 8, 16, 33])
def test_every_method_matches_numpy(method, size):
    x = np.random.default_rng(size).normal(size=size)
    percents = [0, 6.25, 12.5, 25, 37.5, 50, 75, 93.75, 100]  # Exact in binary, so NumPy is too.
    table = og.describe(x, stats=[f"p{p}" for p in percents], quantile_method=method).table
    assert_allclose(table.row(0)[1:], np.percentile(x, percents, method=method), rtol=1e-12)


def test_many_groups_of_uneven_size():
    import pandas as pd

    random = np.random.default_rng(9)
    frame = pd.DataFrame({"g": random.zipf(1.3, 60_000) % 9000, "x": random.normal(size=60_000)})
    expected = frame.groupby("g")["x"].agg(["mean", "std", "median", "max"])
    table = og.describe(frame, by="g", stats=["mean", "sd", "median", "max"]).table
    assert table["g"].to_list() == expected.index.to_list()
    assert_allclose(table.drop("g", "column").to_numpy(), expected, rtol=1e-9)


def test_a_missed_rank_does_not_bring_a_whole_span_into_memory(monkeypatch):
    from ogive.summaries.selection import SelectionSummary

    monkeypatch.setattr("ogive.thresholds.LARGE_GROUP", 1)
    monkeypatch.setattr("ogive.engine.rows.Rows.room", 0)
    monkeypatch.setattr("ogive.engine.selecting.affordable", lambda rows, columns: 5000)
    monkeypatch.setattr("ogive.summaries.selection._RISK", 0.9)
    held, partial_order = [], SelectionSummary.partial_order

    def watched(self, *arguments):
        held.append(sum(len(part.values) for part in self.kept))
        return partial_order(self, *arguments)

    monkeypatch.setattr(SelectionSummary, "partial_order", watched)
    for seed in range(6):
        x = np.random.default_rng(seed).normal(size=100_000)
        assert og.describe(x, stats="median").table["median"][0] == np.median(x)
    assert len(held) > 2 * 6  # Some ranks were missed.
    assert max(held) < 10_000
