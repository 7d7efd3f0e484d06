"""The report's section on what goes with what, and where a correlation misleads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ogive.association.ecological import Ecological
from ogive.association.search import Discoveries, search_pairs
from ogive.association.wording import NO_CAUSE, r_text
from ogive.findings import Finding, counted
from ogive.reporting.brief import MOST_SEARCHED, PAIRS_RATE, Brief
from ogive.reporting.leads import Lead, Topic
from ogive.results.document import Document, Section

_MOST_OF_A_KIND = 4
_LEAST_TO_LEAD = 0.3


def relationships(brief: Brief, peaked: set[str]) -> Topic:
    """`peaked` has the columns whose peaks a grouping explains, and so their curves too."""
    # Two labels can be correlated as 0 and 1, which is how a table of counts shows a reversal.
    two_valued = [name for name in brief.categories if brief.distinct[name] == 2]
    columns = [*brief.searched, *(two_valued if len(brief.searched) < 10 else ())]
    if len(columns) < 2:
        return Topic()
    found = search_pairs(brief.rows, columns, brief.categories, PAIRS_RATE, _MOST_OF_A_KIND)
    found = _of_measurements(found, set(two_valued))
    said = [f"Searched {counted(len(columns) * (len(columns) - 1) // 2, 'pair')} of columns"]
    said[0] += f", among the {MOST_SEARCHED} fullest." if brief.searched != brief.numbers else "."
    has_pairs = len(brief.searched) > 1
    if found.strongest or found.reversals or found.curves:
        said.append(NO_CAUSE)
    elif has_pairs:
        said.append("No two numbers were found to go together.")
    else:
        return Topic()
    parts = [_reversal_part(brief, each) for each in found.reversals]
    patterns = [*_influences(brief, found), *_curves(brief, found, peaked)]
    parts += [
        Document(
            _pair(*lead.finding.columns[:2]).replace("'", ""),
            {},
            [],
            [],
            [lead.finding],
            list(filter(None, [lead.chart()])),
            command=lead.command,
        )
        for lead in patterns
    ]
    rows = [
        (each.x, each.y, each.n, each.r, "curve" if each.curve else "line")
        for each in found.strongest
    ]
    table = pl.DataFrame(rows, ["x", "y", "n", "r", "shape"], orient="row")
    document = Document(
        "Relationships",
        {},
        said,
        [Section("The strongest", table, ["y"])] * bool(rows),
        [],
        [each.chart() for each in found.strongest],
        parts=parts,
        command=brief.command("correlate") if has_pairs else "",
    )
    leads = [*_reversals(brief, found), *patterns, *_lines(brief, found)]
    return Topic(document, leads, _prominence(found, columns))


def _of_measurements(found: Discoveries, labels: set[str]) -> Discoveries:
    """Two labels have no curve and no stray points, and their differences are told elsewhere."""
    return replace(
        found,
        strongest=[each for each in found.strongest if not labels & {each.x, each.y}],
        curves=[each for each in found.curves if not labels & {each.x, each.y}],
        influences=[each for each in found.influences if not labels & set(each.finding.columns)],
    )


def _pair(x: str, y: str) -> str:
    return f"'{x}' with '{y}'"


def _reversal_command(brief: Brief, found: Ecological) -> str:
    return brief.command("ecological", found.x, found.y, by=found.by)


def _reversal_part(brief: Brief, found: Ecological) -> Document:
    findings = [finding for finding in found.findings if finding not in brief.rows.findings]
    return Document(
        f"{found.x} with {found.y}, within {found.by[0]}",
        {},
        found.sentences(),
        found.sections()[:1],
        findings,
        found.charts(),
        command=_reversal_command(brief, found),
    )


def _reversals(brief: Brief, found: Discoveries) -> Iterator[Lead]:
    for each in found.reversals:
        overall, within = each.table["r"][:2]
        figures = f"r = {overall:.2f} overall, {within:.2f} within '{each.by[0]}'"
        mention = f"{_pair(each.x, each.y)} ({figures})"
        for finding in (f for f in each.findings if f.code == "reversal"):
            # A link that turns round misleads more than one that fades.
            size = min(abs(within), 1) if overall * within < 0 else 0
            chart = partial(lambda result: result.charts()[0], each)
            yield Lead(finding, _reversal_command(brief, each), chart, 2 * size - 1, mention)


def _influences(brief: Brief, found: Discoveries) -> Iterator[Lead]:
    for each in found.influences:
        x, y = each.finding.columns[:2]
        yield Lead(each.finding, brief.command("scatter", x, y), each.chart, mention=_pair(x, y))


def _curves(brief: Brief, found: Discoveries, peaked: set[str]) -> Iterator[Lead]:
    reversed_pairs = [{each.x, each.y} for each in found.reversals]
    for each in found.curves:
        if {each.x, each.y} not in reversed_pairs and not peaked & {each.x, each.y}:
            command = brief.command("scatter", each.x, each.y)
            yield Lead(each.finding, command, each.chart, each.size, _pair(each.x, each.y))


def _lines(brief: Brief, found: Discoveries) -> Iterator[Lead]:
    for each in found.strongest:
        if not each.curve and abs(each.r) >= _LEAST_TO_LEAD:
            yield Lead(
                Finding("relationship", "note", each.sentence, (each.x, each.y)),
                brief.command("correlate", each.x, each.y),
                each.chart,
                10 * (abs(each.r) - 1) / 3 + 1,
                f"{_pair(each.x, each.y)} (r = {r_text(each.r)})",
            )


def _prominence(found: Discoveries, columns: list[str]) -> dict[str, float]:
    """A column that shares variance with many others is the more likely to be the table's point."""
    if found.overview is None:
        return {}
    shared = np.nan_to_num(found.overview.moments.r[0]) ** 2
    totals = np.bincount(found.overview.pairs.ravel(), shared.repeat(2), len(columns))
    return dict(zip(columns, (totals / (totals.max() or 1)).tolist(), strict=True))
