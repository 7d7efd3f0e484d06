"""Draws from values or a distribution. A draw depends on the seed and its place, never on threads.

The generator is SplitMix64, as in `summaries.random`, here inside the loops that use it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.caching import cached_property
from ogive.summaries.kernel import REORDER, Flags, Floats, Integers, kernel

DRAWS_PER_BLOCK = 2**17
"""A block stays in the processor's cache between being drawn and being summarised."""
DRAWS_PER_TASK = 2**21
_FINE = 2**52
_MOST_FOR_HALF_WORDS = 2**18  # Up to here, 32 bits give each value its chance to 1 part in 16,000.
_SHELF_BITS = 12
_CELLS = 2**12
_TAIL_CELLS = 24


def stream(*seeds: int) -> np.uint64:
    """The key of an independent stream of draws."""
    key: np.uint64 = np.random.SeedSequence(seeds).generate_state(1, np.uint64)[0]
    return key


def blocks(trials: range, size: int, draws: int) -> list[range]:
    """Consecutive trials, cut so that each part has about this many draws."""
    step = max(draws // size, 1)
    return [trials[at : at + step] for at in range(0, len(trials), step)]


@dataclass(frozen=True)
class FinitePopulation:
    """Values, each with a count of its copies or a relative chance, or else all alike."""

    values: Floats
    weights: Floats | None = None
    counted: bool = False

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, counted: bool) -> "FinitePopulation":
        """A small counted urn is expanded, so that a seed draws what it would from the copies."""
        if counted and weights is not None and weights.sum() <= _MOST_FOR_HALF_WORDS:
            return cls(values.repeat(weights.astype(np.int64)))
        return cls(values, weights, counted)

    @cached_property
    def _reached(self) -> Floats:
        assert self.weights is not None
        reached = np.cumsum(self.weights)
        return reached if self.counted else reached / reached[-1] * _FINE

    @property
    def span(self) -> int:
        """The number of equally likely positions."""
        return len(self.values) if self.weights is None else int(self._reached[-1])

    def at(self, positions: Integers) -> Floats:
        if self.weights is None:
            return self.values[positions]
        return self.values[self._reached.searchsorted(positions, "right")]

    def draw(self, key: np.uint64, trials: range, size: int, replace: bool = True) -> Floats:
        """A row of values for each trial."""
        if replace and self._plain:
            drawn = np.empty(len(trials) * size)
            _draw_values(key, trials.start * size, self.values, drawn)
            return drawn.reshape(-1, size)
        return self.at(draw_positions(key, trials, size, self.span, replace))

    def summarise(self, key: np.uint64, trials: range, size: int, replace: bool = True) -> Floats:
        """`means_and_squares` of a sample for each trial."""
        if replace and self._plain:
            found = np.empty((2, len(trials)))
            _summarise_draws(key, trials.start * size, self.values, size, found)
            return found
        parts = blocks(trials, size, DRAWS_PER_BLOCK)
        return np.hstack([means_and_squares(self.draw(key, part, size, replace)) for part in parts])

    @property
    def _plain(self) -> bool:
        return self.weights is None and len(self.values) <= _MOST_FOR_HALF_WORDS


