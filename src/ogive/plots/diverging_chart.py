"""Answers as bars that diverge from their scale's middle (Heiberger and Robbins, 2014)."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.plots.spec import GREY, ROW_HEIGHT, Spec, label, mark, number, tooltips, view

# From the palette's red, through a grey that shows on a white page, to its blue.
_SHADES = np.array([[0xB5, 0x4A, 0x00], [0xF3, 0xBE, 0x8C], [0xA6, 0xCE, 0xE8], [0x00, 0x5C, 0x96]])
_NEUTRAL = "#c9cdd2"


def diverging_bars(answers: pl.DataFrame, levels: Sequence[str]) -> Spec:
    """From `item place percent`, where a place is a position in `levels`, rising in each item."""
    middle = (len(levels) - 1) / 2
    side = (1 - (pl.col("place") - middle).sign()) / 2
    stop = (pl.col("percent").cum_sum() - (pl.col("percent") * side).sum()).over("item")
    rows = answers.with_columns(
        answer=pl.col("place").replace_strict(dict(enumerate(levels))),
        start=stop - pl.col("percent"),
        stop=stop,
    )
    scale = {"domain": list(levels), "range": _colours(len(levels))}
    x = number("start", "percent of the answers", axis={"labelExpr": "abs(datum.value)"})
    bars = {
        "y": label("item", axis={"labelLimit": 220}, scale={"paddingInner": 0.25}),
        "x": x,
        "x2": {"field": "stop"},
        "color": label("answer", scale=scale),
        "tooltip": tooltips(item="item", answer="answer", percent="percent"),
    }
    return view(
        mark("bar", bars, rows),
        mark("rule", {"x": x}, [{"start": 0}], color=GREY),
        height=ROW_HEIGHT * answers["item"].n_unique(),
    )


def _colours(count: int) -> list[str]:
    darkest_low, lightest_low, lightest_high, darkest_high = _SHADES
    low = np.linspace(darkest_low, lightest_low, count // 2)
    high = np.linspace(darkest_high, lightest_high, count // 2)[::-1]
    colours = ["#" + bytes(shade.astype(np.uint8)).hex() for shade in (*low, *high)]
    if count % 2:
        colours.insert(count // 2, _NEUTRAL)
    return colours
