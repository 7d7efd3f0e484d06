"""Compares columns that hold one measure on several occasions, as before and after do."""

import re
from functools import partial

import numpy as np
import polars as pl

from ogive.descriptive.describe import describe
from ogive.inference.means.ttest import ttest
from ogive.plots.interval_chart import intervals
from ogive.plots.spec import Chart
from ogive.reporting import phrases
from ogive.reporting.brief import Brief
from ogive.reporting.leads import Lead, main_chart
from ogive.reporting.pictures import grouped_bars
from ogive.reporting.screen import Screen
from ogive.structure.glimpse import SeenColumn
from ogive.structure.vocabulary import OCCASIONS

_MOST_OCCASIONS = 8
_MOST_DRAWN = 30
_RELATED = 0.3
_MARKS = re.compile("|".join([r"\d+", r"[\W_]", *sorted(OCCASIONS, key=len, reverse=True)]))


def occasions(screen: Screen) -> Lead | None:
    """For the likely outcome, where it is one of them."""
    if questions := same_answers(screen):
        return _shares(screen.brief, questions)
    names = _same_measure(screen)
    if len(names) == 2:
        return _paired(screen.brief, *names)
    return _means(screen.brief, names) if 2 < len(names) <= _MOST_OCCASIONS else None


def _same_measure(screen: Screen) -> list[str]:
    brief = screen.brief
    y = screen.focus
    if y is None or y not in brief.numbers or brief.structure.shape != "flat" or brief.cluster:
        return []
    numbers = [name for name in screen.names if name in brief.numbers]
    related = [name for name in numbers if screen.between(name, y) > _RELATED]
    measure = _MARKS.sub("", y.lower())
    named = [name for name in related if _MARKS.sub("", name.lower()) == measure]
    # Numbered columns of any other name, such as x1 and x2, need not hold one thing.
    if len(named) > 1 and (len(measure) > 1 or measure == "y" or not y[-1].isdigit()):
        return named if _share_a_scale([brief.sample[name] for name in named]) else []
    is_pair = len(numbers) == len(related) == 2 and {*numbers} != {"x", "y"} and not brief.time
    return numbers if is_pair and _nearly_agree(*(brief.sample[n] for n in numbers)) else []


def same_answers(screen: Screen) -> list[str]:
    """The columns of one set of labels, as a survey's questions are, if most are such."""
    brief = screen.brief
    seen = [brief.sample[name] for name in screen.names]
    labels = {
        each.name: {*each.labels}
        for each in seen
        if not each.is_number and each.n_levels <= _MOST_OCCASIONS
    }
    families = (
        [name for name in labels if labels[name] <= own and 2 * len(labels[name]) > len(own)]
        for own in labels.values()
    )
    names = max(families, key=len, default=[])
    # Unrelated facts share a yes and a no, so two labels say less than a scale does.
    least = 0.5 if any(len(labels[name]) > 2 for name in names) else 0.85
    return names if len(names) >= max(3, least * len(seen)) else []


def _shares(brief: Brief, names: list[str]) -> Lead | None:
    summary, command = brief.run(describe, names)
    spreads = summary.levels.group_by("level").agg(
        gap=pl.col("percent").max() - pl.col("percent").min()
    )
    label = spreads.sort(pl.col("gap").round(6), "level")["level"][-1]
    rows = summary.levels.filter(pl.col("level") == label).sort("percent", descending=True)
    if rows.height < 2 or rows["percent"][0] - rows["percent"][-1] < 200 / brief.rows.size**0.5:
        return None
    most, least = (
        f"'{rows['column'][at]}' ({phrases.percent(rows['percent'][at] / 100)})" for at in (0, -1)
    )
    shown = rows.head(_MOST_DRAWN)
    axis = f"percent {label}"
    spec = grouped_bars(
        shown["column"].to_list(),
        [label] * shown.height,
        shown["percent"].to_list(),
        down=None,
        colour=None,
        axis=axis,
    )
    title = f"Percent {label}, in {shown.height} of the columns"
    return Lead.told(
        "paired",
        (rows["column"][0], rows["column"][-1]),
        f"The answer {label} comes most often in {most} and least often in {least}.",
        detail=f"{len(names)} columns have the same labels.",
        evidence="",
        command=command(),
        chart=lambda: Chart(title, spec, f"{title}.", "shares"),
    )


def _share_a_scale(columns: list[SeenColumn]) -> bool:
    means = np.array([np.nanmean(each.values) for each in columns])
    spreads = np.array([np.nanstd(each.values) for each in columns])
    is_centred = np.abs(means).max() < 0.3 * spreads.min()
    is_alike = spreads.max() < 2.5 * spreads.min() and np.ptp(means) < 3 * spreads.mean()
    return bool(is_alike and not is_centred)


def _nearly_agree(first: SeenColumn, second: SeenColumn) -> bool:
    """Whether a row's two values are mostly closer than two rows' values of either are."""
    apart = np.nanmedian(np.abs(first.values - second.values))
    spread = min(np.ptp(np.nanquantile(each.values, [0.25, 0.75])) for each in (first, second))
    return _share_a_scale([first, second]) and bool(apart < 0.6 * spread)


def _paired(brief: Brief, first: str, second: str) -> Lead | None:
    found, command = brief.run(ttest, second, paired_with=first)
    row = found.table.row(0, named=True)
    if row["p_value"] is None:
        return None
    lead = Lead.told(
        "paired",
        (second, first),
        f"'{second}' is {'higher' if row['estimate'] > 0 else 'lower'} than '{first}' in the same "
        f"row, by {phrases.amount(abs(row['estimate']))} on average.",
        detail="They seem to hold one measure, so they are compared as pairs.",
        evidence=f"{phrases.estimate('Mean difference', row)}.",
        command=command(),
        chart=partial(main_chart, found),
    )
    return lead if row["p_value"] < 0.05 else lead.as_unclear()


def _means(brief: Brief, names: list[str]) -> Lead | None:
    found, command = brief.run(describe, names)
    means = found.numbers["mean"].to_numpy()
    errors = found.numbers["sd"].to_numpy() / np.sqrt(found.numbers["n"].to_numpy())
    low, high = int(means.argmin()), int(means.argmax())
    if not np.ptp(means) > 3 * np.hypot(errors[low], errors[high]):
        return None
    first, last = sorted((low, high))
    start, end = phrases.amounts_apart(means[first], means[last])
    rows = pl.DataFrame(
        {"estimate": means, "ci_low": means - 1.96 * errors, "ci_high": means + 1.96 * errors}
    )
    return Lead.told(
        "paired",
        (names[first], names[last]),
        f"The mean {phrases.rises(means[last] - means[first])} from {start} in '{names[first]}' "
        f"to {end} in '{names[last]}'.",
        detail="These columns seem to hold one measure, on several occasions.",
        evidence=f"Means {', '.join(phrases.amount(each) for each in means)}.",
        command=command(),
        chart=lambda: Chart(
            "Means", intervals(names, rows, "mean"), "Means, with 95% CIs.", "means"
        ),
    )
