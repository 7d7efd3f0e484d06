"""Means, variances and correlations of standardised columns that may have gaps.

Plain sums of products suffice for values that lie about zero, and are quick enough for every step
of a search. Real rows get `Pairwise`.
"""

from typing import NamedTuple, Self

import numpy as np

from ogive.summaries.kernel import Flags, Floats

_FLAT = 1e-12  # A spread this small beside the sum of squares is rounding error.
_TINY = 1e-100


class Sums(NamedTuple):
    """A mergeable summary. Entry i, j is over the rows that have both; axes before are groups."""

    n: Floats
    first: Floats
    second: Floats
    cross: Floats

    @classmethod
    def of(cls, values: Floats, present: Flags | None, weights: Floats | None = None) -> Self:
        """From a row of values per column, with 0 for missing. `present` is None if none is."""
        weighted = values if weights is None else values * weights
        cross = weighted @ values.T
        if present is None:
            sums = np.empty((3, *cross.shape))
            sums[0] = values.shape[1] if weights is None else weights.sum()
            sums[1], sums[2] = weighted.sum(axis=1, keepdims=True), cross.diagonal()[:, None]
            return cls(sums[0], sums[1], sums[2], cross)
        ones = present.astype(np.float64)
        n = (ones if weights is None else ones * weights) @ ones.T
        return cls(n, weighted @ ones.T, (weighted * values) @ ones.T, cross)

    def moments(self, ddof: float) -> tuple[Floats, Floats, Floats]:
        """Means, variances and correlations, with 0 for any that is undefined."""
        means = self.first / (self.n + _TINY)
        squares = self.second - self.first * means
        squares *= squares > _FLAT * self.second
        spread = np.sqrt(squares * squares.mT)
        correlation = (self.cross - means * self.first.mT) * (spread > 0) / (spread + _TINY)
        variance = diagonal(squares) / np.maximum(diagonal(self.n) - ddof, _TINY)
        return diagonal(means), variance, correlation


def diagonal(matrices: Floats) -> Floats:
    return matrices.diagonal(0, -2, -1)
