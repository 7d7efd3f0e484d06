"""The course of one series of readings, and what `timeline` says about it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.descriptive.clock import Clock
from ogive.engine.levels import Levels
from ogive.findings import Finding, counted, figure
from ogive.results.time_charts import MONTHS
from ogive.summaries.periods import Series
from ogive.summaries.trends import Line, Spacing, Trend, judge_seasons, judge_trend

_SEASONS_LEVEL = 0.01
_TREND_LEVEL = 0.004  # At which about 3% of random walks pass for trends.
_CLEAR_CHANGE = 0.5  # From first to last, in SDs of what the fit leaves.
_CLEAR_SEASONS = 0.03  # Their share of the variance about a plain line.
_MOSTLY_REGULAR = 0.9
_MOST_TOLD = 20


@dataclass(frozen=True)
class Course:
    column: str
    code: int
    series: Series
    seasons: NDArray[np.int64] | None
    """Each period's calendar month, from 0."""
    line: Line
    trend: Trend
    spacing: Spacing
    seasons_p_value: float
    seasons_share: float
    seasonal: bool
    trending: bool

    @classmethod
    def of(
        cls, column: str, code: int, series: Series, months: NDArray[np.int64] | None, tests: int
    ) -> "Course":
        """`months` numbers each period's month through the years. `tests` counts all series."""
        strictness, line = max(tests / 2, 1), Line.of(series)
        seasons, p_value, share = None, np.nan, 0.0
        if months is not None:
            seasons = months[series.period] % 12
            if line.unexplained > 1e-12 * line.total:
                p_value = judge_seasons(series, months[series.period])
        if p_value * strictness < _SEASONS_LEVEL:
            joint = Line.of(series, seasons)
            share = 1 - joint.unexplained / line.unexplained
            line = joint if share >= _CLEAR_SEASONS else line
        trend = judge_trend(series, line)
        change = abs(line.slope) * (series.last[-1] - series.first[0])
        clear = change >= _CLEAR_CHANGE * np.sqrt(line.unexplained / series.weight.sum())
        verdicts = (
            share >= _CLEAR_SEASONS,
            bool(trend.p_value * strictness < _TREND_LEVEL and clear),
        )
        spacing = Spacing.of(series)
        return cls(column, code, series, seasons, line, trend, spacing, p_value, share, *verdicts)

    @property
    def span(self) -> float:
        return float(self.series.last[-1] - self.series.first[0])

    def row(self, clock: Clock) -> dict[str, Any]:
        unit, tested = clock.year or 1, not np.isnan(self.seasons_p_value)
        return {
            "column": self.column,
            "n": int(self.series.n.sum()),
            "first": self.series.first[0],
            "last": self.series.last[-1],
            "spacing": float(f"{self.spacing.typical:.9g}"),
            "gaps": len(self.spacing.gaps),
            "trend": self.line.slope * unit if self.span else np.nan,
            "ci_low": self.trend.ci_low * unit,
            "ci_high": self.trend.ci_high * unit,
            "p_value": self.trend.p_value,
            "seasonal_range": np.ptp(self.months()["effect"]) if tested else np.nan,
            "seasonal_p_value": self.seasons_p_value,
        }

    def months(self) -> dict[str, NDArray[Any]]:
        series, line = self.series, self.line
        seasons = np.zeros(len(series.t), np.int64) if self.seasons is None else self.seasons
        (y, places), (t, _) = series.means(series.y, seasons), series.means(series.t, seasons)
        return {
            "month": np.unique(seasons) + 1,
            "n": np.bincount(places, series.n).astype(np.int64),
            "mean": series.origin + y,
            "effect": (y - line.y) - line.slope * (t - line.t),
        }

    def profile(self) -> pl.DataFrame:
        """No rows where times have no months, as with whole years."""
        frame = pl.DataFrame({"column": self.column, **self.months()})
        return frame if frame.height > 1 else frame.clear()

    def gaps(self, clock: Clock) -> pl.DataFrame:
        after, before = self.spacing.gaps.T
        column = pl.Series([self.column] * len(after), dtype=pl.String)
        ends = {"after": clock.typed(after), "before": clock.typed(before)}
        return pl.DataFrame({"column": column, **ends, "length": before - after})

    def points(self, clock: Clock, most: int) -> pl.DataFrame:
        """`t y low high segment`, for about `most` points. Each gap starts a new segment."""
        series = self.series
        gaps = self.spacing.gaps
        resumes = gaps[np.argsort(gaps[:, 0] - gaps[:, 1], kind="stable")[: most // 2], 1]
        segment = np.sort(resumes).searchsorted(series.first, "right")
        place = np.arange(len(series.t))
        if len(place) > most:
            place = ((series.t - series.t[0]) * (most / self.span)).astype(int)
        (t, places), (y, _) = (series.means(v, place + segment) for v in (series.t, series.y))
        starts = np.flatnonzero(np.diff(places, prepend=-1))
        return pl.DataFrame(
            {
                "t": clock.drawn(t),
                "y": series.origin + y,
                "low": np.minimum.reduceat(series.low, starts),
                "high": np.maximum.reduceat(series.high, starts),
                "segment": segment[starts],
            }
        )

    def trend_line(self, clock: Clock) -> pl.DataFrame:
        """Its two ends, if the trend is clear."""
        t = np.array([self.series.first[0], self.series.last[-1]])
        y = self.series.origin + self.line.y + self.line.slope * (t - self.line.t)
        return pl.DataFrame({"t": clock.drawn(t), "y": y}).head(2 * self.trending)


def course_findings(courses: Sequence[Course], clock: Clock, groups: Levels) -> Iterator[Finding]:
    def name(course: Course) -> str:
        place = f" in '{groups.name(course.code)}'" if groups.labels.width else ""
        return f"'{course.column}'{place}"

    def once(code: str, which: list[Course], say: Callable[[Course], str]) -> Iterator[Finding]:
        """Series of one table are mostly read alike, so one of them stands for the rest."""
        if which:
            more = f" The same goes for {counted(len(which) - 1, 'more series', 'more series')}."
            message = f"{name(which[0])} {say(which[0])}{more * (len(which) > 1)}"
            columns = dict.fromkeys([clock.column, *(course.column for course in which)])
            yield Finding(code, "note", message, tuple(columns))

    trending = sorted((c for c in courses if c.trending), key=lambda c: -_strength(c))
    for course in trending[:_MOST_TOLD]:
        message = f"{name(course)} {_trend(course, clock)}"
        yield Finding("trend", "note", message, (course.column, clock.column))
    seasonal = sorted((c for c in courses if c.seasonal), key=lambda c: -round(c.seasons_share, 9))
    for course in seasonal[:_MOST_TOLD]:
        message = f"{name(course)} {_seasons(course)}"
        yield Finding("seasonal", "note", message, (course.column, clock.column))
    uneven = [c for c in courses if c.spacing.regular < _MOSTLY_REGULAR or len(c.spacing.gaps)]
    yield from once("irregular_spacing", uneven, lambda course: _spacing(course, clock))
    broken = sorted((c for c in courses if len(c.spacing.gaps)), key=lambda c: -c.spacing.longest)
    yield from once("gaps", broken, lambda course: _gaps(course, clock))
    constant = [
        c for c in courses if c.series.high.max() == c.series.origin and c.series.n.sum() > 1
    ]
    yield from once("constant", constant, lambda _: "is constant, so there is no trend to test.")
    short = [c for c in courses if np.isnan(c.trend.p_value) and not any(c is k for k in constant)]
    yield from once("small_sample", short, lambda _: "is read at too few times to test a trend.")


def _strength(course: Course) -> float:
    weight = course.series.weight.sum()
    return round(abs(course.line.slope) * course.span / np.sqrt(course.line.total / weight), 9)


def _trend(course: Course, clock: Clock) -> str:
    slope, series = course.line.slope, course.series
    verb = "rises" if slope > 0 else "falls"
    period = f"from {clock.moment(series.first[0])} to {clock.moment(series.last[-1])}"
    change = figure(abs(slope) * course.span, 3)
    if clock.year and course.span < clock.year:
        return f"{verb} by about {change} {period}: under a year, so it may be a season."
    unit = clock.year or 1
    ends = sorted(np.sign(slope) * unit * np.array([course.trend.ci_low, course.trend.ci_high]))
    return (
        f"{verb} by {figure(abs(slope) * unit, 3)} per {clock.unit} on average (95% interval "
        f"{figure(ends[0], 3)} to {figure(ends[1], 3)}), or {change} {period}."
    )


def _seasons(course: Course) -> str:
    months = course.months()
    high, low = (
        MONTHS[months["month"][pick(months["effect"])] - 1] for pick in (np.argmax, np.argmin)
    )
    return (
        f"has seasons: it is highest in {high} and lowest in {low}, "
        f"{figure(np.ptp(months['effect']), 3)} apart. Months account for "
        f"{course.seasons_share:.0%} of its variance about the trend, so compare like months."
    )


def _spacing(course: Course, clock: Clock) -> str:
    spacing = course.spacing
    return (
        f"is read at irregular intervals, from {clock.length(spacing.shortest)} to "
        f"{clock.length(spacing.longest)} and typically {clock.length(spacing.typical)}. A chart "
        "by row would distort it, and a plain mean favours the times that were read most."
    )


def _gaps(course: Course, clock: Clock) -> str:
    gaps = course.spacing.gaps
    after, before = gaps[np.argmax(gaps[:, 1] - gaps[:, 0])]
    return (
        f"has {counted(len(gaps), 'gap')}, {'the longest ' * (len(gaps) > 1)}of "
        f"{clock.length(before - after)} from {clock.moment(after)} to {clock.moment(before)}."
    )
