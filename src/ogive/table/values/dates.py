"""Dates and times in their common spellings."""

import re
from datetime import date
from functools import cache, partial

import polars as pl

from ogive.frozen import frozen
from ogive.table.values.forms import Form
from ogive.table.values.numbers import fill_gaps

DATES = ("day", "instant", "month", "season", "clock")
"""A date or midnight; a date and time; a month; 2011-12, which may be a season; a time of day."""
ALTERNATIVES = "\t"
"""Joins the formats of a cell that reads as two dates: day first, then month first."""

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
_ZONE = r" ?(?:z|utc|gmt|[-+]\d\d(?::?\d\d)?)"
_NTH, _YEAR = r"\d\d?(?:st|nd|rd|th)?", r"(?:\d{4}|\d\d)"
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
    ("(?i-u) ?(?:z|utc|gmt)$", "+00:00"),
)
_EXCEL_EPOCH_DAYS = -25_569
_FIRST_DAY = (date(1000, 1, 1) - date(1970, 1, 1)).days
_MOMENT = pl.Datetime("us")


@cache
def _formats(shape: str) -> tuple[str, ...]:
    """The formats that fit a tidied cell whose digits are all 1."""
    parts = re.fullmatch(f"(?i)(.*?)(?:(^|t| )({_CLOCK})({_ZONE})?)?", shape)
    assert parts
    day, joint, clock, zone = parts.groups("")
    time = joint + _clock_format(clock) + ((" %#z" if zone[0] == " " else "%#z") if zone else "")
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
    return f"%I:%M{seconds}{' ' * (' ' in clock)}%p" if clock[-1] in "mM" else f"%H:%M{seconds}"


def _tidied(text: pl.Series) -> pl.Series:
    cell = pl.first().str.strip_chars()
    for pattern, replacement in _TIDYING:
        cell = cell.str.replace_all(pattern, replacement)
    return text.to_frame().select(cell).to_series()


def _parse(text: pl.Series, spelling: str, dtype: pl.DataType = _MOMENT) -> pl.Series:
    """Times in UTC, without a zone. A time of day falls on the first day of 1970."""
    cell = pl.first().str
    if spelling.startswith(("%H", "%I")):
        moment = pl.date(1970, 1, 1).dt.combine(cell.to_time(spelling, strict=False), "us")
    elif "%M" in spelling:
        moment = cell.to_datetime(spelling, time_unit="us", strict=False, cache=False)
        moment = moment.dt.replace_time_zone(None) if "z" in spelling else moment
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
    shapes = tidy.str.replace_all("[0-9]", "1")
    options = {shape: ALTERNATIVES.join(_formats(shape)) for shape in shapes.unique()}
    frame = pl.DataFrame({"text": tidy, "options": shapes.replace_strict(options)})
    parts = frame.with_row_index().partition_by("options")
    return pl.concat(map(_forms_alike, parts)).sort("index").drop("index")


def _forms_alike(part: pl.DataFrame) -> pl.DataFrame:
    spellings = (part["options"][0] or "%Y-%m-%d").split(ALTERNATIVES)
    first, last = spellings[0], spellings[-1]
    one, other = pl.col("one"), pl.col("other")
    moment = pl.coalesce(one, other)
    if first.startswith(("%H", "%I")):
        kind = pl.lit("clock")
    elif "%d" not in first:
        season = (moment.dt.year() + 1) % 100 == moment.dt.month()
        kind = (
            pl.when(season & (first == "%Y-%m")).then(pl.lit("season")).otherwise(pl.lit("month"))
        )
    else:
        midnight = (moment == moment.dt.truncate("1d")) & ("z" not in first)
        kind = pl.when(midnight).then(pl.lit("day")).otherwise(pl.lit("instant"))
    # 1/1/2024 is the same day either way, so it neither settles the order nor needs it.
    both = f"{first}{ALTERNATIVES}{last}"
    detail = (
        pl.when(one.is_null())
        .then(pl.lit(last))
        .when(other.is_null() | (first == last))
        .then(pl.lit(first))
        .when(one == other)
        .then(pl.lit(both + ALTERNATIVES))
        .otherwise(pl.lit(both))
    )
    parsed = part.with_columns(one=_parse(part["text"], first), other=_parse(part["text"], last))
    return parsed.select("index", kind=pl.when(moment.is_not_null()).then(kind), detail=detail)


def order_of(form: Form) -> bool | None:
    """True where a cell can only have its day first, False where only its month."""
    if ALTERNATIVES in form.detail or "%m" not in form.detail:
        return None
    return {"%d": True, "%m": False}.get(form.detail[:2])


def needs_order(form: Form) -> bool:
    return form.detail.count(ALTERNATIVES) == 1


def spelling_of(form: Form, day_first: bool) -> str | None:
    """The format that reads this form in that order, if one does."""
    if order_of(form) not in (None, day_first):
        return None
    return form.detail.rstrip(ALTERNATIVES).split(ALTERNATIVES)[0 if day_first else -1]


@frozen
class Moment:
    """Reads a column of dates or times, trying each format in turn."""

    spellings: tuple[str, ...]
    dtype: pl.DataType
    day_first: bool = True
    from_numbers: bool = False
    """Whether 2024, 20240131 and a spreadsheet's 45322 are dates."""
    are_births: bool = False
    """Whether two-digit years are 1930 to 2029, and not 1970 to 2069."""

    def accepts(self, form: Form) -> bool:
        if self.from_numbers and form == Form("whole"):
            return True
        return form.kind in DATES and spelling_of(form, self.day_first) in self.spellings

    @property
    def has_times(self) -> bool:
        return any("%M" in spelling for spelling in self.spellings)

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
