"""`chisq`, `kstest`, `normality` and `fit_distribution`."""

from functools import partial
from itertools import combinations

import mpmath
import numpy as np
import pytest
from scipy import stats

import ogive as og
from ogive.inference.goodness_of_fit.distance import limiting_p
from ogive.stats.kolmogorov import exact_p
from tests.helpers import codes

PRESSURES = [76, 64, 62, 81, 70, 72, 81, 63, 67, 77]
close = partial(pytest.approx, rel=1e-9, abs=0)


def two_way(table, **options):
    down, across = np.indices(np.shape(table)).reshape(2, -1)
    return og.chisq({"a": down, "b": across, "n": np.ravel(table)}, "a", "b", counts="n", **options)


def test_water_schemes():
    table = np.array([[41, 15], [120, 72], [39, 36], [89, 160], [14, 83]])
    found = two_way(table)
    v = stats.contingency.association(table)
    assert found.table.row(0)[1:] == close((88.36981656, 4, 2.922345469e-18, v))
    expected = stats.contingency.expected_freq(table)
    assert found.residuals["residual"].to_numpy() == close(
        ((table - expected) / expected**0.5).ravel()
    )


def test_few_expected_counts_put_an_exact_p_first():
    found = two_way([[500, 2], [3, 0]])
    assert found.table.select("test", "p_value").row(0) == ("Fisher's exact", close(1))
    assert "few_expected" in codes(found)
    # Fisher's tea taster: 17 of the 70 ways to choose four cups get three or more right.
    assert two_way([[3, 1], [1, 3]], alternative="greater").table["p_value"][0] == close(17 / 70)
    # Of the 90 ways to deal three pairs to three pairs, 6 keep every pair together.
    assert two_way(2 * np.eye(3)).table["p_value"][0] == close(6 / 90)


@pytest.mark.parametrize(
    ("table", "kind", "tolerance"),
    [([[3, 0, 2], [1, 4, 9]], "exact", 0.005), (np.eye(5, 4, dtype=int) + 1, "simulated", 0.015)],
)
def test_small_tables_match_scipys_simulation(table, kind, tolerance):
    # Tolerances are four errors of the simulations. Ties count, which takes a margin for rounding.
    statistic, _, _, expected = stats.chi2_contingency(table)
    drawn = stats.random_table.rvs(np.sum(table, 1), np.sum(table, 0), size=10**5, random_state=0)
    p = np.mean(((drawn - expected) ** 2 / expected).sum(axis=(1, 2)) > statistic - 1e-9)
    found = two_way(table).table.select("test", "p_value").row(0)
    assert found == (f"Pearson chi-squared, {kind} p", pytest.approx(p, abs=tolerance))


def test_few_counts_against_given_shares_match_every_outcome():
    shares = [0.5, 0.3, 0.2]
    every = np.array([(a, b, 7 - a - b) for a in range(8) for b in range(8 - a)])
    statistics = stats.chisquare(every, np.multiply(7, shares), axis=1).statistic
    far = statistics >= stats.chisquare([1, 2, 4], np.multiply(7, shares)).statistic - 1e-9
    found = og.chisq({"k": list("abbcccc")}, "k", expected=shares)
    assert found.table["p_value"][0] == close(stats.multinomial.pmf(every[far], 7, shares).sum())


@pytest.mark.parametrize("law", [stats.norm(), stats.t(3), stats.norm(0.02)])
@pytest.mark.parametrize("decimals", [2, 15])
def test_the_widest_gap_is_found_between_the_knots(law, decimals):
    sizes = [3, 900, 20_000, 7777]
    values = law.rvs(sum(sizes), random_state=0).round(decimals)
    groups = np.split(values, np.cumsum(sizes)[:-1])
    found = og.normality({"x": values, "g": np.repeat(range(4), sizes)}, "x", by="g").table
    expected = [stats.kstest(stats.zscore(each, ddof=1), "norm").statistic for each in groups]
    assert found.unique("g", maintain_order=True)["distance"].to_list() == close(expected)
    for side in "less", "greater":
        found = og.kstest(values, parameters=(0, 1), alternative=side).table
        assert found["statistic"][-1] == close(stats.kstest(values, "norm", alternative=side)[0])


@pytest.mark.parametrize("expected", [[0.5, 0.3, 0.2], [50, 30, 20], {"c": 12, "a": 30, "b": 18}])
def test_given_shares(expected):
    data = {"k": list("abc"), "n": [25, 25, 10]}
    found = og.chisq(data, "k", counts="n", expected=expected)
    assert found.table.select("statistic", "p_value").row(0) == close(
        stats.chisquare([25, 25, 10], [30, 18, 12])[:2]
    )


def test_an_expected_label_that_never_occurs_counts():
    found = og.chisq({"k": ["a"] * 30 + ["b"] * 30}, "k", expected={"a": 0.4, "b": 0.4, "c": 0.2})
    assert found.table["statistic"][0] == close(stats.chisquare([30, 30, 0], [24, 24, 12])[0])


