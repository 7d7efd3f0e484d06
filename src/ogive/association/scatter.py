"""One column against another, or every pair of several, with outliers marked."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.association.influence import Influence
from ogive.association.outliers import find_outliers
from ogive.association.pair_findings import caveats, patterns
from ogive.association.pair_results import PairResult, pair_table
from ogive.association.survey import Overview
from ogive.association.variables import Variables, choose_columns
from ogive.association.wording import r_text, strength
from ogive.engine.batch import Batch
from ogive.engine.clouds import Cloud
from ogive.engine.levels import Tally
from ogive.engine.rows import Rows
from ogive.errors import LimitError
from ogive.findings import Finding, counted, listed
from ogive.results.charts import MOST_POINTS, PALETTE, RED, Chart, Spec, mark
from ogive.results.document import Section
from ogive.results.point_charts import Axes, corners, matrix
from ogive.results.result import result
from ogive.summaries.kernel import Floats
from ogive.summaries.pairwise import Pairwise
from ogive.table.columns import pick
from ogive.table.names import Names, as_names
from ogive.table.reading import Data

QUADRANTS = ("upper_right", "upper_left", "lower_left", "lower_right", "on_a_mean")
_MOST_IN_MATRIX, _MOST_MATRIX_POINTS = 12, 600
_TIE = 1e-12  # A value this close to a mean, in SDs, is on it: rounding must not pick its side.


@result
class Scatter(PairResult):
    """`.table` has a row per group; for a matrix, per group and pair, named in `x y`."""

    r: Floats
    outliers: pl.DataFrame
    """`row x y distance r_without change`, furthest first. Rows count from 1; `change` is what
    the row adds to its group's r. A matrix lists none."""
    quadrants: pl.DataFrame
    """The percent of each group's weight in each quadrant about its means. A matrix has none."""
    titles: tuple[str, ...]
    colour: str | None
    cloud: Cloud

    def sentences(self) -> list[str]:
        return [text for code in self.described_groups() if (text := self._reading(code))]

    def _reading(self, code: int) -> str:
        if not len(ranked := self.strongest(np.abs(self.r[code]), 1)):
            return ""
        r, (x, y) = self.r[code, ranked[0]], self.pair_names(ranked[0])
        size = f"{strength(r)} correlation (r = {r_text(r)})"
        if len(self.pairs) > 1:
            return self.opening(code, f"the closest pair is '{x}' and '{y}', with {size}.")
        upper, _, lower, *_ = self.quadrants.row(code)[-len(QUADRANTS) :]
        share = f"{upper + lower:.0f}% of the points are above both means or below both"
        return self.opening(code, f"'{x}' and '{y}' have {size}; {share}.")

    def sections(self) -> list[Section]:
        shown = [
            Section("Percent in each quadrant", self.quadrants, ["n"]),
            Section("Outliers, which are kept in every figure", self.outliers, ["row"]),
        ]
        return [*super().sections(), *(section for section in shown if section.table.height)]

    def extras(self) -> dict[str, Any]:
        return {"outliers": self.outliers, "quadrants": self.quadrants}

    def charts(self) -> list[Chart]:
        description = " ".join(self.sentences()) or "The points."
        if len(self.pairs) > 1:
            return [
                Chart(
                    "Each pair of columns",
                    matrix(self.cloud.points, self.titles, self.colour),
                    description,
                )
            ]
        axes = Axes(self.titles[0], self.titles[1], self.colour)
        marked = self.outliers.select(self.outliers.columns[self.groups.labels.width :])
        layers = [*axes.cloud(self.cloud), *self._means(axes)]
        if marked.height:
            layers += [mark("circle", axes.position, marked, size=14, color=RED)] * bool(
                self.cloud.cells is not None
            )
            layers.append(axes.rings(marked))
        return [Chart(f"{self.names[1]} against {self.names[0]}", axes.view(*layers), description)]

    def _means(self, axes: Axes) -> list[Spec]:
        """Lines through each group's means, with the quadrants' shares if there is one group."""
        codes, _ = self.drawn_groups(len(PALETTE))
        means = self.table[codes].select(x="mean_x", y="mean_y")
        if len(self.groups) > 1:
            if len(self.groups) > len(PALETTE) or self.colour != ", ".join(
                self.groups.labels.columns
            ):
                return []
            means = means.with_columns(pl.Series("colour", map(self.groups.name, codes)))
            return [
                mark(
                    "rule",
                    {side: axes.position[side], "color": axes.by_label},
                    means,
                    strokeDash=[4, 3],
                )
                for side in "xy"
            ]
        if None in (middle := means.row(0)):
            return []
        shares = self.quadrants.row(0)[-len(QUADRANTS) : -1]
        return [
            axes.guide(x=middle[0]),
            axes.guide(y=middle[1]),
            *corners([f"{s:.0f}%" for s in shares]),
        ]


