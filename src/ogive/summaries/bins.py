"""Counts per bin. Bins are closed on the left, and the last on both sides."""

import math
import sys
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive import thresholds
from ogive.summaries.kernel import Codes, Floats, Integers, kernel
from ogive.summaries.runs import count_cells

_CELLS = 16_384
_CHUNK = 512


@dataclass(frozen=True)
class BinCounts:
    """A mergeable summary, with a row per group.

    Its columns are the values below the first edge, each bin, and the values above the last edge.
    """

    rows: Integers
    weight: Floats

    @classmethod
    def of(
        cls,
        values: Floats,
        edges: Floats,
        codes: Codes | None = None,
        n_groups: int = 1,
        weights: Floats | None = None,
    ) -> Self:
        """Count the finite values."""
        width = len(edges) + 3
        grouped = codes is not None and n_groups > 1
        size = n_groups * width
        if len(values) >= thresholds.LARGE_CALL and weights is None and not grouped:
            rows = _count(values, *_grid(edges))
            weight = rows.astype(np.float64)
        else:
            cells = _slots(values, edges)
            if codes is not None and grouped:
                cells += codes * np.int32(width)
            rows, weight = count_cells(cells, weights, size)
        return cls(rows.reshape(-1, width)[:, 1:-1], weight.reshape(-1, width)[:, 1:-1])

    def merge(self, other: Self) -> Self:
        return type(self)(self.rows + other.rows, self.weight + other.weight)

    def count(self, counted: bool) -> Integers:
        """Observations: the weight if weights are counts, otherwise the rows."""
        return self.weight.astype(np.int64) if counted else self.rows


def _grid(edges: Floats) -> tuple[Floats, float, float]:
    """The fences between slots, and the origin and scale of an even grid across them.

    Slot 0 is minus infinity and 1 is below the edges. After the bins come the values above the
    edges, and then infinity with NaN.
    """
    first, last = float(edges[0]), float(edges[-1])
    ends = [math.nextafter(last, math.inf), math.inf]
    fences = np.concatenate([[-sys.float_info.max], edges[:-1], ends])
    return fences, first, _CELLS / min(max(last - first, 1e-300), sys.float_info.max)


def _slots(values: Floats, edges: Floats) -> Codes:
    fences, origin, scale = _grid(edges)
    if len(values) < thresholds.LARGE_CALL:
        return np.searchsorted(fences, values, "right").astype(np.int32)
    return _look_up(values, fences, origin, scale)


@kernel()
def _cell(value: float, origin: float, scale: float) -> np.int32:
    """A value's place on the grid. It never falls as the value rises, and NaN comes last."""
    place = (value - origin) * scale + 1.0
    place = place if place < _CELLS + 2.0 else _CELLS + 2.0
    return np.int32(place if place > 0.0 else 0.0)


@kernel()
def _table(fences: Floats, origin: float, scale: float) -> Codes:
    """The slot of each cell's values, or -1 where a fence in the cell calls for a search."""
    table = np.zeros(_CELLS + 3, np.int32)
    for fence in fences:
        table[_cell(fence, origin, scale)] += 1
    passed = 0
    for cell in range(table.size):
        passed += table[cell]
        table[cell] = -1 if table[cell] else passed
    return table


@kernel()
def _place(values: Floats, origin: float, scale: float, cells: Codes) -> None:
    for row in range(values.size):
        cells[row] = _cell(values[row], origin, scale)


@kernel()
def _search(fences: Floats, value: float) -> int:
    """The number of fences at or below a value, without a branch to mispredict."""
    at = 0
    left = fences.size
    while left > 1:
        half = left >> 1
        at = at if value < fences[np.uint64(at + half)] else at + half
        left -= half
    return at if value < fences[0] else at + 1


@kernel()
def _look_up(values: Floats, fences: Floats, origin: float, scale: float) -> Codes:
    table = _table(fences, origin, scale)
    slots = np.empty(values.size, np.int32)
    _place(values, origin, scale, slots)
    for row in range(values.size):
        slot = table[np.uint32(slots[row])]
        slots[row] = slot if slot >= 0 else _search(fences, values[row])
    return slots


@kernel()
def _count(values: Floats, fences: Floats, origin: float, scale: float) -> Integers:
    """The values per slot, a chunk at a time so that their cells never leave the cache."""
    table = _table(fences, origin, scale)
    cells = np.empty(_CHUNK, np.int32)
    counts = np.zeros(fences.size + 1, np.int64)
    per_cell = np.empty(table.size, np.int32)
    for at in range(table.size):  # A tally that starts far below zero marks a cell with a fence.
        per_cell[at] = 0 if table[at] >= 0 else -(2**31)
    for start in range(0, values.size, _CHUNK):
        chunk = values[start : start + _CHUNK]
        _place(chunk, origin, scale, cells)
        for row in range(chunk.size):
            cell = np.uint32(cells[row])
            per_cell[cell] += np.int32(1)
            if per_cell[cell] < 0:
                counts[_search(fences, chunk[row])] += 1
    for at in range(table.size):
        counts[table[at]] += max(per_cell[at], 0)
    return counts
