"""The moments that a block of new rows should have, and how far it is from them.

A block is a matrix with a row per standardised column, 0 where a value is missing, and a last row
of `BORDER`. Its products with itself then hold the means beside the covariances.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.summaries.kernel import Flags, Floats
from ogive.synthesis.sums import Sums

BORDER = 3.0
"""How much more an error in a mean counts than one in a covariance, where not all can be met."""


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
    def overlap(self) -> Floats:
        """The share of rows behind each moment; 0 for a moment that has no target."""
        width, size = self.present.shape
        rows = np.full((width, width), size) if self._gaps is None else self._gaps @ self._gaps.T
        enough = (rows > 2) | (np.eye(width) * rows > 1)
        return _bordered(rows * (enough & ~np.isnan(self.correlation)), np.diag(rows)) / size

    def miss(self, block: Floats, *, scaled: bool = True) -> Floats:
        """What the block's mean products lack. Unless `scaled`, in its correlations alone."""
        sums = Sums.of_filled(block[:-1], self._gaps)
        sd = np.sqrt(sums.variance(self.ddof)) if scaled else np.ones(len(block) - 1)
        covariance = np.nan_to_num(sums.correlation) * np.outer(sd, sd)
        miss = _bordered(self.correlation - covariance, -BORDER * sums.mean)
        return np.nan_to_num(miss) * self.overlap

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
