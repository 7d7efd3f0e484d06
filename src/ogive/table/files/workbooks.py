"""Opens a sheet of an xlsx, xls or ods workbook."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from ogive.errors import FileError, LimitError, OgiveError
from ogive.findings import Finding
from ogive.formatting import folded, pluralize, quoted
from ogive.table.files.blocks import SAMPLE_ROWS, HeldBlock, Opened
from ogive.table.files.cell_types import column_looks
from ogive.table.files.footer import find_foot
from ogive.table.files.formats import damaged, empty, locked
from ogive.table.files.layout import HEAD_ROWS, FileLayout, aside, find_layout
from ogive.table.files.matching import NameMatcher
from ogive.table.files.sheets import (
    Place,
    Sheet,
    column_number,
    column_of,
    is_blank,
    merged_in_ods,
    uncomputed_formulas,
)
from ogive.table.files.stores import CHUNK, Store
from ogive.table.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from ogive.table.memory import format_size
from ogive.table.options import Options

_TAIL_ROWS = 100
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def open_workbook(store: Store, options: Options, spell: NameMatcher) -> Opened:
    with _explained(store):
        sheet, findings = _choose_sheet(store, options.sheet)
        uncomputed = _blank_uncomputed(store, sheet)
    kept = [at for at, row in enumerate(sheet.rows) if not is_blank(row)]
    if not kept:
        raise empty(f"{store.name}, sheet {sheet.name}")
    head = sheet.records(kept[0], HEAD_ROWS + int(options.header or 0))
    layout = find_layout(head, store.name, options.header)
    body = min(layout.body, len(sheet.rows))
    start = max(kept[-1] + 1 - _TAIL_ROWS, body)
    total, notes = find_foot(sheet.records(start, _TAIL_ROWS), layout)
    foot = next(filter(None, [total, *notes]), None)
    lines = [line for line in kept if body <= line < (foot.line if foot else len(sheet.rows))]
    end = lines[-1] + 1 if lines else body
    repeats = _repeated_headers(sheet, layout, lines)
    lines = [line for line in lines if line not in repeats]
    if sheet.width == 1:
        lines = list(range(body, end))
    extra = (f"column_{at + 1}" for at in range(len(layout.names), sheet.width))
    names = spell([*layout.names, *extra])
    findings += _merged_note([names[at] for at in sorted(sheet.fill_merged(body, end))])
    findings += _uncomputed_warning(uncomputed, names)
    block = _block(sheet, names, lines, body)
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
        headers=[line + 1 for line in sorted(repeats)],
        descriptions=layout.described(names),
        total=total and _block(sheet, names, [total.line], end),
        below=[aside(row._replace(line=row.line - end - 1)) for row in notes],
    )


def _repeated_headers(sheet: Sheet, layout: FileLayout, lines: list[int]) -> set[int]:
    others = {aside.line - 1 for aside in layout.above}
    above = (row for at, row in enumerate(sheet.rows[: layout.body]) if at not in others)
    header = next((row for row in above if not is_blank(row)), None)
    return {line for line in lines if sheet.width > 1 and sheet.rows[line] == header}


def _block(sheet: Sheet, names: list[str], lines: list[int], first: int) -> HeldBlock:
    columns = (
        zip(*(sheet.rows[line] for line in lines), strict=True) if lines else [()] * len(names)
    )
    cells = pl.DataFrame(list(map(column_of, names, columns)))
    return HeldBlock(cells, [line - first for line in lines])


def _merged_note(names: list[str]) -> list[Finding]:
    message = (
        f"In {quoted(names)}, a cell that is merged down several rows counts for each of them."
    )
    return [Finding("merged_cells", "note", message, tuple(names))] if names else []


def _blank_uncomputed(store: Store, sheet: Sheet) -> list[Place]:
    """Empty the formulas that have no result. Their columns count from the sheet's `left`."""
    if store.part(0, 2).read() != b"PK":
        return []
    with store.opened() as file:
        found = uncomputed_formulas(zipfile.ZipFile(file), sheet.name)
    places = [(row, column - sheet.left) for row, column in found]
    for row, column in places:
        if row < len(sheet.rows) and 0 <= column < sheet.width:
            sheet.rows[row][column] = ""
    return places


def _uncomputed_warning(places: list[Place], names: list[str]) -> list[Finding]:
    if not places:
        return []
    columns = [names[at] for at in sorted({at for _, at in places}) if 0 <= at < len(names)]
    message = (
        f"The workbook stores no result for {pluralize(len(places), 'formula')}"
        f"{f' in {quoted(columns)}' if columns else ''}, so those cells are missing. Open it in a "
        "spreadsheet program and save it again."
    )
    return [Finding("uncomputed_formulas", "warning", message, tuple(columns))]


def _merit(sheet: Sheet) -> int:
    """2 for a table, 1 for a sheet that is more likely notes, 0 for nothing."""
    rows = [row for row in sheet.records(0, HEAD_ROWS) if not row.is_blank]
    if len(rows) < 2:
        return len(rows) or int(len(sheet.rows) > HEAD_ROWS)
    wide = sum(len(row.filled) > 1 for row in rows)
    valued = {"number", "date"} & set(column_looks(rows, sheet.width))
    return 2 if valued or wide > 30 or (wide > 1 and sheet.width > 2) else 1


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


def _choose_sheet(store: Store, wanted: str | int | None) -> tuple[Sheet, list[Finding]]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    content = store.read()
    document = None
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        _check_size(archive, store.name)
        document = archive if "content.xml" in archive.namelist() else None
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = book.sheet_names
    if wanted is not None:
        return _load(book, document, _sheet_name(wanted, names, store.name)), []
    hidden = {s.name for s in book.sheets_metadata if s.visible != SheetVisibleEnum.Visible}
    merits: list[tuple[int, Sheet]] = []
    for name in names:
        if name in hidden and len(names) > 1:
            continue
        sheet = _load(book, document, name)
        if merit := _merit(sheet):
            merits.append((merit, sheet))
        if merit == 2:
            break
    if not merits:
        raise empty(store.name)
    sheets = [sheet for _, sheet in merits]
    _, chosen = max(merits, key=lambda each: (each[0], len(each[1].rows) * each[1].width))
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


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    """The library unpacks a whole sheet, into a grid as large as its farthest cell makes it."""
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
            if corner and column_number(corner[1]) * int(corner[2]) > MAX_SHEET_CELLS:
                raise LimitError(
                    f"A sheet of '{name}' reaches cell {(corner[1] + corner[2]).decode()}, and the "
                    f"limit is {MAX_SHEET_CELLS:,} cells. Delete the far cells or save it as CSV."
                )


def _load(book: Any, document: zipfile.ZipFile | None, name: str) -> Sheet:
    """`document` is the archive of an ods workbook, whose merged cells the library cannot give."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=document is None)
    if sheet.start is None:
        return Sheet(name, [])
    top, left = sheet.start
    rows = [*([""] * sheet.width for _ in range(top)), *sheet.to_python()]
    merged = list(merged_in_ods(document, name)) if document else sheet.merged_cell_ranges
    return Sheet(name, rows, left, merged or ())
