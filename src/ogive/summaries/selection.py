"""Exact order statistics without sorting or holding a whole column.

A sample shows roughly where the wanted ranks lie (Floyd and Rivest, 1975). The next pass keeps the
values near them and reduces each span in between to its weight and mean. That reads like a sorted
column for as long as every wanted rank falls on a kept value; where one does not, or too many
values were near to keep them all, the same step runs again on what is now known.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import REORDER, Codes, Floats, Integers, kernel
from ogive.summaries.ordered import TIE_TOLERANCE, Ordered
from ogive.summaries.runs import Layout, Runs

_CHUNK = 1024
_RISK = 0.02  # At most this often does a rank escape its bracket, which costs another pass.


@dataclass(frozen=True)
class QuantileRequest:
    """Shares of the way through each group, and a number of values in from each end."""

    shares: tuple[float, ...] = ()
    from_ends: int | None = None
    means: bool = False
    """Whether means between the positions will be read, as a trimmed mean does."""

    def positions(self, weight: Floats) -> Floats:
        positions = np.outer(weight, self.shares)
        if self.from_ends is not None:
            cut = np.minimum(self.from_ends, weight)
            positions = np.column_stack([positions, cut, weight - cut])
        return np.sort(positions, axis=1)


@dataclass(frozen=True)
class Spans:
    """Per group, rising and disjoint closed ranges of values that need not be kept."""

    lows: Floats
    highs: Floats

    @classmethod
    def none(cls, n_groups: int) -> Self:
        return cls(np.empty((n_groups, 0)), np.empty((n_groups, 0)))


@dataclass(frozen=True)
class Kept:
    values: Floats
    weights: Floats | None
    codes: Codes | None


@dataclass(frozen=True)
class SelectionSummary:
    """A mergeable summary: each span's weight and sum, and one in `stride` of the other values."""

    totals: Floats
    kept: tuple[Kept, ...]
    rows: Integers
    """How many values fell in spans."""

    @classmethod
    def of(cls, runs: Runs, spans: Spans, means: bool, stride: int, seed: int) -> Self:
        n_groups = len(runs.starts)
        totals = np.zeros((*spans.lows.shape, 2))
        rows, sizes = np.zeros(n_groups, np.int64), np.zeros(n_groups, np.int64)
        values = np.empty(len(runs.values) + 1)
        weights = np.empty(0 if runs.weights is None else len(values))
        _select(
            *(runs.values, runs.weights, runs.starts, runs.stops, spans.lows, spans.highs, means),
            *(totals, rows, sizes, values, weights),
        )
        size = int(sizes.sum())
        picks = slice(size) if stride == 1 else spread_picks(size, stride, seed)
        narrow = np.min_scalar_type(n_groups)
        kept = Kept(
            values[picks].copy(),
            None if runs.weights is None else weights[picks].copy(),
            None if n_groups == 1 else np.repeat(np.arange(n_groups, dtype=narrow), sizes)[picks],
        )
        return cls(totals, (kept,), rows)

    @classmethod
    def sampled(cls, kept: Kept, n_groups: int) -> Self:
        """A first look: a sample, with nothing counted."""
        return cls(np.zeros((n_groups, 0, 2)), (kept,), np.zeros(n_groups, np.int64))

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.totals + other.totals,
            self.kept + other.kept,
            self.rows + other.rows,
        )

    def partial_order(self, spans: Spans, stride: int, relative: bool) -> "PartialOrder":
        values = np.concatenate([part.values for part in self.kept])
        weights = _joined([part.weights for part in self.kept])
        codes = _joined([part.codes for part in self.kept])
        layout = Layout.of(len(values), codes, len(self.rows), weights, padded=True)
        kept = Ordered.of(layout.runs(values), layout, spare=True)
        del values, weights, codes, layout
        size = len(kept.values) + spans.lows.size
        values, weights, span_of = np.empty(size), np.empty(size), np.empty(size, np.int16)
        stops, squares = _splice(
            *(kept.values, kept.weights, kept.starts, kept.stops, float(stride)),
            *(spans.lows, spans.highs, self.totals),
            *(values, weights),
            span_of,
        )
        starts = np.concatenate([[0], stops[:-1]])
        ordered = Ordered(values, weights, starts, stops, relative, kept.infinite)
        return PartialOrder(
            ordered,
            self.rows + kept.stops - kept.starts,
            span_of,
            spans,
            stride,
            squares,
            kept.weights is not None,
        )


