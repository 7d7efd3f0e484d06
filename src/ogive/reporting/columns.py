"""The report's section with each column's centre, spread, shape and peaks."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from ogive.descriptive.bin_table import Histogram, position
from ogive.descriptive.describe import Description, describe
from ogive.descriptive.histogram import histograms
from ogive.descriptive.mixture import UNEXPLAINED, several_peaks
from ogive.engine.statistics import Request
from ogive.findings import Finding
from ogive.formatting import format_percent, listed, pluralize
from ogive.plots.spec import Chart
from ogive.reporting.brief import PEAKS_RATE, Brief
from ogive.reporting.leads import Lead, Topic, each_column, main_chart
from ogive.results.document import Document, Section
from ogive.results.thumbnail import Thumbnail
from ogive.table.columns import pick
from ogive.table.kinds import NUMBER_KINDS

_MOST_GROUPS = 30
_MOST_DRAWN = 500
_THUMBNAIL_LEVELS = 3
_FEWEST_FOR_SHAPE = 6  # Distinct values. A column of fewer is a set of codes or a rare event.


@dataclass
class ColumnOverview:
    """What has been gathered about one column."""

    thumbnail: Thumbnail
    sentences: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    charts: list[Chart] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)


def columns(brief: Brief) -> tuple[Topic, dict[str, Chart]]:
    """The section, and each column's main chart."""
    table = brief.table
    names = brief.rows.unused_columns()
    profiles = {name: ColumnOverview(_bare_thumbnail(brief, name)) for name in names}
    shown = [name for name in names if not brief.is_private(name) and brief.present[name]]
    numbers = [name for name in shown if table.kind(name) in NUMBER_KINDS]
    others = [name for name in shown if name not in numbers]
    leads: list[Lead] = []
    steps = [
        ("the histogram", partial(_add_histograms, brief, profiles, leads), numbers),
        ("the peaks", partial(_add_peaks, brief, profiles, leads), brief.numbers),
        ("the summary", partial(_add_summaries, brief, profiles, False), others),
    ]
    if brief.by:
        compared = [name for name in shown if name not in brief.by]
        steps.append(("the groups", partial(_add_summaries, brief, profiles, True), compared))
    for what, step, which in steps:
        for note in each_column(what, step, which)[1]:
            profiles[note.columns[0]].findings.append(note)
            leads.append(Lead(note, ""))
    parts = [_part(brief, name, profile) for name, profile in profiles.items()]
    drawn = {name: profile.charts[0] for name, profile in profiles.items() if profile.charts}
    stated = Request.of(brief.rows, None, 1, 0.1, None, None).conventions
    boxed = bool(brief.by) and any(name not in brief.by for name in numbers)
    key = ["A box spans the middle half, with the median as a tick and the mean as a diamond."]
    return Topic(Document("Columns", stated, key * boxed, [], [], parts=parts), leads), drawn


def _bare_thumbnail(brief: Brief, name: str) -> Thumbnail:
    distinct = pluralize(brief.distinct[name], "distinct value")
    return Thumbnail(brief.table.kind(name), 1 - brief.present[name], distinct)


def _part(brief: Brief, name: str, profile: ColumnOverview) -> Document:
    kind = brief.table.kind(name)
    missing = 1 - brief.present[name]
    facts = [kind, pluralize(brief.distinct[name], "distinct value")]
    if missing > 0:
        facts.append(f"{format_percent(missing)} missing")
    sentences = [f"{', '.join(facts).capitalize()}.", *profile.sentences]
    if brief.is_private(name):
        sentences.append("Its values are not shown.")
    by = [] if name in brief.by else brief.by
    command = brief.command("describe", name, by=by, **({"overall": True} if by else {}))
    return Document(
        name,
        {},
        sentences,
        profile.sections,
        profile.findings,
        profile.charts,
        command=command if profile.sections else "",
        thumbnail=profile.thumbnail,
    )


