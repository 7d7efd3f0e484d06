import json

import numpy as np
import pytest

import ogive as og
from tests.helpers import assert_renders, codes

PRESSURES = [76, 64, 62, 81, 70, 72, 81, 63, 67, 77]


@pytest.mark.parametrize(
    ("values", "ddof", "expected"),
    [
        (
            [5, 4, 4, 9, 9, 8, 2, 0, 3, 6],
            0,
            [33.2, 24.2, 17.2, 12.2, 9.2, 8.2, 9.2, 12.2, 17.2, 24.2],
        ),
        ([5, 4, 4, 8, 6], 0, [31.4, 21.6, 13.8, 8, 4.2, 2.4, 2.6, 4.8, 9, 15.2]),
        ([5, 4, 4, 8, 6], 1, [39.25, 27, 17.25, 10, 5.25, 3, 3.25, 6, 11.25, 19]),
    ],
)
def test_worked_variance_curves(values, ddof, expected):
    result = og.deviations(values, ddof=ddof)
    curve = dict(result.variance_curve.rows())
    assert [curve[centre] for centre in range(10)] == pytest.approx(expected, rel=1e-12)
    assert result.variance_about(range(10))["variance"].to_list() == pytest.approx(
        expected, rel=1e-12
    )


@pytest.mark.parametrize("population", [False, True])
def test_worked_bands(population):
    result = og.deviations(PRESSURES, population=population)
    assert sorted(result.table.filter("within_1sd")["value"]) == [67, 70, 72, 76, 77]
    bands = result.bands
    assert bands["observed"].to_list() == [0.5, 1, 1]
    assert bands["normal"].to_list() == pytest.approx([0.6826894921, 0.9544997361, 0.9973002039])
    assert bands["chebyshev"][1] == pytest.approx(0.75 if population else 0.775)
    assert (bands["above"][0], bands["chebyshev_one_sided"][0]) == (0.2, 0.5)


@pytest.mark.parametrize("seed", range(10))
def test_chebyshev_holds_with_any_weights(seed):
    random = np.random.default_rng(seed)
    table = {"x": random.standard_cauchy(12), "w": random.lognormal(0, 2, 12)}
    bands = og.deviations(table, "x", weights="w").bands
    assert (bands["observed"] >= bands["chebyshev"]).all()
    assert (bands["above"] <= bands["chebyshev_one_sided"]).all()


def test_a_value_exactly_one_sd_out_is_not_within():
    assert og.deviations([0.1, 0.3], population=True).bands["observed"][0] == 0


def test_far_from_zero():
    table = og.deviations(1e15 + np.array([0.0, 0, 1])).table
    assert table["deviation"].to_list() == pytest.approx([-1 / 3, -1 / 3, 2 / 3], rel=1e-14)


def test_a_chosen_centre_and_gaps():
    result = og.deviations([1, None, 3, np.inf, 11.0], centre="median")
    assert result.table.select("row", "deviation", "squared").rows() == [
        (1, -2, 4),
        (3, 0, 0),
        (5, 8, 64),
    ]
    assert result.statistics["variance_about_centre"][0] == pytest.approx(34)
    assert "infinite" in codes(result)
    assert_renders(result)


def test_undefined_scores_are_null():
    result = og.deviations({"row": list("aabbc"), "x": [1, 3, 0.1, 0.1, 5]}, "x", by="row", ddof=1)
    assert result.table["z"].to_list() == [
        pytest.approx(-(0.5**0.5)),
        pytest.approx(0.5**0.5),
        None,
        None,
        None,
    ]
    assert result.table["within_1sd"].to_list() == [True, True, None, None, None]
    assert codes(result) == {"constant", "small_sample"}
    assert_renders(result)


def test_command(ogive):
    done = ogive("deviations", "example:iris", "sepal_width", "--centre", 3, "--format", "json")
    assert json.loads(done.stdout)["table"][0]["deviation"] == 0.5
