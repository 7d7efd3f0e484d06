"""The moments that a block of new rows should have, and how far it is from them.

A block is a matrix with a row per standardised column, 0 where a value is missing, and a last row
of `BORDER`. Its products with itself then hold the means beside the covariances.
"""

from collections.abc import Callable

import numpy as np

from ogive.frozen import cached, frozen
from ogive.summaries.kernel import Flags, Floats
from ogive.synthesis.sums import Sums

BORDER = 3.0
"""How much more an error in a mean counts than one in a covariance, where not all can be met."""


@frozen
class Goal:
    """Mean 0, variance 1 and these correlations, over the values that are present."""

    correlation: Floats
    present: Flags
    ddof: float
    """The block's share of its group, so that the blocks together lose one degree of freedom."""

    @cached
    def _gaps(self) -> Flags | None:
        return None if self.present.all() else self.present

    @cached
    def _target(self) -> Floats:
        return np.where(np.isnan(self.correlation), 0, self.correlation)

    @cached
    def overlap(self) -> Floats:
        """The share of rows behind each moment; 0 for a moment that has no target."""
        width, size = self.present.shape
        ones = None if self._gaps is None else self._gaps.astype(np.float64)
        rows = np.full((width, width), size) if ones is None else ones @ ones.T
        enough = rows + np.eye(width) > 2
        return _bordered(rows * (enough & ~np.isnan(self.correlation)), rows.diagonal()) / size

    @cached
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
    variances, axes = np.maximum(variances, 0), scale * axes
    divisors = variances[:, None] + variances + damping
    return lambda miss: axes @ (axes.T @ miss @ axes / divisors) @ axes.T