@dataclass(frozen=True)
class PartialOrder:
    """Kept values and spans in one order. `span_of` is -1 at entries that are single values."""

    ordered: Ordered
    rows: Integers
    span_of: NDArray[np.int16]
    spans: Spans
    stride: int
    squared_shares: Floats
    weighted: bool

    def settles(self, wanted: QuantileRequest) -> bool:
        """Whether statistics read at the wanted positions are exact."""
        if self.stride > 1:
            return False
        positions = wanted.positions(self.ordered.weight)
        slack = self._slack()
        filled = self.ordered.stops > self.ordered.starts
        first = self.ordered.locate(positions - slack)[filled].ravel()
        last = self.ordered.locate(positions + slack)[filled].ravel()
        entries = np.minimum(
            first[:, None] + np.arange((last - first).max(initial=0) + 1), last[:, None]
        )
        return bool((self.span_of[entries] < 0).all())

    def _slack(self) -> Floats:
        """How far from its nominal position any quantile method looks."""
        weight = self.ordered.weight[:, None]
        return weight * 2 * TIE_TOLERANCE if self.ordered.relative else np.full_like(weight, 2)

    @np.errstate(all="ignore")
    def narrowed(self, wanted: QuantileRequest) -> tuple[Spans, Floats]:
        """The spans for the next pass, and the share of each group that it is likely to keep."""
        weight = self.ordered.weight[:, None]
        positions = wanted.positions(self.ordered.weight)
        margin = self._slack() + self._sampling_margin(positions)
        lows, low_tied, low_extra = self._bracket_end(positions - margin, upper=False)
        highs, high_tied, high_extra = self._bracket_end(positions + margin, upper=True)
        before = np.column_stack([np.full(len(weight), -np.inf), highs])
        after = np.column_stack([lows, np.full(len(weight), np.inf)])
        # Each bracket gives three spans: the gap below it, and each end that is a tied value.
        spans = Spans(*np.empty((2, len(weight), 3 * lows.shape[1] + 1)))
        spans.lows[:, ::3] = np.nextafter(before, np.inf)
        spans.highs[:, ::3] = np.nextafter(after, -np.inf)
        spans.lows[:, ::3][before == np.inf] = np.nan
        spans.lows[:, ::3][after == -np.inf] = np.nan
        low_tied &= lows > before[:, :-1]
        high_tied &= (highs > before[:, :-1]) & ((highs > lows) | ~low_tied)
        for bounds in (spans.lows, spans.highs):
            bounds[:, 1::3] = np.where(low_tied, lows, np.nan)
            bounds[:, 2::3] = np.where(high_tied, highs, np.nan)
        share = (2 * margin + low_extra + high_extra).sum(axis=1) / weight[:, 0]
        return spans, np.fmin(share, 1)

    def _sampling_margin(self, positions: Floats) -> Floats:
        weight = self.ordered.weight[:, None]
        if self.stride == 1:
            return np.zeros_like(positions)
        error = np.sqrt(self.squared_shares)[:, None]
        z = np.sqrt(2 * np.log(max(positions.size / _RISK, 1)))
        if self.spans.lows.size:
            # Without weights the kept values' total is known, which at least halves the error.
            error = error if self.weighted else error / 2
            return np.broadcast_to(z * error * weight, positions.shape)
        p = np.nan_to_num(positions / weight)
        return z * error * (np.sqrt(p * (1 - p)) + error) * weight

    def _bracket_end(
        self, positions: Floats, upper: bool
    ) -> tuple[Floats, NDArray[np.bool_], Floats]:
        """The value that ends each bracket, whether it is tied, and any span's weight taken in."""
        ordered = self.ordered
        # Brackets must rise with their positions, whatever their margins.
        if upper:
            positions = np.maximum.accumulate(positions, axis=1)
        else:
            positions = np.minimum.accumulate(positions[:, ::-1], axis=1)[:, ::-1].copy()
        outside = (positions <= 0) | (positions >= ordered.weight[:, None])
        ends = np.full(positions.shape, np.inf if upper else -np.inf)
        tied, extra = np.zeros(positions.shape, bool), np.zeros(positions.shape)
        groups, _ = inside = np.nonzero(~outside)
        entries = ordered.locate(positions)[inside]
        values, span = ordered.values[entries], self.span_of[entries]
        previous = np.maximum(entries - 1, 0)
        following = np.minimum(entries + 1, ordered.stops[groups] - 1)
        repeated = (ordered.values[previous] == values) | (ordered.values[following] == values)
        within = span >= 0
        bounds = self.spans.highs if upper else self.spans.lows
        values[within] = bounds[groups[within], span[within]]
        ends[inside] = values
        tied[inside] = (repeated | (span == _TIED)) & ~within
        if ordered.weights is not None:
            extra[inside] = np.where(within, ordered.weights[entries], 0)
        return ends, tied, extra


