"""Second opinions on a mean, for where skew or a few heavy weights would mislead Student's t.

A contrast is one group's mean, or the first of two groups' means minus the second.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ogive.engine.batch import Batch, for_rows
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.findings import Finding
from ogive.formatting import format_interval, format_number, format_p_value, pluralize
from ogive.inference.sample import GroupMoments, Measure
from ogive.results.wording import in_group
from ogive.stats import shape
from ogive.stats.inference import (
    TStatistic,
    one_sided,
    p_value_from_tails,
    t_critical,
    t_p_value,
    tail_area,
)
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.runs import sum_by

_RESAMPLES = 4999
_MOST_RESAMPLED = 1000
_DRAWS_AT_ONCE = 2**18
# Less than each of these moves a 5% error rate by under a point.
_LEAST_SKEWNESS_OF_MEAN = 0.17
_LEAST_WIDENING = 1.04
_MANY_EFFECTIVE = 300


class Hypothesis(NamedTuple):
    """What was asked of the contrast. `null` is None for an interval alone."""

    level: float
    null: float | None = None
    alternative: str = "two-sided"


def _answer(method: str, low: float, high: float, p_value: float, asked: Hypothesis) -> str:
    interval = format_interval(*one_sided(low, high, asked.alternative), asked.level)
    test = "" if asked.null is None else f" and {format_p_value(p_value)}"
    return f"{method} gives the {interval}{test}."


# Skew


@np.errstate(all="ignore")
def skewness_of_mean(sample: GroupMoments) -> Floats:
    return shape.unbiased_skewness(sample.skewness, sample.size) / np.sqrt(sample.size)


def misled_by_skew(sample: GroupMoments) -> Flags:
    """The groups whose own mean has a t test that errs more often than it claims."""
    return sample.skewed & (np.abs(skewness_of_mean(sample)) > _LEAST_SKEWNESS_OF_MEAN)


@np.errstate(all="ignore")
def skewness_of_contrast(sample: GroupMoments) -> float:
    se = np.nan_to_num(sample.se)
    shares = np.array([1, -1])[: len(se)] * se / np.linalg.norm(se)
    return float(skewness_of_mean(sample) @ shares**3)


def difference_misled_by_skew(sample: GroupMoments) -> bool:
    """Groups of one size and shape cancel each other's skew."""
    shared = np.average(shape.unbiased_skewness(sample.skewness, sample.size), weights=sample.size)
    is_real = sample.skewed.any() or shape.clearly_skewed(np.asarray(shared), sample.size.sum())
    return bool(is_real) and abs(skewness_of_contrast(sample)) > _LEAST_SKEWNESS_OF_MEAN


def under_skew(
    rows: Rows,
    sample: GroupMoments,
    design: SurveyDesign | None,
    t_statistic: TStatistic,
    asked: Hypothesis,
) -> str:
    """Another method's answer, in a sentence. `t_statistic` is the contrast less its null value."""
    is_resampled = design is None or not design.is_complex
    if is_resampled and 1 < sample.n.min() <= sample.n.sum() <= _MOST_RESAMPLED:
        method = "The bootstrap-t"
        simulated = _resampled_t(rows, sample)
        area = tail_area(asked.level, asked.alternative)
        quantiles = np.quantile(simulated, [1 - area, area], method="inverted_cdf")
        t = t_statistic.statistic[0]
        below, above = (
            (1 + side.sum()) / (1 + len(simulated)) for side in (simulated <= t, simulated >= t)
        )
        p_value = p_value_from_tails(asked.alternative, below, above)
    else:
        method = "Hall's (1992) transformation"
        quantiles, p_value = _hall(t_statistic, skewness_of_contrast(sample), asked)
    ends = t_statistic.estimate[0] + (asked.null or 0) - quantiles * t_statistic.se[0]
    low, high = np.where(np.isfinite(ends), ends, np.nan)
    return _answer(method, low, high, float(p_value), asked)


def _hall(t_statistic: TStatistic, skewness: float, asked: Hypothesis) -> tuple[Floats, Floats]:
    """The quantiles of t and its p-value, from the cubic that removes its skew."""
    t = t_statistic.statistic[0]
    df = t_statistic.df[0]
    straightened = t + skewness * (t * t / 3 + skewness * t**3 / 27 + 1 / 6)
    ends = t_critical(t_statistic.df, tail_area(asked.level, asked.alternative)) * np.array([1, -1])
    quantiles = 3 * (np.cbrt(1 + skewness * (ends - skewness / 6)) - 1) / skewness
    return quantiles, t_p_value(straightened, df, asked.alternative)


