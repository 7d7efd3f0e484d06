"""Where a file's table starts, and what its columns are called."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from ogive.errors import FileError
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.table.files.blocks import Aside
from ogive.table.files.cell_types import COMMENT, Look, column_looks
from ogive.table.files.header import ANSWER_HEADINGS, Top
from ogive.table.files.records import Record
from ogive.table.names import ROW_NAMES

HEAD_ROWS = 200


class FileLayout(NamedTuple):
    """`body` is the first line after the header, counting from 0."""

    names: list[str]
    unnamed: list[str]
    body: int
    above: list[Aside]
    looks: list[Look]
    """What most cells of each column look like."""
    wordiest: int
    """The most words in a cell of the first column."""
    findings: list[Finding]
    notes: list[Finding]
    descriptions: list[str]
    """Each column's question or full heading, where the header has more than its name."""

    def described(self, names: Sequence[str]) -> dict[str, str]:
        pairs = zip(names, self.descriptions, strict=False)
        return {name: text for name, text in pairs if text and text != name}


def find_layout(
    head: Sequence[Record], name: str, header: bool | int | None, has_row_names: bool = False
) -> FileLayout:
    """`has_row_names` says that a header one name short is R's, if the first column is unique."""
    rows = [row for row in head if not row.is_blank]
    names: Record | None
    if isinstance(header, int) and not isinstance(header, bool):
        first = next((at for at, row in enumerate(rows) if row.line == header - 1), None)
        if first is None:
            raise FileError(f"Line {header} of '{name}' is blank or absent, so it is no header.")
        top = Top(rows[first:], name)
        names = rows[first]
        start = first + 1
    else:
        top = Top(rows, name)
        names, start = top.header(header)
    body = rows[start:]
    above = [row for row in rows[:start] if row is not names]
    cells = _header_cells(names, above, body, top.width, has_row_names)
    below = [row for row in above if names and row.line > names.line]
    cells, descriptions = _with_headings(cells, below, top.stub)
    looks = top.looks
    if len(cells) != top.width:
        padded = [row._replace(cells=_padded(row.cells, len(cells))) for row in body]
        looks = column_looks(padded, len(cells))
    columns, unnamed, notes = _column_names(cells, body, has_header=names is not None)
    last_above = rows[start - 1].line if start else -1
    findings: list[Finding] = []
    if names is None and header is None:
        message = (
            f"The first row looks like data, so the columns are named "
            f"{quoted(columns, 2)}. If it is the header, set header={body[0].line + 1}."
        )
        findings.append(Finding("no_header", "note", message))
    return FileLayout(
        columns,
        unnamed,
        next((row.line for row in head if row.line > last_above), 2**62),
        [aside(row) for row in above],
        looks,
        max((len(row.first.split()) for row in body[: len(body) // 2 + 1]), default=0),
        findings,
        notes,
        descriptions,
    )


def _header_cells(
    names: Record | None, above: list[Record], body: list[Record], width: int, has_row_names: bool
) -> list[str]:
    if names is None:
        return [""] * width
    cells = list(map(_tidy, names.cells))
    cells[0] = re.sub(f"^{COMMENT}(?!of )", "", cells[0])
    widest = max((len(row.cells) for row in body), default=width)
    while len(cells) > max(width, widest) and not cells[-1]:
        cells.pop()
    rows = [row.cells for row in body if len(row.cells) == width]
    if len(cells) == width - 1 and rows:
        if not any(row[-1].strip() for row in rows):
            return [*cells, ""]
        if has_row_names and len({row[0] for row in rows}) == len(rows) > 1:
            return [ROW_NAMES, *cells]
    groups = next((row for row in above if row.line == names.line - 1), None)
    if groups and len(groups.cells) == len(cells) and len(set(groups.filled)) > 1:
        return _grouped(cells, groups.cells)
    return cells


def _tidy(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _with_headings(names: list[str], below: list[Record], stub: int) -> tuple[list[str], list[str]]:
    """The names, completed from the rows of headings below them, and their descriptions."""
    rows = [list(map(_tidy, _padded(row.cells, len(names))))[: len(names)] for row in below]
    if not rows or stub >= len(names):
        return names, []
    if not names[stub] and list(filter(None, rows[-1])) == [rows[-1][stub]]:
        names = [*names[:stub], rows.pop()[stub], *names[stub + 1 :]]
        if not rows:
            return names, []
    if rows[0][stub]:
        is_prose = 2 * sum(" " in cell for cell in rows[0]) >= len(names)
        is_qualtrics = any(row[stub].startswith("{") for row in rows[1:])
        return names, rows[0] if is_prose or is_qualtrics else []
    paths = _paths([names, *(row for row in rows if not row[stub])])
    spanning = {
        top for top, count in Counter(path[0] for path in paths if path).items() if count > 1
    }
    endings = Counter(path[-length:] for path in paths for length in range(1, len(path) + 1))
    completed = []
    for name, path in zip(names, paths, strict=True):
        if not path or (name and path[0] not in spanning):
            completed.append(name)
        else:
            options = (path[-length:] for length in range(1, len(path) + 1))
            completed.append(" ".join(next((end for end in options if endings[end] == 1), path)))
    return completed, [" - ".join(path) for path in paths]


def _paths(rows: list[list[str]]) -> list[tuple[str, ...]]:
    """Each column's headings from the top down. One that spans columns stands over the first."""
    paths: list[tuple[str, ...]] = []
    left = [""] * len(rows)
    for column in zip(*rows, strict=True):
        first = next((depth for depth, cell in enumerate(column) if cell), None)
        if first is not None:
            left = [*left[:first], *column[first:]]
        own = () if first is None else left
        paths.append(tuple(cell for cell in own if cell and cell not in ANSWER_HEADINGS))
    return paths


def _grouped(cells: list[str], groups: list[str]) -> list[str]:
    """Names that are blank or repeat take the group name above them: 'Rural Male'."""
    counts = Counter(cells)
    names = []
    group = ""
    for cell, above in zip(cells, groups, strict=True):
        group = above.strip() or group
        names.append(
            f"{group} {cell}".strip() if cell and counts[cell] > 1 else cell or above.strip()
        )
    return names


def _column_names(
    cells: list[str], body: list[Record], has_header: bool
) -> tuple[list[str], list[str], list[Finding]]:
    """Unique names, those that were made up, and a note on each repeated one."""
    if has_header and not cells[0] and len(body) > 1:
        index = [row.cells[0].strip() for row in body[: len(body) // 2 + 1]]
        if any(index == [str(at) for at in range(first, first + len(index))] for first in (0, 1)):
            cells = [ROW_NAMES, *cells[1:]]
    margin = 0
    while not cells[margin] and margin + 1 < len(cells):
        if any(row.cells[margin].strip() for row in body if len(row.cells) > margin):
            break
        margin += 1
    names = _distinct([cell or f"column_{at + 1 - margin}" for at, cell in enumerate(cells)], cells)
    unnamed = [name for name, cell in zip(names, cells, strict=True) if not cell]
    renamed = [name for name, cell in zip(names, cells, strict=True) if cell and name != cell]
    message = f"Columns that repeat an earlier name are called {quoted(renamed)}."
    note = Finding("repeated_names", "note", message, tuple(renamed))
    return names, unnamed, [note] if renamed else []


def _distinct(wanted: list[str], cells: list[str]) -> list[str]:
    """A repeat is numbered from 2, and no made-up name takes one that the file gives."""
    names: dict[str, None] = {}
    given = set(cells)
    numbers = defaultdict[str, Iterator[int]](lambda: count(2))
    for base, cell in zip(wanted, cells, strict=True):
        name = base
        while name in names or (name != cell and name in given):
            name = f"{base}_{next(numbers[base])}"
        names[name] = None
    return list(names)


def aside(row: Record) -> Aside:
    return Aside(row.line + 1, ", ".join(row.filled))
