"""Writes tables for spreadsheets, which must never run users' text as a formula."""

import io
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import polars as pl

from ogive.engine.workers import in_parallel
from ogive.errors import LimitError
from ogive.table.columns import unnamed
from ogive.table.json_values import json_ready
from ogive.table.scratch import Scratch

if TYPE_CHECKING:
    from ogive.results.document import Section

APOSTROPHES = (
    "In a csv or tsv file, labels of {columns} that start with =, +, - or @ get an apostrophe, so "
    "that no spreadsheet runs them. Save as parquet or xlsx to keep them as they are."
)
_FORMULA = r"^(?:\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?$"
_ROWS_AT_A_TIME = 100_000
_SHEET_ROWS = 1_048_575
_SHEET_COLUMNS = 16_384
_CELL_LENGTH = 32_767


def write_delimited(
    frames: Iterable[pl.DataFrame], file: IO[bytes], separator: str = ","
) -> list[str]:
    """Returns the columns in which some text got an apostrophe."""
    altered: dict[str, None] = {}
    for at, frame in enumerate(frames):
        if at == 0:
            names = defused(pl.Series(frame.columns, dtype=pl.String))
            header = pl.DataFrame([names.to_list()], orient="row")
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        parts = list(frame.iter_slices(_ROWS_AT_A_TIME))
        for content, marked in in_parallel(partial(_as_delimited, separator), parts):
            file.write(content.getbuffer())
            altered |= dict.fromkeys(marked)
    return list(altered)


def _as_delimited(separator: str, frame: pl.DataFrame) -> tuple[io.BytesIO, list[str]]:
    """The rows as text, and the columns that got an apostrophe."""
    flat = list(map(_flat, frame))
    safe = list(map(defused, flat))
    # Given the file itself, Polars would raise errors that have lost their numbers.
    pl.DataFrame(safe).write_csv(content := io.BytesIO(), include_header=False, separator=separator)
    return content, [new.name for old, new in zip(flat, safe, strict=True) if new is not old]


def defused(column: pl.Series) -> pl.Series:
    """With an apostrophe before text that a spreadsheet would run; itself if there is none."""
    if column.dtype != pl.String:
        return column
    text = unnamed(column)
    if not (risky := text.str.contains(_FORMULA)).any():
        return column
    if not (risky := risky & ~text.str.contains(_NUMBER)).any():
        return column
    return ("'" + text).zip_with(risky.fill_null(False), text).alias(column.name)


def _flat(column: pl.Series) -> pl.Series:
    """A column that fits in plain cells: lists are joined, and labels become strings."""
    if isinstance(column.dtype, pl.Categorical | pl.Enum):
        return column.cast(pl.String)
    if not (column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary, pl.Object)):
        return column

    def write(value: object) -> str | None:
        if isinstance(value, dict):
            value = [f"{key}={item}" for key, item in value.items() if item is not None]
        if isinstance(value, list):
            return "; ".join(map(str, value))
        return None if value is None else str(value)

    return pl.Series(column.name, [write(value) for value in json_ready(column)], pl.String)


def write_workbook(sections: Iterable["Section"], path: Path) -> None:
    """A sheet for each section."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    # It is zipped in memory, since the library leaves its archive open when a write fails.
    content = io.BytesIO()
    with Scratch() as scratch:
        workbook = Workbook(content, options | {"tmpdir": scratch.folder})
        _fill(workbook, sections)
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
    path.write_bytes(content.getbuffer())


def _fill(workbook: Any, sections: Iterable["Section"]) -> None:
    bold = workbook.add_format({"bold": True})
    dates = {
        pl.Date: workbook.add_format({"num_format": "yyyy-mm-dd"}),
        pl.Datetime: workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        pl.Time: workbook.add_format({"num_format": "hh:mm:ss"}),
    }
    for section in sections:
        frame = pl.DataFrame([_exact(_flat(column)) for column in section.table])
        _check_fits(frame)
        title = "".join(c for c in section.title if c.isalnum() or c == " ")[:31].strip()
        taken = {sheet.name.lower() for sheet in workbook.worksheets()}
        sheet = workbook.add_worksheet(title if title and title.lower() not in taken else None)
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        for at, column in enumerate(frame):
            sheet.set_column(at, at, max(len(column.name) + 2, 14), dates.get(type(column.dtype)))
        sheet.write_row(0, 0, frame.columns, bold)
        for at, row in enumerate(frame.iter_rows(), 1):
            sheet.write_row(at, 0, row)


def _exact(column: pl.Series) -> pl.Series:
    """A cell holds a float64, so longer integers go in as text."""
    if column.dtype.is_integer() and (unnamed(column).cast(pl.Float64).abs() >= 2**53).any():
        return column.cast(pl.String)
    return column


def _check_fits(frame: pl.DataFrame) -> None:
    texts = [unnamed(column) for column in frame if column.dtype == pl.String]
    if (
        frame.height > _SHEET_ROWS
        or frame.width > _SHEET_COLUMNS
        or any((column.str.len_chars() > _CELL_LENGTH).any() for column in texts)
    ):
        raise LimitError(
            f"A worksheet holds {_SHEET_ROWS:,} rows, {_SHEET_COLUMNS:,} columns and "
            f"{_CELL_LENGTH:,} characters in a cell, and this table needs more. "
            "Save as csv or parquet."
        )
