"""Summaries of the columns that are not numbers: labels, yes/no columns and dates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.frequencies import distinct
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.results.result import tidy
from ogive.summaries.kernel import Integers
from ogive.summaries.ordered import TIE_TOLERANCE
from ogive.table.columns import lists, or_null, physical, unnamed
from ogive.table.kinds import PRIVATE_KINDS

_COUNTS: dict[str, Any] = {"n": pl.Int64, "missing": pl.Int64}
_NO_LABELS = pl.DataFrame(
    schema={"column": str, "kind": str, **_COUNTS, "distinct": int, "mode": pl.List(pl.String)}
)
_NO_LEVELS = pl.DataFrame(schema={"column": str, "level": str, "count": int, "percent": float})
_NO_DATES = pl.DataFrame(schema={"column": str, **_COUNTS, "first": pl.Date, "last": pl.Date})
_EXTREMES = np.iinfo(np.int64)


def by_group_and_column(groups: Levels, columns: list[str], found: dict[str, Any]) -> pl.DataFrame:
    """A table from values that run through the columns for each group in turn."""
    table = tidy({"column": _cycled(columns, len(groups)), **found})
    return groups.attach(table, np.arange(len(groups)).repeat(len(columns)))


def as_text(labels: pl.Series) -> pl.Series:
    text = unnamed(labels).bin.encode("hex") if labels.dtype == pl.Binary else unnamed(labels)
    return text.cast(pl.String).alias(labels.name)


def describe_labels(rows: Rows, columns: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row per group and column, and one per level. Identifiers and text get counts only."""
    groups = rows.groups
    width = len(columns)
    if not columns:
        return _empty(groups, _NO_LABELS), _empty(groups, _NO_LEVELS)
    kinds = [rows.table.kind(name) for name in columns]
    shown = [at for at, kind in enumerate(kinds) if kind not in PRIVATE_KINDS]
    cells, levels, counts, weights = _tally(rows, columns, shown)

    n_cells = len(groups) * width
    n, different = np.bincount(cells, counts, n_cells), np.bincount(cells, minlength=n_cells)
    for at in set(range(width)) - set(shown):
        different[at::width], n[at::width] = distinct(rows, columns[at])
    heaviest = np.zeros(n_cells)
    np.maximum.at(heaviest, cells, weights)
    is_mode = weights >= heaviest[cells] * (1 - TIE_TOLERANCE)
    overview = {
        "kind": _cycled(list(kinds), len(groups)),
        **_counts(rows, n.astype(np.int64), width),
        "distinct": different,
        "mode": lists(
            levels.filter(pl.Series(is_mode)), np.bincount(cells[is_mode], None, n_cells)
        ),
    }

    # An ordered category keeps its order, in which its levels were counted.
    is_ordered = np.array([rows.table.schema[name] == pl.Enum for name in columns])
    order = np.lexsort((np.where(is_ordered[cells % width], 0, -weights), cells))
    commonest_first = {
        "column": _picked(columns, cells % width),
        "level": _picked(levels, order),
        "count": counts[order],
        "percent": 100 * weights[order] / np.bincount(cells, weights)[cells],
    }
    return (
        by_group_and_column(groups, columns, overview),
        groups.attach(tidy(commonest_first), cells // width),
    )


def _tally(rows: Rows, columns: list[str], shown: list[int]) -> tuple[Any, ...]:
    """Each level's cell of group and column, in rising order, and its text, count and weight."""
    found = rows.levels_of_each([list(dict.fromkeys([*rows.by, columns[at]])) for at in shown])
    none = np.zeros(0, np.int64)
    parts = [(none, _NO_LEVELS["level"], none, none * 1.0)]
    for at, each in zip(shown, found, strict=True):
        if (labels := each.labels[columns[at]]).has_nulls():
            each = each.subset(unnamed(labels).is_not_null().to_numpy())
        cells = rows.groups.codes(each.labels).astype(np.int64) * len(columns) + at
        counts = each.weight.astype(np.int64) if rows.counted else each.rows
        parts.append((cells, as_text(each.written[columns[at]]), counts, each.weight))
    all_cells, texts, *amounts = zip(*parts, strict=True)
    order = np.argsort(joined := np.concatenate(all_cells), kind="stable")
    text = _picked(pl.concat(texts), order)
    return joined[order], text, *(np.concatenate(each)[order] for each in amounts)


@dataclass(frozen=True)
class _DateRanges:
    """A mergeable summary: each group's count and its first and last date, as integers."""

    n: Integers
    first: Integers
    last: Integers

    @classmethod
    def of(cls, batch: Batch, column: str, counted: bool) -> "_DateRanges":
        dates = physical(unnamed(batch.frame[column]))
        codes = batch.codes
        counts = batch.weights if counted else None
        if dates.has_nulls():
            present = dates.is_not_null().to_numpy()
            dates = dates.drop_nulls()
            codes = codes[present]
            counts = None if counts is None else counts[present]
        first, last = (np.full(batch.n_groups, end) for end in (_EXTREMES.max, _EXTREMES.min))
        np.minimum.at(first, codes, dates.to_numpy())
        np.maximum.at(last, codes, dates.to_numpy())
        return cls(np.bincount(codes, counts, batch.n_groups).astype(np.int64), first, last)

    def merge(self, other: "_DateRanges") -> "_DateRanges":
        first = np.minimum(self.first, other.first)
        last = np.maximum(self.last, other.last)
        return _DateRanges(self.n + other.n, first, last)


def describe_dates(rows: Rows, columns: list[str]) -> pl.DataFrame:
    """A row per group and column. Columns of different types share a text column."""
    if not columns:
        return _empty(rows.groups, _NO_DATES)
    counted = rows.counted
    dtypes = [rows.table.schema[name] for name in columns]
    spans = rows.fold(
        lambda batch: [_DateRanges.of(batch, name, counted) for name in columns], columns
    )

    def dates(end: str) -> pl.Series:
        parts = [
            or_null(getattr(span, end), span.n > 0).cast(dtype)
            for span, dtype in zip(spans, dtypes, strict=True)
        ]
        return interleaved([p.dt.to_string() for p in parts] if len(set(dtypes)) > 1 else parts)

    counts = _counts(rows, np.column_stack([span.n for span in spans]).ravel(), len(columns))
    ends = {"first": dates("first"), "last": dates("last")}
    return by_group_and_column(rows.groups, columns, counts | ends)


def interleaved(parts: list[pl.Series]) -> pl.Series:
    """The first of each part, then the second of each, and so on."""
    order = np.arange(len(parts) * len(parts[0])).reshape(len(parts), -1).T.ravel()
    return _picked(pl.concat(parts), order)


def _counts(rows: Rows, n: Integers, width: int) -> dict[str, Any]:
    sizes = (rows.groups.weight if rows.counted else rows.groups.rows).astype(np.int64)
    return {"n": n, "missing": np.repeat(sizes, width) - n}


def _cycled(names: list[str], times: int) -> pl.Series:
    return _picked(names, np.tile(np.arange(len(names), dtype=np.uint32), times))


def _picked(values: list[str] | pl.Series, positions: Integers) -> pl.Series:
    series = values if isinstance(values, pl.Series) else pl.Series(values, dtype=pl.String)
    return series[pl.Series(positions.astype(np.uint32, copy=False))]


def _empty(groups: Levels, frame: pl.DataFrame) -> pl.DataFrame:
    return groups.attach(frame.clone(), np.arange(0))
