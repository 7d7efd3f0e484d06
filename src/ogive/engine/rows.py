"""A table's rows with their groups and weights: the one way that analyses reach data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from itertools import accumulate, chain, islice
from typing import Any, Literal, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.caching import cached_property
from ogive.engine.batch import Batch, Batcher
from ogive.engine.group_scan import GroupIndex, RowFilter, scan_groups
from ogive.engine.levels import Levels, ValueCounts
from ogive.engine.long_integers import from_origins, origins_of, rounding_warnings
from ogive.engine.passes import Part, Work, fold_table, frames, in_blocks, parts_of, runner
from ogive.engine.spooling import spooled
from ogive.engine.workers import in_parallel, merge, thread_count
from ogive.errors import ColumnError, LimitError, OptionError
from ogive.findings import Finding
from ogive.formatting import folded, pluralize, quoted, titled
from ogive.summaries.kernel import Flags, Integers
from ogive.summaries.random import uniform_parts, uniforms
from ogive.table.columns import SCORING, pick, present, take_rows
from ogive.table.kinds import NUMBER_KINDS, Kind
from ogive.table.memory import budget, format_size
from ogive.table.names import Names, as_names
from ogive.table.pieces import Step
from ogive.table.reading import Data, as_table
from ogive.table.sampling_plan import SamplingPlan
from ogive.table.table import Stream, Table
from ogive.table.values.durations import times_of_day

S = TypeVar("S")

_GROUP_BYTES = 500
_ROWS_PER_GROUP = 64  # Keeps a batch's summary small beside the batch.
_gapless: WeakKeyDictionary[Table, set[str]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to analyse. Batches hold only rows of positive weight that meet the conditions.

    A function given to `fold` or `map` may run on another thread or machine. It should capture
    small values only, never a `Rows` or a `Table`.
    """

    table: Table
    by: tuple[str, ...] = ()
    selection: RowFilter = field(default_factory=RowFilter)
    chosen: Levels | None = None
    group_bytes: int = _GROUP_BYTES
    """What the analysis holds for each group, which sets how many the budget allows."""
    plan: SamplingPlan | None = None
    """The table's design, for an analysis that follows it with `SurveyDesign.of(rows)`."""

    @classmethod
    def of(
        cls,
        data: Data,
        by: Names = None,
        weights: str | None = None,
        counts: str | None = None,
        *,
        design: Literal["refuse", "weights", "follow"] = "refuse",
    ) -> "Rows":
        """`design` is what the analysis does with a table that carries a survey design.

        One that gives no standard error or p-value needs only the design's "weights".
        """
        table = as_table(data).amounts
        if plan := table.design:
            weights = _design_weights(plan, design, weights, counts)
            table = replace(table, design=None)
        if weights is not None and counts is not None:
            raise OptionError(
                "Give weights (relative sizes) or counts (repeats of a row), not both."
            )
        rows = cls(table, tuple(table.resolve(by)), plan=plan if design == "follow" else None)
        if raw := [name for name in rows.by if table.schema[name] == pl.Binary]:
            raise ColumnError(f"{quoted(raw)} holds bytes, which are no labels; decode them first.")
        if (column := counts if weights is None else weights) is None:
            return rows
        return replace(rows, selection=RowFilter(rows.number(column), counted=counts is not None))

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
        return self._groups if self.chosen is None else self.chosen

    @cached_property
    def _groups(self) -> Levels:
        return self._index.groups.written_as(self.table.truth_labels)

    @property
    def size(self) -> int:
        return self._index.size if self.chosen is None else int(self.chosen.rows.sum())

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What reading and weighting did to the rows. Every result starts with these."""
        if not (dropped := self._index.missing_weights):
            return self.table.findings
        column = str(self.selection.weight)
        message = f"Left out {pluralize(dropped, 'row')} with no value in '{column}'."
        return (*self.table.findings, Finding("missing_weights", "warning", message, (column,)))

    @property
    def conventions(self) -> dict[str, Any]:
        if self.selection.weight is None:
            return {}
        return {"counts" if self.counted else "weights": self.selection.weight}

    def title(self, subject: str) -> str:
        """'Correlations in iris by species, 150 rows'. A row with a count is that many rows."""
        size = self.groups.weight.sum() if self.counted else self.size
        return titled(f"{subject} in {self.table.name}", self.by, pluralize(size, "row"))

    # Choosing columns

    def unused_columns(self) -> list[str]:
        """Every column but the groups, the weights and the design's."""
        own = {*self._own_columns, *(self.plan.columns if self.plan else ())}
        return [name for name in self.table.columns if name not in own]

    def number(self, column: str | None) -> str:
        """Resolve a name, or take the only column, and check that it holds numbers or yes/no."""
        if column is None:
            if len(names := self.unused_columns()) != 1:
                raise OptionError(f"Name the column to use; the table has {quoted(names, 12)}.")
            column = names[0]
        column = self.table.column(column)
        dtype = self.table.schema[column]
        if self.table.holds_codes(column):
            raise ColumnError(
                f"'{column}' was declared a category, and amounts are needed here. Use it in by=, "
                "or leave it out of kinds=."
            )
        if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
            return column
        if dtype == pl.Time:
            raise times_of_day(column)
        if dtype == pl.Enum:
            raise ColumnError(
                f"'{column}' holds text labels, and numbers are needed here. {SCORING}"
            )
        found = "dates" if dtype.is_temporal() else "text"
        if dtype == pl.String and not self.table.is_personal(column):
            values = self.table.head(10_000).get_column(column)
            words = (
                values.is_not_null() & values.cast(pl.Float64, strict=False).is_null()
            ).arg_true()
            found += f" ('{values[words[0]][:40]}' in row {words[0] + 1})" if len(words) else ""
        way_out = ", or list any marks for missing values in missing= when reading"
        raise ColumnError(
            f"'{column}' holds {found}, and numbers are needed here. Choose another column"
            f"{way_out * (dtype == pl.String)}."
        )

    def numbers(self, columns: Names = None) -> list[str]:
        """The named number columns, or else every unused one that is a measurement."""
        if columns is not None:
            return list(dict.fromkeys(map(self.number, as_names(columns))))
        return [name for name in self.unused_columns() if self.table.kind(name) in NUMBER_KINDS]

    # Other views of the same rows. Row numbers do not change.

    def about(self, columns: Names, *others: Names, exact: bool = False) -> "Rows":
        """With the findings on these columns, and not the reader's on others.

        With no `columns`, any may be used. `exact` says that the analysis keeps every digit of
        long integers, by `measured_from`.
        """
        if any(isinstance(names, Iterator) for names in (columns, *others)):
            return self
        table = self.table
        named = [*chain(*map(as_names, (columns, *others)))]
        if not exact:
            only = self.unused_columns() if columns is None and len(table.schema) == 1 else []
            typed = set(map(folded, named))
            own = [name for name in table.schema if folded(name) in typed]
            if warnings := tuple(rounding_warnings(origins_of(table, own or only))):
                table = replace(table, remarks=(*table.remarks, *warnings))
        if columns is not None and table.findings:
            table = table.about(self._needed(named))
        return self if table is self.table else replace(self, table=table)

    def measured_from(self, columns: Sequence[str]) -> tuple["Rows", dict[str, int]]:
        """The rows with each column of long integers measured from an origin, and the origins."""
        free = [name for name in columns if name not in self._needed([])]
        if not (origins := origins_of(self.table, free)):
            return self, origins
        return replace(self, table=from_origins(self.table, origins)), origins

    def showing_groups(self) -> "Rows":
        """With personal columns in `by` as categories: to name one is to ask for its labels."""
        table = self.table
        named: dict[str, Kind] = {
            name: "category"
            for name in self.by
            if table.is_personal(name) and 2 * len(self.levels([name])) <= self.size
        }
        if not named:
            return self
        return replace(self, table=replace(table, declared_kinds={**table.declared_kinds, **named}))

    def grouped(self, by: Names) -> "Rows":
        names = tuple(self.table.resolve(by))
        assert self.chosen is None or names == self.by, "chosen groups cannot be regrouped"
        return self if names == self.by else replace(self, by=names)

    def complete(self, columns: Sequence[str]) -> "Rows":
        """Only the rows with a usable value in each of these columns."""
        schema, content = self.table.schema, self.table.content
        if isinstance(content, Stream):
            gaps = [name for name in columns if name not in _gapless.get(self.table, ())]
        else:
            gaps = [name for name in columns if _has_gaps(content[name])]
        return self.where(*(present(name, schema[name]) for name in gaps), inputs=gaps)

    def note_complete(self, columns: Iterable[str]) -> None:
        """Spare later analyses of a stream a pass: these columns have no gap in any row."""
        _gapless.setdefault(self.table, set()).update(columns)

    def where(self, *conditions: pl.Expr, inputs: Sequence[str]) -> "Rows":
        """Only the rows that meet conditions on the columns `inputs`."""
        return (
            replace(self, selection=self.selection.narrowed(conditions, inputs))
            if conditions
            else self
        )

    def only_groups(self, which: Flags) -> "Rows":
        """Only these groups, which are numbered afresh."""
        return replace(self, chosen=self.groups.subset(which))

    # What can be held

    @property
    def on_cluster(self) -> bool:
        return self.table.client is not None and isinstance(self.table.content, Stream)

    @property
    def room(self) -> float:
        """The bytes that may be held beside the pieces being read. Rows in memory set no limit."""
        if not isinstance(self.table.content, Stream):
            return np.inf
        return budget(self.table.memory) / 2 + thresholds.LEAST_ROOM

    def bytes_of(self, columns: Sequence[str], more_per_row: int = 0) -> int:
        """About how large these columns would be in memory."""
        return self.size * (self.table.row_bytes(self._needed(columns)) + more_per_row)

    def fits(self, columns: Sequence[str]) -> bool:
        """Whether `hold` will give these columns."""
        return self.room == np.inf or self.bytes_of(columns) <= self.room

    def require(self, size: float, purpose: str, way_out: str) -> None:
        """Refuse, before it starts, work whose own arrays take more than the memory budget."""
        self.table.require(size, purpose, way_out)

    def loaded(self, columns: Sequence[str] | None = None) -> "Rows":
        """The same rows for many passes over these columns: read just once, if there is room.

        Those that pass the budget wait in temporary files.
        """
        table = self.table
        kept = table.columns if columns is None else self._needed(columns)
        if not isinstance(table.content, Stream) or self.on_cluster:
            return self
        if not self.fits(kept):
            content = spooled(table.content, self.bytes_of(kept))
            return replace(self, table=replace(table, content=content))
        if self.bytes_of(kept) > self.room / 2:
            return self
        frame = pl.concat(frames(table, kept), rechunk=False)
        # Batches join long chunks in memory that they reuse, which beats a copy of the whole.
        if frame.height < thresholds.BATCH_ROWS // 4 * max(frame.n_chunks("all"), default=0):
            frame = frame.rechunk()
        return replace(self, table=replace(table, content=frame))

    def later(self, compute: Callable[[], S]) -> Callable[[], S]:
        """Put off a pass until its answer is wanted, unless its files or cluster could be gone."""
        answer = cache(compute)
        if isinstance(self.table.content, Stream):
            answer()
        return answer

    # The operations

    def fold(
        self, build: Callable[[Batch], S], columns: Sequence[str], *, batch_rows: int | None = None
    ) -> S:
        """Build a summary of each batch, and merge them all (see `workers.merge`)."""
        batcher = self._batcher(batch_rows)
        work = partial(batcher.fold, build)
        return fold_table(self.table, work, self._needed(columns), batcher.most_rows, self._starts)

    def fold_evenly(
        self, build: Callable[[Batch], S], columns: Sequence[str], block_rows: int
    ) -> S:
        """`fold` over blocks of one size, so that its last digits do not depend on the pieces."""
        batcher = self._batcher(block_rows)
        needed = self._needed(columns)
        blocks = enumerate(in_blocks(frames(self.table, needed), block_rows))

        def summarise(block: tuple[int, pl.DataFrame]) -> S:
            return batcher.fold(build, block[1], block[0] * block_rows)

        waves = iter(lambda: list(islice(blocks, thread_count())), [])
        return reduce(
            merge, (summary for wave in waves for summary in in_parallel(summarise, wave))
        )

    def map(
        self,
        compute: Callable[[Batch], pl.DataFrame],
        columns: Sequence[str],
        *,
        batch_rows: int | None = None,
    ) -> Table:
        """The frames computed from each batch, in order. They stream if the table does."""
        table = self.table
        batcher = self._batcher(batch_rows)
        work = partial(batcher.map, compute)
        needed = self._needed(columns)
        parts = self._parts(batcher)
        if not isinstance(table.content, Stream):
            return Table(pl.concat(runner(table).each(work, needed, parts)), paths=table.paths)
        pieces = [_Mapped(part.piece, work, needed, part.start) for part in parts]
        stream = Stream(work(parts[0].piece(needed).head(1), 0).schema, pieces)
        return Table(stream, paths=table.paths, memory=table.memory, client=table.client)

    def partition(
        self,
        split: Callable[[Batch], pl.DataFrame],
        columns: Sequence[str],
        consume: Callable[[int, pl.DataFrame], S],
        n_buckets: int,
    ) -> Iterator[S]:
        """Bring together the rows that `split` gives the same `passes.BUCKET`, from 0 up.

        Yields what `consume` makes of each bucket that has rows. They wait in spill files.
        """
        batcher = self._batcher(None)
        work = partial(batcher.map, split)
        parts = self._parts(batcher)
        return runner(self.table).partition(work, self._needed(columns), parts, consume, n_buckets)

    def hold(self, columns: Sequence[str], purpose: str) -> Batch:
        """Every row at once, for a method that cannot work in passes. `purpose` names it."""
        if not self.fits(columns):
            raise LimitError(
                f"{purpose} needs all {self.size:,} rows in memory at once, which takes a budget "
                f"of about {format_size(2 * self.bytes_of(columns))}. Raise memory, or keep fewer "
                "rows with where."
            )
        return self._every_row(columns)

    def _every_row(self, columns: Sequence[str]) -> Batch:
        batcher = self._batcher(None)
        if isinstance(self.table.content, pl.DataFrame) and self.chosen is None:
            return batcher.batch(pick(self.table.content, self._needed(columns)), 0)
        if self.size == sum(self._index.heights) and (needed := self._needed(columns)):
            return batcher.batch(pl.concat(frames(self.table, needed)), 0)
        kept = self.fold(lambda batch: _Picked([batch.frame], [batch.row_numbers]), columns)
        return kept.batch(batcher)

    def levels(self, columns: Sequence[str]) -> Levels:
        """The label combinations of these columns, with their rows and weights."""
        return self.levels_of_each([columns])[0]

    def levels_of_each(self, sets: Sequence[Sequence[str]]) -> list[Levels]:
        """`levels` for several sets of columns, in one pass."""
        lists = [list(names) for names in sets]

        def tally(batch: Batch) -> list[ValueCounts]:
            return [ValueCounts.of(pick(batch.frame, names), batch.weights) for names in lists]

        tallies = self.fold(tally, [*chain(*lists)]) if lists else []
        return [each.levels().written_as(self.table.truth_labels) for each in tallies]

    def sample(self, columns: Sequence[str], size: int, seed: int = 0) -> Batch:
        """A simple random sample of rows in table order, with their weights; or all, if fewer."""
        if self.size <= size:
            return self._every_row(columns)
        limit = (size + 8 * size**0.5 + 8) / self.size  # Too few fall below it once in 1e15.

        def draw(batch: Batch) -> _Picked:
            numbers = batch.row_numbers
            if limit < 0.25 and len(batch) >= thresholds.LARGE_CALL:
                picks = np.flatnonzero(uniform_parts(seed, numbers, int(1 / limit)) == 0)
            else:
                picks = np.flatnonzero(uniforms(seed, numbers) < limit)
            return _Picked([take_rows(batch.frame, picks)], [numbers[picks]])

        drawn = self.fold(draw, columns).batch(self._batcher(None))
        picks = np.sort(np.argpartition(uniforms(seed, drawn.row_numbers), size - 1)[:size])
        return replace(
            drawn, frame=take_rows(drawn.frame, picks), positions=drawn.row_numbers[picks]
        )

    # How they run

    @property
    def _own_columns(self) -> list[str]:
        return [*self.by, *filter(None, [self.selection.weight])]

    def _needed(self, columns: Sequence[str]) -> list[str]:
        return list(dict.fromkeys([*columns, *self._own_columns, *self.selection.inputs]))

    @cached_property
    def _index(self) -> GroupIndex:
        most = (
            max(budget(self.table.memory), thresholds.LEAST_ROOM) / self.group_bytes
            if self.group_bytes and self.by
            else np.inf
        )
        return scan_groups(self.table, self.selection, self.by, self._needed([]), most)

    def _batcher(self, batch_rows: int | None) -> Batcher:
        codes = self._index.codes
        if codes is not None and self.chosen is not None:
            codes = codes.recoded(self.chosen.codes_of_list(self._index.groups.labels))
        return Batcher(
            self.groups,
            self.selection.weight,
            self._index.keeps(self.selection),
            self.chosen is not None,
            batch_rows or max(thresholds.BATCH_ROWS, _ROWS_PER_GROUP * len(self.groups)),
            codes,
        )

    @property
    def _starts(self) -> list[int]:
        return list(accumulate(self._index.heights[:-1], initial=0))

    def _parts(self, batcher: Batcher) -> list[Part]:
        return parts_of(self.table, batcher.most_rows, self._starts)


