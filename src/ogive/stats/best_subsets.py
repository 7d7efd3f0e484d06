"""Chooses the few blocks of columns that together explain the most, from cross-products alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ogive.summaries.kernel import Floats, Integers

_SLACK = 1e-12  # Added to the diagonal, it makes a dependent column worth nothing.
_MOST_NODES = 5100
_MOST_WORK = 3e7


def correlations(scatter: Floats) -> Floats:
    """Scaled to a unit diagonal, but for columns with no spread, which stay 0."""
    sizes = np.sqrt(np.maximum(scatter.diagonal(), 0))
    scale = 1 / np.where(sizes > 0, sizes, np.inf)
    return scatter * scale * scale[:, None]


def partial_out(matrix: Floats, columns: Integers | slice) -> Floats:
    """The cross-products of what these columns leave unexplained of each column."""
    rows = matrix[columns]
    return matrix - rows.T @ np.linalg.solve(rows[:, columns] + _SLACK * np.eye(len(rows)), rows)


@dataclass(frozen=True)
class Subset:
    blocks: tuple[int, ...]
    unexplained: float
    """As a share of the response's sum of squares."""


class Search:
    """Blocks are the positions of each candidate's columns. The response is the last column."""

    def __init__(self, blocks: Sequence[Integers], count: int) -> None:
        self.blocks = blocks
        self.count = count
        nodes = math.comb(len(blocks), count - 1)
        self.exhaustive = nodes <= _MOST_NODES and nodes * sum(map(len, blocks)) ** 2 <= _MOST_WORK
        self.exhaustive |= count in (1, len(blocks))
        # Blocks of like width are padded and stacked, to be solved in one call.
        widths = np.array([1 << (max(len(block), 1) - 1).bit_length() for block in blocks])
        self._shelves = []
        for width in np.unique(widths):
            members = np.flatnonzero(widths == width)
            places = np.full((len(members), width), -1)
            for row, member in zip(places, members.tolist(), strict=True):
                row[: len(blocks[member])] = blocks[member]
            self._shelves.append((members, places, places >= 0))

    def best(self, scatter: Floats) -> Subset:
        matrix = correlations(scatter)
        if self.exhaustive:
            return self._try_all(matrix, ())
        chosen: list[int] = []
        for _ in range(self.count):
            chosen.append(self._best_addition(matrix, chosen)[0])
        starts = dict.fromkeys([tuple(sorted(chosen)), self.strongest(scatter).blocks])
        return min((self._swap(matrix, list(start)) for start in starts), key=_unexplained)

    def strongest(self, scatter: Floats) -> Subset:
        """The blocks that explain the most each on its own."""
        matrix = correlations(scatter)
        order = np.argsort(-self._gains(matrix).round(12), kind="stable")
        return self._choice(matrix, order[: self.count].tolist())

    def _choice(self, matrix: Floats, chosen: Sequence[int]) -> Subset:
        return Subset(tuple(sorted(chosen)), max(self._given(matrix, chosen)[-1, -1], 0.0))

    def _given(self, matrix: Floats, chosen: Sequence[int]) -> Floats:
        if not chosen:
            return matrix
        return partial_out(matrix, np.concatenate([self.blocks[at] for at in chosen]))

    def _gains(self, matrix: Floats) -> Floats:
        """What each block would explain of the response."""
        gains = np.zeros(len(self.blocks))
        for members, places, real in self._shelves:
            overlap = matrix[-1, places] * real
            if places.shape[1] == 1:
                own = np.abs(matrix.diagonal()[places]) + _SLACK
                gains[members] = (overlap**2 / own)[:, 0]
                continue
            own = matrix[places[:, :, None], places[:, None]] * (real[:, :, None] & real[:, None])
            slopes = np.linalg.solve(own + _SLACK * np.eye(places.shape[1]), overlap[:, :, None])
            gains[members] = np.vecdot(slopes[:, :, 0], overlap)
        return gains

    def _best_addition(self, matrix: Floats, chosen: list[int]) -> tuple[int, float]:
        left = self._given(matrix, chosen)
        gains = self._gains(left)
        gains[chosen] = -1
        best = _first_best(gains)
        return best, left[-1, -1] - gains[best]

    def _swap(self, matrix: Floats, chosen: list[int]) -> Subset:
        """Replace each block in turn by the best there is, until a whole round changes nothing."""
        unexplained = self._choice(matrix, chosen).unexplained
        unchanged = 0
        while unchanged < self.count:
            best, left = self._best_addition(matrix, chosen[1:])
            if left < unexplained - 1e-10:
                chosen[0] = best
                unexplained = left
                unchanged = 0
            chosen = [*chosen[1:], chosen[0]]
            unchanged = unchanged + 1
        return self._choice(matrix, chosen)

    def _try_all(self, left: Floats, chosen: tuple[int, ...]) -> Subset:
        first = chosen[-1] + 1 if chosen else 0
        needed = self.count - len(chosen)
        if first + needed == len(self.blocks):
            rest = self._choice(left, range(first, len(self.blocks)))
            return Subset((*chosen, *rest.blocks), rest.unexplained)
        if needed == 1:
            gains = self._gains(left)[first:]
            best = _first_best(gains)
            return Subset((*chosen, first + best), max(left[-1, -1] - gains[best], 0.0))
        branches = (
            self._try_all(self._given(left, [at]), (*chosen, at))
            for at in range(first, len(self.blocks) - needed + 1)
        )
        return min(branches, key=_unexplained)


def _first_best(gains: Floats) -> int:
    """Ties go to the earlier block, whatever rounding has done."""
    return int(np.argmax(gains >= gains.max() - 1e-11))


def _unexplained(choice: Subset) -> float:
    return round(choice.unexplained, 10)
