"""Where points lie in their cloud: in which quadrant, and whether far outside it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ogive.association.diagnostics.sample import FEWEST_ROWS
from ogive.association.overview import Overview
from ogive.association.variables import Variables
from ogive.engine.batch import Batch
from ogive.engine.gathering import numbers_of
from ogive.engine.sizing import batch_rows, copied
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.pairwise import MOST_CANCELLED, Pairwise, correlation
from ogive.summaries.quadrants import place_rows

MOST_OUTLIERS = 100
_RATE = 0.05
_TIE = 1e-12  # A value this close to a mean, in SDs, is on it: rounding must not pick its side.
_PAIR = np.array([[0, 1]])


class Placed(NamedTuple):
    total: int
    """How many outliers there are."""
    codes: Integers
    """The groups of those that are listed."""
    outliers: dict[str, Floats | Integers]
    """`row x y distance r_without change`, furthest first."""
    quadrants: Floats
    """Each group's weight below, on and above the mean: of x, then of y."""


@dataclass(frozen=True)
class _Furthest:
    """A mergeable summary: the least likely points, and how many there are in all."""

    points: Floats
    """Rows of their excess over the limit, squared distance, number, group, x, y and weight."""
    total: int

    @classmethod
    def of(cls, points: Floats, total: int) -> Self:
        return cls(points[:, np.lexsort((points[2], -points[0]))[:MOST_OUTLIERS]], total)

    def merge(self, other: Self) -> Self:
        return self.of(np.hstack([self.points, other.points]), self.total + other.total)


@np.errstate(all="ignore")
def place_points(overview: Overview, also: Integers) -> Placed:
    """Place the points of one pair. The rows numbered in `also` are listed regardless.

    An outlier lies further out, by Mahalanobis distance, than any point of a normal cloud would
    in 19 tables of 20 (Wilks, 1963).
    """
    rows, variables, moments = overview.rows, overview.variables, overview.moments
    n = moments.n(rows.counted)[:, 0]
    r = moments.r[:, 0]
    squares = moments.squares[:, 0].T
    limits = (n - 1) * (1 - (_RATE / n.sum()) ** (2 / (n - 3))) * (n - 1) / n
    sd = np.sqrt(squares / moments.weight[:, 0])
    x_scale, y_scale = np.sqrt((n - 1) / n) / sd
    across = np.sqrt(np.maximum(1 - r * r, 1e-12))  # Across an exact line there is only rounding.
    shapes = [*moments.mean[:, 0].T, *(_TIE * sd), x_scale, y_scale / across, r / across]
    clouds = np.array([*shapes, np.where(n >= FEWEST_ROWS, limits, np.inf)]).T.copy()
    build = partial(_place, variables, clouds, also)
    size = batch_rows(rows, len(variables), copied(rows, variables.names))
    found, quadrants = rows.fold(build, variables.names, batch_rows=size)
    points = found.points[1:, np.lexsort((found.points[2], -found.points[1]))]
    numbers, codes = points[1:3].astype(np.int64)
    without = (
        _without_each(overview, numbers, codes, points[3:5], points[5]) if len(codes) else r[:0]
    )
    x, y = points[3:5] * variables.scale[:, None]
    table = {"row": numbers + 1, "x": x, "y": y, "distance": np.sqrt(points[0])}
    table |= {"r_without": without, "change": r[codes] - without}
    return Placed(found.total, codes, table, quadrants)


@np.errstate(all="ignore")
def _place(
    variables: Variables, clouds: Floats, also: Integers, batch: Batch
) -> tuple[_Furthest, Floats]:
    (x, y) = variables.read(batch)
    weights = batch.weights
    grouped = batch.n_groups > 1
    forced = np.flatnonzero(np.isin(batch.row_numbers, also)) if len(also) else also
    quadrants = np.zeros(9 * len(clouds))
    far, squares = np.empty(len(batch), np.int64), np.empty(len(batch))
    codes = batch.codes if grouped else np.empty(0, np.int32)
    given = np.empty(0) if weights is None else weights
    awaited = np.append(forced, len(batch))
    count = place_rows(x, y, codes, given, clouds, awaited, quadrants, far, squares)
    far = far[:count]
    squares = squares[:count]
    codes = codes[far] if grouped else np.zeros(count, np.int32)
    excess = (squares / clouds[codes, -1]).round(9)
    if len(forced):
        excess[np.isin(far, forced)] = np.inf
    own = x[far], y[far], np.ones(count) if weights is None else weights[far]
    points = np.array([excess, squares, numbers_of(batch, far), codes, *own])
    return _Furthest.of(points, count), quadrants.reshape(-1, 3, 3)


def _without_each(
    overview: Overview, numbers: Integers, codes: Integers, points: Floats, weights: Floats
) -> Floats:
    """Each point's group's r without it."""
    own = overview.moments.cells.take(codes)
    variables = overview.variables
    gaps = (points.T - own.anchor) - own.offset
    spread = weights / (1 - weights / own.weight)
    left = own.scatter - (gaps * spread[:, None])[:, :, None] * gaps[:, None]
    kept = left.diagonal(0, 1, 2) > MOST_CANCELLED * own.scatter.diagonal(0, 1, 2)
    if kept.all() and (weights < own.weight / 2).all():
        return correlation(left)
    # Taking away so large a share would leave rounding, so it is built up from the other rows.
    rest = overview.rows.fold(partial(_without, variables, numbers), variables.names)
    dropped, other = np.nonzero((codes[:, None] == codes) & ~np.eye(len(codes), dtype=np.bool_))
    others = Pairwise.of(
        list(points[:, other]), _PAIR, dropped.astype(np.int32), len(codes), weights[other]
    )
    return correlation(rest.cells.take(codes).merge(others.cells).scatter)


def _without(variables: Variables, numbers: Integers, batch: Batch) -> Pairwise:
    x, y = variables.read(batch)
    x = np.where(np.isin(batch.row_numbers, numbers), np.nan, x)
    return Pairwise.of([x, y], _PAIR, batch.codes, batch.n_groups, batch.weights)
