"""A column's distinct values in rising order, a slice at a time: its cumulative curve's steps."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.inference.design import sum_by
from ogive.summaries.edges import recording_step
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.summaries.ordered import Ordered
from ogive.summaries.runs import Layout

_WORKING_BYTES = 120  # For each value, while a slice is sorted and read.
_GRID_SAMPLE = 5000
_MOST_SAMPLED = 200_000


@dataclass(frozen=True)
class Steps:
    """Distinct values by group and then size, with the weight at each and the weight below it."""

    values: Floats
    weights: Floats
    below: Floats
    codes: Integers
    n_groups: int

    def total(self, terms: Any) -> Floats:
        """The weighted sum of a term for each value, per group."""
        return sum_by(self.codes, self.weights * terms, self.n_groups)

    def largest(self, terms: Floats) -> Floats:
        """The greatest term in each group, and at least 0."""
        firsts = np.searchsorted(self.codes, np.arange(self.n_groups + 1))
        present, found = firsts[1:] > firsts[:-1], np.zeros(self.n_groups)
        found[present] = np.maximum.reduceat(terms, firsts[:-1][present])
        return np.maximum(found, 0)

    def spread(self, per_group: Any) -> Any:
        """Each value's entry of an array, or a law, that has one per group."""
        return per_group[0 if self.n_groups == 1 else self.codes]


class Grid(NamedTuple):
    """The values that a column was rounded to: `origin` plus whole steps. A step of 0 is none."""

    origin: float = 0.0
    step: float = 0.0
    tied: bool = False


def staircase(rows: Rows, column: str) -> Iterator[Steps]:
    """Slices that follow one another in value. There is one if the column fits in memory."""
    n_groups = len(rows.groups)
    n_slices = int(np.ceil(rows.bytes_of([column], _WORKING_BYTES) / rows.room))
    if n_slices <= 1:
        batch = rows.hold([column], "Sorting")
        slices: Any = [(batch.values(column), batch.codes, batch.weights)]
    else:
        sample = rows.complete([column]).sample([column], min(32 * n_slices, _MOST_SAMPLED))
        cuts = np.unique(np.sort(sample.values(column))[:: max(len(sample) // n_slices, 1)])
        slices = rows.partition(partial(_tally, column, cuts), [column], _arrays, len(cuts) + 1)
    reached = np.zeros(n_groups)
    for values, codes, weights in slices:
        steps = _steps(values, codes, weights, reached)
        if len(steps.values):
            reached = reached + steps.total(1.0)
            yield steps


def _tally(column: str, cuts: Floats, batch: Batch) -> pl.DataFrame:
    """Repeats are added up first, so that one very common value cannot overfill its slice."""
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    frame = pl.DataFrame({"value": batch.values(column), "code": batch.codes, "weight": weights})
    tally = frame.filter(pl.col("value").is_finite()).group_by("value", "code").sum()
    return tally.with_columns(pl.Series(BUCKET, cuts.searchsorted(tally["value"].to_numpy())))


def _arrays(_: int, tally: pl.DataFrame) -> tuple[Any, ...]:
    return tuple(tally[name].to_numpy() for name in ("value", "code", "weight"))


def _steps(values: Floats, codes: Codes, weights: Floats | None, reached: Floats) -> Steps:
    n_groups = len(reached)
    layout = Layout.of(len(values), codes, n_groups, weights, padded=True)
    ordered = Ordered.of(layout.runs(values), layout)
    sizes = ordered.stops - ordered.starts
    starts = np.cumsum(sizes) - sizes
    entries: Any = slice(ordered.starts[0], ordered.stops[0])
    if n_groups > 1:
        entries = np.arange(sizes.sum()) + np.repeat(ordered.starts - starts, sizes)
    rising = ordered.values[entries]
    new = np.ones(len(rising) + 1, bool)
    new[1:-1], new[starts] = rising[1:] != rising[:-1], True
    bounds = np.flatnonzero(new)
    firsts = bounds[:-1]
    owners = np.repeat(
        np.arange(n_groups), np.diff(np.searchsorted(firsts, [*starts, len(rising)]))
    )
    if ordered.weights is None:
        return Steps(
            rising[firsts],
            np.diff(bounds) * 1.0,
            firsts + (reached - starts)[owners],
            owners,
            n_groups,
        )
    through = ordered.cumulative[entries][bounds[1:] - 1] + reached[owners]
    at = np.add.reduceat(ordered.weights[entries], firsts)
    return Steps(rising[firsts], at, through - at, owners, n_groups)


def find_grid(rows: Rows, column: str) -> Grid:
    """How finely a column with ties was recorded, judged from a sample."""
    batch = rows.grouped(None).sample([column], _GRID_SAMPLE)
    values = batch.values(column)
    finite = np.isfinite(values)
    distinct = np.unique(values[finite])
    repeated = rows.counted and batch.weights is not None and (batch.weights[finite] > 1).any()
    if len(distinct) < 2 or not (repeated or len(distinct) < finite.sum()):
        return Grid()
    if len(distinct) == 2:  # Any two values lie on a grid, and nearly any law rounds to them.
        return Grid(tied=True)
    return Grid(float(distinct[0]), recording_step(distinct) or _common_gap(distinct), True)


@np.errstate(all="ignore")
def _common_gap(distinct: Floats) -> float:
    """A step that is not decimal, as in rounded values that were then rescaled."""
    gaps = np.diff(distinct)
    multiples = gaps / gaps.min()
    whole = np.rint(multiples)
    even = multiples.max() < 1e6 and np.abs(multiples - whole).max() < 1e-3
    return float(gaps.sum() / whole.sum()) if even else 0.0
