"""What is added up over all the real rows of every group."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ogive.engine.batch import Batch
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.pairwise import Pairwise
from ogive.synthesis.fields import Fields, floats


@dataclass(frozen=True)
class Range:
    """A mergeable summary: the extremes by group and column, infinite where there is no value."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats, batch: Batch) -> Self:
        if batch.n_groups == 1:
            low = np.fmin.reduce(values, axis=1, initial=np.inf)
            return cls(low[None], np.fmax.reduce(values, axis=1, initial=-np.inf)[None])
        lows = np.full((len(values), batch.n_groups), np.inf)
        highs, codes = -lows, batch.codes.astype(np.intp)
        for row, least, most in zip(values, lows, highs, strict=True):
            np.fmin.at(least, codes, row)
            np.fmax.at(most, codes, row)
        return cls(lows.T, highs.T)

    def merge(self, other: Self) -> Self:
        return type(self)(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


class Totals(NamedTuple):
    """Of every group. `pairs` has each pair of numbers, and each paired with itself."""

    pairs: Pairwise
    range: Range
    levels: list[Floats]
    """The weight of each level of each label, and then of each number's values and gaps."""
    infinite: list[int]


def pairs_of(width: int) -> Integers:
    return np.array(np.tri(width, dtype=bool).nonzero()).T


def totals_of(fields: Fields, scale: Floats, batch: Batch) -> Totals:
    values, groups, count = fields.values(batch.frame), batch.codes, batch.n_groups

    def weights(codes: Codes | Flags, size: int) -> Floats:
        cells = groups.astype(np.int64) * size + codes
        return (
            np.bincount(cells, batch.weights, count * size).reshape(count, size).astype(np.float64)
        )

    labels = zip(fields.codes(batch.frame), fields.labels, strict=True)
    levels, infinite = [weights(codes, len(each)) for codes, each in labels], [0] * len(values)
    whole = weights(np.zeros(1, bool), 2)
    for at, gaps in enumerate(np.isnan(values)):
        levels.append(weights(gaps, 2) if gaps.any() else whole)
        if levels[-1] is not whole:
            infinite[at] = int(np.isinf(floats(batch.frame[fields.numbers[at].name])).sum())
    ends, pairs = Range.of(values, batch), Pairwise.empty(count, 0)
    if (scale != 1).any():
        values /= scale[groups].T
    if len(values):
        pairs = Pairwise.of(list(values), pairs_of(len(values)), groups, count, batch.weights)
    return Totals(pairs, ends, levels, infinite)
