"""Arrays of about 106 bits: each number is the sum of two floats (Dekker, 1971).

Sums of products are made exact by cutting the operands into slices so short that BLAS cannot round
them (Ozaki, Ogita, Oishi and Rump, 2012), so nothing here needs compiling.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import Codes, Floats
from ogive.summaries.runs import Layout

_TILE = 2048
_SPLITTER = 2.0**27 + 1


@dataclass(frozen=True)
class DoubleDouble:
    """Indexes, broadcasts and does arithmetic as an array does. It merges by adding."""

    high: Floats
    low: Floats

    __array_ufunc__ = None

    @classmethod
    def of(cls, value: Any) -> "DoubleDouble":
        if isinstance(value, DoubleDouble):
            return value
        high = np.asarray(value, np.float64)
        return cls(high, np.zeros(high.shape))

    @classmethod
    def zeros(cls, shape: Sequence[int]) -> Self:
        return cls(np.zeros(shape), np.zeros(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.high.shape

    @property
    def mT(self) -> "DoubleDouble":
        return DoubleDouble(self.high.mT, self.low.mT)

    def reshape(self, *shape: int) -> "DoubleDouble":
        return DoubleDouble(self.high.reshape(shape), self.low.reshape(shape))

    def __getitem__(self, at: Any) -> "DoubleDouble":
        return DoubleDouble(self.high[at], self.low[at])

    def __setitem__(self, at: Any, value: Any) -> None:
        value = DoubleDouble.of(value)
        self.high[at], self.low[at] = value.high, value.low

    def __add__(self, other: Any) -> "DoubleDouble":
        if not isinstance(other, DoubleDouble):
            total, error = _two_sum(self.high, other)
            return DoubleDouble(*_two_sum(total, error + self.low))
        total, error = _two_sum(self.high, other.high)
        return DoubleDouble(*_two_sum(total, error + (self.low + other.low)))

    merge = __add__

    def __neg__(self) -> "DoubleDouble":
        return DoubleDouble(-self.high, -self.low)

    def __sub__(self, other: Any) -> "DoubleDouble":
        return self + -other

    def __mul__(self, other: Any) -> "DoubleDouble":
        other = DoubleDouble.of(other)
        product, error = _two_product(self.high, other.high)
        return DoubleDouble(
            *_two_sum(product, error + (self.high * other.low + self.low * other.high))
        )

    def __truediv__(self, other: Any) -> "DoubleDouble":
        other = DoubleDouble.of(other)
        first = self.high / other.high
        return DoubleDouble(*_two_sum(first, (self - other * first).high / other.high))

    def __matmul__(self, other: Any) -> "DoubleDouble":
        other = DoubleDouble.of(other)
        if self.shape[-1] == 1:
            return self * other
        bits = (53 - (self.shape[-1] - 1).bit_length()) // 2
        count = 2 if bits >= 25 else 3
        (ours, our_rests) = self._cut(-1, bits, count)
        (theirs, rests) = other._cut(-2, bits, count)
        # Products too small to need exactness go first, in plain floats.
        small = (our_rests[-1] + self.low) @ other.high
        for part, rest in zip(ours, reversed(rests), strict=True):
            small += part @ (rest + other.low)
        high = small
        low = np.zeros(small.shape)
        for at in reversed(range(count)):
            for first in range(at + 1):
                high, error = _two_sum(high, ours[first] @ theirs[at - first])
                low += error
        return DoubleDouble(*_two_sum(high, low))

    def __rmatmul__(self, other: Floats) -> "DoubleDouble":
        return DoubleDouble.of(other) @ self

    def totals(self, codes: NDArray[Any], size: int) -> "DoubleDouble":
        """`np.bincount` with these values as weights."""
        parts, rests = self._cut(-1, min(53 - len(codes).bit_length(), 50), 2)
        total = DoubleDouble.of(np.bincount(codes, rests[-1] + self.low, size))
        for part in reversed(parts):
            total += np.bincount(codes, part, size)
        return total

    def _cut(self, axis: int, bits: int, count: int) -> tuple[list[Floats], list[Floats]]:
        """Slices of `high` on grids shared along the axis, and what is left after each."""
        top = np.abs(self.high).max(axis, keepdims=True, initial=0)
        shifter = np.ldexp(1.5, np.frexp(top)[1] + 52)
        parts = []
        rests = [self.high]
        for _ in range(count):
            shifter = shifter * 2.0**-bits
            part = rests[-1] + shifter
            part -= shifter
            parts.append(part)
            rests.append(rests[-1] - part)
        return parts, rests[1:]


def rounded(value: "DoubleDouble | Floats") -> Floats:
    return value.high if isinstance(value, DoubleDouble) else value


def cross_products(
    columns: Sequence[DoubleDouble], weights: Floats | None, codes: Codes, n_groups: int
) -> DoubleDouble:
    """Each group's matrix of weighted sums of products."""
    size, width = len(codes), len(columns)
    layout = Layout.of(size, codes, n_groups, weights)
    block = DoubleDouble.zeros((width, size + 1))  # The last place pads short tiles.
    for at, column in enumerate(columns):
        block[at, :size] = DoubleDouble(layout.arrange(column.high), layout.arrange(column.low))
    padded = None if layout.weights is None else np.append(layout.weights, 0)
    sums = DoubleDouble.zeros((n_groups, width, width))
    lengths = layout.stops - layout.starts
    step = min(_TILE, size // max(int(np.count_nonzero(lengths)), 1) + 1)
    for done in range(0, lengths.max(initial=0), step):
        busy = np.flatnonzero(lengths > done)
        places = (layout.starts[busy] + done)[:, None] + np.arange(step)
        places[places >= layout.stops[busy, None]] = size
        tile = DoubleDouble(
            *(part.take(places, axis=1).swapaxes(0, 1) for part in (block.high, block.low))
        )
        sums[busy] += (tile if padded is None else tile * padded[places][:, None]) @ tile.mT
    return sums


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _halves(value: Floats) -> tuple[Floats, Floats]:
    scaled = value * _SPLITTER
    high = scaled - (scaled - value)
    return high, value - high


def _two_product(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    (a_high, a_low) = _halves(a)
    (b_high, b_low) = _halves(b)
    product = a * b
    return product, ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
