"""The trend and seasons of many series at once.

Successive readings resemble each other, so ordinary tests would find trends in any drift. Here
errors follow an autoregression in continuous time. Each test is repeated for a range of memories,
from none to a random walk. A trend gets the largest error of any memory in a likelihood-ratio
confidence set (Dufour, 1990), and the seasons' p-values are averaged by likelihood.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ogive.stats.inference import f_p_value, t_critical, t_p_value
from ogive.summaries.kernel import Floats, Integers, kernel
from ogive.summaries.periods import TT, Series

_BLOCKS = 40
_CORRELATION_TIMES = (0.05, 0.35, 0.5, 0.7, 1.0, 1.5, 2.5, 4.0, 8.0, 20.0, 1e4)  # In intervals.
_PLAUSIBLE = np.exp(-3.84 / 2)  # The likelihood ratio at the edge of a 95% confidence set.
_FEWEST_DF = 3


@dataclass(frozen=True)
class TrendLines:
    """Least squares on all of each series' readings. Each passes through its mean `t` and `y`."""

    slope: Floats
    unexplained: Floats
    seasonal_slope: Floats
    """The slope with a level of its own for each calendar month."""
    seasonal_unexplained: Floats
    total: Floats
    t: Floats
    y: Floats
    months: Floats
    """By series and calendar month: the mean time and value, less the series' own, or NaN."""

    @classmethod
    def of(cls, series: Series, months: Integers) -> Self:
        """`months` numbers each period's month through the years, from a January."""
        inside = np.add.reduceat(series.cells[:, TT:], series.bounds[:-1])
        found, by_month = _fit(series.bounds, series.t, series.y, series.weights, months, inside)
        return cls(found[0], found[1], found[2], found[3], found[4], found[5], found[6], by_month)

    def effects(self, slope: Floats) -> Floats:
        """How far each calendar month lies above a line with this slope."""
        return self.months[:, :, 1] - slope[:, None] * self.months[:, :, 0]


class TrendTests(NamedTuple):
    """Tests of each slope, from the means of up to 40 stretches of time. NaN where too few."""

    p_value: Floats
    df_resid: Floats
    se: Floats

    def margin_of_error(self, which: Integers) -> Floats:
        """Half the width of these series' 95% intervals."""
        return t_critical(self.df_resid[which]) * self.se[which]


def trend_tests(
    series: Series, months: Integers, lines: TrendLines, slope: Floats, effects: Floats, part: slice
) -> TrendTests:
    """Test the `slope` of some of the series, less the `effects` of their months."""
    slope = slope[part]
    variance = lines.total[part] / series.weight[part]
    given = *_periods(series, part), months, slope, effects[part], variance
    df_resid, errors, posterior = _test_trends(*given)
    # Steps between means of m readings of a random walk vary less than its own (Working, 1960).
    m = np.fmax(series.n[part] / (df_resid + 2), 1)[:, None]
    persistence = np.exp(-1 / np.array(_CORRELATION_TIMES))
    errors *= np.sqrt(1 + persistence * (3 * m**2 / (2 * m**2 + 1) - 1))
    is_plausible = ~(posterior < _PLAUSIBLE * posterior.max(axis=1, keepdims=True))
    se = np.where(is_plausible, errors, 0).max(axis=1)
    return TrendTests(t_p_value(slope / se, df_resid), df_resid, se)


def season_p_values(series: Series, months: Integers, lines: TrendLines, part: slice) -> Floats:
    """The p-value of the calendar months beside a line, for some of the series."""
    total = lines.total[part]
    variance = total / series.weight[part] * (lines.unexplained[part] > 1e-12 * total)
    df, f, posterior = _test_seasons(*_periods(series, part), months, lines.slope[part], variance)
    return np.asarray((f_p_value(f, df[:, :1], df[:, 1:]) * posterior).sum(axis=1))


def _periods(series: Series, part: slice) -> tuple[Integers, Floats, Floats, Floats]:
    return series.bounds[part.start : part.stop + 1], series.t, series.y, series.weights


@kernel()
def _line(
    t: Floats, y: Floats, weight: Floats, months: Integers, inside: Floats, means: Floats
) -> tuple[float, float, float]:
    """The slope, and the squares that it leaves and began with, about the means that it fills in.

    One row of `means` gives a plain line, and twelve a level for each month.
    """
    sums = np.zeros((len(means), 3))
    for at in range(t.size):
        level = months[at] % 12 if len(means) > 1 else 0
        sums[level, 0] += weight[at] * (t[at] - t[0])
        sums[level, 1] += weight[at] * y[at]
        sums[level, 2] += weight[at]
    for level in range(len(means)):
        means[level, 0] = t[0] + sums[level, 0] / sums[level, 2]
        means[level, 1] = sums[level, 1] / sums[level, 2]
    tt, ty, yy = inside[0], inside[1], inside[2]
    for at in range(t.size):
        level = months[at] % 12 if len(means) > 1 else 0
        dt, dy = t[at] - means[level, 0], y[at] - means[level, 1]
        tt, ty, yy = tt + weight[at] * dt * dt, ty + weight[at] * dt * dy, yy + weight[at] * dy * dy
    slope = ty / tt if tt > 0 else 0.0
    left = max(inside[2] - slope * (2 * inside[1] - slope * inside[0]), 0.0)
    for at in range(t.size):
        level = months[at] % 12 if len(means) > 1 else 0
        left += weight[at] * (y[at] - means[level, 1] - slope * (t[at] - means[level, 0])) ** 2
    return slope, left, yy


