"""What the generalised, fixed-effects, mixed and Cox models do beyond their coefficients."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import ogive as og
from tests.helpers import assert_renders, codes, message
from tests.models.expected.make_models import table

SIZE = 600
BINOMIAL = {"family": "binomial"}
KINDS = {
    "logistic": ("sick ~ x * g + spline(z, 2)", BINOMIAL),
    "robust": ("sick ~ x + g", BINOMIAL | {"errors": "robust"}),
    "lasso": ("sick ~ x + z + g", BINOMIAL | {"lasso": 0.01}),
    "counts": ("visits ~ x + g", {"family": "negative_binomial", "offset": "log(z)"}),
    "gamma": ("z ~ x + g", {"family": "gamma", "link": "log", "cluster": "person"}),
    "clustered": ("y ~ x + g", {"cluster": ["person", "year"]}),
    "absorbed": (
        "y ~ x + g",
        {"absorb": ["person", "year"], "cluster": "person", "keep_effects": True},
    ),
    "mixed": ("y ~ x + g + (1 + x | person) + (1 | year)", {"keep_effects": True}),
    "cox": ("Surv(time, sick) ~ x + g + strata(year)", {}),
}


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(5)
    person = random.integers(30, size=SIZE)
    year = random.integers(6, size=SIZE)
    x = random.normal(size=SIZE)
    g = random.integers(3, size=SIZE)
    z = random.gamma(3, size=SIZE)
    own = random.normal(size=(2, 30))[:, person]
    return pl.DataFrame(
        {
            "person": person,
            "year": year,
            "x": x,
            "z": z,
            "g": np.array(list("abc"))[g],
            "y": x + g + own[0] + own[1] * x + np.sin(year * 2) + random.normal(size=SIZE),
            "sick": random.random(SIZE) < 1 / (1 + np.exp(1 - x - g)),
            "visits": random.poisson(z * random.gamma(2, size=SIZE)),
            "time": random.exponential(20 * np.exp(-x)).round(),
            "k": random.integers(1, 4, SIZE),
            "half": random.choice(["early", "late"], SIZE),
        }
    )


def fit(data, kind, **more):
    formula, options = KINDS[kind]
    return og.regress(data, formula, **options, **more)


def assert_alike(ours, theirs, tolerance=2e-6):
    assert_frame_equal(ours, theirs, rel_tol=tolerance, abs_tol=tolerance / 10)


def test_figures_from_r(shared):
    low = og.regress(table("MASS/birthwt"), "low ~ smoke + age + lwt + C(race)", **BINOMIAL)
    assert_allclose(low.table["estimate", "se", "ratio"].row(1), [1.054439, 0.38, 2.870363], 2e-6)
    assert "Having smoke" in low.sentences()[0]
    survey = og.read(shared / "tables" / "nhanes.csv").survey("WTMEC2YR", "SDMVSTRA", "SDMVPSU")
    sex = og.regress(survey, "HI_CHOL ~ agecat + C(RIAGENDR)", **BINOMIAL).table[-1]
    assert_allclose(sex["estimate", "se", "p_value"].row(0), [0.205616, 0.086324, 0.034642], 2e-6)
    # More terms than the design has degrees of freedom.
    crowded = og.regress(survey, "HI_CHOL ~ agecat * C(race) * C(RIAGENDR)")
    assert crowded.table["se"].null_count() == 0
    assert crowded.table["p_value"].is_null().all()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_replicate_weights_refit_the_model(data, family):
    """The jackknife, from statsmodels's fit without each year."""
    frame = data.with_columns(pl.col("sick").cast(int))
    fit_one = smf.ols if family == "gaussian" else smf.logit
    fits = [
        fit_one("sick ~ x + z", frame.filter(pl.col("year") != at).to_pandas()).fit(disp=0).params
        for at in range(6)
    ]
    weights = {f"r{at}": (pl.col("year") != at) * 1.2 for at in range(6)}
    survey = og.read(frame.with_columns(w=1.0, **weights)).survey(
        "w", replicates="r*", replicate_method="jackknife"
    )
    assert_allclose(
        og.regress(survey, "sick ~ x + z", family=family).table["se"],
        np.sqrt(5 * np.var(fits, axis=0)),
        1e-6,
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_model_is_whole(data, tmp_path, kind):
    model = fit(data, kind)
    loaded = og.load(model.save(tmp_path / "model.json"))
    assert_frame_equal(loaded.predict(data).table, model.predict(data).table, check_exact=True)
    assert loaded.to_dict() == model.to_dict()
    assert str(loaded) == str(model)
    assert loaded.methods == model.methods
    assert_renders(model)


@pytest.mark.parametrize("kind", KINDS)
def test_pieces_and_a_cluster_give_the_same_fit(data, tmp_path, cluster, kind):
    data.write_parquet(path := tmp_path / "data.parquet", row_group_size=100)
    expected = fit(data, kind)
    for client in (None, cluster) if kind in ("logistic", "absorbed", "mixed", "cox") else (None,):
        pieces = og.read(path, memory="200KB" if client else "100KB", client=client)
        assert len(pieces.content.pieces) > 2
        found = fit(pieces, kind)
        assert_alike(found.table, expected.table)
        assert_alike(found.fits, expected.fits)


@pytest.mark.parametrize("kind", KINDS)
def test_counts_are_repeated_rows(data, kind):
    repeated = data[np.arange(SIZE).repeat(data["k"])]
    counted, expected = fit(data, kind, counts="k"), fit(repeated, kind)
    assert_alike(counted.table, expected.table, 2e-4 if kind == "mixed" else 2e-6)
    assert_alike(counted.fits, expected.fits, 2e-5)


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"logistic"}))  # Its knots are shared.
def test_each_group_is_fitted_alone(data, kind):
    both = fit(data, kind, by="half")
    late = data.filter(half="late")
    alone = fit(late, kind)
    assert_alike(both.table.filter(half="late").drop("half"), alone.table, 2e-4)
    assert_alike(both.fits[1:].drop("half"), alone.fits, 2e-4)
    assert_alike(both.predict(late).table, alone.predict(late).table, 2e-4)
    assert str(both)
    assert both.figure()


