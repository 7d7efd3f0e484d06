"""What is learnt from the real rows of each group."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.levels import Tally
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.summaries.random import uniforms
from ogive.synthesis.fields import Fields, Number, floats
from ogive.synthesis.labels import LabelNetwork
from ogive.synthesis.links import FEWEST_ROWS, Design, Links
from ogive.synthesis.margins import Margin
from ogive.synthesis.sums import Sums
from ogive.table.columns import pick

SAMPLE_ROWS = 20_000
"""Shapes and links come from about this many rows of a larger group. Moments use them all."""
_SAMPLE_CELLS, _SMALLEST_SAMPLE = 10_000_000, 500


@dataclass(frozen=True)
class Range:
    """A mergeable summary: each column's extremes, infinite if it has no values."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        low = np.fmin.reduce(values, axis=1, initial=np.inf)
        return cls(low, np.fmax.reduce(values, axis=1, initial=-np.inf))

    def merge(self, other: Self) -> Self:
        return type(self)(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


class _Totals(NamedTuple):
    sums: Sums
    range: Range
    levels: list[Floats]


@dataclass(frozen=True)
class Pattern:
    """One group. `varied` lists the numbers that vary: margins and links are theirs alone."""

    mean: Floats
    sd: Floats
    correlation: Floats
    """NaN where it is undefined, or too few rows have both columns."""
    range: Range
    varied: Integers
    margins: list[Margin]
    gapped: Integers
    """The numbers with missing values. Each adds a yes/no column to the labels' network."""
    network: LabelNetwork
    design: Design
    links: Links
    rank_links: Links
    """The same for normal scores, which make the copula."""

    def standardised(self, values: Floats) -> Floats:
        """The varied numbers, in standard deviations from their means."""
        return (values[self.varied] - self.mean[self.varied, None]) / self.sd[self.varied, None]


@dataclass(frozen=True)
class Study:
    """The columns, a pattern per group, and the sample that shapes were read from."""

    fields: Fields
    patterns: list[Pattern]
    sample: Batch
    infinite: dict[str, int]

    @classmethod
    def of(cls, rows: Rows, numbers: list[str], labels: list[str], rounded: bool) -> Self:
        names = [*numbers, *labels]
        sample = _sample(rows, names)
        tallies, infinite = rows.fold(partial(_survey, numbers, labels), names)
        fields = Fields(
            tuple(Number.of(sample.frame.get_column(name), rounded) for name in numbers),
            tuple(tally.levels() for tally in tallies),
        )
        values, codes = fields.values(sample.frame), fields.codes(sample.frame)
        groups = members(sample)
        units = [_units(values[:, each]) for each in groups]
        build = partial(_totals, fields, units)
        # A whole sample gives the same last digits however the table is split into batches.
        totals = build(sample) if len(sample) == rows.size else rows.fold(build, names)
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        patterns = [
            _pattern(total, unit, values[:, each], codes[:, each], weights[each], rows.counted)
            for total, unit, each in zip(totals, units, groups, strict=True)
        ]
        return cls(fields, patterns, sample, dict(zip(numbers, infinite, strict=True)))


def members(batch: Batch) -> list[Integers]:
    """The positions of each group's rows."""
    ends = np.cumsum(np.bincount(batch.codes, minlength=batch.n_groups))
    return np.split(np.argsort(batch.codes, kind="stable"), ends[:-1])


def _sample(rows: Rows, names: list[str]) -> Batch:
    """Every row of small groups, and a fixed random sample of large ones."""
    size = np.clip(_SAMPLE_CELLS / (len(rows.groups) * len(names)), _SMALLEST_SAMPLE, SAMPLE_ROWS)
    frame = rows.map(partial(_thinned, size / rows.groups.rows), names).to_polars()
    return Batch(frame, rows.groups, rows.selection.weight)


def _thinned(shares: Floats, batch: Batch) -> pl.DataFrame:
    return batch.frame.filter(uniforms(0, batch.row_numbers) < shares[batch.codes])


def _survey(numbers: list[str], labels: list[str], batch: Batch) -> tuple[list[Tally], list[int]]:
    infinite = [int(np.isinf(floats(batch.frame.get_column(name))).sum()) for name in numbers]
    return [Tally.of(pick(batch.frame, [name])) for name in labels], infinite


def _units(values: Floats) -> Floats:
    """A centre and a scale for each column, which keep its squares from overflowing."""
    ends = Range.of(values)
    low, high = np.where(np.isfinite(ends.low), [ends.low, ends.high], 0)
    scale = np.where(high > low, high - low, 1)
    offsets = np.nansum((values - low[:, None]) / scale[:, None], axis=1)
    return np.array([low + scale * offsets / np.isfinite(values).sum(axis=1).clip(1), scale])


def _totals(fields: Fields, units: list[Floats], batch: Batch) -> list[_Totals]:
    values, codes = fields.values(batch.frame), fields.codes(batch.frame)
    totals = []
    for (centre, scale), each in zip(units, members(batch), strict=True):
        own = values.take(each, axis=1)
        weights = None if batch.weights is None else batch.weights[each]
        levels: list[Any] = [
            np.bincount(row[each], weights, len(labels)) * 1.0
            for row, labels in zip(codes, fields.labels, strict=True)
        ]
        levels += [np.bincount(gaps, weights, 2) * 1.0 for gaps in np.isnan(own)]
        sums = Sums.of((own - centre[:, None]) / scale[:, None], weights)
        totals.append(_Totals(sums, Range.of(own), levels))
    return totals


def _pattern(
    totals: _Totals, units: Floats, values: Floats, codes: Codes, weights: Floats, counted: bool
) -> Pattern:
    from scipy.special import ndtri

    sums, ends, (centre, scale) = totals.sums, totals.range, units
    n = sums.n(counted)
    sd = np.where(ends.high > ends.low, scale * np.sqrt(sums.variance(1, counted)), 0)
    varied = np.flatnonzero(sd > 0)
    mean = np.where(ends.high == ends.low, ends.low, centre + scale * sums.mean)
    correlation = np.where(n >= FEWEST_ROWS, sums.correlation, np.nan)
    np.fill_diagonal(correlation, 1)
    correlation = correlation[np.ix_(varied, varied)]
    margins = [
        Margin.of(values[at], weights, (ends.low[at], ends.high[at]), n[at, at]) for at in varied
    ]

    shares, gaps = totals.levels[: len(codes)], totals.levels[len(codes) :]
    gapped = np.flatnonzero([missing for _, missing in gaps])
    codes = np.vstack([codes, np.isnan(values[gapped])])
    observations = weights if counted else weights / weights.mean()
    network = LabelNetwork.of(codes, observations, [*shares, *(gaps[at] for at in gapped)])
    design = Design.of(codes, weights, weights if counted else np.ones_like(weights))

    standard = (values[varied] - mean[varied, None]) / sd[varied, None]
    ranks = [margin.middle_ranks(values[at]) for at, margin in zip(varied, margins, strict=True)]
    scores = ndtri(np.reshape(ranks, standard.shape))
    ranked = Sums.of(scores, weights)
    spread = np.sqrt(ranked.variance(0))
    scores = (scores - ranked.mean[:, None]) / np.where(spread > 0, spread, np.nan)[:, None]
    rank_correlation = np.where(np.isnan(correlation), np.nan, ranked.correlation)
    return Pattern(
        mean,
        sd,
        correlation,
        ends,
        varied,
        margins,
        gapped,
        network,
        design,
        Links.of(correlation, standard, design, codes, weights),
        Links.of(rank_correlation, scores, design, codes, weights),
    )
