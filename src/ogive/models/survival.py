"""Time to an event, where some rows are still waiting: Kaplan-Meier curves, and their test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive.engine.event_counts import event_counts
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.errors import OptionError
from ogive.findings import Finding
from ogive.formatting import format_estimate, format_level, format_number, format_percent, listed
from ogive.modelling.events import SurvivalOutcome, read_outcome
from ogive.modelling.usable import usable_rows
from ogive.plots.spec import Chart
from ogive.plots.survival_chart import MOST_CURVES, survival_curves
from ogive.results import apa, wording
from ogive.results.document import Section
from ogive.results.result import Result, further_table, result, tidy
from ogive.results.wording import in_groups
from ogive.stats.inference import z_critical
from ogive.stats.kaplan_meier import KaplanMeier, LogRank, log_rank
from ogive.summaries.event_counts import TIED
from ogive.summaries.kernel import Floats
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import check_level, check_number, checked

_MOST_TESTED = 200
_FEWEST_EXPECTED = 5
_PRINTED_STEPS = 20
_TEST_COLUMNS = ("test", "statistic", "df", "p_value", "effect_size")

Columns = dict[str, Any]


@result
class Survival(Result):
    """`.table` has a row for each time at which a group has an event or a censoring."""

    key_columns = ("time",)

    _groups: Levels
    _summary: Columns
    _means: Columns
    _at: pl.DataFrame
    _test: pl.DataFrame

    @further_table("Median time to the event")
    def summary(self) -> pl.DataFrame:
        """`n events median ci_low ci_high` for each group. What is not reached is null."""
        return self._groups.attach(tidy(self._summary))

    @further_table("Survival at the chosen times")
    def at(self) -> pl.DataFrame:
        """`time at_risk survival ci_low ci_high se`, null past a group's follow-up."""
        return self._at

    @further_table("Restricted mean")
    def restricted_mean(self) -> pl.DataFrame:
        """`tau estimate se ci_low ci_high`: the mean time without the event, up to `tau`."""
        return self._groups.attach(tidy(self._means))

    @further_table("Test of equal curves")
    def test(self) -> pl.DataFrame:
        """`test statistic df p_value effect_size`. It has no row without groups to compare."""
        return self._test

    def sections(self) -> list[Section]:
        """The curves come last, unless they are long: the chart shows them."""
        curves, *others = super().sections()
        headings = {"tau": "Up to time", "estimate": "Mean time", "effect_size": "O/E ratio"}
        others = [replace(each, headings=headings) for each in others]
        if curves.table.height > _PRINTED_STEPS:
            return others
        return [*others, replace(curves, title="Curves")]


@checked
def survival(
    data: Data,
    time: str,
    event: str,
    *,
    by: Names = None,
    at: float | Sequence[float] | None = None,
    tau: float | None = None,
    level: float = 0.95,
    weights: str | None = None,
    counts: str | None = None,
) -> Survival:
    """Estimate the share still without an event over time (Kaplan and Meier, 1958).

    Errors are Greenwood's, and intervals are symmetric in log survival, as in R's `survfit`.

    Args:
        data: A path, frame, dict or `Table`.
        time: How long each row was followed: a number, a duration or an expression.
        event: Whether that ended in the event: a yes/no or 0/1 column, or a condition such as
            `status == 2`. Other rows are censored.
        by: One or more columns whose groups each get a curve, and are compared by the log-rank
            test.
        at: Times at which to report the share surviving.
        tau: The time up to which the restricted mean is taken. By default the last at which every
            curve is known.
        level: The confidence level.
        weights: A column of relative weights. Errors and the test are then robust ones.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.table` has `time at_risk events survival ci_low ci_high se censored`, with
        `.summary`, `.test`, `.at` and `.restricted_mean`.

    >>> survival({"t": [1, 2, 3, 4], "died": [1, 0, 1, 1]}, "t", "died").table["survival"].to_list()
    [0.75, 0.75, 0.375, 0.0]
    """
    level = check_level(level)
    chosen = _check_times(at, tau)
    whole = Rows.of(data, by, weights, counts)
    whole = whole.about(whole.table.mentioned_in(f"{time} {event}"))
    outcome = read_outcome(whole, time, event)
    rows, dropped = usable_rows(whole, [outcome.time, outcome.event])
    count = partial(event_counts, rows, outcome.time.values, outcome.event.values, outcome.inputs)
    curves = KaplanMeier.of(count(), count(squared=True) if rows.weighted else None)
    groups = rows.groups
    low, high = curves.interval(level)
    heights = {"survival": curves.survival, "ci_low": low, "ci_high": high}
    heights["se"] = curves.survival * curves.log_se
    dtype = np.float64 if rows.weighted else np.int64
    table = tidy(
        {
            "time": curves.counts.times,
            "at_risk": curves.at_risk.astype(dtype),
            "events": curves.counts.events.astype(dtype),
            **heights,
            "censored": curves.counts.censored.astype(dtype),
        }
    )
    summary = _summary(curves, low, high, dtype)
    means = _restricted_means(curves, tau, level)
    test = log_rank(curves) if 1 < len(groups) <= _MOST_TESTED else None
    name = "log-rank, robust" if rows.weighted else "log-rank"
    errors = "infinitesimal jackknife" if rows.weighted else "Greenwood"
    unit = rows.table.units.get(outcome.time.source, "")
    return Survival.from_rows(
        rows,
        title=rows.title(f"Survival over {outcome.time.source}"),
        table=groups.attach(table, curves.counts.codes),
        findings=[
            *whole.findings,
            *dropped,
            *_curve_findings(outcome, groups, curves, summary, max([*chosen, means["tau"]])),
            *_test_findings(rows, curves, test),
        ],
        conventions={
            "event": outcome.event.source,
            "errors": errors,
            "intervals": "log scale",
            "level": level,
        },
        sentences=partial(_sentences, groups, summary, test, level, unit),
        charts=partial(_charts, groups, table, curves, outcome.time.source, unit, level),
        apa=partial(_apa, test),
        methods=_methods(errors, level, test),
        _groups=groups,
        _summary=summary,
        _means=means,
        _at=_at_times(groups, curves, heights, chosen, dtype),
        _test=_test_table(name, test),
    )


