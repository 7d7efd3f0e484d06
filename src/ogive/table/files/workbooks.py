"""Opens a sheet of an xlsx, xls or ods workbook as cells of text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import polars as pl

from ogive.errors import FileError, LimitError, OgiveError
from ogive.findings import Finding, quoted
from ogive.table.files.blocks import SAMPLE_ROWS, HeldBlock, Opened, blank_rows, without_rows
from ogive.table.files.footer import find_foot
from ogive.table.files.formats import damaged, empty, locked
from ogive.table.files.layout import HEAD_ROWS, aside, find_layout
from ogive.table.files.looks import column_looks
from ogive.table.files.matching import Spelling
from ogive.table.files.records import Record
from ogive.table.files.stores import CHUNK, Store
from ogive.table.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from ogive.table.memory import format_size
from ogive.table.names import folded
from ogive.table.options import Options
from ogive.table.values.evidence import stacked, unstacked

_TAIL_ROWS = 100
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


class _Sheet(NamedTuple):
    """`grid` has the sheet's rows from the first, and its columns from the first in use."""

    name: str
    grid: pl.DataFrame

    def records(self, start: int, length: int) -> list[Record]:
        rows = self.grid.slice(start, length).rows()
        return [Record(at, [cell or "" for cell in row]) for at, row in enumerate(rows, start)]

    @property
    def merit(self) -> int:
        """2 for a table, 1 for a sheet that is more likely notes, 0 for nothing."""
        rows = [row for row in self.records(0, HEAD_ROWS) if not row.is_blank]
        if len(rows) < 2:
            return len(rows) or int(self.grid.height > HEAD_ROWS)
        wide = sum(len(row.filled) > 1 for row in rows)
        valued = {"number", "date"} & set(column_looks(rows, self.grid.width))
        return 2 if valued or wide > 30 or (wide > 1 and self.grid.width > 2) else 1


def open_workbook(store: Store, options: Options, spell: Spelling) -> Opened:
    with _explained(store):
        sheet, findings = _choose_sheet(store, options.sheet)
    height = sheet.grid.height
    kept = without_rows(pl.select(line=pl.int_range(height)), blank_rows(sheet.grid))["line"]
    if kept.is_empty():
        raise empty(f"{store.name}, sheet {sheet.name}")
    head = sheet.records(kept[0], HEAD_ROWS + int(options.header or 0))
    layout = find_layout(head, store.name, options.header)
    body = min(layout.body, height)
    start = max(kept[-1] + 1 - _TAIL_ROWS, body)
    total, notes = find_foot(sheet.records(start, _TAIL_ROWS), layout)
    foot = next(filter(None, [total, *notes]), None)
    lines = kept.filter(kept.is_between(body, foot.line if foot else height, closed="left"))
    if sheet.grid.width == 1 and len(lines):
        lines = pl.int_range(body, lines[-1] + 1, eager=True)
    cells = sheet.grid.clone()
    names = spell(
        [*layout.names, *(f"column_{at + 1}" for at in range(len(layout.names), cells.width))]
    )
    cells.columns = names
    block = HeldBlock(cells[lines], (lines - body).to_list())
    end = lines[-1] + 1 if len(lines) else body
    return Opened(
        store.name,
        [block],
        lambda: HeldBlock(block.frame.head(SAMPLE_ROWS)),
        int(8 * block.frame.height * block.frame.width),
        {"format": "workbook", "sheet": sheet.name},
        is_held=True,
        first_line=body + 1,
        line_word="row",
        unnamed=[*layout.unnamed, *names[len(layout.names) :]],
        findings=[*findings, *layout.findings],
        notes=layout.notes,
        above=layout.above,
        total=total and HeldBlock(cells.slice(total.line, 1), [total.line - end]),
        below=[aside(row._replace(line=row.line - end - 1)) for row in notes],
    )


@contextmanager
def _explained(store: Store) -> Iterator[None]:
    try:
        yield
    except (OgiveError, MemoryError):
        raise
    except Exception as error:  # zipfile, zlib and calamine each have their own.
        if re.search("(?i)password|encrypt", str(error)) or _ENCRYPTED in store.read():
            raise locked(store.name) from None
        raise damaged(store.name, "workbook", error) from None


