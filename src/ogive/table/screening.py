"""What a look at a table's first rows shows that would make any analysis of it wrong."""

import polars as pl

from ogive.findings import Finding
from ogive.table.missing_codes import find_missing_codes
from ogive.table.subtotals import find_subtotals

SCREENED_ROWS = 5000


def screen(head: pl.DataFrame) -> tuple[Finding, ...]:
    """`head` has one row more than is screened, if the table has them."""
    frame = head.head(SCREENED_ROWS)
    is_whole = head.height <= SCREENED_ROWS
    return (*find_subtotals(frame, is_whole), *find_missing_codes(frame, is_whole))
