"""Classifies many rows at once, and finds the few whose class leaving them out could change.

When a row with leverage h leaves, no squared distance to a class shrinks, and none grows by more
than the factor stretch² / (1 - 2 pull h); the 2 allows for a shrunken diagonal. A row whose best
score leads by more than that could cost keeps its class. The others get the closed form.
"""

import numpy as np
from numpy.typing import NDArray

from ogive.models.discriminant.gaussian import Gaussian
from ogive.summaries.bundle import Bundle
from ogive.summaries.kernel import REORDER, REORDER_FINITE, Codes, Flags, Floats, Integers, kernel

_TILE = 128


def screen(
    fit: Gaussian, columns: list[Floats], truth: Codes, unit: float, verdicts: NDArray[np.int16]
) -> tuple[Floats, Flags]:
    """Fill in the verdicts. Gives each feature's extremes, and which rows are in doubt.

    Args:
        fit: The fit to all rows.
        columns: Each feature's finite values.
        truth: Each row's class.
        unit: The most weight that leaves with a row.
        verdicts: Gets each row's class in training.
    """
    classes, count, width = fit.classes, len(fit.classes), len(columns)
    products = np.vstack([fit.rule.weights, fit.pooled.whiten * np.sqrt(classes.divisor)])
    products = np.pad(products, [(0, len(products) % 2), (0, -width % 4)])
    # Whitening is triangular, so half of its products can be skipped.
    stops = np.where(products != 0, np.arange(products.shape[1]) + 1, 0).max(axis=1)
    stretch = np.array([classes.stretch(own, np.array(unit)) for own in range(count)])
    drift = np.abs(classes.divisor / classes.divisor_without(np.array([0, unit])) - 1).max()
    limits = np.array([stretch**2, 2 * unit * stretch / classes.divisor, fit.log_priors])
    ends = np.array([np.full(width, np.inf), np.full(width, -np.inf)])
    bundle, doubtful = Bundle.of(columns), np.empty(len(truth), bool)
    _screen(
        *(bundle.memory, bundle.origins, np.ascontiguousarray(truth, np.int32)),
        *(classes.centre, products, stops, fit.rule.constants),
        *(limits, float(np.ptp(fit.log_priors)), float(drift)),
        *(ends, verdicts, doubtful),
    )
    return ends, doubtful


@kernel(fastmath=REORDER_FINITE)
def _load(
    values: Floats, centre: float, centred: Floats, low: float, high: float
) -> tuple[float, float]:
    for at in range(values.size):
        centred[at] = values[at] - centre
        low, high = min(low, values[at]), max(high, values[at])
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
        score, leader = scores[at] + constant, best[at]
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
def _screen(
    memory: Floats,
    origins: Integers,
    truth: Codes,
    centre: Floats,
    products: Floats,
    stops: Integers,
    constants: Floats,
    limits: Floats,
    spread: float,
    drift: float,
    ends: Floats,
    verdicts: NDArray[np.int16],
    doubtful: Flags,
) -> None:
    """`products` has each class's weights, then rows that whiten to unit variance."""
    tile, found = np.zeros((products.shape[1], _TILE)), np.empty((len(products), _TILE))
    best, second, winner, far = np.empty(_TILE), np.empty(_TILE), np.zeros(_TILE), np.empty(_TILE)
    for start in range(0, truth.size, _TILE):
        size = min(_TILE, truth.size - start)
        for j in range(origins.size):
            values = memory[origins[j] + start : origins[j] + start + size]
            ends[0, j], ends[1, j] = _load(values, centre[j], tile[j], ends[0, j], ends[1, j])
        for i in range(0, len(products), 2):
            _multiply(products, i, max(stops[i], stops[i + 1]), tile, found[i], found[i + 1])
        best[:], second[:], far[:] = -1e300, -1e300, 0.0
        for i in range(constants.size):
            _rank(found[i], constants[i], float(i), best, second, winner)
        for i in range(constants.size, len(products)):
            _add_squares(found[i], far)
        for at in range(size):
            own = np.uint32(truth[start + at])
            rounding = 1e-12 * (far[at] + 1)
            distance = far[at] - 2 * (found[own, at] + constants[own] - limits[2, own]) + rounding
            room = 1 - limits[1, own] * distance
            slack = (distance / 2 + spread) * (limits[0, own] / room - 1) + spread * drift
            verdicts[start + at] = winner[at]
            doubtful[start + at] = not (room > 0 and best[at] - second[at] > slack + rounding)
