"""Recognises personal data, from a column's values and, for people and secrets, its name too."""

import re

import numpy as np
import polars as pl

from ogive.table import personal_words as known
from ogive.table.names import unaccented, words_of

_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_HEX = "[0-9A-Fa-f]"
_ANYWHERE = r"[^\s@,;]+@[^\s@,;]+\.[A-Za-z]{2,}|https?://\S+"
_WHOLE_CELL = "|".join(
    [
        r"\+\d[\d ().-]{6,18}\d",  # International phone numbers.
        r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?: ?(?:x|ext\.?) ?\d+)?",
        r"\(?0\d{1,4}\)?[ ./-]\d{2,4}(?:[ .-]?\d{2,4}){2,3}|0[1-9]\d{8,9}",  # National ones.
        r"\(\d{2,4}\) ?\d{3,5}[ -]\d{4}|[6-9]\d{4} \d{5}",
        r"\d{3}-\d\d-\d{4}",  # Social security numbers.
        r"[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5}",  # Cards, as they are printed.
        r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?",  # IBANs.
        rf"(?:{_HEX}{{2}}[:-]){{5}}{_HEX}{{2}}",  # Hardware addresses.
        rf"(?:{_HEX}{{1,4}}:){{7}}{_HEX}{{1,4}}|(?:{_HEX}{{1,4}}:){{1,6}}(?::{_HEX}{{1,4}}){{1,6}}",
    ]
)
_CARD = r"\b[2-6]\d{3}(?:[ -]?\d{4}){3}\b"
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}(?::\d+|/\d\d?)?"
_DATE = r"\d\d[./-]\d\d[./-]\d{4}"
_FULL_NAME = r"^\p{Lu}[\p{L}.'’-]*,?(?: (?:\p{Ll}{1,3} )*\p{Lu}[\p{L}.'’-]*)+$"


def is_personal(name: str, distinct: pl.Series) -> bool:
    """`distinct` has the column's different values, as text or whole numbers, with none missing."""
    if distinct.is_empty():
        return False
    text = distinct.cast(pl.String).str.strip_chars()
    is_number = distinct.dtype != pl.String
    if not is_number and _has_contacts(name, text):
        return True
    words = words_of(unaccented(name))
    if _are_long_numbers(name, text) or _are_secrets(words, text, is_number):
        return True
    return _number_people(words, text) or (not is_number and _name_people(words, text))


def without_contacts(text: str) -> str:
    """A cell for a message to quote, unless it is a contact or a long number."""
    pattern = (
        rf"{_ANYWHERE}|(?<![\w.,:/-])(?!{_DATE})(?:{_WHOLE_CELL}|{_IPV4}|\d{{10,}})(?![\w:/-])"
    )
    return re.sub(pattern, "…", text)


def _has_contacts(name: str, text: pl.Series) -> bool:
    """One is enough, since pages list every label."""
    if not text.str.contains(r"[@\d:]").any():
        return False
    is_contact = text.str.contains(f"{_ANYWHERE}|^(?:{_WHOLE_CELL})$") & ~text.str.contains(
        f"^{_DATE}$"
    )
    cards = text.str.extract(rf"\p{{L}}\W+({_CARD})").drop_nulls().str.replace_all(r"\D", "")
    if _mostly_pass_luhn(cards, len(cards)):
        return True
    # Versions and clauses have four parts too, but small ones.
    is_address = text.str.contains(f"^{_IPV4}$")
    looks_assigned = text.filter(is_address).str.contains(r"\d{3}|^10\.").any()
    return is_contact.any() or (is_address.any() and (looks_assigned or "ip" in words_of(name)))


