"""The signs that a column is a table's outcome, or that two columns are its main story."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath

import numpy as np

from ogive.reporting.brief import Brief
from ogive.reporting.role_words import KINDS, speaks_of
from ogive.structure import vocabulary
from ogive.structure.glimpse import SeenColumn, intraclass_correlation
from ogive.structure.units import holds_years
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import words_of

Signs = dict[str, Floats]
"""Each sign's strength, mostly from 0 to 1."""

_MOST_NEIGHBOURS = 8


def column_signs(brief: Brief, names: Sequence[str], strength: Floats) -> Signs:
    """A value for each of these columns. `strength` has the clear links between them."""
    signs = _of_names(brief, names) | _of_values(brief, names) | _of_derivations(brief, names)
    given = ("named: person", "named: treatment", "named: time", "named: place", "factor", "even")
    is_given = sum(signs[each] for each in given) + signs["in runs"] > 0
    signs |= _of_places(brief, names, signs, is_given)
    return signs | _of_links(strength, is_given)


def _each(brief: Brief, names: Sequence[str]) -> Callable[[Callable[[SeenColumn], object]], Floats]:
    return lambda sign: np.array([sign(brief.sample[name]) for name in names], float)


def _of_names(brief: Brief, names: Sequence[str]) -> Signs:
    each = _each(brief, names)
    title = PurePath(brief.table.name).stem.lower()
    has_demand = any(brief.sample[n].mentions({"sales", "quantity", "demand"}) for n in names)
    stems = share_a_stem(names).sum(axis=1)
    return {
        **{f"named: {kind}": each(partial(speaks_of, kind=kind)) for kind in KINDS},
        "named: just outcome": each(lambda e: e.name.lower() in ("outcome", "response", "target")),
        "named: just y": each(lambda e: e.name.lower() == "y"),
        "named: just class": each(lambda e: e.name.lower() in ("class", "label")),
        "named: just a trait": each(lambda e: e.name.lower() in ("age", "sex", "gender", "race")),
        "named: an age": each(lambda e: e.name.lower().endswith("age") and _holds_ages(e)),
        "named: time": each(lambda e: e.is_named(vocabulary.TIMES - {"time"}) or holds_years(e)),
        "named: a logarithm": each(lambda e: bool(re.match("(?i)log|ln", e.name))),
        "named: a price beside demand": each(lambda e: has_demand and e.mentions({"price"})),
        "named: as the file is": each(lambda e: _echoes(e.name, title)),
        "named: with a number": each(lambda e: e.name[-1:].isdigit()),
        "named: as the last of a run": each(lambda e: _ends_a_run(e.name, names)),
        "named: as others are": np.log1p(stems),
    }


def _holds_ages(column: SeenColumn) -> bool:
    return (
        column.is_whole and column.n > 0 and bool(10 <= column.levels[0] < column.levels[-1] <= 100)
    )


def _ends_a_run(name: str, names: Sequence[str]) -> bool:
    """As 'pay78' does beside 'pay74' and 'pay75': the latest is explained by the earlier."""
    stem = name.rstrip("0123456789")
    run = [each for each in names if each != stem == each.rstrip("0123456789")]
    return len(stem) > 1 and len(run) > 1 and name == max(run, key=lambda e: int(e[len(stem) :]))


def _echoes(name: str, title: str) -> bool:
    starts = [name.lower()[:4], *(word[:5] for word in words_of(name) if len(word) > 4)]
    return any(len(start) > 2 and start != "data" and start in title for start in starts)


def share_a_stem(names: Sequence[str]) -> Flags:
    """For each two, as the items of one scale do, or one measure at two times."""
    letters = np.array([re.sub(r"[\W\d_]", "", name.lower()) for name in names])
    starts = np.array([each[:4] for each in letters])
    ends = np.array([each[-4:] for each in letters])
    is_long = np.char.str_len(letters) > 3
    shared = ((starts[:, None] == starts) | (ends[:, None] == ends)) & np.outer(is_long, is_long)
    # Names such as x1 and x2 say nothing of what they hold.
    is_nameless = np.isin(letters, ("", "x", "v", "z", "var", "col", "column"))
    shared = (shared | (letters[:, None] == letters)) & ~is_nameless
    return np.asarray(shared & ~np.eye(len(names), dtype=bool))


