"""The rank test for each way that data are collected, as one kind of record."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.columns import quantiles
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import rank_sums, sorted_whole
from ogive.engine.subjects import Subjects
from ogive.engine.survey import SurveyDesign
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_percent, listed, pluralize
from ogive.inference import results
from ogive.inference.means.oneway import JointMeans, Means
from ogive.inference.sample import GroupMoments, Measure
from ogive.plots.interval_chart import MOST_ROWS, dot_plot, intervals
from ogive.plots.spec import Chart
from ogive.results import apa
from ogive.results.wording import describe_p_value, lowest_to_highest
from ogive.stats.hodges_lehmann import Shift, Tally, pseudomedian, two_sample_shift
from ogive.stats.inference import TStatistic
from ogive.stats.rank_tests import MeanRanks, PairCount, weighted_midranks
from ogive.summaries.ecdf import SortedChunk
from ogive.summaries.kernel import Floats, Integers

_QUARTILES = (0.25, 0.5, 0.75)
_RANK_BISERIAL = "rank-biserial r"
_ONE_DISTRIBUTION = "the groups came from one distribution"


class RankQuestion(NamedTuple):
    median: float = 0.0
    reference: Any = None
    alternative: str = "two-sided"
    level: float = 0.95


USUAL = RankQuestion()


@dataclass(frozen=True, kw_only=True)
class RankComparison:
    """A test's row and words. The functions are called only for what is shown."""

    row: dict[str, Any]
    effect_name: str
    groups: Levels
    n: Floats
    mean_ranks: Floats
    centre: float
    """The mean rank of all values."""
    findings: tuple[Finding, ...]
    sentences: list[str]
    apa: str
    methods: str
    quartiles: Callable[[], Floats] | None = None
    differences: Callable[[Integers, Integers], TStatistic] | None = None
    shift: Callable[[], Shift] | None = None


def independent(rows: Rows, column: str, asked: RankQuestion) -> RankComparison:
    """The Mann-Whitney test of two groups, or the Kruskal-Wallis test of more."""
    near, origins = rows.measured_from([column])  # Long integers keep every digit.
    sample = _compared(near, column, asked)
    near = sample.own_rows(near)
    ranked = near
    if asked.median:
        ranked = _derived(near, [column], partial(_first_less, column, asked.median))
    sums = rank_sums(ranked, "value" if asked.median else column)
    ranks = MeanRanks.pooled(sums.n, sums.sums, sums.ties)
    if not ranks.variance > 0:
        raise _constant(sample)
    shared: dict[str, Any] = {
        "groups": sample.groups,
        "quartiles": lambda: quantiles(near, [column], _QUARTILES)[0] + origins.get(column, 0.0),
        **_described(ranks),
    }
    if len(ranks.n) > 2:
        effect = ranks.statistic / (ranks.n.sum() - 1)
        return RankComparison(
            row=_row("Kruskal-Wallis H", ranks.statistic, len(ranks.n) - 1, ranks.p_value, effect),
            effect_name="epsilon squared",
            findings=(
                *sample.findings,
                *_small_groups(ranks, column),
                *results.too_many_pairs(sample.groups, column),
            ),
            sentences=[
                _extremes(sample.groups, ranks.mean, column),
                describe_p_value(ranks.p_value, _ONE_DISTRIBUTION),
            ],
            apa=apa.line(
                "H", [len(ranks.n) - 1], ranks.statistic, ranks.p_value, _effect("ε²", effect)
            ),
            methods="Groups were compared by the Kruskal-Wallis test, and pairs of groups by "
            "Dunn's test with Holm's adjustment.",
            differences=ranks.differences,
            **shared,
        )
    m, n = ranks.n
    null = PairCount.of_two_samples(m, n, sums.ties)
    u = sums.sums[0] - m * (m + 1) / 2
    p = null.p_value(u, asked.alternative)
    effect = null.rank_biserial(u)
    claim = "both groups came from one distribution"
    claim += f" but for a shift of {asked.median:,.12g}" if asked.median else ""
    return RankComparison(
        row=_row(_exactly("Mann-Whitney U", null), u, np.nan, p, effect),
        effect_name=_RANK_BISERIAL,
        findings=sample.findings,
        sentences=[
            _superiority(sample, effect, asked.median),
            describe_p_value(p, results.sided(claim, asked.alternative, "first group")),
        ],
        apa=f"U = {_count(u)}, {apa.p_value(p)}, {_effect('r', effect)}",
        methods=f"The groups were compared by {_method('Mann-Whitney U test', null, asked)}.",
        shift=partial(_two_sample_shift, near, column, null.is_exact, asked),
        **shared,
    )


