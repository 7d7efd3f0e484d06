"""Finds the valleys that part a distribution's peaks.

Every window of values gives bounds on its average density. A single peak cannot have a window
whose upper bound is below the lower bounds of windows on both sides of it. Narrow windows are
many, so their bounds are wider (the multiscale idea of Dümbgen and Walther, 2008).
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.slices import ROWS, SQUARED_WEIGHT, WEIGHT, Slices

FEWEST_VALUES, FEWEST_DISTINCT = 10, 4
_QUANTILE_CUTS, _EVEN_CUTS = 40, 24
_LEAST_PEAK = 0.01
_LEAST_MARGIN = 0.06  # On either bound, so a valley is a ninth deep however large the table.
_FEWEST_HEAPS, _LEAST_HEAPED = 4, 0.03
_BLUR = 0.2  # Of the interquartile range. Finer detail, such as prices that end in 99, is no group.


@dataclass(frozen=True)
class Valley:
    at: float
    depth: float
    """The share by which its density falls short of the lower of the peaks beside it."""


def find_valleys(slices: Slices, level: float) -> list[Valley]:
    """Rising valleys. A law with one peak shows any with a chance of about `level` at most."""
    if slices.n < FEWEST_VALUES or len(slices.values) < FEWEST_DISTINCT:
        return []
    # Fitted to simulations of a peak beside a flat shelf, which is hardest to tell from two peaks.
    allowance = -1.27 - 0.45 * NormalDist().inv_cdf(level)
    boxes = _Boxes.of(slices)
    return _confirmed(boxes, _split(boxes, allowance), allowance)


def _confirmed(boxes: "_Boxes", valleys: list[Valley], allowance: float) -> list[Valley]:
    """Seek each valley again between its neighbours: a rough cut can leave a flank as a peak."""
    if len(valleys) < 2:
        return valleys
    kept: list[Valley] = []
    for end in [*(valley.at for valley in valleys[1:]), np.inf]:
        start, stop = boxes.centres.searchsorted([kept[-1].at if kept else -np.inf, end])
        kept += filter(None, [_surest(boxes[start:stop], allowance)])
    return kept or valleys[:1]


def _surest(boxes: "_Boxes", allowance: float) -> Valley | None:
    if len(boxes.weight) < FEWEST_DISTINCT:
        return None
    valley = _Windows.of(boxes).surest_valley(allowance)
    return valley if valley and boxes.centres[0] < valley.at < boxes.centres[-1] else None


def _split(boxes: "_Boxes", allowance: float) -> list[Valley]:
    """The surest valley, and then those on either side of it, each side on its own scale."""
    if (valley := _surest(boxes, allowance)) is None:
        return []
    at = int(boxes.centres.searchsorted(valley.at))
    before, after = (_split(boxes[side], allowance) for side in (slice(at), slice(at, None)))
    return [*before, valley, *after]


@dataclass(frozen=True)
class _Boxes:
    """The distribution as weights spread evenly over stretches, which undoes rounding."""

    centres: Floats
    widths: Floats
    weight: Floats
    """Shares of the whole sample."""
    squared_weight: Floats

    def __getitem__(self, part: slice) -> "_Boxes":
        return _Boxes(*(field[part] for field in vars(self).values()))

    @classmethod
    def of(cls, slices: Slices) -> "_Boxes":
        knots, tied, between = slices.knots, slices.sums[:, 1::2], slices.sums[:, 2:-1:2]
        values, tied = slices.values, tied[:, tied[ROWS] > 0]
        ties, smoothing = _tame_spikes(values, tied[ROWS])
        below, above = _reach(values, ties)
        filled = between[ROWS] > 0
        lower = np.append(values - below, knots[:-1][filled])
        upper = np.append(values + above, knots[1:][filled])
        centres = lower / 2 + upper / 2
        widths = np.maximum(upper - lower, np.interp(centres, values, smoothing))
        order = np.argsort(centres, kind="stable")
        sums = np.hstack([tied * (ties / tied[ROWS]), between[:, filled]])[:, order]
        total = sums[WEIGHT].sum()
        squares = sums[SQUARED_WEIGHT] / total / total
        return cls(centres[order], widths[order], sums[WEIGHT] / total, squares)


def _exceeds(count: Floats, other: Floats, ratio: float, errors: float) -> Flags:
    return (count > ratio * other) & (count - other > errors * np.sqrt(count + other))


def _spikes(ties: Floats, errors: float = 2.5) -> Flags:
    """Values far commoner than both neighbours, unless they top a rounded peak's two slopes."""
    padded = np.pad(ties, 2, constant_values=np.inf)
    left, right = padded[1:-3], padded[3:-1]
    with np.errstate(invalid="ignore"):
        sloped = _exceeds(left, padded[:-4], 1.5, 2) & _exceeds(right, padded[4:], 1.5, 2)
        return _exceeds(ties, np.maximum(left, right), 1.05, errors) & ~sloped


def _tame_spikes(values: Floats, ties: Floats) -> tuple[Floats, Floats]:
    """The ties with lone spikes cut down, and a width about each value that evens out heaps.

    A floor, a ceiling or a favourite value is not a group. Nor are the heaps on round numbers,
    among which rounder numbers may heap again.
    """
    ties, smoothing = ties.copy(), np.zeros(len(values))
    ties[[0, -1]] = np.minimum(ties[[0, -1]], ties[[1, -2]])
    spikes = np.flatnonzero(_spikes(ties))
    excess = ties[spikes] - np.maximum(ties[spikes - 1], ties[spikes + 1])
    if len(spikes) < _FEWEST_HEAPS or excess.sum() < _LEAST_HEAPED * ties.sum():
        nearby = np.diff(np.quantile(values, [0.25, 0.75]))[0] / 4
        for at in np.flatnonzero(_spikes(ties, 1.7)):
            near = np.abs(values - values[at]) <= nearby
            near[max(at - 3, 0) : at + 4], near[at] = True, False
            ties[at] = min(ties[at], ties[near].max())
        return ties, smoothing
    while len(spikes) >= _FEWEST_HEAPS:
        gaps = np.pad(np.diff(values[spikes]), 2, mode="reflect")
        period = np.median(np.lib.stride_tricks.sliding_window_view(gaps, 4), axis=1)
        smoothing = np.interp(values, values[spikes], 2 * period)
        spikes = spikes[_spikes(ties[spikes])]
    return ties, smoothing


