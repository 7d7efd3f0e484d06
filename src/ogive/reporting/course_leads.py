"""Tells the course of a series that no straight line suits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ogive.descriptive.describe import describe
from ogive.descriptive.timeline import timeline
from ogive.findings import Finding
from ogive.formatting import format_percent, quoted
from ogive.models.linear.regress import regress
from ogive.plots.effect_chart import effect_lines
from ogive.plots.point_charts import Axes
from ogive.plots.spec import BLUE, PALETTE, Chart
from ogive.reporting import phrases
from ogive.reporting.brief import Brief, written
from ogive.reporting.clock import clock_of, has_dates, in_years, moment, per_time, span_of, times_of
from ogive.reporting.courses import Path
from ogive.reporting.leads import FILLER, Lead, confirmed
from ogive.reporting.pictures import binned_means
from ogive.reporting.screen import correlations, with_time
from ogive.structure.glimpse import SeenColumn
from ogive.table.names import unused

_POINTS = 2000
_STEADY = 0.7  # A correlation with time.
_WANDERS = "A series that only wanders can move as far, so it need not go on."


def _path(brief: Brief, name: str) -> Path:
    return Path.of(_times(brief).values, brief.sample[name].values, brief.weights)


def course_over_time(
    brief: Brief, name: str, chart: Callable[[], Chart], *, is_seasonal: bool
) -> Lead | None:
    """None if a line suits it, or nothing does."""
    path = _path(brief, name)
    if path.course == "cycle" and _is_told(brief, path, is_seasonal):
        return None
    tell = {"growth": _growth, "step": _step, "arc": _arc, "cycle": _cycle}.get(path.course)
    lead = tell(brief, name, path) if tell else None
    return replace(lead, chart=chart) if lead else None


def _is_told(brief: Brief, path: Path, is_seasonal: bool) -> bool:
    """Whether its cycle is a year, a week or a day, which have findings of their own."""
    return is_seasonal or (has_dates(brief) and round(365.25 * (path.period or 0)) in (1, 7))


def _lead(code: str, name: str, headline: str, detail: str, evidence: str, command: str) -> Lead:
    return Lead.told(code, [name], headline, detail=detail, evidence=evidence, command=command)


def _has_every_row(brief: Brief, name: str, path: Path) -> bool:
    """If not, the sample may lack the values that would be quoted."""
    return len(path.times) == round(brief.present[name] * brief.rows.size)


def _growth(brief: Brief, name: str, path: Path) -> Lead | None:
    derive, clock = clock_of(brief)
    logs = unused("logarithm", brief.table.schema)
    lines, command = brief.run(
        timeline, clock, logs, derive=derive | {logs: f"log({written(name)})"}
    )
    row = lines.trends.row(0, named=True)
    if not row["trend"]:
        return None
    headline = (
        f"'{name}' {'grows' if row['trend'] > 0 else 'shrinks'} by about "
        f"{per_time(brief, row['trend'], in_logs=True)}, "
        f"{span_of(brief, row['first'], row['last'])}."
    )
    detail = "It changes by a steadier share than amount, so its logarithm is followed."
    evidence = phrases.estimate("Trend of the logarithm", row, "trend")
    return _lead("trend", name, headline, detail, f"{evidence}.", command())


def _when(brief: Brief, time: float, is_exact: bool = False) -> str:
    said = moment(brief, time, is_exact)
    if brief.structure.is_dated:
        return f"on {said}" if "-" in said[1:] else f"in {said}"
    return f"when '{brief.time}' is {said}"


def _step(brief: Brief, name: str, path: Path) -> Lead:
    derive, clock = in_years(brief)
    flag = unused("is_after", brief.table.schema)
    between = path.times[path.step - 1 : path.step + 1].mean()
    derive |= {flag: f"{written(clock)} > {between:.10g}"}
    found, command = brief.run(describe, name, by=flag, derive=derive)
    means = found.numbers["mean"].head(2).to_list()
    before, after = phrases.amounts_apart(*means)
    headline = (
        f"'{name}' steps {'up' if means[1] > means[0] else 'down'} "
        f"{_when(brief, path.times[path.step])}: from {before} on average to {after}."
    )
    detail = "That is the one change of level that fits best."
    return _lead("course", name, headline, detail, f"Means {before} and {after}.", command())


def _arc(brief: Brief, name: str, path: Path) -> Lead:
    headline = f"'{name}' {_arc_in_words(path, _when(brief, path.times[path.turn]))}."
    return _lead("course", name, headline, _WANDERS, "", _timeline_command(brief, name))


def _timeline_command(brief: Brief, *names: str) -> str:
    derive, clock = clock_of(brief)
    return brief.command("timeline", clock, *names, derive=[f"{k}={v}" for k, v in derive.items()])


def breaks(
    brief: Brief, name: str, chart: Callable[[], Chart], *, is_seasonal: bool, has_trend: bool
) -> Iterator[Lead]:
    """A cycle about a trend, a setback to one, and a stray value."""
    path = _path(brief, name)
    if path.course != "cycle" and not _is_told(brief, path, is_seasonal) and path.period:
        cycle = confirmed(partial(_cycle, brief, name, path))
        yield from [replace(cycle, chart=chart, size=1.0)] if cycle else []
    headlines = []
    if not _has_every_row(brief, name, path):
        return
    if (at := path.stray) is not None:
        before, own, after = map(phrases.amount, path.values[at - 1 : at + 2])
        headlines.append(
            f"One value of '{name}' stands apart: {own} {_when(brief, path.times[at], True)}, "
            "between "
            f"{before} and {after}."
        )
    is_cyclic = is_seasonal or path.period is not None
    if has_trend and not is_cyclic and path.setback:
        first, last = (path.values[each] for each in path.setback)
        start, end = phrases.amounts_apart(*map(float, (f"{first:.3g}", f"{last:.3g}")))
        times = [_when(brief, path.times[each]) for each in path.setback]
        headlines.append(
            f"Against its trend, '{name}' {phrases.rises(last - first)} from {start} {times[0]} "
            f"to {end} {times[1]}."
        )
    for headline in headlines:
        lead = _lead("course", name, headline, "", "", _timeline_command(brief, name))
        yield replace(lead, chart=chart, size=0.9)


def _arc_in_words(path: Path, when: str) -> str:
    start, turn, end = map(phrases.amount, path.values[[0, path.turn, -1]])
    if path.steadied[path.turn] == path.steadied.max():
        return f"rises from {start} to a peak of {turn} {when}, then falls to {end}"
    return f"falls from {start} to a low of {turn} {when}, then rises to {end}"


def _cycle(brief: Brief, name: str, path: Path) -> Lead:
    assert path.period is not None
    derive, clock = in_years(brief)
    angle = f"2 * pi * {written(clock)} / {path.period:.5g}"
    formula = f"{written(name)} ~ {written(clock)} + sin({angle}) + cos({angle})"
    model, command = brief.run(regress, formula, derive=derive)
    length = f"{path.period:.2g} in '{brief.time}'"
    if brief.structure.is_dated:
        is_short = path.period < 0.9
        length = f"{path.period * 365.25:.3g} days" if is_short else f"{path.period:.2g} years"
    share = model.fit["r_squared"]
    return _lead(
        "course",
        name,
        f"'{name}' rises and falls in a cycle of about {length}.",
        f"A wave of that length about a line accounts for {format_percent(share, 0)} of it.",
        f"The periodogram's highest peak; R² {share:.3f}.",
        command(),
    )


def _is_level(path: Path) -> bool:
    ranks = SeenColumn(pl.Series(path.values)).ranks
    return bool(abs(correlations(np.column_stack([path.times, ranks]))[0][0, 1]) < 0.3)


def _range_in_words(path: Path, low: str, high: str) -> str:
    if _is_level(path):
        return f"moves between {low} and {high}, with no clear trend"
    early, late = (np.median(each) for each in np.array_split(path.values, 4)[::3])
    start, end = phrases.amounts_apart(*(float(f"{each:.3g}") for each in (early, late)))
    return f"is typically {start} in the first quarter of the series, and {end} in the last"


def extremes(brief: Brief, name: str, chart: Callable[[], Chart]) -> Lead:
    """For a series with no course to tell: when it was highest and lowest."""
    path = _path(brief, name)
    summary, command = brief.run(describe, name)
    low, high = phrases.amounts_apart(*summary.numbers.select("min", "max").row(0))
    headline = f"'{name}' {_range_in_words(path, low, high)}."
    if _is_level(path) and _has_every_row(brief, name, path):
        ends = path.times[[path.values.argmax(), path.values.argmin()]]
        top, bottom = (_when(brief, each, True) for each in ends)
        headline = (
            f"'{name}' has no steady trend: it is highest {top} ({high}) and lowest {bottom} "
            f"({low})."
        )
    return replace(_lead("range", name, headline, "", "", command()), chart=chart)


def other_trends(brief: Brief, names: Sequence[str]) -> Lead | None:
    """Which of these series drift steadily, and which way."""
    drifts = {name: with_time(brief, name) for name in names}
    steady = [n for n in names if abs(drifts[n]) > _STEADY and _lasts(brief, n, drifts[n])]
    steady = steady[: len(PALETTE)]
    if len(steady) < 2:
        return None
    sides = []
    for verb, sign in (("rise", 1), ("fall", -1)):
        if own := [name for name in steady if sign * drifts[name] > 0]:
            sides.append(f"{quoted(own, len(PALETTE))} {verb if own[1:] else f'{verb}s'}")
    headline = f"Over the same time, {', and '.join(sides)}."
    command = (
        _timeline_command(brief, *steady) if brief.has_clock else brief.command("describe", *steady)
    )
    detail = "Series that drift go together in their levels, whether or not they are related."
    finding = Finding("trends", "note", f"{headline} {detail}", tuple(steady))
    return Lead(finding, command, partial(_together, brief, steady), 0.1, headline)


def _lasts(brief: Brief, name: str, drift: float) -> bool:
    """Whether it ends near where its drift has taken it."""
    up = _path(brief, name).smoothed[1] * np.sign(drift)
    return bool(up.max() - up[-1] < 0.2 * np.ptp(up))


def _times(brief: Brief) -> SeenColumn:
    """The sample's, or its row numbers if there is no clock."""
    if brief.has_clock:
        return times_of(brief, brief.sample)
    return SeenColumn(pl.Series(brief.row_numbers + 1))


