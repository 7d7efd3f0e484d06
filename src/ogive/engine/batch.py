"""Some consecutive rows, as the arrays that summaries are built from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TypeVar

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.engine.passes import bounds
from ogive.engine.workers import merge
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.summaries.runs import Layout, Runs
from ogive.table.columns import unnamed

S = TypeVar("S")


def to_floats(column: pl.Series) -> Floats:
    """Contiguous float64 with NaN for missing, not copied if it already is. Dates are in days."""
    column = unnamed(column)
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.dt.epoch("us") / 86_400e6
    if column.dtype != pl.Float64:
        column = column.cast(pl.Float64)
    if column.has_nulls():
        column = column.fill_null(np.nan)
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
        return self.start + (np.arange(len(self)) if self.positions is None else self.positions)

    @cached_property
    def layout(self) -> Layout:
        codes = self.codes if self.n_groups > 1 else None
        return Layout.of(len(self), codes, self.n_groups, self.weights)

    def runs(self, column: str) -> Runs:
        return self.layout.runs(self.values(column))


@dataclass(frozen=True)
class RowCodes:
    """The group codes of a whole table in memory, in consecutive parts."""

    parts: list[Codes]

    def between(self, start: int, stop: int) -> Codes:
        found = []
        for part in self.parts:
            if start < len(part) and stop > 0:
                found.append(part[max(start, 0) : stop])
            start, stop = start - len(part), stop - len(part)
        return found[0] if len(found) == 1 else np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Batcher:
    """Cuts loaded rows into batches. It goes wherever they are loaded."""

    groups: Levels
    weight_column: str | None
    keeps: pl.Expr | None
    drops_other_groups: bool
    most_rows: int
    row_codes: RowCodes | None

    def batch(self, frame: pl.DataFrame, start: int) -> Batch:
        if self.keeps is None and not self.drops_other_groups:
            batch = Batch(frame, self.groups, self.weight_column, start)
            if self.row_codes is not None:  # As a cached value, so that altered copies drop it.
                vars(batch)["codes"] = self.row_codes.between(start, start + frame.height)
            return batch
        kept = np.ones(frame.height, bool)
        if self.keeps is not None:
            kept &= frame.select(self.keeps).to_series().to_numpy()
        if self.drops_other_groups:
            kept &= self.groups.codes(frame) >= 0
        positions = np.flatnonzero(kept)
        return Batch(frame.filter(kept), self.groups, self.weight_column, start, positions)

    def fold(self, build: Callable[[Batch], S], frame: pl.DataFrame, start: int) -> S:
        return reduce(merge, map(build, self._batches(frame, start)))

    def map(
        self, compute: Callable[[Batch], pl.DataFrame], frame: pl.DataFrame, start: int
    ) -> pl.DataFrame:
        return pl.concat(map(compute, self._batches(frame, start)))

    def _batches(self, frame: pl.DataFrame, start: int) -> Iterator[Batch]:
        for offset, length in bounds(frame.height, self.most_rows):
            yield self.batch(frame.slice(offset, length), start + offset)
