"""The shape of one column in one group."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ogive.summaries.kernel import Floats

_ALWAYS_A_HEAP, _SMALLEST_HEAP, _STANDS_OUT = 0.25, 0.01, 10


@dataclass(frozen=True)
class Margin:
    """The distinct values, rising, with the share of each among `n` observations."""

    values: Floats
    shares: Floats
    n: float

    @classmethod
    def of(cls, sample: Floats, weights: Floats, ends: tuple[float, float], n: float) -> Self:
        """`ends` are the extremes of all n observations, which a sample of them may lack."""
        present = ~np.isnan(sample)
        unseen = np.setdiff1d(ends, sample[present])
        shares = weights[present] / weights[present].sum()
        values, places = np.unique(np.append(sample[present], unseen), return_inverse=True)
        shares = np.bincount(places, np.append(shares, np.full(unseen.size, 1 / n)))
        return cls(values, shares / shares.sum(), n)

    @cached_property
    def cumulative(self) -> Floats:
        return np.cumsum(self.shares)

    @cached_property
    def _knots(self) -> tuple[Floats, Floats]:
        half = np.minimum(self.shares, 1 / self.n) / 2
        reached = np.column_stack([self.cumulative - self.shares + half, self.cumulative - half])
        return np.maximum.accumulate(reached.ravel()), np.repeat(self.values, 2)

    def quantiles(self, shares: Floats) -> Floats:
        """Hyndman and Fan's type 5, which fills the gaps between values and keeps their ties."""
        return np.interp(shares, *self._knots)

    def middle_ranks(self, values: Floats) -> Floats:
        """The share below each value, counting half of its ties."""
        return np.interp(values, self.values, self.cumulative - self.shares / 2)

    @cached_property
    def heaps(self) -> Floats:
        """Values so common that they mean something, such as an area of zero for no garage."""
        limit = np.clip(_STANDS_OUT * np.median(self.shares), _SMALLEST_HEAP, _ALWAYS_A_HEAP)
        return self.values[self.shares >= max(limit, 2.5 / self.n)]

    def counts_below(self, values: Floats) -> Floats:
        """How many of these values lie below each of ours, and how many at or below it."""
        ordered = np.sort(values)
        below = ordered.searchsorted(self.values)
        counts = np.array([below, below], np.float64)
        tied = ordered.take(below, mode="clip") == self.values
        counts[1, tied] = ordered.searchsorted(self.values[tied], "right")
        return counts

    def distance(self, counts: Floats, n: float) -> float:
        """The Kolmogorov-Smirnov distance to n values with these `counts_below`."""
        own = np.array([self.cumulative - self.shares, self.cumulative])
        return float(np.abs(counts / n - own).max())
