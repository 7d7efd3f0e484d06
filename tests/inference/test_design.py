"""Expected values are from R 4.2 with survey 4.1-1; the calls are beside them."""

from functools import partial

import numpy as np
import pytest

import ogive as og
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign


def test_covariance_of_totals_matches_r(shared):
    # vcov(svytotal(~api00+api99, svydesign(~1, strata=~stype, weights=~pw, fpc=~fpc, data=api)))
    rows = Rows.of(shared / "tables" / "apistrat.csv", weights="pw")
    design, names = SurveyDesign.of(rows, "stype", None, "fpc"), ["api00", "api99"]
    found = design.covariance(design.rows, lambda batch: [batch.values(n) for n in names], names)
    expected = [[3396439386.013, 3521991247.156], [3521991247.156, 3808949719.618]]
    np.testing.assert_allclose(found.covariance[0], expected, rtol=1e-12)
    assert found.df.tolist() == [197]


API = {"weights": "pw", "strata": "stype", "fpc": "fpc"}
NHANES = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}
close = partial(pytest.approx, rel=1e-10)  # R's values were printed to 13 digits.


@pytest.fixture(scope="module")
def api(shared):
    return og.read(shared / "tables" / "apistrat.csv")


@pytest.fixture(scope="module")
def nhanes(shared):
    return og.read(shared / "tables" / "nhanes.csv")


@pytest.mark.parametrize(
    ("design", "mean", "variance"),
    [
        # d <- svydesign(...); m <- svymean(~api00, d, deff=TRUE); confint(m, df=degf(d));
        # svyvar(~api00, d). Without fpc, deff="replace", which the weights' scale cannot change.
        (
            API,  # ~1, strata=~stype, weights=~pw, fpc=~fpc
            (662.2873631593, 9.408940802785, 197, 643.7321882721, 1.204457268538),
            (15190.58620583, 1255.739978681),
        ),
        (
            {"weights": "pw"},  # ~1, weights=~pw
            (662.2873631593, 9.585428876373, 199, 643.3853139571, 1.209702449913),
            (15190.58620583, 1270.493169356),
        ),
        (
            {"strata": "stype", "fpc": "fpc"},  # ~1, strata=~stype, fpc=~fpc
            (662.2873635777, 9.408940879434, 197, 643.7321885393, 1.204457286361),
            (15190.58622511, 1255.739986996),
        ),
        (
            {"weights": "pw", "cluster": "dnum"},  # ~dnum, weights=~pw
            (662.2873631593, 12.8442010695, 134, 636.883771442, 2.172049174117),
            (15190.58620583, 1322.903035767),
        ),
    ],
)
def test_means_and_variances_match_r(api, design, mean, variance):
    table = og.estimate(api, "api00", **design).table
    assert table.select("estimate", "se", "df", "ci_low").row(0) == close(mean[:4])
    # R takes the population from the weights, which this file stores in single precision.
    assert table["design_effect"][0] == pytest.approx(mean[4], rel=1e-8)
    assert table.select("estimate", "se").row(1) == close(variance)


def test_groups_and_gaps_are_domains(api):
    # svyby(~api00, ~awards, d, svymean), the same with svyvar, and svymean(~acs.k3, d, na.rm=TRUE)
    table = og.estimate(api, "api00", by="awards", **API).table
    assert table.filter(parameter="mean")["se"].to_list() == close([15.33477097605, 11.85663098744])
    variances = table.filter(parameter="variance")
    assert variances["estimate"].to_list() == close([15669.16718031, 14308.63348887])
    assert variances["se"].to_list() == close([1992.280445643, 1489.384369073])
    gaps = og.estimate(api, "acs.k3", **API).table
    assert gaps.select("estimate", "se").row(0) == close((19.16494845361, 0.1226472428383))


def test_clustered_proportions_match_r(nhanes):
    # n <- svydesign(~SDMVPSU, strata=~SDMVSTRA, weights=~WTMEC2YR, nest=TRUE, data=nhanes)
    # svymean(~HI_CHOL, n, na.rm=TRUE); svyby(~HI_CHOL, ~race, n, svymean, na.rm=TRUE); and
    # degf(subset(n, race == r & !is.na(HI_CHOL)))
    whole = og.estimate(nhanes, "HI_CHOL", **NHANES).table
    assert whole.select("estimate", "se", "df").row(0) == close(
        (0.1121429563497, 0.005445839698955, 16)
    )
    races = og.estimate(nhanes, "HI_CHOL", by="race", **NHANES).table
    assert races["se"].to_list() == close(
        [0.00624584330875, 0.006604133623533, 0.01038464500055, 0.02466622687185]
    )
    assert races["df"].to_list() == [16, 16, 15, 14]


