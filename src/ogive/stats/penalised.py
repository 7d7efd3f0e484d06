"""Ridge and lasso slopes from a matrix of mean products whose last column is the response.

With C the predictors' part, c their products with the response and s their scales, the slopes b
minimise b'Cb/2 - c'b plus, for the ridge, strength * |sb|²/2 and, for the lasso, strength * |sb|₁.
"""

import numpy as np

from ogive.errors import DataError
from ogive.summaries.kernel import Floats

_STRENGTHS = 100
_DEPENDENT = 1e-10


def strengths(products: Floats, scales: Floats, lasso: bool) -> Floats:
    """Those worth trying, from one that leaves no slopes to speak of down to nearly none."""
    variances = products.diagonal()[:-1]
    used = variances > 0
    if not used.any() or not products[-1, :-1].any():
        return np.ones(1)
    spreads = np.sqrt(variances[used]) / scales[used]
    if lasso:
        top = np.abs(products[-1, :-1][used] / scales[used]).max()
        return np.geomspace(top, top * 1e-4 * spreads.min() / spreads.max(), _STRENGTHS)
    return np.geomspace(1e3 * spreads.max() ** 2, 1e-6 * spreads.min() ** 2, _STRENGTHS)


def slopes(products: Floats, scales: Floats, tried: Floats, lasso: bool) -> Floats:
    """A row of slopes for each strength. The strengths fall."""
    sizes = np.sqrt(np.maximum(products.diagonal(), 0))
    used = np.flatnonzero(sizes[:-1])
    found = np.zeros((len(tried), len(scales)))
    if used.size and sizes[-1]:
        places = np.append(used, -1)
        matrix = products[np.ix_(places, places)] / np.outer(sizes[places], sizes[places])
        costs = scales[used] / sizes[used]
        path = _lasso(matrix, costs / sizes[-1], tried) if lasso else _ridge(matrix, costs, tried)
        found[:, used] = path * (sizes[-1] / sizes[used])
    return found


def _ridge(matrix: Floats, costs: Floats, tried: Floats) -> Floats:
    own = matrix[:-1, :-1]
    overlap = matrix[-1, :-1]
    if len(tried) > 1 and np.allclose(costs, 1):
        values, vectors = np.linalg.eigh(own)
        return (overlap @ vectors) / (np.maximum(values, 0) + tried[:, None]) @ vectors.T
    # Eigenvalues would lose the small columns among unequal scales.
    floor = len(own) * np.finfo(float).eps
    return np.array(
        [np.linalg.solve(own + np.diag(np.fmax(each * costs**2, floor)), overlap) for each in tried]
    )


@np.errstate(divide="ignore", invalid="ignore")
def _lasso(matrix: Floats, costs: Floats, tried: Floats) -> Floats:
    """Follow the exact path, which is straight between the strengths at which a slope leaves or
    reaches zero (Osborne, Presnell and Turlach, 2000)."""
    swept = matrix.copy()
    signs = np.zeros(len(costs))
    path = np.zeros((len(tried), len(costs)))
    strength = np.inf
    done = 0
    for _ in range(100 * len(costs) + 100):
        active = signs != 0
        pull = swept[:-1, :-1] @ (signs * costs)
        # An active slope, or an idle column's product with the residual, is base + strength * pull.
        base = swept[-1, :-1]
        leaves = np.where(active & (signs * pull > 0), -base / pull, 0)
        room = costs - np.sign(base) * pull
        free = ~active & (swept.diagonal()[:-1] > _DEPENDENT) & (room > 1e-9 * costs)
        turns = np.minimum(leaves + np.where(free, np.abs(base) / room, 0), strength)
        at = int(np.argmax(turns >= turns.max() * (1 - 1e-12)))
        strength = turns[at]
        stop = int((tried >= turns[at]).sum())
        path[done:stop] = (base + tried[done:stop, None] * pull) * active
        if (done := stop) == len(tried):
            # Solving afresh removes what rounding the sweeps have gathered.
            wanted = (matrix[-1, :-1] - tried[-1] * signs * costs)[active]
            path[-1, active] = np.linalg.solve(matrix[:-1, :-1][np.ix_(active, active)], wanted)
            return path
        signs[at] = 0 if active[at] else np.sign(base[at])
        _sweep(swept, at, undo=bool(active[at]))
    raise DataError("The lasso cannot settle on these predictors. Remove near copies among them.")


def _sweep(matrix: Floats, at: int, undo: bool) -> None:
    """Regress every column on one more, or one fewer (Goodnight, 1979)."""
    row = matrix[at].copy()
    pivot = matrix[at, at]
    matrix -= np.outer(row / pivot, row)
    matrix[at] = matrix[:, at] = row / (-pivot if undo else pivot)
    matrix[at, at] = -1 / pivot
