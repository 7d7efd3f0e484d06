"""The report's section on a panel's units: how they change, which change faster, and their gaps."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ogive.findings import Finding
from ogive.formatting import format_percent, quoted
from ogive.models.linear.regress import regress
from ogive.plots.effect_chart import effect_lines
from ogive.plots.spec import Chart
from ogive.reporting import phrases
from ogive.reporting.brief import LINKS_RATE, Brief, written
from ogive.reporting.clock import in_years, per_time, step_in_time, times_of
from ogive.reporting.differences import association, difference, in_classes
from ogive.reporting.leads import BENEATH, FILLER, Lead, Topic, confirmed
from ogive.reporting.over_time import interest_in
from ogive.reporting.pictures import binned_means
from ogive.reporting.role_words import is_exposure
from ogive.reporting.screen import Screen, correlations, demeaned, is_trait, time_of, with_time
from ogive.stats.inference import f_p_value
from ogive.structure import vocabulary
from ogive.structure.glimpse import combined, intraclass_correlation
from ogive.summaries.kernel import Floats, Integers
from ogive.table.kinds import PRIVATE_KINDS

_MOST_TRIED = 12
_MOST_FOLLOWED = 2
_MOST_SEASONAL = 5
_MOST_TIMES = 30
_MOST_NAMED_UNITS = 200
_MOST_GROUPS = 6
_SEASONAL_SHARE = 0.15  # Of the variance within a unit's year.
_LEAST_SHARE = 0.015  # Of the variance within units.


def within_units(screen: Screen) -> Topic:
    brief = screen.brief
    unit = str(brief.structure.unit)
    changing = [n for n in screen.outcomes if not is_trait(brief, n)]
    changing = [name for name in changing if _is_ordered(brief, name)]
    leads: list[Lead] = []
    if brief.cluster or brief.structure.n_times <= 4 or not brief.structure.is_dated:
        shares = {name: _share_of_time(brief, name) for name in changing[:_MOST_TRIED]}
        sizes = {name: shares[name] ** 0.5 + interest_in(screen, name) for name in shares}
        moving = [name for name in shares if _is_beyond_chance(brief, name, shares[name])]
        moving.sort(key=lambda name: (name != screen.focus, -round(sizes[name], 9)))
        for rank, name in enumerate(moving[:_MOST_FOLLOWED]):
            if lead := confirmed(partial(_change, brief, name, shares[name])):
                is_aside = screen.standing(name) < (0.5 if rank else 0.2)
                size = BENEATH if is_aside else 0.2 + sizes[name] - 0.5 * rank
                leads.append(replace(lead, size=size))
    numbers = [name for name in changing if name in brief.numbers]
    if numbers and screen.standing(numbers[0]) > 0.2:
        leads += [*_unequal_changes(screen, numbers[0]), *_between_units(brief, numbers[0])]
        leads += _season(brief, numbers[:_MOST_SEASONAL])
    said = f"Each '{unit}' is compared with itself over {quoted(brief.structure.time)}."
    if brief.cluster:
        said += f" Errors on this page are clustered by '{brief.cluster}'."
    return Topic.of("Units", [said], leads)


def _is_ordered(brief: Brief, name: str) -> bool:
    """A number, a yes or no, or a few grades written as numbers."""
    is_graded = brief.sample[name].is_number and name not in brief.taken
    return name in brief.numbers or brief.distinct[name] == 2 or is_graded


def _within(brief: Brief, values: Floats) -> Floats:
    return demeaned(values[:, None], brief.consecutive[str(brief.structure.unit)].codes)[:, 0]


def _share_of_time(brief: Brief, name: str) -> float:
    """Of a column's variance within units, the share that goes with time, in a line or not."""
    straight = max(with_time(brief, name) ** 2, _share_of_growth(brief, name))
    if len(brief.structure.time) > 1:
        return straight
    if brief.structure.n_times > _MOST_TIMES:
        return max(straight, _share_of_stretches(brief, name))
    times = brief.consecutive[str(brief.time)].codes
    return max(
        straight, intraclass_correlation(_within(brief, brief.consecutive[name].values), times)
    )


def _is_beyond_chance(brief: Brief, name: str, share: float) -> bool:
    seen = brief.consecutive
    df_resid = seen[name].n - seen[str(brief.structure.unit)].n_levels - 1
    if share < _LEAST_SHARE or df_resid < 2:
        return False
    return bool(f_p_value(share / max(1 - share, 1e-12) * df_resid, 1, df_resid) < 0.003)