def test_groups_use_only_their_own_labels():
    data = {
        "g": [0] * 4 + [1] * 4,
        "a": list("xxyyxxzz"),
        "b": [0, 1] * 4,
        "n": [20, 10, 10, 30] * 2,
    }
    table = og.chisq(data, "a", "b", by="g", counts="n").table
    expected = stats.chi2_contingency([[20, 10], [10, 30]], correction=False).pvalue
    assert table["p_value"].to_list() == close([expected] * 2)


def test_fitted_parameters_get_lilliefors_p():
    found = og.kstest([k**4 for k in range(1, 21)]).table
    assert found["statistic"][0] == pytest.approx(0.227469, abs=1e-6)
    assert found["p_value"][0] == pytest.approx(0.008, abs=0.001)
    assert og.kstest(PRESSURES).table["statistic"][0] == close(0.1432541512)


@pytest.mark.parametrize(("family", "law"), [("normal", stats.norm), ("exponential", stats.expon)])
@pytest.mark.parametrize("n", [15, 300])
def test_lilliefors_matches_scipys_simulation(family, law, n):
    values = getattr(np.random.default_rng(n), family)(size=n)
    known = {"loc": 0} if family == "exponential" else {}
    expected = stats.goodness_of_fit(
        law, values, known_params=known, statistic="ks", n_mc_samples=3000, rng=0
    )
    distance, p = expected.statistic, expected.pvalue
    found = og.kstest(values, against=family).table
    assert found.select("statistic", "p_value").row(0) == (
        close(distance),
        pytest.approx(p, abs=0.03),
    )


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
def test_given_parameters_and_two_samples_match_scipy(alternative):
    first, second = np.split(np.random.default_rng(2).gamma(2, size=70), [30])
    found = og.kstest(
        first, against="gamma", parameters={"shape": 2, "rate": 1.2}, alternative=alternative
    )
    expected = stats.kstest(first, stats.gamma(2, scale=1 / 1.2).cdf, alternative=alternative)
    assert found.table.select("statistic", "p_value").row(0) == close(expected[:2])
    data = {"x": [9.0, *first, *second], "g": [None] + ["a"] * 30 + ["b"] * 40}
    found = og.kstest(data, "x", by="g", alternative=alternative)
    assert found.table.select("statistic", "p_value").row(0) == close(
        stats.ks_2samp(first, second, alternative)[:2]
    )


def test_two_samples_with_ties_match_every_relabelling():
    values = np.array([1, 1, 2, 2, 3, 2, 3, 3, 4, 4, 4])

    def distance(chosen):
        first = np.isin(np.arange(11), chosen)
        return max(abs(np.mean(values[first] <= v) - np.mean(values[~first] <= v)) for v in values)

    every = np.array([distance(chosen) for chosen in combinations(range(11), 5)])
    found = og.kstest({"x": values, "g": [0] * 5 + [1] * 6}, "x", by="g")
    assert found.table["p_value"][0] == close(np.mean(every >= every[0] - 1e-12))


