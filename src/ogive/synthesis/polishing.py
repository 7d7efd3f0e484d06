"""Moves values as little as possible, inside their range, until the moments are exact.

Levenberg-Marquardt steps of least weighted length. Each solves for one multiplier per moment by
conjugate gradients, which need only products of the block with small matrices.
"""

import numpy as np

from ogive.summaries.kernel import Floats
from ogive.synthesis.goal import Goal, least_mixing

EXACT = 1e-11
_MOST_STEPS = 100
_MOST_ITERATIONS = 50
_PATIENCE = 4
_HELD = 1e-4  # Stands in for the mobility of a column that cannot move.


def polished(
    block: Floats, goal: Goal, ends: Floats, mobility: Floats, tolerance: float
) -> tuple[Floats, float]:
    """The block after moving, and its largest error. Where not all can hold, the nearest found.

    Args:
        block: Standardised values, as `goal` describes them.
        goal: The moments to reach.
        ends: The lowest and the highest value of each column.
        mobility: How readily each value moves; 0 holds it.
        tolerance: The error that is small enough.
    """
    low, high = ends[:, :, None]
    mobility = mobility * goal.present
    moves = np.append(mobility.any(axis=1), False)
    aimed = (goal.overlap > 0) & (moves[:, None] | moves)
    miss = goal.miss(block) * aimed
    caution = 0.01
    waited = 0
    for _ in range(_MOST_STEPS):
        if goal.worst(miss) <= tolerance or waited == _PATIENCE:
            break
        error = _length(miss)
        multipliers = _multipliers(block, mobility, miss, aimed * 1.0, caution * error)
        moved = multipliers @ block
        moved[-1] = block[-1]
        values = moved[:-1]
        values *= mobility
        values += block[:-1]
        outside = (values < low) | (values > high)
        if clipped := outside.any():
            outside &= goal.present
            np.clip(values, low, high, out=values, where=outside)
        remaining = goal.miss(moved) * aimed
        progress = _length(remaining) / error
        waited = 0 if progress < 0.9 else waited + 1
        if progress < 1:
            block = moved
            miss = remaining
            caution = max(caution / 4, 1e-4)
        else:
            caution *= 20
        if clipped:
            mobility[outside & (values == block[:-1])] = 0
    return block, goal.worst(miss)


def _length(matrix: Floats) -> float:
    return float(np.vdot(matrix, matrix) ** 0.5)


def _multipliers(
    block: Floats, mobility: Floats, miss: Floats, aimed: Floats, damping: float
) -> Floats:
    """The symmetric M for which adding `mobility * (M @ block)` makes up the miss."""
    ease = np.append(mobility.sum(axis=1) / block.shape[1], 0) + _HELD
    precondition = least_mixing(block, damping + 1e-13, ease)
    found, direction, change = np.zeros((3, *miss.shape))
    residual = miss.copy()
    previous = 1.0
    step = np.empty_like(mobility)
    enough = 0.02 * _length(miss)
    for _ in range(_MOST_ITERATIONS):
        guess = precondition(residual) * aimed
        size = float(np.vdot(guess, residual))
        direction = guess + direction * (size / previous)
        np.matmul(direction[:-1], block, out=step)
        step *= mobility
        change[:-1] = step @ block.T / block.shape[1]
        effect = (change + change.T) * aimed + damping * direction
        length = size / np.vdot(direction, effect)
        previous = size
        found += length * direction
        residual -= length * effect
        if _length(residual) < enough:
            break
    return found
