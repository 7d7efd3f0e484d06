"""Whole numbers past 2^53, such as times in nanoseconds, whose last digits a float64 drops."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from ogive.findings import Finding
from ogive.table.columns import col
from ogive.table.expressions import Expression
from ogive.table.table import Table

_EXACT = 2**53
_FIRST_ROWS = 1000


def origins_of(table: Table, columns: Iterable[str]) -> dict[str, int]:
    """For each column that rounding would blur, a number near its values that a float holds."""
    names = [name for name in columns if table.schema.get(name) in (pl.Int64, pl.UInt64)]
    origins = {}
    for column in table.head(_FIRST_ROWS, names) if names else ():
        low = column.min()
        high = column.max()
        if not (isinstance(low, int) and isinstance(high, int)):
            continue
        size = max(-low, high)
        if size > _EXACT and high - low < 1e12 * np.spacing(float(size)):
            origins[column.name] = int(float(low))
    return origins


def from_origins(table: Table, origins: dict[str, int]) -> Table:
    """The table with these columns measured from their origins, which keeps every digit."""
    for name, origin in origins.items():
        distance = (col(name).cast(pl.Int128) - pl.lit(origin, pl.Int128)).cast(pl.Float64)
        table = table.with_column(name, Expression(distance, pl.Float64(), (name,)))
    return table


def rounding_warnings(origins: dict[str, int]) -> Iterator[Finding]:
    for name, origin in origins.items():
        message = (
            f"'{name}' holds whole numbers too long for this analysis, which rounds them to "
            f"multiples of {np.spacing(abs(float(origin))):,.0f}. Measure them from a start first, "
            f"with derive: `{name}` - {origin}."
        )
        yield Finding("rounded_integers", "warning", message, (name,))
