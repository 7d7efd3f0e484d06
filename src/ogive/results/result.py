"""What every analysis returns."""

import os
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.passes import frames
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.results.document import Document, Section
from ogive.results.headings import is_interval_end, is_standard, verbatim
from ogive.results.style import Style
from ogive.table.columns import frame_from_columns
from ogive.table.json_values import json_ready
from ogive.table.names import Names
from ogive.table.provenance import Provenance, all_as_written
from ogive.table.table import Table

if TYPE_CHECKING:
    import altair as alt

    from ogive.engine.rows import Rows
    from ogive.plots.spec import Chart

T = TypeVar("T")

_PREVIEW_ROWS = 1000


@dataclass_transform(frozen_default=True, kw_only_default=True, eq_default=False)
def result(cls: type[T]) -> type[T]:
    """Declare a kind of result: a frozen dataclass that subclasses `Result`."""
    return dataclass(frozen=True, kw_only=True, repr=False, eq=False)(cls)


def further_table(title: str) -> Callable[[Callable[[Any], T]], "cached_property[T]"]:
    """Declare a member that is printed under this title, and is in the JSON and the workbook."""

    def declare(method: Callable[[Any], T]) -> "cached_property[T]":
        member = cached_property(method)
        vars(member)["title"] = title
        return member

    return declare