_SINGLE = -1
_TIED = -2


def spread_picks(size: int, stride: int, seed: int) -> Integers:
    """One random position in each stretch of `stride`, so no period in the data can bias it."""
    firsts = np.arange(0, size, stride)
    picks = firsts + np.random.default_rng(seed).integers(stride, size=len(firsts))
    return picks[picks < size]


def _joined(parts: list[Any]) -> NDArray[Any] | None:
    present = [part for part in parts if part is not None]
    return np.concatenate(present) if present else None


@kernel()
def _origin(low: float, high: float) -> float:
    """The point that a span's values are summed about: its end nearer to zero, or zero."""
    return min(max(0.0, low), high)


@kernel()
def _unmark_four(
    values: Floats, bounds: Floats, first: bool, keep: Integers
) -> tuple[int, int, int, int]:
    """Count and unmark the values in four spans at once, which reads each value only once."""
    low0, high0, low1, high1 = bounds[0], bounds[1], bounds[2], bounds[3]
    low2, high2, low3, high3 = bounds[4], bounds[5], bounds[6], bounds[7]
    count0 = count1 = count2 = count3 = 0
    for at in range(values.size):
        x = values[at]
        in0, in1 = int((x >= low0) & (x <= high0)), int((x >= low1) & (x <= high1))
        in2, in3 = int((x >= low2) & (x <= high2)), int((x >= low3) & (x <= high3))
        count0, count1, count2, count3 = count0 + in0, count1 + in1, count2 + in2, count3 + in3
        keep[at] = (int(x == x) if first else keep[at]) - (in0 + in1 + in2 + in3)
    return count0, count1, count2, count3


@kernel(fastmath=REORDER)
def _span_weight(values: Floats, weights: Floats, low: float, high: float) -> float:
    weight = 0.0
    for at in range(values.size):
        weight += weights[at] * ((values[at] >= low) & (values[at] <= high))
    return weight


@kernel()
def _inside(value: float, low: float, high: float, origin: float) -> float:
    # Apart from its caller, whose licence to reorder must not split this subtraction.
    deviation = value - origin
    return deviation if (value >= low) & (value <= high) else 0.0


@kernel(fastmath=REORDER)
def _span_sum(values: Floats, weights: Floats | None, low: float, high: float) -> float:
    """The sum of the values in a span, about its origin."""
    origin = _origin(low, high)
    total = 0.0
    for at in range(values.size):
        deviation = _inside(values[at], low, high, origin)
        total += deviation if weights is None else deviation * weights[at]
    return total


@kernel()
def _append_marked(source: Floats, keep: Integers, kept: Floats, filled: int) -> int:
    for at in range(source.size):
        kept[np.uint64(filled)] = source[at]
        filled += keep[at]
    return filled


