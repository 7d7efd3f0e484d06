"""A column's values in rising order, a chunk at a time."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.summaries.ecdf import SortedChunk, sums_between
from ogive.summaries.kernel import Codes, Floats
from ogive.summaries.ordered import Ordered
from ogive.summaries.runs import Layout

_WORKING_BYTES = 120  # For each value, while a slice is sorted and read.
_MOST_SAMPLED = 200_000


def sorted_whole(rows: Rows, column: str, purpose: str) -> Ordered:
    """Each group's finite values in rising order, all held at once."""
    batch = rows.hold([column], purpose)
    codes = batch.codes if batch.n_groups > 1 else None
    return _sorted(batch.values(column), codes, batch.weights, batch.n_groups)


def sorted_chunks(rows: Rows, column: str) -> Iterable[SortedChunk]:
    """Slices that follow one another in value: a list of one, if the column fits in memory."""
    if (share := rows.bytes_of([column], _WORKING_BYTES) / rows.room) <= 1:
        return [SortedChunk(sorted_whole(rows, column, "Sorting"), np.zeros(len(rows.groups)))]
    return _in_slices(rows, column, int(np.ceil(share)))


def rank_sums(rows: Rows, column: str) -> tuple[Floats, float]:
    """Each group's sum of ranks pooled over the groups, and the sum of t³ - t over ties."""
    sums, ties = zip(*(chunk.rank_sums() for chunk in sorted_chunks(rows, column)), strict=True)
    return np.sum(sums, axis=0), sum(ties)


def trimmed_means(rows: Rows, column: str, centres: Floats, n: Floats, cut: Floats) -> Floats:
    """Each group's mean without its `cut` lowest and highest of `n` values, less its centre."""
    totals = np.zeros(len(n))
    for steps in sorted_chunks(rows, column):
        runs = steps.ordered
        ends = np.column_stack([cut, n - cut]) - steps.before[:, None]
        totals += sums_between(
            runs.values, steps.cumulative, runs.starts, runs.stops, ends, centres
        )
    return totals / np.maximum(n - 2 * cut, 1)


def _in_slices(rows: Rows, column: str, n_slices: int) -> Iterator[SortedChunk]:
    before = np.zeros(len(rows.groups))
    sample = rows.complete([column]).sample([column], min(32 * n_slices, _MOST_SAMPLED))
    cuts = np.unique(np.sort(sample.values(column))[:: max(len(sample) // n_slices, 1)])
    for arrays in rows.partition(partial(_tally, column, cuts), [column], _arrays, len(cuts) + 1):
        ordered = _sorted(*arrays, len(before))
        yield SortedChunk(ordered, before)
        before = before + ordered.weight


def _sorted(values: Floats, codes: Codes | None, weights: Floats | None, n_groups: int) -> Ordered:
    layout = Layout.of(len(values), codes, n_groups, weights, padded=True)
    return Ordered.of(layout.runs(values), layout)


def _tally(column: str, cuts: Floats, batch: Batch) -> pl.DataFrame:
    """Repeats are added up first, so that one very common value cannot overfill its slice."""
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    frame = pl.DataFrame({"value": batch.values(column), "code": batch.codes, "weight": weights})
    tally = frame.filter(pl.col("value").is_finite()).group_by("value", "code").sum()
    return tally.with_columns(pl.Series(BUCKET, cuts.searchsorted(tally["value"].to_numpy())))


def _arrays(_: int, tally: pl.DataFrame) -> tuple[Floats, Codes, Floats]:
    return tally["value"].to_numpy(), tally["code"].to_numpy(), tally["weight"].to_numpy()