@result
class Result:
    """A tidy table, what it means, and the conventions behind it.

    An analysis makes one with `from_rows`. A subclass adds fields and each `further_table`, and
    overrides `sentences`, `sections`, `charts` or `extras` for any other layout.
    """

    title: str
    _content: pl.DataFrame | Table
    """The main table. A `Table` is a row-wise output that may be too large to hold."""
    findings: tuple[Finding, ...] = ()
    conventions: Mapping[str, Any] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    style: Style = field(default_factory=Style)
    """The decimals and descriptions to show, for a subclass that writes its own cells."""
    _sentences: Callable[[], Iterable[str]] = list
    _charts: Callable[[], list["Chart"]] = list
    _apa: Callable[[], Iterable[str]] = list
    _methods: str = ""

    key_columns: ClassVar[tuple[str, ...]] = ("column",)
    """Columns that, with all before them, name a row. They repeat when a wide table is split."""
    quotes_tests: ClassVar[bool] = True
    """Whether a Word or LaTeX file has the lines of `apa` above the tables."""

    @classmethod
    def from_rows(
        cls,
        rows: "Rows",
        /,
        *,
        title: str,
        table: pl.DataFrame | Table,
        findings: Iterable[Finding] = (),
        conventions: Mapping[str, Any] | None = None,
        sentences: Callable[[], Iterable[str]] = list,
        charts: Callable[[], list["Chart"]] = list,
        apa: Callable[[], Iterable[str]] = list,
        methods: str = "",
        **fields: Any,
    ) -> Self:
        """A result that states these rows' findings, weights and filters, and guards their files.

        `sentences`, `charts` and `apa`, which gives a line for each test, are called only if they
        are shown. `methods` is a sentence for a paper's methods section.
        """
        own = tuple(findings)
        stated = {(finding.code, finding.columns) for finding in own}
        return cls(
            title=title,
            _content=table,
            findings=(*(f for f in rows.findings if (f.code, f.columns) not in stated), *own),
            conventions={**rows.conventions, **(conventions or {})},
            provenance=rows.table.provenance,
            style=Style.of(rows.table),
            _sentences=sentences,
            _charts=charts,
            _apa=apa,
            _methods=methods,
            **fields,
        )

    def __post_init__(self) -> None:
        if self.provenance.stated:
            object.__setattr__(self, "conventions", {**self.provenance.stated, **self.conventions})

    @property
    def sources(self) -> tuple[Path, ...]:
        """The input files, which `save` will not overwrite."""
        return self.provenance.paths

    @cached_property
    def table(self) -> pl.DataFrame:
        """The main result."""
        return (
            pl.concat(frames(self._content)) if isinstance(self._content, Table) else self._content
        )

    def sentences(self) -> list[str]:
        """What the result says, in words, shown above its tables."""
        return list(self._sentences())

    @property
    def apa(self) -> str:
        """The test as a paper quotes it, in APA style. Several tests have a line each."""
        if not (lines := list(self._apa())):
            raise OptionError("This result has no test to quote.")
        return "\n".join(lines)

    @property
    def methods(self) -> str:
        """A sentence for a paper's methods section."""
        return self._methods

    def sections(self) -> list[Section]:
        """The tables shown to a reader, the main one first."""
        if isinstance(self._content, Table):
            preview = self._content.head(_PREVIEW_ROWS + 1)
            # The other columns are the user's, or are named after the user's labels.
            ours = (name for name in preview.columns if is_standard(name) or is_interval_end(name))
            headings = verbatim(set(preview.columns).difference(ours))
            partial = preview.height > _PREVIEW_ROWS
            return [Section("", preview, self.key_columns, partial, headings)]
        further = (Section(title, getattr(self, name)) for name, title in self._titles().items())
        main = Section("", self._content, self.key_columns)
        return [main, *(section for section in further if section.table.height)]

    @classmethod
    def _titles(cls) -> dict[str, str]:
        """The title of each further table, by its member's name."""
        return {
            name: vars(member)["title"]
            for kind in reversed(cls.__mro__)
            for name, member in vars(kind).items()
            if isinstance(member, cached_property) and "title" in vars(member)
        }

    def charts(self) -> list["Chart"]:
        """The pictures of this result, the main one first."""
        return self._charts()

    def extras(self) -> dict[str, Any]:
        """Further members for `to_dict`. Frames, arrays and dates are converted there."""
        return {name: getattr(self, name) for name in self._titles()}

    def exported(self) -> pl.DataFrame | Table:
        """What a csv, xlsx or parquet file holds."""
        return self._content

    def document(self, *, charts: bool = False) -> Document:
        """The result laid out for reading. Text, Markdown and HTML all render this."""
        return Document(
            self.title,
            self.conventions,
            self.sentences(),
            [replace(each, table=self._written(each.table)) for each in self.sections()],
            self.findings,
            self.charts() if charts else [],
        ).styled(self.style)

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

    def styled(
        self, *, digits: int | None = None, descriptions: Mapping[str, str] | None = None
    ) -> Self:
        """The same result, shown with this many decimals, or with these words for its columns."""
        return self.with_style(self.style.updated(Style.asked(digits, descriptions)))

    def with_style(self, style: Style) -> Self:
        restyled = copy(self)  # Unlike `replace`, this keeps what has been worked out.
        object.__setattr__(restyled, "style", style)
        return restyled

    def to_text(self, width: int | None = None, most_rows: int | None = None) -> str:
        from ogive.results.terminal import MOST_ROWS, WIDTH, to_text

        document = self.overview().showing([]).for_reader(self.style, keep_names=True)
        return to_text(document, width or WIDTH, most_rows or MOST_ROWS)

    def to_markdown(self) -> str:
        from ogive.results.markdown import to_markdown

        return to_markdown(self.document().for_reader(self.style))

    def to_html(self) -> str:
        """One offline page with the tables, findings and charts."""
        from ogive.results.page import to_page

        return to_page(self.document(charts=True).for_reader(self.style))

    @property
    def chart_names(self) -> list[str]:
        """What `plot` and `save` call each chart, the main one first."""
        from ogive.plots.figure import names_of

        return names_of(self.charts())

    def plot(self, name: Names = None) -> "alt.TopLevelMixin":
        """An Altair chart: one of `chart_names`, or all of them. Join charts with `|` and `&`."""
        from ogive.plots.figure import to_altair

        return to_altair(self.figure(name))

    def figure(self, name: Names = None) -> dict[str, Any]:
        """The same as a Vega-Lite specification."""
        from ogive.plots.figure import figure
        from ogive.results.choosing import drawn

        return figure(drawn([self], name))

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        digits: int | None = None,
        descriptions: Mapping[str, str] | None = None,
        chart: Names = None,
        width: float | str | None = None,
        height: float | str | None = None,
        dpi: int | None = None,
        grey: bool = False,
        append: bool = False,
    ) -> Path:
        """Write docx, tex, html, md, csv, tsv, xlsx, parquet, json, png, svg or pdf.

        The extension chooses the format, and the options are those of `og.save`. The file appears
        whole or not at all, and never replaces an input.
        """
        from ogive.results.saving import save

        return save(
            self,
            path,
            digits=digits,
            descriptions=descriptions,
            chart=chart,
            width=width,
            height=height,
            dpi=dpi,
            grey=grey,
            append=append,
        )

    def __str__(self) -> str:
        from ogive.results.terminal import for_stdout

        return for_stdout(self.to_text())

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from ogive.results.page import to_fragment

        return to_fragment(self.document().for_reader(self.style))


def tidy(columns: Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> pl.DataFrame:
    """A result table from columns or from rows, with NaN as null. A lone value fills its column."""
    if not isinstance(columns, Mapping):
        rows = list(columns)
        keys = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name) for row in rows] for name in keys}
    height = next((len(each) for each in columns.values() if _is_column(each)), 1)
    return frame_from_columns(
        [_series(name, _filled(each, height)) for name, each in columns.items()]
    )


def _filled(values: Any, height: int) -> Any:
    if _is_column(values):
        return values
    return np.full(height, values) if isinstance(values, float | np.ndarray) else [values] * height


def _is_column(values: Any) -> bool:
    return getattr(values, "ndim", 0) > 0 or isinstance(values, list | tuple | range | pl.Series)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, np.ndarray) and values.dtype.kind != "O":
        return pl.Series(name, values, nan_to_null=True)
    series = values if isinstance(values, pl.Series) else pl.Series(list(values), strict=False)
    if series.dtype.is_float() or series.dtype == pl.Null:
        return pl.Series(name, series.cast(pl.Float64).to_numpy(), nan_to_null=True)
    return series.alias(name)
