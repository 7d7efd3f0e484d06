"""One-way analysis of variance, with its table and pairwise comparisons."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, format_p_value, listed
from ogive.inference import interval_charts, results
from ogive.inference.means import safeguards
from ogive.inference.means.oneway import FTest, Means
from ogive.inference.means.ttest import MeansTest, unequal_spread
from ogive.inference.results import Line
from ogive.inference.sample import GroupMoments, Measure
from ogive.plots.spec import Chart
from ogive.results.result import further_table, result, tidy
from ogive.results.wording import P_VALUE_LIMITS, describe_p_value, title_with_values
from ogive.stats.studentized_range import range_quantile, range_tail
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.moments import Moments
from ogive.table.names import Names, as_term
from ogive.table.reading import Data
from ogive.validation import check_level, check_seed, checked

MOST_GROUPS_PAIRED = 40
_MOST_DRAWS = 4_000_000
_BROWN_FORSYTHE = "Brown-Forsythe F"
_LOGARITHMS = "No test of means fully holds here; compare logarithms if the values are positive."


@result
class Anova(MeansTest):
    """`df` is the numerator's degrees of freedom, and `df_error` the denominator's."""

    pooled: bool

    @further_table("Variation")
    @np.errstate(all="ignore")
    def variation(self) -> pl.DataFrame:
        """The classical table: `source sum_of_squares df mean_square`. Weights average 1 in it."""
        moments = self._sample.moments
        n = self._sample.n.sum()
        gaps = moments.mean_minus(moments.pooled())
        sums = np.array([moments.weight @ gaps**2, moments.squares.sum()]) * (
            n / moments.weight.sum()
        )
        sums = np.append(sums, sums.sum())
        df = np.array([len(gaps) - 1, n - len(gaps), n - 1])
        sources = ["between", "within", "total"]
        table = {"source": sources, "sum_of_squares": sums, "df": df.astype(np.int64)}
        return tidy(table | {"mean_square": sums / df})

    @further_table("Pairs, adjusted for their number")
    @np.errstate(all="ignore")
    def pairs(self) -> pl.DataFrame:
        """`first second difference se df p_value ci_low ci_high`, holding for all pairs at once."""
        groups = self._sample.groups
        k = len(groups) if len(groups) <= MOST_GROUPS_PAIRED else 0
        first, second = np.triu_indices(k, 1)
        names = pl.Series([groups.name(code) for code in range(k)], dtype=pl.String)
        found = compare_pairs(self._sample, first, second, len(groups), self.pooled)
        margin_of_error = (
            range_quantile(1 - self.level, len(groups), found["df"]) * found["se"] / np.sqrt(2)
        )
        found |= {
            "ci_low": found["difference"] - margin_of_error,
            "ci_high": found["difference"] + margin_of_error,
        }
        return tidy({"first": names.gather(first), "second": names.gather(second), **found})

    def opening(self) -> str:
        """The first sentence, which needs no comparison of pairs."""
        return super().sentences()[0]

    def sentences(self) -> list[str]:
        said = super().sentences()
        if self.pairs.height < 2:
            return said
        differing = (self.pairs["p_value"] < 1 - self.level).sum()
        pairs = (
            f"Allowing for the number of comparisons, {differing:,} of the {self.pairs.height:,} "
            f"pairs of groups differ at the {(1 - self.level) * 100:.6g}% level."
        )
        return [*said[:-1], pairs, said[-1]]

    def charts(self) -> list[Chart]:
        return [
            *super().charts(),
            *interval_charts.pairs(self.pairs, self._sample.measure.column, self.level),
        ]


@checked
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
    a warning gives another test's answer. Rows with no value or no label are left out.

    Args:
        data: A path, frame, dict or `Table`.
        column: The column to test. It may be left out if it is the only one besides the groups.
        by: One or more columns whose labels name the groups to compare.
        equal_variance: Use the classical F test and Tukey's comparisons.
        level: The confidence level of the intervals.
        weights: A column of sampling weights. Errors are then linearised.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds a simulated p-value.

    Returns:
        A result whose `.table` has `test statistic df p_value effect_size`. Its other members are
        `.groups`, `.variation`, `.pairs`.

    >>> plots = {"crop": [1, 2, 3, 4, 5, 6, 7, 8, 9], "feed": list("aaabbbccc")}
    >>> round(anova(plots, "crop", by="feed", equal_variance=True).table["statistic"][0], 9)
    27.0
    """
    level = check_level(level)
    seed = check_seed(seed)
    rows = Rows.of(data, by, weights, counts).about(column, exact=weights is None)
    if not rows.by:
        raise OptionError("Name the groups to compare in by.")
    if equal_variance and rows.weighted:
        raise OptionError("With weights each group has its own error. Leave out equal_variance.")
    design = SurveyDesign.of(rows)
    sample = GroupMoments.of(rows, Measure(rows.number(column)), design).compared()
    sample = _comparable(sample, equal_variance)
    means = Means.of(sample, sample.t_statistic() if design else None)
    name, test = _first_test(sample, means, equal_variance, design)
    second = (
        None
        if equal_variance or name == _BROWN_FORSYTHE
        else _second_opinion(sample, means, design, seed)
    )
    lines = [_line(name, test, means.explained)]
    stated: dict[str, Any] = {
        "pairs": "Tukey" if equal_variance else "Games-Howell",
        "level": level,
    }
    stated["effect_size"] = "eta squared"
    if second:
        lines.append(_line(second.name, second.test, means.explained))
        stated |= {"seed": seed} if "simulated" in second.name else {}
    subject = f"Analysis of variance of {sample.measure.column}"
    if len(rows.by) > 1:
        subject = f"One-way {subject[0].lower()}{subject[1:]} in {len(sample.n):,} cells"
    return Anova.from_rows(
        rows,
        title=title_with_values(subject, rows.by, sample.n),
        table=results.stacked(results.WHOLE, lines),
        findings=(*sample.findings, *_findings(sample, means, second, equal_variance)),
        conventions=(design or rows).conventions | stated,
        sentences=partial(_statements, sample, means.explained, test.p_value[0]),
        charts=partial(interval_charts.group_means, sample, level),
        _sample=sample,
        pooled=equal_variance,
        level=level,
    )


