"""What only large tables reach, beside plain NumPy."""

import gc

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive as og
from ogive import thresholds
from ogive.engine.distinct import count_distinct
from ogive.engine.judging import judge_labels
from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import trimmed_means
from ogive.summaries.comoments import CoMoments
from ogive.summaries.moments import Moments
from ogive.summaries.projection import Forms, project
from ogive.summaries.runs import Layout, Runs

ROWS = 40_001


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("place", [0, 255, 256, 2047, 2048, 30_000, ROWS - 2])
def test_extremes_are_found_wherever_they_lie(random, place):
    x = random.normal(size=ROWS)
    x[place : place + 2] = -9, 9
    moments = Moments.of(Runs.of(x))
    assert (moments.low, moments.high) == (-9, 9)

    ranges = np.array([[1e300, 1e300], [-1e300, -1e300]])
    CoMoments.by_code([x, -2 * x], ranges=ranges)
    assert_array_equal(ranges, [[-9, -18], [9, 18]])

    forms = Forms(np.zeros((1, 2)), np.ones((1, 1, 3)), np.eye(3)[None])
    found = project([x, -2 * x], forms, Layout.of(ROWS, None, 1))
    assert_array_equal([found.low[0], found.high[0]], [[-9, -18], [9, 18]])
    assert_allclose(found.squares, 1 + 5 * x**2)


def test_quadrants_and_outliers_of_many_points(random):
    x, y = random.normal(size=(2, ROWS))
    x[[7, 20_000]] = np.nan, 40
    found = og.scatter({"x": x, "y": y}, "x", "y")
    x, y = (np.delete(each, 7) for each in (x, y))
    right, upper = x > x.mean(), y > y.mean()
    shares = [right & upper, ~right & upper, ~right & ~upper, right & ~upper]
    assert_allclose(found.quadrants.row(0)[1:5], 100 * np.mean(shares, axis=1))
    assert found.outliers["row"][0] == 20_001


@pytest.mark.parametrize("counted", [False, True])
@pytest.mark.parametrize("cuts", [[100], [0, 1, 2, 33, 1000]])
@pytest.mark.parametrize("memory", [None, "2MB"])
def test_trimmed_means_of_many_rows(random, monkeypatch, counted, cuts, memory):
    monkeypatch.setattr(thresholds, "SELECTION_GROUPS", 1)
    x = random.lognormal(size=ROWS).round(2)
    x[[5, 6, 30_000]] = np.nan, np.inf, -np.inf
    g = random.integers(len(cuts), size=ROWS)
    counts = random.integers(1, 4, ROWS) if counted else np.ones(ROWS, int)
    table = og.read({"x": x, "k": counts, "g": g}, memory=memory)
    rows = Rows.of(table, "g", counts="k" if counted else None)
    own = [np.isfinite(x) & (g == at) for at in range(len(cuts))]
    groups = [np.sort(x[each].repeat(counts[each])) for each in own]
    means = np.array([each.mean() for each in groups])
    n = np.array([len(each) for each in groups])
    found = trimmed_means(rows, "x", means, n, np.array(cuts, float))
    expected = [each[cut : len(each) - cut].mean() for each, cut in zip(groups, cuts, strict=True)]
    assert_allclose(means + found, expected, rtol=1e-12)


def test_chosen_groups_keep_their_rows(random):
    g = pl.Series(list("abcde")).gather(random.integers(5, size=ROWS))
    frame = pl.DataFrame({"g": g, "x": random.normal(size=ROWS)})
    rows = Rows.of(frame, "g").where(pl.col("g") != "b", pl.col("x") > 0, inputs=["x"])
    batch = rows.only_groups(np.array([False, True, False, True])).hold(["x"], "Testing")
    expected = frame.filter(pl.col("g").is_in(["c", "e"]), pl.col("x") > 0)
    assert_array_equal(batch.values("x"), expected["x"])
    assert_array_equal(batch.codes, expected["g"] == "e")


@pytest.mark.parametrize("late", [[], [None], ["ann@example.org"], list(map(str, range(15_000)))])
def test_labels_are_judged_as_the_table_would(random, monkeypatch, late):
    monkeypatch.setattr(thresholds, "BATCH_ROWS", 16_000)
    labels = random.choice(["north", "south", "a longer name than fits a view"], ROWS).tolist()
    frame = pl.DataFrame({"area": labels + late, "name": labels + late})
    rows = Rows.of(frame)
    judge_labels(rows, frame.columns)
    for name in frame.columns:
        assert rows.table.awaits(name) == (len(late) > 1)
        assert rows.table.profile(name) == og.read(frame).profile(name)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shares", [False, True])