def test_a_large_table_starts_from_a_sample(data, monkeypatch):
    large = pl.concat([data] * 4)
    expected = fit(large, "robust").table
    monkeypatch.setattr("ogive.thresholds.STARTING_ROWS", 300)
    assert_alike(fit(large, "robust").table, expected)


def test_penalties_equal_scikit_learn_s(data):
    x, y = data["x", "z"].to_numpy(), data["sick"].to_numpy()
    tight = {"tol": 1e-12, "max_iter": 100_000}
    peers = [
        ("sick", BINOMIAL | {"ridge": 20}, LogisticRegression(C=1 / 20, **tight).fit(x, y)),
        (
            "sick",
            BINOMIAL | {"lasso": 0.05},
            LogisticRegression(C=1 / (0.05 * SIZE), l1_ratio=1, solver="saga", **tight).fit(x, y),
        ),
        (
            "visits",
            {"family": "poisson", "ridge": 300},
            PoissonRegressor(alpha=300 / SIZE, **tight).fit(x, data["visits"]),
        ),
    ]
    for response, options, peer in peers:
        ours = og.regress(data, response, ["x", "z"], standardize=False, **options)
        assert_allclose(ours.table["estimate"], np.append(peer.intercept_, peer.coef_), 1e-5, 1e-7)


def test_cross_validation_keeps_the_signal_and_shrinks_the_noise(data):
    free = og.regress(data, "sick ~ x + z + time + year", **BINOMIAL).table["estimate"].abs()
    chosen = og.regress(data, "sick ~ x + z + time + year", lasso="cv", seed=1, **BINOMIAL)
    sizes = chosen.table["estimate"].abs()
    assert free[1] > sizes[1] > free[1] / 2
    assert sizes[2] < free[2]


def test_held_out_log_loss(data):
    few = data.head(40)
    losses = []
    for at in range(40):
        others = few.with_row_index().filter(pl.col("index") != at)
        peer = LogisticRegression(C=np.inf, tol=1e-12).fit(others[["x"]].to_numpy(), others["sick"])
        losses.append(-peer.predict_log_proba([[few["x"][at]]])[0, int(few["sick"][at])])
    found = og.regress(few, "sick ~ x", folds=40, seed=0, **BINOMIAL)
    assert found.fit["validated_log_loss"] == pytest.approx(np.mean(losses), rel=1e-5)


def test_marginal_effects_equal_statsmodels(data):
    frame = data.with_columns(pl.col("sick").cast(int), late=(pl.col("half") == "late") * 1)
    peer = (
        smf.logit("sick ~ x + z + late", frame.to_pandas())
        .fit(disp=0, tol=1e-12)
        .get_margeff(dummy=True)
    )
    model = og.regress(frame, "sick ~ x + z + late", **BINOMIAL)
    assert_allclose(
        model.effects().table["estimate", "se"], np.array([peer.margeff, peer.margeff_se]).T, 1e-6
    )
    labelled = og.regress(frame, "sick ~ x + z + half", **BINOMIAL).effects("half")
    assert_allclose(labelled.table["estimate", "se"], [[peer.margeff[2], peer.margeff_se[2]]], 1e-6)
    assert_renders(model.effects(by="g"))


