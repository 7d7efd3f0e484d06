"""Scores rows for each class, and marks those whose lead is too small to be sure of."""

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import REORDER, REORDER_FINITE, Codes, Flags, Floats, Integers, kernel

_TILE = 128


@kernel(fastmath=REORDER_FINITE)
def _load(
    values: Floats, centre: float, centred: Floats, low: float, high: float
) -> tuple[float, float]:
    for at in range(values.size):
        centred[at] = values[at] - centre
        low = min(low, values[at])
        high = max(high, values[at])
    return low, high


@kernel(fastmath=REORDER)
def _multiply(
    products: Floats, i: int, stop: int, tile: Floats, first: Floats, second: Floats
) -> None:
    """Rows i and i + 1 of the product, four features at a time."""
    for at in range(first.size):
        first[at] = second[at] = 0.0
    for j in range(0, stop, 4):
        a0, a1, a2, a3 = products[i, j], products[i, j + 1], products[i, j + 2], products[i, j + 3]
        k = i + 1
        b0, b1, b2, b3 = products[k, j], products[k, j + 1], products[k, j + 2], products[k, j + 3]
        for at in range(first.size):
            x0, x1, x2, x3 = tile[j, at], tile[j + 1, at], tile[j + 2, at], tile[j + 3, at]
            first[at] += a0 * x0 + a1 * x1 + a2 * x2 + a3 * x3
            second[at] += b0 * x0 + b1 * x1 + b2 * x2 + b3 * x3


@kernel(fastmath=REORDER_FINITE)
def _rank(
    scores: Floats, constant: float, code: float, best: Floats, second: Floats, winner: Floats
) -> None:
    for at in range(scores.size):
        score = scores[at] + constant
        leader = best[at]
        second[at] = max(second[at], min(score, leader))
        winner[at] = code if score > leader else winner[at]
        best[at] = max(score, leader)


@kernel(fastmath=REORDER)
def _add_squares(values: Floats, totals: Floats) -> None:
    for at in range(values.size):
        totals[at] += values[at] * values[at]


@kernel(
    writes=("ends", "verdicts", "doubtful"),
    work=lambda memory, origins, truth, centre, products, *_: truth.size * products.size,
)
def screen_rows(
    memory: Floats,
    origins: Integers,
    truth: Codes,
    centre: Floats,
    products: Floats,
    stops: Integers,
    constants: Floats,
    limits: Floats,
    least: float,
    spread: float,
    drift: float,
    ends: Floats,
    verdicts: NDArray[np.int16],
    doubtful: Flags,
) -> None:
    """`products` has each class's weights, then rows that whiten to unit variance.

    `limits` has each class's stretch², largest pull, log prior, and reach to the furthest class.
    """
    tile = np.zeros((products.shape[1], _TILE))
    found = np.empty((len(products), _TILE))
    best = np.empty(_TILE)
    second = np.empty(_TILE)
    winner = np.zeros(_TILE)
    far = np.empty(_TILE)
    for start in range(0, truth.size, _TILE):
        size = min(_TILE, truth.size - start)
        for j in range(origins.size):
            values = memory[origins[j] + start : origins[j] + start + size]
            ends[0, j], ends[1, j] = _load(values, centre[j], tile[j], ends[0, j], ends[1, j])
        for i in range(0, len(products), 2):
            _multiply(products, i, max(stops[i], stops[i + 1]), tile, found[i], found[i + 1])
        best[:] = -1e300
        second[:] = -1e300
        far[:] = 0.0
        for i in range(constants.size):
            _rank(found[i], constants[i], float(i), best, second, winner)
        for i in range(constants.size, len(products)):
            _add_squares(found[i], far)
        for at in range(size):
            own, leader = np.uint32(truth[start + at]), np.uint32(winner[at])
            rounding = 1e-12 * (far[at] + limits[3, own] + 1)
            distance = far[at] - 2 * (found[own, at] + constants[own] - limits[2, own])
            nearest = far[at] - 2 * (best[at] - limits[2, leader])
            room = 1 - limits[1, own] * (distance + rounding)
            growth = (nearest + rounding) * ((limits[0, own] if leader == own else 1.0) / room - 1)
            shared = max((distance + nearest - limits[3, own]) / 2 - spread - rounding, 0.0)
            slack = max(growth - least * shared * shared, 0.0) / 2 + spread * drift + rounding
            verdicts[start + at] = leader
            doubtful[start + at] = not (room > 0.5 and best[at] - second[at] > slack)