@pytest.mark.parametrize("distinct", [5, 50, 6000])
def test_the_limit_for_large_samples_nears_the_exact_p(distinct):
    exact = exact_p(0.031, 2503, 3497, np.arange(6001) % (6000 // distinct) == 0, "two-sided")
    assert limiting_p(0.031, 2503, 3497, 1 / distinct, "two-sided") == pytest.approx(exact, rel=0.2)


@pytest.mark.parametrize("unit", [1, 1 / 3])
def test_rounding_is_not_taken_for_a_departure(unit):
    values = np.round(stats.norm(5, 0.17).ppf((np.arange(400) + 0.5) / 400), 1) * unit
    for test in og.kstest, og.normality:
        found = test(values)
        assert found.table["p_value"][0] > 0.5
        assert found.table["p_value"][1] < 1e-4
        assert "rounded" in codes(found)
    skewed = np.round(stats.gamma(2).ppf((np.arange(400) + 0.5) / 400) * 2) / 2 * unit
    assert max(test(skewed).table["p_value"][0] for test in (og.kstest, og.normality)) < 0.001


def test_blood_pressure_normality():
    found = og.normality(PRESSURES)
    assert found.table.select("statistic", "p_value").row(0) == pytest.approx(
        (0.91587598, 0.3238381), abs=1e-7
    )
    assert found.bands["observed"].to_list() == [0.5, 1, 1]
    assert found.bands["normal"].to_list() == close([0.6826894921, 0.9544997361, 0.9973002039])
    assert "small_sample" in codes(found)


def test_shapiro_wilk_matches_scipy_in_groups_of_any_size():
    sizes = [3, 4, 5, 6, 11, 12, 700]
    values = np.random.default_rng(0).normal(size=sum(sizes))
    table = og.normality({"x": values, "g": np.repeat(sizes, sizes)}, "x", by="g").table
    expected = [stats.shapiro(each) for each in np.split(values, np.cumsum(sizes)[:-1])]
    # SciPy's normal quantiles here are good to seven digits.
    np.testing.assert_allclose(table.select("statistic", "p_value"), expected, rtol=1e-5)


LAWS = {
    "normal": (stats.norm, {}),
    "uniform": (stats.uniform, {}),
    "exponential": (stats.expon, {"floc": 0}),
    "lognormal": (stats.lognorm, {"floc": 0}),
    "gamma": (stats.gamma, {"floc": 0}),
}


@pytest.mark.parametrize("shape", [0.3, 4, 30_000])
def test_continuous_fits_match_scipy(shape):
    values = np.random.default_rng(1).gamma(shape, 2, 300)
    found = og.fit_distribution(values)
    assert found.table["aic"].is_sorted()
    assert set(found.table["family"]) == set(LAWS)
    for row in found.table.iter_rows(named=True):
        name, (family, fixed) = row["family"], LAWS[row["family"]]
        law = family(*family.fit(values, **fixed))
        total = law.logpdf(values).sum()
        near = partial(pytest.approx, rel=1e-7)
        assert (row["log_likelihood"], row["aic"]) == near(
            (total, 4 - 2 * (name == "exponential") - 2 * total)
        )
        assert found.entropy(name) == near(law.entropy() / np.log(2))
        assert found.quantile(0.9, name) == near(law.ppf(0.9))
        assert found.probability(law.ppf(0.2), law.ppf(0.7), name) == near(0.5)


@pytest.mark.parametrize("shape", [0.05, 95, 110, 9000, 1e6])
def test_the_gammas_likelihood_keeps_its_digits(shape):
    values = np.random.default_rng(1).gamma(shape, size=50)
    found = og.fit_distribution(values, families="gamma").table.row(0, named=True)
    with mpmath.workdps(40):
        k, rate = map(mpmath.mpf, found["parameters"].values())
        terms = (k * mpmath.log(rate * x) - rate * x - mpmath.log(x) for x in values.tolist())
        expected = float(sum(terms) - len(values) * mpmath.loggamma(k))
    assert found["log_likelihood"] == pytest.approx(expected, rel=1e-12)


def test_discrete_fits_match_scipy():
    values = np.random.default_rng(3).binomial(15, 0.45, 400)
    found, mean = og.fit_distribution(values), values.mean()
    assert found.table["family"].to_list() == ["binomial", "poisson"]
    trials = max(
        range(values.max(), 200), key=lambda n: stats.binom.logpmf(values, n, mean / n).sum()
    )
    for at, (name, law) in enumerate(
        {"binomial": stats.binom(trials, mean / trials), "poisson": stats.poisson(mean)}.items()
    ):
        assert found.table["log_likelihood"][at] == close(law.logpmf(values).sum())
        assert found.entropy(name) == close(law.entropy() / np.log(2))
        assert found.probability(3, 5, name) == close(law.pmf([3, 4, 5]).sum())
        assert found.quantile(0.95, name) == law.ppf(0.95)
    known = og.fit_distribution(values, families="binomial", trials=15).table
    assert known["aic"][0] == close(2 - 2 * stats.binom.logpmf(values, 15, mean / 15).sum())


def test_families_that_cannot_fit_are_named_and_poor_fits_flagged():
    found = og.fit_distribution(np.r_[np.linspace(-9, -8, 50), np.linspace(8, 9, 50)])
    assert set(found.table["family"]) == {"normal", "uniform"}
    assert {"not_fitted", "poor_fit"} <= codes(found)


LABELS = {"k": list("aabbc"), "one": ["x"] * 5}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: og.chisq(LABELS, "k", expected=[0.5, 0.3, 0.1]), "add up to 0.9"),
        (lambda: og.chisq(LABELS, "k", expected=[0.5, 0.5]), "2 shares and 'k' has 3"),
        (
            lambda: og.chisq(LABELS, "k", expected={"a": 0.5, "b": 0.5}),
            "no share for the label 'c'",
        ),
        (lambda: og.chisq(LABELS, "k", expected=[1.5, -0.5, 0]), "above 0"),
        (lambda: og.chisq(LABELS, "k", "one"), "'one' has only one label"),
        (lambda: og.chisq(LABELS, "k", alternative="less"), "one-sided"),
        (lambda: og.kstest([1, 2]), "fewer than 4 values"),
        (lambda: og.kstest([2] * 9), "is constant"),
        (lambda: og.kstest([1, 2, -3, 4], against="gamma"), "values above 0"),
        (lambda: og.kstest([1, 2, 3], parameters=(0, -1)), "sd above 0"),
        (lambda: og.kstest([1, 2, 3], parameters={"mu": 0}), "takes mean and sd"),
        (lambda: og.normality([5]), "only one value"),
        (lambda: og.normality([0.1] * 30), "is constant"),
        (
            lambda: og.fit_distribution([1, 2, 3], families=["normal", "poisson"]),
            "cannot be ranked",
        ),
        (lambda: og.fit_distribution([1, 2.5, 3], families="poisson"), "whole numbers"),
        (lambda: og.fit_distribution([0, 0, 9], families="binomial"), "variance no smaller"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(og.OgiveError, match=cause):
        call()
