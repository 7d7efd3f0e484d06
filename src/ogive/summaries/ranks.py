"""Ranks within groups, with ties and weights, and Kendall's count of agreeing pairs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import Codes, Flags, Floats, Integers, kernel

_WORTH_PACKING = 20_000


@dataclass(frozen=True)
class Ranking:
    """The finite values of a column, ordered by group and then by value."""

    size: int
    order: Integers
    distinct: Flags
    """Whether each value in `order` starts a run of ties."""
    codes: Codes | None
    """The groups, in `order`."""

    @classmethod
    def of(cls, values: Floats, codes: Codes | None = None) -> Self:
        finite = np.isfinite(values)
        kept = None if finite.all() else np.flatnonzero(finite)
        order, distinct = _sorted(values if kept is None else values[kept])
        order = order if kept is None else kept[order]
        if codes is None:
            return cls(len(values), order, distinct, None)
        regrouped = _stable_order(codes[order].astype(np.uint64))[0]
        order = order[regrouped]
        codes = codes[order]
        return cls(len(values), order, _changes(codes) | _changes(values[order]), codes)

    @cached_property
    def starts(self) -> Integers:
        return np.flatnonzero(self.distinct)

    @cached_property
    def runs(self) -> Integers:
        """For each row, which run of ties holds it; -1 for a gap."""
        runs = np.full(self.size, -1)
        runs[self.order] = np.cumsum(self.distinct) - 1
        return runs

    def midranks(self, weights: Floats | None = None) -> Floats:
        """The weight below each value in its group, plus half that of its ties; NaN for a gap.

        Without weights this is the usual average rank less one half. A row of weight 0 is ranked
        but moves no other.
        """
        untied = self.distinct.all()
        ranks = np.empty(self.size) if len(self.order) == self.size else np.full(self.size, np.nan)
        if weights is None and untied and self.codes is None:
            ranks[self.order] = np.arange(0.5, len(self.order))
        elif len(self.order):
            sizes = np.diff(self.starts, append=len(self.order))
            ties = sizes * 1.0 if weights is None else weights[self.order]
            if weights is not None and not untied:
                ties = np.add.reduceat(ties, self.starts)
            below = np.cumsum(ties) - ties
            if self.codes is not None:
                firsts = np.flatnonzero(_changes(self.codes[self.starts]))
                below -= below[firsts].repeat(np.diff(firsts, append=len(below)))
            below += ties / 2
            ranks[self.order] = below if untied else below.repeat(sizes)
        return ranks


def _changes(ordered: NDArray[Any]) -> Flags:
    changes = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return changes


def _stable_order(keys: NDArray[Any]) -> tuple[Integers, NDArray[Any]]:
    """Sort unsigned keys with their positions packed beneath them: thrice as fast as `argsort`.

    Returns the order and the sorted keys, which lose their last bits if both do not fit in 64.
    The keys are overwritten.
    """
    bits = max(len(keys) - 1, 1).bit_length()
    if (excess := int(keys.max(initial=0)).bit_length() + bits - 64) > 0:
        keys >>= np.uint64(excess)
    keys <<= np.uint64(bits)
    order = np.arange(len(keys), dtype=np.uint64)
    keys |= order
    keys.sort()
    np.bitwise_and(keys, np.uint64(2**bits - 1), out=order)
    keys >>= np.uint64(bits)
    return order.view(np.int64), keys


def _sorted(values: Floats) -> tuple[Integers, Flags]:
    """The order of finite values, and which of them differ from the one before."""
    if len(values) < _WORTH_PACKING:
        order = np.argsort(values)
        return order, _changes(values[order])
    bits = (values + 0.0).view(np.int64)  # Adding 0 makes -0.0 equal to 0.0.
    flips = bits >> 63
    flips &= 2**63 - 1
    bits ^= flips
    bits -= bits.min()
    order, keys = _stable_order(bits.view(np.uint64))
    distinct = _changes(keys)
    # Values whose shortened keys are equal are ties, or else need sorting again.
    unsure = ~distinct
    unsure[:-1] |= unsure[1:]
    places = np.flatnonzero(unsure)
    close = values[order[places]]
    if (close[1:] < close[:-1]).any():
        again = np.argsort(close)
        order[places], close = order[places][again], close[again]
    distinct[places] = _changes(close)
    return order, distinct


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
        shared = y.order[x.runs[y.order] >= 0]
        rows = shared[_stable_order(x.runs[shared].view(np.uint64))[0]]
        across, up, groups = x.runs[rows], y.runs[rows], codes[rows]
        weights = np.ones(len(rows)) if weights is None else weights[rows]

        def ties(runs: Integers) -> list[Any]:
            """The weight in each group's runs, squared and cubed."""
            sizes = np.bincount(runs, weights)[runs]
            return [np.bincount(groups, weights * sizes**k, n_groups) for k in (1, 2)]

        n = np.bincount(groups, weights, n_groups)
        (x2, x3), (y2, y3) = ties(across), ties(up)
        both2, _ = ties(np.cumsum(_changes(across) | _changes(up)))
        disagreeing = np.zeros(n_groups)
        _count_inversions(up, groups, weights, np.zeros(len(y.starts) + 1), disagreeing)
        score = (n * n - x2 - y2 + both2) / 2 - 2 * disagreeing
        tau = np.clip(2 * score / np.sqrt((n * n - x2) * (n * n - y2)), -1, 1)
        x_triples, y_triples = x3 - 3 * x2 + 2 * n, y3 - 3 * y2 + 2 * n
        variance = (
            (2 * (n**3 - x3 - y3) + 3 * (n * n - x2 - y2) + 5 * n) / 18
            + np.where(n > 2, x_triples * y_triples / (9 * n * (n - 1) * (n - 2)), 0)
            + (x2 - n) * (y2 - n) / (2 * n * (n - 1))
        )
        return cls(tau, score, variance, (x2 > n) | (y2 > n))


@kernel(writes=("tree", "inversions"), work=lambda runs, *_: 8 * runs.size)
def _count_inversions(
    runs: Integers, groups: Codes, weights: Floats, tree: Floats, inversions: Floats
) -> None:
    """Add up the weight of earlier rows in higher runs, by a Fenwick tree counted from the top."""
    for at in range(runs.size):
        place = tree.size - 1 - runs[at]
        node, above = place - 1, 0.0
        while node > 0:
            above += tree[np.uint64(node)]
            node &= node - 1
        inversions[groups[at]] += above * weights[at]
        while place < tree.size:
            tree[np.uint64(place)] += weights[at]
            place += place & -place