def signed(rows: Rows, columns: list[str], asked: RankQuestion) -> RankComparison:
    """Wilcoxon's signed rank test of a column, or of its difference from a second."""
    measure = Measure(*columns)
    sample = GroupMoments.of(rows, measure)
    if sample.moments.low[0] == sample.moments.high[0] == asked.median:
        raise DataError(f"{measure} is {asked.median:,.12g} in every row, so it has no ranks.")
    sides = _derived(rows, columns, partial(_distance_and_sign, measure, asked.median))
    sums = rank_sums(sides, "value")
    is_above = sides.groups.labels.to_series().to_numpy() > 0
    v = sums.sums[is_above].sum()
    n = sums.n.sum()
    zeros = sample.n[0] - n
    null = PairCount.of_signs(n, sums.ties, zeros)
    p = null.p_value(v, asked.alternative)
    effect = null.rank_biserial(v)
    centre = f"{asked.median:,.12g}"
    findings = list(sample.findings)
    if zeros:
        message = (
            f"{measure} is exactly {centre} in {pluralize(zeros, 'row')}, which the test does not "
            "rank."
        )
        findings.append(Finding("zero_differences", "note", message, tuple(columns)))
    signs = pl.DataFrame({"sign": np.where(is_above, "above", "below")})
    claim = f"the population were symmetric about {centre}"
    return RankComparison(
        row=_row(_exactly("Wilcoxon signed rank V", null), v, np.nan, p, effect),
        effect_name=_RANK_BISERIAL,
        groups=replace(sides.groups, labels=signs),
        findings=tuple(findings),
        sentences=[
            f"{measure} is above {centre} in {sums.n[is_above].sum():,.0f} of "
            f"{pluralize(sample.n[0], 'row')}, and below it in {sums.n[~is_above].sum():,.0f}.",
            describe_p_value(p, results.sided(claim, asked.alternative, "centre")),
        ],
        apa=f"V = {_count(v)}, {apa.p_value(p)}, {_effect('r', effect)}",
        methods=f"{'Paired differences' if measure.minus else 'Values'} were compared with "
        f"{centre} by {_method('Wilcoxon signed rank test', null, asked)}.",
        shift=partial(_pseudomedian, rows, measure, null.is_exact, asked),
        n=sums.n,
        mean_ranks=sums.sums / sums.n,
        centre=(n + 1) / 2,
    )


def repeated(rows: Rows, column: str, subject: str, asked: RankQuestion) -> RankComparison:
    """The signed rank test of two conditions, or Friedman's test of more."""
    near, origins = rows.measured_from([column])
    subjects = Subjects.of(near, column, subject)
    subjects.require_within()
    conditions = subjects.conditions
    if len(conditions) == 2:
        found = signed(*subjects.paired(*results.order_of_two(conditions, asked.reference)), asked)
        return replace(found, findings=(*subjects.findings, *found.findings))
    _check_undirected(asked, len(conditions))
    values = subjects.values
    ranks = MeanRanks.within_rows(values)
    if not ranks.variance > 0:
        raise DataError(f"'{column}' is constant within each '{subject}', so it has no ranks.")
    df = len(conditions) - 1
    effect = ranks.statistic / (len(values) * df)
    return RankComparison(
        row=_row("Friedman chi-squared", ranks.statistic, df, ranks.p_value, effect),
        effect_name="Kendall's W",
        groups=conditions,
        findings=(
            *subjects.findings,
            *_small_groups(ranks, column),
            *results.too_many_pairs(conditions, column),
        ),
        sentences=[
            _extremes(conditions, ranks.mean, column, f" within each of {len(values):,} subjects"),
            describe_p_value(ranks.p_value, "the conditions made no difference"),
        ],
        apa=apa.line("χ²", [df], ranks.statistic, ranks.p_value, _effect("W", effect)),
        methods="Conditions were compared within subjects by Friedman's test, and pairs of "
        "conditions by Dunn's test on its mean ranks with Holm's adjustment.",
        quartiles=lambda: np.quantile(values, _QUARTILES, axis=0).T + origins.get(column, 0.0),
        differences=ranks.differences,
        **_described(ranks),
    )


@dataclass(frozen=True)
class _PopulationRank(Measure):
    """A value's estimated rank in the population, from 0 to 1."""

    distinct: Floats = field(kw_only=True)
    ranks: Floats = field(kw_only=True)

    def __call__(self, batch: Batch) -> Floats:
        values = batch.values(self.column)
        found = self.ranks.take(self.distinct.searchsorted(values), mode="clip")
        return np.where(np.isfinite(values), found, values)


