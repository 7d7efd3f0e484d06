"""The distinct labels of one or more columns, and the codes that stand for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive import thresholds
from ogive.caching import cached_property
from ogive.engine.factorization import Factorization, comparable
from ogive.errors import ColumnError
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.runs import count_cells, look_up_codes
from ogive.table.columns import as_python, filter_rows, pick, take_rows
from ogive.table.names import unused
from ogive.table.provenance import TruthLabels, all_as_written

_MOST_GROUPED = 1_000_000
_MOST_IN_AN_ENUM = 20_000
_ZEROS = np.zeros(2**20, np.int32)
"""The codes of ungrouped batches, which many passes ask for and few read."""
_ZEROS.setflags(write=False)


@dataclass(frozen=True)
class ValueCounts:
    """A mergeable summary: the rows and weight of each combination of labels."""

    parts: tuple["Levels", ...]
    """Not yet sorted or combined."""
    coded: tuple[Factorization | None, ...] = ()
    """With `remember`, how each batch was coded, so that its labels need not be read again."""
    is_sorted: bool = False

    @classmethod
    def of(
        cls,
        labels: pl.DataFrame,
        weights: Floats | None = None,
        kept: Flags | None = None,
        remember: bool = False,
    ) -> Self:
        """Count the rows that are `kept`, which are the ones that `weights` is for."""
        labels = _cleaned(labels)
        repeats = None
        dense = _dense_integers(labels) if labels.height >= thresholds.LARGE_CALL else None
        if labels.height <= thresholds.FEW_LABELS:
            repeats = Factorization.of_few(labels)
        elif not dense:
            repeats = Factorization.of_many(labels)
        if repeats:
            codes = repeats.codes if kept is None else repeats.codes[kept]
            found, rows, weight = _counted(codes, 0, repeats.labels.height, None, weights)
            all_found = len(found) == repeats.labels.height
            part = Levels(
                repeats.labels if all_found else take_rows(repeats.labels, found), rows, weight
            )
        else:
            part = _grouped(labels if kept is None else filter_rows(labels, kept), None, weights)
        return cls((part,), (repeats,) if remember else (), bool(repeats and repeats.is_sorted))

    def merge(self, other: Self) -> Self:
        parts, coded = self.parts + other.parts, self.coded + other.coded
        # Regrouping only when the backlog outgrows the first part keeps the total work linear.
        if sum(map(len, parts[1:])) > max(len(parts[0]), 500_000):
            parts = (_combined(parts),)
        return type(self)(parts, coded)

    def levels(self) -> "Levels":
        if self.is_sorted:
            return self.parts[0]
        if sum(map(len, self.parts)) <= thresholds.FEW_LABELS:
            labels, rows, weight = _stacked(self.parts)
            few = Factorization.of_few(_cleaned(labels))
            return Levels(few.labels, *_counted(few.codes, 0, few.labels.height, rows, weight)[1:])
        found = _combined(self.parts)
        keys = _keys(found.labels).cast({pl.Categorical: pl.String})
        table = keys.with_columns(rows=found.rows, weight=found.weight)
        return _from_table(table.sort(keys.columns, nulls_last=True), found.labels.columns)


@dataclass(frozen=True)
class Levels:
    """Sorted label combinations, missing ones last. A level's code is its position."""

    labels: pl.DataFrame
    rows: Integers
    weight: Floats
    truth_labels: TruthLabels = field(default_factory=dict)

    def written_as(self, truth_labels: TruthLabels) -> "Levels":
        return replace(self, truth_labels=truth_labels) if truth_labels else self

    @cached_property
    def written(self) -> pl.DataFrame:
        """The labels as a reader knows them, with yes and no in the file's own words."""
        return all_as_written(self.labels, self.truth_labels)

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, which: Flags) -> "Levels":
        labels = filter_rows(self.labels, which)
        return Levels(labels, self.rows[which], self.weight[which], self.truth_labels)

    def codes(self, frame: pl.DataFrame) -> Codes:
        """Each row's code, or -1 for labels that are not among the levels."""
        if not self.labels.width:
            fits = frame.height <= len(_ZEROS)
            return _ZEROS[: frame.height] if fits else np.zeros(frame.height, np.int32)
        labels = _cleaned(pick(frame, self.labels.columns))
        if labels.height >= thresholds.LARGE_CALL:
            key = labels.to_series()
            if self._lookup and key.dtype == self.labels.dtypes[0] and not key.has_nulls():
                return look_up_codes(key.to_numpy(), *self._lookup)
            if repeats := Factorization.of_many(labels):
                return look_up_codes(repeats.codes, 0, self.codes_of_list(repeats.labels))
        return self.codes_of_list(labels)

    def codes_of_list(self, labels: pl.DataFrame) -> Codes:
        """`codes` for labels that do not repeat much."""
        if labels is self.labels:
            return np.arange(len(self), dtype=np.int32)
        if max(labels.height, len(self)) <= thresholds.FEW_LABELS:
            labels = _cleaned(labels)
            if labels.dtypes == self.labels.dtypes:
                found = map(self._positions.get, comparable(labels), repeat(-1))
                return np.fromiter(found, np.int32, labels.height)
        keys = _keys(labels)
        if self._enum is not None:
            key = keys.to_series()
            codes = key.cast(self._enum, strict=False).to_physical().cast(pl.Int32).fill_null(-1)
            if self.labels.to_series().has_nulls():
                codes = codes.set(key.is_null(), len(self) - 1)
            return codes.to_numpy()
        known = _keys(self.labels)
        keys = keys.cast(known.schema, strict=False)
        known = known.with_columns(code=np.arange(len(self), dtype=np.int32))
        joined = keys.join(known, keys.columns, "left", nulls_equal=True, maintain_order="left")
        return joined["code"].fill_null(-1).to_numpy()

    @cached_property
    def _lookup(self) -> tuple[int, Codes] | None:
        if (integers := _dense_integers(self.labels)) is None:
            return None
        values, lowest, span = integers
        table = np.full(span, -1, np.int32)
        table[values.astype(np.int64) - lowest] = np.arange(len(self))
        return lowest, table

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return dict(zip(comparable(self.labels), range(len(self)), strict=True))

    @cached_property
    def _enum(self) -> pl.Enum | None:
        if self.labels.dtypes != [pl.String] or len(self) > _MOST_IN_AN_ENUM:
            return None
        return pl.Enum(_keys(self.labels).to_series().drop_nulls())

    def attach(self, frame: pl.DataFrame, codes: NDArray[Any] | None = None) -> pl.DataFrame:
        """Put the labels in front of a result that has a row per level, or a row per code.

        A label column whose name the result uses gets `_group` added.
        """
        if not self.labels.width:
            return frame
        labels = self.labels if codes is None else take_rows(self.labels, codes)
        own = frame.columns
        if clashes := [name for name in labels.columns if name in own]:
            used = [*own, *labels.columns]
            labels = labels.rename({name: unused(name, used, "_group") for name in clashes})
        return labels.hstack(frame)

    def largest(self, most: int) -> tuple[list[int], str]:
        """The codes of the groups that a chart has room for, and words for its title if some go."""
        codes = np.sort(np.argsort(-self.weight, kind="stable")[:most]).tolist()
        return codes, f" (largest {most} of {len(self):,} groups)" if len(self) > most else ""

    def name(self, code: int) -> str:
        """A level as a reader would write it."""
        labels = [as_python(column.slice(int(code), 1))[0] for column in self.written] or ["all"]
        return ", ".join("(missing)" if label is None else str(label) for label in labels)


