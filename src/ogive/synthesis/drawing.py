"""Draws the new rows a block at a time. A block depends only on the seed and its place."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.random import Generator

from ogive.engine.workers import one_blas_thread
from ogive.summaries.kernel import Flags, Floats
from ogive.synthesis.exact import ExactDraw
from ogive.synthesis.fields import Fields
from ogive.synthesis.patterns import Pattern
from ogive.table.columns import pick

METHODS = ("exact", "gaussian", "copula", "rescale")
_BLOCK_CELLS, _SMALLEST_BLOCK = 330_000, 8192


@dataclass(frozen=True)
class Recipe:
    """All that is needed to draw one group's rows. `labels` is its row of `by` values."""

    fields: Fields
    pattern: Pattern
    group: int
    labels: pl.DataFrame
    size: int
    method: str
    seed: int

    def blocks(self) -> list["Block"]:
        most = max(_BLOCK_CELLS // max(len(self.fields.numbers), 1), _SMALLEST_BLOCK)
        count = -(-self.size // most)
        starts = [self.size * at // max(count, 1) for at in range(count + 1)]
        return [Block(self, start, stop - start) for start, stop in pairwise(starts)]


@dataclass(frozen=True)
class Block:
    """Consecutive new rows of one group. Called with column names, it is a piece of a stream."""

    recipe: Recipe
    start: int
    size: int

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        recipe, pattern = self.recipe, self.recipe.pattern
        random = np.random.default_rng([recipe.seed, recipe.group, self.start])
        codes, n_labels = pattern.network.draw(self.size, random), len(recipe.fields.labels)
        present = np.ones((len(pattern.mean), self.size), bool)
        present[pattern.gapped] = codes[n_labels:] == 0
        values = np.repeat(pattern.mean[:, None], self.size, axis=1)
        if pattern.varied.size:
            indicators = pattern.design.indicators(codes)
            with one_blas_thread():
                values[pattern.varied] = self._numbers(indicators, present[pattern.varied], random)
        values[~present] = np.nan
        groups = [label.new_from_index(0, self.size) for label in recipe.labels]
        drawn = recipe.fields.columns(values, codes[:n_labels])
        return pick(pl.DataFrame([*groups, *drawn]), columns)

    def _numbers(self, indicators: Floats, present: Flags, random: Generator) -> Floats:
        recipe, pattern = self.recipe, self.recipe.pattern
        grids = [recipe.fields.numbers[at].grid for at in pattern.varied]
        if recipe.method == "exact":
            draw = ExactDraw(pattern, grids, present, self.size / recipe.size)
            return draw.values(indicators, random)
        values = _INDEPENDENT[recipe.method](pattern, indicators, random)
        for row, grid in zip(values, grids, strict=True):
            if grid:
                row[:] = grid.nearest(row)
        return values


def _gaussian(pattern: Pattern, indicators: Floats, random: Generator) -> Floats:
    values = pattern.links.given(indicators).draw(random)
    return pattern.mean[pattern.varied, None] + pattern.sd[pattern.varied, None] * values


def _copula(pattern: Pattern, indicators: Floats, random: Generator) -> Floats:
    from scipy.special import ndtr

    shares = ndtr(pattern.rank_links.given(indicators).draw(random))
    return np.array([m.quantiles(row) for m, row in zip(pattern.margins, shares, strict=True)])


def _rescale(pattern: Pattern, indicators: Floats, random: Generator) -> Floats:
    """Uniform numbers times the covariance matrix, stretched to the range, moved to the mean."""
    varied, sd = pattern.varied, pattern.sd[pattern.varied]
    covariance = pattern.links.correlation * np.outer(sd, sd)
    values = covariance @ random.random((len(varied), indicators.shape[1]))
    values -= values.mean(axis=1, keepdims=True)
    width = np.ptp(values, axis=1)
    stretch = (pattern.range.high - pattern.range.low)[varied] / np.where(width > 0, width, 1)
    return pattern.mean[varied, None] + values * stretch[:, None]


_INDEPENDENT = {"gaussian": _gaussian, "copula": _copula, "rescale": _rescale}
