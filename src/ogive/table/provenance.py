"""What a result must say about the rows that it came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from ogive.table.columns import unnamed

TruthLabels = Mapping[str, tuple[str, str]]
"""How each yes/no column wrote no and yes."""


@dataclass(frozen=True)
class Provenance:
    paths: tuple[Path, ...] = ()
    """The input files, which saving will not overwrite."""
    stated: Mapping[str, Any] = field(default_factory=dict)
    """The filters, derived columns and units, which lead the result's conventions."""
    truth_labels: TruthLabels = field(default_factory=dict)

    def also_naming(self, column: str, holders: Iterable[str]) -> "Provenance":
        """For a result whose own columns `holders` hold the labels of this one."""
        if column not in self.truth_labels:
            return self
        more = dict.fromkeys(holders, self.truth_labels[column])
        return replace(self, truth_labels={**self.truth_labels, **more})


def as_written(column: pl.Series, truth_labels: TruthLabels) -> pl.Series:
    """A yes/no column in its file's own words, in the same order. Any other as it is."""
    if column.dtype != pl.Boolean or column.name not in truth_labels:
        return column
    words = pl.Series(truth_labels[column.name], dtype=pl.Enum(truth_labels[column.name]))
    return words.gather(unnamed(column).cast(pl.UInt32)).alias(column.name)


def all_as_written(frame: pl.DataFrame, truth_labels: TruthLabels) -> pl.DataFrame:
    if truth_labels.keys().isdisjoint(frame.columns):
        return frame
    return pl.DataFrame([as_written(column, truth_labels) for column in frame])
