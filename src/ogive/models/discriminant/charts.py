"""The canonical plane, each pair's projection, and the confusion matrix."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import polars as pl

from ogive.engine.density2d import Cloud
from ogive.formatting import format_number, format_percent
from ogive.models.discriminant.fit import DecisionRule
from ogive.models.discriminant.sample import TrainingRows
from ogive.models.discriminant.tables import GroupFit
from ogive.plots.distribution_charts import heat_map
from ogive.plots.point_charts import Axes
from ogive.plots.spec import (
    BLUE,
    GREY,
    MOST_POINTS,
    ORANGE,
    PALETTE,
    Chart,
    keyed,
    label,
    mark,
    number,
    view,
)
from ogive.summaries.bins import BinCounts
from ogive.summaries.kernel import Codes, Floats

_MOST_GROUPS = 4
_MOST_PAIRS = 6
_MOST_CLASSES = 20
_BINS = 30
_STEPS = 400


def confusion_chart(confusion: pl.DataFrame, labels: pl.Series) -> Chart:
    """The validated counts over all groups, shaded by each true class's share."""
    count = len(labels)
    positions = {name: at for at, name in enumerate(labels)}
    counts = np.zeros((count, count))
    truth = [positions[name] for name in confusion.to_series(-count - 1)]
    np.add.at(counts, truth, confusion[:, -count:].to_numpy())
    totals = counts.sum(axis=1)
    names = list(map(str, labels))
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    cells = [
        (
            "",
            names[i],
            names[j],
            100 * counts[i, j] / (totals[i] or 1),
            format_number(counts[i, j], 3),
        )
        for i in shown
        for j in shown
    ]
    frame = pl.DataFrame(cells, ["group", "row", "column", "percent", "text"], orient="row")
    cut = f" (largest {len(shown)} of {count} classes)" if count > len(shown) else ""
    return Chart(
        f"Confusion in validation{cut}",
        heat_map(frame, labels.name, "predicted", None),
        "How many rows of each class were given each class when they were left out of the fit.",
        "confusion",
    )


