"""A table: rows that are held in memory, or read piece by piece when they are needed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import polars as pl

from ogive import thresholds
from ogive.caching import cached_property
from ogive.errors import ColumnError, ExpressionError, LimitError
from ogive.findings import Finding
from ogive.formatting import folded, pluralize, shortened
from ogive.table.columns import as_label, col, pick
from ogive.table.expressions import (
    MICROSECONDS,
    Expression,
    conjuncts,
    in_unit,
    names_in,
    without_values,
)
from ogive.table.kinds import PRIVATE_KINDS, Kind, Profile, label_profile, profile_of
from ogive.table.memory import budget, format_size
from ogive.table.names import Names, as_names, match_column, mentioned
from ogive.table.notation import Notation
from ogive.table.personal import without_contacts
from ogive.table.pieces import Attached, Derived, Held, Recast, filtered, first_rows, skips_files
from ogive.table.pieces import Piece as Piece
from ogive.table.pieces import Stream as Stream
from ogive.table.provenance import Provenance, TruthLabels
from ogive.table.row_findings import RowFinding, after_filter
from ogive.table.sampling_plan import Lonely, ReplicateMethod, SamplingPlan
from ogive.table.screening import SCREENED_ROWS, screen
from ogive.validation import checked

if TYPE_CHECKING:
    from ogive.table.joining import Join
    from ogive.table.reading import Data

_ABOUT_VALUES = {
    *("ambiguous_dates", "ambiguous_numbers", "flagged_values", "merged_cells", "missing_codes"),
    *("mixed_decimals", "mixed_offsets", "mixed_units", "mixed_values", "na_label", "na_missing"),
    *("uncomputed_formulas", "unreadable_values", "labelled_amounts", "absent_labels", "lag_gaps"),
}
# A duration is measured in the first unit that its mean size reaches this many of.
_FEWEST_UNITS = {"days": 4, "hours": 2, "minutes": 2, "seconds": 0.1, "milliseconds": 0}


class UnparsedColumn(Exception):
    """A column that the reader skipped is needed after all, so the file must be read in full."""


class Edit(NamedTuple):
    """A call of `derive`, or of `where` if there is no name."""

    name: str | None
    text: str
    expression: Expression


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows and what is known about them. Make one with `ogive.read`."""

    content: pl.DataFrame | Stream
    name: str = "data"
    paths: tuple[Path, ...] = ()
    remarks: tuple[Finding, ...] = ()
    """What reading found that holds for any of the rows."""
    row_findings: tuple[RowFinding, ...] = ()
    screened: tuple[Finding, ...] = ()
    """What the first rows show. `where` looks again."""
    declared_kinds: Mapping[str, Kind] = field(default_factory=dict)
    derived_from: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    memory: int | None = None
    client: Any = None
    reading: Mapping[str, str] = field(default_factory=dict)
    """The file's format, separator, encoding and sheet."""
    notes: tuple[Finding, ...] = ()
    """How values were spelled. Unlike `findings`, these reach `check` and the report only."""
    unsettled: Mapping[str, str] = field(default_factory=dict)
    """Columns left as text because they read in two ways, each with the error for using it."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    """What the file says that a column is, such as a survey's question."""
    truth_labels: TruthLabels = field(default_factory=dict)
    notations: Mapping[str, Notation] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each duration that has been turned into an amount."""
    origin: tuple[str, ...] = ("DATA",)
    """The arguments that would have the command read this table."""
    edits: "tuple[Edit | Join, ...]" = ()
    unfiltered: "Table | None" = None
    """The table as it was before its first `where`."""
    reread: "Callable[..., Table] | None" = None
    """Reads the files again, with these fields of its `Options` changed."""
    used: frozenset[str] | None = None
    """The folded names of the columns that findings must be about, if not all."""
    design: SamplingPlan | None = None
    profiles: Mapping[str, Profile] = field(default_factory=dict)
    """What columns were judged to be before a join or a reshaping, which still holds."""
    earlier: Mapping[str, Any] = field(default_factory=dict)
    """What was done to the rows up to the last reshaping, for results to state."""
    unparsed: frozenset[str] = frozenset()
    """Columns that the reader skipped. Using one raises `UnparsedColumn`."""

    def __len__(self) -> int:
        """The number of rows. A table that is read in pieces counts them once."""
        return self._height

    @cached_property
    def _height(self) -> int:
        return sum(frame.height for frame in self.frames([]))

    def __bool__(self) -> bool:
        """Always true, so that `table or other` never reads a row."""
        return True

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The choices made in reading that bear on the numbers."""
        found = (*self.remarks, *(each.finding for each in self.row_findings), *self.screened)
        return tuple(filter(self._concerns, found))

    def _concerns(self, finding: Finding) -> bool:
        if self.used is None or finding.code not in _ABOUT_VALUES or not finding.columns:
            return True
        return not self.used.isdisjoint(map(folded, finding.columns))

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        if isinstance(self.content, Stream):
            return dict(self.content.schema)
        return dict(zip(self.content.columns, self.content.dtypes, strict=True))

    @property
    def columns(self) -> list[str]:
        return list(self.schema)

    def column(self, name: str) -> str:
        """The table's own spelling of a name that a user typed."""
        column = match_column(name, self.schema)
        if column in self.unsettled:
            raise ColumnError(self.unsettled[column])
        return column

    def resolve(self, names: Names) -> list[str]:
        return list(dict.fromkeys(map(self.column, as_names(names))))

    def about(self, names: list[str]) -> "Table":
        """The same rows, without the findings on values that these columns do not depend on."""
        filters = (edit.expression.inputs for edit in self._computed if edit.name is None)
        keys = (edit.keys for edit in self.edits if not isinstance(edit, Edit))
        wanted = set(map(folded, [*names, *chain(*filters, *keys)]))
        for name, roots in self.derived_from.items():
            if folded(name) in wanted:
                wanted.update(map(folded, roots))
        narrowed = replace(self, used=frozenset(wanted))
        return self if narrowed.findings == self.findings else narrowed

    @property
    def _computed(self) -> list[Edit]:
        return [edit for edit in self.edits if isinstance(edit, Edit)]

    def mentioned_in(self, text: str) -> list[str]:
        """The columns whose names a formula holds."""
        return mentioned(self.schema, [text])

    def kind(self, column: str) -> Kind:
        """What the column is for, as declared or as judged from all of its values."""
        if column in self.unsettled:
            return "text"
        return self.declared_kinds.get(column) or self.profile(column).kind

    def is_indicator(self, column: str) -> bool:
        """Whether its only values are 0 and 1, or no and yes, so that its mean is a share."""
        is_amount = self.declared_kinds.get(column) == "continuous"
        return not is_amount and self.profile(column).is_indicator

    def is_personal(self, column: str) -> bool:
        return column not in self.declared_kinds and self.profile(column).is_personal

    def holds_codes(self, column: str) -> bool:
        """Whether a column's numbers were declared to be labels, which have no mean."""
        is_declared = self.declared_kinds.get(column) == "category"
        return is_declared and self.schema[column].is_numeric() and not self.is_indicator(column)

    def profile(self, column: str) -> Profile:
        if column in self.unparsed:
            raise UnparsedColumn(column)
        if column in self.profiles:
            return self.profiles[column]
        if column not in self._profiles:
            whole = self._judged or self
            if whole.schema.get(column) != self.schema[column]:
                whole = self
            dtype = self.schema[column]
            # Text that is derived from a column is as personal as it would be under that name.
            sources = self.derived_from.get(column, ()) if dtype in (pl.String, pl.Enum) else ()
            profiles = [
                profile_of(name, dtype, (frame.to_series() for frame in whole.frames([column])))
                for name in dict.fromkeys([column, *sources])
            ]
            profiles += [self.profiles[name] for name in sources if name in self.profiles]
            self._profiles[column] = max(profiles, key=lambda each: each.is_personal)
        return self._profiles[column]

    def awaits(self, column: str) -> bool:
        """Whether a column's kind is still to be judged, and from these very rows alone."""
        settled = self.declared_kinds, self.profiles, self._profiles, self.unsettled, self.unparsed
        is_own = self._judged is None and column not in self.derived_from
        return is_own and not any(column in each for each in settled)

    def learn_labels(self, column: str, labels: list[str], n: int) -> None:
        """Judge such a column of text from its different labels and its number of values."""
        self._profiles[column] = label_profile(column, pl.Series(labels, dtype=pl.String), n)

    @cached_property
    def _profiles(self) -> dict[str, Profile]:
        return {}

    @cached_property
    def _judged(self) -> "Table | None":
        """The rows before any `where`, so that it changes no kind, unless it skips whole files."""
        if self.unfiltered is None or skips_files(self.unfiltered.content):
            return None
        return self.without_where()

    def derive(self, /, **expressions: str) -> "Table":
        """Add or replace columns: `derive(literacy="P_LIT / TOT_P")`. Each sees those before."""
        table = self
        for name, text in expressions.items():
            expression = table._expression(text, may_span=True)
            remarks = (*table.remarks, *table._lag_gaps(name, expression))
            table = replace(table._edited(Edit(name, text, expression)), remarks=remarks)
        return table

    def _expression(self, text: str, may_span: bool = False) -> Expression:
        if self.unsettled:
            used = set(map(folded, names_in(text)))
            self.resolve(name for name in self.unsettled if folded(name) in used)
        expression = Expression.of(text, self.schema, may_span=may_span)
        self.check(expression)
        return expression

    def check(self, expression: Expression) -> None:
        """Raise the error for any row that the expression cannot take."""
        if not expression.forbidden:
            return
        inputs = list(expression.inputs)
        for frame in [self._at_once(inputs)] if expression.spans_rows else self.frames(inputs):
            for rows, value, message in expression.forbidden:
                if (found := frame.select(value.filter(rows).head(1))).height:
                    shown = shortened(without_contacts(as_label(found.item())))
                    raise ExpressionError(message.replace("\0", f"'{shown}'"))

    def _lag_gaps(self, name: str, expression: Expression) -> Iterator[Finding]:
        if not expression.spans_rows:
            return
        rows = self._at_once(list(expression.inputs))
        if count := rows.select(pl.any_horizontal(expression.gaps).sum()).item():
            message = (
                f"In {pluralize(count, 'row')}, '{name}' reaches back past a time that other units "
                "have and this one lacks: lag takes the latest earlier row, however long ago."
            )
            yield Finding("lag_gaps", "note", message, (name,))

    def _at_once(self, inputs: list[str]) -> pl.DataFrame:
        return self.in_memory(inputs, "lag", "Keep fewer rows with where first")

    def _edited(self, edit: Edit) -> "Table":
        name = str(edit.name)
        expression = edit.expression
        return replace(
            self.with_column(name, expression),
            declared_kinds=_without(self.declared_kinds, name),
            unsettled=_without(self.unsettled, name),
            truth_labels=_without(self.truth_labels, name),
            descriptions=_without(self.descriptions, name),
            profiles=_without(self.profiles, name) | self._still_personal(name, expression),
            unparsed=self.unparsed - {name},
            derived_from={
                **self.derived_from,
                name: (*expression.inputs, *self._roots(expression)),
            },
            edits=(*self.edits, edit),
        )

    def _still_personal(self, name: str, expression: Expression) -> dict[str, Profile]:
        """Text that replaces a personal column, and is made from it, is personal too."""
        profile = self.profiles.get(name)
        is_own_text = name in expression.inputs and expression.dtype in (pl.String, pl.Enum)
        return {name: profile} if profile and profile.is_personal and is_own_text else {}

    def _roots(self, expression: Expression) -> list[str]:
        """The columns that an expression's inputs were derived from."""
        return [root for used in expression.inputs for root in self.derived_from.get(used, ())]

    def with_column(self, name: str, expression: Expression) -> "Table":
        """The same table with a column computed for ogive's own use, which no result states."""
        if not isinstance(self.content, Stream):
            return replace(self, content=self.content.with_columns(expression.polars.alias(name)))
        pieces: list[Piece] = [Derived(piece, name, expression) for piece in self.pieces]
        if expression.spans_rows:
            values = self._at_once(list(expression.inputs)).select(expression.polars).to_series()
            heights = [frame.height for frame in self.frames([])]
            pieces = [
                Attached(piece, values.slice(end - height, height).alias(name))
                for piece, height, end in zip(
                    self.pieces, heights, accumulate(heights), strict=True
                )
            ]
        return replace(self, content=Stream({**self.schema, name: expression.dtype}, pieces))

    def with_columns(self, recast: Mapping[str, Expression]) -> "Table":
        """The same table with some columns in other types, each computed from itself alone."""
        expressions = {name: each.polars for name, each in recast.items()}
        schema = self.schema | {name: each.dtype for name, each in recast.items()}
        return self.over(Stream(schema, [Recast(piece, expressions) for piece in self.pieces]))

    @property
    def pieces(self) -> Sequence[Piece]:
        return self.content.pieces if isinstance(self.content, Stream) else [Held(self.content)]

    def over(self, rows: Stream) -> "Table":
        """The table with rows made from its `pieces`, which are held in memory if those were."""
        table = replace(self, content=rows)
        return (
            table if isinstance(self.content, Stream) else replace(self, content=table.to_polars())
        )

    def where(self, condition: str) -> "Table":
        """Keep the rows where the condition is true: `where("TRU == 'Total'")`."""
        expression = self._expression(condition)
        if expression.dtype != pl.Boolean:
            raise ExpressionError(f"{condition!r} is not true or false; compare it with something.")
        content: pl.DataFrame | Stream
        if isinstance(self.content, Stream):
            # Each side of an `and` goes as near to the source as it can.
            pieces = list(self.content.pieces)
            for part in conjuncts(condition):
                test = Expression.of(part, self.schema)
                pieces = [filtered(piece, test) for piece in pieces]
            content = Stream(self.schema, pieces)
        else:
            content = self.content.filter(expression.polars)
        # A row that goes because its value could not be read is one more reason to say so.
        tested = {*expression.inputs, *self._roots(expression)}
        settled = [each for each in self.row_findings if tested.intersection(each.finding.columns)]
        following = [each for each in self.row_findings if each not in settled]
        inputs = self.frames(list(expression.inputs))
        table = replace(
            self,
            content=content,
            remarks=(*self.remarks, *(each.finding for each in settled)),
            row_findings=after_filter(following, inputs, expression.polars),
            edits=(*self.edits, Edit(None, condition, expression)),
            unfiltered=self.unfiltered or self,
        )
        return table.with_screening() if self.screened else table

    def survey(
        self,
        weights: str | None = None,
        strata: Names = None,
        cluster: Names = None,
        fpc: str | None = None,
        replicates: Names = None,
        lonely: Lonely = "fail",
        *,
        replicate_method: ReplicateMethod | None = None,
        replicate_scale: float | Sequence[float] | None = None,
        fay: float | None = None,
    ) -> "Table":
        """State how the sample was drawn. Each analysis then follows it, or says that it cannot.

        Args:
            weights: A column of sampling weights.
            strata: Columns naming the strata.
            cluster: Columns naming the first-stage units.
            fpc: A column with each stratum's population of units, or the share sampled.
            replicates: Columns of replicate weights, or a pattern such as "repwt*".
            lonely: What a stratum with one cluster adds to a variance, as R's `survey.lonely.psu`.
            replicate_method: How the replicate weights were made.
            replicate_scale: What a replicate's squared deviation is multiplied by, if not as the
                method implies: one number, or one for each.
            fay: Fay's coefficient, for BRR.
        """
        replication = replicate_method, replicate_scale, fay
        design = SamplingPlan.of(
            self, weights, strata, cluster, fpc, replicates, lonely, *replication
        )
        return replace(self, design=design)

    @checked
    def join(
        self,
        other: "Data",
        on: Names | Mapping[str, str],
        how: Literal["left", "inner", "right", "full", "semi", "anti"] = "left",
    ) -> "Table":
        """Add another table's columns to the rows that have the same key.

        The findings count the rows that found no match, and warn if rows were multiplied.

        Args:
            other: A table, or anything that `read` takes. It must fit in memory.
            on: The key columns, or a dict from this table's keys to the other's.
            how: "left" keeps all of this table's rows, "right" all of the other's, "full" both and
                "inner" those that match. "semi" and "anti" add no column, and keep the rows that
                have a match, or none.
        """
        from ogive.table.joining import join
        from ogive.table.reading import as_table

        return join(self, as_table(other), on, how)

    @checked
    def pivot(self, index: Names, on: str, values: Names) -> "Table":
        """Make the table wide: a row for each `index`, and a column for each level of `on`.

        Args:
            index: The columns that identify a row of the new table.
            on: The column whose levels name the new columns.
            values: The columns that fill them. With several, the names are `value_level`.
        """
        from ogive.table.reshaping import pivot

        return pivot(self, index, on, values)

    @checked
    def unpivot(
        self, columns: Names, *, variable: str = "variable", value: str = "value"
    ) -> "Table":
        """Make the table long: stack these columns, and repeat the others beside each.

        Args:
            columns: The columns to stack.
            variable: The new column that says which of them a row came from.
            value: The new column that holds their values.
        """
        from ogive.table.reshaping import unpivot

        return unpivot(self, columns, variable, value)

    def aggregate(self, by: Names = None, **expressions: str) -> "Table":
        """Make a row for each group: `aggregate("region", total="sum(sales)", n="count()")`."""
        from ogive.table.reshaping import aggregate

        return aggregate(self, by, expressions)

    def with_screening(self) -> "Table":
        own = [name for name in self.schema if name not in self.derived_from]
        return replace(self, screened=screen(self.head(SCREENED_ROWS + 1, own)))

    def shown(self, text: str, inputs: Iterable[str]) -> str:
        """An expression's text, with no value of an identifier or free-text column."""
        is_private = any(self.kind(name) in PRIVATE_KINDS for name in inputs)
        return without_values(text) if is_private else text

    def _shown(self, edit: Edit) -> str:
        return self.shown(edit.text, edit.expression.inputs)

    @property
    def arguments(self) -> list[str]:
        """The arguments that would give the command this table."""
        words = list(self.origin)
        for edit in self.edits:
            if not isinstance(edit, Edit):
                words += edit.arguments
            elif edit.name is None:
                words += ["--where", edit.text if self._shown(edit) == edit.text else "CONDITION"]
            else:
                words += ["--derive", f"{edit.name}={self._shown(edit)}"]
        return words

    @cached_property
    def provenance(self) -> Provenance:
        derived = [edit for edit in self._computed if edit.name is not None]
        steps = {
            "joined": [edit.text for edit in self.edits if not isinstance(edit, Edit)],
            "where": [self._shown(edit) for edit in self._computed if edit.name is None],
            "derived": [f"{edit.name} = {self._shown(edit)}" for edit in derived],
        }
        stated = {
            **self.earlier,
            **{name: [*self.earlier.get(name, ()), *texts] for name, texts in steps.items()},
            "units": dict(self.units),
        }
        said = {name: value for name, value in stated.items() if value}
        return Provenance(self.paths, said, self.truth_labels)

    def notations_of(self, columns: Iterable[str]) -> dict[str, Notation]:
        return {name: self.notations[name] for name in columns if self.notations.get(name)}

    def without_where(self) -> "Table":
        """These columns for the rows that `where` left out too, which a survey design needs."""
        if (table := self.unfiltered) is None:
            return self
        for edit in self.edits[len(table.edits) :]:
            if not isinstance(edit, Edit):
                table = edit.keeping_rows(table)
            elif edit.name is not None:
                table = table._edited(edit)
        return table.in_units(self.units) if self.units else table

    def read_again(self, **options: Any) -> "Table":
        """The table under other `Options`, if it came from text."""
        if self.reread is None:
            return self
        table = self.reread(**options)
        for edit in self.edits:
            if not isinstance(edit, Edit):
                table = table.join(edit.other, edit.keys, edit.how)
            elif edit.name is None:
                table = table.where(edit.text)
            else:
                table = table.derive(**{edit.name: edit.text})
        return replace(table, design=self.design) if self.design else table

    @property
    def amounts(self) -> "Table":
        """The table as analyses see it: each duration a number, in a unit that suits its size."""
        return self._amounts or self

    @cached_property
    def _amounts(self) -> "Table | None":
        # A table that kept itself would outlive its last user, and so would its temporary files.
        table = self.in_units({})
        return None if table is self else table

    def in_units(self, units: Mapping[str, str]) -> "Table":
        """`amounts`, with these units for the durations that they name."""
        table = self
        for name in [name for name, dtype in self.schema.items() if dtype == pl.Duration]:
            unit = units.get(name) or self.without_where()._unit_of(name)
            amount = Expression(in_unit(col(name), unit), pl.Float64(), (name,))
            table = replace(table.with_column(name, amount), units={**table.units, name: unit})
        return table

    def in_durations(self, units: Mapping[str, str]) -> "Table":
        """The table with amounts in these units as durations again."""
        table = self
        for name in units.keys() & self.schema.keys():
            ticks = (col(name) * MICROSECONDS[units[name]]).round().cast(pl.Int64)
            dtype = pl.Duration("us")
            table = table.with_column(name, Expression(ticks.cast(dtype), dtype, (name,)))
        return table

    def _unit_of(self, column: str) -> str:
        size = in_unit(pl.first(), "seconds").abs()
        sums = [f.select(total=size.sum(), n=size.count()) for f in self.frames([column])]
        total, n = pl.concat(sums).sum().row(0)
        mean = 1e6 * total / max(n, 1)
        return next(u for u, fewest in _FEWEST_UNITS.items() if mean >= fewest * MICROSECONDS[u])

    def frames(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        """The rows in order, a piece at a time."""
        columns = self.columns if columns is None else columns
        if isinstance(self.content, Stream):
            yield from (piece(columns) for piece in self.content.pieces)
        else:
            yield pick(self.content, columns)

    def head(self, rows: int = 10, columns: list[str] | None = None) -> pl.DataFrame:
        if isinstance(self.content, pl.DataFrame):
            head = self.content.head(rows)
            return head if columns is None else pick(head, columns)
        columns = self.columns if columns is None else columns
        parts = []
        for piece in self.content.pieces:
            parts.append(first_rows(piece, rows)(columns).head(rows))
            rows -= parts[-1].height
            if rows == 0:
                break
        return pl.concat(parts)

    def to_polars(self) -> pl.DataFrame:
        """Every row, in memory."""
        return pl.concat(self.frames())

    def to_pandas(self) -> Any:
        """Every row as a pandas DataFrame. It needs pandas and pyarrow."""
        from ogive.table.exporting import to_pandas

        return to_pandas(self)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        """The rows for DuckDB, pyarrow or any other reader of Arrow streams."""
        from ogive.table.exporting import arrow_stream

        return arrow_stream(self).__arrow_c_stream__(requested_schema)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the rows as csv, tsv, xlsx or parquet, by the extension.

        The file appears whole or not at all, and never replaces an input.
        """
        from ogive.results.saved_rows import save_rows

        return save_rows(self, Path(path))

    def bytes_of(self, columns: list[str]) -> int:
        """About how large these columns would be in memory."""
        return len(self) * self.row_bytes(columns)

    def row_bytes(self, columns: Iterable[str]) -> int:
        return sum(48 if self.schema[name] == pl.String else 8 for name in columns)

    def require(self, size: float, purpose: str, way_out: str, memory: int | None = None) -> None:
        """Refuse, before it starts, work that would hold more than the memory budget."""
        allowed = budget(memory or self.memory)
        if size > max(allowed, thresholds.LEAST_ROOM):
            raise LimitError(
                f"{purpose} needs about {format_size(size)}, and the memory budget is "
                f"{format_size(allowed)}. {way_out}, or raise memory."
            )

    def in_memory(
        self, columns: list[str], purpose: str, way_out: str, memory: int | None = None
    ) -> pl.DataFrame:
        """These columns, for work that cannot be done a piece at a time."""
        if isinstance(self.content, Stream):
            self.require(self.bytes_of(columns), purpose, way_out, memory)
        return pl.concat(self.frames(columns))

    def __repr__(self) -> str:
        return f"Table {self.name!r}, first rows:\n{self.head()}"


def _without(entries: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if key != name}
