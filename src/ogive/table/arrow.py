"""Arrow data, with what Polars would drop or refuse: orders, periods, offsets and an index."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from ogive.errors import DataError
from ogive.table.columns import frame_from_columns, ordered_levels, unnamed
from ogive.table.zones import at_offset, offset_of

_FIXED_PERIODS = {"D": "d", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


def is_beyond_polars(schema: Any) -> bool:
    """Whether data with this arro3 schema needs `frames_of`."""
    pandas = _pandas_metadata(schema)
    fields = list(schema)
    has_index = _range_index(pandas) is not None
    return has_index or bool(_ordered(fields, pandas)) or any(map(_has_own_clock, fields))


def frames_of(data: Any, stored: Any = None) -> Iterator[pl.DataFrame]:
    """Each batch of an Arrow stream, of which there is at least one.

    `stored` is the schema that a Parquet file keeps, which says more than its reader does.
    """
    from arro3.core import RecordBatchReader

    stream = RecordBatchReader.from_arrow(data)
    pandas = _pandas_metadata(stream.schema)
    fields = [stream.schema.field(at) for at in range(len(stream.schema))]
    ordered = _ordered(list(stored or fields), pandas)
    index = _range_index(pandas)
    height = 0
    if stored is not None:  # Parquet keeps the order of text alone, so pandas loses it too.
        ordered -= {field.name for field in fields if not _has_text_levels(field)}
    for batch in _at_least_one(stream):
        columns = [
            _column(field, array, field.name in ordered).alias(field.name)
            for field, array in zip(fields, batch, strict=True)
        ]
        rows = len(columns[0]) if columns else 0
        if index:
            numbers = pl.int_range(height, height + rows, eager=True)
            columns.insert(0, (index["start"] + index["step"] * numbers).alias(index["name"]))
        height += rows
        yield frame_from_columns(_index_first(columns, pandas))


def _at_least_one(stream: Any) -> Iterator[list[Any]]:
    import nanoarrow
    from arro3.core import Array

    schema = stream.schema
    is_empty = True
    for batch in stream:
        is_empty = False
        yield batch.columns
    if is_empty:
        yield [Array.from_arrow(nanoarrow.c_array([], field)) for field in schema]


def _pandas_metadata(schema: Any) -> Mapping[str, Any]:
    return json.loads(schema.metadata.get(b"pandas", b"{}"))


def _range_index(pandas: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """A named index of evenly spaced whole numbers, which pandas stores as its ends alone."""
    ranges = [each for each in pandas.get("index_columns", ()) if isinstance(each, dict)]
    taken = {column["name"] for column in pandas.get("columns", ())}
    return next((each for each in ranges if each["name"] and each["name"] not in taken), None)


def _index_first(columns: list[pl.Series], pandas: Mapping[str, Any]) -> list[pl.Series]:
    """As the frame gives them, where the file has its index last."""
    stored = pandas.get("index_columns", ())
    return sorted(columns, key=lambda column: column.name not in stored)


def _ordered(fields: list[Any], pandas: Mapping[str, Any]) -> set[str]:
    from arro3.core import DataType

    # Polars restores its own ordered type, from labels that it stores beside the field.
    foreign = (f for f in fields if not any(key.startswith(b"_PL_") for key in f.metadata))
    coded = (field for field in foreign if DataType.is_dictionary(field.type))
    flagged = {field.name for field in coded if _is_flagged_ordered(field)}
    listed = (c for c in pandas.get("columns", ()) if (c["metadata"] or {}).get("ordered"))
    return flagged | {column.get("field_name", column["name"]) for column in listed}


def _is_flagged_ordered(field: Any) -> bool:
    import nanoarrow

    return bool(nanoarrow.Schema(field).dictionary_ordered)


def _has_text_levels(field: Any) -> bool:
    import nanoarrow

    levels = nanoarrow.c_schema(field).dictionary
    return levels is not None and levels.format in ("u", "U", "vu")


def _frequency(field: Any) -> str | None:
    if field.metadata.get(b"ARROW:extension:name") != b"pandas.period":
        return None
    return str(json.loads(field.metadata[b"ARROW:extension:metadata"])["freq"])


def _odd_offset(field: Any) -> int | None:
    """A column's offset from UTC, if Polars would refuse it."""
    offset = offset_of(field.type.tz or "")
    return offset if offset and offset % 60 else None


def _has_own_clock(field: Any) -> bool:
    return bool(_frequency(field) or _odd_offset(field))


def _column(field: Any, array: Any, is_ordered: bool) -> pl.Series:
    import nanoarrow
    from arro3.core import Array, DataType

    if nanoarrow.c_schema(field).format == "tin":
        return _durations(array, field.name)
    if frequency := _frequency(field):
        return _period_starts(_series(array.cast(DataType.int64())), frequency, field.name)
    if offset := _odd_offset(field):
        ticks = _series(array.cast(DataType.int64()))
        if (unit := field.type.time_unit) == "s":
            ticks = ticks * 1000
            unit = "ms"
        return at_offset(ticks.cast(pl.Datetime(unit)), offset)
    values = _series(array if not field.metadata else Array.from_arrow(array).cast(field))
    if not is_ordered or (dictionary := nanoarrow.c_array(array).dictionary) is None:
        return values
    levels = ordered_levels(_series(dictionary))
    return values.cast(pl.String).cast(levels.dtype) if levels.dtype == pl.Enum else values


def _durations(intervals: Any, name: str) -> pl.Series:
    """Arrow's intervals of months, days and nanoseconds, as DuckDB gives them."""
    import nanoarrow

    parts = pl.DataFrame(
        [each or (None,) * 3 for each in nanoarrow.Array(intervals).iter_py()],
        schema=dict.fromkeys(["months", "days", "nanoseconds"], pl.Int64),
        orient="row",
    )
    if (parts["months"] != 0).any():
        raise DataError(f"'{name}' holds months, which vary in length; convert it to days.")
    return (parts["days"] * (86_400 * 10**6) + parts["nanoseconds"] // 1000).cast(pl.Duration("us"))


def _series(array: Any) -> pl.Series:
    return unnamed(pl.Series(array))


def _period_starts(ordinals: pl.Series, frequency: str, name: str) -> pl.Series:
    """pandas numbers periods from the one that holds the start of 1970."""
    unit, _, anchor = re.sub(r"^\d+", "", frequency).partition("-")
    ordinal = pl.first()
    if unit in _FIXED_PERIODS:
        steps = ordinal
        step = _FIXED_PERIODS[unit]
    elif unit == "W":
        steps = 7 * ordinal - 10 + _WEEKDAYS.index(anchor or "SUN")
        step = "d"
    elif unit == "B":
        steps = (ordinal + 3) // 5 * 7 + (ordinal + 3) % 5 - 3
        step = "d"
    elif months := {"M": 1, "Q": 3, "A": 12, "Y": 12}.get(unit):
        steps = months * ordinal + _MONTHS.index(anchor or "DEC") - 11
        step = "mo"
    else:
        raise DataError(f"'{name}' holds periods of '{frequency}'; convert it with to_timestamp().")
    start = pl.datetime(1970, 1, 1).dt.offset_by(steps.cast(pl.String) + step)
    return ordinals.to_frame().select(start).to_series()
