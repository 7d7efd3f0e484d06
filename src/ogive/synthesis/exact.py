"""Draws numbers that have the real moments, range, shapes and grids all at once."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ogive.caching import cached_property
from ogive.summaries.kernel import Flags, Floats
from ogive.synthesis.fields import ValueGrid
from ogive.synthesis.goal import BORDER, Goal
from ogive.synthesis.patterns import Pattern
from ogive.synthesis.polishing import EXACT, polished
from ogive.synthesis.shaping import shaped
from ogive.synthesis.stepping import CLOSE, stepped

_COARSE = 0.02  # From this many SDs up, a grid's steps are what moves the moments.
_NEAR = 0.005
_ONE_ROW_IN = 25
_SLICES = np.linspace(0, 1, 41)


@dataclass(frozen=True)
class ExactDraw:
    """One block of a group's varied numbers. `share` is the block's share of the group."""

    pattern: Pattern
    grids: list[ValueGrid | None]
    present: Flags
    share: float

    def values(self, indicators: Floats, random: Generator) -> Floats:
        pattern = self.pattern
        scores = pattern.rank_links.given(indicators).draw(random)
        # One draw from each of n equal slices of the distribution follows it closely.
        ladders = random.random(scores.shape)
        ladders += np.arange(scores.shape[1])
        ladders /= np.maximum(self.present.sum(axis=1, keepdims=True), 1)
        for at, margin in enumerate(pattern.margins):
            ladders[at] = self._standard(at, margin.quantiles(ladders[at]))
        block = shaped(scores, ladders, self._goal, pattern.links.given(indicators))
        block, _ = polished(block, self._goal, self._ends, self._mobility(block), CLOSE / 2)
        if self._steps.any():
            block = stepped(self._snapped(block, random), self._goal, self._ends, self._steps)
        return self._in_units(self._finished(block))

    def matched_again(self, values: Floats, held: Flags) -> Floats:
        """After some values were moved, restore the moments by moving the others."""
        mean, sd = self._units[:, :, None]
        standard = np.where(self.present, (values - mean) / sd, 0)
        block = np.vstack([standard, np.full(values.shape[1], BORDER)])
        mobility = self._mobility(block) * (self._steps == 0)[:, None] * ~held
        tolerance = EXACT if None in self.grids else CLOSE
        if not mobility.any():
            return values
        matched = self._in_units(polished(block, self._goal, self._ends, mobility, tolerance)[0])
        return np.where(mobility > 0, matched, values)

    def _finished(self, block: Floats) -> Floats:
        """Make the moments exact in the columns that no coarse grid holds."""
        tolerance = EXACT if None in self.grids else CLOSE
        if self._goal.worst(self._goal.miss(block)) <= tolerance:
            return block
        free = (self._steps == 0)[:, None]
        heaped = self._heaped(block)
        mobility = self._mobility(block) * free
        best, least = polished(block, self._goal, self._ends, mobility, tolerance)
        if least <= tolerance or not heaped.any() or (any(self.grids) and least <= _NEAR):
            return best
        # Heaps are broken up only for a real gain, and at first only in a few rows.
        few = np.arange(block.shape[1]) % _ONE_ROW_IN == 0
        for released in (heaped & few, heaped):
            looser = np.where(released & free, 1, mobility)
            moved, error = polished(best, self._goal, self._ends, looser, tolerance)
            if error <= tolerance:
                return moved
            if least > 2 * _NEAR and error < least / 2:
                best, least = moved, error
        return best

    @cached_property
    def _goal(self) -> Goal:
        return Goal(self.pattern.correlation, self.present, self.share)

    @cached_property
    def _units(self) -> Floats:
        return np.array([self.pattern.mean, self.pattern.sd])[:, self.pattern.varied]

    def _standard(self, column: int, values: Floats) -> Floats:
        mean, sd = self._units[:, column]
        return (values - mean) / sd

    @cached_property
    def _ends(self) -> Floats:
        return (self.pattern.ends[:, self.pattern.varied] - self._units[0]) / self._units[1]

    @cached_property
    def _steps(self) -> Floats:
        steps = np.array([grid.step if grid else 0 for grid in self.grids]) / self._units[1]
        return np.where(steps >= _COARSE, steps, 0)

    def _heaped(self, block: Floats) -> Flags:
        heaped = np.zeros(self.present.shape, bool)
        for at, margin in enumerate(self.pattern.margins):
            for heap in self._standard(at, margin.heaps):
                heaped[at] |= np.abs(block[at] - heap) < 1e-12
        return heaped

    def _mobility(self, block: Floats) -> Floats:
        """How far each value may move: not at all in a heap, and less where values are dense."""
        mobility = (~self._heaped(block)).astype(np.float64)
        error = self._goal.worst(self._goal.miss(block))
        knots, widths = self._slices
        narrowest = np.where(widths > 0, widths, np.inf).min(axis=1)
        for at in (narrowest < error).nonzero()[0]:
            mobility[at] *= np.interp(block[at], knots[at], np.maximum(widths[at], narrowest[at]))
            mobility[at] /= mobility[at].mean() or 1
        return mobility

    @cached_property
    def _slices(self) -> tuple[Floats, Floats]:
        """Each column's quantiles, and how far apart they lie."""
        mean, sd = self._units[:, :, None]
        knots = (
            np.array([margin.quantiles(_SLICES) for margin in self.pattern.margins]) - mean
        ) / sd
        return knots, np.gradient(knots, axis=1)

    def _in_units(self, block: Floats) -> Floats:
        mean, sd = self._units[:, :, None]
        values = block[:-1] * sd
        values += mean
        for at, (margin, grid) in enumerate(zip(self.pattern.margins, self.grids, strict=True)):
            if grid:
                values[at] = grid.nearest(values[at])
            else:
                for heap in margin.heaps:
                    values[at, np.abs(block[at] - self._standard(at, heap)) < 1e-12] = heap
        return values.clip(*self.pattern.ends[:, self.pattern.varied, None], out=values)

    def _snapped(self, block: Floats, random: Generator) -> Floats:
        """Round up or down at random, so that moves of less than half a step survive on average."""
        for at in np.flatnonzero(self._steps):
            step = self._steps[at]
            (low, high) = self._ends[:, at]
            steps = np.floor((block[at] - low) / step + random.random(block.shape[1]))
            block[at] = np.minimum(low + steps * step, high) * self.present[at]
        return block
