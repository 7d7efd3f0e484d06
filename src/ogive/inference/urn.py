"""Draws from a list of values. A draw depends only on the seed and its own number.

The generator is SplitMix64, as in `summaries.random`, here inside the loops that use it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ogive.errors import LimitError, OptionError
from ogive.summaries.kernel import REORDER, Flags, Floats, Integers, kernel

DRAWS_PER_BLOCK = 2**16
"""A block stays in the processor's cache between being drawn and being summarised."""
DRAWS_PER_TASK = 2**21
_FINE = 2**52


def settle_count(option: str, count: float, fewest: int, most: int) -> int:
    if not (isinstance(count, int | float | np.number) and count >= fewest and count % 1 == 0):
        raise OptionError(f"{option} must be a whole number from {fewest} up; got {count!r}.")
    if count > most:
        raise LimitError(f"{option} can be at most {most:,}; got {count:,}.")
    return int(count)


def stream(*seeds: int) -> np.uint64:
    """The key of an independent stream of draws."""
    key: np.uint64 = np.random.SeedSequence(seeds).generate_state(1, np.uint64)[0]
    return key


def blocks(trials: range, size: int, draws: int) -> list[range]:
    """Consecutive trials, cut so that each part has about this many draws."""
    step = max(draws // size, 1)
    return [trials[at : at + step] for at in range(0, len(trials), step)]


@dataclass(frozen=True)
class Urn:
    """Values, each with a count of its copies or a relative chance, or else all alike."""

    values: Floats
    weights: Floats | None = None
    counted: bool = False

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
        if replace and self.weights is None:
            drawn = np.empty(len(trials) * size)
            _draw_values(key, trials.start * size, self.values, drawn)
            return drawn.reshape(-1, size)
        return self.at(draw_positions(key, trials, size, self.span, replace))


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
def _position(key: np.uint64, counter: int, span: int) -> np.uint64:
    state = key + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    # The generator's last step only stirs low bits, which are dropped here.
    return np.uint64(np.int64(np.int64(state >> np.uint64(12)) * (span * 2.0**-52)))


@kernel(writes=("positions",))
def _draw_positions(key: np.uint64, first: int, span: int, positions: Integers) -> None:
    for at in range(positions.size):
        positions[at] = _position(key, first + at, span)


@kernel(writes=("drawn",), work=lambda key, first, values, drawn: drawn.size)
def _draw_values(key: np.uint64, first: int, values: Floats, drawn: Floats) -> None:
    # Positions come in short runs of their own, since that loop vectorises and a gather may not.
    positions = np.empty(512, np.int64)
    for start in range(0, drawn.size, 512):
        part = drawn[start : start + 512]
        _draw_positions(key, first + start, values.size, positions[: part.size])
        for at in range(part.size):
            part[at] = values[np.uint64(positions[at])]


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
        anchor, total, squares = samples[trial, 0], 0.0, 0.0
        for at in range(size):
            step = _deviation(samples[trial, at], anchor)
            total += step
            squares += step * step
        # The anchor is one of the values, so this subtraction loses at most a factor of `size`.
        found[0, trial] = anchor + total / size
        found[1, trial] = max(squares - total * total / size, 0.0)
