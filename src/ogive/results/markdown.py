"""Renders a document as Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Iterator

from ogive.findings import Finding
from ogive.results.document import Document
from ogive.results.grid import TextGrid
from ogive.results.terminal import printable

_MOST_ROWS = 10_000
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")
_FIGURES = re.compile(r"(?:[<>] )?[-+\d.,e ]*(?:\[[-+\d.,e ]*\])?")


def to_markdown(document: Document) -> str:
    return "\n\n".join(filter(None, _blocks(document, 1))) + "\n"


def escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _table(grid: TextGrid) -> Iterator[str]:
    """Markdown has one row of headings, so a spanning one leads each of its columns' own."""
    pairs = zip(grid.over, grid.header, strict=True)
    yield _row(escaped(": ".join(filter(None, pair))) for pair in pairs)
    yield _row("---:" if numeric else "---" for numeric in grid.numeric)
    for role, row in zip(grid.roles, grid.rows, strict=True):
        first, *rest = map(_cell, row)
        marked = {"label": f"**{first.strip()}**", "indented": f"&emsp;{first}"}
        yield _row([marked.get(role, first), *rest])


def _cell(text: str) -> str:
    """Figures and intervals hold no markup, and stay readable in the source."""
    return text if _FIGURES.fullmatch(text) else escaped(text)


def _finding(finding: Finding) -> str:
    return f"**{finding.severity}** `{finding.code}`: {escaped(finding.message)}"


def _command(command: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", command))])
    return f"{fence}\n{printable(command)}\n{fence}" if command else ""


def _blocks(document: Document, level: int) -> Iterator[str]:
    yield f"{'#' * level} {escaped(document.title)}"
    yield escaped(document.subtitle)
    yield escaped(" ".join(document.sentences))
    for rank, highlight in enumerate(document.highlights, 1):
        yield f"**{rank}.** {_finding(highlight.finding)}"
        if highlight.evidence:
            yield escaped(highlight.evidence)
        yield _command(highlight.command)
    for section in document.sections:
        grid = section.grid(_MOST_ROWS)
        yield f"{'#' * (level + 1)} {escaped(section.title)}" if section.title else ""
        yield "\n".join(_table(grid))
        yield from map(escaped, grid.footnotes)
    yield "\n".join(f"- {_finding(finding)}" for finding in document.findings)
    yield _command(document.command)
    for part in document.parts:
        yield from _blocks(part, level + 1)
