"""Least squares from matrices of cross-products, in floats or in double-double.

A matrix here holds the weighted sums of products of a constant, the predictors and the response, in
that order, each taken about a centre. The first axis of every array runs over separate fits.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ogive.caching import cached_property
from ogive.summaries.comoments import CoMoments
from ogive.summaries.double_double import DoubleDouble, rounded
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.random import uniforms

Gram = Any
"""Floats or DoubleDouble."""

_EPSILON = 2.0**-53
# What is left of a column after regressing it on those before, as a share of the sizes of the
# parts that cancelled, below which the arithmetic, or the data's last digits, make it 0.
_FLOAT_NOISE = 1e-7
_WIDE_NOISE = 2e-15
_DATA_NOISE = 1e-14


def gram_of(summary: CoMoments, centre: Floats) -> Floats:
    """The summary's cross-products about `centre`, with a constant in front."""
    fits, width = centre.shape
    gaps = np.ones((fits, width + 1))
    gaps[:, 1:] = (summary.anchor - centre) + summary.offset
    gram = (gaps * summary.weight[:, None])[:, :, None] * gaps[:, None, :]
    gram[:, 1:, 1:] += summary.scatter
    return gram


def restricted(gram: Gram, used: Flags) -> Gram:
    """With zeros for the columns that a fit does not use."""
    return gram if used.all() else gram * (used[:, :, None] & used[:, None, :])


@dataclass(frozen=True)
class Solution:
    """Each column in turn made orthogonal to those before it. The response is the last."""

    relations: Floats
    """Row k combines the columns into what is left of column k. It has 1 on the diagonal."""
    pivots: Floats
    """The sum of squares left of each column: 0 for one that those before it determine."""
    origins: Floats
    """Each relation's value where all the columns, before centring, are 0."""
    overlaps: Floats
    """The product of the response with what is left of each column."""
    sizes: Floats
    """Each column's root sum of squares about its centre."""

    @classmethod
    def of(cls, gram: Gram, centre: Floats, measured: Flags) -> Self:
        """Solve every fit.

        Args:
            gram: The cross-products.
            centre: What was taken from each column, with 0 for the constant.
            measured: The columns whose last digits may be rounding. Powers and products are exact.
        """
        fits, size, _ = gram.shape
        wide = isinstance(gram, DoubleDouble)
        work: Gram = (DoubleDouble.zeros if wide else np.zeros)((fits, size, 2 * size + 1))
        work[:, :, :size] = gram
        work[:, :, size:-1] = np.eye(size)
        work[:, :, -1] = -centre
        work[:, 0, -1] = 1.0
        sizes = np.sqrt(np.maximum(rounded(gram).diagonal(0, 1, 2), 0))
        noise = sizes * (_WIDE_NOISE if wide else _FLOAT_NOISE)
        raw = np.hypot(sizes, centre * sizes[:, :1]) * _DATA_NOISE
        elimination = _Elimination(work, noise, np.minimum(raw, 1e-4 * sizes), measured)
        if wide or not elimination.run_whole():
            elimination.run(0, size)
        done = rounded(work)
        return cls(
            done[:, :, size:-1], elimination.pivots, done[:, :, -1], done[:, :, size - 1], sizes
        )

    @cached_property
    def kept(self) -> Flags:
        """Whether each coefficient could be estimated, the constant's first."""
        return self.pivots[:, :-1] > 0

    @property
    def line(self) -> Floats:
        """The combination of the centred columns that gives the residual."""
        return self.relations[:, -1]

    @property
    def estimates(self) -> Floats:
        """The intercept and the slopes, with 0 for those not kept."""
        return 0.0 - np.column_stack([self.origins[:, -1], self.line[:, 1:-1]])

    @property
    def unexplained(self) -> Floats:
        return self.pivots[:, -1]

    @cached_property
    def _norms(self) -> Floats:
        return np.sqrt(np.where(self.kept, self.pivots[:, :-1], np.inf))

    @cached_property
    def root(self) -> Floats:
        """T, which makes the centred columns orthonormal: T'T inverts their cross-products."""
        return self.relations[:, :-1, :-1] / self._norms[:, :, None]

    @cached_property
    def loadings(self) -> Floats:
        """Takes coefficients of the orthonormal columns (rows) to `estimates` (columns)."""
        loadings = self.root.copy()
        loadings[:, :, 0] = self.origins[:, :-1] / self._norms
        return loadings

    @cached_property
    def effects(self) -> Floats:
        """The coefficients of the orthonormal columns. Their squares are sums explained."""
        return self.overlaps[:, :-1] / self._norms

    def shares(self) -> Floats:
        """How large a part each column plays in each relation, from 0 to 1."""
        parts = np.abs(self.relations) * self.sizes[:, None, :]
        return parts / np.maximum(parts.max(axis=2, keepdims=True), np.finfo(float).tiny)

    def ties(self, used: Flags, centre: Floats, weight: Floats) -> Floats | None:
        """A combination of the centred columns that is within ±1 for a row that obeys the relations
        which determine the columns that were `used` but not kept, and far outside for one that
        breaks any. None if all were kept."""
        if not (lost := used[:, :-1] & ~self.kept).any():
            return None
        relations = self.relations[:, :-1, :-1]
        spreads = self.sizes[:, :-1] / np.sqrt(weight)[:, None]
        slack = np.abs(relations) @ (1e-5 * spreads + 1e-12 * np.abs(centre[:, :-1]))[:, :, None]
        # Unrelated multiples, so that two breaches do not cancel.
        multiples = lost * (1 + uniforms(0, np.arange(lost.shape[1]))) / 2
        return np.einsum("gk,gkj->gj", multiples / np.maximum(slack[:, :, 0], 1e-150), relations)

    @np.errstate(all="ignore")
    def relative_error(self, numbers: Flags, centre: Floats, df: Floats | None = None) -> float:
        """A first-order estimate of what solving in floats has cost the worst fit.

        Args:
            numbers: The columns that are not indicators. A dependence among indicators is exact.
            centre: As given to `of`.
            df: With these, each coefficient's error is judged against its own size or standard
                error; without, against the response's unexplained variation.
        """
        dependent = ~self.kept & (self.sizes[:, :-1] > 0)
        if dependent.any() and (self.shares()[:, :-1][dependent] > 1e-6)[:, numbers].any():
            return np.inf
        loadings = self.loadings
        inflation = ((self.root * self.sizes[:, None, :-1]) ** 2).sum(axis=(1, 2))
        reach = ((self.line * self.sizes) ** 2).sum(axis=1)
        errors = [inflation, np.where(reach > 0, reach / self.unexplained, 0)]
        if df is not None:
            unit_errors = np.sqrt((loadings**2).sum(axis=1))
            slips = np.sqrt(inflation * reach)[:, None] * unit_errors
            slips[:, 0] += np.abs(self.line * centre).sum(axis=1)
            spread = np.sqrt(self.unexplained / np.maximum(df, 1))[:, None]
            scales = np.maximum(np.abs(self.estimates), unit_errors * spread)
            errors.append(np.where(self.kept & (scales > 0), slips / scales, 0))
        return _EPSILON * max(float(error.max()) for error in errors)


