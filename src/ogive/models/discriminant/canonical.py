"""The directions along which the classes lie furthest apart, beside their own spread."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.models.discriminant.fit import DiscriminantFit
from ogive.summaries.kernel import Floats


@dataclass(frozen=True)
class Canonical:
    """The eigenvectors of W⁻¹B, one a row, scaled to unit variance within classes."""

    eigenvalues: Floats
    """Infinite along a direction in which no class varies."""
    axes: Floats
    centroids: Floats
    """A row per class."""

    @classmethod
    def of(cls, fit: DiscriminantFit) -> Self:
        classes = fit.classes
        whiten = fit.pooled.whiten
        gaps = classes.means - classes.mean
        spread = (gaps * np.sqrt(classes.weight)[:, None]) @ whiten.T
        _, roots, directions = np.linalg.svd(spread, full_matrices=False)
        count = len(classes) - 1
        axes = directions[:count] @ whiten * np.sqrt(classes.divisor)
        axes *= np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], axis=1))
        eigenvalues = roots[:count] ** 2
        eigenvalues[: np.count_nonzero(fit.pooled.separating)] = np.inf
        return cls(eigenvalues, axes, gaps @ axes.T)

    @np.errstate(invalid="ignore")
    def statistics(self) -> dict[str, Floats]:
        """Each axis's figures. Its Wilks' lambda is that of this axis and those after it."""
        unexplained = 1 / (1 + self.eigenvalues)
        finite = np.isfinite(self.eigenvalues)
        return {
            "eigenvalue": np.where(finite, self.eigenvalues, np.nan),
            "share": self.eigenvalues / self.eigenvalues.sum(),
            "canonical_correlation": np.sqrt(np.where(finite, self.eigenvalues * unexplained, 1)),
            "wilks_lambda": np.cumprod(unexplained[::-1])[::-1],
        }