def _share_of_growth(brief: Brief, name: str) -> float:
    """The share by a line in its logarithm, where units of all sizes change by shares."""
    seen = brief.consecutive[name]
    if not (brief.has_clock and seen.is_size and seen.levels[0] > 0):
        return 0.0
    times = np.where(seen.codes < 0, np.nan, times_of(brief, brief.consecutive).values)
    both = np.column_stack([_within(brief, times), _within(brief, np.log(seen.values))])
    return float(correlations(both)[0][0, 1] ** 2)


def _share_of_stretches(brief: Brief, name: str) -> float:
    stretches = time_of(brief).classes(10)
    return intraclass_correlation(_within(brief, brief.consecutive[name].values), stretches)


def _turns(brief: Brief, name: str) -> bool:
    """Whether a line misses most of how a number moves over ten stretches of time."""
    return with_time(brief, name) ** 2 < _share_of_stretches(brief, name) / 2


def _in_stretches(brief: Brief, name: str) -> Lead | None:
    time = brief.sample[str(brief.time)]
    if not time.is_number or not (edges := phrases.round_fifths(time)):
        return None
    return in_classes(brief, name, time.name, edges)


def _change(brief: Brief, name: str, share: float) -> Lead | None:
    """By a slope where the course is near straight, and otherwise by the mean at each time."""
    time = str(brief.time)
    if name not in brief.numbers:
        tell = association if brief.distinct[name] == 2 else difference
        return tell(brief, name, time) if brief.distinct[time] <= _MOST_TIMES else None
    plain = with_time(brief, name) ** 2
    in_logs = (growth := _share_of_growth(brief, name)) > max(plain, _LEAST_SHARE)
    is_bent = max(plain, growth) < 0.7 * share
    if brief.distinct[time] > _MOST_TIMES:
        if not brief.has_clock:
            return None
        if not in_logs and _turns(brief, name):
            return _in_stretches(brief, name)
    elif not brief.has_clock or is_bent or not brief.cluster:
        return difference(brief, name, time, is_tested=False)
    if _sizes_units(brief, name) and not in_logs:
        return None  # One slope would be that of the few largest units.
    derive, clock = in_years(brief)
    unit = str(brief.structure.unit)
    formula = f"{f'log({written(name)})' if in_logs else written(name)} ~ {written(clock)}"
    model, command = brief.run(regress, formula, derive=derive, absorb=unit, cluster=unit)
    row = model.table.row(0, named=True)
    if row["p_value"] is None or row["p_value"] > LINKS_RATE:
        return None
    slope = "Slope of the logarithm" if in_logs else "Slope"
    explained = format_percent(model.fit["within_r_squared"], 0)
    return Lead.told(
        "trend",
        (name, time),
        f"Within each '{unit}', '{name}' {phrases.rises(row['estimate'])} by about "
        f"{per_time(brief, row['estimate'], in_logs=in_logs)}.",
        detail=f"That accounts for {explained} of its variance within units.",
        evidence=f"{phrases.estimate(slope, row)}{phrases.clustering(unit)}.",
        command=command(),
        chart=partial(_course, brief, name, None),
    )


def _course(brief: Brief, name: str, by: str | None) -> Chart:
    """Means over time, adjusted so that units which come and go do not move them."""
    times = times_of(brief, brief.consecutive)
    values = brief.consecutive[name].values
    within = _within(brief, values)
    ones = np.ones(len(values))
    if by is None:
        rows = binned_means(times, within + np.nanmean(values), ones)
    else:
        groups = brief.consecutive[by]
        rows = pl.concat(
            binned_means(
                times, np.where(own, within + np.nanmean(values[own]), np.nan), ones
            ).with_columns(line=pl.lit(brief.label(by, groups.series[int(first)])))
            for code, first in enumerate(groups.first_rows)
            if np.isfinite(values[own := groups.codes == code]).any()
        )
    cut = f" (the first {len(values):,} rows)" if len(values) < brief.rows.size else ""
    title = f"Mean of {name} over {brief.time}{f', by {by}' if by else ''}{cut}"
    spec = effect_lines(rows, str(brief.time), f"mean of {name}", by)
    return Chart(title, spec, f"{title}, with each unit set at the same level.", "course")