def _cleaned(labels: pl.DataFrame) -> pl.DataFrame:
    """With NaN as missing, and a short list of categories as text, which is how they sort."""
    changed = {}
    for name, dtype in zip(labels.columns, labels.dtypes, strict=True):
        if dtype.is_nested() or dtype == pl.Object:
            raise ColumnError(f"'{name}' holds nested values, which cannot be labels.")
        if dtype.is_float() and np.isnan(float(labels[name].sum())):
            changed[name] = labels[name].alias("").fill_nan(None).alias(name)
        elif isinstance(dtype, pl.Categorical) and labels.height <= thresholds.FEW_LABELS:
            changed[name] = labels[name].cast(pl.String)
    return pl.DataFrame([changed.get(c.name, c) for c in labels]) if changed else labels


def _keys(labels: pl.DataFrame) -> pl.DataFrame:
    """The label columns under names that are safe in a query."""
    return pl.DataFrame([column.alias(f"key{at}") for at, column in enumerate(labels)])


def _counted(
    codes: NDArray[Any], lowest: int, span: int, rows: Integers | None, weights: Floats | None
) -> tuple[Integers, Integers, Floats]:
    """The codes that occur, from 0, with their rows and weight. An entry may be many `rows`."""
    counts, sums = count_cells(codes, weights, span, lowest)
    if rows is not None:
        counts = count_cells(codes, rows.astype(np.float64), span, lowest)[1].astype(np.int64)
    (found,) = counts.nonzero()
    return found, counts[found], sums[found]


