"""Restores the moments that rounding disturbed, by single steps along each column's grid."""

import numpy as np

from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.synthesis.goal import Goal

CLOSE = 0.001
_MOST_SWEEPS, _PATIENCE = 200, 3
_CANDIDATES, _WINDOW = 96, 6000


def stepped(block: Floats, goal: Goal, ends: Floats, steps: Floats) -> Floats:
    """The block after steps of these sizes inside `ends`. A column whose step is 0 stays."""
    block, size = block.copy(), block.shape[1]
    best, least, waited = block, np.inf, 0
    aimed = goal.overlap > 0
    windows = -(-size // _WINDOW)
    for sweep in range(_MOST_SWEEPS):
        miss = goal.miss(block)
        error = np.sum(miss**2)
        waited = 0 if error < 0.98 * least else waited + 1
        if error < least:
            best, least = block.copy(), error
        if goal.worst(miss * (np.append(steps, 0) > 0)) <= CLOSE or waited == _PATIENCE:
            break
        # A large block has steps enough to choose from in a part of its rows.
        window = np.arange(sweep % windows, size, windows)
        for column in np.flatnonzero(steps).tolist():
            step = steps[column]
            rows, signs = _candidates(block, window, column, miss[column], goal.present, ends, step)
            effects = block[:, rows].T * (signs * step / size)[:, None]
            effects[:, column] = 2 * effects[:, column] + step**2 / size
            effects *= aimed[column]
            taken = _best_set(effects, miss[column], rows)
            block[column, rows[taken]] += signs[taken] * step
            miss[:, column] = miss[column] = miss[column] - effects[taken].sum(axis=0)
    return best


def _candidates(
    block: Floats,
    window: Integers,
    column: int,
    miss: Floats,
    present: Flags,
    ends: Floats,
    step: float,
) -> tuple[Integers, Floats]:
    """Rows that may step, with directions: the most helpful first, then a spread of the others."""
    size, block = block.shape[1], block.take(window, axis=1)
    values, (low, high) = block[column], ends[:, column]
    pull = miss @ block + miss[column] * values
    cost = step * (np.einsum("ij,ij->j", block, block) + 3 * values**2) / (2 * size)
    gains = np.concatenate([pull - cost, -pull - cost]) + miss[column] * step
    allowed = np.array([values + step * 0.999 < high, values - step * 0.999 > low])
    moves = np.flatnonzero(allowed & present[column, window])
    moves = moves[np.argsort(-gains[moves])]
    many = max(_CANDIDATES, min(size // 50, len(values) // 4))
    moves = np.append(moves[:many], moves[many :: max(len(moves) // _CANDIDATES, 1)])
    return window[moves % len(values)], np.where(moves < len(values), 1.0, -1.0)


def _best_set(effects: Floats, miss: Floats, rows: Integers) -> Integers:
    """The first few steps, or else a pair of them, whichever leaves the least. Perhaps none."""
    first_visits = np.sort(np.unique(rows, return_index=True)[1])
    totals = np.cumsum(np.vstack([0 * miss, effects[first_visits]]), axis=0)
    left = np.sum((miss - totals) ** 2, axis=1)
    count = int(left.argmin())
    if count > 2 or len(rows) < 2:
        return first_visits[:count]
    # Two steps that each do harm, such as one up and one down, may help together.
    some = np.unique(np.linspace(0, len(rows) - 1, 2 * _CANDIDATES).astype(np.int64))
    products = effects[some] @ effects[some].T
    alone = np.diag(products) - 2 * effects[some] @ miss
    together = left[0] + alone[:, None] + alone + 2 * products
    together[rows[some, None] == rows[some]] = np.inf
    if together.min() >= left[count]:
        return first_visits[:count]
    return some[list(np.unravel_index(together.argmin(), together.shape))]
