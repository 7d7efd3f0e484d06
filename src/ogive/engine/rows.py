"""A table's rows with their groups and weights: the one way that analyses reach data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.census import Census, Selection
from ogive.engine.levels import Levels, Tally
from ogive.engine.progress import Step, announce
from ogive.engine.workers import in_parallel, merge
from ogive.errors import ColumnError, OptionError
from ogive.findings import Finding, counted
from ogive.summaries.random import uniforms
from ogive.table.columns import pick, present
from ogive.table.kinds import NUMBER_KINDS
from ogive.table.names import Names, as_names
from ogive.table.reading import Data, read
from ogive.table.table import Piece, Stream, Table

S = TypeVar("S")

BATCH_ROWS = 2**18
_ROWS_PER_GROUP = 64  # Keeps a batch's summary small beside the batch.


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to analyse. Batches hold only rows of positive weight that meet the conditions.

    A function given to `fold` or `map` may run on another thread or machine. It should capture
    small values only, never a `Rows` or a `Table`.
    """

    table: Table
    by: tuple[str, ...] = ()
    selection: Selection = field(default_factory=Selection)

    @classmethod
    def of(
        cls, data: Data, by: Names = None, weights: str | None = None, counts: str | None = None
    ) -> "Rows":
        table = read(data)
        if weights is not None and counts is not None:
            raise OptionError(
                "Give weights (relative sizes) or counts (repeats of a row), not both."
            )
        rows = cls(table, tuple(table.resolve(by)))
        if (column := counts if weights is None else weights) is None:
            return rows
        return replace(rows, selection=Selection(rows.number(column), counted=counts is not None))

    # What the rows are

    @property
    def counted(self) -> bool:
        """Whether each row stands for a whole number of identical rows."""
        return self.selection.counted

    @property
    def weighted(self) -> bool:
        """Whether rows carry relative weights."""
        return self.selection.weight is not None and not self.counted

    @property
    def groups(self) -> Levels:
        """The groups that have rows. Without `by` there is one, with no label columns."""
        return self._census.groups

    @property
    def size(self) -> int:
        return int(self.groups.rows.sum())

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What reading and weighting did to the rows. Every result starts with these."""
        if not (dropped := self._census.missing_weights):
            return self.table.findings
        column = str(self.selection.weight)
        message = f"Left out {counted(dropped, 'row')} with no value in '{column}'."
        return (*self.table.findings, Finding("missing_weights", "warning", message, (column,)))

    @property
    def conventions(self) -> dict[str, Any]:
        if self.selection.weight is None:
            return {}
        return {"counts" if self.counted else "weights": self.selection.weight}

    # Choosing columns

    def unused_columns(self) -> list[str]:
        """Every column but the groups and weights."""
        return [name for name in self.table.columns if name not in self._own_columns]

    def number(self, column: str) -> str:
        """Resolve a name, and check that it holds numbers. True and false count as 1 and 0."""
        column = self.table.column(column)
        dtype = self.table.schema[column]
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return column
        found = "dates" if dtype.is_temporal() else "text"
        if dtype == pl.String:
            values = self.table.head(10_000).get_column(column)
            words = (
                values.is_not_null() & values.cast(pl.Float64, strict=False).is_null()
            ).arg_true()
            found += f" ('{values[words[0]][:40]}' in row {words[0] + 1})" if len(words) else ""
        raise ColumnError(
            f"'{column}' holds {found}, and numbers are needed here. Choose another column, "
            "or list any marks for missing values in missing= when reading."
        )

    def numbers(self, columns: Names = None) -> list[str]:
        """The named number columns, or else every unused one that is a measurement."""
        if columns is not None:
            return list(dict.fromkeys(map(self.number, as_names(columns))))
        return [name for name in self.unused_columns() if self.table.kind(name) in NUMBER_KINDS]

    # Other views of the same rows. Row numbers do not change.

    def grouped(self, by: Names) -> "Rows":
        names = tuple(self.table.resolve(by))
        return self if names == self.by else replace(self, by=names)

    def complete(self, columns: Sequence[str]) -> "Rows":
        """Only the rows with a usable value in each of these columns."""
        schema, content = self.table.schema, self.table.content
        gaps = [name for name in columns if isinstance(content, Stream) or _has_gaps(content[name])]
        return self.where(*(present(name, schema[name]) for name in gaps), inputs=gaps)

    def where(self, *conditions: pl.Expr, inputs: Sequence[str]) -> "Rows":
        """Only the rows that meet conditions on the columns `inputs`."""
        return (
            replace(self, selection=self.selection.narrowed(conditions, inputs))
            if conditions
            else self
        )

    # The operations

    def fold(
        self, build: Callable[[Batch], S], columns: Sequence[str], *, batch_rows: int | None = None
    ) -> S:
        """Build a summary of each batch, and merge them all (see `workers.merge`)."""
        work = partial(_fold_part, self._batcher, build, self._batch_rows(batch_rows))
        summary: S = reduce(merge, self._run(work, self._needed(columns), self._parts(batch_rows)))
        return summary

    def map(
        self,
        compute: Callable[[Batch], pl.DataFrame],
        columns: Sequence[str],
        *,
        batch_rows: int | None = None,
    ) -> Table:
        """The frames computed from each batch, in order. They stream if the table does."""
        needed, size = self._needed(columns), self._batch_rows(batch_rows)
        work = partial(_map_part, self._batcher, compute, size)
        parts = self._parts(batch_rows)
        if not isinstance(self.table.content, Stream):
            return Table(pl.concat(self._run(work, needed, parts)), paths=self.table.paths)
        pieces = [partial(_mapped, work, needed, part) for part in parts]
        stream = Stream(work(parts[0].piece(needed).head(1), 0).schema, pieces)
        return Table(
            stream, paths=self.table.paths, memory=self.table.memory, client=self.table.client
        )

    def hold(self, columns: Sequence[str], purpose: str) -> Batch:
        """Every row at once, for a method that cannot work in passes. `purpose` names it."""
        frame = pl.concat(self.table.frames(self._needed(columns)))
        return self._batcher(frame, 0)

    def levels(self, columns: Sequence[str]) -> Levels:
        """The label combinations of these columns, with their rows and weights."""
        names = list(columns)
        return self.fold(
            lambda batch: Tally.of(pick(batch.frame, names), batch.weights), names
        ).levels()

    def sample(self, columns: Sequence[str], size: int, seed: int = 0) -> Batch:
        """A simple random sample of rows in table order, with their weights; or all, if fewer."""
        if self.size <= size:
            return self.hold(columns, "A sample")
        limit = (size + 8 * size**0.5 + 8) / self.size  # Too few fall below it once in 1e15.

        def draw(batch: Batch) -> _Drawn:
            numbers = batch.row_numbers
            draws = uniforms(seed, numbers)
            picks = np.flatnonzero(draws < limit)
            return _Drawn([batch.frame[picks]], [numbers[picks]], [draws[picks]])

        drawn = self.fold(draw, columns)
        picks = np.sort(np.argsort(np.concatenate(drawn.draws), kind="stable")[:size])
        numbers = np.concatenate(drawn.numbers)[picks]
        return Batch(pl.concat(drawn.frames)[picks], self.groups, self.selection.weight, 0, numbers)

    # How they run

    @property
    def _own_columns(self) -> list[str]:
        return [*self.by, *filter(None, [self.selection.weight])]

    def _needed(self, columns: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*columns, *self._own_columns, *self.selection.inputs]))

    @cached_property
    def _census(self) -> Census:
        content = self.table.content
        if isinstance(content, pl.DataFrame) and not self._needed([]):
            return Census((content.height,), None, content.height, float(content.height))
        parts = _split(content, 8 * BATCH_ROWS)
        count = partial(Census.of, self.selection, list(self.by))
        census: Census = reduce(
            merge, self._run(lambda frame, _: count(frame), self._needed([]), parts)
        )
        census.check(self.selection)
        return census

    @property
    def _batcher(self) -> Callable[[pl.DataFrame, int], Batch]:
        # Most selections leave every row in, and then the batches need no filtering.
        whole = self.size == sum(self._census.heights)
        selection = self.selection
        return partial(_batch, self.groups, selection.weight, None if whole else selection.keeps())

    def _batch_rows(self, wanted: int | None) -> int:
        return wanted or max(BATCH_ROWS, _ROWS_PER_GROUP * len(self.groups))

    def _parts(self, batch_rows: int | None) -> list["_Part"]:
        content = self.table.content
        if isinstance(content, pl.DataFrame):
            return _split(content, self._batch_rows(batch_rows))
        starts = np.cumsum([0, *self._census.heights[:-1]])
        return [
            _Part(piece, int(start)) for piece, start in zip(content.pieces, starts, strict=True)
        ]

    def _run(
        self, work: Callable[[pl.DataFrame, int], S], columns: list[str], parts: list["_Part"]
    ) -> Iterator[S]:
        results = in_parallel(partial(_run_part, work, columns), parts)
        for done, (height, result) in enumerate(results, 1):
            announce(Step(done, len(parts), height))
            yield result


@dataclass(frozen=True)
class _Part:
    piece: Piece
    start: int


@dataclass(frozen=True)
class _Drawn:
    frames: list[pl.DataFrame]
    numbers: list[Any]
    draws: list[Any]

    def merge(self, other: "_Drawn") -> "_Drawn":
        return _Drawn(
            self.frames + other.frames, self.numbers + other.numbers, self.draws + other.draws
        )


def _has_gaps(column: pl.Series) -> bool:
    return column.has_nulls() or (column.dtype.is_float() and not np.isfinite(float(column.sum())))


def _bounds(height: int, most_rows: int) -> list[tuple[int, int]]:
    """Start and length of equal slices. An empty frame has one, so that every fold has a result."""
    count = max(-(-height // most_rows), 1)
    starts = [height * at // count for at in range(count + 1)]
    return [(start, stop - start) for start, stop in pairwise(starts)]


def _split(content: pl.DataFrame | Stream, most_rows: int) -> list[_Part]:
    if isinstance(content, Stream):
        return [_Part(piece, 0) for piece in content.pieces]
    return [
        _Part(partial(_slice, content, start, length), start)
        for start, length in _bounds(content.height, most_rows)
    ]


def _slice(frame: pl.DataFrame, start: int, length: int, columns: list[str]) -> pl.DataFrame:
    return pick(frame.slice(start, length), columns)


def _batch(
    groups: Levels, weight: str | None, keeps: pl.Expr | None, frame: pl.DataFrame, start: int
) -> Batch:
    if keeps is None:
        return Batch(frame, groups, weight, start)
    kept = frame.select(keeps).to_series()
    return Batch(
        frame.filter(kept), groups, weight, start, kept.arg_true().to_numpy().astype(np.int64)
    )


def _batches(
    batcher: Callable[[pl.DataFrame, int], Batch], most_rows: int, frame: pl.DataFrame, start: int
) -> Iterator[Batch]:
    for offset, length in _bounds(frame.height, most_rows):
        yield batcher(frame.slice(offset, length), start + offset)


def _fold_part(
    batcher: Callable[[pl.DataFrame, int], Batch],
    build: Callable[[Batch], S],
    most_rows: int,
    frame: pl.DataFrame,
    start: int,
) -> S:
    summary: S = reduce(merge, map(build, _batches(batcher, most_rows, frame, start)))
    return summary


def _map_part(
    batcher: Callable[[pl.DataFrame, int], Batch],
    compute: Callable[[Batch], pl.DataFrame],
    most_rows: int,
    frame: pl.DataFrame,
    start: int,
) -> pl.DataFrame:
    return pl.concat(map(compute, _batches(batcher, most_rows, frame, start)))


def _run_part(
    work: Callable[[pl.DataFrame, int], S], columns: list[str], part: _Part
) -> tuple[int, S]:
    frame = part.piece(columns)
    return frame.height, work(frame, part.start)


def _mapped(
    work: Callable[[pl.DataFrame, int], pl.DataFrame],
    inputs: list[str],
    part: _Part,
    columns: list[str],
) -> pl.DataFrame:
    return pick(work(part.piece(inputs), part.start), columns)
