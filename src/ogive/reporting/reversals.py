"""Links that grouping turns round or dissolves, between numbers or between labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl

from ogive.association.ecological import Ecological, ecological
from ogive.findings import Finding
from ogive.inference.shares.proportions import proportions
from ogive.plots.spec import Chart
from ogive.reporting import phrases
from ogive.reporting.brief import Brief
from ogive.reporting.leads import BENEATH, Lead, confirmed, main_chart
from ogive.reporting.links import Pairing, is_by_definition
from ogive.reporting.pictures import grouped_bars, sampled
from ogive.reporting.screen import Screen, correlations, demeaned
from ogive.structure.glimpse import intraclass_correlation

_MOST_OF_LABELS = 2
_MOST_GROUPINGS = 20
_MOST_STRATA_DRAWN = 12
_LEAST_R = 0.2
_LEAST_LEFT = 0.3  # Of a column's variance, within groups.
_CLEAR_Z = 2.8
_CENTRAL = 0.15  # Of a link's interest.


def reversals(
    screen: Screen, of_numbers: Sequence[Ecological], links: Sequence[Pairing]
) -> list[Lead]:
    """`links` are the pairs that would be told. A link that only fades leads in their place."""
    brief = screen.brief
    leads = [
        _of_correlations(brief, each)
        for each in of_numbers
        if _is_fair(brief, each.x, each.y, each.by[0])
        and max(abs(r) for r in each.table["r"][:2]) >= _LEAST_R
    ]
    hints = [*islice(_with_labels(screen), _MOST_OF_LABELS), *_in_a_panel(screen, links)]
    leads += filter(None, (confirmed(partial(_confirm, brief, *each)) for each in hints))

    def sized(lead: Lead) -> Lead:
        x, y = lead.finding.columns[:2]
        is_turned = lead.size > 0
        interest = max((link.interest for link in links if link.pair == {x, y}), default=0)
        is_central = interest > _CENTRAL or (is_turned and screen.focus in (x, y))
        if is_turned and (is_central or len(screen.names) <= 6):
            return replace(lead, size=lead.size + 0.2 * is_central)
        return replace(lead, size=-0.2 if is_central else BENEATH + lead.size)

    return list(map(sized, leads))


def _is_fair(brief: Brief, x: str, y: str, groups: str) -> bool:
    """Groups that were made from either column leave nothing to compare."""
    pairs = ((x, y), (x, groups), (y, groups))
    return not any(brief.are_tied(*pair) or is_by_definition(brief, *pair) for pair in pairs)


def _with_labels(screen: Screen) -> Iterator[tuple[str, str, str]]:
    """Outcome, yes/no column and grouping, where the grouping clearly goes with both."""
    brief = screen.brief
    if brief.cluster or brief.structure.shape in ("panel", "series"):
        return
    flags = {name for name in screen.names if brief.sample[name].n_levels == 2}
    hints = []
    for groups in [name for name in screen.names if name in brief.categories][:_MOST_GROUPINGS]:
        codes = brief.sample[groups].codes
        shifted = [n for n in screen.names if screen.is_clear[screen.at[groups], screen.at[n]]]
        shifted = [
            name for name in shifted if name in flags or name == screen.focus in brief.numbers
        ]
        shifted = [
            name
            for name in shifted
            if intraclass_correlation(brief.sample[name].ranks, codes) < 1 - _LEAST_LEFT
        ]
        if len(shifted) < 2:
            continue
        shifted.sort(key=lambda name: (name in flags, -screen.outcomes[name]))
        values = np.column_stack([brief.sample[name].ranks for name in shifted])
        values[codes < 0] = np.nan
        overall, n = correlations(values, brief.weights)
        within = correlations(demeaned(values, codes, brief.weights), brief.weights)[0]
        is_clear = np.maximum(np.abs(overall), np.abs(within)) * np.sqrt(n) > _CLEAR_Z
        is_turned = is_clear & (overall * within < 0) & (np.abs(overall) > 0.05)
        hints += [
            (
                screen.focus != shifted[i],
                -abs(overall[i, j] - within[i, j]),
                shifted[i],
                shifted[j],
                groups,
            )
            for i, j in np.argwhere(np.triu(is_turned, 1)).tolist()
        ]
    seen = set()
    for *_, y, x, groups in sorted(hints):
        if (y, x) not in seen and _is_fair(brief, x, y, groups):
            seen.add((y, x))
            if not _is_made_from(brief, groups, x, y):
                yield y, x, groups


def _is_made_from(brief: Brief, groups: str, x: str, y: str) -> bool:
    """Whether two flags together settle a label, as they do 'both' or 'either'."""
    cells = 2 * brief.sample[x].codes + brief.sample[y].codes
    return intraclass_correlation(brief.sample[groups].ranks, cells) > 0.99


def _in_a_panel(screen: Screen, links: Sequence[Pairing]) -> Iterator[tuple[str, str, str]]:
    """Pairs that go one way between units and the other way within them."""
    brief = screen.brief
    for link in links:
        if link.basis == "within" and link.pair <= {*brief.numbers} and link.strength >= _LEAST_R:
            unit = str(brief.structure.unit)
            values = np.column_stack([brief.consecutive[name].values for name in (link.x, link.y)])
            overall = correlations(values)[0][0, 1]
            within = correlations(demeaned(values, brief.consecutive[unit].codes))[0][0, 1]
            if overall * within < 0 and min(abs(overall), abs(within)) >= _LEAST_R:
                yield link.y, link.x, unit


def _confirm(brief: Brief, y: str, x: str, groups: str) -> Lead | None:
    if brief.distinct[x] == brief.distinct[y] == 2:
        return _of_shares(brief, y, x, groups)
    found = brief.run(ecological, x, y, by=groups)[0]
    is_reversed = any(each.code == "reversal" for each in found.findings)
    return _of_correlations(brief, found) if is_reversed else None


def _of_correlations(brief: Brief, found: Ecological) -> Lead:
    """Its size is positive if the link turns round, and 0 if it only fades."""
    finding = next(each for each in found.findings if each.code == "reversal")
    overall, within = found.table["r"][:2]
    is_turned = overall * within < 0 and abs(within) >= _LEAST_R / 2
    inside = phrases.rises(within) if is_turned else "hardly changes"
    along = f"with '{found.x}'"
    if found.x not in brief.numbers:
        seen = brief.sample[found.x]
        along = f"where '{found.x}' is {brief.label(found.x, seen.level(-1))}"
    return Lead(
        finding,
        brief.command("ecological", found.x, found.y, by=found.by),
        partial(main_chart, found),
        abs(within) if is_turned else 0,
        f"Overall, '{found.y}' {phrases.rises(overall)} {along}, but within each "
        f"'{found.by[0]}' it {inside}.",
        f"Pearson's r {overall:.3f} over all rows, and {within:.3f} within groups.",
    )


def _of_shares(brief: Brief, y: str, x: str, groups: str) -> Lead | None:
    """Simpson's paradox, by Mantel and Haenszel's difference."""
    event = brief.event(y)
    found, command = brief.run(proportions, y, by=x, stratify=groups, success=event.label)
    first, second = (brief.label(x, each) for each in found.groups.to_series())
    before, after = found.groups["proportion"]
    pooled = found.table[:, 1:].row(0, named=True)
    if pooled["estimate"] is None or pooled["estimate"] * (after - before) >= 0:
        return None
    higher, lower = (second, first) if after > before else (first, second)
    headline = (
        f"'{y}' is {event.label} more often where '{x}' is {higher} than {lower} "
        f"({phrases.percent(max(before, after))} against {phrases.percent(min(before, after))}), "
        f"but not within the same '{groups}'."
    )
    doubt = "" if (pooled["p_value"] or 1) < 0.05 else ", though that could be chance"
    message = (
        f"{headline} There the gap reverses, to {abs(100 * pooled['estimate']):.2g} percentage "
        f"points the other way{doubt}. The overall gap comes from how '{x}' is spread over "
        f"'{groups}' (Simpson's paradox)."
    )
    return Lead(
        Finding("reversal", "warning", message, (x, y, groups)),
        command(),
        partial(_shares_in_groups, brief, y, x, groups),
        0.3,
        headline,
        f"{phrases.estimate(f'Mantel-Haenszel difference, {second} less {first}:', pooled)}.",
    )


def _shares_in_groups(brief: Brief, y: str, x: str, groups: str) -> Chart:
    event = brief.event(y)
    rows = (
        pl.DataFrame(
            {
                "group": brief.sample[groups].series,
                "series": brief.sample[x].series,
                "event": event.happened,
                "weight": brief.weights,
            }
        )
        .drop_nulls()
        .drop_nans("event")
    )
    share = (100 * (pl.col("event") * pl.col("weight")).sum() / pl.col("weight").sum()).alias("p")
    overall = rows.group_by("series").agg(share).sort("series")
    inside = rows.group_by("group", "series").agg(share).sort("group", "series")
    cut = " (the first groups)" if inside.height > 2 * _MOST_STRATA_DRAWN else ""
    inside = inside.head(2 * _MOST_STRATA_DRAWN)
    axis = f"percent with {y} = {event.label}"
    spec = grouped_bars(
        [*["all rows"] * overall.height, *(brief.label(groups, each) for each in inside["group"])],
        [brief.label(x, each) for each in (*overall["series"], *inside["series"])],
        [*overall["p"], *inside["p"]],
        down=groups,
        colour=x,
        axis=axis,
    )
    title = f"Percent with {y} = {event.label}, overall and by {groups}{cut}{sampled(brief)}"
    return Chart(title, spec, f"{title}.", "reversal")