def _check_times(at: float | Sequence[float] | None, tau: float | None) -> Floats:
    if tau is not None and check_number("tau", tau) <= 0:
        raise OptionError(f"tau must be above 0; got {tau}.")
    given = [] if at is None else np.ravel(np.array(at, object)).tolist()
    times = np.array([check_number("at", each) for each in given], np.float64)
    if (times < 0).any():
        raise OptionError(f"The times in at must be 0 or more; got {times.min():g}.")
    return times


def _summary(curves: KaplanMeier, low: Floats, high: Floats, dtype: type) -> Columns:
    """A median's interval ends where the curve's own ends, `low` and `high`, fall to a half."""
    return {
        "n": curves.at_risk[curves.counts.starts].astype(dtype),
        "events": np.add.reduceat(curves.counts.events, curves.counts.starts).astype(dtype),
        "median": curves.medians(curves.survival),
        "ci_low": curves.medians(low),
        "ci_high": curves.medians(high),
    }


def _restricted_means(curves: KaplanMeier, tau: float | None, level: float) -> Columns:
    if tau is None:
        tau = min(curves.known_until.min(), curves.counts.times.max())
    means, se = curves.restricted_means(tau)
    margin = z_critical((1 - level) / 2) * se
    interval = {"ci_low": means - margin, "ci_high": means + margin}
    return {"tau": float(tau), "estimate": means, "se": se, **interval}


def _at_times(
    groups: Levels, curves: KaplanMeier, heights: dict[str, Floats], times: Floats, dtype: type
) -> pl.DataFrame:
    starts = curves.counts.starts[:, None]
    passed = curves.passed(times * (1 + TIED))
    waiting = starts + curves.passed(np.nextafter(times * (1 - TIED), -1))
    is_followed = waiting < curves.counts.stops[:, None]
    at_risk = np.where(is_followed, curves.at_risk.take(waiting, mode="clip"), 0)
    is_known = is_followed | np.isinf(curves.known_until)[:, None]
    columns = {"time": np.tile(times, len(groups)), "at_risk": at_risk.astype(dtype).ravel()}
    for name, values in heights.items():
        at_start = 0.0 if name == "se" else 1.0
        found = np.where(passed > 0, values[starts + passed - 1], at_start)
        columns[name] = np.where(is_known, found, np.nan).ravel()
    return groups.attach(tidy(columns), np.arange(len(groups)).repeat(len(times)))


def _test_table(name: str, test: LogRank | None) -> pl.DataFrame:
    """The effect size is the first of two groups' observed over expected events, to the other's."""
    if test is None or not test.df:
        return pl.DataFrame(schema=dict.fromkeys(_TEST_COLUMNS, pl.Float64) | {"test": pl.String})
    ratio = np.nan
    if len(test.observed) == 2 and test.observed[1] > 0:
        first, second = test.observed / test.expected
        ratio = first / second
    values = name, test.statistic, float(test.df), test.p_value, float(ratio)
    return tidy(dict(zip(_TEST_COLUMNS, values, strict=True)))


