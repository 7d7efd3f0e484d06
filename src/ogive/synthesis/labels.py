"""Draws label columns with their real shares, each given the one that says most about it."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from numpy.random import Generator

from ogive.summaries.kernel import Codes, Floats, Integers

_MOST_CELLS = 1_000_000


def apportion(weights: Floats, total: int, offset: float = 0.5) -> Integers:
    """Whole numbers that add to `total`, each within one of its due. A random offset is fair."""
    due = np.round(np.cumsum(weights) / np.sum(weights) * total, 6)
    return np.diff(np.floor(due + offset), prepend=0).astype(np.int64)


@dataclass(frozen=True)
class _Branch:
    column: int
    shares: Floats
    parent: int | None = None
    joint: Floats | None = None
    """The weight of each of the parent's levels (rows) with each of this column's."""


@dataclass(frozen=True)
class LabelTree:
    """The tree of pairs that keeps the most mutual information (Chow and Liu, 1968).

    Whole combinations are never resampled, since with many columns they would be real rows.
    """

    branches: tuple[_Branch, ...]

    @classmethod
    def of(cls, codes: Codes, weights: Floats, shares: list[Floats]) -> Self:
        """From a sample with a row of codes per column, and the shares among all rows."""

        def joint(first: int, second: int) -> Floats:
            shape = len(shares[first]), len(shares[second])
            cells = codes[first] * shape[1] + codes[second]
            return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape) * 1.0

        information = np.zeros((len(shares), len(shares)))
        varied = [at for at, each in enumerate(shares) if np.count_nonzero(each) > 1]
        for first, second in combinations(varied, 2):
            if len(shares[first]) * len(shares[second]) <= _MOST_CELLS:
                information[first, second] = _information(joint(first, second))
        information += information.T

        branches: list[_Branch] = []
        waiting = list(range(len(shares)))
        while waiting:
            links = information[np.ix_([branch.column for branch in branches], waiting)]
            if links.any():
                placed, best = np.unravel_index(links.argmax(), links.shape)
                parent, column = branches[placed].column, waiting.pop(best)
                branches.append(_Branch(column, shares[column], parent, joint(parent, column)))
            else:
                column = waiting.pop(0)
                branches.append(_Branch(column, shares[column]))
        return cls(tuple(branches))

    @property
    def shares(self) -> list[Floats]:
        """The weight of each level, by column."""
        return [branch.shares for branch in sorted(self.branches, key=lambda each: each.column)]

    def draw(self, size: int, random: Generator) -> Codes:
        codes = np.zeros((len(self.branches), size), np.int32)
        for branch in self.branches:
            due = apportion(branch.shares, size, random.random())
            if np.count_nonzero(due) == 1 and branch.joint is None:
                codes[branch.column] = due.argmax()
                continue
            order, counts = random.permutation(size), due[None]
            if branch.joint is not None:
                parents = codes[branch.parent]
                order = order[np.argsort(parents[order], kind="stable")]
                sizes = np.bincount(parents, minlength=len(branch.joint))
                counts = _cells(branch.joint, sizes, due, random)
            levels = np.tile(np.arange(len(due)), len(counts))
            codes[branch.column, order] = np.repeat(levels, counts.ravel())
        return codes


def _information(joint: Floats) -> float:
    joint = joint / joint.sum()
    apart, seen = np.outer(joint.sum(axis=1), joint.sum(axis=0)), joint > 0
    return round(float(joint[seen] @ np.log(joint[seen] / apart[seen])), 10)


def _cells(joint: Floats, sizes: Integers, due: Integers, random: Generator) -> Integers:
    """Counts for each pair of levels. Shares are met as far as real pairs of levels allow."""
    allowed = (joint > 0) | ~joint.any(axis=0) | ~joint.any(axis=1)[:, None]
    counts = np.zeros(joint.shape, np.int64)
    for level in np.flatnonzero(sizes):
        weights = joint[level] if joint[level].any() else due * 1.0
        counts[level] = apportion(weights, sizes[level], random.random())
    surplus = counts.sum(axis=0) - due
    for short in np.flatnonzero(surplus < 0):
        while surplus[short] < 0:
            donors = counts * (surplus > 0) * allowed[:, short, None]
            if not donors.any():
                break
            level, spare = np.unravel_index(donors.argmax(), donors.shape)
            moved = min(-surplus[short], surplus[spare], max(counts[level, spare] // 50, 1))
            counts[level, [spare, short]] += [-moved, moved]
            surplus[[spare, short]] += [-moved, moved]
    return counts
