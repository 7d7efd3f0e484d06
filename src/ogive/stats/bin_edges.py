"""Chooses bin edges. Each is the float nearest to its printed decimal, so 0.3 is not 3 * 0.1."""

import math
from collections.abc import Callable
from decimal import Context, Decimal
from fractions import Fraction
from itertools import pairwise

import numpy as np

from ogive.summaries.kernel import Flags, Floats

MOST_ROUND_BINS = 60
_POWERS = 10.0 ** np.arange(10)
_EXACT = Context(prec=40)
_LARGEST = int(np.finfo(np.float64).max)
_COMB_STEPS = 20  # A bin of more recording steps than this hardly shows one step more or less.


def even_edges(low: float, high: float, bins: int) -> Floats:
    """Equal bins from `low` to `high`: fewer, if floats cannot tell their edges apart."""
    if low == high:
        return centred_edges(low, high)
    start = _printed(low)
    return _ladder(start, (_printed(high) - start) / bins, bins)


def centred_edges(low: float, high: float, step: float = 1.0) -> Floats:
    """A bin centred on each of `low`, `low + step`, ... `high`."""
    width = _printed(max(step, 4 * math.ulp(max(abs(low), abs(high)))))
    start = _printed(low)
    return _ladder(start - width / 2, width, round((_printed(high) - start) / width) + 1)


def round_edges(low: float, high: float, n: float, iqr: float, step: float = 0.0) -> Floats:
    """Bins of a round width, near the narrower of the Rice and Freedman-Diaconis rules.

    Values recorded to a `step` get a whole number of steps in each bin, or bars would alternate.
    """
    if low == high:
        return centred_edges(low, high)
    reach = high / 2 - low / 2  # The whole range can overflow.
    bins = n ** (1 / 3) * max(2, reach / iqr if iqr > 0 else 0)
    bins = max(min(bins, MOST_ROUND_BINS / 1.6, 2 * math.sqrt(n)), 2)
    width = _round_width(max(reach / bins * 2, 4 * math.ulp(max(abs(low), abs(high)))))
    if width < _COMB_STEPS * step and reach > step:
        steps = round(width / _printed(step))
        if steps <= 1:
            return centred_edges(low, high, step)
        width = steps * _printed(step)
    return _covering(low, high, width)


def round_grid(low: float, high: float, steps: int) -> Floats:
    """About this many steps of a round size, from at or below `low` to above `high`."""
    least = 4 * math.ulp(max(abs(low), abs(high)))
    return _covering(low, high, _round_width(max((high / 2 - low / 2) / steps * 2, least)))


def as_printed(edges: Floats) -> Floats:
    """Rising edges without the noise of arithmetic: 0.30000000000000004 becomes 0.3."""
    largest = float(np.abs(edges).max())
    decimals = 12 - math.floor(math.log10(largest))
    short = np.array([round(edge, decimals) for edge in edges.tolist()])
    noise = min(8 * math.ulp(largest), 1e-6 * min(b - a for a, b in pairwise(edges.tolist())))
    short = np.where(np.abs(short - edges) <= noise, short, edges)
    # The outer edges may be the data's own extremes, which must stay inside.
    short[0], short[-1] = min(short[0], edges[0]), max(short[-1], edges[-1])
    return short + 0.0


def widths(edges: Floats) -> Floats:
    """The distances between edges as printed, so that equal bins have equal widths."""
    if len(edges) < 2:
        return np.empty(0)
    halves = edges[1:] / 2 - edges[:-1] / 2
    ends = edges.tolist()
    noise = 2 * math.ulp(max(-ends[0], ends[-1]))
    if halves.max() - halves.min() <= min(noise, 1e-9 * halves[0]):
        whole = _EXACT.subtract(Decimal(repr(ends[-1])), Decimal(repr(ends[0])))
        return np.full(len(halves), float(_EXACT.divide(whole, len(halves))))
    printed = (Decimal(repr(edge)) for edge in ends)
    return np.array([float(_EXACT.subtract(b, a)) for a, b in pairwise(printed)])


def recording_step(values: Floats) -> float:
    """The largest decimal step that separates all these values, or 0 if they show none."""
    stride, scale = decimal_step(values[np.abs(values) < 2.0**53], _whole) or (0, 1)
    return stride / scale


def decimal_step(values: Floats, whole: Callable[[Floats], Flags]) -> tuple[int, float] | None:
    """The step as a whole number over the least power of ten that makes every value `whole`."""
    # A few values rule out most numbers of decimals.
    for scale in _POWERS[whole(values[:16] * _POWERS[:, None]).all(axis=1)]:
        if len(values) and whole(scaled := values * scale).all():
            return int(np.gcd.reduce(np.diff(np.rint(scaled).astype(np.int64)))), float(scale)
    return None


def _whole(values: Floats) -> Flags:
    """The tolerance lets through values that were once stored in single precision."""
    size = np.abs(values)
    return (np.abs(values - np.rint(values)) <= np.minimum(2e-7 * size, 1e-3)) & (size < 2.0**53)


def _printed(value: float) -> Fraction:
    return Fraction(*Decimal(repr(float(value))).as_integer_ratio())


def _round_width(width: float) -> Fraction:
    """The nearest of 1, 2 and 5 times a power of ten."""
    power = math.floor(math.log10(width))
    leading = math.log10(width) - power
    return Fraction(10) ** power * min((1, 2, 5, 10), key=lambda m: abs(math.log10(m) - leading))


def _covering(low: float, high: float, width: Fraction) -> Floats:
    first = _printed(low) // width
    last = _printed(high) // width
    return _ladder(first * width, width, last - first + 1)


def _ladder(start: Fraction, width: Fraction, bins: int) -> Floats:
    """Dividing whole numbers rounds each edge once."""
    divisor = start.denominator * width.denominator
    first = start.numerator * width.denominator
    step = width.numerator * start.denominator
    ends = [first + step * at for at in range(bins + 1)]
    limit = _LARGEST * divisor
    if max(-ends[0], ends[-1]) > limit:
        ends = [max(min(end, limit), -limit) for end in ends]
    return np.array(list(dict.fromkeys([end / divisor for end in ends])))
