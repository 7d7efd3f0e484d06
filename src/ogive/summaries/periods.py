"""Readings summarised over short periods of time, per group."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Codes, Floats

MOST_TIMES = 50_000


@dataclass(frozen=True)
class Periods:
    """A mergeable summary. The last two axes of its arrays are the group and the period.

    Sums take times from the start of their period, and values from an origin among them.
    """

    sums: Floats
    """The rows, and the weighted sums of 1, t, y, t², ty and y²."""
    least: Floats
    """The first time, minus the last time, the lowest value and minus the highest."""
    times: list[Floats]
    """Each group's earliest distinct times, up to `MOST_TIMES` of them."""

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(
        cls,
        t: Floats,
        y: Floats,
        weights: Floats | None,
        codes: Codes | None,
        periods: Codes,
        starts: Floats,
        origins: Floats,
    ) -> Self:
        """Summarise finite readings, given the period of each and the origin of each group."""
        shape = len(origins), len(starts)
        cells = periods.astype(np.intp) if codes is None else codes * np.intp(shape[1]) + periods
        size = shape[0] * shape[1]
        dt, dy = t - starts[periods], y - origins[0 if codes is None else codes]
        wt, wy = (dt, dy) if weights is None else (weights * dt, weights * dy)
        terms = None, weights, wt, wy, wt * dt, wt * dy, wy * dy
        sums = np.array([np.bincount(cells, term, size) for term in terms], np.float64)
        least = np.full((4, size), np.inf)
        for each, values in zip(least, (t, -t, y, -y), strict=True):
            np.minimum.at(each, cells, values)
        times = [t] if codes is None else _by_group(t, codes, shape[0])
        return cls(sums.reshape(-1, *shape), least.reshape(-1, *shape), list(map(_earliest, times)))

    def merge(self, other: Self) -> Self:
        times = [_earliest(np.append(*pair)) for pair in zip(self.times, other.times, strict=True)]
        return type(self)(self.sums + other.sums, np.minimum(self.least, other.least), times)

    def series(self, group: int, starts: Floats, origin: float, counted: bool) -> "Series":
        filled = np.flatnonzero(self.sums[0, group])
        n, weight, t, y, tt, ty, yy = self.sums[:, group, filled]
        first, last, low, high = self.least[:, group, filled] * np.array([[1], [-1], [1], [-1]])
        spread, varies = last > first, high > low
        return Series(
            period=filled,
            n=weight if counted else n,
            weight=weight,
            t=np.clip(starts[filled] + t / weight, first, last),
            y=np.clip(y / weight, low - origin, high - origin),
            tt=np.maximum(tt - t * t / weight, 0) * spread,
            ty=(ty - t * y / weight) * (spread & varies),
            yy=np.maximum(yy - y * y / weight, 0) * varies,
            first=first,
            last=last,
            low=low,
            high=high,
            origin=origin,
            times=self.times[group],
        )


@dataclass(frozen=True)
class Series:
    """One group's periods that have readings: means, centred sums of products, and extremes."""

    period: np.ndarray
    n: Floats
    weight: Floats
    t: Floats
    y: Floats
    """Measured from `origin`."""
    tt: Floats
    ty: Floats
    yy: Floats
    first: Floats
    last: Floats
    low: Floats
    high: Floats
    origin: float
    times: Floats

    def means(self, values: Floats, labels: np.ndarray) -> tuple[Floats, np.ndarray]:
        """The weighted mean of a value per period under each label, and each period's place."""
        _, places = np.unique(labels, return_inverse=True)
        return np.bincount(places, self.weight * values) / np.bincount(places, self.weight), places

    def intervals(self) -> tuple[Floats, Floats]:
        """The starts and ends of the intervals between readings.

        Past the times that were kept, only those that cross from one period to another are known.
        """
        later = self.last[:-1] >= self.times[-1]
        return (
            np.append(self.times[:-1], self.last[:-1][later]),
            np.append(self.times[1:], self.first[1:][later]),
        )


def _by_group(values: Floats, codes: Codes, n_groups: int) -> list[Floats]:
    stops = np.cumsum(np.bincount(codes, minlength=n_groups))
    return np.split(values[np.argsort(codes, kind="stable")], stops[:-1])


def _earliest(times: Floats) -> Floats:
    times = times if (times[1:] >= times[:-1]).all() else np.sort(times)
    return times[np.diff(times, prepend=-np.inf) > 0][:MOST_TIMES].copy()
