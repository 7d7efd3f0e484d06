"""A portfolio's pictures."""

import numpy as np
import polars as pl

from ogive.bibliometrics.networks import Network
from ogive.bibliometrics.trend import Trend
from ogive.plots.spec import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    SKY,
    Chart,
    Spec,
    label,
    mark,
    number,
    tooltips,
    view,
)

_LARGEST_TEAM = 12
_MOST_NODES = 40
_MOST_EDGES = 120
_SIDE = 720
_MARGIN = 35
_LABEL_LENGTH = 160
_LETTER = 6
_KEY = (
    "Colour is community (grey for the smaller ones), area is documents, width is shared documents."
)
_STATES = {"counted": BLUE, "incomplete": SKY, "other years": "#b9bec4"}


def _years(years: pl.Series) -> Spec:
    step = next(step for step in (1, 2, 5, 10, 20, 100) if years.n_unique() <= 13 * step)
    ticks = [year for year in years.unique().sort() if year % step == 0]
    return {
        "field": "year",
        "type": "ordinal",
        "title": None,
        "axis": {"labelAngle": 0, "values": ticks},
    }


def _count(field: str = "documents") -> Spec:
    return number(field, "Documents", zero=True, axis={"tickMinStep": 1})


def trend_chart(trend: Trend) -> Chart:
    state = (
        pl.when(~pl.col("chosen"))
        .then(pl.lit("other years"))
        .when("complete")
        .then(pl.lit("counted"))
        .otherwise(pl.lit("incomplete"))
    )
    rows = trend.years.select("year", "documents", "fitted", state=state)
    states = {name: colour for name, colour in _STATES.items() if name in rows["state"]}
    colour = label(
        "state",
        scale={"domain": list(states), "range": list(states.values())},
        legend={"orient": "bottom"} if list(states) != ["counted"] else None,
    )
    x = _years(rows["year"])
    tips = tooltips(year="Year", documents="Documents")
    layers = [mark("bar", {"x": x, "y": _count(), "color": colour, "tooltip": tips})]
    if trend.growth:
        fitted = rows.drop_nulls("fitted")
        layers.append(mark("line", {"x": x, "y": _count("fitted")}, fitted, color=ORANGE))
    title = "Documents per year" + (", with fitted growth" if trend.growth else "")
    return Chart(title, view(*layers, rows=rows), "A bar for the documents of each year.")


def groups_chart(table: pl.DataFrame, trend: Trend) -> Chart:
    by = table.columns[0]
    rows = table.rename({by: "group"}).with_columns(pl.col("group").fill_null("(missing)"))
    totals = rows.group_by("group").agg(pl.col("documents").sum())
    largest = totals.sort("documents", "group", descending=[True, False])["group"].head(
        len(PALETTE)
    )
    encoding = {
        "x": _years(rows["year"]),
        "y": _count(),
        "color": label("group", by, scale={"domain": largest.to_list()}),
        "tooltip": tooltips(group=by, year="Year", documents="Documents"),
    }
    rows = rows.filter(pl.col("group").is_in(largest.to_list()))
    complete = rows.join(trend.years.filter("complete"), on="year", how="semi")
    spec = view(
        mark("line", encoding, rows, strokeDash=[2, 3], strokeWidth=1),
        mark("line", encoding, complete, point=True),
    )
    dotted = ", dotted where incomplete" if complete.height < rows.height else ""
    cut = f" (the largest {len(largest)})" if totals.height > len(largest) else ""
    return Chart(f"Documents per year by {by}{cut}{dotted}", spec, f"A line for each {by}.")


def team_chart(sizes: pl.Series) -> Chart:
    counts = np.bincount(sizes.drop_nulls().clip(upper_bound=_LARGEST_TEAM).to_numpy())
    rows = [
        {"size": f"{size}{'+' if size == _LARGEST_TEAM else ''}", "documents": count}
        for size, count in enumerate(counts.tolist()[1:], 1)
    ]
    encoding = {
        "x": label("size", "Authors", axis={"labelAngle": 0}),
        "y": _count(),
        "tooltip": tooltips(size="Authors", documents="Documents"),
    }
    return Chart(
        "Team size", view(mark("bar", encoding), rows=rows), "Documents by their number of authors."
    )


