"""Charts of a measure that has one value for each pair of columns."""

import polars as pl

from ogive.plots.spec import BLUE, GREY, RED, Spec, label, mark, number, tooltips, view

_MOST_LABELLED = 12
_SIDE = 520


def matrix(cells: pl.DataFrame, order: list[str], measure: str, *, signed: bool) -> Spec:
    """The lower triangle of a heat map, from the fields `x y value` with x before y in `order`."""
    labelled = len(order) <= _MOST_LABELLED
    step = 44 if labelled else max(_SIDE // len(order), 12)
    place = {
        "x": label("x", scale={"domain": order[:-1]}, axis={"labelAngle": -45}),
        "y": label("y", scale={"domain": order[1:]}),
    }
    top = 1.0 if signed else float(cells.select(pl.max("value").fill_null(0)).item()) or 1.0
    colours = [RED, "#f5f5f5", BLUE] if signed else ["#f5f5f5", BLUE]
    scale = {"domain": [-1, 0, 1] if signed else [0, top], "range": colours, "interpolate": "lab"}
    tooltip = [*tooltips(x="x", y="y"), {"field": "value", "title": measure, "format": ".3f"}]
    shade = {"color": number("value", measure, scale=scale), "tooltip": tooltip}
    dark = {"test": f"abs(datum.value) > {0.7 * top!r}", "value": "white"}
    text = {
        "text": {"field": "value", "format": ".2f"},
        "color": {"condition": dark, "value": "black"},
    }
    layers = [mark("rect", place | shade, stroke="white", strokeWidth=0.5)]
    if labelled:
        layers.append(mark("text", place | text, fontSize=11))
    side = step * (len(order) - 1)
    return view(*layers, rows=cells.drop_nulls("value"), width=side, height=side)


def ranking(rows: pl.DataFrame, measure: str, grouping: str | None) -> Spec:
    """Correlations with their intervals, from the fields `name group value low high`."""
    axis = number("value", measure, scale={"domain": [-1, 1]})
    place = {"y": label("name"), "tooltip": tooltips(name="columns", value=measure)}
    if grouping:
        place |= {"yOffset": label("group"), "color": label("group", grouping)}
    lanes = rows["group"].n_unique()
    return view(
        mark("rule", {"x": axis}, [{"value": 0}], color=GREY),
        mark("rule", place | {"x": axis | {"field": "low"}, "x2": {"field": "high"}}),
        mark("circle", place | {"x": axis}, size=55, opacity=1),
        rows=rows,
        height=max(rows["name"].n_unique() * (12 + 9 * lanes), 40),
    )
