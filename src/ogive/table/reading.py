"""The way in: any path, frame or list becomes a `Table`."""

import glob
import os
import sys
from pathlib import Path
from typing import Any

import polars as pl

from ogive.errors import FileError
from ogive.table.frames import to_frame
from ogive.table.names import choose
from ogive.table.table import Table

Data = Any
"""A path, glob or list of paths; a Polars, pandas or Arrow table; a dict, array, list or Table."""

_EXAMPLES = Path(__file__).parent / "examples"


def read(source: Data) -> Table:
    """Make a table from files or from data in memory. `-` is standard input."""
    if isinstance(source, Table):
        return source
    if isinstance(source, str) and source.startswith("example:"):
        return example(source.removeprefix("example:"))
    if isinstance(source, str) and source == "-":
        return Table(_read_delimited(sys.stdin.buffer.read(), "standard input"), "standard input")
    patterns = source if isinstance(source, list | tuple) else [source]
    if patterns and all(isinstance(pattern, str | os.PathLike) for pattern in patterns):
        paths = tuple(path for pattern in patterns for path in expand(pattern))
        frame = pl.concat(map(_read_file, paths), how="vertical_relaxed")
        return Table(frame, paths[0].name if len(paths) == 1 else f"{len(paths)} files", paths)
    return Table(to_frame(source))


def example(name: str) -> Table:
    """A bundled table, such as Fisher's `"iris"`."""
    choose("example", name, sorted(path.stem for path in _EXAMPLES.glob("*.csv")))
    path = _EXAMPLES / f"{name}.csv"
    return Table(_read_file(path), name, (path,))


def expand(pattern: str | os.PathLike[str]) -> list[Path]:
    """The files that a path or glob names, in order."""
    path = Path(pattern).expanduser()
    if path.exists():
        return [path]
    matches = sorted(glob.glob(str(path), recursive=True))
    if not matches:
        raise FileError(f"There is no file '{pattern}'.")
    return [Path(match) for match in matches]


def _read_file(path: Path) -> pl.DataFrame:
    if path.suffix == ".parquet":
        return pl.read_parquet(path, glob=False)
    return _read_delimited(path.read_bytes(), str(path))


def _read_delimited(content: bytes, name: str) -> pl.DataFrame:
    header = content.partition(b"\n")[0]
    separator = "\t" if header.count(b"\t") > header.count(b",") else ","
    try:
        frame = pl.read_csv(content, separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise FileError(f"Cannot read '{name}': {str(error).splitlines()[0]}.") from None
    return pl.DataFrame([_typed(column) for column in frame])


def _typed(column: pl.Series) -> pl.Series:
    values = column.replace("NA", None)
    for dtype in (pl.Int64, pl.Float64):
        numbers = values.cast(dtype, strict=False)
        if numbers.null_count() == values.null_count():
            return numbers
    return column
