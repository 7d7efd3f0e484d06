"""Writes a column of numbers with even decimals, and as few as its values need."""

import math
from collections.abc import Sequence

from ogive.formatting import format_p_value, ratio_format

Numbers = Sequence[float | None]

_MOST_DECIMALS = 6
_MOST_EXTRA = 2
"""Decimals that a whole column gains for the sake of its smaller values."""


def written(values: Numbers, digits: int | None = None) -> list[str | None]:
    """A column's numbers as text, for a result that makes its own cells. None is undefined."""
    places = decimals(values) if digits is None else [digits] * len(values)
    return fixed(values, places)


def decimals(
    values: Numbers, details: Numbers | None = None, least: int | None = None, mixed: bool = True
) -> list[int]:
    """The decimals of each value: the column's, unless those would hide it.

    `details` are the sizes that must stay visible, by default the values' own. `least` replaces
    the decimals that show the largest value to four digits. The rows of a `mixed` column may be
    in different units, so each keeps two significant digits.
    """
    sizes = [abs(value) for value in filter(None, values) if math.isfinite(value)]
    largest = max(sizes, default=1.0)
    if least is None:
        least = _showing(largest, 4 if largest >= 1 else 3)
    needs = [
        _showing(detail, 2) if detail and math.isfinite(detail) else None
        for detail in (values if details is None else details)
    ]
    ranked = sorted(need for need in needs if need is not None)
    wanted = (ranked[-1] if mixed else ranked[len(ranked) // 2]) if ranked else least
    even = max(min(wanted, least + _MOST_EXTRA, _MOST_DECIMALS), least, 0)
    slack = 0 if mixed else 1
    return [even if need is None or need <= even + slack else need for need in needs]


def trimmed(values: Numbers, places: Sequence[int]) -> list[int]:
    """Without the decimals that are zero in every row, as in counts and recorded values."""
    known = [value for value in filter(None, values) if math.isfinite(value)]
    for fewer in range(min(max(places, default=0), _MOST_DECIMALS + 1)):
        if all(abs(round(value, fewer) - value) <= 4 * math.ulp(value) for value in known):
            return [min(each, fewer) for each in places]
    return list(places)


def fixed(values: Numbers, places: Sequence[int]) -> list[str | None]:
    """Thousands are grouped only from 10,000, since a shorter number may be a year."""
    grouped = any(10_000 <= abs(value) < math.inf for value in filter(None, values))
    return [
        None if value is None or math.isnan(value) else _text(value, each, "," if grouped else "")
        for value, each in zip(values, places, strict=True)
    ]


def p_values(values: Numbers) -> list[str | None]:
    """'.007', '< .001'."""
    return [None if p is None or math.isnan(p) else format_p_value(p).lstrip("p =") for p in values]


def ratio(value: float | None, low: float | None, high: float | None) -> list[str | None]:
    """A ratio and the ends of its interval, each to two or three significant digits."""
    numbers = [math.nan if each is None else each for each in (value, low, high)]
    rounded = ratio_format(numbers[1], numbers[2])
    return [None if math.isnan(each) else rounded(each) for each in numbers]


def _showing(size: float, significant: int) -> int:
    return significant - 1 - math.floor(math.log10(abs(size)))


def _text(value: float, places: int, grouping: str) -> str:
    if math.isinf(value):
        return str(value)
    if abs(value) >= 1e15:
        return f"{value:.3e}"
    if places > _MOST_DECIMALS and abs(value) < 1e-4:
        significant = places - _showing(value, 1) + 1 if value else 0
        return f"{value:.{min(significant, 16) - 1}e}" if significant > 0 else "0"
    places = min(places, max(_showing(value, 16), 0)) if value else places
    return f"{value:z{grouping}.{places}f}"
