"""Distances under the inverse of a scatter matrix, with every row in it or with one left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Codes, Flags, Floats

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
        diagonal = scatter.diagonal()
        total = diagonal + between.diagonal()
        if shrinkage:
            scatter = (1 - shrinkage) * scatter + shrinkage * np.diag(diagonal)
        scale = np.sqrt(np.where(total > 0, total, 1))
        scales = scale[:, None] * scale
        factor, singular = _cholesky(scatter / scales)
        dropped = singular
        if singular.any():
            dropped = singular & _cholesky((scatter + between) / scales)[1]
            factor = factor[~dropped][:, ~dropped]
        kept = ~dropped
        whiten = np.zeros((len(factor), len(scale)))
        lengths = np.sqrt((factor * factor).sum(axis=1))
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
        self,
        residuals: Floats,
        pulls: Floats,
        scales: Floats,
        points: Floats,
        own: Codes,
        rounds: int,
    ) -> tuple[Floats, Floats]:
        """Squared lengths of `scale * r + point - own point`, with `pull * r rᵀ` left out.

        Sherman and Morrison's formula gives them. With shrinkage the diagonal changes as well;
        that is added to first order, and the second array bounds what may remain. It is infinite
        where a row is all that gives some direction any scatter.

        Args:
            residuals: A column r for each row that is left out.
            pulls: A number for each of them.
            scales: A row per vector, and a column per row left out.
            points: A row per vector.
            own: For each row left out, which point is its own. They rise.
            rounds: Each adds two more orders, at the cost of a solve per row and vector.
        """
        white = self.whiten @ residuals
        white_points = points @ self.whiten.T
        leverage = np.einsum("ij,ij->j", white, white)
        products = _from_own(white_points, white, own)
        room = 1 - (1 - self.shrinkage) * pulls * leverage
        toward = scales * leverage + products
        gain = (1 - self.shrinkage) * pulls / room
        swing = toward * gain
        lengths = scales * (toward + products) + swing * toward
        gaps = white_points[:, None] - white_points[own[0] : own[-1] + 1]
        lengths += np.einsum("koi,koi->ko", gaps, gaps).take(own - own[0], axis=1)
        slack = np.zeros(lengths.shape)
        if self.shrinkage:
            lost = self.shrinkage * pulls * residuals**2
            along = scales + swing
            solved = self.whiten.T @ white
            solved_points = white_points @ self.whiten
            growth = along**2 * np.sum(lost * solved**2, axis=0)
            growth += 2 * along * _from_own(solved_points, lost * solved, own)
            for point, rows in runs_of(own):
                growth[:, rows] += (solved_points - solved_points[point]) ** 2 @ lost[:, rows]
            lengths += growth
            for at in range(len(points) if rounds else 0):
                start = along[at] * solved + (solved_points[at] - solved_points[own]).T
                more, growth[at] = self._higher_orders(start, lost, white, gain, rounds)
                lengths[at] += more
            share = np.max(lost / self.diagonal[:, None], axis=0) / self.shrinkage
            slack = growth * (share / (1 - share))
            room = np.minimum(room, 1 - share)
        if (fragile := ~(room > _FRAGILE)).any():
            lengths[:, fragile] = 0
            slack[:, fragile] = np.inf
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


def runs_of(own: Codes) -> Iterator[tuple[int, slice]]:
    """Each of these rising codes, and where it stands."""
    codes, starts = np.unique(own, return_index=True)
    return zip(codes.tolist(), map(slice, starts, [*starts[1:], len(own)]), strict=True)


def _from_own(points: Floats, columns: Floats, own: Codes) -> Floats:
    """Each column's products with the points, measured from its own."""
    products = points @ columns
    products -= products[own, np.arange(len(own))]
    return products


def _cholesky(matrix: Floats) -> tuple[Floats, Flags]:
    """The lower factor, and the columns that earlier ones leave nothing of."""
    diagonal = matrix.diagonal()
    least = np.maximum(_DEPENDENT * diagonal, _FLAT)
    flat = diagonal <= _FLAT
    try:
        factor = np.linalg.cholesky(matrix + np.diag(flat * _STAND_IN) if flat.any() else matrix)
        if (factor.diagonal() ** 2 > least).all():
            return factor, flat
    except np.linalg.LinAlgError:
        pass
    factor = np.zeros_like(matrix)
    singular = np.zeros(len(matrix), bool)
    for at in range(len(matrix)):
        rest = matrix[at:, at] - factor[at:, :at] @ factor[at, :at]
        if rest[0] > least[at]:
            factor[at:, at] = rest / np.sqrt(rest[0])
        else:
            factor[at, at] = np.sqrt(_STAND_IN)
            singular[at] = True
    return factor, singular


def best_shrinkage(scatter: Floats, df_within: float) -> float:
    """The oracle-approximating shrinkage of the correlations (Chen et al., 2010)."""
    varied = np.diag(scatter) > 0
    scale = np.sqrt(np.diag(scatter)[varied])
    width = int(varied.sum())
    if width < 2:
        return 0.0
    squares = np.sum((scatter[np.ix_(varied, varied)] / np.outer(scale, scale)) ** 2)
    wanted = (1 - 2 / width) * squares + width**2
    return float(wanted / max((df_within + 1 - 2 / width) * (squares - width), wanted))
