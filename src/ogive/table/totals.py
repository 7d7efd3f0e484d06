"""Decides whether a last row that is labelled as a total is the sum of the rows above it."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from math import inf, isfinite

import numpy as np
import polars as pl

from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize

_TOLERANCE = 0.005
_ALSO_RATINGS = ("all", "overall", "mean", "average")
_FEWEST_REPEATS = 3


@dataclass(frozen=True)
class _PrintedTotal:
    """A column's printed total beside the values above it."""

    name: str
    printed: float
    sum: float
    count: int
    low: float
    high: float
    step: float
    """The last printed digit's worth."""

    @property
    def adds_up(self) -> bool:
        rounding = self.step / 2 * min(self.count + 1, 3 * self.count**0.5)
        return abs(self.sum - self.printed) <= max(_TOLERANCE * abs(self.sum), rounding)

    @property
    def is_mean(self) -> bool:
        mean = self.sum / self.count
        return abs(mean - self.printed) <= max(_TOLERANCE * abs(mean), self.step / 2)

    @property
    def is_additive(self) -> bool:
        """The total of a rate or a mean lies among its values; a sum of several does not."""
        return not self.low - self.step <= self.printed <= self.high + self.step


def is_ordinary_label(label: str, above: Iterable[pl.DataFrame]) -> bool:
    """Whether a word such as Average is one of its column's ratings. `above` has that column."""
    if label.lower() not in _ALSO_RATINGS:
        return False
    repeats = accumulate((frame.to_series().cast(pl.String) == label).sum() for frame in above)
    return any(count >= _FEWEST_REPEATS for count in repeats)


def judge_total(
    last: pl.DataFrame, above: Iterable[pl.DataFrame], label: str, place: str
) -> tuple[bool, list[Finding]]:
    """Whether to set the row aside, and the finding that says so. `above` has its columns."""
    columns = _beside_their_sums(last, above)
    right = [column for column in columns if column.adds_up and column.printed]
    wrong = [column for column in columns if column.is_additive and not column.adds_up]
    row = f"the last row ('{label}', {place})"
    if columns and label.strip(" :").lower() in ("mean", "average"):
        return _judge_mean(columns, row)
    if right and not wrong:
        rows = pluralize(right[0].count, "row")
        message = f"Set aside {row}: it totals the {rows} above it ({_figures(right[0])})."
        return True, [Finding("total_row", "note", message)]
    if not wrong and not label.lower().endswith("total") and len(label.split()) > 1:
        return False, []  # Total Recall is a film like those above it.
    figures = listed(map(_figures, (wrong or columns)[:2])) or "it has no numbers to compare"
    message = (
        f"Kept {row} as data, because it is not the sum of the rows above it ({figures}). "
        "If it is a total all the same, use where to leave it out."
    )
    return False, [Finding("total_row", "warning", message)]


def _judge_mean(columns: list[_PrintedTotal], row: str) -> tuple[bool, list[Finding]]:
    wrong = [column for column in columns if not column.is_mean]
    shown = (wrong or columns)[0]
    figures = (
        f"in '{shown.name}' it gives {format_number(shown.printed)} and their mean is "
        f"{format_number(shown.sum / shown.count)}"
    )
    # One whole number near the mean may well be the count of a rating called Average.
    is_weak = len(columns) == 1 and shown.step >= 1 and shown.printed != shown.sum / shown.count
    if not (wrong or is_weak):
        message = f"Set aside {row}: it is the mean of the rows above it ({figures})."
        return True, [Finding("total_row", "note", message)]
    message = (
        f"Kept {row} as data, because it is not the mean of the rows above it ({figures}). "
        "If it is a summary all the same, use where to leave it out."
    )
    return False, [Finding("total_row", "warning", message)]


def _figures(column: _PrintedTotal) -> str:
    decimals = max(-Decimal(repr(column.step)).adjusted(), 0)
    printed, total = (f"{value:,.{min(decimals, 6)}f}" for value in (column.printed, column.sum))
    return f"in '{column.name}' it gives {printed} and they add up to {total}"


def _beside_their_sums(last: pl.DataFrame, above: Iterable[pl.DataFrame]) -> list[_PrintedTotal]:
    sums = dict.fromkeys(last.columns, (0.0, 0, inf, -inf, 1.0))
    for frame in above:
        for values in frame.cast(pl.Float64):
            array = values.to_numpy()
            array = array[np.isfinite(array)]
            if len(array):
                total, count, low, high, step = sums[values.name]
                sums[values.name] = (
                    total + array.sum(),
                    count + len(array),
                    min(low, array.min()),
                    max(high, array.max()),
                    min(step, *map(last_digit, array[:100].tolist())),
                )
    printed = zip(last.columns, last.cast(pl.Float64).row(0) if last.width else (), strict=True)
    return [
        _PrintedTotal(name, value, *sums[name][:4], min(sums[name][4], last_digit(value)))
        for name, value in printed
        if isfinite(value) and sums[name][1]
    ]


def last_digit(value: float) -> float:
    """What the last significant digit is worth: 0.01 for 2.75, 100 for 1,200."""
    return 10.0 ** int(Decimal(repr(value)).normalize().as_tuple().exponent)
