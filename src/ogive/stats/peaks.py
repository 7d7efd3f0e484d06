"""Finds the valleys that part a distribution's peaks.

Every window of values gives bounds on its average density. A single peak cannot have a window
whose upper bound is below the lower bounds of windows on both sides of it. Narrow windows are
many, so their bounds are wider (the multiscale idea of Dümbgen and Walther, 2008).
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.summaries.slices import ROWS, SQUARED_WEIGHT, WEIGHT, Slices

FEWEST_VALUES = 10
FEWEST_DISTINCT = 4
_QUANTILE_CUTS = 40
_EVEN_CUTS = 24
_LEAST_PEAK = 0.01
_QUANTILES = np.linspace(0, 1, _QUANTILE_CUTS + 1).clip(_LEAST_PEAK / 4, 1 - _LEAST_PEAK / 4) + 1e-9
_EVEN_SHARES = np.linspace(0, 1, _EVEN_CUTS + 1)[1:-1]
_LEAST_MARGIN = 0.06  # On either bound, so a valley is a ninth deep however large the table.
_FEWEST_HEAPS = 4
_LEAST_HEAPED = 0.03
_BLUR = 0.2  # Of the interquartile range. Finer detail, such as prices that end in 99, is no group.


@dataclass(frozen=True)
class Valley:
    at: float
    depth: float
    """The share by which its density falls short of the lower of the peaks beside it."""


def find_valleys(slices: Slices, level: float) -> list[Valley]:
    """The valleys, in order. A unimodal distribution shows one with probability about `level`."""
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
        knots = slices.knots
        tied = slices.sums[:, 1::2]
        between = slices.sums[:, 2:-1:2]
        values = slices.values
        tied = tied[:, tied[ROWS] > 0]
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
    padded = np.concatenate([[np.inf] * 2, ties, [np.inf] * 2])
    left = padded[1:-3]
    right = padded[3:-1]
    with np.errstate(invalid="ignore"):
        sloped = _exceeds(left, padded[:-4], 1.5, 2) & _exceeds(right, padded[4:], 1.5, 2)
        return _exceeds(ties, np.maximum(left, right), 1.05, errors) & ~sloped


def _tame_spikes(values: Floats, ties: Floats) -> tuple[Floats, Floats]:
    """The ties with lone spikes cut down, and a width about each value that evens out heaps.

    A floor, a ceiling or a favourite value is not a group. Nor are the heaps on round numbers,
    among which rounder numbers may heap again.
    """
    ties = ties.copy()
    smoothing = np.zeros(len(values))
    ties[[0, -1]] = np.minimum(ties[[0, -1]], ties[[1, -2]])
    if not len(lone := _spikes(ties, 1.7).nonzero()[0]):
        return ties, smoothing
    spikes = np.flatnonzero(_spikes(ties))
    excess = ties[spikes] - np.maximum(ties[spikes - 1], ties[spikes + 1])
    if len(spikes) < _FEWEST_HEAPS or excess.sum() < _LEAST_HEAPED * ties.sum():
        nearby = np.diff(np.quantile(values, [0.25, 0.75]))[0] / 4
        for at in lone:
            near = np.abs(values - values[at]) <= nearby
            near[max(at - 3, 0) : at + 4] = True
            near[at] = False
            ties[at] = min(ties[at], ties[near].max())
        return ties, smoothing
    while len(spikes) >= _FEWEST_HEAPS:
        gaps = np.pad(np.diff(values[spikes]), 2, mode="reflect")
        period = np.median(np.lib.stride_tricks.sliding_window_view(gaps, 4), axis=1)
        smoothing = np.interp(values, values[spikes], 2 * period)
        spikes = spikes[_spikes(ties[spikes])]
    return ties, smoothing


def _reach(values: Floats, ties: Floats) -> tuple[Floats, Floats]:
    """The width that each value covers on each side: halfway to the next one as common.

    Across a gap it reaches no further than the whole step on its other side.
    """
    steps = np.zeros((2, len(values)))
    ranks = np.log2(ties).astype(int)
    least_peers = np.maximum(ranks - 4, 0)
    for least in np.bincount(least_peers).nonzero()[0]:
        peers = ranks >= least
        own = least_peers == least
        peers |= peers.sum() < 3
        ends = np.concatenate([[-np.inf], values[peers], [np.inf]])
        gaps = ends[1:] - ends[:-1]
        steps[0, own] = gaps[:-1][own[peers]]
        steps[1, own] = gaps[1:][own[peers]]
    return np.minimum(steps[0] / 2, steps[1]), np.minimum(steps[1] / 2, steps[0])


@dataclass(frozen=True)
class _Windows:
    """The stretch between each two cuts, which are numbered `first` and `last`."""

    cuts: Floats
    first: Integers
    last: Integers
    share: Floats
    width: Floats
    unit: Floats
    """The share that one independent observation carries there."""
    blur: float
    whole: float
    """The share of the sample that these windows cover. Other shares are of that part."""

    @classmethod
    def of(cls, boxes: _Boxes) -> "_Windows":
        whole = float(boxes.weight.sum())
        centres = boxes.centres
        weight = boxes.weight / whole
        squared = boxes.squared_weight / whole**2
        picks = weight.cumsum()[:-1].searchsorted(_QUANTILES)
        iqr = centres[picks[3 * _QUANTILE_CUTS // 4]] - centres[picks[_QUANTILE_CUTS // 4]]
        widths = np.maximum(boxes.widths, _BLUR * iqr + np.abs(np.spacing(centres)))
        lower, upper = centres - widths / 2, centres + widths / 2
        low = lower[picks[0]]
        high = upper[picks[-1]]
        # Even cuts move to the ends of any empty stretch that they fall in.
        after = centres[1:-1].searchsorted(low + (high - low) * _EVEN_SHARES) + 1
        cuts = np.unique(np.concatenate([lower[picks], lower[after], upper[after - 1], [high]]))
        passed = np.subtract.outer(cuts, lower)
        passed /= widths
        passed.clip(0, 1, out=passed)
        first, last = np.less.outer(cuts, cuts).nonzero()
        share, squares, width = (
            reached[last] - reached[first] for reached in (passed @ weight, passed @ squared, cuts)
        )
        unit = np.maximum(squares / np.maximum(share, 1e-9), squared.sum())
        return cls(cuts, first, last, np.maximum(share, 0), width, unit, _BLUR * iqr, whole)

    @np.errstate(all="ignore")
    def surest_valley(self, allowance: float) -> Valley | None:
        share = self.share
        width = self.width
        density = self.share / self.width
        tall = ((share * self.whole >= _LEAST_PEAK) & (share > 3.5 * self.unit)).nonzero()[0]
        lower = self._bound(tall, share[tall], -1, allowance)
        lower = np.minimum(lower, density[tall] * (1 - _LEAST_MARGIN))
        before, after = np.zeros((2, len(self.cuts)))
        np.maximum.at(before, self.last[tall], lower)
        np.maximum.at(after, self.first[tall], lower)
        before = np.maximum.accumulate(before)
        after = np.maximum.accumulate(after[::-1])[::-1]
        beside = np.minimum(before[self.first], after[self.last])
        size = np.maximum(share, width / (self.cuts[-1] - self.cuts[0]))
        least = density * (1 + _LEAST_MARGIN)
        if not len(low := ((size >= 2 * _LEAST_PEAK) & (least < beside)).nonzero()[0]):
            return None
        clearance = beside[low] / np.maximum(self._bound(low, size[low], 1, allowance), least[low])
        if not (best := clearance.max()) > 1:
            return None
        at = low[(clearance >= best * (1 - 1e-9)).argmax()]
        first = self.first[at]
        last = self.last[at]
        sides = self.last[tall] <= first, self.first[tall] >= last
        height = min(density[tall[side][lower[side].argmax()]] for side in sides)
        return Valley(
            float(self.cuts[first] / 2 + self.cuts[last] / 2), float(1 - density[at] / height)
        )

    def _bound(self, which: Integers, size: Floats, side: int, allowance: float) -> Floats:
        """Poisson bounds on these windows' densities: from below at -1, and from above at 1."""
        width = self.width[which]
        # Blurring steadies a window's count, the more so the narrower the window.
        ratio = width / self.blur
        unit = self.unit[which] * (1 - 1 / (3 * np.maximum(ratio, 1)))
        count = self.share[which] / unit + (side > 0)
        least = allowance + (0.1 * (ratio - 2)).clip(0, 0.4)
        errors = np.maximum(least + 1.4 * np.sqrt(-2 * np.log(np.minimum(size, 1))), 0)
        # Wilson and Hilferty's (1931) approximation to the gamma distribution's quantiles.
        root = 1 - 1 / (9 * count) + side * errors / (3 * np.sqrt(count))
        return count * root * root * root * unit / width