def network_chart(kind: str, network: Network) -> Chart:
    """The leading members on a circle, by community, so that no name can hide another."""
    nodes, edges = _core(network)
    turn = 2 * np.pi * (np.arange(nodes.height) + 0.5) / nodes.height
    degrees = np.degrees(turn)
    nodes = nodes.with_columns(
        x=np.sin(turn),
        y=np.cos(turn),
        angle=np.where(degrees < 180, degrees + 270, degrees + 90) % 360,
        colour=pl.col("community").rle_id(),
    ).with_columns(pl.col("colour").replace_strict(dict(enumerate(PALETTE)), default=GREY))
    # Short names leave room for a wider circle.
    room = min(_LETTER * max(map(len, nodes["name"])), _LABEL_LENGTH)
    reach = _SIDE / (_SIDE - 2 * (room + _MARGIN))
    axes = {
        name: number(name, scale={"domain": [-reach, reach], "nice": False}, axis=None)
        for name in "xy"
    }
    colour = {"field": "colour", "type": "nominal", "scale": None}
    curves = axes | {
        "detail": {"field": "edge", "type": "nominal"},
        "order": {"field": "step"},
        "color": colour,
        "strokeWidth": {"field": "width", "type": "quantitative", "scale": None},
        "tooltip": tooltips(name="Pair", documents="Shared documents"),
    }
    dots = axes | {
        "color": colour,
        "size": number("documents", zero=True, scale={"range": [15, 380]}, legend=None),
        "tooltip": tooltips(name="Name", documents="Documents", community="Community"),
    }
    names = axes | {
        "text": {"field": "name"},
        "angle": {"field": "angle", "type": "quantitative", "scale": None},
    }
    points = nodes.select("name", "documents", "community", "colour", "x", "y", "angle")
    labels = points.with_columns(pl.col("x", "y") * 1.08)
    spec = view(
        mark("line", curves, _curves(nodes, edges), interpolate="basis", opacity=0.5),
        mark("circle", dots, points, opacity=1),
        *(
            mark("text", names, labels.filter(side), align=align, limit=_LABEL_LENGTH, color=GREY)
            for align, side in (("left", pl.col("x") > 1e-9), ("right", pl.col("x") <= 1e-9))
        ),
        mark(
            "text",
            {"text": {"field": "key"}},
            [{"key": _KEY}],
            x=_SIDE / 2,
            y=_SIDE - 6,
            color=GREY,
        ),
        width=_SIDE,
        height=_SIDE,
    )
    title = f"{nodes.height} leading {kind} and their strongest links"
    return Chart(title, spec, f"A network of {kind}. {_KEY}")


def _core(network: Network) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The members with most documents, each with its closest partner, and the links among them."""
    leaders = network.members.drop_nulls("community")["id"].head(_MOST_NODES).to_list()
    first, second = pl.col("first"), pl.col("second")
    near = network.pairs.filter(first.is_in(leaders) | second.is_in(leaders))
    ends = near.select(first, second).rows()
    chosen: set[str] = set()
    closest = []
    for leader in leaders:
        at = next(at for at, pair in enumerate(ends) if leader in pair)
        if len(grown := chosen.union(ends[at])) <= _MOST_NODES:
            chosen = grown
            closest.append(at)
    among = network.pairs.filter(first.is_in(list(chosen)), second.is_in(list(chosen)))
    edges = pl.concat([near[closest], among]).unique(maintain_order=True).head(_MOST_EDGES)
    nodes = network.members.filter(pl.col("id").is_in(list(chosen)))
    size = pl.col("documents").sum().over("community")
    return nodes.sort(-size, "community", maintain_order=True), edges


def _curves(nodes: pl.DataFrame, edges: pl.DataFrame) -> list[Spec]:
    """Three points for each link, which bends towards the centre. The strongest are drawn last."""
    node = {row["id"]: row for row in nodes.iter_rows(named=True)}
    most = max(4, *edges["documents"])
    points = []
    for number_, edge in enumerate(
        edges.sort("documents", maintain_order=True).iter_rows(named=True)
    ):
        one, other = node[edge["first"]], node[edge["second"]]
        start, end = complex(one["x"], one["y"]), complex(other["x"], other["y"])
        middle = (start + end) / 2 * (0.8 - 0.3 * abs(start - end))
        shared = {
            "edge": number_,
            "name": f"{one['name']} + {other['name']}",
            "documents": edge["documents"],
            "width": round(0.5 + 5 * edge["documents"] / most, 2),
            "colour": one["colour"] if one["community"] == other["community"] else GREY,
        }
        points += [
            shared | {"step": step, "x": round(at.real, 3), "y": round(at.imag, 3)}
            for step, at in enumerate((start, middle, end))
        ]
    return points