@np.errstate(all="ignore")
def _resampled_t(rows: Rows, sample: GroupMoments) -> Floats:
    """The contrast's t in resamples of each group (Efron and Tibshirani, 1993, chapter 12)."""
    rows = sample.own_rows(rows)
    columns = sample.measure.columns
    batch = rows.hold(columns, "Resampling")
    values = sample.measure(batch)
    random = np.random.default_rng(0)
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    unit = np.nanmax(sample.population_sd)
    contrast = np.zeros(_RESAMPLES)
    variance = np.zeros(_RESAMPLES)
    for group, sign in zip(range(len(sample.n)), (1, -1), strict=False):
        own = np.flatnonzero((batch.codes == group) & np.isfinite(values))
        own = own[np.lexsort((weights[own], values[own]))]  # So that row order changes nothing.
        own = own.repeat(weights[own].astype(np.int64)) if rows.counted else own
        scaled = (values[own] - sample.mean[group]) / unit
        n = len(own)
        for start in range(0, _RESAMPLES, step := _DRAWS_AT_ONCE // n):
            part = slice(start, min(start + step, _RESAMPLES))
            picks = random.integers(n, size=(part.stop - start, n))
            drawn = scaled.take(picks)
            shares = np.full(n, 1 / n)
            if rows.weighted:
                shares = weights[own].take(picks)
                shares /= shares.sum(axis=1, keepdims=True)
            mean = np.vecdot(shares, drawn)
            drawn -= mean[:, None]
            drawn *= shares
            contrast[part] += sign * mean
            variance[part] += np.vecdot(drawn, drawn) * n / (n - 1)
    # A resample of one repeated value has no error, and an infinite t.
    return np.nan_to_num(
        contrast / np.sqrt(variance * (variance > 1e-24)), posinf=np.inf, neginf=-np.inf
    )


# Heavy weights


@np.errstate(all="ignore")
def bell_mccaffrey(design: SurveyDesign | None, sample: GroupMoments) -> TStatistic | None:
    """Each mean with a bias-reduced error and its df (Bell and McCaffrey, 2002).

    It is for weights on independent rows. None for any other design, whose error it would not
    match, or with so many rows that it would change nothing.
    """
    if design is None or design.is_complex or not design.rows.weighted:
        return None
    if not (sample.size[sample.n > 1] < _MANY_EFFECTIVE).any():
        return None
    rows = sample.own_rows(design.rows)
    squares = 1 / sample.size
    unit = np.where(sample.varies, sample.population_sd, 1)
    build = partial(
        _leverage_sums, sample.measure, sample.mean, unit, sample.moments.weight, squares
    )
    variance, own, total, first, second = rows.fold(build, sample.measure.columns)
    # The variance is a quadratic form in the errors, whose traces give Satterthwaite's df.
    trace_of_square = own + 2 * total * second + 2 * first**2
    df = np.where(sample.n > 1, np.fmax(squares**2 / trace_of_square, 1), np.nan)
    return TStatistic(sample.mean, np.sqrt(variance) * unit, df)


@np.errstate(all="ignore")
def _leverage_sums(
    measure: Measure, mean: Floats, unit: Floats, totals: Floats, squares: Floats, batch: Batch
) -> list[Floats]:
    assert batch.weights is not None
    residual = (measure(batch) - for_rows(mean, batch)) / for_rows(unit, batch)
    share = batch.weights / for_rows(totals, batch)
    half_gap = for_rows(squares, batch) / 2 - share
    factor = np.where(np.isfinite(residual), share**2 / np.maximum(1 + 2 * half_gap, 1e-12), 0)
    terms = [
        factor * np.nan_to_num(residual, posinf=0, neginf=0) ** 2,
        factor**2 * (1 + 4 * half_gap),
    ]
    terms += [factor, factor * half_gap, factor * half_gap**2]
    return [sum_by(batch.codes, np.nan_to_num(each), len(totals)) for each in terms]


@np.errstate(all="ignore")
def as_contrast(each: TStatistic, sample: GroupMoments) -> TStatistic:
    """The groups' pivots as one for the contrast, with Satterthwaite's df."""
    variances = 1 / sample.size
    df = variances.sum() ** 2 / (variances**2 / each.df).sum()
    signs = np.array([1, -1])[: len(each.se)]
    return TStatistic(
        np.array([signs @ each.estimate]), np.array([np.linalg.norm(each.se)]), np.array([df])
    )


@np.errstate(all="ignore")
def widening(usual: TStatistic, safer: TStatistic) -> Floats:
    """How many times as long the safer interval is, or 0 where that is too little to matter."""
    ratio = safer.se * t_critical(safer.df) / (usual.se * t_critical(usual.df))
    return np.where((ratio > _LEAST_WIDENING) & (usual.se > 0), ratio, 0)


def under_heavy_weights(safer: TStatistic, asked: Hypothesis) -> str:
    tested = safer._replace(estimate=safer.estimate - (asked.null or 0))
    (low,), (high,) = safer.interval(asked.level, asked.alternative)
    p_value = tested.p_value(asked.alternative)[0]
    return _answer("Bell and McCaffrey's (2002) method", low, high, p_value, asked)


def heavy_weights(sample: GroupMoments, at: int, answer: str) -> Iterator[Finding]:
    """`at` is the group that the answer is for."""
    place = in_group(sample.groups, at)
    cause = (
        f"have weights that make them worth about {format_number(sample.size[at], 2)} equal ones"
    )
    if sample.size[at] > 0.95 * sample.n[at]:
        cause = "are few for a survey's interval"
    message = (
        f"The {pluralize(sample.n[at], 'row')}{place} {cause}, so the linearised error may be too "
        f"small. {answer}"
    )
    yield Finding("uneven_weights", "warning", message, tuple(sample.measure.columns))
