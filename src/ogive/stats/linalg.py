"""Decompositions of covariance matrices. Leading axes hold separate matrices."""

import numpy as np

from ogive.summaries.kernel import Floats


def principal_axes(covariance: Floats) -> tuple[Floats, Floats]:
    """The variances, largest first, and a row of loadings for each.

    They come from the SVD of a square root, since an eigenvalue would be lost beside one 1e16
    times as large. An axis has no sign of its own, so its largest loading is made positive.
    """
    sd = np.sqrt(covariance.diagonal(axis1=-2, axis2=-1))[..., None, :]
    unit = np.where(sd > 0, sd, 1)
    values, vectors = np.linalg.eigh(covariance / unit / unit.mT)
    root = np.sqrt(np.maximum(values, 0))[..., None] * vectors.mT * sd
    # With the widest columns first, the small singular values keep their digits too.
    order = np.argsort(-sd, kind="stable")
    _, singular, axes = np.linalg.svd(np.take_along_axis(root, order, axis=-1))
    loadings = np.take_along_axis(axes, order.argsort(), axis=-1)
    sizes = np.abs(loadings).round(9)  # So that rounding error does not choose between equals.
    largest = np.take_along_axis(loadings, sizes.argmax(axis=-1, keepdims=True), axis=-1)
    return singular**2, loadings * np.sign(largest)
