from collections import namedtuple
from dataclasses import make_dataclass
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ogive as og
from tests.helpers import codes

COLUMNS = {"x": [1.5, None], "g": ["a", None]}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (COLUMNS, COLUMNS),
        (pl.DataFrame(COLUMNS), COLUMNS),
        (pl.LazyFrame(COLUMNS), COLUMNS),
        (pa.table(COLUMNS), COLUMNS),
        (pd.DataFrame(COLUMNS), COLUMNS),
        (pd.DataFrame(COLUMNS).convert_dtypes(), COLUMNS),
        (pd.DataFrame(COLUMNS).astype({"g": "category"}), COLUMNS),
        (pd.DataFrame({"k": [1], 2: [3]}).set_index("k"), {"k": [1], "2": [3]}),
        (pd.Series([1, 2]), {"value": [1, 2]}),
        (pl.Series("s", [1]), {"s": [1]}),
        ([{"x": 1.5, "g": "a"}, {}], COLUMNS),
        ([1, 2.5, None], {"value": [1, 2.5, None]}),
        (range(2), {"value": [0, 1]}),
        ([(1, "a"), (2, "b")], {"column_1": [1, 2], "column_2": ["a", "b"]}),
        (np.array([[1, 2], [3, 4]], ">i4"), {"column_1": [1, 3], "column_2": [2, 4]}),
        (np.ma.masked_equal([1, -9], -9), {"value": [1, None]}),
        (np.array([(1, 2.0)], [("a", "i8"), ("b", "f8")]), {"a": [1], "b": [2.0]}),
        ({"id": [90000000000000000001]}, {"id": ["90000000000000000001"]}),
        ({"g": ["a", float("nan"), 3]}, {"g": ["a", None, "3"]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_data_in_memory_becomes_a_table(data, expected):
    assert og.read(data).to_polars().fill_nan(None).to_dict(as_series=False) == expected


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (5, "type int"),
        ({"a": [1], "b": [1, 2]}, "same number"),
        ({"a": 1}, "single value"),
        ([[1], [1, 2]], "different lengths"),
        (np.zeros((2, 2, 2)), "3 dimensions"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "Two columns"),
        (pl.LazyFrame({"a": [1]}).select("b"), "lazy frame fails"),
    ],
)
def test_what_is_no_table_is_refused(data, cause):
    with pytest.raises(og.DataError, match=cause):
        og.read(data)


@pytest.mark.parametrize("memory", [None, "1KB"])
def test_missing_and_kinds_apply_to_frames_too(memory):
    frame = pl.DataFrame({"x": ["1,5", "?", "oops"] * 9, "n": [-9, 20240131, 20240131] * 9})
    table = og.read(
        og.read(frame, memory=memory), missing=-9, kinds={"x": "continuous", "n": "date"}
    )
    assert table.head(3).rows() == [
        (1.5, None),
        (None, date(2024, 1, 31)),
        (None, date(2024, 1, 31)),
    ]
    assert codes(table) == {"unreadable_values"}
    with pytest.raises(og.ColumnError, match="no column 'y'"):
        og.read(frame, kinds={"y": "date"})
    with pytest.raises(og.OptionError, match="not a file"):
        og.read(frame, sheet=1)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, pd.NA, 3], [1, None, 3]),
        ([pd.Timestamp("2024"), pd.NaT], [datetime(2024, 1, 1), None]),
        ([Decimal("1.5"), 2, 0.25, None], [1.5, 2.0, 0.25, None]),
        ({"a": 1, "b": 2}, [1, 2]),
        ([date(2024, 1, 1), datetime(2024, 1, 2)], [datetime(2024, 1, 1), datetime(2024, 1, 2)]),
        (pd.arrays.SparseArray([0, 1.5]), [0, 1.5]),
        (pd.period_range("2024-02", periods=1, freq="M"), [datetime(2024, 2, 1)]),
        (pd.Categorical([3, None, 1]), [3, None, 1]),
        (pd.Index(["a", None], dtype=object), ["a", None]),
        (np.array(["2024-02"], "M8[M]"), [date(2024, 2, 1)]),
    ],
)
def test_awkward_columns_keep_their_values(values, expected):
    assert og.read({"x": values}).to_polars()["x"].to_list() == expected


