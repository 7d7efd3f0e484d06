"""Finds a column that holds several measures, one above another, as a table in long form does."""

from dataclasses import replace

import numpy as np

from ogive.findings import Finding
from ogive.reporting import phrases
from ogive.reporting.brief import Brief
from ogive.structure.glimpse import SeenColumn, intraclass_correlation

_MOST_MEASURES = 30
_APART = 50  # The ratio of the largest median to the smallest.
_KEYS = {
    "variable",
    "measure",
    "metric",
    "indicator",
    "parameter",
    "key",
    "unit",
    "units",
    "series",
}


def stacked_measures(brief: Brief) -> tuple[Brief, list[Finding]]:
    """Such a column is kept out of the searches, since no figure that pools it means anything."""
    names = [n for n in (*brief.categories, brief.structure.unit) if n]
    keys = [brief.sample[name] for name in names if brief.distinct[name] <= _MOST_MEASURES]
    for key in (each for each in keys if each.is_named(_KEYS) and not each.is_number):
        for name in brief.searched:
            if medians := _scales(brief.sample[name], key):
                low, high = map(phrases.amount, medians)
                message = (
                    f"'{name}' seems to hold a different measure for each '{key.name}': typical "
                    f"values run from {low} to {high}. Figures that pool them mean nothing, so "
                    "keep one with where, or give each a column with pivot."
                )
                finding = Finding("stacked_measures", "warning", message, (name, key.name))
                return replace(brief, stacked=(name,)), [finding]
    return brief, []


def _scales(column: SeenColumn, key: SeenColumn) -> tuple[float, float] | None:
    """The least and greatest median size, if they are far apart."""
    if intraclass_correlation(column.ranks, key.codes) < 0.6:
        return None
    groups = (np.abs(column.values[key.codes == code]) for code in range(key.n_levels))
    medians = [float(np.nanmedian(each)) for each in groups if (each > 0).any()]
    low = min((each for each in medians if each > 0), default=np.inf)
    return (low, max(medians)) if medians and max(medians) > _APART * low else None
