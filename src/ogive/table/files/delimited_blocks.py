"""Parses whole rows of delimited text: by Polars where they are regular, else line by line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.findings import counted
from ogive.frozen import frozen
from ogive.table.columns import pick, unnamed
from ogive.table.files.blocks import BadLine, Block, Natives, Scan, blank_rows, without_rows
from ogive.table.files.records import Record, quoted_fields, records, tabbed
from ogive.table.files.stores import Store
from ogive.table.options import WHITESPACE
from ogive.table.text import encoding_of, in_utf8
from ogive.table.values.evidence import stacked

_CACHE_BYTES = 2**18
_FEW_COLUMNS = 3


class Dialect(NamedTuple):
    names: tuple[str, ...]
    separator: str
    padded_quotes: bool = False
    """Whether spaces come between a separator and a quote, which Polars does not allow for."""
    encoding: str = "utf-8"
    telltale: str | None = None
    """A column of numbers or dates named by a word, which shows where the header comes again."""

    @property
    def delimiter(self) -> str:
        """The separator once runs of spaces have become tabs."""
        return "\t" if self.separator == WHITESPACE else self.separator


@frozen
class DelimitedBlock:
    store: Store
    dialect: Dialect
    regular: bool = False
    """Whether a scan found that Polars reads it rightly, with no blank row to drop."""
    line_a_row: bool = False
    quoted: bool = True
    """False where a scan found no quote."""

    def scan(self, natives: Natives) -> Scan:
        content = self._content()
        return replace(self, quoted=b'"' in content)._scan(content, natives)

    def _scan(self, content: bytes, natives: Natives) -> Scan:
        # A few columns of whole numbers are quicker to check as text than by searching every byte.
        wholes = sum(dtype.is_integer() for dtype in natives.dtypes.values())
        if wholes and (wholes <= _FEW_COLUMNS or self._pads(content)):
            kept = {name: dtype for name, dtype in natives.dtypes.items() if dtype.is_float()}
            natives = natives._replace(dtypes=kept)
        cells = self._checked(content, natives)
        if cells is None and self.dialect.encoding == "utf-8" != (encoding := encoding_of(content)):
            # The first accent of a Windows file can come after any number of plain rows.
            return replace(self, dialect=self.dialect._replace(encoding=encoding)).scan(natives)
        if cells is None and natives.dtypes:
            cells = self._checked(content, Natives())
        lines = cells.height if cells is not None and not self.quoted else _count(content, "\n")
        if cells is not None and self._may_repeat_header(cells):
            cells = None
        regular, headers = cells is not None, list[int]()
        if cells is None:
            cells, headers = self._line_by_line(content)
        elif cells.width > 1 and len(blank := blank_rows(cells)):
            cells, regular = without_rows(cells, blank), False
        block = replace(
            self, store=self.store.released(), regular=regular, line_a_row=lines == cells.height
        )
        return Scan(cells, block, lines, self.dialect.encoding, headers)

    def cells(self, names: list[str], natives: Natives) -> pl.DataFrame:
        if self.regular:
            content = self._content()
            for attempt in (natives, Natives()):
                if (cells := self._parse(content, attempt, names)) is not None:
                    return cells
        return pick(self.scan(natives).cells, names)

    def lines_of(self, rows: Sequence[int]) -> list[int]:
        if self.line_a_row:
            return list(rows)
        data = filterfalse(self._is_header, self._rows(self._content()))
        lines = [row.line for row in islice(data, max(rows) + 1)]
        return [lines[row] for row in rows]

    def released(self) -> Block:
        return replace(self, store=self.store.released())

    def _content(self) -> bytes:
        content = self.store.read()
        if content[-1:] not in b"\n":
            content += b"\n"  # Polars overlooks a separator too many at the very end.
        if self.dialect.encoding != "utf-8" and not content.isascii():
            content = b"".join(in_utf8(_parts(content), self.store.name, self.dialect.encoding))
        if self.dialect.padded_quotes:
            return _unpadded(content, self.dialect.separator)
        return tabbed(content) if self.dialect.separator == WHITESPACE else content

    def _pads(self, content: bytes) -> bool:
        """Whether some field may start like 007, whose zeros an integer parser would drop."""
        codes, separator = np.frombuffer(content, np.uint8), ord(self.dialect.delimiter)
        for start in range(0, len(codes), _CACHE_BYTES):
            part = codes[start : start + _CACHE_BYTES + 2]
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
                quote_char='"' if self.quoted else None,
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

    def _checked(self, content: bytes, natives: Natives) -> pl.DataFrame | None:
        """Polars refuses a row with too many fields, but pads one with too few."""
        cells = self._parse(content, natives)
        if cells is None:
            return None
        if cells.width == 1:
            return cells if cells.height == _count(content, "\n") else None
        if not cells.to_series(-1).has_nulls():
            return cells
        # A row of NAs is not blank, but its numbers no longer show that.
        if natives.gaps and len(blank_rows(cells)):
            return None
        separator, per_row = self.dialect.delimiter, cells.width - 1
        quoted = _within(cells, separator) if self.quoted else 0
        lacking = cells.height * per_row - (_count(content, separator) - quoted)
        return cells if not lacking or lacking == _empty_lines(content, cells) * per_row else None

    def _rows(self, content: bytes) -> Iterator[Record]:
        rows = records(content.decode(errors="replace"), self.dialect.delimiter)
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

    def _line_by_line(self, content: bytes) -> tuple[pl.DataFrame, list[int]]:
        """The cells, and the lines that repeat the header."""
        names, rows, headers = self.dialect.names, [], []
        _check_quotes(content, self.dialect.delimiter)
        for row in self._rows(content):
            if row.cells and len(row.cells) != len(names):
                raise BadLine(row.line, _wrong_width(row, len(names), self.dialect.delimiter))
            if self._is_header(row):
                headers.append(row.line)
            else:
                rows.append(row.cells or [""])
        columns = zip(*rows, strict=True) if rows else [()] * len(names)
        series = [
            pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)
        ]
        return pl.DataFrame([column.replace("", None) for column in series]), headers


def _parts(content: bytes) -> Iterator[Any]:
    """Work on parts that fit the processor's cache is about twice as fast."""
    starts = range(0, len(content), _CACHE_BYTES)
    return (memoryview(content)[at : at + _CACHE_BYTES] for at in starts)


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


