"""Many series of readings, summarised over short periods of time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Floats, Integers, kernel

MOST_TIMES = 50_000
ROWS, WEIGHT, FIRST, LAST, LOW, HIGH, T, Y, TT, TY, YY = range(11)
_FIELDS = 11


@dataclass(frozen=True)
class Periods:
    """A mergeable summary, with a row of `cells` for each series and period that has readings.

    T and Y are means, measured from FIRST and LOW. TT, TY and YY are centred sums of products.
    """

    keys: Integers
    """Rising: the series times the number of periods, plus the period."""
    cells: Floats
    times: Floats
    """Each series' earliest distinct times, up to `MOST_TIMES`, one series after another."""
    n_times: Integers

    @classmethod
    def of(
        cls, t: Floats, columns: Floats, weights: Floats | None, stops: Integers, starts: Floats
    ) -> Self:
        """Summarise the finite readings of rows that are in order of group and then time.

        Groups end at `stops`, and periods begin at `starts`. Series go by group and then column.
        """
        return cls(*_summarise(t, columns, weights, stops, np.append(starts, np.inf)))

    def merge(self, other: Self) -> Self:
        cells = _merge_cells(self.keys, self.cells, other.keys, other.cells)
        return type(self)(
            *cells, *_merge_times(self.times, self.n_times, other.times, other.n_times)
        )

    @np.errstate(over="ignore")
    def series(self, n_periods: int, counted: bool) -> "Series":
        owners, period = np.divmod(self.keys, n_periods)
        ids = self.n_times.nonzero()[0]
        cells = self.cells
        bounds = owners.searchsorted(np.append(ids, len(self.n_times)))
        starts, stops = bounds[:-1], bounds[1:]
        n, weight = np.add.reduceat(cells[:, : WEIGHT + 1], starts).T
        low = np.minimum.reduceat(cells[:, LOW], starts)
        return Series(
            ids=ids,
            n=weight if counted else n,
            weight=weight,
            first=cells[starts, FIRST],
            last=cells[stops - 1, LAST],
            low=low,
            high=np.maximum.reduceat(cells[:, HIGH], starts),
            bounds=bounds,
            period=period,
            weights=cells[:, WEIGHT].copy(),
            t=cells[:, FIRST] + cells[:, T],
            y=(cells[:, LOW] - low.repeat(stops - starts)) + cells[:, Y],
            cells=cells,
            times=self.times,
            n_times=self.n_times[ids],
        )


@dataclass(frozen=True)
class Series:
    """The series that have readings. Series i has the periods from `bounds[i]` to the next."""

    ids: Integers
    n: Floats
    weight: Floats
    first: Floats
    last: Floats
    low: Floats
    high: Floats
    bounds: Integers
    period: Integers
    weights: Floats
    t: Floats
    y: Floats
    """Each period's mean, measured from its series' `low`."""
    cells: Floats
    times: Floats
    n_times: Integers


@kernel()
def _summarise(
    t: Floats, columns: Floats, weights: Floats | None, stops: Integers, starts: Floats
) -> tuple[Integers, Floats, Floats, Integers]:
    n_periods = starts.size - 1
    n_times = np.zeros(stops.size * len(columns), np.int64)
    keys = np.empty(min(columns.size, n_times.size * n_periods), np.int64)
    cells = np.empty((keys.size, _FIELDS))
    times = np.empty(min(columns.size, n_times.size * MOST_TIMES))
    filled = timed = 0
    for series in range(n_times.size):
        group = series // len(columns)
        y = columns[series % len(columns)]
        row = stops[group - 1] if group else 0
        stop = stops[group]
        period = 0
        kept = 0
        last = -np.inf
        while row < stop:
            if not (abs(t[row]) < np.inf and abs(y[row]) < np.inf):
                row += 1
                continue
            while starts[period + 1] <= t[row]:
                period += 1
            first, origin, low, high = t[row], y[row], y[row], y[row]
            n = weight = st = sy = tt = ty = yy = 0.0
            while row < stop and t[row] < starts[period + 1]:
                if abs(y[row]) < np.inf:
                    if t[row] > last and kept < MOST_TIMES:
                        times[timed + kept] = t[row]
                        kept += 1
                    w = 1.0 if weights is None else weights[row]
                    dt = t[row] - first
                    dy = y[row] - origin
                    n, weight, st, sy = n + 1, weight + w, st + w * dt, sy + w * dy
                    tt, ty, yy = tt + w * dt * dt, ty + w * dt * dy, yy + w * dy * dy
                    last = t[row]
                    low = min(low, y[row])
                    high = max(high, y[row])
                row += 1
            dt, dy = st / weight, sy / weight
            tt = max(tt - st * dt, 0.0)
            ty = ty - st * dy
            yy = max(yy - sy * dy, 0.0)
            fields = n, weight, first, last, low, high, dt, (origin - low) + dy, tt, ty, yy
            for field in range(_FIELDS):
                cells[filled, field] = fields[field]
            keys[filled] = series * n_periods + period
            filled += 1
        n_times[series] = kept
        timed += kept
    return keys[:filled], cells[:filled], times[:timed], n_times


