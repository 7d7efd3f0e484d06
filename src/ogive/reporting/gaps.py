"""Finds values that are missing more often in one arm of a study than in another."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ogive.inference.shares.proportions import proportions
from ogive.reporting import phrases
from ogive.reporting.brief import LINKS_RATE, Brief, written
from ogive.reporting.leads import Lead, confirmed
from ogive.reporting.pictures import group_estimates
from ogive.reporting.role_words import is_exposure
from ogive.reporting.screen import Screen, correlations
from ogive.table.names import unused

_LEAST_GAP = 0.25  # A correlation between being missing and being in one arm.


def uneven_gaps(screen: Screen) -> Iterator[Lead]:
    """For the likeliest outcome. Comparing only the rows that have it would then be unfair."""
    brief = screen.brief
    name = screen.focus
    if name is None or brief.cluster or not 0.1 < brief.present[name] < 0.9:
        return
    arms = [n for n in brief.categories if n in brief.by or is_exposure(brief.sample[n])]
    for arm in (each for each in arms if brief.distinct[each] == 2 and each != name):
        values = np.column_stack([brief.sample[name].codes < 0, brief.sample[arm].values])
        if _LEAST_GAP < abs(correlations(values, brief.weights)[0][0, 1]) < 0.9:
            lead = confirmed(partial(_gap, brief, name, arm))
            yield from [replace(lead, size=0.6)] if lead else []


def _gap(brief: Brief, name: str, arm: str) -> Lead | None:
    flag = unused("has_value", brief.table.schema)
    found, command = brief.run(
        proportions, flag, by=arm, derive={flag: f"{written(name)} is not None"}
    )
    gap = found.table[:, 1:].row(0, named=True)
    if gap["p_value"] is None or gap["p_value"] > LINKS_RATE:
        return None
    rows = found.groups.select("ci_low", "ci_high", level=pl.nth(0), estimate="proportion")
    low, high = rows.sort("estimate").iter_rows(named=True)
    percents = rows.with_columns(pl.col("estimate", "ci_low", "ci_high") * 100)
    return Lead.told(
        "uneven_missing",
        (name, arm),
        f"'{name}' has a value in {phrases.percent(high['estimate'])} of cases where '{arm}' is "
        f"{brief.label(arm, high['level'])}, against {phrases.percent(low['estimate'])} for "
        f"{brief.label(arm, low['level'])}.",
        detail="If a blank means 'none', that is an effect. If not, comparing the rest is unfair.",
        evidence=f"{phrases.estimate('Difference in shares', gap)}.",
        command=command(),
        chart=partial(group_estimates, brief, percents, arm, f"percent with a value of {name}"),
    )
