"""The intervals between each series' distinct times, and the gaps among them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Floats, Integers, kernel
from ogive.summaries.periods import FIRST, LAST, Series

_NEAR = 0.12  # Months and quarters differ in length by up to a tenth.
_GAP = 1.75
_FEW_MISSING = 5


@dataclass(frozen=True)
class Spacing:
    """Arrays over series."""

    typical: Floats
    shortest: Floats
    longest: Floats
    regular: Floats
    """The share of intervals, gaps apart, that are near the typical one."""
    n_gaps: Integers
    gaps: Floats
    """A row for each gap, one series after another: the times of the readings on either side."""

    @classmethod
    def of(cls, series: Series) -> Self:
        ends = series.cells[:, FIRST].copy(), series.cells[:, LAST].copy()
        found, n_gaps, gaps = _survey(series.times, series.n_times, *ends, series.bounds)
        return cls(found[0], found[1], found[2], found[3], n_gaps, gaps)

    def gaps_of(self, at: int) -> Floats:
        return self.gaps[self.n_gaps[:at].sum() :][: self.n_gaps[at]]


@kernel()
def _ranked(values: Floats, rank: int) -> float:
    """The value of this rank from 0, by Hoare's (1961) selection. It reorders the values."""
    start = 0
    last = values.size - 1
    while start < last:
        pivot = values[rank]
        left = start
        right = last
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        start = left if right < rank else start
        last = right if rank < left else last
    return float(values[rank])


@kernel()
def _usual(lengths: Floats) -> tuple[float, float, float]:
    """The shortest interval, the typical one, and a long one that is surely no gap."""
    last = lengths.size - 1
    shortest = lengths[0]
    for length in lengths:
        shortest = min(shortest, length)
    long, typical = _ranked(lengths, 9 * last // 10), _ranked(lengths, last // 2)
    if shortest > (1 - _NEAR) * typical:  # A short, even series may lack over a tenth.
        steady = _ranked(lengths, last - min(_FEW_MISSING, lengths.size // 3))
        long = min(long, steady) if steady < (1 + _NEAR) * typical else long
    return shortest, typical, long


@kernel()
def _stands_out(lengths: Floats, at: int) -> bool:
    """Long intervals are no gaps where they are the rule, as before a logger replaced visits."""
    before = after = 0
    for step in range(1, 6):
        before += at - step >= 0 and lengths[at] <= _GAP * lengths[at - step]
        after += at + step < lengths.size and lengths[at] <= _GAP * lengths[at + step]
    return max(before, after) < 3


@kernel()
def _survey(
    times: Floats, n_times: Integers, firsts: Floats, lasts: Floats, bounds: Integers
) -> tuple[Floats, Integers, Floats]:
    found = np.full((4, n_times.size), np.nan)
    n_gaps = np.zeros(n_times.size, np.int64)
    gaps = np.empty((times.size + firsts.size, 2))
    filled = 0
    stop = 0
    for series in range(n_times.size):
        known = n_times[series] - 1
        stop = stop + n_times[series]
        if not known:
            continue
        ends = gaps[filled:]
        size = known
        for at in range(known):
            ends[at, 0], ends[at, 1] = times[stop - known + at - 1], times[stop - known + at]
        # Past the times that were kept, only intervals from one period to another are known.
        for period in range(bounds[series] + 1, bounds[series + 1]):
            if lasts[period - 1] >= times[stop - 1]:
                ends[size, 0] = lasts[period - 1]
                ends[size, 1] = firsts[period]
                size += 1
        lengths = np.empty(size)
        for at in range(size):
            lengths[at] = ends[at, 1] - ends[at, 0]
        shortest, typical, long = _usual(np.copy(lengths[:known]))
        # Times drawn at random have an exponential tail of intervals, which are no gaps.
        limit = max(_GAP * long, long + (long - typical) * np.log(20 * size))
        longest = 0.0
        near = 0
        count = 0
        for at in range(size):
            longest = max(longest, lengths[at])
            if lengths[at] > limit and _stands_out(lengths, at):
                ends[count, 0], ends[count, 1] = ends[at, 0], ends[at, 1]
                count += 1
            else:
                near += abs(lengths[at] - typical) < _NEAR * typical
        found[0, series], found[1, series], found[2, series] = typical, shortest, longest
        found[3, series] = near / (size - count)
        n_gaps[series] = count
        filled = filled + count
    return found, n_gaps, gaps[:filled]
