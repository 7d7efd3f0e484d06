"""Decides which spellings name one organisation. Where the evidence is thin, they stay apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import combinations

from ogive.bibliometrics.countries import country_names
from ogive.bibliometrics.disjoint_sets import DisjointSets
from ogive.bibliometrics.organisations.addresses import Address, Spelling
from ogive.bibliometrics.organisations.parts import SYSTEMS, is_system
from ogive.bibliometrics.organisations.vocabulary import US_STATES

# There, 'University of Shizuoka' and 'Shizuoka University' are different places in one town.
_ORDER_MATTERS = {"CN", "JP", "KR", "TW"}
_DOMINANT = 0.8
_LARGEST_BLOCK = 200
_SHORTEST_MISSPELT = 8
_NAMED_INSTITUTE = re.compile("x+I[gq]*")
# Addresses there end with the territory or with China.
_WITHIN_CHINA = ({"HK", "CN"}, {"MO", "CN"})


@dataclass
class _Name:
    """The spellings with the same stems in one country, and what their addresses say."""

    number: int
    first: Spelling
    stems: tuple[str, ...]
    uses: int = 0
    abbreviated: bool = False
    towns: Counter[str] = field(default_factory=Counter)
    acronyms: set[str] = field(default_factory=set)
    addresses: list[Address] = field(default_factory=list)

    @property
    def country(self) -> str | None:
        return self.first.country

    def is_near(self, other: "_Name") -> bool:
        return not self.towns.keys().isdisjoint(other.towns)

    def may_share_country(self, other: "_Name") -> bool:
        return self.country == other.country or None in (self.country, other.country)


def group_spellings(addresses: Iterable[Address]) -> dict[Spelling, int]:
    """A number for each spelling, which those of one organisation share."""
    names, name_of = _names(addresses)
    registered = {n.number: {"": n.first.registry_id} for n in names if n.first.registry_id}
    groups = DisjointSets(registered)
    for block in _blocks(names, lambda name: name.first.registry_id):
        groups.join(*(name.number for name in block))
    rules = (
        _same_words,
        _reordered,
        _main_campus,
        _extended,
        _shortened,
        _without_national,
        _without_field,
    )
    for rule in (*rules, _abbreviated, _initialled, _acronyms, _units):
        for name, candidates in rule(names):
            if candidates and len({groups.root(candidate.number) for candidate in candidates}) == 1:
                groups.join(name.number, candidates[0].number)
    return {spelling: groups.root(name.number) for spelling, name in name_of.items()}


def _letters(stems: tuple[str, ...]) -> str:
    """The stems as one word, in which 'ue' for 'ü' and the like make no difference."""
    return "".join(stems).replace("ue", "u").replace("oe", "o").replace("ae", "a")


def _names(addresses: Iterable[Address]) -> tuple[list[_Name], dict[Spelling, _Name]]:
    names: dict[Hashable, _Name] = {}
    name_of: dict[Spelling, _Name] = {}
    for address in addresses:
        if not (spelling := address.spelling):
            continue
        if not (name := name_of.get(spelling)):
            stems = tuple(dict.fromkeys(spelling.stems + spelling.campus_stems))
            key = (_letters(stems), spelling.country, spelling.registry_id)
            name = name_of[spelling] = names.setdefault(key, _Name(len(names), spelling, stems))
            name.abbreviated |= spelling.abbreviated
        name.uses += 1
        name.addresses.append(address)
        for town in address.towns:
            name.towns[town] += 1
        if address.acronym:
            name.acronyms.add(address.acronym)
    return list(names.values()), name_of


Proposals = Iterator[tuple[_Name, list[_Name]]]
"""A name joins its candidates if they are all one organisation."""


def _index(names: list[_Name], key: Callable[[_Name], Hashable]) -> dict[Hashable, list[_Name]]:
    index = defaultdict(list)
    for name in names:
        if value := key(name):
            index[value].append(name)
    return dict(index)


def _blocks(names: list[_Name], key: Callable[[_Name], Hashable]) -> Iterator[list[_Name]]:
    return (block for block in _index(names, key).values() if 1 < len(block) <= _LARGEST_BLOCK)


def _dominant(names: list[_Name]) -> list[_Name]:
    total = sum(name.uses for name in names)
    return [name for name in names if name.uses >= _DOMINANT * total] or names


def _same_words(names: list[_Name]) -> Proposals:
    """One name in two countries is two organisations, unless the town is the same."""
    for block in _blocks(names, lambda name: _letters(name.stems)):
        placed = [name for name in block if name.country]
        for one, other in combinations(placed, 2):
            if one.is_near(other) or {one.country, other.country} in _WITHIN_CHINA:
                yield one, [other]
        for name in block:
            others = [other for other in placed if other is not name]
            if name.country and not name.first.registry_id:
                yield name, [other for other in others if other.country == name.country]
            elif not name.country:
                yield name, [other for other in others if name.is_near(other)] or _dominant(others)


def _reordered(names: list[_Name]) -> Proposals:
    """'University of Aarhus' is 'Aarhus University', but Washington's two are not one."""

    def words(name: _Name) -> Hashable:
        kinds = dict(zip(name.first.stems, name.first.shape, strict=True))
        common = sorted(stem for stem in name.stems if kinds.get(stem, "x") not in "xAn")
        return *common, "".join(stem for stem in name.stems if stem not in common)

    def agree(one: _Name, other: _Name) -> bool:
        countries = {one.country, other.country}
        is_plain = len(one.stems) == 2 and "CN" in countries
        if not one.may_share_country(other) or (countries & _ORDER_MATTERS and not is_plain):
            return False
        if one.towns and other.towns:
            return one.is_near(other)
        # Many American pairs differ only in order, so there a town must show them to be one.
        return countries != {"US"} and US_STATES.isdisjoint(one.stems)

    for block in _blocks(names, words):
        for name in block:
            yield name, [o for o in block if o.stems != name.stems and agree(name, o)]