def _are_long_numbers(name: str, text: pl.Series) -> bool:
    """Whether most values are card or phone numbers that are written as bare digits."""
    words = set(words_of(name))
    is_amount = bool(words & known.AMOUNTS)
    is_named = words & (known.PHONES | known.CARDS) and not is_amount
    if is_named and _mostly(text.str.contains(r"(?:\d[ ()-]{0,2}){7}")):
        return True
    digits = text.filter(text.str.contains(r"^\d{10,19}$"))
    if 2 * len(digits) <= len(text):
        return False
    lengths = digits.str.len_bytes()
    cards = digits.filter((lengths >= 14) & digits.str.contains("^[2-6]"))
    if _mostly_pass_luhn(cards, len(digits)):
        return True
    # Times in seconds start with 1, dated numbers with their year, and large amounts end in zeros.
    are_other = digits.str.contains(r"00$|^(?:19|20)\d\d[01]")
    if is_amount or len(text) <= 2 or lengths.n_unique() > 1 or are_other.sum() >= 0.2 * len(text):
        return False
    if lengths[0] > 10:  # A country's code comes first.
        return lengths[0] <= 12 and digits.str.head(2).n_unique() == 1
    # North America's plan, and India's mobiles.
    return any(digits.str.contains(plan).all() for plan in (r"^[2-9][0-8]\d[2-9]", "^[6-9]"))


def _mostly(flags: pl.Series) -> bool:
    return bool(2 * flags.sum() > len(flags))


def _mostly_pass_luhn(numbers: pl.Series, among: int) -> bool:
    """Whether these make most of `among` values valid card numbers, going by the first 200."""
    return 2 * sum(map(_passes_luhn, numbers.head(200))) > min(among, 200)


def _passes_luhn(number: str) -> bool:
    """The check digit of payment cards (ISO/IEC 7812)."""
    digits = np.array(list(map(int, reversed(number))))
    doubled = 2 * digits[1::2]
    return bool((digits[::2].sum() + (doubled // 10 + doubled % 10).sum()) % 10 == 0)


def _are_secrets(words: list[str], text: pl.Series, is_number: bool) -> bool:
    *before, last = words
    if last in ("hash", "id", "plain") and before:
        last = before.pop()
    if last in known.SECRETS or tuple(words[-2:]) in known.SECRET_PAIRS:
        return not is_number or len(text) > 2
    if last not in known.CREDENTIALS or is_number:
        return False
    if last == "pass":
        return len(text) > 2 and not before and text.str.contains(r"\p{L}.*\d|\d.*\p{L}").any()
    is_named_key = bool(before) and before[-1] in ("api", "secret", "private", "access")
    return is_named_key or _mostly(text.str.contains(r"\S{16}") & text.str.contains(r"\d"))


def _number_people(words: list[str], text: pl.Series) -> bool:
    """Whether the column's name says that it has people's numbers, or their documents'."""
    *before, last = words
    if len(text) <= 2:
        return False
    if last in known.NUMBERED and before:
        return before[-1] in known.PEOPLE | known.DOCUMENTS
    return last in known.DOCUMENTS or (_is_a_person(words) and _mostly(text.str.contains(r"\d")))


def _is_a_person(words: list[str]) -> bool:
    *before, last = words
    return last in known.PEOPLE and not {"per", "by", "is", "n", "of"}.intersection(before)


def _name_people(words: list[str], text: pl.Series) -> bool:
    """The more surely a column is named for people, the less its values need show."""
    parts = [words_of(unaccented(value)) for value in text.head(200)]

    def share(vocabulary: frozenset[str]) -> float:
        return sum(not vocabulary.isdisjoint(each) for each in parts) / len(parts)

    are_full = _mostly(text.str.contains(_FULL_NAME))
    given, familiar = share(known.GIVEN_NAMES), share(known.GIVEN_NAMES | known.FAMILY_NAMES)
    if share(known.ORDINARY) > max(familiar, 0.4):
        return False
    *before, last = words
    if last == "name" and before:
        is_named = before[-1] in known.PEOPLE | known.NAME_PARTS
    else:
        is_named = last in known.NAMES
    if is_named:
        return len(text) > 2 or are_full or familiar > 0
    if _is_a_person(words):
        # A few plain words, such as retail and wholesale, are kinds of people.
        are_lower = text.str.contains(r"^\p{Ll}[\p{Ll} _-]*$").all()
        return are_full or familiar > 0 or not (len(text) <= 2 or (len(text) <= 6 and are_lower))
    if known.ROLES.intersection(words):
        is_bare = words == ["name"] or "name" not in words[1:]
        return familiar >= 0.5 or (are_full and is_bare and (familiar > 0 or words == ["name"]))
    return are_full and given >= 0.5