def row_charts(sample: TrainingRows, group_fits: Mapping[int, GroupFit]) -> list[Chart]:
    batch = sample.rows.sample(sample.features, MOST_POINTS)
    values = np.array([batch.values(name) for name in sample.features])
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    charts = []
    names = sorted({name for group_fit in group_fits.values() for name in group_fit.names})
    hues = dict(zip(names, PALETTE, strict=False)) if len(names) <= len(PALETTE) else {}
    key = Axes(None, None, sample.target, hues)
    for group, group_fit in islice(group_fits.items(), _MOST_GROUPS):
        cells = sample.cells(group)
        own = (batch.codes >= cells.start) & (batch.codes < cells.stop)
        rows = values[:, own]
        truth = batch.codes[own] - cells.start
        note = f", {sample.groups.name(group)}" if sample.groups.labels.width else ""
        note += " (a sample)" if len(batch) < sample.rows.size else ""
        if len(group_fit.canonical.axes) > 1 and own.any():
            charts.append(_plane(group_fit, rows, truth, key, note))
        projections = _projections(group_fit, rows, truth, weights[own], key, note)
        charts += islice(projections, max(_MOST_PAIRS // len(group_fits), 1))
    return charts


def _plane(group_fit: GroupFit, values: Floats, truth: Codes, key: Axes, note: str) -> Chart:
    classes = group_fit.fit.classes
    canonical = group_fit.canonical
    origin = classes.centre + classes.mean
    plane = canonical.axes[:2]
    places = plane @ (values - origin[:, None])
    points = pl.DataFrame(
        {"x": places[0], "y": places[1], "colour": np.array(group_fit.names)[truth]}
    )
    shares = canonical.statistics()["share"]
    x, y = (
        f"axis {at + 1}" + (f" ({format_percent(shares[at])})" if np.isfinite(shares).all() else "")
        for at in (0, 1)
    )
    axes = replace(key, x=x, y=y)
    layers = axes.cloud(Cloud(points))
    if len(classes) <= _MOST_CLASSES:
        # The plane is spanned by the class means' own directions, so the other axes stay at 0.
        spanning = classes.between @ plane.T
        back = spanning @ np.linalg.pinv(plane @ spanning)
        box = np.array([places.min(axis=1), places.max(axis=1)])
        segments = list(_boundaries(group_fit.fit.rule, origin, back, box))
        ends = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
        layers.append(mark("rule", axes.position | ends, segments, color=GREY, strokeWidth=1.5))
    description = "The rows on the two leading canonical axes, and the boundaries in that plane."
    return Chart(f"Canonical plane{note}", axes.view(*layers), description, "plane")


def _boundaries(
    rule: DecisionRule, origin: Floats, back: Floats, box: Floats
) -> Iterator[dict[str, float]]:
    """The stretch of each pair's line that has the one class on one side and the other across."""
    middle = box.mean(axis=0)
    half = np.ptp(box, axis=0) / 2
    # In these terms the box runs from -1 to 1 each way.
    slopes = rule.weights @ back * half
    heights = rule.scores((origin + back @ middle)[:, None])
    for first, second in combinations(range(rule.n_classes), 2):
        contrast = rule.contrast(first, second)
        if not (steepness := np.linalg.norm(contrast @ slopes)):
            continue
        normal = (contrast @ slopes / steepness)[:, None]
        along = np.array([-normal[1], normal[0]]) * np.linspace(-1.5, 1.5, _STEPS)
        line = along - normal * (contrast @ heights / steepness)
        sides = [rule.decide(heights + slopes @ (line + step * normal)) for step in (1e-6, -1e-6)]
        kept = (sides[0] == first) & (sides[1] == second) & (np.abs(line) <= 1).all(axis=0)
        if kept.any():
            (x, y), (x2, y2) = middle + half * line[:, np.flatnonzero(kept)[[0, -1]]].T
            yield {"x": x, "y": y, "x2": x2, "y2": y2}


def _projections(
    group_fit: GroupFit, values: Floats, truth: Codes, weights: Floats, key: Axes, note: str
) -> Iterator[Chart]:
    """The closest pairs first."""
    rule = group_fit.fit.rule
    classes = group_fit.fit.classes
    centroids = group_fit.canonical.centroids
    pairs = list(combinations(range(len(classes)), 2))
    pairs.sort(key=lambda pair: float(np.linalg.norm(centroids[pair[0]] - centroids[pair[1]])))
    for pair in pairs:
        own = np.isin(truth, pair)
        contrast = rule.contrast(*pair)
        direction = contrast @ rule.weights
        both = classes.take(pair)
        margins = contrast @ rule.scores(values[:, own])
        if not margins.any():
            continue
        sd = np.sqrt(np.abs(direction @ both.within @ direction) / both.divisor)
        title = "within-class SDs from the threshold"
        if sd <= 1e-6 * np.abs(margins).max():
            sd = np.abs(margins).max()
            title = "score from the threshold"
        names = [group_fit.names[at] for at in pair]
        bars = _bars(margins / sd, 1 * (truth[own] == pair[1]), weights[own], names)
        hues = [key.hues[name] for name in names] if key.hues else [BLUE, ORANGE]
        encoding = {
            "x": number("x", title),
            "x2": {"field": "x2"},
            "y": number("y", "percent of class", zero=True),
            "y2": {"datum": 0},
            "color": label("colour", key.colour, scale={"domain": names, "range": hues}),
        }
        threshold = keyed(Axes(title, None).guide(x=0), "threshold", {"threshold": [4, 3]})
        layers = mark("rect", encoding, bars, opacity=0.6), threshold
        yield Chart(
            f"{names[0]} against {names[1]}{note}",
            view(*layers, height=150),
            f"Both classes along their discriminant. Right of the dashed line, {names[0]} wins.",
            "projection",
        )


def _bars(margins: Floats, sides: Codes, weights: Floats, names: list[str]) -> pl.DataFrame:
    """Bins with an edge at the threshold, so that each bar is wholly right or wrong."""
    width = np.ptp(np.append(margins, 0)) / _BINS
    edges = width * np.arange(margins.min() // width - 1, margins.max() // width + 3)
    counts = BinCounts.of(margins, edges, sides.astype(np.int32), 2, weights).weight[:, 1:-1]
    side, at = np.nonzero(counts)
    heights = 100 * counts[side, at] / counts.sum(axis=1)[side]
    return pl.DataFrame(
        {"x": edges[at], "x2": edges[at + 1], "y": heights, "colour": np.array(names)[side]}
    )
