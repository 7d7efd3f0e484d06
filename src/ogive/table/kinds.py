"""Judges what a column is for, which decides how it is summarised and whether it may be shown."""

import re
from typing import Literal, get_args

import numpy as np
import polars as pl

from ogive.table.columns import unnamed

Kind = Literal["continuous", "discrete", "category", "boolean", "date", "identifier", "text"]
KINDS: tuple[Kind, ...] = get_args(Kind)
NUMBER_KINDS: tuple[Kind, ...] = ("continuous", "discrete")
PRIVATE_KINDS: tuple[Kind, ...] = ("identifier", "text")
"""Pages show counts for these, never values."""

SAMPLE_ROWS = 20_000
_MOST_DISCRETE_VALUES = 30
_ENOUGH_TO_JUDGE = 10

_KEY_WORDS = {"id", "uid", "uuid", "guid", "identifier", "rownames", "ssn", "iban", "passport"}
_CONTACT_WORDS = {"email", "mail", "phone", "telephone", "mobile", "postcode", "zip", "zipcode"}
_NUMBERING_WORDS = {"code", "key", "index", "no", "nr", "number", "serial", "account", "mrn"}
_DOTTED_CODES = {
    *("code", "icd", "dx", "diag", "diagnosis", "version", "ver", "release", "firmware"),
    *("section", "clause", "chapter", "paragraph", "item", "question", "task", "wbs"),
}
_PERSON_WORDS = {"name", "surname", "firstname", "lastname", "username", "address"}
_PEOPLE = {"patient", "customer", "client", "user", "employee", "student", "person", "member"}
_NAME_PARTS = {"first", "last", "full", "given", "family"}
_PERSONAL = {"ssn", "iban", "passport", "mrn", "surname", "firstname", "lastname", "username"}
_FULL_NAME = r"^\p{Lu}[\p{L}.'-]*,?(?: \p{Lu}[\p{L}.'-]*)+$"
_PROSE_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "description"}
ADDRESS = r"\S@\S+\.\w|https?://"


def infer_kind(sample: pl.Series) -> Kind:
    name, dtype, sample = sample.name, sample.dtype, unnamed(sample)
    if dtype == pl.Boolean:
        return "boolean"
    if dtype == pl.Duration:
        return "continuous"
    if dtype.is_temporal():
        return "date"
    if dtype.is_float() and any(0 < (value or 0) % 1 < 1 for value in sample.head(8).to_list()):
        return "continuous"  # A glance spares a wide table several queries a column.
    if dtype.is_numeric() or dtype == pl.Null:
        return _number_kind(name, sample)
    if dtype == pl.String or isinstance(dtype, pl.Categorical | pl.Enum):
        return _label_kind(name, sample.cast(pl.String))
    return "text"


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


def _names_people(name: str) -> bool:
    """Such a column identifies people however few they are, and however many rows each has."""
    *before, last = words_of(name)
    if last == "name":
        return bool(before) and before[-1] in _PEOPLE | _NAME_PARTS
    return last in _PERSONAL or (last in _KEY_WORDS and bool(_PEOPLE.intersection(before)))


def words_of(name: str) -> list[str]:
    """'customerID' and 'customer_id' both give customer, id."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)] or [""]


def _number_kind(name: str, sample: pl.Series) -> Kind:
    values = sample.cast(pl.Float64).to_numpy()
    if (gaps := np.isnan(values)).any():
        sample, values = sample.filter(pl.Series(~gaps)), values[~gaps]
    if not len(values) or not (sample.dtype.is_integer() or (values == np.floor(values)).all()):
        return "continuous"
    words, distinct, smallest = words_of(name), sample.n_unique(), np.abs(values).min()
    many = distinct > _MOST_DISCRETE_VALUES
    unique = distinct == len(values)
    if (names_a_key(name) and (many or unique)) or (_names_people(name) and distinct > 2):
        return "identifier"
    if sample.dtype.is_integer() and smallest > 2**53:
        return "identifier"  # Too long for float64, so no statistic would keep their digits.
    long_numbers = smallest >= 1e4
    if words[-1] in _CONTACT_WORDS and long_numbers:
        return "identifier"
    if words[-1] in _NUMBERING_WORDS and many and (unique or long_numbers):
        return "identifier"
    return "continuous" if many else "discrete"


def _label_kind(name: str, sample: pl.Series) -> Kind:
    if not (size := len(sample) - sample.null_count()):
        return "category"
    labels = sample.value_counts().to_series()
    labels = labels.drop_nulls() if labels.has_nulls() else labels
    words, variety, text = set(words_of(name)), len(labels) / size, "".join(labels.to_list())
    if ("@" in text or "://" in text) and labels.str.contains(ADDRESS).sum() > len(labels) / 10:
        return "identifier"
    spaces = text.count(" ") / len(labels)
    many = len(labels) > _MOST_DISCRETE_VALUES
    if spaces >= 1 and words & _PROSE_WORDS and len(labels) > 1:
        return "text"
    if words & (_KEY_WORDS | _CONTACT_WORDS | _PERSON_WORDS) and (variety > 0.5 or many):
        return "identifier"
    if _names_people(name) and len(labels) > 2:
        return "identifier"
    if words == {"name"} and labels.str.contains(_FULL_NAME).sum() > len(labels) / 2:
        return "identifier"
    if words & _CONTACT_WORDS and labels.str.contains(r"(?:\d\D{0,2}){7}").all():
        return "identifier"
    if words & {"address"} and labels.str.contains(r"\d").any():
        return "identifier"
    if spaces >= 4 and (variety > 0.5 or many):
        return "text"
    if size >= _ENOUGH_TO_JUDGE and (variety > 0.8 or (many and variety > 0.3)):
        return "identifier"
    return "category"