def surveyed(design: SurveyDesign, column: str, asked: RankQuestion) -> RankComparison:
    """Lumley and Scott's (2013) tests, which compare the groups' mean ranks in the population."""
    if asked.median:
        raise OptionError("With weights or a survey design, median must be 0.")
    rows, origins = design.rows.measured_from([column])
    design = replace(design, rows=rows)
    _compared(rows, column, asked)
    batch = (
        rows.grouped(None).complete([column, *rows.by]).hold([column], "A design-based rank test")
    )
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    distinct, ranks = weighted_midranks(batch.values(column), weights)
    measure = _PopulationRank(column, distinct=distinct, ranks=ranks)
    sample = GroupMoments.of(rows, measure, design).compared()
    if is_two := len(sample.n) == 2:
        sample = sample.only(results.order_of_two(sample.groups, asked.reference))
    # R does not estimate the mean ranks again under replicate weights.
    means = JointMeans.of(sample, design, as_ratios=False)
    own = sample.own_rows(rows)
    shared: dict[str, Any] = {
        "groups": sample.groups,
        "n": sample.n,
        "mean_ranks": sample.mean,
        "centre": 0.5,
        "findings": (
            *sample.findings,
            *results.without_error(sample),
            *results.too_many_pairs(sample.groups, column),
        ),
        "quartiles": lambda: quantiles(own, [column], _QUARTILES)[0] + origins.get(column, 0.0),
    }
    errors = results.design_clause(design)
    if is_two:
        pivot = means.differences(np.array([0]), np.array([1]))
        results.require_variation(pivot)
        t = pivot.statistic[0]
        p = pivot.p_value(asked.alternative)[0]
        effect = float(np.clip(2 * pivot.estimate[0], -1, 1))
        claim = results.sided(_ONE_DISTRIBUTION, asked.alternative, "first group")
        return RankComparison(
            row=_row("design-based Mann-Whitney t", t, pivot.df[0], p, effect),
            effect_name=_RANK_BISERIAL,
            sentences=[_superiority(sample, effect, 0), describe_p_value(p, claim)],
            apa=apa.line("t", [pivot.df[0]], t, p, _effect("r", effect)),
            methods=f"The groups were compared by a {results.tails(asked.alternative)} "
            f"design-based Mann-Whitney test (Lumley and Scott, 2013){errors}.",
            **shared,
        )
    f, df, df_error, p = (float(each[0]) for each in means.wald())
    effect = Means.of(sample).explained
    return RankComparison(
        row=_row("design-based Kruskal-Wallis F", f, df, p, effect) | {"df_error": df_error},
        effect_name="epsilon squared",
        sentences=[
            _extremes(sample.groups, sample.mean, column, " in the population, from 0 to 1,"),
            describe_p_value(p, _ONE_DISTRIBUTION),
        ],
        apa=apa.line("F", [df, df_error], f, p, _effect("ε²", effect)),
        methods="Groups were compared by the design-based Kruskal-Wallis test (Lumley and Scott, "
        f"2013){errors}.",
        differences=means.differences,
        **shared,
    )


def charts(found: RankComparison, column: str) -> list[Chart]:
    codes, cut = found.groups.largest(MOST_ROWS)
    names = [found.groups.name(code) for code in codes]
    grouping = listed(found.groups.labels.columns)
    spec = dot_plot(names, found.mean_ranks[codes], "mean rank", grouping, found.centre)
    description = "Each group's mean rank, beside that of all values (dashed)."
    drawn = [Chart(f"Mean ranks of {column}{cut}", spec, description, "ranks")]
    if found.quartiles is not None:
        ends = dict(zip(("ci_low", "estimate", "ci_high"), found.quartiles()[codes].T, strict=True))
        spec = intervals(names, ends, column, grouping)
        description = "Each group's median, on a line between its quartiles."
        drawn.insert(
            0, Chart(f"Median and quartiles of {column}{cut}", spec, description, "medians")
        )
    return drawn


def _compared(rows: Rows, column: str, asked: RankQuestion) -> GroupMoments:
    sample = GroupMoments.of(rows, Measure(column)).compared()
    if len(sample.groups) < 2:
        raise results.too_few_groups(sample, "a rank test compares two or more")
    if sample.moments.low.min() == sample.moments.high.max():
        raise _constant(sample)
    if len(sample.groups) > 2:
        _check_undirected(asked, len(sample.groups))
        return sample
    return sample.only(results.order_of_two(sample.groups, asked.reference))


