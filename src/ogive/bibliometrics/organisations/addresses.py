"""Picks the organisation, the towns and the country out of each address."""

import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from ogive.bibliometrics.organisations.parts import AddressPart, Rank, needs_campus, read_parts
from ogive.bibliometrics.organisations.run_ons import with_commas
from ogive.bibliometrics.organisations.vocabulary import CAMPUS_TOWNS, US_STATE_CODES, US_STATES
from ogive.bibliometrics.records import OPENALEX, WEB_OF_SCIENCE

_REGISTERED = r"^(.*) \[(I\d*)\](?:, (.*))?$"
_LOST_COMMA = r"(Universit\p{Ll}+|Technology|Institute|School|College|Sciences?)(\p{Lu})"
_POSTCODE_AND_TOWN = r"(\p{L}{3}) (?:[-–] )?((?:[A-Z]{1,2}-)?\d{4,6} \p{Lu}\p{Ll})"
# Postcodes and house numbers say nothing, and without them far fewer parts are distinct.
_NUMBERS = r", [0-9]+( [^,]* (?:Road|Street|Avenue|Drive)|,)"
_STATES = "|".join(sorted(US_STATES - {"georgia"}))
# Rewrites that leave the country as the last part. Old Web of Science records omit 'USA'.
_ENDINGS = {
    r"(?i)[,;.]\s*(?:fax|tel|telephone|phone)\b[.:\s]*[+(\d].*$": "",
    r", ([^,]+), ((?:Islamic |United |Democratic People's )?Republic of)$": ", $2 $1",
    r", Congo, The Democratic Republic of the$": ", DR Congo",
    r"(\d{4}) ([^\d,]+)$": "$1, $2",
    rf"(,\s*(?:(?i:{_STATES})(?: \d{{5}})?|(?:{US_STATE_CODES}|Georgia) \d{{5}}|Atlanta, Georgia))"
    r"(?:-\d{4})?\.?$": "$1, USA",
}
# Its members are universities in their own right, and come before it in an address.
_FEDERATION = ("univ", "london")


class Spelling(NamedTuple):
    """One way of writing an organisation."""

    name: str
    campus: str
    """The town as written, for a name that does not identify an organisation without one."""
    country: str | None
    stems: tuple[str, ...]
    campus_stems: tuple[str, ...]
    shape: str
    registry_id: str
    abbreviated: bool

    @property
    def text(self) -> str:
        return f"{self.name}, {self.campus}" if self.campus else self.name


class Address(NamedTuple):
    country: str | None
    spelling: Spelling | None = None
    towns: tuple[str, ...] = ()
    acronym: str = ""
    others: tuple[AddressPart, ...] = ()


def read_addresses(addresses: pl.DataFrame) -> list[Address]:
    """Read each row's `address`, in the manner of its `database`."""
    text = pl.col("address")
    registered = pl.when(database=OPENALEX).then(text).str.extract_groups(_REGISTERED).struct
    joined = (
        text.str.replace_all(r", ((?:Inc|Ltd|LLC|Co|GmbH|Corp)\b)", " $1")
        .str.replace_all(_LOST_COMMA, "$1, $2")
        .str.replace_all(r"((?:University|Institute) of [\p{L} ]*?\p{Ll}{4})(\p{Lu})", "$1, $2")
        .str.replace_all(r"(\p{Ll}{3})(\d{4})", "$1, $2")
        .str.replace_all(r" (?:de l|dell)['’](Universit)", ", $1")
        .str.replace_all(r"(University|Institute)of\b", "$1 of")
        .str.replace_all(r"(^|, )U\.? of ", "${1}University of ")
        .str.replace_all(r"(\p{Ll}) (P\.? ?O\.? Box)", "$1, $2")
        .str.replace_all(r"\b((?:School|Institute|University|College|Academy) (?:of|for)),", "$1")
        .str.replace(r"((?:Lab|Cent)[^,(]*)\(([^()]*Universi[^()]*)\)", "$1, $2")
        .str.replace(r"\s*\(([^()]*\p{Ll})\)\s*$", ", $1")
    )
    for ending, plain in _ENDINGS.items():
        joined = joined.str.replace(ending, plain)
    joined = joined.str.replace_all(_POSTCODE_AND_TOWN, "$1, $2").str.replace_all(_NUMBERS, ",$1")
    frame = addresses.select(
        "database",
        registry_id=registered.field("2"),
        parts=pl.when(registered.field("1").is_not_null())
        .then(pl.concat_list(registered.field("1"), registered.field("3")).list.drop_nulls())
        .otherwise(joined.str.extract_all(r"[^,;\s](?:[^,;]*[^,;\s])?")),
    )
    known = read_parts(frame["parts"].explode().drop_nulls())
    split = [[known[text] for text in texts] for texts in frame["parts"].to_list()]
    towns = _towns(split)
    split = with_commas(split, known, towns)
    return [
        _address(parts, towns, database, registry_id)
        for parts, database, registry_id in zip(
            split, frame["database"], frame["registry_id"], strict=True
        )
    ]