def _main_campus(names: list[_Name]) -> Proposals:
    """A state university with no town is the campus that nearly all its addresses name."""
    campuses = _index(names, lambda name: name.first.campus and name.first.stems)
    for name in names:
        if (
            name.first.campus
            or name.stems not in campuses
            or SYSTEMS.fullmatch(" ".join(name.stems))
        ):
            continue
        # A long name of common words is as telling as a proper one.
        if len(name.stems) > 3 or not is_system(name.stems, name.first.shape):
            yield name, _dominant(list(filter(name.may_share_country, campuses[name.stems])))


def _extended(names: list[_Name]) -> Proposals:
    """A name with its own town, country or acronym beside it: 'Monash University Malaysia'."""
    by_stems = _index(names, lambda name: name.stems)
    for name in names:
        stems = name.stems
        candidates = []
        for size in range(1, min(len(stems), 4)):
            cuts = [(stems[:-size], stems[-size:], False), (stems[size:], stems[:size], True)]
            for core, extra, leads in cuts:
                candidates += [
                    short
                    for short in by_stems.get(core, ())
                    if name.may_share_country(short) and _is_own(short, extra, leads, name)
                ]
        yield name, candidates


def _is_own(short: _Name, extra: tuple[str, ...], leads: bool, long: _Name) -> bool:
    shape = short.first.shape
    text = " ".join(extra)
    if is_system(short.stems, shape) or (leads and shape[0] not in "xA") or shape == "x":
        return False
    # 'Paris University' and 'Paris Nanterre University' differ, wherever the first has a site.
    main_town = max(short.towns, key=short.towns.__getitem__, default=None)
    if text == main_town or text == country_names().get(short.country or "", "").lower():
        return not leads or shape != "xU"
    if not (leads or short.towns) and re.fullmatch("x{2,}U", shape):
        return long.first.shape[len(shape) :] == "x"  # 'Friedrich Schiller University Jena'
    if (
        sorted(shape) == ["U", "x"]
        and long.first.shape[:2] == "xU"
        and long.stems[0] in short.towns
        and not leads
        and short.country != "US"
    ):
        return text in short.towns  # 'Aalborg University Copenhagen'
    if long.first.shape[0 if leads else -1] != "A" or len(extra) > 1:
        return False
    beside = (part.stems for address in short.addresses for part in address.others)
    own = text in short.acronyms or text == _initials(short)
    return own or (leads and any(text in stems for stems in beside))


def _shortened(names: list[_Name]) -> Proposals:
    """A long name without the acronym, patron or university that stands before it."""
    by_stems = _index(names, lambda name: len(name.stems) > 2 and _letters(name.stems))
    for name in names:
        for size in range(1, min(len(name.stems) - 2, 5)):
            if tails := by_stems.get(_letters(name.stems[size:])):
                yield name, [short for short in tails if _is_tail(short, name, size)]


def _is_tail(short: _Name, long: _Name, size: int) -> bool:
    shape = short.first.shape
    elsewhere = short.towns and long.towns and not short.is_near(long)
    if elsewhere or not short.may_share_country(long) or is_system(short.first.stems, shape):
        return False
    lead = long.first.shape[:size]
    if re.fullmatch("Ux+|x+U", lead):
        return shape[0] in "xA" and shape[-1] in "LI" and "U" not in shape
    # 'Lomonosov Moscow State University', but not 'Xi'an Jiaotong University'.
    is_patron = set(lead) <= {"x", "A"} and short.stems[0] in short.towns and shape[1] in "qg"
    return lead == "A" or (is_patron and not set(long.stems[:size]) & set(long.towns))


