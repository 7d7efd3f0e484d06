"""The moments that a block of new rows should have, and how far it is from them.

A block is a matrix with a row per standardised column, 0 where a value is missing, and a last row
of `BORDER`. Its products with itself then hold the means beside the covariances.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.summaries.kernel import Flags, Floats

BORDER = 3.0
"""How much more an error in a mean counts than one in a covariance, where not all can be met."""
_FLAT = 1e-12  # A spread this small beside the sum of squares is rounding error.


@dataclass(frozen=True)
class Goal:
    """Mean 0, variance 1 and these correlations, over the values that are present."""

    correlation: Floats
    present: Flags
    ddof: float
    """The block's share of its group, so that the blocks together lose one degree of freedom."""

    @cached_property
    def _gaps(self) -> Floats | None:
        return None if self.present.all() else self.present.astype(np.float64)

    @cached_property
    def _rows(self) -> Floats:
        width, size = self.present.shape
        return np.full((width, width), size) if self._gaps is None else self._gaps @ self._gaps.T

    @cached_property
    def overlap(self) -> Floats:
        """The share of rows behind each moment; 0 for a moment that has no target."""
        (width, size), rows = self.present.shape, self._rows
        enough = (rows > 2) | (np.eye(width) * rows > 1)
        return _bordered(rows * (enough & ~np.isnan(self.correlation)), np.diag(rows)) / size

    def miss(self, block: Floats, *, scaled: bool = True) -> Floats:
        """What the block's mean products lack. Unless `scaled`, in its correlations alone."""
        mean, variance, correlation = self._reached(block[:-1])
        sd = np.sqrt(variance) if scaled else np.ones(len(mean))
        miss = _bordered(self.correlation - correlation * np.outer(sd, sd), -BORDER * mean)
        return np.nan_to_num(miss) * self.overlap

    @np.errstate(all="ignore")
    def _reached(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Means, variances and pairwise correlations, at every step of the search.

        `Sums` takes three times as long: here the gaps are known and the values lie about zero.
        """
        cross, n = values @ values.T, np.diag(self._rows)
        if self._gaps is None:
            first, second = values.sum(axis=1)[:, None], np.diag(cross)[:, None]
        else:
            first, second = values @ self._gaps.T, values**2 @ self._gaps.T
        means = first / self._rows
        squares = second - first * means
        squares = np.where(squares > _FLAT * second, squares, 0)
        spread = np.sqrt(squares * squares.T)
        correlation = np.where(spread > 0, (cross - means * first.T) / spread, 0)
        variance = np.where(n > self.ddof, np.diag(squares) / (n - self.ddof), np.nan)
        return np.diag(means), variance, correlation

    def worst(self, miss: Floats) -> float:
        """The largest error in any moment."""
        aimed = self.overlap > 0
        return float(np.abs(miss[aimed] / self.overlap[aimed]).max(initial=0))


def _bordered(square: Floats, edge: Floats) -> Floats:
    whole = np.zeros((len(edge) + 1, len(edge) + 1))
    whole[:-1, :-1], whole[-1, :-1], whole[:-1, -1] = square, edge, edge
    return whole


def least_mixing(block: Floats, damping: float) -> Callable[[Floats], Floats]:
    """Gives, for a miss, the symmetric M for which `block + M @ block` makes it up.

    To first order no smaller move does. M solves Lyapunov's equation M G + G M = miss.
    """
    variances, axes = np.linalg.eigh(block @ block.T / block.shape[1])
    variances = variances.clip(0)
    divisors = variances[:, None] + variances + damping
    return lambda miss: axes @ (axes.T @ miss @ axes / divisors) @ axes.T
