"""The first look at a table: which rows count, their groups, and whether weights are valid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from ogive.engine.batch import RowCodes, to_floats
from ogive.engine.levels import Levels, Tally
from ogive.engine.passes import parts_of, runner
from ogive.engine.workers import in_parallel
from ogive.errors import DataError
from ogive.table.columns import col, pick
from ogive.table.table import Table

_PART_ROWS = 2**20
_taken: WeakKeyDictionary[Table, dict[object, "Roll"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Selection:
    """Which rows count, and for how much."""

    weight: str | None = None
    counted: bool = False
    conditions: tuple[pl.Expr, ...] = ()
    inputs: tuple[str, ...] = ()

    def narrowed(self, conditions: Sequence[pl.Expr], inputs: Sequence[str]) -> Self:
        return replace(
            self, conditions=(*self.conditions, *conditions), inputs=(*self.inputs, *inputs)
        )

    def keeps(self) -> pl.Expr:
        tests = list(self.conditions)
        if self.weight is not None:
            tests.append(col(self.weight).cast(pl.Float64).fill_nan(None) > 0)
        return pl.all_horizontal(tests).fill_null(False)


@dataclass(frozen=True)
class Census:
    """A mergeable summary. `heights` has each piece's rows before any are left out."""

    heights: tuple[int, ...]
    tally: Tally | None
    rows: int
    weight: float
    missing_weights: int = 0
    first_invalid: tuple[int, float] | None = None

    @classmethod
    def of(cls, selection: Selection, by: list[str], in_memory: bool, frame: pl.DataFrame) -> Self:
        height, missing, first_invalid = frame.height, 0, None
        filtered = bool(selection.conditions)
        if selection.weight is not None:
            weights = to_floats(frame.get_column(selection.weight))
            missing = int(np.count_nonzero(np.isnan(weights)))
            invalid = (weights < 0) | (weights == np.inf)
            if selection.counted:
                invalid |= weights > np.floor(weights)
            if invalid.any():
                first_invalid = int(invalid.argmax()), float(weights[invalid.argmax()])
            filtered |= not (weights > 0).all()
        if filtered:
            frame = frame.filter(selection.keeps())
        kept = None if selection.weight is None else to_floats(frame.get_column(selection.weight))
        tally = Tally.of(pick(frame, by), kept, in_memory and not filtered) if by else None
        weight = float(frame.height if kept is None else kept.sum())
        return cls((height,), tally, frame.height, weight, missing, first_invalid)

    def merge(self, other: Self) -> Self:
        first_invalid = self.first_invalid
        if first_invalid is None and other.first_invalid:
            first_invalid = other.first_invalid[0] + sum(self.heights), other.first_invalid[1]
        return type(self)(
            self.heights + other.heights,
            self.tally.merge(other.tally) if self.tally and other.tally else None,
            self.rows + other.rows,
            self.weight + other.weight,
            self.missing_weights + other.missing_weights,
            first_invalid,
        )

    def check(self, selection: Selection) -> None:
        if self.first_invalid is None:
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

    def roll(self) -> "Roll":
        if self.tally is None:
            whole = Levels(pl.DataFrame(), np.array([self.rows]), np.array([self.weight]))
            return Roll(self.heights, whole, self.missing_weights)
        groups, coded = self.tally.levels(), list(filter(None, self.tally.coded))
        if len(coded) < len(self.heights):
            return Roll(self.heights, groups, self.missing_weights)
        codes = RowCodes(list(in_parallel(groups.recode, coded)))
        return Roll(self.heights, groups, self.missing_weights, codes)


@dataclass(frozen=True)
class Roll:
    """What a census found."""

    heights: tuple[int, ...]
    groups: Levels
    missing_weights: int
    codes: RowCodes | None = None
    """Every row's group, where counting the groups has already found it."""

    @cached_property
    def keeps_all(self) -> bool:
        return int(self.groups.rows.sum()) == sum(self.heights)


def take_census(table: Table, selection: Selection, by: Sequence[str], columns: list[str]) -> Roll:
    """One pass over the columns that decide groups and weights, shared by a table's analyses."""
    in_memory = isinstance(table.content, pl.DataFrame)
    if isinstance(table.content, pl.DataFrame) and not columns:
        height = table.content.height
        return Census((height,), None, height, float(height)).roll()
    known = {} if selection.conditions else _taken.setdefault(table, {})
    key = tuple(by), selection.weight, selection.counted
    if key not in known:
        census = runner(table).fold(
            lambda frame, _: Census.of(selection, list(by), in_memory, frame),
            columns,
            parts_of(table, _PART_ROWS),
        )
        census.check(selection)
        known[key] = census.roll()
    return known[key]
