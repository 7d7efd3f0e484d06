"""Exact counts of distinct values and repeated rows, for many columns in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive import thresholds
from ogive.engine.batch import Batch, to_floats
from ogive.engine.factorization import Factorization
from ogive.engine.passes import BUCKET, bounds
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.summaries.kernel import Floats, Integers
from ogive.table.columns import physical, pick, unnamed

Keys = NDArray[np.uint64]

_BYTES_PER_KEY = 100
"""A fingerprint, with the copies that sorting it out takes."""
_BYTES_PER_NUMBER = 24
_SHARES_PER_BUCKET = 8
_ODD = np.uint64(0x9E3779B97F4A7C15)
_TELLING_COLUMNS = 4


def loosely(labels: pl.Series) -> pl.Series:
    """What is left of labels when case, spacing, width and a final full stop are ignored."""
    label = pl.first().str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+|\.$", "")
    return labels.to_frame().select(label).to_series()


def finite_rising(column: pl.Series) -> Floats:
    """It is converted a slice at a time, so that only one copy is made."""
    values = np.empty(len(column))
    for start, length in bounds(len(column), thresholds.BATCH_ROWS):
        values[start : start + length] = to_floats(column.slice(start, length))
    values.sort()
    return values[values.searchsorted(-np.inf, "right") : values.searchsorted(np.inf)]


def count_distinct(rows: Rows, columns: Sequence[str], loose: Sequence[str]) -> Integers:
    """A row for each column: its distinct values and, if it is in `loose`, its loosely distinct.

    Values that do not fit in memory become keys, and each column's keys are cut into shares by
    their size. Equal keys then meet in one share, so the shares' counts add.
    """
    if rows.fits(columns):
        sets = _distinct_values(list(columns), frozenset(loose), rows.hold(columns, "Counting"))
        return np.array(list(map(len, sets)), np.int64).reshape(-1, 2)
    numbers = [name for name in columns if _is_own_key(rows.table.schema[name])]
    others = [name for name in columns if name not in numbers]
    n_buckets = _buckets(rows, _BYTES_PER_NUMBER * len(numbers) + _BYTES_PER_KEY * len(others))
    n_shares = -(-n_buckets * _SHARES_PER_BUCKET // len(columns))
    split = partial(_shares, list(columns), frozenset(loose), n_shares, n_buckets)
    tally = partial(_count_shares, 2 * len(columns))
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
        rising: NDArray[Any] = finite_rising(values) + 0.0
    elif values.dtype.is_temporal():
        rising = physical(values).to_numpy()
        rising = rising if values.is_sorted() else np.sort(rising)
    elif isinstance(values.dtype, pl.String) and len(values) <= thresholds.FEW_LABELS:
        return pl.Series(list(set(values.to_list())), dtype=pl.String)
    else:
        slices = (values.slice(*each) for each in bounds(len(values), 4 * thresholds.BATCH_ROWS))
        values = pl.concat(map(_with_fewer_repeats, slices)).unique()
        return (
            values.cast(pl.String) if isinstance(values.dtype, pl.Categorical | pl.Enum) else values
        )
    return pl.Series(_without_repeats(rising))


def _with_fewer_repeats(values: pl.Series) -> pl.Series:
    repeats = Factorization.of_many(values.to_frame())
    return repeats.labels.to_series() if repeats else values


def _without_repeats(rising: NDArray[Any]) -> NDArray[Any]:
    differs = rising[1:] > rising[:-1]
    return rising if differs.all() else np.append(rising[:1], rising[1:][differs])


def _buckets(rows: Rows, bytes_per_row: int) -> int:
    return max(int(np.ceil(bytes_per_row * rows.size / rows.room)), 1)


def _fingerprints(frame: pl.DataFrame) -> pl.DataFrame:
    """128 bits a row: two of a trillion rows share them by chance once in 10^15."""
    # A category's own hash depends on the process that made it.
    frame = frame.with_columns(pl.col(pl.Categorical).cast(pl.String))
    return pl.DataFrame({"high": frame.hash_rows(1), "low": frame.hash_rows(2)})


def _is_own_key(dtype: pl.DataType) -> bool:
    """Whether 64 bits hold each of its values exactly."""
    is_short = dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)
    return is_short or dtype.is_float() or dtype.is_temporal()


def _number_keys(column: pl.Series) -> Keys:
    """A key for each distinct value, rising. The mixing is one to one, and spreads them evenly."""
    if column.dtype.is_float():
        values = to_floats(column)
        finite = np.isfinite(values)
        keys = ((values if finite.all() else values[finite]) + 0.0).view(np.uint64)
    else:
        keys = physical(unnamed(column)).drop_nulls().to_numpy().astype(np.uint64)
    keys ^= keys >> np.uint64(32)
    keys *= _ODD
    keys.sort()
    return _without_repeats(keys)


def _key_sets(names: list[str], loose: frozenset[str], batch: Batch) -> Iterator[Keys]:
    """Keys for `_distinct_values`, a row for each, in order of their first word."""
    columns = list(map(batch.frame.get_column, names))
    others = _distinct_values([c.name for c in columns if not _is_own_key(c.dtype)], loose, batch)
    for column in columns:
        if _is_own_key(column.dtype):
            keys = _number_keys(column)[:, None]
            yield from (keys, keys[:0])
            continue
        for values in islice(others, 2):
            keys = _fingerprints(values.to_frame()).to_numpy()
            yield keys[keys[:, 0].argsort()]


def _shares(
    names: list[str], loose: frozenset[str], n_shares: int, n_buckets: int, batch: Batch
) -> pl.DataFrame:
    """A row for each share that has keys, with all of them in one cell."""
    cuts = np.arange(1, n_shares, dtype=np.uint64) * np.uint64((2**64 - 1) // n_shares)
    shares = []
    for at, keys in enumerate(_key_sets(names, loose, batch)):
        for share, own in enumerate(np.split(keys, keys[:, 0].searchsorted(cuts))):
            if len(own):
                bucket = (at // 2 * n_shares + share) % n_buckets
                shares.append((at, share, own.shape[1], own.tobytes(), bucket))
    schema = {"set": pl.Int64, "share": pl.Int64, "words": pl.Int64, "keys": pl.Binary}
    return pl.DataFrame(shares, {**schema, BUCKET: pl.Int64}, orient="row")


def _count_shares(n_sets: int, _: int, shares: pl.DataFrame) -> Integers:
    parts = shares.partition_by("set", "share")
    counts = np.zeros(n_sets, np.int64)
    for part, count in zip(parts, in_parallel(_count_keys, parts, most=2), strict=True):
        counts[part["set"][0]] += count
    return counts


def _count_keys(share: pl.DataFrame) -> int:
    keys = np.concatenate([np.frombuffer(cell, np.uint64) for cell in share["keys"]])
    if share["words"][0] > 1:
        return pl.DataFrame(keys.reshape(-1, 2), orient="row").n_unique()
    keys.sort()
    return 1 + int(np.count_nonzero(keys[1:] > keys[:-1]))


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
    n_buckets = _buckets(rows, _BYTES_PER_KEY)
    parts = list(rows.partition(partial(_row_keys, n_buckets), columns, _duplicates_in, n_buckets))
    firsts = [part.first for part in parts if part.first]
    return Duplicates(sum(part.count for part in parts), min(firsts, default=None))


def _row_keys(n_buckets: int, batch: Batch) -> pl.DataFrame:
    keys = _fingerprints(batch.frame).with_columns(row=pl.Series(batch.row_numbers))
    return keys.with_columns((pl.col("high") % n_buckets).alias(BUCKET))


def _duplicates_in(_: int, keys: pl.DataFrame) -> Duplicates:
    shared = keys.filter(pl.col("high").is_duplicated()).sort("row")
    repeats = shared.filter(~pl.struct("high", "low").is_first_distinct())
    if repeats.is_empty():
        return Duplicates()
    first = repeats.row(0, named=True)
    original = shared.filter(high=first["high"], low=first["low"])["row"][0]
    return Duplicates(repeats.height, (first["row"], original))
