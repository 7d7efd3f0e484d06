"""Shares compared between separate groups, within strata, in pairs, or in a survey."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.errors import DataError
from ogive.findings import Finding
from ogive.formatting import format_interval, format_number, format_p_value, quoted
from ogive.inference import results
from ogive.inference.chisq import rao_scott
from ogive.inference.sample import GroupMoments, Measure
from ogive.inference.shares.events import EventTable
from ogive.results import apa, privacy
from ogive.results.wording import in_groups
from ogive.stats.contingency import ObservedCounts
from ogive.stats.intervals import wilson_interval
from ogive.stats.two_by_two import Effect, Effects, TwoByTwo, effects_by_delta_method
from ogive.stats.wald import chi_squared_p_value
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.runs import sum_by
from ogive.table.columns import col
from ogive.table.expressions import Expression

_INTERVALS = (
    "The difference has Newcombe's interval, and the ratio and the odds ratio have Wald intervals "
    "on the log scale."
)


@dataclass(frozen=True, kw_only=True)
class ShareComparison:
    event: str | None
    groups: Levels
    n: Floats
    events: Floats
    shares: Effect
    reference: str
    compared: Levels
    """The groups besides the reference. The fields that follow have an entry for each."""
    effects: Effects
    p_values: Floats
    tests: list[str]
    quoted: Callable[[], Iterator[str]]
    """Each test in APA style."""
    findings: list[Finding]
    methods: str
    n_strata: int = 0
    strata: Callable[[], pl.DataFrame] = pl.DataFrame
    homogeneity: pl.DataFrame = field(default_factory=pl.DataFrame)


def effects_table(groups: Levels, effects: Effects, p_values: Floats) -> pl.DataFrame:
    lines = [
        {"measure": name, **effect._asdict(), "p_value": p_values}
        for name, effect in effects._asdict().items()
    ]
    return results.stacked(groups, lines)


def independent(
    rows: Rows,
    counted: EventTable,
    column: str,
    stratifiers: list[str],
    reference: Any,
    level: float,
) -> ShareComparison:
    cells = counted.cells
    groups = counted.margin(rows.by)
    base = _reference(groups, column, reference)
    others = np.arange(len(groups)) != base
    strata = counted.margin(stratifiers) if stratifiers else results.WHOLE
    shape = len(groups), len(strata), 2
    places = groups.codes(cells.labels), strata.codes(cells.labels), ~counted.happened(column)
    flat = np.ravel_multi_index(places, shape)
    counts = sum_by(flat, cells.weight, int(np.prod(shape))).reshape(shape)
    own = counts[others]
    tables = TwoByTwo(*np.broadcast_arrays(own[..., 0], own[..., 1], *counts[base].T))
    crude = tables.pooled()
    compared = groups.subset(others)
    observed = ObservedCounts(crude.observed)
    p, few = _chisq_p(observed)
    tests = results.either(few, "Fisher's exact", "Pearson chi-squared").tolist()
    effects = crude.effects(level)
    names = results.either(few, "Fisher's exact test", "Pearson's chi-squared test")
    named = " or ".join(dict.fromkeys(names[np.isfinite(p)]))
    found = ShareComparison(
        event=counted.written,
        groups=groups,
        **_shares(counts[..., 0].sum(axis=1), counts.sum(axis=(1, 2)), level),
        reference=groups.name(base),
        compared=compared,
        effects=effects,
        p_values=p,
        tests=tests,
        quoted=partial(_quoted, tests, observed.statistic, observed.n, p, few),
        findings=counted.findings,
        methods=f"Proportions were compared by {named}. {_INTERVALS}",
    )
    if stratifiers:
        strata, hidden = privacy.hidden(
            strata, privacy.private_columns(rows.table, stratifiers), "strata"
        )
        found = replace(found, findings=[*found.findings, *hidden])
        return _stratified(found, tables, strata, column, level)
    remarks = [*_undefined(found, column), *_exact_interval(found, crude, few, column, level)]
    return replace(found, findings=[*found.findings, *remarks])


def tests_made(tests: list[str], p_values: Floats) -> str:
    """The names of the tests that gave a p-value."""
    made = (name for name, p in zip(tests, p_values, strict=True) if np.isfinite(p))
    return " or ".join(dict.fromkeys(made))


def _stratified(
    crude: ShareComparison, tables: TwoByTwo, strata: Levels, column: str, level: float
) -> ShareComparison:
    stratifiers = strata.labels.columns
    effects = tables.mantel_haenszel(level)
    if np.isnan(effects.difference.estimate).all():
        raise DataError(
            f"No label of {quoted(stratifiers)} has rows from both '{crude.reference}' and another "
            "group, so nothing can be compared within strata."
        )
    statistic = tables.stratified_statistic()
    p = chi_squared_p_value(statistic, 1)
    few = tables.too_few_stratified()
    for at in np.flatnonzero(few).tolist():
        p[at] = tables.exact_stratified_p(at)
    tests = results.either(few, "exact Mantel-Haenszel", "Cochran-Mantel-Haenszel").tolist()
    agreement, df, p_agree = tables.breslow_day(effects.odds_ratio.estimate)
    line = {"test": "Breslow-Day-Tarone", "statistic": agreement, "df": df, "p_value": p_agree}
    found = replace(
        crude,
        effects=effects,
        p_values=p,
        tests=tests,
        quoted=partial(_quoted, tests, statistic, tables.pooled().observed.sum((1, 2)), p, few),
        methods=f"Proportions were compared within strata of {quoted(stratifiers)} by "
        f"Mantel-Haenszel estimates and the {tests_made(tests, p)} test, and the strata's odds "
        "ratios by the Breslow-Day test with Tarone's correction.",
        n_strata=len(strata),
        strata=partial(_each_stratum, crude.compared, strata, tables, level),
        homogeneity=results.stacked(crude.compared, [line]),
    )
    remarks = [*_undefined(found, column), *_reversal(crude, found, stratifiers)]
    if (differ := p_agree < 0.05).any():
        message = (
            f"The odds ratio{in_groups(found.compared, differ)} differs between the strata of "
            f"{quoted(stratifiers)} (Breslow-Day {format_p_value(np.nanmin(p_agree))}), so one "
            "pooled figure may fit none of them. See the table of strata."
        )
        remarks.append(Finding("strata_differ", "warning", message, (column, *stratifiers)))
    return replace(found, findings=[*found.findings, *remarks])


def _each_stratum(compared: Levels, strata: Levels, tables: TwoByTwo, level: float) -> pl.DataFrame:
    each = TwoByTwo(*(cell.ravel() for cell in (tables.a, tables.b, tables.c, tables.d)))
    group, stratum = np.indices(tables.a.shape).reshape(2, -1)
    labels = compared.labels[group].hstack(strata.labels[stratum])
    cells = Levels(labels, np.ones(len(group), np.int64), np.ones(len(group)))
    return effects_table(cells, each.effects(level), _chisq_p(ObservedCounts(each.observed))[0])


def paired(rows: Rows, columns: list[str], success: Any, level: float) -> ShareComparison:
    """McNemar's test is that of equal shares among the pairs that differ."""
    counted = EventTable.of(rows, columns, [], success)
    first, second = map(counted.happened, columns)
    counts = sum_by(2 * ~first + ~second, counted.cells.weight, 4)
    table = TwoByTwo(*counts[:, None])
    n = np.full(2, counts.sum())
    discordant = ObservedCounts(np.array([table.b, table.c])[None], np.full(2, 0.5))
    p, few = _chisq_p(discordant)
    if discordant.n[0] < 2:
        p[0] = 1
        few = np.ones(1, bool)
    tests = ["exact McNemar" if few[0] else "McNemar"]
    groups = Levels(pl.DataFrame({"measured": columns}), n.astype(np.int64), n)
    found = ShareComparison(
        event=counted.written,
        groups=groups,
        **_shares(table.a + np.append(table.b, table.c), n, level),
        reference=columns[1],
        compared=groups.subset(np.array([True, False])),
        effects=table.paired_effects(level),
        p_values=p,
        tests=tests,
        quoted=partial(_quoted, tests, discordant.statistic, n, p, few),
        findings=counted.findings,
        methods=f"Paired proportions were compared by the {tests[0]} test. {_INTERVALS}",
    )
    return replace(found, findings=[*found.findings, *_undefined(found, columns[0])])


