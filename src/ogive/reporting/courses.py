"""The course of one series in words: steady growth, a step, a rise and fall, a cycle or none."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.structure.glimpse import SeenColumn, autocorrelation
from ogive.summaries.kernel import Floats

Course = Literal["line", "growth", "step", "arc", "cycle", "none"]

_STRETCHES = 12
_FEWEST = 16
_FEWEST_CYCLES = 4


def _share(x: Floats, y: Floats) -> float:
    """Of y's variance, by a line in x."""
    return float(np.nan_to_num(np.corrcoef(x, y)[0, 1] ** 2))


@dataclass(frozen=True)
class Path:
    """A series' mean at each time, in order."""

    times: Floats
    values: Floats

    @classmethod
    def of(cls, times: Floats, values: Floats, weights: Floats) -> Self:
        kept = np.isfinite(times + values)
        distinct, codes = np.unique(times[kept], return_inverse=True)
        totals = np.bincount(codes, (values * weights)[kept])
        return cls(distinct, totals / np.bincount(codes, weights[kept]))

    @cached_property
    @np.errstate(all="ignore")
    def course(self) -> Course:
        """The simplest that has most of the variance which any of them has."""
        if len(self.times) < _FEWEST // 2:
            return "line"
        line = _share(self.times, self.values)
        if self._grows(line):
            return "growth"
        if len(self.times) < _FEWEST or line > 0.8:
            return "line"
        step = _share((self.times >= self.times[self.step]).astype(float), self.values)
        arc = self._share_of_arc()
        is_step = step > max(line + 0.15, arc + 0.03, 0.3) and self._is_level_beside_step()
        if is_step and SeenColumn(pl.Series(self.times)).is_evenly_spaced:
            return "step"
        if arc > max(line + 0.15, 0.35):
            return "arc"
        if line < 0.4 and self.period:
            return "cycle"
        return "line" if line > 0.15 else "none"

    def _grows(self, line: float) -> bool:
        if self.values.min() <= 0 or self.values.max() < 3 * self.values.min():
            return False
        logs = _share(self.times, np.log(self.values))
        return logs > 0.5 and 1 - logs < 0.7 * (1 - line)

    @cached_property
    def step(self) -> int:
        """Where one change of level fits best, away from the ends."""
        n = len(self.values)
        before = np.arange(1, n)
        sums = (self.values - self.values.mean()).cumsum()[:-1]
        is_inside = np.minimum(before, n - before) >= max(n / 12, 4)
        return int(np.argmax(is_inside * sums**2 / (before * (n - before)))) + 1

    def _is_level_beside_step(self) -> bool:
        """Whether the jump is sudden, and not part of a drift."""
        width = max(min(self.step, len(self.values) - self.step) // 4, 2)
        before, after = np.split(self.values, [self.step])
        jump = after[:width].mean() - before[-width:].mean()
        drift = max(np.ptp([half.mean() for half in np.array_split(e, 2)]) for e in (before, after))
        gap = after.mean() - before.mean()
        return bool(jump / gap > 0.65 and drift < 0.5 * abs(gap))

    @cached_property
    def smoothed(self) -> tuple[Floats, Floats]:
        """The mean time and value of each stretch."""
        count = min(_STRETCHES, len(self.times))
        across, up = (map(np.mean, np.array_split(e, count)) for e in (self.times, self.values))
        return np.fromiter(across, float), np.fromiter(up, float)

    @cached_property
    def turn(self) -> int:
        """Where it is highest or lowest, whichever stands further from both ends."""
        up = self.smoothed[1]
        is_peak = up.max() - max(up[0], up[-1]) > min(up[0], up[-1]) - up.min()
        return int(self.steadied.argmax() if is_peak else self.steadied.argmin())

    @cached_property
    def steadied(self) -> Floats:
        """With a stray value replaced by the mean of its neighbours."""
        values = self.values.copy()
        if (at := self.stray) is not None:
            values[at] = values[[at - 1, at + 1]].mean()
        return values

    @cached_property
    def stray(self) -> int | None:
        """The one value that leaps from both neighbours far more than any other does."""
        if len(self.values) < 2 * _FEWEST:
            return None
        steps = np.diff(self.values)
        leaps = np.minimum(np.abs(steps[:-1]), np.abs(steps[1:])) * (steps[:-1] * steps[1:] < 0)
        second, first = np.sort(leaps)[-2:]
        is_far = first > max(3 * second, 8 * np.quantile(np.abs(steps), 0.75))
        return int(leaps.argmax()) + 1 if is_far and first > 0.15 * np.ptp(self.values) else None

    @cached_property
    def setback(self) -> tuple[int, int] | None:
        """The ends of the largest lasting move against the trend, if it undoes much of it."""
        if len(self.values) < _FEWEST or autocorrelation(self.values) < 0.8:
            return None
        values = self.steadied * np.sign(np.polyfit(self.times - self.times[0], self.values, 1)[0])
        end = int((np.maximum.accumulate(values) - values).argmax())
        start = int(values[: end + 1].argmax())
        is_large = values[start] - values[end] > 0.3 * np.ptp(values)
        return (start, end) if is_large and end - start > 1 else None

    def _share_of_arc(self) -> float:
        """By two lines that meet at the turn, if they go opposite ways."""
        since = self.times - self.times[self.turn]
        design = np.column_stack([np.minimum(since, 0), np.maximum(since, 0), np.ones(len(since))])
        fit = np.linalg.lstsq(design, self.values)[0]
        moves = -fit[0] * since[0], fit[1] * since[-1]
        is_marked = min(map(abs, moves)) > 0.15 * max(map(abs, moves))
        return _share(design @ fit, self.values) if is_marked and fit[0] * fit[1] < 0 else 0.0

    @cached_property
    def period(self) -> float | None:
        """The highest peak of the periodogram, if values half of it apart go opposite ways."""
        steps = np.diff(self.times)
        n = len(self.times)
        if steps.max() > 1.5 * np.median(steps):
            return None
        left = self.values - np.polyval(np.polyfit(np.arange(n), self.values, 1), np.arange(n))
        power = np.abs(np.fft.rfft(left, 8 * n)) ** 2
        lowest = 8 * _FEWEST_CYCLES
        length = 8 * n / (lowest + power[lowest:].argmax())
        alike = np.fft.irfft(power)[:n] / (left @ left)
        least = 2.5 / n**0.5
        is_opposed = alike[round(length / 2)] < -max(0.15, least / 2)
        is_repeated = alike[round(length)] > max(0.3, least)
        return float(length * steps.mean()) if length > 3 and is_opposed and is_repeated else None
