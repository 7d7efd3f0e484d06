"""Reads one comma-separated part of an address: what it names, and how surely an organisation."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import polars as pl

from ogive.bibliometrics.countries import country_code
from ogive.bibliometrics.organisations.vocabulary import REGION_CODES, US_STATES, look_up
from ogive.bibliometrics.text import folded, spread


class Rank(IntEnum):
    """Of the parts of an address, the highest is its organisation."""

    NONE = 0
    PLAIN = 1
    """Words with no sign of what they name: a firm, or a town."""
    CENTRE = 2
    INSTITUTE = 3
    LEADING = 4
    """Plain words at the start of an address."""
    NAMED_CENTRE = 5
    ACRONYM = 6
    NAMED_INSTITUTE = 7
    HOSPITAL = 8
    NAMED_SCHOOL = 9
    INDEPENDENT = 10
    UNIVERSITY = 11


class Token(NamedTuple):
    text: str
    kind: str
    shape: str
    stems: tuple[str, ...]


class AddressPart(NamedTuple):
    name: str
    """The text, cut down to the organisation if it has more."""
    rank: Rank
    kinds: str
    """The kind of each word."""
    shape: str
    """The kind of each stem. Linking words and legal forms have no stem."""
    stems: tuple[str, ...]
    acronym: str
    """One that the text gives in brackets or beside the name."""
    place: str
    """The town that this would be, if it is not the organisation."""
    country: str | None
    tokens: tuple[Token, ...]
    """All the words of the text, before it was cut down."""

    @property
    def is_street(self) -> bool:
        is_town = self.stems[-1:] in (("park",), ("station",))
        return "n" in self.kinds or ("R" in self.kinds and not is_town)


_STRENGTH = "HUTIKSLDGCRnxqg&o"
_RANKS = [
    (r"^[nxqg]*[UK]R[nxAR]*$|^R.*|^n.*R", Rank.NONE),  # '12 University Road'
    (r"^[gq]*D|^U[DG]|^[gq]*G", Rank.NONE),
    ("H", Rank.HOSPITAL),
    (r"^U[LIS]", Rank.CENTRE),
    (r"U.|.U", Rank.UNIVERSITY),
    (r"^AD[o&]", Rank.NAMED_CENTRE),
    ("D", Rank.NONE),
    (r"T|[xAg].*C+$", Rank.INDEPENDENT),
    (r"^[qg]*[xA][^o]*[SK]|^qK.*x|^q+K|^S[q]x*$", Rank.NAMED_SCHOOL),
    (r"^K.*x", Rank.CENTRE),
    ("[SK]", Rank.NONE),
    (r"^[^oL]*[xAq][^oL]*I|^A?I[xq]|^A.*I", Rank.NAMED_INSTITUTE),
    (r"^[^L]*I.|.I", Rank.INSTITUTE),
    (r"^[qg]*[xA][^o]*L|^q.*L|^L[xq]", Rank.NAMED_CENTRE),
    ("L.|.L", Rank.CENTRE),
    ("^A$", Rank.ACRONYM),
    ("[nR]", Rank.NONE),
    ("[xA]", Rank.PLAIN),
]
# Where commas were lost or two bodies share a part, group 1 is the university or school.
_CUTS = [
    r"^(x[xqg]*S)[LD]o[^U]*$",
    r"^[gq]*[DSKLI]o[^U]*&[qg](x+[qg]*U.*)$",
    r"^x[^U]*[DSKL]o[^U]*g(x+[qg]*U.*)$",
    r"^[^U]+[ILG](Uo.*)$",
    r"^(?![gq]*KU)o*[gq]*[DSKLIG].*?((?:[qx]+g*U|q*U.).*)$",
    r"^.*[DG]([qx].*U.*)$",
    r"^[g&]+o([qx]+g*U.*)$",
    r"^A&(.*U.*)$",
    r"^(.*x.*U)&.+$",
    r"^(.*U.*x)&(?:A$|.*[UIL])",
    r"^(.*x.*U)(?:[LI]o|x+R$)",
    r"^(x+I)g*[DG]$",
    r"^((?=.*x)[^DS]*U[^DS]*?)[o&]*(?:[DS]|Ko)",
]
# Names that several separate campuses share, by their stems.
SYSTEMS = re.compile(
    r"univ california|california state univ|state univ new york|suny"
    r"|(?:indian|natl|int) inst (?:info )?(?:tech|manage|sci educ res)|all india inst med sci"
    r"|natl univ ireland|st \w+ (?:hosp|coll)|(?:kings|queens|trinity) coll"
)
_SCHOOL_KINDS = {"bus", "med", "law", "grad", "dental", "manage"}
_INDEPENDENT = re.compile(r"\b(?:inst (?:\w+ )?tech|acad (?:\w+ )?sci)\b")
# 'KU Leuven', 'UC San Diego' and 'Virginia Tech', which would pass for towns.
_SHORT_UNIVERSITY = re.compile(r"(?:[A-Z]?[A-DF-Z]U|U[CT])(?: \w[^\W\dA-Z]+){1,2}|[^\W\d]+ Tech")
_COMPOUND = r"(?i)\w\.?[-/](?:universi|univ\b|institut|hochschule)|(?:universi|institut)\w+[-/]\w"
_JOINT = re.compile(r"(?<=\S)([-/]) (?!and |und |og |och )")
# Brackets, and the marks that some databases leave for tabs, line ends and fields.
_BRACKETS = r"\([^()]*\)?|#(?:TAB|N|R)#|</?[a-z_]+>"


def read_parts(texts: pl.Series) -> dict[str, AddressPart]:
    """Each distinct text as an `AddressPart`."""
    text = pl.col("text")
    bare = (
        text.str.replace_all(_BRACKETS, " ")
        .str.replace(r"(University)['’]s\b", "$1")
        .str.replace_all(r"\b(\p{Lu}\.)(\p{Lu}\p{Ll}{2})", "$1 $2")
        .str.replace(r"\b(?:A/S|S\.A\.|B\.V\.|N\.V\.|S\.p\.A\.|S\.r\.l\.|AB|AS)\s*$", "\x1f$0")
        .str.strip_chars(" *[]")
        .str.replace("^(?:[Tt]he|THE) ", "")
    )
    frame = texts.unique().to_frame("text")
    frame = frame.with_columns(
        tokens=bare.str.extract_all(r"\S+"),
        acronym=folded(text.str.extract(r"\((\p{Lu}[\p{L}&-]*\p{Lu})\)")).fill_null(""),
        country=country_code(folded(bare)),
    )
    tokens = _tokens(frame["tokens"].explode().drop_nulls().unique())
    return {
        text: _part(tuple([token for word in words for token in tokens[word]]), acronym, country)
        for text, words, acronym, country in frame.iter_rows()
    }


def _tokens(texts: pl.Series) -> dict[str, tuple[Token, ...]]:
    """A token for each text, or one for each word of a name such as 'Justus-Liebig-University'."""
    text = pl.col("text")
    pieces = pl.when(text.str.contains(_COMPOUND)).then(text.str.extract_all(r"[^-/]*[-/]|[^-/]+"))
    frame = texts.to_frame("text").with_columns(piece=pieces.otherwise(pl.concat_list(text)))
    # 'U.S.' and 'M.D.' are one word each.
    joined = pl.col("piece").str.replace_all(r"\b(\p{Lu})\.", "$1")
    tokens: dict[str, tuple[Token, ...]] = defaultdict(tuple)
    meaning = cache(look_up)
    for whole, piece, words in (
        spread(frame, "piece").with_columns(words=folded(joined)).iter_rows()
    ):
        spelt_out = "technical university" if piece == "TU" else words
        meanings = [each for word in spelt_out.split() for each in meaning(word)]
        shape = "".join([kind for kind, _ in meanings])
        if piece[0] == "\x1f":
            shape = "C" * len(shape)
        elif piece.isupper() and shape in ("x", "o", "&", "R") and 1 < len(words) < 8:
            shape = shape if words in ("of", "and", "the", "for", "de") else "A"
        tokens[whole] += (_token(piece.lstrip("\x1f"), shape, meanings),)
    return tokens


def _token(text: str, shape: str, meanings: list[tuple[str, str]]) -> Token:
    if len(shape) == 1 and shape not in "o&C":  # Nearly every token is one word with a stem.
        return Token(text, shape, shape, (meanings[0][1],))
    kind = min(shape, key=(_STRENGTH + "A").index, default="&")
    kept = [(k, stem) for k, (_, stem) in zip(shape, meanings, strict=True) if k not in "o&C"]
    return Token(text, kind, "".join(k for k, _ in kept), tuple(stem for _, stem in kept))


def written(tokens: Iterable[Token]) -> str:
    """The text of some tokens, with a compound's words together again."""
    text = " ".join([token.text for token in tokens])
    return _JOINT.sub(r"\1", text) if "- " in text or "/ " in text else text