def surveyed(
    design: SurveyDesign, column: str, success: Any, reference: Any, level: float
) -> ShareComparison:
    counted = EventTable.of(design.rows, [column], list(design.rows.by), success)
    design = replace(design, rows=_with_indicator(design.rows, column, counted))
    sample = GroupMoments.of(design.rows, Measure(column), design).compared()
    groups = sample.groups
    base = _reference(groups, column, reference)
    others = np.arange(len(groups)) != base
    covariance, df, unit = sample.covariance(design)
    df_error = df[0] + 1 - len(groups)
    if not df_error > 0:
        raise results.no_variation()
    effects = effects_by_delta_method(sample.mean, covariance[0] * unit**2, base, df_error, level)
    tested = [
        _pair_test(design, column, groups, [at, base]) for at in np.flatnonzero(others).tolist()
    ]
    statistic, df_errors, p, few = np.array(tested).T
    cells = counted.cells
    events = sum_by(
        groups.codes(cells.labels), np.where(counted.happened(column), cells.rows, 0.0), len(groups)
    )
    found = ShareComparison(
        event=counted.written,
        groups=groups,
        n=sample.n,
        events=events,
        shares=Effect(sample.mean, *sample.share_interval(level)),
        reference=groups.name(base),
        compared=groups.subset(others),
        effects=effects,
        p_values=p,
        tests=["Rao-Scott F"] * len(p),
        quoted=partial(_quoted_f, statistic, df_errors, p),
        findings=list(sample.findings),
        methods="Proportions were compared by the Rao-Scott test, with Wald intervals for the "
        f"difference and the logarithms of the ratios{results.design_clause(design)}.",
    )
    remarks = list(_undefined(found, column))
    if few.any():
        message = (
            f"A cell expects fewer than 5 rows{in_groups(found.compared, few > 0)}, and a survey "
            "has no exact test, so the p-value and intervals are rough."
        )
        remarks.append(Finding("few_expected", "warning", message, (column,)))
    return replace(found, findings=[*found.findings, *remarks])


