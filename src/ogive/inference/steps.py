"""A column's values in rising order, a slice at a time: the steps of its cumulative curve."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.frozen import cached, frozen
from ogive.inference.design import sum_by
from ogive.summaries.kernel import Codes, Floats, Integers, kernel
from ogive.summaries.ordered import Ordered
from ogive.summaries.runs import Layout

_WORKING_BYTES = 120  # For each value, while a slice is sorted and read.
_MOST_SAMPLED = 200_000


class Places(NamedTuple):
    """Some steps, by group and then size, with their group's weight below and through each."""

    entries: Integers
    codes: Integers
    values: Floats
    below: Floats
    through: Floats


class Distinct(NamedTuple):
    """Each group's different values, with the weight at each."""

    codes: Integers
    values: Floats
    weights: Floats
    n_groups: int

    def total(self, terms: Floats) -> Floats:
        """The weighted sum of a term for each value, per group."""
        return sum_by(self.codes, self.weights * terms, self.n_groups)


@frozen
class Steps:
    """One slice of each group's sorted values. Equal values are always in the same slice."""

    ordered: Ordered
    before: Floats
    """Each group's weight in earlier slices."""

    @property
    def cumulative(self) -> Floats | None:
        """The weight through each entry within this slice, unless that is just its rank."""
        return None if self.ordered.weights is None else self.ordered.cumulative

    @cached
    def stride(self) -> int:
        """So many steps that together they rise by an eighth of what chance moves the curve."""
        return max(int((len(self.ordered.values) / len(self.before)) ** 0.5 / 10), 1)

    @cached
    def knots(self) -> Places:
        """Each group's first step, and one every `stride` from there."""
        return self._at(*_spans(self.ordered.starts, self.ordered.stops, self.stride))

    def after(self, which: Any) -> Places:
        """The steps that lie between these knots and the next."""
        starts, codes = self.knots.entries[which], self.knots.codes[which]
        stops = np.minimum(starts + self.stride, self.ordered.stops[codes])
        entries, owners = _spans(starts + 1, stops)
        return self._at(entries, codes[owners])

    def distinct(self) -> Distinct:
        entries, codes = _spans(self.ordered.starts, self.ordered.stops)
        values, weights = self.ordered.values[entries], self.ordered.weights
        new = np.append(True, (values[1:] != values[:-1]) | (codes[1:] != codes[:-1]))
        firsts = np.flatnonzero(new)
        at = np.add.reduceat(np.ones(len(new)) if weights is None else weights[entries], firsts)
        return Distinct(codes[firsts], values[firsts], at, len(self.before))

    def weight_between(self, lows: Floats, highs: Floats) -> Floats:
        """The weight strictly inside each range. The ends have a row for each group."""
        runs = self.ordered
        return _weight_between(runs.values, self.cumulative, runs.starts, runs.stops, lows, highs)

    def _at(self, entries: Integers, codes: Integers) -> Places:
        ordered = self.ordered
        if ordered.weights is None:
            below = entries + (self.before - ordered.starts)[codes]
            return Places(entries, codes, ordered.values[entries], below, below + 1)
        through = ordered.cumulative[entries] + self.before[codes]
        below = through - ordered.weights[entries]
        return Places(entries, codes, ordered.values[entries], below, through)


def _spans(starts: Integers, stops: Integers, stride: int = 1) -> tuple[Integers, Integers]:
    """Several ranges end to end, and which of them each entry came from."""
    sizes = (stops - starts + (stride - 1)) // stride
    owners = np.arange(len(sizes)).repeat(sizes)
    shifts = starts - (sizes.cumsum() - sizes) * stride
    return np.arange(0, len(owners) * stride, stride) + shifts.repeat(sizes), owners


