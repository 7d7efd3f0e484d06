import mpmath
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

import ogive as og
from ogive.models.curve.function import CurveFunction
from tests.helpers import assert_renders, codes, digits, message


def decay(size=200):
    random = np.random.default_rng(0)
    x = random.uniform(0, 5, size)
    y = 3 * np.exp(-0.7 * x) + 0.1 * random.normal(size=size)
    return pl.DataFrame(
        {"x": x, "y": y, "g": np.arange(size) % 2, "k": random.integers(1, 4, size)}
    )


@pytest.mark.parametrize("start", ["start1", "start2"])
def test_nine_digits_on_nist(shared, certified, start):
    for name, about in certified["nonlinear"].items():
        first = dict(zip(about["parameters"], map(float, about[start]), strict=True))
        fit = og.fit_curve(shared / "nist" / about["csv"], about["model"], first)
        assert fit.fit["converged"], name
        assert min(map(digits, fit.table["estimate"], about["certified"]["estimates"])) >= 9, name
        # Lanczos1's residuals are rounding error, which leaves its standard errors 3 digits.
        wanted = 2.5 if name == "Lanczos1" else 9
        assert min(map(digits, fit.table["se"], about["certified"]["standard_errors"])) >= wanted, (
            name
        )


@pytest.mark.parametrize(
    "name",
    [
        "sqrt",
        "cbrt",
        "exp",
        "expm1",
        "log",
        "log1p",
        "log10",
        "sin",
        "cos",
        "tan",
        "sinh",
        "cosh",
        "tanh",
        "arcsin",
        "arccos",
        "arctan",
        "arcsinh",
        "arctanh",
        "degrees",
    ],
)
def test_derivatives_are_exact(name):
    curve = CurveFunction.of(f"abs({name}(a * x))^a", ["a"], {"x": pl.Float64()})
    found = curve.evaluate([np.array([0.5])], [np.float64(0.7)], 1)[0, 0]
    function = getattr(mpmath, name.replace("arc", "a"))
    assert found == pytest.approx(
        float(mpmath.diff(lambda a: abs(function(a / 2)) ** a, 0.7)), 1e-13
    )


@pytest.mark.parametrize(
    "options", [{}, {"errors": "robust"}, {"weights": "k"}, {"counts": "k", "by": "g"}]
)
def test_a_straight_curve_is_a_regression(options):
    curve = og.fit_curve(decay(), "y ~ a + b * x", {"a": 0, "b": 0}, **options)
    line, columns = og.regress(decay(), "y ~ x", **options), ["estimate", "se", "ci_low"]
    assert_allclose(curve.table[columns].to_numpy(), line.table[columns].to_numpy(), 1e-10)
    assert_allclose(*(fit.predict(decay(9)).table.to_numpy() for fit in (curve, line)), 1e-10)
    assert_renders(curve)


def test_a_bound_holds_its_parameter():
    data = decay()
    fit = og.fit_curve(data, "y ~ a * exp(-b * x)", {"a": 1, "b": 0.1}, bounds={"b": (None, 0.5)})
    shape = np.exp(-0.5 * data["x"].to_numpy())
    assert fit.table["estimate"].to_list() == [
        pytest.approx(shape @ data["y"].to_numpy() / (shape @ shape), 1e-12),
        0.5,
    ]
    assert fit.table["se"][1] is None
    assert codes(fit) == {"at_bound"}


