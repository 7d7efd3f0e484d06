"""Co-moments of exact ranks, whether the rows fit in memory or must be ranked on disk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel, merge
from ogive.summaries.comoments import CoMoments
from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.summaries.pairwise import Pairwise
from ogive.summaries.ranks import Ranking
from ogive.table.memory import piece_bytes
from ogive.table.scratch import Scratch

Read = Callable[[Batch, str], Floats]
"""Gives a column of a batch as numbers."""

_RECORD = np.dtype([("value", "f8"), ("weight", "f8"), ("code", "i4"), ("row", "i4")])
_FEWEST_IN_BUCKET = 2048
_MOST_SPLITTERS = 200_000


def rank_comoments(
    rows: Rows, columns: Sequence[str], pairs: Integers, gapless: Flags, read: Read
) -> Pairwise:
    """Co-moments of each pair's midranks, ranked within groups among the rows that have both.

    `gapless` marks the pairs whose columns have no gaps, which share one ranking of each column.
    """
    together = np.flatnonzero(gapless)
    jobs = ([together] if len(together) else []) + list(np.flatnonzero(~gapless)[:, None])
    members = [np.unique(pairs[job]) for job in jobs]
    names = [[columns[at] for at in each] for each in members]
    if rows.fits(columns):
        found = _in_memory(rows.hold(columns, "Ranking"), names, bool(gapless.all()), read)
    else:
        found = (_on_disk(rows.complete(each), each, read, rows.groups) for each in names)
    summary = Pairwise.empty(len(rows.groups), len(pairs))
    for job, each, comoments in zip(jobs, members, found, strict=True):
        summary.place(job, Pairwise.picked(comoments, np.searchsorted(each, pairs[job])))
    return summary


def rankings(batch: Batch, columns: Sequence[str], read: Read) -> list[Ranking]:
    """Each column's ranking within the batch's groups."""
    codes = batch.codes if batch.n_groups > 1 else None
    worthwhile = len(batch) * len(columns) > thresholds.THREADED_RANKS
    return list(
        in_parallel(
            lambda name: Ranking.of(read(batch, name), codes), columns, worthwhile=worthwhile
        )
    )


def _in_memory(batch: Batch, jobs: list[list[str]], whole: bool, read: Read) -> Iterator[CoMoments]:
    codes = batch.codes if batch.n_groups > 1 else None
    weights = batch.weights
    worthwhile = len(batch) * sum(map(len, jobs)) > thresholds.THREADED_RANKS
    if whole:  # No ranking is needed twice.
        ranks = in_parallel(
            lambda name: Ranking.of(read(batch, name), codes).midranks(weights),
            jobs[0],
            worthwhile=worthwhile,
        )
        return iter([_comoments(list(ranks), batch)])
    columns = list(dict.fromkeys(name for job in jobs for name in job))
    ranked = dict(zip(columns, rankings(batch, columns, read), strict=True))

    def summarise(job: list[str]) -> CoMoments:
        kept: Any = weights
        for ranking in (ranked[name] for name in job):
            if len(ranking.order) < len(batch):
                kept = (ranking.levels >= 0) * (1.0 if kept is None else kept)
        return _comoments([ranked[name].midranks(kept) for name in job], batch)

    return in_parallel(summarise, jobs, worthwhile=worthwhile)


def _comoments(ranks: list[Floats], batch: Batch) -> CoMoments:
    step = thresholds.BATCH_ROWS
    if batch.n_groups == 1 and len(batch) * (len(ranks) + 8) <= thresholds.BLAS_VALUES:
        step = min(step, max(thresholds.BLAS_ROWS, 2048))  # BLAS then spares a compile.

    def summarise(start: int) -> CoMoments:
        part = slice(start, start + step)
        codes = batch.codes[part] if batch.n_groups > 1 else None
        weights = None if batch.weights is None else batch.weights[part]
        return CoMoments.by_code([each[part] for each in ranks], codes, batch.n_groups, weights)

    return reduce(merge, in_parallel(summarise, range(0, max(len(batch), 1), step)))


def _on_disk(rows: Rows, columns: list[str], read: Read, groups: Levels) -> CoMoments:
    """Sort each piece of each column into a file, rank it bucket by bucket, and read it back."""
    summary = CoMoments.empty(len(groups), len(columns))
    if not rows.size:
        return summary
    n_buckets = 1 + rows.size // max(piece_bytes(rows.table.memory) // 32, _FEWEST_IN_BUCKET)
    sample = rows.sample(columns, min(32 * n_buckets, _MOST_SPLITTERS))
    shares = np.arange(1, n_buckets) / n_buckets
    with Scratch() as scratch:
        spills = [
            _Spill(
                scratch.path(), np.unique(np.quantile(read(sample, name), shares, method="lower"))
            )
            for name in columns
        ]
        for frame in rows.map(partial(_numbers, columns, read, groups), columns).frames():
            for at, spill in enumerate(spills):
                spill.append(scratch, frame.to_series(at), frame["weight"], frame["code"])
        list(in_parallel(lambda spill: spill.rank(len(groups)), spills))
        for piece in range(len(spills[0].bounds)):
            records = [spill.in_row_order(piece) for spill in spills]
            codes, weights = records[0]["code"], records[0]["weight"]
            ranks = [np.ascontiguousarray(each["value"]) for each in records]
            summary = summary.merge(CoMoments.by_code(ranks, codes, len(groups), weights))
    return summary


def _numbers(columns: list[str], read: Read, groups: Levels, batch: Batch) -> pl.DataFrame:
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    values = {f"value{at}": read(batch, name) for at, name in enumerate(columns)}
    return pl.DataFrame(values | {"weight": weights, "code": groups.codes(batch.frame)})


@dataclass(frozen=True)
class _Spill:
    """One column on disk, as sorted pieces whose values are then replaced by their ranks.

    Even buckets lie between splitters. An odd one holds the values equal to a splitter, which
    need no sorting, so a value repeated in most rows never has to fit in memory.
    """

    path: Path
    splitters: Floats
    bounds: list[Integers] = field(default_factory=list)
    """For each piece, where in the file its buckets start, and where the last stops."""

    def append(
        self, scratch: Scratch, values: pl.Series, weights: pl.Series, codes: pl.Series
    ) -> None:
        order = np.argsort(values.to_numpy())
        records = np.empty(len(order), _RECORD)
        records["row"] = order
        for name, column in (("value", values), ("weight", weights), ("code", codes)):
            records[name] = column.to_numpy()[order]
        ordered = np.ascontiguousarray(records["value"])
        cuts = [ordered.searchsorted(self.splitters, side) for side in ("left", "right")]
        start = self.bounds[-1][-1] if self.bounds else 0
        self.bounds.append(start + np.array([0, *np.stack(cuts, axis=1).ravel(), len(order)]))
        with scratch.create(self.path) as file:
            file.write(records.tobytes())

    def rank(self, n_groups: int) -> None:
        below = np.zeros(n_groups)
        bounds = np.array(self.bounds)
        with self.path.open("r+b") as file:
            for bucket in range(bounds.shape[1] - 1):
                spans = [(a, b) for a, b in bounds[:, bucket : bucket + 2].tolist() if b > a]
                if spans:
                    below += (_rank_ties if bucket % 2 else _rank_bucket)(file, spans, below)

    def in_row_order(self, piece: int) -> NDArray[Any]:
        with self.path.open("rb") as file:
            records = _load(file, self.bounds[piece][0], self.bounds[piece][-1])
        restored = np.empty_like(records)
        restored[records["row"]] = records
        return restored


def _rank_bucket(file: IO[bytes], spans: list[tuple[int, int]], below: Floats) -> Floats:
    """Rank these records above the weight `below` in each group, and return their own weight."""
    records = np.concatenate([_load(file, *span) for span in spans])
    codes, weights = records["code"], records["weight"]
    ranking = Ranking.of(records["value"], codes if len(below) > 1 else None)
    records["value"] = below[codes] + ranking.midranks(weights)
    done = 0
    for start, stop in spans:
        _store(file, start, records[done : done + stop - start])
        done += stop - start
    return np.bincount(codes, weights, len(below)).astype(np.float64)


def _rank_ties(file: IO[bytes], spans: list[tuple[int, int]], below: Floats) -> Floats:
    weight = np.zeros(len(below))
    for span in spans:
        records = _load(file, *span)
        weight += np.bincount(records["code"], records["weight"], len(below))
    ranks = below + weight / 2
    for start, stop in spans:
        records = _load(file, start, stop).copy()
        records["value"] = ranks[records["code"]]
        _store(file, start, records)
    return weight


def _load(file: IO[bytes], start: int, stop: int) -> NDArray[Any]:
    file.seek(start * _RECORD.itemsize)
    return np.frombuffer(file.read((stop - start) * _RECORD.itemsize), _RECORD)


def _store(file: IO[bytes], start: int, records: NDArray[Any]) -> None:
    file.seek(start * _RECORD.itemsize)
    file.write(records.tobytes())
