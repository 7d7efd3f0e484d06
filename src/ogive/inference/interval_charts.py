"""Charts of estimates and their intervals."""

from collections.abc import Sequence

import polars as pl

from ogive.engine.levels import Levels
from ogive.formatting import format_level
from ogive.inference.results import Line
from ogive.inference.sample import GroupMoments
from ogive.plots.interval_chart import MOST_ROWS, interaction, intervals
from ogive.plots.spec import PALETTE, Chart
from ogive.results.result import tidy
from ogive.table.provenance import all_as_written


def _by_group(
    groups: Levels,
    line: Line,
    title: str,
    axis: str,
    level: float,
    name: str,
    null: float | None = None,
) -> Chart:
    codes, cut = groups.largest(MOST_ROWS)
    shown = {key: line[key][codes] for key in ("estimate", "ci_low", "ci_high")}
    grouping = ", ".join(groups.labels.columns) or None
    spec = intervals([groups.name(code) for code in codes], shown, axis, grouping, null)
    if groups.labels.width == 2 and groups.labels.to_series(1).n_unique() <= len(PALETTE):
        labels = all_as_written(groups.labels, groups.truth_labels)[codes]
        first, second = (each.cast(pl.String).fill_null("(missing)") for each in labels)
        rows = tidy({"level": first, "line": second, **shown})
        spec = interaction(rows, axis, *groups.labels.columns)
    return Chart(
        f"{title}, with {format_level(level)} CIs{cut}",
        spec,
        f"{title}, as dots on their intervals.",
        name,
    )


def estimates(groups: Levels, lines: Sequence[Line], column: str, level: float) -> list[Chart]:
    is_one_parameter = len({line["parameter"] for line in lines}) == 1
    if len(lines) > 1 and is_one_parameter and "level" in lines[0] and not groups.labels.width:
        axis = lines[0]["parameter"]
        stacked = {
            name: [line[name][0] for line in lines] for name in ("estimate", "ci_low", "ci_high")
        }
        spec = intervals([line["level"] for line in lines], stacked, axis, column)
        shown = "Totals" if axis == "total" else "Shares"
        return [
            Chart(
                f"{shown} of {column}, with {format_level(level)} CIs",
                spec,
                f"Each label's {axis} of {column}.",
                "estimates",
            )
        ]
    charts = []
    for line in [line for line in lines if line["parameter"] != "variance"][:12] or lines:
        name = line["parameter"]
        title = f"{'SD' if name == 'sd' else name.capitalize()} of {column}"
        title += f" that is {line['level']}" if "level" in line else ""
        charts.append(_by_group(groups, line, title, name, level, "estimates"))
    return charts


def group_means(sample: GroupMoments, level: float, null: float | None = None) -> list[Chart]:
    column = " minus ".join(sample.measure.columns)
    line = sample.means(level) | {"estimate": sample.mean}
    return [_by_group(sample.groups, line, f"Mean of {column}", column, level, "means", null)]


def t_test(sample: GroupMoments, test: Line, null: float, level: float) -> list[Chart]:
    if len(sample.groups) == 1:
        return group_means(sample, level, null)
    name = f"{sample.groups.name(0)} − {sample.groups.name(1)}"
    spec = intervals([name], test, f"difference in {sample.measure.column}", null=null)
    description = "The difference of the means and its interval, beside the null value (dashed)."
    return [
        *group_means(sample, level),
        Chart("Difference of the means", spec, description, "difference"),
    ]


def pairs(table: pl.DataFrame, column: str, level: float) -> list[Chart]:
    if table.is_empty():
        return []
    cut = f" (clearest {MOST_ROWS} of {table.height:,})" if table.height > MOST_ROWS else ""
    shown = (
        table.sort("p_value", nulls_last=True, maintain_order=True).head(MOST_ROWS)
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
    return [Chart(f"Pairs, with joint {format_level(level)} CIs{cut}", spec, description, "pairs")]
