"""Figures as a headline gives them."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ogive.formatting import format_interval, format_number, format_p_value, format_percent
from ogive.structure.glimpse import SeenColumn
from ogive.summaries.kernel import Floats


def amount(value: float) -> str:
    """To three digits, which is all that 'about' promises."""
    return format_number(float(f"{value:.3g}"), 3)


def along(slope: float, x: str) -> str:
    return f"rises with '{x}'" if slope > 0 else f"falls as '{x}' rises"


def per_step(step: float) -> str:
    return "for each extra unit" if step == 1 else f"for each extra {amount(step)}"


def amounts_apart(first: float, second: float) -> tuple[str, str]:
    """With enough digits to show their difference."""
    # A fitted mean of 0 comes out as rounding error.
    first, second = (
        each if abs(each) > 1e-10 * abs(first - second) else 0 for each in (first, second)
    )
    apart = max(abs(first), abs(second)) / (abs(first - second) or 1)
    digits = int(np.clip(math.log10(apart or 1) + 2, 3, 12))
    return format_number(first, digits), format_number(second, digits)


def percent(share: float) -> str:
    return format_percent(share, 0 if share >= 0.2 else 1)


def rises(slope: float) -> str:
    return "rises" if slope > 0 else "falls"


def turn(across: Floats, up: Floats) -> tuple[int, str] | None:
    """Where a curve has a marked peak (1) or trough (-1)."""
    for sign in (1, -1):
        top = int((sign * up).argmax())
        if min(sign * (up[top] - up[0]), sign * (up[top] - up[-1])) > 0.2 * np.ptp(up):
            digits = 1 - math.floor(math.log10(np.ptp(across)))
            return sign, format_number(round(across[top], digits))
    return None


def course(x: str, across: Floats, up: Floats) -> str:
    """A curve's shape in words."""
    if turning := turn(across, up):
        sign, place = turning
        return f"{rises(sign)} with '{x}' up to about {place}, then {rises(-sign)}"
    early = abs(np.interp((across[0] + across[-1]) / 2, across, up) - up[0]) / np.ptp(up)
    verb = rises(up[-1] - up[0])
    if early > 0.62:
        return f"{verb} steeply with '{x}' at first, then levels off"
    return f"{verb} with '{x}' {'slowly at first, then steeply' if early < 0.38 else 'in a curve'}"


def step_of(column: SeenColumn) -> float:
    """A power of ten that is an ordinary difference between two of a column's values."""
    low, high = np.nanquantile(column.values, [0.1, 0.9])
    step = 10.0 ** math.floor(math.log10((high - low or np.ptp(column.levels)) / 1.5))
    return max(step, 1) if column.is_whole else step


def round_fifths(column: SeenColumn) -> list[float]:
    """Edges near those that cut its values into five classes of one size."""
    fifths = np.nanquantile(column.values, [0.2, 0.4, 0.6, 0.8])
    digits = 1 - math.floor(math.log10(np.ptp(fifths) or 1))
    edges = {round(float(each), digits) + 0.0 for each in fifths}
    return sorted(each for each in edges if column.levels[0] < each <= column.levels[-1])


def estimate(name: str, row: Mapping[str, Any], field: str = "estimate") -> str:
    """'Slope 1.2 (95% CI 0.8 to 1.6), p = 0.003', from a row of a result."""
    low, high = (np.nan if row[end] is None else row[end] for end in ("ci_low", "ci_high"))
    said = f"{name} {format_number(row[field])} ({format_interval(low, high, 0.95)})"
    return said if row.get("p_value") is None else f"{said}, {format_p_value(row['p_value'])}"


def clustering(cluster: str | None) -> str:
    return f"; errors clustered by '{cluster}'" if cluster else ""
