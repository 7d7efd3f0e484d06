"""The shape of one column in one group."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.caching import cached_property
from ogive.summaries.kernel import Floats, Integers

_ALWAYS_A_HEAP = 0.25
_SMALLEST_HEAP = 0.01
_STANDS_OUT = 10
_FEWEST_FOR_EXTREMES = 5


@dataclass(frozen=True)
class Margin:
    """The distinct values of `n` observations, rising."""

    values: Floats
    below: Floats
    """The share below each value, and then 1."""
    n: float

    @classmethod
    def of(
        cls, ordered: Floats, reached: Floats, low: float, high: float, n: float
    ) -> tuple[Self, Floats]:
        """The margin, and the share below each of the sample's values, counting half of its ties.

        Args:
            ordered: A sample's values, sorted.
            reached: 0, and then its weight up to and with each value.
            low: The lowest of all n observations, which the sample may lack.
            high: The highest.
            n: How many they are.
        """
        changes = np.ones(len(ordered) + 1, bool)
        np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
        (starts,) = changes.nonzero()
        values = ordered[starts[:-1]]
        below = reached[starts] / (reached[len(ordered)] or 1)
        ranks = ((below[:-1] + below[1:]) / 2).repeat(starts[1:] - starts[:-1])
        if not len(values) or low < values[0]:
            values, below = np.append(low, values), np.append(0, below + 1 / n)
        if high > values[-1]:
            values, below = np.append(values, high), np.append(below, below[-1] + 1 / n)
        return cls(values, below / below[-1], n), ranks

    @cached_property
    def _knots(self) -> tuple[Floats, Floats]:
        half = np.minimum(self.below[1:] - self.below[:-1], 1 / self.n) / 2
        reached = self.below.repeat(2)[1:-1]
        reached[::2] += half
        reached[1::2] -= half
        return np.maximum.accumulate(reached), self.values.repeat(2)

    def quantiles(self, shares: Floats) -> Floats:
        """Hyndman and Fan's type 5, which fills the gaps between values and keeps their ties.

        Rising shares take a fifth of the time.
        """
        return np.interp(shares, *self._knots)

    @cached_property
    def heaps(self) -> Floats:
        """Values so common that they mean something, such as an area of zero for no garage."""
        shares = self.below[1:] - self.below[:-1]
        usual = np.sort(shares)[[(len(shares) - 1) // 2, len(shares) // 2]].sum() / 2
        limit = min(max(_STANDS_OUT * usual, _SMALLEST_HEAP), _ALWAYS_A_HEAP)
        return self.values[shares >= max(limit, 2.5 / self.n) * (1 - 1e-9)]

    @property
    def has_lone_extreme(self) -> bool:
        """Whether one row at an end is further from the next than all the others are spread."""
        values = self.values
        counts = np.diff(self.below) * self.n
        if len(values) < _FEWEST_FOR_EXTREMES:
            return False
        is_high = counts[-1] < 1.5 and values[-1] - values[-2] > values[-2] - values[0]
        is_low = counts[0] < 1.5 and values[1] - values[0] > values[-1] - values[1]
        return bool(is_high or is_low)

    def counts_below(self, ordered: Floats) -> Integers:
        """How many of these sorted values lie below each of ours, and then at or below it."""
        below = ordered.searchsorted(self.values)
        (tied,) = (ordered.take(below, mode="clip") == self.values).nonzero()
        counts = below.repeat(2)
        counts[2 * tied + 1] = ordered.searchsorted(self.values[tied], "right")
        return counts

    def distance(self, counts: Integers, n: float) -> float:
        """The Kolmogorov-Smirnov distance to n values with these `counts_below`."""
        return float(np.abs(counts / n - self.below.repeat(2)[1:-1]).max())
