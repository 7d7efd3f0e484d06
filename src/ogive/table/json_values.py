"""Frames, arrays, dates and findings as plain JSON values."""

import math
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from ogive.findings import Finding
from ogive.table.columns import as_python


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
        names = value.columns
        return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    if isinstance(value, pl.Series):
        plain = value.dtype.is_integer() or value.dtype in (pl.String, pl.Boolean)
        if plain or (value.dtype.is_float() and np.isfinite(value.to_numpy()).all()):
            return value.to_list()
        return json_ready(as_python(value))
    if isinstance(value, np.ndarray | np.generic):
        return json_ready(value.tolist())
    if isinstance(value, Finding):
        return value.to_dict()
    if isinstance(value, date | time):
        return value.isoformat()
    return float(value) if isinstance(value, Decimal) else str(value)
