"""Long pandas frames. Their numbers are shared for nothing, but text is copied, so it waits."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ogive import thresholds
from ogive.table.columns import frame_from_columns
from ogive.table.frames import from_columns, pandas_columns
from ogive.table.pieces import Stream


@dataclass(frozen=True)
class _Slice:
    ready: pl.DataFrame
    text: Mapping[str, Any]
    converted: dict[str, pl.Series] = field(default_factory=dict)

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        for name in (self.text.keys() & columns) - self.converted.keys():
            self.converted[name] = from_columns([(name, self.text[name])])[name].cast(pl.String)
        found = [
            self.converted[name] if name in self.text else self.ready[name] for name in columns
        ]
        return frame_from_columns(found, self.ready.height)

    def head(self, rows: int) -> "_Slice":
        return self.part(0, rows)

    def part(self, start: int, rows: int) -> "_Slice":
        text = {name: column.iloc[start : start + rows] for name, column in self.text.items()}
        return _Slice(self.ready.slice(start, rows), text)


def from_long_pandas(frame: Any) -> pl.DataFrame | Stream:
    infer_dtype = sys.modules["pandas"].api.types.infer_dtype
    columns = pandas_columns(frame)
    text = {name: column for name, column in columns if infer_dtype(column) == "string"}
    blank = pl.Series(dtype=pl.Null).extend_constant(None, len(frame))
    ready = from_columns((name, blank if name in text else column) for name, column in columns)
    if not text:
        return ready
    schema = {**ready.schema, **dict.fromkeys(text, pl.String())}
    whole = _Slice(ready, text)
    return Stream(
        schema,
        [
            whole.part(at, thresholds.LONG_FRAME)
            for at in range(0, len(frame), thresholds.LONG_FRAME)
        ],
    )