def _reach(values: Floats, ties: Floats) -> tuple[Floats, Floats]:
    """How far each value stands for those below and above it: halfway to the next of like count.

    Across a gap it reaches no further than the whole step on its other side.
    """
    steps = np.zeros((2, len(values)))
    ranks = np.log2(ties).astype(int)
    for rank in np.unique(ranks):
        peers = ranks >= rank - 4
        peers |= peers.sum() < 3
        gaps = np.diff(values[peers], prepend=-np.inf, append=np.inf)
        steps[:, ranks == rank] = np.array([gaps[:-1], gaps[1:]])[:, ranks[peers] == rank]
    return np.minimum(steps[0] / 2, steps[1]), np.minimum(steps[1] / 2, steps[0])


@dataclass(frozen=True)
class _Windows:
    """Entry [i, j] of each matrix is of the window from cut i to cut j."""

    cuts: Floats
    share: Floats
    width: Floats
    unit: Floats
    """The share that one independent observation carries there."""
    blur: float
    whole: float
    """The share of the sample that these windows cover. Other shares are of that part."""

    @classmethod
    def of(cls, boxes: _Boxes) -> "_Windows":
        whole, centres = float(boxes.weight.sum()), boxes.centres
        weight, squared = boxes.weight / whole, boxes.squared_weight / whole**2
        shares = np.linspace(0, 1, _QUANTILE_CUTS + 1)
        shares[[0, -1]] = _LEAST_PEAK / 4, 1 - _LEAST_PEAK / 4
        picks = np.cumsum(weight)[:-1].searchsorted(shares + 1e-9)
        iqr = centres[picks[3 * _QUANTILE_CUTS // 4]] - centres[picks[_QUANTILE_CUTS // 4]]
        widths = np.maximum(boxes.widths, _BLUR * iqr + np.abs(np.spacing(centres)))
        lower, upper = centres - widths / 2, centres + widths / 2
        low, high = lower[picks[0]], upper[picks[-1]]
        # Even cuts move to the ends of any empty stretch that they fall in.
        after = centres.searchsorted(np.linspace(low, high, _EVEN_CUTS + 1)[1:-1])
        after = np.clip(after, 1, len(centres) - 1)
        cuts = np.unique([*lower[picks], *lower[after], *upper[after - 1], high])
        passed = np.clip((cuts[:, None] - lower) / widths, 0, 1)
        share, squares, width = (
            reached[None, :] - reached[:, None]
            for reached in (passed @ weight, passed @ squared, cuts)
        )
        unit = np.maximum(squares / np.maximum(share, 1e-9), squared.sum())
        return cls(cuts, np.maximum(share, 0), width, unit, _BLUR * iqr, whole)

    def surest_valley(self, allowance: float) -> Valley | None:
        lower, upper = self._bounds(allowance)
        before = np.maximum.accumulate(lower.max(axis=0))
        after = np.maximum.accumulate(lower.max(axis=1)[::-1])[::-1]
        clearance = np.minimum(before[:, None], after[None, :]) / upper
        if not clearance.max() > 1:
            return None
        first, last = np.argwhere(clearance >= clearance.max() * (1 - 1e-9))[0]
        heights = [
            self.share[side].flat[best] / self.width[side].flat[best]
            for side in (np.s_[:, : first + 1], np.s_[last:, :])
            for best in [lower[side].argmax()]
        ]
        depth = 1 - self.share[first, last] / self.width[first, last] / min(heights)
        return Valley(float(self.cuts[first] / 2 + self.cuts[last] / 2), float(depth))

    @np.errstate(all="ignore")
    def _bounds(self, allowance: float) -> tuple[Floats, Floats]:
        """Poisson bounds on each window's density; 0 and infinity where it is too small."""
        size = np.maximum(self.share, self.width / self.width.max())
        # Blurring steadies a window's count, the more so the narrower the window.
        ratio = self.width / self.blur
        unit = self.unit * np.where(ratio > 1, 1 - 1 / (3 * ratio), 2 / 3)
        count = self.share / unit
        least = allowance + np.clip(0.1 * (ratio - 2), 0, 0.4)

        def bound(count: Floats, size: Floats, side: int) -> Floats:
            errors = np.maximum(least + 1.4 * np.sqrt(-2 * np.log(np.minimum(size, 1))), 0)
            # Wilson and Hilferty's (1931) approximation to the gamma law's quantiles.
            root = 1 - 1 / (9 * count) + side * errors / (3 * np.sqrt(count))
            return count * root * root * root * unit

        lower = np.minimum(bound(count, self.share, -1), self.share * (1 - _LEAST_MARGIN))
        upper = np.maximum(bound(count + 1, size, 1), self.share * (1 + _LEAST_MARGIN))
        peak = (
            (self.share * self.whole >= _LEAST_PEAK)
            & (self.share > 3.5 * self.unit)
            & (self.width > 0)
        )
        valley = (size >= 2 * _LEAST_PEAK) & (self.width > 0)
        return np.where(peak, lower / self.width, 0), np.where(valley, upper / self.width, np.inf)
