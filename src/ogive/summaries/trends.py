"""A series' trend, seasons and spacing.

Successive readings resemble each other, so ordinary tests would find trends in any drift. Here
errors follow an autoregression in continuous time. Each test is repeated for a range of memories,
from none to a random walk, and the p-values are averaged by how well each memory fits.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.periods import Series

_BLOCKS = 40
_MEMORIES = np.array([0.05, 0.35, 0.5, 0.7, 1, 1.5, 2.5, 4, 8, 20, 1e4])  # In intervals.
_REACHES = 40  # Half-widths tried for an interval.
_FEWEST_SPARE = 3
_ROUNDING = 1e-20  # Of a sum of squares.


@dataclass(frozen=True)
class Line:
    """Least squares on all readings, with a level of its own for each season."""

    slope: float
    t: float
    y: float
    effects: Floats
    """How far each period's season lies above the line."""
    unexplained: float
    total: float

    @classmethod
    def of(cls, series: Series, seasons: NDArray[np.int64] | None = None) -> "Line":
        labels = np.zeros(len(series.t), np.int64) if seasons is None else seasons
        (ts, places), (ys, _) = series.means(series.t, labels), series.means(series.y, labels)
        dt, dy, weight = series.t - ts[places], series.y - ys[places], series.weight
        tt, ty = series.tt.sum() + weight @ dt**2, series.ty.sum() + weight @ (dt * dy)
        slope = ty / tt if tt > 0 else 0.0
        t, y = (np.average(each, weights=weight) for each in (series.t, series.y))
        inside = series.yy - slope * (2 * series.ty - slope * series.tt)
        return cls(
            float(slope),
            float(t),
            float(y),
            ((ys - y) - slope * (ts - t))[places],
            float(max(inside.sum(), 0) + weight @ (dy - slope * dt) ** 2),
            float(series.yy.sum() + weight @ (series.y - y) ** 2),
        )


@dataclass(frozen=True)
class Trend:
    ci_low: float = np.nan
    ci_high: float = np.nan
    p_value: float = np.nan


def judge_trend(series: Series, line: Line) -> Trend:
    """A 95% interval and a p-value for the slope, from the means of up to 40 stretches of time."""
    from scipy.special import stdtr, stdtrit

    span = series.t[-1] - series.t[0]
    if len(series.t) < 2 + _FEWEST_SPARE or not line.total:
        return Trend()
    place = (series.t - series.t[0]) / span
    few = len(place) <= _BLOCKS
    blocks = np.arange(len(place)) if few else (place * (_BLOCKS - 1e-6) + 1e-7).astype(int)
    t, y = (series.means(each, blocks)[0] for each in (place, series.y - line.effects))
    if (spare := len(t) - 2) < _FEWEST_SPARE:
        return Trend()
    factors, belief = _whitened_factors(t, np.column_stack([np.ones(len(t)), t, y]))
    # Each memory gives its own error to the one slope that is reported.
    weight = np.bincount(np.unique(blocks, return_inverse=True)[1], series.weight)
    centred = t - np.average(t, weights=weight)
    pull = weight * centred / (weight @ centred**2)
    lags = np.abs(t - t[:, None]) * (len(t) - 1) / (t[-1] - t[0])
    variances = np.expm1(-lags / _MEMORIES[:, None, None]) @ pull @ pull  # The pulls add to 0.
    errors = np.abs(factors[:, 2, 2]) * np.sqrt(variances / spare) / span
    errors = np.maximum(errors, 1e-15 * np.sqrt(line.total / series.weight.sum()) / span)
    reaches = stdtrit(spare, 0.975) * np.geomspace(errors.min(), errors.max(), _REACHES)
    reach = np.interp(0.975, stdtr(spare, reaches[:, None] / errors) @ belief, reaches)
    p_value = 2 * stdtr(spare, -abs(line.slope) / errors) @ belief
    return Trend(line.slope - reach, line.slope + reach, min(p_value, 1.0))


def judge_seasons(series: Series, months: NDArray[np.int64]) -> float:
    """The p-value of the calendar months beside a line. `months` numbers them through the years."""
    from scipy.special import fdtrc

    present = np.unique(months)
    seasons = np.unique(present % 12)
    spare = len(present) - len(seasons) - 1
    if len(seasons) < 2 or spare < max(_FEWEST_SPARE, len(seasons) - 3):
        return np.nan
    t, y = (series.means(each, months)[0] for each in (series.t, series.y))
    t = (t - t[0]) / (t[-1] - t[0])
    dummies = present[:, None] % 12 == seasons[1:]
    factors, belief = _whitened_factors(t, np.column_stack([np.ones(len(t)), t, dummies, y]))
    squares = factors[:, :, -1] ** 2
    noise = squares[:, -1] + _ROUNDING * squares.sum(axis=1)
    if not noise.all():
        return np.nan
    f = (squares[:, 2:-1].sum(axis=1) / (len(seasons) - 1)) / (noise / spare)
    return float(fdtrc(len(seasons) - 1, spare, f) @ belief)


def _whitened_factors(t: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """For each memory, the triangular factor of the whitened columns, and its weight."""
    lags = np.diff(t, prepend=-np.inf) * (len(t) - 1) / (t[-1] - t[0]) / _MEMORIES[:, None]
    scale = np.sqrt(-np.expm1(-2 * lags))
    white = (columns - np.exp(-lags)[:, :, None] * np.roll(columns, 1, axis=0)) / scale[:, :, None]
    factors = np.asarray(np.linalg.qr(white, mode="r"))
    logs = np.log(np.maximum(np.abs(np.diagonal(factors, axis1=1, axis2=2)), 1e-300))
    spare = len(t) - columns.shape[1] + 1
    # The restricted likelihood, which allows for what the fitted terms absorb.
    likelihood = -np.log(scale).sum(axis=1) - logs[:, :-1].sum(axis=1) - spare * logs[:, -1]
    belief = np.exp(likelihood - likelihood.max())
    return factors, belief / belief.sum()


@dataclass(frozen=True)
class Spacing:
    """The intervals between a series' distinct times."""

    typical: float
    shortest: float
    longest: float
    regular: float
    """The share of intervals, gaps apart, that are near the typical one."""
    gaps: Floats
    """A row for each gap: the times of the readings on either side."""

    @classmethod
    def of(cls, series: Series) -> "Spacing":
        starts, ends = series.intervals()
        if not len(lengths := ends - starts):
            return cls(np.nan, np.nan, np.nan, 1.0, np.empty((0, 2)))
        known = np.sort(lengths[: len(series.times) - 1])
        typical, long = known[(len(known) - 1) // 2], known[9 * (len(known) - 1) // 10]
        # Times drawn at random have an exponential tail of intervals, which are no gaps.
        by_chance = long + (long - typical) * np.log(20 * len(lengths))
        gaps = _stand_out(lengths, lengths > max(1.75 * long, by_chance))
        # Months and quarters differ in length by up to a tenth.
        near = np.abs(lengths[~gaps] / typical - 1) < 0.12
        return cls(typical, known[0], lengths.max(), near.mean(), np.c_[starts[gaps], ends[gaps]])


def _stand_out(lengths: Floats, long: Flags) -> Flags:
    """Long intervals are no gaps where they are the rule, as before a logger replaced visits."""
    at = np.flatnonzero(long)
    padded, side = np.pad(lengths, 5), np.arange(5)
    before, after = (np.sort(padded[at[:, None] + side + shift])[:, 2] for shift in (0, 6))
    long[at] = lengths[at] > 1.75 * np.maximum(before, after)
    return long
