"""Charts of estimates and their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.inference.sample import Sample
from ogive.inference.verdict import Line
from ogive.results.charts import (
    BLUE,
    GREY,
    Chart,
    Spec,
    label,
    mark,
    number,
    tooltips,
    view,
)

_MOST_ROWS = 45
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
    codes, cut = groups.largest(_MOST_ROWS)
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
