"""Readings on a true time axis, with their spacing, trend and seasons."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.caching import cached_property
from ogive.descriptive.time_axis import TimeAxis
from ogive.descriptive.time_series import TimeSeriesSummary, course_findings
from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.errors import DataError, LimitError, OptionError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted, titled
from ogive.plots import time_charts
from ogive.plots.spec import MOST_POINTS, PALETTE, Chart
from ogive.results import apa
from ogive.results.document import Section
from ogive.results.result import Result, result
from ogive.results.style import Style
from ogive.results.wording import infinite_values
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.periods import Periods, Series
from ogive.table.columns import frame_from_columns, take_rows
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.table.table import Stream, Table
from ogive.validation import checked

MOST_SERIES = 10_000
_MOST_PERIODS = 2000
_FEWEST_PERIODS = 100
_ALL_PERIODS = 400_000
_WIDEST_RANGE = 1e70
_MOST_CELLS = 3_000_000
_MOST_COLUMNS_DRAWN = 20
_BYTES_TO_SORT = 100  # For each reading.


@result
class Timeline(Result):
    """`.table` has each reading as `time column value`, by group, column and time."""

    _content: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Empty: the readings and `trends` are each laid out on first use."""
    _courses: TimeSeriesSummary
    _rows: Rows
    columns: list[str]

    @cached_property
    def table(self) -> pl.DataFrame:
        clock = self._courses.clock
        rows = self._rows
        if isinstance(rows.table.content, Stream):
            frame = rows.map(attrgetter("frame"), [clock.column, *self.columns]).to_polars()
            whole = Batch(frame, rows.groups, rows.selection.weight)
        else:
            whole = rows.hold([clock.column, *self.columns], "The readings")
        return _sorted_readings(clock, self.columns, whole)

    def exported(self) -> pl.DataFrame | Table:
        """Readings too many to hold are written in the order of the input."""
        clock = self._courses.clock
        rows = self._rows
        if rows.bytes_of([], _BYTES_TO_SORT) * len(self.columns) <= rows.room:
            return self.table
        return rows.map(partial(_readings, clock, self.columns), [clock.column, *self.columns])

    @cached_property
    def trends(self) -> pl.DataFrame:
        """`column n first last spacing gaps trend ci_low ci_high p_value seasonal_range ...`."""
        return self._courses.table()

    @cached_property
    def seasons(self) -> pl.DataFrame:
        """`column month n mean effect`. The effect is the month's height above the trend."""
        return self._courses.seasons()

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """`column after before length`: the readings on either side of each gap."""
        return self._courses.gaps()

    def sentences(self) -> list[str]:
        """Clear trends are findings, so this speaks for the series that were tested in vain."""
        tested = ~np.isnan(self._courses.trends.p_value)
        if not (level := np.count_nonzero(tested & ~self._courses.trending)):
            return []
        if len(tested) == 1:
            return [f"'{self._courses.columns[0]}' shows no clear trend."]
        return [f"There is no clear trend in {level:,} of the {tested.sum():,} series tested."]

    @property
    def apa(self) -> str:
        """A line for each trend that was tested: 'b = 1.20, 95% CI [0.80, 1.60], p < .001'."""
        courses = self._courses
        groups = self._rows.groups
        figures = self.trends[:, groups.labels.width :].select(
            "trend", "ci_low", "ci_high", "p_value"
        )
        lines = []
        for at, (trend, low, high, p) in enumerate(figures.iter_rows()):
            if None in (trend, low, high, p):
                continue
            names = [groups.name(courses.codes[at])] if groups.labels.width else []
            start = f"{', '.join([*names, courses.columns[at]])}: " if figures.height > 1 else ""
            slope = f"b = {apa.number(trend)} per {courses.clock.unit}"
            lines.append(f"{start}{slope}, {apa.interval(low, high, 0.95)}, {apa.p_value(p)}")
        return "\n".join(lines) or super().apa

    def sections(self) -> list[Section]:
        shown = [Section("", self.trends, ["column"], level=0.95)]
        p_values = self._courses.seasons_p_value
        if len(p_values) == 1 and not np.isnan(p_values[0]):
            shown.append(Section("Seasons", self.seasons, ["month"]))
        return shown

    def extras(self) -> dict[str, Any]:
        return {"trends": self.trends, "seasons": self.seasons, "gaps": self.gaps}

    def charts(self) -> list[Chart]:
        drawn = list(dict.fromkeys(self._courses.columns))[:_MOST_COLUMNS_DRAWN]
        most = max(MOST_POINTS // min(len(drawn), 4), 1)
        return [chart for column in drawn for chart in self.charts_of(column, most)]

    def charts_of(self, column: str, most_points: int) -> Iterator[Chart]:
        courses = self._courses
        groups = self._rows.groups
        clock = self._courses.clock
        codes, cut = groups.largest(len(PALETTE))
        among = np.flatnonzero(np.isin(courses.codes, codes)).tolist()
        if not (drawn := [at for at in among if courses.columns[at] == column]):
            return
        grouping = ", ".join(groups.labels.columns) or None

        def stacked(part: Callable[[int], pl.DataFrame]) -> pl.DataFrame:
            return pl.concat(
                part(at).with_columns(group=pl.lit(groups.name(courses.codes[at]))) for at in drawn
            )

        points = stacked(partial(courses.points, most=most_points // len(drawn)))
        lines = stacked(courses.trend_line)
        spec = time_charts.readings(points, lines, clock.column, column, grouping, clock.dated)
        yield Chart(
            column + cut, spec, f"{column} over {clock.column}. Lines break at gaps.", "timeline"
        )
        if not np.isnan(courses.seasons_p_value[drawn]).all():
            spec = time_charts.seasons(stacked(courses.profile), grouping)
            yield Chart(
                f"{column}, by month{cut}", spec, f"{column} by month, less its trend.", "seasons"
            )


@checked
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

    Returns:
        A result whose `.table` has `time column value`. Its other members are `.trends`,
        `.seasons`, `.gaps`.

    >>> wells = {"year": [2001, 2002, 2004, 2010], "level": [9.0, 8.5, 7.5, 4.5]}
    >>> round(timeline(wells, "year").trends["trend"].item(), 6)
    -0.5
    """
    rows = Rows.of(data, by, weights, counts).about(columns, time)
    clock = TimeAxis.of(rows, rows.table.column(time))
    names = [name for name in rows.numbers(columns) if name != clock.column]
    if not names:
        raise OptionError(f"There is no number column to follow over '{clock.column}'.")
    if len(names) * len(rows.groups) > MOST_SERIES:
        raise LimitError(
            f"{pluralize(len(names), 'column')} in {pluralize(len(rows.groups), 'group')} pass the "
            f"limit of {MOST_SERIES:,} series. Name fewer columns, or use coarser groups."
        )
    extent = rows.fold(partial(_Extent.of, clock, names), [clock.column, *names])
    if not extent.readings.any():
        raise DataError(f"No row has both a time in '{clock.column}' and a finite reading.")
    clock = clock.spanning(extent.first, extent.last)
    series, months = _series(rows, clock, names, extent)
    courses = TimeSeriesSummary.of(clock, rows.groups, rows.counted, names, series, months)
    subject = names[0] if len(names) == 1 else pluralize(len(names), "column")
    stated = {"trend": f"per {clock.unit}", "interval": "95%, allowing for autocorrelation"}
    return Timeline(
        title=titled(f"Timeline of {subject}", rows.by, pluralize(series.n.sum(), "reading")),
        findings=(
            *rows.findings,
            *_left_out(clock.column, names, extent),
            *course_findings(courses),
        ),
        conventions=rows.conventions | stated | {"spacing": "days" if clock.dated else None},
        style=Style.of(rows.table),
        provenance=rows.table.provenance,
        _methods=(
            "Linear trends were fitted by least squares, with a level for each month where there "
            "were seasons. Their 95% CIs and tests take the errors as an autoregression."
        ),
        _courses=courses,
        _rows=rows,
        columns=names,
    )


@dataclass(frozen=True)
class _Extent:
    """A mergeable summary: the span of time, and each column's usable and infinite readings."""

    first: float
    last: float
    readings: Integers
    infinite: Integers
    untimed: int

    @classmethod
    def of(cls, clock: TimeAxis, columns: list[str], batch: Batch) -> "_Extent":
        timed = np.isfinite(t := clock.values(batch))
        t = t if timed.all() else t[timed]
        readings, infinite = np.zeros((2, len(columns)), np.int64)
        for at, values in enumerate(map(batch.values, columns)):
            readings[at] = np.count_nonzero(timed & np.isfinite(values))
            infinite[at] = np.count_nonzero(np.isinf(values)) if readings[at] < len(batch) else 0
        first = t.min(initial=np.inf)
        last = t.max(initial=-np.inf)
        return cls(float(first), float(last), readings, infinite, len(batch) - len(t))

    def merge(self, other: "_Extent") -> "_Extent":
        return _Extent(
            min(self.first, other.first),
            max(self.last, other.last),
            self.readings + other.readings,
            self.infinite + other.infinite,
            self.untimed + other.untimed,
        )


def _series(
    rows: Rows, clock: TimeAxis, names: list[str], extent: _Extent
) -> tuple[Series, Integers]:
    """Summarise every series over short periods that nest in months, and give those months."""
    first = extent.first
    last = extent.last
    n_series = len(names) * len(rows.groups)
    if last - first > _WIDEST_RANGE:
        raise _too_large([clock.column])
    month_starts = clock.month_starts(first, last)
    if n_series * len(month_starts) > _MOST_CELLS:
        raise LimitError(
            f"{n_series:,} series over {len(month_starts):,} months pass the limit of "
            f"{_MOST_CELLS:,} cells. Take fewer series or years."
        )
    steps = min(max(_ALL_PERIODS // n_series, _FEWEST_PERIODS), _MOST_PERIODS)
    inner = month_starts[(first < month_starts) & (month_starts <= last)]
    starts = np.sort(np.append(np.linspace(first, last, steps + 1), inner), kind="stable")
    found = rows.fold(
        partial(_summarise, clock, names, starts),
        [clock.column, *names],
        batch_rows=max(thresholds.BATCH_ROWS, 2 * len(rows.groups) * len(starts)),
    )
    series = found.series(len(starts), rows.counted)
    if len(vast := series.ids[series.high > series.low + _WIDEST_RANGE]):
        raise _too_large(dict.fromkeys(names[at] for at in vast % len(names)))
    months = np.maximum(month_starts.searchsorted(starts, "right") - 1, 0)
    return series, months[series.period]


def _too_large(columns: Iterable[str]) -> LimitError:
    return LimitError(
        f"The values of {quoted(columns)} are too large to square. Rescale with derive."
    )


def _summarise(clock: TimeAxis, columns: list[str], starts: Floats, batch: Batch) -> Periods:
    order = _by_time(clock.times(batch))
    stops = np.array([len(batch)])
    if batch.n_groups > 1:
        by_group = _by_group(batch.codes[order])
        order = by_group if isinstance(order, slice) else order[by_group]
        stops = np.bincount(batch.codes, minlength=batch.n_groups).cumsum()
    values = np.array([batch.values(name)[order] for name in columns])
    weights = None if batch.weights is None else batch.weights[order]
    return Periods.of(clock.values(batch)[order], values, weights, stops, starts)


def _by_time(times: pl.Series) -> Integers | slice:
    """A stable order, which costs nothing where the rows are in it already."""
    if times.is_sorted():
        return slice(None)
    order = times.to_frame("t").select(pl.arg_sort_by("t", maintain_order=True))
    return order.to_series().to_numpy().astype(np.int64)


def _by_group(codes: Codes) -> Integers:
    return codes.astype(np.uint16).argsort(kind="stable")  # For 16 bits NumPy has a radix sort.


def _usable(clock: TimeAxis, columns: list[str], batch: Batch) -> tuple[Floats, Flags]:
    values = np.array([batch.values(name) for name in columns])
    return values, np.isfinite(values) & np.isfinite(clock.values(batch))


def _readings(clock: TimeAxis, columns: list[str], batch: Batch) -> pl.DataFrame:
    values, usable = _usable(clock, columns, batch)
    row, column = usable.T.nonzero()
    return _listed(clock, columns, batch, row, column, values)


def _sorted_readings(clock: TimeAxis, columns: list[str], batch: Batch) -> pl.DataFrame:
    values, usable = _usable(clock, columns, batch)
    by_time = _by_time(clock.times(batch))
    if isinstance(by_time, slice) and len(columns) == batch.n_groups == 1 and usable.all():
        return _as_they_stand(clock, columns[0], batch)
    order = np.arange(len(batch))[by_time]
    kept = [order if each.all() else order[each[order]] for each in usable]
    row = np.concatenate(kept)
    column = np.arange(len(columns)).repeat(list(map(len, kept)))
    if batch.n_groups > 1:
        order = _by_group(batch.codes[row])
        row = row[order]
        column = column[order] if len(columns) > 1 else column
    return _listed(clock, columns, batch, row, column, values)


def _as_they_stand(clock: TimeAxis, column: str, batch: Batch) -> pl.DataFrame:
    """One series that is complete and in order needs no copy."""
    readings = [
        clock.times(batch).alias("time"),
        pl.Series("column", [column]).new_from_index(0, len(batch)),
        pl.Series("value", batch.values(column)),
    ]
    if batch.weights is not None:
        readings.append(pl.Series("weight", batch.weights))
    codes = batch.codes if batch.groups.labels.width else None
    return batch.groups.attach(frame_from_columns(readings), codes)


def _listed(
    clock: TimeAxis,
    columns: list[str],
    batch: Batch,
    row: Integers,
    column: Integers,
    values: Floats,
) -> pl.DataFrame:
    readings = [
        take_rows(clock.times(batch).to_frame("time"), row).to_series(),
        take_rows(pl.Series("column", columns).to_frame(), column).to_series(),
        pl.Series("value", values.take(column * len(batch) + row)),
    ]
    if batch.weights is not None:
        readings.append(pl.Series("weight", batch.weights[row]))
    codes = batch.codes[row] if batch.groups.labels.width else None
    return batch.groups.attach(frame_from_columns(readings), codes)


def _left_out(time: str, names: list[str], extent: _Extent) -> Iterator[Finding]:
    if extent.untimed:
        message = f"Left out {pluralize(extent.untimed, 'row')} with no time in '{time}'."
        yield Finding("missing_times", "note", message, (time,))
    for name, count in zip(names, extent.infinite, strict=True):
        yield from infinite_values(name, int(count))
    if empty := [name for name, n in zip(names, extent.readings, strict=True) if not n]:
        yield Finding(
            "small_sample", "note", f"There are no readings of {quoted(empty)}.", tuple(empty)
        )
