"""Renders a document as plain text that fits a terminal."""

import re
import sys
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from ogive.findings import Finding
from ogive.results.document import Document
from ogive.results.grid import NOTE_MARKS, Role, TextGrid, figure_lines, name_and_size

WIDTH = 80
MOST_ROWS = 200
_GAP = "  "
# Control characters and direction overrides would let a label rewrite the screen.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")
_SPELLED_OUT = str.maketrans(
    {"σ": "sigma", "≤": "<=", "≥": ">=", "−": "-", "χ": "chi", "√": "sqrt", "Δ": "delta "}
    | {mark: f"({unicodedata.normalize('NFKC', mark)})" for mark in NOTE_MARKS}
)


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def to_text(document: Document, width: int = WIDTH, most_rows: int = MOST_ROWS) -> str:
    return "\n\n".join(filter(None, _blocks(document, width, most_rows)))


def for_stdout(text: str) -> str:
    """The text as standard output can print it, which on Windows may be in a narrow code page."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not text.isascii() and not encoding.lower().startswith("utf"):
        text = text.translate(_SPELLED_OUT).encode(encoding, "backslashreplace").decode(encoding)
    return text


def line(finding: Finding) -> str:
    return printable(f"{finding.severity} ({finding.code}): {finding.message}")


def wrapped(text: str, width: int = WIDTH, indent: str = "") -> str:
    # A filler after each double-width character makes textwrap count the cells that it takes.
    text = printable(text)
    text = text if text.isascii() else "".join(c + "\0" * (display_width(c) - 1) for c in text)
    lines = textwrap.fill(
        text, width - ("\0" in text), subsequent_indent=indent, break_on_hyphens=False
    )
    return lines.replace("\0", "")


def _blocks(document: Document, width: int, most_rows: int) -> Iterator[str]:
    yield "\n".join(wrapped(text, width) for text in (document.title, document.subtitle) if text)
    yield wrapped(" ".join(document.sentences), width)
    for rank, highlight in enumerate(document.highlights, 1):
        yield wrapped(f"{rank}. {line(highlight.finding)}", width, "   ")
    for section in document.sections:
        grid = section.grid(most_rows, keep_names=True)
        heading = f"{wrapped(section.title, width)}\n" if section.title else ""
        yield heading + "\n\n".join(_panels(grid, width))
        yield "\n".join(wrapped(note, width, "  ") for note in grid.footnotes)
    findings, others = document.leading_findings()
    lines = filter(None, [*map(line, findings), others])
    yield "\n".join(wrapped(text, width, "  ") for text in lines)
    for part in document.parts:
        yield from _blocks(part, width, most_rows)


def display_width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _clipped(text: str, width: int) -> str:
    """Cut from the middle: long names tend to differ at their ends."""
    keep = min(len(text), width)
    clipped = text
    while display_width(clipped) > width:
        keep -= 1
        clipped = f"{text[: keep - keep // 2]}…{text[len(text) - keep // 2 :]}"
    return clipped


def _panels(grid: TextGrid, width: int) -> list[str]:
    """Headings, and then figures too, take two lines if that saves splitting the table."""
    panels = list(_split(grid, list(map(name_and_size, grid.header)), width))
    if len(panels) > 1:
        for compact in (grid, _stacked(grid)):
            headings = list(map(_heading_lines, compact.header, compact.columns))
            if len(fitted := list(_split(compact, headings, width))) == 1:
                return fitted
    return panels


def _heading_lines(heading: str, cells: list[str]) -> list[str]:
    """A heading that is wider than its cells breaks before a bracket, or else near its middle."""
    lines = name_and_size(heading)
    if len(lines) > 1 or display_width(heading) <= max(map(display_width, cells), default=0):
        return lines
    if len(lines := figure_lines(heading)) > 1:
        return lines
    spaces = [at for at, character in enumerate(heading) if character == " "]
    if not spaces:
        return lines
    middle = min(spaces, key=lambda at: abs(2 * at - len(heading)))
    return [heading[:middle], heading[middle + 1 :]]


def _stacked(grid: TextGrid) -> TextGrid:
    """With what follows a figure in brackets, such as its interval, on a row of its own."""
    rows: list[tuple[str, ...]] = []
    roles: list[Role] = []
    for role, cells in zip(grid.roles, grid.rows, strict=True):
        pairs = zip(cells, grid.numeric, strict=True)
        lines = [figure_lines(text) if numeric else [text] for text, numeric in pairs]
        if max(map(len, lines)) > 1 and not grid.numeric[0]:
            lines[0] = _name_lines(cells[0])
        rows += zip_longest(*lines, fillvalue="")
        roles += [role] * (len(rows) - len(roles))
    columns = [[row[at] for row in rows] for at in range(len(grid.header))]
    return replace(grid, columns=columns, roles=roles)


def _name_lines(text: str) -> list[str]:
    """A row's name breaks after its last comma, as in 'age, mean (SD)'."""
    name, comma, rest = text.rpartition(", ")
    return [f"{name},", _GAP + rest] if comma else [text]


