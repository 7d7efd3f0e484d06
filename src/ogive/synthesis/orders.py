"""Orders between columns that hold in every real row, such as a discharge after its admission."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.synthesis.fields import Fields, NumberField

_FIRST_ROWS = 32
_FEWEST_ROWS = 10
_NANOSECONDS = {"day": 8.64e13, "ms": 1e6, "us": 1e3, "ns": 1.0}


class Order(NamedTuple):
    """The number column `high` is never below `low`, and if `is_strict` never level with it."""

    high: int
    low: int
    units: tuple[float, float] = (1.0, 1.0)
    """What brings each to one scale, where a date meets a time."""
    is_strict: bool = False

    def sides(self, values: Floats) -> tuple[Floats, Floats]:
        return values[self.high] * self.units[0], values[self.low] * self.units[1]


def candidates(numbers: Sequence[NumberField], samples: Iterable[Floats]) -> list[Order]:
    """Pairs that are in order throughout one of the samples, although their ranges overlap."""
    units = np.array(list(map(_unit, numbers)))
    scales = list(map(_scale, numbers))
    pairs: dict[tuple[int, int], None] = {}
    for sample in samples:
        if sample.shape[1] >= _FEWEST_ROWS:
            pairs |= dict.fromkeys(_ordered_pairs(sample * units[:, None]))
    return [
        Order(high, low, (1.0, 1.0) if units[high] == units[low] else (units[high], units[low]))
        for high, low in pairs
        if scales[high] == scales[low]
    ]


def _unit(number: NumberField) -> float:
    """The nanoseconds in a tick of a date or a time, and 1 for anything else."""
    if number.day or number.dtype not in (pl.Date, pl.Datetime):
        return 1.0
    return _NANOSECONDS[getattr(number.dtype, "time_unit", "day")]


def _scale(number: NumberField) -> tuple[bool, bool, int | None]:
    return number.dtype.is_temporal(), number.dtype == pl.Time, number.day


def _ordered_pairs(values: Floats) -> Iterator[tuple[int, int]]:
    lows = np.fmin.reduce(values, axis=1, initial=np.inf)
    highs = np.fmax.reduce(values, axis=1, initial=-np.inf)
    first = values[:, :_FIRST_ROWS]
    for high, row in enumerate(values):
        possible = (lows[high] <= highs) & ~(first[high] < first).any(axis=1)
        for low in np.flatnonzero(possible).tolist():
            gaps = row - values[low]
            if not (gaps < 0).any() and (gaps > 0).any() and (gaps >= 0).sum() >= _FEWEST_ROWS:
                yield high, low


def breaches(fields: Fields, orders: Sequence[Order], batch: Batch) -> Integers:
    """For each order and group, the rows that are below, level and above."""
    values = fields.values(batch.frame) if orders else np.empty((0, 0))
    counts = [
        np.bincount(batch.codes[compare(*order.sides(values))], minlength=batch.n_groups)
        for order in orders
        for compare in (np.less, np.equal, np.greater)
    ]
    return np.array(counts, np.int64).reshape(len(orders), 3, batch.n_groups)


def confirmed(orders: Sequence[Order], counts: Integers) -> list[list[Order]]:
    """Each group's orders: those of the whole table, and its own if it has rows enough."""
    below, level, above = counts.transpose(1, 2, 0)
    holds = (below == 0) & ((below.sum(axis=0) == 0) | (level + above >= _FEWEST_ROWS))
    is_strict = (level == 0) & ((level.sum(axis=0) == 0) | (above >= _FEWEST_ROWS))
    return [
        [orders[at]._replace(is_strict=strict[at]) for at in np.flatnonzero(own).tolist()]
        for own, strict in zip(holds, is_strict, strict=True)
    ]


def broken(values: Floats, orders: Sequence[Order]) -> Flags:
    """The values that take part in a breach."""
    found = np.zeros(values.shape, np.bool_)
    for order in orders:
        found[[order.high, order.low]] |= _breaks(values, order)
    return found


def _breaks(values: Floats, order: Order) -> Flags:
    compare = np.less_equal if order.is_strict else np.less
    return compare(*order.sides(values))


def put_in_order(
    values: Floats, orders: Sequence[Order], numbers: Sequence[NumberField], ends: Floats
) -> None:
    """Mend each breach in place, on the columns' grids and, where it can be, within their `ends`.

    The two values first change places, which keeps the size of their gap. What is left is mended
    by moving values one way only, so that no mended order is broken again.
    """
    for order in orders:
        highs, lows = order.sides(values)
        rows = np.flatnonzero(highs < lows)
        columns = order.high, order.low
        for column, other, unit in zip(columns, (lows, highs), order.units, strict=True):
            swapped = np.clip(other[rows] / unit, *ends[:, column])
            grid = numbers[column].grid
            values[column, rows] = grid.nearest(swapped) if grid else swapped
    for upward in (True, False):
        for _ in range(len(values)):
            if not sum(_part(values, order, numbers, ends, upward) for order in orders):
                break


def _part(
    values: Floats, order: Order, numbers: Sequence[NumberField], ends: Floats, upward: bool
) -> bool:
    """Raise the higher column as far as its range allows, or lower the other. True if any moved."""
    rows = np.flatnonzero(_breaks(values, order))
    if not rows.size:
        return False
    highs, lows = order.sides(values[:, rows])
    moving, sign = (order.high, 1) if upward else (order.low, -1)
    bound = lows / order.units[0] if upward else highs / order.units[1]
    grid = numbers[moving].grid
    if grid:
        moved = grid.nearest(bound)
        falls_short = sign * (moved - bound) <= 0 if order.is_strict else sign * (moved - bound) < 0
        moved = grid.nearest(moved + sign * grid.step * falls_short)
    else:
        moved = np.nextafter(bound, sign * np.inf) if order.is_strict else bound
    if upward:
        moved = np.maximum(np.minimum(moved, ends[1, moving]), values[moving, rows])
    has_moved = bool((moved != values[moving, rows]).any())
    values[moving, rows] = moved
    return has_moved
