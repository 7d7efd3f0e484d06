"""The few lowest and highest values of each group, from one pass that sorts nothing."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Codes, Floats, Integers, kernel
from ogive.summaries.runs import sum_by


@dataclass(frozen=True)
class TailHeaps:
    """A mergeable summary. Group g has the places from `bounds[g]` to `bounds[g + 1]`.

    They form a heap with its largest value first, and hold infinity until they are filled.
    """

    bounds: Integers
    lowest: Floats
    negated_highest: Floats

    @classmethod
    def of(cls, values: Floats, codes: Codes | None, sizes: Integers) -> Self:
        """`sizes` says how many finite values to keep at each end of each group."""
        bounds = np.append(0, sizes.cumsum())
        tails = cls(bounds, np.full(bounds[-1], np.inf), np.full(bounds[-1], np.inf))
        codes = np.empty(0, np.int32) if codes is None else codes
        _keep_lowest(values, 1.0, codes, bounds, tails.lowest)
        _keep_lowest(values, -1.0, codes, bounds, tails.negated_highest)
        return tails

    def merge(self, other: Self) -> Self:
        merged = type(self)(self.bounds, self.lowest.copy(), self.negated_highest.copy())
        codes = self._codes()
        _keep_lowest(other.lowest, 1.0, codes, self.bounds, merged.lowest)
        _keep_lowest(other.negated_highest, 1.0, codes, self.bounds, merged.negated_highest)
        return merged

    def sums(self, centres: Floats) -> Floats:
        """The sum of both of each group's tails about its centre."""
        codes = self._codes()
        own = centres[codes]
        return sum_by(codes, (self.lowest - own) - (self.negated_highest + own), len(centres))

    def _codes(self) -> Codes:
        return np.arange(len(self.bounds) - 1, dtype=np.int32).repeat(np.diff(self.bounds))


@kernel(writes=("heaps",))
def _keep_lowest(
    values: Floats, sign: float, codes: Codes, bounds: Integers, heaps: Floats
) -> None:
    """Empty `codes` mean one group. Unsigned indices spare Numba's test for a negative one."""
    start = bounds[0]
    size = bounds[1] - start
    for row in range(values.size):
        if codes.size:
            group = np.uint32(codes[row])
            start = bounds[group]
            size = bounds[group + 1] - start
        value = sign * values[row]
        if not (size and value < heaps[np.uint64(start)] and value > -np.inf):
            continue
        at = 0
        while 2 * at + 1 < size:
            child = 2 * at + 1
            sibling = min(child + 1, size - 1)
            child += int(heaps[np.uint64(start + sibling)] > heaps[np.uint64(start + child)])
            larger = heaps[np.uint64(start + child)]
            if larger <= value:
                break
            heaps[np.uint64(start + at)] = larger
            at = child
        heaps[np.uint64(start + at)] = value