@np.errstate(all="ignore")
def compare_pairs(
    sample: GroupMoments, first: Integers, second: Integers, k: int, pooled: bool
) -> dict[str, Floats]:
    """Games and Howell's (1976) comparisons among k means, or if pooled Tukey and Kramer's."""
    pairs = np.array([first, second])
    state = sample.moments.state
    errors = sample.se[pairs]
    se = np.hypot(*errors)
    df = 1 / ((errors / se) ** 4 / sample.df[pairs]).sum(axis=0)
    if pooled:
        df = np.full(len(se), (sample.n - 1).sum())
        se = np.sqrt(sample.moments.squares.sum() / df * (1 / sample.n[pairs]).sum(axis=0))
    difference = Moments(state[first]).mean_minus(Moments(state[second]))
    df = np.where(se > 0, df, np.nan)
    p = range_tail(np.abs(difference) / se * np.sqrt(2), k, df)
    return {"difference": difference, "se": se, "df": df, "p_value": p}


def _comparable(sample: GroupMoments, pooled: bool) -> GroupMoments:
    needs = "an analysis of variance compares two or more"
    if len(sample.groups) < 2:
        raise results.too_few_groups(sample, needs)
    _, flaws = results.usable_groups(sample, "there is no spread to judge differences by")
    if pooled or not flaws or (sample.n > 1).all():
        return sample
    (lone,) = results.without_spread(sample.only(sample.n < 2), "Welch's test leaves it out there")
    sample = replace(sample.only(sample.n > 1), findings=(*sample.findings, lone))
    if len(sample.groups) < 2:
        raise results.too_few_groups(sample, f"{needs}. {lone.message[:-1]}")
    return sample


def _line(name: str, test: FTest, effect: float) -> Line:
    start = {"test": name, "statistic": test.statistic, "df": test.df, "p_value": test.p_value}
    return {**start, "effect_size": effect, "df_error": test.df_error}


def _first_test(
    sample: GroupMoments, means: Means, pooled: bool, design: SurveyDesign | None
) -> tuple[str, FTest]:
    if pooled:
        return "classical F", means.classical()
    if not sample.varies.all():
        return _BROWN_FORSYTHE, means.brown_forsythe()
    if design:
        return "design-based Wald F", means.wald(sample.n.sum() - 1)
    return "Welch F", means.welch()


