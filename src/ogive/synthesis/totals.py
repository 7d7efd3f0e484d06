"""What is added up over all the real rows of every group."""

from typing import NamedTuple

import numpy as np

from ogive.engine.batch import Batch
from ogive.engine.gathering import Extremes
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.pairwise import Pairwise
from ogive.synthesis.fields import Fields, floats


class Totals(NamedTuple):
    """Of every group. `pairs` has each pair of numbers, and each paired with itself."""

    pairs: Pairwise
    range: Extremes
    levels: list[Floats]
    """The weight of each level of each label, and then of each number's values and gaps."""
    infinite: list[int]


def pairs_of(width: int) -> Integers:
    return np.array(np.tri(width, dtype=bool).nonzero()).T


def totals_of(fields: Fields, scale: Floats, batch: Batch) -> Totals:
    values = fields.values(batch.frame)
    groups = batch.codes
    count = batch.n_groups

    def weights(codes: Codes | Flags, size: int) -> Floats:
        cells = groups.astype(np.int64) * size + codes
        return (
            np.bincount(cells, batch.weights, count * size).reshape(count, size).astype(np.float64)
        )

    labels = zip(fields.codes(batch.frame), fields.labels, strict=True)
    levels = [weights(codes, len(each)) for codes, each in labels]
    infinite = [0] * len(values)
    whole = weights(np.zeros(1, bool), 2)
    for at, gaps in enumerate(np.isnan(values)):
        levels.append(weights(gaps, 2) if gaps.any() else whole)
        if levels[-1] is not whole:
            infinite[at] = int(np.isinf(floats(batch.frame[fields.numbers[at].name])).sum())
    ends = Extremes.of(values, batch)
    pairs = Pairwise.empty(count, 0)
    if (scale != 1).any():
        values /= scale[groups].T
    if len(values):
        pairs = Pairwise.of(list(values), pairs_of(len(values)), groups, count, batch.weights)
    return Totals(pairs, ends, levels, infinite)
