"""Parses whole rows of delimited text: by Polars where they are regular, else line by line.

Either way every line is accounted for. It is a row, a blank line, a repeat of the header or part
of a quoted field, and anything else is an error that names it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.formatting import pluralize
from ogive.table.columns import Positions, pick, unnamed
from ogive.table.files.blocks import (
    BadLine,
    Block,
    Natives,
    Scan,
    ShortRows,
    blank_rows,
    without_rows,
)
from ogive.table.files.cell_types import Look, look_of
from ogive.table.files.formats import check_utf8
from ogive.table.files.quoting import CACHE_BYTES, Quoting, quoting_of
from ogive.table.files.records import Record, records, tabbed
from ogive.table.files.stores import Store
from ogive.table.options import WHITESPACE
from ogive.table.text import in_utf8
from ogive.table.values.evidence import stacked
from ogive.table.values.forms import EXAMPLES

_FEW_COLUMNS = 3


class Dialect(NamedTuple):
    names: tuple[str, ...]
    looks: tuple[Look, ...]
    separator: str
    encoding: str = "utf-8"
    telltale: str | None = None
    """A column of numbers or dates named by a word, which shows where the header comes again."""
    parsed: tuple[str, ...] = ()
    """The only columns that a scan gives, if not all."""

    @property
    def delimiter(self) -> str:
        """The separator once runs of spaces have become tabs."""
        return "\t" if self.separator == WHITESPACE else self.separator


class _Parsed(NamedTuple):
    cells: pl.DataFrame
    short: ShortRows | None = None
    headers: Sequence[int] = ()


@dataclass(frozen=True)
class DelimitedBlock:
    store: Store
    dialect: Dialect
    regular: bool = False
    """Whether a scan found that Polars reads it rightly, with no blank row to drop."""
    line_a_row: bool = False
    quoting: Quoting = "regular"

    def scan(self, natives: Natives) -> Scan:
        content = self._content()
        block = replace(self, quoting=quoting_of(content, self.dialect.delimiter))
        if not (names := list(self.dialect.parsed)):
            return block._scan(content, natives)
        scan = block._scan_some(content, natives) or block._scan(content, natives)
        return scan._replace(cells=pick(scan.cells, names))

    def _scan_some(self, content: bytes, natives: Natives) -> Scan | None:
        """A scan that skips most columns, if it can show that each line is a whole row."""
        dialect = self.dialect
        witnesses = filter(None, [dialect.telltale, dialect.names[-1]])
        # As text, a witness is quicker to read, and has no gaps but its absent cells.
        dtypes = {name: dtype for name, dtype in natives.dtypes.items() if name in dialect.parsed}
        names = list(dict.fromkeys([*dialect.parsed, *witnesses]))
        cells = self._by_polars(content, natives._replace(dtypes=dtypes), names)
        if cells is None or self._may_repeat_header(cells):
            return None
        if self.quoting != "none" and cells.height != _count(content, "\n"):
            return None
        # No row is short where each has its last cell, and then the count shows that none is long.
        separators = cells.height * (len(dialect.names) - 1)
        if cells[dialect.names[-1]].has_nulls() or _count(content, dialect.delimiter) != separators:
            widths, _ = self._widths(content)
            if (widths != len(dialect.names)).any():
                return None
        if len(blank := blank_rows(cells)):
            firsts = self._parse(content, Natives(), [dialect.names[0]])
            if firsts is None or len(blank_rows(firsts[blank])):
                return None
        block = replace(self, store=self.store.released(), regular=True, line_a_row=True)
        return Scan(cells, block, cells.height)

    def _scan(self, content: bytes, natives: Natives) -> Scan:
        cells = self._by_polars(content, natives)
        lines = _count(content, "\n") if cells is None or self.quoting != "none" else cells.height
        parsed = None if cells is None else self._checked(content, cells, lines)
        regular = parsed is not None and parsed.cells is cells
        cells, short, headers = parsed or self._line_by_line(content)
        if short and short.rows[-1] == cells.height - 1 and self.store.read()[-1:] not in b"\r\n":
            *_, last = self._rows(content)
            raise wrong_width(last, self.dialect)
        block = replace(
            self, store=self.store.released(), regular=regular, line_a_row=lines == cells.height
        )
        return Scan(cells, block, lines, headers, short)

    def cells(self, names: list[str], natives: Natives) -> pl.DataFrame:
        if self.regular:
            content = self._content()
            for attempt in (natives, Natives()):
                if (cells := self._parse(content, attempt, names)) is not None:
                    return cells
        return pick(self.scan(natives).cells, names)

    def lines_of(self, rows: Sequence[int]) -> list[int]:
        return list(rows) if self.line_a_row else [row.line for row in self.records_of(rows)]

    def records_of(self, rows: Sequence[int]) -> list[Record]:
        data = filterfalse(self._is_header, self._rows(self._content()))
        found = list(islice(data, max(rows) + 1))
        return [found[row] for row in rows]

    def released(self) -> Block:
        return replace(self, store=self.store.released())

    def _content(self) -> bytes:
        content = self.store.read()
        if content[-1:] not in b"\n":
            content += b"\n"  # Polars overlooks a separator too many at the very end.
        if self.dialect.encoding != "utf-8" and not content.isascii():
            content = b"".join(in_utf8(_parts(content), self.store.name, self.dialect.encoding))
        return tabbed(content) if self.dialect.separator == WHITESPACE else content

    def _by_polars(
        self, content: bytes, natives: Natives, names: list[str] | None = None
    ) -> pl.DataFrame | None:
        if self.quoting == "irregular":
            return None
        # A few columns of whole numbers are quicker to check as text than by searching every byte.
        wholes = sum(dtype.is_integer() for dtype in natives.dtypes.values())
        if wholes and (wholes <= _FEW_COLUMNS or self._pads(content)):
            kept = {name: dtype for name, dtype in natives.dtypes.items() if dtype.is_float()}
            natives = natives._replace(dtypes=kept)
        cells = self._parse(content, natives, names)
        # A row of NAs is not blank, but its numbers no longer show that.
        if natives.dtypes and (cells is None or (natives.gaps and len(blank_rows(cells)))):
            return self._parse(content, Natives(), names)
        return cells

    def _pads(self, content: bytes) -> bool:
        """Whether some field may start like 007, whose zeros an integer parser would drop."""
        codes = np.frombuffer(content, np.uint8)
        separator = ord(self.dialect.delimiter)
        for start in range(0, len(codes), CACHE_BYTES):
            part = codes[start : start + CACHE_BYTES + 2]
            digits = part[1:] - ord("0")
            opens = part[:-2] <= ord(",")
            if separator > ord(","):
                opens = (part[:-2] == separator) | (part[:-2] <= ord('"'))
            if (opens & (digits[:-1] == 0) & (digits[1:] < 10)).any():
                return True
        return content[:1] == b"0" and content[1:2].isdigit()

    def _parse(
        self, content: bytes, natives: Natives, names: list[str] | None = None
    ) -> pl.DataFrame | None:
        # Polars takes some names for patterns, so columns go by number until they are read.
        keys = {name: str(at) for at, name in enumerate(self.dialect.names)}
        gaps = {
            keys[n]: gap for n, gap in natives.gaps.items() if n in keys and n in natives.dtypes
        }
        try:
            rows = pl.scan_csv(
                content,
                has_header=False,
                separator=self.dialect.delimiter,
                quote_char=None if self.quoting == "none" else '"',
                schema={key: natives.dtypes.get(name, pl.String) for name, key in keys.items()},
                null_values=gaps or None,
                decimal_comma=natives.decimal == "," != self.dialect.delimiter,
                raise_if_empty=False,
            )
            cells = (rows.select([keys[name] for name in names]) if names else rows).collect()
        except (pl.exceptions.PolarsError, OSError):
            return None
        cells.columns = names or list(keys)
        return cells

    def _checked(self, content: bytes, cells: pl.DataFrame, lines: int) -> _Parsed | None:
        """Polars refuses a row with too many fields, but pads one with too few.

        None where the rows need reading line by line.
        """
        if self._may_repeat_header(cells) or (lines > cells.height and self._may_hide_rows(cells)):
            return None
        if cells.width == 1:
            return _Parsed(cells) if cells.height == _count(content, "\n") else None
        blank = blank_rows(cells)
        short = None
        if cells.to_series(-1).has_nulls() and self._lacks_separators(content, cells):
            widths, starts = self._widths(content)
            if len(widths) != cells.height or content.count(b"\r") != content.count(b"\r\n"):
                return None
            widths, starts = (np.delete(each, blank.to_numpy()) for each in (widths, starts))
            if len(rows := np.flatnonzero(widths < cells.width)):
                if self.dialect.separator == WHITESPACE:
                    return None
                short = ShortRows(rows, starts[rows[:EXAMPLES]].tolist())
        return _Parsed(without_rows(cells, blank), short)

    def _lacks_separators(self, content: bytes, cells: pl.DataFrame) -> bool:
        separator = self.dialect.delimiter
        quoted = 0 if self.quoting == "none" else _within(cells, separator)
        return _count(content, separator) - quoted < cells.height * (cells.width - 1)

    def _widths(self, content: bytes) -> tuple[Positions, Positions]:
        """Each row's number of fields, and its first line."""
        codes = np.frombuffer(content, np.uint8)
        feeds = np.flatnonzero(codes == ord("\n"))
        separators = np.flatnonzero(codes == ord(self.dialect.delimiter))
        last_lines = np.arange(len(feeds))
        if self.quoting != "none":
            quotes = np.flatnonzero(codes == ord('"'))
            separators = separators[quotes.searchsorted(separators) % 2 == 0]
            last_lines = last_lines[quotes.searchsorted(feeds) % 2 == 0]
        widths = np.diff(separators.searchsorted(feeds[last_lines]), prepend=0) + 1
        return widths, np.append(0, last_lines[:-1] + 1)

    def _rows(self, content: bytes) -> Iterator[Record]:
        check_utf8(content, self.store.name)
        rows = records(content.decode(), self.dialect.delimiter)
        return rows if len(self.dialect.names) == 1 else (row for row in rows if not row.is_blank)

    def _may_repeat_header(self, cells: pl.DataFrame) -> bool:
        name = self.dialect.telltale
        if name is None or cells[name].dtype != pl.String:
            return False
        return (unnamed(cells[name]) == name).any()

    def _is_header(self, row: Record) -> bool:
        """As where files were joined end to end, each perhaps with its byte-order mark."""
        if self.dialect.telltale not in row.cells:
            return False
        return tuple(cell.strip(' "\ufeff') for cell in row.cells) == self.dialect.names

    def _may_hide_rows(self, cells: pl.DataFrame) -> bool:
        for column in (unnamed(column).str for column in cells if column.dtype == pl.String):
            feeds = column.count_matches("\n", literal=True)
            separators = column.count_matches(self.dialect.delimiter, literal=True)
            if ((feeds > 0) & (separators == feeds * (cells.width - 1))).any():
                return True
        return False

    def _hides_rows(self, row: Record) -> bool:
        """Whether each line of a quoted field would be a row, as when two ditto marks pair up."""
        separator, looks = self.dialect.delimiter, self.dialect.looks
        if "\n" not in (text := separator.join(row.cells)) or not {"number", "date"} & set(looks):
            return False
        lines = [line.split(separator) for line in text.split("\n")]
        return all(len(cells) == len(looks) for cells in lines) and all(
            look_of(cell) == look
            for cells in lines
            for cell, look in zip(cells, looks, strict=True)
            if look in ("number", "date") and look_of(cell)
        )

    def _line_by_line(self, content: bytes) -> _Parsed:
        names = self.dialect.names
        rows: list[list[str]] = []
        headers = []
        short = {}
        for row in self._rows(content):
            cells = row.cells or [""]
            if row.unclosed:
                raise BadLine(
                    row.line, "opens a quote that is not closed; the file may be cut off."
                )
            if self._hides_rows(row):
                problem = "opens a quote that takes in the rows below it; remove or close it."
                raise BadLine(row.line, problem)
            if len(cells) != len(names):
                # Between runs of spaces, nothing shows which field is absent.
                if len(cells) > len(names) or self.dialect.separator == WHITESPACE:
                    raise wrong_width(row, self.dialect)
                short[len(rows)] = row.line
                cells = cells + [""] * (len(names) - len(cells))
            if self._is_header(row):
                headers.append(row.line)
            else:
                rows.append(cells)
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        series = [
            pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)
        ]
        frame = pl.DataFrame([column.replace("", None) for column in series])
        found = ShortRows(np.array(list(short)), list(short.values())[:EXAMPLES]) if short else None
        return _Parsed(frame, found, headers)


