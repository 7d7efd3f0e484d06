"""Numbers as people write them: either decimal mark, grouped digits, signs, brackets and units."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import polars as pl

from ogive.table.values.forms import Form

WHOLE = ("whole", "padded", "huge", "long")
"""Digits alone: plain, with a leading zero, too large for int64, and too long for float64 too."""
SURE = {".": ("point", "point_whole", "padded_point"), ",": ("comma", "comma_whole")}
"""Forms that only one decimal mark explains: 1.5 and 1,234,567; 1,5 and 1.234.567."""
EITHER = {".": ("dot_3", "dot_3_zero"), ",": ("comma_3", "comma_3_zero")}
"""1.234 and 1.230; 1,234 and 1,230."""
TYPED = "typed"
"""A cell that came as a number with a fraction, and not as text."""
NUMBERS = (*WHOLE, TYPED, "real", *SURE["."], *SURE[","], *EITHER["."], *EITHER[","])
OTHER_MARK = {".": ",", ",": "."}

DIGIT = "[0-9０-９]"
CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪₫฿₦₱]|Rs\.?|USD|EUR|GBP|INR|CHF|JPY|CNY|CAD|AUD|kr\.?|zł|Kč)"
MEASURE = (
    "(?:%|‰|°[CF]?|[kmµ]?g|lbs?|oz|[kcmµn]?m[²³]?|ft|mi|ha|m[lL]|km/h|m/s|mph|ms|sec|min|hrs?"
    "|[kM]Wh?|kcal|mmHg|hPa|ppm|[KMGT]B| [hslLt]| days| years)"
)
FLAG = r" b?c?d?e?f?n?p?r?s?u?z?| ?[(\[][a-z]{1,3}[)\]]| ?[*†‡]{1,3}"
"""What statistical offices print after a value: Eurostat's `p` for provisional, `[r]` or `*`."""
_UNIT = f"(?:{CURRENCY}|{MEASURE})"
_SPACES = " \t\u00a0\u202f\u2009"
_MINUSES = "-−–"
_WIDE_DIGITS = dict(zip("０１２３４５６７８９．－", "0123456789.-", strict=True))


def _digits(mark: str) -> str:
    """Digits in threes, or in India's twos and then a three. With no mark, a whole number."""
    group = f"[{OTHER_MARK.get(mark, '')}{_SPACES[0]}{_SPACES[2:]}'’]"
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    if not mark:
        return rf"(?:\d+|{grouped})".replace(r"\d", DIGIT)
    if mark == ".":
        grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    point = "[.．]" if mark == "." else ","
    pattern = rf"(?:(?:\d+|{grouped})(?:{point}\d*)?|{point}\d+)(?:[eE][-+−]?\d+)?"
    return pattern.replace(r"\d", DIGIT)


@cache
def pattern(mark: str, before: str = CURRENCY, after: str = _UNIT) -> str:
    """A whole cell that is a number with this decimal mark and, perhaps, a unit."""
    gap = f"[{_SPACES}]*"
    sign = f"[{_MINUSES}－+]"
    head, tail = (f"(?:{unit}{gap})?" if unit else "" for unit in (before, after))
    body = _digits(mark) + gap
    signed = f"(?:{sign}{gap}{head}|{head}{sign}?){body}{tail}"
    bracketed = rf"(?:\({gap}{head}|{head}\({gap}){body}{tail}\){gap}{tail}"
    return f"^{gap}(?:{signed}|{bracketed}|{head}{body}[{_MINUSES}]{gap}{tail})$"


def plain_kind(text: pl.Expr) -> pl.Expr:
    """The kind of a number as programs write it, or null. It spares most cells the long pattern."""
    has = text.str.contains
    return (
        pl.when(text.cast(pl.Float64, strict=False).is_null())
        .then(None)
        .when(has(r"^[-+]?[0-9]+$"))
        .then(_whole_kind(text))
        .when(has(r"^0[0-9]+\.[0-9]+$"))
        .then(pl.lit("padded_point"))
        .when(has(r"^[-+]?[1-9][0-9]{0,2}\.[0-9]{3}$"))
        .then(
            pl.when(text.str.ends_with("0")).then(pl.lit("dot_3_zero")).otherwise(pl.lit("dot_3"))
        )
        .when(text.str.contains(".", literal=True))
        .then(pl.lit("point"))
        .otherwise(pl.lit("real"))
    )


def unflagged(text: pl.Series) -> pl.Series:
    """The cells without any flag after their last digit, or after Eurostat's colon."""
    return text.str.strip_chars().str.replace(f"([0-9%]|^:)(?:{FLAG})$", "$1")


def _whole_kind(text: pl.Expr) -> pl.Expr:
    return (
        pl.when(text.str.contains(r"^(?:0[0-9]+|\+[0-9]{10,})$"))
        .then(pl.lit("padded"))
        .when(text.cast(pl.Int64, strict=False).is_not_null())
        .then(pl.lit("whole"))
        .when(text.str.strip_chars("+-0").str.len_bytes() > 17)
        .then(pl.lit("long"))
        .otherwise(pl.lit("huge"))
    )


