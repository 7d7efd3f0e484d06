"""Where a table's values are missing."""

import polars as pl

from ogive.results import charts


def gap_map(columns: pl.DataFrame, gaps: pl.DataFrame, rows: int) -> charts.Spec:
    """A strip for each of `column missing`, shaded by `Check.gaps`."""
    cells = gaps.join(columns.select("column"), "column").filter(pl.col("missing") > 0)
    cells = cells.with_columns(start=pl.col("first_row") - 1).with_columns(
        percent=(100 * pl.col("missing") / (pl.col("last_row") - pl.col("start"))).round(1)
    )
    strips = [
        {"column": name, "start": 0, "last_row": rows, "text": percent_text(missing / rows)}
        for name, missing in columns.select("column", "missing").iter_rows()
    ]
    scale = {"domain": [0, rows], "nice": False}
    place = {
        "y": charts.label(
            "column", axis={"ticks": False, "domain": False}, scale={"padding": 0.15}
        ),
        "x": charts.number("start", "row", scale=scale, axis={"grid": False, "tickMinStep": 1}),
        "x2": {"field": "last_row"},
    }
    shades = {"domain": [0, 100], "range": ["#F6CDA8", charts.RED], "interpolate": "rgb"}
    shade = {
        "color": charts.number("percent", "% missing", scale=shades, legend={"orient": "bottom"}),
        "tooltip": charts.tooltips(
            column="column", first_row="from row", last_row="to row", missing="missing"
        ),
    }
    share = {"y": place["y"], "x": {"value": charts.WIDTH + 6}, "text": {"field": "text"}}
    return charts.view(
        charts.mark("rect", place, strips, color=charts.GREY, opacity=0.15),
        *[charts.mark("rect", place | shade, cells)] * bool(cells.height),
        charts.mark("text", share, strips, align="left", color=charts.GREY),
        height=max(18 * len(strips), 18),
    )


def percent_text(share: float) -> str:
    """Never 0% or 100% for what is only nearly so."""
    if 0 < share < 0.001 or 0.999 < share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{100 * share:.1f}%".replace(".0%", "%")
