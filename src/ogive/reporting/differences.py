"""The report's section on how groups differ."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from ogive.descriptive.describe import describe
from ogive.engine.batch import Batch
from ogive.findings import Finding, counted
from ogive.inference.anova import anova
from ogive.reporting.brief import DIFFERENCES_RATE, Brief
from ogive.reporting.leads import Lead, Topic, attempt
from ogive.results.charts import Chart
from ogive.results.document import Document, Section
from ogive.summaries.kernel import Floats

_SAMPLE, _MOST_SHOWN, _MOST_CHARTS, _MOST_PER_COLUMN = 10_000, 6, 4, 2
_LEAST_SHARE = 0.06  # Of a column's variance: Cohen's (1988) medium effect.


@dataclass(frozen=True)
class _Difference:
    column: str
    by: str
    share: float
    p_value: float
    sentence: str


def differences(brief: Brief) -> Topic:
    """Screen every number against every category on a sample, and test the best on all rows."""
    numbers, categories = brief.searched, brief.categories
    if not (numbers and categories):
        return Topic()
    tests = len(numbers) * len(categories)
    tested = (attempt("", partial(_test, brief, *pair)) for pair in _candidates(brief))
    found = [
        each
        for each in tested
        if isinstance(each, _Difference)
        and each.share >= _LEAST_SHARE
        and each.p_value * tests < DIFFERENCES_RATE
    ]
    found.sort(key=lambda each: (each.by not in brief.by, -round(each.share, 9)))
    searched = f"Of {counted(tests, 'pairing')} of a number with a column of labels"
    rule = f"account for at least {_LEAST_SHARE:.0%} of the number's variance, beyond chance."
    if not found:
        said = f"{searched}, none was found in which the groups {rule}"
        return Topic(Document("Groups", {}, [said], [], []))
    charts = [_chart(brief, each) for each in found[:_MOST_CHARTS]]
    leads = [
        Lead(
            Finding("difference", "note", each.sentence, (each.column, each.by)),
            brief.command("anova", each.column, by=each.by),
            partial(_chart, brief, each),
            each.share + 2 * (each.by in brief.by),
            f"'{each.column}' by '{each.by}' ({each.share:.0%})",
        )
        for each in found
    ]
    table = pl.DataFrame(
        [(each.column, each.by, 100 * each.share, each.p_value) for each in found],
        ["column", "by", "percent of variance", "p_value"],
        orient="row",
    )
    said = f"{searched}, these are among the clearest. In each the groups {rule}"
    findings = [lead.finding for lead in leads]
    sections = [Section("Differences", table, ["by"])]
    return Topic(
        Document("Groups", {}, [said], sections, findings, charts, command=leads[0].command), leads
    )


def _candidates(brief: Brief) -> list[tuple[str, str]]:
    """The most promising pairs, those that the user asked about first, and no column too often."""
    numbers, categories = brief.searched, brief.categories
    sample = brief.rows.sample([*numbers, *categories], _SAMPLE)
    shares = _shares_of_variance(sample, numbers, categories, brief.rows.counted)
    asked = np.isin(categories, brief.by)[:, None] | np.isin(numbers, [brief.target or ""])
    keys = np.where(shares > 0, shares.round(9) + asked, 0)
    pairs: list[tuple[str, str]] = []
    for at in np.argsort(-keys, axis=None, kind="stable")[: np.count_nonzero(keys)]:
        category, number = divmod(int(at), len(numbers))
        pair = numbers[number], categories[category]
        free = (*brief.by, brief.target, *(categories if len(categories) == 1 else ()))
        used = [name for earlier in pairs for name in earlier if name not in free]
        if all(used.count(name) < _MOST_PER_COLUMN for name in pair):
            pairs.append(pair)
        if len(pairs) == _MOST_SHOWN:
            break
    return pairs


@np.errstate(all="ignore")
def _shares_of_variance(
    sample: Batch, numbers: list[str], categories: list[str], counted: bool
) -> Floats:
    """For each category (down) and number (across), eta squared less what chance would give.

    It is scaled by the share of rows that have both, so that a few rows cannot lead.
    """
    values = np.column_stack([sample.values(name) for name in numbers])
    present = np.isfinite(values)
    values = np.where(present, values, 0)
    values /= np.abs(values).max(axis=0)
    values = (values - values.sum(axis=0) / present.sum(axis=0)) * present
    weights = present * (1.0 if sample.weights is None else sample.weights[:, None])
    sums = np.hstack(
        [weights, weights * values, weights * values**2, weights if counted else present]
    )
    shares = []
    size_of_sample = sample.weights.sum() if counted and sample.weights is not None else len(sample)
    for name in categories:
        codes = sample.frame.get_column(name).rank("dense").fill_null(0).to_numpy()
        members = np.arange(1, min(int(codes.max()), 100) + 1)[:, None] == codes
        weight, total, squares, n = np.split(members @ sums, 4, axis=1)
        level = total.sum(axis=0) ** 2 / weight.sum(axis=0)
        share = (np.nansum(total**2 / weight, axis=0) - level) / (squares.sum(axis=0) - level)
        size, groups = n.sum(axis=0), np.count_nonzero(n, axis=0)
        share = 1 - (1 - share) * (size - 1) / (size - groups)
        clear = (share > _LEAST_SHARE / 2) & (level < (1 - 1e-9) * squares.sum(axis=0))
        shares.append(np.where(clear, share * size / size_of_sample, 0))
    return np.nan_to_num(shares, posinf=0, neginf=0)


def _test(brief: Brief, column: str, by: str) -> _Difference:
    tested = anova(brief.table, column, by=by, **brief.weighting)
    # A simulated p cannot fall low enough to pass a limit shared among many tests.
    computed = tested.table.filter(~pl.col("test").str.contains("simulated"))
    share, p_value = computed.select("effect_size", "p_value").row(0)
    sentence = f"'{column}' differs by '{by}'. {tested.sentences()[0]}"
    return _Difference(column, by, share or 0.0, 1.0 if p_value is None else p_value, sentence)


def _chart(brief: Brief, found: _Difference) -> Chart:
    chart = describe(brief.table, found.column, by=found.by, **brief.weighting).charts()[0]
    return Chart(f"{chart.title}, by {found.by}", chart.spec, chart.description)
