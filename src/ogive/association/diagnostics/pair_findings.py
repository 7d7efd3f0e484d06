"""Why a correlation is undefined, or should not be taken at its word."""

from collections.abc import Iterator

import numpy as np

from ogive.association.diagnostics.curves import CurvedPair, find_curves
from ogive.association.diagnostics.influence import Influence, find_influences
from ogive.association.diagnostics.sample import FEWEST_ROWS
from ogive.association.diagnostics.searched_groups import SearchedGroups
from ogive.association.overview import Overview
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.results.wording import in_groups

RATE = 0.03
"""The most that each search raises a false alarm, over all of a result's pairs and groups."""
MOST_REPORTED = 5


def patterns(overview: Overview, method: str = "pearson") -> list[CurvedPair | Influence]:
    """Findings on this coefficient. Outliers and monotone curves do not mislead rank ones."""
    surveys = SearchedGroups.all_of(overview)
    ranked = method != "pearson"
    rate = RATE / max(sum(map(len, surveys)), 1)
    influences = [each for one in surveys if not ranked for each in find_influences(one, rate)]
    curves = [
        each for one in surveys for each in find_curves(one, rate, MOST_REPORTED, turning=ranked)
    ]
    influences.sort(key=lambda influence: -round(influence.size, 12))
    curves.sort(key=lambda curve: -curve.size)
    return [*influences[:MOST_REPORTED], *curves[:MOST_REPORTED]]


def caveats(overview: Overview) -> Iterator[Finding]:
    """What was done to the rows, and why any r is undefined or rests on little."""
    yield from overview.findings()
    if not overview.moments.squares.all():
        yield from _constants(overview)
    if overview.moments.n(overview.rows.counted).min() < FEWEST_ROWS:
        yield from _few_rows(overview)


def _constants(overview: Overview) -> Iterator[Finding]:
    moments = overview.moments
    pairs = overview.pairs
    names = overview.variables.names
    flat = (moments.n(overview.rows.counted) > 1)[..., None] & (moments.squares == 0)
    positions = np.unique(pairs[flat.any(axis=0)])
    varies = overview.extremes.low[positions] < overview.extremes.high[positions]
    if always := [names[at] for at in positions[~varies]]:
        subject = "is constant, so its" if len(always) == 1 else "are constant, so their"
        message = f"{quoted(always)} {subject} correlations are undefined."
        yield Finding("constant", "note", message, tuple(always))
    for at in positions[varies]:
        own = flat & (pairs == at)
        place = in_groups(overview.rows.groups, np.any(own, axis=(1, 2)))
        if (moments.n(counted=False) < overview.rows.groups.rows[:, None])[own.any(axis=2)].any():
            partners = [names[other] for other in pairs[:, ::-1][own.any(axis=0)]]
            place += f" over the rows that it shares with {quoted(partners, 3)}"
        message = f"'{names[at]}' is constant{place}, so r is undefined there."
        yield Finding("constant", "note", message, (names[at],))


def _few_rows(overview: Overview) -> Iterator[Finding]:
    n = overview.moments.n(overview.rows.counted)
    groups = overview.rows.groups
    for least, limit, verdict in ((0, 2, "is undefined"), (2, FEWEST_ROWS, "says little")):
        short = (n >= least) & (n < limit)
        if len(pairs := overview.pairs[short.any(axis=0)]):
            names = overview.variables.only(pairs[0]).names
            more = f", like {pluralize(len(pairs) - 1, 'other pair')}," if len(pairs) > 1 else ""
            place = in_groups(groups, np.asarray(short.any(axis=1)))
            message = (
                f"{quoted(names)}{more} have fewer than {limit} rows with both values{place}, "
                f"so r {verdict}."
            )
            yield Finding("small_sample", "note", message, names)
