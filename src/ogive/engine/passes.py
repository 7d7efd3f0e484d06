"""Passes over a table's pieces on this machine's threads. `cluster.py` has the same on Dask."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from ogive.engine.progress import Progress, announce
from ogive.engine.workers import in_parallel, merge
from ogive.table.columns import pick
from ogive.table.table import Piece, Stream, Table

if TYPE_CHECKING:
    from ogive.engine.cluster import Cluster

R = TypeVar("R")
Work = Callable[[pl.DataFrame, int], R]
"""What to do with some rows, given the number of the first."""

BUCKET = "bucket"
"""The column that says where a partition sends each row."""

_MOST_PIECES_AT_ONCE = 6  # With what is made from them, these fill the memory budget.


@dataclass(frozen=True)
class Part:
    piece: Piece
    start: int = 0


def bounds(height: int, most_rows: int) -> list[tuple[int, int]]:
    """Start and length of equal slices. An empty frame has one, so that every fold has a result."""
    count = max(-(-height // most_rows), 1)
    starts = [height * at // count for at in range(count + 1)]
    return [(start, stop - start) for start, stop in pairwise(starts)]


def parts_of(table: Table, most_rows: int, starts: Sequence[int] = ()) -> list[Part]:
    """A stream's own pieces, or slices of a frame in memory."""
    content = table.content
    if isinstance(content, Stream):
        return list(map(Part, content.pieces, starts or [0] * len(content.pieces)))
    return [
        Part(partial(_slice, content, start, length), start)
        for start, length in bounds(content.height, most_rows)
    ]


def _slice(frame: pl.DataFrame, start: int, length: int, columns: list[str]) -> pl.DataFrame:
    part = frame.slice(start, length)
    return part if part.columns == columns else pick(part, columns)


def run_part(work: Work[R], columns: list[str], part: Part) -> tuple[int, R]:
    frame = part.piece(columns)
    return frame.height, work(frame, part.start)


def buckets_of(frame: pl.DataFrame) -> dict[int, pl.DataFrame]:
    split = frame.partition_by(BUCKET, include_key=False, as_dict=True)
    return {int(bucket): rows for (bucket,), rows in split.items()}


@dataclass(frozen=True)
class Threads:
    most: int | None = None

    def each(self, work: Work[R], columns: list[str], parts: Sequence[Part]) -> Iterator[R]:
        """Each part's result, in order."""
        results = in_parallel(partial(run_part, work, columns), parts, most=self.most)
        for done, (height, result) in enumerate(results, 1):
            announce(Progress(done, len(parts), height))
            yield result

    def fold(self, work: Work[R], columns: list[str], parts: Sequence[Part]) -> R:
        return reduce(merge, self.each(work, columns, parts))

    def partition(
        self,
        work: Work[pl.DataFrame],
        columns: list[str],
        parts: Sequence[Part],
        consume: Callable[[int, pl.DataFrame], R],
        n_buckets: int,
    ) -> Iterator[R]:
        """Spill each bucket's rows to a file of its own, then consume the buckets in order."""
        from ogive.table.scratch import Scratch

        def encode(frame: pl.DataFrame, start: int) -> dict[int, Any]:
            # Arrow's stream format, because writing its file format starts a query each time.
            split = buckets_of(work(frame, start))
            return {at: rows.write_ipc_stream(None).getbuffer() for at, rows in split.items()}

        with Scratch() as scratch:
            sizes: dict[int, list[int]] = {}
            for encoded in self.each(encode, columns, parts):
                for bucket, content in encoded.items():
                    with scratch.create(scratch.folder / str(bucket)) as file:
                        sizes.setdefault(bucket, []).append(file.write(content))
            for done, bucket in enumerate(filter(sizes.get, range(n_buckets)), 1):
                frame = _read_back(scratch.folder / str(bucket), sizes[bucket])
                announce(Progress(done, len(sizes), frame.height))
                yield consume(bucket, frame)
                del frame


def _read_back(path: Path, sizes: list[int]) -> pl.DataFrame:
    with path.open("rb") as file:
        frames = [pl.read_ipc_stream(file.read(size)) for size in sizes]
    path.unlink()
    return pl.concat(frames)


def runner(table: Table) -> "Threads | Cluster":
    """Where this table's passes run."""
    if not isinstance(table.content, Stream):
        return Threads()
    if table.client is None:
        return Threads(_MOST_PIECES_AT_ONCE)
    from ogive.engine.cluster import Cluster

    return Cluster.of(table.client)


def fold_table(
    table: Table, work: Work[R], columns: list[str], most_rows: int, starts: Sequence[int] = ()
) -> R:
    """What `work` makes of each part of a table, merged."""
    if isinstance(table.content, pl.DataFrame):
        frame = pick(table.content, columns)
        if frame.height <= most_rows:
            return work(frame, 0)
        table = Table(frame) if columns else table
    return runner(table).fold(work, columns, parts_of(table, most_rows, starts))


def frames(table: Table, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
    """All of a table's rows in order, made a few pieces ahead of their use."""
    if not isinstance(table.content, Stream):
        return iter([table.content if columns is None else pick(table.content, columns)])
    return runner(table).each(lambda frame, _: frame, columns or table.columns, parts_of(table, 0))


def in_blocks(pieces: Iterator[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """The same rows, `size` at a time. The last block may be shorter, or empty."""
    rest = next(pieces)
    while True:
        while rest.height < size and (piece := next(pieces, None)) is not None:
            rest = pl.concat([rest, piece])
        yield rest.head(size)
        if rest.height < size:
            return
        rest = rest.slice(size)
