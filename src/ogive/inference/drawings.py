"""Charts of estimates and their intervals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive.descriptive.distribution import largest_groups
from ogive.engine.levels import Levels
from ogive.inference.sample import Sample
from ogive.inference.verdict import Line
from ogive.results.charts import (
    BLUE,
    GREY,
    RED,
    WIDTH,
    Chart,
    Spec,
    label,
    mark,
    number,
    tooltips,
    view,
)
from ogive.results.distribution_charts import panels

if TYPE_CHECKING:
    from ogive.inference.contingency import Counts

_MOST_ROWS, _MOST_LABELS = 45, 25
_ROW_HEIGHT = 24


def intervals(
    names: Sequence[str],
    line: Any,
    axis: str,
    grouping: str | None = None,
    null: float | None = None,
) -> Spec:
    """A dot and a bar for each name, from `line`'s estimate, ci_low and ci_high."""
    ends = {name: np.asarray(line[name], float) for name in ("estimate", "ci_low", "ci_high")}
    rows = pl.DataFrame({"name": names, **ends}, nan_to_null=True).with_columns(
        start=pl.coalesce("ci_low", "estimate"), stop=pl.coalesce("ci_high", "estimate")
    )
    y = label("name", grouping, axis={"labelLimit": 220})
    tooltip = tooltips(name="name", estimate="estimate", ci_low="from", ci_high="to")
    x = number("start", axis, scale={"padding": 12})
    layers = [
        mark("rule", {"y": y, "x": x, "x2": {"field": "stop"}}, color=BLUE, strokeWidth=2),
        mark(
            "point",
            {"y": y, "x": number("estimate", axis), "tooltip": tooltip},
            filled=True,
            size=70,
            opacity=1,
        ),
    ]
    if null is not None:
        guide = mark(
            "rule", {"x": number("null", axis)}, [{"null": null}], color=GREY, strokeDash=[4, 3]
        )
        layers.append(guide)
    return view(*layers, rows=rows, height=_ROW_HEIGHT * max(len(names), 2))


def _by_group(
    groups: Levels, line: Line, title: str, axis: str, level: float, null: float | None = None
) -> Chart:
    codes, cut = largest_groups(groups, _MOST_ROWS)
    shown = {name: line[name][codes] for name in ("estimate", "ci_low", "ci_high")}
    grouping = ", ".join(groups.labels.columns) or None
    spec = intervals([groups.name(code) for code in codes], shown, axis, grouping, null)
    return Chart(
        f"{title}, with {_named(level)}{cut}", spec, f"{title}, as dots on their intervals."
    )


def _named(level: float) -> str:
    return f"{level * 100:.6g}% intervals"


def estimates(groups: Levels, lines: Sequence[Line], column: str, level: float) -> list[Chart]:
    if len(lines) > 1 and "level" in lines[0] and not groups.labels.width:
        stacked = {
            name: [line[name][0] for line in lines] for name in ("estimate", "ci_low", "ci_high")
        }
        spec = intervals([line["level"] for line in lines], stacked, "proportion", column)
        return [
            Chart(
                f"Shares of {column}, with {_named(level)}",
                spec,
                f"Each label's share of {column}.",
            )
        ]
    charts = []
    for line in [line for line in lines if line["parameter"] != "variance"][:12] or lines:
        name = line["parameter"]
        title = f"{'SD' if name == 'sd' else name.capitalize()} of {column}"
        title += f" that is {line['level']}" if "level" in line else ""
        charts.append(_by_group(groups, line, title, name, level))
    return charts


def group_means(sample: Sample, level: float, null: float | None = None) -> list[Chart]:
    column = " minus ".join(sample.measure.columns)
    line = sample.means(level) | {"estimate": sample.mean}
    return [_by_group(sample.groups, line, f"Mean of {column}", column, level, null)]


def t_test(sample: Sample, test: Line, null: float, level: float) -> list[Chart]:
    if len(sample.groups) == 1:
        return group_means(sample, level, null)
    name = f"{sample.groups.name(0)} − {sample.groups.name(1)}"
    spec = intervals([name], test, f"difference in {sample.measure.column}", null=null)
    description = "The difference of the means and its interval, beside the null value (dashed)."
    return [*group_means(sample, level), Chart("Difference of the means", spec, description)]