def _grouped(labels: pl.DataFrame, rows: Integers | None, weights: Floats | None) -> Levels:
    """Each combination of labels once, in no order."""
    if labels.height >= thresholds.LARGE_CALL and (integers := _dense_integers(labels)):
        found, rows, weights = _counted(*integers, rows, weights)
        values = pl.Series(labels.columns[0], found + integers[1]).cast(labels.dtypes[0])
        return Levels(values.to_frame(), rows, weights)
    keys = _keys(labels)
    given = {"rows": rows, "weight": weights}
    sums = {name: pl.len() if each is None else pl.sum(name) for name, each in given.items()}
    table = keys.hstack([pl.Series(name, each) for name, each in given.items() if each is not None])
    return _from_table(table.group_by(keys.columns).agg(**sums), labels.columns)


def _from_table(table: pl.DataFrame, names: list[str]) -> Levels:
    *keys, rows, weight = table.get_columns()
    labels = pl.DataFrame([key.alias(name) for key, name in zip(keys, names, strict=True)])
    return Levels(labels, rows.cast(pl.Int64).to_numpy(), weight.cast(pl.Float64).to_numpy())


def _stacked(parts: Sequence[Levels]) -> tuple[pl.DataFrame, Integers, Floats]:
    labels = [part.labels for part in parts]
    if any(each.dtypes != labels[0].dtypes for each in labels):
        labels = [each.cast({pl.Categorical: pl.String}) for each in labels]
    rows, weights = zip(*((part.rows, part.weight) for part in parts), strict=True)
    return pl.concat(labels), np.concatenate(rows), np.concatenate(weights)


def _combined(parts: Sequence[Levels]) -> Levels:
    if len(parts) == 1:
        return parts[0]
    labels, rows, weights = _stacked(parts)
    if (shares := -(-labels.height // _MOST_GROUPED)) <= 1 or _dense_integers(labels):
        return _grouped(labels, rows, weights)
    # A hash table takes several times the room of its rows, so group a share at a time.
    share = (_keys(labels).hash_rows() % shares).cast(pl.UInt16).to_numpy()
    each_share = (Levels(labels, rows, weights).subset(share == at) for at in range(shares))
    return Levels(*_stacked([_grouped(one.labels, one.rows, one.weight) for one in each_share]))


def _dense_integers(keys: pl.DataFrame) -> tuple[NDArray[Any], int, int] | None:
    """A lone integer column with its lowest value and span, if a table of that span is cheap."""
    if keys.width != 1 or keys.height == 0:
        return None
    key = keys.to_series()
    if not key.dtype.is_integer() or key.dtype in (pl.Int128, pl.UInt128) or key.has_nulls():
        return None
    values = key.to_numpy()
    lowest, highest = int(values.min()), int(values.max())
    if highest - lowest > max(4 * len(key), 2**20) or max(-lowest, highest) >= 2**62:
        return None
    return values, lowest, highest - lowest + 1


def enclosing(coarse: Levels, fine: Levels) -> Codes:
    """The coarse level that each fine level belongs to."""
    return coarse.codes(fine.labels) if coarse.labels.width else np.zeros(len(fine), np.int32)