def _part(whole: tuple[Token, ...], acronym: str, country: str | None) -> AddressPart:
    tokens = whole
    kinds = "".join([token.kind for token in tokens])
    if "A" in kinds and len(tokens) > 1 and all(token.text.isupper() for token in tokens):
        kinds = kinds.replace("A", "x")
        # In capitals throughout, only a word of two letters is still taken for a code.
        tokens = tuple(
            t._replace(shape="x") if t.shape == "A" and len(t.text) > 2 else t for t in tokens
        )
    if ("U" in kinds or "S" in kinds or "I" in kinds) and "H" not in kinds:
        tokens, kinds = _university(tokens, kinds)
    if len(kinds) > 3 and kinds.startswith("A&") and tokens[1].text in "-–":
        acronym = tokens[0].stems[0]
        tokens = tokens[2:]
        kinds = kinds[2:]
    stems = tuple([stem for token in tokens for stem in token.stems])
    shape = "".join([token.shape for token in tokens])
    name = written(tokens)
    rank = Rank.NONE if country else _rank(kinds if len(kinds) > 1 else shape)
    if rank:
        rank = _refined(rank, name, kinds, stems)
    place = _town(shape, stems) if rank <= Rank.PLAIN and _is_place(kinds) else ""
    return AddressPart(name, rank, kinds, shape, stems, acronym, place, country, whole)


