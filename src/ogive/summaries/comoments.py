"""Means and centred cross-products of several columns, per group, over complete rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive import thresholds
from ogive.summaries.kernel import REORDER, Codes, Floats, Integers, kernel
from ogive.summaries.raw_memory import Bundle
from ogive.summaries.runs import Layout

_TILE = 512  # Rows multiplied at a time: a few columns of them stay in the first-level cache.
_BLOCK_VALUES = 2**20
_BLAS_GROUPS = 200
_BLAS_WIDTH = 256


def suits_blas(size: int, width: int, n_groups: int) -> bool:
    """BLAS spares small tables the compiling of a kernel, and is the quicker on very wide ones."""
    return n_groups <= _BLAS_GROUPS and (size <= thresholds.BLAS_ROWS or width > _BLAS_WIDTH)


def group_order(codes: Codes, n_groups: int) -> Integers:
    """The rows of each group in turn. NumPy sorts short integers by radix."""
    return np.argsort(codes.astype(np.min_scalar_type(n_groups)), kind="stable")


@dataclass(frozen=True)
class CoMoments:
    """A mergeable summary. The first axis of every field is the group.

    The mean is `anchor + offset`, as in `Moments`. A constant column's scatter is exactly 0.
    """

    rows: Floats
    weight: Floats
    anchor: Floats
    offset: Floats
    scatter: Floats

    @classmethod
    def empty(cls, n_groups: int, width: int) -> Self:
        counts, means = np.zeros((2, n_groups)), np.zeros((2, n_groups, width))
        return cls(counts[0], counts[1], means[0], means[1], np.zeros((n_groups, width, width)))

    @classmethod
    def of(cls, columns: Sequence[Floats], layout: Layout) -> Self:
        """Summarise the rows that are finite in every column."""
        if layout.slots is None:
            return cls.by_code(columns, None, len(layout.starts), layout.weights)
        order = np.argsort(layout.starts, kind="stable").astype(np.int32)
        codes = order.repeat((layout.ends - layout.starts)[order])[layout.slots]
        weights = None if layout.weights is None else layout.weights[layout.slots]
        return cls.by_code(columns, codes, len(order), weights)

    @classmethod
    def by_code(
        cls,
        columns: Sequence[Floats],
        codes: Codes | None = None,
        n_groups: int = 1,
        weights: Floats | None = None,
        ranges: Floats | None = None,
    ) -> Self:
        """The same from each row's group code, which spares making a layout.

        `ranges`, a row of lows and one of highs, is widened to hold the values where that spares
        reading them again, and is otherwise left alone. It means nothing if a row has a gap.
        """
        size, width = len(columns[0]), len(columns)
        summary = cls.empty(n_groups, width)
        if size == 0:
            return summary
        codes = None if n_groups == 1 else codes
        if suits_blas(size, width, n_groups):
            summary._fill_by_blas(columns, codes, weights)
            return summary
        bundle = Bundle.of(columns)
        # A block is sorted by group at once, and is long enough for its runs to vectorise.
        block = min(size, _TILE * n_groups, max(_BLOCK_VALUES // width, 32 * n_groups))
        _summarise(
            *(bundle.memory, bundle.origins, size, block),
            np.empty(0, np.int32) if codes is None else np.ascontiguousarray(codes, np.int32),
            np.empty(0) if weights is None else np.ascontiguousarray(weights, np.float64),
            *(summary.rows, summary.weight, summary.anchor, summary.offset, summary.scatter),
            np.empty((2, 0)) if ranges is None else ranges,
        )
        return summary

    @np.errstate(over="ignore", invalid="ignore")
    def _fill_by_blas(
        self, columns: Sequence[Floats], codes: Codes | None, weights: Floats | None
    ) -> None:
        order = None if codes is None else group_order(codes, len(self.rows))
        step = max(_BLOCK_VALUES // len(columns), 2048)
        for start in range(0, len(columns[0]), step):
            part = slice(start, start + step) if order is None else order[start : start + step]
            block = np.array([column[part] for column in columns], np.float64)
            if not np.isfinite(block).all():
                complete = np.isfinite(block).all(axis=0)
                block = block[:, complete]
                part = np.arange(len(columns[0]))[part][complete]
            sizes = np.array([block.shape[1]]) if codes is None else np.bincount(codes[part])
            if len(groups := sizes.nonzero()[0]):
                found = self._of_runs(
                    block, sizes[groups], None if weights is None else weights[part]
                )
                self.put(groups, self.take(groups).merge(found) if start else found)

    @classmethod
    def _of_runs(cls, block: Floats, sizes: Integers, weights: Floats | None) -> Self:
        """Of finite values in group order."""
        starts = sizes.cumsum() - sizes
        rows = sizes.astype(np.float64)
        weight = rows if weights is None else np.add.reduceat(weights, starts)
        shares = None if weights is None else weights / weight.repeat(sizes)

        def less(means: Floats) -> Floats:
            return block - (means.repeat(sizes, axis=1) if len(sizes) > 1 else means)

        def means(values: Floats) -> Floats:
            if shares is None:
                return np.add.reduceat(values, starts, axis=1) / weight
            return np.add.reduceat(values * shares, starts, axis=1)

        firsts = block.take(starts, axis=1)
        block = less(anchor := firsts + means(less(firsts)))
        block = less(offset := means(block))
        if weights is not None:
            block *= np.sqrt(weights)
        runs = (block[:, a : a + n] for a, n in zip(starts.tolist(), sizes.tolist(), strict=True))
        return cls(rows, weight, anchor.T, offset.T, np.array([run @ run.T for run in runs]))

    def merge(self, other: Self) -> Self:
        """Combine two disjoint samples (Chan, Golub and LeVeque, 1979)."""
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        anchor = np.where(self.rows[:, None] > 0, self.anchor, other.anchor)
        gap = (other.anchor - anchor) + (other.offset - self.offset)
        between = (gap * (self.weight * share)[:, None])[:, :, None] * gap[:, None, :]
        offset = self.offset + gap * share[:, None]
        scatter = self.scatter + other.scatter + between
        return type(self)(self.rows + other.rows, weight, anchor, offset, scatter)

    def take(self, groups: Integers | Sequence[int] | slice) -> Self:
        """These groups alone, in this order."""
        return type(self)(*(field[groups] for field in vars(self).values()))

    def put(self, groups: Integers | slice, found: Self) -> None:
        """Overwrite these groups, while a summary is being put together."""
        for name, field in vars(found).items():
            getattr(self, name)[groups] = field

    @property
    def mean(self) -> Floats:
        return np.where(self.rows[:, None] > 0, self.anchor + self.offset, np.nan)

    def n(self, counted: bool) -> Floats:
        """Observations: the total weight if weights are counts, otherwise the rows."""
        return self.weight if counted else self.rows

    @np.errstate(all="ignore")
    def covariance(self, ddof: float = 1, counted: bool = False) -> Floats:
        n = self.n(counted)
        divisor = np.where(n > ddof, (n - ddof) * (self.weight / n), np.nan)
        return self.scatter / divisor[:, None, None]


@kernel()
def _minus(value: float, centre: float) -> float:
    # Apart from its callers, so that their licence to reorder cannot split this subtraction.
    return value - centre


@kernel()
def _widened(values: Floats, low: float, high: float) -> tuple[float, float]:
    """A range seldom widens, and the check for that vectorises where a minimum does not."""
    outside = 0
    for at in range(values.size):
        outside += (values[at] < low) | (values[at] > high)
    for at in range(values.size if outside else 0):
        low = values[at] if values[at] < low else low
        high = values[at] if values[at] > high else high
    return low, high


@kernel(fastmath=REORDER)
def _take_roots(weights: Floats, roots: Floats) -> float:
    """Store the weights' square roots, and return the weights' sum."""
    total = 0.0
    for at in range(weights.size):
        total += weights[at]
        roots[at] = np.sqrt(weights[at])
    return total


@kernel(fastmath=REORDER)
def _total_about(values: Floats, centre: float, roots: Floats) -> float:
    """The weighted sum of deviations. `roots` are square roots of weights, or empty."""
    total = 0.0
    if roots.size:
        for at in range(values.size):
            total += _minus(values[at], centre) * roots[at] * roots[at]
    else:
        for at in range(values.size):
            total += _minus(values[at], centre)
    return total


@kernel(fastmath=REORDER)
def _centre(values: Floats, centre: float, roots: Floats, centred: Floats) -> float:
    """Store the deviations times the roots of their weights, and return their weighted sum."""
    total = 0.0
    if roots.size:
        for at in range(values.size):
            centred[at] = _minus(values[at], centre) * roots[at]
            total += centred[at] * roots[at]
    else:
        for at in range(values.size):
            centred[at] = _minus(values[at], centre)
            total += centred[at]
    return total


@kernel(fastmath=REORDER)
def _products(tile: Floats, size: int, i: int, j: int, sums: Floats) -> None:
    """Columns i..i+2 times j..j+3: twelve sums and their operands just fill the registers."""
    s00 = s01 = s02 = s03 = s10 = s11 = s12 = s13 = s20 = s21 = s22 = s23 = 0.0
    for at in range(size):
        a0, a1, a2 = tile[i, at], tile[i + 1, at], tile[i + 2, at]
        b = tile[j, at]
        s00, s10, s20 = s00 + a0 * b, s10 + a1 * b, s20 + a2 * b
        b = tile[j + 1, at]
        s01, s11, s21 = s01 + a0 * b, s11 + a1 * b, s21 + a2 * b
        b = tile[j + 2, at]
        s02, s12, s22 = s02 + a0 * b, s12 + a1 * b, s22 + a2 * b
        b = tile[j + 3, at]
        s03, s13, s23 = s03 + a0 * b, s13 + a1 * b, s23 + a2 * b
    sums[i, j], sums[i + 1, j], sums[i + 2, j] = s00, s10, s20
    sums[i, j + 1], sums[i + 1, j + 1], sums[i + 2, j + 1] = s01, s11, s21
    sums[i, j + 2], sums[i + 1, j + 2], sums[i + 2, j + 2] = s02, s12, s22
    sums[i, j + 3], sums[i + 1, j + 3], sums[i + 2, j + 3] = s03, s13, s23


@kernel()
def _fetch(memory: Floats, origins: Integers, start: int, size: int) -> float:
    """Touch each cache line of up to four columns: memory serves them faster together."""
    last = origins.size - 1
    total = 0.0
    a = origins[0]
    b = origins[min(1, last)]
    c = origins[min(2, last)]
    d = origins[last]
    for at in range(start, start + size, 8):
        near = memory[np.uint64(a + at)] + memory[np.uint64(b + at)]
        total += near + (memory[np.uint64(c + at)] + memory[np.uint64(d + at)])
    return total


@kernel()
def _centre_tile(
    memory: Floats,
    origins: Integers,
    start: int,
    size: int,
    weights: Floats,
    tile: Floats,
    means: Floats,
    ranges: Floats,
) -> float:
    """Fill `tile` and the anchors and offsets in `means`. Return the weight, or 0 at a gap."""
    roots = tile[-1, : weights.size]
    weight = _take_roots(weights, roots) if weights.size else float(size)
    for j in range(origins.size):
        if j % 4 == 0:  # The sum is stored, in scratch, only so that the reads are made.
            means[2, 0] = _fetch(memory, origins[j : j + 4], start, size)
        values = memory[origins[j] + start : origins[j] + start + size]
        if ranges.size:
            ranges[0, j], ranges[1, j] = _widened(values, ranges[0, j], ranges[1, j])
        centre = values[0] + _total_about(values, values[0], roots) / weight
        if not abs(centre) < np.inf:
            return 0.0
        means[0, j] = centre
        means[1, j] = _centre(values, centre, roots, tile[j]) / weight
    return weight


@kernel()
def _sort_block(
    memory: Floats, origins: Integers, start: int, slots: Integers, block: Floats
) -> None:
    for j in range(origins.size):
        values = memory[origins[j] + start : origins[j] + start + slots.size]
        column = block[j]
        for at in range(slots.size):
            column[np.uint64(slots[at])] = values[at]


@kernel()
def _drop_gaps(block: Floats, start: int, size: int, weights: Floats, kept: Integers) -> int:
    """Move the complete rows of a stretch to its front, and count them."""
    for at in range(size):
        kept[at] = 1
    for j in range(len(block)):
        column = block[j, start : start + size]
        for at in range(size):
            kept[at] &= abs(column[at]) < np.inf
    count = 0
    for at in range(size):
        complete = kept[at]
        kept[count] = at
        count += complete
    for j in range(len(block) + (weights.size > 0)):
        column = block[j, start : start + size] if j < len(block) else weights
        for at in range(count):
            column[at] = column[np.uint64(kept[at])]
    return count


@kernel()
def _add_tile(
    tile: Floats,
    size: int,
    weight: float,
    means: Floats,
    sums: Floats,
    earlier: float,
    anchor: Floats,
    offset: Floats,
    scatter: Floats,
) -> None:
    """Merge a centred tile into the lower triangle of a group whose weight is `earlier`."""
    width = anchor.size
    share = weight / (earlier + weight)
    for j in range(0, width, 4):  # The four stay in the first-level cache as the threes pass.
        for i in range(j - j % 3, width, 3):
            _products(tile, size, i, j, sums)
    shift, gap = means[1], means[2]
    for i in range(width):
        gap[i] = (means[0, i] - anchor[i]) + (shift[i] - offset[i]) if earlier else 0.0
        if weight > earlier:  # Step from the heavier side, as `Moments` does.
            anchor[i] = means[0, i]
            offset[i] = shift[i] - gap[i] * (earlier / (earlier + weight))
        else:
            offset[i] += gap[i] * share
        within = shift[i] * weight
        between = gap[i] * earlier * share
        for j in range(i + 1):
            scatter[i, j] += (sums[i, j] - within * shift[j]) + between * gap[j]


@kernel()
def _assign(codes: Codes, stops: Integers, slots: Integers) -> None:
    """A counting sort: each row's slot, and where each group's run stops."""
    for group in range(stops.size):
        stops[group] = 0
    for at in range(codes.size):
        code = np.uint32(codes[at])
        slots[at] = stops[code]
        stops[code] += 1
    for group in range(1, stops.size):
        stops[group] += stops[group - 1]
    for at in range(codes.size):
        if codes[at]:
            slots[at] += stops[np.uint32(codes[at] - 1)]


@kernel(
    writes=("rows", "weight", "anchor", "offset", "scatter", "ranges"),
    work=lambda memory, origins, size, *_: size * (origins.size + 2) ** 2,
)
def _summarise(
    memory: Floats,
    origins: Integers,
    size: int,
    block_rows: int,
    codes: Codes,
    weights: Floats,
    rows: Floats,
    weight: Floats,
    anchor: Floats,
    offset: Floats,
    scatter: Floats,
    ranges: Floats,
) -> None:
    """Empty `codes` mean one group, and empty `weights` equal ones."""
    width = origins.size
    # Odd strides keep the columns from competing for the same cache lines.
    tile = np.zeros((width + 3, _TILE + 8))
    block = np.empty((width, block_rows + 8))
    sums, means = np.empty((width + 3, width + 3)), np.empty((3, width))
    flat = np.ravel(block)
    places = np.arange(width)
    for column in range(width):
        places[column] *= block_rows + 8
    sorted_weights = np.empty(block_rows if weights.size else 0)
    slots = np.arange(block_rows)
    kept = np.empty(_TILE, np.int64)
    stops = np.empty(rows.size, np.int64)
    for first in range(0, size, block_rows):
        height = stops[0] = min(block_rows, size - first)
        if codes.size:
            _assign(codes[first : first + height], stops, slots)
            _sort_block(memory, origins, first, slots[:height], block)
        for at in range(height if weights.size else 0):
            sorted_weights[slots[at]] = weights[first + at]
        for group in range(rows.size):
            for start in range(stops[group - 1] if group else 0, stops[group], _TILE):
                count = min(_TILE, stops[group] - start)
                part = sorted_weights[start : start + count]
                if codes.size:
                    found = _centre_tile(flat, places, start, count, part, tile, means, ranges)
                else:
                    found = _centre_tile(memory, origins, first, count, part, tile, means, ranges)
                    if not found:
                        _sort_block(memory, origins, first, slots[:height], block)
                if not found:
                    count = _drop_gaps(block, start, count, part, kept)
                    if count == 0:
                        continue
                    part = part[:count]
                    found = _centre_tile(flat, places, start, count, part, tile, means, ranges)
                    found = found if found else np.nan  # The values overflow.
                own = anchor[group], offset[group], scatter[group]
                _add_tile(tile, count, found, means, sums, weight[group], *own)
                rows[group] += count
                weight[group] += found
    for group in range(rows.size):
        for i in range(width):
            scatter[group, i, i] = max(scatter[group, i, i], 0.0)
            for j in range(i):
                scatter[group, j, i] = scatter[group, i, j]
