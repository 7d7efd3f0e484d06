"""A bounded look at a table: its first rows, which show order, and a sample of the rest."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, SupportsInt

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import to_floats
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Floats, Integers
from ogive.table.columns import take_rows, unnamed
from ogive.table.names import words_of
from ogive.table.periods import period_starts

FIRST_ROWS = 10_000
SAMPLED_ROWS = 10_000
_FIRST_COMPARED = 100
_FEWEST_PERIODS = 8
_PERIOD = re.compile(r"[12]\d{3}.{2,10}$|[A-Za-z]\w{1,8}[ \-][12]\d{3}$")
_BEYOND_CHANCE = 12.0  # Minus the logarithm of a chance.


def can_be_seen(dtype: pl.DataType) -> bool:
    labels = pl.String, pl.Categorical, pl.Enum, pl.Boolean
    return dtype.is_numeric() or isinstance(dtype, (*labels, pl.Date, pl.Datetime))


@dataclass(frozen=True, eq=False)
class SeenColumn:
    """One column's values in some rows, in the table's order."""

    series: pl.Series

    @cached_property
    def name(self) -> str:
        return self.series.name

    @cached_property
    def unnamed(self) -> pl.Series:
        """To compute with, since Polars takes some names for patterns."""
        return unnamed(self.series)

    def __len__(self) -> int:
        return len(self.series)

    @cached_property
    def is_number(self) -> bool:
        return self.series.dtype.is_numeric()

    @cached_property
    def is_date(self) -> bool:
        return self.series.dtype.is_temporal()

    @cached_property
    def values(self) -> Floats:
        """With NaN for missing. Dates are in days, and labels are their codes."""
        if not (self.is_number or self.is_date):
            return np.where(self.codes < 0, np.nan, self.codes)
        values = to_floats(self.series)
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def codes(self) -> Integers:
        """Each value's position among the sorted levels, or -1 if it is missing."""
        if self.series.dtype.is_float():
            ordered = pl.Series(self.values, nan_to_null=True)
        else:
            ordered = self.unnamed
        ranks = ordered.rank("dense").to_numpy()
        return np.nan_to_num(ranks).astype(np.int64) - 1

    @cached_property
    def sizes(self) -> Integers:
        """The rows of each level."""
        return np.bincount(self.codes + 1, minlength=1)[1:]

    @cached_property
    def n(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def n_levels(self) -> int:
        return len(self.sizes)

    @cached_property
    def first_rows(self) -> Integers:
        """Where each level first occurs."""
        first = np.zeros(self.n_levels + 1, np.int64)
        first[self.codes[::-1]] = np.arange(len(self))[::-1]
        return first[:-1]

    @cached_property
    def levels(self) -> Floats:
        return self.values[self.first_rows]

    @cached_property
    def labels(self) -> list[Any]:
        """Each level, as the table holds it."""
        return self.unnamed.gather(self.first_rows).to_list()

    def level(self, code: SupportsInt) -> Any:
        """The value that has this code, as the table holds it."""
        return self.series[int(self.first_rows[int(code)])]

    @cached_property
    def ranks(self) -> Floats:
        """Mid-ranks as shares, from 0 to 1, with NaN for missing."""
        middles = (self.sizes.cumsum() - self.sizes / 2) / max(self.n, 1)
        return np.append(middles, np.nan)[self.codes]

    def classes(self, count: float) -> Integers:
        """Codes of so many classes of like size, in order, with -1 for missing."""
        return np.nan_to_num(count * self.ranks, nan=-1).astype(np.int64)

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers."""
        return self.is_number and not (self.values % 1 > 0).any()

    @cached_property
    def is_size(self) -> bool:
        """Whether it is an amount of which a few rows have many times the usual."""
        is_amount = self.is_number and self.n_levels > 10
        return is_amount and bool(0 < 6 * np.nanmedian(self.values) < self.levels[-1])

    @cached_property
    def match_chance(self) -> float:
        """The chance that two rows drawn at random have the same value."""
        return float(((self.sizes / max(self.n, 1)) ** 2).sum())

    @cached_property
    def is_in_runs(self) -> bool:
        """Whether each level's rows stand together."""
        changes = np.count_nonzero(np.diff(self.codes[self.codes >= 0]))
        return bool(changes < 1.05 * self.n_levels)

    @cached_property
    def is_sorted(self) -> bool:
        steps = np.diff(self.codes[self.codes >= 0])
        return bool((steps >= 0).all() or (steps <= 0).all())

    @cached_property
    def is_sorted_in_parts(self) -> bool:
        """Whether it runs one way, but for a few fresh starts, as when sorted within groups."""
        steps = np.diff(self.ranks[self.codes >= 0][:FIRST_ROWS])
        back = min(steps[steps < 0], steps[steps > 0], key=len)
        return bool(len(back) <= max(2, len(steps) / 12) and (np.abs(back) > 0.2).all())

    @cached_property
    def is_evenly_spaced(self) -> bool:
        """Whether most neighbouring levels are a like step apart, as months and weekdays are."""
        steps = np.diff(self.levels)
        return bool(len(steps) and np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) >= 0.7)

    @cached_property
    def _words(self) -> list[str]:
        return words_of(self.name)

    def is_named(self, words: Collection[str]) -> bool:
        """Whether its name ends in one of these words."""
        return self._words[-1] in words

    def has_stem(self, stems: Iterable[str]) -> bool:
        """Whether its name has one of these within it, as 'survtime' has 'time'."""
        return any(stem in self.name.lower() for stem in stems)

    def mentions(self, words: Collection[str]) -> bool:
        return any(word in words for word in self._words)

    @cached_property
    def _repeats(self) -> tuple[Integers, Integers]:
        """The rows whose value came before, and where it first did."""
        rows = np.flatnonzero(self.codes >= 0)
        earlier = self.first_rows[self.codes[rows]]
        return rows[rows != earlier], earlier[rows != earlier]

    def settles(self, others: Sequence["SeenColumn"]) -> list["SeenColumn"]:
        """Those that have one value for each of this column's, beyond chance."""
        rows, earlier = self._repeats
        stride = len(rows) // _FIRST_COMPARED + 1
        some_rows = rows[::stride]
        some_earlier = earlier[::stride]
        return [
            other
            for other in others
            if other is not self
            and 1 < other.n_levels <= self.n_levels
            and -np.log(other.match_chance) * len(rows) > _BEYOND_CHANCE
            and _agrees(other, some_rows, some_earlier, 0)
            and _agrees(other, rows, earlier, _BEYOND_CHANCE)
        ]


