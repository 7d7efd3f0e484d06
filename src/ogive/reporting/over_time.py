"""The report's section on change over time: trends and seasons, in one series or within units."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from ogive.descriptive.timeline import Timeline, timeline
from ogive.findings import Finding
from ogive.formatting import format_p_value
from ogive.plots.spec import Chart
from ogive.plots.time_charts import MONTHS
from ogive.reporting import phrases
from ogive.reporting.brief import Brief, written
from ogive.reporting.clock import clock_of, per_time, span_of, times_of
from ogive.reporting.course_leads import (
    breaks,
    course_by_row,
    course_over_time,
    extremes,
    other_trends,
)
from ogive.reporting.courses import Path
from ogive.reporting.differences import difference
from ogive.reporting.leads import BENEATH, FILLER, Lead, Topic, confirmed
from ogive.reporting.screen import Screen, correlations, with_time
from ogive.structure.glimpse import SeenColumn, combined, intraclass_correlation
from ogive.structure.units import holds_years
from ogive.table.names import unused

_MOST_SERIES = 12
_MOST_TOLD = 3
_POINTS = 500
_STEADY = 0.65  # A correlation with time.
_SIZEABLE = 0.2
_FEWEST_DAYS = 56
_RHYTHM_SHARE = 0.15
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def over_time(screen: Screen) -> Topic:
    """Trends and seasons of a series, of a table with dates, or of a few units together."""
    brief = screen.brief
    found = brief.structure
    followed = found.follow_up.columns if found.follow_up else ()
    names = [n for n in screen.outcomes if n in brief.numbers and n not in followed]
    names = [name for name in names if not holds_years(brief.sample[name])][:_MOST_SERIES]
    names.sort(key=lambda name: brief.sample[name].is_named({"time"}) and not found.time)
    if not names or (found.shape != "series" and not found.time):
        return Topic()
    if found.shape == "series" and not brief.has_clock:
        said = "No column has the time as a number or a date, so the rows' order stands for it."
        first = course_by_row(brief, names[0])
        return Topic.of("Time", [said], [first, *filter(None, [other_trends(brief, names[1:])])])
    if not brief.has_clock or found.n_times <= 4 or found.time[0] in found.factors:
        return Topic()
    if found.shape == "panel" and (brief.cluster or not found.is_dated):
        return Topic()  # Its units are compared with themselves instead.
    is_series = found.shape in ("panel", "series")
    if not is_series and not _hints_at_change(brief, names):
        return Topic.of("Time", [f"No sizeable change was found over '{brief.time}'."], [])
    derive, clock = clock_of(brief)
    lines, command = brief.run(timeline, clock, names, derive=derive)
    seasons = list(islice(_seasons(screen, lines, command()), _MOST_TOLD))
    trends = list(islice(_trends(screen, lines, command()), _MOST_TOLD))
    if is_series:
        trends = _with_courses(screen, names[0], trends, lines, is_seasonal=bool(seasons))
    leads = [*seasons, *trends, *_rhythms(brief, names[0])]
    if found.shape == "series":
        chart = partial(_chart, lines, names[0], seasons=False)
        has_trend = any(
            e.finding.code == "trend" and e.finding.columns[0] == names[0] for e in trends
        )
        leads += breaks(brief, names[0], chart, is_seasonal=bool(seasons), has_trend=has_trend)
        told = {lead.finding.columns[0] for lead in trends if lead.size > 0}
        leads += filter(None, [other_trends(brief, [n for n in names if told and n not in told])])
        leads += [Lead(e, command()) for e in lines.findings if e.code in ("gaps", "missing_times")]
    sections = [replace(lines.sections()[0], title="Trends")]
    said_none = [] if leads else ["No clear trend or season was found."]
    return Topic.of("Time", said_none, leads, sections, command())


def _with_courses(
    screen: Screen, first: str, trends: list[Lead], lines: Timeline, *, is_seasonal: bool
) -> list[Lead]:
    """With its true course in place of each trend that no line suits. `first` always gets one."""
    brief = screen.brief
    straight = {lead.finding.columns[0]: lead for lead in trends}
    leads = []
    for name in dict.fromkeys([first, *straight]):
        chart = partial(_chart, lines, name, seasons=False)
        bent = confirmed(partial(course_over_time, brief, name, chart, is_seasonal=is_seasonal))
        if name in straight:
            leads.append(replace(bent, size=straight[name].size) if bent else straight[name])
        elif bent:
            leads.append(replace(bent, size=1.4))
        elif brief.structure.shape == "series":
            leads.append(replace(extremes(brief, name, chart), size=FILLER))
    return leads


def _rhythms(brief: Brief, name: str) -> Iterator[Lead]:
    """For readings that differ by the day of the week or the hour, if no column says which."""
    dates = brief.sample[str(brief.time)]
    if not dates.is_date or dates.n_levels < _FEWEST_DAYS or brief.structure.shape != "series":
        return
    parts = {"weekday": (dates.unnamed.dt.weekday(), dict(enumerate(_DAYS, 1)))}
    if dates.series.dtype == pl.Datetime:
        parts["hour"] = dates.unnamed.dt.hour(), {hour: f"{hour:02}:00" for hour in range(24)}
    for part, (values, words) in parts.items():
        seen = SeenColumn(values)
        if intraclass_correlation(brief.sample[name].ranks, seen.codes) < _RHYTHM_SHARE:
            continue
        labels = (brief.sample[each].codes for each in brief.categories)
        if any(intraclass_correlation(seen.values, each) > 0.99 for each in labels):
            continue
        by = unused(part, brief.table.schema)
        named = f"recode({part}({written(dates.name)}), {words})"
        if lead := confirmed(partial(difference, brief.deriving(by, named, len(words)), name, by)):
            yield replace(lead, size=1.3)


def _hints_at_change(brief: Brief, names: list[str]) -> bool:
    """Whether, in the sample, stretches of time account for 1% of any number's variance."""
    time = combined(*(brief.sample[name] for name in brief.structure.time))
    stretches = time.classes(min(len(time) / 8, 500))
    return any(intraclass_correlation(brief.sample[n].ranks, stretches) > 0.01 for n in names)


