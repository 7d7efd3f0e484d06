"""Renders a document as Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Iterator

from ogive.findings import Finding
from ogive.results.document import Document
from ogive.results.terminal import printable

_MOST_ROWS = 10_000
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])")


def to_markdown(document: Document) -> str:
    return "\n\n".join(filter(None, _blocks(document, 1))) + "\n"


def escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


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
        yield _command(highlight.command)
    for section in document.sections:
        grid = section.grid(_MOST_ROWS)
        yield f"{'#' * (level + 1)} {escaped(section.title)}" if section.title else ""
        rule = _row("---:" if numeric else "---" for numeric in grid.numeric)
        body = (_row(map(escaped, row)) for row in grid.rows)
        yield "\n".join([_row(map(escaped, grid.header)), rule, *body])
        yield grid.footnote
    yield "\n".join(f"- {_finding(finding)}" for finding in document.findings)
    yield _command(document.command)
    for part in document.parts:
        yield from _blocks(part, level + 1)