@kernel()
def _fit(
    bounds: Integers, t: Floats, y: Floats, weight: Floats, months: Integers, inside: Floats
) -> tuple[Floats, Floats]:
    found, by_month = np.empty((7, len(inside))), np.empty((len(inside), 12, 2))
    mean = np.empty((1, 2))
    for series in range(len(inside)):
        own = slice(bounds[series], bounds[series + 1])
        given = t[own], y[own], weight[own], months[own], inside[series]
        found[0, series], found[1, series], found[4, series] = _line(*given, mean)
        found[2, series], found[3, series], _ = _line(*given, by_month[series])
        found[5, series], found[6, series] = mean[0, 0], mean[0, 1]
        for month in range(12):
            by_month[series, month, 0] -= mean[0, 0]
            by_month[series, month, 1] -= mean[0, 1]
    return found, by_month


@kernel()
def _stretches(t: Floats, y: Floats, weight: Floats, labels: Integers, slope: float) -> Floats:
    """A row for each run of one label: its mean time and height over a line, weight and label."""
    found = np.zeros((t.size, 4))
    size = 0
    for at in range(t.size):
        size += at == 0 or labels[at] != labels[at - 1]
        found[size - 1, 0] += weight[at] * (t[at] - t[0])
        found[size - 1, 1] += weight[at] * ((y[at] - y[0]) - slope * (t[at] - t[0]))
        found[size - 1, 2] += weight[at]
        found[size - 1, 3] = labels[at]
    for at in range(size):
        found[at, 0] /= found[at, 2]
        found[at, 1] /= found[at, 2]
    return found[:size]


@kernel()
def _decorrelation(points: Floats, correlation_time: float, lost: Floats) -> None:
    """Fill in 1 minus the AR(1) correlation of each point's error with the one before."""
    rate = (len(points) - 1) / (points[-1, 0] - points[0, 0]) / correlation_time
    lost[0] = 1.0
    for at in range(1, len(points)):
        lag = (points[at, 0] - points[at - 1, 0]) * rate
        lost[at] = 1 - math.exp(-lag) if lag > 0.01 else -math.expm1(-lag)  # The first is quicker.


@kernel()
def _whitened_fit(
    points: Floats, lost: Floats, places: Integers, width: int, least: float
) -> tuple[float, float, float]:
    """Generalised least squares on 1, time and the levels in `places`, which run from 2 up.

    Gives the restricted likelihood, which allows for what the terms absorb, the squares that the
    levels explain, and those left. The baseline level has the place `width`, which is not used.
    """
    gram = np.zeros((width + 1, width + 1))
    last = width - 1
    span = points[-1, 0] - points[0, 0]
    aa = ab = bb = ac = bc = cc = logs = 0.0
    volume = 1.0
    for at in range(len(points)):
        kept = 1 - lost[at]
        variance = lost[at] * (2 - lost[at])
        a = lost[at]
        weight = 1 / variance
        b = (points[at, 0] - kept * points[at - 1, 0]) / span
        c = points[at, 1] - kept * points[at - 1, 1]
        wa, wb, wc = weight * a, weight * b, weight * c
        aa = aa + wa * a
        ab = ab + wa * b
        bb = bb + wb * b
        ac = ac + wa * c
        bc = bc + wb * c
        cc = cc + wc * c
        volume *= variance
        if volume < 1e-200:
            logs = logs + np.log(volume)
            volume = 1.0
        if width > 3:
            here, before = np.uint64(places[at]), np.uint64(places[at - 1])
            gram[0, here] += wa
            gram[1, here] += wb
            gram[here, last] += wc
            gram[here, here] += weight
            gram[0, before] -= kept * wa
            gram[1, before] -= kept * wb
            gram[before, last] -= kept * wc
            gram[before, before] += kept * kept * weight
            gram[here, before] -= kept * weight
            gram[before, here] -= kept * weight
    gram[0, 0], gram[0, 1], gram[1, 1] = aa, ab, bb
    gram[0, last], gram[1, last], gram[last, last] = ac, bc, cc
    explained, pivots = 0.0, 1.0
    for term in range(last):  # Elimination, in the upper triangle.
        pivots *= gram[term, term]
        explained += (term > 1) * gram[term, last] ** 2 / gram[term, term]
        for row in range(term + 1, width):
            factor = gram[term, row] / gram[term, term]
            for column in range(np.uint64(row), np.uint64(width)):
                gram[row, column] -= factor * gram[term, column]
    left = max(gram[last, last], 1e-14 * cc, least, 1e-300)  # Below these it is rounding.
    logs += np.log(volume * pivots) + (len(points) - last) * np.log(left)
    return -logs / 2, explained, left


