"""Charts of counts per bin and per pair of labels."""

import polars as pl

from ogive.plots.spec import (
    BLUE,
    GREEN,
    GREY,
    HEIGHT,
    LINE_KEY,
    PALETTE,
    RED,
    SKY,
    WHOLE_AXIS,
    WIDTH,
    Spec,
    data,
    label,
    mark,
    number,
    tooltips,
    view,
)

_CURVES = [colour for colour in PALETTE if colour not in (BLUE, SKY)]
_PANEL_HEIGHT = 90
_HEIGHTS = {"density": "percent per unit", "percent": "percent", "count": "count"}
_GUIDES = {
    "mean": (RED, [1, 0]),
    "median": (GREEN, [6, 3]),
    "1, 2 and 3 SD": (GREY, [2, 3]),
    "normal curve": (RED, [9, 2, 2, 2]),
}


def bars(rows: pl.DataFrame, column: str, scale: str = "density") -> Spec:
    """The bars of a histogram, from the fields `lower upper percent`, and `scale`'s own."""
    lower, upper = rows["lower"].to_numpy(), rows["upper"].to_numpy()
    ends = [rows["lower"].min(), rows["upper"].max()]
    across: Spec = {"grid": False}
    if ((lower + upper) % 2 == 0).all() and (upper % 1 == 0.5).all():
        across |= WHOLE_AXIS  # Each bar stands on a whole number.
    are_counts = scale == "count" and (rows["count"] % 1 == 0).all()
    up = WHOLE_AXIS if are_counts else {"format": ".4~g"}
    encoding = {
        "x": number("lower", column, scale={"domain": ends, "nice": False}, axis=across),
        "x2": {"field": "upper"},
        "y": number(scale, _HEIGHTS[scale], zero=True, axis=up),
        "y2": {"datum": 0},
        "tooltip": [*tooltips(lower="from", upper="to"), {"field": "percent", "format": ".2f"}],
    }
    outline = 0.5 if rows["lower"].n_unique() <= 100 else 0
    return mark("rect", encoding, color=BLUE, opacity=0.4, stroke="white", strokeWidth=outline)


def histogram(
    bins: pl.DataFrame,
    guides: pl.DataFrame,
    column: str,
    grouping: str | None = None,
    scale: str = "density",
) -> Spec:
    """Bars with guides, in a panel per group.

    `bins` has the fields of `bars` and `group`. `guides` has `group guide x y`: a point of the
    normal curve or, without `y`, a vertical rule.
    """
    present = set(guides["guide"].to_list())
    shown = [name for name in _GUIDES if name in present]
    colours, dashes = ([_GUIDES[name][at] for name in shown] for at in (0, 1))
    legend = LINE_KEY | {"orient": "bottom"}
    style = {
        "x": number("x", column),
        "color": label("guide", scale={"domain": shown, "range": colours}, legend=legend),
        "strokeDash": label("guide", scale={"domain": shown, "range": dashes}, legend=legend),
    }
    rules = mark("rule", style | {"tooltip": tooltips(guide="guide", x="at")}, strokeWidth=1.5)
    curve = mark("line", style | {"y": number("y", _HEIGHTS[scale], zero=True)})
    layers = [
        only(bars(bins, column, scale), "isValid(datum.lower)"),
        only(rules, "isValid(datum.x) && !isValid(datum.y)"),
        *([only(curve, "isValid(datum.y)")] if "normal curve" in shown else []),
    ]
    return panels(layers, pl.concat([bins, guides], how="diagonal_relaxed"), grouping)


def only(layer: Spec, condition: str) -> Spec:
    """A layer that draws the rows which meet a fixed condition."""
    return layer | {"transform": [{"filter": condition}]}


def panels(layers: list[Spec], rows: pl.DataFrame, grouping: str | None) -> Spec:
    """The layers once, or stacked on shared axes with a panel for each value of `group`."""
    if grouping is None:
        return view(*layers, rows=rows.drop("group"))
    order = rows["group"].unique(maintain_order=True).to_list()
    header = {"labelAngle": 0, "labelAlign": "left", "labelLimit": 120}
    return {
        "data": data(rows),
        "facet": {"row": label("group", grouping, sort=order, header=header)},
        "spec": view(*layers, height=max(_PANEL_HEIGHT, HEIGHT // len(order))),
        "spacing": 12,
    }


def cumulative(rows: pl.DataFrame, column: str, grouping: str | None) -> Spec:
    """The cumulative curve, from the fields `group x percent`."""
    encoding = {
        "x": number("x", column, scale={"nice": False}),
        "y": number("percent", "percent below", scale={"domain": [0, 100]}),
        "tooltip": [*tooltips(x="below"), {"field": "percent", "format": ".1f"}],
    }
    colour = {"color": label("group", grouping)} if grouping else {}
    return view(mark("line", encoding | colour, point={"size": 14}), rows=rows)


def heat_map(cells: pl.DataFrame, down: str, across: str, grouping: str | None) -> Spec:
    """Shaded cells from the fields `group row column percent text`."""
    shade = number("percent", "percent", zero=True, scale={"scheme": "blues"})
    tooltip = [*tooltips(row="row", column="column"), {"field": "percent", "format": ".2f"}]
    is_dark = f"datum.percent > {0.55 * max(cells['percent'])!r}"
    fill = {"color": shade, "tooltip": tooltip}
    return shaded_cells(cells, down, across, grouping, fill, {"field": "text"}, is_dark)


def shaded_cells(
    cells: pl.DataFrame,
    down: str,
    across: str,
    grouping: str | None,
    fill: Spec,
    text: Spec,
    is_dark: str,
) -> Spec:
    """A grid from the fields `group row column`. Its text is white where `is_dark` holds."""
    n_columns = cells["column"].n_unique()
    step = max(min(WIDTH // n_columns, 80), 36)
    longest = max(map(len, cells["column"]))
    axis = {"orient": "top", "labelAngle": 0 if longest * 6 < step else -40}
    place = {"y": label("row", down), "x": label("column", across, axis=axis)}
    ink = {"condition": {"test": is_dark, "value": "white"}, "value": "black"}
    layers = [
        mark("rect", place | fill, stroke="white"),
        mark("text", place | {"text": text, "color": ink}, fontSize=10),
    ]
    spec = panels(layers, cells, grouping)
    spec.get("spec", spec).update(width=step * n_columns, height=26 * cells["row"].n_unique())
    return spec


def mixture(
    bins: pl.DataFrame, curves: list[pl.DataFrame], column: str, grouping: str | None
) -> Spec:
    """Bars under curves with the fields `group component x y`. The component `all` is their sum."""
    rows = pl.concat([bins, *curves], how="diagonal_relaxed")
    names = sorted({curve["component"][0] for curve in curves}, key=lambda n: (len(n), n))
    colours = [GREY if name == "all" else _CURVES[(int(name) - 1) % len(_CURVES)] for name in names]
    encoding = {
        "x": number("x", column),
        "y": number("y", "percent per unit", zero=True),
        "color": label("component", "component", scale={"domain": names, "range": colours}),
    }
    lines = mark("line", encoding, interpolate="monotone")
    layers = [
        only(bars(bins, column), "isValid(datum.lower)"),
        only(lines, "datum.component == 'all'"),
        only(lines, "isValid(datum.x) && datum.component != 'all'"),
    ]
    return panels(layers, rows, grouping)
