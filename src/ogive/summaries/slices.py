"""A distribution cut finely at knots drawn from its own values, so that no scale is assumed."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive import thresholds
from ogive.summaries.kernel import Codes, Floats, kernel

ROWS, WEIGHT, SQUARED_WEIGHT, OFFSETS, SQUARED_OFFSETS = range(5)
_MOST_KNOTS = 1024
_CHUNK = 512
_HALF_GRID = 8192


@np.errstate(over="ignore")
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
    knots = np.concatenate([knots, middles, knots[0] - beyond, knots[-1] + beyond])
    return np.unique(knots[np.isfinite(knots)])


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
        return cls(knots, _add_up(values, weights, _passed(values, knots), knots, _unit(knots)).T)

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
        offset = sums[OFFSETS] / weight
        unit = _unit(self.knots)
        sd = unit * np.sqrt(np.maximum(sums[SQUARED_OFFSETS] / weight - offset**2, 0))
        mean = (self.knots[np.maximum(filled - 1, 0) // 2] - origin) + offset * unit
        wide = sd > 0
        shares = np.where(wide, weight / 2, weight)
        return np.append(mean - sd, (mean + sd)[wide]), np.append(shares, shares[wide])


def _unit(knots: Floats) -> float:
    """A power of two in which squared offsets neither overflow nor vanish."""
    return math.ldexp(0.5, math.frexp(max(-knots[0], knots[-1], 1e-300))[1])


def _passed(values: Floats, knots: Floats) -> Codes:
    """How many knots are at or below each finite value."""
    if len(values) < thresholds.LARGE_CALL:
        return knots.searchsorted(values, "right").astype(np.int32)
    # The grid is finest over the middle of the values. Any grid gives the same answer.
    sample = values[:: len(values) // 200]
    sample = np.sort(np.append(sample[np.isfinite(sample)], 0.0))
    low, centre, high = sample[len(sample) * np.array([1, 5, 9]) // 10].tolist()
    scale = 1 / max(high / 2 - low / 2, 1e-300)
    return _look_up(values, np.append(knots, np.nan), centre, scale)


@kernel()
def _place(values: Floats, centre: float, scale: float, cells: Codes) -> None:
    """Cells that widen away from the centre, so that any tail fits. NaN is in the first."""
    half = np.float32(_HALF_GRID)
    for row in range(values.size):
        distance = np.float32((values[row] - centre) * scale)
        reach = half - half / (np.float32(1) + abs(distance))
        place = half + (reach if distance > 0 else -reach)
        cells[row] = np.int32(place if place > 0 else np.float32(0))


@kernel()
def _look_up(values: Floats, knots: Floats, centre: float, scale: float) -> Codes:
    """A cell tells how many knots come before it, and seldom holds two. The last knot is NaN."""
    passed, cells = np.empty(values.size, np.int32), np.empty(knots.size - 1, np.int32)
    _place(knots[:-1], centre, scale, cells)
    before = np.empty(2 * _HALF_GRID + 1, np.uint16)
    count = 0
    for cell in range(before.size):
        while count < cells.size and cells[count] < cell:
            count += 1
        before[cell] = count
    for start in range(0, values.size, _CHUNK):
        chunk = values[start : start + _CHUNK]
        found = passed[start : start + _CHUNK]
        _place(chunk, centre, scale, found)
        for row in range(chunk.size):
            at = np.uint64(before[np.uint32(found[row])])
            at += np.uint64(chunk[row] >= knots[at])
            found[row] = at
            if chunk[row] >= knots[at]:
                found[row] = _search(knots, chunk[row])
    return passed


@kernel()
def _search(knots: Floats, value: float) -> int:
    """How many knots are at or below a value. NumPy's own search is slow to compile."""
    low = 0
    high = knots.size
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if knots[middle] <= value else (low, middle)
    return low


@kernel()
def _add_up(
    values: Floats, weights: Floats | None, passed: Codes, knots: Floats, unit: float
) -> Floats:
    """A row of sums per slice, given how many knots are at or below each value."""
    sums = np.zeros((2 * knots.size + 1, 5))
    scale = 1 / unit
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
