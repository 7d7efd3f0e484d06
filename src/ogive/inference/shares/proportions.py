"""The share of an event in groups or pairs: differences, ratios and odds ratios."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.errors import OptionError
from ogive.formatting import (
    format_estimate,
    format_level,
    format_number,
    format_percent,
    format_ratio,
    listed,
    pluralize,
    titled,
)
from ogive.inference import results
from ogive.inference.outcomes import for_each_outcome
from ogive.inference.results import Inference, outcome_table
from ogive.inference.shares import comparisons
from ogive.inference.shares.comparisons import ShareComparison
from ogive.inference.shares.events import EventTable
from ogive.plots.interval_chart import MOST_ROWS, intervals
from ogive.plots.spec import Chart
from ogive.results import apa, wording
from ogive.results.document import Section
from ogive.results.result import result, tidy
from ogive.stats.multiplicity import Adjustment
from ogive.stats.two_by_two import Effect, Effects
from ogive.summaries.kernel import Integers
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import check_level, checked


@result
class Proportions(Inference):
    """`.table` has each group's difference, ratio and odds ratio against the reference."""

    _found: ShareComparison

    @outcome_table("Shares")
    def groups(self) -> pl.DataFrame:
        """`n events proportion ci_low ci_high` for each group."""
        found = self._found
        counts = {"n": found.n.astype(np.int64), "events": found.events.astype(np.int64)}
        share, low, high = found.shares
        table = tidy(counts | {"proportion": share, "ci_low": low, "ci_high": high})
        return found.groups.attach(table)

    @outcome_table("Strata")
    def strata(self) -> pl.DataFrame:
        """With `stratify`, the main table for each stratum by itself."""
        return self._found.strata()

    @outcome_table("Whether the strata agree")
    def homogeneity(self) -> pl.DataFrame:
        """With `stratify`, `test statistic df p_value` for one odds ratio in all strata."""
        return self._found.homogeneity

    def sections(self) -> list[Section]:
        """With 'odds_ratio' in words."""
        words = pl.col("measure").replace("odds_ratio", "odds ratio")
        return [
            replace(each, table=each.table.with_columns(words))
            if each.table.schema.get("measure") == pl.String
            else each
            for each in super().sections()
        ]

    def tests_of_rows(self) -> Integers:
        return np.arange(self.table.height) // len(Effects._fields)


@checked
def proportions(
    data: Data,
    column: Names = None,
    *,
    by: Names = None,
    success: Any = None,
    trials: str | None = None,
    reference: Any = None,
    stratify: Names = None,
    paired_with: str | None = None,
    level: float = 0.95,
    adjust: Adjustment = "holm",
    weights: str | None = None,
    counts: str | None = None,
) -> Proportions:
    """Compare how often an event happens in each group and in a reference group.

    The difference has Newcombe's interval, and the ratio and odds ratio have Wald's on the log
    scale. The p-value is that of `chisq`, so it is exact where counts are small.

    Args:
        data: A path, frame, dict or `Table`.
        column: One or more columns that say whether the event happened. It may be left out if it
            is the only one besides the groups.
        by: One or more columns whose labels name the groups to compare.
        success: The label of the event. By default it is yes, true or 1, or else the one of two
            that is not negated, or else the last.
        trials: A column with each row's number of trials. `column` is then its number of events.
        reference: The group that the others are compared with; by default the first.
        stratify: Columns to adjust for, by comparing within their labels (Mantel-Haenszel).
        paired_with: A second column on the same rows, to compare the first with (McNemar).
        level: The confidence level of the intervals.
        adjust: How p-values allow for several columns: "holm", or "bh" for Benjamini-Hochberg.
        weights: A column of sampling weights. Errors are then linearised.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.table` has the group, then `measure estimate ci_low ci_high p_value`. Its
        other members are `.groups`, `.strata`, `.homogeneity`.

    >>> visits = {"page": ["a", "b"], "bought": [200, 230], "visitors": [2000, 2000]}
    >>> found = proportions(visits, "bought", by="page", trials="visitors")
    >>> found.table["estimate"].round(3).to_list()
    [0.015, 1.15, 1.169]
    """
    level = check_level(level)
    results.check_label("success", success)
    rows = Rows.of(data, by, weights, counts, design="follow")
    results.check_pairing(rows, paired_with, None, reference)
    stratifiers = rows.table.resolve(stratify)
    if not rows.by and (paired_with is None or stratifiers):
        raise OptionError(
            "Name the groups to compare in by, or without stratify a second column in paired_with. "
            "For one share with its interval, use estimate."
        )
    if (rows.weighted or rows.plan) and (stratifiers or paired_with is not None):
        raise OptionError(
            "stratify and paired_with cannot follow weights or a survey design. Use regress with "
            "the binomial family, or for pairs ttest."
        )
    others = (success, paired_with, rows.selection.weight, rows.plan)
    if trials is not None and any(each is not None for each in others):
        raise OptionError(
            "With trials, column is a number of events, so success, paired_with, weights, counts "
            "and a survey design do not apply."
        )
    asked = _SharesAsked(success, trials, reference, stratifiers, paired_with, level)
    return for_each_outcome(rows, column, partial(_proportions, rows, asked), "Proportions", adjust)


