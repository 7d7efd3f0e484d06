"""`simulate` and `bootstrap`."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import ogive as og
from ogive.engine.statistics import NAMES
from ogive.summaries.sampling import QuantileTable, stream
from tests.helpers import codes

close = partial(pytest.approx, rel=1e-9)
VALUES = np.random.default_rng(0).gamma(9, size=300)


@pytest.mark.parametrize(
    ("replace", "averages", "errors", "of_mean"),
    [
        (True, [5.166666667, 10.33333333, 2.042752923], [91.08333333, 257.5555556], 5.166666667),
        (False, [6.2, 12.4, 2.451303508], [87.94444444, 287.7111111], 4.133333333),
    ],
)
def test_every_sample_of_two(replace, averages, errors, of_mean):
    found = og.simulate([0, 0, 0, 1, 2, 9], size=2, replace=replace)
    assert found.table["truth"].to_list() == close([2, 31 / 3, 31 / 3, 3.214550254])
    assert found.table["average"].to_list() == close([2, *averages])
    assert found.table["mse"].to_list()[:3] == close([of_mean, *errors])
    assert found.sizes.select("samples", "theory").row(0) == close((36 if replace else 15, of_mean))


@pytest.mark.parametrize("replace", [True, False])
def test_draws_agree_with_enumeration(replace):
    run = partial(og.simulate, [5, 4, 4, 9, 9, 8, 2, 0, 3, 6], size=5, replace=replace)
    exact, drawn = run().table, run(exact=False, trials=100_000, seed=1).table
    assert ((drawn["average"] - exact["average"]).abs() < 4 * exact["sd"] / 100_000**0.5).all()
    np.testing.assert_allclose(drawn["mse"], exact["mse"], rtol=0.02)


@pytest.mark.parametrize(
    ("population", "options", "mean", "variance"),
    [
        (stats.expon(scale=2), {}, 2, 4),
        (stats.Normal(mu=1, sigma=3), {}, 1, 9),
        ("normal", {"parameters": (1e9, 2)}, 1e9, 4),
        ("poisson", {"parameters": {"mean": 3}}, 3, 3),
        ("t", {"parameters": {"df": 10}}, 0, 1.25),
        ({"x": [0, 10], "w": [0.3, 0.1]}, {"weights": "w"}, 2.5, 18.75),
    ],
)
def test_the_variance_of_the_mean_falls_as_one_over_n(population, options, mean, variance):
    found = og.simulate(population, size=[2, 25], trials=40_000, seed=2, **options)
    assert found.table["truth"].to_list()[:2] == close([mean, variance])
    assert found.sizes["variance_of_mean"].to_list() == pytest.approx(
        [variance / 2, variance / 25], rel=0.05
    )
    assert found.table["average"][5] == pytest.approx(variance * 24 / 25, rel=0.02)


@pytest.mark.parametrize("law", [stats.norm(5, 2), stats.expon(), stats.gamma(3)])
def test_tabulated_quantiles_give_the_exact_draws(law):
    # The uniform's cubics are exact, so its draws are the shares that the others transform.
    key = stream(4)
    shares = QuantileTable.of(stats.uniform.ppf).draw(key, range(5000), 10).ravel()
    assert stats.kstest(shares, "uniform").pvalue > 0.001
    drawn = QuantileTable.of(law.ppf).draw(key, range(5000), 10).ravel()
    np.testing.assert_allclose(drawn, law.ppf(shares), rtol=0, atol=3e-8)


def test_a_law_without_a_variance_is_flagged():
    found = og.simulate("cauchy", seed=1)
    assert found.table["truth"].null_count() == 4
    assert "heavy_tails" in codes(found)


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("mean", np.mean),
        ("median", np.median),
        ("iqr", stats.iqr),
        ("mad", stats.median_abs_deviation),
        ("trimmed_mean", partial(stats.trim_mean, proportiontocut=0.1)),
    ],
)
def test_intervals_agree_with_scipy(name, function):
    expected = stats.bootstrap((VALUES,), function, n_resamples=4000, vectorized=True, rng=0)
    row = og.bootstrap(VALUES, statistic=name, resamples=4000, seed=0).table.row(0)
    assert row[1] == close(function(VALUES))
    # Both sides are simulated, which moves an end by about a tenth of the error.
    assert row[2] == pytest.approx(expected.standard_error, rel=0.06)
    assert row[3:5] == pytest.approx(expected.confidence_interval, abs=0.35 * row[2])


@pytest.mark.parametrize("weighted", [False, True])
def test_every_statistic_of_describe(weighted):
    names = [name for name in NAMES if name not in ("n", "missing", "mode")]
    data, weights = {"x": VALUES.round(1), "w": VALUES[::-1]}, "w" if weighted else None
    found = og.bootstrap(data, "x", statistic=names, resamples=200, seed=0, weights=weights)
    assert found.table["estimate"].to_list() == close(
        og.describe(data, "x", stats=names, weights=weights).table.row(0)[1:]
    )
    regular = found.table.filter(
        ~found.table["parameter"].is_in(["min", "max", "range", "distinct"])
    )
    assert (regular["ci_low"] <= regular["estimate"]).all()
    assert (regular["estimate"] <= regular["ci_high"]).all()
    assert "unreliable" in codes(found)


def test_huge_counts_are_never_expanded():
    data = {"x": [0, 1], "n": [7 * 10**11, 3 * 10**11]}
    se = og.bootstrap(data, "x", counts="n", seed=0).table["se"][0]
    assert se == pytest.approx((0.21 / 1e12) ** 0.5, rel=0.03)


@pytest.mark.parametrize(
    "call",
    [
        partial(og.bootstrap, VALUES, statistic=["sd", "median"], resamples=20_000),
        partial(og.simulate, VALUES, size=40, trials=50_000),
        partial(og.simulate, "normal", size=40, trials=50_000),
    ],
)
def test_one_seed_gives_one_result_on_any_threads(call, monkeypatch):
    monkeypatch.setenv("OGIVE_THREADS", "1")
    first = call()
    monkeypatch.setenv("OGIVE_THREADS", "3")
    assert call(seed=first.conventions["seed"]).table.equals(first.table)
    assert not call(seed=first.conventions["seed"] + 1).table.equals(first.table)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: og.bootstrap([3]), "only one value"),
        (lambda: og.bootstrap([3, 3, 3]), "is constant"),
        (lambda: og.bootstrap(VALUES, statistic="meen"), "Did you mean 'mean'"),
        (lambda: og.bootstrap(VALUES, resamples=5), "from 100 up"),
        (lambda: og.simulate([1, 2], size=3, replace=False), "Cannot draw 3"),
        (lambda: og.simulate([1, 2], size=0), "from 1 up"),
        (lambda: og.simulate("normal", size=10**6, trials=10**9), "past the limit"),
        (lambda: og.simulate("normall"), "neither a file nor a distribution"),
        (lambda: og.simulate("gamma"), "shape and rate in parameters"),
        (lambda: og.simulate("t"), "takes df"),
        (lambda: og.simulate(stats.norm(0, -1)), "valid parameters"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(og.OgiveError, match=cause):
        call()
