"""Tells which links belong in their section: true, but no news to whoever knows the table."""

from collections.abc import Sequence

import numpy as np

from ogive.reporting.brief import Brief
from ogive.reporting.links import Pairing
from ogive.reporting.role_words import is_exposure, speaks_of
from ogive.reporting.screen import Screen, correlations, demeaned
from ogive.reporting.signs import share_a_stem
from ogive.structure.glimpse import SeenColumn, combined, intraclass_correlation

_FEWEST_ROWS = 10
_RELATED = 0.6
_TWINS = 0.9
_MOST_GROUPS = 4
_WEAK = 0.2
_CLOSE_SECOND = 0.5  # Of a link's interest.
_MOST_ABOUT_ONE = 3


def is_built_in(screen: Screen, link: Pairing) -> bool:
    """Whether the way that the columns were made or gathered would link them anyway."""
    brief = screen.brief
    if is_exposure(brief.sample[link.x]):
        return False
    x = brief.sample[link.x]
    y = brief.sample[link.y]
    if all(each.has_stem(("lat", "lon")) and speaks_of(each, "place") for each in (x, y)):
        return True
    is_twice = screen.between(link.x, link.y) > _RELATED and share_a_stem([x.name, y.name]).any()
    if is_twice and len(screen.names) > 4:
        return True  # One thing, measured twice.
    if brief.structure.shape == "panel" and link.basis == "rows" and _are_sizes(screen, link):
        return True  # Larger units have more of everything.
    if link.basis == "rows" and (_time_explains(brief, link) or _groups_explain(screen, link)):
        return True
    if not (x.is_number and y.is_number) or max(x.n_levels, y.n_levels) <= 2:
        return False
    if _share_zeros(x, y) or _share_zeros(y, x):
        return True
    if len(screen.names) <= 3:
        return False  # So narrow a table was gathered to compare them.
    are_twins = _are_sizes(screen, link) and screen.between(link.x, link.y) > _TWINS
    # Sizes on different scales are different things, as a cost and an output are.
    are_twins = are_twins and 0.5 < float(np.nanmedian(x.values) / np.nanmedian(y.values)) < 2
    return are_twins or _often_equal(x, y) or _is_part(x, y) or _is_part(y, x)


def adds_little(screen: Screen, link: Pairing, leading: Sequence[Sequence[str]]) -> bool:
    """Whether it is a side issue or a repeat, after findings about these columns."""
    brief = screen.brief
    if (
        not leading
        or is_exposure(brief.sample[link.x])
        or link.y == brief.target
        or link.is_planned
    ):
        return False
    if sum(link.y in columns for columns in leading) >= _MOST_ABOUT_ONE:
        return True
    if screen.focus not in link.pair and (link.interest < _CLOSE_SECOND or link.strength < 0.3):
        return True
    if link.basis != "rows" and len(leading) > 2:
        return True
    if not link.pair <= {*brief.numbers}:
        known = [name for each in leading if link.y in each[:2] for name in each[:2]]
        return any(_groups_differ_through(screen, link, name) for name in known)
    pairs = [each for each in leading if len(each) == 2 and {*each} <= {*brief.numbers}]
    is_known = link.y != screen.focus or any(_is_same_family(screen, link, each) for each in pairs)
    if is_known and _are_sizes(screen, link):
        return True
    others = [name for each in pairs if link.y in each for name in each if name != link.y]
    return (link.strength < _WEAK and link.interest < 0.5) or any(
        _works_through(screen, link, name) for name in others
    )


def _are_sizes(screen: Screen, link: Pairing) -> bool:
    return all(screen.brief.sample[name].is_size for name in link.pair)


def _is_same_family(screen: Screen, link: Pairing, pair: Sequence[str]) -> bool:
    return all(screen.between(own, other) > _RELATED for own in link.pair for other in pair)


def _works_through(screen: Screen, link: Pairing, other: str) -> bool:
    """Whether x is related to `other`, and has a small partial correlation with y beside it."""
    shared = screen.between(link.x, other)
    known = screen.between(link.y, other)
    left = screen.between(link.x, link.y) - shared * known
    return bool(shared > _RELATED and left < 0.25 * np.sqrt((1 - shared**2) * (1 - known**2)))


