"""What a Word or LaTeX file holds, in order: headings, paragraphs, tables and figures."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ogive.findings import Finding
from ogive.plots.spec import Chart
from ogive.results.document import Document, in_one_line
from ogive.results.grid import TextGrid, figure_lines, name_and_size
from ogive.results.style import Style
from ogive.results.terminal import display_width

TEXT_WIDTH = 453
"""In points: an A4 page with margins of 25 mm, which also fits on a Letter page."""
PADDING = 9
SYMBOLS = ("p", "n", "r", "t", "z", "F", "df")
"""Headings that are set in italics."""
_CHARACTER = 4.8
"""The points that a character of a table takes, on average."""
_MOST_ROWS = 1000
_MOST_QUOTED = 12
_WIDEST_TEXT = 34
_NARROWEST_TEXT = 20
_WIDEST_KEYS = 54
_WIDEST_HEADING = 11
_PREPARATION = ("joined", "reshaped", "derived")
"""The conventions that say how the rows were made, which is no part of a table's note."""


@dataclass(frozen=True)
class Entry:
    """One result of a manuscript."""

    document: Document
    apa: Sequence[str]
    methods: str
    style: Style


@dataclass(frozen=True)
class Heading:
    text: str
    level: int


@dataclass(frozen=True)
class Paragraph:
    text: str
    lead: str = ""
    """A word that opens it, in italics."""
    quotes_statistics: bool = False


@dataclass(frozen=True)
class TablePart:
    """Those columns of a table that fit across a page, with their widths in points."""

    grid: TextGrid
    widths: list[float]

    def heading_lines(self, at: int) -> list[str]:
        room = round((self.widths[at] - PADDING) / _CHARACTER)
        name, *size = name_and_size(self.grid.header[at])
        return [*textwrap.wrap(name, max(room, 1), break_on_hyphens=False), *size] or [""]

    def cell_lines(self, text: str, at: int) -> list[str]:
        """Figures that are too wide for their column break before their brackets."""
        return figure_lines(text) if self.grid.numeric[at] and self.overflows(text, at) else [text]

    @property
    def lines(self) -> int:
        """About how many lines its rows take, once their text has wrapped."""
        rooms = [round((width - PADDING) / _CHARACTER) or 1 for width in self.widths]
        return sum(
            max(math.ceil(len(text) / room) or 1 for text, room in zip(row, rooms, strict=True))
            for row in self.grid.rows
        )

    def wraps(self, at: int) -> bool:
        return any(self.overflows(text, at) for text in self.grid.columns[at])

    def overflows(self, text: str, at: int) -> bool:
        return display_width(text) * _CHARACTER + PADDING > self.widths[at] + 1


@dataclass(frozen=True)
class Exhibit:
    """A table under its caption."""

    caption: str
    panels: list[TablePart]
    notes: list[Paragraph]


Block = Heading | Paragraph | Exhibit | Chart


def blocks(entries: Sequence[Entry]) -> Iterator[Block]:
    earlier_steps = ""
    for entry in entries:
        is_new = entry.methods and entry.methods not in entry.document.sentences
        said = [Paragraph(entry.methods, "Method.")] if is_new else []
        steps = in_one_line({name: entry.document.conventions.get(name) for name in _PREPARATION})
        if steps and steps != earlier_steps:
            said.insert(0, Paragraph(_as_sentence(steps), "Data."))
        earlier_steps = steps
        if len(entry.apa) <= _MOST_QUOTED:
            said += [
                Paragraph(line, quotes_statistics=True)
                for line in entry.apa
                if line not in entry.document.sentences
            ]
        yield from _blocks(entry.document, entry.style, 1, said)


def _blocks(
    document: Document, style: Style, level: int, said: Sequence[Paragraph] = ()
) -> Iterator[Block]:
    if title := style.label(document.title) if document.thumbnail else document.title:
        yield Heading(title, level)
    if document.sentences:
        yield Paragraph(" ".join(document.sentences))
    yield from said
    for highlight in document.highlights:
        yield _finding(highlight.finding)
        if highlight.chart:
            yield highlight.chart

    shown, others = document.leading_findings()
    stated = in_one_line({k: v for k, v in document.conventions.items() if k not in _PREPARATION})
    notes = [Paragraph(_as_sentence(stated), "Note.")] if stated else []
    # A warning stays under the table that it qualifies, wherever that is copied to.
    notes += [_finding(each) for each in shown if each.severity == "warning"]
    for section in document.sections:
        grid = section.grid(_MOST_ROWS, "–")
        caption = ": ".join(filter(None, [title, section.title]))
        yield Exhibit(caption, _panels(grid), [*map(Paragraph, grid.footnotes), *notes])
        notes = []
    yield from notes
    yield from (_finding(each) for each in shown if each.severity != "warning")
    if others:
        yield Paragraph(others)
    yield from document.charts
    for part in document.parts:
        yield from _blocks(part, style, level + 1)


def _finding(finding: Finding) -> Paragraph:
    return Paragraph(finding.message, f"{finding.severity.capitalize()}.")


def _as_sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."


def _panels(grid: TextGrid) -> list[TablePart]:
    """Figures take two lines, such as an estimate over its interval, if that saves a split."""
    parts = _fitted(grid, stacked=False)
    stacked = _fitted(grid, stacked=True) if len(parts) > 1 else parts
    return stacked if len(stacked) == 1 else parts


def _fitted(grid: TextGrid, stacked: bool) -> list[TablePart]:
    sizes = []
    for at, (heading, cells) in enumerate(zip(grid.header, grid.columns, strict=True)):
        if stacked and grid.numeric[at]:
            cells = [line for text in cells for line in figure_lines(text)]
        body = max(map(display_width, cells), default=0)
        body += 2 if at == 0 and "indented" in grid.roles else 0
        name, *group_size = name_and_size(heading)
        words = max(map(display_width, [*name.split(), *group_size]), default=0)
        words += 1 if name.isupper() and len(name) > 2 else 0  # Capitals are wide.
        size = max(body, words + 1, min(display_width(name) + 1, _WIDEST_HEADING))
        sizes.append(min(size, max(body, _WIDEST_TEXT) if grid.numeric[at] else _WIDEST_TEXT))
    while sum(keys := sizes[: grid.keys]) > _WIDEST_KEYS and max(keys) > 6:
        sizes[keys.index(max(keys))] -= 1
    sizes = _wrapped_to_fit(sizes, grid.numeric)
    widths = [size * _CHARACTER + PADDING for size in sizes]
    return [
        TablePart(grid.select(panel), [widths[at] for at in panel])
        for panel in grid.panels(widths, TEXT_WIDTH)
        if panel
    ]


def _wrapped_to_fit(sizes: list[int], numeric: list[bool]) -> list[int]:
    """Narrower columns of text, if that saves splitting the table."""
    room = (TEXT_WIDTH - PADDING * len(sizes)) / _CHARACTER
    for most in range(_WIDEST_TEXT, _NARROWEST_TEXT - 1, -1):
        pairs = zip(sizes, numeric, strict=True)
        narrowed = [size if is_number else min(size, most) for size, is_number in pairs]
        if sum(narrowed) <= room:
            return narrowed
    return sizes
