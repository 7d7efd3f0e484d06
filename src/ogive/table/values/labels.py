"""Labels, truth values, and the marks that stand for a missing value."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import polars as pl

from ogive.table.values.forms import Form
from ogive.table.values.mixed import MIXED, mixed, parted
from ogive.table.values.numbers import fill_gaps

NA = "NA"
SURE_MARKS = frozenset(
    {"N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "NaN", "nan", "NaT", "\\N"}
    | {"#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
    | {"#SPILL!", "#CALC!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#UNKNOWN!", "#GETTING_DATA"}
)
"""Missing in any column."""
_WORDS = ("na", "n/a", "n.a.", "#n/a", "null", "none", "nan", "missing")
MARKS = SURE_MARKS | {
    *(spell(word) for word in _WORDS for spell in (str.lower, str.upper, str.capitalize)),
    *("-", "--", "–", "—", ".", "..", "...", "…", "?"),
    *(":", "[x]", "[c]", "[z]", "[not completed]"),  # Eurostat, the UK's statistics and REDCap.
}
"""Missing among numbers, dates and truth values; among labels they may be real."""

WORDS = ("word", "initials", "region")
"""Any text; two capitals, as NA would be among them; a part of the world beside North America."""
REGIONS = ("EU", "AF", "AS", "OC", "SA", "EMEA", "APAC", "LATAM", "EUW", "EUNE")
TRUTHS = {"true": True, "false": False, "yes": True, "no": False}
_SHORT_TRUTHS = {"t": True, "f": False, "y": True, "n": False, "1": True, "0": False}
_PADDING = " \t\r\n\0\u00a0\u2009\u202f\u3000\u200b\ufeff"
_UNTIDY = f'^[{_PADDING}]|[{_PADDING}]$|^$|^="|[\r\u00a0\u0300-\u036f\u1100-\u11ff\u3099\u309a]'


def trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars(_PADDING)


def untidy(text: pl.Series) -> pl.Series:
    """Where `tidied` could change a cell."""
    return text.str.contains(_UNTIDY)


def tidied(text: pl.Series) -> pl.Series:
    """Labels that look the same made the same: outer spaces, line ends, accents stored apart."""
    cell = pl.first().str.strip_chars(_PADDING).str.normalize("NFC")
    cell = cell.str.replace_many({"\r\n": "\n", "\r": "\n", "\u00a0": " "}, leftmost=True)
    cell = cell.str.replace('^="([0-9]+)"$', "$1")  # How exports keep Excel from dropping zeros.
    return text.to_frame().select(cell.replace("", None)).to_series()


def without_marks(column: pl.Series, marks: Collection[str]) -> pl.Series:
    """Null where a cell is one of the marks. Numbers match by value, so -999 is -999.0 too."""
    if not marks:
        return column
    if column.dtype == MIXED:
        numbers, text = (without_marks(part, marks) for part in parted(column))
        return mixed(numbers, text)
    values = pl.Series(list(marks)).cast(pl.Float64, strict=False).drop_nulls().implode()
    if column.dtype.is_integer():  # As floats, long integers would match their neighbours.
        wholes = [
            int(value) for value in map(_exact, marks) if value is not None and value % 1 == 0
        ]
        found = column.is_in(pl.Series(wholes, dtype=column.dtype, strict=False).implode())
    elif column.dtype.is_numeric():
        found = column.cast(pl.Float64).is_in(values)
    elif column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        return column
    else:
        text = trimmed(column.cast(pl.String))
        found = text.is_in(list(marks)) | text.cast(pl.Float64, strict=False).is_in(values)
    return column.to_frame().select(pl.when(~found.fill_null(False)).then(pl.first())).to_series()


def _exact(mark: str) -> Fraction | None:
    return (
        Fraction(mark)
        if re.fullmatch(r"[-+]?[0-9]{1,40}(\.[0-9]*)?([eE]\+?[0-9]{1,2})?", mark)
        else None
    )


def truth_spelling(texts: Iterable[str]) -> tuple[str, str] | None:
    """How a column writes no and yes, or None where it says false and true, or 0 and 1."""
    partners = {"yes": "no", "no": "yes", "y": "n", "n": "y"}
    words = [text for text in texts if text.lower() in partners]
    if not words:
        return None
    first = words[0]
    partner = partners[first.lower()]
    cased = partner.upper() if first.isupper() else partner.title() if first.istitle() else partner
    other = next((word for word in words if word.lower() == partner), cased)
    return (other, first) if first[0] in "yY" else (first, other)


@dataclass(frozen=True)
class Label:
    """Reads a column as text. `marks` are the cells that are missing."""

    marks: tuple[str, ...] = ()
    dtype: ClassVar[pl.DataType] = pl.String()

    def accepts(self, form: Form) -> bool:
        return True

    def read(self, text: pl.Series) -> pl.Series:
        return self.unmarked(tidied(text) if untidy(text).any() else text)

    def unmarked(self, text: pl.Series) -> pl.Series:
        return text.set(text.is_in(self.marks), None) if self.marks else text


@dataclass(frozen=True)
class Truth:
    """Reads yes and no, true and false; if `short`, their initials and 1 and 0 too."""

    short: bool = False
    dtype: ClassVar[pl.DataType] = pl.Boolean()

    def accepts(self, form: Form) -> bool:
        return form.kind == "truth"

    def read(self, text: pl.Series) -> pl.Series:
        words = TRUTHS | _SHORT_TRUTHS if self.short else TRUTHS
        usual = {
            spell(word): truth
            for word, truth in words.items()
            for spell in (str.lower, str.upper, str.capitalize)
        }

        def look_up(cells: pl.Series) -> pl.Series:
            return cells.replace_strict(usual, default=None, return_dtype=pl.Boolean)

        return fill_gaps(
            look_up(text), text, lambda rest: look_up(trimmed(rest).str.to_lowercase())
        )
