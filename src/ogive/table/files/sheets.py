"""The cells of a sheet, each with the type that the workbook gives it."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from posixpath import join, normpath
from typing import Any, NamedTuple
from xml.etree import ElementTree

import polars as pl

from ogive.table.files.records import Record
from ogive.table.files.stores import CHUNK
from ogive.table.values.mixed import mixed

Place = tuple[int, int]
"""A cell's row and column, from 0."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FORMULA = re.compile(
    rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"([^>]*)><(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*</(?:\w+:)?f>)'
    rb"(?:<(?:\w+:)?v>([^<]*))?"
)


class Sheet(NamedTuple):
    """`rows` start at the sheet's first, and their cells at the column `left`."""

    name: str
    rows: list[list[Any]]
    left: int = 0
    merged: Sequence[tuple[Place, Place]] = ()

    @property
    def width(self) -> int:
        return len(self.rows[0]) if self.rows else 0

    def records(self, start: int, length: int) -> list[Record]:
        rows = enumerate(self.rows[start : start + length], start)
        return [Record(at, list(map(text_of, row))) for at, row in rows]

    def fill_merged(self, first_row: int, end_row: int) -> set[int]:
        """Give a cell that is merged down these rows to each of them. Returns the columns."""
        filled = set()
        for (top, column), (bottom, _) in self.merged:
            at = column - self.left
            if first_row <= top < min(bottom, end_row - 1) and 0 <= at < self.width:
                if self.rows[top][at] != "":
                    filled.add(at)
                for row in self.rows[top + 1 : min(bottom + 1, end_row)]:
                    if row[at] != "":  # pandas writes ranges that overlap the next ones.
                        break
                    row[at] = self.rows[top][at]
        return filled


def is_blank(row: list[Any]) -> bool:
    return all(type(cell) is str and not cell.strip() for cell in row)


def text_of(cell: Any) -> str:
    """A spelling that has only one reading, for all but a number with a fraction."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, timedelta):
        return f"{cell.days} days {timedelta(seconds=cell.seconds, microseconds=cell.microseconds)}"
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, date | time) else str(cell)


def column_of(name: str, cells: Sequence[Any]) -> pl.Series:
    """Numbers stay numbers, also among text."""
    types = set(map(type, cells))
    if types <= {str}:
        return pl.Series(name, [cell or None for cell in cells], pl.String)
    numbers = [cell if type(cell) in (float, int) else None for cell in cells]
    typed = pl.Series("", numbers, pl.Float64, strict=False)
    is_whole = ((typed == typed.floor()) & (typed.abs() <= 2**53)).all()
    if typed.count() + cells.count("") == len(cells):
        return typed.cast(pl.Int64 if is_whole else pl.Float64).alias(name)
    if is_whole:
        return pl.Series(name, [text_of(cell) or None for cell in cells], pl.String)
    pairs = zip(cells, numbers, strict=True)
    text = [text_of(cell) or None if number is None else None for cell, number in pairs]
    return mixed(typed.alias(name), pl.Series(text, dtype=pl.String))


def column_number(letters: bytes) -> int:
    """1 for A, 27 for AA."""
    return sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))


def merged_in_ods(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[Place, Place]]:
    """The first and last cell of each range that is merged down in an ods sheet."""
    content = archive.read("content.xml")
    if b"number-rows-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    row = 0
    for cells in next(t for t in tables if t.get(f"{_ODS}name") == sheet).iter(f"{_ODS}table-row"):
        column = 0
        for cell in cells:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield (row, column), (row + height - 1, column)
            column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        row += int(cells.get(f"{_ODS}number-rows-repeated", 1))


def uncomputed_formulas(archive: zipfile.ZipFile, sheet: str) -> list[Place]:
    """The formulas of an xlsx sheet that no spreadsheet has worked out yet.

    Programs that write formulas store no value for them, or 0 for all with an order to recalculate.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return []
    book = archive.read("xl/workbook.xml")
    blank = []
    zero = []
    is_computed = False
    for letters, row, attributes, value in _formulas(archive, _part_of(archive, book, sheet)):
        place = int(row) - 1, column_number(letters) - 1
        if not value and b't="str"' not in attributes:
            blank.append(place)
        elif value == b"0":
            zero.append(place)
        else:
            is_computed = True
    awaits_calculation = re.search(rb'fullCalcOnLoad="(?:1|true)"', book) and not is_computed
    return blank + zero if awaits_calculation else blank


def _part_of(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    """The member of the archive that holds a sheet (ECMA-376, part 2)."""
    entry = next(
        s for s in ElementTree.fromstring(book).iterfind(".//{*}sheet") if s.get("name") == sheet
    )
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return normpath(join("/xl", target.replace("\\", "/"))).lstrip("/")


def _formulas(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[bytes, ...]]:
    if part not in archive.namelist():
        return
    rest = b""
    with archive.open(part) as file:
        while chunk := file.read(CHUNK):
            rows, end, rest = (rest + chunk).rpartition(b"row>")
            if end and (b"<f" in rows or b":f" in rows):
                yield from _FORMULA.findall(rows)
