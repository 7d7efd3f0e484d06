"""Exact modes and distinct counts where the distinct values are too many to hold.

Rows are partitioned by a hash of their value, so that all copies of a value meet in one bucket.
"""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import TypeVar

import numpy as np
import polars as pl

from ogive.engine.batch import Batch, to_floats
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.ordered import TIE_TOLERANCE, Modes, Ordered
from ogive.summaries.runs import Layout

R = TypeVar("R")

_WORKING_COPIES = 4


def modes(rows: Rows, column: str) -> Modes:
    """A number column's modes per group."""
    found = _by_value(rows, column, True, partial(_modes, len(rows.groups), rows.weighted))
    tolerance = TIE_TOLERANCE if rows.weighted else 0.0
    return reduce(lambda first, second: first.merge(second, tolerance), found)


def distinct(rows: Rows, column: str) -> tuple[Integers, Floats]:
    """Per group, how many different values a column has, and how many observations have one."""
    found = sum(_by_value(rows, column, False, partial(_distinct, len(rows.groups))), np.zeros(1))
    return found[0].astype(np.int64), found[1]


def _by_value(
    rows: Rows, column: str, numbers: bool, consume: Callable[[int, pl.DataFrame], R]
) -> Iterator[R]:
    # Labels are only counted, so relative weights play no part for them.
    tally = partial(_tally, column, numbers, numbers or rows.counted)
    if rows.room == np.inf:
        return iter([consume(0, tally(1, rows.hold([column], "Counting")).drop(BUCKET))])
    n_buckets = max(int(np.ceil(_WORKING_COPIES * rows.bytes_of([column], 12) / rows.room)), 1)
    return rows.partition(partial(tally, n_buckets), [column], consume, n_buckets)


def _tally(column: str, numbers: bool, weighs: bool, n_buckets: int, batch: Batch) -> pl.DataFrame:
    """Repeats are added up first, so that one very common value cannot overfill its bucket."""
    values = batch.values(column) + 0.0 if numbers else batch.frame[column]
    weights = batch.weights if weighs and batch.weights is not None else np.ones(len(batch))
    frame = pl.DataFrame({"code": batch.codes, "value": values, "weight": weights})
    frame = frame.with_columns(pl.col(pl.Categorical).cast(pl.String))
    tally = frame.group_by("code", "value").sum()
    return tally.with_columns((pl.col("value").hash() % n_buckets).alias(BUCKET))


def _modes(n_groups: int, relative: bool, _: int, tally: pl.DataFrame) -> Modes:
    codes = tally["code"].to_numpy()
    weights = to_floats(tally["weight"])
    layout = Layout.of(tally.height, codes, n_groups, weights, padded=True)
    return Ordered.of(layout.runs(to_floats(tally["value"])), layout, relative).modes()


def _distinct(n_groups: int, _: int, tally: pl.DataFrame) -> Floats:
    present = tally.fill_nan(None).drop_nulls("value").group_by("code", "value").sum()
    codes = present["code"].to_numpy()
    weights = (None, to_floats(present["weight"]))
    return np.array([np.bincount(codes, each, n_groups) for each in weights], np.float64)
