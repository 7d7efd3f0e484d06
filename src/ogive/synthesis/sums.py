"""Means, variances and correlations of columns that may have gaps, as vectors and matrices."""

from typing import NamedTuple, Self

import numpy as np

from ogive.summaries.kernel import Floats
from ogive.summaries.pairwise import Pairwise


class Sums(NamedTuple):
    """A mergeable summary of every pair of columns, and of each column paired with itself."""

    pairs: Pairwise

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Self:
        """From a row of values per column, with NaN for missing."""
        if not len(values):
            return cls(Pairwise.empty(1, 0))
        pairs = np.stack(np.triu_indices(len(values)), axis=1)
        return cls(Pairwise.of(list(values), pairs, weights=weights))

    def n(self, counted: bool = False) -> Floats:
        """The observations that each pair has."""
        return _square(self.pairs.n(counted))

    @property
    def mean(self) -> Floats:
        return np.where(np.diag(self.n()) > 0, np.diag(_square(self.pairs.mean[..., 0])), np.nan)

    def variance(self, ddof: float = 1, counted: bool = False) -> Floats:
        return np.diag(_square(self.pairs.covariance(ddof, counted)))

    @property
    def correlation(self) -> Floats:
        """NaN where either column is constant over the rows that have both."""
        return _square(self.pairs.r)


def _square(triangle: Floats) -> Floats:
    width = int(np.sqrt(2 * triangle.size))
    first, second = np.triu_indices(width)
    square = np.empty((width, width))
    square[first, second] = square[second, first] = triangle.ravel()
    return square