def _parts(content: bytes) -> Iterator[Any]:
    starts = range(0, len(content), CACHE_BYTES)
    return (memoryview(content)[at : at + CACHE_BYTES] for at in starts)


def _count(content: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`, and other threads can run meanwhile."""
    parts = (np.frombuffer(part, np.uint8) for part in _parts(content))
    return sum(int(np.count_nonzero(part == ord(character))) for part in parts)


def _within(cells: pl.DataFrame, character: str) -> int:
    """How often a character occurs inside the cells."""
    texts = [column for column in cells if column.dtype == pl.String]
    if not texts:
        return 0
    # One search of the joined text is quicker than one for each short cell.
    return _count(stacked(texts).str.join("").cast(pl.Binary).item(), character)


def wrong_width(row: Record, dialect: Dialect) -> BadLine:
    width = len(dialect.names)
    text = dialect.delimiter.join(row.cells).replace("\n", " ")
    shown = repr(text) if len(text) <= 60 else f"{text[:60]!r}…"
    way_out = "Complete or remove it; if it is the last, the file may be cut off."
    if len(row.cells) > width:
        way_out = "Put quotes around a value that holds the separator."
    found = f"has {pluralize(len(row.cells), 'field')} where the table has {width:,}"
    return BadLine(row.line, f"{found}: {shown}. {way_out}")