def test_effects_follow_curves_and_interactions(data):
    model = og.regress(data, "y ~ poly(x, 2) + x:g + log(z)")
    b = dict(model.table["term", "estimate"].rows())
    slopes = model.effects("x", by="g").table["estimate"]
    mean = data.filter(g="b")["x"].mean()
    assert slopes[1] == pytest.approx(b["x"] + 2 * b["x^2"] * mean + b["x:g[b]"], rel=1e-7)
    assert model.effects("z").table["estimate"][0] == pytest.approx(
        b["log(z)"] * (1 / data["z"]).mean(), rel=1e-6
    )


def test_a_whole_column_may_be_given_fractions(data):
    whole = og.regress(data, "y ~ log(k + 1) + I(year - 3) + g")
    floats = og.regress(data.cast({"k": float, "year": float}), "y ~ log(k + 1) + I(year - 3) + g")
    new = {"k": [0.5], "year": [1.5], "g": ["a"]}
    assert_alike(whole.predict(new).table, floats.predict(new).table)
    assert_alike(whole.means("g").table, floats.means("g").table)
    assert whole.effects("year").table["estimate"][0] == pytest.approx(whole.table["estimate"][2])


def test_a_slope_is_not_taken_across_a_step(data):
    model = og.regress(data, "y ~ year + (year > 2) + floor(k / 2)")
    assert_allclose(model.effects().table["estimate"][:2], model.table["estimate"][1:3], 1e-6)
    assert model.effects("k").table["estimate"][0] is None


def test_an_absorbed_predictor_has_no_effect(data):
    sided = data.with_columns(side=pl.col("person") < 15)
    for right in "x * side", "x + x:side":
        found = og.regress(sided, f"y ~ {right}", absorb="person").effects().table
        assert found["estimate"].is_null().to_list() == [False, True]


def test_a_maximum_at_a_bound_has_no_errors():
    model = og.regress(table("MASS/birthwt"), "low ~ smoke + age", link="identity", **BINOMIAL)
    assert "not_converged" in codes(model)
    assert model.table["se"].is_null().all()


def test_means_at_chosen_values_and_the_mean_offset(data):
    model = og.regress(data, "visits ~ x + g", family="poisson", offset="log(z)")
    intercept, slope = model.table["estimate"][:2]
    found = model.means("g", at={"x": [0, 9]})
    assert found.table["estimate"][3] == pytest.approx(
        intercept + 9 * slope + data["z"].log().mean()
    )
    assert codes(found) == {"extrapolation"}


def test_a_group_may_be_named_like_a_column(data):
    model = og.regress(data.rename({"half": "ratio"}), "sick ~ x", by="ratio", **BINOMIAL)
    assert model.table["ratio_group"].to_list() == ["early", "early", "late", "late"]
    assert "late, x: OR" in model.apa


def test_means_that_need_an_empty_cell_are_null(data):
    gapped = data.filter((pl.col("g") != "c") | (pl.col("half") != "late"))
    model = og.regress(gapped, "y ~ g * half")
    assert model.means("g").table["estimate"].is_null().to_list() == [False, False, True]
    cells = model.means("g", by="half")
    assert cells.table["estimate"][0] == pytest.approx(
        gapped.filter(g="a", half="early")["y"].mean()
    )
    assert_renders(cells)
    assert_renders(fit(data, "logistic").means("x", by="g"))


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_names_the_term_and_spares_the_others(data, link):
    sure = data.with_columns(sick=pl.col("sick") | (pl.col("g") == "c"))
    model = og.regress(sure, "sick ~ x + g", link=link, **BINOMIAL)
    assert "'g[c]' can tell" in message(model, "perfect_separation")
    assert model.table["estimate"].is_null().to_list() == [False, False, False, True]
    rest = og.regress(sure.filter(pl.col("g") != "c"), "sick ~ x + g", link=link, **BINOMIAL)
    assert_allclose(model.table["estimate", "se"][:3], rest.table["estimate", "se"], 1e-5)
    assert model.means("g").table["estimate"].is_null().to_list() == [False, False, True]
    assert str(model)