def _split(grid: TextGrid, headings: list[list[str]], width: int) -> Iterator[str]:
    """The columns in panels that fit, each starting with the key columns."""
    depth = max(map(len, headings), default=1)
    columns = [
        [printable(cell) for cell in (*[""] * (depth - len(lines)), *lines, *cells)]
        for lines, cells in zip(headings, grid.columns, strict=True)
    ]
    for row, role in enumerate(grid.roles, depth):
        if role == "indented":
            columns[0][row] = _GAP + columns[0][row]
    widths = [max(map(display_width, column)) for column in columns]
    first = 0
    for text, count in grid.spans:
        needed = min(display_width(printable(text)), width // 2)
        widths[first] += max(needed - _span(widths[first : first + count]), 0)
        first += count
    _narrow(widths, grid, width)

    def padded(text: str, at: int) -> str:
        text = _clipped(text, widths[at])
        padding = " " * (widths[at] - display_width(text))
        return padding + text if grid.numeric[at] else text + padding

    for panel in grid.panels([each + len(_GAP) for each in widths], width + len(_GAP)):
        rows = zip(*([padded(cell, at) for cell in columns[at]] for at in panel), strict=True)
        lines = [_GAP.join(row).rstrip() for row in rows]
        lines.insert(depth, _GAP.join("-" * widths[at] for at in panel))
        yield "\n".join([*_spanning(grid.select(panel), [widths[at] for at in panel]), *lines])


def _span(widths: list[int]) -> int:
    return sum(widths) + len(_GAP) * (len(widths) - 1)


def _narrow(widths: list[int], grid: TextGrid, width: int) -> None:
    """Cut the keys, and then other text, until any one column fits beside the keys."""
    rest = range(grid.keys, len(widths))
    needs = [widths[at] if grid.numeric[at] else min(widths[at], 24) for at in rest]
    room = width - (max(needs) + len(_GAP) if needs else 0)
    while _span(keys := widths[: grid.keys]) > room and max(keys, default=0) > 3:
        widths[keys.index(max(keys))] -= 1
    left = max(width - _span(keys) - len(_GAP), 8)
    for at in rest:
        whole = max(map(len, grid.columns[at]), default=0) if grid.numeric[at] else 0
        widths[at] = min(widths[at], max(left, whole))


def _spanning(grid: TextGrid, widths: list[int]) -> list[str]:
    """The headings that span columns, over their rules."""
    texts = []
    rules = []
    first = 0
    for text, count in grid.spans:
        room = _span(widths[first : first + count])
        text = _clipped(printable(text), room)
        texts.append(text.center(room - display_width(text) + len(text)))
        rules.append(("-" if text else " ") * room)
        first += count
    return [_GAP.join(parts).rstrip() for parts in (texts, rules) if parts]
