"""How numbers, percents, p-values, intervals and lists are put into sentences."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

_MOST_DECIMALS = 12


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
    """'p = .007', 'p < .001', in APA style. A `bounded` value is an upper limit, and rounds up."""
    if p < 0.001:
        return "p < .001"
    if p > 0.999:
        return "p > .999"
    sign = "≤" if bounded else "="
    shown = math.ceil(round(p * 1000, 6)) / 1000 if bounded else p
    return f"p {sign} {format(shown, '.3f').removeprefix('0')}"


def format_level(level: float) -> str:
    """A confidence or significance level: '95%', '99.9%'."""
    return f"{100 * level:.6g}%"


def format_interval(low: float, high: float, level: float) -> str:
    """'95% CI 1.20 to 3.40', with enough decimals to tell the ends apart."""
    return _interval(low, high, level, common_format(math.nan, low, high))


def format_estimate(value: float, low: float, high: float, level: float, unit: str = "") -> str:
    """'2.23 points (95% CI 0.64 to 3.83)': an estimate and its interval, to the same decimals."""
    return _estimate(value, low, high, level, common_format(value, low, high), unit)


def format_ratio(ratio: float, low: float, high: float, level: float) -> str:
    """'1.24 (95% CI 0.83 to 1.86)'."""
    return _estimate(ratio, low, high, level, ratio_format(low, high))


def _estimate(
    value: float,
    low: float,
    high: float,
    level: float,
    rounded: Callable[[float], str],
    unit: str = "",
) -> str:
    estimate = "infinite" if value == math.inf else rounded(value)
    return f"{estimate}{unit} ({_interval(low, high, level, rounded)})"


def _interval(low: float, high: float, level: float, rounded: Callable[[float], str]) -> str:
    name = f"{format_level(level)} CI"
    if math.isnan(low) and math.isnan(high):
        return f"no {name}"
    if math.isnan(low):
        return f"{name} up to {rounded(high)}"
    if math.isnan(high):
        return f"{name} from {rounded(low)}"
    return f"{name} {rounded(low)} to {rounded(high)}"


def common_format(value: float, low: float, high: float) -> Callable[[float], str]:
    """What prints an estimate and its interval's ends to the same decimals.

    The interval's width gets three digits. If it excludes 0, nothing in it rounds to 0.
    """
    sizes = [abs(each) for each in (value, low, high) if math.isfinite(each)]
    largest = max(sizes, default=0)
    if not largest:
        return format_number
    width = high - low if 0 < high - low < math.inf else largest
    decimals = _decimals_for(width, 3)
    if low > 0 or high < 0:
        decimals = max(decimals, _decimals_for(sizes[0] or largest, 3))
        decimals = max(decimals, _decimals_for(min(filter(None, sizes)), 1))
    if decimals > _MOST_DECIMALS or not 1e-4 <= largest < 1e15:
        digits = int(min(max(math.log10(largest / width) + 3, 3), 15))
        return partial(format_number, digits=digits)
    if all(size % 1 == 0 for size in sizes):
        decimals = 0
    grouping = "," if largest >= 10_000 else ""
    return lambda each: f"{each:z{grouping}.{decimals}f}"


def ratio_format(low: float, high: float) -> Callable[[float], str]:
    """What prints an odds, hazard, risk or rate ratio and its interval: 0.046, 0.73, 1.30, 12.4.

    A narrow interval gets the decimals that part its ends. One that only just excludes 1 gets a
    further decimal, so that an end does not read as 1.
    """
    least = 0
    if 0 < high - low < math.inf:
        least = min(_decimals_for((high - low) / 2, 1), _MOST_DECIMALS)
        margin = max(low - 1, 1 - high)
        if 0 < margin < 0.5 * 10.0 ** -max(least, 2):
            least = max(least, 2) + 1

    def rounded(ratio: float) -> str:
        if not 1e-4 <= ratio < 1e6:
            return format_number(ratio, 2)
        size = float(f"{ratio:.3g}")
        decimals = max(_decimals_for(size, 2 if size < 1 else 3), least)
        return f"{ratio:{',' if ratio >= 10_000 else ''}.{decimals}f}"

    return rounded


def _decimals_for(size: float, digits: int) -> int:
    return max(digits - 1 - math.floor(math.log10(size)), 0)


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
