"""The report's section on what goes with what, and where a correlation misleads."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

import numpy as np
import polars as pl

from ogive.association.ecological import Ecological
from ogive.association.search import Discoveries, find_reversals, search_pairs
from ogive.association.survey import Overview
from ogive.association.variables import Variables
from ogive.association.wording import NO_CAUSE, r_text
from ogive.findings import Finding, counted, quoted
from ogive.reporting.associations import linked, shares_by_group
from ogive.reporting.brief import LABELS_RATE, MOST_SEARCHED, PAIRS_RATE, Brief
from ogive.reporting.differences import compare
from ogive.reporting.leads import Lead, Topic
from ogive.results.charts import Chart
from ogive.results.document import Document, Section

_MOST_OF_A_KIND = 4
_LEAST_TO_LEAD, _LEAST_TO_VANISH, _AS_ONE = 0.3, 0.2, 0.95
_FEWEST_FOR_CURVE = 7  # Values. Fewer may be codes, and a curve through them is just their means.
_FEW_NUMBERS = 10
_LEAST_LEFT = 0.3  # Of a label's variance, within groups.


def relationships(brief: Brief, peaked: set[str]) -> Topic:
    """`peaked` has the columns whose peaks a grouping explains, and so their curves too."""
    columns = brief.searched
    found = search_pairs(brief.rows, columns, brief.categories, PAIRS_RATE, _MOST_OF_A_KIND)
    reversals = [*filter(_matters, found.reversals), *_reversals_of_labels(brief)]
    if len(columns) < 2 and not reversals:
        return Topic()
    said = []
    if has_pairs := len(columns) > 1:
        pairs = counted(len(columns) * (len(columns) - 1) // 2, "pair")
        among = f", among the {MOST_SEARCHED} fullest" * (columns != brief.numbers)
        said.append(f"Searched {pairs} of numbers{among}.")
    anything = found.strongest or reversals or found.curves
    said.append(NO_CAUSE if anything else "No two numbers were found to go together.")
    few = {name for name in columns if brief.distinct[name] < _FEWEST_FOR_CURVE}
    steps = [
        compare(brief, each.y, each.x)
        for each in found.curves
        if few & {each.x, each.y} == {each.x}
    ]
    found = replace(
        found,
        strongest=[each for each in found.strongest if not (each.curve and few & {each.x, each.y})],
        curves=[each for each in found.curves if not few & {each.x, each.y}],
        reversals=reversals,
    )
    alike, reversed_leads = _alike(found, columns), [_reversal(brief, each) for each in reversals]
    parts = [_reversal_part(brief, *each) for each in zip(reversals, reversed_leads, strict=True)]
    patterns = [*_influences(brief, found), *_curves(brief, found, peaked, alike)]
    parts += [
        Document(
            _pair(*lead.finding.columns[:2]).replace("'", ""),
            {},
            [],
            [],
            [lead.finding],
            [lead.chart] if isinstance(lead.chart, Chart) else [],
            command=lead.command,
        )
        for lead in patterns
    ]
    rows = [
        (each.x, each.y, each.n, each.r, "curve" if each.curve else "line")
        for each in found.strongest
    ]
    table = pl.DataFrame(rows, ["x", "y", "n", "r", "shape"], orient="row")
    together = [*_as_one(brief, found, alike), *(each.lead(brief) for each in steps)]
    document = Document(
        "Relationships",
        {},
        said,
        [Section("The strongest", table, ["y"])] * bool(rows),
        [lead.finding for lead in together],
        [each.chart() for each in found.strongest],
        parts=parts,
        command=brief.command("correlate") if has_pairs else "",
    )
    leads = [*reversed_leads, *patterns, *together, *_lines(brief, found, alike)]
    return Topic(document, leads, _prominence(found, columns))


def _matters(found: Ecological) -> bool:
    return bool(found.table["r"][:2].abs().to_numpy().max() >= _LEAST_TO_VANISH)


def _reversals_of_labels(brief: Brief) -> list[Ecological]:
    """Columns of two labels are correlated as 0 and 1: with each other, and with a few numbers."""
    labels = [name for name in linked(brief) if brief.distinct[name] == 2]
    names = [*labels, *(brief.searched if len(brief.searched) < _FEW_NUMBERS else ())]
    pairs = [(i, j) for i, j in product(range(len(labels)), range(len(names))) if i < j]
    if not pairs:
        return []
    variables = Variables.of(brief.rows, names)
    overview = Overview.of(brief.rows, variables, np.array(pairs), carried=brief.categories)
    found = (
        each
        for survey in overview.surveys()
        for each in find_reversals(survey, brief.categories, LABELS_RATE)
        if _overlaps(each, labels) and (each.y in labels or _matters(each))
    )
    return list(islice(found, _MOST_OF_A_KIND))


def _overlaps(found: Ecological, labels: list[str]) -> bool:
    """Groups that all but settle a label, as when made from it, leave nothing to compare."""
    total, within = map(np.diag, found.picture.scatters[:2])
    return bool((within >= _LEAST_LEFT * total)[np.isin([found.x, found.y], labels)].all())


def _pair(x: str, y: str) -> str:
    return f"'{x}' with '{y}'"


def _reversal(brief: Brief, found: Ecological) -> Lead:
    finding = next(each for each in found.findings if each.code == "reversal")
    if brief.distinct[found.x] == brief.distinct[found.y] == 2:
        shares = shares_by_group(brief, found.x, found.y, found.by[0])
        finding = replace(finding, message=f"{finding.message} {shares}")
    overall, within = found.table["r"][:2]
    figures = f"r = {overall:.2f} overall, {within:.2f} within '{found.by[0]}'"
    # A link that turns round misleads more than one that fades.
    size = min(abs(within), 1) if overall * within < 0 else 0
    return Lead(
        finding,
        brief.command("ecological", found.x, found.y, by=found.by),
        found.charts()[0],
        2 * size + abs(overall) / 10 - 1,
        f"{_pair(found.x, found.y)} ({figures})",
    )


def _reversal_part(brief: Brief, found: Ecological, lead: Lead) -> Document:
    findings = [f for f in found.findings if f.code != "reversal" and f not in brief.rows.findings]
    return Document(
        f"{found.x} with {found.y}, within {found.by[0]}",
        {},
        found.sentences(),
        found.sections()[:1],
        [lead.finding, *findings],
        found.charts(),
        command=lead.command,
    )


def _influences(brief: Brief, found: Discoveries) -> Iterator[Lead]:
    for each in found.influences:
        x, y = each.finding.columns[:2]
        yield Lead(each.finding, brief.command("scatter", x, y), each.chart(), mention=_pair(x, y))


def _curves(brief: Brief, found: Discoveries, peaked: set[str], alike: list[str]) -> Iterator[Lead]:
    told = [{each.x, each.y} for each in found.reversals]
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
    (survey,) = found.overview.surveys()
    close = survey.pairs[survey.related(PAIRS_RATE) & (np.abs(survey.r) >= _AS_ONE)]
    centre = np.bincount(close.ravel(), minlength=1).argmax()
    others = close[(close == centre).any(axis=1)].sum(axis=1) - centre
    return [columns[at] for at in (centre, *others)] if len(others) > 1 else []


def _as_one(brief: Brief, found: Discoveries, alike: list[str]) -> Iterator[Lead]:
    if alike:
        message = (
            f"{quoted(alike[1:], 4)} say nearly the same as '{alike[0]}': each has an r with it "
            f"of {_AS_ONE} or more in size."
        )
        if 2 * len(alike) > len(brief.searched) >= _FEW_NUMBERS:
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
