"""Means, variances and correlations of standardised columns that may have gaps."""

from typing import NamedTuple, Self

import numpy as np

from ogive.summaries.kernel import Floats

_FLAT = 1e-12  # A spread this small beside the sum of squares is rounding error.


class Sums(NamedTuple):
    """A mergeable summary. Entry (j, k) sums column j over the rows that have both j and k.

    The sums are raw, so the values must already lie about zero.
    """

    rows: Floats
    weight: Floats
    first: Floats
    second: Floats
    cross: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Self:
        """From a row of values per column, with NaN for missing."""
        missing = np.isnan(values)
        if not missing.any():
            return cls.of_filled(values, None, weights)
        return cls.of_filled(np.where(missing, 0, values), 1.0 - missing, weights)

    @classmethod
    def of_filled(
        cls, values: Floats, present: Floats | None, weights: Floats | None = None
    ) -> Self:
        """From values that are 0 wherever `present` is."""
        weighted = values if weights is None else values * weights
        cross = weighted @ values.T
        if present is None:
            size, ones = values.shape[1], np.ones_like(cross)
            weight = ones * (size if weights is None else weights.sum())
            first, second = weighted.sum(axis=1)[:, None], np.diag(cross)[:, None]
            return cls(ones * size, weight, ones * first, ones * second, cross)
        rows = present @ present.T
        weight = rows if weights is None else (present * weights) @ present.T
        return cls(rows, weight, weighted @ present.T, (weighted * values) @ present.T, cross)

    @property
    def mean(self) -> Floats:
        with np.errstate(all="ignore"):
            return np.diag(self.first) / np.diag(self.weight)

    def variance(self, ddof: float = 1, counted: bool = False) -> Floats:
        weight = np.diag(self.weight)
        n = weight if counted else np.diag(self.rows)
        with np.errstate(all="ignore"):
            return np.where(n > ddof, np.diag(self._squares()) / weight * n / (n - ddof), np.nan)

    @property
    def correlation(self) -> Floats:
        """NaN where either column is constant over the rows that have both."""
        squares = self._squares()
        spread = np.sqrt(squares * squares.T)
        with np.errstate(all="ignore"):
            scatter = self.cross - self.first * self.first.T / self.weight
            return np.where(spread > 0, scatter / spread, np.nan)

    def _squares(self) -> Floats:
        with np.errstate(all="ignore"):
            squares = self.second - self.first**2 / self.weight
        return np.where(squares > _FLAT * self.second, squares, 0)
