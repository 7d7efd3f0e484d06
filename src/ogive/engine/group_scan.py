"""The first pass over a table: which rows count, their groups, and whether weights are valid."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ogive.engine.batch import RowCodes, to_floats
from ogive.engine.levels import Levels, ValueCounts
from ogive.engine.passes import fold_table
from ogive.errors import DataError, LimitError
from ogive.formatting import quoted
from ogive.summaries.kernel import Flags, Floats
from ogive.table.columns import pick
from ogive.table.memory import budget
from ogive.table.table import Stream, Table

_PART_ROWS = 2**20
_MOST_COUNTED = 2.0**62  # A count of observations must fit a 64-bit integer.
_BUDGET_PER_ROW = 300  # A remembered row takes up to 5 bytes, for each of a report's groupings.
_taken: WeakKeyDictionary[Table, dict[object, "GroupIndex"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class RowFilter:
    """Which rows count, and for how much."""

    weight: str | None = None
    counted: bool = False
    conditions: tuple[pl.Expr, ...] = ()
    inputs: tuple[str, ...] = ()

    def narrowed(self, conditions: Sequence[pl.Expr], inputs: Sequence[str]) -> Self:
        return replace(
            self, conditions=(*self.conditions, *conditions), inputs=(*self.inputs, *inputs)
        )

    def keeps(self, frame: pl.DataFrame, start: int = 0) -> Flags | None:
        """Which rows count, or None if all do."""
        kept = None
        if self.weight is not None and not _all_positive(frame.get_column(self.weight)):
            kept = to_floats(frame.get_column(self.weight)) > 0
        if self.conditions:
            test = reduce(operator.and_, self.conditions).fill_null(False)
            met = frame.select(test).to_series().to_numpy()
            kept = met if kept is None else kept & met
        return None if kept is None or kept.all() else kept


def _all_positive(weights: pl.Series) -> bool:
    values = weights.to_numpy() if weights.dtype == pl.Int64 else to_floats(weights)
    return bool(values.min(initial=1) > 0)  # A missing one makes this NaN.


def _faults(weights: Floats, whole: bool) -> tuple[int, tuple[int, float] | None]:
    """How many weights are missing, and the row and value of the first that is impossible."""
    invalid = (weights < 0) | (weights == np.inf)
    if whole:
        invalid |= weights > np.floor(weights)
    first = (int(invalid.argmax()), float(weights[invalid.argmax()])) if invalid.any() else None
    return int(np.count_nonzero(np.isnan(weights))), first


@dataclass(frozen=True)
class GroupScan:
    """A mergeable summary. `heights` has each piece's rows before any are left out."""

    heights: tuple[int, ...]
    tally: ValueCounts | None
    rows: int
    weight: float
    missing_weights: int = 0
    first_invalid: tuple[int, float] | None = None
    kept: tuple[Flags | None, ...] = ()
    """Which rows of each piece count. This and their codes are forgotten past `most_remembered`."""
    most_remembered: float = 0
    most_groups: float = np.inf

    def __post_init__(self) -> None:
        """Stops the pass as soon as the groups are too many."""
        if self.tally:
            _check_groups(self.tally.parts[0], self.most_groups)

    @classmethod
    def of(
        cls,
        selection: RowFilter,
        by: list[str],
        most_remembered: float,
        most_groups: float,
        frame: pl.DataFrame,
    ) -> Self:
        missing = 0
        first_invalid = None
        weights = None
        kept = selection.keeps(frame)
        rows = frame.height if kept is None else int(np.count_nonzero(kept))
        weight = float(rows)
        if selection.weight is not None:
            column = frame.get_column(selection.weight)
            given = to_floats(column)
            weights = given if kept is None else given[kept]
            with np.errstate(over="ignore"):
                weight = float(weights.sum())
            whole = selection.counted and not column.dtype.is_integer()
            if whole or kept is not None or weight == np.inf:
                missing, first_invalid = _faults(given, whole)
        remember = frame.height <= most_remembered > 0
        tally = ValueCounts.of(pick(frame, by), weights, kept, remember) if by else None
        return cls(
            (frame.height,),
            tally,
            rows,
            weight,
            missing,
            first_invalid,
            (kept,) * remember,
            most_remembered,
            most_groups,
        )

    def merge(self, other: Self) -> Self:
        first_invalid = self.first_invalid
        if first_invalid is None and other.first_invalid:
            first_invalid = other.first_invalid[0] + sum(self.heights), other.first_invalid[1]
        heights = self.heights + other.heights
        remember = sum(heights) <= self.most_remembered
        tally = self.tally.merge(other.tally) if self.tally and other.tally else None
        return type(self)(
            heights,
            tally if remember or tally is None else replace(tally, coded=()),
            self.rows + other.rows,
            self.weight + other.weight,
            self.missing_weights + other.missing_weights,
            first_invalid,
            self.kept + other.kept if remember else (),
            self.most_remembered,
            self.most_groups,
        )

    def check(self, selection: RowFilter) -> None:
        if self.first_invalid is None:
            if selection.counted and self.weight > _MOST_COUNTED:
                raise LimitError(
                    f"The counts in '{selection.weight}' add up to {self.weight:.3g}, and past "
                    f"{_MOST_COUNTED:.3g} they cannot be counted. Pass them as weights."
                )
            return
        row, value = self.first_invalid
        found = f"'{selection.weight}' is {value:g} in row {row + 1:,}"
        if 0 < value < np.inf:
            raise DataError(
                f"{found}, and counts are whole numbers. For relative sizes use weights."
            )
        kind = "counts" if selection.counted else "weights"
        raise DataError(
            f"{found}, and {kind} must be finite and not negative. Correct or drop that row."
        )

    def roll(self) -> "GroupIndex":
        codes = kept = None
        if self.tally is None:
            groups = Levels(pl.DataFrame(), np.array([self.rows]), np.array([self.weight]))
        else:
            groups = self.tally.levels()
            coded = list(filter(None, self.tally.coded))
            if len(coded) == len(self.heights):
                codes = RowCodes(
                    [(part.codes, groups.codes_of_list(part.labels)) for part in coded]
                )
        if self.kept and self.rows < sum(self.heights):
            parts = zip(self.kept, self.heights, strict=True)
            kept = np.concatenate([np.ones(n, bool) if part is None else part for part, n in parts])
        return GroupIndex(self.heights, groups, self.rows, self.missing_weights, codes, kept)


