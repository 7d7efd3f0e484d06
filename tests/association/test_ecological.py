import json

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ogive as og
from tests.association.tables import assert_same_result, gappy, in_pieces
from tests.helpers import assert_renders, codes, message


def test_iris_sepals_reverse():
    found = og.ecological("example:iris", "sepal_length", "sepal_width", by="species")
    assert found.table.select("level", "n").rows() == [
        ("individual", 150),
        ("within", 150),
        ("between", 3),
    ]
    assert_allclose(found.table["r"][[0, 2]], [-0.1175697841, -0.7450745847], rtol=1e-9)
    assert_allclose(found.groups["r"], [0.7425466857, 0.5259107173, 0.4572278164], rtol=1e-9)
    assert "reverses" in message(found, "reversal")
    assert "overstated" in codes(found)
    assert_renders(found)


def test_iris_petals_do_not():
    assert "reversal" not in codes(
        og.ecological("example:iris", "petal_length", "petal_width", by="species")
    )


def test_the_berkeley_gap_vanishes(shared):
    table = shared / "tables" / "ucb_admissions.csv"
    found = og.ecological(table, "Gender", "Admit", by="Dept", counts="Freq")
    # In sorted order, 'Rejected' is 1: men are rejected less overall.
    assert found.table.select("n", pl.col("r").round(3)).rows()[:2] == [
        (4526, -0.143),
        (4526, 0.018),
    ]
    assert "vanish" in message(found, "reversal")
    assert "0 for 'Admitted' and 1 for 'Rejected'" in message(found, "coded")
    assert_renders(found)


@pytest.mark.parametrize("centre", ["mean", "median"])
def test_every_level_matches_pandas(centre):
    frame = gappy().with_columns(g=pl.int_range(240) % 17)
    kept = frame.select("a", "c", "g").drop_nulls().to_pandas()
    values, groups = kept[["a", "c"]], kept.groupby("g")
    levels = (values, values - groups.transform("mean"), groups.agg(centre))
    found = og.ecological(frame, "a", "c", by="g", centre=centre)
    assert_allclose(found.table["r"], [level.corr().iloc[0, 1] for level in levels], rtol=1e-11)
    assert f"Left out {240 - len(kept)} rows" in message(found, "missing")
    assert_renders(found)


def test_weights_act_inside_groups_and_each_group_has_one_vote():
    frame = gappy()
    means = frame.group_by("g").agg((pl.col("a", "b") * pl.col("w")).sum() / pl.sum("w"))
    c = np.cov(frame["a"], frame["b"], aweights=frame["w"])
    r = og.ecological(frame, "a", "b", by="g", weights="w").table["r"]
    assert r[0] == pytest.approx(c[0, 1] / np.sqrt(c[0, 0] * c[1, 1]), rel=1e-12)
    assert r[2] == pytest.approx(np.corrcoef(means["a"], means["b"])[0, 1], rel=1e-11)


@pytest.mark.parametrize("centre", ["mean", "median"])
def test_counts_pieces_scale_and_offset_change_nothing(centre):
    frame = gappy().with_columns((pl.col("a", "c") * 64).round())
    expanded = frame[np.arange(frame.height).repeat(frame["k"])]
    expected = og.ecological(expanded, "a", "c", by="g", centre=centre)
    moved = frame.with_columns(pl.col("a") + 1e12, pl.col("c") * 1e-200)
    for table in (frame, in_pieces(frame), moved):
        assert_same_result(
            og.ecological(table, "a", "c", by="g", counts="k", centre=centre), expected
        )


def test_opposite_links_that_cancel_are_not_said_to_vanish():
    (x, noise), g = np.random.default_rng(0).normal(size=(2, 2000)), np.arange(2000) % 2
    table = {"x": x + 4 * g, "y": (2 * g - 1) * x + noise + 4 * g, "g": g}
    assert "reversal" not in codes(og.ecological(table, "x", "y", by="g"))


def test_undefined_levels_say_why():
    table = {
        "x": [0.1, 0.2, 0.3] * 3 + [1],
        "y": [1, 1, 1, 2, 2, 2, 4, 4, 4, 0],
        "g": [*"aaabbbccc", None],
    }
    found = og.ecological(table, "x", "y", by="g")
    assert found.table["r"].is_null().to_list() == [False, True, True]
    assert "'x' has the same mean" in message(found, "constant")
    assert "'y' is constant within each group" in message(found, "constant")
    assert "1 row with no label" in message(found, "missing_labels")
    assert_renders(found)


def test_one_group_is_refused():
    with pytest.raises(og.DataError, match="1 group of 'g'"):
        og.ecological({"x": [1, 2], "y": [2, 1], "g": ["a", "a"]}, "x", "y", by="g")


def test_the_command(ogive):
    done = ogive(
        "ecological",
        "example:iris",
        "sepal_length",
        "sepal_width",
        "--by",
        "species",
        "--format",
        "json",
    )
    assert json.loads(done.stdout)["findings"][0]["code"] == "reversal"