@kernel()
def _part(weights: Floats | None, start: int, stop: int) -> Floats | None:
    if weights is None:
        return None
    return weights[start:stop]


@kernel(writes=("totals", "rows", "sizes", "kept_values", "kept_weights"))
def _select(
    values: Floats,
    weights: Floats | None,
    starts: Integers,
    stops: Integers,
    lows: Floats,
    highs: Floats,
    means: bool,
    totals: Floats,
    rows: Integers,
    sizes: Integers,
    kept_values: Floats,
    kept_weights: Floats,
) -> None:
    keep = np.empty(_CHUNK, np.int64)
    bounds, spans = np.empty(2 * lows.shape[1] + 8), np.empty(lows.shape[1], np.int64)
    filled = 0
    for group in range(starts.size):
        first = filled
        used = 0
        bounds[:] = np.nan
        for span in range(lows.shape[1]):
            if lows[group, span] <= highs[group, span]:
                bounds[2 * used] = lows[group, span]
                bounds[2 * used + 1] = highs[group, span]
                spans[used] = span
                used += 1
        for start in range(starts[group], stops[group], _CHUNK):
            stop = min(start + _CHUNK, stops[group])
            chunk = values[start:stop]
            chunk_weights = _part(weights, start, stop)
            for four in range(0, max(used, 1), 4):
                counts = _unmark_four(chunk, bounds[2 * four :], four == 0, keep)
                for at in range(four, min(four + 4, used)):
                    count = counts[at - four]
                    low = bounds[2 * at]
                    high = bounds[2 * at + 1]
                    rows[group] += count
                    if weights is None:
                        totals[group, spans[at], 0] += count
                    elif count:
                        totals[group, spans[at], 0] += _span_weight(
                            chunk, weights[start:], low, high
                        )
                    if means and count and low < high:
                        totals[group, spans[at], 1] += _span_sum(chunk, chunk_weights, low, high)
            if weights is not None:
                _append_marked(weights[start:stop], keep, kept_weights, filled)
            filled = _append_marked(chunk, keep, kept_values, filled)
        sizes[group] = filled - first


@kernel(writes=("out_values", "out_weights", "span_of"))
def _splice(
    values: Floats,
    weights: Floats | None,
    starts: Integers,
    stops: Integers,
    stride: float,
    lows: Floats,
    highs: Floats,
    totals: Floats,
    out_values: Floats,
    out_weights: Floats,
    span_of: NDArray[np.int16],
) -> tuple[Integers, Floats]:
    """Interleave sorted values and spans. Also sum the values' squared shares of their group."""
    out_stops = np.empty(starts.size, np.int64)
    squared_shares = np.zeros(starts.size)
    filled = 0
    for group in range(starts.size):
        at = starts[group]
        first = filled
        for span in range(lows.shape[1] + 1):
            last = span == lows.shape[1]
            if not last and totals[group, span, 0] == 0:
                continue
            low = np.inf if last else lows[group, span]
            size = int(np.searchsorted(values[at : stops[group]], low))
            source = values[at : at + size]
            copies = out_values[filled : filled + size]
            copied_weights = out_weights[filled : filled + size]
            marks = span_of[filled:]
            for entry in range(size):
                copies[entry] = source[entry]
                marks[entry] = _SINGLE
                copied_weights[entry] = stride if weights is None else stride * weights[at + entry]
            at, filled = at + size, filled + size
            if not last:
                high = highs[group, span]
                weight = totals[group, span, 0]
                mean = _origin(low, high) + totals[group, span, 1] / weight
                out_values[filled] = min(max(mean, low), high)
                out_weights[filled] = weight
                span_of[filled] = _TIED if low == high else span
                filled += 1
        out_stops[group] = filled
        if stride > 1:
            total = out_weights[first:filled].sum()
            for entry in range(first, filled):
                share = out_weights[entry] / total
                squared_shares[group] += share * share if span_of[entry] == _SINGLE else 0.0
    return out_stops, squared_shares