def test_a_decimal_nan_is_missing():
    found = og.describe([Decimal("1.5"), Decimal("NaN")], stats=["missing", "mean"])
    assert found.table.row(0) == ("value", 1, 1.5)


def test_columns_with_keys_are_matched_by_key():
    columns = {"x": {"a": 1, "b": 2}, "y": {"b": 20, "a": 10}}
    for data in (columns, {name: pd.Series(values) for name, values in columns.items()}):
        assert og.read(data).to_polars().rows() == [(1, 10), (2, 20)]


def test_bins_from_pandas_are_groups_in_their_own_order():
    frame = pd.DataFrame({"x": [1, 5, 12, 30]})
    frame["bin"] = pd.cut(frame["x"], [0, 2, 10, 100])
    found = og.describe(frame, by="bin", stats="mean").table.select("bin", "mean")
    assert found.rows() == [(str(k), v) for k, v in frame.groupby("bin")["x"].mean().items()]
    assert og.read(frame).where("bin != 'other'").to_polars().height == 4


def test_blank_and_stacked_names_are_spelled_as_in_a_file():
    frame = pd.DataFrame({"g": ["a"], "x": [1]}).groupby("g").agg({"x": ["mean", "sum"]})
    assert og.read(frame).columns == ["g", "x mean", "x sum"]
    assert og.read({"": [1]}).columns == ["column_1"]


@pytest.mark.parametrize("form", ["frame", "lazy", "arrow", "parquet"])
def test_a_column_with_no_name_gets_one(tmp_path, form):
    frame = pl.DataFrame({"x": [1, 3], "y": [2, 6]}).rename({"y": ""})
    frame.write_parquet(path := tmp_path / "t.parquet")
    data = {"frame": frame, "lazy": frame.lazy(), "arrow": pa.table({"x": [1, 3], "": [2, 6]})}
    found = og.describe(data.get(form, path), stats="mean").table
    assert found["mean"].to_list() == [2, 4]
    assert found["column"][1].startswith("column_")
    assert og.check(data.get(form, path)).table.height == 2


def test_rows_with_named_fields_give_their_names():
    for row in (namedtuple("Row", "a b"), make_dataclass("Row", ["a", "b"])):
        assert og.read([row(1, 2)]).to_polars().to_dicts() == [{"a": 1, "b": 2}]


def test_values_in_place_of_a_name_are_refused():
    with pytest.raises(og.ColumnError, match="name is needed here, not a list"):
        og.describe([1, 2], weights=[1, 2])


@pytest.mark.parametrize("text", ["str", object])
def test_a_long_pandas_frame_gives_the_same_rows(monkeypatch, text):
    frame = pd.DataFrame(
        {
            "g": pd.Series([None] * 4 + ["b", np.nan, "a", "b"] * 3, dtype=text),
            "x": np.arange(16.0),
            "mixed": [1, "a"] * 8,
        }
    ).rename_axis("row")
    whole = og.read(frame).to_polars()
    monkeypatch.setattr("ogive.thresholds.LONG_FRAME", 3)
    assert og.read(frame).to_polars().equals(whole)
    means = og.describe(frame, "x", by="g", stats="mean").table["mean"]
    assert means.to_list() == pytest.approx(frame.groupby("g", dropna=False)["x"].mean().tolist())


def test_ordered_numbers_keep_their_order():
    grades = pd.Categorical([10, 30, 5], categories=[30, 10, 5], ordered=True)
    table = og.describe(pd.DataFrame({"g": grades, "x": [1, 2, 3]}), by="g").table
    assert table["g"].to_list() == ["30", "10", "5"]
