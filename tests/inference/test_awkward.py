"""Inputs on the edge of each method, and whether what is said of them is true."""

import re

import numpy as np
import polars as pl
import pytest
from scipy import stats

import ogive as og
from ogive.summaries.sampling import BlockedPopulation, stream
from tests.helpers import codes, message

X = np.random.default_rng(1).normal(5, 2, 24)


def test_a_stratum_taken_whole_has_no_sampling_error():
    data = {"x": X, "big": X > 5, "s": ["all"] * 12 + ["some"] * 12, "size": [12] * 12 + [99] * 12}
    for column in "x", "big":
        found = og.estimate(data, column, by="s", strata="s", fpc="size")
        points = found.table["ci_low"] == found.table["ci_high"]
        assert points.to_list() == (found.table["s"] == "all").to_list()
        assert "'all'" in message(found, "census")


def test_a_domain_with_no_degrees_of_freedom_says_so():
    data = {"x": X > 6, "s": [*range(12)] * 2, "g": ["a"] * 3 + ["b"] * 21}
    found = og.estimate(data, "x", by="g", strata="s")
    assert found.table["ci_low"][0] is None
    assert "No stratum has two" in message(found, "small_sample")


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_a_constant_shift_is_not_tested_against_its_rounding(dtype):
    data = pl.DataFrame({"x": X, "y": X + 0.1}).cast(dtype)
    with pytest.raises(og.OgiveError, match="constant but for rounding"):
        og.ttest(data, "y", paired_with="x", mean=0.1)


def test_infinite_values_are_counted_and_blamed_rightly():
    counted = og.estimate({"x": [1, 2, 3, np.inf], "c": [2, 2, 2, 5]}, "x", counts="c")
    assert "5 rows" in message(counted, "infinite")
    assert "missing" not in codes(counted)
    paired = og.ttest({"x": X, "y": [np.inf, *X[:-1]]}, "x", paired_with="y")
    assert "'y'" in message(paired, "infinite")


def test_one_overwhelming_weight_is_not_strong_evidence():
    data = {"x": X, "g": list("ab") * 12, "w": [1e9] + [1] * 23}
    assert "Bell and McCaffrey" in message(og.ttest(data, "x", weights="w"), "uneven_weights")
    assert "uneven_weights" in codes(og.chisq(data, "g", weights="w"))
    for analysis in og.normality, og.kstest, og.fit_distribution:
        with pytest.raises(og.OgiveError, match="weights so uneven"):
            analysis(data, "x", weights="w")


def test_equal_weights_are_not_called_uneven():
    data = {"x": X, "w": [1] * 24, "g": ["a"] * 4 + ["b"] * 20}
    assert "worth" not in message(og.estimate(data, "x", by="g", weights="w"), "uneven_weights")


def test_two_values_are_not_a_rounded_normal():
    assert og.kstest([0, 1] * 25).table["p_value"][0] < 1e-6


def test_both_curves_are_drawn_beside_unlabelled_rows(tmp_path):
    found = og.kstest({"x": X, "g": ["a", "b", None] * 8}, "x", by="g")
    found.save(tmp_path / "curves.svg")
    assert len(re.findall(r'"line mark" d="M[\d.]+,', (tmp_path / "curves.svg").read_text())) == 2


def test_a_p_too_small_to_simulate_reads_as_a_bound():
    table = og.chisq({"a": list("wxyz") * 10, "b": list("stuv") * 10}, "a", "b")
    skewed = np.arange(1, 200.0) ** -2
    for found in (
        table,
        og.kstest(skewed, against="gamma"),
        og.fit_distribution(X**9, None, "uniform"),
    ):
        assert re.search(r"p (≤ \.\d{3}|< \.001)", " ".join(found.sentences()))
    assert "p =" in " ".join(og.kstest(X, against="gamma").sentences())


def test_a_one_sided_table_names_its_direction():
    data = {"a": list("xxyy"), "b": list("uvuv"), "c": [5, 20, 20, 10]}
    found = og.chisq(data, "a", "b", counts="c", alternative="greater")
    assert "only more of 'x' with 'u' counted" in found.sentences()[1]


@pytest.mark.parametrize(("label", "success"), [("no", "yes"), (0, 1), (0, "1"), (False, "true")])
def test_no_successes_is_a_proportion(label, success):
    expected = stats.binomtest(0, 20).proportion_ci(method="wilson")
    found = og.estimate({"x": [label] * 20}, success=success).table
    assert found.select("estimate", "ci_high").row(0) == pytest.approx((0, expected.high))


@pytest.mark.parametrize(("labels", "typed"), [((1.0, 2.0), "12"), ((True, False), ("Yes", "No"))])
def test_labels_can_be_typed_as_the_file_has_them(labels, typed):
    data = {"x": [labels[0]] * 10 + [labels[1]] * 30}
    assert og.estimate(data, success=typed[0]).table["estimate"][0] == 0.25
    shares = dict(zip(typed, (0.25, 0.75), strict=True))
    assert og.chisq(data, "x", expected=shares).table["statistic"][0] == 0


def test_each_labels_share_is_of_the_rows_that_have_one():
    data = {"k": ["a", "b", None, None, "b", "c"], "g": [0, 0, 0, 1, 2, 2], "n": [1, 3, 9, 9, 1, 1]}
    found = og.estimate(data, "k", by="g", counts="n").table
    assert found["estimate"].to_list() == [0.25, 0.75, 0, None, None, None, 0, 0.5, 0.5]


def test_a_backward_range_is_refused_at_once():
    with pytest.raises(og.OgiveError, match="must not be above"):
        og.fit_distribution(X, between=(3, 1))


def test_a_quantile_beyond_the_sample_is_unreliable():
    assert "unreliable" in codes(og.bootstrap(X, statistic="p99", seed=1))
    assert "unreliable" not in codes(og.bootstrap(X, statistic="q75", seed=1))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: og.estimate(X, level="0.9"), "level must be a number"),
        (lambda: og.estimate(X, sigma="7"), "sigma must be a number"),
        (lambda: og.ttest(X, mean=None), "mean must be a number"),
        (lambda: og.ttest(X, X), "name"),
        (lambda: og.bootstrap(X, level=0.9999, resamples=100), "at least 20,000"),
        (lambda: og.simulate("poisson"), "mean in parameters"),
        (lambda: og.simulate(X * 1e90), "larger units"),
    ],
)
def test_bad_options_are_named(call, cause):
    with pytest.raises(og.OgiveError, match=cause):
        call()


@pytest.mark.parametrize("place", [0, 4095, 4096, 4098, 4700])
def test_shelves_draw_each_value_as_often_as_chance_says(place):
    # A resample holds one given value a Binomial(n, 1/n) number of times.
    n, trials = 4701, 4000
    copies = np.rint(
        BlockedPopulation.of(1.0 * (np.arange(n) == place)).means(stream(1), range(trials)) * n
    )
    observed = np.bincount(np.minimum(copies, 4).astype(int))
    shares = np.diff(stats.binom.cdf(range(4), n, 1 / n), prepend=0, append=1)
    assert stats.chisquare(observed, shares * trials).pvalue > 1e-3


def test_resampled_means_of_a_large_sample_have_the_known_spread():
    values = 1e9 + np.random.default_rng(2).exponential(size=5000)
    found = og.bootstrap(values, seed=1).table.row(0, named=True)
    se = values.std() / np.sqrt(len(values))
    assert found["se"] == pytest.approx(se, rel=0.03)  # Four of its own errors.
    assert abs(found["bias"]) < 0.04 * se
