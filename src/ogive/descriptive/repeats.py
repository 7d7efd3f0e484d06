"""Exact counts of distinct values and repeated rows, for many columns in one pass."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from ogive.engine.batch import Batch, to_floats
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.summaries.kernel import Floats, Integers
from ogive.table.columns import pick, unnamed

_BYTES_PER_KEY = 100
"""A fingerprint, with the copies that sorting it out takes."""
WORTH_THREADS = 10_000
_TELLING_COLUMNS = 4


def loosely(labels: pl.Series) -> pl.Series:
    """What is left of labels when case, spacing, width and a final full stop are ignored."""
    label = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|\.$", "")
    return labels.to_frame().select(label).to_series()


def finite_rising(values: Floats) -> Floats:
    values = np.sort(values)
    return values[values.searchsorted(-np.inf, "right") : values.searchsorted(np.inf)]


def count_distinct(rows: Rows, columns: Sequence[str], loose: Sequence[str]) -> Integers:
    """A row for each column: its distinct values and, if it is in `loose`, its loosely distinct."""
    found = partial(_distinct_values, frozenset(loose))
    if rows.fits(columns):
        frame = rows.hold(columns, "Counting").frame
        counts = in_parallel(
            lambda name: list(map(len, found(frame[name]))),
            columns,
            worthwhile=rows.size > WORTH_THREADS,
        )
        return np.array(list(counts), np.int64).reshape(-1, 2)
    n_buckets = _buckets(rows, len(columns) + len(loose))
    split = partial(_value_keys, found, list(columns), n_buckets)
    tally = partial(_count_keys, 2 * len(columns))
    nothing = np.zeros(2 * len(columns), np.int64)
    return sum(rows.partition(split, columns, tally, n_buckets), nothing).reshape(-1, 2)


def _distinct_values(loose: frozenset[str], column: pl.Series) -> tuple[pl.Series, pl.Series]:
    values = unnamed(column)
    if values.dtype.is_float():  # NumPy's vectorised sort beats hashing several times over.
        rising = finite_rising(to_floats(values)) + 0.0
        values = pl.Series(np.append(rising[:1], rising[1:][rising[1:] > rising[:-1]]))
    else:
        values = (values.drop_nulls() if values.has_nulls() else values).unique()
    if isinstance(values.dtype, pl.Categorical | pl.Enum):
        values = values.cast(pl.String)
    return values, loosely(values).unique() if column.name in loose else values.clear()


def _buckets(rows: Rows, keys_per_row: int) -> int:
    return max(int(np.ceil(_BYTES_PER_KEY * keys_per_row * rows.size / rows.room)), 1)


def _fingerprints(frame: pl.DataFrame) -> pl.DataFrame:
    """128 bits a row: two of a trillion rows share them by chance once in 10^15."""
    # A category's own hash depends on the process that made it.
    frame = frame.with_columns(pl.col(pl.Categorical).cast(pl.String))
    return pl.DataFrame({"high": frame.hash_rows(1), "low": frame.hash_rows(2)})


def _bucketed(keys: pl.DataFrame, n_buckets: int) -> pl.DataFrame:
    return keys.with_columns((pl.col("high") % n_buckets).alias(BUCKET))


def _value_keys(
    found: Callable[[pl.Series], Iterable[pl.Series]],
    names: list[str],
    n_buckets: int,
    batch: Batch,
) -> pl.DataFrame:
    sets = (values for name in names for values in found(batch.frame[name]))
    keys = (
        _fingerprints(values.to_frame()).with_columns(set=pl.lit(at, pl.UInt32))
        for at, values in enumerate(sets)
        if len(values) or not at
    )
    return _bucketed(pl.concat(keys), n_buckets)


def _count_keys(n_sets: int, _: int, keys: pl.DataFrame) -> Integers:
    return np.bincount(keys.unique()["set"].to_numpy(), minlength=n_sets)


@dataclass(frozen=True)
class Duplicates:
    """How many rows repeat an earlier one; the first that does, and the row that it repeats."""

    count: int = 0
    first: tuple[int, int] | None = None


def find_duplicates(rows: Rows, columns: Sequence[str]) -> Duplicates:
    """Give the most varied columns first: a few of those clear most rows."""
    if rows.fits(columns):
        frame = rows.hold(columns, "Counting").frame
        suspects = pick(frame, list(columns[:_TELLING_COLUMNS])).hash_rows().is_duplicated()
        if not suspects.any():
            return Duplicates()
        keys = _fingerprints(frame.filter(suspects)).with_columns(row=suspects.arg_true())
        return _duplicates_in(0, keys)
    n_buckets = _buckets(rows, 1)
    parts = list(rows.partition(partial(_row_keys, n_buckets), columns, _duplicates_in, n_buckets))
    firsts = [part.first for part in parts if part.first]
    return Duplicates(sum(part.count for part in parts), min(firsts, default=None))


def _row_keys(n_buckets: int, batch: Batch) -> pl.DataFrame:
    keys = _fingerprints(batch.frame).with_columns(row=pl.Series(batch.row_numbers))
    return _bucketed(keys, n_buckets)


def _duplicates_in(_: int, keys: pl.DataFrame) -> Duplicates:
    shared = keys.filter(pl.col("high").is_duplicated()).sort("row")
    repeats = shared.filter(~pl.struct("high", "low").is_first_distinct())
    if repeats.is_empty():
        return Duplicates()
    first = repeats.row(0, named=True)
    original = shared.filter(high=first["high"], low=first["low"])["row"][0]
    return Duplicates(repeats.height, (first["row"], original))
