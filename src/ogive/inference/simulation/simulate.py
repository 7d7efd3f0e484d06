"""Sampling experiments: what estimators do over many samples from a known population."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.errors import LimitError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, pluralize
from ogive.inference.results import Inference
from ogive.inference.simulation import sampling_charts
from ogive.inference.simulation.populations import (
    ListedPopulation,
    ParametricPopulation,
    Population,
)
from ogive.plots.spec import Chart
from ogive.results.result import further_table, result, tidy
from ogive.stats.distributions.base import Parameters
from ogive.summaries.kernel import Floats
from ogive.summaries.moments import Moments
from ogive.summaries.runs import Runs
from ogive.summaries.sampling import DRAWS_PER_TASK, blocks, means_and_squares
from ogive.table.provenance import Provenance
from ogive.validation import check_count, check_seed, checked

MOST_SIZE = 10**7
MOST_DRAWS = 10**11
MOST_SIZES = 24
STATISTICS = ("mean", "variance_n", "variance_n1", "sd_n1")
_MOST_VARIANCE = 1e140
_TRIALS_PICTURED = 100_000
_SHORTEST_COUNTED = 32  # A trial's own results take as much room as this many draws.


@dataclass(frozen=True)
class Trials:
    """A mergeable summary: the moments of each statistic, and the first trials for the charts."""

    size: int
    moments: Moments
    first: tuple[Floats, ...]
    """Rows of means and of sums of squares."""
    exact: bool = False

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, found: Floats, size: int, exact: bool = False) -> Self:
        count = found.shape[1]
        values = np.empty((len(STATISTICS), found.shape[1]))
        values[0] = found[0]
        np.divide(found[1], [[size], [size - 1]], values[1:3])
        np.sqrt(values[2], values[3])
        starts = np.arange(len(STATISTICS)) * count
        return cls(
            size, Moments.of(Runs(values.ravel(), None, starts, starts + count)), (found,), exact
        )

    def merge(self, other: Self) -> Self:
        more = other.first if self.count < _TRIALS_PICTURED else ()
        return type(self)(self.size, self.moments.merge(other.moments), self.first + more)

    @property
    def count(self) -> int:
        return int(self.moments.rows[0])


@result
class Simulation(Inference):
    """`sd` is the spread of an estimator over the samples, so that mse = bias² + sd²."""

    _runs: list[Trials]
    _theory: Floats

    key_columns: ClassVar[tuple[str, ...]] = ("statistic",)

    @further_table("The sample mean")
    def sizes(self) -> pl.DataFrame:
        """`size samples exact variance_of_mean theory skewness kurtosis`, of the sample means."""
        means = Moments(np.array([run.moments.state[0] for run in self._runs]))
        columns = {
            "size": [run.size for run in self._runs],
            "samples": [run.count for run in self._runs],
            "exact": [run.exact for run in self._runs],
            "variance_of_mean": means.variance(0),
            "theory": self._theory,
        }
        return tidy(columns | {"skewness": means.skewness, "kurtosis": means.kurtosis})


@checked
def simulate(
    population: Any,
    column: str | None = None,
    *,
    size: int | Sequence[int] = 10,
    trials: int = 10_000,
    replace: bool = True,
    parameters: Parameters | None = None,
    exact: bool = True,
    seed: int | None = None,
    weights: str | None = None,
    counts: str | None = None,
) -> Simulation:
    """Draw many samples from a known population, and see how well each estimator does.

    The truth for the variances and the SD is the population's own, which divides by its size.

    Args:
        population: Data as for any analysis, a SciPy distribution, or the name of a family that
            `fit_distribution` or `scipy.stats` knows.
        column: The data's column. It may be left out if the table has only one.
        size: The number of values in a sample, or several sizes to compare.
        trials: How many samples of each size to draw.
        replace: Whether a value of the data can be drawn again within a sample.
        parameters: A named distribution's parameters, by name or in order.
        exact: List every possible sample instead of drawing, if there are at most 100,000.
        seed: Makes the draws repeatable. By default one is drawn and reported.
        weights: A column of relative chances of being drawn.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.table` has `statistic truth average bias sd mse`. Its other members are
        `.sizes`.

    >>> simulate([0, 0, 0, 1, 2, 9], size=2).table["average"].round(4).to_list()
    [2.0, 5.1667, 10.3333, 2.0428]
    """
    sizes = sorted(
        {check_count("size", each, 1, limit=MOST_SIZE) for each in np.ravel(size).tolist()}
    )
    trials = check_count("trials", trials, 2, limit=MOST_DRAWS)
    seed = check_seed(seed)
    if not 0 < len(sizes) <= MOST_SIZES:
        raise OptionError(f"Give from 1 to {MOST_SIZES} sizes; got {len(sizes)}.")
    if trials * sum(sizes) > MOST_DRAWS:
        raise LimitError(
            f"That is {trials * sum(sizes):,} draws, past the limit of {MOST_DRAWS:,}."
        )
    source: Population | None = ParametricPopulation.find(population, parameters)
    stated: dict[str, Any] = {}
    if source is None:
        if parameters is not None:
            raise OptionError("parameters belong to a named distribution, and this is data.")
        rows = Rows.of(population, None, weights, counts).about(column)
        source = ListedPopulation.of(rows, column, replace, sizes[-1])
        stated = rows.conventions | {"replace": replace}
    elif not replace or any(name is not None for name in (column, weights, counts)):
        raise OptionError("column, weights, counts and replace apply to data, not a distribution.")
    if source.variance > _MOST_VARIANCE:
        raise LimitError(
            f"The variance of {source.name} is past {_MOST_VARIANCE:g}, too large for its squared "
            "error to be held. Use larger units."
        )
    runs = [_run(source, each, trials, seed, exact) for each in sizes]
    drawn = not all(run.exact for run in runs)
    return Simulation(
        title=f"Samples of {', '.join(f'{each:,}' for each in sizes)} from {source.name}",
        _content=_table(source, runs),
        findings=(
            *(source.findings if isinstance(source, ListedPopulation) else ()),
            *_findings(source, runs),
        ),
        conventions=stated | ({"trials": trials, "seed": seed} if drawn else {"exact": True}),
        provenance=source.provenance if isinstance(source, ListedPopulation) else Provenance(),
        _sentences=partial(_sentences, source, runs),
        _charts=partial(_charts, source, runs),
        _runs=runs,
        _theory=source.variance_of_mean(np.array(sizes)),
    )


def _run(source: Population, size: int, trials: int, seed: int, exact: bool) -> Trials:
    if exact and (samples := source.every_sample(size)) is not None:
        # In listed order, a running average would wander for reasons that are not chance.
        order = np.random.default_rng(0).permutation(len(samples))
        return Trials.of(means_and_squares(samples[order]), size, exact=True)

    summarise = source.summariser(seed, size, trials)
    tasks = blocks(range(trials), max(size, _SHORTEST_COUNTED), DRAWS_PER_TASK // 2)
    return reduce(Trials.merge, in_parallel(lambda part: Trials.of(summarise(part), size), tasks))


def _table(source: Population, runs: list[Trials]) -> pl.DataFrame:
    truth = np.array(
        [source.mean, source.variance, source.variance, source.variance**0.5] * len(runs)
    )
    moments = Moments(np.concatenate([run.moments.state for run in runs]))
    average = moments.mean
    sd = moments.sd(0)
    bias = average - truth
    # What is left of a zero bias is rounding, which would read as a finding.
    bias[np.abs(bias) < 1e-14 * (np.abs(truth) + sd)] = 0
    sizes = {"size": [run.size for run in runs for _ in STATISTICS]} if len(runs) > 1 else {}
    names = {"statistic": STATISTICS * len(runs), "truth": truth, "average": average}
    return tidy(sizes | names | {"bias": bias, "sd": sd, "mse": bias**2 + sd**2})


def _findings(source: Population, runs: list[Trials]) -> Iterator[Finding]:
    if np.isnan(source.variance):
        message = (
            f"There is no finite {'mean' if np.isnan(source.mean) else 'variance'} for "
            f"{source.name}, so averages do not settle and sample means do not approach the normal."
        )
        yield Finding("heavy_tails", "warning", message)
    if source.variance == 0:
        yield Finding("constant", "warning", "The population is constant, so all samples agree.")
    if runs[0].size == 1:
        yield Finding("small_sample", "note", "A sample of one has no variance or SD with n-1.")


def _sentences(source: Population, runs: list[Trials]) -> Iterator[str]:
    run = next((run for run in runs if run.size > 1), runs[0])
    average = run.moments.mean
    observed = run.moments.variance(0)[0]
    which = (
        f"all {pluralize(run.count, 'possible sample')}"
        if run.exact
        else pluralize(run.count, "sample")
    )
    if not source.variance > 0:
        yield f"Over {which} of {run.size:,}, the sample mean averages {format_number(average[0])}."
        return
    if run.size > 1:
        yield (
            f"Over {which} of {run.size:,}, the variance averages {format_number(average[1])} when "
            f"divided by n and {format_number(average[2])} by n-1; the population's is "
            f"{format_number(source.variance)}."
        )
    finite = isinstance(source, ListedPopulation) and not source.replace
    yield (
        f"The sample mean has variance {format_number(observed)}; σ²/n"
        f"{' × (N-n)/(N-1), for drawing without replacement,' if finite else ''} is "
        f"{format_number(source.variance_of_mean(run.size))}."
    )
    if (
        len(runs) > 1
        and np.isfinite(ends := [runs[at].moments.skewness[0] for at in (0, -1)]).all()
    ):
        yield (
            f"Its skewness, 0 for a normal distribution, goes from {ends[0]:.2f} with n = "
            f"{runs[0].size:,} to {ends[1]:.2f} with n = {runs[-1].size:,}."
        )


def _charts(source: Population, runs: list[Trials]) -> list[Chart]:
    kept = {run.size: np.hstack(run.first)[:, :_TRIALS_PICTURED] for run in runs}
    charts = [sampling_charts.sample_means({size: found[0] for size, found in kept.items()})]
    if np.isfinite(source.variance):
        for size in [size for size in kept if size > 1][:1]:
            charts.append(sampling_charts.running_error(kept[size][1], size, source.variance))
        observed = {run.size: run.moments.variance(0)[0] for run in runs}
        charts.append(sampling_charts.falling_variance(observed, source.variance_of_mean))
    return charts
