"""Sorted values per group, and the exact order statistics read from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.caching import cached_property
from ogive.summaries.kernel import REORDER, Floats, Integers, kernel
from ogive.summaries.runs import Layout, Runs

_LARGEST = float(np.finfo(np.float64).max)
TIE_TOLERANCE = 1e-12
"""Sums of weights this close, as a share of the total, count as equal."""

# Hyndman and Fan's (1996) alpha and beta for the methods that interpolate.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0.0, 1.0),
    "hazen": (0.5, 0.5),
    "weibull": (0.0, 0.0),
    "linear": (1.0, 1.0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
WEIGHTED_METHODS = ("averaged_inverted_cdf", "inverted_cdf")
QUANTILE_METHODS = (
    *_PLOTTING_POSITIONS,
    *WEIGHTED_METHODS,
    *("closest_observation", "lower", "higher", "midpoint", "nearest"),
)


@dataclass(frozen=True)
class Ordered:
    """Group g's finite values, rising, are `values[starts[g]:stops[g]]`.

    An entry with a weight stands for that many values, or with `relative` for that much weight.
    Statistics are arrays over groups, NaN where undefined.
    """

    values: Floats
    weights: Floats | None
    starts: Integers
    stops: Integers
    relative: bool = False
    infinite: Integers | None = None

    @classmethod
    def of(cls, runs: Runs, layout: Layout, relative: bool = False, spare: bool = False) -> Self:
        """Sort runs that a padded layout arranged: in place, if they are a copy or `spare`."""
        values = runs.values if spare or layout.slots is not None else runs.values.copy()
        weights = None if runs.weights is None else np.empty_like(runs.weights)
        for start, stop, width in layout.shelves():
            shelf = values[start:stop].reshape(-1, width)
            if weights is not None and runs.weights is not None:
                _sort_weights(shelf, runs.weights[start:stop], weights[start:stop])
            shelf.sort(axis=1)
        starts = runs.starts.copy()
        stops = runs.stops.copy()
        infinite = np.empty(len(starts), np.int64)
        _drop_non_finite(values, starts, stops, infinite)
        return cls(values, weights, starts, stops, relative, infinite)

    @cached_property
    def cumulative(self) -> Floats:
        cumulative = np.empty_like(self.values)
        _accumulate(self.weights, self.starts, self.stops, cumulative)
        return cumulative

    @cached_property
    def weight(self) -> Floats:
        """Each group's total weight: its number of values, unless weights are relative."""
        if self.weights is None:
            return (self.stops - self.starts).astype(np.float64)
        return np.fmax(self._take(self.cumulative, self.stops[:, None] - 1)[:, 0], 0)

    def locate(self, positions: Floats) -> Integers:
        """The entry at each position along a group's weight; whole positions are ranks from 0."""
        if self.weights is not None:
            return _search(self.cumulative, self.starts, self.stops, positions)
        entries = self.starts[:, None] + positions.astype(np.int64)
        return np.minimum(np.maximum(entries, self.starts[:, None]), self.stops[:, None] - 1)

    def at(self, positions: Floats) -> Floats:
        return self._take(self.values, self.locate(positions))

    def _take(self, source: Floats, entries: Integers) -> Floats:
        if source.size == 0:
            return np.full(entries.shape, np.nan)
        taken = source.take(entries, mode="clip")
        taken[self.stops == self.starts] = np.nan
        return taken

    def quantiles(self, shares: Sequence[float], method: str | None = None) -> Floats:
        """A row per group, a column per share. Type 7 by default; type 2 for relative weights."""
        p = np.asarray(shares, np.float64)
        weight = self.weight[:, None]
        if self.relative:
            below = self.at((p - TIE_TOLERANCE) * weight)
            if method == "inverted_cdf":
                return below
            return _between(below, self.at((p + TIE_TOLERANCE) * weight), np.array(0.5))
        rank, fraction = quantile_ranks(weight, p, method or "linear")
        both = self.at(np.concatenate([rank, rank + 1], axis=1))
        return _between(both[:, : len(p)], both[:, len(p) :], fraction)

    def trimmed_mean(self, share: float = 0.1, count: int | None = None) -> Floats:
        """The mean without `count` values, or else `share` of them, at each end."""
        if count is not None:
            cut = np.full_like(self.weight, count)
        elif self.relative:
            cut = (share + (TIE_TOLERANCE if share else 0)) * self.weight
        else:
            cut = np.floor(_snapped(share * self.weight))
        if self.weights is None:
            whole = cut.astype(np.int64)
            means = np.full(len(whole), np.nan)
            _run_means(self.values, self.starts + whole, self.stops - whole, means)
            return means
        entries = self.locate(np.column_stack([cut, self.weight - cut]))
        if self.relative and count is None:
            cut = share * self.weight
            inner = (self.weight * (1 - share - TIE_TOLERANCE))[:, None]
            entries[:, 1:] = self.locate(inner) if share else entries[:, 1:]
        return _weighted_means(
            self.values, self.weights, self.cumulative, entries, cut, self.weight - cut
        )

    def modes(self) -> "Modes":
        """Every most frequent value, and the number of distinct ones. Needs all the values."""
        tolerance = TIE_TOLERANCE if self.relative else 0.0
        return Modes(*_modes(self.values, self.weights, self.starts, self.stops, tolerance))