@kernel(work=lambda values, cumulative, starts, stops, lows, highs: lows.size)
def _weight_between(
    values: Floats,
    cumulative: Floats | None,
    starts: Integers,
    stops: Integers,
    lows: Floats,
    highs: Floats,
) -> Floats:
    found = np.zeros(lows.shape)
    for group in range(starts.size):
        start, run = starts[group], values[starts[group] : stops[group]]
        for at in range(lows.shape[1]):
            first = np.searchsorted(run, lows[group, at], "right")
            stop = np.searchsorted(run, highs[group, at])
            if cumulative is None:
                found[group, at] = max(stop - first, 0)
            elif first < stop:
                below = cumulative[start + first - 1] if first else 0.0
                found[group, at] = cumulative[start + stop - 1] - below
    return found


def sorted_whole(rows: Rows, column: str, purpose: str) -> Ordered:
    """Each group's finite values in rising order, all held at once."""
    batch = rows.hold([column], purpose)
    codes = batch.codes if batch.n_groups > 1 else None
    return _sorted(batch.values(column), codes, batch.weights, batch.n_groups)


def staircase(rows: Rows, column: str) -> Iterable[Steps]:
    """Slices that follow one another in value: a list of one, if the column fits in memory."""
    if (share := rows.bytes_of([column], _WORKING_BYTES) / rows.room) <= 1:
        return [Steps(sorted_whole(rows, column, "Sorting"), np.zeros(len(rows.groups)))]
    return _in_slices(rows, column, int(np.ceil(share)))


def trimmed_means(rows: Rows, column: str, centres: Floats, n: Floats, cut: Floats) -> Floats:
    """Each group's mean without its `cut` lowest and highest of `n` values, less its centre."""
    totals = np.zeros(len(n))
    for steps in staircase(rows, column):
        runs, ends = steps.ordered, np.column_stack([cut, n - cut]) - steps.before[:, None]
        totals += _sums_between(
            runs.values, steps.cumulative, runs.starts, runs.stops, ends, centres
        )
    return totals / np.maximum(n - 2 * cut, 1)


@kernel()
def _sums_between(
    values: Floats,
    cumulative: Floats | None,
    starts: Integers,
    stops: Integers,
    ends: Floats,
    centres: Floats,
) -> Floats:
    sums = np.zeros(starts.size)
    for group in range(starts.size):
        below = 0.0
        for at in range(starts[group], stops[group]):
            through = below + 1 if cumulative is None else cumulative[at]
            inside = min(through, ends[group, 1]) - max(below, ends[group, 0])
            if inside > 0:
                sums[group] += inside * (values[at] - centres[group])
            below = through
    return sums


def _in_slices(rows: Rows, column: str, n_slices: int) -> Iterator[Steps]:
    before = np.zeros(len(rows.groups))
    sample = rows.complete([column]).sample([column], min(32 * n_slices, _MOST_SAMPLED))
    cuts = np.unique(np.sort(sample.values(column))[:: max(len(sample) // n_slices, 1)])
    for arrays in rows.partition(partial(_tally, column, cuts), [column], _arrays, len(cuts) + 1):
        ordered = _sorted(*arrays, len(before))
        yield Steps(ordered, before)
        before = before + ordered.weight


def _sorted(values: Floats, codes: Codes | None, weights: Floats | None, n_groups: int) -> Ordered:
    layout = Layout.of(len(values), codes, n_groups, weights, padded=True)
    return Ordered.of(layout.runs(values), layout)


def _tally(column: str, cuts: Floats, batch: Batch) -> pl.DataFrame:
    """Repeats are added up first, so that one very common value cannot overfill its slice."""
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    frame = pl.DataFrame({"value": batch.values(column), "code": batch.codes, "weight": weights})
    tally = frame.filter(pl.col("value").is_finite()).group_by("value", "code").sum()
    return tally.with_columns(pl.Series(BUCKET, cuts.searchsorted(tally["value"].to_numpy())))


def _arrays(_: int, tally: pl.DataFrame) -> tuple[Floats, Codes, Floats]:
    return tally["value"].to_numpy(), tally["code"].to_numpy(), tally["weight"].to_numpy()
