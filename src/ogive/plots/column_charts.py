"""Charts of one column's summary, by group."""

import polars as pl

from ogive.plots.spec import (
    BLUE,
    GREY,
    ORANGE,
    ROW_HEIGHT,
    Spec,
    data,
    label,
    mark,
    number,
    tooltips,
    view,
)


def boxes(rows: pl.DataFrame, column: str, grouping: str | None) -> Spec:
    """Range, quartiles, median and mean from the fields `group min q25 median q75 max mean`."""
    group = label("group", grouping, **({} if grouping else {"axis": None}))

    def across(start: str, end: str | None = None) -> Spec:
        return {"y": group, "x": number(start, column)} | ({"x2": {"field": end}} if end else {})

    tooltip = tooltips(**{name: name for name in rows.columns})
    return view(
        mark("rule", across("min", "max"), color=GREY),
        mark("bar", across("q25", "q75") | {"tooltip": tooltip}, size=14, color=BLUE, opacity=0.45),
        mark("tick", across("median"), size=18, thickness=3, color=BLUE, opacity=1),
        mark(
            "point", across("mean"), shape="diamond", filled=True, color=ORANGE, opacity=1, size=50
        ),
        rows=rows,
        height=ROW_HEIGHT * max(rows.height, 2),
    )


def shares(rows: pl.DataFrame, column: str, grouping: str | None) -> Spec:
    """Bars from the fields `group level percent`: a bar per level, or a stack per group."""
    percent = number("percent", "percent", zero=True)
    tooltip = [{"field": "level"}, {"field": "percent", "format": ".1f"}]
    if grouping is None:
        encoding = {"y": label("level"), "x": percent, "tooltip": tooltip}
        return view(mark("bar", encoding), rows=rows, height=ROW_HEIGHT * max(rows.height, 1))
    encoding = {
        "y": label("group", grouping),
        "x": percent | {"scale": {"domain": [0, 100]}},
        "color": label("level", column),
        "tooltip": tooltip,
    }
    return view(
        mark("bar", encoding), rows=rows, height=ROW_HEIGHT * max(rows["group"].n_unique(), 2)
    )


def dots(rows: pl.DataFrame, grouping: str | None) -> Spec:
    """A panel per statistic, each on its own scale, from the fields `group variable value`."""
    encoding = {"y": label("group", grouping), "x": number("value"), "tooltip": {"field": "value"}}
    panel = view(
        mark("point", encoding, filled=True, size=60, opacity=1), width=130, height={"step": 20}
    )
    return {
        "data": data(rows),
        "facet": label("variable"),
        "columns": 3,
        "spec": panel,
        "resolve": {"scale": {"x": "independent"}},
    }
