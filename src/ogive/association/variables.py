"""The columns of a correlation, read as numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch, to_floats
from ogive.engine.rows import Rows
from ogive.errors import ColumnError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.summaries.kernel import Floats, Integers
from ogive.table.columns import physical
from ogive.table.names import Names

_TOP_EXPONENT = 480  # Below 2^480, a sum of squares cannot overflow.
_SAFE_EXPONENT = 100  # Within 2^±100, products of four deviations neither overflow nor vanish.


@dataclass(frozen=True)
class Variables:
    """Number columns, dates as days, and columns of two labels as 0 and 1."""

    names: tuple[str, ...]
    labels: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    dates: tuple[str, ...] = ()
    units: Mapping[str, float] = field(default_factory=dict)
    """Powers of two that columns of extreme size are divided by as they are read."""

    ordered: tuple[str, ...] = ()
    """Ordered categories, which are read as their positions."""

    @classmethod
    def of(cls, rows: Rows, columns: Sequence[str], by_rank: bool = False) -> Self:
        """`by_rank` says that only the order of the values will count."""
        names = rows.table.resolve(columns)
        schema = rows.table.schema
        dates = tuple(name for name in names if schema[name] in (pl.Date, pl.Datetime))
        coded = [n for n in names if _is_text(schema[n]) or rows.table.holds_codes(n)]
        ordered = [n for n in coded if by_rank and (schema[n] == pl.Enum or schema[n].is_numeric())]
        labels = {name: _two_labels(rows, name) for name in coded if name not in ordered}
        for name in names:
            if name not in coded and name not in dates:
                rows.number(name)
        return cls(tuple(names), labels, dates, ordered=tuple(ordered))

    def __len__(self) -> int:
        return len(self.names)

    def column(self, batch: Batch, name: str) -> Floats:
        series = batch.frame.get_column(name)
        if name in self.labels:
            series = series.alias("label").cast(pl.String) == self.labels[name][1]
        values = to_floats(physical(series) if name in self.ordered else series)
        return values / self.units[name] if name in self.units else values

    def read(self, batch: Batch) -> list[Floats]:
        return [self.column(batch, name) for name in self.names]

    def only(self, positions: Sequence[int] | Integers) -> Self:
        return replace(self, names=tuple(self.names[at] for at in positions))

    def scaled_for(self, sample: Floats, largest: Floats) -> Self:
        """With units that keep within float64 the squares of values like the sample's.

        A unit lies midway between the typical size and the largest.
        """
        units = {}
        for at in np.flatnonzero(np.abs(np.frexp(largest)[1]) > _SAFE_EXPONENT):
            sizes = np.abs(sample[at])
            typical = np.sort(np.r_[sizes[(sizes > 0) & (sizes < np.inf)], largest[at]])
            middle, top = np.frexp([typical[(len(typical) - 1) // 2], largest[at]])[1].tolist()
            units[self.names[at]] = 2.0 ** max((middle + top) // 2 - 1, top - _TOP_EXPONENT)
        return replace(self, units=units)

    @cached_property
    def scale(self) -> Floats:
        """What turns the values read back into the table's own."""
        return np.array([self.units.get(name, 1.0) for name in self.names])

    def title(self, at: int) -> str:
        """A name for an axis."""
        name = self.names[at]
        if name in self.labels:
            return f"{name} (0: {self.labels[name][0]}, 1: {self.labels[name][1]})"
        return f"{name} (days since 1970)" if name in self.dates else name

    @property
    def conventions(self) -> dict[str, Any]:
        codings = [self.title(at) for at, name in enumerate(self.names) if name in self.labels]
        return ({"coded": codings} if codings else {}) | ({"dates": "days"} if self.dates else {})

    def findings(self) -> Iterator[Finding]:
        for name, (first, second) in self.labels.items():
            message = (
                f"'{name}' is coded 0 for '{first}' and 1 for '{second}', so a positive r means "
                f"that higher values go with '{second}'."
            )
            yield Finding("coded", "note", message, (name,))


def _is_text(dtype: pl.DataType) -> bool:
    return dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum)


def _two_labels(rows: Rows, name: str) -> tuple[str, str]:
    labels = rows.levels([name]).labels.to_series().alias("label").drop_nulls().cast(pl.String)
    if len(labels) == 2:
        return labels[0], labels[1]
    if labels.cast(pl.Float64, strict=False).null_count() < len(labels) / 2:
        rows.number(name)  # Mostly numbers: this names the text among them.
    raise ColumnError(
        f"'{name}' holds {pluralize(len(labels), 'label')} ({quoted(labels, 3) or 'it is empty'}), "
        "and a correlation needs numbers or exactly two labels. Use it as by=, or use "
        "information, which takes labels. An ordered category takes method='spearman'."
    )


def choose_columns(rows: Rows, columns: Names, first: str | None = None) -> list[str]:
    """The named columns, or else those of numbers; at least two, counting `first`."""
    names = rows.numbers() if columns is None else rows.table.resolve(columns)
    names = list(dict.fromkeys([*filter(None, [first]), *names]))
    if len(names) < 2:
        found = f"only {quoted(names)}" if names else "none"
        raise ColumnError(
            f"A correlation needs two different columns, and there is {found}. Name them; a "
            "column of two labels will do, and information takes any labels."
        )
    return names