@dataclass(frozen=True)
class _Picked:
    """A mergeable summary: some rows and their numbers."""

    frames: list[pl.DataFrame]
    numbers: list[Integers]

    def merge(self, other: "_Picked") -> "_Picked":
        return _Picked(self.frames + other.frames, self.numbers + other.numbers)

    def batch(self, batcher: Batcher) -> Batch:
        frame = pl.concat(self.frames)
        numbers = np.concatenate(self.numbers)
        return Batch(frame, batcher.groups, batcher.weight_column, 0, numbers)


def _design_weights(
    plan: SamplingPlan, use: str, weights: str | None, counts: str | None
) -> str | None:
    if use == "refuse":
        raise OptionError(
            f"The table has a survey design ({quoted(plan.columns)}), which this analysis cannot "
            "follow, so its errors and p-values would be wrong. To take the rows as independent, "
            "give it the table without the design, and any weights in weights=."
        )
    if counts is not None or weights not in (None, plan.weights):
        raise OptionError(
            "The table's survey design sets the weights; leave out weights and counts."
        )
    return plan.weights


def _has_gaps(column: pl.Series) -> bool:
    return column.has_nulls() or (column.dtype.is_float() and not np.isfinite(float(column.sum())))


@dataclass(frozen=True)
class _Mapped(Step):
    work: Work[pl.DataFrame]
    inputs: list[str]
    start: int

    keeps_rows = False

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        return pick(self.work(self.piece(self.inputs), self.start), columns)
