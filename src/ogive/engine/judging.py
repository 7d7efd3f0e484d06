"""Judges the kinds of long columns of labels on every thread, before an analysis asks for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import polars as pl

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.engine.factorization import Factorization
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.table.columns import pick, unnamed

_MOST_LABELS = 200


def judge_labels(rows: Rows, columns: Sequence[str]) -> None:
    """The table would find the same kinds by itself, in about eight times as long."""
    table = rows.table
    names = [name for name in columns if table.schema[name] == pl.String and table.awaits(name)]
    if not names or (whole := Rows(table)).size <= thresholds.BATCH_ROWS:
        return
    head = table.head(10 * _MOST_LABELS, names)
    if few := [column.name for column in head if unnamed(column).n_unique() <= _MOST_LABELS]:
        found = whole.fold(partial(_labels_of_each, few), few, batch_rows=2 * thresholds.BATCH_ROWS)
        for name, each in zip(few, found, strict=True):
            if len(each.labels) <= _MOST_LABELS:
                table.learn_labels(name, list(each.labels), each.n)


def judge_levels(rows: Rows, levels: Levels) -> None:
    """Spares `judge_labels` its pass, where these levels of one column tally the whole table."""
    table = rows.table
    labels = levels.labels.to_series()
    if labels.dtype != pl.String or len(labels) > _MOST_LABELS or not table.awaits(labels.name):
        return
    if levels.rows.sum() == Rows(table).size:
        n = levels.rows[unnamed(labels).is_not_null().to_numpy()].sum()
        table.learn_labels(labels.name, unnamed(labels).drop_nulls().to_list(), int(n))


@dataclass(frozen=True)
class _Labels:
    """A mergeable summary: the labels as they first occur, until they are too many."""

    labels: dict[str, None]
    n: int

    @classmethod
    def of(cls, column: pl.DataFrame) -> Self:
        repeats = Factorization.of_many(column)
        values = unnamed((repeats.labels if repeats else column).to_series())
        values = values if repeats else values.unique(maintain_order=True)
        labels = [each for each in values.head(_MOST_LABELS + 2).to_list() if each is not None]
        return cls(dict.fromkeys(labels), column.height - column.to_series().null_count())

    def merge(self, other: Self) -> Self:
        is_full = len(self.labels) > _MOST_LABELS
        return type(self)(self.labels if is_full else self.labels | other.labels, self.n + other.n)


def _labels_of_each(names: list[str], batch: Batch) -> list[_Labels]:
    return [_Labels.of(pick(batch.frame, [name])) for name in names]
