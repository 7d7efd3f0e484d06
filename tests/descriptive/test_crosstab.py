import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import ogive as og
from tests.helpers import assert_renders, codes


def test_worked_totals():
    schemes = {
        "year": np.repeat(range(2005, 2010), 2),
        "state": ["finished", "unfinished"] * 5,
        "n": [41, 15, 120, 72, 39, 36, 89, 160, 14, 83],
    }
    result = og.crosstab(schemes, "year", "state", counts="n")
    assert result.wide["total"].to_list() == [56, 192, 75, 249, 97, 669]
    assert result.wide.row(-1) == ("total", 303, 366, 669)
    assert result.row_percents["finished"][1] == 62.5
    assert_renders(result)


def test_weighted_percents_match_pandas():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.integers(8, 13, 40), "b": random.choice(list("xyz"), 40)})
    frame["w"] = random.uniform(size=40)
    table = og.crosstab(frame, "a", "b", weights="w").table
    for ours, theirs in {
        "percent": "all",
        "row_percent": "index",
        "column_percent": "columns",
    }.items():
        expected = pd.crosstab(frame.a, frame.b, frame.w, aggfunc="sum", normalize=theirs)
        assert_allclose(table[ours], 100 * expected.to_numpy().ravel())


def test_labels_that_come_late_in_a_long_table():
    at = np.arange(700_000)
    labels = pl.Series(["z", "a label of over twelve bytes", None, "b"])
    frame = pl.DataFrame({"g": at % 2, "a": labels.gather(at // 200_000), "b": 9 - at // 99_999})
    found = og.crosstab(frame, "a", "b", by="g").table.filter(pl.col("count") > 0)
    expected = frame.group_by("g", "a", "b").len().sort("g", "a", "b", nulls_last=True)
    assert found[:, :4].rows() == expected.rows()


def test_missing_labels_and_names_that_clash():
    table = {"count": ["total", None, "x"], "b": ["count", "total", None], "g": [1, 1, 2]}
    result = og.crosstab(table, "count", "b", by="g")
    assert result.table.columns[:4] == ["g", "count_group", "b", "count"]
    assert result.wide.columns == ["g", "count", "count_", "total", "(missing)", "total_"]
    assert result.wide["total_"].to_list() == [1, 0, 1, 2, 0, 1, 0, 1]
    assert codes(result) == {"missing_labels"}
    assert_renders(result)


def test_limits():
    with pytest.raises(og.LimitError, match="2,000 labels"):
        og.crosstab({"a": range(2000), "b": range(2000)}, "a", "b")
    with pytest.raises(og.OptionError, match="twice"):
        og.crosstab({"a": [1]}, "a", "a")
    wide = og.crosstab({"a": range(200), "b": range(200)}, "a", "b")
    assert len(wide.figure()["data"]["values"]) == 25 * 25


def test_command(ogive):
    derive = ["--derive", "long=petal_length>2", "--format", "json"]
    done = ogive("crosstab", "example:iris", "species", "long", *derive)
    assert [row["count"] for row in json.loads(done.stdout)["table"]] == [50, 0, 0, 50, 0, 50]