def _towns(addresses: list[list[AddressPart]]) -> set[str]:
    """Plain words that follow an organisation at least as often as they start an address."""
    balance: Counter[str] = Counter()
    for parts in addresses:
        if parts and parts[0].place:
            balance[parts[0].place] -= len(parts) > 2
        found = False
        for part in parts:
            if found and part.place:
                balance[part.place] += 2
            found = found or part.rank >= Rank.NAMED_INSTITUTE
    return {place for place, count in balance.items() if count > 0}


def _address(
    parts: list[AddressPart], towns: set[str], database: str | None, registry_id: str | None
) -> Address:
    country = parts[-1].country if parts else None
    parts = parts[:-1] if country else parts
    if not parts:
        return Address(country)
    # Web of Science and OpenAlex put the organisation first.
    leads = registry_id or (database == WEB_OF_SCIENCE and "D" not in parts[0].shape[:1])
    at = 0 if leads else _choose(parts, towns)
    if at is None or not parts[at].stems:
        return Address(country)
    chosen = _whole_name(parts, at)
    after = [part for part in parts[at + 1 :] if part.place]
    campus = _campus(after) if after and needs_campus(chosen) else None
    spelling = Spelling(
        chosen.name,
        campus.name if campus else "",
        country,
        chosen.stems,
        tuple(CAMPUS_TOWNS.get(campus.place, campus.place).split()) if campus else (),
        chosen.shape,
        (registry_id or "").removeprefix("I"),
        database == WEB_OF_SCIENCE or "." in chosen.name,
    )
    places = tuple([part.place for part in after])
    return Address(country, spelling, places, chosen.acronym, tuple(parts))


def _whole_name(parts: list[AddressPart], at: int) -> AddressPart:
    """The part, with its neighbour if the comma between them is inside a name."""
    part = parts[at]
    if part.stems == _FEDERATION and at and re.fullmatch("[qx]+K?|A", parts[at - 1].kinds):
        return _joined(parts[at - 1], part)
    # 'Federal Institute of Education, Science and Technology of Bahia'
    runs_on = part.kinds.endswith("og") and at + 1 < len(parts)
    if runs_on and re.fullmatch("[gq]&[gq]+(?:o[xqo]+)?", parts[at + 1].kinds):
        return _joined(part, parts[at + 1])
    return part


def _joined(first: AddressPart, second: AddressPart) -> AddressPart:
    name = f"{first.name}, {second.name}"
    return first._replace(
        name=name, shape=first.shape + second.shape, stems=first.stems + second.stems
    )


def _choose(parts: list[AddressPart], towns: set[str]) -> int | None:
    """The highest rank wins. Units come before their parents, so the later of two equals does."""
    best = None
    highest = Rank.PLAIN
    for at, part in enumerate(parts):
        rank = part.rank
        if rank == Rank.UNIVERSITY and ("x" in part.shape or "A" in part.shape):
            return at
        if rank == Rank.PLAIN:
            rank = _plain_rank(parts, at, towns)
        elif part.kinds == "A" and 0 < at == len(parts) - 1 and best is not None:
            continue
        if rank > highest or (rank == highest and (best is None or rank != Rank.PLAIN)):
            best = at
            highest = rank
    return best


def _plain_rank(parts: list[AddressPart], at: int, towns: set[str]) -> Rank:
    """Plain words name a town if the other addresses say so, or if no town follows them."""
    part = parts[at]
    if part.place in towns or " ".join(part.stems) in US_STATES:
        return Rank.NONE
    town_follows = any(later.place for later in parts[at + 1 :])
    if at == 0 and (town_follows or len(parts) == 1 or len(part.stems) > 2):
        return Rank.LEADING
    return Rank.PLAIN if town_follows or "g" in part.shape else Rank.NONE


def _campus(places: list[AddressPart]) -> AddressPart | None:
    towns = [part for part in places if not part.is_street]
    return towns[0] if towns else next((p for p in places[::-1] if "R" not in p.shape), None)
