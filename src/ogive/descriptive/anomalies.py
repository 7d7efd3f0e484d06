"""Suspect values in number columns: codes for missing, outliers, and heaping on round numbers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.engine.batch import Batch, to_floats
from ogive.engine.columns import quantiles
from ogive.engine.distinct import finite_rising
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize
from ogive.stats.bin_edges import recording_step
from ogive.summaries.kernel import Floats, Integers
from ogive.table.missing_codes import KNOWN_CODES, Suspects
from ogive.table.totals import last_digit

_FIRST_ROWS = 1000
_SHARES = (0, 0.25, 0.5, 0.75, 1)
_FEWEST_FOR_OUTLIERS = 5
_FEWEST_FOR_HEAPING = 50
_EXPECTED_ROUND = 0.2
_CLEAR_HEAPING = 0.3
_ALL_ROUND = 0.98
_DECADES = 16
_FACTORS = (3, 4, 7)
_DATE_RANGES = [(10_000, 60_000), (1.8e7, 2.2e7)]  # Spreadsheets' day numbers, and 20240131.
_NAMES_A_DATE = r"(?i)(?:^|[\W_])(?:date|day|dob)(?:$|[\W_])|(?-i:[a-z]Date)"


@dataclass(frozen=True)
class _Probe:
    """What to look for in a column. `landmarks` are its extremes and quartiles."""

    column: str
    landmarks: list[float]
    low_fence: float
    high_fence: float
    unit: float
    """The last digit's worth; 0 where the column could not show heaping."""

    @property
    def has_code(self) -> bool:
        """Whether either extreme could be a code for a missing value."""
        return not KNOWN_CODES.isdisjoint([self.landmarks[0], self.landmarks[-1]])

    @classmethod
    def of(cls, column: str, landmarks: list[float], n: int, first: Floats) -> Self:
        """`first` has the column's first values, which show how finely it was recorded."""
        _, lower, _, upper, _ = landmarks
        spread = upper - lower
        step = recording_step(first)
        unit = last_digit(step) if step else 0.0
        # Nobody rounds by hand to decimals that are a thousandth of the spread.
        is_coarse = unit >= 1 or spread <= 1000 * unit
        could_heap = unit and is_coarse and spread >= 10 * unit and n >= _FEWEST_FOR_HEAPING
        if not (could_heap and _has_even_background(_steps(first[np.isfinite(first)], unit))):
            unit = 0.0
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


class _Seen(NamedTuple):
    """A mergeable summary."""

    suspects: Suspects
    below: int
    above: int
    last_digits: Integers
    """The count of each last digit, in a row for each number of digits."""

    @classmethod
    def of(cls, probe: _Probe, values: Floats) -> Self:
        """`values` are finite and rising."""
        below = int(values.searchsorted(probe.low_fence))
        above = len(values) - int(values.searchsorted(probe.high_fence, "right"))
        return cls(Suspects.of(values, probe.has_code), below, above, _last_digits(probe, values))


def _last_digits(probe: _Probe, values: Floats) -> Integers:
    if not (probe.unit and len(values)):
        return np.zeros((_DECADES, 10), np.int64)
    firsts = np.append(0, np.flatnonzero(values[1:] > values[:-1]) + 1)
    ties = np.diff(firsts, append=len(values))
    values = values[firsts]
    # One common value, such as a ceiling or a 40-hour week, is not a habit of rounding.
    ties[np.isin(values, [0, *probe.landmarks])] = 0
    steps = _steps(values, probe.unit)
    decades = np.log10(np.maximum(steps, 1)).astype(np.int64)
    counts = np.bincount(10 * decades + steps % 10, ties, 10 * _DECADES)
    return counts.astype(np.int64).reshape(_DECADES, 10)


def _steps(values: Floats, unit: float) -> Integers:
    return np.rint(np.minimum(np.abs(values) / unit, 1e15)).astype(np.int64)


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
        found = in_parallel(held, names, worthwhile=rows.size > thresholds.THREADED_DISTINCT)
        return dict(zip(names, found, strict=True))
    first = rows.table.head(_FIRST_ROWS)
    probes = [
        _Probe.of(name, marks[0].tolist(), sizes[name], to_floats(first[name]))
        for name, marks in zip(names, quantiles(rows, names, _SHARES, "linear"), strict=True)
    ]
    seen = zip(probes, rows.fold(partial(_look, probes), names), strict=True)
    return {probe.column: Examined(_findings(probe, each)) for probe, each in seen}


def _examine_held(batch: Batch, column: str) -> Examined:
    """One sort gives the landmarks, what lies beyond them, and the distinct values."""
    values = batch.frame.get_column(column)
    rising = finite_rising(values)
    landmarks = [_quantile(rising, share) for share in _SHARES]
    probe = _Probe.of(column, landmarks, len(rising), to_floats(values.head(_FIRST_ROWS)))
    dtype = values.dtype
    exact = dtype.is_float() or (dtype.is_integer() and max(-rising[0], rising[-1]) < 2**53)
    distinct = 1 + int(np.count_nonzero(rising[1:] > rising[:-1])) if exact else None
    return Examined(_findings(probe, _Seen.of(probe, rising)), distinct)


