"""Classifies many rows at once, and finds the few whose class leaving them out could change.

When a row with leverage h leaves, no squared distance to a class grows by more than the factor
1 / (1 - pull h), or 1 / (1 - 2 pull h) with a shrunken diagonal, and stretch² more for its own.
Each grows by at least pull t², for the product t of its vectors from that class and from its own.
A row whose best score leads by more than this could cost keeps its class. The others get the
closed form.
"""

import numpy as np
from numpy.typing import NDArray

from ogive.models.discriminant.gaussian import Gaussian
from ogive.summaries.class_scores import screen_rows
from ogive.summaries.kernel import Codes, Flags, Floats
from ogive.summaries.raw_memory import Bundle


def screen(
    fit: Gaussian, columns: list[Floats], truth: Codes, units: Floats, predicted: NDArray[np.int16]
) -> tuple[Floats, Flags]:
    """Fill in the predictions. Gives each feature's extremes, and which rows are in doubt.

    Args:
        fit: The fit to all rows.
        columns: Each feature's finite values.
        truth: Each row's class.
        units: The least and the most weight that leaves with a row.
        predicted: Gets each row's class in training.
    """
    classes = fit.classes
    count = len(fit.classes)
    width = len(columns)
    whiten = fit.pooled.whiten * np.sqrt(classes.divisor)
    products = np.zeros(((count + len(whiten) + 1) // 2 * 2, (width + 3) // 4 * 4))
    products[: count + len(whiten), :width] = np.concatenate([fit.rule.weights, whiten])
    # Whitening is triangular, so half of its products can be skipped.
    stops = np.where(products != 0, np.arange(products.shape[1]) + 1, 0).max(axis=1)
    stretch = classes.stretch(np.arange(count, dtype=np.int32), units[1:])
    drift = np.abs(classes.divisor / classes.divisor_without(units) - 1).max()
    most = (2 if fit.shrinkage else 1) * units[1] * stretch / classes.divisor
    radii = np.linalg.norm(classes.means @ whiten.T, axis=1)
    limits = np.array([stretch**2, most, fit.log_priors, (radii + radii.max()) ** 2])
    least = float((1 - fit.shrinkage) * units[0] / classes.divisor)
    ends = np.array([np.full(width, np.inf), np.full(width, -np.inf)])
    bundle = Bundle.of(columns)
    doubtful = np.empty(len(truth), bool)
    screen_rows(
        bundle.memory, bundle.origins, np.ascontiguousarray(truth, np.int32),
        classes.centre, products, stops, fit.rule.constants,
        limits, least, float(np.ptp(fit.log_priors)), float(drift),
        ends, predicted, doubtful,
    )  # fmt: skip
    return ends, doubtful
