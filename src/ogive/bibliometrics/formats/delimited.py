"""Reads the wanted columns of a CSV export, and realigns rows that do not match the header."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.recognise import EXPECTED, HEAD
from ogive.errors import FileError
from ogive.formatting import listed, pluralize
from ogive.table.files.records import records

Row = list[str]


@dataclass(frozen=True)
class Columns:
    """Where a file keeps each wanted column, and the patterns that show a row to be in line."""

    places: Mapping[str, int]
    patterns: Mapping[str, str]
    """What a column's non-blank cells look like."""
    required: Sequence[str] = ()
    elastic: int | None = None
    """The column at which the database is known to add or omit cells."""


def letters(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.lower()))


def places_of(header: Row, fields: Mapping[str, str]) -> dict[str, int]:
    """Where each field is, by headings that are compared on their letters alone."""
    known = {letters(heading): field for heading, field in fields.items()}
    return {known[key]: at for at, key in enumerate(map(letters, header)) if key in known}


def by_headings(
    fields: Mapping[str, str], patterns: Mapping[str, str]
) -> Callable[[Row, list[Row]], Columns | None]:
    """A `find` for `read_columns`, which takes the first row that has two known headings."""

    def find(header: Row, _: list[Row]) -> Columns | None:
        places = places_of(header, fields)
        own = {field: pattern for field, pattern in patterns.items() if field in places}
        return Columns(places, own) if len(places) > 1 else None

    return find


def separator_of(text: str) -> str:
    """The separator of the first line that has several."""
    for line in text[:HEAD].splitlines():
        inner = line.strip(",;\t ")
        if inner.count(separator := max(",;\t", key=inner.count)) > 1:
            return separator
    return max(",;\t", key=text[:HEAD].count)


def rows_of(text: str, separator: str) -> Iterator[tuple[int, Row]]:
    """Each row that is not blank, with the line on which it starts."""
    return ((row.line + 1, row.cells) for row in records(text, separator) if not row.is_blank)


def read_columns(
    text: str, name: str, find: Callable[[Row, list[Row]], Columns | None], log: Log
) -> tuple[pl.DataFrame, int]:
    """The wanted columns as text, and how many rows had to be left out.

    `find` gets a possible header and the rows below it, and says where the columns are.
    """
    separator = separator_of(text)
    top = list(rows_of(text[:HEAD], separator))
    for at, (line, header) in enumerate(top):
        if columns := find(header, [row for _, row in top[at + 1 :]]):
            cells = _regular(text, separator, line, len(header), columns)
            if cells is not None:
                return cells, 0
            rows = ((n, row) for n, row in rows_of(text, separator) if n > line and row != header)
            return _realigned(rows, header, separator, columns, name, log)
    raise FileError(f"'{name}' has no header row that ogive knows. {EXPECTED}")


def _regular(
    text: str, separator: str, line: int, width: int, columns: Columns
) -> pl.DataFrame | None:
    """The cells of a file whose rows all match its header, which Polars reads much faster."""
    try:
        whole = pl.read_csv(
            text.encode(),
            separator=separator,
            has_header=False,
            skip_lines=line - 1,
            infer_schema=False,
        ).slice(1)
    except pl.exceptions.PolarsError:
        return None
    # Polars pads short rows, so a gap in the last column may be one.
    if whole.width != width or whole.to_series(-1).has_nulls():
        return None
    cells = whole.select(pl.nth(at).alias(name) for name, at in columns.places.items())
    sound = [
        pl.col(name).fill_null("").str.contains(rf"^\s*(?:{pattern})?\s*$").all()
        for name, pattern in columns.patterns.items()
    ]
    return cells if not sound or all(cells.select(sound).row(0)) else None


def _realigned(
    rows: Iterator[tuple[int, Row]],
    header: Row,
    separator: str,
    columns: Columns,
    name: str,
    log: Log,
) -> tuple[pl.DataFrame, int]:
    kept = []
    mended = []
    lost = []
    for line, row in rows:
        if len(row) == len(header):
            kept.append([row[at] for at in columns.places.values()])
        elif cells := _mend(row, len(header), separator, columns):
            kept.append(cells)
            mended.append((f"'{name}' line {line}: {len(row)} cells", f"{len(header)} cells"))
        else:
            lost.append(line)
    reason = "The row had more or fewer cells than the header, and one place for them fitted."
    log.changed("rows", "realigned", reason, pl.DataFrame(mended, orient="row"))
    report_lost(lost, name, log)
    return pl.DataFrame(kept, dict.fromkeys(columns.places, pl.String), orient="row"), len(lost)


def report_lost(lines: list[int], name: str, log: Log) -> None:
    if lines:
        cases = pl.DataFrame({"before": [f"'{name}' line {line}" for line in lines]})
        log.changed("rows", "left out", "The row could not be matched to the header.", cases)
        log.found(
            "broken_rows",
            "warning",
            f"Left out {pluralize(len(lines), 'row')} of '{name}' whose cells do not match the "
            f"header: line {listed(map(str, lines), 20)}. Correct the file or export it again.",
        )


def _mend(row: Row, width: int, separator: str, columns: Columns) -> Row | None:
    """The wanted cells, if every place for the surplus or the gap that fits gives the same."""
    surplus = len(row) - width

    def shifted(place: int) -> dict[str, str]:
        if surplus < 0:
            cells = row[:place] + [""] * -surplus + row[place:]
        elif place == width:
            cells = row[:width]
        else:
            end = place + surplus + 1
            cells = [*row[:place], separator.join(row[place:end]), *row[end:]]
        return {name: cells[at] for name, at in columns.places.items()}

    def evidence(cells: dict[str, str]) -> int:
        """How many patterns are met, or 0 if any is broken."""
        given = {name: cells[name].strip() for name in columns.patterns if cells[name].strip()}
        fits = all(re.fullmatch(columns.patterns[name], cell) for name, cell in given.items())
        return len(given) if fits and all(name in given for name in columns.required) else 0

    known = [width] if surplus > 0 and not any(row[width:]) else []
    if columns.elastic is not None and columns.elastic <= len(row):
        known.append(columns.elastic)
    for places in (*([place] for place in known), range(min(width, len(row) + 1))):
        scored = [(evidence(cells), tuple(cells.values())) for cells in map(shifted, places)]
        if best := max(score for score, _ in scored):
            readings = {cells for score, cells in scored if score == best}
            return list(readings.pop()) if len(readings) == 1 else None
    return None
