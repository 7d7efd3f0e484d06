"""The report's section on a censored time: Kaplan and Meier's curves, and what shifts them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from ogive.formatting import format_p_value, pluralize
from ogive.models.linear.regress import regress
from ogive.models.survival import survival
from ogive.plots.spec import PALETTE, Chart
from ogive.reporting import phrases
from ogive.reporting.brief import Brief, written
from ogive.reporting.leads import ASKED, Lead, Topic, confirmed, main_chart
from ogive.reporting.links import is_by_definition
from ogive.reporting.role_words import is_exposure
from ogive.reporting.screen import Screen, correlations
from ogive.stats.inference import f_p_value
from ogive.structure.censoring import FollowUp
from ogive.structure.glimpse import intraclass_correlation
from ogive.structure.vocabulary import DURATIONS, EVENTS
from ogive.summaries.kernel import Floats
from ogive.table.names import unused

_MOST_TOLD = 2
_COPY = 0.75


def follow_up(screen: Screen, timed: FollowUp) -> Topic:
    brief = screen.brief
    if entry := _late_entry(screen, timed):
        said = (
            f"Rows enter at '{entry}', and Kaplan and Meier's curves would take them as followed "
            f"from 0, so '{timed.time}' is not analysed."
        )
        return Topic.of("Time to the event", [said], [])
    asked = ASKED if brief.target in timed[:2] else 0
    leads = [replace(_overall(brief, timed), size=asked + 0.5)]
    for rank, (name, is_clear) in enumerate(_shifting(screen, timed)):
        tell = _hazard if name in brief.numbers else _curves
        if len(leads) <= _MOST_TOLD and (lead := confirmed(partial(tell, brief, timed, name))):
            if not is_clear and name in brief.numbers:
                lead = replace(lead, headline=f"{lead.headline[:-1]} (suggestive).")
            size = asked + ASKED * (name in brief.by) + 1.6 - 0.1 * rank
            leads.append(replace(lead, size=size))
    said = (
        f"A row counts as an event where {_event(timed)}, and as censored otherwise. A plain mean "
        f"of '{timed.time}' would be too short."
    )
    return Topic.of("Time to the event", [said], leads)


def _late_entry(screen: Screen, timed: FollowUp) -> str | None:
    """A column of the times at which rows begin, on the same clock."""
    seen = screen.brief.sample
    for name in screen.brief.searched:
        is_named = name != timed.time and seen[name].has_stem(("start", "entry"))
        values = seen[name].values
        if is_named and np.mean(values > 0) > 0.2 and not (values > seen[timed.time].values).any():
            return name
    return None


def _event(timed: FollowUp) -> str:
    if timed.event is None:
        return f"{written(timed.flag)} != {timed.censored!r}"
    return f"{written(timed.flag)} == {timed.event!r}"


def _the_event(brief: Brief, timed: FollowUp) -> str:
    if timed.event is None:
        return f"an event of any kind in '{timed.flag}'"
    return f"the event ('{timed.flag}' is {brief.label(timed.flag, timed.event)})"


def _martingale_residuals(brief: Brief, timed: FollowUp) -> Floats:
    """Each row's event less Nelson and Aalen's cumulative hazard at its time."""
    time = brief.sample[timed.time]
    events = (brief.sample[timed.flag].unnamed != timed.censored).cast(float).to_numpy()
    kept = (time.codes >= 0) & np.isfinite(events)
    codes = time.codes[kept]
    at_risk = np.bincount(codes, minlength=time.n_levels)[::-1].cumsum()[::-1]
    hazard = (np.bincount(codes, events[kept], time.n_levels) / np.maximum(at_risk, 1)).cumsum()
    return np.where(kept, events - hazard[time.codes], np.nan)


def _shifting(screen: Screen, timed: FollowUp) -> Iterator[tuple[str, bool]]:
    """The columns to tell, and whether each is clear of the search.

    A treatment is always told, as is the one grouping of a narrow table.
    """
    brief = screen.brief
    residuals = _martingale_residuals(brief, timed)
    p_values = {}
    for name in screen.names:
        seen = brief.sample[name]
        df = 1 if name in brief.numbers else seen.n_levels - 1
        df_resid = seen.n - df - 1
        is_restated = any(
            screen.between(name, own) > _COPY or brief.are_tied(name, own) for own in timed.columns
        )
        is_set = name in brief.structure.factors or (3 <= seen.n_levels <= 6 and seen.is_in_runs)
        is_restated = is_restated and not (is_set or is_exposure(seen))
        if is_restated or df >= len(PALETTE) or min(df, df_resid - 4) < 1:
            continue
        if is_by_definition(brief, name, timed.flag) or _comes_later(brief, timed, name):
            continue
        if name in brief.numbers:
            share = correlations(np.column_stack([seen.ranks, residuals]))[0][0, 1] ** 2
        else:
            adjusted = intraclass_correlation(residuals, seen.codes)
            share = 1 - (1 - adjusted) * df_resid / (df + df_resid)
        p_values[name] = f_p_value(share / max(1 - share, 1e-12) * df_resid / df, df, df_resid)
    wanted = [
        n
        for n in p_values
        if n in brief.by or (is_exposure(brief.sample[n]) and n not in brief.numbers)
    ]
    groupings = [name for name in p_values if name not in brief.numbers]
    wanted = wanted or (groupings if len(groupings) == 1 and len(p_values) <= 2 else [])
    told: list[str] = []
    for name in dict.fromkeys([*wanted[:1], *sorted(p_values, key=p_values.__getitem__)]):
        is_new = all(screen.between(name, other) < _COPY for other in told)
        if is_new and (name in wanted[:1] or p_values[name] < min(0.05, 0.15 / len(p_values))):
            told.append(name)
            yield name, p_values[name] * len(p_values) < 0.05


def _comes_later(brief: Brief, timed: FollowUp, name: str) -> bool:
    """Whether it may have happened during the follow-up, and so cannot predict it."""
    seen = brief.sample[name]
    if name in timed.later or seen.mentions(DURATIONS | EVENTS) or seen.has_stem(("time",)):
        return True
    # What is recorded only for those who had the event, or who lasted, came with it.
    is_missing = (seen.codes < 0).astype(float)
    others = brief.sample[timed.time].ranks, brief.sample[timed.flag].values
    return bool(
        np.abs(correlations(np.column_stack([is_missing, *others]))[0][0, 1:]).max() > 0.3
        or is_missing.mean() > 0.4
    )


def _overall(brief: Brief, timed: FollowUp) -> Lead:
    found, command = brief.run(survival, written(timed.time), _event(timed))
    row = found.summary.row(0, named=True)
    counted = f"{pluralize(row['events'], 'event')} in {pluralize(row['n'], 'row')}"
    if row["median"] is None:
        last = found.table.row(-1, named=True)
        headline = (
            f"About {phrases.percent(last['survival'])} are still without "
            f"{_the_event(brief, timed)} when "
            f"'{timed.time}' reaches {phrases.amount(last['time'])}."
        )
        evidence = f"Kaplan-Meier estimate, from {counted}."
    else:
        median = phrases.amount(row["median"])
        headline = f"Half have had {_the_event(brief, timed)} when '{timed.time}' reaches {median}."
        evidence = f"{phrases.estimate('Kaplan-Meier median', row, 'median')}, from {counted}."
    return Lead.told(
        "survival",
        timed[:2],
        headline,
        detail="This allows for the rows that were cut short.",
        evidence=evidence,
        command=command(),
        chart=partial(main_chart, found),
    )


def _curves(brief: Brief, timed: FollowUp, by: str) -> Lead | None:
    found, command = brief.run(survival, written(timed.time), _event(timed), by=by)
    if found.test.is_empty() or (p_value := found.test["p_value"][0]) is None:
        return None
    sizeable = found.summary[:, 1].to_numpy() >= min(10, np.median(found.summary[:, 1]))
    means = found.restricted_mean.filter(sizeable)
    if means.height < 2:
        return None
    order = means["estimate"].arg_sort()
    medians = found.summary.filter(sizeable)["median"]
    ends = [order[-1], order[0]]
    best, worst = (brief.label(by, means.item(at, 0)) for at in ends)
    if all(medians[at] is not None for at in ends) and medians[ends[0]] > medians[ends[1]]:
        longer, shorter = phrases.amounts_apart(*(medians[at] for at in ends))
        figures = f"a median '{timed.time}' of {longer}, against {shorter}"
    else:
        curves = found.table.partition_by(found.table.columns[0], as_dict=True, include_key=False)
        pair = [curves[(means.item(at, 0),)] for at in ends]
        time = _comparable_time(pair)
        shares = [_without_event(each, time) for each in pair]
        if shares[0] < shares[1]:  # The curves cross, so the figures told decide the order.
            best, worst = worst, best
        more, fewer = map(phrases.percent, sorted(shares, reverse=True))
        figures = (
            f"{more} are without it when '{timed.time}' is {phrases.amount(time)}, against {fewer}"
        )
    headline = f"The event comes later where '{by}' is {best}: {figures} for {worst}."
    lead = Lead.told(
        "difference",
        (timed.time, by),
        headline,
        detail="",
        evidence=f"Log-rank test, {format_p_value(p_value)}.",
        command=command(),
        chart=partial(main_chart, found),
    )
    return lead if p_value < 0.05 else lead.as_unclear()


def _comparable_time(curves: list[pl.DataFrame]) -> float:
    """A round time at which each curve still has a fifth of its rows at risk."""
    last = min(
        each["time"].to_numpy()[each["at_risk"].to_numpy() >= each["at_risk"][0] / 5][-1]
        for each in curves
    )
    step = 10.0 ** np.floor(np.log10(last or 1))
    return float(last // step * step)


def _without_event(curve: pl.DataFrame, time: float) -> float:
    return float(curve.filter(pl.col("time") <= time)["survival"].to_numpy().min(initial=1))


def _hazard(brief: Brief, timed: FollowUp, name: str) -> Lead | None:
    formula = f"Surv({written(timed.time)}, {_event(timed)}) ~ {written(name)}"
    model, command = brief.run(regress, formula, cluster=brief.cluster)
    row = model.table.row(0, named=True)
    if row["p_value"] is None or row["p_value"] > 0.05:
        return None
    step = phrases.step_of(brief.sample[name])
    ratio = {"ci_low": row["ratio_low"], "ci_high": row["ratio_high"], "estimate": row["ratio"]}
    return Lead.told(
        "relationship",
        (name, timed.time),
        f"The risk of the event {phrases.along(row['estimate'], name)}, by about "
        f"{abs(np.expm1(row['estimate'] * step)):.0%} {phrases.per_step(step)}.",
        detail="That is the hazard in Cox's model.",
        evidence=f"{phrases.estimate('Hazard ratio for one unit', row | ratio)}.",
        command=command(),
        chart=partial(_halves, brief, timed, name),
    )


def _halves(brief: Brief, timed: FollowUp, name: str) -> Chart:
    seen = brief.sample[name]
    middle = max(float(f"{np.nanmedian(seen.values):.3g}"), seen.levels[1])
    half = unused(f"{name} class", brief.table.schema)
    derive = {half: f"cut({written(name)}, [{float(middle)!r}])"}
    found = brief.run(survival, written(timed.time), _event(timed), derive=derive, by=half)[0]
    return main_chart(found)