@kernel()
def _absorb(cell: Floats, other: Floats) -> None:
    """Add a disjoint sample to a cell (Chan, Golub and LeVeque, 1979)."""
    if not cell[ROWS]:
        for field in range(_FIELDS):
            cell[field] = other[field]
        return
    first, low = min(cell[FIRST], other[FIRST]), min(cell[LOW], other[LOW])
    t = (cell[FIRST] - first) + cell[T]
    y = (cell[LOW] - low) + cell[Y]
    dt = (other[FIRST] - first) + other[T] - t
    dy = (other[LOW] - low) + other[Y] - y
    share = other[WEIGHT] / (cell[WEIGHT] + other[WEIGHT])
    cell[TT] += other[TT] + cell[WEIGHT] * share * dt * dt
    cell[TY] += other[TY] + cell[WEIGHT] * share * dt * dy
    cell[YY] += other[YY] + cell[WEIGHT] * share * dy * dy
    cell[FIRST] = first
    cell[LOW] = low
    cell[T] = t + share * dt
    cell[Y] = y + share * dy
    cell[LAST], cell[HIGH] = max(cell[LAST], other[LAST]), max(cell[HIGH], other[HIGH])
    cell[ROWS], cell[WEIGHT] = cell[ROWS] + other[ROWS], cell[WEIGHT] + other[WEIGHT]


@kernel()
def _merge_cells(
    keys: Integers, cells: Floats, other_keys: Integers, others: Floats
) -> tuple[Integers, Floats]:
    merged_keys = np.empty(keys.size + other_keys.size, np.int64)
    merged = np.empty((merged_keys.size, _FIELDS))
    filled = 0
    ours = 0
    theirs = 0
    while ours < keys.size or theirs < other_keys.size:
        key = keys[ours] if ours < keys.size else other_keys[theirs]
        merged_keys[filled] = key
        merged[filled, ROWS] = 0
        if theirs < other_keys.size and other_keys[theirs] <= key:
            merged_keys[filled] = other_keys[theirs]
            _absorb(merged[filled], others[theirs])
            theirs += 1
        if ours < keys.size and key == merged_keys[filled]:
            _absorb(merged[filled], cells[ours])
            ours += 1
        filled += 1
    return merged_keys[:filled], merged[:filled]


@kernel()
def _merge_times(
    times: Floats, counts: Integers, others: Floats, other_counts: Integers
) -> tuple[Floats, Integers]:
    merged = np.empty(times.size + others.size)
    kept = np.zeros(counts.size, np.int64)
    filled = our_stop = their_stop = 0
    for series in range(counts.size):
        ours, theirs, start = our_stop, their_stop, filled
        our_stop, their_stop = ours + counts[series], theirs + other_counts[series]
        while (ours < our_stop or theirs < their_stop) and filled - start < MOST_TIMES:
            first = times[ours] if ours < our_stop else np.inf
            second = others[theirs] if theirs < their_stop else np.inf
            merged[filled] = min(first, second)
            filled, ours, theirs = filled + 1, ours + (first <= second), theirs + (second <= first)
        kept[series] = filled - start
    return merged[:filled], kept