class _SharesAsked(NamedTuple):
    success: Any
    trials: str | None
    reference: Any
    stratifiers: list[str]
    paired_with: str | None
    level: float


def _proportions(rows: Rows, asked: _SharesAsked, column: str | None) -> Proportions:
    stratifiers = asked.stratifiers
    level = asked.level
    rows = rows.about(column, asked.paired_with, asked.trials, stratifiers)
    column = results.named_or_only(rows, column, stratifiers, asked.trials)
    outcomes = [column, *rows.table.resolve(asked.paired_with)]
    trials = rows.table.resolve(asked.trials)
    if len({*(named := [*outcomes, *trials, *rows.by, *stratifiers])}) < len(named):
        raise OptionError(
            "column, by, trials, stratify and paired_with must name different columns."
        )
    design = SurveyDesign.of(rows)
    found = _compare(rows, design, outcomes, asked)
    tests = comparisons.tests_made(found.tests, found.p_values)
    stated = {
        "event": found.event,
        "trials": trials[0] if trials else None,
        "reference": found.reference,
        "stratify": stratifiers or None,
        "test": tests or None,
        "level": level,
    }
    outcome = f"{column} out of {trials[0]}" if trials else f"{listed(outcomes)} = {found.event}"
    if asked.paired_with is not None:
        size = pluralize(found.n[0], "pair")
    else:
        size = pluralize(found.n.sum(), "trial" if trials else "value")
    untested = "Proportions were not tested, since the outcome did not vary."
    return Proportions.from_rows(
        rows.grouped(None),
        title=titled(f"Proportions of {outcome}", rows.by, size),
        table=comparisons.effects_table(found.compared, found.effects, found.p_values),
        findings=found.findings,
        conventions=(design.conventions if design else {})
        | {name: value for name, value in stated.items() if value is not None},
        sentences=partial(_sentences, found, column, stratifiers, level),
        charts=partial(_charts, found, outcome, rows.by, level),
        apa=partial(_apa, found, level),
        methods=found.methods if tests else untested,
        _found=found,
    )


def _compare(
    rows: Rows, design: SurveyDesign | None, outcomes: list[str], asked: _SharesAsked
) -> ShareComparison:
    column = outcomes[0]
    if asked.paired_with is not None:
        return comparisons.paired(rows, outcomes, asked.success, asked.level)
    if design:
        return comparisons.surveyed(design, column, asked.success, asked.reference, asked.level)
    others = [*rows.by, *asked.stratifiers]
    if asked.trials is None:
        counted = EventTable.of(rows, outcomes, others, asked.success)
    else:
        counted = EventTable.of_trials(rows, column, others, asked.trials)
    return comparisons.independent(
        rows, counted, column, asked.stratifiers, asked.reference, asked.level
    )