def _agrees(column: SeenColumn, rows: Integers, earlier: Integers, least_surprise: float) -> bool:
    own = column.codes[rows]
    before = column.codes[earlier]
    both = (own >= 0) & (before >= 0)
    if (both & (own != before)).any():
        return False
    return bool(-np.log(column.sizes[own[both]] / column.n).sum() >= least_surprise)


def combined(*columns: SeenColumn) -> SeenColumn:
    """A column with a level for each combination, in order of the first and then the rest."""
    if len(columns) == 1:
        return columns[0]
    key = np.zeros(len(columns[0]))
    for column in columns:
        key = key * column.n_levels + np.where(column.codes < 0, np.nan, column.codes)
    return SeenColumn(pl.Series("", key))


def intraclass_correlation(values: Floats, codes: Integers) -> float:
    """How alike the rows of a group are, by one-way analysis of variance: from 0 to 1."""
    kept = np.isfinite(values) & (codes >= 0)
    sizes = np.bincount(codes[kept])
    n = int(sizes.sum())
    groups = np.count_nonzero(sizes)
    if not 1 < groups < n or not (largest := np.abs(values[kept]).max()):
        return 0.0
    centred = values[kept] / largest
    centred -= centred.mean()
    if (total := centred @ centred) < 1e-24:
        return 0.0
    between = (np.bincount(codes[kept], centred) ** 2 / np.maximum(sizes, 1)).sum()
    return float(np.clip(1 - (total - between) / (n - groups) / (total / (n - 1)), 0, 1))


def autocorrelation(values: Floats) -> float:
    """Of each value's rank with that of the row before."""
    ranks = pl.Series(values[np.isfinite(values)]).rank().to_numpy()
    if len(ranks) < 3 or not (spread := ranks.var()):
        return 0.0
    return float(1 - (np.diff(ranks) ** 2).mean() / 2 / spread)


@dataclass(frozen=True)
class Glimpse:
    columns: list[SeenColumn]
    """Those that vary."""
    size: int
    is_whole: bool
    periods: tuple[str, ...] = ()
    """Columns of text or numbers that are seen as the dates that they stand for."""

    @classmethod
    def of(cls, rows: Rows, names: Sequence[str]) -> Self:
        is_whole = rows.size <= FIRST_ROWS + SAMPLED_ROWS
        frame = rows.table.head(rows.size if is_whole else FIRST_ROWS, list(names))
        if names and not is_whole:
            sample = rows.sample(names, SAMPLED_ROWS)
            later = take_rows(sample.frame, np.flatnonzero(sample.row_numbers >= FIRST_ROWS))
            frame = pl.concat([frame, later], rechunk=True)
        dated = {each.name: dates for each in frame if (dates := _as_dates(each)) is not None}
        seen = (SeenColumn(dated.get(each.name, each)) for each in frame)
        varying = [each for each in seen if each.n_levels > 1]
        return cls(varying, frame.height, is_whole, tuple(dated))


def _as_dates(column: pl.Series) -> pl.Series | None:
    """If all its values are periods, such as '1990 Q1' or 19900131, and there are many."""
    if not (column.dtype == pl.String or column.dtype.is_integer()):
        return None
    if not _PERIOD.match(str(next(iter(unnamed(column).drop_nulls().head(1)), ""))):
        return None
    dates = unnamed(column).to_frame("period").select(period_starts(pl.col("period"))).to_series()
    is_read = dates.null_count() == column.null_count() and dates.n_unique() >= _FEWEST_PERIODS
    # Serial numbers such as 200101 to 200112 stay within one year.
    is_long = is_read and (dates.dt.year().n_unique() > 1 or dates.dt.day().n_unique() > 1)
    return dates.alias(column.name) if is_long else None
