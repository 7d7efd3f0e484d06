"""Counts per bin. Bins are closed on the left, and the last on both sides."""

import math
import sys
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import LARGE_CALL, Codes, Floats, Integers, kernel
from ogive.summaries.runs import count_codes

_CHUNK, _CELLS_PER_FENCE, _MOST_CELLS = 512, 8, 2**16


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
        # Minus infinity has the first slot, and infinity and NaN have the last.
        past_last = math.nextafter(edges[-1], math.inf)
        cells = locate(
            values, np.concatenate([[-sys.float_info.max], edges[:-1], [past_last, np.inf]])
        )
        width = len(edges) + 3
        if codes is not None and n_groups > 1:
            cells += codes * np.int32(width)
        rows = count_codes(cells, 0, n_groups * width)
        weight = rows * 1.0 if weights is None else np.bincount(cells, weights, len(rows)) * 1.0
        return cls(rows.reshape(-1, width)[:, 1:-1], weight.reshape(-1, width)[:, 1:-1])

    def merge(self, other: Self) -> Self:
        return type(self)(self.rows + other.rows, self.weight + other.weight)

    def count(self, counted: bool) -> Integers:
        """Observations: the weight if weights are counts, otherwise the rows."""
        return self.weight.astype(np.int64) if counted else self.rows


def bin_codes(values: Floats, edges: Floats) -> Codes:
    """Each value's bin from 0, or -1 if it is missing or outside the edges."""
    codes = locate(values, np.append(edges[:-1], np.nextafter(edges[-1], np.inf))) - np.int32(1)
    codes[(codes < 0) | (codes >= len(edges) - 1)] = -1
    return codes


def locate(values: Floats, fences: Floats) -> Codes:
    """The number of rising fences at or below each value. NaN is past them all."""
    if len(values) < LARGE_CALL:
        return fences.searchsorted(values, "right").astype(np.int32)
    last = len(fences) - 1
    low, centre, high = np.nan_to_num(fences[[(last + 3) // 4, last // 2, 3 * last // 4]]).tolist()
    scale = 1 / max(high / 2 - low / 2, 1e-300)
    half = min(_CELLS_PER_FENCE * len(fences), _MOST_CELLS)
    return _locate(values, np.append(fences, np.nan), centre, scale, half)


@kernel()
def _place(values: Floats, centre: float, scale: float, half: int, cells: Codes) -> None:
    """Each value's cell in a grid that widens away from its centre, so that any tail fits.

    A cell never falls as the value rises, and NaN has the last to itself.
    """
    one, middle = np.float32(1), np.float32(half)
    for row in range(values.size):
        distance = np.float32((values[row] - centre) * scale)
        reach = middle - middle / (one + abs(distance))
        place = middle + (reach if distance > 0 else -reach)
        cells[row] = np.int32(place if place >= 0 else middle + middle + one)


@kernel()
def _search(fences: Floats, value: float) -> int:
    """Place a value that has passed the first fence, without a branch to mispredict."""
    at, left = 0, fences.size - 1
    while left > 1:
        half = left >> 1
        at = at if value < fences[np.uint64(at + half)] else at + half
        left -= half
    return at + 1


@kernel()
def _locate(values: Floats, fences: Floats, centre: float, scale: float, half: int) -> Codes:
    """A cell tells how many fences come before it, and seldom holds two. The last fence is NaN."""
    slots, cells = np.empty(values.size, np.int32), np.empty(fences.size - 1, np.int32)
    _place(fences[:-1], centre, scale, half, cells)
    before, passed = np.empty(2 * half + 2, np.uint32), 0
    for cell in range(before.size):
        while passed < cells.size and cells[passed] < cell:
            passed += 1
        before[cell] = passed
    for start in range(0, values.size, _CHUNK):
        chunk, found = values[start : start + _CHUNK], slots[start : start + _CHUNK]
        _place(chunk, centre, scale, half, found)
        for row in range(chunk.size):
            slot = np.uint64(before[np.uint32(found[row])])
            slot += np.uint64(chunk[row] >= fences[slot])
            found[row] = slot
            if chunk[row] >= fences[slot]:
                found[row] = _search(fences, chunk[row])
    return slots
