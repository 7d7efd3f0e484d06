"""What every analysis returns."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
import polars as pl

from ogive.engine.passes import frames
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.frozen import cached
from ogive.results.document import Document, Section
from ogive.results.values import json_ready
from ogive.table.columns import frame_from_columns
from ogive.table.provenance import Provenance, all_as_written
from ogive.table.table import Table

if TYPE_CHECKING:
    import altair as alt

    from ogive.plots.spec import Chart

T = TypeVar("T")

_PREVIEW_ROWS = 1000
_SHORT = 4096


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
def result(cls: type[T]) -> type[T]:
    """Declare a kind of result: a frozen dataclass that subclasses `Result`."""
    return dataclass(frozen=True, kw_only=True, repr=False, eq=False)(cls)


@result
class Result:
    """A tidy table, what it means, and the conventions behind it.

    A subclass adds fields and overrides `sentences`, `sections`, `charts` and `extras`. Those only
    arrange what the analysis has already computed.
    """

    title: str
    content: pl.DataFrame | Table
    """The main table. A `Table` is a row-wise output that may be too large to hold."""
    findings: tuple[Finding, ...] = ()
    conventions: Mapping[str, Any] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)

    key_columns: ClassVar[tuple[str, ...]] = ("column",)
    """Columns that, with all before them, name a row. They repeat when a wide table is split."""

    def __post_init__(self) -> None:
        if self.provenance.stated:
            object.__setattr__(self, "conventions", {**self.provenance.stated, **self.conventions})

    @property
    def sources(self) -> tuple[Path, ...]:
        """The input files, which `save` will not overwrite."""
        return self.provenance.paths

    @cached
    def table(self) -> pl.DataFrame:
        """The main result."""
        return pl.concat(frames(self.content)) if isinstance(self.content, Table) else self.content

    def sentences(self) -> list[str]:
        """What the result says, in words, shown above its tables."""
        return []

    def sections(self) -> list[Section]:
        """The tables shown to a reader, the main one first."""
        if isinstance(self.content, Table):
            preview = self.content.head(_PREVIEW_ROWS + 1)
            return [Section("", preview, self.key_columns, partial=preview.height > _PREVIEW_ROWS)]
        return [Section("", self.content, self.key_columns)]

    def charts(self) -> list["Chart"]:
        """The pictures of this result, the main one first."""
        return []

    def extras(self) -> dict[str, Any]:
        """Further members for `to_dict`. Frames, arrays and dates are converted there."""
        return {}

    def exported(self) -> pl.DataFrame | Table:
        """What a csv, xlsx or parquet file holds."""
        return self.content

    def document(self, *, charts: bool = False) -> Document:
        """The result laid out for reading. Text, Markdown and HTML all render this."""
        return Document(
            self.title,
            self.conventions,
            self.sentences(),
            [replace(each, table=self._written(each.table)) for each in self.sections()],
            self.findings,
            self.charts() if charts else [],
        )

    def _written(self, frame: pl.DataFrame) -> pl.DataFrame:
        """A table as a reader sees it, with yes and no in the file's own words."""
        return all_as_written(frame, self.provenance.truth_labels)

    def overview(self) -> Document:
        """What a terminal shows: the whole document, unless that would be too long."""
        return self.document()

    def to_dict(self) -> dict[str, Any]:
        """The whole result as JSON-ready values. What is undefined is None."""
        members = {
            "title": self.title,
            "table": self.table,
            "findings": self.findings,
            "conventions": self.conventions,
            "sentences": self.sentences(),
            **self.extras(),
        }
        return {name: json_ready(member) for name, member in members.items()}

    def to_markdown(self) -> str:
        from ogive.results.markdown import to_markdown

        return to_markdown(self.document())

    def to_html(self) -> str:
        """One offline page with the tables, findings and charts."""
        from ogive.results.page import to_page

        return to_page(self.document(charts=True))

    def plot(self) -> "alt.TopLevelMixin":
        """An Altair chart."""
        from ogive.plots.spec import to_altair

        return to_altair(self.figure())

    def figure(self) -> dict[str, Any]:
        """The charts as one Vega-Lite specification."""
        from ogive.plots.spec import figure

        if not (charts := self.charts()):
            raise OptionError("This result has nothing to draw.")
        return figure(charts)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write html, md, csv, tsv, xlsx, parquet, json, png, svg or pdf, by the extension.

        The file appears whole or not at all, and never replaces an input.
        """
        from ogive.results.saving import save

        return save(self, Path(path))

    def __str__(self) -> str:
        from ogive.results.terminal import for_stdout, to_text

        return for_stdout(to_text(self.overview()))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from ogive.results.page import to_fragment

        return to_fragment(self.document())


def tidy(columns: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """A result table from columns or from rows, with NaN as null. A lone value fills its column."""
    if not isinstance(columns, Mapping):
        rows = list(columns)
        keys = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name) for row in rows] for name in keys}
    height = next((len(each) for each in columns.values() if _is_column(each)), 1)
    ready: dict[str, Any] = {}
    alike: dict[str, list[str]] = {}
    for name, values in columns.items():
        if not _is_column(values):
            values = (
                np.full(height, values)
                if isinstance(values, float | np.ndarray)
                else [values] * height
            )
        if isinstance(values, np.ndarray) and values.dtype.kind in "fi" and height <= _SHORT:
            alike.setdefault(values.dtype.char, []).append(name)
            ready[name] = values
        else:
            ready[name] = _series(name, values)
    for names in alike.values():  # Making a series costs five times as much as a slice of one.
        whole = pl.Series(np.array([ready[name] for name in names]).ravel(), nan_to_null=True)
        for at, name in enumerate(names):
            ready[name] = whole.slice(at * height, height).alias(name)
    return frame_from_columns(list(ready.values()))


def _is_column(values: Any) -> bool:
    return getattr(values, "ndim", 0) > 0 or isinstance(values, list | tuple | range | pl.Series)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, np.ndarray) and values.dtype.kind != "O":
        return pl.Series(name, values, nan_to_null=True)
    series = values if isinstance(values, pl.Series) else pl.Series(list(values), strict=False)
    if series.dtype.is_float() or series.dtype == pl.Null:
        return pl.Series(name, series.cast(pl.Float64).to_numpy(), nan_to_null=True)
    return series.alias(name)