@pytest.mark.parametrize("memory", [None, "1MB"])
def test_area_under_roc_of_tied_scores(random, monkeypatch, weighted, shares, memory):
    from sklearn.metrics import roc_auc_score

    monkeypatch.setattr(thresholds, "LEAST_ROOM", 0)
    x = random.normal(size=ROWS).round(1)
    trials = 4 if shares else 1
    y = random.binomial(trials, 1 / (1 + np.exp(-x))) / trials
    w = random.uniform(1, 3, ROWS) if weighted else np.ones(ROWS)
    g = random.integers(2, size=ROWS)
    table = og.read({"x": x, "y": y, "w": w, "g": g}, memory=memory)
    options = {"weights": "w"} if weighted else {"errors": "robust"}
    fit = og.regress(table, "y ~ x", family="binomial", by="g", **options)
    for found, own in zip(fit.fit["auc"], (g == 0, g == 1), strict=True):
        both = np.append(w[own] * y[own], w[own] * (1 - y[own]))
        events = np.repeat([1, 0], own.sum())
        assert_allclose(found, roc_auc_score(events, np.tile(x[own], 2), sample_weight=both))


def varied_columns(random):
    whole = random.integers(-(2**62), 2**62, 9000)
    real = np.append(random.normal(size=9000), [0.0, -0.0, np.nan, np.inf])
    texts = [None, *(f"{word} {at}" for at in range(3000) for word in ("site", "Site"))]
    pools = {
        "real": pl.Series(real),
        "single": pl.Series(real).cast(pl.Float32),
        "whole": pl.Series(np.append(whole, whole + 1)),
        "unsigned": pl.Series([0, 1, 2**63, 2**64 - 1, None], dtype=pl.UInt64),
        "wide": pl.Series([1, 2**64 + 1, 2**65 + 1], dtype=pl.Int128),
        "day": pl.Series(np.arange(-500, 500)).cast(pl.Date),
        "yes": pl.Series([True, False, None]),
        "text": pl.Series(texts),
        "category": pl.Series(texts[:50]).cast(pl.Categorical),
        "empty": pl.Series([None], dtype=pl.Float64),
    }
    return pl.DataFrame({n: v.gather(random.integers(len(v), size=ROWS)) for n, v in pools.items()})


def test_distinct_values_past_the_budget(random, monkeypatch):
    monkeypatch.setattr(thresholds, "LEAST_ROOM", 0)
    frame = varied_columns(random)
    rows = Rows.of(og.read(frame, memory="3MB"))
    assert not rows.fits(frame.columns)
    found = count_distinct(rows, frame.columns, ["text"])
    present = [[v for v in c if v not in (None, np.inf) and v == v] for c in frame]
    assert found[:, 0].tolist() == [len(set(each)) for each in present]
    assert found[:, 1].sum() == frame["text"].drop_nulls().str.to_lowercase().n_unique()


def test_columns_past_the_budget_are_decoded_once(random, monkeypatch, tmp_path):
    monkeypatch.setattr(thresholds, "LEAST_ROOM", 0)
    frame = varied_columns(random).drop("wide")
    frame.write_parquet(path := tmp_path / "rows.parquet")
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    table = Rows.of(og.read(path, memory="3MB")).loaded().table
    assert pl.concat(table.frames(["text", "real"])).equals(frame["text", "real"])
    assert table.to_polars().equals(frame)
    path.unlink()
    assert table.to_polars().equals(frame)
    del table
    gc.collect()
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("last", [3.0, 2.5])
def test_many_times_that_are_whole_or_all_but_one(random, last):
    time = np.append(random.integers(9, size=ROWS), last)
    event = random.integers(2, size=ROWS + 1)
    table = og.survival({"time": time, "event": event}, "time", "event").table
    assert_array_equal(table["time"], np.unique(time))
    assert_array_equal(table["events"], [event[time == each].sum() for each in table["time"]])


def test_a_rare_label_that_comes_late():
    y = np.zeros(ROWS, int)
    y[-1] = 1
    found = og.crosstab(pl.DataFrame({"y": y, "g": np.arange(ROWS) % 2}), "y", "g")
    assert found.table["count"].to_list() == [20_000, 20_000, 1, 0]
