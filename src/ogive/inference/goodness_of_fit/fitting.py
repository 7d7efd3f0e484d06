"""Fits a family to each group of a sample, and judges the fit."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ogive.engine.batch import Batch, for_rows
from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_chunks
from ogive.inference.goodness_of_fit.distance import (
    KSDistance,
    NullDistribution,
    rounding_matters,
    simulations_for,
)
from ogive.inference.goodness_of_fit.rounding import RecordingGrid
from ogive.inference.sample import GroupMoments
from ogive.stats.distributions.base import Distribution, SufficientStatistics, log_ratio
from ogive.stats.distributions.discrete import Binomial
from ogive.summaries.ecdf import SortedChunk
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.moments import Moments
from ogive.validation import check_count

WHOLE_NUMBERS = RecordingGrid(0.0, 1.0, True)


def sufficient_statistics(
    rows: Rows, sample: GroupMoments, trials: float | None = None
) -> SufficientStatistics:
    """What maximum-likelihood fits need. Logarithms cost a pass, and only if asked for."""
    check_count("trials", trials, 1)
    moments = sample.moments

    @cache
    def logs() -> tuple[Floats, Floats]:
        build = partial(_log_moments, sample.measure.column, sample.mean)
        found, rounding = rows.fold(build, sample.measure.columns)
        return found.mean - rounding.mean, found.sd(0)

    return SufficientStatistics(
        sample.mean, sample.population_sd, moments.low, moments.high, logs, trials
    )


@np.errstate(all="ignore")
def _log_moments(column: str, means: Floats, batch: Batch) -> list[Moments]:
    values = batch.values(column)
    mean = for_rows(means, batch)
    terms = log_ratio(values, mean), (values - mean) / mean
    return [batch.moments(each) for each in terms]


def whole_numbers(rows: Rows, column: str) -> bool:
    def fractions(batch: Batch) -> int:
        values = batch.values(column)
        return int(np.count_nonzero(values > np.floor(values)))

    return not rows.table.schema[column].is_float() or not rows.fold(fractions, [column])


def fittable(family: type[Distribution], statistics: SufficientStatistics) -> Flags:
    allowed = family.allows(statistics.low)
    if family is Binomial and statistics.trials is not None:
        return allowed & (statistics.high <= statistics.trials)
    return allowed


@np.errstate(all="ignore")
def for_test(distribution: Distribution, sample: GroupMoments) -> Distribution:
    """A fit as Lilliefors' test is defined with it, whose SDs divide by n-1."""
    return distribution.widened(np.sqrt(sample.size / (sample.size - 1)))


class DistributionFit(NamedTuple):
    distance: Floats
    p_value: Floats


class KSTest:
    """Compares a distribution with each group's ECDF, rounding it first where that matters."""

    def __init__(
        self, null: NullDistribution, sample: GroupMoments, usable: Flags, grid: RecordingGrid
    ) -> None:
        self.null = null
        self.usable = usable
        self.n = sample.whole_size
        self.grid = WHOLE_NUMBERS if null.distribution.discrete else grid
        self.rounded = usable & rounding_matters(null.distribution, self.n, self.grid)
        self.rounds = bool(np.count_nonzero(self.rounded))
        self._plain = KSDistance(null.distribution, sample.moments.weight)
        self._on_grid = KSDistance(null.distribution, sample.moments.weight, self.grid.step)

    def see(self, chunk: SortedChunk) -> None:
        if not self.null.distribution.discrete:
            self._plain.see(chunk)
        if self.rounds:
            self._on_grid.see(chunk)

    def plain(self, where: Flags) -> DistributionFit:
        """The test that takes values as unrounded."""
        distance = np.where(where, self._plain.distance(self.null.alternative), np.nan)
        return DistributionFit(distance, self.null.unrounded(distance, self.n))

    def on_grid(self) -> DistributionFit:
        distance = np.where(self.rounded, self._on_grid.distance(self.null.alternative), np.nan)
        return DistributionFit(distance, self.null.rounded(distance, self.n, self.grid))

    def bounded(self, p: Floats) -> Flags:
        """Where the p-value to rely on is too small to simulate, and so an upper bound."""
        return (self.rounded | (not self.null.by_formula)) & (p < 1 / simulations_for(len(p)))

    def best(self) -> DistributionFit:
        if not self.rounds:
            return self.plain(self.usable)
        return DistributionFit(*np.fmin(self.plain(self.usable & ~self.rounded), self.on_grid()))


@np.errstate(all="ignore")
def likeliest_binomial(
    rows: Rows, column: str, statistics: SufficientStatistics, where: Flags
) -> Binomial:
    """Bisect for the last number of trials that raises the likelihood, which has one peak."""
    # Counts with less variance than mean have few distinct values, so all of those are held.
    chunks = [chunk.distinct() for chunk in sorted_chunks(rows, column)]
    mean = statistics.mean
    weight = sum(each.total(np.ones(1)) for each in chunks)

    def rises_to(trials: Floats) -> Flags:
        ways = sum(each.total(-np.log1p(-each.values / trials[each.codes])) for each in chunks)
        rest = trials - mean
        step = np.log1p(mean / (trials * (trials - 1 - mean)))
        failures = np.log1p(-mean / trials) + np.nan_to_num((rest - 1) * step)
        return ways / weight + mean * np.log1p(-1 / trials) + failures > 0

    low = np.where(where, statistics.high, 1)
    high = np.where(where, 4 * Binomial.fit(statistics).trials + 100, 1)
    while (high - low > 1).any():
        middle = np.maximum(np.floor((low + high) / 2), low + 1)
        rises = rises_to(middle) & (high - low > 1)
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    return Binomial(low, mean / low)
