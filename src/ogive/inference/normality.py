"""Is this column normal? A test, the shares within k SDs, and pictures to judge by."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from scipy import special

from ogive.descriptive.column_findings import within
from ogive.descriptive.histogram import one_number
from ogive.engine.rows import Rows
from ogive.findings import Finding, counted, figure, listed
from ogive.inference import curves, fitting, normal_tests, verdict
from ogive.inference.distance import Gap
from ogive.inference.families import Normal
from ogive.inference.kstest import effective_size
from ogive.inference.sample import Measure, Sample
from ogive.inference.steps import Steps, find_grid, staircase
from ogive.inference.verdict import Inference, Line
from ogive.results.result import result
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.random import settle_seed
from ogive.table.names import Names
from ogive.table.reading import Data

_SDS = np.array([1, 2, 3])
_FEW_TO_TELL = 30
_SLIGHT = 0.02


@result
class Normality(Inference):
    """The effect size is the widest gap from the fitted normal's cumulative curve."""

    bands: pl.DataFrame
    """`k observed normal`: the shares of values within k SDs of the mean."""

    details: ClassVar[Mapping[str, str]] = {"bands": "Shares within k SDs of the mean"}


@dataclass(frozen=True)
class Profile:
    """What one pass over the sorted values finds in each group."""

    w: Floats
    distance: Floats
    shares: Floats
    crowding: float

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, rows: Rows, sample: Sample, shapiro: Flags) -> Self:
        moments, n = sample.moments, sample.n
        gap = Gap(Normal(moments.mean, sample.sd), moments.weight)
        slope, inside, crowding = np.zeros(len(n)), np.zeros((len(_SDS), len(n))), 0.0
        for steps in staircase(rows, sample.measure.column):
            z = (steps.values - steps.spread(moments.mean)) / steps.spread(sample.sd)
            gap.see(steps)
            inside += [steps.total(np.abs(z) < k * (1 - 1e-12)) for k in _SDS]
            slope += _shapiro_slope(steps, z, np.where(shapiro, n, 0))
            crowding = max(crowding, fitting.crowding(steps, sample))
        w = np.where(shapiro, np.minimum(slope**2 / (n - 1), 1), np.nan)
        return cls(w, gap.distance(), (inside / moments.weight).T, crowding)


def _shapiro_slope(steps: Steps, z: Floats, n: Floats) -> Any:
    """Each group's standardised values times their coefficients. Groups with n of 0 are skipped."""
    sizes = np.unique(n[n > 0]).astype(np.int64)
    if not len(sizes):
        return 0.0
    sums = np.concatenate([normal_tests.shapiro_sums(size) for size in sizes.tolist()])
    kept = (n > 0)[steps.codes]
    codes = steps.codes[kept]
    starts = (np.cumsum(sizes + 1) - sizes - 1)[np.searchsorted(sizes, n[codes])]
    first = starts + steps.below[kept].astype(np.int64)
    coefficients = sums[first + steps.weights[kept].astype(np.int64)] - sums[first]
    return np.bincount(codes, coefficients * z[kept], len(n))


