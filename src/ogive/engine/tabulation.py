"""Counts every combination of some columns' labels, per group, in one pass."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.levels import Levels, Tally
from ogive.engine.rows import BATCH_ROWS, Rows
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.summaries.runs import count_cells, look_up_codes
from ogive.table.columns import pick

Limit = Callable[[Sequence[int]], None]
"""Raises an error if the groups and each column's labels so far are too many."""


@dataclass(frozen=True)
class Tabulation:
    """A mergeable summary. Its arrays have an axis for the group, and one for each of `sides`."""

    sides: list[Levels]
    """Each column's labels. Their weights are their rows."""
    rows: Integers
    weight: Floats
    limit: Limit

    @classmethod
    def of(cls, columns: list[str], limit: Limit, batch: Batch) -> Self:
        sides, codes = zip(*(_coded(pick(batch.frame, [name])) for name in columns), strict=True)
        limit(shape := [batch.n_groups, *map(len, sides)])
        cells = codes[0] if batch.n_groups == 1 else batch.codes * np.int32(shape[1]) + codes[0]
        for size, each in zip(shape[2:], codes[1:], strict=True):
            cells = cells * np.int32(size) + each
        rows, weight = count_cells(cells, batch.weights, math.prod(shape))
        return cls(list(sides), rows.reshape(shape), weight.reshape(shape), limit)

    def merge(self, other: Self) -> Self:
        pairs = list(zip(self.sides, other.sides, strict=True))
        sides = [
            Levels(ours.labels, ours.rows + theirs.rows, ours.weight + theirs.weight)
            if ours.labels.equals(theirs.labels)
            else Tally((ours, theirs)).levels()
            for ours, theirs in pairs
        ]
        self.limit([len(self.rows), *map(len, sides)])
        first, second = self._widened(sides), other._widened(sides)
        return replace(first, rows=first.rows + second.rows, weight=first.weight + second.weight)

    def _widened(self, sides: list[Levels]) -> Self:
        shape = len(self.rows), *map(len, sides)
        if shape == self.rows.shape:
            return replace(self, sides=sides)
        places = (new.codes_of_list(old.labels) for new, old in zip(sides, self.sides, strict=True))
        where = np.ix_(np.arange(shape[0]), *places)
        rows, weight = np.zeros(shape, np.int64), np.zeros(shape)
        rows[where], weight[where] = self.rows, self.weight
        return replace(self, sides=sides, rows=rows, weight=weight)


def tabulate(rows: Rows, columns: list[str], limit: Limit) -> Tabulation:
    batch_rows = max(2 * BATCH_ROWS, 64 * len(rows.groups))
    return rows.fold(partial(Tabulation.of, columns, limit), columns, batch_rows=batch_rows)


def _coded(labels: pl.DataFrame) -> tuple[Levels, Codes]:
    tally = Tally.of(labels, remember=True)
    levels, repeats = tally.levels(), tally.coded[0]
    if repeats is None:
        return levels, levels.codes(labels)
    if repeats.labels is levels.labels:
        return levels, repeats.codes
    return levels, look_up_codes(repeats.codes, 0, levels.codes_of_list(repeats.labels))
