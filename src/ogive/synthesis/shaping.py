"""Deals each column's values out to the rows so that the correlations come close.

It alternates between restoring the moments and mapping each column, by rank, back to its values
(as Ruscio and Kaczetow, 2008). Corrections accumulate in the scores that are ranked: applied to the
values themselves, they would be too small to reorder a column of few levels.
"""

import numpy as np

from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.synthesis.goal import BORDER, Goal, least_mixing
from ogive.synthesis.links import LevelRegression

_MOST_ROUNDS = 60
_PATIENCE = 6
_CLOSE = 0.008
_CLOSE_LINKS = 0.02


def shaped(scores: Floats, ladders: Floats, goal: Goal, links: LevelRegression) -> Floats:
    """A block whose columns hold the `ladders`, in an order that starts as the scores'.

    A ladder has a column's sorted values, and then anything for each of its gaps.
    """
    n = goal.present.sum(axis=1, keepdims=True)
    rungs = np.arange(ladders.shape[1]) < n
    means = (ladders * rungs).sum(axis=1, keepdims=True) / np.maximum(n, 1)
    ladders = (ladders - means) * rungs
    sds = np.sqrt(np.vecdot(ladders, ladders)[:, None] / np.maximum(n, 1))
    ladders /= np.where(sds > 0, sds, 1)
    gaps = None if rungs[:, -1].all() else ~goal.present
    best = block = _by_rank(scores, ladders, gaps)
    scores = (scores + block[:-1]) / 2
    least = np.inf
    waited = 0
    rate = 1.0
    for _ in range(_MOST_ROUNDS):
        miss = goal.miss(block, scaled=False)
        link_miss = links.miss(block[:-1])
        error = np.vdot(miss, miss) + np.vdot(link_miss, link_miss) / 10
        waited = 0 if error < 0.95 * least else waited + 1
        if error < least:
            best, least = block, error
        else:
            rate *= 0.7
        close = goal.worst(miss) < _CLOSE and np.abs(link_miss).max(initial=0) < _CLOSE_LINKS
        if close or waited == _PATIENCE:
            break
        if link_miss.size:
            scores += (rate / 2 * link_miss) @ links.levels
        scores += (rate * least_mixing(block, 0.01)(miss)[:-1]) @ block
        block = _by_rank(scores, ladders, gaps)
    best[:-1] *= sds
    best[:-1] += means
    best[:-1] *= goal.present
    return best


def _by_rank(scores: Floats, ladders: Floats, gaps: Flags | None) -> Floats:
    block = np.empty((len(scores) + 1, scores.shape[1]))
    block[-1] = BORDER
    places = sorted_with_places(scores if gaps is None else np.where(gaps, 1e300, scores))[1]
    block.reshape(-1)[places] = ladders
    return block


def sorted_with_places(scores: Floats) -> tuple[Floats, Integers]:
    """Each row sorted, and where each score stood in the flattened matrix.

    A score carries its place in its last bits, since sorting is thrice as fast as argsort.
    """
    mask = (1 << scores.size.bit_length()) - 1
    keys = scores.view(np.int64) & ~mask
    keys |= np.arange(scores.size).reshape(scores.shape)
    keys.view(np.float64).sort()
    return keys.view(np.float64), keys & mask