def _quantile(rising: Floats, share: float) -> float:
    """Hyndman and Fan's type 7, as `describe` gives it."""
    rank, fraction = divmod(share * (len(rising) - 1), 1)
    low = float(rising[int(rank)])
    return low * (1 - fraction) + float(rising[int(rank) + 1]) * fraction if fraction else low


def _look(probes: Sequence[_Probe], batch: Batch) -> list[_Seen]:
    return [_Seen.of(probe, _telling(probe, batch.values(probe.column))) for probe in probes]


def _telling(probe: _Probe, values: Floats) -> Floats:
    """The values that the probe could remark on, rising: often only the outliers."""
    if not (probe.unit or probe.has_code):
        values = values[(values < probe.low_fence) | (values > probe.high_fence)]
    return finite_rising(pl.Series(values))


def _findings(probe: _Probe, seen: _Seen) -> list[Finding]:
    if probe.landmarks[0] == probe.landmarks[-1]:
        return []
    codes = seen.suspects.likely
    return [
        *seen.suspects.findings(probe.column, codes),
        *_outliers(probe, seen, codes),
        *_heaping(probe, seen),
        *_serial_dates(probe),
    ]


def _outliers(probe: _Probe, seen: _Seen, codes: dict[float, int]) -> Iterator[Finding]:
    below = seen.below - sum(n for code, n in codes.items() if code < probe.low_fence)
    above = seen.above - sum(n for code, n in codes.items() if code > probe.high_fence)
    low, lower, _, upper, high = probe.landmarks
    low = seen.suspects.low if low in codes else low
    high = seen.suspects.high if high in codes else high
    sides = [f"as low as {format_number(low)}"] if below else []
    sides += [f"as high as {format_number(high)}"] if above else []
    if sides:
        message = (
            f"'{probe.column}' has {pluralize(below + above, 'outlying value')}, {listed(sides)}; "
            f"its middle half lies between {format_number(lower, 6)} and {format_number(upper, 6)}."
        )
        yield Finding("outliers", "note", message, (probe.column,))


def _heaping(probe: _Probe, seen: _Seen) -> Iterator[Finding]:
    by_size = seen.last_digits
    # Printed to a number of significant digits, the larger values never use the last place.
    uses_last = np.flatnonzero(by_size[:, 1:].any(axis=1))
    last = by_size[: uses_last.max(initial=0) + 1].sum(axis=0)
    if (n := int(last.sum())) < _FEWEST_FOR_HEAPING:
        return
    if probe.unit < 1 and last[5] < 1.5 * np.delete(last, [0, 5]).mean():
        return  # Some rows were recorded with fewer decimals.
    share = (last[0] + last[5]) / n
    chance = _EXPECTED_ROUND + 5 * math.sqrt(_EXPECTED_ROUND * (1 - _EXPECTED_ROUND) / n)
    if max(_CLEAR_HEAPING, chance) < share < _ALL_ROUND:
        message = (
            f"About {share:.0%} of the values in '{probe.column}' are multiples of "
            f"{5 * probe.unit:,g}, where {_EXPECTED_ROUND:.0%} would be by chance: many were "
            "probably rounded or estimated."
        )
        yield Finding("heaping", "note", message, (probe.column,))


def _has_even_background(steps: Integers) -> bool:
    """Whether the values that are not round look measured, as they do beside real heaping.

    Amounts from a price list repeat while their neighbours never occur, and a product such as
    quantity times price favours the multiples of other small numbers too.
    """
    others = steps[steps % 5 != 0]
    if len(others) < 15 or len(np.unique(others % 10)) < 7:
        return False
    values, counts = np.unique(others, return_counts=True)
    tied_pairs = counts @ (counts - 1) / 2
    adjacent_pairs = (counts[1:] * counts[:-1])[np.diff(values) == 1].sum()
    if tied_pairs > 2 * adjacent_pairs + 1:
        return False
    expected = 1 / np.array(_FACTORS)
    shares = (others[:, None] % _FACTORS == 0).mean(axis=0)
    return bool(
        ((shares - expected) / np.sqrt(expected * (1 - expected) / len(others))).max() < 2.5
    )


def _serial_dates(probe: _Probe) -> Iterator[Finding]:
    low, *_, high = probe.landmarks
    in_range = any(least < low <= high < most for least, most in _DATE_RANGES)
    if in_range and re.search(_NAMES_A_DATE, probe.column):
        message = (
            f"'{probe.column}' holds numbers such as {low:.0f} that look like dates. To read them "
            f"so, set kinds={{{probe.column!r}: 'date'}}."
        )
        yield Finding("numbers_as_dates", "note", message, (probe.column,))
