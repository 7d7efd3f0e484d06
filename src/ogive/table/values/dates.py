"""Dates and times in their common spellings."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from typing import Literal

import polars as pl

from ogive.table.values.forms import Form
from ogive.table.values.numbers import fill_gaps
from ogive.table.zones import offset_of, zone_at

DATES = ("day", "instant", "month", "season", "clock")
"""A date or midnight; a date and time; a month; 2011-12, which may be a season; a time of day."""
ALTERNATIVES = "\t"
"""Joins the formats of a cell that reads as two dates: day first, then month first."""

Order = Literal["dmy", "mdy", "ymd"]
_ZONE_MARK = "|"
"""Parts a format from the zone that follows it, as that is written."""
SHORT_DATE = r"^([0-9]{2})[-/.]([0-9]{1,2})[-/.]([0-9]{2})(?:[^0-9]|$)"
"""A date that could have its two-digit year at either end."""

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_OFFSET = r"[-+](?:0?\d|1[0-4])(?::?(?:00|30|45))?"
_ZONE = rf"(?: ?(?:z|(?:utc|gmt)(?:{_OFFSET})?|{_OFFSET})| (?-i:[A-Z]{{2,3}}T))"
_ZONED = rf"(?i)^(.*:[0-9][0-9](?:\.[0-9]+)?(?: ?[ap]m)?)({_ZONE})$"
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_DAYS = {
    r"\d{4}([-/.])\d\d?[-/.]\d\d?": ("%Y{0}%m{0}%d",),
    r"\d\d?([-/.])\d\d?[-/.]\d{4}": ("%d{0}%m{0}%Y", "%m{0}%d{0}%Y"),
    r"\d\d?([-/])\d\d?[-/]\d\d": ("%d{0}%m{0}%y", "%m{0}%d{0}%y"),
    r"\d\d(\.)\d\d\.\d\d": ("%d.%m.%y",),
    rf"{_NTH}([-/ ]?){_MONTH}\.?,?[-/ ]?\d{{4}}": ("%d{0}%B{0}%Y",),
    rf"{_NTH}([-/ ]?){_MONTH}\.?[-/ ]?\d\d": ("%d{0}%B{0}%y",),
    rf"{_MONTH}\.?([-/ ]){_NTH},?[-/ ]\d{{4}}": ("%B{0}%d{0}%Y",),
}
_MONTHS = {r"\d{4}(-)\d\d": ("%Y-%m",), rf"{_MONTH}\.?([- ])\d{{4}}": ("%B{0}%Y",)}
_DAY = f"(?:{_WEEKDAY})?(?:{'|'.join(_DAYS)})"
PATTERN = (
    f"(?i)^(?:{_DAY}(?:(?:t|,? ){_CLOCK}(?:{_ZONE})?)?|{'|'.join(_MONTHS)}|{_CLOCK})$"
).replace(r"\d", "[0-9]")
_TIDYING = (
    (f"(?i-u)^{_WEEKDAY}|,", ""),
    ("(?i-u)([0-9])(?:st|nd|rd|th)", "$1"),
    (r"(?i-u)([a-z])\.", "$1"),
    (r"(?i-u)sept\b", "Sep"),
)
_EXCEL_EPOCH_DAYS = -25_569
_FIRST_DAY = (date(1000, 1, 1) - date(1970, 1, 1)).days
_MOMENT = pl.Datetime("us")


@cache
def _formats(shape: str) -> tuple[str, ...]:
    """The formats that fit a tidied cell whose digits are all 1."""
    parts = re.fullmatch(f"(?i)(.*?)(?:(^|t| )({_CLOCK}))?", shape)
    assert parts
    day, joint, clock = parts.groups("")
    time = joint + _clock_format(clock)
    if not day:
        return (time,)
    for pattern, formats in (_DAYS | _MONTHS).items():
        if match := re.fullmatch(pattern, day, re.IGNORECASE):
            return tuple(text.format(match[1]) + time for text in formats)
    return ()


def _clock_format(clock: str) -> str:
    if not clock:
        return ""
    # Polars reads a fraction of fixed length six times as fast.
    fraction = {0: "", 3: ".%3f", 6: ".%6f"}.get(clock.partition(".")[2].count("1"), "%.f")
    seconds = ":%S" * (clock.count(":") - 1) + fraction
    return (
        f"%I:%M{seconds}{' ' if ' ' in clock else ''}%p" if clock[-1] in "mM" else f"%H:%M{seconds}"
    )


def _tidied(text: pl.Series) -> pl.Series:
    cell = pl.first().str.strip_chars()
    for pattern, replacement in _TIDYING:
        cell = cell.str.replace_all(pattern, replacement)
    return text.to_frame().select(cell).to_series()


def _parse(text: pl.Series, spelling: str, dtype: pl.DataType = _MOMENT) -> pl.Series:
    """Times as their own clock shows them. A time of day falls on the first day of 1970."""
    spelling, _, zone = spelling.partition(_ZONE_MARK)
    cell = pl.first().str
    if zone:
        cell = pl.when(cell.ends_with(zone)).then(cell.strip_suffix(zone)).str
    if spelling.startswith(("%H", "%I")):
        moment = pl.date(1970, 1, 1).dt.combine(cell.to_time(spelling, strict=False), "us")
    elif "%M" in spelling:
        moment = cell.to_datetime(spelling, time_unit="us", strict=False, cache=False)
    else:
        moment = cell.to_date(spelling, strict=False, cache="%B" in spelling)
    parsed = text.to_frame().select(moment.cast(dtype)).to_series()
    # %Y would take the 24 of 1/2/24 for a year of the first century.
    first_year = _FIRST_DAY * (1 if dtype == pl.Date else 86_400 * 10**6)
    early = parsed.to_physical() < first_year
    return parsed.scatter(early.arg_true(), None) if early.any() else parsed


def date_forms(text: pl.Series) -> pl.DataFrame:
    """The kind and formats of cells that match PATTERN; a null kind where the date cannot be."""
    tidy = _tidied(text)
    zones = tidy.str.extract(_ZONED, 2).fill_null("")
    shapes = tidy.str.replace(_ZONED, "$1").str.replace_all("[0-9]", "1")
    options = {shape: ALTERNATIVES.join(_formats(shape)) for shape in shapes.unique()}
    frame = pl.DataFrame({"text": tidy, "options": shapes.replace_strict(options), "zone": zones})
    parts = frame.with_row_index().partition_by("options", "zone")
    return pl.concat(map(_forms_alike, parts)).sort("index").drop("index")


def _forms_alike(part: pl.DataFrame) -> pl.DataFrame:
    spellings = (part["options"][0] or "%Y-%m-%d").split(ALTERNATIVES)
    if zone := part["zone"][0]:
        spellings = [spelling + _ZONE_MARK + zone for spelling in spellings]
    first = spellings[0]
    last = spellings[-1]
    year_first = _year_first(spellings[0])
    one, other = pl.col("one"), pl.col("other")
    moment = pl.coalesce(one, other, "third")
    if first.startswith(("%H", "%I")):
        kind = pl.lit("clock")
    elif "%d" not in first:
        season = (moment.dt.year() + 1) % 100 == moment.dt.month()
        kind = (
            pl.when(season & (first == "%Y-%m")).then(pl.lit("season")).otherwise(pl.lit("month"))
        )
    else:
        midnight = (moment == moment.dt.truncate("1d")) & (not zone)
        kind = pl.when(midnight).then(pl.lit("day")).otherwise(pl.lit("instant"))
    # 1/1/2024 is the same day either way, so it neither settles the order nor needs it.
    both = f"{first}{ALTERNATIVES}{last}"
    detail = (
        pl.when(one.is_null() & other.is_null())
        .then(pl.lit(year_first))
        .when(one.is_null())
        .then(pl.lit(last))
        .when(other.is_null() | (first == last))
        .then(pl.lit(first))
        .when(one == other)
        .then(pl.lit(both + ALTERNATIVES))
        .otherwise(pl.lit(both))
    )
    readings = {spelling: _parse(part["text"], spelling) for spelling in {first, last, year_first}}
    parsed = part.with_columns(
        one=readings[first], other=readings[last], third=readings[year_first]
    )
    return parsed.select("index", kind=pl.when(moment.is_not_null()).then(kind), detail=detail)


def order_of(form: Form) -> bool | None:
    """True where a cell can only have its day first, False where only its month."""
    if ALTERNATIVES in form.detail or "%m" not in form.detail:
        return None
    return {"%d": True, "%m": False}.get(form.detail[:2])


def needs_order(form: Form) -> bool:
    return form.detail.count(ALTERNATIVES) == 1


def _year_first(spelling: str) -> str:
    """%d/%m/%y as %y/%m/%d. Other formats have their year in no doubt."""
    return re.sub(r"^%[dm](.)%[dm].%y", r"%y\1%m\1%d", spelling)


def spelling_of(form: Form, order: Order) -> str | None:
    """The format that reads this form in that order, if one does."""
    spellings = form.detail.rstrip(ALTERNATIVES).split(ALTERNATIVES)
    if order == "ymd":
        return _year_first(spellings[0])
    if form.detail.startswith("%y") or order_of(form) not in (None, order == "dmy"):
        return None
    return spellings[0 if order == "dmy" else -1]


def short_dates(texts: Iterable[str]) -> list[tuple[int, int]]:
    """The first and last fields of dates such as 23/04/20, if all could have their year first."""
    ends = []
    for found in filter(None, map(re.compile(SHORT_DATE).match, texts)):
        year, month, day = map(int, found.groups())
        try:
            date(2000 + year, month, day)
        except ValueError:
            return []
        ends.append((year, day))
    return ends


def offsets_of(spellings: Iterable[str]) -> set[int | None]:
    """The offsets from UTC that these formats state, with None for one that states none."""
    return {offset_of(spelling.partition(_ZONE_MARK)[2]) for spelling in spellings}


def zone_for(spellings: Iterable[str]) -> str | None:
    """A column with one offset keeps it. Times at several offsets can only be compared in UTC."""
    offset, *others = offsets_of(spellings)
    if others:
        return "UTC"
    return None if offset is None else zone_at(offset)


@dataclass(frozen=True)
class Moment:
    """Reads a column of dates or times, trying each format in turn."""

    spellings: tuple[str, ...]
    dtype: pl.DataType
    order: Order = "dmy"
    from_numbers: bool = False
    """Whether 2024, 20240131 and a spreadsheet's 45322 are dates."""
    are_births: bool = False
    """Whether two-digit years are 1930 to 2029, and not 1970 to 2069."""

    def accepts(self, form: Form) -> bool:
        if self.from_numbers and form == Form("whole"):
            return True
        return form.kind in DATES and spelling_of(form, self.order) in self.spellings

    @property
    def has_times(self) -> bool:
        return any("%M" in spelling for spelling in self.spellings)

    @property
    def is_zoned(self) -> bool:
        return isinstance(self.dtype, pl.Datetime) and self.dtype.time_zone is not None

    def moments(self, text: pl.Series) -> pl.Series:
        """With any time of day, even where the column is one of dates."""
        dtype = _MOMENT if self.has_times else pl.Date()
        values = self._cascade(text, dtype)
        values = fill_gaps(values, text, lambda rest: self._cascade(_tidied(rest), dtype))
        if self.from_numbers:
            return fill_gaps(values, text, lambda rest: _numbered(rest).cast(dtype))
        return values

    def read(self, text: pl.Series) -> pl.Series:
        return self.moments(text).cast(self.dtype)

    def _cascade(self, text: pl.Series, dtype: pl.DataType) -> pl.Series:
        first, *others = self.spellings or ("%Y-%m-%d",)
        values = self._spelled(text, first, dtype)
        for spelling in others:
            values = fill_gaps(values, text, partial(self._spelled, spelling=spelling, dtype=dtype))
        return values

    def _spelled(self, text: pl.Series, spelling: str, dtype: pl.DataType) -> pl.Series:
        values = _parse(text, spelling, dtype)
        if self.is_zoned and (offset := offsets_of([spelling]).pop()):
            values = values.dt.offset_by(f"{-offset}m")
        if not (self.are_births and "%y" in spelling):
            return values
        day = pl.first()
        past = pl.when(day.dt.year() >= 2030).then(day.dt.offset_by("-100y")).otherwise(day)
        return values.to_frame().select(past).to_series()


def _numbered(text: pl.Series) -> pl.Series:
    cell = pl.first().str.strip_chars()
    digits = cell.str.len_bytes()
    serial = (cell.cast(pl.Int32, strict=False) + _EXCEL_EPOCH_DAYS).cast(pl.Date)
    compact = pl.when(digits == 4).then(cell + "0101").when(digits == 8).then(cell)
    day = pl.when(digits == 5).then(serial).otherwise(compact.str.to_date("%Y%m%d", strict=False))
    return text.to_frame().select(day).to_series()