def _with_indicator(rows: Rows, column: str, counted: EventTable) -> Rows:
    """The rows with the column as true where it has the event."""
    labels = counted.cells.labels[column].filter(pl.Series(counted.happened(column)))
    values = col(column).fill_nan(None) if labels.dtype.is_float() else col(column)
    indicator = Expression(values.is_in(labels.head(1).implode()), pl.Boolean(), (column,))
    return replace(rows, table=rows.table.with_column(column, indicator))


def _pair_test(
    design: SurveyDesign, column: str, groups: Levels, pair: list[int]
) -> tuple[float, float, float, float]:
    """F, its denominator's df, p and whether counts are few, as `chisq` gives for two groups."""
    by = groups.labels.columns

    def within(code: int) -> pl.Expr:
        return pl.all_horizontal(
            col(c.name).is_in(c.slice(code, 1).implode()) for c in groups.labels
        )

    domain = design.rows.grouped(None).complete([column])
    domain = domain.where(within(pair[0]) | within(pair[1]), inputs=by)
    cells = domain.levels([*by, column])
    sides = [groups.subset(np.isin(np.arange(len(groups)), pair)), domain.levels([column])]
    weight = np.zeros((1, 2, len(sides[1])))
    weight[0, sides[0].codes(cells.labels), sides[1].codes(cells.labels)] = cells.weight
    counts = ObservedCounts(weight * domain.size / weight.sum())
    test = rao_scott(design, domain, sides, counts)
    return test.statistic[0], test.df_error[0], test.p_value[0], counts.few[0]


