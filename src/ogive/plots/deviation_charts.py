"""Charts of values' distances from their centre."""

import polars as pl

from ogive.plots.spec import BLUE, GREY, RED, Spec, label, mark, number, tooltips, view


def stems(rows: pl.DataFrame, band: tuple[float, float] | None, column: str) -> Spec:
    """Values joined to their centres, from the fields `row value centre`, over a 1 SD band."""
    x = number(
        "row", "row", axis={"tickMinStep": 1, "grid": False}, scale={"padding": 8, "nice": False}
    )
    place = {"x": x, "y": number("value", column)}
    layers = [
        mark("rule", place | {"y2": {"field": "centre"}}, color=BLUE, opacity=0.6),
        mark("point", {"x": x, "y": number("centre", column)}, shape="stroke", color=RED, size=60),
        mark("circle", place | {"tooltip": tooltips(row="row", value=column)}, opacity=1),
    ]
    if band:
        shaded = {"y": number("low", column), "y2": {"field": "high"}}
        ends = [{"low": band[0], "high": band[1]}]
        note = {"y": number("high", column), "x": {"value": 4}, "text": {"value": "mean ± 1 SD"}}
        layers[:0] = [
            mark("rect", shaded, ends, color=GREY, opacity=0.15),
            mark("text", note, ends, color=GREY, align="left", dy=8),
        ]
    return view(*layers, rows=rows)


def bands(rows: pl.DataFrame, grouping: str | None) -> Spec:
    """Bars beside their yardsticks, from the fields `group k observed normal chebyshev`."""
    names = {"normal": "normal distribution", "chebyshev": "least possible (Chebyshev)"}
    place = {"x": label("k", "k", axis={"labelAngle": 0}), "xOffset": label("group", grouping)}
    share: Spec = {"axis": {"format": "%"}, "scale": {"domain": [0, 1]}}
    tooltip = [{"field": "group"}, {"field": "observed", "format": ".1%"}]
    bar = place | {"y": number("observed", "share", **share), "tooltip": tooltip}
    bar |= {"fill": label("group", grouping)} if grouping else {}
    yardsticks = rows.rename(names).unpivot(list(names.values()), index=["group", "k"])
    scale = {"domain": list(names.values()), "range": [RED, GREY]}
    colour = label("variable", scale=scale, legend={"orient": "bottom"})
    ticks = place | {"y": number("value", "share", **share), "color": colour}
    return view(
        mark("bar", bar, rows.select("group", "k", "observed"), opacity=0.55),
        mark("tick", ticks, yardsticks, thickness=3, opacity=1),
    )


def variance_curves(
    curves: pl.DataFrame, marked: pl.DataFrame, column: str, grouping: str | None
) -> Spec:
    """Parabolas from `group centre variance`, with dots at each group's mean and chosen centre."""
    place = {
        "x": number("centre", f"centre for {column}", scale={"nice": False}),
        "y": number("variance", "variance", zero=True),
    }
    place |= {"color": label("group", grouping)} if grouping else {}
    dots = pl.concat(
        [
            marked.select("group", centre="mean", variance="variance"),
            marked.select("group", "centre", variance="variance_about_centre"),
        ]
    )
    tooltip = tooltips(centre="centre", variance="variance")
    return view(
        mark("line", place, curves),
        mark("circle", place | {"tooltip": tooltip}, dots, size=70, opacity=1),
    )