@dataclass(frozen=True)
class Modes:
    """Group g has `ties[g]` consecutive entries in `values`, each of weight `weight[g]`."""

    values: Floats
    ties: Integers
    weight: Floats
    distinct: Integers

    def merge(self, other: "Modes", tolerance: float = 0.0) -> "Modes":
        """Combine the modes of two samples that have no value in common."""
        weight = np.maximum(self.weight, other.weight)
        groups = np.arange(len(weight))
        sides = [(side, side.weight >= weight * (1 - tolerance)) for side in (self, other)]
        values = np.concatenate([side.values[wins.repeat(side.ties)] for side, wins in sides])
        owners = np.concatenate([groups.repeat(side.ties * wins) for side, wins in sides])
        ties = np.bincount(owners, minlength=len(weight))
        order = np.lexsort([values, owners])
        return Modes(values[order], ties, weight, self.distinct + other.distinct)


def _sort_weights(shelf: Floats, weights: Floats, sorted_weights: Floats) -> None:
    """Order weights as their values will be, some rows at a time to bound the scratch space."""
    width = shelf.shape[1]
    step = max(1, 2**16 // width)
    for first in range(0, len(shelf), step):
        # NumPy's vectorised argsort gives up on NaN. Non-finite entries are dropped afterwards.
        order = np.argsort(np.fmin(shelf[first : first + step], np.inf), axis=1)
        order += np.arange(len(order))[:, None] * width
        part = slice(first * width, first * width + order.size)
        weights[part].take(order.ravel(), out=sorted_weights[part], mode="clip")


def _snapped(position: Floats) -> Floats:
    """0.29 * 100 is 28.999999999999996 in floating point, and should count as 29."""
    nearest = np.rint(position)
    return np.where(np.abs(position - nearest) <= 1e-15 * np.abs(nearest), nearest, position)


def quantile_ranks(n: Floats, p: Floats, method: str = "linear") -> tuple[Floats, Floats]:
    """Each quantile of n values as a rank from 0 and a fraction of the step to the next."""
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        position = _snapped(p * (n + (1 - alpha - beta)) + (alpha - 1))
    elif method == "inverted_cdf":
        position = np.ceil(_snapped(n * p)) - 1
    elif method == "averaged_inverted_cdf":
        reach = _snapped(n * p)
        position = (np.ceil(reach) - 1 + np.floor(reach)) / 2
    elif method == "closest_observation":
        position = np.rint(_snapped(2 * n * p) / 2) - 1
    else:
        exact = _snapped(2 * (n - 1) * p) / 2
        low = np.floor(exact)
        high = np.ceil(exact)
        choices = {"lower": low, "higher": high, "midpoint": (low + high) / 2}
        position = choices.get(method, np.rint(exact))
    position = np.maximum(np.minimum(position, n - 1), 0)
    rank = np.floor(position)
    return rank, position - rank


def _between(low: Floats, high: Floats, fraction: Floats) -> Floats:
    half_step = high / 2 - low / 2  # The whole step can overflow.
    nearer_high = fraction > 0.5
    return np.where(nearer_high, high, low) + half_step * (2 * (fraction - nearer_high))


@kernel()
def _end_of(values: Floats, start: int, stop: int, most: float) -> int:
    """Where the sorted values that are at most `most` end. NaN sorts last."""
    if start < stop and values[stop - 1] <= most:
        return stop
    while start < stop and values[start] <= most:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if values[middle] <= most else (start, middle)
    return start


@kernel(writes=("starts", "stops", "infinite"), work=lambda values, starts, *_: 8 * starts.size)
def _drop_non_finite(values: Floats, starts: Integers, stops: Integers, infinite: Integers) -> None:
    for group in range(starts.size):
        start = _end_of(values, starts[group], stops[group], -np.inf)
        stop = _end_of(values, start, stops[group], _LARGEST)
        infinite[group] = start - starts[group] + _end_of(values, stop, stops[group], np.inf) - stop
        starts[group] = start
        stops[group] = stop


@kernel(writes=("cumulative",))
def _accumulate(
    weights: Floats | None, starts: Integers, stops: Integers, cumulative: Floats
) -> None:
    """Running totals, with each addition's rounding error carried along (Knuth's two-sum)."""
    for group in range(starts.size):
        total = lost = 0.0
        for at in range(np.uint64(starts[group]), np.uint64(stops[group])):
            weight = 1.0 if weights is None else weights[at]
            grown = total + weight
            added = grown - total
            lost += (total - (grown - added)) + (weight - added)
            total = grown
            cumulative[at] = total + lost


@kernel()
def _search(cumulative: Floats, starts: Integers, stops: Integers, positions: Floats) -> Integers:
    entries = np.empty(positions.shape, np.int64)
    for group in range(starts.size):
        for which in range(positions.shape[1]):
            low = starts[group]
            high = stops[group] - 1
            while low < high:
                middle = (low + high) // 2
                if cumulative[middle] > positions[group, which]:
                    high = middle
                else:
                    low = middle + 1
            entries[group, which] = low
    return entries


@kernel()
def _deviation(value: float, centre: float) -> float:
    # Apart from its callers, so that their licence to reorder cannot split this subtraction.
    return value - centre


@kernel(fastmath=REORDER)
def _sum_about(values: Floats, weights: Floats | None, centre: float) -> float:
    total = 0.0
    for at in range(values.size):
        deviation = _deviation(values[at], centre)
        total += deviation if weights is None else deviation * weights[at]
    return total


@kernel(writes=("means",))
def _run_means(values: Floats, starts: Integers, stops: Integers, means: Floats) -> None:
    for group in range(starts.size):
        start, stop = starts[group], stops[group]
        if start < stop:
            centre = values[(start + stop) // 2]
            total = 0.0
            for first in range(start, stop, 2048):
                total += _sum_about(values[first : min(first + 2048, stop)], None, centre)
            means[group] = centre + total / (stop - start)


@kernel()
def _weighted_means(
    values: Floats,
    weights: Floats,
    cumulative: Floats,
    entries: Integers,
    lows: Floats,
    highs: Floats,
) -> Floats:
    """Means between two positions. The entries at the two ends count in part."""
    means = np.full(lows.size, np.nan)
    for group in range(lows.size):
        first, last = entries[group, 0], entries[group, 1]
        if lows[group] >= highs[group]:
            continue
        centre = values[(first + last) // 2]
        total = 0.0
        if first < last:
            total += (values[first] - centre) * (cumulative[first] - lows[group])
            total += (values[last] - centre) * (highs[group] - cumulative[last - 1])
        for start in range(first + 1, last, 2048):
            stop = min(start + 2048, last)
            total += _sum_about(values[start:stop], weights[start:stop], centre)
        means[group] = centre + total / (highs[group] - lows[group])
    return means


@kernel()
def _modes(
    values: Floats, weights: Floats | None, starts: Integers, stops: Integers, tolerance: float
) -> tuple[Floats, Integers, Floats, Integers]:
    modes = np.empty(values.size)
    ties, distinct = np.zeros(starts.size, np.int64), np.zeros(starts.size, np.int64)
    heaviest = np.zeros(starts.size)
    filled = 0
    for group in range(starts.size):
        first_mode = filled
        weight = 0.0
        for at in range(starts[group], stops[group]):
            weight += 1.0 if weights is None else weights[at]
            if at + 1 < stops[group] and values[at + 1] == values[at]:
                continue
            distinct[group] += 1
            if weight > heaviest[group] * (1 + tolerance):
                heaviest[group], filled = weight, first_mode
            if weight >= heaviest[group] * (1 - tolerance):
                modes[filled] = values[at]
                filled += 1
            weight = 0.0
        ties[group] = filled - first_mode
    return modes[:filled], ties, heaviest, distinct