def interest_in(screen: Screen, name: str) -> float:
    return 0.6 * screen.standing(name)


def _trends(screen: Screen, lines: Timeline, command: str) -> Iterator[Lead]:
    brief = screen.brief
    clear = {each.columns[0]: each for each in lines.findings if each.code == "trend"}
    is_series = brief.structure.shape in ("series", "panel")
    seasonal = {each.columns[0] for each in lines.findings if each.code == "seasonal"}
    told: list[str] = []
    for row in lines.trends.iter_rows(named=True):
        name = row["column"]
        steadiness = _steadiness(brief, name, is_seasonal=name in seasonal)
        is_likely = steadiness > _STEADY or (steadiness > 0.4 and (row["p_value"] or 1) < 0.15)
        if not row["trend"] or not (name in clear or (is_series and is_likely)):
            continue
        headline = (
            f"'{name}' {phrases.rises(row['trend'])} by about {per_time(brief, row['trend'])}, "
            f"{span_of(brief, row['first'], row['last'])}."
        )
        if name in clear and "under a year" in clear[name].message:
            headline = f"{clear[name].message.partition(': under a year')[0]}."
        drift = "A series that only wanders can drift as far, so it need not go on."
        message = clear[name].message if name in clear else f"{headline} {drift}"
        size = 0.5 * is_series + steadiness + interest_in(screen, name) - 0.8 * bool(told)
        # Of many columns that drift, only one that may be the outcome is news.
        if screen.standing(name) < (0.6 if told else 0.25):
            size = FILLER
        told.append(name)
        yield Lead(
            Finding("trend", "note", message, (name, str(brief.time))),
            command,
            partial(_chart, lines, name, seasons=False),
            BENEATH if steadiness < _SIZEABLE else size,
            headline,
            f"{phrases.estimate('Trend', row, 'trend')}, allowing for autocorrelation.",
        )


def _steadiness(brief: Brief, name: str, *, is_seasonal: bool) -> float:
    """The size of its correlation with time. Seasons would hide it, so they go by the year."""
    plain = abs(with_time(brief, name))
    if not is_seasonal:
        return plain
    years = times_of(brief, brief.sample).values // 1
    path = Path.of(years, brief.sample[name].values, brief.weights)
    whole_years = np.column_stack([path.times, path.values])[1:-1]
    return abs(float(correlations(whole_years)[0][0, 1])) if len(whole_years) > 6 else plain


def _seasons(screen: Screen, lines: Timeline, command: str) -> Iterator[Lead]:
    brief = screen.brief
    found = [each for each in lines.findings if each.code == "seasonal"]
    found.sort(key=lambda each: -screen.outcomes[each.columns[0]])
    for finding in found:
        name = finding.columns[0]
        effects = lines.seasons.filter(pl.col("column") == name).drop_nulls("effect").sort("effect")
        high, low = (MONTHS[effects["month"][at] - 1] for at in (-1, 0))
        if effects.height == 4 and all(month % 3 == 1 for month in effects["month"]):
            high, low = (f"quarter {effects['month'][at] // 3 + 1}" for at in (-1, 0))
            told = f"'{name}' is highest in {high} and lowest in {low}, so compare like quarters."
            finding = replace(finding, message=told)
        is_central = screen.standing(name) > 0.3 and brief.structure.shape != "flat"
        is_central |= name == screen.focus
        row = lines.trends.filter(pl.col("column") == name).row(0, named=True)
        yield Lead(
            replace(finding, columns=(name, str(brief.time))),
            command,
            partial(_chart, lines, name, seasons=True),
            1 + interest_in(screen, name) if is_central else BENEATH,
            f"'{name}' has a season: highest in {high} and lowest in {low}, about "
            f"{phrases.amount(row['seasonal_range'])} apart.",
            f"Test of months about the trend, {format_p_value(row['seasonal_p_value'])}.",
        )


def _chart(lines: Timeline, column: str, seasons: bool) -> Chart:
    return list(lines.charts_of(column, _POINTS))[-1 if seasons else 0]
