"""A distribution cut finely at knots drawn from its own values, so that no scale is assumed."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.bins import locate
from ogive.summaries.kernel import Codes, Floats, kernel

ROWS, WEIGHT, SQUARED_WEIGHT, OFFSETS, SQUARED_OFFSETS = range(5)
_MOST_KNOTS = 1024


def choose_knots(sample: Floats, whole: bool) -> Floats:
    """Every distinct value if the sample is `whole`; otherwise knots that also suit the rest."""
    knots = np.unique(sample)
    if whole or not len(knots):
        return knots
    if len(knots) > _MOST_KNOTS:
        knots = np.append(np.sort(sample)[:: len(sample) // _MOST_KNOTS], knots[-1])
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
        if not len(knots):
            return cls(knots, np.zeros((5, 1)))
        return cls(knots, _add_up(values, weights, locate(values, knots), knots, _unit(knots)).T)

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
        filled = self.sums[ROWS].nonzero()[0]
        sums = self.sums[:, filled]
        weight = sums[WEIGHT]
        offset, unit = sums[OFFSETS] / weight, _unit(self.knots)
        sd = unit * np.sqrt(np.maximum(sums[SQUARED_OFFSETS] / weight - offset**2, 0))
        mean = (self.knots[np.maximum(filled - 1, 0) // 2] - origin) + offset * unit
        wide = sd > 0
        shares = np.where(wide, weight / 2, weight)
        return np.append(mean - sd, (mean + sd)[wide]), np.append(shares, shares[wide])


def _unit(knots: Floats) -> float:
    """A power of two in which squared offsets neither overflow nor vanish."""
    return math.ldexp(0.5, math.frexp(max(-knots[0], knots[-1], 1e-300))[1])


@kernel()
def _add_up(
    values: Floats, weights: Floats | None, passed: Codes, knots: Floats, unit: float
) -> Floats:
    """A row of sums per slice, given how many knots are at or below each value."""
    sums, scale = np.zeros((2 * knots.size + 1, 5)), 1 / unit
    for row in range(values.size):
        if abs(values[row]) < np.inf:
            origin = knots[np.uint32(max(passed[row] - 1, 0))]
            at = np.uint32(2 * passed[row] - (values[row] == origin))
            offset = (values[row] - origin) * scale
            weight = 1.0 if weights is None else weights[row]
            sums[at, ROWS] += 1
            sums[at, WEIGHT] += weight
            sums[at, SQUARED_WEIGHT] += weight * weight
            sums[at, OFFSETS] += weight * offset
            sums[at, SQUARED_OFFSETS] += weight * offset * offset
    return sums