def _together(brief: Brief, names: Sequence[str]) -> Chart:
    times = _times(brief)
    parts = []
    for name in names:
        values = brief.sample[name].values
        scores = (values - np.nanmean(values)) / np.nanstd(values)
        means = binned_means(times, scores, brief.weights)
        parts.append(means.with_columns(ci_low="estimate", ci_high="estimate", line=pl.lit(name)))
    across = str(brief.time) if brief.has_clock else "row"
    spec = effect_lines(pl.concat(parts), across, "SDs from its own mean", "column")
    return Chart("The series, on one scale", spec, "The series, on one scale.", "trends")


def course_by_row(brief: Brief, name: str) -> Lead:
    """For a series with no clock."""
    path = _path(brief, name)
    summary, command = brief.run(describe, name)
    low, high = phrases.amounts_apart(*summary.numbers.select("min", "max").row(0))
    start, end = path.values[[0, -1]] if len(path.times) > 1 else (0, 0)
    words = _range_in_words(path, low, high)
    if path.course == "arc":
        words = _arc_in_words(path, f"at row {path.times[path.turn]:,.0f}")
    elif path.course == "cycle":
        words = f"rises and falls in a cycle of about {path.period:.3g} rows"
    elif path.course != "none" and (end - start) * np.subtract(*path.smoothed[1][[-1, 0]]) > 0:
        words = (
            f"{phrases.rises(end - start)} down the rows, from {phrases.amount(start)} to "
            f"{phrases.amount(end)}"
        )
    headline = f"'{name}' {words}."
    stride = len(path.times) // _POINTS + 1
    axes = Axes("row", name)
    points = pl.DataFrame({"x": path.times, "y": path.values}).gather_every(stride)
    cut = f" ({points.height:,} of its rows)" if points.height < summary.numbers["n"][0] else ""
    spec = axes.view(axes.line(points, color=BLUE, strokeWidth=1.2))
    detail = "Neighbouring rows are alike, so they are not independent."
    if path.course != "cycle" and path.period:
        headline = f"{headline[:-1]}, with a cycle of about {path.period:.3g} rows."
    lead = _lead("course", name, headline, detail, "", command())
    size = FILLER if path.course == "none" and not path.period else 1.2
    return replace(lead, chart=Chart(f"{name} by row{cut}", spec, headline), size=size)
