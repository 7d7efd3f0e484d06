"""Deals each column's values out to the rows so that the correlations come close.

It alternates between restoring the moments and mapping each column, by rank, back to its values
(as Ruscio and Kaczetow, 2008). Corrections accumulate in the scores that are ranked: applied to the
values themselves, they would be too small to reorder a column of few levels.
"""

import numpy as np

from ogive.summaries.kernel import Flags, Floats
from ogive.synthesis.goal import BORDER, Goal, least_mixing
from ogive.synthesis.links import Regression

_MOST_ROUNDS, _PATIENCE = 60, 6
_CLOSE, _CLOSE_LINKS = 0.008, 0.02


def shaped(scores: Floats, ladders: list[Floats], goal: Goal, links: Regression) -> Floats:
    """A block whose columns hold the sorted `ladders`, in an order that starts as the scores'."""
    means = np.array([ladder.mean() if ladder.size else 0 for ladder in ladders])
    sds = np.array([(ladder.std() if ladder.size else 0) or 1 for ladder in ladders])
    ladders = [(ladder - m) / sd for ladder, m, sd in zip(ladders, means, sds, strict=True)]
    best = block = _by_rank(scores, ladders, goal.present)
    scores = (scores + block[:-1]) / 2
    least, waited, rate = np.inf, 0, 1.0
    for _ in range(_MOST_ROUNDS):
        miss, link_miss = goal.miss(block, scaled=False), links.miss(block[:-1])
        error = np.sum(miss**2) + np.sum(link_miss**2) / 10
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
        block = _by_rank(scores, ladders, goal.present)
    best[:-1] *= sds[:, None]
    best[:-1] += means[:, None]
    best[:-1] *= goal.present
    return best


def _by_rank(scores: Floats, ladders: list[Floats], present: Flags) -> Floats:
    size = scores.shape[1]
    block = np.zeros((len(scores) + 1, size))
    block[-1] = BORDER
    # Each score carries its position in its last bits: sorting is thrice as fast as argsort.
    mask, positions = (1 << size.bit_length()) - 1, np.arange(size)
    for row, own, ladder, kept in zip(block, scores, ladders, present, strict=False):
        keys = own.view(np.int64) & ~mask
        keys |= positions
        keys = keys if len(ladder) == size else keys[kept]
        keys.view(np.float64).sort()
        keys &= mask
        row[keys] = ladder
    return block
