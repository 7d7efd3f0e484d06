"""Keeps a stream's decoded columns in temporary files, for work that makes many passes."""

import shutil
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from ogive.table.columns import frame_from_columns
from ogive.table.memory import budget
from ogive.table.pieces import Held, Piece, Step, Stream, first_rows
from ogive.table.scratch import Scratch


def spooled(stream: Stream, size: int) -> Stream:
    """The same rows, decoded only once where the machine can spare `size` bytes for that.

    The files must fit in free memory too: only from the system's cache are they sure to be quicker
    than the source.
    """
    source = stream.pieces[0]
    while isinstance(source, Step):
        source = source.piece
    if isinstance(source, Held) or size > budget(None):
        return stream
    scratch = Scratch()
    if 4 * size > shutil.disk_usage(scratch.folder).free:
        return stream
    pieces = [_Spooled(piece, scratch, scratch.path()) for piece in stream.pieces]
    return Stream(stream.schema, pieces)


@dataclass(frozen=True, eq=False)
class _Spooled:
    """A piece that writes down each column when it is first loaded."""

    piece: Piece
    scratch: Scratch
    path: Path
    places: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Where each column starts in the file, and its length in bytes."""
    writing: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        if not columns:
            return self.piece(columns)
        with self.writing:
            lacking = [name for name in columns if name not in self.places]
            fresh = self._written(lacking) if lacking else {}
        with self.path.open("rb", buffering=0) as file:
            found = [fresh[name] if name in fresh else self._read(file, name) for name in columns]
        return frame_from_columns(found)

    def head(self, rows: int) -> Piece:
        return first_rows(self.piece, rows)

    def _written(self, columns: list[str]) -> dict[str, pl.Series]:
        loaded = {column.name: column.rechunk() for column in self.piece(columns)}
        places = {}
        with self.scratch.create(self.path) as file:
            for name, column in loaded.items():
                content = column.to_frame().write_ipc_stream(None).getbuffer()
                places[name] = file.tell(), file.write(content)
        self.places.update(places)  # Not before, in case the disk fills.
        return loaded

    def _read(self, file: IO[bytes], column: str) -> pl.Series:
        start, length = self.places[column]
        file.seek(start)
        return pl.read_ipc_stream(file.read(length)).to_series()