def _curve_findings(
    outcome: SurvivalOutcome, groups: Levels, curves: KaplanMeier, summary: Columns, latest: float
) -> Iterator[Finding]:
    columns = tuple(outcome.inputs)
    if (eventless := summary["events"] == 0).any():
        message = (
            f"No row has the event ({outcome.event.source}){in_groups(groups, eventless)}, so "
            "survival stays at 1 with no median, and its interval of no width is not certainty."
        )
        yield Finding("no_events", "warning", message, outcome.event.inputs)
    if (unreached := np.isnan(summary["median"]) & ~eventless).any():
        message = (
            f"The median is not reached{in_groups(groups, unreached)}: survival is still above "
            "50% when follow-up ends. Quote the restricted mean, or survival at a time set by at."
        )
        yield Finding("median_not_reached", "note", message, columns)
    starts = curves.counts.starts
    if (at_once := (curves.counts.times[starts] == 0) & (curves.counts.events[starts] > 0)).any():
        where = in_groups(groups, at_once)
        message = f"Some events come at time 0{where}, so survival starts below 1."
        yield Finding("events_at_zero", "note", message, outcome.time.inputs)
    if (ended := curves.known_until * (1 + TIED) < latest).any():
        message = (
            f"Follow-up ends before {format_number(latest)}{in_groups(groups, ended)}, so what "
            "was asked for past its end is null."
        )
        yield Finding("past_follow_up", "note", message, outcome.time.inputs)


def _test_findings(rows: Rows, curves: KaplanMeier, test: LogRank | None) -> Iterator[Finding]:
    groups = rows.groups
    if len(groups) > _MOST_TESTED:
        message = f"With over {_MOST_TESTED} groups, the curves are not tested."
        yield Finding("many_groups", "note", message, rows.by)
    if test is None:
        return
    if not test.df:
        message = (
            "The curves have no test, which needs an event that comes while two groups are at "
            "risk, and that some row outlasts."
        )
        yield Finding("no_events", "warning", message, rows.by)
        return
    # Relative weights have no scale, so expected events are judged in rows.
    expected = test.expected * (groups.rows / groups.weight if rows.weighted else 1)
    if (few := expected < _FEWEST_EXPECTED).any():
        message = (
            f"Fewer than {_FEWEST_EXPECTED} events are expected{in_groups(groups, few)}, so the "
            "log-rank test's p-value is rough."
        )
        yield Finding("few_expected", "warning", message, rows.by)
    if len(groups) == 2 and curves.cross():
        message = (
            "The curves cross: each is clearly above the other at some time. The log-rank test "
            "can miss such a difference, and one ratio of hazards does not describe it. Compare "
            "survival at set times with at."
        )
        yield Finding("curves_cross", "warning", message, rows.by)


def _sentences(
    groups: Levels, summary: Columns, test: LogRank | None, level: float, unit: str
) -> Iterator[str]:
    for code, where in wording.described_groups(groups, np.ones(len(groups), bool)):
        own = {name: values[code] for name, values in summary.items()}
        seen = f"{format_percent(own['events'] / own['n'])} had the event"
        if np.isnan(own["median"]):
            yield f"The median time{where} is not reached; {seen}."
        else:
            ends = own["ci_low"], own["ci_high"]
            median = format_estimate(own["median"], *ends, level, f" {unit}".rstrip())
            yield f"The median time{where} is {median}; {seen}."
    if test and test.df:
        yield wording.describe_p_value(test.p_value, "the groups shared one survival curve")


def _apa(test: LogRank | None) -> Iterator[str]:
    if test and test.df:
        yield apa.line("χ²", [test.df], test.statistic, test.p_value)


def _methods(errors: str, level: float, test: LogRank | None) -> str:
    compared = ", and groups were compared by the log-rank test" if test and test.df else ""
    return (
        f"Survival was estimated by the Kaplan-Meier method, with {errors} standard errors and "
        f"{format_level(level)} confidence intervals on the log scale{compared}."
    )


def _charts(
    groups: Levels, table: pl.DataFrame, curves: KaplanMeier, time: str, unit: str, level: float
) -> list[Chart]:
    codes, cut = groups.largest(MOST_CURVES)
    starts = curves.counts.starts
    stops = curves.counts.stops
    shown = pl.concat(
        table[starts[code] : stops[code]].with_columns(group=pl.lit(groups.name(code)))
        for code in codes
    )
    axis = f"{time} ({unit})" if unit else time
    spec = survival_curves(shown, axis, listed(groups.labels.columns) or None)
    description = (
        f"The share without the event over time. Bands are {format_level(level)} CIs, ticks mark "
        "censoring, and the numbers still at risk stand beneath."
    )
    return [Chart(f"Kaplan-Meier estimate{cut}", spec, description, "survival")]