def test_groups_that_settle_at_different_times_match_scipy():
    data = decay(40_000).with_columns(g=pl.int_range(40_000) // 3000)
    data = data.with_columns(x=pl.when(g=5).then(1.0).otherwise("x") * 1.5 ** pl.col("g"))
    fit = og.fit_curve(data, "y ~ a * exp(-b * x)", {"a": 1, "b": 0.01}, by="g")
    assert "did not converge in '5'" in message(fit, "not_converged")
    for g in (0, 4, 6, 13):
        x, y = data.filter(g=g)["x", "y"].to_numpy().T
        values, covariance = curve_fit(lambda x, a, b: a * np.exp(-b * x), x, y, [3, 0.7 / 1.5**g])
        expected = np.c_[values, np.sqrt(covariance.diagonal())]
        assert_allclose(fit.table.filter(g=g)["estimate", "se"].to_numpy(), expected, 1e-4)


def test_a_broken_line_finds_its_corner():
    x = np.arange(20.0)
    data = {"x": x, "y": 1 + 2 * np.maximum(x - 7.3, 0)}
    fit = og.fit_curve(data, "y = a + where(x > c, b * (x - c), 0)", {"a": 0, "b": 1, "c": 10})
    assert_allclose(fit.table["estimate"], [1, 2, 7.3], 1e-10)


@pytest.mark.parametrize(
    ("model", "start", "options", "cause"),
    [
        ("y ~ a * b * x", {"a": 1, "b": 1}, {}, "'a' and 'b' can change"),
        ("y ~ a * exp(-b * x)", {"a": 1, "b": 1e9}, {}, "can change"),
        ("y ~ a * log(x - b)", {"a": 1, "b": 9}, {}, "undefined in some row"),
        ("y ~ a * exp(-b * x)", {"a": 90, "b": -1}, {"max_evaluations": 2}, "not a minimum"),
    ],
)
def test_a_failed_fit_gives_no_estimates(model, start, options, cause):
    fit = og.fit_curve(decay(), model, start, **options)
    assert cause in message(fit, "not_converged")
    assert fit.fit["converged"] is False
    assert fit.table["estimate"].null_count() == 2
    assert fit.predict({"x": [1]}).table["prediction"][0] is None
    assert_renders(fit)


@pytest.mark.parametrize(
    ("model", "start", "cause"),
    [
        ("y ~ a * x + b", {"a": 1}, "give it a value in start"),
        ("y ~ a * x", {"a": 1, "b": 1}, "does not use"),
        ("y ~ a * expp(a * x)", {"a": 1}, "Did you mean 'exp'"),
        ("y ~ exp(a, x)", {"a": 1}, "does not take these 2"),
        ("y ~ a * where(x > 1, 'b', 'c')", {"a": 1}, "does not give numbers"),
        ("y ~ a * x", [1], "start gives each"),
        ("y ~ a * x", {}, "start names no"),
        ("a * x", {"a": 1}, "Write the model"),
    ],
)
def test_bad_requests_name_their_cause(model, start, cause):
    with pytest.raises(og.OgiveError, match=cause):
        og.fit_curve(decay(), model, start)


def test_rows_beyond_memory_give_the_same_curve(tmp_path, monkeypatch):
    decay(400).write_csv(path := tmp_path / "rows.csv")
    arguments = "y ~ a * exp(-b * x)", {"a": 1, "b": 1}
    held = og.fit_curve(path, *arguments, by="g")
    monkeypatch.setattr("ogive.thresholds.LEAST_ROOM", 0)
    streamed = og.fit_curve(og.read(path, memory="15KB"), *arguments, by="g")
    assert_allclose(*(fit.table["estimate", "se"].to_numpy() for fit in (streamed, held)), 1e-12)


@pytest.mark.parametrize(
    ("bounds", "cause"), [(3, "a pair"), ((0, 1, 2), "a pair"), ((1, 1), "no room")]
)
def test_malformed_bounds_are_named(bounds, cause):
    with pytest.raises(og.OgiveError, match=cause):
        og.fit_curve(decay(), "y ~ exp(-b * x)", {"b": 1}, bounds={"b": bounds})


def test_rounding_is_not_tested_and_a_poor_curve_says_so():
    rows = {"x": [1, 2, 3, 4], "y": [2, 4, 8, 16]}
    exact = og.fit_curve(rows, "y ~ a * exp(k * x)", {"a": 1, "k": 1})
    assert codes(exact) == {"perfect_fit"}
    assert exact.table["p_value"].is_null().all()
    assert "worse than the mean" in og.fit_curve(rows, "y ~ a / x", {"a": 1}).sentences()[1]


def test_predictions_say_that_the_fit_failed():
    failed = og.fit_curve(decay(), "y ~ a * b * x", {"a": 1, "b": 1})
    assert "not_converged" in codes(failed.predict({"x": [1]}))
