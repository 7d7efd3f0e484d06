"""Tests a curve, a peak or a stray row again within the dominant grouping, before it is told."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ogive.descriptive.bin_table import position
from ogive.descriptive.describe import describe
from ogive.findings import Finding
from ogive.formatting import format_number
from ogive.plots.spec import Chart
from ogive.reporting import phrases
from ogive.reporting.leads import BENEATH, FILLER, Lead
from ogive.reporting.screen import Screen, demeaned
from ogive.stats.inference import f_p_value
from ogive.structure.glimpse import SeenColumn, intraclass_correlation

_DOMINANT = 0.3  # The share of a column's variance.
_EXPLAINED = 0.6
_FEWEST_LEVELS = 15
_FAR = 8  # Times as far from the median as the next.
_CLEAR_SKEW = 2.0  # The mean over the median.


def _dominant_grouping(screen: Screen, name: str) -> tuple[SeenColumn | None, float]:
    """The grouping, of any number of levels, that accounts for most of a number, and how much."""
    brief = screen.brief
    found = brief.structure
    groupings = [*brief.categories, *found.clusters, *found.factors, *filter(None, [found.unit])]
    shares = {
        each: intraclass_correlation(brief.sample[name].ranks, brief.sample[each].codes)
        for each in groupings
        if each != name and not brief.are_tied(each, name)
    }
    best = max(shares, key=shares.__getitem__, default=None)
    return (None, 0.0) if best is None else (brief.sample[best], shares[best])


def curve_holds_in_groups(screen: Screen, x: str, y: str) -> bool:
    """Whether a cubic still beats a line once each group has its own level."""
    groups, share = _dominant_grouping(screen, y)
    if groups is None or share < _DOMINANT:
        return True
    seen = screen.brief.sample
    across = seen[x].values / np.nanmax(np.abs(seen[x].values))
    across = (across - np.nanmean(across)) / np.nanstd(across)
    values = np.column_stack(
        [seen[y].values / np.nanmax(np.abs(seen[y].values)), across, across**2, across**3]
    )
    kept = np.isfinite(values).all(axis=1) & (groups.codes >= 0)
    within = demeaned(values[kept], groups.codes[kept])
    df_resid = len(within) - groups.n_levels - 3
    if df_resid < 5:
        return False

    def left(terms: int) -> float:
        design = within[:, 1 : terms + 1]
        residuals = within[:, 0] - design @ np.linalg.lstsq(design, within[:, 0])[0]
        return float(residuals @ residuals) or 1e-300

    gain = left(1) / left(3) - 1
    return bool(gain > 0.05 and f_p_value(gain * df_resid / 2, 2, df_resid) < 0.01)


def rows_stand_alone(screen: Screen, x: str, y: str) -> bool:
    """Whether far rows are odd, and not just one group's or the end of a long tail."""
    seen = screen.brief.sample
    return not any(
        _dominant_grouping(screen, name)[1] > _EXPLAINED or _has_long_tail(seen[name])
        for name in (x, y)
    )


def _has_long_tail(column: SeenColumn) -> bool:
    low, middle, high = np.nanquantile(column.values, [0.1, 0.5, 0.9])
    return bool(high - middle > 2.5 * (middle - low))


def column_leads(
    screen: Screen, leads: Sequence[Lead], drawn: Mapping[str, Chart]
) -> Iterator[Lead]:
    """What the columns' section found, with headlines. Most of it stays in that section."""
    for lead in leads:
        name = lead.finding.columns[0] if lead.finding.columns else ""
        if lead.finding.code not in ("multimodal", "skewed"):
            yield lead
        elif name in screen.at and name in screen.brief.numbers:
            judge = _skew if lead.finding.code == "skewed" else _peaks
            yield judge(screen, lead, name, drawn)


