"""The sizes past which a file is refused. Each is far above real use."""

from ogive.errors import LimitError
from ogive.table.memory import format_size

MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 10**7
MAX_ROW_BYTES = 5 * 10**7
MAX_WORKBOOK_BYTES = 2 * 10**9
MAX_SHEET_CELLS = 2 * 10**8


def check_width(columns: int, name: str) -> None:
    if columns > MAX_COLUMNS:
        raise LimitError(f"'{name}' has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.")


def too_long(part: str, limit: int, name: str) -> LimitError:
    return LimitError(
        f"'{name}' has a {part} longer than the limit of {format_size(limit)}. "
        "Look for a quote that is never closed."
    )
