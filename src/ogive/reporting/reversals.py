"""Links that grouping turns round or dissolves, between numbers or between labels."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ogive.association.diagnostics.searched_groups import SearchedGroups
from ogive.association.ecological import Ecological
from ogive.association.overview import Overview
from ogive.association.search import find_reversals
from ogive.association.variables import Variables
from ogive.reporting.associations import linked, shares_by_group
from ogive.reporting.brief import LABELS_RATE, Brief
from ogive.reporting.leads import Lead
from ogive.results.document import Document

_MOST_OF_LABELS = 4
_FEW_NUMBERS = 10
_LEAST_R = 0.2
_LEAST_LEFT = 0.3  # Of a label's variance, within groups.


def reversals(brief: Brief, of_numbers: Sequence[Ecological]) -> list[tuple[Lead, Document]]:
    """Those of these that are large enough to matter, and those that involve a label."""
    found = [*filter(_matters, of_numbers), *_of_labels(brief)]
    leads = [_lead(brief, each) for each in found]
    return [(lead, _part(brief, each, lead)) for each, lead in zip(found, leads, strict=True)]


def _matters(found: Ecological) -> bool:
    return any(abs(r) >= _LEAST_R for r in found.table["r"][:2])


def _of_labels(brief: Brief) -> list[Ecological]:
    """Columns of two labels are correlated as 0 and 1: with each other, and with a few numbers."""
    labels = [name for name in linked(brief) if brief.distinct[name] == 2]
    names = [*labels, *(brief.searched if len(brief.searched) < _FEW_NUMBERS else ())]
    pairs = [(i, j) for i in range(len(labels)) for j in range(i + 1, len(names))]
    if not pairs:
        return []
    variables = Variables.of(brief.rows, names)
    overview = Overview.of(brief.rows, variables, np.array(pairs), carried=brief.categories)
    found = (
        each
        for survey in SearchedGroups.all_of(overview)
        for each in find_reversals(survey, brief.categories, LABELS_RATE)
        if _overlaps(each, labels) and (each.y in labels or _matters(each))
    )
    return list(islice(found, _MOST_OF_LABELS))


def _overlaps(found: Ecological, labels: list[str]) -> bool:
    """Groups that all but settle a label, as when made from it, leave nothing to compare."""
    total, within = map(np.diag, found.picture.scatters[:2])
    return bool((within >= _LEAST_LEFT * total)[np.isin([found.x, found.y], labels)].all())


def _lead(brief: Brief, found: Ecological) -> Lead:
    finding = next(each for each in found.findings if each.code == "reversal")
    chart = found.charts()[0]
    if brief.distinct[found.x] == brief.distinct[found.y] == 2:
        shares, chart = shares_by_group(brief, found.x, found.y, found.by[0])
        finding = replace(finding, message=f"{finding.message} {shares}")
    overall, within = found.table["r"][:2]
    figures = f"r = {overall:.2f} overall, {within:.2f} within '{found.by[0]}'"
    # A link that turns round misleads more than one that fades.
    size = min(abs(within), 1) if overall * within < 0 else 0
    return Lead(
        finding,
        brief.command("ecological", found.x, found.y, by=found.by),
        chart,
        2 * size + abs(overall) / 10 - 1,
        f"'{found.x}' with '{found.y}' ({figures})",
    )


def _part(brief: Brief, found: Ecological, lead: Lead) -> Document:
    findings = [f for f in found.findings if f.code != "reversal" and f not in brief.rows.findings]
    return Document(
        f"{found.x} with {found.y}, within {found.by[0]}",
        {},
        found.sentences(),
        found.sections()[:1],
        [lead.finding, *findings],
        lead.drawn,
        command=lead.command,
    )