def typical(screen: Screen, drawn: Mapping[str, Chart]) -> list[Lead]:
    """For a table that shows nothing else: the usual values of its one measure."""
    brief = screen.brief
    name = screen.focus
    if name is None or name not in brief.numbers or name not in drawn or len(brief.numbers) > 1:
        return []
    seen = brief.sample[name]
    may_be_a_code = seen.is_whole and seen.n_levels == seen.n and not brief.structure.counts
    if may_be_a_code or brief.structure.shape not in ("flat", "frequencies"):
        return []
    summary, command = brief.run(describe, name)
    q25, median, q75 = summary.numbers.select("q25", "median", "q75").row(0)
    low, middle, high = (position(each, q75 - q25) for each in (q25, median, q75))
    headline = f"A typical '{name}' is {middle}, and the middle half lie between {low} and {high}."
    mean = summary.numbers["mean"][0]
    if mean > 1.3 * summary.numbers["median"][0] > 0:
        top = phrases.amount(summary.numbers["max"][0])
        headline = (
            f"Half of the values of '{name}' are {middle} or less, with a long tail up to {top}."
        )
    finding = Finding("range", "note", headline, (name,))
    return [Lead(finding, command(), replace(drawn[name], title=name), FILLER, headline)]


def far_value(screen: Screen, drawn: Mapping[str, Chart]) -> list[Lead]:
    """One value of the likely outcome that is so far from the rest as to sway every figure."""
    brief = screen.brief
    name = screen.focus
    if name is None or name not in brief.numbers or len(brief.weights) < brief.rows.size:
        return []
    if brief.structure.shape == "series":
        return []  # Its section tells when that was.
    seen = brief.sample[name]
    distances = np.nan_to_num(np.abs(seen.values - np.nanmedian(seen.values)))
    if seen.n_levels < _FEWEST_LEVELS or not 0 < _FAR * np.sort(distances)[-2] < distances.max():
        return []
    at = int(distances.argmax())
    low, high = (phrases.amount(end(np.delete(seen.values, at))) for end in (np.nanmin, np.nanmax))
    headline = (
        f"One value of '{name}' is {format_number(seen.values[at])}, and all the others lie "
        f"between {low} and {high}."
    )
    message = (
        f"{headline} It sways every mean and slope, so check row {brief.row_numbers[at] + 1:,}."
    )
    finding = Finding("far_value", "warning", message, (name,))
    chart = replace(drawn[name], title=name) if name in drawn else None
    return [Lead(finding, brief.command("describe", name), chart, headline=headline)]


def _skew(screen: Screen, lead: Lead, name: str, drawn: Mapping[str, Chart]) -> Lead:
    """It leads only where the outcome's mean is far from a typical value."""
    brief = screen.brief
    values = brief.sample[name].values
    median = np.nanmedian(values)
    is_clear = median > 0 and np.nanmean(values) > _CLEAR_SKEW * median
    is_plain = brief.structure.shape == "flat" and not brief.structure.follow_up
    size = 0.1 * screen.standing(name)
    size += 1.6 * (is_clear and is_plain and name == screen.focus and not brief.rows.conventions)
    headline = f"A few large values of '{name}' pull its mean well above a typical value."
    return replace(lead, size=float(size), headline=headline if is_clear else "")


def _peaks(screen: Screen, lead: Lead, name: str, drawn: Mapping[str, Chart]) -> Lead:
    """Peaks that units, time or a design make say nothing new, and make no number wrong."""
    brief = screen.brief
    finding = lead.finding
    cause = next(iter(finding.columns[1:]), None)
    headline = finding.message.partition(", so one mean")[0]
    if cause:
        is_new = cause in brief.categories and not brief.are_tied(cause, name)
        is_new = is_new and brief.distinct[cause] <= 5 and len(screen.names) > 2
        headline += f", which follow '{cause}'"
    else:
        is_new = _dominant_grouping(screen, name)[1] < _EXPLAINED and not brief.categories
        is_new &= brief.sample[name].sizes.min() < 3  # Repeated copies make peaks of chance.
        is_new &= screen.strength[screen.at[name]].max() < 0.85
    found = brief.structure
    is_new &= found.shape == "flat" and not (found.clusters or found.follow_up)
    # A column with few different values is made of heaps, and not of peaks.
    is_new &= brief.sample[name].match_chance < 0.05 and screen.standing(name) > 0.5
    if not is_new or finding.severity != "warning":
        return replace(lead, finding=replace(finding, severity="note"), size=BENEATH, headline="")
    # The plain histogram, since a mixture's fitted curves need not peak where the rows do.
    chart = replace(drawn[name], title=name) if name in drawn else lead.chart
    size = 0.9 + 0.1 * screen.standing(name)
    return replace(lead, chart=chart, size=size, headline=f"{headline}.")
