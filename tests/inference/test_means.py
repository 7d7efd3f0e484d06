"""`estimate`, `ttest` and `anova`, against worked examples, NIST, SciPy and statsmodels."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.oneway import anova_oneway
from statsmodels.stats.proportion import proportion_confint

import ogive as og
from ogive.stats.studentized_range import range_quantile, range_tail
from tests.helpers import codes, digits, message

PRESSURES = [76, 64, 62, 81, 70, 72, 81, 63, 67, 77]
close = partial(pytest.approx, rel=1e-9)


def ends(result, row=0):
    return result.table.select("ci_low", "ci_high").row(row)


def normal_groups(*sizes):
    """Exact normal quantiles, so that no sample looks skewed by chance."""
    groups = [
        stats.norm(at / 2, 1 + at).ppf((np.arange(n) + 0.5) / n) for at, n in enumerate(sizes)
    ]
    return groups, {
        "x": np.concatenate(groups),
        "g": np.repeat(list("abcdefghij")[: len(sizes)], sizes),
    }


def test_blood_pressure_intervals():
    found = og.estimate(PRESSURES)
    assert found.table["parameter"].to_list() == ["mean", "variance", "sd"]
    assert ends(found) == close((66.11894122, 76.48105878))
    assert ends(found, 1) == close((24.81762933, 174.8266315))
    assert ends(found, 2) == close(np.sqrt([24.81762933, 174.8266315]))
    assert found.table["maximum_likelihood"].to_list() == close([71.3, 47.21, 6.870953355])
    # c4 for ten values is 0.9726592741.
    assert found.table["unbiased"].to_list() == close(
        [71.3, 52.45555556, 7.242620766 / 0.9726592741]
    )
    assert ends(og.estimate(PRESSURES, sigma=7)) == close((66.96143477, 75.63856523))


def test_a_known_mean_leaves_every_degree_of_freedom():
    squares = sum((x - 70) ** 2 for x in PRESSURES)
    found = og.estimate(PRESSURES, mean=70)
    assert found.table.row(0)[:2] == ("variance", close(squares / 10))
    assert ends(found) == close(squares / stats.chi2.ppf([0.975, 0.025], 10))


@pytest.mark.parametrize("successes", [0, 3, 20])
def test_proportions_get_wilsons_interval(successes):
    expected = close(proportion_confint(successes, 20, 0.1, "wilson"), abs=1e-15)
    assert ends(og.estimate(np.arange(20) < successes, level=0.9)) == expected
    assert ends(og.estimate((np.arange(20) < successes) * 1.0, level=0.9)) == expected


def test_labels_give_a_proportion_each():
    pets = {"pet": ["cat", "dog", "cat", None, "eel"]}
    assert og.estimate(pets).table.select("level", "estimate").rows() == [
        ("cat", 0.5),
        ("dog", 0.25),
        ("eel", 0.25),
    ]
    assert og.estimate(pets, success="dog").table["estimate"].to_list() == [0.25]
    assert og.estimate([0, 0.5, 1]).table["parameter"][0] == "mean"


def test_long_tails_lengthen_the_variances_interval_and_warn_of_the_means():
    values = stats.lognorm(1).ppf((np.arange(40) + 0.5) / 40)
    default, assumed = og.estimate(values), og.estimate(values, assume_normal=True)
    assert ends(assumed) == close(stats.ttest_1samp(values, 0).confidence_interval())
    assert ends(assumed, 1) == close(39 * values.var(ddof=1) / stats.chi2.ppf([0.975, 0.025], 39))
    assert ends(default) == ends(assumed)
    assert ends(default, 1)[1] > ends(assumed, 1)[1]
    assert {"skewed", "heavy_tails"} <= codes(default)
    assert og.ttest(values, mean=2).table["test"].to_list() == ["one-sample t"]


def test_undefined_estimates_are_null_with_a_reason():
    found = og.estimate({"x": [1, 3, 5, 7, 7, None], "g": list("aabccd")}, "x", by="g")
    means = found.table.filter(parameter="mean")
    assert means["estimate"].to_list() == [2, 5, 7, None]
    assert means["ci_low"].is_null().to_list() == [False, True, True, True]
    assert "constant in 'c'" in message(found, "constant")
    assert "'b' and 'd'" in message(found, "small_sample")


def test_blood_pressure_t_test():
    row = og.ttest(PRESSURES, mean=70).table.row(0)
    assert row[1:5] == close((0.5676068223, 9, 0.5841811908, 1.3 / 7.242620766))


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize("pooled", [False, True])
def test_two_samples_match_scipy(alternative, pooled):
    groups, data = normal_groups(12, 30)
    expected = stats.ttest_ind(*groups, equal_var=pooled, alternative=alternative)
    found = og.ttest(data, "x", by="g", equal_variance=pooled, alternative=alternative)
    assert found.table.row(0)[1:4] == close((expected.statistic, expected.df, expected.pvalue))
    assert ends(found) == tuple(
        close(end) if np.isfinite(end) else None for end in expected.confidence_interval()
    )


def test_paired_test_uses_complete_pairs():
    data = {"after": [5, 7, 6, 9, None, 4], "before": [4, 5, 6, 6, 3, np.inf]}
    found = og.ttest(data, "after", paired_with="before")
    assert found.table["p_value"][0] == close(stats.ttest_rel([5, 7, 6, 9], [4, 5, 6, 6]).pvalue)
    assert {"missing", "infinite"} <= codes(found)


def test_rows_without_a_label_are_left_out():
    found = og.ttest({"x": [1, 2, 4, 7, 99], "g": ["a", "a", "b", "b", None]}, "x", by="g")
    assert found.table["statistic"][0] == close(stats.ttest_ind([1, 2], [4, 7], equal_var=False)[0])
    assert "1 row" in message(found, "missing_labels")


@pytest.mark.parametrize(("offset", "scale"), [(3e12, 1), (0, 1e-170), (0, 1e150)])
def test_tests_survive_offsets_and_scales(offset, scale):
    x, g = np.array([4.0, 7, 13, 16, 9, 12, 21, 25, 30]), list("aaaabbbbb")
    expected = stats.ttest_ind(x[:4], x[4:], equal_var=False).pvalue
    for test in og.ttest, og.anova:
        found = test({"x": offset + scale * x, "g": g}, "x", by="g")
        assert found.table["p_value"][0] == pytest.approx(expected, rel=1e-12)


def test_anova_matches_statsmodels_and_scipy():
    groups, data = normal_groups(12, 30, 20)
    welch, expected = og.anova(data, "x", by="g"), anova_oneway(groups)
    assert welch.table.row(0)[1:4] == close((expected.statistic, 2, expected.pvalue))
    classical = og.anova(data, "x", by="g", equal_variance=True)
    assert classical.table.select("statistic", "p_value").row(0) == close(
        stats.f_oneway(*groups)[:2]
    )
    assert "unequal_spread" in codes(classical)
    for found in welch, classical:
        pairs, upper = stats.tukey_hsd(*groups, equal_var=found is classical), np.triu_indices(3, 1)
        assert found.pairs["p_value"].to_numpy() == pytest.approx(pairs.pvalue[upper], rel=1e-7)
        assert found.pairs["ci_low"].to_numpy() == pytest.approx(
            pairs.confidence_interval().low[upper], rel=1e-7
        )


def test_a_constant_group_gets_brown_and_forsythes_test():
    groups = [np.array(each) for each in ([2.0, 2, 2], [1.0, 4, 6, 7], [3.0, 8, 9])]
    found = og.anova({"x": np.concatenate(groups), "g": list("aaabbbbccc")}, "x", by="g")
    assert found.table["test"][0] == "Brown-Forsythe F"
    with np.errstate(all="ignore"):
        assert found.table["p_value"][0] == close(anova_oneway(groups, use_var="bf").pvalue)
    assert "constant" in codes(found)


@pytest.mark.parametrize(("k", "df"), [(3, 1.0), (10, 7.5), (40, 300.0)])
def test_studentized_range_matches_scipy(k, df):
    q = np.array([0.5, 4.0, 7.0])
    assert range_tail(q, k, np.full(3, df)) == pytest.approx(
        stats.studentized_range.sf(q, k, df), rel=1e-7
    )
    assert stats.studentized_range.sf(
        range_quantile(0.05, k, np.array([df])), k, df
    ) == pytest.approx(0.05, rel=1e-7)


# The digits of the exact answer on the data once they are rounded to float64.
CEILINGS = {"SiRstv": 13.1, "AtmWtAg": 10.2} | {
    f"SmLs0{at}": ceiling
    for at, ceiling in enumerate([15, 15, 15, 10.4, 10.2, 10.2, 4.4, 4.2, 4.2], 1)
}


@pytest.mark.parametrize("name", CEILINGS)
def test_nist_anova_at_the_float64_ceiling(shared, name):
    lines = (shared / "nist" / "anova" / f"{name}.dat").read_text().splitlines()
    between = next(line for line in lines if line.startswith("Between")).split()
    frame = pl.read_csv(shared / "nist" / "csv" / f"{name}.csv")
    found = og.anova(frame, frame.columns[1], by=frame.columns[0], equal_variance=True)
    assert round(digits(found.table["statistic"][0], between[-1]), 1) >= CEILINGS[name]
    assert digits(found.variation["sum_of_squares"][0], between[-3]) >= CEILINGS[name] - 0.5


THREE = {"x": [1, 2, 3, 4, 5, 7], "g": list("aabbcc"), "same": [0.1] * 6, "one": ["a"] * 6}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: og.ttest([4]), "only one value"),
        (lambda: og.ttest(THREE, "same"), "'same' is constant"),
        (lambda: og.ttest(THREE, "x", by="g"), "3 groups.*Use anova"),
        (lambda: og.ttest(THREE, "x", by="one"), "1 group with"),
        (
            lambda: og.ttest({"x": [1, 2, 3], "g": list("aab")}, "x", by="g"),
            "only one value in 'b'",
        ),
        (lambda: og.ttest(THREE, "x", paired_with="x"), "is constant"),
        (lambda: og.ttest(THREE, "x", alternative="lower"), "not a choice"),
        (lambda: og.anova(THREE, "x", by="one"), "1 group with"),
        (lambda: og.anova(THREE, "same", by="g"), "is constant"),
        (lambda: og.anova(THREE, "same", by="x"), "only one value"),
        (lambda: og.estimate(THREE, "x", level=95), "between 0 and 1"),
        (lambda: og.estimate(THREE, "x", sigma=0), "above 0"),
        (lambda: og.estimate(THREE, "g", success="z"), "no label 'z'"),
        (lambda: og.estimate([np.nan, np.inf]), "no finite values"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(og.OgiveError, match=cause):
        call()
