"""Suspect values in number columns: codes for missing, outliers, and heaping on round numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ogive.engine.batch import Batch, to_floats
from ogive.engine.columns import quantiles
from ogive.engine.rows import Rows
from ogive.findings import Finding, counted, figure, listed
from ogive.summaries.edges import recording_step
from ogive.summaries.kernel import Floats, Integers
from ogive.table.totals import last_digit

_SHARES = (0, 0.25, 0.5, 0.75, 1)
_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_POSITIVE_CODES = [*_NINES, 888, 8888, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 32767, 1e20]
_CODES = np.array(
    sorted(
        {
            -1,
            -7,
            -8,
            -9,
            -77,
            -88,
            -999.25,
            -32768,
            *_POSITIVE_CODES,
            *(-code for code in _POSITIVE_CODES),
        }
    )
)
_FEWEST_FOR_OUTLIERS, _FEWEST_FOR_HEAPING = 5, 50
_EXPECTED_ROUND, _CLEAR_HEAPING, _ALL_ROUND = 0.2, 0.3, 0.98
_SERIAL_DAYS = (10_000, 60_000)


@dataclass(frozen=True)
class _Probe:
    """What to look for in a column. `landmarks` are its extremes and quartiles."""

    column: str
    landmarks: Floats
    low_fence: float
    high_fence: float
    unit: float
    """The last digit's worth; 0 where the spread is too small beside it to show heaping."""

    @classmethod
    def of(cls, column: str, landmarks: Floats, n: int, step: float) -> Self:
        _, lower, _, upper, _ = map(float, landmarks)
        spread = upper - lower
        unit = last_digit(step) if step else 0.0
        unit = unit if spread >= 10 * unit and n >= _FEWEST_FOR_HEAPING else 0.0
        if n < _FEWEST_FOR_OUTLIERS or not spread > 0:
            return cls(column, landmarks, -math.inf, math.inf, unit)
        spread = max(spread, 2 * step)  # On a short scale the quartiles can be one step apart.
        # Tukey's far fence of 3 IQRs, widened so that a normal sample of any size stays inside.
        reach = max(3 + 20 / n, (math.sqrt(2 * math.log(n)) + 0.33) / 1.35)
        high = upper + reach * spread
        if lower >= 0:
            # Amounts are skewed by nature, so a high one must be far out in ratio too.
            high = max(high, upper * (upper / max(lower, upper / 4)) ** reach)
        return cls(column, landmarks, lower - reach * spread, high, unit)


@dataclass(frozen=True)
class _Seen:
    """A mergeable summary. The range is that of the values that are no possible code."""

    codes: Integers
    low: float
    high: float
    below: int
    above: int
    on_grid: int
    round: int

    @classmethod
    def of(cls, probe: _Probe, values: Floats) -> Self:
        values = values[np.isfinite(values)]
        codes, rest = np.zeros(len(_CODES), np.int64), values
        if np.isin(probe.landmarks[[0, -1]], _CODES).any():
            places = np.searchsorted(_CODES, values).clip(max=len(_CODES) - 1)
            is_code = _CODES[places] == values
            codes, rest = np.bincount(places[is_code], minlength=len(_CODES)), values[~is_code]
        below, above = (
            int(np.count_nonzero(out))
            for out in (values < probe.low_fence, values > probe.high_fence)
        )
        extent = rest.min(initial=np.inf), rest.max(initial=-np.inf)
        return cls(codes, *extent, below, above, *_last_digits(probe, values))

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.codes + other.codes,
            min(self.low, other.low),
            max(self.high, other.high),
            self.below + other.below,
            self.above + other.above,
            self.on_grid + other.on_grid,
            self.round + other.round,
        )


def _last_digits(probe: _Probe, values: Floats) -> tuple[int, int]:
    """How many values count, and how many of them end in 0 or 5."""
    if not probe.unit:
        return 0, 0
    # One common value, such as a ceiling or a 40-hour week, is not a habit of rounding.
    counts = values != 0
    for landmark in probe.landmarks:
        counts &= values != landmark
    fifths = values / (5 * probe.unit)
    is_round = np.abs(fifths - np.rint(fifths)) < 0.01
    return int(np.count_nonzero(counts)), int(np.count_nonzero(counts & is_round))


def _look(probes: Sequence[_Probe], batch: Batch) -> list[_Seen]:
    return [_Seen.of(probe, batch.values(probe.column)) for probe in probes]


