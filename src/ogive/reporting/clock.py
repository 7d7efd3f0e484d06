"""A table's time as one column, and in words."""

from collections.abc import Mapping
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from ogive.formatting import format_number
from ogive.plots.time_charts import MONTHS
from ogive.reporting import phrases
from ogive.reporting.brief import Brief, written
from ogive.structure.glimpse import SeenColumn
from ogive.table.names import unused
from ogive.table.reading import read

_MANY_YEARS = 6


def clock_of(brief: Brief) -> tuple[dict[str, str], str]:
    """What to derive so that one column holds the time, and that column."""
    first, *finer = brief.structure.time
    if not finer:
        return {}, first
    part = brief.sample[finer[0]]
    name = unused("time", brief.table.schema)
    if finer[1:]:
        year, month, day = map(written, brief.structure.time)
        century = "1900 + " if brief.sample[first].levels[-1] < 1000 else ""
        return {name: f"date({century}{year}, {month}, {day})"}, name
    if part.is_number:
        parts = 31 if not brief.structure.is_dated else 4 if part.n_levels <= 4 else 12
        return {name: f"{written(first)} + ({written(finer[0])} - 1) / {parts}"}, name
    # Months in words are taken in the order in which a year has them.
    order = _order_in_a_year(brief.sample[first], part)
    places = ", ".join(f"{each!r}: {at}" for at, each in enumerate(order))
    return {
        name: f"{written(first)} + recode({written(finer[0])}, {{{places}}}) / {len(order)}"
    }, name


def _order_in_a_year(years: SeenColumn, seasons: SeenColumn) -> list[str]:
    labels = seasons.unnamed.cast(pl.String)
    names = labels.drop_nulls().unique(maintain_order=True).to_list()
    months = {month[:3].lower(): at for at, month in enumerate(MONTHS)}
    if all(name[:3].lower() in months for name in names):
        return sorted(names, key=lambda name: months[name[:3].lower()])
    fullest = labels.filter(years.codes == years.sizes.argmax()).drop_nulls()
    return list(dict.fromkeys([*fullest, *names]))


def in_years(brief: Brief) -> tuple[dict[str, str], str]:
    """As `clock_of`, with dates turned into years."""
    derive, clock = clock_of(brief)
    if not has_dates(brief):
        return derive, clock
    name = unused("years", brief.table.schema)
    return derive | {name: f"1970 + ({written(clock)} - '1970-01-01') / 365.25"}, name


def has_dates(brief: Brief) -> bool:
    return brief.sample[str(brief.time)].is_date or len(brief.structure.time) == 3


def times_of(brief: Brief, seen: Mapping[str, SeenColumn]) -> SeenColumn:
    """These rows' times, in years if they are dated."""
    derive, clock = in_years(brief)
    frame = pl.DataFrame([seen[name].series for name in brief.structure.time])
    return SeenColumn(read(frame).derive(**derive).to_polars().get_column(clock))


def moment(brief: Brief, time: float | date, is_exact: bool = False) -> str:
    """A time from `times_of` or a date, as finely as the table's span calls for."""
    if not brief.structure.is_dated:
        return format_number(float(str(time)))
    if not isinstance(time, date):
        if not has_dates(brief):
            return f"{time // 1:.0f}"
        time = datetime(1970, 1, 1) + timedelta(minutes=round((time - 1970) * 365.25 * 1440))
    first = brief.sample[str(brief.time)]
    years = np.ptp(first.levels) / (365.25 if first.is_date else 1)
    if is_exact and first.series.dtype == pl.Datetime:
        zone = " UTC" if getattr(first.series.dtype, "time_zone", None) else ""
        return f"{str(time)[:16]}{zone}"
    return str(time.year) if years >= _MANY_YEARS and not is_exact else str(time)[:10]


def span_of(brief: Brief, first: float | date, last: float | date) -> str:
    ends = moment(brief, first), moment(brief, last)
    span = "between {} and {}" if brief.structure.is_dated else "as that goes from {} to {}"
    return span.format(*ends)


def step_in_time(brief: Brief) -> tuple[float, str]:
    """A handy length of time, and the words for a change in it."""
    if brief.structure.is_dated:
        return 1.0, "a year"
    step = phrases.step_of(brief.sample[str(brief.time)])
    step = 1.0 if 1 < step <= 10 else step
    return step, f"for each {'unit' if step == 1 else phrases.amount(step)} of '{brief.time}'"


def per_time(brief: Brief, slope: float, *, in_logs: bool = False) -> str:
    """'3.2 a year', or '4.1% a year' from a slope in logarithms."""
    step, words = step_in_time(brief)
    if in_logs:
        return f"{phrases.percent(abs(np.expm1(slope * step)))} {words}"
    return f"{phrases.amount(abs(slope) * step)} {words}"
