"""A distribution cut finely at knots drawn from its own values, so that no scale is assumed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Floats

ROWS, WEIGHT, SQUARED_WEIGHT, OFFSETS, SQUARED_OFFSETS = range(5)
_MOST_KNOTS = 1024


def choose_knots(sample: Floats, whole: bool) -> Floats:
    """Every distinct value if the sample is `whole`; otherwise knots that also suit the rest."""
    knots = np.unique(sample)
    if whole or not len(knots):
        return knots
    if len(knots) > _MOST_KNOTS:
        knots = np.unique([*np.sort(sample)[:: len(sample) // _MOST_KNOTS], knots[-1]])
    # Halving each gap keeps a slice from holding the tails of two distant clusters.
    middles = knots[:-1] / 2 + knots[1:] / 2
    beyond = (knots[-1] - knots[0] or 1.0) * 2.0 ** np.arange(-8, 32)
    return np.unique(np.concatenate([knots, middles, knots[0] - beyond, knots[-1] + beyond]))


@dataclass(frozen=True)
class Slices:
    """A mergeable summary of one sample.

    Odd slices hold the values equal to a knot; even ones, those between knots or beyond them.
    Offsets are from the knot at the slice's lower end, or else from the first.
    """

    knots: Floats
    sums: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, knots: Floats) -> Self:
        """Summarise the finite values."""
        sums = np.zeros((5, 2 * len(knots) + 1))
        if not len(knots):
            return cls(knots, sums)
        if weights is None:
            values = np.sort(values)
        else:
            order = np.argsort(np.fmin(values, np.inf))  # The vectorised sort gives up on NaN.
            values, weights = np.fmin(values[order], np.inf), weights[order]
        finite = slice(values.searchsorted(-np.inf, "right"), values.searchsorted(np.inf))
        values = values[finite]
        cuts = np.column_stack([values.searchsorted(knots), values.searchsorted(knots, "right")])
        sizes = np.diff(cuts.ravel(), prepend=0, append=len(values))
        filled = sizes > 0
        starts = (np.cumsum(sizes) - sizes)[filled]
        sums[[ROWS, WEIGHT, SQUARED_WEIGHT]] = sizes
        values -= np.repeat(_origins(knots), sizes)
        values /= _unit(knots)
        terms = {OFFSETS: values}
        if weights is not None:
            weights = weights[finite]
            terms = {WEIGHT: weights, SQUARED_WEIGHT: weights**2, OFFSETS: weights * values}
        for field, term in (terms | {SQUARED_OFFSETS: terms[OFFSETS] * values}).items():
            sums[field, filled] = np.add.reduceat(term, starts)
        return cls(knots, sums)

    def merge(self, other: Self) -> Self:
        return type(self)(self.knots, self.sums + other.sums)

    def counted(self) -> Self:
        """The same, where each unit of weight is an observation."""
        sums = self.sums.copy()
        sums[[ROWS, SQUARED_WEIGHT]] = sums[WEIGHT]
        return type(self)(self.knots, sums)

    @property
    def n(self) -> float:
        return float(self.sums[ROWS].sum())

    @property
    def filled(self) -> int:
        """The slices that have values: as many as the distinct values, if those are few."""
        return int(np.count_nonzero(self.sums[ROWS]))

    @property
    def values(self) -> Floats:
        """The knots that are values of the data."""
        return self.knots[self.sums[ROWS, 1::2] > 0]

    def points(self, origin: float) -> tuple[Floats, Floats]:
        """Weighted points, measured from `origin`, with each slice's weight, mean and variance."""
        filled = self.sums[ROWS] > 0
        sums = self.sums[:, filled]
        weight = sums[WEIGHT]
        offset, unit = sums[OFFSETS] / weight, _unit(self.knots)
        sd = unit * np.sqrt(np.maximum(sums[SQUARED_OFFSETS] / weight - offset**2, 0))
        mean = (_origins(self.knots)[filled] - origin) + offset * unit
        wide = sd > 0
        shares = np.where(wide, weight / 2, weight)
        return np.append(mean - sd, (mean + sd)[wide]), np.append(shares, shares[wide])


def _unit(knots: Floats) -> float:
    """A power of two in which squared offsets neither overflow nor vanish."""
    return float(np.ldexp(0.5, np.frexp(np.abs(knots).max())[1]))


def _origins(knots: Floats) -> Floats:
    return np.append(knots[:1], np.repeat(knots, 2))
