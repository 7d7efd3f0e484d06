"""Reads the class labels of a published frequency table, and works out their edges."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ogive.errors import DataError
from ogive.formatting import quoted

INFINITY = Decimal("inf")

TOTAL = re.compile(r"\W*((grand |sub-?)?total|all|sum|overall)\b\D*$", re.IGNORECASE)
UNKNOWN = re.compile(
    r"(?!.*\d).*\b(unknown|unspecified|unstated|missing|refused|other|not|no|don.t|n/?a)\b|\W*$",
    re.IGNORECASE,
)

_DIGITS = r"\d{1,3}(?:,\d\d)*(?:[, ']\d{3})+(?!\d)(?:\.\d+)?|\d+[.,]\d+|\d+|\.\d+"
_NUMBER = re.compile(rf"(?P<sign>-?)(?P<digits>(?:{_DIGITS})(?:e[+-]?\d{{1,2}})?)(?P<k>k\b)?")
# A dash after a number and its unit joins two ends; any other is a minus sign.
_JOINING_DASH = re.compile(r"(?<=\d)(?!e-\d)( ?(?!to\b|and\b|thr)[a-z]* ?)-")
_BRACKETS = re.compile(r"([\[(\]])(.+?)(?:;|, |,(?=[^,]*$))(.+)([\])\[])")
_MONTH = re.compile(r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\b|\d{4}-\d\d-\d\d")
_DECADE = re.compile(r"(?:the )?([12]\d\d0)['’]?s")
_SYMBOL = re.compile(r"[^\w -]")
_SIGNS = {"≤": "<=", "≥": ">=", "−": "-", "–": "-", "—": "-", "‐": "-", "∞": "inf", "&": " and "}

# Phrases become signs, the longest first. A sign before a number bounds the class at that number.
_PHRASES = {
    r"(and|or) (over|above|more|older|up|higher|greater|later)( than)?|plus|upwards?": "+",
    r"(and|or) (under|below|less|fewer|younger|lower|earlier)$": "!",
    r"up to but not including|(less|fewer|lower|younger) than|under|below|before": "<",
    r"(up ?to( and including)?|at most|not? (more than|over|exceeding))": "<=",
    r"at least": ">=",
    r"(more|greater|higher|older) than|over|above|exceeding|after": ">",
    r"to|through|thru|and|but|\.\.+|~": "-",
    r"from|between|aged?s?|of|old|inclusive|exactly": "",
}
_SHAPE = re.compile(r"(?P<start>>=?)?#(?:(?P<more>\+)|(?P<less>!)|-?(?P<stop><=?)?(?P<second>#))?")


class Interval(NamedTuple):
    """A class as printed. An open end is infinite."""

    label: str
    low: Decimal
    high: Decimal
    has_low: bool = True
    has_high: bool = True
    units: tuple[str, ...] = ()


@dataclass(frozen=True)
class ClassIntervals:
    """Rising classes from `edges[i]` to `edges[i + 1]`. A gap is a class with no labels."""

    edges: list[Decimal]
    labels: list[list[str]]
    step: Decimal | None = None
    """What was added to the printed upper ends, which were the last values inside."""
    kept_width: str | None = None
    """The last class, if it was as wide as the others without that addition."""
    centred: bool = False


def parse_class(label: str) -> Interval | None:
    """None if the label is not a class."""
    text = unicodedata.normalize("NFKC", label).casefold()
    text = " ".join(_SYMBOL.sub(_plain_sign, text).split())
    if _MONTH.search(text):
        raise DataError(
            f"The class '{label}' looks like a date: spreadsheets turn labels such as 5-9 into "
            "dates. Retype it as 5 to 9."
        )
    if found := _DECADE.fullmatch(text):
        return Interval(label, Decimal(found[1]), Decimal(found[1]) + 10, has_high=False)
    if found := _BRACKETS.fullmatch(text):
        low, high = (_end(part.strip()) for part in found.group(2, 3))
        if low is None or high is None:
            return None
        return Interval(label, low, high, found[1] == "[", found[4] == "]")
    return _worded(label, text)


def _plain_sign(found: re.Match[str]) -> str:
    """Currencies, percents, degrees and footnote marks are dropped."""
    sign = found[0]
    return "" if sign in "%°*†" or unicodedata.category(sign) == "Sc" else _SIGNS.get(sign, sign)


def _end(text: str) -> Decimal | None:
    if re.fullmatch(r"[+-]?inf(inity)?", text):
        return Decimal(text)
    return _number(found) if (found := _NUMBER.fullmatch(text)) else None


def _number(found: re.Match[str]) -> Decimal:
    digits = found["digits"]
    if not digits.isdigit():
        decimal_comma = re.fullmatch(r"\d+,(\d\d?|\d{4,})|0,\d+", digits)
        digits = digits.replace(",", ".") if decimal_comma else re.sub("[, ']", "", digits)
    number = Decimal(found["sign"] + digits)
    return number.scaleb(3) if found["k"] else number


def _worded(label: str, text: str) -> Interval | None:
    text = _JOINING_DASH.sub(lambda found: f"{found[1]} to ", text, count=1)
    numbers = list(_NUMBER.finditer(text))
    ends = [_number(found) for found in numbers]
    if len(ends) == 2 and numbers[1]["k"] and not numbers[0]["k"] and ends[0] * 1000 < ends[1]:
        ends[0] = ends[0].scaleb(3)  # 10-20k
    shape, units = _shape(_NUMBER.sub(" # ", text).strip())
    if shape.count("#") != len(ends):
        return None
    if shape in ("<#", "<=#"):
        return Interval(label, -INFINITY, ends[0], False, shape == "<=#", units=units)
    if not (found := _SHAPE.fullmatch(shape)) or shape == "##":
        return None
    if found["less"]:
        return Interval(label, -INFINITY, ends[0], False, units=units)
    high = ends[-1] if found["second"] or not (found["more"] or found["start"]) else INFINITY
    return Interval(label, ends[0], high, found["start"] != ">", found["stop"] != "<", units=units)


@lru_cache(64)
def _shape(text: str) -> tuple[str, tuple[str, ...]]:
    """Wording with # for each number, as signs alone, and the words that are left: its units."""
    for phrase, sign in _PHRASES.items():
        text = re.sub(rf"(?<![a-z])(?:{phrase})(?![a-z])", sign, text)
    units = tuple(_singular(word) for word in re.findall(r"[^\W\d]+", text))
    return re.sub("-+", "-", re.sub(r"[^\W\d]+|[ /.,:()]", "", text)), units


