"""The report's section on what goes with what."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from ogive.association.search import Discoveries, search_pairs
from ogive.association.wording import NO_CAUSE
from ogive.formatting import pluralize
from ogive.reporting.adjusted import hidden_link
from ogive.reporting.asides import adds_little, is_built_in
from ogive.reporting.brief import PAIRS_RATE
from ogive.reporting.correlates import correlates
from ogive.reporting.gaps import uneven_gaps
from ogive.reporting.leads import BENEATH, Lead, Topic, confirmed
from ogive.reporting.links import Pairing, chosen_links, repeats
from ogive.reporting.occasions import occasions, same_answers
from ogive.reporting.retests import curve_holds_in_groups, rows_stand_alone
from ogive.reporting.reversals import reversals
from ogive.reporting.screen import Screen, with_time
from ogive.reporting.telling import MOST_STEPS, as_curve, tell
from ogive.results.document import Section

_MOST_TOLD = 5
_MANY_ROWS = 200_000
_MOST_TRIED = 12
_MOST_PATTERNS = 6
_MOST_COMPARED = 5
_LEAST_CURVE = 0.25  # Of the variance. A slighter curve has no shape worth putting into words.
_LEAST_INTEREST = (0, 0.15, 0.3, 0.7)
"""What it takes to reach the first screen, after so many other findings."""
_ALPHA = 0.05


def relationships(screen: Screen, told: Sequence[Lead]) -> Topic:
    """`told` has what other sections say, which is not said again."""
    brief = screen.brief
    if not screen.n_pairs or brief.structure.is_matrix:
        return Topic()
    found = _patterns(screen)
    curves = {
        frozenset((each.x, each.y)): each
        for each in found.curves
        if min(brief.distinct[each.x], brief.distinct[each.y]) >= MOST_STEPS
        and each.curve_share >= _LEAST_CURVE
        and curve_holds_in_groups(screen, each.x, each.y)
    }
    strengths = {(each.y, each.x): each.curve_share**0.5 for each in curves.values()}
    follow_up = brief.structure.follow_up
    links = chosen_links(screen, strengths, follow_up.columns if follow_up else ())
    pairs = [lead.finding.columns[:2] for lead in told if len(lead.finding.columns) > 1]
    new = (link for link in links if not any(repeats(screen, link, *pair) for pair in pairs))
    chosen = list(islice(new, _MOST_TRIED))
    turned = reversals(screen, found.reversals, chosen[:_MOST_COMPARED])
    reversed_pairs = {frozenset(lead.finding.columns[:2]) for lead in turned}
    built_in = {link for link in chosen if is_built_in(screen, link)}
    chosen.sort(key=built_in.__contains__)
    leading = [lead.finding.columns for lead in told if lead.size > 0]
    linked: list[Lead] = []
    for link in (each for each in chosen if each.pair not in reversed_pairs):
        is_aside = link in built_in or _is_aside(screen, link, leading, link is chosen[0])
        size = BENEATH if is_aside else _size(link, len(leading))
        # Each link costs passes over the rows, which one for the section alone does not repay.
        if len(linked) == _MOST_TOLD or (size < 0 and brief.rows.size > _MANY_ROWS):
            continue
        lead = as_curve(brief, link, curves.get(link.pair)) or tell(brief, link, screen.n_pairs)
        if lead:
            linked.append(_judged(screen, link, replace(lead, size=size)))
            leading += [(link.x, link.y)] if linked[-1].size >= 0 else []
    further = _about_the_outcome(screen, chosen, [*turned, *linked])
    # A link that shows beside another column is not also told as unclear.
    shown = [{*lead.finding.columns} for lead in further if _is_clear(lead)]
    linked = [lead for lead in linked if {*lead.finding.columns} not in shown or _is_clear(lead)]
    linked += further
    searched = f"Searched {pluralize(screen.n_pairs, 'pair')} of columns."
    verdict = NO_CAUSE if linked or turned else "No further two were found to go together."
    return Topic.of(
        "Relationships",
        [searched, verdict, *_guess(screen)],
        [*turned, *linked, *_influences(screen, found), *uneven_gaps(screen)],
        _strongest(screen),
    )


def _is_clear(lead: Lead) -> bool:
    return lead.finding.code != "no_difference"


def _guess(screen: Screen) -> list[str]:
    if screen.brief.target or screen.brief.structure.follow_up:
        return []
    return [f"'{screen.focus}' was taken as the likeliest outcome. To choose one, set target."]


def _about_the_outcome(screen: Screen, links: list[Pairing], told: list[Lead]) -> list[Lead]:
    """What single links do not show, in a table of independent rows that nobody asked about."""
    brief = screen.brief
    found = brief.structure
    y = screen.focus
    if y is None or found.shape not in ("flat", "design") or found.follow_up or brief.target:
        return []
    if links and not any(lead.size >= 0 and y in lead.finding.columns for lead in told):
        y = links[0].y  # Nothing goes with the first guess.
    about = [lead for lead in told if lead.size >= 0 and y in lead.finding.columns]
    said = {name for lead in about if _is_clear(lead) for name in lead.finding.columns}
    searches: list[tuple[Callable[[], Lead | None], float]] = [
        (partial(occasions, screen), 1.05 if len(brief.numbers) <= 8 else 0.1)
    ]
    if found.shape == "flat":
        reversed_pairs = (e.finding.columns[:2] for e in told if e.finding.code == "reversal")
        turned = [name for pair in reversed_pairs if y in pair for name in pair]
        searches.append((partial(correlates, screen, y, said, turned), 0.05))
        if own := [link for link in links if link.y == y and link.x in said]:
            main = max(own, key=lambda link: link.strength)
            searches.append((partial(hidden_link, screen, main, said), 0.6))
    return [replace(lead, size=size) for work, size in searches if (lead := confirmed(work))]


def _is_aside(
    screen: Screen, link: Pairing, leading: list[tuple[str, ...]], is_first: bool
) -> bool:
    brief = screen.brief
    if brief.target not in (None, link.y) or (brief.structure.follow_up and len(leading) > 1):
        return True
    # With no clock, a link between series can be given only in levels.
    if link.basis == "changes" and not brief.has_clock:
        both_drift = all(abs(with_time(brief, name)) > 0.7 for name in link.pair)
        if both_drift or not is_first:
            return True
    is_another_pair = bool(leading) and link.pair <= {*same_answers(screen)}
    return is_another_pair or adds_little(screen, link, leading)


def _judged(screen: Screen, link: Pairing, lead: Lead) -> Lead:
    """By its own test on all rows, where it has one."""
    searched = screen.p_value[screen.at[link.x], screen.at[link.y]]
    if (searched if lead.p_value is None else lead.p_value) <= _ALPHA:
        return lead
    if link.is_planned:
        # The rows of a series are not independent, so its groups are only described.
        return lead if screen.brief.structure.shape == "series" else lead.as_unclear()
    is_refuted = link.basis == "rows" and lead.p_value is not None
    return replace(lead, size=BENEATH) if is_refuted else lead


def _size(link: Pairing, n_told: int) -> float:
    """The more that has been said, the more it takes to be worth the first screen."""
    least = _LEAST_INTEREST[min(n_told, len(_LEAST_INTEREST) - 1)]
    return link.interest + (BENEATH if link.interest < least else 0)


def _patterns(screen: Screen) -> Discoveries:
    """Curves, stray rows and reversals. Their tests need rows that are independent."""
    brief = screen.brief
    if brief.structure.shape in ("panel", "series"):
        return Discoveries()
    numbers = [name for name in screen.names if name in brief.numbers]
    return search_pairs(brief.rows, numbers, brief.categories, PAIRS_RATE, _MOST_PATTERNS)


def _influences(screen: Screen, found: Discoveries) -> Iterator[Lead]:
    brief = screen.brief
    for each in found.influences:
        if brief.are_tied(each.x, each.y):
            continue
        rows = f"{pluralize(len(each.rows), 'stray row')}"
        without = "nothing" if np.isnan(each.r_without) else f"{each.r_without:.2f}"
        headline = (
            f"Without {rows}, the correlation of '{each.y}' with '{each.x}' goes from "
            f"{each.r:.2f} to {without}."
        )
        matters = screen.focus in (each.x, each.y) and not abs(each.r - each.r_without) < 0.25
        size = 0.6 if matters and rows_stand_alone(screen, each.x, each.y) else BENEATH
        command = brief.command("correlate", each.x, each.y)
        yield Lead(each.finding, command, each.chart, size, headline, f"Pearson's r {each.r:.3f}.")


def _strongest(screen: Screen) -> list[Section]:
    sizes = np.triu(screen.strength * screen.is_clear, 1).round(9)
    order = np.argsort(-sizes, axis=None, kind="stable")[: min(np.count_nonzero(sizes), 15)]
    rows = [
        (screen.names[first], screen.names[second], sizes[first, second])
        for first, second in zip(*np.unravel_index(order, sizes.shape), strict=True)
    ]
    table = pl.DataFrame(rows, ["column", "with", "strength"], orient="row")
    note = (
        "From 0 to 1, in the rows searched: a rank correlation's size, a correlation ratio or "
        "Cramér's V, less what chance would give."
    )
    return [Section("The strongest", table, ["with"], notes=[note])] if rows else []
