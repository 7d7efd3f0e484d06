"""How the numbers differ between the levels of label columns (Olkin and Tate, 1961)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Codes, Floats, Integers

FEWEST_ROWS = 5
"""The mean of fewer real rows than this would nearly give them away."""
_MOST_LEVELS = 200
_RIDGE = 0.01
_RIDGES = np.append(0, np.geomspace(1e-7, 10, 80))
_STRONGEST_LINK = 0.995


def power(matrix: Floats, exponent: float) -> Floats:
    """A symmetric matrix's power, leaving out directions of zero or negative variance."""
    variances, axes = np.linalg.eigh(matrix)
    first = variances.searchsorted(1e-12 * max(variances[-1], 0), "right")
    return (axes[:, first:] * variances[first:] ** exponent) @ axes[:, first:].T


@dataclass(frozen=True)
class Indicators:
    """Standardised indicators of the commonest levels."""

    columns: Integers
    levels: Integers
    shares: Floats

    @classmethod
    def of(cls, codes: Codes, weights: Floats, observations: Floats) -> Self:
        found = []
        for column, row in enumerate(codes):
            sizes, shares = np.bincount(row, observations), np.bincount(row, weights)
            usable = np.minimum(sizes, sizes.sum() - sizes) >= FEWEST_ROWS
            found += [(shares[at] / shares.sum(), column, at) for at in np.flatnonzero(usable)]
        found.sort(key=lambda level: -round(min(level[0], 1 - level[0]), 10))
        shares, columns, levels = np.array(found[:_MOST_LEVELS]).reshape(-1, 3).T
        return cls(columns.astype(np.int64), levels.astype(np.int64), shares)

    def indicators(self, codes: Codes) -> Floats:
        if not self.shares.size:
            return np.empty((0, codes.shape[1]))
        shares = self.shares[:, None]
        found = codes[self.columns] == self.levels[:, None]
        return (found - shares) / np.sqrt(shares * (1 - shares))


@dataclass(frozen=True)
class Links:
    """Standardised numbers' correlations with each other and with a design's indicators."""

    correlation: Floats
    cross: Floats
    among_levels: Floats
    sizes: Floats
    """How much each level matters: 1 for half of the rows, and towards 0 for few or nearly all."""

    @classmethod
    def of(
        cls, correlation: Floats, values: Floats, design: Indicators, codes: Codes, weights: Floats
    ) -> Self:
        """`values` have 0 for missing."""
        filled = np.where(np.isnan(correlation), 0, correlation)
        if not design.shares.size:
            return cls(filled, np.empty((len(values), 0)), np.empty((0, 0)), design.shares)
        indicators = design.indicators(codes)
        sizes = 4 * design.shares * (1 - design.shares)
        weighted = indicators * (weights / weights.sum())
        return cls(filled, values @ weighted.T, indicators @ weighted.T, sizes.clip(0.01))

    def given(self, indicators: Floats) -> "LevelRegression":
        """The regression on new indicators that gives the real level means, if any can."""
        width, size = indicators.shape
        if not width:
            return LevelRegression(indicators, self.cross, power(self.correlation, 0.5))
        # The real covariance stands in where few new rows leave their own singular.
        among = (indicators @ indicators.T + width * self.among_levels) / (size + width)
        among_sized = (among + _RIDGE * np.eye(width)) * np.outer(self.sizes, self.sizes)
        variances, axes = np.linalg.eigh(among_sized)
        whiten = (axes / np.sqrt(variances)).T * self.sizes
        canonical = power(self.correlation, -0.5) @ self.cross @ whiten.T
        cross = power(self.correlation, 0.5) @ _attainable(canonical, variances)
        slopes = cross @ whiten
        noise = power(self.correlation - slopes @ among @ slopes.T, 0.5)
        return LevelRegression(whiten @ indicators, cross, noise)


def _attainable(canonical: Floats, variances: Floats) -> Floats:
    """The same with no canonical correlation above 1, which new labels can seem to demand.

    A ridge makes rare levels, and combinations of levels that hardly vary, give way first.
    """
    left, strengths, right = np.linalg.svd(canonical, full_matrices=False)
    links = strengths[:, None] * right
    for link in links:
        shrunk = link * variances / (variances + _RIDGES[:, None])
        fits = np.linalg.norm(shrunk, axis=1) <= _STRONGEST_LINK
        link[:] = shrunk[fits.argmax() if fits.any() else -1]
    left, strengths, right = np.linalg.svd(left @ links, full_matrices=False)
    return (left * np.minimum(strengths, _STRONGEST_LINK)) @ right


@dataclass(frozen=True)
class LevelRegression:
    """Numbers as `cross @ levels + noise @ z`, for uncorrelated `levels` and standard normal z."""

    levels: Floats
    cross: Floats
    noise: Floats

    def draw(self, random: np.random.Generator) -> Floats:
        values = self.noise @ random.standard_normal((len(self.noise), self.levels.shape[1]))
        if self.levels.size:
            values += self.cross @ self.levels
        return values

    def miss(self, values: Floats) -> Floats:
        """What the values' covariances with the levels lack."""
        return self.cross - values @ self.levels.T / values.shape[1]
