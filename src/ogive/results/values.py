"""Writes values for readers and for JSON. This is the only place that rounds."""

import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from ogive.findings import Finding
from ogive.formatting import format_number
from ogive.table.columns import as_python

_DIGITS = 5
_LONGEST_LIST = 8


def cells(column: pl.Series, undefined: str, *, label: bool = False) -> list[str]:
    """A column as text. Labels keep their digits, and are not grouped in thousands."""

    def write(value: Any) -> str:
        if value is None or value != value:
            return undefined
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, list):
            more = [f"and {len(value) - _LONGEST_LIST:,} more"] * (len(value) > _LONGEST_LIST)
            return ", ".join([*map(write, value[:_LONGEST_LIST]), *more]) or undefined
        if isinstance(value, dict):
            return ", ".join(f"{k} {write(v)}" for k, v in value.items() if v is not None)
        if isinstance(value, float):
            return f"{value:.12g}" if label else format_number(value, _DIGITS)
        if isinstance(value, int) and not label and abs(value) >= 10_000:
            return f"{value:,}"
        return str(value)

    return [write(value) for value in as_python(column)]


def json_ready(value: Any) -> Any:
    """Plain dicts, lists, strings and finite numbers."""
    if value is None or isinstance(value, str | bool | int):
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, pl.DataFrame):
        columns = [json_ready(column) for column in value]
        return [dict(zip(value.columns, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, pl.Series):
        plain = value.dtype.is_integer() or value.dtype in (pl.String, pl.Boolean)
        if plain or (value.dtype.is_float() and value.alias("").is_finite().all()):
            return value.to_list()
        return json_ready(as_python(value))
    if isinstance(value, np.ndarray | np.generic):
        return json_ready(value.tolist())
    if isinstance(value, Finding):
        return value.to_dict()
    if isinstance(value, date | time):
        return value.isoformat()
    return float(value) if isinstance(value, Decimal) else str(value)
