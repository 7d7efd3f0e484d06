"""A forest plot: each estimate on its interval, with the figures beside it."""

import math

import polars as pl

from ogive.formatting import format_number, ratio_format
from ogive.plots.spec import BLUE, GREY, ROW_HEIGHT, Spec, label, mark, number, tooltips, view

_WIDTH = 300


def forest(rows: pl.DataFrame, axis: str, is_ratio: bool) -> Spec:
    """From `name estimate ci_low ci_high`. Ratios are drawn on a logarithmic scale, about 1."""
    estimates = rows["estimate", "ci_low", "ci_high"].rows()
    rows = rows.with_columns(
        start=pl.coalesce("ci_low", "estimate"),
        stop=pl.coalesce("ci_high", "estimate"),
        figures=pl.Series([_figures(is_ratio, *row) for row in estimates]),
    )
    y = label("name", axis={"labelLimit": 220, "ticks": False, "domain": False, "labelPadding": 8})
    x = number("start", axis, scale={"padding": 12})
    if is_ratio:
        ends = [1.0, *rows["start"], *rows["stop"]]
        x["scale"] = {"type": "log", "padding": 12, "nice": False}
        x["axis"] = {"format": "~g", **_ratio_ticks(min(ends), max(ends))}
    dots = {
        "y": y,
        "x": x | {"field": "estimate"},
        "tooltip": tooltips(name="term", estimate="estimate", ci_low="from", ci_high="to"),
    }
    figures = {"y": y, "x": {"value": "width"}, "text": {"field": "figures"}}
    null = [{"start": 1 if is_ratio else 0}]
    return view(
        mark("rule", {"x": x}, null, color=GREY, strokeDash=[4, 3]),
        mark("rule", {"y": y, "x": x, "x2": {"field": "stop"}}, color=BLUE, strokeWidth=2),
        mark("square", dots, size=70, opacity=1),
        mark("text", figures, align="left", dx=10, color=GREY),
        rows=rows,
        width=_WIDTH,
        height=ROW_HEIGHT * max(rows.height, 2),
    )


def _figures(is_ratio: bool, estimate: float, low: float | None, high: float | None) -> str:
    if low is None or high is None or not 1e-6 < high - low < 1e9:
        return format_number(estimate, 3)
    if is_ratio:
        return "{} [{}, {}]".format(*map(ratio_format(low, high), (estimate, low, high)))
    places = max(1 - math.floor(math.log10(high - low)), 2 if abs(estimate) < 10 else 0)
    return f"{estimate:,.{places}f} [{low:,.{places}f}, {high:,.{places}f}]"


def _ratio_ticks(low: float, high: float) -> Spec:
    decades = math.log10(high) - math.log10(low)
    if decades < 0.6:
        return {"tickCount": 5}
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if decades < 3 else (1,)
    return {
        "values": [
            step * 10.0**power
            for power in powers
            if power % math.ceil(decades / 7) == 0
            for step in steps
        ]
    }