class _Opinion(NamedTuple):
    """Another test, and the warning that gives its answer."""

    name: str
    test: FTest
    findings: list[Finding]


def _second_opinion(
    sample: GroupMoments, means: Means, design: SurveyDesign | None, seed: int
) -> _Opinion | None:
    def answer(method: str, test: FTest) -> str:
        return f"{method} gives {format_p_value(test.p_value[0])}."

    if (safer := safeguards.bell_mccaffrey(design, sample)) is not None:
        usual = sample.t_statistic()._replace(
            df=np.full(len(sample.n), sample.n.sum() - len(sample.n))
        )
        if (ratios := safeguards.widening(usual, safer)).any():
            test = Means.of(sample, safer).welch()
            said = answer("Welch's test on Bell and McCaffrey's (2002) errors", test)
            return _Opinion(
                "Welch F", test, [*safeguards.heavy_weights(sample, int(ratios.argmax()), said)]
            )
    if means.skewed[0]:
        test = means.brown_forsythe()
        said = answer("Brown and Forsythe's test, which errs less,", test)
        where = sample.skewed if sample.skewed.any() else sample.varies
        return _Opinion(
            _BROWN_FORSYTHE, test, [*results.skew_warning(sample, where, f"{said} {_LOGARITHMS}")]
        )
    if means.strained[0]:
        simulations = min(max(_MOST_DRAWS // len(sample.n), 199), 9999)
        test = means.simulated(means.welch(), simulations, seed)
        message = (
            "The groups are small for their number, so Welch's test rejects more often than it "
            f"claims. {answer('The parametric bootstrap (Krishnamoorthy et al., 2007)', test)}"
        )
        warning = Finding("small_sample", "warning", message, tuple(sample.measure.columns))
        return _Opinion("Welch F, simulated p", test, [warning])
    return None


def _findings(
    sample: GroupMoments, means: Means, second: _Opinion | None, pooled: bool
) -> Iterator[Finding]:
    columns = tuple(sample.measure.columns)
    k = len(sample.groups)
    if pooled:
        yield from unequal_spread(sample)
    else:
        consequence = "Welch's test is undefined and Brown and Forsythe's takes its place"
        yield from results.without_spread(sample, consequence)
    if second:
        yield from second.findings
    if means.skewed[0] and not (second and second.name == _BROWN_FORSYTHE):
        yield from results.skew_warning(
            sample, sample.skewed if sample.skewed.any() else sample.varies, _LOGARITHMS
        )
    elif not second:
        few = sample.varies & (sample.size < results.FEW_FOR_SHAPE)
        risk = "If it is strongly skewed, the test can reject more often than it claims."
        yield from results.unseen_shape(sample, few, risk)
    if len(by := sample.groups.labels.columns) > 1:
        factors = " * ".join(f"C({as_term(name)})" for name in by)
        message = (
            f"This compares the {k:,} cells of {listed(by)} as one factor, and does not part their "
            f'effects. For those, give regress the formula "{as_term(columns[0])} ~ {factors}".'
        )
        yield Finding("one_way", "note", message, tuple(by))
    if k > MOST_GROUPS_PAIRED:
        message = f"Pairs are compared for up to {MOST_GROUPS_PAIRED} groups, and there are {k:,}."
        yield Finding("many_groups", "note", message, columns)


def _statements(sample: GroupMoments, effect: float, p: float) -> Iterator[str]:
    mean = sample.mean
    name = sample.groups.name
    (low, lowest), (high, highest) = (
        (format_number(mean[at]), name(int(at))) for at in mean.argsort(kind="stable")[[0, -1]]
    )
    spread = f"The mean of {sample.measure} is {low} in '{lowest}' and {high} in '{highest}'"
    if len(mean) > 2:
        spread = (
            f"Across {len(mean):,} groups the mean of {sample.measure} runs from {low} "
            f"('{lowest}') to {high} ('{highest}')"
        )
    share = format_number(100 * effect, 3)
    yield f"{spread}. The groups account for {share}% of its variance in this sample."
    yield describe_p_value(p, "the populations' means were all equal")
    yield P_VALUE_LIMITS
