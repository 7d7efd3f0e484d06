"""The course of each series of readings, and what `timeline` says about it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.descriptive.time_axis import TimeAxis
from ogive.engine.levels import Levels
from ogive.engine.workers import in_parallel
from ogive.findings import Finding
from ogive.formatting import format_number, pluralize
from ogive.plots.time_charts import MONTHS
from ogive.results.result import tidy
from ogive.stats.trends import TrendLines, TrendTests, season_p_values, trend_tests
from ogive.summaries.kernel import Flags, Floats, Integers
from ogive.summaries.periods import FIRST, HIGH, LOW, ROWS, WEIGHT, Series
from ogive.summaries.spacing import Spacing

_SEASONS_LEVEL = 0.01
_TREND_LEVEL = 0.02
_CLEAR_CHANGE = 0.5  # From first to last, in SDs of what the fit leaves.
_CLEAR_SEASONS = 0.03  # Their share of the variance about a plain line.
_MOSTLY_REGULAR = 0.9
_MOST_TOLD = 20
_AT_ONCE = 128


@dataclass(frozen=True)
class TimeSeriesSummary:
    """Arrays over the series that have readings, by group and then column."""

    clock: TimeAxis
    groups: Levels
    counted: bool
    columns: list[str]
    codes: Integers
    series: Series
    months: Integers
    """Each period's month, numbered through the years; 0 if times have no months."""
    lines: TrendLines
    slope: Floats
    trends: TrendTests
    spacing: Spacing
    seasons_p_value: Floats
    seasons_share: Floats
    seasonal: Flags
    trending: Flags

    @classmethod
    @np.errstate(divide="ignore", invalid="ignore")
    def of(
        cls,
        clock: TimeAxis,
        groups: Levels,
        counted: bool,
        names: list[str],
        series: Series,
        months: Integers,
    ) -> Self:
        strictness = max(len(names) * len(groups) / 2, 1)
        lines = TrendLines.of(series, months)
        parts = [slice(at, at + _AT_ONCE) for at in range(0, len(series.ids), _AT_ONCE)]
        p_value = np.concatenate(
            [*in_parallel(partial(season_p_values, series, months, lines), parts)]
        )
        share = 1 - lines.seasonal_unexplained / lines.unexplained
        seasonal = (p_value * strictness < _SEASONS_LEVEL) & (share >= _CLEAR_SEASONS)
        slope = np.where(seasonal, lines.seasonal_slope, lines.slope)
        unexplained = np.where(seasonal, lines.seasonal_unexplained, lines.unexplained)
        judge = partial(
            trend_tests, series, months, lines, slope, lines.effects(slope) * seasonal[:, None]
        )
        trends = TrendTests(*map(np.concatenate, zip(*in_parallel(judge, parts), strict=True)))
        change = np.abs(slope) * (series.last - series.first)
        clear = change >= _CLEAR_CHANGE * np.sqrt(unexplained / series.weight)
        codes, places = np.divmod(series.ids, len(names))
        return cls(
            *(clock, groups, counted, [names[at] for at in places.tolist()], codes, series, months),
            *(lines, slope, trends, Spacing.of(series), p_value, share, seasonal),
            (trends.p_value * strictness < _TREND_LEVEL) & clear,
        )

    @cached_property
    def span(self) -> Floats:
        return self.series.last - self.series.first

    @cached_property
    def effects(self) -> Floats:
        """Each calendar month's height above the trend; NaN if it has no readings."""
        return self.lines.effects(self.slope)

    def table(self) -> pl.DataFrame:
        series = self.series
        unit = self.clock.year or 1
        everyone = np.arange(len(self.codes))
        margin_of_error = self.trends.margin_of_error(everyone)
        swing = np.nanmax(self.effects, axis=1) - np.nanmin(self.effects, axis=1)
        columns = {
            "n": series.n.astype(np.int64),
            "first": self.clock.typed(series.first),
            "last": self.clock.typed(series.last),
            "spacing": np.array([float(f"{each:.9g}") for each in self.spacing.typical]),
            "gaps": self.spacing.n_gaps,
            "trend": np.where(self.span > 0, self.slope * unit, np.nan),
            "ci_low": (self.slope - margin_of_error) * unit,
            "ci_high": (self.slope + margin_of_error) * unit,
            "p_value": self.trends.p_value,
            "seasonal_range": np.where(np.isnan(self.seasons_p_value), np.nan, swing),
            "seasonal_p_value": self.seasons_p_value,
        }
        return self._labelled(everyone, columns)

    def seasons(self) -> pl.DataFrame:
        """No rows where times have no months, as with whole years."""
        series = self.series
        read = ~np.isnan(self.effects)
        owners = np.arange(len(read)).repeat(np.diff(series.bounds))
        sizes = series.cells[:, WEIGHT if self.counted else ROWS]
        n = np.bincount(12 * owners + self.months % 12, sizes, read.size).reshape(read.shape)
        at, month = np.nonzero(read & (read.sum(axis=1, keepdims=True) > 1))
        columns = {
            "month": month + 1,
            "n": n[at, month].astype(np.int64),
            "mean": series.low[at] + (self.lines.y[at] + self.lines.months[at, month, 1]),
            "effect": self.effects[at, month],
        }
        return self._labelled(at, columns)

    def gaps(self) -> pl.DataFrame:
        after, before = self.spacing.gaps.T
        ends = {"after": self.clock.typed(after), "before": self.clock.typed(before)}
        owners = np.arange(len(self.codes)).repeat(self.spacing.n_gaps)
        return self._labelled(owners, {**ends, "length": before - after})

    def _labelled(self, which: Integers, columns: dict[str, Any]) -> pl.DataFrame:
        names = pl.Series(self.columns).gather(which)
        return self.groups.attach(tidy({"column": names, **columns}), self.codes[which])

    def points(self, at: int, most: int) -> pl.DataFrame:
        """`t y low high segment`, for about `most` points. Each gap starts a new segment."""
        series = self.series
        gaps = self.spacing.gaps_of(at)
        t, y, cells = (
            each[slice(*series.bounds[at : at + 2])] for each in (series.t, series.y, series.cells)
        )
        resumes = gaps[np.argsort(gaps[:, 0] - gaps[:, 1], kind="stable")[: most // 2], 1]
        segment = np.sort(resumes).searchsorted(cells[:, FIRST], "right")
        place = np.arange(len(t))
        if len(place) > most:
            place = ((t - t[0]) * (most / self.span[at])).astype(int)
        starts = np.flatnonzero(np.diff(place + segment, prepend=-1))
        weight, t, y = (np.add.reduceat(cells[:, WEIGHT] * each, starts) for each in (1, t, y))
        return pl.DataFrame(
            {
                "t": self.clock.drawn(t / weight),
                "y": series.low[at] + y / weight,
                "low": np.minimum.reduceat(cells[:, LOW], starts),
                "high": np.maximum.reduceat(cells[:, HIGH], starts),
                "segment": segment[starts],
            }
        )

    def trend_line(self, at: int) -> pl.DataFrame:
        """Its two ends, if the trend is clear."""
        t = np.array([self.series.first[at], self.series.last[at]])
        y = self.series.low[at] + self.lines.y[at] + self.slope[at] * (t - self.lines.t[at])
        return pl.DataFrame({"t": self.clock.drawn(t), "y": y}).head(2 * int(self.trending[at]))

    def profile(self, at: int) -> pl.DataFrame:
        frame = tidy({"month": np.arange(1, 13), "effect": self.effects[at]}).drop_nulls()
        return frame if frame.height > 1 else frame.clear()


_Phrase = Callable[[TimeSeriesSummary, int], str]


def course_findings(courses: TimeSeriesSummary) -> Iterator[Finding]:
    series = courses.series
    spacing = courses.spacing
    time = courses.clock.column

    def name(at: int) -> str:
        groups = courses.groups
        place = f" in '{groups.name(courses.codes[at])}'" if groups.labels.width else ""
        return f"'{courses.columns[at]}'{place}"

    def each(code: str, which: list[int], say: _Phrase) -> Iterator[Finding]:
        for at in which[:_MOST_TOLD]:
            yield Finding(
                code, "note", f"{name(at)} {say(courses, at)}", (courses.columns[at], time)
            )

    def once(code: str, which: list[int], say: _Phrase) -> Iterator[Finding]:
        """Series of one table are mostly read alike, so one of them stands for the rest."""
        if which:
            more = f" The same goes for {pluralize(len(which) - 1, 'more series', 'more series')}."
            message = f"{name(which[0])} {say(courses, which[0])}{more * (len(which) > 1)}"
            columns = dict.fromkeys([time, *(courses.columns[at] for at in which)])
            yield Finding(code, "note", message, tuple(columns))

    def strength(at: int) -> float:
        sd = (courses.lines.total[at] / series.weight[at]) ** 0.5
        return float(abs(courses.slope[at]) * courses.span[at] / sd)

    constant = (series.low == series.high) & (series.n > 1)
    short = np.isnan(courses.trends.p_value) & ~constant
    yield from each("trend", _chosen(courses.trending, strength), _trend)
    yield from each("seasonal", _chosen(courses.seasonal, courses.seasons_share.item), _seasons)
    yield from once("irregular_spacing", _chosen(spacing.regular < _MOSTLY_REGULAR), _spacing)
    yield from once("gaps", _chosen(spacing.n_gaps > 0, spacing.longest.item), _gaps)
    yield from once(
        "constant", _chosen(constant), lambda *_: "is constant, so there is no trend to test."
    )
    yield from once(
        "small_sample", _chosen(short), lambda *_: "is read at too few times to test a trend."
    )


def _chosen(flags: Flags, size: Callable[[int], float] | None = None) -> list[int]:
    """The flagged series, the largest first if they have a size."""
    which: list[int] = flags.nonzero()[0].tolist()
    return sorted(which, key=lambda at: -round(size(at), 9)) if size else which


def _trend(courses: TimeSeriesSummary, at: int) -> str:
    clock = courses.clock
    series = courses.series
    rate = abs(courses.slope[at])
    verb = "rises" if courses.slope[at] > 0 else "falls"
    period = f"from {clock.moment(series.first[at])} to {clock.moment(series.last[at])}"
    change = format_number(rate * courses.span[at], 3)
    if clock.year and courses.span[at] < clock.year:
        return f"{verb} by about {change} {period}: under a year, so it may be a season."
    margin_of_error = courses.trends.margin_of_error(np.array([at]))[0]
    mean, low, high = (
        format_number((rate + k * margin_of_error) * (clock.year or 1), 3) for k in (0, -1, 1)
    )
    return (
        f"{verb} by {mean} per {clock.unit} on average (95% CI {low} to {high}), or "
        f"{change} {period}."
    )


def _seasons(courses: TimeSeriesSummary, at: int) -> str:
    effects = courses.effects[at]
    high, low = int(np.nanargmax(effects)), int(np.nanargmin(effects))
    return (
        f"has seasons: it is highest in {MONTHS[high]} and lowest in {MONTHS[low]}, "
        f"{format_number(effects[high] - effects[low], 3)} apart. Months account for "
        f"{courses.seasons_share[at]:.0%} of its variance about the trend, so compare like months."
    )


def _spacing(courses: TimeSeriesSummary, at: int) -> str:
    spacing = courses.spacing
    length = courses.clock.length
    return (
        f"is read at irregular intervals, from {length(spacing.shortest[at])} to "
        f"{length(spacing.longest[at])} and typically {length(spacing.typical[at])}. A chart "
        "by row would distort it, and a plain mean favours the times that were read most."
    )


def _gaps(courses: TimeSeriesSummary, at: int) -> str:
    clock = courses.clock
    gaps = courses.spacing.gaps_of(at)
    after, before = gaps[np.argmax(gaps[:, 1] - gaps[:, 0])]
    return (
        f"has {pluralize(len(gaps), 'gap')}, {'the longest ' if len(gaps) > 1 else ''}of "
        f"{clock.length(before - after)} from {clock.moment(after)} to {clock.moment(before)}."
    )
