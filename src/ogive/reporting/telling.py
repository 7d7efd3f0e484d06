"""Tells one link, by the analysis that suits its two columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from ogive.association.diagnostics.curves import CurvedPair
from ogive.reporting import lines
from ogive.reporting.brief import LINKS_RATE, Brief
from ogive.reporting.differences import association, difference
from ogive.reporting.leads import Lead, confirmed
from ogive.reporting.links import Pairing
from ogive.reporting.role_words import names_a_result

MOST_STEPS = 7
"""Values of a number that are told as groups."""
_SUGGESTIVE = "It is only suggestive: in so few rows, a search could turn up as much by chance."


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
    return brief.distinct[name] <= MOST_STEPS and bool(sizes.min(initial=np.inf) >= 4)


def as_curve(brief: Brief, link: Pairing, bent: CurvedPair | None) -> Lead | None:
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
