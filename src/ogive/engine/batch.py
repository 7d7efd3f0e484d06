"""Some consecutive rows, as the arrays that summaries are built from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive import thresholds
from ogive.caching import cached_property
from ogive.engine.levels import Levels
from ogive.engine.passes import bounds
from ogive.engine.workers import merge
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.moments import Moments
from ogive.summaries.runs import Layout, Runs, look_up_codes
from ogive.table.columns import filter_rows, physical, unnamed

S = TypeVar("S")

_TICKS_A_DAY = {"ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


def to_floats(column: pl.Series) -> Floats:
    """Contiguous float64 with NaN for missing, not copied if it already is. Dates are in days."""
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime):
        return to_floats(physical(column)) / _TICKS_A_DAY[dtype.time_unit]
    if not isinstance(dtype, pl.Float64):
        column = column.cast(pl.Float64)
    if (
        column.has_nulls() and len(column) >= thresholds.LARGE_CALL
    ):  # Quicker than leaving it to `to_numpy`.
        column = unnamed(column).fill_null(np.nan)
    return column.to_numpy()


@dataclass(frozen=True)
class Batch:
    """Rows of positive weight. It may be empty. Do not write to its arrays."""

    frame: pl.DataFrame
    groups: Levels
    weight_column: str | None = None
    start: int = 0
    positions: Integers | None = None
    """Where rows were left out: the offsets from `start` of those that remain."""

    def __len__(self) -> int:
        return self.frame.height

    def values(self, column: str) -> Floats:
        return to_floats(self.frame.get_column(column))

    @property
    def n_groups(self) -> int:
        return len(self.groups)

    @cached_property
    def codes(self) -> Codes:
        return self.groups.codes(self.frame)

    @cached_property
    def weights(self) -> Floats | None:
        return None if self.weight_column is None else self.values(self.weight_column)

    @property
    def row_numbers(self) -> Integers:
        """Each row's position in the table, from 0, however the table is split."""
        if self.positions is None:
            return np.arange(self.start, self.start + len(self))
        return self.start + self.positions

    @cached_property
    def layout(self) -> Layout:
        codes = self.codes if self.n_groups > 1 else None
        return Layout.of(len(self), codes, self.n_groups, self.weights)

    def runs(self, column: str) -> Runs:
        return self.layout.runs(self.values(column))

    def moments(self, values: Floats) -> Moments:
        """The moments of a value for each row, per group."""
        return Moments.of(self.layout.runs(values))


@dataclass(frozen=True)
class RowCodes:
    """The group of every row of a table. Each part has codes of its own, and their groups."""

    parts: list[tuple[NDArray[Any], Codes]]

    def recoded(self, groups: Codes) -> "RowCodes":
        """With `groups[code]` for each code. A row of no group keeps its -1."""
        table = np.append(groups, np.int32(-1))
        return RowCodes([(codes, table[own]) for codes, own in self.parts])

    def between(self, start: int, stop: int) -> Codes:
        found = []
        for codes, groups in self.parts:
            if (start < len(codes) and stop > 0) or not len(codes):
                own = codes[max(start, 0) : stop]
                found.append(
                    groups[own]
                    if len(own) < thresholds.LARGE_CALL
                    else look_up_codes(own, 0, groups)
                )
            start, stop = start - len(codes), stop - len(codes)
        return found[0] if len(found) == 1 else np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Batcher:
    """Cuts loaded rows into batches. It goes wherever they are loaded."""

    groups: Levels
    weight_column: str | None
    keeps: Callable[[pl.DataFrame, int], Flags | None] | None
    """Which rows of a frame count, given the number of its first."""
    drops_other_groups: bool
    most_rows: int
    row_codes: RowCodes | None

    def batch(self, frame: pl.DataFrame, start: int) -> Batch:
        kept = self.keeps(frame, start) if self.keeps else None
        codes = positions = None
        if self.row_codes is not None:
            codes = self.row_codes.between(start, start + frame.height)
        if self.drops_other_groups:
            codes = self.groups.codes(frame) if codes is None else codes
            kept = codes >= 0 if kept is None else kept & (codes >= 0)
        if kept is not None:
            frame = filter_rows(frame, kept)
            (positions,) = kept.nonzero()
        batch = Batch(frame, self.groups, self.weight_column, start, positions)
        if codes is not None:  # As a cached value, so that altered copies drop it.
            vars(batch)["codes"] = codes if positions is None else codes[positions]
        return batch

    def fold(self, build: Callable[[Batch], S], frame: pl.DataFrame, start: int) -> S:
        return reduce(merge, map(build, self._batches(frame, start)))

    def map(
        self, compute: Callable[[Batch], pl.DataFrame], frame: pl.DataFrame, start: int
    ) -> pl.DataFrame:
        return pl.concat(map(compute, self._batches(frame, start)))

    def _batches(self, frame: pl.DataFrame, start: int) -> Iterator[Batch]:
        for offset, length in bounds(frame.height, self.most_rows):
            part = frame if length == frame.height else frame.slice(offset, length)
            yield self.batch(part, start + offset)


def for_rows(per_group: Floats, batch: Batch) -> Floats:
    """Each row's group's value, or one value that stands for all."""
    return per_group if len(per_group) == 1 else per_group[batch.codes]