def _without_national(names: list[_Name]) -> Proposals:
    """'National' is often left out, and of a laboratory so is all between its name and 'Lab'."""

    def core(name: _Name) -> Hashable:
        if name.stems[-1] == "lab" and name.first.shape[0] == "x":
            return name.stems[: name.stems.index("natl") if "natl" in name.stems else -1]
        return "x" in name.first.shape and tuple(stem for stem in name.stems if stem != "natl")

    def agree(short: _Name, long: _Name) -> bool:
        is_lab = short.stems[-1] == long.stems[-1] == "lab"
        is_placed = short.is_near(long) or (is_lab and not short.towns)
        return "natl" in long.stems and short.may_share_country(long) and is_placed

    for block in _blocks(names, core):
        for name in (name for name in block if "natl" not in name.stems):
            yield name, [other for other in block if agree(name, other)]


def _without_field(names: list[_Name]) -> Proposals:
    """'Weizmann Institute' is the one institute in its town whose name goes on with a field."""
    named = [name for name in names if _NAMED_INSTITUTE.fullmatch(name.first.shape)]
    for block in _blocks(named, lambda name: name.stems[: name.first.shape.index("I")]):
        for name in (name for name in block if name.first.shape[-1] == "I"):
            near = (o for o in block if o.first.shape[-1] != "I" and name.is_near(o))
            # 'Beijing Institute' could be any of the town's.
            yield name, [other for other in near if name.stems[0] not in other.towns]


def _units(names: list[_Name]) -> Proposals:
    """A unit that is mostly written beside its university belongs there when it stands alone."""
    named = list(filter(_may_be_unit, names))
    units = _index(named, lambda name: name.first.stems)
    parents = defaultdict(list)
    for name in (name for name in names if units and _is_independent(name)):
        for address in name.addresses:
            for part in address.others:
                if part.stems in units:
                    parents[part.stems].append((name, address.towns))
    for stems, beside in parents.items():
        for unit in units[stems] if len(units[stems]) <= _LARGEST_BLOCK else ():
            # A name of common words means the same unit only in the same town.
            is_proper = not is_system(stems, unit.first.shape)
            universities = [
                name
                for name, towns in beside
                if unit.may_share_country(name) and (is_proper or unit.towns.keys() & towns)
            ]
            yield unit, universities if len(universities) >= unit.uses else []


def _may_be_unit(name: _Name) -> bool:
    """An institute with a proper name is too often a university's partner, and not its part."""
    shape = name.first.shape
    is_generic = is_system(name.first.stems, shape) and {"inst", "ctr", "lab"} & set(name.stems)
    return bool("S" in shape or is_generic) and "H" not in shape and not _is_independent(name)


def _is_independent(name: _Name) -> bool:
    return "U" in name.first.shape or not {"tech", "polytech", "acad", "natl"}.isdisjoint(
        name.stems
    )


def _initialled(names: list[_Name]) -> Proposals:
    """'UC Berkeley' is the one name that ends that way, after words with those initials."""
    by_ending = _index(names, lambda name: (len(name.stems), name.stems[-1]))
    for name in (name for name in names if name.first.shape[0] == "A" and len(name.stems) > 1):
        short, *rest = name.stems
        alike = by_ending.get((len(short) + len(rest), rest[-1]), ())
        yield (
            name,
            [
                other
                for other in alike
                if list(other.stems[len(short) :]) == rest
                and _initials(other).startswith(short)
                and name.may_share_country(other)
            ],
        )


def _abbreviated(names: list[_Name]) -> Proposals:
    """'Univ Penn' is the one name in its town whose words start that way, or nearly match."""

    def misspells(word: str, other: str) -> bool:
        is_long = min(len(word), len(other)) >= _SHORTEST_MISSPELT
        return word == other or (is_long and SequenceMatcher(None, word, other).ratio() > 0.9)

    def shortens(short: str, word: str) -> bool:
        return short == word or (short.isalpha() and word.startswith(short))

    for block in _blocks(names, lambda name: (name.country, *(stem[:3] for stem in name.stems))):
        for name in block:
            near = [o for o in block if o is not name and name.is_near(o)]
            if name.abbreviated:
                yield name, [o for o in near if all(map(shortens, name.stems, o.stems))]
            usual = (o for o in near if o.uses > name.uses)
            yield name, [o for o in usual if all(map(misspells, name.stems, o.stems))]


def _initials(name: _Name) -> str:
    return "".join([stem[0] for stem in name.stems])


def _acronyms(names: list[_Name]) -> Proposals:
    """An acronym is the name that declares it, or the one in its town with those initials."""
    declared = defaultdict(list)
    by_initials = _index(names, _initials)
    for name in names:
        for acronym in name.acronyms:
            declared[acronym].append(name)
    for name in (name for name in names if name.first.shape == "A" and not name.first.campus):
        short = name.stems[0]
        sure = [
            other
            for other in declared[short]
            if name.may_share_country(other)
            and (name.is_near(other) or not name.towns or not other.towns)
        ]
        likely = [other for other in by_initials.get(short, ()) if name.is_near(other)]
        yield name, sure or (likely if len(short) > 2 else [])
