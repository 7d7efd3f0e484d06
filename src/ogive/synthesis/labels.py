"""Draws label columns with their real shares, each given the few that say most about it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from ogive.summaries.kernel import Codes, Floats, Integers

_MOST_PARENTS = 4
_MOST_CELLS = 200_000
_MOST_SEARCHED = 48
_MOST_NEAR = 128
_SHORTLIST = 6
_LEVELS_COMPARED = 16


def apportion(weights: Floats, total: int, offset: float = 0.5) -> Integers:
    """Whole numbers that add to `total`, each within one of its due. A random offset is fair."""
    due = np.round(np.cumsum(weights) / np.sum(weights) * total, 6)
    return np.diff(np.floor(due + offset), prepend=0).astype(np.int64)


@dataclass(frozen=True)
class _Node:
    """One column. A context is a combination of its parents' levels that real rows have."""

    column: int
    shares: Floats
    parents: tuple[tuple[int, Integers], ...]
    """Each parent, and the context that follows from the one so far (rows) and its level."""
    joint: Floats
    """The weight of each context (rows) with each of this column's levels."""

    @classmethod
    def of(cls, column: int, earlier: list[int], sample: "_LabelSample") -> Self:
        """Take on the parents that help most, for as long as one does."""
        contexts = np.zeros(sample.codes.shape[1], np.int64)
        joint = sample.joint(contexts, column)
        parents: list[tuple[int, Integers]] = []
        best = _score(joint)
        if len(earlier) > _MOST_SEARCHED:
            earlier = sample.shortlist(column, earlier)
        while earlier and len(parents) < _MOST_PARENTS:
            scores = [sample.score(contexts, parent, column) for parent in earlier]
            if max(scores) <= best:
                break
            best = max(scores)
            parent = earlier[int(np.argmax(scores))]
            width = len(sample.shares[parent])
            seen, places = np.unique(contexts * width + sample.codes[parent], return_inverse=True)
            # A combination that no real row has keeps the context that it had.
            following = np.arange(len(joint)).repeat(width)
            following[seen] = len(joint) + np.arange(len(seen))
            parents.append((parent, following.reshape(-1, width)))
            contexts = len(joint) + places
            joint = np.vstack([joint, sample.joint(places, column)])
        return cls(column, sample.shares[column], tuple(parents), joint)

    def draw(self, codes: Codes, random: Generator) -> None:
        """Fill this column's row of `codes`, given its parents' rows."""
        size = codes.shape[1]
        due = apportion(self.shares, size, random.random())
        order = random.permutation(size)
        counts = due[None]
        if self.parents:
            contexts = np.zeros(size, np.int64)
            for parent, following in self.parents:
                contexts = following[contexts, codes[parent]]
            order = order[np.argsort(contexts[order], kind="stable")]
            counts = _cells(
                self.joint, np.bincount(contexts, minlength=len(self.joint)), due, random
            )
        levels = np.tile(np.arange(len(due)), len(counts))
        codes[self.column, order] = np.repeat(levels, counts.ravel())


@dataclass(frozen=True)
class _LabelSample:
    codes: Codes
    observations: Floats
    shares: list[Floats]

    def joint(self, contexts: Integers, column: int) -> Floats:
        width = len(self.shares[column])
        cells = contexts * width + self.codes[column]
        size = (contexts.max() + 1) * width
        return np.bincount(cells, self.observations, size).reshape(-1, width).astype(np.float64)

    def shortlist(self, column: int, earlier: list[int]) -> list[int]:
        """The likeliest parents among the nearest columns, so that time grows with the columns."""
        others = np.array(earlier)
        others = others[np.argsort(np.abs(others - column), kind="stable")[:_MOST_NEAR]]
        rows = slice(None, None, max(self.codes.shape[1] // 2000, 1))
        own, theirs = (
            np.minimum(self.codes[which, rows], _LEVELS_COMPARED - 1) for which in (column, others)
        )
        size = _LEVELS_COMPARED**2
        cells = (theirs * _LEVELS_COMPARED + own) + size * np.arange(len(others))[:, None]
        joint = np.bincount(cells.ravel(), minlength=size * len(others)).reshape(
            -1, _LEVELS_COMPARED, _LEVELS_COMPARED
        )
        down, across = joint.sum(axis=2), joint.sum(axis=1)
        expected = down[:, :, None] * across[:, None, :] / len(own)
        chi_squared = ((joint - expected) ** 2 / np.where(expected, expected, 1)).sum(axis=(1, 2))
        df = (np.count_nonzero(down, axis=1) - 1) * (np.count_nonzero(across, axis=1) - 1)
        return list(others[np.argsort(2 * df - chi_squared, kind="stable")[:_SHORTLIST]])

    def score(self, contexts: Integers, parent: int, column: int) -> float:
        width = len(self.shares[parent])
        if (contexts.max() + 1) * width * len(self.shares[column]) > _MOST_CELLS:
            return -np.inf
        return _score(self.joint(contexts * width + self.codes[parent], column))


def _score(joint: Floats) -> float:
    """The log-likelihood, less a cost per context that keeps single rows from being learnt."""
    totals = joint.sum(axis=1)
    cells = joint[joint > 0]
    totals = totals[totals > 0]
    free = len(totals) * (np.count_nonzero(joint.any(axis=0)) - 1)
    return round(float(np.sum(cells * np.log(cells)) - np.sum(totals * np.log(totals)) - free), 6)


@dataclass(frozen=True)
class LabelNetwork:
    """A Bayesian network, grown by Akaike's criterion from the columns with the fewest levels up.

    Whole combinations are never resampled, since with many columns they would be real rows.
    """

    nodes: tuple[_Node, ...]

    @classmethod
    def of(cls, codes: Codes, observations: Floats, shares: list[Floats]) -> Self:
        """From a sample with a row of codes per column, and the shares among all rows."""
        sample = _LabelSample(codes, observations, shares)
        levels = list(map(np.count_nonzero, shares))
        order = sorted(range(len(shares)), key=lambda column: levels[column])
        first = int(sum(count <= 1 for count in levels))  # A constant column is no one's parent.
        return cls(
            tuple(_Node.of(column, order[first:at], sample) for at, column in enumerate(order))
        )

    @property
    def shares(self) -> list[Floats]:
        """The weight of each level, by column."""
        return [node.shares for node in sorted(self.nodes, key=lambda node: node.column)]

    def draw(self, size: int, random: Generator) -> Codes:
        codes = np.zeros((len(self.nodes), size), np.int32)
        for node in self.nodes:
            node.draw(codes, random)
        return codes


def _cells(joint: Floats, sizes: Integers, due: Integers, random: Generator) -> Integers:
    """Counts for each context and level. Shares are met as far as real combinations allow."""
    allowed = (joint > 0) | ~joint.any(axis=0) | ~joint.any(axis=1, keepdims=True)
    counts = np.zeros(joint.shape, np.int64)
    for level in np.flatnonzero(sizes):
        weights = joint[level] if joint[level].any() else due.astype(np.float64)
        counts[level] = apportion(weights, sizes[level], random.random())
    surplus = counts.sum(axis=0) - due
    for short in np.flatnonzero(surplus < 0):
        while surplus[short] < 0:
            donors = counts * (surplus > 0) * allowed[:, short, None]
            if not donors.any():
                break
            level, spare = np.unravel_index(donors.argmax(), donors.shape)
            moved = np.min([-surplus[short], surplus[spare], counts[level, spare] // 50 + 1])
            counts[level, [spare, short]] += [-moved, moved]
            surplus[[spare, short]] += [-moved, moved]
    return counts