def scatter(
    data: Data,
    x: Names = None,
    y: str | None = None,
    z: str | None = None,
    *,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
) -> Scatter:
    """Draw y against x, with lines at the means and outliers marked but never removed.

    A table of over 2,000 rows is drawn as a density, with its outliers on top.

    Args:
        data: A path, frame, dict, array or `Table`.
        x: The column across. Without `y`: the columns of a matrix of pairs, by default all numbers.
        y: The column up.
        z: A column of numbers or labels to colour the points by.
        by: One or more columns whose labels form groups, which colour the points unless `z` does.
        weights: A column of relative weights, such as survey weights or populations.
        counts: A column saying how many identical rows each row stands for.

    >>> scatter({"a": [1, 2, 3, 4], "b": [2, 1, 4, 3]}, "a", "b").table.row(0)
    (4, 2.5, 2.5, 0.6)
    """
    rows = Rows.of(data, by, weights, counts).about(x, y, z)
    named = None if x is None and y is None else [*as_names(x), *as_names(y)]
    variables = Variables.of(rows, choose_columns(rows, named))
    if len(variables) > _MOST_IN_MATRIX:
        raise LimitError(
            f"A matrix of pairs draws at most {_MOST_IN_MATRIX} columns, and there are "
            f"{len(variables):,}. Name fewer; correlate finds the closest pairs."
        )
    overview = Overview.of(rows, variables)
    moments, misleading = overview.moments, patterns(overview)
    means = moments.mean * overview.variables.scale[overview.pairs]
    measures = {
        "n": moments.n(rows.counted).astype(np.int64),
        "mean_x": means[..., 0],
        "mean_y": means[..., 1],
    }
    table = pair_table(
        rows.groups,
        variables.names,
        overview.pairs,
        measures | {"r": moments.r},
        named=len(variables) > 2,
    )
    findings = [*caveats(overview), *(pattern.finding for pattern in misleading)]
    outliers = quadrants = pl.DataFrame()
    if len(variables) == 2:
        swaying = [row - 1 for p in misleading if isinstance(p, Influence) for row in p.rows]
        outliers, total = find_outliers(overview, np.array(swaying, np.int64))
        findings += _outliers(variables, outliers, total)
        quadrants = _quadrants(overview)
    colours = tuple(rows.by if z is None else [rows.table.column(z)])
    return Scatter(
        title=rows.title(listed(variables.names)),
        content=table,
        findings=tuple(findings),
        conventions=rows.conventions | variables.conventions | {"rows": "pairwise complete"},
        sources=rows.table.paths,
        groups=rows.groups,
        names=variables.names,
        pairs=overview.pairs,
        r=moments.r,
        outliers=outliers,
        quadrants=quadrants,
        titles=tuple(map(variables.title, range(len(variables)))),
        colour=", ".join(colours) or None,
        cloud=_cloud(rows, variables, colours, shaded=z is not None),
    )


def _outliers(variables: Variables, outliers: pl.DataFrame, total: int) -> Iterator[Finding]:
    if not total:
        return
    weightiest = outliers["change"].abs().fill_null(2.0).arg_max() or 0
    found = outliers.row(weightiest, named=True)
    without, row = found["r_without"], f"row {found['row']}"
    effect = "be undefined"
    if without is not None:
        effect = f"go from {r_text(without + found['change'])} to {r_text(without)}"
    listing = f" The furthest {outliers.height} are listed." * (outliers.height < total)
    message = (
        f"{counted(total, 'point lies', 'points lie')} far outside the cloud.{listing} Without "
        f"{f'the one that matters most, {row}' if total > 1 else row}, r would {effect}."
    )
    yield Finding("outliers", "note", message, variables.names)


def _quadrants(overview: Overview) -> pl.DataFrame:
    rows, variables = overview.rows, overview.variables
    weight = rows.fold(partial(_count_quadrants, variables, overview.moments), variables.names)
    with np.errstate(invalid="ignore"):
        percents = 100 * weight / weight.sum(axis=1, keepdims=True)
    sizes = pl.Series("n", overview.moments.n(rows.counted)[:, 0], pl.Int64)
    shares = pl.DataFrame(percents, QUADRANTS, orient="row").fill_nan(None)
    return rows.groups.attach(shares.insert_column(0, sizes))


@np.errstate(all="ignore")
def _count_quadrants(variables: Variables, moments: Pairwise, batch: Batch) -> Floats:
    g = batch.codes if batch.n_groups > 1 else 0
    means, ties = moments.mean[:, 0], _TIE * np.sqrt(moments.squares[:, 0] / moments.weight)
    cells = np.zeros(len(batch), np.int8)
    for at, values in enumerate(variables.read(batch)):
        low, high = means[:, at] - ties[:, at], means[:, at] + ties[:, at]
        # 0 for a gap, then 1, 2 and 3 for below, on and above the mean.
        side = 1 + (values >= low[g]).view(np.int8) + (values > high[g]).view(np.int8)
        cells = 4 * cells + side * np.isfinite(values)
    grid = np.bincount(cells + 16 * g, batch.weights, 16 * batch.n_groups).reshape(-1, 4, 4)
    on_a_mean = grid[:, 2, 1:].sum(axis=1) + grid[:, 1, 2] + grid[:, 3, 2]
    return np.c_[grid[:, 3, 3], grid[:, 1, 3], grid[:, 1, 1], grid[:, 3, 1], on_a_mean] * 1.0


def _cloud(rows: Rows, variables: Variables, colours: tuple[str, ...], shaded: bool) -> Cloud:
    """Of `x y`; for a matrix, a sample of `v0 v1 ...`. Numbers in `z` shade, and others label."""
    shaded = (
        shaded
        and rows.table.schema[colours[0]].is_numeric()
        and rows.table.kind(colours[0]) != "category"
    )
    fields = ["x", "y"] if len(variables) == 2 else [f"v{at}" for at in range(len(variables))]
    locate, needed = partial(_locate, variables, fields), [*variables.names, *colours]
    drawn = rows.sample(needed, MOST_POINTS if len(variables) == 2 else _MOST_MATRIX_POINTS)
    points = locate(drawn)
    if shaded:
        points = points.with_columns(colour=drawn.values(colours[0]))
    elif colours:
        labels = Tally.of(pick(drawn.frame, list(colours))).levels()
        names = pl.Series("colour", map(labels.name, range(len(labels))))
        points = points.with_columns(names.gather(labels.codes(drawn.frame)))
    if len(variables) > 2:
        return Cloud(points)
    return Cloud.over(rows, locate, variables.names, points)


def _locate(variables: Variables, fields: list[str], batch: Batch) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(fields, variables.read(batch), strict=True)))
