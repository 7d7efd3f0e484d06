"""Parquet and Arrow files, whose columns come with their types."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import IO, Any, NamedTuple

import polars as pl

from ogive import thresholds
from ogive.caching import cached_property
from ogive.errors import FileError
from ogive.formatting import quoted
from ogive.table.columns import col, common_type
from ogive.table.expressions import Expression
from ogive.table.files.formats import Format, Source, damaged, locked
from ogive.table.files.matching import NameMatcher, check_same_columns
from ogive.table.files.read_ahead import ReadAhead
from ogive.table.files.stores import Store
from ogive.table.limits import check_width
from ogive.table.memory import Sizes
from ogive.table.names import blank_name
from ogive.table.pieces import Piece, Step, Stream, decoded_size, labelled_stream, sink, slices
from ogive.table.scratch import Scratch
from ogive.table.table import Table

_SAMPLE_ROWS = 1000
_FEWEST_PIECES = 6
_USES_TO_JOIN = 4
_PANDAS_INDEX = "__index_level_0__"


def load_columnar(sources: list[Source], labels: pl.DataFrame, sizes: Sizes) -> Table:
    files = Columnar.of([_for_polars(ColumnarFile(s.store, s.format)) for s in sources])
    stream = labelled_stream(files.schema, files.pieces(sizes), labels)
    table = Table(stream, reading={"format": sources[0].format})
    if files.size <= min(sizes.held, thresholds.DEFERRED_BYTES):
        return replace(table, content=table.to_polars())
    return table


def keep_columns(table: Table, ahead: ReadAhead) -> None:
    """Hand a table's pieces the columns that were read ahead, where they would load the same."""
    frame = None
    for piece in table.content.pieces if isinstance(table.content, Stream) else ():
        while isinstance(piece, Step):
            piece = piece.piece
        if not isinstance(piece, ColumnarPiece) or piece.kept is None or piece.conditions:
            return
        if frame is None:
            store = piece.file.store
            if (frame := ahead.taken(store.path, store.stamp)) is None:
                return
        if piece.file.store is not store:
            return
        for column in frame.slice(piece.start, piece.height):
            if column.name in piece.columns and piece.columns[column.name].meta.eq(
                col(column.name)
            ):
                piece.kept.setdefault(column.name, _LoadedColumn(column))


def _for_polars(file: "ColumnarFile") -> "ColumnarFile":
    """The file, or a copy that Polars reads whole where it would drop an order or an index."""
    from arro3 import io as arrow

    from ogive.table.arrow import frames_of, is_beyond_polars

    readers = {"Parquet": arrow.read_parquet, "Arrow": arrow.read_ipc}
    read = readers.get(file.format, arrow.read_ipc_stream)
    with file.store.opened() as content:
        try:
            if file.format == "Parquet":
                stored = pl.read_parquet_metadata(file.store.path or content)["ARROW:schema"]
                if _has_long_integers(stream := base64.b64decode(stored)):
                    return file
                schema = arrow.read_ipc_stream(io.BytesIO(stream)).schema
            else:
                schema = read(content).schema
        except KeyError:  # The footer is sound, and has no Arrow schema.
            _refuse_intervals(file, content)
            return file
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # A panic too. Polars will read the file, or name the damage.
            return file
        if not is_beyond_polars(schema):
            return file
        content.seek(0)
        scratch = Scratch()
        copy = scratch.path(".arrow")
        try:
            with scratch.create(copy) as out:
                sink(
                    frames_of(read(content), schema if file.format == "Parquet" else None),
                    lambda rows: rows.sink_ipc(out),
                )
        except (pl.exceptions.PolarsError, ValueError, OSError) as error:
            raise damaged(file.store.name, f"{file.format} file", error) from None
    return ColumnarFile(Store.of_file(copy, file.store.name, scratch), "Arrow")


def _has_long_integers(stream: bytes) -> bool:
    """Only Polars writes integers of 128 bits, at which arro3 prints a panic."""
    from nanoarrow import ArrayStream

    try:
        _ = ArrayStream.from_readable(stream).schema
    except RuntimeError as error:
        return "128" in str(error)
    return False


def _refuse_intervals(file: "ColumnarFile", content: IO[bytes]) -> None:
    """Polars cannot open a file with Parquet's intervals, and arro3 drops their months."""
    from arro3.core import DataType
    from arro3.io import read_parquet

    try:
        schema: Any = read_parquet(content).schema
    except Exception:  # Polars will name the damage.
        return
    if names := [each.name for each in schema if DataType.is_interval(each.type)]:
        raise FileError(
            f"'{file.store.name}' holds {quoted(names)} as Parquet intervals, which cannot be read "
            "whole. Save them as seconds, with epoch() in DuckDB, or pass DuckDB's relation."
        )


class ColumnarFile(NamedTuple):
    store: Store
    format: Format

    @contextmanager
    def scanned(self) -> Iterator[pl.LazyFrame]:
        """The rows, for a query that runs inside the block."""
        source: Any = self.store.path or self.store.read()
        with self.store.opened():
            try:
                if self.format == "Arrow stream":
                    yield pl.read_ipc_stream(source).lazy()
                else:
                    scan = pl.scan_parquet if self.format == "Parquet" else pl.scan_ipc
                    yield scan(source, glob=False, hive_partitioning=False)
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                if "encrypt" in str(error).lower():
                    raise locked(self.store.name) from None
                raise damaged(self.store.name, f"{self.format} file", error) from None


