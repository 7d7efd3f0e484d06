"""The report's section on change over time."""

from dataclasses import replace
from functools import partial

from ogive.descriptive.timeline import Timeline, timeline
from ogive.plots.spec import Chart
from ogive.reporting.brief import Brief
from ogive.reporting.leads import Lead, Topic
from ogive.results.document import Document

_MOST_SERIES = 50
_MOST_DRAWN = 3
_MOST_TOLD = 3
_POINTS = 500


def over_time(brief: Brief) -> Topic:
    time = brief.time
    names = [name for name in (*brief.searched, *brief.indicators) if name != time][:_MOST_SERIES]
    if time is None or not names:
        return Topic()
    found = timeline(brief.table, time, names, **brief.weighting)
    leads: list[Lead] = []
    for finding in (f for f in found.findings if f not in brief.rows.findings):
        if finding.code in ("trend", "seasonal"):
            column = finding.columns[0]
            chart = partial(_chart, found, column, finding.code == "seasonal")
            # They come clearest first, which a falling size keeps.
            size = 1 - sum(lead.finding.code == finding.code for lead in leads)
            leads.append(
                Lead(finding, brief.command("timeline", time, column), chart, size, f"'{column}'")
            )
        elif finding.code in ("irregular_spacing", "gaps", "missing_times"):
            leads.append(Lead(finding, brief.command("timeline", time)))
    told = [lead.finding for lead in leads if lead.size > 1 - _MOST_TOLD]
    changing = [f.columns[0] for f in told if f.code in ("trend", "seasonal")]
    drawn = list(dict.fromkeys(changing or names))[:_MOST_DRAWN]
    said = [] if changing else [f"No clear trend or season was found over '{time}'."]
    charts = [chart for column in drawn for chart in found.charts_of(column, _POINTS)]
    sections = [replace(found.sections()[0], title="Trends")]
    command = brief.command("timeline", time)
    return Topic(
        Document("Time", found.conventions, said, sections, told, charts, command=command), leads
    )


def _chart(found: Timeline, column: str, seasons: bool) -> Chart:
    return list(found.charts_of(column, _POINTS))[-1 if seasons else 0]
