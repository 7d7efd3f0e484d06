"""The moments of a block of rows, and how far they are from their goal.

A block is a matrix with a row per standardised column, 0 where a value is missing, and a last row
of `BORDER`. Its products with itself then hold the means beside the covariances.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ogive.caching import cached_property
from ogive.summaries.kernel import Flags, Floats

BORDER = 3.0
"""How much more an error in a mean counts than one in a covariance, where not all can be met."""


_FLAT = 1e-12  # A spread this small beside the sum of squares is rounding error.

_TINY = 1e-100


@dataclass(frozen=True)
class Goal:
    """Mean 0, variance 1 and these correlations, over the values that are present."""

    correlation: Floats
    present: Flags
    ddof: float
    """The block's share of its group, so that the blocks together lose one degree of freedom."""

    @cached_property
    def _gaps(self) -> Flags | None:
        return None if self.present.all() else self.present

    @cached_property
    def _target(self) -> Floats:
        return np.where(np.isnan(self.correlation), 0, self.correlation)

    @cached_property
    def overlap(self) -> Floats:
        """The share of rows behind each moment; 0 for a moment that has no target."""
        width, size = self.present.shape
        ones = None if self._gaps is None else self._gaps.astype(np.float64)
        rows = np.full((width, width), size) if ones is None else ones @ ones.T
        enough = rows + np.eye(width) > 2
        return _bordered(rows * (enough & ~np.isnan(self.correlation)), rows.diagonal()) / size

    @cached_property
    def _per_row(self) -> Floats:
        return 1 / np.where(self.overlap > 0, self.overlap, np.inf)

    def miss(self, block: Floats, *, scaled: bool = True) -> Floats:
        """What the block's mean products lack. Unless `scaled`, in its correlations alone."""
        mean, variance, reached = Sums.of(block[:-1], self._gaps).moments(self.ddof)
        if scaled:
            sd = np.sqrt(variance)
            reached *= sd[:, None] * sd
        return _bordered(self._target - reached, -BORDER * mean) * self.overlap

    def worst(self, miss: Floats) -> float:
        """The largest error in any moment."""
        return float(np.abs(miss * self._per_row).max())


def _bordered(square: Floats, edge: Floats) -> Floats:
    whole = np.zeros((len(edge) + 1, len(edge) + 1))
    whole[:-1, :-1], whole[-1, :-1], whole[:-1, -1] = square, edge, edge
    return whole


def least_mixing(
    block: Floats, damping: float, ease: Floats | None = None
) -> Callable[[Floats], Floats]:
    """Gives, for a miss, the symmetric M for which `block + D M @ block` makes it up.

    D is diagonal, with each column's `ease` of moving. To first order no smaller move does. M
    solves D M G + G M D = miss, which scaling by the root of D turns into Lyapunov's equation.
    """
    scale = np.ones((len(block), 1)) if ease is None else ease[:, None] ** -0.5
    variances, axes = np.linalg.eigh(block @ block.T * (scale * scale.T / block.shape[1]))
    variances = np.maximum(variances, 0)
    axes = scale * axes
    divisors = variances[:, None] + variances + damping
    return lambda miss: axes @ (axes.T @ miss @ axes / divisors) @ axes.T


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
            sums[1] = weighted.sum(axis=1, keepdims=True)
            sums[2] = cross.diagonal()[:, None]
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
