"""The classes' sizes, means and scatter matrices, from which every method is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ogive.caching import cached_property
from ogive.summaries.comoments import CoMoments
from ogive.summaries.kernel import Codes, Floats

_CANCELLED = 1e-12  # What is left of a sum of squares, below this share of it, is rounding error.


@dataclass(frozen=True)
class ClassMoments:
    """The first axis is the class. A class may be empty, as in a fold."""

    n: Floats
    weight: Floats
    """Relative weights are scaled by `unit`, so that they average 1."""
    centre: Floats
    means: Floats
    """Measured from `centre`, which keeps their digits far from zero."""
    scatter: Floats
    unit: float = 1.0

    @classmethod
    def of(cls, moments: CoMoments, counted: bool) -> Self:
        n = moments.n(counted)
        origin = moments.anchor[moments.weight.argmax()]
        unit = float(n.sum() / moments.weight.sum()) if n.any() else 1.0
        weight = moments.weight * unit
        centre = origin + weight @ ((moments.anchor - origin) + moments.offset) / max(n.sum(), 1)
        means = np.where(n[:, None] > 0, (moments.anchor - centre) + moments.offset, 0)
        return cls(n, weight, centre, means, moments.scatter * unit, unit)

    def __len__(self) -> int:
        return len(self.n)

    def take(self, which: Sequence[int]) -> Self:
        at = list(which)
        n = self.n[at]
        weight = self.weight[at]
        means = self.means[at]
        scatter = self.scatter[at]
        return replace(self, n=n, weight=weight, means=means, scatter=scatter)

    @cached_property
    def shares(self) -> Floats:
        return self.weight / (self.weight.sum() or 1)

    @cached_property
    def mean(self) -> Floats:
        heaviest = self.means[self.weight.argmax()]  # Keeps a constant feature exactly constant.
        return heaviest + self.shares @ (self.means - heaviest)

    @cached_property
    def within(self) -> Floats:
        return self.scatter.sum(axis=0)

    @cached_property
    def between(self) -> Floats:
        gaps = self.means - self.mean
        return (gaps.T * self.weight) @ gaps

    @cached_property
    def df_within(self) -> float:
        """The degrees of freedom within classes."""
        return float(self.n.sum() - np.count_nonzero(self.n))

    @cached_property
    def divisor(self) -> float:
        """What turns `within` into the pooled covariance."""
        return float(self.weight.sum() * max(self.df_within, 1) / max(self.n.sum(), 1))

    def divisor_without(self, units: Floats) -> Floats:
        """The same after leaving out one observation, for each of these weights."""
        return (self.weight.sum() - units) * (max(self.df_within - 1, 1) / (self.n.sum() - 1))

    def stretch(self, own: Codes | int, units: Floats) -> Floats:
        """How much further an observation lies from its class's mean once it is left out."""
        weight = self.weight[own]
        rest = weight - units
        return weight / np.where((self.n[own] > 1) & (rest > 0), rest, np.nan)

    def without(self, row: Floats, own: int, unit: float) -> Self:
        """The classes less one observation, whose features are measured from `centre`."""
        n, weight, means, scatter = (
            each.copy() for each in (self.n, self.weight, self.means, self.scatter)
        )
        stretch = self.stretch(own, np.array(unit))
        if np.isnan(stretch):
            n[own] = weight[own] = scatter[own] = 0
        else:
            residual = row - means[own]
            n[own] = n[own] - 1
            weight[own] = weight[own] - unit
            means[own] -= (stretch - 1) * residual
            scatter[own] -= unit * stretch * np.outer(residual, residual)
            flat = np.diag(scatter[own]) <= _CANCELLED * np.diag(self.scatter[own])
            scatter[own, flat] = scatter[own, :, flat] = 0
        rest = replace(self, n=n, weight=weight, means=means, scatter=scatter)
        constant = rest.total_squares <= _CANCELLED**2 * self.total_squares
        return replace(rest, means=np.where(constant, rest.mean, means))

    @cached_property
    def total_squares(self) -> Floats:
        return np.diag(self.within) + self.weight @ (self.means - self.mean) ** 2
