"""`anova` with a formula, on awkward designs. Expected values are statsmodels's."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

import ogive as og
from tests.inference.expected.tables import table


@pytest.fixture
def teeth():
    """Without a few rows, so that the cells differ in size."""
    return table("datasets/ToothGrowth").rename({"len": "y"}).slice(3, 55)


def assert_as_statsmodels(found, data, formula):
    expected = anova_lm(ols(formula, data.to_pandas()).fit(), typ=2)
    names = {"sum_of_squares": "sum_sq", "df": "df", "statistic": "F", "p_value": "PR(>F)"}
    for ours, theirs in names.items():
        np.testing.assert_allclose(found[ours].to_numpy(), expected[theirs], 1e-8)


def codes(found):
    return {finding.code for finding in found.findings}


def test_a_numeric_dose_has_one_slope_and_a_note(teeth):
    slope = og.anova(teeth, "y ~ supp * dose")
    assert_as_statsmodels(slope.table, teeth, "y ~ supp * dose")
    assert "taken_as_amount" in codes(slope)
    groups = og.anova(teeth, "y ~ supp * C(dose)")
    assert_as_statsmodels(groups.table, teeth, "y ~ supp * C(dose)")
    assert "taken_as_amount" not in codes(groups)


def test_the_residual_sd_of_all_rows_and_of_each_group(teeth):
    def expected(data, formula):
        return ols(formula, data.to_pandas()).fit().scale ** 0.5

    found = og.anova(teeth, "y ~ supp * C(dose)")
    sd = expected(teeth, "y ~ supp * C(dose)")
    assert found.residual_sd == pytest.approx(sd)
    assert f"The residual SD is {sd:.4g}" in str(found)
    each = [expected(teeth.filter(supp=label), "y ~ C(dose)") for label in ("OJ", "VC")]
    assert og.anova(teeth, "y ~ C(dose)", by="supp").residual_sd == pytest.approx(each)


def test_an_empty_cell_costs_the_interaction_a_df(teeth):
    data = teeth.filter((pl.col("supp") == "VC") | (pl.col("dose") < 2))
    found = og.anova(data, "y ~ supp * C(dose)")
    additive = ols("y ~ supp + C(dose)", data.to_pandas()).fit().ssr
    within = data.select(((pl.col("y") - pl.mean("y").over("supp", "dose")) ** 2).sum()).item()
    assert found.table["df"].to_list() == [1, 2, 1, data.height - 5]
    assert found.table["sum_of_squares"][2:].to_list() == pytest.approx([additive - within, within])
    assert "collinear" in codes(found)
    with pytest.raises(og.DataError, match="type 3 are undefined"):
        og.anova(data, "y ~ supp * C(dose)", type=3)


def test_one_row_in_each_cell_allows_only_main_effects(teeth):
    data = teeth.unique(["supp", "dose"], keep="first", maintain_order=True)
    with pytest.raises(og.DataError, match="leave out the highest interaction"):
        og.anova(data, "y ~ supp * C(dose)")
    assert_as_statsmodels(og.anova(data, "y ~ supp + C(dose)").table, data, "y ~ supp + C(dose)")


@pytest.mark.parametrize("response", ["0.1 + 0 * dose", "0.1 + 0.3 * dose"])
def test_a_response_without_error_is_refused(teeth, response):
    with pytest.raises(og.DataError, match="constant"):
        og.anova(og.read(teeth).derive(y=response), "y ~ supp * C(dose)")


@pytest.mark.parametrize("value", ["north", 3.5])
def test_a_constant_term_is_not_tested_and_changes_nothing(teeth, value):
    found = og.anova(teeth.with_columns(site=pl.lit(value)), "y ~ supp + site + dose")
    assert found.table.filter(term="site").select("df", "p_value").row(0) == (0, None)
    assert_as_statsmodels(found.table.filter(pl.col("term") != "site"), teeth, "y ~ supp + dose")
    assert "collinear" in codes(found)


def test_by_analyses_each_group_by_itself(teeth):
    found = og.anova(teeth, "y ~ C(dose)", by="supp")
    for supp in ("OJ", "VC"):
        assert_as_statsmodels(found.table.filter(supp=supp), teeth.filter(supp=supp), "y ~ C(dose)")
    assert [line.split(",")[0] for line in found.apa.splitlines()] == ["OJ", "VC"]


@pytest.mark.parametrize("kind", [1, 2, 3])
def test_counts_stand_for_repeated_rows(teeth, kind):
    times = np.arange(teeth.height) % 4
    formula = "y ~ supp * C(dose)"
    counted = og.anova(teeth.with_columns(times=times), formula, counts="times", type=kind)
    repeated = og.anova(teeth[np.repeat(np.arange(teeth.height), times)], formula, type=kind)
    assert_frame_equal(counted.table, repeated.table)
