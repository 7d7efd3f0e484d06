"""Summaries of the columns that are not numbers: labels, yes/no columns and dates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.frequencies import distinct
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Codes
from ogive.summaries.ordered import TIE_TOLERANCE
from ogive.table.columns import unnamed
from ogive.table.kinds import PRIVATE_KINDS

_OVERVIEW: dict[str, Any] = {
    "column": pl.String,
    "kind": pl.String,
    "n": pl.Int64,
    "missing": pl.Int64,
    "distinct": pl.Int64,
    "mode": pl.List(pl.String),
}
_LEVELS = {"column": pl.String, "level": pl.String, "count": pl.Int64, "percent": pl.Float64}
_TALLY = {
    "code": pl.Int32,
    "column": pl.String,
    "level": pl.String,
    "count": pl.Int64,
    "weight": pl.Float64,
}
_DATES = {
    "column": pl.String,
    "n": pl.Int64,
    "missing": pl.Int64,
    "first": pl.Date,
    "last": pl.Date,
}


def describe_labels(rows: Rows, columns: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row per column and group, and one per level. Identifiers and text get counts only."""
    if not columns:
        return _stacked(rows, [], _OVERVIEW), _stacked(rows, [], _LEVELS)
    kinds = {name: rows.table.kind(name) for name in columns}
    private = [name for name in columns if kinds[name] in PRIVATE_KINDS]
    shown = [name for name in columns if name not in private]
    found = rows.levels_of_each([list(dict.fromkeys([*rows.by, name])) for name in shown])
    tallies = [_tally(rows, name, levels) for name, levels in zip(shown, found, strict=True)]
    tally = pl.concat(tallies or [pl.DataFrame(schema=_TALLY)]).drop_nulls("level")

    weight, cell = pl.col("weight"), ("code", "column")
    mode = pl.col("level").filter(weight >= weight.max() * (1 - TIE_TOLERANCE))
    counts = tally.group_by(cell).agg(
        n=pl.sum("count"), distinct=pl.len().cast(pl.Int64), mode=mode
    )
    counts = pl.concat([counts, *(_counts_only(rows, name) for name in private)], how="diagonal")
    overview = _every_group(rows, columns, counts).with_columns(
        pl.col("distinct").fill_null(0), kind=pl.col("column").replace_strict(kinds)
    )
    order = ["code", pl.col("column").cast(pl.Enum(shown)), -weight]
    levels = tally.sort(order, maintain_order=True).with_columns(
        percent=100 * weight / weight.sum().over(cell)
    )
    return _stacked(rows, [overview], _OVERVIEW), _stacked(rows, [levels], _LEVELS)


def as_text(labels: pl.Series) -> pl.Series:
    text = unnamed(labels).bin.encode("hex") if labels.dtype == pl.Binary else unnamed(labels)
    return text.cast(pl.String).alias(labels.name)


def _tally(rows: Rows, column: str, found: Levels) -> pl.DataFrame:
    labels = found.labels.get_column(column)
    tally = {
        "code": rows.groups.codes(found.labels),
        "column": pl.Series([column]).new_from_index(0, len(found)),
        "level": as_text(labels),
        "count": found.weight.astype(np.int64) if rows.counted else found.rows,
        "weight": found.weight,
    }
    return pl.DataFrame(tally)


def _counts_only(rows: Rows, column: str) -> pl.DataFrame:
    different, n = distinct(rows, column)
    codes = np.arange(len(n), dtype=np.int32)
    return pl.DataFrame(
        {"code": codes, "column": column, "n": n.astype(np.int64), "distinct": different}
    )


@dataclass(frozen=True)
class _Spans:
    """A mergeable summary: each group's count and its first and last date."""

    frame: pl.DataFrame

    @classmethod
    def of(cls, dates: pl.Series, codes: Codes, counts: np.ndarray) -> "_Spans":
        frame = pl.DataFrame({"code": codes, "n": counts, "first": dates, "last": dates})
        return cls._grouped(frame.drop_nulls())

    @classmethod
    def _grouped(cls, frame: pl.DataFrame) -> "_Spans":
        return cls(frame.group_by("code").agg(pl.sum("n"), pl.min("first"), pl.max("last")))

    def merge(self, other: "_Spans") -> "_Spans":
        return self._grouped(pl.concat([self.frame, other.frame]))


def describe_dates(rows: Rows, columns: list[str]) -> pl.DataFrame:
    """A row per column and group. Columns of different types share a text column."""
    counted = rows.counted

    def build(batch: Batch) -> list[_Spans]:
        counts = batch.weights if counted and batch.weights is not None else np.ones(len(batch))
        return [
            _Spans.of(batch.frame[name], batch.codes, counts.astype(np.int64)) for name in columns
        ]

    spans = rows.fold(build, columns) if columns else []
    frames = [
        _every_group(rows, [name], span.frame.with_columns(column=pl.lit(name)))
        for name, span in zip(columns, spans, strict=True)
    ]
    if len({rows.table.schema[name] for name in columns}) > 1:
        frames = [frame.with_columns(pl.col("first", "last").dt.to_string()) for frame in frames]
    return _stacked(rows, frames, _DATES)


def _every_group(rows: Rows, columns: list[str], found: pl.DataFrame) -> pl.DataFrame:
    """Give groups with no values a row too, and count what is missing."""
    sizes = (rows.groups.weight if rows.counted else rows.groups.rows).astype(np.int64)
    groups = pl.DataFrame({"code": np.arange(len(sizes), dtype=np.int32), "size": sizes})
    cells = groups.join(pl.DataFrame({"column": columns}), how="cross", maintain_order="left_right")
    joined = cells.join(found, ["code", "column"], "left", maintain_order="left").with_columns(
        pl.col("n").fill_null(0)
    )
    return joined.with_columns(missing=pl.col("size") - pl.col("n"))


def _stacked(rows: Rows, frames: list[pl.DataFrame], schema: dict[str, Any]) -> pl.DataFrame:
    if not frames:
        return rows.groups.attach(pl.DataFrame(schema=schema), np.arange(0))
    stacked = pl.concat([frame.select("code", *schema) for frame in frames])
    stacked = stacked.sort("code", maintain_order=True)
    return rows.groups.attach(stacked.drop("code"), stacked["code"].to_numpy())
