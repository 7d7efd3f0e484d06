"""A table: rows that are held in memory, or read piece by piece when they are needed."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ogive.errors import ColumnError, ExpressionError
from ogive.findings import Finding
from ogive.frozen import cached
from ogive.table.columns import pick
from ogive.table.expressions import Expression, conjuncts, names_in
from ogive.table.kinds import PRIVATE_KINDS, SAMPLE_ROWS, Kind, infer_kind
from ogive.table.names import Names, as_names, folded, match_column
from ogive.table.pieces import Derived, filtered, first_rows
from ogive.table.pieces import Piece as Piece
from ogive.table.pieces import Stream as Stream

_ABOUT_VALUES = [
    "ambiguous_numbers",
    "mixed_decimals",
    "mixed_values",
    "na_label",
    "na_missing",
    "unreadable_values",
]


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Rows and what is known about them. Make one with `ogive.read`."""

    content: pl.DataFrame | Stream
    name: str = "data"
    paths: tuple[Path, ...] = ()
    findings: tuple[Finding, ...] = ()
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
    origin: tuple[str | Callable[[], str], ...] = ("DATA",)
    """The arguments that would give the command this table."""
    filtered_on: tuple[str, ...] = ()
    """The columns that `where` has read."""
    unfiltered: "Table | None" = None
    """The table as it was before its first `where`."""
    derived_since: tuple[tuple[str, Expression], ...] = ()

    @cached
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
        wanted = set(map(folded, [*names, *self.filtered_on]))
        for name, roots in self.derived_from.items():
            if folded(name) in wanted:
                wanted.update(map(folded, roots))
        kept = tuple(
            finding
            for finding in self.findings
            if finding.code not in _ABOUT_VALUES or wanted & set(map(folded, finding.columns))
        )
        return self if kept == self.findings else replace(self, findings=kept)

    def mentioned_in(self, text: str) -> list[str]:
        """The columns whose names a formula holds."""
        words = set(re.findall(r"\w+", text := folded(text)))
        return [
            name for name in self.schema if folded(name) in (words if name.isidentifier() else text)
        ]

    def kind(self, column: str) -> Kind:
        """What the column is for, as declared or as judged from a sample of its values."""
        if column not in self._kinds:
            self._kinds[column] = infer_kind(self._sample.get_column(column))
        return self._kinds[column]

    @cached
    def _kinds(self) -> dict[str, Kind]:
        return {**self.declared_kinds, **dict.fromkeys(self.unsettled, "text")}

    @cached
    def _sample(self) -> pl.DataFrame:
        """The first rows, which are the same however the table is split."""
        return self.head(SAMPLE_ROWS)

    def derive(self, /, **expressions: str) -> "Table":
        """Add or replace columns: `derive(literacy="P_LIT / TOT_P")`. Each sees those before."""
        table = self
        for name, text in expressions.items():
            table = table._derive(name, table._expression(text))
            table = replace(table, origin=(*table.origin, "--derive", f"{name}={text}"))
        return table

    def _expression(self, text: str) -> Expression:
        if self.unsettled:
            used = set(map(folded, names_in(text)))
            self.resolve(name for name in self.unsettled if folded(name) in used)
        return Expression.of(text, self.schema)

    def _derive(self, name: str, expression: Expression) -> "Table":
        content: pl.DataFrame | Stream
        if isinstance(self.content, Stream):
            pieces = [Derived(piece, name, expression) for piece in self.content.pieces]
            content = Stream({**self.schema, name: expression.dtype}, pieces)
        else:
            content = self.content.with_columns(expression.polars.alias(name))
        roots = [root for used in expression.inputs for root in self.derived_from.get(used, ())]
        return replace(
            self,
            content=content,
            declared_kinds={key: kind for key, kind in self.declared_kinds.items() if key != name},
            unsettled={key: why for key, why in self.unsettled.items() if key != name},
            derived_from={**self.derived_from, name: (*expression.inputs, *roots)},
            derived_since=(*self.derived_since, (name, expression)) if self.unfiltered else (),
        )

    def where(self, condition: str) -> "Table":
        """Keep the rows where the condition is true: `where("TRU == 'Total'")`."""
        expression = self._expression(condition)
        if expression.dtype != pl.Boolean:
            raise ExpressionError(f"{condition!r} is not true or false; compare it with something.")
        # Judging kinds reads a stream's first rows, which the condition may be there to skip.
        shown = partial(self._shown, condition, expression.inputs)
        origin = (*self.origin, "--where", shown if isinstance(self.content, Stream) else shown())
        table = replace(self, origin=origin, filtered_on=(*self.filtered_on, *expression.inputs))
        table = replace(table, unfiltered=self.unfiltered or self)
        if isinstance(self.content, Stream):
            # Each side of an `and` goes as near to the source as it can.
            pieces = list(self.content.pieces)
            for part in conjuncts(condition):
                test = Expression.of(part, self.schema)
                pieces = [filtered(piece, test) for piece in pieces]
            return replace(table, content=Stream(self.schema, pieces))
        return replace(table, content=self.content.filter(expression.polars))

    def _shown(self, condition: str, inputs: Iterable[str]) -> str:
        private = any(self.kind(name) in PRIVATE_KINDS for name in inputs)
        return "CONDITION" if private else condition

    @property
    def arguments(self) -> list[str]:
        """`origin` as text, with no value of an identifier or free-text column."""
        return [part if isinstance(part, str) else part() for part in self.origin]

    def without_where(self) -> "Table":
        """These columns for the rows that `where` left out too, which a survey design needs."""
        table = self.unfiltered or self
        for name, expression in self.derived_since:
            table = table._derive(name, expression)
        return table

    def frames(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        """The rows in order, a piece at a time."""
        columns = self.columns if columns is None else columns
        if isinstance(self.content, Stream):
            yield from (piece(columns) for piece in self.content.pieces)
        else:
            yield pick(self.content, columns)

    def head(self, rows: int = 10) -> pl.DataFrame:
        if isinstance(self.content, pl.DataFrame):
            return self.content.head(rows)
        parts = []
        for piece in self.content.pieces:
            parts.append(first_rows(piece, rows)(self.columns).head(rows))
            rows -= parts[-1].height
            if rows == 0:
                break
        return pl.concat(parts)

    def to_polars(self) -> pl.DataFrame:
        """Every row, in memory."""
        return pl.concat(self.frames())

    def __repr__(self) -> str:
        return f"Table {self.name!r}, first rows:\n{self.head()}"
