"""Estimates as dots on their intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from ogive.plots.spec import BLUE, GREY, ROW_HEIGHT, Spec, label, mark, number, tooltips, view

MOST_ROWS = 45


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
    x = number("start", axis, scale=_padded(np.concatenate([*ends.values()]), null))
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
    return view(*layers, rows=rows, height=ROW_HEIGHT * max(len(names), 2))


def dot_plot(
    names: Sequence[str],
    values: Any,
    axis: str,
    grouping: str | None = None,
    null: float | None = None,
) -> Spec:
    """The same for values that have no intervals."""
    line = dict.fromkeys(("estimate", "ci_low", "ci_high"), values)
    return intervals(names, line, axis, grouping, null)


def interaction(rows: pl.DataFrame, axis: str, across: str, lines: str) -> Spec:
    """A line for each level of a second grouping, from `level line estimate ci_low ci_high`."""
    slant = 0 if rows["level"].unique().str.len_chars().sum() < 50 else -40
    place = {
        "x": label("level", across, axis={"labelAngle": slant}),
        "xOffset": label("line", lines, scale={"paddingOuter": 2}),
        "color": label("line", lines),
    }
    ends = rows.select("estimate", "ci_low", "ci_high").to_numpy().ravel()
    middle = {"y": number("estimate", axis, scale=_padded(ends, None))}
    tooltip = tooltips(level=across, line=lines, estimate="estimate", ci_low="from", ci_high="to")
    return view(
        mark("line", place | middle),
        mark("rule", place | {"y": number("ci_low", axis), "y2": {"field": "ci_high"}}),
        mark("circle", place | middle | {"tooltip": tooltip}, size=60, opacity=1),
        rows=rows,
    )


def _padded(values: Any, null: float | None) -> Spec:
    """Room at both ends, but none below 0 or above 1 where no value lies: a share cannot."""
    known = np.append(values, np.nan if null is None else null)
    known = known[np.isfinite(known)]
    if not known.size or known.min() < 0 or not (room := 0.04 * np.ptp(known)):
        return {"padding": 12}
    top = 1 if known.max() <= 1 else np.inf
    return {"domain": [max(float(known.min() - room), 0), min(float(known.max() + room), top)]}
