"""A column of dates or numbers as a time axis: its units, its months and how it is written."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ogive.engine.batch import Batch, to_floats
from ogive.engine.rows import Rows
from ogive.errors import ColumnError, DataError
from ogive.formatting import format_number
from ogive.summaries.kernel import Floats
from ogive.table.columns import as_python, unnamed

DAYS_PER_YEAR = 365.25
_MICROSECONDS = 86_400e6
_MOST_YEARS = 1000
_YEARS = (1000, 2500)
_UNITS = {"year": DAYS_PER_YEAR, "day": 1, "hour": 1 / 24, "minute": 1 / 1440, "second": 1 / 86400}
_ISO_DATE = r"^\d{4}-\d\d(-\d\d)?$"


@dataclass(frozen=True)
class TimeAxis:
    """Dates are counted in days. Numbers are counted as they are, and may be years."""

    column: str
    dtype: pl.DataType
    year: float | None = None
    """The length of a year on this axis, if it has years."""

    @classmethod
    def of(cls, rows: Rows, column: str) -> "TimeAxis":
        dtype = rows.table.schema[column]
        if dtype in (pl.Date, pl.Datetime):
            return cls(column, dtype, DAYS_PER_YEAR)
        if dtype.is_numeric():
            return cls(column, dtype)
        if dtype != pl.String:
            raise ColumnError(f"'{column}' holds {dtype} values, and dates or numbers are needed.")
        days = unnamed(rows.table.head(1000).get_column(column)).str.contains(_ISO_DATE).all()
        return cls(column, pl.Date() if days else pl.Datetime("us"), DAYS_PER_YEAR)

    def spanning(self, first: float, last: float) -> "TimeAxis":
        """The same, with numbers that look like years taken as years."""
        years = not self.dated and _YEARS[0] <= first and last <= _YEARS[1]
        return TimeAxis(self.column, self.dtype, 1.0) if years else self

    @property
    def dated(self) -> bool:
        return self.dtype.is_temporal()

    @property
    def unit(self) -> str:
        return "year" if self.year else f"unit of {self.column}"

    def times(self, batch: Batch) -> pl.Series:
        column = unnamed(batch.frame.get_column(self.column))
        return self._parsed(column) if column.dtype == pl.String else column

    def values(self, batch: Batch) -> Floats:
        return to_floats(self.times(batch))

    def _parsed(self, text: pl.Series) -> pl.Series:
        """Only year-first text is read, since 01/02/2020 has two meanings."""
        full = text.str.replace(r"^(\d{4}-\d\d)$", "${1}-01").str.replace(" ", "T", literal=True)
        full = full.str.replace(r"^([\d-]{10})$", "${1}T00:00").str.replace(r"(T..:..)$", "${1}:00")
        times = full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
        if len(unread := text.filter(times.is_null()).drop_nulls()):
            raise DataError(
                f"'{self.column}' holds text ('{unread[0][:40]}'), and times are needed. "
                "Write dates like 2020-01-31."
            )
        return times.cast(self.dtype)

    def typed(self, values: Floats) -> pl.Series:
        """Points of the axis in the column's own type."""
        if not self.dated:
            return pl.Series(values, nan_to_null=True).cast(self.dtype, strict=False)
        ticks = pl.Series(np.rint(values * _MICROSECONDS), nan_to_null=True).cast(pl.Int64)
        return ticks.cast(pl.Datetime("us", getattr(self.dtype, "time_zone", None))).cast(
            self.dtype
        )

    def month_starts(self, first: float, last: float) -> Floats:
        """Those of whole years that cover both times; none if the axis has no years."""
        if not self.year or last - first > _MOST_YEARS * self.year:
            return np.empty(0)
        if not self.dated:
            # Months written as decimal years are rounded: February may be 1990.08.
            return np.arange(12 * np.floor(first), 12 * last + 2) / 12 - 0.01
        # A time zone moves neither end by more than a day.
        years = np.floor([first - 1, last + 1]).astype(np.int64).astype("M8[D]").astype("M8[Y]")
        days = np.arange(years[0], years[1] + np.timedelta64(1, "Y"), dtype="M8[M]").astype("M8[D]")
        if not (zone := getattr(self.dtype, "time_zone", None)):
            return days.astype(np.float64)
        starts = pl.Series(days.astype("M8[us]"))
        local = starts.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        later = starts.dt.offset_by("1h").dt.replace_time_zone(zone, ambiguous="earliest")
        return to_floats(local.fill_null(later))

    def drawn(self, values: Floats) -> Floats:
        """Dates as a chart takes them: milliseconds on the column's own clock."""
        if not getattr(self.dtype, "time_zone", None):
            return np.rint(values * 86_400e3) if self.dated else values
        return to_floats(self.typed(values).dt.replace_time_zone(None)) * 86_400e3

    def moment(self, value: float) -> str:
        if not self.dated:
            return f"{value:.10g}"
        (written,) = as_python(self.typed(np.array([value + 1e-9])))
        return str(written)[:19].removesuffix(" 00:00:00")

    def length(self, interval: float) -> str:
        """'14 days', '2.5 years'."""
        if not self.year:
            return format_number(interval, 3)
        days = interval * (DAYS_PER_YEAR / self.year)
        unit = next((name for name, size in _UNITS.items() if days >= 0.999 * size), "second")
        amount = format_number(days / _UNITS[unit], 3)
        return f"{amount} {unit}{'s' if amount != '1' else ''}"
