"""The report: what a table says, and the ways that it could mislead."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

from ogive.descriptive.check import Check, check
from ogive.engine.workers import one_blas_thread
from ogive.findings import Finding, counted, listed
from ogive.portfolios.recognise import is_export
from ogive.reporting.brief import Brief
from ogive.reporting.columns import columns
from ogive.reporting.differences import differences
from ogive.reporting.integrity import integrity
from ogive.reporting.leads import LEADING, Lead, Topic, attempt, ranked, topic_or_note
from ogive.reporting.over_time import over_time
from ogive.reporting.relationships import relationships
from ogive.results.charts import Chart
from ogive.results.document import Document, Highlight
from ogive.results.result import Result, result
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.table.table import Table

_MOST_HIGHLIGHTS = 7


@result
class Report(Result):
    """`.findings` are ranked, with near-repeats folded. `.table` is that of `check`."""

    page: Document

    def sentences(self) -> list[str]:
        return list(self.page.sentences)

    def charts(self) -> list[Chart]:
        leading = [each.chart for each in self.page.highlights if each.chart]
        return leading or [chart for part in _walk(self.page) for chart in part.charts][:6]

    def document(self, *, charts: bool = False) -> Document:
        return self.page

    def overview(self) -> Document:
        return replace(self.page, parts=())

    def extras(self) -> dict[str, Any]:
        highlights = [
            each.finding.to_dict() | {"command": each.command} for each in self.page.highlights
        ]
        return {"highlights": highlights, "sections": list(map(_plain, self.page.parts))}

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts" style="width:100%;height:44rem;border:0"'
        page = escape(self.to_html())
        return f'<iframe title="{escape(self.title)}" {frame} srcdoc="{page}"></iframe>'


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
        by: One or more columns whose groups every column is compared across.
        target: A number to explain with a small validated regression, or a label to tell apart.
        weights: A column of relative weights.
        counts: A column saying how many identical rows each row stands for.

    >>> [finding.code for finding in report("example:iris").findings[:2]]
    ['multimodal', 'reversal']
    """
    files = data.paths if isinstance(data, Table) and len(data.origin) == 1 else data
    if not (by or target or weights or counts) and is_export(files):
        from ogive.portfolios.portfolio import portfolio

        return portfolio(files)
    rows, target = Brief.open(data, by, target, weights, counts)
    rows = rows.loaded()
    checked = check(rows.table)
    brief = Brief.of(rows, target, checked.table.to_dicts())
    with one_blas_thread():
        topics = _topics(brief, checked)
    prominence = {name: value for topic in topics for name, value in topic.prominence.items()}
    prominence |= {target: 2.0} if target else {}
    leads = ranked((lead for topic in topics for lead in topic.leads), prominence)
    highlights = [
        _highlight(lead)
        for lead in leads[:_MOST_HIGHLIGHTS]
        if lead.importance({}) - 10 * lead.size >= LEADING
    ]
    grouping = f" by {listed(rows.by)}" if rows.by else ""
    page = Document(
        f"Report on {rows.table.name}{grouping}",
        {**rows.table.reading, **rows.conventions, "target": target},
        _introduction(brief, checked, bool(highlights)),
        [],
        [],
        parts=[topic.document for topic in topics if topic.document],
        highlights=highlights,
    )
    return Report(
        title=page.title,
        content=checked.table,
        findings=tuple(lead.finding for lead in leads),
        conventions=page.conventions,
        sources=rows.table.paths,
        page=page,
    )


def _topics(brief: Brief, checked: Check) -> list[Topic]:
    profiles, drawn = columns(brief)
    peaked = {
        lead.finding.columns[0]
        for lead in profiles.leads
        if lead.finding.code == "multimodal" and len(lead.finding.columns) > 1
    }
    searches: dict[str, Callable[[], Topic]] = {
        "Groups": partial(differences, brief),
        "Relationships": partial(relationships, brief, peaked),
        "Time": partial(over_time, brief),
    }
    if brief.target:
        from ogive.reporting.target import explain_target

        searches = {"Target": partial(explain_target, brief, brief.target), **searches}
    found = [topic_or_note(title, search) for title, search in searches.items()]
    return [integrity(brief, checked, drawn), *found, profiles]


def _highlight(lead: Lead) -> Highlight:
    chart = attempt("", lead.chart)
    return Highlight(lead.finding, None if isinstance(chart, Finding) else chart, lead.command)


def _introduction(brief: Brief, checked: Check, has_highlights: bool) -> list[str]:
    shape = f"{counted(checked.rows, 'row')} by {counted(checked.table.height, 'column')}."
    said = [shape, *checked.sentences()]
    if not has_highlights:
        said.append("The searches on this page found nothing that stands out.")
        if len(brief.categories) > 1:
            said.append("They do not test one column of labels against another: crosstab does.")
    return said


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