def test_other_likelihoods_with_no_maximum(data):
    complete = og.regress(data.with_columns(sick=pl.col("x") > 0), "sick ~ z + x", **BINOMIAL)
    assert message(complete, "perfect_separation").startswith("'x'")
    assert complete.table["estimate"].is_null().all()
    assert str(complete)
    none = data.with_columns(pl.col("visits", "sick").cast(int) * (pl.col("g") != "b"))
    for formula, family in (
        ("visits ~ x + g", "poisson"),
        ("visits ~ x + g", "negative_binomial"),
        ("Surv(time, sick) ~ x + g", "gaussian"),
    ):
        model = og.regress(none, formula, family=family)
        assert model.table.filter(pl.col("estimate").is_null())["term"].to_list() == ["g[b]"]
        assert "not_converged" not in codes(model)


@pytest.mark.parametrize(
    ("formula", "options", "rows", "code"),
    [
        ("visits ~ x", {"family": "poisson"}, SIZE, "overdispersion"),
        ("z ~ x", {"family": "poisson"}, SIZE, "not_counts"),
        ("k ~ x", {"family": "negative_binomial"}, SIZE, "zero_variance"),
        ("sick ~ x + z + y", BINOMIAL, 30, "few_events"),
        ("y ~ x", {"cluster": "year"}, SIZE, "few_clusters"),
        ("y ~ x + person", {"absorb": "person"}, SIZE, "collinear"),
        ("y ~ x", {"absorb": "person"}, 40, "singletons"),
        ("sick ~ x", {}, SIZE, "binary_response"),
    ],
)
def test_findings(data, formula, options, rows, code):
    assert code in codes(og.regress(data.head(rows), formula, **options))


def test_sound_models_have_no_warning(data):
    for kind in "logistic", "counts", "absorbed", "mixed", "cox":
        assert [each for each in fit(data, kind).findings if each.severity == "warning"] == []


def test_real_tables_with_known_faults():
    assert "zero_variance" in codes(og.regress(table("lme4/Dyestuff2"), "Yield ~ (1 | Batch)"))
    cox = og.regress(table("survival/veteran"), "Surv(time, status) ~ trt + karno")
    assert "'karno' changes over time" in message(cox, "nonproportional_hazards")