@kernel()
def _to_posterior(likelihoods: Floats) -> None:
    best = -np.inf
    total = 0.0
    for likelihood in likelihoods:
        best = max(best, likelihood)
    for at in range(likelihoods.size):
        likelihoods[at] = np.exp(likelihoods[at] - best)
        total += likelihoods[at]
    for at in range(likelihoods.size):
        likelihoods[at] /= total


@kernel()
def _slope_variance(points: Floats, lost: Floats) -> float:
    """That of the weighted least-squares slope, where errors have a variance of 1."""
    weight = centre = 0.0
    for at in range(len(points)):
        weight, centre = weight + points[at, 2], centre + points[at, 2] * points[at, 0]
    # The pulls add to 0, so each correlation may be taken less 1, which keeps its digits.
    pulls = echo = variance = squares = 0.0
    for at in range(len(points)):
        dt = points[at, 0] - centre / weight
        pull = points[at, 2] / weight * dt
        echo = echo - lost[at] * (echo + pulls)
        pulls, variance, squares = pulls + pull, variance + 2 * pull * echo, squares + pull * dt
    return variance / squares / squares


def _steps(bounds: Integers, *_: object) -> int:
    return len(_CORRELATION_TIMES) * min(int(bounds[-1] - bounds[0]), 4 * _BLOCKS * len(bounds))


@kernel(work=_steps)
def _test_trends(
    bounds: Integers,
    t: Floats,
    y: Floats,
    weight: Floats,
    months: Integers,
    slope: Floats,
    effects: Floats,
    variance: Floats,
) -> tuple[Floats, Floats, Floats]:
    df_resid = np.full(slope.size, np.nan)
    errors = np.full((slope.size, len(_CORRELATION_TIMES)), np.nan)
    posterior = np.copy(errors)
    lost = np.empty(_BLOCKS)
    width = int(np.int64(3))  # Numba would compile its callee again for a literal.
    for series in range(slope.size):
        start = bounds[series]
        stop = bounds[series + 1]
        level, blocks = np.empty(stop - start), np.empty(stop - start, np.int64)
        span = t[stop - 1] - t[start]
        for at in range(start, stop):
            level[at - start] = y[at] - effects[series, months[at] % 12]
            blocks[at - start] = at
            if stop - start > _BLOCKS:
                blocks[at - start] = int((t[at] - t[start]) / span * (_BLOCKS - 1e-6) + 1e-7)
        points = _stretches(t[start:stop], level, weight[start:stop], blocks, slope[series])
        if len(points) - 2 < _FEWEST_DF or not variance[series]:
            continue
        df_resid[series] = len(points) - 2
        least = 1e-15 * np.sqrt(variance[series]) / span
        for at in range(len(_CORRELATION_TIMES)):
            _decorrelation(points, _CORRELATION_TIMES[at], lost)
            posterior[series, at], _, left = _whitened_fit(points, lost, blocks, width, 0.0)
            error = np.sqrt(left / df_resid[series] * _slope_variance(points, lost))
            errors[series, at] = max(error, least)
        _to_posterior(posterior[series])
    return df_resid, errors, posterior


@kernel(work=_steps)
def _test_seasons(
    bounds: Integers,
    t: Floats,
    y: Floats,
    weight: Floats,
    months: Integers,
    slope: Floats,
    variance: Floats,
) -> tuple[Floats, Floats, Floats]:
    """The degrees of freedom, and for each memory an F ratio of the monthly means and a belief."""
    df, f = np.full((slope.size, 2), np.nan), np.full((slope.size, len(_CORRELATION_TIMES)), np.nan)
    posterior = np.copy(f)
    for series in range(slope.size):
        own = slice(bounds[series], bounds[series + 1])
        points = _stretches(t[own], y[own], weight[own], months[own], slope[series])
        places, lost = np.empty(len(points), np.int64), np.empty(len(points))
        place_of = np.zeros(12, np.int64)
        seasons = 0
        for at in range(len(points)):
            month = int(points[at, 3]) % 12
            if place_of[month] == 0:
                seasons += 1
                place_of[month] = seasons
            places[at] = place_of[month]
        df_resid = len(points) - seasons - 1
        if seasons < 2 or df_resid < max(_FEWEST_DF, seasons - 3) or not variance[series]:
            continue
        for at in range(len(points)):
            places[at] = places[at] if places[at] > 1 else seasons + 2
        df[series, 0] = seasons - 1
        df[series, 1] = df_resid
        least = 1e-20 * variance[series] * len(points)
        for at in range(len(_CORRELATION_TIMES)):
            _decorrelation(points, _CORRELATION_TIMES[at], lost)
            posterior[series, at], explained, left = _whitened_fit(
                points, lost, places, seasons + 2, least
            )
            f[series, at] = (explained / (seasons - 1)) / (left / df_resid)
        _to_posterior(posterior[series])
    return df, f, posterior
