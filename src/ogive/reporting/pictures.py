"""The charts under a report's headlines. Each shows just what its headline says."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.plots.effect_chart import effect_lines
from ogive.plots.interval_chart import intervals
from ogive.plots.point_charts import Axes
from ogive.plots.sampled_points import drawn_points
from ogive.plots.spec import Chart, keyed, label, mark, number, tooltips, view
from ogive.reporting.brief import Brief
from ogive.structure.glimpse import SeenColumn
from ogive.summaries.kernel import Floats

_MOST_NAMES = 16
_MOST_STEPS = 40
_DIGITS = 5


def points_and_line(
    axes: Axes,
    points: tuple[Floats, Floats],
    line: tuple[Floats, Floats] | None,
    total: int,
    logged: str = "",
    key: str = "fitted line",
) -> Chart:
    """`logged` names the axes, of x and y, that have a logarithmic scale."""
    frame, cut = drawn_points(*points, total)
    layers = [axes.points(frame.select(pl.all().round_sig_figs(2 * _DIGITS - 3)))]
    if line is not None:
        drawn = axes.line(pl.DataFrame({"x": line[0], "y": line[1]}))
        layers.append(keyed(drawn, key, {key: [1, 0]}))
    for layer in layers:
        for side in logged:
            own = layer["encoding"][side]
            scale = {"scale": {"type": "log", "nice": False, "padding": 8}}
            layer["encoding"][side] = own | scale | {"axis": {"format": ",~r", "tickCount": 5}}
    title = f"{axes.y} against {axes.x}{', on a log scale' if logged else ''}{cut}"
    return Chart(title, axes.view(*layers), f"{title}.", "scatter")


def group_estimates(brief: Brief, rows: pl.DataFrame, by: str, axis: str, cut: str = "") -> Chart:
    """From `level estimate ci_low ci_high`. Labels are ranked, and numbers keep their order."""
    if rows.schema["level"].is_numeric() and by not in brief.taken and rows.height > 4:
        spec = effect_lines(rows.rename({"level": "x"}), by, axis, None)
    else:
        is_ordered = rows.schema["level"] == pl.Enum or rows.schema["level"].is_numeric()
        if not is_ordered or rows.height > _MOST_NAMES:
            rows = rows.sort("estimate", descending=True)
        if rows.height > _MOST_NAMES:
            cut = f" (the highest and lowest {_MOST_NAMES // 2} of {rows.height})"
            rows = pl.concat([rows.head(_MOST_NAMES // 2), rows.tail(_MOST_NAMES // 2)])
        spec = intervals([brief.label(by, each) for each in rows["level"]], rows, axis, by)
    title = f"{axis[0].upper()}{axis[1:]}, by {by}{cut}"
    return Chart(title, spec, f"{title}, with 95% CIs.", "means")


def binned_means(
    x: SeenColumn, y: Floats, weights: Floats, most: int = _MOST_STEPS
) -> pl.DataFrame:
    """`x estimate ci_low ci_high`: the mean of y at each value of x, or in classes of like size."""
    kept = np.isfinite(y) & (x.codes >= 0)
    classes = x.codes[kept] if x.n_levels <= most else x.classes(most)[kept]
    weight = np.bincount(classes, weights[kept])

    def mean(values: Floats) -> Floats:
        return (np.bincount(classes, weights[kept] * values[kept]))[weight > 0] / weight[weight > 0]

    means = mean(y)
    margin = 1.96 * np.sqrt(np.maximum(mean(y * y) - means**2, 0) / weight[weight > 0])
    ends = {"ci_low": means - margin, "ci_high": means + margin}
    return pl.DataFrame({"x": mean(x.values), "estimate": means, **ends})


def chance_along(brief: Brief, x: str, is_event: Floats, axis: str) -> Chart:
    """The percent of events in classes of a number."""
    most = int(np.clip(brief.weights.sum() // 15, 3, 10))
    rows = binned_means(brief.sample[x], 100 * is_event, brief.weights, most)
    rows = rows.with_columns(pl.col("ci_low", "ci_high").clip(0, 100))
    title = f"{axis[0].upper()}{axis[1:]}, in classes of {x}{sampled(brief)}"
    return Chart(title, effect_lines(rows, x, axis, None), f"{title}.", "chance")


def sampled(brief: Brief) -> str:
    """The end of the title of a chart that is drawn from the sample."""
    size = len(brief.weights)
    return f" (a sample of {size:,} of {brief.rows.size:,} rows)" if size < brief.rows.size else ""


def grouped_bars(
    groups: Sequence[str],
    series: Sequence[str],
    values: Sequence[float],
    *,
    down: str | None,
    colour: str | None,
    axis: str,
) -> dict[str, object]:
    """A bar for each value, beside the others of its group."""
    rows = pl.DataFrame({"group": groups, "series": series, "value": values})
    encoding = {
        "y": label("group", down),
        "x": number("value", axis, zero=True),
        "color": label("series", colour),
        "tooltip": tooltips(group=down or "row", series=colour or "kind", value=axis),
    }
    if len(set(series)) == 1:
        del encoding["color"]
    if len(set(groups)) < len(groups):
        encoding["yOffset"] = label("series")
    return view(mark("bar", encoding), rows=rows, height=max(16 * len(values), 60))
