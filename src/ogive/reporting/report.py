"""The report: what a table says, and the ways that it could mislead."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

from ogive.bibliometrics.recognise import is_export
from ogive.descriptive.check import Check, check
from ogive.engine.workers import one_blas_thread
from ogive.findings import Finding
from ogive.formatting import pluralize, titled
from ogive.plots.spec import Chart
from ogive.reporting.brief import Brief
from ogive.reporting.columns import columns
from ogive.reporting.groups import groups_compared
from ogive.reporting.integrity import integrity
from ogive.reporting.leads import Lead, Topic, leading, ranked, topic_or_note
from ogive.reporting.over_time import over_time
from ogive.reporting.rates import with_rate
from ogive.reporting.relationships import relationships
from ogive.reporting.retests import column_leads, far_value, typical
from ogive.reporting.roles import with_dates, with_roles
from ogive.reporting.screen import Screen
from ogive.reporting.stacked import stacked_measures
from ogive.results.document import Document, Highlight
from ogive.results.result import Result, result
from ogive.results.style import Style
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.table.table import Table
from ogive.validation import checked


@result
class Report(Result):
    """`.findings` are ranked. `.table` and `.structure` are those of `check`."""

    structure: dict[str, Any]
    _page: Document

    def sentences(self) -> list[str]:
        return list(self._page.sentences)

    def charts(self) -> list[Chart]:
        leading = [each.chart for each in self._page.highlights if each.chart]
        return leading or [chart for part in _walk(self._page) for chart in part.charts][:6]

    def document(self, *, charts: bool = False) -> Document:
        return self._page

    def overview(self) -> Document:
        return replace(self._page, parts=())

    def extras(self) -> dict[str, Any]:
        highlights = [
            each.finding.to_dict()
            | {"headline": each.headline, "evidence": each.evidence, "command": each.command}
            for each in self._page.highlights
        ]
        sections = list(map(_plain, self._page.parts))
        return {"structure": self.structure, "highlights": highlights, "sections": sections}

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:44rem;border:0"'
        page = escape(self.to_html())
        return f'<iframe title="{escape(self.title)}" {frame} srcdoc="{page}"></iframe>'


@checked
def report(
    data: Data,
    *,
    by: Names = None,
    target: str | None = None,
    weights: str | None = None,
    counts: str | None = None,
) -> Result:
    """Read a table as a careful statistician would, and lay the findings out as one page.

    The page holds summaries and a bounded number of plotted points, and never the values of
    identifier or free-text columns. Bibliographic exports get the page of `portfolio`.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        by: One or more columns of groups. The report then leads with how they differ.
        target: A column to explain. The report then leads with its drivers.
        weights: A column of relative weights.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.findings` are ranked, whose `.structure` says what a row is, and whose
        `.save("report.html")` writes the page.

    >>> page = report("example:iris")
    >>> page.structure["shape"], page.findings[0].code
    ('flat', 'reversal')
    """
    files = (
        data.paths
        if isinstance(data, Table) and data.reading and len(data.arguments) == 1
        else data
    )
    if not (by or target or weights or counts) and is_export(files):
        from ogive.bibliometrics.portfolio import portfolio

        return portfolio(files)
    brief, checked, notes = briefed(data, by, target, weights, counts)
    rows = brief.rows
    with one_blas_thread():
        topics = _topics(brief, checked, notes)
        leads = ranked(lead for topic in topics for lead in topic.leads)
        first = leading(leads)
        highlights = list(map(_highlight, first))
        parts = [_part(topic, first) for topic in topics if topic.document]
    shape = f"{pluralize(checked.rows, 'row')} by {pluralize(checked.table.height, 'column')}"
    page = Document(
        titled(f"Report on {rows.table.name}", brief.by, shape),
        {
            **rows.table.provenance.stated,
            **rows.table.reading,
            **rows.conventions,
            "target": brief.target,
        },
        _opening(brief, first),
        [],
        [],
        parts=parts,
        highlights=highlights,
    )
    # Not `from_rows`: the reader's own findings may quote text that a page must not show.
    return Report(
        title=page.title,
        _content=checked.table,
        style=Style.of(rows.table),
        provenance=rows.table.provenance,
        findings=tuple(lead.finding for lead in leads),
        conventions=page.conventions,
        structure=checked.structure,
        _page=page,
    )


def briefed(
    data: Data,
    by: Names = None,
    target: str | None = None,
    weights: str | None = None,
    counts: str | None = None,
) -> tuple[Brief, Check, list[Finding]]:
    """The table as its structure says to read it, its checks, and notes on that reading."""
    rows, target = Brief.open(data, by, target, weights, counts)
    rows = rows.loaded()
    checked = check(rows.table)
    rows, structure = with_dates(rows, checked.layout)
    source = rows.table
    rows, taken, notes = with_roles(rows, target, structure)
    if taken:
        checked = checked.with_kinds(taken)
    brief = Brief.of(rows, target, taken, checked, structure, source)
    brief, rates = with_rate(brief)
    brief, stacks = stacked_measures(brief)
    return brief, checked, [*notes, *rates, *stacks]


def _topics(brief: Brief, checked: Check, notes: list[Finding]) -> list[Topic]:
    profiles, drawn = columns(brief)
    screen = Screen.of(brief)
    if brief.stacked and (brief.target in brief.stacked or not brief.numbers):
        return [integrity(brief, checked, notes, drawn), replace(profiles, leads=[])]
    found = [topic_or_note(title, search) for title, search in _searches(screen)]
    told = [lead for topic in found for lead in topic.leads]
    found.append(topic_or_note("Relationships", partial(relationships, screen, told)))
    shapes = [*column_leads(screen, profiles.leads, drawn), *far_value(screen, drawn)]
    if not leading(ranked(lead for topic in found for lead in topic.leads)):
        shapes += typical(screen, drawn)
    profiles = replace(profiles, leads=shapes)
    return [integrity(brief, checked, notes, drawn), *found, profiles]


def _searches(screen: Screen) -> Iterator[tuple[str, Callable[[], Topic]]]:
    """What was asked, and then what the table's structure calls for. Each loads when used."""
    brief = screen.brief
    found = brief.structure
    is_timed = found.follow_up is not None and brief.target in found.follow_up[:2]
    if brief.target and not is_timed:
        from ogive.reporting.target import explain_target

        yield "Target", partial(explain_target, screen, brief.target)
    if brief.by:
        yield "Groups", partial(groups_compared, screen)
    if found.follow_up:
        from ogive.reporting.follow_up import follow_up

        yield "Time to the event", partial(follow_up, screen, found.follow_up)
    if found.shape == "design" and not found.follow_up:
        from ogive.reporting.experiment import experiment

        yield "Experiment", partial(experiment, screen)
    if found.shape == "panel":
        from ogive.reporting.panel import within_units

        yield "Units", partial(within_units, screen)
    yield "Time", partial(over_time, screen)


def _highlight(lead: Lead) -> Highlight:
    chart = next(iter(lead.drawn()), None)
    return Highlight(lead.finding, chart, lead.command, lead.headline, lead.evidence)


def _part(topic: Topic, first: list[Lead]) -> Document:
    """A topic's section, with a part for each of its findings that the first screen lacks."""
    assert topic.document is not None
    if not topic.lists_leads:
        return topic.document
    further = [
        Document(
            " and ".join(lead.finding.columns[:2]),
            {},
            list(filter(None, [lead.evidence])),
            [],
            [lead.finding],
            lead.drawn(),
            command=lead.command,
        )
        for lead in topic.leads
        if all(lead.finding != each.finding for each in first)
    ]
    return replace(topic.document, parts=further)


def _opening(brief: Brief, first: list[Lead]) -> list[str]:
    """What the table is, what it shows, and the worst doubt or else what more it shows."""
    said = [brief.structure.sentence]
    if any(lead.finding.code == "subtotals" for lead in first):
        return [
            *said,
            "Some rows are sums of other rows, and every figure on this page counts them too.",
            "Drop them and run it again.",
        ]
    shown = [lead.headline for lead in first if lead.headline and not lead.is_fault]
    doubts = [lead.headline for lead in first if lead.headline and lead.is_fault]
    if brief.stacked and not shown:
        return [*said, f"Take care: {doubts[0]}", "Keep one measure, and run it again."]
    said += shown[:1] or ["The searches on this page found no pattern that stands out."]
    return [*said, *([f"Take care: {doubts[0]}"] if doubts else shown[1:2])]


def _walk(document: Document) -> Iterator[Document]:
    yield document
    for part in document.parts:
        yield from _walk(part)


def _plain(document: Document) -> dict[str, Any]:
    return {
        "title": document.title,
        "sentences": document.sentences,
        "findings": document.findings,
        "tables": [{"title": each.title, "rows": each.table} for each in document.sections],
        "command": document.command,
        "sections": list(map(_plain, document.parts)),
    }
