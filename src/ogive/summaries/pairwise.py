"""Co-moments of pairs of columns, each pair over the rows that have both values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive import thresholds
from ogive.caching import cached_property
from ogive.summaries.comoments import CoMoments, group_order
from ogive.summaries.kernel import Codes, Flags, Floats, Integers, kernel

_BLOCK_VALUES = 2**17
MOST_CANCELLED = 1e-3  # A sum smaller than this share of its terms is redone from the rows.
_PRODUCTS_PER_PAIR = 200  # Entries of a matrix product that cost as much as one pair on its own.
_GLANCE = 256


def all_pairs(width: int) -> Integers:
    """Each pair of positions once, in column order: an array of shape (pairs, 2)."""
    return np.argwhere(np.arange(width)[:, None] < np.arange(width))


@dataclass(frozen=True)
class Pairwise:
    """A mergeable summary. Statistics have the shape (groups, pairs), then 2 if per column."""

    cells: CoMoments
    """Two columns wide, with an entry for each pair of the first group, then of the next."""
    shape: tuple[int, int]

    @classmethod
    def of(
        cls,
        columns: Sequence[Floats],
        pairs: Integers,
        codes: Codes | None = None,
        n_groups: int = 1,
        weights: Floats | None = None,
        ranges: Floats | None = None,
    ) -> Self:
        """Summarise each pair of positions in `pairs` over the rows where both are finite.

        `ranges` may be widened on the way: see `CoMoments.by_code`.
        """
        if len(columns) == 2 and pairs.tolist() == [[0, 1]]:
            return cls(CoMoments.by_code(columns, codes, n_groups, weights, ranges), (n_groups, 1))
        together = len(pairs) > 1 and len(columns) ** 2 < _PRODUCTS_PER_PAIR * len(pairs)
        if together and np.isfinite([column[:_GLANCE] for column in columns]).all():
            complete = CoMoments.by_code(columns, codes, n_groups, weights, ranges)
            if complete.rows.sum() == len(columns[0]):
                return cls.picked(complete, pairs)
        summary = cls.empty(n_groups, len(pairs))
        if together and n_groups <= 2 * len(pairs):
            summary._fill_around_gaps(columns, pairs, codes, weights)
            return summary
        for at, (i, j) in enumerate(pairs):
            alone = CoMoments.by_code([columns[i], columns[j]], codes, n_groups, weights)
            summary.cells.put(slice(at, None, len(pairs)), alone)
        return summary

    @classmethod
    def empty(cls, n_groups: int, n_pairs: int) -> Self:
        return cls(CoMoments.empty(n_groups * n_pairs, 2), (n_groups, n_pairs))

    @classmethod
    def picked(cls, complete: CoMoments, pairs: Integers) -> Self:
        """These pairs from the co-moments of columns that share their rows."""
        cells = CoMoments(
            complete.rows.repeat(len(pairs)),
            complete.weight.repeat(len(pairs)),
            complete.anchor[:, pairs].reshape(-1, 2),
            complete.offset[:, pairs].reshape(-1, 2),
            complete.scatter[:, pairs[:, :, None], pairs[:, None, :]].reshape(-1, 2, 2),
        )
        return cls(cells, (len(complete.rows), len(pairs)))

    @np.errstate(over="ignore", invalid="ignore")
    def merge(self, other: Self) -> Self:
        return type(self)(self.cells.merge(other.cells), self.shape)

    def place(self, places: Integers, part: Self) -> None:
        """Overwrite the pairs at these places, while a summary is being put together."""
        groups = np.arange(self.shape[0])[:, None] * self.shape[1]
        self.cells.put((groups + places).ravel(), part.cells)

    def n(self, counted: bool) -> Floats:
        return self.cells.n(counted).reshape(self.shape)

    @property
    def weight(self) -> Floats:
        return self.cells.weight.reshape(self.shape)

    @property
    def mean(self) -> Floats:
        return self.cells.mean.reshape(*self.shape, 2)

    @property
    def relative_mean(self) -> Floats:
        """Each group's mean less one near the heaviest group's, without rounding either."""
        anchor = self.cells.anchor.reshape(*self.shape, 2)
        origin = anchor[self.weight.argmax(axis=0), np.arange(self.shape[1])]
        return (anchor - origin) + self.cells.offset.reshape(anchor.shape)

    @property
    def scatter(self) -> Floats:
        return self.cells.scatter.reshape(*self.shape, 2, 2)

    @property
    def squares(self) -> Floats:
        return np.diagonal(self.scatter, axis1=-2, axis2=-1)

    @cached_property
    def r(self) -> Floats:
        return correlation(self.scatter)

    def covariance(self, ddof: float, counted: bool) -> Floats:
        return self.cells.covariance(ddof, counted)[:, 0, 1].reshape(self.shape)

    def _fill_around_gaps(
        self,
        columns: Sequence[Floats],
        pairs: Integers,
        codes: Codes | None,
        weights: Floats | None,
    ) -> None:
        runs: list[slice | Integers] = [slice(None)]
        if codes is not None and self.shape[0] > 1:
            order = group_order(codes, self.shape[0])
            runs = [*np.split(order, np.cumsum(np.bincount(codes))[:-1])]
        for group, run in enumerate(runs):
            values = [column[run] for column in columns]
            first = group * len(pairs)
            if not len(values[0]):
                continue
            run_weights = None if weights is None else weights[run]
            cells, doubtful = _around_gaps(values, pairs, run_weights)
            self.cells.put(slice(first, first + len(pairs)), cells)
            for at in np.flatnonzero(doubtful):
                alone = CoMoments.by_code([values[i] for i in pairs[at]], None, 1, run_weights)
                self.cells.put(slice(first + at, first + at + 1), alone)


@np.errstate(all="ignore")
def correlation(scatter: Floats) -> Floats:
    """Pearson's r from 2 x 2 matrices of centred products; NaN where a column is constant."""
    xx, xy, yy = scatter[..., 0, 0], scatter[..., 0, 1], scatter[..., 1, 1]
    # One root of a product makes r exactly 1 for equal columns; the scaling stops it overflowing.
    (x, x_power), (y, y_power) = np.frexp(xx), np.frexp(yy)
    half, odd = np.divmod(x_power + y_power, 2)
    r = np.ldexp(xy, -half) / np.sqrt(np.ldexp(x * y, odd))
    return np.where((xx > 0) & (yy > 0), np.minimum(np.maximum(r, -1), 1), np.nan)


