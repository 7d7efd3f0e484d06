"""Recognises personal data, from a column's values and, for people and secrets, its name too."""

import re

import numpy as np
import polars as pl

from ogive.table.names import words_of

_OCTET = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_HEX = "[0-9A-Fa-f]"
_ANYWHERE = r"[^\s@,;]+@[^\s@,;]+\.[A-Za-z]{2,}|https?://\S+"
_WHOLE_CELL = "|".join(
    [
        r"\+\d[\d ().-]{6,18}\d",  # International phone numbers.
        r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}(?: ?(?:x|ext\.?) ?\d+)?",
        r"\(?0\d{1,4}\)?[ ./-]\d{2,4}(?:[ .-]?\d{2,4}){2,3}|0[1-9]\d{8,9}",  # National ones.
        r"\d{3}-\d\d-\d{4}",  # Social security numbers.
        r"[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5}",  # Cards, as they are printed.
        r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?",  # IBANs.
        rf"(?:{_HEX}{{2}}[:-]){{5}}{_HEX}{{2}}",  # Hardware addresses.
        rf"(?:{_HEX}{{1,4}}:){{7}}{_HEX}{{1,4}}|(?:{_HEX}{{1,4}}:){{1,6}}(?::{_HEX}{{1,4}}){{1,6}}",
    ]
)
_IPV4 = rf"(?:{_OCTET}\.){{3}}{_OCTET}(?::\d+|/\d\d?)?"
_DATE = r"\d\d[./-]\d\d[./-]\d{4}"
_FULL_NAME = r"^\p{Lu}[\p{L}.'’-]*,?(?: (?:\p{Ll}{1,3} )*\p{Lu}[\p{L}.'’-]*)+$"

_PEOPLE = {
    *("patient", "customer", "client", "user", "employee", "student", "person", "member", "pupil"),
    *("participant", "respondent", "applicant", "candidate", "guest", "passenger", "tenant"),
    *("donor", "owner", "holder", "cardholder", "contact", "recipient", "sender", "buyer"),
    *("doctor", "physician", "nurse", "teacher", "manager", "driver", "salesperson", "worker"),
}
_NAME_PARTS = {"first", "last", "full", "given", "family", "middle", "maiden", "nick", "screen"}
_OWN = {
    *("ssn", "iban", "passport", "mrn", "nino", "dni", "surname", "firstname", "lastname"),
    *("fullname", "forename", "username", "login", "nickname"),
}
_SECRETS = {"password", "passwd", "pwd", "passphrase", "secret", "apikey", "cvv", "cvc", "pin"}
_SECRET_PAIRS = {("api", "key"), ("secret", "key"), ("private", "key"), ("access", "key")}
_PHONES = {"phone", "telephone", "tel", "mobile", "cell", "cellphone", "fax", "msisdn"}
_CARDS = {"card", "creditcard", "cc", "pan"}
_NUMBERED = {"id", "uid", "uuid", "guid", "identifier", "no", "nr", "number", "num", "code", "ref"}


def is_personal(name: str, distinct: pl.Series) -> bool:
    """`distinct` has the column's different values, as text or whole numbers, with none missing."""
    if distinct.is_empty():
        return False
    text = distinct.cast(pl.String).str.strip_chars()
    is_number = distinct.dtype != pl.String
    if not is_number and _has_contacts(name, text):
        return True
    return _are_long_numbers(name, text) or _is_named_personal(name, text, is_number)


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
    # Versions and clauses have four parts too, but small ones.
    is_address = text.str.contains(f"^{_IPV4}$")
    looks_assigned = text.filter(is_address).str.contains(r"\d{3}|^10\.").any()
    return is_contact.any() or (is_address.any() and (looks_assigned or "ip" in words_of(name)))


def _are_long_numbers(name: str, text: pl.Series) -> bool:
    """Whether most values are card or phone numbers that are written as bare digits."""
    words = set(words_of(name))
    is_named = words & (_PHONES | _CARDS)
    if is_named and 2 * text.str.contains(r"(?:\d[ ()-]{0,2}){7}").sum() > len(text):
        return True
    digits = text.filter(text.str.contains(r"^\d{10,19}$"))
    if 2 * len(digits) <= len(text):
        return False
    lengths = digits.str.len_bytes()
    cards = digits.filter((lengths >= 14) & digits.str.contains("^[2-6]"))
    if 2 * sum(map(_passes_luhn, cards.head(200))) > min(len(digits), 200):
        return True
    # Times in seconds start with 1, dated numbers with their year, and large amounts end in zeros.
    phones = digits.str.contains(r"^(?:[2-9]\d{9}|[1-9]\d{10,11})$") & ~digits.str.contains(
        r"00$|^(?:19|20)\d\d[01]"
    )
    return len(text) > 2 and lengths.n_unique() == 1 and bool(phones.sum() > 0.8 * len(text))


def _passes_luhn(number: str) -> bool:
    """The check digit of payment cards (ISO/IEC 7812)."""
    digits = np.array(list(map(int, reversed(number))))
    doubled = 2 * digits[1::2]
    return bool((digits[::2].sum() + (doubled // 10 + doubled % 10).sum()) % 10 == 0)


def _is_named_personal(name: str, text: pl.Series, is_number: bool) -> bool:
    *before, last = words = words_of(name)
    if (
        _SECRETS.intersection(words[-2:] if last == "hash" else [last])
        or tuple(words[-2:]) in _SECRET_PAIRS
    ):
        return not is_number or len(text) > 2
    if last == "token" and not is_number:
        return bool(text.str.contains(r"^\S{16,}$").any())
    are_full_names = 2 * text.str.contains(_FULL_NAME).sum() > len(text)
    if words == ["name"]:
        return bool(are_full_names)
    if last == "name":
        is_of_people = before[-1] in _PEOPLE | _NAME_PARTS
    else:
        is_of_people = last in _OWN or (
            last in _NUMBERED and bool(before) and before[-1] in _PEOPLE
        )
    if is_of_people:
        return len(text) > 2 or bool(are_full_names)
    if last not in _PEOPLE or {"per", "by", "is", "n", "of"}.intersection(before):
        return False
    # A few plain words, such as retail and wholesale, are kinds of people.
    are_kinds = len(text) <= 2 or (
        len(text) <= 6 and text.str.contains(r"^\p{Ll}[\p{Ll} _-]*$").all()
    )
    return bool(are_full_names) or not are_kinds