def _reference(groups: Levels, column: str, reference: Any) -> int:
    if len(groups) < 2:
        raise DataError(
            f"{quoted(groups.labels.columns)} has only the group '{groups.name(0)}' with values of "
            f"'{column}', and proportions compares two or more."
        )
    return 0 if reference is None else results.group_named(groups, reference)


def _shares(events: Floats, n: Floats, level: float) -> dict[str, Any]:
    share = events / n
    return {"n": n, "events": events, "shares": Effect(share, *wilson_interval(share, n, level))}


@np.errstate(all="ignore")
def _chisq_p(counts: ObservedCounts) -> tuple[Floats, Flags]:
    """The p-values, and which are exact because counts are few."""
    # Small strata, such as matched pairs, repeat a few tables many times.
    tables, places = np.unique(counts.observed, axis=0, return_inverse=True)
    exact, _ = ObservedCounts(tables, counts.shares).small_sample_p("two-sided", 0)
    return np.where(counts.few, exact[places.ravel()], counts.pearson_p()), counts.few


def _quoted(
    tests: list[str], statistic: Floats, n: Floats, p: Floats, exact: Flags
) -> Iterator[str]:
    for at, name in enumerate(tests):
        if np.isnan(p[at]):
            yield "no test"
        elif exact[at]:
            yield f"{name} test, {apa.p_value(p[at])}"
        else:
            yield apa.line(f"χ²(1, N = {n[at]:,.0f})", [], statistic[at], p[at])


def _quoted_f(statistic: Floats, df_error: Floats, p: Floats) -> Iterator[str]:
    for f, df, own in zip(statistic, df_error, p, strict=True):
        yield "no test" if np.isnan(own) else apa.line("F", [1, df], f, own)


def _undefined(found: ShareComparison, column: str) -> Iterator[Finding]:
    place = partial(in_groups, found.compared)
    if (untested := np.isnan(found.p_values)).any():
        message = (
            f"'{column}' does not vary among the rows compared{place(untested)} and "
            f"'{found.reference}', so there is no test."
        )
        yield Finding("constant", "warning", message, (column,))
    if (empty := np.isnan(found.effects.odds_ratio.ci_low) & ~untested).any():
        message = (
            f"A count is 0 in the comparison{place(empty)}, so a ratio that it makes 0, infinite "
            "or undefined has no Wald interval."
        )
        yield Finding("empty_cell", "warning", message, (column,))


def _exact_interval(
    found: ShareComparison, tables: TwoByTwo, few: Flags, column: str, level: float
) -> Iterator[Finding]:
    has_zero = np.isnan(found.effects.odds_ratio.ci_low) & np.isfinite(found.p_values)
    if (rough := few | has_zero).any():
        at = int(rough.argmax())
        exact = format_interval(*tables.exact_odds_interval(at, level), level)
        test = ", so the p-value is that of Fisher's exact test" if few[at] else ""
        message = (
            f"Counts are too few for Wald intervals{in_groups(found.compared, rough)}{test}. For "
            f"the odds ratio of '{found.compared.name(at)}', the exact conditional method gives "
            f"the {exact.replace('to inf', 'upwards')}."
        )
        yield Finding("few_expected", "warning", message, (column,))


def _reversal(
    crude: ShareComparison, found: ShareComparison, stratifiers: list[str]
) -> Iterator[Finding]:
    before = crude.effects.odds_ratio.estimate
    after = found.effects.odds_ratio.estimate
    # Two figures that are both within chance of 1 can fall on either side of it.
    is_clear = np.fmin(crude.p_values, found.p_values) < 0.05
    if (reverses := (np.sign(before - 1) * np.sign(after - 1) < 0) & is_clear).any():
        at = int(reverses.argmax())
        message = (
            f"Stratifying by {quoted(stratifiers)} reverses the answer (Simpson's paradox): the "
            f"odds ratio of '{found.compared.name(at)}' against '{found.reference}' is "
            f"{format_number(before[at], 3)} over all rows, and {format_number(after[at], 3)} "
            "within strata."
        )
        yield Finding("reversal", "warning", message, tuple(stratifiers))