def _groups_differ_through(screen: Screen, link: Pairing, other: str) -> bool:
    """Whether little is left of a difference between groups, at the same value of `other`."""
    brief = screen.brief
    if other in link.pair or not {link.y, other} <= {*brief.numbers}:
        return False
    if min(screen.between(other, name) for name in link.pair) < 0.4:
        return False
    y = brief.sample[link.y].ranks
    x = brief.sample[other].ranks
    left = y - correlations(np.column_stack([x, y]))[0][0, 1] * x
    share = intraclass_correlation(left, brief.sample[link.x].codes)
    return bool(share * np.nanvar(left) < 0.1 * link.strength**2 * np.nanvar(y))


def _groups_explain(screen: Screen, link: Pairing) -> bool:
    """Whether two numbers go together only because a few groups differ in both."""
    brief = screen.brief
    if not link.pair <= {*brief.numbers}:
        return False
    ranks = np.column_stack([brief.sample[name].ranks for name in link.pair])
    for name in (each for each in brief.categories if brief.distinct[each] <= _MOST_GROUPS):
        shares = [screen.between(name, each) for each in link.pair]
        # A group that is made from either, or all but settles it, leaves nothing to compare.
        if min(shares) > 0.4 and max(shares) < 0.85 and not screen.standing(name) > 0.5:
            within = correlations(demeaned(ranks, brief.sample[name].codes))[0][0, 1]
            if within / (correlations(ranks)[0][0, 1] or 1) < 0.25:
                return True
    return False


def _time_explains(brief: Brief, link: Pairing) -> bool:
    """Whether both move so much over ten stretches of time that this would give most of it."""
    found = brief.structure
    if not found.time:
        return False
    if found.shape == "panel" and link.pair <= {*brief.numbers}:
        return False  # These are compared at the same time.
    time = combined(*(brief.sample[name] for name in found.time))
    stretches = time.classes(10)
    shares = [intraclass_correlation(brief.sample[name].ranks, stretches) for name in link.pair]
    return bool(np.sqrt(np.prod(shares)) > 0.7 * link.strength)


def _share_zeros(first: SeenColumn, second: SeenColumn) -> bool:
    """Whether none of the first all but means none of the second, as with hours and pay."""
    if first.levels[0] != 0 or second.levels[0] != 0 or second.n_levels <= 2:
        return False
    both = (first.codes >= 0) & (second.codes >= 0)
    is_none = first.codes[both] == 0
    is_zero = second.codes[both] == 0
    if is_none.sum() < max(_FEWEST_ROWS, 0.1 * both.sum()) or is_none.all():
        return False
    return bool(is_zero[is_none].mean() >= 0.9 and is_zero[~is_none].mean() < 0.5)


def _often_equal(first: SeenColumn, second: SeenColumn) -> bool:
    """Whether one copies the other in many rows, zeros apart, and far more than chance would."""
    kept = np.isfinite(first.values + second.values) & (first.values != 0)
    if kept.sum() < _FEWEST_ROWS:
        return False
    own = first.values[kept]
    other = second.values[kept]
    ordered = np.sort(other)
    matches = np.searchsorted(ordered, own, "right") - np.searchsorted(ordered, own)
    return bool(np.mean(own == other) > max(0.25, 6 * matches.mean() / len(own)))


def _is_part(part: SeenColumn, whole: SeenColumn) -> bool:
    """Whether it never exceeds the other, though their ranges overlap so that it often could."""
    kept = np.isfinite(part.values + whole.values)
    if part.levels[0] < 0 or part.n_levels <= 2 or (part.values > whole.values).any():
        return False
    if not (part.values > whole.values / 2).any():
        return False  # It may just be in smaller units.
    smaller = np.searchsorted(np.sort(whole.values[kept]), part.values[kept])
    expected = smaller.sum() / max(kept.sum(), 1)
    return bool(expected >= max(5, 0.03 * kept.sum()))
