"""Findings about particular rows, which follow those rows through `where`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from ogive.findings import Finding
from ogive.table.columns import Positions


@dataclass(frozen=True, eq=False)
class RowFinding:
    rows: Positions
    """Where the rows now stand in the table, in rising order."""
    remaining: Positions
    """Their places among the rows that the finding was first about."""
    word: Callable[[Positions], Finding]

    @classmethod
    def of(cls, rows: Positions, word: Callable[[Positions], Finding]) -> Self:
        return cls(rows, np.arange(len(rows)), word)

    @property
    def finding(self) -> Finding:
        return self.word(self.remaining)


def after_filter(
    found: Sequence[RowFinding], frames: Iterable[pl.DataFrame], condition: pl.Expr
) -> tuple[RowFinding, ...]:
    """The findings on the rows that meet the condition. Those with no row left are dropped."""
    if not found:
        return ()
    places = [np.full(len(each.rows), -1) for each in found]
    start = n_kept = 0
    for frame in frames:
        met = frame.with_columns(condition.fill_null(False).alias(""))[""].to_numpy()
        kept_before = n_kept + np.cumsum(met) - 1
        for each, new in zip(found, places, strict=True):
            low, high = each.rows.searchsorted([start, start + len(met)])
            here = each.rows[low:high] - start
            new[low:high] = np.where(met[here], kept_before[here], -1)
        start += len(met)
        n_kept += int(met.sum())
    return tuple(
        replace(each, rows=new[new >= 0], remaining=each.remaining[new >= 0])
        for each, new in zip(found, places, strict=True)
        if (new >= 0).any()
    )
