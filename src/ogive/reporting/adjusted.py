"""Tells a column's link with an outcome when other columns are held fixed."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ogive.models.linear.regress import regress
from ogive.reporting import lines, phrases
from ogive.reporting.brief import LINKS_RATE, Brief, written
from ogive.reporting.differences import model_means
from ogive.reporting.leads import Lead, main_chart
from ogive.reporting.links import Pairing
from ogive.reporting.screen import Screen, correlations
from ogive.reporting.signs import share_a_stem
from ogive.stats.inference import f_p_value

_DOMINANT = 0.5
_MOST_TRIED = 4
_LEAST_PARTIAL = 0.2


def hidden_link(screen: Screen, main: Pairing, told: Collection[str]) -> Lead | None:
    """A link with the outcome that shows, or turns round, only beside its dominant predictor."""
    brief = screen.brief
    y = main.y
    if not main.pair <= {*brief.numbers} or main.strength < _DOMINANT or brief.cluster:
        return None
    if share_a_stem([y, main.x]).any() or screen.standing(main.x) > 0.5:
        return None  # Another outcome is nothing to hold fixed.
    others = [
        name
        for name in screen.names
        if name not in (*main.pair, *told) and (name in brief.numbers or brief.distinct[name] == 2)
        if not any(brief.are_tied(name, each) for each in main.pair)
        if screen.between(name, main.x) < 0.85 and screen.standing(name) < 0.5
    ]
    others.sort(key=lambda name: -screen.stories[screen.at[y], screen.at[name]].round(12))
    tried = others[:_MOST_TRIED]
    for name in tried:
        values = np.column_stack([brief.sample[each].ranks for each in (y, name, main.x)])
        values[np.isnan(values).any(axis=1)] = np.nan
        r, n = correlations(values, brief.weights)
        left = max((1 - r[0, 2] ** 2) * (1 - r[1, 2] ** 2), 1e-12)
        own = (r[0, 1] - r[0, 2] * r[1, 2]) / left**0.5
        is_new = own * r[0, 1] < 0 or not screen.is_clear[screen.at[y], screen.at[name]]
        df = n[0, 0] - 3
        if not (is_new and _LEAST_PARTIAL < abs(own) < 1 and df > 5):
            continue
        if f_p_value(own**2 / (1 - own**2) * df, 1, df) * len(tried) < LINKS_RATE:
            return _beside(brief, y, name, main.x)
    return None


def _beside(brief: Brief, y: str, x: str, fixed: str) -> Lead | None:
    model, command = brief.run(regress, f"{written(y)} ~ {written(fixed)} + {brief.term(x)}")
    start = f"At the same '{fixed}'"
    if (model.table["p_value"][-1] or 0) > 0.05:
        return None
    lead = adjusted_effect(brief, model, command, y, x, start, is_said=True)
    code = "relationship" if x in brief.numbers else "difference"
    return replace(lead, finding=replace(lead.finding, code=code)) if lead else None


def adjusted_effect(
    brief: Brief,
    model: Any,
    command: Callable[..., str],
    target: str,
    name: str,
    start: str = "Other things equal",
    *,
    is_said: bool = False,
) -> Lead | None:
    """`start` opens the headline where the plain link differs, or always if `is_said`."""
    label = None if target in brief.numbers else brief.event(target).label
    if name not in brief.numbers:
        lead = model_means(brief, "driver", model, command, target, name, label)
        return _adjusted(lead, start) if lead and len(model.scope.inputs) > 1 else lead
    effect = model.effects(name).table.row(0, named=True)
    if not (slope := effect["estimate"]):
        return None
    outcome = brief.sample[target].values if label is None else brief.event(target).happened
    values = np.column_stack([brief.sample[name].values, outcome])
    is_turned = correlations(values, brief.weights)[0][0, 1] * slope < 0
    if label is not None:
        lead = lines.chance_lead(brief, "driver", target, name, effect, command(effects=True))
    else:
        key = "other drivers held fixed"
        lead = Lead.told(
            "driver",
            (name, target),
            f"'{target}' {phrases.along(slope, name)}, {lines.rate(brief.sample[name], slope)}.",
            detail="",
            evidence=f"{phrases.estimate('Slope', effect)}{phrases.clustering(brief.cluster)}.",
            command=command(),
            chart=partial(
                lines.scatter_with_slope, brief, name, target, slope, model.fit["n"], "", key
            ),
        )
    if lead and is_turned:
        # The points would slope the other way, so the model's own line is drawn.
        lead = replace(_adjusted(lead, start), chart=partial(main_chart, model.means(name)))
        return lead.adding("By itself it goes the other way.")
    return _adjusted(lead, start) if lead and is_said else lead


def _adjusted(lead: Lead, start: str) -> Lead:
    headline = f"{start}, {lead.headline[0].lower()}{lead.headline[1:]}"
    message = lead.finding.message.replace(lead.headline, headline)
    return replace(lead, headline=headline, finding=replace(lead.finding, message=message))
