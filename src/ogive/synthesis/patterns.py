"""What is learnt from the real rows of each group."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.engine.gathering import Extremes
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.errors import DataError
from ogive.summaries.comoments import group_order
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.summaries.random import uniforms
from ogive.synthesis.fields import Fields, NumberField
from ogive.synthesis.goal import Sums, diagonal
from ogive.synthesis.labels import LabelNetwork
from ogive.synthesis.links import FEWEST_ROWS, Indicators, Links
from ogive.synthesis.margins import Margin
from ogive.synthesis.orders import Order, breaches, candidates, confirmed
from ogive.synthesis.totals import Totals, pairs_of, totals_of
from ogive.table.columns import filter_rows

SAMPLE_ROWS = 20_000
_BLOCK_CELLS = 2**20
"""Shapes and links come from about this many rows of a larger group. Moments use them all."""
_SAMPLE_CELLS = 10_000_000
_SMALLEST_SAMPLE = 500
_SAFE_EXPONENT = 100
_LARGEST = 1e307


@dataclass(frozen=True)
class Pattern:
    """One group. `varied` lists the numbers that vary: the fields after it are theirs alone."""

    mean: Floats
    sd: Floats
    ends: Floats
    """A row of the lowest values, and one of the highest."""
    gapped: Integers
    """The numbers with missing values. Each adds a yes/no column to the labels' network."""
    network: LabelNetwork
    design: Indicators
    varied: Integers
    correlation: Floats
    margins: list[Margin]
    links: Links
    rank_links: Links
    """The same for normal scores, which make the copula."""

    def standardised(self, values: Floats) -> Floats:
        """The numbers, in standard deviations from their means."""
        standard = values - self.mean[:, None]
        standard /= np.where(self.sd > 0, self.sd, 1)[:, None]
        return standard