def is_system(stems: tuple[str, ...], shape: str) -> bool:
    """Whether the name alone could be any of several organisations in a country."""
    common = "x" not in shape and "A" not in shape and ("natl" not in stems or "U" in shape)
    return common or bool(SYSTEMS.fullmatch(" ".join(stems)))


def needs_campus(part: AddressPart) -> bool:
    state = " ".join([stem for stem in part.stems if stem != "univ"])
    of_a_state = state in US_STATES and "U" in part.shape and state != "new york"
    return of_a_state or is_system(part.stems, part.shape)


def _refined(rank: Rank, name: str, kinds: str, stems: tuple[str, ...]) -> Rank:
    """The rank, where the words say more than their kinds do."""
    if rank == Rank.NAMED_INSTITUTE and _INDEPENDENT.search(" ".join(stems)):
        return Rank.INDEPENDENT
    if rank == Rank.PLAIN and _SHORT_UNIVERSITY.fullmatch(name):
        return Rank.INDEPENDENT
    if rank == Rank.ACRONYM or kinds in ("Ax", "Axx", "Aox", "Aoxx"):
        is_code = len(stems[0]) < 3 or stems[0] in REGION_CODES
        return (Rank.NONE if kinds == "A" else rank) if is_code else Rank.ACRONYM
    return rank


def _university(tokens: tuple[Token, ...], kinds: str) -> tuple[tuple[Token, ...], str]:
    start, end = _span(kinds)
    before_school = kinds[end : end + 1] == "S" and kinds[end - 2 : end - 1] in ("U", "x")
    if before_school and _SCHOOL_KINDS.intersection(tokens[end - 1].stems):
        end -= 1
    return tokens[start:end], kinds[start:end]


@cache
def _span(kinds: str) -> tuple[int, int]:
    start = 0
    end = len(kinds)
    for cut in _CUTS:
        if (found := re.match(cut, kinds[start:end])) and re.search("[xA]", found[1]):
            start, end = start + found.start(1), start + found.end(1)
    return start, end


@cache
def _rank(kinds: str) -> Rank:
    return next((rank for shape, rank in _RANKS if re.search(shape, kinds)), Rank.NONE)


@cache
def _is_place(kinds: str) -> bool:
    return bool(re.fullmatch("[xqonAR&]+|[UK]R[nA]*", kinds))


def _town(shape: str, stems: tuple[str, ...]) -> str:
    """The words of a place without postcodes, districts' letters or states."""
    words = zip(shape, stems, strict=True)
    town = " ".join(
        [stem for kind, stem in words if kind not in "nA" and (len(stem) > 2 or kind == "q")]
    )
    return "" if town in US_STATES or town in REGION_CODES else town
