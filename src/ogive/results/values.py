"""Writes a table's cells for a reader."""

from typing import Any

import polars as pl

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
            more = (
                [f"and {len(value) - _LONGEST_LIST:,} more"] if len(value) > _LONGEST_LIST else []
            )
            return ", ".join([*map(write, value[:_LONGEST_LIST]), *more]) or undefined
        if isinstance(value, dict):
            return ", ".join(f"{k} {write(v)}" for k, v in value.items() if v is not None)
        if isinstance(value, float):
            return f"{value:.12g}" if label else format_number(value, _DIGITS)
        if isinstance(value, int) and not label and abs(value) >= 10_000:
            return f"{value:,}"
        return str(value)

    return [write(value) for value in as_python(column)]