@np.errstate(all="ignore")
def _around_gaps(
    columns: list[Floats], pairs: Integers, weights: Floats | None
) -> tuple[CoMoments, Flags]:
    """One group's pairs, and which of them lost digits.

    With gaps set to a column's centre, one product gives every pair's cross-products. A pair's
    other sums are the whole column's less those over the other column's gaps.
    """
    centres = _centres(columns)
    width = len(columns)
    products, totals = np.zeros((width, width)), np.zeros((4, width))
    lost = np.zeros((4, width, width))
    # An odd multiple of 8 keeps a row's values from competing for the same cache lines.
    step = max(_BLOCK_VALUES // width // 16, 128) * 16 + 8
    size = len(columns[0])
    centre = (
        _centre_by_rows if size * width >= thresholds.PAIRWISE_KERNEL_STEPS else _centre_by_products
    )
    for start in range(0, size, step):
        block = np.array([column[start : start + step] for column in columns])
        part = np.ones(block.shape[1]) if weights is None else weights[start : start + step]
        centre(block, centres, part, lost)
        totals[:2] += [[len(part)], [part.sum()]]
        totals[2] += block @ part
        products += (block if weights is None else block * part) @ block.T
    totals[3] = np.diagonal(products)
    totals[:2] -= np.diagonal(lost[:2], axis1=1, axis2=2)
    own = pairs
    other = pairs[:, ::-1]
    lost[:2] = np.diagonal(lost[:2], axis1=1, axis2=2)[:, :, None] - lost[:2]
    rows, weight, first, second = totals[:, own] - lost[:, other, own]
    offset = np.where(rows > 0, first / weight, 0.0)
    scatter = np.empty((len(pairs), 2, 2))
    scatter[:, [0, 1], [0, 1]] = squares = second - offset * first
    scatter[:, 0, 1] = scatter[:, 1, 0] = products[*pairs.T] - offset[:, 0] * first[:, 1]
    sure = squares >= MOST_CANCELLED * totals[3, own]
    if weights is not None:
        sure &= weight >= MOST_CANCELLED * weights.sum()
    shared = rows[:, 0] > 0
    scatter[~shared] = 0.0
    cells = CoMoments(rows[:, 0], weight[:, 0] * shared, centres[own], offset, scatter)
    return cells, shared & ~sure.all(axis=1)


def _centres(columns: list[Floats]) -> Floats:
    """A middling value of each column. Being one of its values, it leaves a constant all zeros."""
    stride = max(len(columns[0]) // 64, 1)
    picks = np.array([column[::stride] for column in columns])
    finite = np.isfinite(picks)
    ordered = np.sort(np.where(finite, picks, np.inf), axis=1)
    centres = ordered[np.arange(len(columns)), finite.sum(axis=1) // 2]
    for at in np.flatnonzero(np.isinf(centres)):
        centres[at] = next(iter(columns[at][np.isfinite(columns[at])]), 0.0)
    return centres


def _centre_by_products(block: Floats, centres: Floats, weights: Floats, lost: Floats) -> None:
    """Centre a block with 0 in its gaps, and add to `lost[:, j, i]` the sums over j's gaps.

    They are the rows and the weight where column i has a gap too, and its values and squares.
    """
    block -= centres[:, None]
    gaps = ~np.isfinite(block)
    np.putmask(block, gaps, 0.0)
    gappy = np.flatnonzero(gaps.any(axis=1))
    mask = gaps[gappy].astype(np.float64)
    weighted = mask * weights
    both = np.ix_(gappy, gappy)
    lost[0][both] += mask @ mask.T
    lost[1][both] += weighted @ mask.T
    lost[2, gappy] += weighted @ block.T
    lost[3, gappy] += weighted @ (block * block).T


@kernel(writes=("block", "lost"), work=lambda *_: thresholds.PAIRWISE_KERNEL_STEPS)
def _centre_by_rows(block: Floats, centres: Floats, weights: Floats, lost: Floats) -> None:
    """The same, at a cost that follows the number of gaps and not of cells."""
    width = len(block)
    row, missing = np.empty(width), np.empty(width + 1, np.uint32)
    for at in range(weights.size):
        count = 0
        weight = weights[at]
        for i in range(width):
            deviation = block[i, at] - centres[i]
            present = abs(deviation) < np.inf
            row[i] = block[i, at] = deviation if present else 0.0
            missing[np.uint32(count)] = i
            count += not present
        for k in range(count):
            j = missing[k]
            for other in range(count):
                lost[0, j, missing[other]] += 1.0
                lost[1, j, missing[other]] += weight
            firsts, seconds = lost[2, j], lost[3, j]
            for i in range(width):
                term = weight * row[i]
                firsts[i] += term
                seconds[i] += term * row[i]


@np.errstate(all="ignore")
def linearised_squares(
    summary: Pairwise,
    columns: Sequence[Floats],
    pairs: Integers,
    codes: Codes,
    weights: Floats,
) -> Floats:
    """Sums of squares and of fourth powers of each row's weighted influence on r.

    The first estimates the variance of r, and the second says how well.
    """
    scales = np.sqrt(summary.weight[..., None] / summary.squares)
    anchors, offsets = (
        field.reshape(scales.shape) for field in (summary.cells.anchor, summary.cells.offset)
    )
    sums = np.zeros((2, *summary.shape))
    _add_influences(
        *(np.array(columns), pairs, codes, weights),
        *(anchors, offsets, scales, summary.r, 1 / summary.weight, sums),
    )
    return sums


@kernel(writes=("sums",), work=lambda values, pairs, *_: values.shape[1] * len(pairs))
def _add_influences(
    values: Floats,
    pairs: Integers,
    codes: Codes,
    weights: Floats,
    anchors: Floats,
    offsets: Floats,
    scales: Floats,
    r: Floats,
    shares: Floats,
    sums: Floats,
) -> None:
    for pair in range(len(pairs)):
        xs, ys = values[pairs[pair, 0]], values[pairs[pair, 1]]
        for at in range(codes.size):
            g = np.uint32(codes[at])
            x = (xs[at] - anchors[g, pair, 0] - offsets[g, pair, 0]) * scales[g, pair, 0]
            y = (ys[at] - anchors[g, pair, 1] - offsets[g, pair, 1]) * scales[g, pair, 1]
            influence = (x * y - 0.5 * r[g, pair] * (x * x + y * y)) * weights[at] * shares[g, pair]
            square = influence * influence if abs(influence) < np.inf else 0.0
            sums[0, g, pair] += square
            sums[1, g, pair] += square * square
