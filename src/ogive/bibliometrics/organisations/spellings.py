"""Decides which spellings name one organisation. Where the evidence is thin, they stay apart."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

from ogive.bibliometrics.countries import country_names
from ogive.bibliometrics.groups import Groups
from ogive.bibliometrics.organisations.addresses import Address, Spelling, is_system

# There, 'University of Shizuoka' and 'Shizuoka University' are different places in one town.
_ORDER_MATTERS = {"CN", "JP", "KR", "TW"}
_DOMINANT = 0.8
_LARGEST_BLOCK = 200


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
    groups = Groups(registered)
    for block in _blocks(names, lambda name: name.first.registry_id):
        groups.join(*(name.number for name in block))
    for rule in (_same_words, _reordered, _main_campus, _extended, _abbreviated, _acronyms):
        for name, candidates in rule(names):
            if len({groups.root(candidate.number) for candidate in candidates}) == 1:
                groups.join(name.number, candidates[0].number)
    return {spelling: groups.root(name.number) for spelling, name in name_of.items()}


def _names(addresses: Iterable[Address]) -> tuple[list[_Name], dict[Spelling, _Name]]:
    names: dict[Hashable, _Name] = {}
    name_of: dict[Spelling, _Name] = {}
    for address in addresses:
        if not (spelling := address.spelling):
            continue
        if not (name := name_of.get(spelling)):
            stems = tuple(dict.fromkeys(spelling.stems + spelling.campus_stems))
            key = ("".join(stems), spelling.country, spelling.registry_id)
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
    for block in _blocks(names, lambda name: "".join(name.stems)):
        placed = [name for name in block if name.country]
        for one, other in combinations(placed, 2):
            if one.is_near(other):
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
        if not one.may_share_country(other) or {one.country, other.country} & _ORDER_MATTERS:
            return False
        unplaced = not (one.towns and other.towns)
        return one.is_near(other) or (
            unplaced and (one.country or "US") != "US" and bool(other.country)
        )

    for block in _blocks(names, words):
        for name in block:
            yield name, [o for o in block if o.stems != name.stems and agree(name, o)]


def _main_campus(names: list[_Name]) -> Proposals:
    """A state university with no town is the campus that nearly all its addresses name."""
    campuses = _index(names, lambda name: name.first.campus and name.first.stems)
    for name in names:
        if not name.first.campus and not is_system(name.stems, name.first.shape):
            yield (
                name,
                _dominant(list(filter(name.may_share_country, campuses.get(name.stems, ())))),
            )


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
    if shape == "xU" and short.stems[0] in short.towns and not leads and short.country != "US":
        return text in short.towns  # 'Aalborg University Copenhagen'
    if long.first.shape[0 if leads else -1] != "A" or len(extra) > 1:
        return False
    beside = (part.stems for address in short.addresses for part in address.others)
    own = text in short.acronyms or text == _initials(short)
    return own or (leads and any(text in stems for stems in beside))


def _abbreviated(names: list[_Name]) -> Proposals:
    """'Univ Penn' is the one name in its town whose words start that way."""

    def shortens(short: str, word: str) -> bool:
        return short == word or (short.isalpha() and word.startswith(short))

    for block in _blocks(names, lambda name: (name.country, *(stem[:3] for stem in name.stems))):
        for name in (name for name in block if name.abbreviated):
            longer = (o for o in block if o is not name and name.is_near(o))
            yield name, [o for o in longer if all(map(shortens, name.stems, o.stems))]


def _initials(name: _Name) -> str:
    return "".join([stem[0] for stem in name.stems])


def _acronyms(names: list[_Name]) -> Proposals:
    """An acronym is the name that declares it, or the one in its town with those initials."""
    declared = defaultdict(list)
    by_initials = _index(names, _initials)
    for name in names:
        for acronym in name.acronyms:
            declared[acronym].append(name)
    for name in (name for name in names if name.first.shape == "A"):
        short = name.stems[0]
        sure = [
            other
            for other in declared[short]
            if name.may_share_country(other)
            and (name.is_near(other) or not name.towns or not other.towns)
        ]
        likely = [other for other in by_initials.get(short, ()) if name.is_near(other)]
        yield name, sure or (likely if len(short) > 2 else [])
