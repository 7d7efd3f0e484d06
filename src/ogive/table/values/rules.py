"""Chooses how to read each column from the forms found in it and in the rest of the file."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from ogive.frozen import cached
from ogive.table.kinds import NUMBER_KINDS, PRIVATE_KINDS, names_a_code, names_an_ip_address
from ogive.table.options import Options
from ogive.table.values import dates, labels
from ogive.table.values.dates import DATES, Moment
from ogive.table.values.forms import BLANK, GAPS, MARK, Evidence, Form
from ogive.table.values.labels import NA, Label, Truth
from ogive.table.values.numbers import CURRENCY, EITHER, NUMBERS, OTHER_MARK, SURE, WHOLE, Number

Rule = Number | Moment | Truth | Label

_STRAY_SHARE = 0.05
_FEW_STRAYS = 2
_BIRTH = re.compile(r"(?i)birth|geburt|naissance|nacimiento|(?<![a-z])(?:dob|born)(?![a-z])")


class Choice(NamedTuple):
    """A column's rule. Where it falls back on text, `reason` says why and `rival` what lost."""

    rule: Rule
    reason: str = ""
    rival: Rule | None = None


class Habits(NamedTuple):
    """What a file's layout says about the program that wrote it."""

    separator: str = ""
    na_is_missing: bool | None = None


def unread(rule: Rule, evidence: Evidence) -> dict[Form, int]:
    """The forms that the rule would turn into missing values."""
    counts = evidence.counts.items()
    return {form: n for form, n in counts if n and form.kind not in GAPS and not rule.accepts(form)}


def filled(evidence: Evidence) -> int:
    return sum(count for form, count in evidence.counts.items() if form.kind not in GAPS)


