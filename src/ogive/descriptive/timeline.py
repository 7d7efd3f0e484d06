"""Readings on a true time axis, with their spacing, trend and seasons."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from ogive.descriptive.clock import Clock
from ogive.descriptive.column_findings import infinite
from ogive.descriptive.distribution import largest_groups
from ogive.descriptive.series import Course, course_findings
from ogive.engine.batch import Batch
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.errors import DataError, LimitError, OptionError
from ogive.findings import Finding, counted, quoted, titled
from ogive.results import time_charts
from ogive.results.charts import MOST_POINTS, PALETTE, Chart
from ogive.results.document import Section
from ogive.results.result import Result, result, tidy
from ogive.summaries.bins import bin_codes
from ogive.summaries.kernel import Floats
from ogive.summaries.periods import Periods
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.table.table import Stream, Table

MOST_SERIES = 2000
_MOST_PERIODS, _FEWEST_PERIODS, _ALL_PERIODS = 2000, 100, 400_000
_LARGEST_SUM = 1e150
_MOST_CELLS = 3_000_000
_MOST_COLUMNS_DRAWN = 20


@result
class Timeline(Result):
    """`.table` has each reading as `time column value`, by group, column and time."""

    clock: Clock
    groups: Levels
    courses: tuple[Course, ...]
    readings: Callable[[], Table]

    @cached_property
    def table(self) -> pl.DataFrame:
        frame = self.readings().to_polars()
        labels = frame.get_columns()[: self.groups.labels.width]
        names = dict.fromkeys(
            [*(course.column for course in self.courses), *frame["column"].unique()]
        )
        order = [*map(pl.lit, labels), pl.col("column").cast(pl.Enum(list(names))), "time"]
        return frame.sort(order, nulls_last=True, maintain_order=True)

    def exported(self) -> pl.DataFrame | Table:
        """Readings too many to hold are written in the order of the input."""
        readings = self.readings()
        return readings if isinstance(readings.content, Stream) else self.table

    @property
    def trends(self) -> pl.DataFrame:
        """`column n first last spacing gaps trend ci_low ci_high p_value seasonal_range ...`."""
        assert isinstance(self.content, pl.DataFrame)
        return self.content

    @cached_property
    def seasons(self) -> pl.DataFrame:
        """`column month n mean effect`. The effect is the month's height above the trend."""
        return self._stacked([course.profile() for course in self.courses])

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """`column after before length`: the readings on either side of each gap."""
        return self._stacked([course.gaps(self.clock) for course in self.courses])

    def _stacked(self, frames: list[pl.DataFrame]) -> pl.DataFrame:
        codes = np.repeat([course.code for course in self.courses], [f.height for f in frames])
        return self.groups.attach(pl.concat(frames), codes)

    def sentences(self) -> list[str]:
        """Clear trends are findings, so this speaks for the series that were tested in vain."""
        tested = [course for course in self.courses if not np.isnan(course.trend.p_value)]
        if not (level := [course for course in tested if not course.trending]):
            return []
        if len(self.courses) == 1:
            return [f"'{level[0].column}' shows no clear trend."]
        return [f"There is no clear trend in {len(level):,} of the {len(tested):,} series tested."]

    def sections(self) -> list[Section]:
        shown = [Section("", self.trends, ["column"])]
        if len(self.courses) == 1 and not np.isnan(self.courses[0].seasons_p_value):
            shown.append(Section("Seasons", self.seasons, ["month"]))
        return shown

    def extras(self) -> dict[str, Any]:
        return {"trends": self.trends, "seasons": self.seasons, "gaps": self.gaps}

    def charts(self) -> list[Chart]:
        columns = dict.fromkeys(course.column for course in self.courses)
        drawn = list(islice(columns, _MOST_COLUMNS_DRAWN))
        most = max(MOST_POINTS // min(len(drawn), 4), 1)
        return [chart for column in drawn for chart in self.charts_of(column, most)]

    def charts_of(self, column: str, most_points: int) -> Iterator[Chart]:
        codes, cut = largest_groups(self.groups, len(PALETTE))
        courses = [each for each in self.courses if each.column == column and each.code in codes]
        if not courses:
            return
        grouping, clock = ", ".join(self.groups.labels.columns) or None, self.clock

        def stacked(part: Callable[[Course], pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(
                part(each).with_columns(group=pl.lit(self.groups.name(each.code)))
                for each in courses
            )

        points = stacked(lambda each: each.points(clock, most_points // len(courses)))
        lines = stacked(lambda each: each.trend_line(clock))
        spec = time_charts.readings(points, lines, clock.column, column, grouping, clock.dated)
        yield Chart(column + cut, spec, f"{column} over {clock.column}. Lines break at gaps.")
        if any(not np.isnan(each.seasons_p_value) for each in courses):
            months = stacked(Course.profile).select("group", "month", "effect")
            spec = time_charts.seasons(months, grouping)
            yield Chart(f"{column}, by month{cut}", spec, f"{column} by month, less its trend.")


def timeline(
    data: Data,
    time: str,
    columns: Names = None,
    *,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
) -> Timeline:
    """Place readings on a true time axis, and find their gaps, trend per year and seasons.

    The trend is the least-squares line, with a level for each month where there are seasons. Its
    interval and both tests allow for successive readings being alike.

    Args:
        data: A path, frame, dict or `Table`.
        time: A column of dates or numbers. Numbers from 1000 to 2500 are taken as years.
        columns: The columns of readings; by default every other number column.
        by: One or more columns whose labels form groups, each a series of its own.
        weights: A column of relative weights.
        counts: A column saying how many identical rows each row stands for.

    >>> wells = {"year": [2001, 2002, 2004, 2010], "level": [9.0, 8.5, 7.5, 4.5]}
    >>> round(timeline(wells, "year").trends["trend"].item(), 6)
    -0.5
    """
    rows = Rows.of(data, by, weights, counts).about(columns, time)
    clock = Clock.of(rows, rows.table.column(time))
    names = [name for name in rows.numbers(columns) if name != clock.column]
    if not names:
        raise OptionError(f"There is no number column to follow over '{clock.column}'.")
    if len(names) * len(rows.groups) > MOST_SERIES:
        raise LimitError(
            f"{counted(len(names), 'column')} in {counted(len(rows.groups), 'group')} pass the "
            f"limit of {MOST_SERIES:,} series. Name fewer columns, or use coarser groups."
        )
    extent = rows.fold(partial(_Extent.of, clock, names), [clock.column, *names])
    if not np.isfinite(extent.lows).any():
        raise DataError(f"No row has both a time in '{clock.column}' and a finite reading.")
    clock = clock.spanning(extent.first, extent.last)
    courses = _courses(rows, clock, names, extent)
    table = tidy([course.row(clock) for course in courses])
    table = table.with_columns(
        clock.typed(table[end].to_numpy()).alias(end) for end in ("first", "last")
    )
    subject = names[0] if len(names) == 1 else counted(len(names), "column")
    stated = {"trend": f"per {clock.unit}", "interval": "95%, allowing for autocorrelation"}
    return Timeline(
        title=titled(f"Timeline of {subject}", rows.by, counted(sum(table["n"]), "reading")),
        content=rows.groups.attach(table, np.array([course.code for course in courses])),
        findings=(
            *rows.findings,
            *_left_out(clock.column, names, extent),
            *course_findings(courses, clock, rows.groups),
        ),
        conventions=rows.conventions | stated | {"spacing": "days" if clock.dated else None},
        sources=rows.table.paths,
        clock=clock,
        groups=rows.groups,
        courses=tuple(courses),
        readings=partial(rows.map, partial(_readings, clock, names), [clock.column, *names]),
    )


@dataclass(frozen=True)
class _Extent:
    """A mergeable summary: the span of time, and each column's lowest reading per group."""

    first: float
    last: float
    lows: Floats
    infinite: Floats
    untimed: int

    @classmethod
    def of(cls, clock: Clock, columns: list[str], batch: Batch) -> "_Extent":
        timed = np.isfinite(t := clock.values(batch))
        lows, infinite = np.full((len(columns), batch.n_groups), np.inf), np.zeros(len(columns))
        for at, name in enumerate(columns):
            kept = timed & np.isfinite(values := batch.values(name))
            if batch.n_groups == 1:
                lows[at] = values.min(where=kept, initial=np.inf)
            else:
                np.minimum.at(lows[at], batch.codes[kept], values[kept])
            infinite[at] = np.count_nonzero(np.isinf(values))
        first, last = t.min(where=timed, initial=np.inf), t.max(where=timed, initial=-np.inf)
        return cls(float(first), float(last), lows, infinite, int(np.count_nonzero(~timed)))

    def merge(self, other: "_Extent") -> "_Extent":
        return _Extent(
            min(self.first, other.first),
            max(self.last, other.last),
            np.minimum(self.lows, other.lows),
            self.infinite + other.infinite,
            self.untimed + other.untimed,
        )


def _courses(rows: Rows, clock: Clock, names: list[str], extent: _Extent) -> list[Course]:
    """Cut time into short periods that nest in months, and read each series from those."""
    n_series = extent.lows.size
    month_starts = clock.month_starts(extent.first, extent.last)
    if n_series * len(month_starts) > _MOST_CELLS:
        raise LimitError(
            f"{n_series:,} series over {len(month_starts):,} months pass the limit of "
            f"{_MOST_CELLS:,} cells. Take fewer series or years."
        )
    steps = min(max(_ALL_PERIODS // n_series, _FEWEST_PERIODS), _MOST_PERIODS)
    inner = month_starts[(extent.first < month_starts) & (month_starts <= extent.last)]
    starts = np.union1d(np.linspace(extent.first, extent.last, steps + 1), inner)
    months = month_starts.searchsorted(starts, "right") - 1 if len(month_starts) else None
    origins = dict(zip(names, extent.lows, strict=True))
    found = rows.fold(partial(_summarise, clock, starts, origins), [clock.column, *names])
    if vast := [name for name in names if not np.abs(found[name].sums).max() < _LARGEST_SUM]:
        raise LimitError(
            f"{quoted(vast)} or the times are too large to square. Rescale with derive."
        )
    return [
        Course.of(
            name, code, found[name].series(code, starts, low[code], rows.counted), months, n_series
        )
        for code in range(len(rows.groups))
        for name, low in origins.items()
        if np.isfinite(low[code])
    ]


def _summarise(
    clock: Clock, starts: Floats, origins: Mapping[str, Floats], batch: Batch
) -> dict[str, Periods]:
    t = clock.values(batch)
    periods = bin_codes(t, np.append(starts, np.nextafter(starts[-1], np.inf)))
    found = {}
    for name, origin in origins.items():
        usable = np.isfinite(y := batch.values(name)) & (periods >= 0)
        kept = slice(None) if usable.all() else np.flatnonzero(usable)
        weights = None if batch.weights is None else batch.weights[kept]
        codes = batch.codes[kept] if batch.n_groups > 1 else None
        found[name] = Periods.of(t[kept], y[kept], weights, codes, periods[kept], starts, origin)
    return found


def _readings(clock: Clock, columns: list[str], batch: Batch) -> pl.DataFrame:
    values = np.column_stack([batch.values(name) for name in columns])
    row, column = np.nonzero(np.isfinite(values) & np.isfinite(clock.values(batch))[:, None])
    readings = {
        "time": clock.times(batch).gather(row),
        "column": pl.Series(columns).gather(column),
        "value": values[row, column],
    }
    if batch.weights is not None:
        readings["weight"] = batch.weights[row]
    return batch.groups.attach(pl.DataFrame(readings), batch.codes[row])


def _left_out(time: str, names: list[str], extent: _Extent) -> Iterator[Finding]:
    if extent.untimed:
        message = f"Left out {counted(extent.untimed, 'row')} with no time in '{time}'."
        yield Finding("missing_times", "note", message, (time,))
    for name, count in zip(names, extent.infinite, strict=True):
        yield from infinite(name, int(count))
    if empty := [n for n, low in zip(names, extent.lows, strict=True) if np.isinf(low).all()]:
        yield Finding(
            "small_sample", "note", f"There are no readings of {quoted(empty)}.", tuple(empty)
        )