def _of_values(brief: Brief, names: Sequence[str]) -> Signs:
    each = _each(brief, names)
    number = each(lambda e: e.name in brief.numbers)
    two = each(lambda e: e.n_levels == 2)
    in_runs = each(lambda e: e.n_levels <= e.n / 2 and e.is_in_runs)
    groups = brief.cluster or brief.structure.unit

    def is_fixed(column: SeenColumn) -> bool:
        if groups is None:
            return False
        return intraclass_correlation(column.ranks, brief.sample[groups].codes) > 0.97

    return {
        "number": number,
        "two values": two,
        "many labels": (1 - number) * each(lambda e: e.n_levels > 5),
        "finely measured": number * each(lambda e: np.log1p(e.n_levels) / np.log(e.n + 2)),
        "often zero": number * each(lambda e: e.n and e.levels[0] == 0 and e.sizes[0] > e.n / 10),
        "negative": number * each(lambda e: e.n and e.levels[0] < 0),
        "rare": two * each(lambda e: e.sizes.min(initial=e.n) < 0.08 * e.n),
        "missing": each(lambda e: 1 - brief.present[e.name]),
        "factor": each(lambda e: e.name in brief.structure.factors),
        "even": each(_is_dealt_evenly),
        "in runs": in_runs * (1 - two),
        "in two runs": in_runs * two,
        "sorted": number * each(lambda e: e.is_sorted_in_parts),
        "fixed within units": each(is_fixed),
    }


def _is_dealt_evenly(column: SeenColumn) -> bool:
    sizes = column.sizes
    return bool(0 < len(sizes) <= column.n / 2 and sizes.max() <= 1.15 * sizes.min() + 1)


def _of_derivations(brief: Brief, names: Sequence[str]) -> Signs:
    def sources(*forms: str) -> Floats:
        found = [n for each in brief.structure.derived if each.form in forms for n in each.sources]
        return np.isin(names, found).astype(float)

    made = [each.column for each in brief.structure.derived if each.form in ("sum", "product")]
    return {
        "recoded": sources("cut", "copy"),
        "squared": sources("function", "interaction"),
        "a term of another": sources("sum", "product"),
        "made of others": np.isin(names, made).astype(float),
    }


def _of_places(brief: Brief, names: Sequence[str], signs: Signs, is_given: Flags) -> Signs:
    """Outcomes mostly stand first or last, leaving aside what the study was given."""
    place = places(brief, names)
    number = signs["number"]
    first = (place == 0).astype(float)
    last = (place == place.max()).astype(float)
    is_possible = ~is_given & (signs["many labels"] == 0)

    def end_of(among: Flags, end: Callable[[Floats], float]) -> Floats:
        return (place == end(place[among])).astype(float) if among.any() else 0 * first

    is_flag = np.array([brief.sample[name].is_number for name in names]) * signs["two values"]
    in_threes = np.convolve(is_flag[place.argsort()], np.ones(3), "full")[1:-1] == 3
    in_threes[:2] = False
    is_dummy = np.convolve(in_threes, np.ones(3), "full")[1:-1][place.astype(int)] > 0
    return {
        "place": place / max(place.max(), 1),
        "first": first,
        "second": (place == 1).astype(float),
        "last": last,
        "first of all": np.equal(names, brief.table.columns[0]).astype(float),
        "first of many": first * np.log(max(len(names) / 2, 1)),
        "first in a series": first * (brief.structure.shape in ("series", "panel")),
        "first, a number": first * number,
        "last, a number": last * number,
        "first, with many labels": first * signs["many labels"],
        "first number": end_of(number > 0, np.min),
        "last number": end_of(number > 0, np.max),
        "first not given": end_of(is_possible, np.min),
        "last not given": end_of(is_possible, np.max),
        "a label at an end of numbers": (first + last) * (1 - number) * number.mean(),
        "in a block of dummies": is_dummy * (1.0 - is_flag.all()),
    }


def places(brief: Brief, names: Sequence[str]) -> Floats:
    """Their order in the table, from 0."""
    at = {name: at for at, name in enumerate(brief.table.columns)}
    return np.argsort(np.argsort([at[name] for name in names])).astype(float)


def _of_links(strength: Floats, is_given: Flags) -> Signs:
    shared = (np.minimum(strength, 0.7) ** 2).sum(axis=1)
    return {
        "central": shared / (shared.max() or 1),
        "linked to many": (strength > 0).mean(axis=1),
        "linked to what is given": (strength * is_given).max(axis=1),
        "a collider": np.array([_as_collider(strength, own) for own in strength]),
    }


def _as_collider(strength: Floats, own: Floats) -> float:
    """Causes of one effect go together less than their links with it imply (Pearl, 2009)."""
    near = np.argsort(-own, kind="stable")[:_MOST_NEIGHBOURS]
    implied = np.outer(own[near], own[near]) - np.eye(len(near))
    return float(min(np.maximum(implied - strength[np.ix_(near, near)], 0).sum() ** 0.5, 1))
