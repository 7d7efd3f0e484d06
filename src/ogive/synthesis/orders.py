"""Orders between columns that hold in every real row, such as a discharge after its admission."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ogive.engine.batch import Batch
from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.synthesis.fields import Fields, Number

_FIRST_ROWS = 32
_FEWEST_ROWS = 10


class Order(NamedTuple):
    """The number column `high` is never below `low`, and if `is_strict` never level with it."""

    high: int
    low: int
    is_strict: bool


def candidates(numbers: Sequence[Number], values: Floats) -> Integers:
    """Pairs, higher first, that are in order throughout a sample although their ranges overlap."""
    lows = np.fmin.reduce(values, axis=1, initial=np.inf)
    highs = np.fmax.reduce(values, axis=1, initial=-np.inf)
    scales = [
        (number.dtype if number.dtype.is_temporal() else None, number.day) for number in numbers
    ]
    first, pairs = values[:, :_FIRST_ROWS], []
    for high, row in enumerate(values):
        possible = (lows[high] <= highs) & ~(first[high] < first).any(axis=1)
        for low in np.flatnonzero(possible).tolist():
            gaps = row - values[low]
            is_ordered = not (gaps < 0).any() and (gaps > 0).any()
            if is_ordered and scales[high] == scales[low] and (gaps >= 0).sum() >= _FEWEST_ROWS:
                pairs.append((high, low))
    return np.array(pairs, np.int64).reshape(-1, 2)


def breaches(fields: Fields, pairs: Integers, batch: Batch) -> Integers:
    """For each pair, the rows that are out of order and those that are level."""
    values = fields.values(batch.frame) if len(pairs) else np.empty((0, 0))
    counts = [
        [(values[high] < values[low]).sum(), (values[high] == values[low]).sum()]
        for high, low in pairs
    ]
    return np.array(counts, np.int64).reshape(-1, 2)


def confirmed(pairs: Integers, counts: Integers) -> list[Order]:
    found = zip(pairs.tolist(), counts.tolist(), strict=True)
    return [Order(high, low, not level) for (high, low), (wrong, level) in found if not wrong]


def broken(values: Floats, orders: Sequence[Order]) -> Flags:
    """The values that take part in a breach."""
    found = np.zeros(values.shape, np.bool_)
    for order in orders:
        found[[order.high, order.low]] |= _breaks(values, order)
    return found


def _breaks(values: Floats, order: Order) -> Flags:
    compare = np.less_equal if order.is_strict else np.less
    return compare(values[order.high], values[order.low])


def put_in_order(
    values: Floats, orders: Sequence[Order], numbers: Sequence[Number], ends: Floats
) -> None:
    """Mend each breach in place, on the columns' grids and, where it can be, within their `ends`.

    The two values first change places, which keeps the size of their gap. What is left is mended
    by moving values one way only, so that no mended order is broken again.
    """
    for order in orders:
        high, low, _ = order
        rows = np.flatnonzero(values[high] < values[low])
        for column, swapped in zip((high, low), values[[low, high]][:, rows], strict=True):
            swapped = np.clip(swapped, *ends[:, column])
            grid = numbers[column].grid
            values[column, rows] = grid.nearest(swapped) if grid else swapped
    for upward in (True, False):
        for _ in range(len(values)):
            if not sum(_part(values, order, numbers, ends, upward) for order in orders):
                break


def _part(
    values: Floats, order: Order, numbers: Sequence[Number], ends: Floats, upward: bool
) -> bool:
    """Raise the higher column as far as its range allows, or lower the other. True if any moved."""
    rows = np.flatnonzero(_breaks(values, order))
    if not rows.size:
        return False
    moving, fixed, sign = (order.high, order.low, 1) if upward else (order.low, order.high, -1)
    bound, grid = values[fixed, rows], numbers[moving].grid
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
