"""A result laid out for reading, and how its values are written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl

from ogive.findings import Finding
from ogive.results.values import cells

if TYPE_CHECKING:
    from ogive.plots.spec import Chart


@dataclass(frozen=True)
class TextGrid:
    """A table as text, cut to the rows that are shown."""

    header: list[str]
    columns: list[list[str]]
    numeric: list[bool]
    keys: int
    footnote: str

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))


@dataclass(frozen=True)
class Section:
    """A titled table. `partial` marks the first rows of a longer one."""

    title: str
    table: pl.DataFrame
    key_columns: Sequence[str] = ()
    partial: bool = False

    def grid(self, most_rows: int, undefined: str = "-") -> TextGrid:
        shown = self.table.head(most_rows)
        keys = [at + 1 for at, name in enumerate(shown.columns) if name in self.key_columns]
        n_keys = max(keys, default=1)
        footnote = ""
        if self.partial or shown.height < self.table.height:
            total = "" if self.partial else f" of {self.table.height:,}"
            footnote = f"First {shown.height:,} rows{total}. Save as csv for all of them."
        return TextGrid(
            shown.columns,
            [
                cells(
                    column,
                    "(missing)" if at < max(keys, default=0) else undefined,
                    label=at < n_keys,
                )
                for at, column in enumerate(shown)
            ],
            [column.dtype.is_numeric() for column in shown],
            n_keys,
            footnote,
        )


@dataclass(frozen=True)
class Highlight:
    """A finding that leads a report, with its evidence."""

    finding: Finding
    chart: "Chart | None" = None
    command: str = ""


@dataclass(frozen=True)
class Document:
    title: str
    conventions: Mapping[str, Any]
    sentences: Sequence[str]
    sections: Sequence[Section]
    findings: Sequence[Finding]
    charts: Sequence["Chart"] = ()
    parts: Sequence["Document"] = ()
    """Further documents under headings of their own, as in a report."""
    highlights: Sequence[Highlight] = ()
    command: str = ""
    """The command that reproduces this part."""

    @property
    def subtitle(self) -> str:
        """The conventions in one line."""
        return "; ".join(
            f"{name.replace('_', ' ')}: {_phrase(value)}"
            for name, value in self.conventions.items()
            if value is not None
        )


def _phrase(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_phrase, value))
    if isinstance(value, Mapping):
        return ", ".join(f"{name} in {_phrase(each)}" for name, each in value.items())
    return f"{value:g}" if isinstance(value, float) else str(value)
