"""Suspect values in number columns: codes for missing, outliers, and heaping on round numbers."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ogive.descriptive.distinct import WORTH_THREADS, finite_rising
from ogive.engine.batch import Batch, to_floats
from ogive.engine.columns import quantiles
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.findings import Finding, counted, figure, listed
from ogive.frozen import frozen
from ogive.summaries.edges import recording_step
from ogive.summaries.kernel import Floats
from ogive.table.totals import last_digit

_FIRST_ROWS = 1000
_SHARES = (0, 0.25, 0.5, 0.75, 1)
_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3)]
_POSITIVE_CODES = [*_NINES, 888, 8888, 99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99, 32767, 1e20]
_NEGATIVE_CODES = [-1, -7, -8, -9, -77, -88, -999.25, -32768, *(-code for code in _POSITIVE_CODES)]
_KNOWN_CODES = frozenset(_NEGATIVE_CODES + _POSITIVE_CODES)
_CODES = np.array(sorted(_KNOWN_CODES))
_FEWEST_FOR_OUTLIERS, _FEWEST_FOR_HEAPING = 5, 50
_EXPECTED_ROUND, _CLEAR_HEAPING, _ALL_ROUND = 0.2, 0.3, 0.98
_DATE_RANGES = [(10_000, 60_000), (1.8e7, 2.2e7)]  # Spreadsheets' day numbers, and 20240131.
_NAMES_A_DATE = r"(?i)(?:^|[\W_])(?:date|day|dob)(?:$|[\W_])|(?-i:[a-z]Date)"


@frozen
class _Probe:
    """What to look for in a column. `landmarks` are its extremes and quartiles."""

    column: str
    landmarks: list[float]
    low_fence: float
    high_fence: float
    unit: float
    """The last digit's worth; 0 where the spread is too small beside it to show heaping."""

    @classmethod
    def of(cls, column: str, landmarks: list[float], n: int, first: Floats) -> Self:
        """`first` has the column's first values, which show how finely it was recorded."""
        _, lower, _, upper, _ = landmarks
        spread, step = upper - lower, recording_step(first)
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


@frozen
class _Seen:
    """A mergeable summary. The range is that of the values that are no possible code."""

    codes: Counter[float]
    low: float
    high: float
    below: int
    above: int
    on_grid: int
    round: int

    @classmethod
    def of(cls, probe: _Probe, values: Floats) -> Self:
        """`values` are finite and rising."""
        below = int(values.searchsorted(probe.low_fence))
        above = len(values) - int(values.searchsorted(probe.high_fence, "right"))
        codes, low, high = Counter[float](), 0, len(values)
        if not _KNOWN_CODES.isdisjoint([probe.landmarks[0], probe.landmarks[-1]]):
            starts, stops = values.searchsorted(_CODES), values.searchsorted(_CODES, "right")
            found = (stops > starts).nonzero()[0]
            codes.update({float(_CODES[at]): int(stops[at] - starts[at]) for at in found})
            for rising, falling in zip(found, found[::-1], strict=True):
                low = stops[rising] if starts[rising] == low else low
                high = starts[falling] if stops[falling] == high else high
        extent = (float(values[low]), float(values[high - 1])) if low < high else (np.inf, -np.inf)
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
    if not probe.unit or not len(values):
        return 0, 0
    cuts = np.concatenate([[True], values[1:] > values[:-1], [True]]).nonzero()[0]
    values, ties = values[cuts[:-1]], cuts[1:] - cuts[:-1]
    # One common value, such as a ceiling or a 40-hour week, is not a habit of rounding.
    common = np.array([0, *probe.landmarks])
    places = values[:-1].searchsorted(common)
    ties[places[values[places] == common]] = 0
    fifths = values / (5 * probe.unit)
    return int(ties.sum()), int(ties @ (np.abs(fifths - np.rint(fifths)) < 0.01))


class Examined(NamedTuple):
    findings: list[Finding]
    distinct: int | None = None
    """The number of different values, where sorting has shown it."""


def examine(rows: Rows, sizes: dict[str, int]) -> dict[str, Examined]:
    """`sizes` has the number of values, one or more, in each column to examine."""
    if not (names := list(sizes)):
        return {}
    if rows.fits(names):
        held = partial(_examine_held, rows.hold(names, "Checking"))
        found = in_parallel(held, names, worthwhile=rows.size > WORTH_THREADS)
        return dict(zip(names, found, strict=True))
    first = rows.table.head(_FIRST_ROWS)
    probes = [
        _Probe.of(name, marks[0].tolist(), sizes[name], to_floats(first[name]))
        for name, marks in zip(names, quantiles(rows, names, _SHARES, "nearest"), strict=True)
    ]
    seen = zip(probes, rows.fold(partial(_look, probes), names), strict=True)
    return {probe.column: Examined(_findings(probe, each)) for probe, each in seen}


def _examine_held(batch: Batch, column: str) -> Examined:
    """One sort gives the landmarks, what lies beyond them, and the distinct values."""
    values = batch.values(column)
    rising = finite_rising(values)
    landmarks = [float(rising[round(share * (len(rising) - 1))]) for share in _SHARES]
    probe = _Probe.of(column, landmarks, len(rising), values[:_FIRST_ROWS])
    dtype = batch.frame.get_column(column).dtype
    exact = dtype.is_float() or (dtype.is_integer() and max(-rising[0], rising[-1]) < 2**53)
    distinct = 1 + int(np.count_nonzero(rising[1:] > rising[:-1])) if exact else None
    return Examined(_findings(probe, _Seen.of(probe, rising)), distinct)


def _look(probes: Sequence[_Probe], batch: Batch) -> list[_Seen]:
    return [_Seen.of(probe, finite_rising(batch.values(probe.column))) for probe in probes]


def _findings(probe: _Probe, seen: _Seen) -> list[Finding]:
    if probe.landmarks[0] == probe.landmarks[-1]:
        return []
    codes = _likely_codes(seen)
    return [
        *_codes(probe.column, codes, seen),
        *_outliers(probe, seen, codes),
        *_heaping(probe, seen),
        *_serial_dates(probe),
    ]


def _likely_codes(seen: _Seen) -> dict[float, int]:
    """Codes that stand apart: negative among values that are not, or beyond a wide gap."""
    if not (spread := seen.high - seen.low) >= 0:
        return {}
    ordinary = max(seen.high, -seen.low)
    return {
        code: count
        for code, count in sorted(seen.codes.items())
        if (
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
    sides = [f"as low as {figure(low)}"] if below else []
    sides += [f"as high as {figure(high)}"] if above else []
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
    low, *_, high = probe.landmarks
    in_range = any(least < low <= high < most for least, most in _DATE_RANGES)
    if in_range and re.search(_NAMES_A_DATE, probe.column):
        message = (
            f"'{probe.column}' holds numbers such as {low:.0f} that look like dates. To read them "
            f"so, set kinds={{{probe.column!r}: 'date'}}."
        )
        yield Finding("numbers_as_dates", "note", message, (probe.column,))
