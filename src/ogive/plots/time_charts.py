"""Charts of readings over time."""

import polars as pl

from ogive.plots.spec import BLUE, GREY, RED, Spec, label, mark, number, view

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_FEW_POINTS = 150


def readings(
    points: pl.DataFrame,
    trends: pl.DataFrame,
    time: str,
    column: str,
    grouping: str | None,
    dated: bool,
) -> Spec:
    """Lines that break between segments, from `group t y low high segment`, and dashed trends.

    Where a point is the mean of several readings, a stroke shows their range.
    """
    ticks: Spec = {"tickMinStep": 1} if (points["t"] == points["t"].round(0)).all() else {}
    x = number("t", time, scale={"nice": False}, axis={"format": "~f"} | ticks)
    if dated:
        x = {"field": "t", "type": "temporal", "title": time, "scale": {"type": "utc"}}
    colour = {"color": label("group", grouping, legend={"symbolOpacity": 1})} if grouping else {}
    place = {"x": x, "y": number("y", column)} | colour
    ranges = place | {"y": number("low", column), "y2": {"field": "high"}}
    few = points.height <= _FEW_POINTS
    return view(
        mark("rule", ranges, color=BLUE, opacity=0.3),
        mark("line", place | {"detail": {"field": "segment"}}, strokeWidth=1.5 if few else 0.8),
        mark("circle", place, size=24 if few else 4, opacity=1),
        *(
            [mark("line", place, trends, strokeDash=[6, 3], strokeWidth=2, color=RED)]
            if trends.height
            else []
        ),
        rows=points,
    )


def seasons(rows: pl.DataFrame, grouping: str | None) -> Spec:
    """Each month's height above the trend, from the fields `group month effect`."""
    names = [month[:3] for month in MONTHS]
    rows = rows.with_columns(month=pl.Series(names).gather(rows["month"] - 1))
    place = {
        "x": label("month", scale={"domain": names}, axis={"labelAngle": 0}),
        "y": number("effect", "above the trend", zero=True),
        "tooltip": [{"field": "month"}, {"field": "effect", "format": ".4~g"}],
    }
    if grouping:
        drawn = mark("line", place | {"color": label("group", grouping)}, point=True)
    else:
        drawn = mark("bar", place, color=BLUE, opacity=0.7)
    return view(drawn, mark("rule", {"y": {"datum": 0}}, [{}], color=GREY), rows=rows)
