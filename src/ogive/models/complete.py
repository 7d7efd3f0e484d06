"""The rows that a model can use, and what to say about the others."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.errors import DataError
from ogive.findings import Finding, Severity
from ogive.formatting import listed, pluralize
from ogive.results.wording import infinite_values
from ogive.summaries.kernel import Integers
from ogive.table.columns import unnamed

_MUCH_LEFT_OUT = 0.1


def left_out(rows: Rows, kept: int, columns: Sequence[str]) -> list[Finding]:
    """Which columns' gaps cut `rows` down to `kept` rows. An error if they left none."""
    if not rows.size:
        raise DataError("The table has no rows to fit a model on.")
    if kept == rows.size:
        return []
    gaps, infinities = count_gaps(rows, columns)
    order = [at for at in np.argsort(-gaps, kind="stable") if gaps[at]]
    causes = listed(f"'{columns[at]}' ({gaps[at]:,})" for at in order)
    absent = "missing or infinite" if infinities.any() else "missing"
    if not kept:
        raise DataError(
            f"None of the {rows.size:,} rows is complete: values are {absent} in {causes}. Leave "
            "out the emptiest columns."
        )
    lost = rows.size - kept
    message = f"Left out {lost:,} of {pluralize(rows.size, 'row')} for {absent} values in {causes}."
    severity: Severity = "warning" if lost > _MUCH_LEFT_OUT * rows.size else "note"
    return [
        Finding("missing", severity, message, tuple(columns[at] for at in order)),
        *(
            each
            for name, count in zip(columns, infinities, strict=True)
            for each in infinite_values(name, count)
        ),
    ]


def count_gaps(rows: Rows, columns: Sequence[str]) -> Integers:
    """Each column's missing or infinite values, and then the infinite alone."""
    return rows.fold(partial(_gaps, list(columns)), columns)


def _gaps(columns: list[str], batch: Batch) -> Integers:
    counts = np.zeros((2, len(columns)), np.int64)
    for at, name in enumerate(columns):
        column = unnamed(batch.frame.get_column(name))
        counts[0, at] = column.null_count()
        if column.dtype.is_float():
            counts[:, at] = len(column) - column.is_finite().sum(), column.is_infinite().sum()
    return counts