def _singular(word: str) -> str:
    return word.rstrip("s") or word


def lay_out(intervals: Sequence[Interval]) -> ClassIntervals:
    """Put the classes in order, so that each ends where the next begins."""
    _check_units(intervals)
    spellings: dict[tuple[Decimal, Decimal, bool, bool], list[str]] = {}
    for each in intervals:
        ends = each.low, each.high, each.has_low, each.has_high
        spellings.setdefault(ends, []).append(each.label)
    ordered = [Interval(spellings[ends][0], *ends) for ends in sorted(spellings)]
    _check_order(ordered)
    step = _step(ordered)
    if centred := _centred(ordered):
        spans = centred
        step = None
        kept = None
    else:
        spans, kept = _spans(ordered, step)
    labels_of = {labels[0]: labels for labels in spellings.values()}
    edges = [spans[0][0]]
    labels: list[list[str]] = []
    for each, (low, high) in zip(ordered, spans, strict=True):
        if low > edges[-1]:
            edges.append(low)
            labels.append([])
        edges.append(high)
        labels.append(labels_of[each.label])
    return ClassIntervals(edges, labels, step, kept, bool(centred))


def _check_units(intervals: Sequence[Interval]) -> None:
    """Classes may leave the unit out or shorten it, but not change it."""
    named = {frozenset(unit[0] for unit in each.units): each for each in intervals if each.units}
    for each in intervals:
        if 1 < len(each.units) == len(set(each.units)) and _has_unit_inside(each):
            raise _mixed_units([each.label])
    for first, second in pairwise(sorted(named, key=len)):
        if not first <= second:
            raise _mixed_units([named[first].label, named[second].label])


def _has_unit_inside(interval: Interval) -> bool:
    after_first = re.search(r"\d\s*([^\W\d]+).*\d", interval.label.casefold())
    return after_first is not None and _singular(after_first[1]) in interval.units


def _mixed_units(labels: list[str]) -> DataError:
    return DataError(f"The classes mix units, as in {quoted(labels)}. Write them all in one unit.")


def _check_order(ordered: Sequence[Interval]) -> None:
    for each in ordered:
        if each.low > each.high or (each.low == each.high and not (each.has_low and each.has_high)):
            raise DataError(f"The class '{each.label}' must run from a lower to a higher value.")
    for first, second in pairwise(ordered):
        single = first.low == first.high or second.low == second.high
        shared = first.high == second.low and first.has_high and second.has_low
        if first.high > second.low or (shared and single):
            raise DataError(
                f"The classes '{first.label}' and '{second.label}' overlap. Leave one out, such "
                "as a subtotal, with where."
            )


def _step(ordered: Sequence[Interval]) -> Decimal | None:
    """One in the last printed digit, if some class ends that far short of the next."""
    ends = [end for each in ordered for end in (each.low, each.high) if end.is_finite()]
    places = [int(end.as_tuple().exponent) for end in ends if end] or [0]
    gaps = {b.low - a.high for a, b in pairwise(ordered) if a.has_high and b.has_low}
    steps = (Decimal(1).scaleb(place) for place in range(min(places), max(*places, 0) + 1))
    return next((step for step in steps if step in gaps), None)


def _centred(ordered: Sequence[Interval]) -> list[tuple[Decimal, Decimal]] | None:
    """A bar on each value, if every closed class is a single value."""
    closed = [each for each in ordered if (each.high - each.low).is_finite()]
    if not closed or any(each.low != each.high for each in closed):
        return None
    half = min((b.low - a.low for a, b in pairwise(closed)), default=Decimal(1)) / 2
    return [
        (
            each.low + (-half if each.has_low else half),
            each.high + (half if each.has_high else -half),
        )
        for each in ordered
    ]


def _spans(
    ordered: Sequence[Interval], step: Decimal | None
) -> tuple[list[tuple[Decimal, Decimal]], str | None]:
    """Each class's edges, and the last class's label if it keeps its printed width."""
    unit = step or Decimal(0)
    lows = [each.low if each.has_low else each.low + unit for each in ordered]
    highs = [each.high + unit if each.has_high else each.high for each in ordered]
    for at, each in enumerate(ordered):
        if each.low == each.high and not step:
            raise DataError(
                f"The class '{each.label}' has no width, so it has no density. Join it to the "
                "class beside it."
            )
        if at + 1 < len(ordered):
            highs[at] = min(highs[at], lows[at + 1])
    last = ordered[-1]
    kept = None
    widths = Counter(high - low for low, high in zip(lows[:-1], highs[:-1], strict=True))
    printed = last.high - last.low
    if step and last.has_high and last.has_low and printed.is_finite():
        usual = widths.most_common(1)[0][0]
        if printed == usual and printed > step:
            highs[-1], kept = last.high, last.label
    return list(zip(lows, highs, strict=True)), kept
