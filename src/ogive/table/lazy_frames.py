"""Streams from frames that are not computed yet: Polars lazy frames and Dask DataFrames."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import polars as pl

from ogive.errors import DataError
from ogive.frozen import frozen
from ogive.table.columns import col, pick
from ogive.table.files.columnar import ColumnarFile, ColumnarPiece
from ogive.table.files.stores import Store
from ogive.table.frames import to_frame
from ogive.table.memory import Sizes
from ogive.table.names import blank_name
from ogive.table.pieces import Piece, Step, Stream, decoded_size, split
from ogive.table.scratch import Scratch

_BATCH_ROWS = 2**14


def from_lazy(query: pl.LazyFrame, sizes: Sizes) -> pl.DataFrame | Stream:
    """Run the query once, since another run may order or sample its rows differently.

    A result too large to hold goes to temporary files.
    """
    try:
        query = query.rename(blank_name(query.collect_schema().names()))
        schema, held, size = query.collect_schema(), [], 0.0
        batches = iter(query.collect_batches(chunk_size=_BATCH_ROWS))
        for batch in batches:
            held.append(batch)
            size += decoded_size(batch)
            if size > Sizes(sizes.memory).held:
                early = (held.pop(0) for _ in range(len(held)))
                return Stream(schema, _spilled(chain(early, batches), Sizes(sizes.memory).piece(0)))
    except (pl.exceptions.PolarsError, OSError) as error:
        raise DataError(f"The lazy frame fails: {str(error).splitlines()[0]}.") from None
    return pl.concat(held) if held else pl.DataFrame(schema=schema)


def _spilled(batches: Iterator[pl.DataFrame], piece_size: int) -> list[Piece]:
    scratch = Scratch()
    pieces: list[Piece] = []
    try:
        for frame in _regrouped(batches, piece_size):
            file = ColumnarFile(
                Store.of_file(scratch.store(frame), "a temporary file", scratch), "Arrow"
            )
            pieces.append(
                ColumnarPiece(file, 0, frame.height, {name: col(name) for name in frame.columns})
            )
    except BaseException:
        scratch.close()
        raise
    return pieces


def _regrouped(batches: Iterator[pl.DataFrame], piece_size: int) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    size = 0.0
    for batch in batches:
        for piece in split(batch, piece_size).pieces:
            frame = piece(batch.columns)
            if waiting and size + decoded_size(frame) > piece_size:
                yield pl.concat(waiting)
                waiting, size = [], 0
            waiting.append(frame)
            size += decoded_size(frame)
    yield pl.concat(waiting)


@frozen
class Partition:
    """A partition of a Dask DataFrame: its delayed object, or the pandas frame once computed."""

    rows: Any
    schema: Mapping[str, pl.DataType]

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        rows = self.rows.compute() if hasattr(self.rows, "compute") else self.rows
        if not columns:
            return pl.DataFrame(height=len(rows))
        wanted = rows[[name for name in rows.columns if str(name) in columns]]
        frame = pick(to_frame(wanted if wanted.shape[1] else rows), columns)
        return pl.DataFrame([column.cast(self.schema[column.name]) for column in frame])


def from_dask(frame: Any) -> Stream:
    frame = frame.to_frame() if frame.ndim == 1 else frame
    schema = dict(to_frame(frame._meta_nonempty).schema)
    schema |= {
        name: pl.String() for name, dtype in schema.items() if dtype in (pl.Categorical, pl.Enum)
    }
    return Stream(schema, [Partition(part, schema) for part in frame.to_delayed()])


def delayed_of(piece: Piece) -> Any | None:
    """The Dask object that a piece's rows come from, for a task to depend on."""
    while isinstance(piece, Step):
        piece = piece.piece
    return piece.rows if isinstance(piece, Partition) else None


def fed(piece: Piece, rows: Any) -> Piece:
    """The piece over its computed partition, or over None, to travel without its graph."""
    if isinstance(piece, Step):
        return piece.over(fed(piece.piece, rows))
    assert isinstance(piece, Partition)
    return Partition(rows, piece.schema)
