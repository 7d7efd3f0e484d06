"""Fits a family to each group of a sample, and judges the fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.errors import OptionError
from ogive.findings import Finding, figure
from ogive.inference.distance import Gap, Null, rounding_matters, simulations_for
from ogive.inference.families import Binomial, Evidence, Law, log_ratio
from ogive.inference.sample import Sample
from ogive.inference.steps import Grid, Steps, staircase
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.moments import Moments

WHOLE_NUMBERS = Grid(0.0, 1.0, True)


def gather(rows: Rows, sample: Sample, trials: float | None = None) -> Evidence:
    """The evidence for maximum-likelihood fits. Logarithms cost a pass, and only if asked for."""
    if trials is not None and not (trials >= 1 and trials % 1 == 0):
        raise OptionError(f"trials must be a whole number from 1 up; got {trials}.")
    moments = sample.moments

    @cache
    def logs() -> tuple[Floats, Floats]:
        build = partial(_log_moments, sample.measure.column, moments.mean)
        found, rounding = rows.fold(build, sample.measure.columns)
        return found.mean - rounding.mean, found.sd(0)

    return Evidence(moments.mean, moments.sd(0), moments.low, moments.high, logs, 1.0, trials)


@np.errstate(all="ignore")
def _log_moments(column: str, means: Floats, batch: Batch) -> list[Moments]:
    values, mean = batch.values(column), means[batch.codes]
    terms = log_ratio(values, mean), (values - mean) / mean
    return [Moments.of(batch.layout.runs(each)) for each in terms]


def whole_numbers(rows: Rows, column: str) -> bool:
    def fractions(batch: Batch) -> int:
        values = batch.values(column)
        return int(np.count_nonzero(values > np.floor(values)))

    return not rows.table.schema[column].is_float() or not rows.fold(fractions, [column])


def fittable(family: type[Law], evidence: Evidence) -> Flags:
    allowed = family.allows(evidence.low)
    if family is Binomial and evidence.trials is not None:
        return allowed & (evidence.high <= evidence.trials)
    return allowed


@np.errstate(all="ignore")
def fit_for_test(family: type[Law], evidence: Evidence, sample: Sample) -> Law:
    """The fit that Lilliefors' test is defined with, whose SDs divide by n-1."""
    return family.fit(replace(evidence, bessel=np.sqrt(sample.size / (sample.size - 1))))


class Judge:
    """Measures one law against each group's steps, rounding it first where that matters."""

    def __init__(self, null: Null, sample: Sample, usable: Flags, grid: Grid) -> None:
        self.null, self.usable = null, usable
        self.n = np.maximum(np.round(sample.size), np.where(sample.n > 1, 2, 1))
        self.grid = WHOLE_NUMBERS if null.law.discrete else grid
        self.rounded = usable & rounding_matters(null.law, self.n, self.grid)
        self._plain = Gap(null.law, sample.moments.weight)
        self._on_grid = Gap(null.law, sample.moments.weight, self.grid.step)

    def see(self, steps: Steps) -> None:
        if not self.null.law.discrete:
            self._plain.see(steps)
        if self.rounded.any():
            self._on_grid.see(steps)

    def plain(self, where: Flags) -> "Fit":
        """The test that takes values as unrounded."""
        distance = np.where(
            where & self.usable, self._plain.distance(self.null.alternative), np.nan
        )
        return Fit(distance, self.null.unrounded(distance, self.n))

    def on_grid(self) -> "Fit":
        distance = np.where(self.rounded, self._on_grid.distance(self.null.alternative), np.nan)
        p = self.null.rounded(distance, self.n, self.grid) if self.rounded.any() else distance
        return Fit(distance, p)

    def bounded(self, p: Floats) -> Flags:
        """Where the p-value to rely on is too small to simulate, and so an upper bound."""
        return (self.rounded | (not self.null.by_formula)) & (p < 1 / simulations_for(len(p)))

    def best(self) -> "Fit":
        plain, rounded = self.plain(~self.rounded), self.on_grid()
        return Fit(
            np.fmin(plain.distance, rounded.distance), np.fmin(plain.p_value, rounded.p_value)
        )


@dataclass(frozen=True)
class Fit:
    distance: Floats
    p_value: Floats


def ties(column: str, grid: Grid, rounded: Any, commonest: float) -> Iterator[Finding]:
    """`commonest` is the most values, in units of the square root of n, that share one number."""
    if rounded:
        message = (
            f"'{column}' is recorded in steps of {figure(grid.step)}, coarse enough to mislead a "
            "test for unrounded values, so the test allows for the rounding."
        )
        yield Finding("rounded", "note", message, (column,))
    elif grid.tied and not grid.step and commonest > 0.5:
        message = (
            f"Many values of '{column}' are tied, with no sign of an even grid. If rounding caused "
            "that, p is too small: test the values as they were recorded."
        )
        yield Finding("ties", "warning", message, (column,))


@np.errstate(all="ignore")
def crowding(steps: Steps, sample: Sample) -> float:
    """The largest tie, beyond one value, in units of the square root of n."""
    tied = steps.largest(steps.weights) / sample.moments.weight * sample.size - 1
    return float(np.nanmax(tied / np.sqrt(sample.size), initial=0))


@np.errstate(all="ignore")
def likeliest_binomial(rows: Rows, column: str, evidence: Evidence, where: Flags) -> Binomial:
    """Bisect for the last number of trials that raises the likelihood, which has one peak."""
    # Counts with less variance than mean have few distinct values, so all their steps are held.
    slices, mean = list(staircase(rows, column)), evidence.mean
    weight = sum(steps.total(1.0) for steps in slices)

    def rises_to(trials: Floats) -> Flags:
        ways = sum(steps.total(-np.log1p(-steps.values / steps.spread(trials))) for steps in slices)
        rest, step = trials - mean, np.log1p(mean / (trials * (trials - 1 - mean)))
        failures = np.log1p(-mean / trials) + np.nan_to_num((rest - 1) * step)
        return ways / weight + mean * np.log1p(-1 / trials) + failures > 0

    low = np.where(where, evidence.high, 1)
    high = np.where(where, 4 * Binomial.fit(evidence).trials + 100, 1)
    while (high - low > 1).any():
        middle = np.maximum(np.floor((low + high) / 2), low + 1)
        rises = rises_to(middle) & (high - low > 1)
        low, high = np.where(rises, middle, low), np.where(rises, high, middle)
    return Binomial(low, mean / low)
