"""Two-way tables of counts, with totals and percents."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.caching import cached_property
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.engine.tabulation import ContingencyTable
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, pluralize, titled
from ogive.plots import distribution_charts
from ogive.plots.spec import Chart
from ogive.results import privacy
from ogive.results.document import Section
from ogive.results.headings import verbatim
from ogive.results.result import Result, result, tidy
from ogive.results.style import Style
from ogive.summaries.kernel import Floats
from ogive.table.names import Names, unused
from ogive.table.reading import Data
from ogive.validation import checked

_MOST_LEVELS_DRAWN = 25
_MOST_GROUPS_DRAWN = 8
_MOST_COLUMNS_SHOWN = 40


@result
class Crosstab(Result):
    """`.table` has a row for every pair of labels, including those that never occur."""

    _cells: ContingencyTable
    weighted: bool

    @cached_property
    def wide(self) -> pl.DataFrame:
        """The counts as a grid, with totals."""
        return self._grid(_with_totals(self._cells.count))

    @cached_property
    def row_percents(self) -> pl.DataFrame:
        """The grid as percents of each row's total."""
        weight = _with_totals(self._cells.labelled)
        return self._grid(_percent(weight, weight[:, :, -1:]))

    @cached_property
    def column_percents(self) -> pl.DataFrame:
        """The grid as percents of each column's total."""
        weight = _with_totals(self._cells.labelled)
        return self._grid(_percent(weight, weight[:, -1:, :]))

    def _grid(self, values: NDArray[Any]) -> pl.DataFrame:
        n_groups, height, width = values.shape
        down = self._cells.down.labels.columns[0]
        stubs = pl.Series(down, _headings(self._cells.down, []) * n_groups)
        headings = _headings(self._cells.across, [down])
        grid = pl.DataFrame(values.reshape(-1, width), headings, orient="row").fill_nan(None)
        codes = np.repeat(np.arange(n_groups), height)
        return self._cells.groups.attach(grid.insert_column(0, stubs), codes)

    def sentences(self) -> list[str]:
        weight = np.nan_to_num(self._cells.labelled).sum(axis=0)
        if not weight.any():
            return ["No row has both labels."]
        (row, column), *ties = np.argwhere(weight >= weight.max() * (1 - 1e-12))
        pair = f"'{self._cells.down.name(row)}' with '{self._cells.across.name(column)}'"
        share = format_number(100 * weight.max() / weight.sum(), 3)
        level = f", level with {pluralize(len(ties), 'other')}" if ties else ""
        return [f"The commonest pair is {pair}, at {share}% of the rows with both labels{level}."]

    def sections(self) -> list[Section]:
        if len(self._cells.across) > _MOST_COLUMNS_SHOWN:
            return [Section("", self.table, [self.table.columns[-5]])]
        grids = {
            "Rows, unweighted" if self.weighted else "Counts": self.wide,
            "Percent of each row": self.row_percents,
            "Percent of each column": self.column_percents,
        }
        keys = self._cells.down.labels.columns
        return [
            Section(
                title,
                grid,
                keys,
                headings=verbatim(grid.columns[len(keys) :]),
                style=Style(digits=1),
            )
            for title, grid in grids.items()
        ]

    def extras(self) -> dict[str, Any]:
        return {"wide": self.wide}

    def charts(self) -> list[Chart]:
        cells = self._cells
        codes, cut = cells.groups.largest(_MOST_GROUPS_DRAWN)
        sides = cells.down, cells.across
        rows, columns = (side.largest(_MOST_LEVELS_DRAWN)[0] for side in sides)
        if max(map(len, sides)) > _MOST_LEVELS_DRAWN:
            cut += f" (commonest {_MOST_LEVELS_DRAWN} labels)"
        whole = np.nansum(cells.labelled, axis=(1, 2), keepdims=True)
        percent = _percent(cells.weight, np.where(whole > 0, whole, np.inf))
        stubs, headings = (_headings(side, []) for side in sides)
        drawn = pl.DataFrame(
            {
                "group": cells.groups.name(g),
                "row": stubs[r],
                "column": headings[c],
                "percent": float(percent[g, r, c]),
                "text": f"{percent[g, r, c]:.1f}%"
                if self.weighted
                else f"{cells.count[g, r, c]:,}",
            }
            for g in codes
            for r in rows
            for c in columns
        )
        down, across = (side.labels.columns[0] for side in sides)
        grouping = ", ".join(cells.groups.labels.columns) or None
        spec = distribution_charts.heat_map(drawn, down, across, grouping)
        description = f"Heat map of {down} against {across}."
        return [Chart(f"{down} and {across}{cut}", spec, description, "heat map")]