def written_forms(text: pl.Series) -> pl.DataFrame:
    """The kind and unit of numbers as people write them; a null kind for other text."""
    cell = pl.col("text")
    has = cell.str.contains
    point, comma = pl.col("point"), pl.col("comma")
    zero = pl.when(has(r"0[^0-9]*$")).then(pl.lit("_zero")).otherwise(pl.lit(""))
    exponent = has("[0-9.,][eE][-+−]?[0-9]")
    kind = (
        pl.when(point & comma & has(r"[0-9]\.[0-9]"))
        .then(pl.lit("dot_3") + zero)
        .when(point & comma & has(","))
        .then(pl.lit("comma_3") + zero)
        .when(point & comma)
        .then(
            pl.when(exponent | has("(?:[0-9][^0-9]*){19}"))
            .then(pl.lit("real"))
            .otherwise(pl.lit("whole"))
        )
        .when(point)
        .then(
            pl.when(has(r"[0-9０-９][.．]|[.．][0-9]") | exponent)
            .then(pl.lit("point"))
            .otherwise(pl.lit("point_whole"))
        )
        .when(comma)
        .then(pl.when(has(",") | exponent).then(pl.lit("comma")).otherwise(pl.lit("comma_whole")))
    )
    unit = cell.str.extract(rf"({_UNIT})(?:[^A-Za-z/²³]|$)").str.strip_chars().fill_null("")
    # In £1.2m the letter is a multiplier, so the cell is no amount in pounds as it stands.
    rest = cell.str.replace(_UNIT + "([^A-Za-z/²³]|$)", "$1")
    one_unit = pl.when(~rest.str.contains(rf"{_UNIT}(?:[^A-Za-z/²³]|$)")).then(kind)
    frame = text.to_frame("text").with_columns(point=has(pattern(".")), comma=has(pattern(",")))
    return frame.select(kind=one_unit, detail=unit)


def fill_gaps(
    values: pl.Series, text: pl.Series, read: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """The values, with a slower reading tried on the cells that have text and no value yet."""
    if values.null_count() == text.null_count():
        return values
    if values.null_count() == len(values):
        return read(text)
    gaps = (values.is_null() & text.is_not_null()).arg_true()
    return values.scatter(gaps, read(text[gaps]))


@dataclass(frozen=True)
class Number:
    """Reads a column of numbers. `mark` is empty where no cell has a point or a comma."""

    mark: str = "."
    whole: bool = False
    unit: str = ""
    either_mark: bool = False
    """Whether the column also has numbers that only the other mark explains."""
    plain: bool = True
    """Whether most cells are bare digits, so that a cast is worth trying first."""
    flagged: bool = False
    """Whether some values have a flag after them."""

    @property
    def dtype(self) -> pl.DataType:
        return pl.Int64() if self.whole else pl.Float64()

    def accepts(self, form: Form) -> bool:
        if form.kind not in NUMBERS or form.detail not in ("", self.unit):
            return False
        return self.either_mark or form.kind not in SURE.get(OTHER_MARK.get(self.mark, ""), ())

    def read(self, text: pl.Series) -> pl.Series:
        if self.flagged:
            text = unflagged(text)
        values = self.cast(text) if self.plain else self._usual(text)
        return fill_gaps(values, text, self._unusual)

    def cast(self, text: pl.Series) -> pl.Series:
        """The cells that are bare digits."""
        if self.mark == "," and not self.whole:
            undotted = text.set(text.str.contains(".", literal=True), None)
            text = undotted.str.replace(",", ".", literal=True)
        return text.cast(self.dtype, strict=False)

    def _usual(self, text: pl.Series) -> pl.Series:
        """Digits in threes beside the unit, which plain replacements read in half the time."""
        group = OTHER_MARK.get(self.mark, " ")
        fraction = f"(?:[{self.mark}][0-9]+)?" if self.mark else ""
        unit = f"(?:{re.escape(self.unit)})?"
        usual = f"^{unit}-?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}][0-9]{{3}})+){fraction}"
        bare = text.set(~text.str.contains(f"{usual}[{_SPACES}]?{unit}$"), None)
        bare = bare.str.strip_chars(self.unit + _SPACES).str.replace_all(group, "", literal=True)
        if self.mark == ",":
            bare = bare.str.replace(",", ".", literal=True)
        return bare.cast(self.dtype, strict=False)

    def _unusual(self, text: pl.Series) -> pl.Series:
        """Missing marks, which have no digit, are spared the long patterns."""
        digits = text.set(~text.str.contains(DIGIT), None)
        values = text.clear(len(text)).cast(self.dtype)
        for mark in (self.mark, OTHER_MARK[self.mark]) if self.either_mark else (self.mark,):
            values = fill_gaps(values, digits, partial(self._written, mark=mark))
        return fill_gaps(values, text, self._infinite)

    def _infinite(self, text: pl.Series) -> pl.Series:
        """Spellings with no digits, which the patterns do not know: inf and NaN."""
        bare = text.str.strip_chars()
        return bare.set(bare.str.contains("[0-9]"), None).cast(self.dtype, strict=False)

    def _written(self, text: pl.Series, mark: str) -> pl.Series:
        unit = re.escape(self.unit)
        swaps = {
            **_WIDE_DIGITS,
            **dict.fromkeys(filter(None, [self.unit, *_SPACES, *"'’)", OTHER_MARK.get(mark)]), ""),
            **dict.fromkeys(_MINUSES[1:] + "(", "-"),
            **({",": "."} if mark == "," else {}),
        }
        valid = text.str.contains(pattern(mark, unit, unit))
        bare = text.set(~valid, None).str.replace_many(swaps, leftmost=True)
        return fill_gaps(
            bare.cast(self.dtype, strict=False),
            bare,
            lambda rest: rest.str.replace("^(.*)-$", "-$1").cast(self.dtype, strict=False),
        )
