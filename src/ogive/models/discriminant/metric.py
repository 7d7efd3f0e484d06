"""Distances under the inverse of a scatter matrix, with every row in it or with one left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Flags, Floats

_DEPENDENT = 1e-10  # Of a feature's own scatter, so that its units never matter.
_FLAT = 1e-22
_STAND_IN = 1e-9
_FRAGILE = 1e-7


@dataclass(frozen=True)
class Metric:
    """`whiten.T @ whiten` inverts the scatter, shrunk towards its diagonal."""

    whiten: Floats
    diagonal: Floats
    shrinkage: float
    dropped: Flags
    """Features that are constant, or follow from earlier ones. They get no weight."""
    separating: Flags
    """Features that leave no scatter, yet differ between classes, perhaps with earlier ones.

    Their weight should be infinite. A tiny stand-in scatter lets them decide wherever they can.
    """

    @classmethod
    def of(cls, scatter: Floats, between: Floats, shrinkage: float) -> Self:
        diagonal = np.diag(scatter)
        total = diagonal + np.diag(between)
        shrunk = (1 - shrinkage) * scatter + shrinkage * np.diag(diagonal)
        scale = np.sqrt(np.where(total > 0, total, 1))
        scales = np.outer(scale, scale)
        factor, singular = _cholesky(shrunk / scales)
        dropped = singular
        if singular.any():
            dropped = singular & _cholesky((shrunk + between) / scales)[1]
        kept = np.flatnonzero(~dropped)
        factor, whiten = factor[np.ix_(kept, kept)], np.zeros((len(kept), len(scale)))
        lengths = np.linalg.norm(factor, axis=1)
        whiten[:, kept] = np.linalg.inv(factor / lengths[:, None]) / (lengths * scale[kept])
        diagonal = np.where(diagonal > _FLAT * total, diagonal, np.inf)
        return cls(whiten, diagonal, shrinkage, dropped, singular & ~dropped)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(~self.dropped & ~self.separating))

    def solve(self, vectors: Floats) -> Floats:
        """The inverse times each row of `vectors`."""
        return vectors @ self.whiten.T @ self.whiten

    @np.errstate(all="ignore")
    def lengths_without(
        self, residuals: Floats, pulls: Floats, scales: Floats, gaps: Floats, rounds: int
    ) -> tuple[Floats, Floats]:
        """Squared lengths of `scale * r + gap` once `pull * r rᵀ` has left the scatter.

        Sherman and Morrison's formula gives them. With shrinkage the diagonal changes as well;
        that is added to first order, and the second array bounds what may remain. It is infinite
        where a row is all that gives some direction any scatter.

        Args:
            residuals: A column r for each row that is left out.
            pulls: A number for each of them.
            scales: A row per vector, and a column per row left out.
            gaps: A row per vector.
            rounds: Each adds two more orders, at the cost of a solve per row and vector.
        """
        white, white_gaps = self.whiten @ residuals, gaps @ self.whiten.T
        leverage, products = np.einsum("ij,ij->j", white, white), white_gaps @ white
        room = 1 - (1 - self.shrinkage) * pulls * leverage
        toward = scales * leverage + products
        gain = (1 - self.shrinkage) * pulls / room
        swing = toward * gain
        lengths = scales * (toward + products) + swing * toward
        lengths += np.sum(white_gaps**2, axis=1)[:, None]
        slack = np.zeros_like(lengths)
        if self.shrinkage:
            lost, along = self.shrinkage * pulls * residuals**2, scales + swing
            solved, solved_gaps = self.whiten.T @ white, white_gaps @ self.whiten
            growth = along**2 * np.sum(lost * solved**2, axis=0) + solved_gaps**2 @ lost
            growth += 2 * along * (solved_gaps @ (lost * solved))
            lengths += growth
            for at in range(len(gaps) if rounds else 0):
                start = along[at] * solved + solved_gaps[at, :, None]
                more, growth[at] = self._higher_orders(start, lost, white, gain, rounds)
                lengths[at] += more
            share = np.max(lost / self.diagonal[:, None], axis=0) / self.shrinkage
            slack = growth * (share / (1 - share))
            room = np.minimum(room, 1 - share)
        fragile = ~(room > _FRAGILE)
        lengths[:, fragile], slack[:, fragile] = 0, np.inf
        return lengths, slack

    def _higher_orders(
        self, solved: Floats, lost: Floats, white: Floats, gain: Floats, rounds: int
    ) -> tuple[Floats, Floats]:
        """The sum of the next terms of Neumann's series, and the last of them."""
        total = last = np.zeros(len(gain))
        for _ in range(rounds):
            pushed = self.whiten @ (lost * solved)
            moved = pushed + white * (gain * np.sum(white * pushed, axis=0))
            solved = self.whiten.T @ moved
            last = np.sum(lost * solved**2, axis=0)
            total = total + np.sum(pushed * moved, axis=0) + last
        return total, last


def _cholesky(matrix: Floats) -> tuple[Floats, Flags]:
    """The lower factor, and the columns that earlier ones leave nothing of."""
    least = np.maximum(_DEPENDENT * np.diag(matrix), _FLAT)
    flat = np.diag(matrix) <= _FLAT
    try:
        factor = np.linalg.cholesky(matrix + np.diag(flat * _STAND_IN))
        if (np.diag(factor) ** 2 > least).all():
            return factor, flat
    except np.linalg.LinAlgError:
        pass
    factor, singular = np.zeros_like(matrix), np.zeros(len(matrix), bool)
    for at in range(len(matrix)):
        rest = matrix[at:, at] - factor[at:, :at] @ factor[at, :at]
        if rest[0] > least[at]:
            factor[at:, at] = rest / np.sqrt(rest[0])
        else:
            factor[at, at], singular[at] = np.sqrt(_STAND_IN), True
    return factor, singular


def best_shrinkage(scatter: Floats, degrees: float) -> float:
    """The oracle-approximating shrinkage of the correlations (Chen et al., 2010)."""
    varied = np.diag(scatter) > 0
    scale, width = np.sqrt(np.diag(scatter)[varied]), int(varied.sum())
    if width < 2:
        return 0.0
    squares = np.sum((scatter[np.ix_(varied, varied)] / np.outer(scale, scale)) ** 2)
    wanted = (1 - 2 / width) * squares + width**2
    return float(wanted / max((degrees + 1 - 2 / width) * (squares - width), wanted))
