"""The parts that every chart is built from.

Charts are Vega-Lite specifications in plain dicts, since importing Altair and building its objects
would take longer than a whole report. Fields have fixed internal names; users' names appear only
as titles and data values, never in a field name or an expression.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from ogive.table.json_values import json_ready

Spec = dict[str, Any]

WIDTH = 420
HEIGHT = 240
ROW_HEIGHT = 24
"""Of each label's row, in a chart that lists labels down its side."""
MOST_POINTS = 2000
"""Charts of more rows than this draw a sample or a density."""

# Okabe and Ito's (2008) colours, which colour-blind readers can tell apart, then two of Tol's.
PALETTE = [
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9"),
    *("#D55E00", "#999933", "#882255", "#7F7F7F", "#8877DD"),
]
BLUE, ORANGE, GREEN, _, SKY, RED = PALETTE[:6]
GREY = "#808891"
"""For guides and annotations: it shows on both light and dark pages."""

THEME: Spec = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "range": {"category": PALETTE},
    "mark": {"color": BLUE},
    "title": {"anchor": "start", "fontSize": 13, "subtitleColor": "#5c636b", "limit": 640},
    "axis": {
        "gridColor": "#80889130",
        "domainColor": GREY,
        "tickColor": GREY,
        "titleFontWeight": "normal",
        "labelFontSize": 11,
        "labelLimit": 160,
        "labelSeparation": 6,
        "titleLimit": 400,
    },
    # A number of four digits may be a year, which takes no comma.
    "axisQuantitative": {
        "labelExpr": "abs(datum.value) < 10000 ? replace(datum.label, ',', '') : datum.label"
    },
    "legend": {"titleFontWeight": "normal", "labelFontSize": 11},
    "header": {"titleFontWeight": "normal", "labelFontSize": 11},
}

KEYED_CHANNELS = ("color", "fill", "size", "shape", "opacity", "strokeDash", "strokeWidth")
LINE_KEY: Spec = {"symbolType": "stroke", "symbolSize": 400}
"""A legend whose strokes are long enough to show their dashes."""
WHOLE_AXIS: Spec = {
    "tickMinStep": 1,
    "labelExpr": "datum.value % 1 ? '' : format(datum.value, abs(datum.value) < 1e4 ? 'd' : ',d')",
}


@dataclass(frozen=True)
class Chart:
    """A picture, with a sentence for readers who cannot see it."""

    title: str
    spec: Spec
    description: str
    name: str = ""
    """What `Result.plot` calls it, whatever the data: one or two words, such as "forest".

    Without one, it is named after its title.
    """


def data(frame: pl.DataFrame | Sequence[Mapping[str, Any]]) -> Spec:
    """Inline data for a chart."""
    return {"values": json_ready(frame)}


def number(field: str, title: str | None = None, *, zero: bool = False, **more: Any) -> Spec:
    """A quantitative channel."""
    scale = {"zero": zero} | more.pop("scale", {})
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, **more}


def label(field: str, title: str | None = None, **more: Any) -> Spec:
    """A nominal channel, in the order of the data."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **more}


def tooltips(**titles: str) -> list[Spec]:
    """A tooltip channel that shows these fields under these titles."""
    return [{"field": field, "title": title} for field, title in titles.items()]


def mark(kind: str, encoding: Spec, rows: Any = None, **style: Any) -> Spec:
    """One layer: `mark("line", {"x": number("x"), "y": number("y")}, frame, color=RED)`."""
    layer = {"mark": {"type": kind, **style}, "encoding": encoding}
    return layer if rows is None else layer | {"data": data(rows)}


def view(
    *layers: Spec, rows: Any = None, width: Any = WIDTH, height: Any = HEIGHT, **more: Any
) -> Spec:
    """Layers drawn on shared axes. Those without rows of their own use `rows`."""
    shared = {} if rows is None else {"data": data(rows)}
    drawn = _whole_ticks(layers, shared["data"]["values"] if shared else [])
    return {**shared, "layer": drawn, "width": width, "height": height, **more}


def keyed(layer: Spec, text: str, dashes: Mapping[str, list[int]]) -> Spec:
    """A line with a key. `dashes` has the text and pattern of each such line in the chart.

    The text becomes an expression, so it is never the user's.
    """
    scale = {"domain": list(dashes), "range": list(dashes.values())}
    legend = LINE_KEY | {"orient": "bottom", "labelLimit": 300}
    colour = layer["mark"].get("color", GREY) if len(dashes) == 1 else GREY
    legend |= {"symbolStrokeColor": colour, "symbolFillColor": "transparent"}
    key = label("key", scale=scale, legend=legend)
    named = {"calculate": json.dumps(text), "as": "key"}
    return layer | {
        "encoding": layer["encoding"] | {"strokeDash": key},
        "transform": [*layer.get("transform", ()), named],
    }


def _whole_ticks(layers: Sequence[Spec], rows: Sequence[Spec]) -> list[Spec]:
    """Where the first layer's values are whole, as counts and years are, so are the ticks."""
    if not layers:
        return []
    first, *rest = layers
    encoding = dict(first.get("encoding", {}))
    own = first.get("data", {}).get("values", rows)
    for side in ("x", "y"):
        channel = encoding.get(side, {})
        axis = channel.get("axis", {})
        if channel.get("type") != "quantitative" or axis is None or "format" in axis:
            continue
        fields = [encoding.get(end, {}).get("field") for end in (side, f"{side}2")]
        values = {row.get(field) for row in own for field in fields}
        known = [value for value in values if isinstance(value, int | float)]
        # Between 0 and 1, later layers may draw shares.
        is_spread = bool(known) and max(known) - min(known) > (1 if rest else 0)
        if is_spread and all(value % 1 == 0 and abs(value) < 1e9 for value in known):
            encoding[side] = channel | {"axis": WHOLE_AXIS | axis}
    return [first | {"encoding": encoding} if encoding else first, *rest]