@dataclass(frozen=True)
class GroupIndex:
    """What a census found. If there is room, it remembers what it learnt of each row."""

    heights: tuple[int, ...]
    groups: Levels
    size: int
    missing_weights: int
    codes: RowCodes | None
    kept: Flags | None

    def keeps(self, selection: RowFilter) -> Callable[[pl.DataFrame, int], Flags | None] | None:
        if (kept := self.kept) is not None:
            return lambda frame, start: kept[start : start + frame.height]
        return None if self.size == sum(self.heights) else selection.keeps


def scan_groups(
    table: Table, selection: RowFilter, by: Sequence[str], columns: list[str], most_groups: float
) -> GroupIndex:
    """One pass over the columns that decide groups and weights, shared by a table's analyses."""
    content = table.content
    if isinstance(content, pl.DataFrame) and not columns:
        return GroupScan((content.height,), None, content.height, float(content.height)).roll()
    known = {} if selection.conditions else _taken.setdefault(table, {})
    key = tuple(by), selection.weight, selection.counted
    if key not in known:
        most = np.inf
        if isinstance(content, Stream):
            most = budget(table.memory) / _BUDGET_PER_ROW if table.client is None else 0
        scan = fold_table(
            table,
            lambda frame, _: GroupScan.of(selection, list(by), most, most_groups, frame),
            columns,
            _PART_ROWS,
        )
        scan.check(selection)
        known[key] = scan.roll()
    _check_groups(known[key].groups, most_groups)
    return known[key]


def _check_groups(groups: Levels, most: float) -> None:
    if len(groups) > most:
        raise LimitError(
            f"The labels of {quoted(groups.labels.columns)} form more than {most:,.0f} groups, too "
            "many for this analysis within the memory budget. Use coarser groups, or raise memory."
        )