def _choose_sheet(store: Store, wanted: str | int | None) -> tuple[_Sheet, list[Finding]]:
    import fastexcel

    with store.opened() as file:
        if file.read(2) == b"PK":
            _check_size(file, store.name)
    book = fastexcel.read_excel(store.read())
    names = book.sheet_names
    if wanted is not None:
        return _load(book, _sheet_name(wanted, names, store.name)), []
    sheets: list[_Sheet] = []
    for name in names:
        if (sheet := _load(book, name, visible_only=len(names) > 1)).merit:
            sheets.append(sheet)
        if sheet.merit == 2:
            break
    if not sheets:
        raise empty(store.name)
    chosen = max(sheets, key=lambda sheet: (sheet.merit, sheet.grid.height * sheet.grid.width))
    later = names[names.index(name) + 1 :]
    others = [sheet.name for sheet in sheets if sheet is not chosen] + later
    if not others:
        return chosen, []
    message = (
        f"Read the sheet '{chosen.name}'. The workbook also has {quoted(others, 8)}; "
        "choose one with sheet=."
    )
    return chosen, [Finding("other_sheets", "note", message)]


def _sheet_name(wanted: str | int, names: list[str], file: str) -> str:
    """Text is a name before it is a position, and a number the other way round."""
    text = str(wanted)
    named = [name for name in names if name == text]
    named += [name for name in names if folded(name) == folded(text)]
    placed = [name for at, name in enumerate(names, 1) if str(at) == text]
    if matches := named + placed if isinstance(wanted, str) else placed + named:
        return matches[0]
    raise FileError(
        f"'{file}' has no sheet {wanted!r}; from 1, its sheets are {quoted(names, 20)}."
    )


def _check_size(file: IO[bytes], name: str) -> None:
    """The library unpacks a whole sheet, into a grid as large as its farthest cell makes it."""
    import zipfile

    archive = zipfile.ZipFile(file)
    members = archive.infolist()
    if not any(re.search(r"workbook\.|content\.xml", member.filename) for member in members):
        raise FileError(f"'{name}' is a zip archive but no workbook; unpack the table from it.")
    if (size := sum(member.file_size for member in members)) > MAX_WORKBOOK_BYTES:
        raise LimitError(
            f"'{name}' unpacks to {format_size(size)}, and the limit is "
            f"{format_size(MAX_WORKBOOK_BYTES)}. Save the sheet as CSV."
        )
    for member in members:
        if re.search(r"worksheets/[^/]*\.xml$", member.filename):
            with archive.open(member) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(CHUNK // 256))
            if corner and _column_number(corner[1]) * int(corner[2]) > MAX_SHEET_CELLS:
                raise LimitError(
                    f"A sheet of '{name}' reaches cell {(corner[1] + corner[2]).decode()}, and the "
                    f"limit is {MAX_SHEET_CELLS:,} cells. Delete the far cells or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))


def _load(book: Any, name: str, visible_only: bool = False) -> _Sheet:
    def load(dtype: str) -> Any:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    sheet = load("string")
    if not sheet.width or not sheet.height or (visible_only and sheet.visible != "visible"):
        return _Sheet(name, pl.DataFrame())
    grid = sheet.to_polars()
    text = stacked(grid.get_columns())
    # As text the library rounds to nine decimals, so numbers are read again as numbers.
    exact = stacked(load("float").to_polars().get_columns())
    rounded = (text.cast(pl.Float64, strict=False) != exact).fill_null(False)
    lengthy = text.str.contains(r"^-?\d+\.\d{9}$") & exact.is_not_null()
    text = exact.cast(pl.String).zip_with((rounded | lengthy).fill_null(False), text)
    text = text.str.strip_prefix("1899-12-31 ").str.strip_suffix(" 00:00:00")
    return _Sheet(name, pl.DataFrame(unstacked(text, grid.columns)))
