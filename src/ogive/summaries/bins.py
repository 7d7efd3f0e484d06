"""Counts per bin. Bins are closed on the left, and the last on both sides."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import LARGE_CALL, Codes, Floats, Integers, kernel
from ogive.summaries.runs import count_codes

_GUESSES = 4096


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
        cells = _slots(values, edges)
        if codes is not None and n_groups > 1:
            cells += codes * np.int32(width)
        size = n_groups * width
        large = len(cells) >= LARGE_CALL
        rows = count_codes(cells, 0, size) if large else np.bincount(cells, minlength=size)
        weight = rows if weights is None else np.bincount(cells, weights, size)
        return cls(rows.reshape(-1, width)[:, 1:-1], weight.reshape(-1, width)[:, 1:-1] * 1.0)

    def merge(self, other: Self) -> Self:
        return type(self)(self.rows + other.rows, self.weight + other.weight)

    def count(self, counted: bool) -> Integers:
        """Observations: the weight if weights are counts, otherwise the rows."""
        return self.weight.astype(np.int64) if counted else self.rows


def bin_codes(values: Floats, edges: Floats) -> Codes:
    """Each value's bin from 0, or -1 if it is missing or outside the edges."""
    codes = _slots(values, edges) - np.int32(2)
    codes[(codes < 0) | (codes >= len(edges) - 1)] = -1
    return codes


def _slots(values: Floats, edges: Floats) -> Codes:
    """0 for minus infinity, 1 below the edges, the bins, then above, and infinity or NaN last."""
    lowest, past_last = np.finfo(np.float64).min, np.nextafter(edges[-1], np.inf)
    fences = np.concatenate([[lowest], edges[:-1], [past_last, np.inf]])
    if len(values) < LARGE_CALL:
        return np.searchsorted(fences, values, "right").astype(np.int32)
    with np.errstate(all="ignore"):
        scale = np.nan_to_num(_GUESSES / (edges[-1] - edges[0]))
    slots = np.empty(len(values), np.int32)
    _look_up(values, fences, edges[0], scale, slots)
    return slots


@kernel()
def _cell(value: float, origin: float, scale: float) -> int:
    """A value's place on an even grid. It never falls as the value rises, and NaN comes last."""
    place = (value - origin) * scale + 1.0
    place = place if place < _GUESSES + 2.0 else _GUESSES + 2.0
    return int(place if place > 0.0 else 0.0)


@kernel(writes=("slots",))
def _look_up(values: Floats, fences: Floats, origin: float, scale: float, slots: Codes) -> None:
    """A grid cell without a fence decides its values' slot, so that few need a search."""
    table = np.zeros(_GUESSES + 3, np.int32)
    for fence in fences:
        table[_cell(fence, origin, scale)] += 1
    passed = 0
    for cell in range(table.size):
        passed += table[cell]
        table[cell] = -1 if table[cell] else passed
    for row in range(values.size):
        slots[row] = _cell(values[row], origin, scale)
    for row in range(values.size):
        slot = table[np.uint32(slots[row])]
        if slot < 0:
            slot = np.searchsorted(fences, values[row], "right")
        slots[row] = slot
