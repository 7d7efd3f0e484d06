"""The columns to imitate: how each becomes an array, and an array becomes a column again."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from ogive.engine.batch import to_floats
from ogive.engine.levels import Levels
from ogive.stats.bin_edges import decimal_step
from ogive.summaries.kernel import Codes, Flags, Floats
from ogive.table.columns import physical, take_rows, unnamed


@dataclass(frozen=True)
class ValueGrid:
    """The values `(origin + k * stride) / scale` for whole k. Each field is a whole number."""

    origin: float
    stride: float
    scale: float

    @classmethod
    def of(cls, values: Floats, epsilon: float) -> Self | None:
        """The coarsest decimal grid that holds the values, which are precise to `epsilon`."""
        values = values[np.isfinite(values)]
        if not values.size or np.abs(values).max() >= 2**62:
            return None
        exact = (values == np.rint(values)).all()
        if not (found := decimal_step(values, partial(_whole, 0 if exact else epsilon))):
            return None
        stride, scale = found
        return cls(np.rint(values[0] * scale), float(max(stride, 1)), scale)

    @property
    def step(self) -> float:
        return self.stride / self.scale

    def nearest(self, values: Floats) -> Floats:
        steps = np.rint((values * self.scale - self.origin) / self.stride)
        return (self.origin + steps * self.stride) / self.scale


def _whole(epsilon: float, values: Floats) -> Flags:
    """Whole but for rounding error, and not merely too large to have a fraction."""
    error = epsilon * np.abs(values)
    return (np.abs(values - np.rint(values)) <= 2 * error) & (error <= 0.02)


@dataclass(frozen=True)
class NumberField:
    """A number, date or time column. `dtype` is that of the new rows."""

    name: str
    dtype: pl.DataType
    grid: ValueGrid | None
    day: int | None = None
    """For monthly dates, which are counted in months: their day, or -1 for each month's last."""

    @classmethod
    def of(cls, sample: pl.Series, rounded: bool) -> Self:
        dtype = sample.dtype
        if day := _day_of_month(sample):
            return cls(sample.name, dtype, ValueGrid.of(_months(sample), 0), day)
        if not rounded and not dtype.is_temporal():
            return cls(sample.name, pl.Float64(), None)
        epsilon = np.finfo(np.float32 if dtype == pl.Float32 else np.float64).eps
        if dtype.is_integer():
            dtype = pl.Int64() if dtype not in (pl.UInt64, pl.Int128) else pl.Int128()
        elif not (dtype.is_temporal() or dtype == pl.Float32):
            dtype = pl.Float64()
        return cls(sample.name, dtype, ValueGrid.of(floats(sample), float(epsilon)))

    def values(self, column: pl.Series) -> Floats:
        return _months(column) if self.day else floats(column)

    def column(self, values: Floats) -> pl.Series:
        if self.day:
            months = (np.rint(values) + (self.day < 0)).astype("datetime64[M]")
            days = months.astype("datetime64[D]") + np.timedelta64(self.day - (self.day > 0), "D")
            return pl.Series(self.name, days).cast(self.dtype)
        column = pl.Series(values, nan_to_null=True)
        if self.dtype.is_temporal():
            column = column.round().cast(pl.Int64)
        return column.cast(self.dtype, strict=False).alias(self.name)


def floats(column: pl.Series) -> Floats:
    """Numbers as they are, and dates and times in their own ticks."""
    return to_floats(physical(column) if column.dtype.is_temporal() else column)


def _day_of_month(column: pl.Series) -> int | None:
    """The day that dates in several months all fall on, which no step of days would keep."""
    if column.dtype not in (pl.Date, pl.Datetime) or getattr(column.dtype, "time_zone", None):
        return None
    dates = unnamed(column).drop_nulls().unique()
    if len(dates) < 2 or (dates.dt.truncate("1d") != dates).any():
        return None
    if (dates.dt.month_end() == dates).all():
        return -1
    days = dates.dt.day().unique()
    return int(days[0]) if len(days) == 1 and days[0] <= 28 else None


def _months(column: pl.Series) -> Floats:
    dates = unnamed(column).dt
    return to_floats((dates.year() - 1970) * 12 + dates.month() - 1)


@dataclass(frozen=True)
class Fields:
    """Number columns, and label columns with their levels. Arrays have a row per column."""

    numbers: tuple[NumberField, ...]
    labels: tuple[Levels, ...]

    def values(self, frame: pl.DataFrame) -> Floats:
        """The numbers, with NaN for what is missing or infinite."""
        values = np.empty((len(self.numbers), frame.height))
        for row, number in zip(values, self.numbers, strict=True):
            row[:] = number.values(frame.get_column(number.name))
        values[np.isinf(values)] = np.nan
        return values

    def codes(self, frame: pl.DataFrame) -> Codes:
        codes = [levels.codes(frame) for levels in self.labels]
        return np.array(codes, np.int32).reshape(len(codes), frame.height)

    def columns(self, values: Floats, codes: Codes) -> list[pl.Series]:
        numbers = [number.column(row) for number, row in zip(self.numbers, values, strict=True)]
        labels = zip(self.labels, codes, strict=True)
        return [*numbers, *(take_rows(levels.labels, row).to_series() for levels, row in labels)]