class _LoadedColumn:
    """A loaded column, in its row groups until it has been used a few times.

    A pass copies the batches that span row groups, into memory that it reuses. Joining the whole
    column takes fresh memory, and costs as much as a few such passes.
    """

    def __init__(self, column: pl.Series) -> None:
        self._column = column
        self._uses = 0

    def used(self) -> pl.Series:
        self._uses += 1
        if self._uses == _USES_TO_JOIN:
            self._column = self._column.rechunk()
        return self._column


@dataclass(frozen=True)
class ColumnarPiece:
    """`columns` gives each of the table's columns from the file's own."""

    file: ColumnarFile
    start: int
    height: int
    columns: Mapping[str, pl.Expr]
    conditions: tuple[Expression, ...] = ()
    kept: dict[str, _LoadedColumn] | None = field(default=None, compare=False)
    """The columns loaded so far, where the whole table would fit in memory."""

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        if not columns:
            return pl.DataFrame(height=self._count() if self.conditions else self.height)
        if self.kept is None:
            return self._load(columns)
        if lacking := [name for name in columns if name not in self.kept]:
            self.kept.update({column.name: _LoadedColumn(column) for column in self._load(lacking)})
        return pl.DataFrame([self.kept[name].used() for name in columns])

    def where(self, condition: Expression) -> Piece:
        kept: dict[str, _LoadedColumn] | None = None if self.kept is None else {}
        return replace(self, conditions=(*self.conditions, condition), kept=kept)

    def head(self, rows: int) -> Piece:
        return self if self.conditions else replace(self, height=min(rows, self.height), kept=None)

    def _count(self) -> int:
        return self([*self.conditions[0].inputs, *self.columns][:1]).height

    def _load(self, columns: list[str]) -> pl.DataFrame:
        inputs = [name for condition in self.conditions for name in condition.inputs]
        wanted = [self.columns[name] for name in dict.fromkeys([*columns, *inputs])]
        with self.file.scanned() as rows:
            rows = rows.slice(self.start, self.height).select(wanted)
            for condition in self.conditions:
                rows = rows.filter(condition.polars)
            return rows.select(map(col, columns)).collect()


class _Shape(NamedTuple):
    """`names` has the file's own name for each column."""

    file: ColumnarFile
    names: dict[str, str]
    schema: dict[str, pl.DataType]
    height: int


@dataclass(frozen=True)
class Columnar:
    """Files of one table. Only their footers, and a few rows of the first, are read here."""

    shapes: Sequence[_Shape]

    @classmethod
    def of(cls, files: Sequence[ColumnarFile]) -> "Columnar":
        shapes = []
        spell = NameMatcher()
        for file in files:
            with file.scanned() as rows:
                schema = rows.collect_schema()
                height = rows.select(pl.len()).collect().item()
            check_width(len(schema), file.store.name)
            own = [name for name in schema if name != _PANDAS_INDEX or schema[name] != pl.Int64]
            names = dict(
                zip(spell([name or blank_name(own)[""] for name in own]), own, strict=True)
            )
            shapes.append(_Shape(file, names, {n: schema[names[n]] for n in names}, height))
            first = shapes[0]
            check_same_columns(first.file.store.name, [*first.names], file.store.name, [*names])
        return cls(shapes)

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        schema = dict(self.shapes[0].schema)
        for shape in self.shapes:
            for name, dtype in shape.schema.items():
                if dtype != schema[name]:
                    schema[name] = _common_type(schema[name], dtype, name, shape.file.store.name)
        return schema

    @cached_property
    def _row_size(self) -> float:
        first = max(self.shapes, key=lambda shape: shape.height > 0)
        fixed = (dtype.is_numeric() or dtype.is_temporal() for dtype in self.schema.values())
        varied = [name for name, is_fixed in zip(self.schema, fixed, strict=True) if not is_fixed]
        sample = self.piece(first, 0, min(first.height, _SAMPLE_ROWS))(varied)
        return 8 * (len(self.schema) - len(varied)) + decoded_size(sample) / max(sample.height, 1)

    @property
    def size(self) -> int:
        return int(self._row_size * sum(shape.height for shape in self.shapes))

    def piece(self, shape: _Shape, start: int, height: int, keep: bool = False) -> ColumnarPiece:
        columns = {}
        for name, dtype in self.schema.items():
            column = col(shape.names[name])
            column = column if shape.schema[name] == dtype else column.cast(dtype)
            columns[name] = column if shape.names[name] == name else column.alias(name)
        return ColumnarPiece(shape.file, start, height, columns, kept={} if keep else None)

    def pieces(self, sizes: Sizes) -> list[list[Piece]]:
        """Each file's pieces."""
        keep = self.size <= sizes.held
        size = sizes.piece(self.size)
        if keep:  # Few columns are likely to load, and each piece costs a scan.
            size = max(size, self.size // max(2 * pl.thread_pool_size(), _FEWEST_PIECES))
        return [
            [
                self.piece(shape, *bounds, keep)
                for bounds in slices(shape.height, shape.height * self._row_size, size)
            ]
            for shape in self.shapes
        ]


def _common_type(first: pl.DataType, other: pl.DataType, column: str, file: str) -> pl.DataType:
    if (dtype := common_type(first, other)) is None:
        raise FileError(
            f"'{column}' holds {other} in '{file}' and {first} in the files before it; "
            "save them with one type."
        )
    return dtype
