"""Judges what a column is for, which decides how it is summarised and whether it may be shown."""

from collections.abc import Iterable
from itertools import chain
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl

from ogive.table.columns import unnamed
from ogive.table.names import words_of
from ogive.table.personal import is_personal

Kind = Literal["continuous", "discrete", "category", "boolean", "date", "identifier", "text"]
KINDS: tuple[Kind, ...] = get_args(Kind)
NUMBER_KINDS: tuple[Kind, ...] = ("continuous", "discrete")
PRIVATE_KINDS: tuple[Kind, ...] = ("identifier", "text")
"""Pages show counts for these, never values."""

_MOST_DISCRETE_VALUES = 30
_MOST_LABELS = 5000
_FIRST_ROWS = 2**13
_ENOUGH_TO_JUDGE = 10

_KEY_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rownames", "ssn", "iban", "passport"}
_CONTACT_WORDS = {"email", "mail", "phone", "telephone", "mobile", "postcode", "zip", "zipcode"}
_NUMBERING_WORDS = {"code", "key", "index", "no", "nr", "number", "serial", "account", "mrn"}
_DOTTED_CODES = {
    *("code", "icd", "dx", "diag", "diagnosis", "version", "ver", "release", "firmware"),
    *("section", "clause", "chapter", "paragraph", "item", "question", "task", "wbs"),
}
_PERSON_WORDS = {"name", "surname", "firstname", "lastname", "username", "address"}
_PROSE_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "description"}


class Profile(NamedTuple):
    """What a whole column is."""

    kind: Kind
    is_indicator: bool = False
    """Whether its only values are 0 and 1, or no and yes."""
    is_personal: bool = False


class _Variety(NamedTuple):
    """A column's different values, and how many it has in all. Reading stops at too many."""

    distinct: pl.Series
    n: int

    @classmethod
    def of(cls, parts: Iterable[pl.Series], most: int) -> "_Variety":
        distinct = None
        n = 0
        for part in parts:
            # A short first look settles most columns of measurements and identifiers.
            for values in (part,) if n else (part[:_FIRST_ROWS], part[_FIRST_ROWS:]):
                values = unnamed(values).drop_nulls()
                values = values.drop_nans() if values.dtype.is_float() else values
                if distinct is not None and values.is_empty():
                    continue
                is_known = distinct is not None and _has_only(values, distinct)
                found = (values[:1] if is_known else values).unique(maintain_order=not n)
                distinct = (
                    found
                    if distinct is None
                    else pl.concat([distinct, found]).unique(maintain_order=True)
                )
                n += len(values)
                if len(distinct) > most or _has_fractions(found):
                    return cls(distinct, len(distinct))
        assert distinct is not None
        return cls(distinct, n)


def _has_only(values: pl.Series, known: pl.Series) -> bool:
    """For a few integers, looking each value up is ten times as quick as hashing it."""
    is_quick = values.dtype.is_integer() and len(values) > _FIRST_ROWS
    return is_quick and values.is_in(known.implode()).all()


def profile_of(name: str, dtype: pl.DataType, parts: Iterable[pl.Series]) -> Profile:
    """Judge a column from all of its values, which `parts` loads only as far as is needed."""
    if dtype == pl.Boolean:
        return Profile("boolean", is_indicator=True)
    if dtype in (pl.Duration, pl.Null):
        return Profile("continuous")
    if dtype.is_temporal():
        return Profile("date")
    if dtype.is_numeric():
        rest = iter(parts)
        first = next(rest)
        if dtype.is_float() and any(0 < (value or 0) % 1 < 1 for value in first.head(8).to_list()):
            return Profile("continuous")  # A glance spares a wide table several queries a column.
        could_be_key = names_a_code(name) or words_of(name)[-1] in _NUMBERING_WORDS
        most = _MOST_LABELS if could_be_key else _MOST_DISCRETE_VALUES
        return _number_profile(name, _Variety.of(chain([first], rest), most))
    if dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum):
        distinct, n = _Variety.of(parts, _MOST_LABELS)
        return label_profile(name, distinct.cast(pl.String), n)
    return Profile("text")


def label_profile(name: str, labels: pl.Series, n: int) -> Profile:
    """From the different labels among a column's `n` values."""
    if is_personal(name, labels):
        return Profile("identifier", is_personal=True)
    return Profile(_label_kind(name, labels, n))


def _has_fractions(values: pl.Series) -> bool:
    if not values.dtype.is_numeric() or values.dtype.is_integer():
        return False
    array = values.cast(pl.Float64).to_numpy()
    return bool((array != np.floor(array)).any())


def names_a_key(name: str) -> bool:
    words = words_of(name)
    return words[-1] in _KEY_WORDS or (words[0] in _KEY_WORDS and not name[:1].isdigit())


def names_an_ip_address(name: str) -> bool:
    return bool({"ip", "ipv"} & set(words_of(name)))


def names_a_code(name: str) -> bool:
    """Whether a column's name says that it labels things, as 'zip' and 'InvoiceNo' do."""
    return names_a_key(name) or words_of(name)[-1] in _CONTACT_WORDS | {"code", "no"}


def names_a_dotted_code(name: str) -> bool:
    """Diagnoses, versions and clauses are numbered so that 1.1 and 1.10 differ."""
    return names_a_code(name) or bool(_DOTTED_CODES.intersection(words_of(name)))


def _number_profile(name: str, found: _Variety) -> Profile:
    distinct, n = found
    if not n or _has_fractions(distinct):
        return Profile("continuous")
    values = distinct.cast(pl.Float64).to_numpy()
    if np.isin(values, (0, 1)).all():
        return Profile("discrete", is_indicator=True)
    if is_personal(name, distinct.cast(pl.Int128, strict=False).drop_nulls()):
        return Profile("identifier", is_personal=True)
    last_word = words_of(name)[-1]
    smallest = np.abs(values).min()
    many = len(distinct) > _MOST_DISCRETE_VALUES
    unique = len(distinct) == n
    long_numbers = smallest >= 1e4
    is_key = (
        (names_a_key(name) and (many or unique))
        or (distinct.dtype.is_integer() and smallest > 2**53)
        or (last_word in _CONTACT_WORDS and long_numbers)
        or (last_word in _NUMBERING_WORDS and many and (unique or long_numbers))
    )
    return Profile("identifier" if is_key else "continuous" if many else "discrete")


def _label_kind(name: str, labels: pl.Series, size: int) -> Kind:
    if not size:
        return "category"
    words = set(words_of(name))
    variety = len(labels) / size
    text = "".join(labels.to_list())
    spaces = text.count(" ") / len(labels)
    many = len(labels) > _MOST_DISCRETE_VALUES
    if spaces >= 1 and words & _PROSE_WORDS and len(labels) > 1:
        return "text"
    if words & (_KEY_WORDS | _CONTACT_WORDS | _PERSON_WORDS) and (variety > 0.5 or many):
        return "identifier"
    if words & {"address"} and labels.str.contains(r"\d").any():
        return "identifier"
    if spaces >= 4 and (variety > 0.5 or many):
        return "text"
    if size >= _ENOUGH_TO_JUDGE and (variety > 0.8 or (many and variety > 0.3)):
        return "identifier"
    return "category"
