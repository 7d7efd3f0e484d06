"""Each group's sum of ranks among all values, from groups that are sorted one by one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Floats, Integers, kernel
from ogive.summaries.ordered import Ordered


@dataclass(frozen=True)
class RankSums:
    """A summary of a range of values. It merges with that of the next range up."""

    n: Floats
    sums: Floats
    """Tied values share their mean rank."""
    ties: float
    """The sum of t³ - t over ties of size t."""

    @classmethod
    def of(cls, ordered: Ordered, low: float = -np.inf, high: float = np.inf) -> Self:
        """Rank the values from `low` to below `high`."""
        k = len(ordered.starts)
        entries, stops, members = np.empty((3, k), np.int64)
        _first_from(ordered.values, ordered.starts, ordered.stops, low, entries)
        _first_from(ordered.values, ordered.starts, ordered.stops, high, stops)
        n, sums, tied = np.zeros((3, k))
        keys = np.full(2 * k, np.inf)
        owners = np.zeros(2 * k, np.int64)
        ties = _add_ranks(
            ordered.values, ordered.weights, entries, stops, keys, owners, members, tied, n, sums
        )
        return cls(n, sums, ties)

    def merge(self, other: Self) -> Self:
        sums = self.sums + other.sums + other.n * self.n.sum()
        return type(self)(self.n + other.n, sums, self.ties + other.ties)


@kernel(writes=("found",), work=lambda values, starts, *_: 16 * starts.size)
def _first_from(
    values: Floats, starts: Integers, stops: Integers, least: float, found: Integers
) -> None:
    for group in range(starts.size):
        low = starts[group]
        high = stops[group]
        while low < high:
            middle = (low + high) // 2
            if values[middle] < least:
                low = middle + 1
            else:
                high = middle
        found[group] = low


@kernel(writes=("entries", "keys", "owners", "members", "tied", "n", "sums"))
def _add_ranks(
    values: Floats,
    counts: Floats | None,
    entries: Integers,
    stops: Integers,
    keys: Floats,
    owners: Integers,
    members: Integers,
    tied: Floats,
    n: Floats,
    sums: Floats,
) -> float:
    """Merge the groups through a tournament tree, whose root has the lowest value left.

    Unsigned indices spare Numba's test for a negative one.
    """
    k = stops.size
    for group in range(k):
        owners[k + group] = group
        if entries[group] < stops[group]:
            keys[k + group] = values[entries[group]]
    for node in range(k - 1, 0, -1):
        child = 2 * node + (keys[2 * node + 1] < keys[2 * node])
        keys[node] = keys[child]
        owners[node] = owners[child]

    ties = below = size = 0.0
    n_members = 0
    value = keys[1]
    winner = owners[1]
    while value < np.inf:
        own = np.uint64(winner)
        at = entries[own]
        stop = stops[own]
        count = 0.0
        lowest = value
        while lowest == value:
            count += 1.0 if counts is None else counts[np.uint64(at)]
            at += 1
            lowest = values[np.uint64(at)] if at < stop else np.inf
        entries[own] = at
        members[np.uint64(n_members)] = winner
        tied[np.uint64(n_members)] = count
        n_members += 1
        size += count

        node = k + winner
        while node > 1:
            keys[np.uint64(node)] = lowest
            owners[np.uint64(node)] = winner
            rival = keys[np.uint64(node ^ 1)]
            # An index in place of a branch, which would be guessed wrong half of the time.
            winner = owners[np.uint64(node ^ np.int64(rival < lowest))]
            lowest = min(lowest, rival)
            node >>= 1

        if lowest != value:
            for member in range(n_members):
                own = np.uint64(members[member])
                n[own] += tied[member]
                sums[own] += tied[member] * (below + (size + 1) / 2)
            below += size
            ties += size * (size * size - 1)
            size = 0.0
            n_members = 0
            value = lowest
    return ties


@kernel()
def pairs_won(values: Floats, weights: Floats, others: Floats, other_weights: Floats) -> float:
    """Mann and Whitney's U of one rising run against another. Empty weights are equal ones."""
    total = 0.0
    below = reached = 0.0
    passed = tied = 0
    for at in range(values.size):
        while passed < others.size and others[passed] < values[at]:
            below += other_weights[passed] if other_weights.size else 1.0
            passed += 1
        if tied < passed:
            tied = passed
            reached = below
        while tied < others.size and others[tied] == values[at]:
            reached += other_weights[tied] if other_weights.size else 1.0
            tied += 1
        total += (below + reached) / 2 * (weights[at] if weights.size else 1.0)
    return total
