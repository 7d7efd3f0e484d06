"""Ranks within groups, with ties and weights, and Kendall's count of agreeing pairs."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ogive.caching import cached_property
from ogive.summaries.kernel import Codes, Flags, Floats, Integers, kernel

_TIED, _HIGHER, _NEXT_GROUP = range(3)
_NO_WEIGHTS = np.empty(0)


@dataclass(frozen=True)
class Ranking:
    """The finite values of a column, ordered by group and then by value."""

    size: int
    order: Integers
    steps: NDArray[np.int8]
    """How each value in `order` follows the one before. One more ends the last group."""

    @classmethod
    def of(cls, values: Floats, codes: Codes | None = None) -> Self:
        """Sorts keys of group, value and position, which is thrice as fast as `argsort`."""
        values, keys = np.ascontiguousarray(values), np.empty(len(values), np.int64)
        codes = np.empty(0, np.int32) if codes is None else np.ascontiguousarray(codes)
        place_bits = len(values).bit_length()
        group_bits = int(codes.max(initial=0)).bit_length()
        value_bits = 63 - place_bits - group_bits
        count, exact = _pack(values, values.view(np.int64), codes, value_bits, place_bits, keys)
        order = keys[:count]
        steps = np.full(count + 1, _NEXT_GROUP, np.int8)
        order.sort()
        _unpack(order, value_bits, place_bits, steps)
        if not exact:
            _separate(values, order, steps)
        return cls(len(values), order, steps)

    @cached_property
    def levels(self) -> Codes:
        """For each row, how many distinct values of its group are lower; -1 for a gap."""
        levels = np.full(self.size, -1, np.int32)
        _fill_levels(self.order, self.steps, levels)
        return levels

    def midranks(self, weights: Floats | None = None) -> Floats:
        """The weight below each value in its group, plus half that of its ties; NaN for a gap.

        Without weights this is the usual average rank less one half. A row of weight 0 is ranked
        but moves no other.
        """
        ranks = np.empty(self.size) if len(self.order) == self.size else np.full(self.size, np.nan)
        _fill_midranks(self.order, self.steps, self.in_order(weights), ranks)
        return ranks

    def in_order(self, weights: Floats | None) -> Floats:
        """Empty for none, as kernels take them."""
        return _NO_WEIGHTS if weights is None else weights[self.order]


@kernel()
def _rising(bits: int) -> int:
    """An integer that rises with the float of these bits, and is the same for both zeros."""
    return -(bits & 0x7FFFFFFFFFFFFFFF) if bits < 0 else bits


@kernel(writes=("keys",))
def _pack(
    values: Floats, bits: Integers, codes: Codes, value_bits: int, place_bits: int, keys: Integers
) -> tuple[int, bool]:
    """Make the finite values' keys. Give their number, and whether every value fitted whole."""
    low = 0x7FFFFFFFFFFFFFFF
    high = -0x7FFFFFFFFFFFFFFF
    any_bits = 0
    for at in range(values.size):
        if abs(values[at]) < np.inf:
            key = _rising(bits[at])
            low = min(low, key)
            high = max(high, key)
            any_bits = any_bits | key
    count, shift = 0, 1
    while (high >> shift) - (low >> shift) >= 1 << value_bits:
        shift += 1
    for at in range(values.size):
        if abs(values[at]) < np.inf:
            key = (_rising(bits[at]) >> shift) - (low >> shift)
            key |= int(codes[at]) * (1 << value_bits) if codes.size else 0
            keys[np.uint64(count)] = key << place_bits | at
            count += 1
    return count, any_bits & ((1 << shift) - 1) == 0


@kernel(writes=("keys", "steps"))
def _unpack(keys: Integers, value_bits: int, place_bits: int, steps: NDArray[np.int8]) -> None:
    """Leave only the positions in the keys."""
    for at in range(keys.size - 1):
        changed = (keys[at] ^ keys[at + 1]) >> place_bits
        steps[at + 1] = int(changed != 0) + int(changed >> value_bits != 0)
    for at in range(keys.size):
        keys[at] &= (1 << place_bits) - 1


@kernel()
def _merge_sort(values: Floats, rows: Integers) -> None:
    """Put the rows in their values' order. `np.argsort` would need Numba's runtime."""
    width = 1
    unmerged = np.empty(rows.size, np.int64)
    while width < rows.size:
        for at in range(rows.size):
            unmerged[at] = rows[at]
        left = right = middle = stop = 0
        for at in range(rows.size):
            if at == stop:
                left = at
                right = middle = min(at + width, rows.size)
                stop = min(middle + width, rows.size)
            if right == stop or (
                left < middle and values[unmerged[left]] <= values[unmerged[right]]
            ):
                rows[at] = unmerged[left]
                left += 1
            else:
                rows[at] = unmerged[right]
                right += 1
        width *= 2


@kernel(writes=("order", "steps"))
def _separate(values: Floats, order: Integers, steps: NDArray[np.int8]) -> None:
    """Sort again any values that seemed tied only because their keys were cut short."""
    start = 0
    alike = True
    for stop in range(1, steps.size):
        if steps[stop] == _TIED:
            alike &= values[order[stop]] == values[order[start]]
            continue
        if not alike:
            _merge_sort(values, order[start:stop])
            for at in range(start + 1, stop):
                if values[order[at]] != values[order[at - 1]]:
                    steps[at] = _HIGHER
        start = stop
        alike = True


