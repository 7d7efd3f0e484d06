"""The distinct labels of one or more columns, and the codes that stand for them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.engine.repeats import Repeats
from ogive.errors import ColumnError
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.runs import count_codes, look_up_codes
from ogive.table.names import unused

_TINY = 1000  # Below this many rows a dict is quicker than starting a query.
_MOST_GROUPED = 1_000_000
_SMALL = 20_000  # Below this many rows Polars is as quick as the kernels, and needs no compiling.


@dataclass(frozen=True)
class Tally:
    """A mergeable summary: the rows and weight of each combination of labels."""

    names: tuple[str, ...]
    parts: tuple[pl.DataFrame, ...]
    coded: tuple[Repeats | None, ...] = ()
    """With `remember`, how each batch was coded, so that its labels need not be read again."""

    @classmethod
    def of(
        cls, labels: pl.DataFrame, weights: Floats | None = None, remember: bool = False
    ) -> Self:
        keys, repeats = _keys(labels), None
        integers = _dense_integers(keys) if keys.height > _SMALL else None
        if integers is not None:
            values, lowest, span = integers
            rows = count_codes(values, lowest, span)
            weight = rows if weights is None else _sums(values, lowest, weights)
            part = _from_counts(keys.dtypes[0], lowest, rows, weight)
        elif keys.height > _SMALL and (repeats := Repeats.of(keys)):
            size = repeats.labels.height
            rows = count_codes(repeats.codes, 0, size)
            weight = rows if weights is None else np.bincount(repeats.codes, weights, size)
            part = repeats.labels.with_columns(rows=rows, weight=weight * 1.0).filter(rows > 0)
            part = part.group_by(keys.columns).sum()
        elif weights is None:
            part = keys.group_by(keys.columns).agg(rows=pl.len().cast(pl.Int64))
            part = part.with_columns(weight=pl.col("rows").cast(pl.Float64))
        else:
            weighted = keys.with_columns(weight=weights).group_by(keys.columns)
            part = weighted.agg(rows=pl.len().cast(pl.Int64), weight=pl.col("weight").sum())
        return cls(tuple(labels.columns), (part,), (repeats,) if remember else ())

    def merge(self, other: Self) -> Self:
        merged = type(self)(self.names, self.parts + other.parts, self.coded + other.coded)
        # Regrouping only when the backlog outgrows the first part keeps the total work linear.
        if sum(part.height for part in merged.parts[1:]) > max(merged.parts[0].height, 500_000):
            return type(self)(self.names, (merged._combined(),), merged.coded)
        return merged

    def _combined(self) -> pl.DataFrame:
        if len(self.parts) == 1:
            return self.parts[0]
        rows, keys = pl.concat(self.parts), self.parts[0].columns[:-2]
        if rows.height > _SMALL and (integers := _dense_integers(rows.select(keys))):
            sums = (_sums(*integers[:2], rows[name].to_numpy()) for name in ("rows", "weight"))
            return _from_counts(rows.dtypes[0], integers[1], *sums)
        if (shares := -(-rows.height // _MOST_GROUPED)) <= 1:
            return rows.group_by(keys).sum()
        # A hash table takes several times the room of its rows, so group a share at a time.
        share = pl.concat(
            (part.select(keys).hash_rows() % shares).cast(pl.UInt16) for part in self.parts
        )
        return pl.concat(rows.filter(share == at).group_by(keys).sum() for at in range(shares))

    def levels(self) -> "Levels":
        combined = self._combined()
        names = combined.columns[:-2]
        if pl.Categorical in combined.dtypes:
            combined = combined.with_columns(pl.col(pl.Categorical).cast(pl.String))
        combined = combined.sort(names, nulls_last=True)
        labels = pl.DataFrame(
            [combined[key].alias(name) for key, name in zip(names, self.names, strict=True)]
        )
        return Levels(labels, combined["rows"].to_numpy(), combined["weight"].to_numpy())


@dataclass(frozen=True)
class Levels:
    """Sorted label combinations, missing ones last. A level's code is its position."""

    labels: pl.DataFrame
    rows: Integers
    weight: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, which: Flags) -> "Levels":
        return Levels(self.labels.filter(which), self.rows[which], self.weight[which])

    def codes(self, frame: pl.DataFrame) -> Codes:
        """Each row's code, or -1 for labels that are not among the levels."""
        if not self.labels.width:
            return np.zeros(frame.height, np.int32)
        keys = _keys(pl.DataFrame([frame.get_column(name) for name in self.labels.columns]))
        key = keys.to_series()
        if self._lookup and key.dtype == self.labels.dtypes[0] and not key.has_nulls():
            codes = np.empty(frame.height, np.int32)
            look_up_codes(key.to_numpy(), *self._lookup, codes)
            return codes
        if keys.height > _SMALL and (repeats := Repeats.of(keys)):
            return self.recode(repeats)
        return self._match(keys)

    def recode(self, repeats: Repeats) -> Codes:
        """Turn a batch's own codes into ours, in place."""
        look_up_codes(repeats.codes, 0, self._match(repeats.labels), repeats.codes)
        return repeats.codes

    def _match(self, keys: pl.DataFrame) -> Codes:
        key = keys.to_series()
        if max(keys.height, len(self)) <= _TINY and self._is_plain(keys):
            rows = zip(*(column.to_list() for column in keys), strict=True)
            return np.array([self._positions.get(row, -1) for row in rows], np.int32)
        if self._enum is not None:
            found = key.cast(self._enum, strict=False).to_physical().cast(pl.Int32).fill_null(-1)
            if self.labels.to_series().has_nulls():
                found = found.set(key.is_null(), len(self) - 1)
            return found.to_numpy()
        known = _keys(self.labels)
        keys = keys.cast(known.schema, strict=False)
        known = known.with_columns(code=np.arange(len(self), dtype=np.int32))
        joined = keys.join(known, keys.columns, "left", nulls_equal=True, maintain_order="left")
        return joined["code"].fill_null(-1).to_numpy()

    @cached_property
    def _lookup(self) -> tuple[int, Codes] | None:
        integers = _dense_integers(self.labels) if self.rows.sum() > _SMALL else None
        if integers is None:
            return None
        values, lowest, span = integers
        table = np.full(span, -1, np.int32)
        table[values.astype(np.int64) - lowest] = np.arange(len(self))
        return lowest, table

    def _is_plain(self, keys: pl.DataFrame) -> bool:
        """Whether the labels compare in Python as they do in Polars."""
        dtypes = keys.dtypes
        return dtypes == self.labels.dtypes and not any(each.is_temporal() for each in dtypes)

    @cached_property
    def _positions(self) -> dict[tuple[Any, ...], int]:
        return {row: code for code, row in enumerate(self.labels.rows())}

    @cached_property
    def _enum(self) -> pl.Enum | None:
        if self.labels.dtypes != [pl.String] or len(self) > _SMALL:
            return None
        return pl.Enum(_keys(self.labels).to_series().drop_nulls())

    def attach(self, frame: pl.DataFrame, codes: NDArray[Any] | None = None) -> pl.DataFrame:
        """Put the labels in front of a result that has a row per level, or a row per code.

        A label column whose name the result uses gets `_group` added.
        """
        if not self.labels.width:
            return frame
        labels = self.labels
        if codes is not None:
            labels = labels[pl.Series(np.asarray(codes, np.uint32))]
        taken = [*frame.columns, *labels.columns]
        names = {name: unused(name, taken, "_group") for name in labels.columns if name in frame}
        return (labels.rename(names) if names else labels).hstack(frame)

    def name(self, code: int) -> str:
        """A level as a reader would write it."""
        labels = self.labels.row(int(code)) if self.labels.width else ("all",)
        return ", ".join("(missing)" if label is None else str(label) for label in labels)


def _sums(values: NDArray[Any], lowest: int, amounts: NDArray[Any]) -> NDArray[Any]:
    return np.bincount(values.astype(np.int64, copy=False) - lowest, amounts)


def _from_counts(
    dtype: pl.DataType, lowest: int, rows: NDArray[Any], weight: NDArray[Any]
) -> pl.DataFrame:
    """A tally from the rows and weight of every integer from `lowest` up."""
    found = np.flatnonzero(rows)
    key = pl.Series(found + lowest).cast(dtype)
    return pl.DataFrame(
        {"key0": key, "rows": rows[found].astype(np.int64), "weight": weight[found] * 1.0}
    )


def _keys(labels: pl.DataFrame) -> pl.DataFrame:
    """The label columns under fixed names, with NaN as missing."""
    keys = []
    for at, column in enumerate(labels):
        if column.dtype.is_nested() or column.dtype == pl.Object:
            raise ColumnError(f"'{column.name}' holds nested values, which cannot be labels.")
        key = column.alias(f"key{at}")
        keys.append(key.fill_nan(None) if key.dtype.is_float() else key)
    return pl.DataFrame(keys)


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
