import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import mutual_info_score
from sklearn.metrics.cluster import contingency_matrix, expected_mutual_information

import ogive as og
from tests.association.tables import assert_same_result, gappy, in_pieces
from tests.helpers import assert_renders, codes


@pytest.mark.parametrize("size", [12, 200, 5000])
def test_labels_match_scikit_learn(size):
    random = np.random.default_rng(size)
    x = random.choice(list("abcd"), size, p=[0.6, 0.3, 0.09, 0.01])
    y = np.where(random.random(size) < 0.3, x, random.choice(list("abz"), size))
    row = og.information({"x": [*x, None], "y": [*y, "a"]}, ["x", "y"]).table.row(0, named=True)
    counts = contingency_matrix(x, y)
    assert row["n"] == size
    assert row["entropy_x"] == pytest.approx(stats.entropy(counts.sum(axis=1), base=2), rel=1e-12)
    assert row["entropy_y"] == pytest.approx(stats.entropy(counts.sum(axis=0), base=2), rel=1e-12)
    assert row["mutual_information"] == pytest.approx(
        mutual_info_score(x, y) / np.log(2), rel=1e-11
    )
    # Cells that expect 15 rows or more use a series, good to about a thousandth.
    exact = expected_mutual_information(counts, size) / np.log(2)
    assert row["bias"] == pytest.approx(exact, rel=2e-3)


def test_a_boomerang_with_no_correlation_is_found():
    x = np.linspace(-1, 1, 400)
    table = {"x": x, "y": np.abs(x), "noise": np.random.default_rng(0).normal(size=400)}
    assert abs(og.correlate(table).table["r"][0]) < 1e-12
    found = og.information(table)
    assert found.table["corrected"][0] > 1
    assert found.table["corrected"][1:].max() < 0.04
    assert found.sentences()[0].startswith("'x' and 'y' share")
    assert_renders(found)


@pytest.mark.parametrize("size", [30, 1000])
def test_p_values_of_noise_hold_their_level(size):
    table = og.information(pl.DataFrame(np.random.default_rng(0).lognormal(size=(size, 50)))).table
    # Thirty rows in nine cells allow few different tables, so the level is met only roughly.
    assert 0.02 < (table["p_value"] < 0.05).mean() < (0.08 if size == 30 else 0.065)
    assert table["mutual_information"].mean() == pytest.approx(table["bias"].mean(), rel=0.06)


def test_bins_hold_equal_shares_and_a_repeated_value_has_its_own():
    assert og.information({"x": np.arange(64.0) ** 3}, bins=8).table["entropy_x"][0] == 3
    for rare in (-0.5, 0.5):
        found = og.information({"x": [0.0] * 90 + [rare] * 10}).table["entropy_x"][0]
        assert found == pytest.approx(stats.entropy([9, 1], base=2))


def test_counts_weights_and_pieces():
    frame, columns = gappy(), list("abcd")
    expanded = frame[np.arange(frame.height).repeat(frame["k"])]
    counted = og.information(in_pieces(frame), columns, by="g", counts="k")
    assert_same_result(counted, og.information(expanded, columns, by="g"))
    weighted = og.information(frame, ["b", "g"], weights="k").table["mutual_information"][0]
    assert weighted == pytest.approx(
        mutual_info_score(expanded["b"].cast(int), expanded["g"]) / np.log(2)
    )


def test_constant_empty_and_infinite_columns():
    found = og.information({"a": [0.7] * 4, "b": [0.5, 1, 2, np.inf], "c": [None] * 4})
    assert found.table["mutual_information"].to_list() == [0, None, None]
    assert {"constant", "infinite", "small_sample"} <= codes(found)
    assert_renders(found)


def test_too_many_labels_are_refused():
    labels = [f"k{at}" for at in range(4000)]
    with pytest.raises(og.LimitError, match="'a' alone has 4,000"):
        og.information({"a": labels, "b": labels}, ["a", "b"])


def test_the_command(ogive):
    done = ogive("information", "example:iris", "species", "--format", "json")
    assert json.loads(done.stdout)["table"][0]["entropy_x"] == pytest.approx(np.log2(3))


def test_labels_that_never_repeat_are_no_evidence():
    found = og.information({"x": list("abcdefgh"), "y": list("uv" * 4)}, ["x", "y"])
    assert found.table["p_value"].item() == 1
    assert "share 1 bit." in found.sentences()[0]
    flat = og.information({"x": [1, 1], "y": [2, 2], "z": [3, 3]})
    assert flat.sentences() == ["No two columns share any information."]
