"""Points that lie outside their cloud, and what each does to the correlation."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl

from ogive.association.survey import FEWEST_ROWS, Overview
from ogive.association.variables import Variables
from ogive.engine.batch import Batch
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.pairwise import Pairwise, correlation

MOST_OUTLIERS = 100
_RATE = 0.05
_PAIR = np.array([[0, 1]])


@dataclass(frozen=True)
class _Furthest:
    """A mergeable summary: the least likely points, and how many there are in all."""

    frame: pl.DataFrame
    total: int

    @classmethod
    def of(cls, frame: pl.DataFrame, total: int) -> Self:
        return cls(frame.sort("excess", "row", descending=[True, False]).head(MOST_OUTLIERS), total)

    def merge(self, other: Self) -> Self:
        return self.of(pl.concat([self.frame, other.frame]), self.total + other.total)


def find_outliers(overview: Overview, also: Integers) -> tuple[pl.DataFrame, int]:
    """The table `row x y distance r_without change` of one pair, and how many outliers there are.

    An outlier lies further out, by Mahalanobis distance, than any point of a normal cloud would
    in 19 tables of 20 (Wilks, 1963). The rows numbered in `also` are listed regardless.
    """
    rows, variables, moments = overview.rows, overview.variables, overview.moments
    n = moments.n(rows.counted)[:, 0]
    with np.errstate(all="ignore"):
        limits = (n - 1) * (1 - (_RATE / n.sum()) ** (2 / (n - 3))) * (n - 1) / n
    limits = np.where(n >= FEWEST_ROWS, limits, np.inf)
    found = rows.fold(partial(_beyond, variables, moments, n, limits, also), variables.names)
    points = found.frame.sort("distance", "row", descending=[True, False])
    codes = points["code"].to_numpy()
    without = _without_each(overview, points) if points.height else np.empty(0)
    table = points.select(
        pl.col("row") + 1,
        pl.col("x") * variables.scale[0],
        pl.col("y") * variables.scale[1],
        "distance",
        r_without=without,
        change=moments.r[codes, 0] - without,
    )
    return rows.groups.attach(table.fill_nan(None), codes), found.total


@np.errstate(all="ignore")
def _beyond(
    variables: Variables, moments: Pairwise, n: Floats, limits: Floats, also: Integers, batch: Batch
) -> _Furthest:
    (x, y), g = variables.read(batch), batch.codes if batch.n_groups > 1 else 0
    scales = np.sqrt((moments.weight[:, 0] * (n - 1) / n)[:, None] / moments.squares[:, 0])
    means, r = moments.mean[:, 0], moments.r[:, 0]
    across = (x - means[g, 0]) * scales[g, 0]
    # On an exact line, what is left across it is only rounding.
    up = ((y - means[g, 1]) * scales[g, 1] - r[g] * across) / np.sqrt(np.maximum(1 - r * r, 1e-12))[
        g
    ]
    squares = across * across + up * up
    forced = np.isin(batch.row_numbers, also) if len(also) else np.zeros(len(batch), np.bool_)
    far = np.flatnonzero(((squares > limits[g]) | forced) & np.isfinite(squares))
    points = {
        "row": batch.row_numbers[far],
        "code": batch.codes[far],
        "x": x[far],
        "y": y[far],
        "weight": np.ones(len(far)) if batch.weights is None else batch.weights[far],
        "distance": np.sqrt(squares[far]),
        "excess": np.where(forced[far], np.inf, (squares[far] / limits[batch.codes[far]]).round(9)),
    }
    return _Furthest.of(pl.DataFrame(points), len(far))


def _without_each(overview: Overview, points: pl.DataFrame) -> Floats:
    """Each point's group's r without it, built up from the other rows to keep every digit."""
    variables = overview.variables
    numbers, codes, x, y, weights = (
        points[c].to_numpy() for c in ("row", "code", "x", "y", "weight")
    )
    rest = overview.rows.fold(partial(_without, variables, numbers), variables.names)
    dropped, other = np.nonzero((codes[:, None] == codes) & ~np.eye(len(codes), dtype=np.bool_))
    others = Pairwise.of(
        [x[other], y[other]], _PAIR, dropped.astype(np.int32), len(codes), weights[other]
    )
    return correlation(rest.cells.take(codes).merge(others.cells).scatter)


def _without(variables: Variables, numbers: Integers, batch: Batch) -> Pairwise:
    x, y = variables.read(batch)
    x = np.where(np.isin(batch.row_numbers, numbers), np.nan, x)
    return Pairwise.of([x, y], _PAIR, batch.codes, batch.n_groups, batch.weights)
