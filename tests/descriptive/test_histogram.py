import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ogive as og
from ogive.descriptive.histogram import histograms
from ogive.engine.rows import Rows
from ogive.summaries.bins import BinCounts
from tests.helpers import assert_renders, codes, message

PRESSURES = [76, 64, 62, 81, 70, 72, 81, 63, 67, 77]


def counts(values, **options):
    return og.histogram(values, **options).table["count"].to_list()


def edges(result):
    return [*result.table["lower"], result.table["upper"][-1]]


def test_worked_bins_are_closed_on_the_left():
    assert counts(PRESSURES, bins=6) == [3, 1, 1, 1, 2, 2]
    assert counts(PRESSURES, bins=range(60, 90, 5)) == [3, 1, 2, 2, 2]


@pytest.mark.parametrize("bins", [np.linspace(0, 1, 11), np.arange(11) * 0.1, 10])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
@pytest.mark.parametrize("repeats", [1, 10_000])
def test_a_value_on_a_printed_edge_falls_where_the_edge_says(bins, dtype, repeats):
    frame = pl.DataFrame(
        {"x": pl.Series([0, 0.3, 0.6, 0.7, 1] * repeats, dtype=dtype, strict=False)}
    )
    assert counts(frame, bins=bins) == [repeats * n for n in (1, 0, 0, 1, 0, 0, 1, 1, 0, 1)]


@pytest.mark.parametrize(
    "values",
    [
        [1, 1 + 1e-9, 1 + 2e-9, 1 + 3e-9, 1e6],
        [0.1] * 30,
        [5.0],
        [1e300, 1e300],
        [1e-300, 3e-300, 9e-300],
        [-1e300, 0.5, 1e300],
        [1.0, np.nextafter(1, 2)],
        1e15 + np.arange(9.0),
        [0] * 99 + [10**9],
        [True, False, True],
    ],
)
@pytest.mark.parametrize("bins", [None, 7])
def test_automatic_bins_are_few_and_hold_every_value(values, bins):
    result = og.histogram({"x": values}, bins=bins)
    assert result.table.height <= 101
    assert result.table["count"].sum() == len(values)
    json.dumps(result.to_dict(), allow_nan=False)


@pytest.mark.parametrize("size", [500, 60_000])
def test_counts_match_numpy(size):
    random = np.random.default_rng(0)
    x, w = random.standard_t(2, size).round(2), random.uniform(1, 5, size)
    x[:3] = np.nan, np.inf, -np.inf
    cuts = np.array([-9, -1, -0.01, 0, 0.001, 0.002, 0.5, 3])
    tally = BinCounts.of(x, cuts)
    assert_array_equal(
        tally.rows[0], [(x[3:] < -9).sum(), *np.histogram(x[3:], cuts)[0], (x[3:] > 3).sum()]
    )
    result = og.histogram({"x": x, "w": w}, "x", bins=cuts, weights="w")
    expected = np.histogram(x[3:], cuts, weights=w[3:], density=True)[0]
    assert_allclose(result.table["density"], 100 * expected, rtol=1e-9)
    assert {"infinite", "outside_bins", "unequal_widths"} <= codes(result)


def test_default_bins_are_round_and_their_areas_add_to_100():
    result = og.histogram(np.random.default_rng(0).normal(50, 9, 1000))
    assert set(np.diff(edges(result))) == {2}
    assert edges(result)[0] % 2 == 0
    assert 2 * result.table["density"].sum() == pytest.approx(100)
    assert result.table["cumulative"][-1] == 100


def test_a_discrete_column_gets_a_bar_on_each_value():
    result = og.histogram([1, 2, 2, 5])
    assert edges(result) == [0.5, 1.5, 2.5, 3.5, 4.5, 5.5]
    assert result.share(2, 3) == 50


@pytest.mark.parametrize("step", [0.25, 0.3, 7.5])
def test_bins_hold_equally_many_recording_steps(step):
    values = (np.arange(84) * step).round(2).repeat(50)
    assert len(set(counts(values)[:-1])) == 1


def test_summary_and_shares_are_exact():
    result = og.histogram(PRESSURES, bins=[60, 65, 81], population=True)
    expected = {"mean": 71.3, "sd": 6.870953355, "q25": 64.75, "median": 71, "q75": 76.75}
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected, rel=1e-9)
    assert result.summary["modal_class"] == (60, 65)
    assert "only because it is wide" in message(result, "unequal_widths")
    assert [result.share(63, 67), result.share(77, 81), result.share(-np.inf, np.inf)] == [
        20,
        30,
        100,
    ]


def test_groups_share_their_bins():
    result = og.histogram(og.example("iris"), "petal_length", by="species", normal=True)
    parts = result.table.partition_by("species")
    assert all(part["lower"].equals(parts[0]["lower"]) for part in parts)
    assert [part["percent"].sum() for part in parts] == pytest.approx([100] * 3)
    assert result.summaries["mean"].to_list() == pytest.approx([1.462, 4.26, 5.552])
    assert result.summary["mean"] == pytest.approx(3.758)
    assert [result.share(0, 2, "setosa"), result.share(0, 2)] == pytest.approx([100, 100 / 3])
    assert_renders(result)


def test_many_columns_at_once_equal_each_alone():
    table = og.example("iris").derive(void="sepal_length * 0 / 0")
    found = histograms(Rows.of(table), ["sepal_length", "void", "petal_width"])
    assert list(found) == ["sepal_length", "petal_width"]
    assert all(each.table.equals(og.histogram(table, name).table) for name, each in found.items())


def test_a_bar_that_hides_the_shape_is_noted():
    assert "crowded_bin" in codes(og.histogram(np.random.default_rng(0).lognormal(0, 3, 999)))


@pytest.mark.parametrize("bins", [0, 2.5, [1], [1, 1], [3, 2], [0, np.inf], "many", 10**9])
def test_impossible_bins_are_refused(bins):
    with pytest.raises(og.OgiveError, match="bins"):
        og.histogram(PRESSURES, bins=bins)


def test_command(ogive):
    done = ogive(
        "histogram", "example:iris", "petal_length", "--bins", "0,2.5,7", "--format", "json"
    )
    assert [row["count"] for row in json.loads(done.stdout)["table"]] == [50, 100]


def test_sentences_keep_the_digits_that_differ():
    far = [1e6 + tenths / 10 for tenths in (1, 2, 3, 4, 5)]
    for analysis in (og.histogram, og.deviations):
        assert "mean is 1,000,000.3" in analysis(far).sentences()[0]
    years = og.histogram([1900, 1960, 1990], bins=[1900, 1950, 2000])
    assert years.sentences()[0].startswith("The mean is 1950, the median is 1960")
    assert years.sentences()[-1] == "Values are densest from 1950 to 2000."
    with pytest.raises(og.OptionError, match="higher number"):
        years.share("1900", 2000)
