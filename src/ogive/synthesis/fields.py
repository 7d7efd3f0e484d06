"""The columns to imitate: how each becomes an array, and an array becomes a column again."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from ogive.engine.batch import to_floats
from ogive.engine.levels import Levels
from ogive.summaries.kernel import Codes, Floats

_MOST_DECIMALS = 9


@dataclass(frozen=True)
class Grid:
    """The values `(origin + k * stride) / scale` for whole k. Each field is a whole number."""

    origin: float
    stride: float
    scale: float

    @classmethod
    def of(cls, values: Floats, epsilon: float) -> Self | None:
        """The coarsest decimal grid that holds the values, which are precise to `epsilon`."""
        values = np.unique(values[np.isfinite(values)])
        largest = np.abs(values).max(initial=0)
        if not values.size or largest >= 2**62:
            return None
        for scale in 10.0 ** np.arange(_MOST_DECIMALS + 1):
            scaled = values * scale
            whole = np.rint(scaled)
            if scale > 1 and largest * scale * epsilon > 0.02:
                break
            if (np.abs(scaled - whole) <= (scale > 1) * 2 * epsilon * np.abs(scaled)).all():
                stride = np.gcd.reduce(np.diff(whole.astype(np.int64)))
                return cls(whole[0], float(max(stride, 1)), scale)
        return None

    @property
    def step(self) -> float:
        return self.stride / self.scale

    def nearest(self, values: Floats) -> Floats:
        steps = np.rint((values * self.scale - self.origin) / self.stride)
        return (self.origin + steps * self.stride) / self.scale


@dataclass(frozen=True)
class Number:
    """A number, date or time column. `dtype` is that of the new rows."""

    name: str
    dtype: pl.DataType
    grid: Grid | None

    @classmethod
    def of(cls, sample: pl.Series, rounded: bool) -> Self:
        dtype = sample.dtype
        if not rounded and not dtype.is_temporal():
            return cls(sample.name, pl.Float64(), None)
        epsilon = np.finfo(np.float32 if dtype == pl.Float32 else np.float64).eps
        if dtype.is_integer():
            dtype = pl.Int64() if dtype not in (pl.UInt64, pl.Int128) else pl.Int128()
        elif not (dtype.is_temporal() or dtype == pl.Float32):
            dtype = pl.Float64()
        return cls(sample.name, dtype, Grid.of(floats(sample), float(epsilon)))

    def column(self, values: Floats) -> pl.Series:
        column = pl.Series(self.name, values, nan_to_null=True)
        if self.dtype.is_temporal():
            column = column.round().cast(pl.Int64)
        return column.cast(self.dtype, strict=False)


def floats(column: pl.Series) -> Floats:
    """Numbers as they are, and dates and times in their own ticks."""
    return to_floats(column.to_physical() if column.dtype.is_temporal() else column)


@dataclass(frozen=True)
class Fields:
    """Number columns, and label columns with their levels. Arrays have a row per column."""

    numbers: tuple[Number, ...]
    labels: tuple[Levels, ...]

    def values(self, frame: pl.DataFrame) -> Floats:
        """The numbers, with NaN for what is missing or infinite."""
        values = np.empty((len(self.numbers), frame.height))
        for row, number in zip(values, self.numbers, strict=True):
            row[:] = floats(frame.get_column(number.name))
        values[np.isinf(values)] = np.nan
        return values

    def codes(self, frame: pl.DataFrame) -> Codes:
        codes = [levels.codes(frame) for levels in self.labels]
        return np.array(codes, np.int32).reshape(len(codes), frame.height)

    def columns(self, values: Floats, codes: Codes) -> list[pl.Series]:
        numbers = [number.column(row) for number, row in zip(self.numbers, values, strict=True)]
        labels = zip(self.labels, codes, strict=True)
        return [*numbers, *(levels.labels.to_series().gather(row) for levels, row in labels)]
