import numpy as np
import pytest
from scipy import stats

import ogive as og
from tests.helpers import assert_renders, codes


@pytest.mark.parametrize("alternative", ["two-sided", "less", "greater"])
@pytest.mark.parametrize(
    ("m", "n", "decimals"),
    [(1, 4, 9), (7, 5, 9), (49, 49, 9), (50, 8, 9), (9, 12, 0), (40_000, 900, 2)],
)
def test_mann_whitney_is_scipys(m, n, decimals, alternative):
    x = np.random.default_rng(m).normal(np.repeat([0.1, 0], [m, n])).round(decimals)
    method = "exact" if decimals == 9 and m < 50 else "asymptotic"
    expected = stats.mannwhitneyu(x[:m], x[m:], alternative=alternative, method=method)
    found = og.ranktest({"x": x, "g": np.repeat([0, 1], [m, n])}, by="g", alternative=alternative)
    assert found.table.select("statistic", "p_value").row(0) == pytest.approx(expected, rel=1e-10)
    assert found.groups["mean_rank"][0] == pytest.approx(stats.rankdata(x)[:m].mean())


def test_counts_are_repeated_rows_and_gaps_are_left_out():
    data = {"x": [1, 2, 2, 3, None, 9], "g": [*"aabba", None], "n": [3, 1, 2, 4, 1, 1]}
    found = og.ranktest(data, "x", by="g", counts="n")
    expected = stats.mannwhitneyu([1, 1, 1, 2], [2, 2, 3, 3, 3, 3])
    assert found.table.select("statistic", "p_value").row(0) == pytest.approx(expected)
    assert codes(found) == {"missing", "missing_labels"}
    assert_renders(found)


def test_what_cannot_be_ranked_is_named():
    with pytest.raises(og.DataError, match="3 groups"):
        og.ranktest("example:iris", "sepal_width", by="species")
    with pytest.raises(og.DataError, match="constant"):
        og.ranktest({"x": [1, 1], "g": [0, 1]}, by="g")


def test_long_integers_keep_their_order():
    found = og.ranktest({"x": [2**60 + at for at in range(6)], "g": list("aaabbb")}, by="g")
    assert found.table["p_value"][0] == pytest.approx(2 / 20)