class Judge:
    """Weighs the evidence of a whole table."""

    def __init__(self, evidence: Mapping[str, Evidence], options: Options, habits: Habits) -> None:
        self.evidence, self.options, self.habits = evidence, options, habits

    def choices(self) -> dict[str, Choice]:
        typed = {name: self._typed(name, found) for name, found in self.evidence.items()}
        valued = [
            self.evidence[name]
            for name, choice in typed.items()
            if not isinstance(choice.rule, Label) and filled(self.evidence[name])
        ]
        gaps = {form for found in valued for form in found.of(MARK, BLANK)}
        return {
            name: Choice(Label(self._label_marks(name, choice, gaps)), choice.reason, choice.rival)
            if isinstance(choice.rule, Label)
            else choice
            for name, choice in typed.items()
        }

    def _typed(self, name: str, found: Evidence) -> Choice:
        kind, total = self.options.kind(name), filled(found)
        if kind in PRIVATE_KINDS:
            return Choice(Label())
        if kind in NUMBER_KINDS:
            return self._number(found)
        if kind == "date":
            return self._moment(name, found, declared=True)
        if kind == "boolean" or (total and found.count("truth") == total):
            return Choice(Truth(short=kind == "boolean"))
        if not total:
            marks = {form.detail for form in found.of(MARK)}
            is_empty = marks <= {NA, *labels.SURE_MARKS} and not self.options.keeps_labels(name)
            return Choice(Number() if is_empty or not marks else Label())
        if 2 * found.count(*DATES) > total and found.of("day", "instant", "month", "clock"):
            tolerant = bool(found.of("day", "instant")) and kind is None
            return _unless_mixed(self._moment(name, found), found, tolerant)
        if 2 * (numbers := found.count(*NUMBERS)) <= total:
            return Choice(Label())
        if found.of("padded", "long") and found.weight(*WHOLE) == found.weight(*NUMBERS):
            return Choice(Label(), "codes")
        if found.of("comma_whole") and names_an_ip_address(name):  # 192.168.100.200 is no amount.
            return Choice(Label(), "codes")
        # Among codes, 2E3 is no 2,000.
        is_lettered = found.of("real") and found.weight("real", *WHOLE) == found.weight(*NUMBERS)
        if (is_lettered or numbers < total) and names_a_code(name):
            return Choice(Label(), "codes")
        return _unless_mixed(self._number(found), found, tolerant=kind is None)

    # Numbers

    def _number(self, found: Evidence) -> Choice:
        mark = self.options.decimal or self._mark(found)
        if mark is None:
            return Choice(Label(), "decimal")
        other = OTHER_MARK.get(mark, "")
        either = bool(mark and not self.options.decimal and found.of(*SURE[other]))
        fractions = ["real", "huge", "long", *EITHER.get(mark, ())]
        fractions += [SURE[used][0] for used in (mark, other * either) if used]
        unit = _unit(found)
        grouped = found.weight(*EITHER.get(other, ()), "point_whole", "comma_whole")
        plain = not unit and 2 * grouped < found.weight(*NUMBERS)
        whole = bool(found.of(*NUMBERS)) and not found.of(*fractions)
        return Choice(Number(mark, whole, unit, either, plain))

    def _mark(self, found: Evidence) -> str | None:
        """The decimal mark; nothing if no cell has one; None if the evidence cannot tell."""
        if sure := _surer_mark(found.weight(*SURE["."]), found.weight(*SURE[","])):
            return sure
        seen = [mark for mark, kinds in EITHER.items() if found.of(*kinds)]
        if not seen:
            return "." if found.of("real", "huge", "long") or not found.of(*NUMBERS) else ""
        separator = self.habits.separator
        if self._file_mark or separator == "," or (seen == ["."] and separator != ";"):
            return self._file_mark or "."
        # Beside a bare 15, 1,200 has neither a fixed number of decimals nor as few as it needs.
        if len(seen) == 1 and found.of("whole") and found.of(EITHER[seen[0]][1]):
            return OTHER_MARK[seen[0]]
        return None

    @cached
    def _file_mark(self) -> str:
        """The mark of the other number columns, if they agree."""
        marks = {
            _surer_mark(found.weight(*SURE["."]), found.weight(*SURE[","]))
            for found in self.evidence.values()
            if found.count(*NUMBERS) >= (1 - _STRAY_SHARE) * filled(found)
        } - {""}
        return marks.pop() if len(marks) == 1 else ""

    # Dates

    def _moment(self, name: str, found: Evidence, declared: bool = False) -> Choice:
        kinds = next(
            (kinds for kinds in (("day", "instant"), ("month", "season")) if found.of(*kinds)),
            ("clock",),
        )
        forms = sorted(found.of(*kinds), key=lambda form: (-found.counts[form], form))
        day_first = self._day_first(forms)
        if day_first is None:
            return Choice(Label(), "order")
        spellings = dict.fromkeys(filter(None, (dates.spelling_of(f, day_first) for f in forms)))
        dtype: pl.DataType = pl.Time() if forms and kinds == ("clock",) else pl.Date()
        if found.of("instant"):
            dtype = pl.Datetime("us", "UTC" if any("z" in text for text in spellings) else None)
        are_births = bool(_BIRTH.search(name))
        return Choice(Moment(tuple(spellings), dtype, day_first, declared, are_births))

    def _day_first(self, forms: list[Form]) -> bool | None:
        if self.options.day_first is not None:
            return self.options.day_first
        orders = {dates.order_of(form) for form in forms} - {None}
        if not orders:
            # No country writes 1.2.2024 with the month first.
            if not any(dates.needs_order(form) and "%d." not in form.detail for form in forms):
                return True
            orders = self._file_orders
        return next(iter(orders)) if len(orders) == 1 else None

    @cached
    def _file_orders(self) -> set[bool | None]:
        dated = (
            found for found in self.evidence.values() if 2 * found.count(*DATES) > filled(found)
        )
        return {dates.order_of(form) for found in dated for form in found.of(*DATES)} - {None}

    # Missing marks among labels

    def _label_marks(self, name: str, choice: Choice, gaps: set[Form]) -> tuple[str, ...]:
        """`gaps` are the ways in which the columns of numbers and dates mark a missing value."""
        found = self.evidence[name]
        marks = sorted(form.detail for form in found.of(MARK))
        if self.options.keeps_labels(name):
            return ()
        if choice.reason:
            return tuple(marks)
        return tuple(
            mark
            for mark in marks
            if mark in labels.SURE_MARKS
            or (self._na_is_missing(found, gaps) if mark == NA else Form(MARK, mark) in gaps)
        )

    def _na_is_missing(self, found: Evidence, gaps: set[Form]) -> bool:
        if self.habits.na_is_missing is not None:
            return self.habits.na_is_missing
        regions = found.of("region")
        if regions and not found.of("initials", "word"):
            return False
        if Form(MARK, NA) in gaps:
            return True
        among_codes = regions or (found.of("initials") and not found.of("word"))
        return not (among_codes or found.of(BLANK))


def _unless_mixed(choice: Choice, found: Evidence, tolerant: bool) -> Choice:
    """A few stray cells are unreadable values; more of them make the column text."""
    strays, total = sum(unread(choice.rule, found).values()), filled(found)
    allowed = max(_STRAY_SHARE * total, min(_FEW_STRAYS, total // 3)) if tolerant else 0
    return choice if strays <= allowed else Choice(Label(), "mixed" * tolerant, choice.rule)


def _surer_mark(points: int, commas: int) -> str:
    return "" if not points + commas else "." if points >= commas else ","


def _unit(found: Evidence) -> str:
    """The unit on most numbers, or a currency sign on any."""
    units: Counter[str] = Counter()
    for form, count in sorted(found.of(*NUMBERS).items()):
        units[form.detail] += max(count, 1)
    bare = units.pop("", 0)
    if not units:
        return ""
    unit, count = units.most_common(1)[0]
    return unit if count >= bare or re.fullmatch(CURRENCY, unit) else ""
