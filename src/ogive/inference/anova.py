"""One-way analysis of variance, with its table and pairwise comparisons."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import polars as pl

from ogive.descriptive.histogram import one_number
from ogive.engine.rows import Rows
from ogive.errors import OptionError
from ogive.findings import Finding, counted, figure
from ogive.inference import drawings, verdict
from ogive.inference.design import Design
from ogive.inference.oneway import FTest, Means, eta_squared
from ogive.inference.pivot import settle_level
from ogive.inference.sample import Measure, Sample
from ogive.inference.studentized import range_quantile, range_tail
from ogive.inference.ttest import MeansTest, group_means, too_few_groups, unequal_spread
from ogive.results.charts import Chart
from ogive.results.result import result, tidy
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.random import settle_seed
from ogive.table.names import Names
from ogive.table.reading import Data

MOST_GROUPS_PAIRED = 40
_MOST_DRAWS = 4_000_000


@result
class Anova(MeansTest):
    """`df` is the numerator's degrees of freedom, and `df_error` the denominator's."""

    sample: Sample
    pooled: bool
    level: float

    details: ClassVar[Mapping[str, str]] = {
        "groups": "Means",
        "variation": "Variation",
        "pairs": "Pairs, adjusted for their number",
    }

    @cached_property
    @np.errstate(all="ignore")
    def variation(self) -> pl.DataFrame:
        """The classical table: `source sum_of_squares df mean_square`. Weights average 1 in it."""
        moments, n = self.sample.moments, self.sample.n.sum()
        gaps = moments.mean_minus(moments.pooled())
        sums = np.array([moments.weight @ gaps**2, moments.squares.sum()]) * (
            n / moments.weight.sum()
        )
        sums, df = np.append(sums, sums.sum()), np.array([len(gaps) - 1, n - len(gaps), n - 1])
        sources = ["between", "within", "total"]
        table = {"source": sources, "sum_of_squares": sums, "df": df.astype(np.int64)}
        return tidy(table | {"mean_square": sums / df})

    @cached_property
    @np.errstate(all="ignore")
    def pairs(self) -> pl.DataFrame:
        """`first second difference se df p_value ci_low ci_high`, holding for all pairs at once."""
        groups = self.sample.groups
        k = len(groups) if len(groups) <= MOST_GROUPS_PAIRED else 0
        first, second = np.triu_indices(k, 1)
        names = pl.Series([groups.name(code) for code in range(k)], dtype=pl.String)
        found = compare_pairs(self.sample, first, second, len(groups), self.pooled)
        reach = range_quantile(1 - self.level, len(groups), found["df"]) * found["se"] / np.sqrt(2)
        found |= {"ci_low": found["difference"] - reach, "ci_high": found["difference"] + reach}
        return tidy({"first": names.gather(first), "second": names.gather(second), **found})

    def sentences(self) -> list[str]:
        if self.pairs.height < 2:
            return super().sentences()
        differing = (self.pairs["p_value"] < 1 - self.level).sum()
        pairs = (
            f"Allowing for the number of comparisons, {differing:,} of the {self.pairs.height:,} "
            f"pairs of groups differ at the {(1 - self.level) * 100:.6g}% level."
        )
        return [*self.statements[:-1], pairs, self.statements[-1]]

    def charts(self) -> list[Chart]:
        return [*self.draw(), *drawings.pairs(self.pairs, self.sample.measure.column, self.level)]


def anova(
    data: Data,
    column: str | None = None,
    *,
    by: Names,
    equal_variance: bool = False,
    level: float = 0.95,
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> Anova:
    """Test whether groups share one mean, by Welch's test, and compare each pair (Games-Howell).

    The effect size is eta squared. Where groups are too small or skewed for Welch's approximation,
    a test that holds comes first. Rows with no value or no label are left out.

    Args:
        data: A path, frame, dict or `Table`.
        column: The column to test. It may be left out if it is the only one besides the groups.
        by: One or more columns whose labels name the groups to compare.
        equal_variance: Use the classical F test and Tukey's comparisons.
        level: The confidence level of the intervals.
        weights: A column of sampling weights. Errors are then linearised.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds a simulated p-value.

    >>> plots = {"crop": [1, 2, 3, 4, 5, 6, 7, 8, 9], "feed": list("aaabbbccc")}
    >>> round(anova(plots, "crop", by="feed", equal_variance=True).table["statistic"][0], 9)
    27.0
    """
    level, seed = settle_level(level), settle_seed(seed)
    rows = Rows.of(data, by, weights, counts).about(column)
    if not rows.by:
        raise OptionError("Name the groups to compare in by.")
    if equal_variance and rows.weighted:
        raise OptionError("With weights each group has its own error. Leave out equal_variance.")
    design = Design.of(rows)
    sample = Sample.of(rows, Measure(one_number(rows, column)), design).compared()
    sample = _comparable(sample, equal_variance)
    means, effect = as_means(sample, rows.weighted), eta_squared(sample.moments)
    simulations = int(np.clip(_MOST_DRAWS // len(sample.n), 199, 9999))
    if equal_variance:
        tests, shown = {"classical F": means.classical()}, [np.ones(1, bool)]
    else:
        tests, shown = means.tests(simulations, seed)
    lines = [{"test": name, **_columns(test, effect)} for name, test in tests.items()]
    first = str(verdict.leading(lines, shown, "test")[0])
    p = tests[first].p_value[0]
    bounded = "simulated" in first and p < 1 / simulations
    stated = {"pairs": "Tukey" if equal_variance else "Games-Howell", "level": level}
    stated |= {"effect_size": "eta squared"} | ({"seed": seed} if "simulated" in first else {})
    return Anova(
        title=verdict.heading(
            f"Analysis of variance of {sample.measure.column}", rows.by, sample.n
        ),
        content=verdict.stacked(verdict.WHOLE, lines, shown),
        findings=(*sample.findings, *_findings(sample, means, first, equal_variance)),
        conventions=(design or rows).conventions | stated,
        sources=rows.table.paths,
        statements=tuple(_statements(sample, effect, p, bounded)),
        groups=verdict.stacked(sample.groups, [each := group_means(sample, level)]),
        draw=partial(drawings.group_means, sample, each, level),
        sample=sample,
        pooled=equal_variance,
        level=level,
    )


def as_means(sample: Sample, weighted: bool, groups: int | None = None) -> Means:
    if weighted:
        return Means.of(sample.moments, sample.weighted_df + 1, sample.se * sample.stretch, groups)
    return Means.of(sample.moments, sample.n, groups=groups)


@np.errstate(all="ignore")
def compare_pairs(
    sample: Sample, first: Integers, second: Integers, k: int, pooled: bool
) -> dict[str, Floats]:
    """Games and Howell's (1976) comparisons among k means, or if pooled Tukey and Kramer's."""
    one, other = sample.take(first), sample.take(second)
    errors = [each.se * each.stretch for each in (one, other)]
    se = np.hypot(*errors)
    df = 1 / ((errors[0] / se) ** 4 / one.weighted_df + (errors[1] / se) ** 4 / other.weighted_df)
    if pooled:
        df = np.full(len(se), (sample.n - 1).sum())
        se = np.sqrt(sample.moments.squares.sum() / df * (1 / one.n + 1 / other.n))
    difference, df = one.moments.mean_minus(other.moments), np.where(se > 0, df, np.nan)
    p = range_tail(np.abs(difference) / se * np.sqrt(2), k, df)
    return {"difference": difference, "se": se, "df": df, "p_value": p}


def _comparable(sample: Sample, pooled: bool) -> Sample:
    needs = "an analysis of variance compares two or more"
    if len(sample.groups) < 2:
        raise too_few_groups(sample, needs)
    verdict.usable_groups(sample, "there is no spread to judge differences by")
    if pooled or (sample.n > 1).all():
        return sample
    (lone,) = verdict.without_spread(sample.take(sample.n < 2), "Welch's test leaves it out there")
    sample = replace(sample.take(sample.n > 1), findings=(*sample.findings, lone))
    if len(sample.groups) < 2:
        raise too_few_groups(sample, f"{needs}. {lone.message[:-1]}")
    return sample


def _columns(test: FTest, effect: float) -> dict[str, Floats | float]:
    start = {"statistic": test.statistic, "df": test.df, "p_value": test.p_value}
    return {**start, "effect_size": effect, "df_error": test.df_error}


def _findings(sample: Sample, means: Means, first: str, pooled: bool) -> Iterator[Finding]:
    columns, k = tuple(sample.measure.columns), len(sample.groups)
    if pooled:
        yield from unequal_spread(sample)
    else:
        consequence = "Welch's test is undefined and Brown and Forsythe's takes its place"
        yield from verdict.without_spread(sample, consequence)
    if means.skewed[0]:
        remedy = "No test of means fully holds here; compare logarithms if the values are positive."
        if first.startswith("Brown"):
            remedy = f"Brown and Forsythe's test errs less, and comes first. {remedy}"
        where = sample.skewed if sample.skewed.any() else sample.varies
        yield from verdict.skew_warning(sample, where, remedy)
    else:
        few = sample.varies & (sample.size < verdict.FEW_FOR_SHAPE)
        risk = "If it is strongly skewed, the tests can reject more often than they claim."
        yield from verdict.unseen_shape(sample, few, risk)
    if k > MOST_GROUPS_PAIRED:
        message = f"Pairs are compared for up to {MOST_GROUPS_PAIRED} groups, and there are {k:,}."
        yield Finding("many_groups", "note", message, columns)


def _statements(sample: Sample, effect: float, p: float, bounded: bool) -> Iterator[str]:
    mean, name = sample.moments.mean, sample.groups.name
    yield (
        f"Across {counted(len(mean), 'group')} the mean of {sample.measure} runs from "
        f"{figure(mean.min())} ('{name(int(mean.argmin()))}') to {figure(mean.max())} "
        f"('{name(int(mean.argmax()))}'). The groups account for {figure(100 * effect, 3)}% of its "
        "variance in this sample."
    )
    yield verdict.reading(p, "the populations' means were all equal", bounded)
    yield verdict.P_VALUE_LIMITS
