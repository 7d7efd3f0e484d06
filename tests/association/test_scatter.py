import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy.spatial.distance import mahalanobis

import ogive as og
from tests.association.tables import assert_same_result, gappy, in_pieces
from tests.helpers import assert_renders, message


def test_an_outlier_is_marked_with_its_effect_and_kept():
    cloud = np.random.default_rng(1).multivariate_normal([0, 0], [[25, 20], [20, 25]], 500)
    points = np.vstack([cloud - cloud.mean(axis=0) + [50.72, 55.69], [30, 80]])
    found = og.scatter({"x": points[:, 0], "y": points[:, 1]}, "x", "y")
    with_it, without = np.corrcoef(points.T)[0, 1], np.corrcoef(cloud.T)[0, 1]
    assert found.table.columns == ["n", "mean_x", "mean_y", "r"]
    assert_allclose(found.table.row(0), [501, 50.67864271, 55.73852295, with_it], rtol=1e-9)
    distance = mahalanobis(points[-1], points.mean(axis=0), np.linalg.inv(np.cov(points.T)))
    assert_allclose(found.outliers.rows(), [[501, 30, 80, distance, without, with_it - without]])
    assert "Without row 501" in message(found, "outliers")
    assert_renders(found)


def test_each_effect_is_that_of_dropping_one_row_from_its_group():
    frame = gappy(600).with_columns(pl.col("c").exp()).with_row_index("at", 1)
    outliers = og.scatter(frame, "a", "c", by="g").outliers
    assert outliers.height > 3
    for row in outliers.rows(named=True):
        rest = frame.filter(pl.col("at") != row["row"], g=row["g"]).drop_nulls("c")
        assert row["r_without"] == pytest.approx(np.corrcoef(rest["a"], rest["c"])[0, 1], rel=1e-11)


def test_normal_clouds_seldom_have_outliers():
    clouds = np.random.default_rng(0).normal(size=(60, 2, 30))
    # Six or fewer of 60, which a true rate of 5% passes 97 times in 100.
    assert sum(og.scatter({"x": x, "y": y}, "x", "y").outliers.height > 0 for x, y in clouds) <= 6


def test_an_exact_line_has_none():
    x = np.random.default_rng(0).uniform(size=500)
    assert not og.scatter({"x": x, "y": 0.3 * x + 7}, "x", "y").findings


def test_quadrants():
    table = {"x": [0.1, 0.3, 0.3, 0.1, 0.2, 9], "y": [1, 5, 4, 4, 1, None]}
    assert og.scatter(table, "x", "y").quadrants.row(0) == (5, 40, 20, 20, 0, 20)


def test_a_large_table_draws_every_row_in_a_bounded_chart():
    x, y = np.random.default_rng(0).normal(size=(2, 300_000))
    x[7] = 12
    found = og.scatter({"x": x, "y": x + y}, "x", "y")
    assert found.cloud.cells["count"].sum() == 300_000
    assert found.outliers["row"][0] == 8
    assert len(json.dumps(found.figure())) < 300_000
    assert_renders(found)


@pytest.mark.parametrize("options", [{"z": "b"}, {"z": "g"}, {"by": "g", "weights": "w"}])
def test_colours_and_pieces(options):
    whole, pieces = (og.scatter(t, "a", "d", **options) for t in (gappy(), in_pieces(gappy())))
    assert_same_result(whole, pieces)
    assert_frame_equal(whole.outliers, pieces.outliers)
    assert_frame_equal(whole.quadrants, pieces.quadrants)
    assert_renders(whole)


def test_a_matrix_of_pairs():
    found = og.scatter("example:iris", z="species")
    assert found.table.height == 6
    assert found.table.row(0)[:3] == ("sepal_length", "sepal_width", 150)
    assert found.table["r"][0] == pytest.approx(-0.1175697841, rel=1e-9)
    assert_renders(found)
    with pytest.raises(og.LimitError, match="at most 12 columns"):
        og.scatter(pl.DataFrame(np.eye(13)))


def test_the_command(ogive):
    for columns, height in [
        (["sepal_length", "sepal_width"], 1),
        (["sepal_length,sepal_width,petal_width"], 3),
    ]:
        done = ogive("scatter", "example:iris", *columns, "--format", "json")
        assert len(json.loads(done.stdout)["table"]) == height


def test_values_of_extreme_size_are_drawn_in_their_own_units():
    x = np.arange(1.0, 10) * 1e200
    assert og.scatter({"x": x, "y": np.arange(9) % 4}, "x", "y").cloud.points["x"].max() == x[-1]