def normality(
    data: Data,
    column: str | None = None,
    *,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> Normality:
    """Test whether a column could come from a normal population, and show how it departs.

    The test is Shapiro and Wilk's, allowing for rounding. Past 5,000 values, with weights, or
    with coarse rounding it is Doornik and Hansen's, from the skewness and kurtosis.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        column: The column to test. It may be left out if the table has only one.
        by: One or more columns whose labels form groups, each tested by itself.
        weights: A column of relative weights. The test then uses the effective sample size.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds the true normal sample that is drawn for comparison.

    >>> found = normality([76, 64, 62, 81, 70, 72, 81, 63, 67, 77])
    >>> round(found.table["p_value"][0], 4), found.bands["observed"].to_list()
    (0.3238, [0.5, 1.0, 1.0])
    """
    seed = settle_seed(seed)
    rows = Rows.of(data, by, weights, counts).about(column)
    column = one_number(rows, column)
    sample = Sample.weighed(rows, Measure(column))
    fewest = normal_tests.FEWEST_FOR_MOMENTS if rows.weighted else 3
    usable, findings = verdict.usable_groups(sample, "its shape cannot be tested", fewest)
    shapiro = usable & (sample.n <= normal_tests.MOST_FOR_SHAPIRO) & (not rows.weighted)
    profile, grid = Profile.of(rows, sample, shapiro), find_grid(rows, column)
    lines, shown, rounded = _tests(sample, profile, usable, shapiro, grid.step)
    p = verdict.leading(lines, shown, "p_value")
    findings += fitting.ties(column, grid, rounded.any(), profile.crowding)
    shares = np.where(usable[:, None], profile.shares, np.nan)
    bands = [
        {"k": k, "observed": shares[:, at], "normal": special.erf(k / np.sqrt(2))}
        for at, k in enumerate(_SDS)
    ]
    return Normality(
        title=verdict.heading(f"Normality of {column}", rows.by, sample.n),
        content=verdict.stacked(sample.groups, lines, shown),
        findings=(*sample.findings, *findings, *_power(sample, profile, usable, p)),
        conventions=effective_size(rows)
        | {"variance": "sample (n-1)", "effect_size": "the distance D"},
        sources=rows.table.paths,
        statements=tuple(_statements(sample, profile, usable, p)),
        bands=verdict.stacked(sample.groups, bands),
        draw=partial(curves.beside_normal, rows, sample, usable, seed),
    )


@np.errstate(all="ignore")
def _tests(
    sample: Sample, profile: Profile, usable: Flags, shapiro: Flags, step: float
) -> tuple[list[Line], list[Flags], Flags]:
    moments, n = sample.moments, sample.size
    # Rounding adds this share of the variance (Sheppard), and takes as much from W.
    noise = (step / sample.sd) ** 2 / 12
    rounded = usable & (noise * (n + 2) > 0.04)
    coarse = rounded & ((noise > 0.01) | (noise * np.sqrt(n) > 0.15))
    by_moments = usable & (~shapiro | (coarse & (n >= normal_tests.FEWEST_FOR_MOMENTS)))
    kurtosis = moments.kurtosis + 1.2 * np.minimum(noise, 0.1) ** 2
    size = np.maximum(n, normal_tests.FEWEST_FOR_MOMENTS)
    omnibus = normal_tests.doornik_hansen(moments.skewness, kurtosis, size)
    tests = [
        ("Doornik-Hansen", omnibus, 2.0, np.exp(-omnibus / 2)),
        (
            "Shapiro-Wilk, allowing for rounding",
            profile.w,
            np.nan,
            normal_tests.shapiro_p(profile.w + noise, n),
        ),
        ("Shapiro-Wilk", profile.w, np.nan, normal_tests.shapiro_p(profile.w, n)),
    ]
    shared = {
        "effect_size": np.where(usable, profile.distance, np.nan),
        "n": sample.n.astype(np.int64),
        "skewness": moments.skewness,
        "kurtosis": moments.kurtosis,
    }
    lines: list[Line] = [
        {"test": name, "statistic": statistic, "df": df, "p_value": p, **shared}
        for name, statistic, df, p in tests
    ]
    return lines, [by_moments, rounded & ~by_moments, shapiro | ~usable], rounded


def _power(sample: Sample, profile: Profile, usable: Flags, p: Floats) -> Iterator[Finding]:
    columns = (sample.measure.column,)
    if (few := usable & (sample.size < _FEW_TO_TELL)).any():
        message = (
            f"{sample.measure} has too little data to tell{within(sample.groups, few)}: samples of "
            f"{counted(sample.n[few].min(), 'value')} from populations far from normal often pass."
        )
        yield Finding("small_sample", "warning", message, columns)
    if (slight := (p < 0.05) & (profile.distance < _SLIGHT)).any():
        message = (
            f"{sample.measure} is not exactly normal{within(sample.groups, slight)}, but its "
            f"cumulative curve is within {figure(100 * profile.distance[slight].max(), 2)} "
            "percentage points of one. That matters only if the far tails do."
        )
        yield Finding("slight_departure", "note", message, columns)


def _statements(sample: Sample, profile: Profile, usable: Flags, p: Floats) -> Iterator[str]:
    for code, place in verdict.told(sample.groups, usable):
        shares = listed(f"{figure(100 * share, 3)}%" for share in profile.shares[code])
        yield (
            f"Of {sample.measure}{place}, {shares} lie within 1, 2 and 3 SDs of the mean; a normal "
            "law has 68.3%, 95.4% and 99.7%."
        )
        yield verdict.reading(p[code], "the population were normal")
    yield from verdict.tally(sample.groups, p, "the population were normal")
    yield verdict.P_VALUE_LIMITS
