"""Chooses the pairs of columns to tell: the likeliest stories that each add something."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ogive.reporting.brief import Brief
from ogive.reporting.role_words import is_exposure
from ogive.reporting.screen import Basis, Screen, adjusted_basis
from ogive.summaries.kernel import Flags

_MOST_CONSIDERED = 400
_LEAST_STRENGTH = 0.1  # Cohen's (1988) small effect.
_ALIKE = 0.85
_SMALL_TABLE = 200
_SIZEABLE = 0.25
_MOST_ARMS = 12
_FEWEST_PLANNED = 10  # Rows.
_DIRECTED = 4  # Odds.
_NARROW = 3  # Columns.
_ALPHA = 0.05


@dataclass(frozen=True)
class Pairing:
    y: str
    x: str
    strength: float
    basis: Basis = "rows"
    interest: float = 0.0
    """Its chance of being the main story, as a share of the likeliest pair's."""
    is_suggestive: bool = False
    """Whether searching so many pairs could have turned it up by chance."""
    is_planned: bool = False
    """Whether the table was gathered to compare them, so that no link is a finding too."""
    is_directed: bool = True
    """Whether y is much likelier than x to be the outcome."""

    @property
    def pair(self) -> frozenset[str]:
        return frozenset((self.y, self.x))


def chosen_links(
    screen: Screen, curves: Mapping[tuple[str, str], float], told: Collection[str]
) -> Iterator[Pairing]:
    """The most interesting first. `curves` has strengths by y and x; `told` is left out.

    As in Chow and Liu's (1968) tree, a pair that earlier links already join is passed over.
    """
    brief = screen.brief
    waiting = sorted(_candidates(screen, curves, told), key=lambda link: -link.interest)
    waiting = waiting[:_MOST_CONSIDERED]
    family = {name: {name} for name in screen.names}
    for each in brief.structure.derived:
        if each.form == "cut" and each.column in family and each.sources[0] in family:
            _join(family, each.column, each.sources[0])
    given: list[Pairing] = []
    for link in waiting:
        is_known = link.x in family[link.y] or any(repeats(screen, link, e.x, e.y) for e in given)
        if (link.is_planned or not is_known) and not is_by_definition(brief, link.x, link.y):
            _join(family, link.x, link.y)
            given.append(link)
            yield link


def _join(family: dict[str, set[str]], first: str, second: str) -> None:
    joined = family[first] | family[second]
    family.update(dict.fromkeys(joined, joined))


def repeats(screen: Screen, link: Pairing, one: str, other: str) -> bool:
    """Whether a link says again what a link between these two said."""

    def are_alike(first: str, second: str) -> bool:
        return screen.between(first, second) > _ALIKE or screen.brief.are_tied(first, second)

    ends = ((one, other), (other, one))
    return any(are_alike(link.x, x) and are_alike(link.y, y) for x, y in ends)


def _candidates(
    screen: Screen, curves: Mapping[tuple[str, str], float], told: Collection[str]
) -> Iterator[Pairing]:
    brief = screen.brief
    strength = screen.strength.copy()
    is_clear = screen.is_clear.copy()
    for pair, size in curves.items():
        first, second = sorted(screen.at[name] for name in pair)
        strength[first, second] = max(size, strength[first, second])
        is_clear[first, second] = True
    # A total speaks for those of its terms that all but repeat it.
    sums = (each for each in brief.structure.derived if each.form == "sum" and not each.sources[3:])
    parts = {n for e in sums for n in e.sources if screen.between(n, e.column) > _ALIKE}
    parts -= {*brief.asked}
    chances = screen.stories + screen.stories.T
    # Of two likely stories, a reader would rather hear of the larger effect.
    chances = chances * np.sqrt(np.clip(strength, 0.2, 0.7))
    chances = chances / (chances.max() or 1)
    is_hinted = (screen.p_value < _ALPHA) & (screen.p_value * screen.n_pairs < 0.5 + 2 * chances)
    is_hinted &= (strength >= _SIZEABLE) & (brief.weights.sum() <= _SMALL_TABLE)
    is_planned = _planned(screen)
    is_kept = (is_clear & (strength >= _LEAST_STRENGTH / 2)) | is_hinted | is_planned
    for first, second in np.argwhere(np.triu(is_kept & ~screen.is_tied, 1)).tolist():
        at = first, second
        if screen.stories[first, second] < screen.stories[second, first]:
            first, second = second, first
        y = screen.names[first]
        x = screen.names[second]
        # A curve that ranks miss holds one way round only.
        if (x, y) in curves and screen.strength[at] < curves[x, y] / 2:
            x, y = y, x
        if any(name in told or name in parts for name in (x, y)):
            continue
        size = round(float(strength[at]), 9)
        if size < _LEAST_STRENGTH and y != screen.focus and not is_planned[at]:
            continue
        basis = adjusted_basis(brief) if screen.is_adjusted[at] else "rows"
        is_suggestive = not (is_clear[at] or is_planned[at])
        interest = float(chances[at]) * (0.6 if is_suggestive else 1)
        yield Pairing(
            y,
            x,
            size,
            basis,
            round(interest, 9),
            is_suggestive,
            bool(is_planned[at]),
            bool(screen.stories[first, second] > _DIRECTED * screen.stories[second, first]),
        )