def _empty_lines(content: bytes, cells: pl.DataFrame) -> int:
    """None are counted where one might be inside a cell."""
    if b'"' in content and _within(cells, "\n"):
        return 0
    codes = np.frombuffer(content, np.uint8)
    feeds = np.flatnonzero(codes == ord("\n"))
    lengths = np.diff(feeds, prepend=-1) - 1
    return int(np.count_nonzero((lengths == 0) | (lengths == 1) & (codes[feeds - 1] == ord("\r"))))


def _unpadded(content: bytes, separator: str) -> bytes:
    """Without the spaces before each quoted field."""
    parts, start = [], 0
    for field in quoted_fields(content, separator):
        parts += [content[start : field.start()].rstrip(b" "), field[0]]
        start = field.end()
    return b"".join([*parts, content[start:]])


def _check_quotes(content: bytes, separator: str) -> None:
    """A quote that opens by mistake would swallow the lines up to the next one."""
    for field in quoted_fields(content, separator):
        after = content[field.end() : field.end() + 20].lstrip(b" ")[:1]
        if not field[1] or (b"\n" in field[0] and after not in b"\r\n" + separator.encode()):
            problem = "opens a quote that is not closed; the file may be cut off."
            raise BadLine(content.count(b"\n", 0, field.start()), problem)


def _wrong_width(row: Record, width: int, separator: str) -> str:
    text = separator.join(row.cells).replace("\n", " ")
    found = f"has {counted(len(row.cells), 'field')} where the table has {width:,}"
    shown = f"{text[:60]!r}{'…' * (len(text) > 60)}"
    if len(row.cells) > width:
        return f"{found}: {shown}. Put quotes around a value that holds the separator."
    return f"{found}: {shown}. Complete or remove it; if it is the last, the file may be cut off."
