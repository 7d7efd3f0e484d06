"""Estimates as dots on their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.plots.spec import BLUE, GREY, Spec, label, mark, number, tooltips, view

_ROW_HEIGHT = 24


def intervals(
    names: Sequence[str],
    line: Any,
    axis: str,
    grouping: str | None = None,
    null: float | None = None,
) -> Spec:
    """A dot and a bar for each name, from `line`'s estimate, ci_low and ci_high."""
    ends = {name: np.asarray(line[name], float) for name in ("estimate", "ci_low", "ci_high")}
    rows = pl.DataFrame({"name": names, **ends}, nan_to_null=True).with_columns(
        start=pl.coalesce("ci_low", "estimate"), stop=pl.coalesce("ci_high", "estimate")
    )
    y = label("name", grouping, axis={"labelLimit": 220})
    tooltip = tooltips(name="name", estimate="estimate", ci_low="from", ci_high="to")
    x = number("start", axis, scale={"padding": 12})
    layers = [
        mark("rule", {"y": y, "x": x, "x2": {"field": "stop"}}, color=BLUE, strokeWidth=2),
        mark(
            "point",
            {"y": y, "x": number("estimate", axis), "tooltip": tooltip},
            filled=True,
            size=70,
            opacity=1,
        ),
    ]
    if null is not None:
        guide = mark(
            "rule", {"x": number("null", axis)}, [{"null": null}], color=GREY, strokeDash=[4, 3]
        )
        layers.append(guide)
    return view(*layers, rows=rows, height=_ROW_HEIGHT * max(len(names), 2))
