"""The report's sections on what goes with what, and on how the groups of `by` differ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from ogive.association.diagnostics.curves import CurvedPair
from ogive.association.search import Discoveries, search_pairs
from ogive.association.wording import NO_CAUSE
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.reporting import lines
from ogive.reporting.adjusted import hidden_link
from ogive.reporting.asides import adds_little, is_built_in
from ogive.reporting.brief import LINKS_RATE, PAIRS_RATE, Brief
from ogive.reporting.correlates import correlates
from ogive.reporting.differences import association, difference
from ogive.reporting.gaps import uneven_gaps
from ogive.reporting.leads import ASKED, BENEATH, Lead, Topic, confirmed
from ogive.reporting.links import Pairing, chosen_links, repeats
from ogive.reporting.occasions import occasions
from ogive.reporting.retests import curve_holds_in_groups, rows_stand_alone
from ogive.reporting.reversals import reversals
from ogive.reporting.role_words import names_a_result
from ogive.reporting.screen import Screen, with_time
from ogive.results.document import Section

_MOST_TOLD = 5
_MANY_ROWS = 200_000
_MOST_TRIED = 12
_MOST_PATTERNS = 6
_MOST_COMPARED = 5
_MOST_STEPS = 7  # Values of a number that are told as groups.
_LEAST_CURVE = 0.25  # Of the variance. A slighter curve has no shape worth putting into words.
_LEAST_INTEREST = (0, 0.15, 0.3, 0.7)
"""What it takes to reach the first screen, after so many other findings."""
_ALPHA = 0.05
_SUGGESTIVE = "It is only suggestive: in so few rows, a search could turn up as much by chance."


def relationships(screen: Screen, told: Sequence[Lead]) -> Topic:
    """`told` has what other sections say, which is not said again."""
    brief = screen.brief
    if not screen.n_pairs or brief.structure.is_matrix:
        return Topic()
    found = _patterns(screen)
    curves = {
        frozenset((each.x, each.y)): each
        for each in found.curves
        if min(brief.distinct[each.x], brief.distinct[each.y]) >= _MOST_STEPS
        and each.curve_share >= _LEAST_CURVE
        and curve_holds_in_groups(screen, each.x, each.y)
    }
    strengths = {(each.y, each.x): each.curve_share**0.5 for each in curves.values()}
    follow_up = brief.structure.follow_up
    links = chosen_links(screen, strengths, (*follow_up[:2], *follow_up.later) if follow_up else ())
    pairs = [lead.finding.columns[:2] for lead in told if len(lead.finding.columns) > 1]
    new = (link for link in links if not any(repeats(screen, link, *pair) for pair in pairs))
    chosen = list(islice(new, _MOST_TRIED))
    turned = reversals(screen, found.reversals, chosen[:_MOST_COMPARED])
    said_already = {frozenset(lead.finding.columns[:2]) for lead in turned}

    built_in = {link for link in chosen if is_built_in(screen, link)}
    chosen.sort(key=built_in.__contains__)
    leading = [lead.finding.columns for lead in told if lead.size > 0]

    def leads() -> Iterator[Lead]:
        for link in chosen:
            is_aside = brief.target not in (None, link.y) or link in built_in
            is_aside |= follow_up is not None and len(leading) > 1
            is_aside = is_aside or adds_little(screen, link, leading)
            # With no clock, a link between series can be given only in levels.
            if link.basis == "changes" and not brief.has_clock:
                is_aside |= link is not chosen[0] or _both_drift(brief, link)
            size = BENEATH if is_aside else _size(link, len(leading))
            # Each link costs passes over the rows, which one for the section alone does not repay.
            if link.pair in said_already or (size < 0 and brief.rows.size > _MANY_ROWS):
                continue
            lead = _as_curve(brief, link, curves.get(link.pair))
            if not (lead := lead or tell(brief, link, screen.n_pairs)):
                continue
            own_p = screen.p_value[screen.at[link.x], screen.at[link.y]]
            if (own_p if lead.p_value is None else lead.p_value) > _ALPHA:
                if link.is_planned and brief.structure.shape == "series":
                    pass  # Its rows are not independent, so it is only described.
                elif link.is_planned:
                    lead = lead.as_unclear()
                elif link.basis == "rows" and lead.p_value is not None:
                    size = BENEATH
            if size >= 0:
                leading.append((link.x, link.y))
            yield replace(lead, size=size)

    linked = list(islice(leads(), _MOST_TOLD))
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
        (partial(occasions, screen), 1.05 if len(screen.names) <= 8 else 0.1)
    ]
    if found.shape == "flat":
        reversed_pairs = (e.finding.columns[:2] for e in told if e.finding.code == "reversal")
        turned = [name for pair in reversed_pairs if y in pair for name in pair]
        searches.append((partial(correlates, screen, y, said, turned), 0.05))
        if own := [link for link in links if link.y == y and link.x in said]:
            main = max(own, key=lambda link: link.strength)
            searches.append((partial(hidden_link, screen, main, said), 0.6))
    return [replace(lead, size=size) for work, size in searches if (lead := confirmed(work))]


def _both_drift(brief: Brief, link: Pairing) -> bool:
    return all(abs(with_time(brief, name)) > 0.7 for name in link.pair)


def _as_curve(brief: Brief, link: Pairing, bent: CurvedPair | None) -> Lead | None:
    """If the outcome follows a curve that no line in logarithms would give as well."""
    if bent is None or bent.y != link.y:
        return None
    x = brief.sample[link.x]
    y = brief.sample[link.y]
    # A curve that goes one way shows in the ranks too, unless a few rows make it.
    if not bent.turns and abs(lines.correlation(brief, x.ranks, y.ranks)) < 0.4:
        return None
    r = lines.straightest(brief, x, y)[1]
    if not (bent.turns or bent.curve_share > r**2 + 0.03):
        return None
    return confirmed(partial(lines.curve, brief, link.x, link.y))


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


def tell(brief: Brief, link: Pairing, n_pairs: int = 1) -> Lead | None:
    """By the analysis that suits the two columns, which were picked from so many pairs."""
    lead = confirmed(partial(_analysed, brief, link))
    if lead is None or not link.is_suggestive:
        return lead
    if lead.p_value is not None and lead.p_value * n_pairs < LINKS_RATE / 10:
        return lead  # Its own test, being a second look, must clear the search with room to spare.
    return replace(lead.adding(_SUGGESTIVE), headline=f"{lead.headline[:-1]} (suggestive).")


def _analysed(brief: Brief, link: Pairing) -> Lead | None:
    y, x = link.y, link.x
    if link.basis == "within" or (link.basis == "changes" and brief.has_clock):
        return lines.adjusted_line(brief, link)
    if y in brief.numbers:
        is_amount = x in brief.numbers and not _has_few_steps(brief, x)
        return lines.line(brief, link) if is_amount else difference(brief, y, x)
    if x not in brief.numbers or (brief.distinct[y] == 2 and _has_few_steps(brief, x)):
        return association(brief, y, x)
    is_event = brief.source.is_indicator(y) or names_a_result(brief.sample[y])
    by_chance = lines.chance(brief, link) if is_event and brief.distinct[y] == 2 else None
    return by_chance or difference(brief, x, y)


def _has_few_steps(brief: Brief, name: str) -> bool:
    """Whether a number is better told as groups, which suits it even if it is a code."""
    sizes = np.bincount(brief.sample[name].codes + 1, brief.weights)[1:]
    return brief.distinct[name] <= _MOST_STEPS and bool(sizes.min(initial=np.inf) >= 4)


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


def groups_compared(screen: Screen) -> Topic:
    """The columns in which the groups of `by` differ most."""
    brief = screen.brief
    leads: list[Lead] = []
    for by in (name for name in brief.by if name in screen.at):
        others = [n for n in screen.names if n not in brief.by and not brief.are_tied(n, by)]
        p_values = {name: screen.p_value[screen.at[by], screen.at[name]] for name in others}
        clear = [name for name in others if p_values[name] * len(others) < 0.05]
        clear.sort(key=lambda name: (name != brief.target, -round(screen.between(by, name), 9)))
        links = (Pairing(name, by, screen.between(by, name)) for name in clear)
        own = [
            replace(lead, size=ASKED + link.strength / 2)
            for link in islice(links, max(_MOST_COMPARED // len(brief.by), 2))
            if (lead := tell(brief, link))
        ]
        leads += own or _no_difference(screen, by, sorted(others, key=p_values.__getitem__))
    said = f"The columns in which the groups of {quoted(brief.by)} differ most, beyond chance."
    return Topic.of("Groups", [said], leads)


def _no_difference(screen: Screen, by: str, closest: list[str]) -> list[Lead]:
    if not closest or not (lead := tell(screen.brief, Pairing(closest[0], by, 0))):
        return []
    headline = f"The groups of '{by}' do not differ clearly in any column."
    message = f"{headline} The largest gap could be chance: {lead.headline}"
    finding = Finding("no_difference", "note", message, (closest[0], by))
    return [replace(lead, finding=finding, headline=headline, size=ASKED + 1)]
