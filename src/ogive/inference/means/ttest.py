"""t tests of one mean, of paired differences, and of two means."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.engine.columns import moments
from ogive.engine.rows import Rows
from ogive.engine.subjects import Subjects
from ogive.engine.survey import SurveyDesign
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_estimate, format_number, quoted
from ogive.inference import interval_charts, results
from ogive.inference.means import safeguards
from ogive.inference.means.safeguards import Hypothesis
from ogive.inference.outcomes import for_each_outcome
from ogive.inference.results import Inference, Line, outcome_table
from ogive.inference.sample import GroupMoments, Measure
from ogive.results import apa
from ogive.results.result import result
from ogive.results.wording import describe_p_value, title_with_values
from ogive.stats.inference import TStatistic, welch_df
from ogive.stats.multiplicity import Adjustment
from ogive.structure.repeated import repeated_measures
from ogive.summaries.kernel import Floats
from ogive.summaries.moments import Moments
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import Alternative, check_level, check_number, checked

_REPEATED = "To allow for that, set cluster={unit}; or subject={unit} if each is in both groups."
_METHODS = {
    "Welch t": "Means were compared by Welch's t test",
    "Student t, pooled": "Means were compared by Student's t test with a pooled variance",
    "paired t": "Means were compared by a paired t test",
    "one-sample t": "The mean was tested by a one-sample t test",
    "design-based t": "Means were tested by a design-based t test",
}


@result
class MeansTest(Inference):
    """`.table` also has the estimate, its error and its interval."""

    _sample: GroupMoments
    level: float

    @outcome_table("Means")
    def groups(self) -> pl.DataFrame:
        """`n mean sd se ci_low ci_high` for each group."""
        return results.stacked(self._sample.groups, [self._sample.means(self.level)])


@np.errstate(all="ignore")
def difference(
    sample: GroupMoments, null: float = 0.0, pooled: bool = False
) -> tuple[TStatistic, Floats]:
    """For groups in twos, the first mean minus the second and `null`, and the pooled SD."""
    n = _in_twos(sample.n)
    state = sample.moments.state
    df_pooled = n[0] + n[1] - 2
    sd = np.hypot(*_in_twos(sample.population_sd) * np.sqrt(n / df_pooled))
    errors = sd / np.sqrt(n) if pooled else _in_twos(sample.se)
    se = np.hypot(errors[0], errors[1])
    df = df_pooled if pooled else welch_df(errors, _in_twos(sample.df))
    gap = Moments(state[::2]).mean_minus(Moments(state[1::2]))
    return TStatistic(gap - null, se, df), sd


def _in_twos(values: Floats) -> Floats:
    return values.reshape(-1, 2).T


@checked
def ttest(
    data: Data,
    column: Names = None,
    *,
    by: Names = None,
    mean: float = 0.0,
    paired_with: str | None = None,
    subject: str | None = None,
    reference: Any = None,
    equal_variance: bool = False,
    alternative: Alternative = "two-sided",
    level: float = 0.95,
    adjust: Adjustment = "holm",
    weights: str | None = None,
    counts: str | None = None,
    strata: Names = None,
    cluster: Names = None,
    fpc: str | None = None,
) -> MeansTest:
    """Test a mean, a mean of paired differences, or the difference between two groups' means.

    Two groups get Welch's test, for the first in sorted order minus the second. The effect size is
    Cohen's d. Where skew or uneven weights would mislead the test, a warning gives another
    method's answer.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        column: One or more columns to test. It may be left out if the table has only one.
        by: A column whose two labels name the groups to compare.
        mean: The mean, or the difference, that the null hypothesis claims.
        paired_with: A second column, measured on the same rows, to subtract from the first.
        subject: A column naming who was measured under both labels of `by`, for a paired test.
        reference: The group whose mean is subtracted from the other's; by default the second.
        equal_variance: Pool the two groups' variances, as Student's test does.
        alternative: "two-sided", "less" or "greater".
        level: The confidence level of the intervals.
        adjust: How p-values allow for several columns: "holm", or "bh" for Benjamini-Hochberg.
        weights: A column of sampling weights. Errors are then linearised.
        counts: A column saying how many identical rows each row stands for.
        strata: Columns naming the strata that were sampled separately.
        cluster: Columns naming the first-stage units within each stratum.
        fpc: A column with the units in each stratum's population, or the share sampled.

    Returns:
        A result whose `.table` has `test statistic df p_value effect_size`. Its other members are
        `.groups`.

    >>> test = ttest([76, 64, 62, 81, 70, 72, 81, 63, 67, 77], mean=70)
    >>> round(test.table["p_value"][0], 4)
    0.5842
    """
    asked = Hypothesis(check_level(level), check_number("mean", mean), alternative)
    rows = Rows.of(data, by, weights, counts, design="follow")
    results.check_pairing(rows, paired_with, subject, reference)
    is_surveyed = rows.plan or any(each is not None for each in (weights, strata, cluster, fpc))
    if equal_variance and (not rows.by or subject is not None):
        raise OptionError("equal_variance pools two separate groups' variances; name them in by.")
    if equal_variance and is_surveyed:
        raise OptionError("A survey's errors come from its design. Leave out equal_variance.")
    if subject is not None and (strata or cluster or fpc):
        raise OptionError("subject takes plain rows, and cannot follow a survey design.")

    def test(column: str | None) -> MeansTest:
        own = rows.about(column, paired_with, subject, strata, cluster, fpc, exact=not is_surveyed)
        if subject is not None:
            column = own.number(results.named_or_only(own, column, subject))
            return _within_subjects(own, column, subject, asked, reference)
        design = SurveyDesign.of(own, strata, cluster, fpc)
        return ttest_of(own, design, column, asked, paired_with, reference, equal_variance)

    return for_each_outcome(rows, column, test, "t tests", adjust)


def _within_subjects(
    rows: Rows, column: str, subject: str, asked: Hypothesis, reference: Any
) -> MeansTest:
    subjects = Subjects.of(rows, column, subject)
    subjects.require_within()
    if (k := len(subjects.conditions)) > 2:
        raise DataError(
            f"{quoted(rows.by)} has {k:,} groups, and a t test compares two. Use anova for more, "
            "or keep two with where."
        )
    wide, (first, second) = subjects.paired(*results.order_of_two(subjects.conditions, reference))
    found = ttest_of(wide, None, first, asked, second)
    return replace(
        found,
        findings=(*rows.findings, *subjects.findings, *found.findings),
        conventions={"subject": subjects.subject, **found.conventions},
        provenance=rows.table.provenance,
    )


def ttest_of(
    rows: Rows,
    design: SurveyDesign | None,
    column: str | None,
    asked: Hypothesis,
    paired_with: str | None = None,
    reference: Any = None,
    equal_variance: bool = False,
) -> MeansTest:
    """`ttest` of one column. `design` is `SurveyDesign.of(rows)`."""
    level = asked.level
    alternative = asked.alternative
    mean = asked.null or 0.0
    asked = asked._replace(null=mean)
    rows = design.rows if design else rows
    minus = None if paired_with is None else rows.number(paired_with)
    sample = GroupMoments.of(rows, Measure(rows.number(column), minus), design)
    if rows.by:
        sample = _two_groups(sample.compared(), equal_variance)
        sample = sample.only(results.order_of_two(sample.groups, reference))
        t_statistic, sd = difference(sample, mean, equal_variance)
        if design:
            t_statistic = TStatistic(
                t_statistic.estimate, *sample.contrast(design, np.array([1.0, -1.0]), [])
            )
        name = "Student t, pooled" if equal_variance else "Welch t"
    else:
        results.usable_groups(sample, "there is no spread to judge its mean by")
        if minus:
            _check_differences(rows, sample)
        t_statistic = sample.t_statistic(mean)
        sd = sample.sd
        name = "paired t" if minus else "one-sample t"
    if design:  # As in R's svyttest.
        t_statistic = t_statistic._replace(df=t_statistic.df - 1)
        name = "design-based t"
    results.require_variation(t_statistic)
    line = _line(name, t_statistic, sd, mean, alternative, level)
    cautions = [*_findings(rows, sample, design, t_statistic, asked)]
    cautions += unequal_spread(sample) if equal_variance else ()
    cautions += () if design else repeated_measures(rows, sample.measure.columns, _REPEATED)
    return MeansTest.from_rows(
        rows,
        title=title_with_values(
            f"t test of {' minus '.join(sample.measure.columns)}", rows.by, sample.n
        ),
        table=results.stacked(results.WHOLE, [line]),
        findings=(*sample.findings, *cautions),
        conventions=(design or rows).conventions
        | {"null": mean, "alternative": alternative, "level": level, "effect_size": "Cohen's d"},
        sentences=partial(_sentences, sample, line, mean, alternative, level),
        charts=partial(interval_charts.t_test, sample, line, mean, level),
        apa=partial(_apa, line),
        methods=f"{_METHODS[name]} ({results.tails(alternative)}){results.design_clause(design)}.",
        _sample=sample,
        level=level,
    )


def unequal_spread(sample: GroupMoments) -> Iterator[Finding]:
    """A warning for tests that pool variances."""
    sds = sample.sd[sample.n > 1]
    if len(sds) > 1 and sds.max() > 2 * sds.min():
        message = (
            f"The SDs of {sample.measure} run from {format_number(sds.min())} to "
            f"{format_number(sds.max())}, and pooling takes them to be equal. Leave out "
            "equal_variance for Welch's test."
        )
        yield Finding("unequal_spread", "warning", message, (sample.measure.column,))


def _check_differences(rows: Rows, sample: GroupMoments) -> None:
    """A constant shift leaves differences that vary in their last bits, which is no spread."""
    columns = sample.measure.columns
    gaps = sample.moments
    found = moments(rows.complete(columns), columns)
    size = max(max(-each.low[0], each.high[0]) for each in found)
    whole = all(rows.table.schema[name].is_integer() for name in columns)
    single = any(rows.table.schema[name] == pl.Float32 for name in columns)
    rounding = 2 * size * np.finfo(np.float32 if single else np.float64).eps
    if not whole and gaps.high[0] - gaps.low[0] <= rounding:
        raise DataError(
            f"{sample.measure} is constant but for rounding, so there is no spread to judge its "
            "mean by."
        )


def _two_groups(sample: GroupMoments, pooled: bool) -> GroupMoments:
    if len(sample.groups) != 2:
        way = ". Use anova for more, or keep two with where" if len(sample.groups) > 2 else ""
        raise results.too_few_groups(sample, f"a t test compares two{way}")
    _, findings = results.usable_groups(sample, "there is no spread to judge a difference by")
    if not findings:
        return sample
    if not pooled and (sample.n < 2).any():
        raise DataError(findings[0].message)
    remarks = results.without_spread(sample, "the error comes from the other group alone")
    return replace(sample, findings=(*sample.findings, *remarks))


@np.errstate(all="ignore")
def _line(
    name: str, t_statistic: TStatistic, sd: Floats, null: float, alternative: str, level: float
) -> Line:
    low, high = t_statistic.interval(level, alternative)
    return {
        "test": name,
        "statistic": t_statistic.statistic,
        "df": t_statistic.df,
        "p_value": t_statistic.p_value(alternative),
        "effect_size": t_statistic.estimate / sd,
        "estimate": t_statistic.estimate + null,
        "se": t_statistic.se,
        "ci_low": low + null,
        "ci_high": high + null,
    }


def _findings(
    rows: Rows,
    sample: GroupMoments,
    design: SurveyDesign | None,
    t_statistic: TStatistic,
    asked: Hypothesis,
) -> Iterator[Finding]:
    if rows.by:
        is_skewed = safeguards.difference_misled_by_skew(sample)
    else:
        is_skewed = safeguards.misled_by_skew(sample)[0]
    if is_skewed:
        # Resampled differences are divided by Welch's error, whatever the test's own.
        unpooled = difference(sample, asked.null or 0)[0] if rows.by and not design else t_statistic
        own = unpooled if unpooled.se[0] > 0 else t_statistic
        answer = safeguards.under_skew(rows, sample, design, own, asked)
        yield from results.skewed_test(sample, f"{answer} {results.RANKS_INSTEAD}")
    else:
        yield from results.unseen_skew(sample)
    if (each := safeguards.bell_mccaffrey(design, sample)) is not None:
        safer = safeguards.as_contrast(each, sample)
        if safeguards.widening(t_statistic, safer)[0]:
            answer = safeguards.under_heavy_weights(safer, asked)
            yield from safeguards.heavy_weights(sample, int(sample.size.argmin()), answer)


def _sentences(
    sample: GroupMoments, line: Line, null: float, alternative: str, level: float
) -> Iterator[str]:
    value = line["estimate"][0]
    effect = format_number(line["effect_size"][0], 2)
    stated = format_estimate(value, line["ci_low"][0], line["ci_high"][0], level)
    subject = f"The mean of {sample.measure}"
    noun = "mean"
    if len(sample.groups) == 2:
        subject += f" in '{sample.groups.name(0)}' minus that in '{sample.groups.name(1)}'"
        noun = "difference"
    origin = f", measured from {null:,.12g}," if null else ""
    yield f"{subject} is {stated}. Cohen's d{origin} is {effect}."
    claim = results.sided(f"the population's {noun} were {null:,.12g}", alternative)
    yield describe_p_value(line["p_value"][0], claim)


def _apa(line: Line) -> Iterator[str]:
    effect = f"d = {apa.number(line['effect_size'][0])}"
    yield apa.line("t", line["df"], line["statistic"][0], line["p_value"][0], effect)