def _constant(sample: GroupMoments) -> DataError:
    return DataError(f"{sample.measure} is constant, so it has no ranks to compare.")


def _check_undirected(asked: RankQuestion, k: int) -> None:
    if asked.median or asked.reference is not None or asked.alternative != "two-sided":
        raise OptionError(
            f"median, reference and alternative are for two groups, and there are {k:,}. Leave "
            "them out, or keep two groups with where."
        )


def _derived(
    rows: Rows, columns: list[str], read: Callable[[Batch], tuple[Floats, Integers]]
) -> Rows:
    """Rows of a finite `value` and a `group` that are worked out from these rows."""

    def compute(batch: Batch) -> pl.DataFrame:
        values, groups = read(batch)
        counts = {} if batch.weights is None else {"count": batch.weights}
        return pl.DataFrame({"value": values, "group": groups, **counts}).filter(
            np.isfinite(values)
        )

    return Rows.of(rows.map(compute, columns), "group", counts="count" if rows.counted else None)


def _first_less(column: str, shift: float, batch: Batch) -> tuple[Floats, Any]:
    return batch.values(column) - shift * (batch.codes == 0), batch.codes


def _distance_and_sign(measure: Measure, centre: float, batch: Batch) -> tuple[Floats, Any]:
    gaps = measure(batch) - centre
    return np.where(gaps == 0, np.nan, np.abs(gaps)), (gaps > 0).astype(np.int32)


def _ungrouped(measure: Measure, batch: Batch) -> tuple[Floats, Any]:
    return measure(batch), batch.codes


def _tallies(rows: Rows, column: str) -> list[Tally]:
    ordered = sorted_whole(rows, column, "The Hodges-Lehmann estimate")
    found = SortedChunk(ordered, np.zeros(len(rows.groups))).distinct()
    owners = (found.codes == code for code in range(found.n_groups))
    return [Tally(found.values[own], found.weights[own]) for own in owners]


def _two_sample_shift(rows: Rows, column: str, exact: bool, asked: RankQuestion) -> Shift:
    first, second = _tallies(rows, column)
    return two_sample_shift(first, second, exact, asked.level, asked.alternative)


def _pseudomedian(rows: Rows, measure: Measure, exact: bool, asked: RankQuestion) -> Shift:
    (tally,) = _tallies(_derived(rows, measure.columns, partial(_ungrouped, measure)), "value")
    return pseudomedian(tally, exact, asked.level, asked.alternative)


def _small_groups(ranks: MeanRanks, column: str) -> list[Finding]:
    if ranks.n.min() >= 5:
        return []
    message = (
        f"'{column}' has as few as {pluralize(ranks.n.min(), 'value')} in a group, and with fewer "
        "than 5 the chi-squared p-value is only rough."
    )
    return [Finding("small_sample", "note", message, (column,))]


def _described(ranks: MeanRanks) -> dict[str, Any]:
    return {"n": ranks.n, "mean_ranks": ranks.mean, "centre": ranks.centre}


def _row(name: str, statistic: float, df: float, p: float, effect: float) -> dict[str, Any]:
    start = {"test": name, "statistic": float(statistic), "df": float(df)}
    return start | {"p_value": float(p), "effect_size": float(effect)}


def _exactly(name: str, null: PairCount) -> str:
    return f"{name}, exact p" if null.is_exact else name


def _method(name: str, null: PairCount, asked: RankQuestion) -> str:
    way = "an exact p-value"
    if not null.is_exact:
        way = "the normal approximation corrected for ties and continuity"
    return f"a {results.tails(asked.alternative)} {name}, with {way}"


def _count(statistic: float) -> str:
    return f"{statistic:.1f}".removesuffix(".0")


def _effect(symbol: str, size: float) -> str:
    return f"{symbol} = {apa.bounded(size)}"


def _superiority(sample: GroupMoments, rank_biserial: float, shift: float) -> str:
    first, second = map(sample.groups.name, (0, 1))
    margin = f" by over {shift:,.12g}" if shift else ""
    return (
        f"A value of {sample.measure} in '{first}' is above one in '{second}'{margin} in "
        f"{format_percent((rank_biserial + 1) / 2)} of pairs, counting half of the ties."
    )


def _extremes(groups: Levels, mean_ranks: Floats, column: str, place: str = "") -> str:
    return f"The mean rank of '{column}'{place} runs {lowest_to_highest(groups, mean_ranks)}."
