"""Turns other libraries' tables, and plain Python data, into Polars frames."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import DataError

_LONE_COLUMN = "value"


def to_frame(data: Any) -> pl.DataFrame:
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame):
        return data
    if isinstance(data, pl.LazyFrame):
        return data.collect()
    if isinstance(data, pl.Series):
        return data.alias(data.name or _LONE_COLUMN).to_frame()
    if pandas and isinstance(data, pandas.Series):
        return _from_pandas(data.to_frame(_LONE_COLUMN if data.name is None else data.name))
    if pandas and isinstance(data, pandas.DataFrame):
        return _from_pandas(data)
    if isinstance(data, Mapping):
        return _from_columns(data.items())
    if hasattr(data, "column_names") and hasattr(data, "__arrow_c_stream__"):
        return pl.DataFrame(data)
    if isinstance(data, np.ndarray):
        return _from_array(data)
    if isinstance(data, Iterable) and not isinstance(data, bytes):
        return _from_rows(list(data))
    raise DataError(
        f"Cannot make a table from a value of type {type(data).__name__}. Pass a path, a Polars, "
        "pandas or Arrow table, a dict of columns, an array or a list."
    )


def _from_rows(rows: list[Any]) -> pl.DataFrame:
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _from_columns((name, [row.get(name) for row in rows]) for name in names)
    if rows and all(isinstance(row, list | tuple | np.ndarray) for row in rows):
        if len({len(row) for row in rows}) > 1:
            raise DataError(
                "The rows have different lengths; give every row the same number of values."
            )
        return _numbered(zip(*rows, strict=True))
    return _from_columns([(_LONE_COLUMN, rows)])


def _from_array(array: Any) -> pl.DataFrame:
    if array.dtype.names:
        return _from_columns((name, array[name]) for name in array.dtype.names)
    if array.ndim not in (1, 2):
        raise DataError(f"The array has {array.ndim} dimensions; a table needs one or two.")
    return _from_columns([(_LONE_COLUMN, array)]) if array.ndim == 1 else _numbered(array.T)


def _numbered(columns: Iterable[Any]) -> pl.DataFrame:
    return _from_columns((f"column_{at}", values) for at, values in enumerate(columns, 1))


def _from_pandas(frame: Any) -> pl.DataFrame:
    # A named index is data, as after groupby or set_index.
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return _from_columns((frame.reset_index(named) if named else frame).items())


def _from_columns(columns: Iterable[tuple[Any, Any]]) -> pl.DataFrame:
    series = [_series(str(name), values) for name, values in columns]
    names = set()
    for column in series:
        if column.name in names:
            raise DataError(f"Two columns are called '{column.name}'; rename one.")
        if len(column) != len(series[0]):
            raise DataError(
                f"'{column.name}' has {len(column):,} values and '{series[0].name}' has "
                f"{len(series[0]):,}; every column needs the same number."
            )
        names.add(column.name)
    return pl.DataFrame(series)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise DataError(f"'{name}' is a single value; give each column a list of values.")
    if hasattr(values, "isna"):
        if isinstance(values.dtype, np.dtype) and values.dtype != object:
            values = values.to_numpy()
        elif values.dtype != object and "pyarrow" in sys.modules:
            return pl.Series(name, values)
        else:
            values = values.astype(object).where(values.notna(), None).tolist()
    if isinstance(values, np.ma.MaskedArray):
        return _series(name, values.data).set(pl.Series(np.ma.getmaskarray(values)), None)
    if isinstance(values, np.ndarray) and values.dtype != object:
        if values.dtype == "datetime64[s]":
            values = values.astype("datetime64[ms]")
        return pl.Series(name, values.astype(values.dtype.newbyteorder("="), copy=False))
    if hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__"):
        return pl.Series(values).alias(name)
    return _from_objects(name, list(values))


def _from_objects(name: str, values: list[Any]) -> pl.Series:
    types = set(map(type, values))
    if any(issubclass(kind, np.generic) for kind in types):
        values = [value.item() if isinstance(value, np.generic) else value for value in values]
        types = set(map(type, values))
    types.discard(type(None))
    if types <= {int, float} and types != {int}:
        return pl.Series(name, values, pl.Float64, strict=False)
    if float in types:  # NaN marks a gap among labels and dates too.
        values = [None if value != value else value for value in values]
    try:
        series = pl.Series(name, values)
    except (TypeError, OverflowError, pl.exceptions.PolarsError):
        series = None
    if series is None or series.dtype in (pl.Object, pl.Int128, pl.UInt128):
        return pl.Series(name, [None if value is None else str(value) for value in values])
    return series