def _unequal_changes(screen: Screen, name: str) -> Iterator[Lead]:
    """The grouping of units whose own slopes differ most."""
    brief = screen.brief
    few = [n for n in brief.categories if brief.distinct[n] <= _MOST_GROUPS and is_trait(brief, n)]
    if not (few and brief.cluster and brief.has_clock) or _sizes_units(brief, name):
        return
    units = brief.consecutive[str(brief.structure.unit)]
    values = brief.consecutive[name].values
    times = _within(
        brief, np.where(np.isnan(values), np.nan, times_of(brief, brief.consecutive).values)
    )
    kept = np.isfinite(times)
    with np.errstate(all="ignore"):
        products = np.bincount(units.codes[kept], (times * values)[kept], units.n_levels)
        slopes = products / np.bincount(units.codes[kept], times[kept] ** 2, units.n_levels)
    p_values = {by: _p_of_gap(slopes, brief.consecutive[by].codes[units.first_rows]) for by in few}
    p_values = {
        by: p * (1 if is_exposure(brief.sample[by]) or by in brief.by else 3 * len(few))
        for by, p in p_values.items()
    }
    by = min(p_values, key=p_values.__getitem__)
    if p_values[by] < 0.05 and (lead := confirmed(partial(_slopes, brief, name, by))):
        yield replace(lead, size=1.0 + 0.3 * is_exposure(brief.sample[by]) + 3 * (by in brief.by))


def _sizes_units(brief: Brief, name: str) -> bool:
    """Whether units are of all sizes in it, so that the larger change more."""
    seen = brief.consecutive
    unit = seen[str(brief.structure.unit)]
    return seen[name].is_size and intraclass_correlation(seen[name].ranks, unit.codes) > 0.8


def _p_of_gap(values: Floats, codes: Integers) -> float:
    kept = np.isfinite(values) & (codes >= 0)
    df = len(np.unique(codes[kept])) - 1
    df_resid = kept.sum() - df - 1
    if df < 1 or df_resid < 3:
        return 1.0
    unexplained = max(1 - intraclass_correlation(values, codes), 1e-12)
    return float(f_p_value(((df + df_resid) / unexplained - df_resid) / df, df, df_resid))


def _slopes(brief: Brief, name: str, by: str) -> Lead | None:
    derive, clock = in_years(brief)
    unit = str(brief.structure.unit)
    formula = f"{written(name)} ~ {written(clock)}"
    model, command = brief.run(regress, formula, derive=derive, by=by, absorb=unit, cluster=unit)
    table = model.table.drop_nulls("estimate").sort("estimate")
    if table.height < 2:
        return None
    ends = [table[at] for at in (-1, 0)]
    ends.sort(key=lambda each: -abs(each["estimate"].item()))
    names = [brief.label(by, each.item(0, 0)) for each in ends]
    step, per = step_in_time(brief)
    rates = [f"{step * each['estimate'].item():+.3g}" for each in ends]
    figures = [
        phrases.estimate(f"{label}:", each[:, 1:].row(0, named=True) | {"p_value": None})
        for label, each in zip(names, ends, strict=True)
    ]
    return Lead.told(
        "interaction",
        (name, by, str(brief.time)),
        f"'{name}' changes by {rates[0]} {per} where '{by}' is {names[0]}, against "
        f"{rates[1]} for {names[1]}.",
        detail=f"Each slope compares a '{unit}' with itself.",
        evidence=f"Slopes, {' and '.join(figures)}{phrases.clustering(unit)}.",
        command=command(),
        chart=partial(_course, brief, name, by),
    )


def _season(brief: Brief, names: list[str]) -> Iterator[Lead]:
    """The first of these numbers that differs by month or quarter within units."""
    found = brief.structure
    if not (brief.cluster and found.is_dated and len(found.time) == 2):
        return
    part = found.time[1]
    years = combined(brief.consecutive[str(found.unit)], brief.consecutive[found.time[0]])
    for name in names:
        departures = demeaned(brief.consecutive[name].ranks[:, None], years.codes)[:, 0]
        if intraclass_correlation(departures, brief.consecutive[part].codes) < _SEASONAL_SHARE:
            continue
        if lead := confirmed(partial(difference, brief, name, part)):
            headline = lead.headline.replace(f"'{name}' is ", f"'{name}' has a season: it is ", 1)
            finding = Finding("seasonal", "note", headline, (name, part))
            yield replace(lead, finding=finding, headline=headline, size=1.3)
            return


def _between_units(brief: Brief, name: str) -> Iterator[Lead]:
    """Which units stand highest and lowest, where their names may be shown and mean something."""
    unit = str(brief.structure.unit)
    seen = brief.sample[unit]
    if seen.is_number or brief.table.kind(unit) in PRIVATE_KINDS:
        return
    if brief.distinct[unit] > _MOST_NAMED_UNITS or seen.mentions(vocabulary.UNITS):
        return
    if brief.cluster and seen.unnamed.cast(pl.String).str.contains(r"\d").all():
        return  # Serial numbers.
    share = intraclass_correlation(brief.sample[name].values, seen.codes)
    if share > 0.3 and (lead := confirmed(partial(difference, brief, name, unit, is_tested=False))):
        yield replace(lead, size=FILLER if brief.sample[name].is_size else 0.75 * share)
