"""A result laid out for reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

from ogive.findings import Finding
from ogive.results.grid import TextGrid
from ogive.results.layout import SectionLayout
from ogive.results.style import Style
from ogive.results.thumbnail import Thumbnail

if TYPE_CHECKING:
    from ogive.plots.spec import Chart

_MOST_FINDINGS = 30


@dataclass(frozen=True)
class Section:
    """A titled table. Its printed form follows from the standard names of the frame's columns.

    `estimate ci_low ci_high` share a cell, and so does any `X X_low X_high`. `p_value` and
    `p_adjusted` print as '< .001'. A Boolean column `reference` is not printed: its true rows
    read 'reference' in the estimate's cell. Text is printed as it stands.
    """

    title: str
    table: pl.DataFrame
    key_columns: Sequence[str] = ()
    partial: bool = False
    """Whether these are only the first rows of a longer table."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Printed headings, by column. A column that is named by a user's label maps to itself."""
    notes: Sequence[str] = ()
    """Footnotes."""
    spans: Mapping[str, str] = field(default_factory=dict)
    """A further heading over each of these columns. Neighbours with the same one share it."""
    row_groups: str | None = None
    """A column that is printed as bold labels, each over its indented rows. Null is no label.

    A Boolean column only says which rows are indented.
    """
    figures: Sequence[str] = ()
    """Columns of ready-made text, such as '12 (40%)', that are aligned as numbers are."""
    level: float | None = None
    """The level of the intervals; by default, that in the document's conventions."""
    style: Style = field(default_factory=Style)

    def grid(self, most_rows: int, undefined: str = "-", *, keep_names: bool = False) -> TextGrid:
        """With `keep_names`, columns keep their names, and their descriptions are footnotes."""
        return SectionLayout(self, most_rows, undefined, keep_names).grid()


@dataclass(frozen=True)
class Highlight:
    """A finding that leads a report, with its evidence."""

    finding: Finding
    chart: "Chart | None" = None
    command: str = ""
    headline: str = ""
    """One short sentence with the direction and size. Without one, the finding's message leads."""
    evidence: str = ""
    """The statistic behind it, shown beneath the chart."""


@dataclass(frozen=True)
class Document:
    title: str
    conventions: Mapping[str, Any]
    sentences: Sequence[str]
    sections: Sequence[Section]
    findings: Sequence[Finding]
    charts: Sequence["Chart"] = ()
    parts: Sequence["Document"] = ()
    """Further documents under headings of their own, as in a report."""
    highlights: Sequence[Highlight] = ()
    command: str = ""
    """The command that reproduces this part."""
    thumbnail: Thumbnail | None = None
    """For a part about one column. A page shows this, and opens the rest on request."""

    def __post_init__(self) -> None:
        if isinstance(level := self.conventions.get("level"), float):
            stated = [replace(each, level=each.level or level) for each in self.sections]
            object.__setattr__(self, "sections", stated)

    def styled(self, style: Style) -> "Document":
        """With this style in every table, here and in the parts."""
        return replace(
            self,
            sections=[replace(each, style=each.style.updated(style)) for each in self.sections],
            parts=[part.styled(style) for part in self.parts],
        )

    def for_reader(self, style: Style, *, keep_names: bool = False) -> "Document":
        """Styled, with the reader's words in titles and charts, and their syntax in advice."""

        def advised(finding: Finding) -> Finding:
            return replace(finding, message=style.advice(finding.message))

        def highlighted(each: Highlight) -> Highlight:
            return replace(
                each,
                finding=advised(each.finding),
                chart=each.chart and style.chart(each.chart),
                headline=style.advice(each.headline),
                evidence=style.advice(each.evidence),
            )

        # A page finds a column's part by its title, which is the column's name.
        keeps_title = keep_names or self.thumbnail is not None
        return replace(
            replace(self, parts=()).styled(style),
            title=self.title if keeps_title else style.title(self.title),
            sentences=list(map(style.advice, self.sentences)),
            findings=list(map(advised, self.findings)),
            charts=list(map(style.chart, self.charts)),
            highlights=list(map(highlighted, self.highlights)),
            parts=[part.for_reader(style, keep_names=keep_names) for part in self.parts],
        )

    def showing(self, charts: Sequence["Chart"]) -> "Document":
        """With these charts and no others."""
        return replace(
            self,
            charts=charts,
            highlights=[replace(each, chart=None) for each in self.highlights],
            parts=[part.showing([]) for part in self.parts],
        )

    @property
    def subtitle(self) -> str:
        """The conventions in one line."""
        return in_one_line(self.conventions)

    def leading_findings(self) -> tuple[list[Finding], str]:
        """Those that a short form has room for, warnings first, and a sentence on any others."""
        findings = sorted(self.findings, key=lambda finding: finding.severity != "warning")
        more = len(findings) - _MOST_FINDINGS
        others = f"{more:,} more findings are in the JSON and HTML forms." if more > 0 else ""
        return findings[:_MOST_FINDINGS], others


def in_one_line(conventions: Mapping[str, Any]) -> str:
    return "; ".join(
        f"{name.replace('_', ' ')}: {_phrase(value)}"
        for name, value in conventions.items()
        if value is not None
    )


def _phrase(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_phrase, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{name} in {_phrase(each)}" for name, each in value.items())
    return f"{value:g}" if isinstance(value, float) else str(value)
