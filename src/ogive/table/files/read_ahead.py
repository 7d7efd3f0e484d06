"""Decodes columns of a large Parquet file while the process is still importing the rest.

It imports little besides Polars, so that it can start early. It reports no fault and decides
nothing: the file is then opened as usual, and its pieces get the columns that they would load.
"""

import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from ogive import thresholds
from ogive.table.memory import Sizes
from ogive.table.names import mentioned

_SAMPLE_ROWS = 1000
_CELL_BYTES = 12


class ReadAhead:
    """The columns that these texts mention, or all, if the table is large and yet will be held."""

    def __init__(self, path: Path, mentions: Sequence[str] | None) -> None:
        self._path = path.absolute()
        self._mentions = mentions
        self._stamp: tuple[int, int] | None = None
        self._frame: pl.DataFrame | None = None
        # An error or Ctrl-C should not wait for it.
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def taken(self, path: Path | None, stamp: tuple[int, int] | None) -> pl.DataFrame | None:
        """The columns, once, if they are from this file as it was at this stamp."""
        if path != self._path:
            return None
        self._thread.join()
        frame = self._frame
        self._frame = None
        return frame if stamp == self._stamp else None

    def _read(self) -> None:
        with suppress(BaseException):  # Polars's panics are no `Exception`.
            status = self._path.stat()
            self._stamp = status.st_size, status.st_mtime_ns
            rows = pl.scan_parquet(self._path, glob=False, hive_partitioning=False)
            names = rows.collect_schema().names()
            height = rows.select(pl.len()).collect().item()
            wanted = set(names if self._mentions is None else mentioned(names, self._mentions))
            if not wanted or 8 * height * len(names) <= thresholds.DEFERRED_BYTES:
                return
            rows = rows.select(pl.nth([at for at, name in enumerate(names) if name in wanted]))
            row_bytes = _CELL_BYTES * len(names)
            if not all(dtype.is_numeric() for dtype in rows.collect_schema().values()):
                row_bytes += int(rows.head(_SAMPLE_ROWS).collect().estimated_size()) // _SAMPLE_ROWS
            if height * row_bytes <= Sizes().held:
                self._frame = rows.collect()
