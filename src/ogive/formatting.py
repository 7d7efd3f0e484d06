"""How numbers, percents, p-values, intervals and lists are put into sentences."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

_SMALLEST_P = 1e-300


def format_number(value: float, digits: int = 4) -> str:
    """Round for a reader: at least `digits` significant digits, and every whole one."""
    grouping = "," if abs(value) >= 10_000 else ""  # A shorter number may be a year.
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:{grouping}.0f}"
    return f"{value + 0.0:{grouping}.{digits}g}"


def pluralize(count: float, noun: str, plural: str | None = None) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[str], most: int = 5) -> str:
    """'a, b and c', cut short past `most` items."""
    words = list(items)
    if len(words) > most:
        words[most:] = [f"{len(words) - most:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Iterable[object], most: int = 5) -> str:
    """Users' names in a sentence: 'a', 'b' and 'c'."""
    return listed((f"'{name}'" for name in names), most)


def shortened(text: str, most: int = 50) -> str:
    """Users' text on one line, cut to a length that suits a message."""
    text = " ".join(text.split())
    return text if len(text) <= most else text[: most - 1] + "…"


def titled(subject: str, by: Sequence[str], size: str) -> str:
    """A result's title: 'Histogram of age by sex, 150 values'."""
    return f"{subject}{f' by {listed(by)}' if by else ''}, {size}"


def format_p_value(p: float, bounded: Any = False) -> str:
    sign = "≤" if bounded else "="
    if p >= 0.001:
        return f"p {sign} {format_number(p, 2)}"
    return f"p {sign} {p:.1e}" if p > _SMALLEST_P else f"p < {_SMALLEST_P}"


def format_interval(low: float, high: float, level: float) -> str:
    """'95% CI 1.2 to 3.4', with enough digits to tell the ends apart."""
    name = f"{level * 100:.6g}% CI"
    if np.isnan(low) and np.isnan(high):
        return f"no {name}"
    if np.isnan(low) or np.isnan(high):
        return (
            f"{name} "
            f"{'up to ' + format_number(high) if np.isnan(low) else 'from ' + format_number(low)}"
        )
    apart = max(abs(low), abs(high)) / (high - low) if -np.inf < low < high < np.inf else 1
    digits = int(np.clip(np.log10(apart) + 3, 4, 15))
    return f"{name} {format_number(low, digits)} to {format_number(high, digits)}"


def format_percent(share: float, decimals: int = 1) -> str:
    """A share as a percent, which is 0% or 100% only if that is exact."""
    step = 10.0 ** -(decimals + 2)
    if 0 < share < step:
        return f"under {step:.{decimals}%}"
    if 1 - step < share < 1 - 1e-12:
        return f"over {1 - step:.{decimals}%}"
    return f"{share:.{decimals}%}".replace(".0%", "%")


def nearest(name: str, candidates: Iterable[str]) -> str:
    """A "Did you mean" sentence, or nothing when no candidate is close."""
    from difflib import get_close_matches

    spellings = {folded(candidate): candidate for candidate in candidates}
    close = get_close_matches(folded(name), spellings, n=1)
    return f"Did you mean '{spellings[close[0]]}'?" if close else ""


def folded(name: str) -> str:
    return name.strip().casefold()