@dataclass(frozen=True)
class BlockedPopulation:
    """Values in runs whose lengths are powers of two, for the means of resamples.

    A resample first shares its draws among the shelves. Each draw then takes twelve random bits,
    is exactly uniform, and reads a shelf that stays in the processor's cache.
    """

    centre: float
    deviations: Floats
    lengths: Integers

    @classmethod
    def of(cls, values: Floats) -> "BlockedPopulation":
        full, rest = divmod(len(values), 2**_SHELF_BITS)
        short = [2**bit for bit in range(_SHELF_BITS) if rest >> bit & 1]
        centre = float(values[len(values) // 2])
        return cls(centre, values - centre, np.array([2**_SHELF_BITS] * full + short))

    def means(self, key: np.uint64, trials: range) -> Floats:
        n = len(self.deviations)
        totals = np.zeros(len(trials))
        random = np.random.default_rng([int(key), trials.start])
        counts = random.multinomial(n, self.lengths / n, len(trials))
        _sum_shelves(key, trials.start * n, self.deviations, self.lengths, counts, totals)
        return self.centre + totals / n


@dataclass(frozen=True)
class QuantileTable:
    """Inverse-CDF sampling by cubic interpolation, and exactly in the tails."""

    quantile: Callable[[Floats], Floats]
    cubics: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, quantile: Callable[[Floats], Floats]) -> "QuantileTable | None":
        """None if the cubics would be out by a hundred-millionth of the interquartile range."""
        nodes = (1 + np.polynomial.chebyshev.chebpts1(4)) / 2
        starts = np.arange(_CELLS)[:, None]
        exact = quantile((starts + nodes) / _CELLS)
        cubics: Any = np.linalg.solve(np.vander(nodes), (exact - exact[:, :1]).T).T.copy()
        cubics[:, 3] += exact[:, 0]
        errors = np.abs(cubics[:, 3] - quantile(starts[:, 0] / _CELLS))[_TAIL_CELLS:-_TAIL_CELLS]
        spread = exact[3 * _CELLS // 4, 0] - exact[_CELLS // 4, 0]
        return cls(quantile, cubics) if errors.max() < 1e-8 * spread else None

    def draw(self, key: np.uint64, trials: range, size: int) -> Floats:
        drawn, tails = np.empty(len(trials) * size), np.empty(len(trials) * size, np.uint32)
        tails = tails[: _draw_smooth(key, trials.start * size, self.cubics, drawn, tails)]
        drawn[tails] = self.quantile(drawn[tails])
        return drawn.reshape(-1, size)


def draw_positions(
    key: np.uint64, trials: range, size: int, span: int, replace: bool = True
) -> Integers:
    positions = np.empty((len(trials), size), np.int64)
    if replace:
        _draw_positions(key, trials.start * size, span, positions.ravel())
    else:
        _draw_distinct(key, trials.start * size, np.zeros(span, bool), positions)
    return positions


def means_and_squares(samples: Floats) -> Floats:
    """Two rows: each sample's mean, and its sum of squared deviations."""
    found = np.empty((2, len(samples)))
    _means_and_squares(samples, found)
    return found


@kernel()
def _bits(key: np.uint64, counter: int) -> np.uint64:
    state = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@kernel()
def _position(key: np.uint64, counter: int, span: int) -> np.int64:
    return np.int64(np.int64(_bits(key, counter) >> np.uint64(12)) * (span * 2.0**-52))


@kernel(writes=("positions",))
def _draw_positions(key: np.uint64, first: int, span: int, positions: Integers) -> None:
    for at in range(positions.size):
        positions[at] = _position(key, first + at, span)


@kernel(writes=("drawn",), work=lambda key, first, values, drawn: drawn.size)
def _draw_values(key: np.uint64, first: int, values: Floats, drawn: Floats) -> None:
    front, back = drawn[: drawn.size // 2], drawn[drawn.size // 2 :]
    for at in range(front.size):
        front[at], back[at] = _pair(key, first + at, values)
    if drawn.size % 2:
        drawn[-1] = _pair(key, first + front.size, values)[0]


@kernel()
def _pair(key: np.uint64, counter: int, values: Floats) -> tuple[float, float]:
    """Each half of a random word picks a value."""
    bits = _bits(key, counter)
    span = np.uint64(values.size)
    half = np.uint64(32)
    return values[((bits >> half) * span) >> half], values[
        (((bits << half) >> half) * span) >> half
    ]


@kernel(writes=("found",), work=lambda key, first, values, size, found: size * found.shape[1])
def _summarise_draws(key: np.uint64, first: int, values: Floats, size: int, found: Floats) -> None:
    """Sums as it draws, which spares storing the values and reading them back."""
    for trial in range(found.shape[1]):
        start = first + trial * size
        anchor, second = _pair(key, start, values)
        total = (second - anchor) * (1 - size % 2)
        squares = total * total
        for counter in range(start + 1, start + (size + 1) // 2):
            one, other = _pair(key, counter, values)
            one, other = one - anchor, other - anchor
            total += one + other
            squares += one * one + other * other
        found[0, trial], found[1, trial] = _settled(anchor, total, squares, size)


@kernel(writes=("totals",), work=lambda key, first, values, *rest: values.size * rest[-1].size)
def _sum_shelves(
    key: np.uint64, first: int, values: Floats, lengths: Integers, counts: Integers, totals: Floats
) -> None:
    start = 0
    for at in range(lengths.size):
        shelf = values[start : start + lengths[at]]
        start += lengths[at]
        for trial in range(totals.size):
            totals[trial] += _sum_shelf(key, first, shelf, counts[trial, at])
            first += counts[trial, at]


@kernel()
def _sum_shelf(key: np.uint64, first: int, shelf: Floats, count: int) -> float:
    """Five draws from each random word, in separate sums so that none waits for another."""
    mask, step = np.uint64(shelf.size - 1), np.uint64(_SHELF_BITS)
    a = b = c = d = e = 0.0
    for counter in range(first, first + count // 5):
        bits = _bits(key, counter)
        a += shelf[bits & mask]
        b += shelf[(bits >> step) & mask]
        c += shelf[(bits >> np.uint64(2 * _SHELF_BITS)) & mask]
        d += shelf[(bits >> np.uint64(3 * _SHELF_BITS)) & mask]
        e += shelf[(bits >> np.uint64(4 * _SHELF_BITS)) & mask]
    bits = _bits(key, first + count // 5)
    for _ in range(count % 5):
        a += shelf[bits & mask]
        bits >>= step
    return float(a + b + c + d + e)


@kernel()
def _settled(anchor: float, total: float, squares: float, size: int) -> tuple[float, float]:
    """The anchor is one of the values, so the subtraction loses at most a factor of `size`."""
    shift = total / size
    return anchor + shift, max(squares - total * shift, 0.0)


@kernel(writes=("drawn", "tails"), work=lambda key, first, cubics, drawn, tails: drawn.size)
def _draw_smooth(key: np.uint64, first: int, cubics: Floats, drawn: Floats, tails: Any) -> int:
    """Leaves a uniform draw at each of the places that it lists in `tails`."""
    count = 0
    for at in range(drawn.size):
        bits = _bits(key, first + at)
        cell = bits >> np.uint64(52)
        if _TAIL_CELLS <= np.int64(cell) < _CELLS - _TAIL_CELLS:
            t = np.int64(bits & np.uint64(2**52 - 1)) * 2.0**-52
            near = (cubics[cell, 0] * t + cubics[cell, 1]) * t + cubics[cell, 2]
            drawn[at] = near * t + cubics[cell, 3]
        else:
            drawn[at] = (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52
            tails[count] = at
            count += 1
    return count


@kernel(writes=("taken", "positions"), work=lambda key, first, taken, positions: positions.size)
def _draw_distinct(key: np.uint64, first: int, taken: Flags, positions: Integers) -> None:
    """Floyd's algorithm (Bentley and Floyd, 1987), which takes one draw for each value."""
    trials, size = positions.shape
    for trial in range(trials):
        picks = positions[trial]
        for at in range(size):
            picks[at] = _position(key, first + trial * size + at, taken.size - size + at + 1)
        for at in range(size):
            if taken[np.uint64(picks[at])]:
                picks[at] = taken.size - size + at
            taken[np.uint64(picks[at])] = True
        for at in range(size):
            taken[np.uint64(picks[at])] = False


@kernel()
def _deviation(value: float, centre: float) -> float:
    # Apart from its callers, so that their licence to reorder cannot split this subtraction.
    return value - centre


@kernel(fastmath=REORDER, writes=("found",))
def _means_and_squares(samples: Floats, found: Floats) -> None:
    trials, size = samples.shape
    for trial in range(trials):
        anchor = samples[trial, 0]
        total = 0.0
        squares = 0.0
        for at in range(size):
            step = _deviation(samples[trial, at], anchor)
            total += step
            squares += step * step
        found[0, trial], found[1, trial] = _settled(anchor, total, squares, size)
