"""Analysis of variance of groups or repeated measures, with pairwise comparisons."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.rows import Rows
from ogive.engine.subjects import Subjects
from ogive.engine.survey import SurveyDesign
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.formatting import format_level, format_number, format_p_value, listed
from ogive.inference import interval_charts, results
from ogive.inference.means import repeated, safeguards
from ogive.inference.means.oneway import FTest, JointMeans, Means
from ogive.inference.means.ttest import MeansTest, unequal_spread
from ogive.inference.outcomes import for_each_outcome
from ogive.inference.results import Line, outcome_table
from ogive.inference.sample import GroupMoments, Measure
from ogive.plots.spec import Chart
from ogive.results import apa
from ogive.results.document import Section
from ogive.results.result import result, tidy
from ogive.results.wording import describe_p_value, lowest_to_highest, title_with_values
from ogive.stats.inference import welch_df
from ogive.stats.multiplicity import Adjustment
from ogive.stats.studentized_range import range_quantile, range_tail
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.moments import Moments
from ogive.table.names import Names, as_term
from ogive.table.reading import Data
from ogive.table.table import Table
from ogive.validation import check_level, check_seed, checked

if TYPE_CHECKING:
    from ogive.inference.means.factorial import FactorialAnova

_MOST_DRAWS = 4_000_000
_BROWN_FORSYTHE = "Brown-Forsythe F"
_WALD = "design-based Wald F"
_LOGARITHMS = (
    "No test of means fully holds here; compare logarithms if the values are positive. "
    f"{results.RANKS_INSTEAD}"
)
METHODS = {
    "classical F": "one-way analysis of variance",
    "Welch F": "Welch's analysis of variance",
    _BROWN_FORSYTHE: "the Brown-Forsythe test",
    _WALD: "a design-based Wald test",
}


@result
class Anova(MeansTest):
    """`df` is the numerator's degrees of freedom, and `df_error` the denominator's."""

    pooled: bool
    _joint: JointMeans | None = None

    @outcome_table("Variation")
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

    @outcome_table("Pairs, adjusted for their number")
    @np.errstate(all="ignore")
    def pairs(self) -> pl.DataFrame:
        """`first second difference se df p_value ci_low ci_high`, holding for all pairs at once."""
        groups = self._sample.groups
        first, second, names = results.pairs_of(groups)
        if self._joint is None:
            found = compare_pairs(self._sample, first, second, len(groups), self.pooled)
        else:
            pivot = self._joint.differences(first, second)
            p = range_tail(np.abs(pivot.statistic) * np.sqrt(2), len(groups), pivot.df)
            found = {"difference": pivot.estimate, "se": pivot.se, "df": pivot.df, "p_value": p}
        margin_of_error = (
            range_quantile(1 - self.level, len(groups), found["df"]) * found["se"] / np.sqrt(2)
        )
        found |= {
            "ci_low": found["difference"] - margin_of_error,
            "ci_high": found["difference"] + margin_of_error,
        }
        return tidy(names | found)

    def opening(self) -> str:
        """The first sentence, which needs no comparison of pairs."""
        return super().sentences()[0]

    def sentences(self) -> list[str]:
        said = super().sentences()
        if self.outcomes or self.pairs.height < 2:
            return said
        differing = (self.pairs["p_value"] < 1 - self.level).sum()
        pairs = (
            f"Allowing for the number of comparisons, {differing:,} of the {self.pairs.height:,} "
            f"pairs of groups differ at the {format_level(1 - self.level)} level."
        )
        return [*said, pairs]

    def charts(self) -> list[Chart]:
        if self.outcomes or "ci_low" not in self.pairs:
            return super().charts()
        return [
            *super().charts(),
            *interval_charts.pairs(self.pairs, self._sample.measure.column, self.level),
        ]


@result
class RepeatedMeasures(Anova):
    """`.table` has a row for each effect and error term. Effect sizes are partial eta squared."""

    _subjects: Subjects

    @outcome_table("Variation")
    def variation(self) -> pl.DataFrame:
        """`source sum_of_squares df mean_square`, for each row of the table."""
        table = self.table.select("sum_of_squares", "df", source="term")
        mean_square = pl.col("sum_of_squares") / pl.col("df")
        return table.select("source", "sum_of_squares", "df", mean_square=mean_square)

    @outcome_table("Pairs, adjusted for their number")
    def pairs(self) -> pl.DataFrame:
        """Paired t tests of conditions: `first second difference se df p_value p_unadjusted`."""
        return repeated.paired_comparisons(self._subjects)

    def sections(self) -> list[Section]:
        main, *further = super().sections()
        headings = {"statistic": "F", "effect_size": "Partial η²", "epsilon": "ε"}
        headings["p_greenhouse_geisser"] = "GG p"
        note = "GG p has the Greenhouse-Geisser correction, which multiplies both df by ε."
        return [replace(main, headings=headings, notes=[note]), *further]

    def tests_of_rows(self) -> Integers:
        is_effect = self.table["df_error"].is_not_null().to_numpy()
        return np.where(is_effect, np.arange(len(is_effect)), -1)


@checked
def anova(
    data: Data,
    column: Names = None,
    *,
    by: Names = None,
    type: int = 2,
    subject: str | None = None,
    equal_variance: bool = False,
    level: float = 0.95,
    adjust: Adjustment = "holm",
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> "Anova | FactorialAnova":
    """Test whether groups share one mean, by Welch's test, and compare each pair (Games-Howell).

    With a formula, such as `"y ~ a * b"`, it tests each term of a factorial design by F.

    The effect size is eta squared. Where groups are too small or skewed for Welch's approximation,
    a warning gives another test's answer. Rows with no value or no label are left out.

    Args:
        data: A path, frame, dict or `Table`.
        column: One or more columns to test. It may be left out if it is the only one besides the
            groups. Or a formula, as in `regress`.
        by: One or more columns whose labels name the groups to compare. With a formula, each
            group is analysed separately.
        type: With a formula, the type of sums of squares: 1, 2 or 3.
        subject: A column naming who was measured repeatedly. `by` then has the factors that change
            within a subject, and at most one that does not.
        equal_variance: Use the classical F test and Tukey's comparisons.
        level: The confidence level of the intervals.
        adjust: How p-values allow for several columns: "holm", or "bh" for Benjamini-Hochberg.
        weights: A column of sampling weights. Errors are then linearised.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds a simulated p-value.

    Returns:
        A result whose `.table` has `test statistic df p_value effect_size`. Its other members are
        `.groups`, `.variation`, `.pairs`. With `subject`, the table has `term sum_of_squares df
        statistic p_value effect_size df_error epsilon p_greenhouse_geisser`. With a formula, it
        has the first six of those, with `residual` last; `.residual_sd` is the error's SD, and
        `.means(term)` compares levels.

    >>> plots = {"crop": [1, 2, 3, 4, 5, 6, 7, 8, 9], "feed": list("aaabbbccc")}
    >>> round(anova(plots, "crop", by="feed", equal_variance=True).table["statistic"][0], 9)
    27.0
    """
    level = check_level(level)
    seed = check_seed(seed)
    rows = Rows.of(data, by, weights, counts, design="follow")
    if formula := _formula(rows, column):
        from ogive.inference.means.factorial import factorial_anova

        if subject is not None:
            raise OptionError("With subject, name the column and by in place of a formula.")
        return factorial_anova(rows, formula, type, level)
    if not rows.by:
        raise OptionError(
            'Name the groups to compare in by, or give a formula such as "y ~ a * b".'
        )
    if type != 2:
        raise OptionError('type is for a formula, such as "y ~ a * b".')
    if equal_variance and (rows.weighted or rows.plan):
        raise OptionError("With weights each group has its own error. Leave out equal_variance.")

    def test(column: str | None) -> Anova:
        own = rows.about(column, subject, exact=not (rows.weighted or rows.plan or subject))
        if subject is not None:
            column = own.number(results.named_or_only(own, column, subject))
            return _repeated_measures(own, column, subject, level)
        return anova_of(own, SurveyDesign.of(own), column, equal_variance, level, seed)

    return for_each_outcome(rows, column, test, "Analyses of variance", adjust)


def _formula(rows: Rows, column: Names) -> str | None:
    """The command splits a list of names at its commas, which a formula may have."""
    parts = [column] if isinstance(column, str) else column
    if (
        isinstance(parts, list)
        and parts
        and "~" in str(parts[0])
        and parts[0] not in rows.table.schema
    ):
        return ", ".join(parts)
    return None


def _repeated_measures(rows: Rows, column: str, subject: str, level: float) -> RepeatedMeasures:
    subjects = Subjects.of(rows, column, subject)
    effects, errors = repeated.terms_of(subjects)
    complete = Table(subjects.long, truth_labels=rows.table.truth_labels)
    sample = GroupMoments.of(Rows(complete, rows.by), Measure(column))
    kind = "repeated-measures" if subjects.between is None else "mixed"
    return RepeatedMeasures.from_rows(
        rows,
        title=title_with_values(f"Repeated measures of {column}", rows.by, sample.n),
        table=tidy([*effects, *errors]),
        findings=[
            *repeated.findings(subjects, effects),
            *results.too_many_pairs(subjects.conditions, column),
        ],
        conventions={
            "subject": subjects.subject,
            "sums_of_squares": "type II",
            "pairs": "paired t, Holm",
            "level": level,
            "effect_size": "partial eta squared",
        },
        sentences=partial(repeated.sentences, subjects, effects),
        charts=partial(interval_charts.group_means, sample, level),
        apa=partial(repeated.apa_lines, effects),
        methods=f"Means were compared by {kind} analysis of variance, with and without the "
        "Greenhouse-Geisser correction, and pairs of conditions by paired t tests with Holm's "
        "adjustment.",
        _sample=sample,
        _subjects=subjects,
        pooled=True,
        level=level,
    )


def anova_of(
    rows: Rows,
    design: SurveyDesign | None,
    column: str | None,
    equal_variance: bool = False,
    level: float = 0.95,
    seed: int = 0,
) -> Anova:
    """One-way `anova` of one column. `design` is `SurveyDesign.of(rows)`."""
    rows = design.rows if design else rows
    sample = GroupMoments.of(rows, Measure(rows.number(column)), design).compared()
    sample = _comparable(sample, equal_variance)
    joint = None
    second = None
    if design and design.is_complex:
        means = Means.of(sample)
        joint = JointMeans.of(sample, design)
        name = _WALD
        test = joint.wald()
    else:
        means = Means.of(sample, sample.t_statistic() if design else None)
        name, test = _first_test(sample, means, equal_variance, design)
        if not equal_variance and name != _BROWN_FORSYTHE:
            second = _second_opinion(sample, means, design, seed)
    lines = [_line(name, test, means.explained)]
    stated: dict[str, Any] = {
        "pairs": "Tukey" if equal_variance or joint else "Games-Howell",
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
        findings=(*sample.findings, *_findings(sample, means, second, name)),
        conventions=(design or rows).conventions | stated,
        sentences=partial(_sentences, sample, means.explained, test.p_value[0]),
        charts=partial(interval_charts.group_means, sample, level),
        apa=partial(_apa, test, means.explained),
        methods=f"Means were compared by {METHODS[name]}, and pairs of groups by the "
        f"{stated['pairs']} method{results.design_clause(design)}.",
        _sample=sample,
        _joint=joint,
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
    df = welch_df(errors, sample.df[pairs])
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
    (lone,) = results.without_spread(sample.only(sample.n < 2), "the test leaves it out there")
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
        return _WALD, means.wald(sample.n.sum() - 1)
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
        return _Opinion(
            _BROWN_FORSYTHE, test, [*results.skewed_test(sample, f"{said} {_LOGARITHMS}")]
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
    sample: GroupMoments, means: Means, second: _Opinion | None, name: str
) -> Iterator[Finding]:
    columns = tuple(sample.measure.columns)
    k = len(sample.groups)
    if name == "classical F":
        yield from unequal_spread(sample)
    elif name == _WALD:
        yield from results.without_error(sample)
    else:
        consequence = "Welch's test is undefined and Brown and Forsythe's takes its place"
        yield from results.without_spread(sample, consequence)
    if second:
        yield from second.findings
    if means.skewed[0] and not (second and second.name == _BROWN_FORSYTHE):
        yield from results.skewed_test(sample, _LOGARITHMS)
    elif not second:
        yield from results.unseen_skew(sample)
    if len(by := sample.groups.labels.columns) > 1:
        factors = " * ".join(f"C({as_term(name)})" for name in by)
        message = (
            f"This compares the {k:,} cells of {listed(by)} as one factor, and does not part their "
            f'effects. For those, give the formula "{as_term(columns[0])} ~ {factors}".'
        )
        yield Finding("one_way", "note", message, tuple(by))
    yield from results.too_many_pairs(sample.groups, sample.measure.column)


def _sentences(sample: GroupMoments, effect: float, p: float) -> Iterator[str]:
    mean = sample.mean
    if len(mean) > 2:
        extremes = lowest_to_highest(sample.groups, mean)
        spread = f"Across {len(mean):,} groups the mean of {sample.measure} runs {extremes}"
    else:
        order = mean.argsort(kind="stable").tolist()
        both = listed(f"{format_number(mean[at])} in '{sample.groups.name(at)}'" for at in order)
        spread = f"The mean of {sample.measure} is {both}"
    share = format_number(100 * effect, 3)
    yield f"{spread}. The groups account for {share}% of its variance in this sample."
    yield describe_p_value(p, "the populations' means were all equal")


def _apa(test: FTest, effect: float) -> Iterator[str]:
    f, df, df_error, p = (float(each[0]) for each in test)
    yield apa.line("F", [df, df_error], f, p, f"η² = {apa.bounded(effect)}")