def test_t_tests_match_r(api, nhanes):
    # svyttest(api00~awards, d) and svyttest(HI_CHOL~RIAGENDR, n), which subtract the other way.
    row = (
        og.ttest(api, "api00", by="awards", **API)
        .table.select("statistic", "df", "p_value", "ci_high")
        .row(0)
    )
    assert row == close((-2.303607319821, 196, 0.02229352381506, -6.430084298802))
    row = og.ttest(nhanes, "HI_CHOL", by="RIAGENDR", **NHANES).table.row(0)
    assert row[1:4] == close((-2.986585815828, 15, 0.009221135475266))
    # svyttest(I(api00-api99)~0, d)
    paired = og.ttest(api, "api00", paired_with="api99", **API).table
    assert paired["statistic"][-1] == close(16.03642894056)


def test_rao_scott_matches_r(api, nhanes):
    # svychisq(~stype+awards, d), svychisq(~race+agecat, n) and svychisq(~race+HI_CHOL, n)
    for result, expected in [
        (
            og.chisq(api, "stype", "awards", **API),
            (14.16940811801, 1.885135885035, 2.082108676428e-06),
        ),
        (
            og.chisq(nhanes, "race", "agecat", **NHANES),
            (21.13130877843, 4.673024660011, 1.145213004778e-12),
        ),
        (
            og.chisq(nhanes, "race", "HI_CHOL", **NHANES),
            (3.151338621712, 1.922976679444, 0.05867474368545),
        ),
    ]:
        assert result.table.row(0)[1:4] == close(expected, abs=0)
    # svygofchisq(~agecat, c(.2, .3, .3, .2), n) gives X-squared, its scale and its df.
    shares = og.chisq(nhanes, "agecat", expected=[0.2, 0.3, 0.3, 0.2], **NHANES).table
    assert shares["statistic"][0] == pytest.approx(
        160411.9025438 / 120273.5774467 / 2.040689273822, rel=1e-3
    )


@pytest.mark.parametrize("scale", [1, 1000, 1e-150, 1e150])
def test_the_scale_of_weights_changes_nothing(scale):
    data = {"x": [2, 4, 9], "w": np.array([2.0, 3, 4]) * scale}
    row = og.estimate(data, "x", weights="w").table.row(0)
    assert row[1:3] == pytest.approx((5.777778, 2.158765), abs=1e-6)


def test_counts_are_not_weights():
    counted = og.estimate({"x": [2, 4, 9], "w": [2, 3, 4]}, "x", counts="w")
    assert counted.table["se"][0] == pytest.approx(1.051160, abs=1e-6)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"s": list("aaab")}, {"strata": "s"}, "only one row in stratum 'b'"),
        ({"c": [1, 1, 1, 1]}, {"cluster": "c"}, "only one cluster"),
        ({"f": [9, 9, 9, 8]}, {"fpc": "f"}, "varies within the sample"),
        ({"f": [3, 3, 3, 3]}, {"fpc": "f"}, "4 units were sampled"),
    ],
)
def test_impossible_designs_are_named(columns, options, cause):
    with pytest.raises(og.DataError, match=cause):
        og.estimate({"x": [1, 2, 4, 8], **columns}, "x", **options)


def test_where_keeps_a_domain_of_the_whole_design(api, nhanes):
    # p <- subset(d, meals > 80); svymean(~api00, p); svyglm(api00 ~ ell, p)
    poor, near = api.where("meals > 80"), partial(pytest.approx, rel=1e-8)
    assert og.estimate(poor, "api00", **API).table["se"][0] == near(12.8306318)
    late = poor.derive(layer="stype").where("pw > 0")
    assert og.estimate(late, "api00", **API | {"strata": "layer"}).table["se"][0] == near(
        12.8306318
    )
    errors = og.regress(poor, "api00 ~ ell", **API).table["se"].to_list()
    assert errors == near([35.61370299181, 0.57781223436])
    # svyttest(HI_CHOL ~ I(race == 4), subset(h, race > 2)), where some strata keep one cluster;
    # svychisq(~agecat + HI_CHOL, subset(h, race == 4))
    design = {"weights": "WTMEC2YR", "strata": "SDMVSTRA", "cluster": "SDMVPSU"}
    test = og.ttest(nhanes.where("race > 2"), "HI_CHOL", by="race", **design)
    assert test.table.row(-1)[1:4] == near((-0.89815528576, 14, 0.38428938870))
    table = og.chisq(nhanes.where("race == 4"), "agecat", "HI_CHOL", **design).table
    assert table.row(0)[1:3] == near((2.784301523540, 2.175487392577))