def _add_histograms(
    brief: Brief, profiles: dict[str, ColumnOverview], leads: list[Lead], names: list[str]
) -> None:
    found = histograms(brief.rows, names)
    # In a very wide table, the columns that no search takes keep only their small charts.
    is_wide = len(brief.numbers) > _MOST_DRAWN
    drawn = {
        name: replace(chart, title="Distribution")
        for name, each in found.items()
        if (not is_wide or name in brief.searched) and (chart := each.bar_chart())
    }
    for name, histogram in found.items():
        profile = profiles[name]
        profile.sentences += histogram.sentences()[:2]
        profile.charts += [drawn[name]] if name in drawn else []
        profile.thumbnail = _with_bins(profile.thumbnail, histogram)
        kept = [each for each in histogram.statistics.columns if not each.startswith("modal_")]
        summary = pick(histogram.statistics, kept)
        profile.sections += [Section("Summary", summary)] if not brief.by else []
        for finding in histogram.findings:
            if finding.code == "skewed" and brief.distinct[name] >= _FEWEST_FOR_SHAPE:
                profile.findings.append(finding)
                chart = replace(drawn[name], title=name) if name in drawn else None
                leads.append(Lead(finding, brief.command("histogram", name), chart))


def _with_bins(thumbnail: Thumbnail, histogram: Histogram) -> Thumbnail:
    summary = histogram.summary

    def written(statistic: str) -> str:
        return position(summary[statistic], summary["sd"] or 0)

    return replace(
        thumbnail,
        summary=f"median {written('median')}",
        bins=histogram.bins,
        ends=(written("min"), written("max")),
    )


def _add_peaks(
    brief: Brief, profiles: dict[str, ColumnOverview], leads: list[Lead], names: list[str]
) -> None:
    significance = float(f"{PEAKS_RATE / len(brief.numbers):.2g}")
    for name, mixture in several_peaks(brief.rows, names, significance).items():
        command = brief.command("mixture", name, significance=significance)
        cause = mixture.explained_by[0]
        # A few whole numbers may be codes, and then their peaks mean nothing.
        if cause is None and brief.table.kind(name) == "discrete":
            continue
        for finding in (f for f in mixture.findings if f.code == "multimodal"):
            if cause is None and brief.time not in (None, name):
                causes = (
                    "No column of labels explains them: they may come from seasons or another "
                    f"change over '{brief.time}', or from an unrecorded grouping."
                )
                finding = replace(finding, message=finding.message.replace(UNEXPLAINED, causes))
            profiles[name].findings.append(finding)
            chart = partial(main_chart, mixture)  # It takes passes over the rows.
            leads.append(Lead(finding, command, chart, 1 if cause else -1))


def _add_summaries(
    brief: Brief, profiles: dict[str, ColumnOverview], grouped: bool, names: list[str]
) -> None:
    by = brief.by if grouped else None
    summary = describe(brief.table, names, by=by, overall=grouped, **brief.weighting)
    title = f"By {listed(brief.by)}" if grouped else "Summary"
    charts = dict(summary.column_charts())
    tables = [(title, summary.numbers), (title, summary.dates)]
    tables += [] if grouped else [("Levels", summary.common_levels)]
    for heading, frame in tables:
        for name, rows in _by_column(frame):
            profiles[name].sections.append(_section(heading, rows, len(by or ())))
    for name, chart in charts.items():
        cut = chart.title.removeprefix(name)
        profiles[name].charts.append(replace(chart, title=(title if grouped else "Shares") + cut))
    if not grouped:
        _add_thumbnails(brief, profiles, summary)


def _add_thumbnails(
    brief: Brief, profiles: dict[str, ColumnOverview], summary: Description
) -> None:
    commonest = summary.levels.sort("percent", descending=True, maintain_order=True)
    top = commonest.group_by("column").agg(pl.col("level", "percent").head(_THUMBNAIL_LEVELS))
    for name, levels, percents in top.iter_rows():
        shares = {level: percent / 100 for level, percent in zip(levels, percents, strict=True)}
        count = pluralize(brief.distinct[name], "level")
        profiles[name].thumbnail = replace(profiles[name].thumbnail, summary=count, shares=shares)
    for name, rows in _by_column(summary.dates):
        ends = (str(rows["first"][0]), str(rows["last"][0]))
        profiles[name].thumbnail = replace(profiles[name].thumbnail, ends=ends)


def _by_column(frame: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    for (name,), rows in frame.partition_by("column", as_dict=True, include_key=False).items():
        yield str(name), rows


def _section(title: str, rows: pl.DataFrame, keys: int) -> Section:
    shown = rows.head(_MOST_GROUPS + 1)
    return Section(title, shown, rows.columns[:keys], partial=shown.height < rows.height)
