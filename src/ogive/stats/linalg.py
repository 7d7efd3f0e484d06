"""Decompositions of covariance matrices. Leading axes hold separate matrices."""

import numpy as np

from ogive.summaries.kernel import Floats


def principal_axes(covariance: Floats) -> tuple[Floats, Floats]:
    """The variances, largest first, and a row of loadings for each.

    An axis has no sign of its own, so its largest loading is made positive.
    """
    variances, axes = np.linalg.eigh(covariance)
    loadings = axes.mT[..., ::-1, :]
    sizes = np.abs(loadings).round(9)  # So that rounding error does not choose between equals.
    largest = np.take_along_axis(loadings, sizes.argmax(axis=-1, keepdims=True), axis=-1)
    return np.maximum(variances[..., ::-1], 0), loadings * np.sign(largest)
