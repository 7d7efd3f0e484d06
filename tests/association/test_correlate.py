import json
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import ogive as og
from tests.association.tables import assert_same_result, gappy, in_pieces
from tests.helpers import assert_renders, codes, message

METHODS = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
HOMES = {
    "area": [1500, 1700, 1900, 1700, 1300],
    "type": ["apartment", "apartment", "house", "house", "apartment"],
    "price": [100000, 120000, 150000, 145000, 90000],
}


def r_of(*arguments, **options):
    return og.correlate(*arguments, **options).table["r"].to_numpy()


def test_five_homes():
    (row,) = og.correlate(HOMES).table.rows(named=True)
    assert list(row) == ["x", "y", "n", "covariance", "r", "ci_low", "ci_high", "p_value"]
    assert (row["x"], row["y"], row["n"]) == ("area", "price", 5)
    assert (row["covariance"], row["r"]) == pytest.approx((5600000, 0.9248936478), rel=1e-9)
    assert og.correlate(HOMES, population=True).table["covariance"][0] == pytest.approx(4480000)


@pytest.mark.parametrize("method", METHODS)
def test_every_pair_in_every_group_matches_scipy(method):
    frame = gappy()
    table = og.correlate(frame.drop("k", "w"), method=method, by="g").table
    assert table.height == 3 * 6
    for row in table.rows(named=True):
        x, y = frame.filter(g=row["g"]).select(row["x"], row["y"]).drop_nulls().to_numpy().T
        expected = METHODS[method](x, y)
        assert row["n"] == len(x)
        assert row["covariance"] == pytest.approx(np.cov(x, y)[0, 1], rel=1e-11)
        assert (row["r"], row["p_value"]) == pytest.approx(tuple(expected), rel=1e-9)
        if method == "pearson":
            assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected.confidence_interval())