def _difference(effect: Effect, at: int, level: float) -> str:
    points, low, high = (100 * each[at] for each in effect)
    if np.isnan(points):
        return "undefined"
    return format_estimate(points, low, high, level, " percentage points")


def _ratio(effect: Effect, at: int, level: float) -> str:
    ratio, low, high = (each[at] for each in effect)
    return "undefined" if np.isnan(ratio) else format_ratio(ratio, low, high, level)


def _sentences(
    found: ShareComparison, column: str, stratifiers: list[str], level: float
) -> Iterator[str]:
    names = [found.groups.name(code) for code in range(min(len(found.groups), 6))]
    event = f"'{column if found.event is None else found.event}'"
    if found.event is not None and column not in names:
        event += f" for '{column}'"
    if len(found.compared) > wording.MOST_GROUPS_DESCRIBED:
        shares = wording.lowest_to_highest(found.groups, found.shares.estimate, format_percent)
        yield f"The share of {event} runs {shares}."
        yield from wording.count_significant(
            found.compared, found.p_values, f"it were that of '{found.reference}'"
        )
        return
    shares = listed(
        (
            f"{format_percent(share)} in '{name}'"
            for name, share in zip(names, found.shares.estimate, strict=True)
        ),
        len(names),
    )
    yield f"The share of {event} is {shares}."
    difference, ratio, odds_ratio = found.effects
    within = f" within {pluralize(found.n_strata, 'stratum', 'strata')}" if stratifiers else ""
    for at, p in enumerate(found.p_values):
        lift = ""
        if np.isfinite(change := ratio.estimate[at] - 1) and change:
            lift = f", a lift of {'+' if change > 0 else ''}{format_number(100 * change, 3)}%"
        yield (
            f"For '{found.compared.name(at)}' against '{found.reference}'{within}, the difference "
            f"is {_difference(difference, at, level)}. The ratio is "
            f"{_ratio(ratio, at, level)}{lift}. The odds ratio is "
            f"{_ratio(odds_ratio, at, level)}."
        )
        if np.isfinite(p):
            yield wording.describe_p_value(p, f"the two shares were equal{within}")


def _apa(found: ShareComparison, level: float) -> Iterator[str]:
    for at, test in enumerate(found.quoted()):
        parts = [test]
        for symbol, effect in (("RR", found.effects.ratio), ("OR", found.effects.odds_ratio)):
            estimate, low, high = (each[at] for each in effect)
            if np.isfinite(low):
                parts += [f"{symbol} = {apa.number(estimate)}", apa.interval(low, high, level)]
        line = ", ".join(parts)
        yield f"{found.compared.name(at)}: {line}" if len(found.compared) > 1 else line


def _charts(found: ShareComparison, outcome: str, by: tuple[str, ...], level: float) -> list[Chart]:
    def drawn(effect: Effect, groups: Any, axis: str, null: float | None) -> tuple[Any, str]:
        codes, cut = groups.largest(MOST_ROWS)
        line = {name: 100 * each[codes] for name, each in effect._asdict().items()}
        names = [groups.name(code) for code in codes]
        spec = intervals(names, line, axis, ", ".join(groups.labels.columns), null)
        return spec, f", with {format_level(level)} CIs{cut}"

    shares, first_end = drawn(found.shares, found.groups, "percent", None)
    gaps, second_end = drawn(found.effects.difference, found.compared, "percentage points", 0)
    reference = f"the group {', '.join(by)} = {found.reference}" if by else found.reference
    return [
        Chart(
            f"Share of {outcome}{first_end}",
            shares,
            "Each group's share, as a dot on its interval.",
            "proportions",
        ),
        Chart(
            f"Difference from {reference}{second_end}",
            gaps,
            "Each group's share less the reference's, beside no difference (dashed).",
            "difference",
        ),
    ]