class _Elimination:
    """Gaussian elimination of [gram | identity | origin], by halves so that BLAS does the work."""

    def __init__(self, work: Gram, noise: Floats, data_noise: Floats, measured: Flags) -> None:
        self.work = work
        self.noise = noise
        self.data_noise = data_noise
        self.measured = measured
        self.size = noise.shape[1]
        self.pivots = np.zeros(noise.shape)

    def run_whole(self) -> bool:
        """The same by Cholesky's factor, if no column turns out to be determined by the others."""
        try:
            upper = np.linalg.cholesky(self.work[:, :, : self.size], upper=True)
        except np.linalg.LinAlgError:
            return False
        roots = upper.diagonal(0, 1, 2)
        relations = np.linalg.inv(upper / roots[:, :, None]).mT
        if not (
            roots > np.matvec(np.abs(relations), np.maximum(self.noise, self.data_noise))
        ).all():
            return False
        self.work[:, :, self.size :] = relations @ self.work[:, :, self.size :]
        self.work[:, :, self.size - 1] = upper[:, :, -1] * roots
        self.pivots = roots**2
        return True

    def run(self, start: int, stop: int) -> None:
        if stop - start == 1:
            self.pivots[:, start] = self._pivot(start)
            return
        middle = (start + stop) // 2
        work = self.work
        self.run(start, middle)
        pivots = self.pivots[:, start:middle, None]
        done = work[:, start:middle, middle:]
        if isinstance(work, DoubleDouble):
            # Double-double products are exact relative to the largest entry, so even the rows out.
            scale = np.ldexp(1.0, -(np.frexp(pivots)[1] // 2)) * (pivots > 0)
            rows = np.arange(start, middle)
            diagonal = work[:, rows, rows][:, :, None] * scale**2 + 1.0 * (pivots == 0)
            done = DoubleDouble(done.high * scale, done.low * scale)
        else:
            diagonal = np.where(pivots > 0, pivots, np.inf)
        work[:, middle:stop, middle:] -= (done[:, :, : stop - middle] / diagonal).mT @ done
        self.run(middle, stop)

    def _pivot(self, at: int) -> Floats:
        row = rounded(self.work)[:, at]
        relation = np.abs(row[:, self.size : -1])
        noise = np.maximum(self.noise, self.data_noise) if self.measured[at] else self.noise
        return np.where(row[:, at] > np.vecdot(relation, noise) ** 2, row[:, at], 0.0)
