"""Clouds of points, of bounded size however many rows they stand for.

cloud = Cloud.of(rows, locate, columns, MOST_POINTS)   # or Cloud(frame) for a few points
axes = Axes("fitted", "residual")
spec = axes.view(*axes.cloud(cloud), axes.guide(y=0), axes.rings(outliers))
"""

from dataclasses import dataclass
from typing import Any

import polars as pl

from ogive.engine.clouds import Cloud
from ogive.results.charts import GREY, PALETTE, RED, Spec, label, mark, number, tooltips, view

_HEIGHT = 300
_OTHERS = "(others)"


@dataclass(frozen=True)
class Axes:
    """The titles that a chart's layers share. Every layer reads the fields `x` and `y`."""

    x: str | None
    y: str | None
    colour: str | None = None

    @property
    def position(self) -> Spec:
        return {"x": number("x", self.x), "y": number("y", self.y)}

    def view(self, *layers: Spec, **more: Any) -> Spec:
        return view(*layers, **({"height": _HEIGHT} | more))

    def cloud(self, cloud: Cloud, **style: Any) -> list[Spec]:
        """The points; or the density, under a sample of the points if they have colours."""
        if cloud.cells is None:
            return [self.points(cloud.points, **style)]
        if "colour" not in cloud.points.columns:
            return [self._density(cloud.cells, ["#bcd9ec", "#0072B2", "#00263d"], "rows")]
        beneath = self._density(cloud.cells, ["#e3e5e8", GREY], None)
        return [beneath, self.points(cloud.points, **style)]

    def points(self, points: pl.DataFrame, **style: Any) -> Spec:
        """Dots, coloured by the field `colour` if there is one."""
        titles = {"x": self.x or "x", "y": self.y or "y"}
        encoding = self.position
        if "colour" in points.columns:
            titles["colour"] = self.colour or "group"
            if points.schema["colour"].is_numeric():
                encoding["color"] = number("colour", self.colour, scale={"scheme": "viridis"})
            else:
                points = _few_labels(points)
                encoding["color"] = self.by_label
        crowded = points.height > 400
        look = {"size": 14 if crowded else 36, "opacity": 0.5 if crowded else 0.7} | style
        return mark("circle", encoding | {"tooltip": tooltips(**titles)}, points, **look)

    @property
    def by_label(self) -> Spec:
        """The colour channel for labels, for further layers that should match the points."""
        return label("colour", self.colour, sort="ascending", legend={"symbolOpacity": 1})

    def rings(self, points: pl.DataFrame) -> Spec:
        """Red rings around a few points. Every field of theirs shows in the tooltip."""
        titles = {name: name.replace("_", " ") for name in points.columns}
        tooltip = tooltips(**titles | {"x": self.x or "x", "y": self.y or "y"})
        encoding = self.position | {"tooltip": tooltip}
        return mark("point", encoding, points, color=RED, size=110, strokeWidth=1.6, opacity=1)

    def line(self, points: Any, **style: Any) -> Spec:
        return mark("line", self.position, points, **({"color": RED} | style))

    def guide(self, **at: float) -> Spec:
        """A dashed rule across the chart: `guide(x=mean)` or `guide(y=0)`."""
        encoding = {field: self.position[field] for field in at}
        return mark("rule", encoding, [at], color=GREY, strokeDash=[4, 3])

    def _density(self, cells: pl.DataFrame, colours: list[str], legend: str | None) -> Spec:
        # A logarithmic scale keeps a lone row visible beside a cell of thousands.
        shade = number("count", legend, scale={"type": "log", "range": colours})
        del shade["scale"]["zero"]
        encoding = self.position | {
            "x2": {"field": "x2"},
            "y2": {"field": "y2"},
            "fill": shade if legend else shade | {"legend": None},
            "tooltip": tooltips(count="rows"),
        }
        return mark("rect", encoding, cells)


def _few_labels(points: pl.DataFrame) -> pl.DataFrame:
    """Join the rarest labels, so that no colour stands for two."""
    labels = points["colour"].cast(pl.String).fill_null("(missing)")
    if labels.n_unique() > len(PALETTE):
        tally = labels.value_counts().sort("count", "colour", descending=[True, False])
        labels = labels.set(~labels.is_in(tally["colour"][: len(PALETTE) - 1].implode()), _OTHERS)
    return points.with_columns(labels)