@checked
def crosstab(
    data: Data,
    rows: str,
    columns: str,
    *,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
) -> Crosstab:
    """Count each pair of two columns' labels. Percents are of the rows that have both.

    Args:
        data: A path, frame, dict or `Table`.
        rows: The column whose labels run down the table.
        columns: The column whose labels run across it.
        by: One or more columns whose labels form groups. Percents are within a group.
        weights: A column of relative weights. They set the percents; `count` stays the rows.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.table` has the two label columns, `count percent`. Its other members are
        `.wide`, `.row_percents`, `.column_percents`.

    >>> pets = {"pet": ["cat", "cat", "dog"], "home": ["flat", "house", "house"]}
    >>> crosstab(pets, "pet", "home").wide.rows()
    [('cat', 1, 1, 2), ('dog', 0, 1, 1), ('total', 1, 2, 3)]
    """
    source = Rows.of(data, by, weights, counts, design="follow").about(rows, columns)
    design = SurveyDesign.of(source) if source.plan else None
    source = design.rows if design else source
    down, across = source.table.column(rows), source.table.column(columns)
    for name in (down, across):
        if [*source.by, down, across].count(name) > 1:
            raise OptionError(f"'{name}' is given twice; rows, columns and by must differ.")
    if not source.size:
        raise DataError("The table has no rows that count, so there is nothing to tabulate.")
    cells, hidden = _without_private_labels(source, ContingencyTable.of(source, down, across))
    weighting = "weighted " if source.weighted else ""
    return Crosstab.from_rows(
        source,
        title=titled(f"{down} against {across}", source.by, pluralize(cells.count.sum(), "row")),
        table=_long(cells),
        findings=(*(design.findings if design else ()), *_missing_labels(cells), *hidden),
        conventions={"missing_labels": "counted, and left out of percents"},
        methods=f"We cross-tabulated {down} against {across}, with {weighting}percents of the rows "
        "that have both labels.",
        _cells=cells,
        weighted=source.weighted,
    )


def _without_private_labels(
    rows: Rows, cells: ContingencyTable
) -> tuple[ContingencyTable, list[Finding]]:
    down, down_notes = privacy.hidden_side(rows, cells.down)
    across, across_notes = privacy.hidden_side(rows, cells.across)
    return replace(cells, down=down, across=across), [*down_notes, *across_notes]


def _long(cells: ContingencyTable) -> pl.DataFrame:
    weight = cells.labelled
    down, across = (np.nansum(weight, axis=axis, keepdims=True) for axis in (2, 1))
    totals = {
        "percent": down.sum(axis=1, keepdims=True),
        "row_percent": down,
        "column_percent": across,
    }
    percents = {name: _percent(weight, total).ravel() for name, total in totals.items()}
    table = tidy({"count": cells.count.ravel(), **percents})
    group, row, column = np.indices(weight.shape, np.uint32).reshape(3, -1)
    return cells.groups.attach(cells.down.attach(cells.across.attach(table, column), row), group)


@np.errstate(all="ignore")
def _percent(part: Floats, whole: Floats) -> Floats:
    return 100 * (part / whole)


def _with_totals(values: NDArray[Any]) -> NDArray[Any]:
    for axis in (1, 2):
        is_known = ~np.isnan(values).all(axis=axis, keepdims=True)
        totals = np.nansum(values, axis=axis, keepdims=True)
        totals = totals if is_known.all() else np.where(is_known, totals, np.nan)
        values = np.concatenate([values, totals], axis=axis)
    return values


def _headings(levels: Levels, taken: list[str]) -> list[str]:
    """The labels as text and then `total`, each unlike the others and those taken."""
    used = set(taken)
    headings = []
    for name in [*map(levels.name, range(len(levels))), "total"]:
        headings.append(unused(name, used))
        used.add(headings[-1])
    return headings


def _missing_labels(cells: ContingencyTable) -> Iterator[Finding]:
    for side, count in ((cells.down, cells.count[:, -1]), (cells.across, cells.count[:, :, -1])):
        if (labels := side.labels.to_series()).has_nulls():
            message = (
                f"'{labels.name}' has no label in {pluralize(count.sum(), 'row')}, shown as "
                "(missing) and left out of the percents."
            )
            yield Finding("missing_labels", "note", message, (labels.name,))
