"""A bounded picture of any number of points: the points themselves, or a density and a sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.gathering import Extremes
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Floats

Locate = Callable[[Batch], pl.DataFrame]
"""Gives each row's `x` and `y` as floats, and perhaps a `colour`: labels as text, or numbers."""

_ACROSS = 60
_UP = 40


@dataclass(frozen=True)
class Cloud:
    """`points` has `x y` and perhaps `colour`: every row, or a sample if there are `cells`."""

    points: pl.DataFrame
    cells: pl.DataFrame | None = None
    """`x x2 y y2 count` for the cells of a grid that hold any weight."""

    @classmethod
    def of(cls, rows: Rows, locate: Locate, columns: Sequence[str], most_points: int) -> Self:
        """Place the rows by `locate`, which reads `columns`. Rows with no place are skipped."""
        return cls.over(rows, locate, columns, locate(rows.sample(columns, most_points)))

    @classmethod
    def over(cls, rows: Rows, locate: Locate, columns: Sequence[str], sample: pl.DataFrame) -> Self:
        """The same for a sample that is already placed, with a density if it is not every row."""
        points = sample.filter(pl.col("x").is_finite() & pl.col("y").is_finite())
        if rows.size <= sample.height:
            return cls(points)
        box = rows.fold(partial(_Box.around, locate), columns)
        if not np.isfinite(box.low).all():
            return cls(points)
        counts = rows.fold(partial(_count, locate, box), columns)
        across, up = np.divmod(np.flatnonzero(counts), _UP)
        x, y = box.edges(0, _ACROSS), box.edges(1, _UP)
        cells = {"x": x[across], "x2": x[across + 1], "y": y[up], "y2": y[up + 1]}
        return cls(points, pl.DataFrame(cells | {"count": counts[counts > 0]}))


class _Box(Extremes):
    @classmethod
    def around(cls, locate: Locate, batch: Batch) -> Self:
        x, y, _ = _placed(locate, batch)
        return cls(
            np.array([x.min(initial=np.inf), y.min(initial=np.inf)]),
            np.array([x.max(initial=-np.inf), y.max(initial=-np.inf)]),
        )

    def span(self, axis: int) -> float:
        return self.high[axis] - self.low[axis] or abs(self.low[axis]) or 1.0

    def edges(self, axis: int, cells: int) -> Floats:
        return self.low[axis] + self.span(axis) * np.linspace(0, 1, cells + 1)

    def cell(self, axis: int, cells: int, values: Floats) -> Floats:
        scaled = values - self.low[axis]
        scaled *= cells / self.span(axis)
        return np.minimum(np.floor(scaled, out=scaled), cells - 1, out=scaled)


def _placed(locate: Locate, batch: Batch) -> tuple[Floats, Floats, Floats | None]:
    places = locate(batch)
    x = places["x"].to_numpy()
    y = places["y"].to_numpy()
    weights = batch.weights
    if (placed := np.isfinite(x) & np.isfinite(y)).all():
        return x, y, weights
    return x[placed], y[placed], None if weights is None else weights[placed]


def _count(locate: Locate, box: _Box, batch: Batch) -> Floats:
    x, y, weights = _placed(locate, batch)
    cells = box.cell(0, _ACROSS, x) * _UP + box.cell(1, _UP, y)
    return np.bincount(cells.astype(np.intp), weights, _ACROSS * _UP).astype(np.float64)