def _planned(screen: Screen) -> Flags:
    """The likeliest outcome, with a named treatment or with the groups of a narrow table."""
    brief = screen.brief
    is_planned = np.zeros(screen.strength.shape, bool)
    is_slight = brief.weights.sum() < _FEWEST_PLANNED or bool(brief.stacked)
    if brief.asked or screen.focus in (None, *brief.structure.factors) or is_slight:
        return is_planned
    focus = str(screen.focus)
    y = screen.at[focus]
    groups = [n for n in screen.names if n != screen.focus and brief.distinct[n] <= _MOST_ARMS]
    groups = [name for name in groups if brief.distinct[name] <= brief.weights.sum() / 3]
    varied = [screen.at[name] for name in groups if is_exposure(brief.sample[name])]
    if not varied and len(screen.names) <= _NARROW:
        groups = [n for n in groups if n not in brief.numbers or brief.distinct[n] <= 7]
        takes_any = brief.distinct[focus] == 2 or len(screen.names) == 2
        numbers = [name for name in screen.names if name in brief.numbers and name != focus]
        varied = [screen.at[name] for name in (*groups, *(numbers if takes_any else ()))]
    if brief.structure.shape == "series":
        varied = [screen.at[name] for name in screen.names if _is_a_switch(screen, name)]
    if varied:
        x = max(varied, key=lambda at: screen.stories[y, at])
        # A treatment is set against a close second too, as a conversion is beside revenue.
        for name in list(screen.outcomes)[1:2]:
            if is_exposure(brief.sample[screen.names[x]]) and screen.standing(name) > 0.3:
                both = [x, screen.at[name]]
                is_planned[both, both[::-1]] = screen.is_clear[x, screen.at[name]]
        is_planned[[x, y], [y, x]] = screen.stories[y, x] >= screen.stories.max() / 10
    return is_planned


def _is_a_switch(screen: Screen, name: str) -> bool:
    """Whether it is off and then on, as a new law is, and the outcome moves with it."""
    seen = screen.brief.sample[name]
    is_switch = seen.n_levels == 2 and seen.is_in_runs
    return is_switch and screen.between(name, str(screen.focus)) > _SIZEABLE


def is_by_definition(brief: Brief, first: str, second: str) -> bool:
    """Whether one rules out values of the other, as dummies of one factor do, or 'none' and 0."""
    labels, other = sorted((brief.sample[first], brief.sample[second]), key=lambda e: e.n_levels)
    if labels.name not in brief.categories or is_exposure(brief.sample[labels.name]):
        return False
    both = (labels.codes >= 0) & (other.codes >= 0)
    is_least = other.codes[both] == 0
    sizes = np.bincount(labels.codes[both], minlength=labels.n_levels)
    least = np.bincount(labels.codes[both], is_least, labels.n_levels)
    if other.n_levels == 2:
        counts = np.array([least, sizes - least])
        expected = np.outer(counts.sum(axis=1), sizes) / max(sizes.sum(), 1)
        are_flags = (
            labels.is_number and other.is_number and not is_exposure(brief.sample[other.name])
        )
        return are_flags and bool(((counts == 0) & (expected >= 5)).any())
    is_stuck = (least == sizes) & (sizes >= 10)
    if not (other.is_number and other.levels[0] == 0 and is_stuck.any()):
        return False
    return bool(least[is_stuck].sum() >= 0.7 * least.sum())
