"""Restores the moments that rounding disturbed, by single steps along each column's grid."""

import numpy as np

from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.synthesis.goal import Goal

CLOSE = 0.001
_MOST_SWEEPS = 200
_PATIENCE = 3
_CANDIDATES = 96
_WINDOW = 6000


def stepped(block: Floats, goal: Goal, ends: Floats, steps: Floats) -> Floats:
    """The block after steps of these sizes inside `ends`. A column whose step is 0 stays."""
    block, size = block.copy(), block.shape[1]
    best = block
    least = np.inf
    waited = 0
    aimed = goal.overlap > 0
    windows = -(-size // _WINDOW)
    for sweep in range(_MOST_SWEEPS):
        miss = goal.miss(block)
        error = float(np.vdot(miss, miss))
        waited = 0 if error < 0.98 * least else waited + 1
        if error < least:
            best = block.copy()
            least = error
        if goal.worst(miss * (np.append(steps, 0) > 0)) <= CLOSE or waited == _PATIENCE:
            break
        # A large block has steps enough to choose from in a part of its rows.
        turn = sweep % windows
        window = slice(size * turn // windows, size * (turn + 1) // windows)
        part = block[:, window]
        present = goal.present[:, window]
        lengths = np.einsum("ij,ij->j", part, part)
        for column in np.flatnonzero(steps).tolist():
            step = steps[column]
            gains = _gains(part, lengths, column, miss[column], step, size)
            values = part[column]
            (low, high) = ends[:, column]
            allowed = np.array([values + step * 0.999 < high, values - step * 0.999 > low])
            rows, signs = _candidates(gains, allowed & present[column], size)
            effects = part.T[rows] * (signs * (step / size))[:, None]
            effects[:, column] = 2 * effects[:, column] + step**2 / size
            effects *= aimed[column]
            taken = _best_set(effects, miss[column], rows)
            values[rows[taken]] += signs[taken] * step
            miss[:, column] = miss[column] = miss[column] - effects[taken].sum(axis=0)
    return best


def _gains(
    part: Floats, lengths: Floats, column: int, miss: Floats, step: float, size: int
) -> Floats:
    """How much a step up would help in each row, and then a step down."""
    values = part[column]
    pull = miss @ part + miss[column] * values
    cost = (lengths + 3 * values**2) * (step / (2 * size))
    return np.concatenate([pull - cost, -pull - cost])


def _candidates(gains: Floats, allowed: Flags, size: int) -> tuple[Integers, Floats]:
    """Rows that may step, with directions: the most helpful first, then a spread of the others."""
    moves = allowed.ravel().nonzero()[0]
    width = allowed.shape[1]
    moves = moves[(-gains[moves]).argsort()]
    many = max(_CANDIDATES, min(size // 50, width // 4))
    moves = np.concatenate([moves[:many], moves[many :: max(len(moves) // _CANDIDATES, 1)]])
    downward, rows = np.divmod(moves, width)
    return rows, 1.0 - 2 * downward


def _best_set(effects: Floats, miss: Floats, rows: Integers) -> Integers:
    """The first few steps, or else a pair of them, whichever leaves the least. Perhaps none."""
    first_visits = np.sort(np.unique(rows, return_index=True)[1])
    totals = np.concatenate([-miss[None], effects[first_visits]]).cumsum(axis=0)
    left = np.vecdot(totals, totals)
    count = int(left.argmin())
    if count > 2 or len(rows) < 2:
        return first_visits[:count]
    # Two steps that each do harm, such as one up and one down, may help together.
    count_tried = min(len(rows), 2 * _CANDIDATES)
    some = np.arange(count_tried) * (len(rows) - 1) // (count_tried - 1)
    tried = effects[some]
    together = tried @ (2 * tried).T
    alone = together.diagonal() / 2 - 2 * (tried @ miss)
    together += alone
    together += alone[:, None]
    np.putmask(together, rows[some, None] == rows[some], np.inf)
    pair = divmod(int(together.argmin()), count_tried)
    return some[list(pair)] if left[0] + together[pair] < left[count] else first_visits[:count]
