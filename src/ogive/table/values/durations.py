"""Lengths of time, as spreadsheets, Python and pandas write them."""

from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from ogive.errors import ColumnError
from ogive.table.values.forms import Form

DURATION = "duration"
PATTERN = (
    r"^(?:(?P<days>-?[0-9]{1,7}) days?,? \+?)?(?P<minus>-)?(?P<hours>[0-9]{1,7})"
    r":(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?$"
)


@dataclass(frozen=True)
class Elapsed:
    """Reads 25:30, 25:30:00 and `1 days 01:30:00`."""

    dtype: ClassVar[pl.DataType] = pl.Duration("us")

    def accepts(self, form: Form) -> bool:
        return form.kind == DURATION or (form.kind == "clock" and "%p" not in form.detail)

    def read(self, text: pl.Series) -> pl.Series:
        parts = text.str.strip_chars().str.extract_groups(PATTERN).struct.unnest()
        minutes = 60 * pl.col("hours").cast(pl.Int64) + pl.col("minutes").cast(pl.Int64)
        seconds = pl.col("seconds").cast(pl.Float64).fill_null(0)
        clock = minutes * 60 * 10**6 + (seconds * 1e6).round().cast(pl.Int64)
        signed = pl.when(pl.col("minus").is_null()).then(clock).otherwise(-clock)
        days = pl.col("days").cast(pl.Int64).fill_null(0)
        total = (days * (86_400 * 10**6) + signed).cast(self.dtype)
        return parts.select(total).to_series().alias(text.name)


def times_of_day(column: str) -> ColumnError:
    return ColumnError(
        f"'{column}' holds times of day, and amounts are needed here. If they are lengths of "
        f"time, set kinds={{{column!r}: 'continuous'}} when reading."
    )
