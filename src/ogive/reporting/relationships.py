"""The report's section on what goes with what, and where a correlation misleads."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from ogive.association.diagnostics.searched_groups import SearchedGroups
from ogive.association.search import Discoveries, search_pairs
from ogive.association.wording import NO_CAUSE, r_text
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.reporting.brief import MOST_SEARCHED, PAIRS_RATE, Brief
from ogive.reporting.differences import compared
from ogive.reporting.leads import Lead, Topic
from ogive.reporting.reversals import reversals
from ogive.results.document import Document, Section

_MOST_OF_A_KIND = 4
_LEAST_TO_LEAD = 0.3
_AS_ONE = 0.95
_FEWEST_FOR_CURVE = 7  # Values. Fewer may be codes, and a curve through them is just their means.
_MANY_NUMBERS = 10


def relationships(brief: Brief, peaked: set[str]) -> Topic:
    """`peaked` has the columns whose peaks a grouping explains, and so their curves too."""
    columns = brief.searched
    found = search_pairs(brief.rows, columns, brief.categories, PAIRS_RATE, _MOST_OF_A_KIND)
    turned = reversals(brief, found.reversals)
    if len(columns) < 2 and not turned:
        return Topic()
    said = _searched(brief, bool(found.strongest or found.curves or turned))
    found, steps = _without_steps(brief, found)
    alike = _alike(found, columns)
    told = [set(lead.finding.columns[:2]) for lead, _ in turned]
    patterns = [*_influences(brief, found), *_curves(brief, found, told, peaked, alike)]
    together = [*_as_one(brief, found, alike), *steps]
    rows = [
        (each.x, each.y, each.n, each.r, "curve" if each.curve else "line")
        for each in found.strongest
    ]
    table = pl.DataFrame(rows, ["x", "y", "n", "r", "shape"], orient="row")
    document = Document(
        "Relationships",
        {},
        said,
        [Section("The strongest", table, ["y"])] if rows else [],
        [lead.finding for lead in together],
        [each.chart() for each in found.strongest],
        parts=[*(part for _, part in turned), *map(_part, patterns)],
        command=brief.command("correlate") if len(columns) > 1 else "",
    )
    leads = [*(lead for lead, _ in turned), *patterns, *together, *_lines(brief, found, alike)]
    return Topic(document, leads, _prominence(found, columns))


def _searched(brief: Brief, found_any: bool) -> list[str]:
    width = len(brief.searched)
    among = f", among the {MOST_SEARCHED} fullest" if brief.searched != brief.numbers else ""
    searched = f"Searched {pluralize(width * (width - 1) // 2, 'pair')} of numbers{among}."
    verdict = NO_CAUSE if found_any else "No two numbers were found to go together."
    return [searched, verdict] if width > 1 else [verdict]


def _without_steps(brief: Brief, found: Discoveries) -> tuple[Discoveries, list[Lead]]:
    """Drop the curves of columns with few values, and tell any over them as a difference."""
    few = {name for name in brief.searched if brief.distinct[name] < _FEWEST_FOR_CURVE}
    over_few = [(each.y, each.x) for each in found.curves if each.x in few and each.y not in few]
    strongest = [each for each in found.strongest if not (each.curve and few & {each.x, each.y})]
    curves = [each for each in found.curves if not few & {each.x, each.y}]
    steps = [each.lead(brief) for each in compared(brief, over_few)]
    return replace(found, strongest=strongest, curves=curves), steps


def _part(lead: Lead) -> Document:
    title = " with ".join(lead.finding.columns[:2])
    return Document(title, {}, [], [], [lead.finding], lead.drawn, command=lead.command)


def _pair(x: str, y: str) -> str:
    return f"'{x}' with '{y}'"


def _influences(brief: Brief, found: Discoveries) -> Iterator[Lead]:
    for each in found.influences:
        x, y = each.finding.columns[:2]
        yield Lead(each.finding, brief.command("scatter", x, y), each.chart(), mention=_pair(x, y))


def _curves(
    brief: Brief, found: Discoveries, told: list[set[str]], peaked: set[str], alike: list[str]
) -> Iterator[Lead]:
    """Each pair once, taking columns that are alike as one. `told` has the pairs so far."""
    for each in found.curves:
        pair = {alike[0] if name in alike else name for name in (each.x, each.y)}
        if pair not in told and not peaked & {each.x, each.y}:
            told.append(pair)
            command = brief.command("scatter", each.x, each.y)
            yield Lead(each.finding, command, each.chart(), each.size, _pair(each.x, each.y))


def _alike(found: Discoveries, columns: list[str]) -> list[str]:
    """The column that the most others all but repeat, and those others, if there are two."""
    if found.overview is None or not found.strongest:
        return []
    (survey,) = SearchedGroups.all_of(found.overview)
    close = survey.pairs[survey.related(PAIRS_RATE)[0] & (np.abs(survey.r[0]) >= _AS_ONE)]
    centre = np.bincount(close.ravel(), minlength=1).argmax()
    others = close[(close == centre).any(axis=1)].sum(axis=1) - centre
    return [columns[at] for at in (centre, *others)] if len(others) > 1 else []


def _as_one(brief: Brief, found: Discoveries, alike: list[str]) -> Iterator[Lead]:
    if alike:
        message = (
            f"{quoted(alike[1:], 4)} say nearly the same as '{alike[0]}': each has an r with it "
            f"of {_AS_ONE} or more in size."
        )
        if 2 * len(alike) > len(brief.searched) >= _MANY_NUMBERS:
            message += " If they all grow with a row's size, ratios of them will tell more."
        chart = next((each.chart for each in found.strongest if {each.x, each.y} < {*alike}), None)
        finding = Finding("relationship", "note", message, tuple(alike))
        yield Lead(finding, brief.command("correlate", target=alike[0]), chart, 2, quoted(alike, 3))


def _lines(brief: Brief, found: Discoveries, alike: list[str]) -> Iterator[Lead]:
    for each in found.strongest:
        if not each.curve and abs(each.r) >= _LEAST_TO_LEAD and not {each.x, each.y} < {*alike}:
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
