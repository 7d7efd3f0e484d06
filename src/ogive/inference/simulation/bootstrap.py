"""Intervals for any statistic of `describe`, by resampling."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_whole
from ogive.engine.statistics import Request, compute, share_of
from ogive.engine.workers import in_parallel
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.formatting import format_estimate, format_level, pluralize
from ogive.inference import interval_charts, results
from ogive.inference.means.estimate import apa_estimates
from ogive.inference.results import Inference, Line
from ogive.inference.sample import GroupMoments, Measure
from ogive.inference.simulation import sampling_charts
from ogive.inference.simulation.resampling import BootstrapErrors, Resampler, bca_errors, numbers
from ogive.plots.spec import Chart
from ogive.results.wording import (
    MOST_GROUPS_DESCRIBED,
    described_groups,
    in_groups,
    title_with_values,
)
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.ordered import Ordered
from ogive.summaries.sampling import DRAWS_PER_TASK, blocks, stream
from ogive.table.names import Names, as_names
from ogive.table.reading import Data
from ogive.validation import check_count, check_ddof, check_level, check_seed, checked

MOST_RESAMPLES = 10_000_000
_FEWEST_RESAMPLES = 100
_FEW_VALUES = 100
_LEAST_DRAWS = 32  # Handling a resample's statistic costs as much as this many draws.
_LOPSIDED = 0.06
_ERRATIC = frozenset({"min", "max", "range", "p0", "p100", "q0", "q100", "mode", "distinct"})
_FAR_TAILS = frozenset({"skewness", "kurtosis", "excess_kurtosis"})


class _Found(NamedTuple):
    line: Line
    errors: BootstrapErrors
    resampled: Floats
    """Those of the last group."""


@checked
def bootstrap(
    data: Data,
    column: str | None = None,
    *,
    statistic: Names = "mean",
    resamples: int = 10_000,
    level: float = 0.95,
    seed: int | None = None,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    population: bool = False,
    ddof: float | None = None,
    trim: float = 0.1,
    trim_count: int | None = None,
    quantile_method: str | None = None,
) -> Inference:
    """Give a statistic a standard error and a BCa interval by resampling the rows.

    The column is held in memory, but only a few resamples are at any time.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        column: The column to resample. It may be left out if the table has only one.
        statistic: One or more of `describe`'s statistics, such as "median", "sd" or "p90".
        resamples: How many resamples to draw.
        level: The share of such intervals that should hold the true value.
        seed: Makes the draws repeatable. By default one is drawn and reported.
        by: One or more columns whose labels form groups, each resampled by itself.
        weights: A column of relative weights, which stay with their rows.
        counts: A column saying how many identical rows each row stands for.
        population: Divide variances by n, not n-1.
        ddof: Divide variances by n-ddof.
        trim: The share that the trimmed mean drops from each end.
        trim_count: Drop this many values from each end instead.
        quantile_method: One of NumPy's names, as for `describe`.

    Returns:
        A result whose `.table` has `parameter estimate se ci_low ci_high`.

    >>> found = bootstrap(list(range(101)), statistic="median", seed=1).table.row(0, named=True)
    >>> found["ci_low"] < found["estimate"] == 50 < found["ci_high"]
    True
    """
    level = check_level(level)
    seed = check_seed(seed)
    resamples = check_count("resamples", resamples, _FEWEST_RESAMPLES, limit=MOST_RESAMPLES)
    if resamples < (needed := round(2 / (1 - level))):
        raise OptionError(
            f"The ends of a {format_level(level)} CI lie beyond {resamples:,} resamples. Draw "
            f"at least {needed:,}, or lower level."
        )
    rows = Rows.of(data, by, weights, counts).about(column)
    column = rows.number(column)
    names = as_names(statistic) or ["mean"]
    if {"n", "missing"} & set(names):
        raise OptionError("n and missing count the sample's rows; they estimate nothing.")
    request = Request.of(
        rows, names, check_ddof(population, ddof), trim, trim_count, quantile_method
    )
    sample = GroupMoments.weighed(rows, Measure(column))
    usable, findings = results.usable_groups(sample, "resampling cannot show its error")
    estimates = compute(rows, [column], request)[0]
    ordered = sorted_whole(rows, column, "Resampling")
    found = [
        _resample(
            ordered,
            replace(request, names=(name,)),
            numbers(estimates, name),
            usable,
            resamples,
            level,
            seed,
        )
        for name in request.names
    ]
    lines = [{**each.line, "n": sample.count} for each in found]
    findings += [finding for each in found for finding in _findings(sample, usable, each, level)]
    findings += results.unseen_shape(
        sample,
        usable & (sample.size < _FEW_VALUES),
        f"Below {_FEW_VALUES} values, bootstrap intervals tend to be too short.",
    )
    stated = {"interval": "BCa", "level": level, "resamples": resamples, "seed": seed}
    return Inference.from_rows(
        rows,
        title=title_with_values(f"Bootstrap of {column}", rows.by, sample.n),
        table=results.stacked(sample.groups, lines),
        findings=(*sample.findings, *findings),
        conventions=request.conventions | stated,
        sentences=partial(_sentences, sample, lines, level, resamples),
        charts=partial(_charts, sample, found, level),
        apa=partial(apa_estimates, sample.groups, lines, level),
        methods=f"Standard errors and bias-corrected and accelerated (BCa) {format_level(level)} "
        f"CIs came from {pluralize(resamples, 'bootstrap resample')}.",
    )


def _resample(
    ordered: Ordered,
    request: Request,
    estimates: Floats,
    usable: Flags,
    count: int,
    level: float,
    seed: int,
) -> _Found:
    groups = np.flatnonzero(usable & np.isfinite(estimates))
    found = np.full((len(BootstrapErrors._fields), len(usable)), np.nan)
    resampled = np.empty(0)

    def resampler(group: int) -> Resampler:
        own = slice(ordered.starts[group], ordered.stops[group])
        weights = None if ordered.weights is None else ordered.weights[own]
        return Resampler.of(ordered.values[own], weights, request)

    def resample_groups(part: range) -> Floats:
        some = groups[part.start : part.stop].tolist()
        samples = list(map(resampler, some))
        each = zip(samples, some, strict=True)
        drawn = np.array([sample.resampled(count, stream(seed, group)) for sample, group in each])
        found[:, some] = bca_errors(samples, estimates[some], drawn, level)
        return drawn[-1]

    # Threads share out small groups here, and a large group's resamples in `Resampler`.
    draws = count * max(len(ordered.values) // len(usable), _LEAST_DRAWS)
    parts = blocks(range(len(groups)), draws, DRAWS_PER_TASK)
    for last in in_parallel(resample_groups, parts, worthwhile=draws <= 2 * DRAWS_PER_TASK):
        resampled = last
    errors = BootstrapErrors(*found)
    line = {"parameter": request.names[0], "estimate": estimates, "se": errors.se}
    line |= {"ci_low": errors.low, "ci_high": errors.high, "bias": errors.bias}
    return _Found(line, errors, resampled[np.isfinite(resampled)])


def _findings(
    sample: GroupMoments, usable: Flags, found: _Found, level: float
) -> Iterator[Finding]:
    line = found.line
    name = found.line["parameter"]
    share = share_of(name) or 0.5
    # The chance that the true quantile lies beyond every value, where no interval can reach it.
    beyond = max(share, 1 - share) ** sample.size * (share_of(name) is not None)
    erratic = usable & ((name in _ERRATIC) | (beyond > 1 - level))
    lopsided = (np.abs(found.errors.acceleration) > _LOPSIDED) | (usable & (name in _FAR_TAILS))
    skewed = sample.skewed & (np.abs(found.errors.acceleration) > _LOPSIDED / 2)
    short = "so its interval may miss more often than it claims"
    causes: list[tuple[str, Any, str]] = [
        ("undefined", usable & np.isnan(line["estimate"]), "is undefined, so it has no interval"),
        ("unreliable", erratic, "cannot be judged by resampling, which never yields a new value"),
        ("heavy_tails", (lopsided | skewed) & ~erratic, f"rests on a few extreme values, {short}"),
        (
            "ties",
            line["ci_low"] == line["ci_high"],
            "is the same in nearly all resamples, because of ties",
        ),
        ("undefined", found.errors.undefined > 0.01, f"is undefined in some resamples, {short}"),
    ]
    for code, where, phrase in causes:
        if np.count_nonzero(where):
            message = f"The {name} of {sample.measure}{in_groups(sample.groups, where)} {phrase}."
            yield Finding(code, "warning", message, tuple(sample.measure.columns))


def _sentences(
    sample: GroupMoments, lines: list[Any], level: float, resamples: int
) -> Iterator[str]:
    for code, place in described_groups(sample.groups, sample.n > 0):
        for line in lines[:MOST_GROUPS_DESCRIBED]:
            if np.isfinite(value := line["estimate"][code]):
                stated = format_estimate(value, line["ci_low"][code], line["ci_high"][code], level)
                subject = f"The {line['parameter']} of {sample.measure}{place}"
                yield f"{subject} is {stated}."
    yield (
        f"Intervals come from {pluralize(resamples, 'resample')}, and take the rows to be drawn "
        "independently from the population."
    )


def _charts(sample: GroupMoments, found: list[_Found], level: float) -> list[Chart]:
    column = sample.measure.column
    if sample.groups.labels.width:
        return interval_charts.estimates(
            sample.groups, [each.line for each in found], column, level
        )
    return [
        sampling_charts.resamples(f.resampled, f.line, column)
        for f in found
        if len(f.resampled) > 1
    ]
