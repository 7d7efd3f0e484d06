"""Exact counts of distinct values and repeated rows, for many columns in one pass."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive import thresholds
from ogive.engine.batch import Batch, to_floats
from ogive.engine.factorization import Factorization
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.summaries.kernel import Floats, Integers
from ogive.table.columns import physical, pick, unnamed

_BYTES_PER_KEY = 100
"""A fingerprint, with the copies that sorting it out takes."""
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
    found = partial(_distinct_values, list(columns), frozenset(loose))
    if rows.fits(columns):
        sets = found(rows.hold(columns, "Counting"))
        return np.array(list(map(len, sets)), np.int64).reshape(-1, 2)
    n_buckets = _buckets(rows, len(columns) + len(loose))
    split = partial(_value_keys, found, n_buckets)
    tally = partial(_count_keys, 2 * len(columns))
    nothing = np.zeros(2 * len(columns), np.int64)
    return sum(rows.partition(split, columns, tally, n_buckets), nothing).reshape(-1, 2)


def _distinct_values(names: list[str], loose: frozenset[str], batch: Batch) -> Iterator[pl.Series]:
    """Each column's distinct values, and then those that are still distinct loosely."""
    columns = [unnamed(batch.frame.get_column(name)) for name in names]
    found = list(
        in_parallel(_distinct, columns, worthwhile=len(batch) > thresholds.THREADED_DISTINCT)
    )
    labels = [values for name, values in zip(names, found, strict=True) if name in loose]
    keys = (
        loosely(pl.concat(labels)) if labels else pl.Series(dtype=pl.String)
    )  # One query serves them all.
    for name, values in zip(names, found, strict=True):
        size = len(values) if name in loose else 0
        yield values
        yield _distinct(keys.slice(0, size))
        keys = keys.slice(size)


def _distinct(values: pl.Series) -> pl.Series:
    values = values.drop_nulls() if values.has_nulls() else values
    if values.dtype.is_float():  # NumPy's vectorised sort beats hashing several times over.
        rising: NDArray[Any] = finite_rising(to_floats(values)) + 0.0
    elif values.dtype.is_temporal():
        rising = physical(values).to_numpy()
        rising = rising if values.is_sorted() else np.sort(rising)
    elif isinstance(values.dtype, pl.String) and len(values) <= thresholds.FEW_LABELS:
        return pl.Series(list(set(values.to_list())), dtype=pl.String)
    else:
        repeats = Factorization.of_many(values.to_frame())
        values = (repeats.labels.to_series() if repeats else values).unique()
        return (
            values.cast(pl.String) if isinstance(values.dtype, pl.Categorical | pl.Enum) else values
        )
    return pl.Series(np.append(rising[:1], rising[1:][rising[1:] > rising[:-1]]))


def _buckets(rows: Rows, keys_per_row: int) -> int:
    return max(int(np.ceil(_BYTES_PER_KEY * keys_per_row * rows.size / rows.room)), 1)


def _fingerprints(frame: pl.DataFrame) -> pl.DataFrame:
    """128 bits a row: two of a trillion rows share them by chance once in 10^15."""
    # A category's own hash depends on the process that made it.
    frame = frame.with_columns(pl.col(pl.Categorical).cast(pl.String))
    return pl.DataFrame({"high": frame.hash_rows(1), "low": frame.hash_rows(2)})


def _value_keys(
    found: Callable[[Batch], Iterable[pl.Series]], n_buckets: int, batch: Batch
) -> pl.DataFrame:
    """A number is its own key, in `high` alone."""
    sets = list(found(batch))
    keys = np.zeros((2, sum(map(len, sets))), np.uint64)
    stops = np.cumsum(sizes := list(map(len, sets)))
    for values, stop in zip(sets, stops, strict=True):
        own = keys[:, stop - len(values) : stop]
        if values.dtype in (pl.Float64, pl.Int64):
            own[0] = values.to_numpy().view(np.uint64)
        elif len(values):
            own[:] = _fingerprints(values.to_frame()).to_numpy().T
    owners = np.arange(len(sets), dtype=np.uint32).repeat(sizes)
    return _bucketed(pl.DataFrame({"high": keys[0], "low": keys[1], "set": owners}), n_buckets)


def _bucketed(keys: pl.DataFrame, n_buckets: int) -> pl.DataFrame:
    return keys.with_columns((pl.col("high").hash() % n_buckets).alias(BUCKET))


def _count_keys(n_sets: int, _: int, keys: pl.DataFrame) -> Integers:
    counts = np.zeros(n_sets, np.int64)
    for part in keys.partition_by("set"):
        if part["low"].max():
            counts[part["set"][0]] = part.n_unique()
        else:
            rising = np.sort(part["high"].to_numpy())
            counts[part["set"][0]] = 1 + np.count_nonzero(rising[1:] > rising[:-1])
    return counts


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
