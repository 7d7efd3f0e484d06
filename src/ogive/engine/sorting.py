"""Summarises columns by putting each group's rows together, in memory or a range at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive import thresholds
from ogive.engine.batch import Batch, to_floats
from ogive.engine.needs import Needs, Reader, Statistics, Summaries
from ogive.engine.passes import BUCKET
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.moments import Moments
from ogive.summaries.ordered import Ordered
from ogive.summaries.runs import Layout


def capacity(rows: Rows, columns: list[str]) -> float:
    """How many rows can be held while two columns at a time are arranged and sorted."""
    return rows.room / (8 * len(columns) + 80)


def sort_held(rows: Rows, columns: list[str], needs: Needs, read: Reader) -> list[Statistics]:
    batch = rows.hold(columns, "Sorting each group")
    codes = batch.codes if batch.n_groups != 1 else None
    layout = Layout.of(len(batch), codes, batch.n_groups, batch.weights, padded=_sorts(needs))
    codes, batch = None, replace(batch)  # Frees the codes, which the batch had cached.
    return _read_runs(layout, partial(needs.values, batch), columns, needs, rows.weighted, read)


def sort_spilled(rows: Rows, columns: list[str], needs: Needs, read: Reader) -> list[Statistics]:
    """No group may be larger than `capacity`."""
    # A group's summaries weigh about as much as four of its rows.
    reach = np.cumsum(rows.groups.rows + 4) // max(capacity(rows, columns) // 2, 1)
    firsts = np.flatnonzero(np.diff(reach, prepend=-1))
    split = partial(_split, columns, needs, firsts)
    limits = np.append(firsts, len(rows.groups))
    consume = partial(_consume, columns, needs, rows.weighted, read, limits)
    gathered: list[Statistics] = [{} for _ in columns]
    buckets = rows.partition(split, columns, consume, len(firsts))
    for first, found in zip(firsts, buckets, strict=True):
        for whole, part in zip(gathered, found, strict=True):
            _fill(whole, part, int(first), len(rows.groups))
    return gathered


def _fill(whole: Statistics, part: Statistics, first: int, n_groups: int) -> None:
    """Write the next groups' statistics in place. Joining them later would double them."""
    for name, values in part.items():
        if isinstance(values, pl.Series):
            whole[name] = joined([whole[name], values]) if name in whole else values
            continue
        if name not in whole:
            whole[name] = np.zeros((n_groups, *values.shape[1:]), values.dtype)
        np.asarray(whole[name])[first : first + len(values)] = values


def joined(parts: list[Any]) -> NDArray[Any] | pl.Series:
    return pl.concat(parts) if isinstance(parts[0], pl.Series) else np.concatenate(parts)


def _sorts(needs: Needs) -> bool:
    return bool(needs.order or needs.modes)


def _split(columns: list[str], needs: Needs, firsts: Integers, batch: Batch) -> pl.DataFrame:
    frame = {str(at): needs.values(batch, name) for at, name in enumerate(columns)}
    weights = {} if batch.weights is None else {"weight": batch.weights}
    buckets = (np.searchsorted(firsts, batch.codes, "right") - 1).astype(np.int32)
    return pl.DataFrame({**frame, **weights, "code": batch.codes, BUCKET: buckets})


def _consume(
    columns: list[str],
    needs: Needs,
    relative: bool,
    read: Reader,
    limits: Integers,
    bucket: int,
    frame: pl.DataFrame,
) -> list[Statistics]:
    first, stop = int(limits[bucket]), int(limits[bucket + 1])
    codes = frame["code"].to_numpy() - np.int32(first)
    weights = to_floats(frame["weight"]) if "weight" in frame else None
    layout = Layout.of(frame.height, codes, stop - first, weights, padded=_sorts(needs))

    def values(column: str) -> Floats:
        return to_floats(frame[str(columns.index(column))])

    return _read_runs(layout, values, columns, needs, relative, read, most_threads=2)


def _read_runs(
    layout: Layout,
    values: Callable[[str], Floats],
    columns: list[str],
    needs: Needs,
    relative: bool,
    read: Reader,
    most_threads: int | None = None,
) -> list[Statistics]:
    def read_column(column: str) -> Statistics:
        return read_groups(layout, values(column), needs, relative, read)

    worthwhile = layout.ends.max(initial=0) * len(columns) > thresholds.THREADED_SORT
    return list(in_parallel(read_column, columns, worthwhile=worthwhile, most=most_threads))


def read_groups(
    layout: Layout, values: Floats, needs: Needs, relative: bool, read: Reader
) -> Statistics:
    runs = layout.runs(values)
    moments = Moments.of(runs) if needs.moments or not _sorts(needs) else None
    ordered = Ordered.of(runs, layout, relative) if _sorts(needs) else None
    modes = ordered.modes() if ordered and needs.modes else None
    return read(Summaries.of(moments, ordered, modes=modes))