def test_kendall_is_exact_for_few_untied_rows():
    x, y = np.random.default_rng(1).normal(size=(2, 12))
    found = og.correlate({"x": x, "y": x + y}, method="kendall").table["p_value"][0]
    assert found == pytest.approx(stats.kendalltau(x, x + y, method="exact").pvalue, rel=1e-12)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_long_table_with_gaps_ties_and_near_ties_matches_pandas(method, monkeypatch):
    monkeypatch.setattr("ogive.thresholds.PAIRWISE_KERNEL_STEPS", 100_000)
    random = np.random.default_rng(2)
    values = random.normal(size=(60_000, 5)) + random.normal(size=(60_000, 1))
    values[:, 1] = values[:, 1].round()
    values[:, 2] = np.r_[-1e3, 1 + values[1:, 2] * 1e-13]
    values[:, 2:][random.random((60_000, 3)) < 0.05] = np.nan
    expected = pd.DataFrame(values).corr(method).to_numpy()[np.triu_indices(5, 1)]
    assert_allclose(r_of(pl.DataFrame(values), method=method), expected, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_counts_equal_the_expanded_table(method):
    frame = gappy().drop("w")
    expanded = frame[np.arange(frame.height).repeat(frame["k"])].drop("k")
    assert_same_result(
        og.correlate(frame, method=method, by="g", counts="k"),
        og.correlate(expanded, method=method, by="g"),
    )


@pytest.mark.parametrize("method", METHODS)
def test_weights_give_the_coefficient_of_counts_at_any_scale(method):
    frame = gappy().drop("w", "g")
    weighted = og.correlate(frame, method=method, weights="k")
    assert_allclose(weighted.table["r"], r_of(frame, method=method, counts="k"), rtol=1e-11)
    rescaled = og.correlate(frame.with_columns(pl.col("k") * 1e-7), method=method, weights="k")
    assert_same_result(weighted, rescaled)


def test_a_weighted_interval_agrees_with_the_jackknife():
    random = np.random.default_rng(3)
    x, noise, w = random.normal(size=400), random.normal(size=400), random.uniform(1, 9, 400)
    y = x + noise * (1 + np.abs(x))

    def z(kept):
        c = np.cov(x[kept], y[kept], aweights=w[kept])
        return np.arctanh(c[0, 1] / np.sqrt(c[0, 0] * c[1, 1]))

    without = np.array([z(np.arange(400) != at) for at in range(400)])
    squares = (without - without.mean()) ** 2
    se, df = without.std() * np.sqrt(399), squares.sum() ** 2 / (squares**2).sum()
    row = og.correlate({"x": x, "y": y, "w": w}, weights="w").table.row(0, named=True)
    width = np.arctanh(row["ci_high"]) - np.arctanh(row["ci_low"])
    # The jackknife and linearisation differ by terms in 1/n.
    assert width / 2 / stats.t.ppf(0.975, df) == pytest.approx(se, rel=0.04)


@pytest.mark.parametrize("size", [30, 100])
def test_uneven_weights_keep_the_stated_error_rate(size):
    x, y, logs = np.random.default_rng(0).normal(size=(3, 600 * size))
    table = {"x": x, "y": y, "w": np.exp(logs), "g": np.arange(len(x)) // size}
    chances = og.correlate(table, ["x", "y"], by="g", weights="w").table["p_value"]
    assert 0.02 < (chances < 0.05).mean() < 0.075  # 5%, give or take three standard errors.


def test_three_rows_in_order_are_no_proof():
    # Two of the six orders of three rows give a rho of 1 or -1.
    found = og.correlate({"x": [1, 2, 3], "y": [1, 5, 6]}, method="spearman")
    assert found.table["p_value"].item() == pytest.approx(1 / 3)


@pytest.mark.parametrize("scale", [1e100, 1e-100, 1e300, 1e-300])
def test_scale_changes_nothing(scale):
    frame = gappy().select("a", "b", "c", "d")
    scaled = og.correlate(frame.with_columns(pl.col("a", "c") * scale, pl.col("b") / scale))
    plain = og.correlate(frame)
    assert_allclose(scaled.table["r"], plain.table["r"], rtol=1e-12)
    assert scaled.table["covariance"][0] == pytest.approx(plain.table["covariance"][0], rel=1e-12)
    assert [f.columns for f in scaled.findings] == [f.columns for f in plain.findings]


def test_an_offset_costs_no_digits():
    frame = gappy().select((pl.col("a", "b", "c", "d") * 64).round())
    assert_allclose(r_of(frame + 1e12), r_of(frame), rtol=1e-13)


def test_a_huge_value_beside_a_gap_costs_its_partner_no_digits():
    x, y = [1, 2, 4, 8, 9], [3, 1, 4, 1, 5]
    table = {"x": [*x, 1e15], "y": [*y, None], "z": [1, 2, 3, 4, 5, 6]}
    products = sum(map(lambda a, b: (a - Fraction(24, 5)) * (b - Fraction(14, 5)), x, y))
    assert og.correlate(table).table["covariance"][0] == pytest.approx(products / 4, rel=1e-14)


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_has_no_correlation(method):
    found = og.correlate({"a": [0.7] * 300, "b": range(300)}, method=method)
    assert found.table.row(0)[2:] == (300, 0.0, None, None, None, None)
    assert [f.columns for f in found.findings if f.code == "constant"] == [("a",)]
    assert_renders(found)


def test_a_column_constant_only_where_its_partner_has_values():
    table = {"a": [0.1] * 9 + [5.3, 9.1], "b": [*range(9), None, None], "c": range(11)}
    found = og.correlate(table)
    assert found.table["r"].is_null().to_list() == [True, False, False]
    assert "'a' is constant over the rows that it shares with 'b'" in message(found, "constant")


@pytest.mark.parametrize("method", METHODS)
def test_infinite_values_and_empty_pairs(method):
    table = {"a": [1, 2, 3, np.inf, None], "b": [2, 4, 6, 1, 0], "c": [None] * 4 + [1.0]}
    found = og.correlate(table, method=method)
    assert found.table.select("n", "r").rows() == [(3, 1.0), (0, None), (1, None)]
    assert {"infinite", "small_sample"} <= codes(found)


def test_two_labels_are_coded_in_sorted_order():
    found = og.correlate(HOMES, ["type", "price"])
    expected = stats.pointbiserialr([0, 0, 1, 1, 0], HOMES["price"]).statistic
    assert found.table["r"][0] == pytest.approx(expected)
    assert "0 for 'apartment' and 1 for 'house'" in message(found, "coded")


def test_the_matrix_is_the_square_of_the_table():
    frame = gappy().select("a", "b", "c", "d")
    matrix = og.correlate(frame).matrix
    assert matrix["column"].to_list() == frame.columns
    assert_allclose(matrix.drop("column"), frame.to_pandas().corr(), rtol=1e-11)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"columns": ["species", "sepal_width"]}, og.ColumnError, "3 labels"),
        ({"columns": "sepal_width"}, og.ColumnError, "two different columns"),
        ({"method": "spearmann"}, og.OptionError, "Did you mean 'spearman'"),
        ({"target": "petal"}, og.ColumnError, "no column 'petal'"),
        ({"level": 95}, og.OptionError, "between 0 and 1"),
    ],
)
def test_bad_requests(options, error, words):
    with pytest.raises(error, match=words):
        og.correlate("example:iris", **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weighting", [{}, {"weights": "w"}, {"counts": "k"}])
def test_pieces_change_nothing(method, weighting):
    options = {"columns": list("abcd"), "method": method, "by": "g", **weighting}
    assert_same_result(
        og.correlate(in_pieces(gappy()), **options), og.correlate(gappy(), **options)
    )


@pytest.mark.parametrize("options", [{}, {"by": "g", "weights": "w"}, {"counts": "k"}])
def test_ranks_are_exact_past_the_budget(monkeypatch, options):
    monkeypatch.setattr("ogive.thresholds.LEAST_ROOM", 0)
    monkeypatch.setattr("ogive.engine.ranks._FEWEST_IN_BUCKET", 40)
    table, options = in_pieces(gappy(), memory=5000), {"columns": list("abcd"), **options}
    assert_same_result(
        og.correlate(table, method="spearman", **options),
        og.correlate(gappy(), method="spearman", **options),
    )
    with pytest.raises(og.LimitError, match="Kendall's tau needs all"):
        og.correlate(table, method="kendall", **options)


def test_ames_ranks_overall_quality_first(shared):
    found = og.correlate(shared / "tables" / "ames_train.csv", target="SalePrice")
    assert found.table.row(0)[:3] == ("OverallQual", "SalePrice", 1460)
    assert found.table["r"].abs().is_sorted(descending=True)
    assert_renders(found)


def test_drinks_say_what_goes_with_beer(shared):
    drinks = shared / "tables" / "drinks.csv"
    found = og.correlate(
        drinks, ["wine_servings", "spirit_servings"], target="beer_servings", by="continent"
    )
    for continent, expected in {
        "Asia": {"spirit_servings": 0.6944264281, "wine_servings": 0.4374881921},
        "North America": {"wine_servings": 0.4090376972, "spirit_servings": -0.07341089867},
    }.items():
        rows = found.table.filter(continent=continent)
        assert rows["x"].to_list() == list(expected)
        assert_allclose(rows["r"], list(expected.values()), rtol=1e-9)
        opening = f"In '{continent}', '{rows['x'][0]}' goes most closely"
        assert any(sentence.startswith(opening) for sentence in found.sentences())


def test_a_wide_result_draws_a_bounded_chart():
    found = og.correlate(pl.DataFrame(np.random.default_rng(0).normal(size=(200, 120))))
    assert len(json.dumps(found.figure())) < 60_000
    assert "Chance alone could give that among 7,140 pairs" in found.sentences()[0]


def test_the_command(ogive):
    done = ogive(
        "correlate",
        "example:iris",
        "--target",
        "sepal_width",
        "--by",
        "species",
        "--format",
        "json",
    )
    first = json.loads(done.stdout)["table"][0]
    assert (first["species"], first["x"]) == ("setosa", "sepal_length")
    assert first["r"] == pytest.approx(0.7425466857, rel=1e-9)


@pytest.mark.parametrize("names", [["column", "*", "n"], ["^a$", "</script>", "x"]])
def test_odd_names_are_kept(names):
    frame = gappy().select("a", "d", "g")
    frame.columns = x, y, by = names
    assert og.correlate(frame, by=by).matrix.columns[-2:] == [x, y]
    for found in (og.scatter(frame, x, y, by=by), og.ecological(frame, x, y, by=by)):
        assert y in found.title
        assert_renders(found)
    assert og.information(frame, by=by).table["y"][0] == y


def test_the_title_counts_the_rows_that_counts_stand_for():
    table = {"x": [1, 2, 4], "y": [1, 3, 2], "k": [10, 20, 5]}
    assert og.correlate(table, counts="k").title.endswith(", 35 rows")
    assert og.correlate(table, weights="k").title.endswith(", 3 rows")