@kernel(writes=("levels",))
def _fill_levels(order: Integers, steps: NDArray[np.int8], levels: Codes) -> None:
    level = 0
    for at in range(order.size):
        level = 0 if steps[at] == _NEXT_GROUP else level + int(steps[at])
        levels[np.uint64(order[at])] = level


@kernel(writes=("ranks",))
def _fill_midranks(
    order: Integers, steps: NDArray[np.int8], weights: Floats, ranks: Floats
) -> None:
    start = 0
    below = 0.0
    tied = 0.0
    for at in range(order.size):
        tied += weights[at] if weights.size else 1.0
        if steps[at + 1] != _TIED:
            for place in range(start, at + 1):
                ranks[np.uint64(order[place])] = below + tied / 2
            start = at + 1
            below = below + tied if steps[at + 1] == _HIGHER else 0.0
            tied = 0.0


def row_ranks(values: Floats) -> Floats:
    """The midranks of many short columns, each along the last axis, in one sort."""
    size = values.shape[-1]
    filled = np.fmin(values, np.inf).reshape(-1, size)  # The vectorised sort gives up on NaN.
    order = (np.argsort(filled) + np.arange(0, filled.size, size)[:, None]).ravel()
    ordered = filled.take(order)
    distinct = np.empty(filled.size + 1, np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=distinct[1:-1])
    distinct[::size] = True
    cuts = np.flatnonzero(distinct)
    ranks = np.empty(filled.size)
    sizes = cuts[1:] - cuts[:-1]
    ranks[order] = (cuts[:-1] + sizes / 2).repeat(sizes)
    ranks = ranks.reshape(filled.shape) - np.arange(0, filled.size, size)[:, None]
    return ranks.reshape(values.shape) + values * 0


class Concordance(NamedTuple):
    """Kendall's statistics for one pair of columns, as arrays over groups."""

    tau: Floats
    score: Floats
    """Pairs of rows that agree in order, less those that disagree."""
    variance: Floats
    """Of the score, for independent columns with these ties (Kendall, 1970)."""
    tied: Flags

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, x: Ranking, y: Ranking, codes: Codes, n_groups: int, weights: Floats | None
    ) -> Self:
        """Tau-b in n log n steps. A pair of rows weighs the product of their weights."""
        if np.count_nonzero(x.steps) < np.count_nonzero(y.steps):
            x, y = y, x  # The tree is over y's distinct values.
        sums = np.zeros((n_groups, 6))
        _compare(x.order, x.steps, y.levels[x.order], x.in_order(weights), codes, sums)
        n, score, x_apart, x3, y_apart, y3 = sums.T
        x2, y2 = n * n - 2 * x_apart, n * n - 2 * y_apart
        tau = np.minimum(np.maximum(score / np.sqrt(x_apart * y_apart), -1), 1)
        x_triples, y_triples = x3 - 3 * x2 + 2 * n, y3 - 3 * y2 + 2 * n
        variance = (
            (2 * (n**3 - x3 - y3) + 3 * (n * n - x2 - y2) + 5 * n) / 18
            + np.where(n > 2, x_triples * y_triples / (9 * n * (n - 1) * (n - 2)), 0)
            + (x2 - n) * (y2 - n) / (2 * n * (n - 1))
        )
        return cls(tau, score, variance, (x2 > n) | (y2 > n))


@kernel(writes=("sums",), work=lambda order, *_: 8 * order.size)
def _compare(
    order: Integers,
    steps: NDArray[np.int8],
    levels: Codes,
    weights: Floats,
    codes: Codes,
    sums: Floats,
) -> None:
    start, top = 0, 0
    for at in range(order.size):
        top = max(top, levels[at])
        if steps[at + 1] == _NEXT_GROUP:
            rows = slice(start, at + 1)
            own = sums[codes[order[at]]]
            _compare_group(steps[start + 1 :], levels[rows], weights[rows], top + 1, own)
            start = at + 1
            top = 0


@kernel()
def _compare_group(
    next_steps: NDArray[np.int8], levels: Codes, weights: Floats, n_levels: int, sums: Floats
) -> None:
    """Set each row against those lower in x, whose weights a Fenwick tree holds by level of y.

    `sums` gets the weight and the score, then for x and for y the weight of the pairs that are not
    tied and the sum of the cubed weights of the ties.
    """
    tree, totals = np.zeros(n_levels + 1), np.zeros(n_levels)
    start = 0
    seen = 0.0
    score = 0.0
    tied = 0.0
    for at in range(levels.size):
        if levels[at] >= 0:
            node = np.int64(levels[at])
            below = 0.0
            weight = weights[at] if weights.size else 1.0
            while node > 0:
                below += tree[np.uint64(node)]
                node &= node - 1
            score += weight * (2 * below + totals[levels[at]] - seen)
            tied += weight
        if next_steps[at] == _TIED:
            continue
        for row in range(start, at + 1):
            if levels[row] >= 0:
                node = np.int64(levels[row]) + 1
                weight = weights[row] if weights.size else 1.0
                totals[node - 1] += weight
                while node <= n_levels:
                    tree[np.uint64(node)] += weight
                    node += node & -node
        sums[2], sums[3] = sums[2] + tied * seen, sums[3] + tied * tied * tied
        start = at + 1
        seen = seen + tied
        tied = 0.0
    sums[0] = seen
    sums[1] = score
    seen = 0.0
    for tied in totals:
        sums[4], sums[5], seen = sums[4] + tied * seen, sums[5] + tied * tied * tied, seen + tied