def oddities(rows: Rows, sizes: dict[str, int]) -> Iterator[Finding]:
    """`sizes` has the number of values in each column to examine."""
    if not (names := list(sizes)):
        return
    first = rows.table.head(1000)
    probes = [
        _Probe.of(name, found[0], sizes[name], recording_step(to_floats(first[name])))
        for name, found in zip(names, quantiles(rows, names, _SHARES, "nearest"), strict=True)
    ]
    for probe, seen in zip(probes, rows.fold(partial(_look, probes), names), strict=True):
        codes = _likely_codes(seen)
        yield from _codes(probe.column, codes, seen)
        yield from _outliers(probe, seen, codes)
        yield from _heaping(probe, seen)
        yield from _serial_dates(probe)


def _likely_codes(seen: _Seen) -> dict[float, int]:
    """Codes that stand apart: negative among values that are not, or beyond a wide gap."""
    if not (spread := float(seen.high) - float(seen.low)) >= 0:
        return {}
    ordinary = max(seen.high, -seen.low)
    return {
        float(code): int(count)
        for code, count in zip(_CODES, seen.codes, strict=True)
        if count
        and (
            (code <= -7 and seen.low >= 0)
            or (code == -1 and seen.low > 0 and spread > 2)
            or (
                max(code - seen.high, seen.low - code) > spread
                and abs(code) > max(1.5 * ordinary, 90)
            )
        )
    }


def _codes(column: str, codes: dict[float, int], seen: _Seen) -> Iterator[Finding]:
    if codes:
        marks = [f"{code:.10g}" for code in codes]
        found = listed(
            f"{mark} in {counted(n, 'row')}" for mark, n in zip(marks, codes.values(), strict=True)
        )
        message = (
            f"'{column}' has {found}, apart from its other values ({figure(seen.low)} to "
            f"{figure(seen.high)}). If that means missing, set missing={{{column!r}: "
            f"[{', '.join(marks)}]}}."
        )
        yield Finding("missing_codes", "warning", message, (column,))


def _outliers(probe: _Probe, seen: _Seen, codes: dict[float, int]) -> Iterator[Finding]:
    below = seen.below - sum(n for code, n in codes.items() if code < probe.low_fence)
    above = seen.above - sum(n for code, n in codes.items() if code > probe.high_fence)
    low, lower, _, upper, high = probe.landmarks
    low, high = (seen.low if low in codes else low), (seen.high if high in codes else high)
    sides = [f"as low as {figure(low)}"] * bool(below) + [f"as high as {figure(high)}"] * bool(
        above
    )
    if sides:
        message = (
            f"'{probe.column}' has {counted(below + above, 'outlying value')}, {listed(sides)}; "
            f"its middle half lies between {figure(lower)} and {figure(upper)}."
        )
        yield Finding("outliers", "note", message, (probe.column,))


def _heaping(probe: _Probe, seen: _Seen) -> Iterator[Finding]:
    if seen.on_grid < _FEWEST_FOR_HEAPING:
        return
    share = seen.round / seen.on_grid
    chance = _EXPECTED_ROUND + 5 * math.sqrt(_EXPECTED_ROUND * (1 - _EXPECTED_ROUND) / seen.on_grid)
    if max(_CLEAR_HEAPING, chance) < share < _ALL_ROUND:
        message = (
            f"About {share:.0%} of the values in '{probe.column}' are multiples of "
            f"{5 * probe.unit:,g}, where {_EXPECTED_ROUND:.0%} would be by chance: many were "
            "probably rounded or estimated."
        )
        yield Finding("heaping", "note", message, (probe.column,))


def _serial_dates(probe: _Probe) -> Iterator[Finding]:
    low, high = probe.landmarks[[0, -1]]
    named = re.search(r"(?i)(?:^|[\W_])(?:date|day|dob)(?:$|[\W_])|(?-i:[a-z]Date)", probe.column)
    if named and (_SERIAL_DAYS[0] < low <= high < _SERIAL_DAYS[1] or 1.8e7 < low <= high < 2.2e7):
        message = (
            f"'{probe.column}' holds numbers such as {low:.0f} that look like dates. To read them "
            f"so, set kinds={{{probe.column!r}: 'date'}}."
        )
        yield Finding("numbers_as_dates", "note", message, (probe.column,))
