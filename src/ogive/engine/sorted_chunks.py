"""A column's values in rising order, a chunk at a time."""

from collections.abc import Iterable, Iterator
from functools import partial, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel, merge, thread_count
from ogive.summaries.ecdf import SortedChunk, sums_between
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.summaries.ordered import TIE_TOLERANCE, Ordered
from ogive.summaries.rank_sums import RankSums
from ogive.summaries.runs import Layout, Runs
from ogive.summaries.tails import TailHeaps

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


def rank_sums(rows: Rows, column: str) -> RankSums:
    """Each group's sum of ranks, pooled over the groups."""
    return reduce(merge, (_rank_sums(chunk.ordered) for chunk in sorted_chunks(rows, column)))


def _rank_sums(ordered: Ordered) -> RankSums:
    """Each thread ranks a range of the values."""
    cuts: list[float] = []
    if len(ordered.values) > thresholds.THREADED_RANKS:
        sample = np.sort(ordered.values[:: len(ordered.values) // 1000 + 1])
        sample = sample[np.isfinite(sample)]
        cuts = sample[:: len(sample) // thread_count() + 1][1:].tolist()
    ranges = list(pairwise([-np.inf, *cuts, np.inf]))
    return reduce(merge, in_parallel(lambda ends: RankSums.of(ordered, *ends), ranges))


def values_at_shares(rows: Rows, column: str, weight: Floats, shares: Floats) -> Floats:
    """The least value at which a group's ECDF reaches each share in its row of `shares`.

    `weight` is that of each group's values. A share outside 0 to 1 gives NaN.
    """
    wanted = (shares >= 0) & (shares <= 1 + TIE_TOLERANCE)
    positions = np.where(wanted, np.maximum(shares - 2 * TIE_TOLERANCE, 0), 0) * weight[:, None]
    found = np.full(shares.shape, np.nan)
    for chunk in sorted_chunks(rows, column):
        own = positions - chunk.before[:, None]
        reached = wanted & (own >= 0) & (chunk.ordered.weight > 0)[:, None]
        found = np.where(reached, chunk.ordered.at(own), found)
    return found


def trimmed_means(rows: Rows, column: str, means: Floats, n: Floats, cut: Floats) -> Floats:
    """Each group's mean without its `cut` lowest and highest of `n` values, less its whole mean."""
    is_large = rows.size >= thresholds.LARGE_GROUP * thresholds.SELECTION_GROUPS
    if is_large and rows.selection.weight is None and _WORKING_BYTES * cut.sum() <= rows.room:
        # Most values pass a full tail by, so each thread takes one long batch.
        build = partial(_tails, column, cut.astype(np.int64))
        tails = rows.fold(build, [column], batch_rows=-(-rows.size // thread_count()))
        return -tails.sums(means) / np.maximum(n - 2 * cut, 1)
    totals = np.zeros(len(n))
    for steps in sorted_chunks(rows, column):
        runs = steps.ordered
        ends = np.column_stack([cut, n - cut]) - steps.before[:, None]
        totals += sums_between(runs.values, steps.cumulative, runs.starts, runs.stops, ends, means)
    return totals / np.maximum(n - 2 * cut, 1)


def _tails(column: str, sizes: Integers, batch: Batch) -> TailHeaps:
    return TailHeaps.of(batch.values(column), batch.codes if batch.n_groups > 1 else None, sizes)


def _in_slices(rows: Rows, column: str, n_slices: int) -> Iterator[SortedChunk]:
    before = np.zeros(len(rows.groups))
    sample = rows.complete([column]).sample([column], min(32 * n_slices, _MOST_SAMPLED))
    values = np.sort(sample.values(column))
    cuts = np.unique(values[:: max(len(sample) // n_slices, 1)])
    split = partial(_sliced, column, cuts, bool((values[1:] == values[:-1]).any()))
    for arrays in rows.partition(split, [column], _arrays, len(cuts) + 1):
        ordered = _sorted(*arrays, len(before))
        yield SortedChunk(ordered, before)
        before = before + ordered.weight


def _sorted(values: Floats, codes: Codes | None, weights: Floats | None, n_groups: int) -> Ordered:
    layout = Layout.of(len(values), codes, n_groups, weights, padded=True)
    runs = layout.runs(values)
    if weights is not None or layout.slots is None or len(values) < thresholds.THREADED_SORT:
        return Ordered.of(runs, layout)

    def sort(groups: Integers) -> Integers:
        """In place, since these groups' runs lie side by side."""
        start = layout.starts[groups[0]]
        starts, stops, ends = (
            each[groups] - start for each in (runs.starts, runs.stops, layout.ends)
        )
        part = Runs(runs.values[start : start + ends[-1]], None, starts, stops)
        found = Ordered.of(part, Layout(None, starts, stops, ends, None), spare=True)
        return np.array([found.starts + start, found.stops + start, found.infinite])

    order = np.lexsort([layout.ends, layout.starts])
    halfway = (layout.starts + layout.ends)[order] / 2
    threads = halfway * thread_count() // (len(runs.values) + 1)
    parts = np.split(order, np.flatnonzero(np.diff(threads)) + 1)
    starts, stops, infinite = found = np.empty((3, n_groups), np.int64)
    found[:, order] = np.hstack(list(in_parallel(sort, parts)))
    return Ordered(runs.values, None, starts, stops, False, infinite)


def _sliced(column: str, cuts: Floats, repeats: bool, batch: Batch) -> pl.DataFrame:
    """Repeats are added up first, so that one very common value cannot overfill its slice."""
    columns: dict[str, Any] = {"value": batch.values(column), "code": batch.codes}
    if repeats or batch.weights is not None:
        columns["weight"] = np.ones(len(batch)) if batch.weights is None else batch.weights
    frame = pl.DataFrame(columns).filter(pl.col("value").is_finite())
    frame = frame.group_by("value", "code").sum() if repeats else frame
    return frame.with_columns(pl.Series(BUCKET, cuts.searchsorted(frame["value"].to_numpy())))


def _arrays(_: int, frame: pl.DataFrame) -> tuple[Floats, Codes, Floats | None]:
    weights = frame["weight"].to_numpy() if "weight" in frame else None
    return frame["value"].to_numpy(), frame["code"].to_numpy(), weights