def pairs(table: pl.DataFrame, column: str, level: float) -> list[Chart]:
    if table.is_empty():
        return []
    cut = f" (clearest {_MOST_ROWS} of {table.height:,})" * (table.height > _MOST_ROWS)
    shown = (
        table.sort("p_value", nulls_last=True, maintain_order=True).head(_MOST_ROWS)
        if cut
        else table
    )
    names = [f"{first} − {second}" for first, second in shown.select("first", "second").rows()]
    spec = intervals(
        names, shown.rename({"difference": "estimate"}), f"difference in {column}", null=0
    )
    description = (
        "Each pair's difference; an interval that misses the dashed line is clear of chance."
    )
    return [Chart(f"Pairs, with joint {_named(level)}{cut}", spec, description)]


def cells(groups: Levels, sides: Sequence[Levels], counts: "Counts") -> list[Chart]:
    """Residuals as a shaded table, or for one column observed counts beside expected ones."""
    codes, cut = largest_groups(groups, 4)
    kept = [largest_groups(side, _MOST_LABELS)[0] for side in sides]
    cut += f" (commonest {_MOST_LABELS} labels)" * (max(map(len, sides)) > _MOST_LABELS)
    names, grouping = [side.labels.columns[0] for side in sides], ", ".join(groups.labels.columns)
    rows = pl.DataFrame(
        {
            "group": groups.name(g),
            "row": sides[0].name(r),
            "column": sides[-1].name(c),
            "observed": float(counts.observed[g, r, c]),
            "expected": float(counts.expected[g, r, c]),
            "residual": float(np.nan_to_num(counts.residuals[g, r, c])),
        }
        for g in codes
        for r in kept[0]
        for c in (kept[1] if len(kept) > 1 else [0])
    )
    spec = panels(
        _residuals(rows, names) if len(sides) > 1 else _beside_expected(names[0]),
        rows,
        grouping or None,
    )
    size = (
        {"width": max(min(WIDTH // len(kept[-1]), 80), 36) * len(kept[-1])}
        if len(sides) > 1
        else {}
    )
    spec.get("spec", spec).update(size, height=26 * max(len(kept[0]), 2))
    if len(sides) == 1:
        return [Chart(f"{names[0]}: observed (bars) and expected{cut}", spec, "Counts by label.")]
    description = "Observed counts, shaded blue where above independence and red where below."
    return [Chart(f"{' and '.join(names)}: counts and residuals{cut}", spec, description)]


_CELL_TIP = [{"field": name, "format": ",.4~r"} for name in ("observed", "expected", "residual")]


def _residuals(rows: pl.DataFrame, names: Sequence[str]) -> list[Spec]:
    reach = max(*rows["residual"].abs(), 4.0)
    slant = 0 if max(map(len, rows["column"])) * rows["column"].n_unique() < 60 else -40
    place = {
        "y": label("row", names[0]),
        "x": label("column", names[1], axis={"orient": "top", "labelAngle": slant}),
    }
    shade = number("residual", "residual", scale={"scheme": "redblue", "domain": [-reach, reach]})
    dark = {"test": f"abs(datum.residual) > {0.6 * reach!r}", "value": "white"}
    text = {
        "text": {"field": "observed", "format": ",.0f"},
        "color": {"condition": dark, "value": "black"},
    }
    return [
        mark("rect", place | {"color": shade, "tooltip": _CELL_TIP}, stroke="white"),
        mark("text", place | text, fontSize=10),
    ]


def _beside_expected(name: str) -> list[Spec]:
    y = label("row", name)
    return [
        mark(
            "bar",
            {"y": y, "x": number("observed", "count", zero=True), "tooltip": _CELL_TIP},
            opacity=0.6,
        ),
        mark(
            "tick",
            {"y": y, "x": number("expected", "count", zero=True)},
            color=RED,
            thickness=3,
            size=22,
            opacity=1,
        ),
    ]
