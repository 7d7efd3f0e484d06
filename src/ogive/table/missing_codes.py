"""Numbers that stand for a missing value, such as -999, and the rule for suspecting one."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize

# Runs of nines, with the decimal point anywhere among them.
_NINES = [
    float(f"{'9' * whole}.{'9' * decimals}")
    for whole in range(1, 10)
    for decimals in range(5)
    if whole + decimals > 1
]
_NEAR_NINES = [10.0**digits - less for digits in range(2, 10) for less in (2, 3)]
_POSITIVE = [*_NINES, *_NEAR_NINES, 888, 8888, 32767, 1e20]
_NEGATIVE = [-1, -7, -8, -9, -77, -88, -999.25, -32768, *(-code for code in _POSITIVE)]
KNOWN_CODES = frozenset(map(float, _POSITIVE + _NEGATIVE))
_CODES = np.array(sorted(KNOWN_CODES))
_UNMISTAKABLE = frozenset({*(-code for code in _NINES), *(c for c in _NINES if c > 900), -999.25})


class Suspects(NamedTuple):
    """A mergeable summary: the count of each possible code, and the range of the other values."""

    counts: Counter[float]
    low: float
    high: float

    @classmethod
    def of(cls, rising: NDArray[np.float64], look: bool = True) -> Self:
        counts = Counter[float]()
        low = 0
        high = len(rising)
        if look:
            starts, stops = rising.searchsorted(_CODES), rising.searchsorted(_CODES, "right")
            found = (stops > starts).nonzero()[0]
            counts.update({float(_CODES[at]): int(stops[at] - starts[at]) for at in found})
            for upward, downward in zip(found, found[::-1], strict=True):
                low = stops[upward] if starts[upward] == low else low
                high = starts[downward] if stops[downward] == high else high
        if low >= high:
            return cls(counts, np.inf, -np.inf)
        return cls(counts, float(rising[low]), float(rising[high - 1]))

    def merge(self, other: Self) -> Self:
        low = min(self.low, other.low)
        high = max(self.high, other.high)
        return type(self)(self.counts + other.counts, low, high)

    @property
    def likely(self) -> dict[float, int]:
        """Codes that stand apart: negative among values that are not, or beyond a wide gap."""
        if not (spread := self.high - self.low) >= 0:
            return {}
        ordinary = max(self.high, -self.low)
        return {
            code: count
            for code, count in sorted(self.counts.items())
            if (code <= -7 and self.low >= 0)
            or (code == -1 and self.low > 0 and spread > 2)
            or (
                max(code - self.high, self.low - code) > spread
                and abs(code) > max(1.5 * ordinary, 90)
            )
        }

    def findings(
        self, column: str, codes: Mapping[float, int], among: str = ""
    ) -> Iterator[Finding]:
        if not codes:
            return
        found = listed(f"{code:.14g} in {pluralize(n, 'row')}" for code, n in codes.items())
        marks = ", ".join(f"{code:.14g}" for code in codes)
        others = f"{format_number(self.low)} to {format_number(self.high)}"
        message = (
            f"'{column}' has {found}{among}, apart from its other values ({others}). If that "
            f"means missing, set missing={{{column!r}: [{marks}]}}."
        )
        yield Finding("missing_codes", "warning", message, (column,))


def find_missing_codes(frame: pl.DataFrame, is_whole: bool) -> Iterator[Finding]:
    """Only the codes that are seldom real values. `check` knows more, and looks at every row."""
    among = "" if is_whole else f" of the first {frame.height:,}"
    for column in frame:
        if column.dtype.is_numeric() and not _UNMISTAKABLE.isdisjoint([column.min(), column.max()]):
            values = column.cast(pl.Float64).to_numpy()
            suspects = Suspects.of(np.sort(values[np.isfinite(values)]))
            codes = {code: n for code, n in suspects.likely.items() if code in _UNMISTAKABLE}
            # A lone -9.9 or 9999 can be a refund or a price.
            if sum(codes.values()) > 1 or min(codes, default=0) <= -999:
                yield from suspects.findings(column.name, codes, among)
