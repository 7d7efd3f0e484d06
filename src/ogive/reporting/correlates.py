"""Ranks the columns that go with a table's likely outcome, in one finding."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from ogive.association.correlate import correlate
from ogive.formatting import listed
from ogive.plots.spec import Chart
from ogive.reporting import phrases
from ogive.reporting.asides import is_built_in
from ogive.reporting.brief import Brief, written
from ogive.reporting.leads import Lead
from ogive.reporting.lines import edges_of_a_hump
from ogive.reporting.links import Pairing, is_by_definition
from ogive.reporting.pictures import grouped_bars
from ogive.reporting.screen import Screen

_MOST_NAMED = 5
_FEWEST_NEW = 2
_LEAST_STRENGTH = 0.1
_SMALL_TABLE = 500
_TWINS = 0.95


def correlates(
    screen: Screen, y: str, told: Collection[str], turned: Collection[str]
) -> Lead | None:
    """Of numbers and two-valued columns, if enough of them are not among those `told`.

    Those whose links are `turned` round by a grouping are left out.
    """
    brief = screen.brief
    if not _is_ordered(brief, y):
        return None
    names = [name for name in _linked(screen, y) if name not in turned]
    new = [name for name in names if name not in told]
    if len(new) < _FEWEST_NEW and not any(screen.between(y, name) > 0.6 for name in new):
        return None
    derive = {
        name: f"where({written(name)} == {brief.event(name).value!r}, 1, 0)"
        for name in (y, *names)
        if not brief.sample[name].is_number
    }
    found, command = brief.run(correlate, [y, *names], method="spearman", target=y, derive=derive)
    pairs = found.table.drop_nulls("r").select(*found.table.columns[:2], "r").iter_rows()
    r = {first if second == y else second: value for first, second, value in pairs}
    r = dict(sorted(r.items(), key=lambda each: -abs(each[1])))
    if len(r) < _FEWEST_NEW:
        return None
    subject = f"'{y}'" if y in brief.numbers else f"The chance that '{y}' is {brief.event(y).label}"
    directions = dict.fromkeys(phrases.rises(each) for each in r.values())
    named = {
        verb: [_condition(brief, name) for name in r if phrases.rises(r[name]) == verb]
        for verb in directions
    }
    sides = [f"{verb} with {listed(names, _MOST_NAMED)}" for verb, names in named.items()]
    first = next(iter(r))
    return Lead.told(
        "correlates",
        (y, *r),
        f"{subject} {', and '.join(sides)}.",
        detail=f"Each is taken by itself, and the link with '{first}' is the closest.",
        evidence=f"Spearman's correlations: {', '.join(f'{n!r} {v:.2f}' for n, v in r.items())}.",
        command=command(),
        chart=partial(_ranking, y, [_condition(brief, name) for name in r], list(r.values())),
    )


def _is_ordered(brief: Brief, name: str) -> bool:
    return name in brief.numbers or brief.distinct[name] == 2


def _linked(screen: Screen, y: str) -> list[str]:
    """The likeliest predictors whose links are beyond chance, one of each set of twins."""
    brief = screen.brief
    at = screen.at[y]
    is_sure = screen.is_clear[at]
    if brief.weights.sum() <= _SMALL_TABLE and is_sure.any():
        is_sure = screen.p_value[at] < min(0.02, 0.2 / len(screen.names))
    is_sure = is_sure & (screen.strength[at] >= _LEAST_STRENGTH) & ~screen.is_tied[at]
    is_sure &= screen.closeness[at] < _TWINS
    order = np.argsort(
        -(np.sqrt(screen.stories[at]) * screen.strength[at]).round(12), kind="stable"
    )
    names: list[str] = []
    for name in (screen.names[each] for each in order if is_sure[each]):
        link = Pairing(y, name, screen.between(y, name))
        if not _is_ordered(brief, name) or is_by_definition(brief, y, name):
            continue
        is_new = all(
            screen.between(name, e) < _TWINS and not brief.are_tied(name, e) for e in names
        )
        seen = brief.sample[name], brief.sample[y]
        turns = name in brief.numbers and y in brief.numbers and edges_of_a_hump(brief, *seen)
        if is_new and not turns and not is_built_in(screen, link):
            names.append(name)
        if len(names) == _MOST_NAMED:
            break
    return names


def _condition(brief: Brief, name: str) -> str:
    return f"'{name}'" if name in brief.numbers else f"'{name}' = {brief.event(name).label}"


def _ranking(y: str, names: Sequence[str], r: Sequence[float]) -> Chart:
    kinds = ["higher" if each > 0 else "lower" for each in r]
    labels = [name.replace("'", "") for name in names]
    spec = grouped_bars(labels, kinds, r, down=None, colour=y, axis="rank correlation")
    return Chart(f"What goes with {y}", spec, f"Rank correlations with {y}.", "correlates")