@dataclass(frozen=True)
class Study:
    """The columns, their totals in each group, and the sample that shapes are read from."""

    fields: Fields
    sample: Batch
    counted: bool
    totals: Totals
    scale: Floats
    """What each group's numbers were divided by, so that their squares stay within float64."""
    orders: list[list[Order]]
    """Each group's."""

    @classmethod
    def of(cls, rows: Rows, numbers: list[str], labels: list[str], rounded: bool) -> Self:
        names = [*numbers, *labels]
        sample = _sample(rows, names)
        fields = Fields(
            tuple(NumberField.of(sample.frame.get_column(name), rounded) for name in numbers),
            tuple(rows.levels_of_each([[name] for name in labels])),
        )
        values = fields.values(sample.frame)
        ends = Extremes.of(values, sample)
        if np.nanmax(np.abs(values), initial=0) > _LARGEST:
            raise DataError(f"Values beyond {_LARGEST:g} in size cannot be imitated; rescale them.")
        pairs = candidates(fields.numbers, [values, *(values[:, own] for own in members(sample))])
        exponents = np.frexp(np.maximum(-ends.low, ends.high).clip(0))[1] - 1
        scale = np.ldexp(1.0, exponents * (np.abs(exponents) > _SAFE_EXPONENT))

        def build(batch: Batch) -> tuple[Totals, Integers]:
            return totals_of(fields, scale, batch), breaches(fields, pairs, batch)

        # The draw magnifies the totals' last digits, so they must not depend on the table's pieces.
        block_rows = max(_BLOCK_CELLS // len(names), 64 * len(rows.groups), 1024)
        totals, counts = rows.fold_evenly(build, names, block_rows)
        return cls(fields, sample, rows.counted, totals, scale, confirmed(pairs, counts))

    @cached_property
    def ends(self) -> Floats:
        return np.array([self.totals.range.low, self.totals.range.high])

    @cached_property
    def n(self) -> Floats:
        return self._square(self.totals.pairs.n(self.counted))

    @cached_property
    def mean(self) -> Floats:
        mean = self.scale * diagonal(self._square(self.totals.pairs.mean[..., 0]))
        return np.where(self.ends[0] == self.ends[1], self.ends[0], mean)

    @cached_property
    def sd(self) -> Floats:
        variance = diagonal(self._square(self.totals.pairs.covariance(1, self.counted)))
        return np.where(self.ends[0] < self.ends[1], self.scale * np.sqrt(variance), 0)

    @cached_property
    def correlation(self) -> Floats:
        """NaN where it is undefined, or too few rows have both columns."""
        known = np.where(self.n >= FEWEST_ROWS, self._square(self.totals.pairs.r), np.nan)
        return np.where(np.eye(known.shape[1], dtype=bool), 1.0, known)

    def _square(self, triangles: Floats) -> Floats:
        """Each group's matrix, from a number for each pair."""
        width = len(self.fields.numbers)
        squares = np.empty((len(triangles), width, width))
        (first, second) = pairs_of(width).T
        squares[:, first, second] = squares[:, second, first] = triangles
        return squares

    @cached_property
    def patterns(self) -> list[Pattern]:
        sample = self.sample
        values = self.fields.values(sample.frame)
        codes = self.fields.codes(sample.frame)
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        groups = members(sample)

        def pattern(group: int) -> Pattern:
            own = groups[group]
            return self._pattern(group, values.take(own, 1), codes.take(own, 1), weights[own])

        large = values.size > thresholds.THREADED_SYNTHESIS * len(groups)
        return list(in_parallel(pattern, range(len(groups)), worthwhile=large))

    def _pattern(self, group: int, values: Floats, codes: Codes, weights: Floats) -> Pattern:
        mean = self.mean[group]
        sd = self.sd[group]
        ends = self.ends[:, group]
        shares = [each[group] for each in self.totals.levels]
        n_labels = len(codes)
        gapped = np.array([at for at, each in enumerate(shares[n_labels:]) if each[1]], np.int64)
        if gapped.size:
            codes = np.vstack([codes, np.isnan(values[gapped])])
        shares[n_labels:] = [shares[n_labels + at] for at in gapped]
        observations = weights if self.counted else weights * (len(weights) / weights.sum())
        network = LabelNetwork.of(codes, observations, shares)
        design = Indicators.of(codes, weights, weights if self.counted else np.ones(len(weights)))

        (varied,) = (sd > 0).nonzero()
        values = values[varied]
        correlation = self.correlation[group][varied][:, varied]
        margins, scores = _margins(values, weights, ends[:, varied], self.n[group, varied, varied])
        present = ~np.isnan(values)
        centre, variance, ranked = Sums.of(
            scores, present if gapped.size else None, weights
        ).moments(0)
        scores = (scores - centre[:, None]) * present / np.sqrt(variance + 1e-300)[:, None]
        ranked[np.isnan(correlation)] = 0
        np.fill_diagonal(ranked, 1)
        standard = np.where(present, (values - mean[varied, None]) / sd[varied, None], 0)
        return Pattern(
            *(mean, sd, ends, gapped, network, design, varied, correlation, margins),
            Links.of(correlation, standard, design, codes, weights),
            Links.of(ranked, scores, design, codes, weights),
        )


def _margins(
    values: Floats, weights: Floats, ends: Floats, n: Floats
) -> tuple[list[Margin], Floats]:
    """Each column's margin, and its values' normal scores, with 0 for missing."""
    from scipy.special import ndtri

    orders = values.argsort()
    sizes = (~np.isnan(values)).sum(axis=1).tolist()
    reached = np.zeros((len(values), values.shape[1] + 1))
    ranks = np.full(values.shape, 0.5)
    weights[orders].cumsum(axis=1, out=reached[:, 1:])
    margins = []
    for at, (low, high, count) in enumerate(zip(*ends.tolist(), n.tolist(), strict=True)):
        order = orders[at, : sizes[at]]
        margin, ranks[at][order] = Margin.of(values[at][order], reached[at], low, high, count)
        margins.append(margin)
    return margins, ndtri(ranks.clip(1e-16, 1 - 1e-16))


def members(batch: Batch) -> list[Integers]:
    """The positions of each group's rows."""
    stops = np.bincount(batch.codes, minlength=batch.n_groups).cumsum().tolist()
    order = group_order(batch.codes, batch.n_groups)
    return [order[start:stop] for start, stop in pairwise([0, *stops])]


def _sample(rows: Rows, names: list[str]) -> Batch:
    """Every row of small groups, and a fixed random sample of large ones."""
    size = min(max(_SAMPLE_CELLS / (len(rows.groups) * len(names)), _SMALLEST_SAMPLE), SAMPLE_ROWS)
    frame = rows.map(partial(_thinned, size / rows.groups.rows), names).to_polars()
    return Batch(frame, rows.groups, rows.selection.weight)


def _thinned(shares: Floats, batch: Batch) -> pl.DataFrame:
    if shares.min() >= 1:
        return batch.frame
    return filter_rows(batch.frame, uniforms(0, batch.row_numbers) < shares.take(batch.codes))