def test_absorbing_equals_indicators_even_for_nested_factors(data):
    nested = data.with_columns(town=pl.col("person") // 5)
    absorbed = og.regress(nested, "y ~ x + g", absorb=["town", "person", "year"])
    listed = og.regress(nested, "y ~ x + g + C(person) + C(year)")
    assert_alike(absorbed.table, listed.table[1:4], 1e-8)
    assert_allclose(
        absorbed.predict(nested).table["prediction"],
        listed.predict(nested).table["prediction"],
        1e-8,
    )
    pooled = og.regress(nested, "y ~ x + g")
    assert og.compare(pooled, absorbed).table["statistic"][1] == pytest.approx(
        og.compare(pooled, listed).table["statistic"][1]
    )
    for name in "r_squared", "adj_r_squared", "aic", "df":
        assert absorbed.fit[name] == pytest.approx(listed.fit[name])


def test_identifiers_are_saved_only_on_request(data, tmp_path):
    named = data.with_columns(person="secret " + pl.col("person").cast(str))
    for formula, options in ("y ~ x + (1 | person)", {}), ("y ~ x", {"absorb": "person"}):
        model = og.regress(named, formula, **options)
        assert "secret" not in model.save(tmp_path / "model.json").read_text() + model.to_html()
    with pytest.raises(og.OptionError, match="keep_effects"):
        og.load(tmp_path / "model.json").predict(named)


def test_a_mixed_model_predicts_the_population_for_a_new_group(data):
    model = og.regress(data, "y ~ x + (1 | person)")
    intercept = model.table["estimate"][0]
    effect = model.group_effects.filter(level="3")["effect"][0]
    assert_allclose(
        model.predict({"x": [0, 0], "person": [3, 99]}).table["prediction"],
        [intercept + effect, intercept],
    )
    assert model.predict({"x": [0]}).table["prediction"][0] == pytest.approx(intercept)


def test_a_random_slope_does_not_depend_on_its_origin(data):
    near = og.regress(data, "y ~ x + (x | person)")
    far = og.regress(data.with_columns(x=pl.col("x") + 2000), "y ~ x + (x | person)")
    assert_allclose(
        far.table["estimate", "se", "df"][1], near.table["estimate", "se", "df"][1], 1e-4
    )


def test_compare(data):
    frame = data.with_columns(pl.col("sick").cast(int)).to_pandas()
    small, large = (smf.logit(each, frame).fit(disp=0) for each in ("sick ~ x", "sick ~ x + g"))
    found = og.compare(
        *(og.regress(data, each, **BINOMIAL) for each in ("sick ~ x", "sick ~ x + g"))
    )
    assert_allclose(found.table["aic"], [small.aic, large.aic])
    assert found.table["statistic", "df"].row(1) == pytest.approx((2 * (large.llf - small.llf), 2))
    assert "reference" in str(found)
    assert_renders(found)
    line = og.regress(data, "y ~ x")
    assert codes(og.compare(line, og.regress(data.head(500), "y ~ x + z"))) == {"different_rows"}
    assert "not_nested" in codes(og.compare(line, og.regress(data, "y ~ z + g")))
    assert og.compare(line, og.regress(data, "y ~ spline(x, 3)")).table["df"][1] == 2
    # lme4: anova() of these two models of sleepstudy.
    mixed = (
        og.regress(table("lme4/sleepstudy"), f"Reaction ~ Days + ({each} | Subject)")
        for each in ("1", "Days")
    )
    assert og.compare(*mixed).table["statistic"][1] == pytest.approx(42.139, abs=1e-3)


def test_the_methods_name_the_terms_and_only_what_was_compared(data):
    model = og.regress(data, "y ~ log(z) + x * g")
    assert "on log(z), x, g and x:g" in model.methods
    apart = og.compare(model, og.regress(data.head(500), "y ~ x"))
    assert "AIC" not in apart.methods
    assert apart.chart_names == []


def test_the_event(data):
    words = data.with_columns(sick=pl.when("sick").then(pl.lit("ill")).otherwise(pl.lit("well")))
    slope = og.regress(data, "sick ~ x", **BINOMIAL).table["estimate"][1]
    last = og.regress(words, "sick ~ x", **BINOMIAL)
    assert (last.conventions["event"], last.table["estimate"][1]) == (
        "sick = well",
        pytest.approx(-slope),
    )
    assert og.regress(words, "sick ~ x", success="ill", **BINOMIAL).table["estimate"][
        1
    ] == pytest.approx(slope)
    assert og.regress(data, "sick ~ x", success="no", **BINOMIAL).table["estimate"][
        1
    ] == pytest.approx(-slope)
    grouped = data.group_by("g").agg(share=pl.mean("sick"), trials=pl.len())
    assert_alike(
        og.regress(grouped, "share ~ g", counts="trials", **BINOMIAL).fits.drop("dispersion"),
        og.regress(data, "sick ~ g", **BINOMIAL).fits.drop("dispersion"),
    )


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("log(z) ~ log(k) + x", "an elasticity of"),
        ("y ~ g + x", "Against g 'a', 'b' goes with"),
        ("y ~ x * half", "where half is 'early'"),
        ("y ~ z + x", "One more unit of z"),
    ],
)
def test_the_first_term_is_explained_first(data, formula, words):
    assert words in og.regress(data, formula).sentences()[1]


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ factor(year)", {}, "write C.year"),
        ("y ~ x | person", {}, "absorb"),
        ("half ~ x", {}, "binomial"),
        ("g ~ x", BINOMIAL, "3 different values"),
        ("y ~ x", {"family": "poisson"}, "negative"),
        ("y ~ x", {"family": "gamma"}, "positive"),
        ("sick ~ x", BINOMIAL | {"link": "inverse"}, "link of the binomial"),
        ("sick ~ x + (1 | person)", BINOMIAL, "mixed model cannot take family"),
        ("sick ~ x", BINOMIAL | {"absorb": "person"}, "C.name"),
        ("y ~ x + (x | person) + (x | year)", {}, "one grouping"),
        ("y ~ x + (1 | z)", {}, "several rows"),
        ("y ~ x + strata(g)", {}, "cannot take strata"),
        ("y ~ spline(k, 5)", {}, "too few different values"),
        ("Surv(time, k) ~ x", {}, "holds 1, 2 and 3"),
        ("Surv(time, k > 5) ~ x", {}, "No row has the event"),
    ],
)
def test_one_clear_error(data, formula, options, words):
    with pytest.raises(og.OgiveError, match=words):
        og.regress(data, formula, **options)


def test_the_command(data, ogive, tmp_path):
    data.write_csv(tmp_path / "data.csv")
    for name, right in ("a", "x"), ("b", "x + g"):
        ogive("regress", "data.csv", f"Surv(time, sick) ~ {right}", "-o", f"{name}.json")
    assert "likelihood ratio" in ogive("compare", "a.json", "b.json").stdout
    assert (
        "survival_5"
        in ogive("predict", "a.json", "data.csv", "--times", "5", "--format", "csv").stdout
    )
    assert (
        "Tukey"
        in ogive("regress", "data.csv", "y ~ g * half", "--means", "g", "--within", "half").stdout
    )
