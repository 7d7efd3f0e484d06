"""How many rows a batch should have, for a pass that multiplies columns together."""

from collections.abc import Sequence

import polars as pl

from ogive import thresholds
from ogive.engine.rows import Rows

_BUILT_VALUES = 2**22
_SUMMARY_BYTES = 32
_WORTH_LOOKING = 10_000


def batch_rows(rows: Rows, width: int, built: int = 0) -> int:
    """Few enough that threads share a wide table, and that the `built` columns stay small."""
    share = max(-(-rows.size // 4), thresholds.THREADED_PRODUCTS // (width + 8) ** 2)
    if rows.size * (width + 8) <= thresholds.BLAS_VALUES:
        share = min(share, thresholds.BLAS_ROWS)
    return max(min(share, _BUILT_VALUES // max(built, 4)), 64 * len(rows.groups), 2048)


def copied(rows: Rows, columns: Sequence[str]) -> int:
    """How many of these columns a batch may copy, to convert them or for their gaps."""
    content = rows.table.content
    if not isinstance(content, pl.DataFrame) or rows.size < max(len(content), _WORTH_LOOKING):
        return len(columns)
    return sum(
        each.dtype != pl.Float64 or each.has_nulls() for each in map(content.get_column, columns)
    )


def require_products(
    rows: Rows, width: int, cell_bytes: int, purpose: str, copies: int | None = None
) -> None:
    """Refuse a table too wide for the budget: memory grows with the square of the columns.

    `cell_bytes` is the measured peak for each entry of one such matrix. By default there is one
    for each group.
    """
    copies = len(rows.groups) if copies is None else copies
    size = width**2 * (cell_bytes + _SUMMARY_BYTES * (copies - 1))
    groups = f" in {len(rows.groups):,} groups" if len(rows.groups) > 1 else ""
    rows.require(size, f"{purpose} of {width:,} columns{groups}", "Name fewer columns")
