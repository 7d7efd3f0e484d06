"""Checks what was asked, and settles which rows, features and classes the model is fitted on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.engine.levels import Levels, ValueCounts
from ogive.engine.rows import Rows
from ogive.engine.sizing import require_products
from ogive.errors import ColumnError, DataError, LimitError, OptionError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.modelling.usable import FITTED_ON, full_enough, left_out
from ogive.results.privacy import refuse_private
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.table.columns import pick, unnamed
from ogive.table.names import Names

Priors = Mapping[Any, float] | Sequence[float] | Literal["equal"] | None

MOST_CLASSES = 250
_FEW_CLASSES = 10
_SIZABLE_CLASS = 5


@dataclass(frozen=True)
class TrainingRows:
    """Complete rows, grouped into cells: each class of the first `by` group, then of the next."""

    rows: Rows
    target: str
    features: list[str]
    findings: list[Finding]

    @classmethod
    def of(cls, whole: Rows, by: Names, target: str, columns: Names) -> Self:
        target = whole.table.column(target)
        groups = whole.table.resolve(by)
        if target in groups:
            raise OptionError(f"'{target}' cannot be both the target and a column of by.")
        refuse_private(whole.table, [target], "Derive the classes from it")
        every = whole.grouped([*groups, target])
        if columns is not None and target in whole.table.resolve(columns):
            raise OptionError(f"'{target}' cannot be both the target and a feature.")
        features = every.numbers(columns)
        require_products(every, len(features), 150, "A discriminant")
        rows = every.complete([*every.by, *features])
        findings = [*whole.findings]
        if columns is None:
            findings += _not_measurements(every, features)
            if rows.size < whole.size:
                features, skipped = _usable_features(every, features)
                rows = every.complete([*every.by, *features])
                findings += skipped
        findings += left_out(whole, rows.size, [*rows.by, *features])
        if not features:
            raise ColumnError(f"There is no number column to tell the classes of '{target}' by.")
        sample = cls(rows, target, features, findings)
        if rows.size < whole.size:
            findings += _lost_classes(whole.levels([target]), sample.classes)
        sample._check_classes()
        return sample

    @cached_property
    def classes(self) -> Levels:
        cells = self.rows.groups
        if len(self.rows.by) == 1:
            return cells
        return (
            ValueCounts.of(pick(cells.labels, [self.target]))
            .levels()
            .written_as(cells.truth_labels)
        )

    @cached_property
    def groups(self) -> Levels:
        """`rows` counts each group's cells."""
        if len(self.rows.by) == 1:
            return Levels(pl.DataFrame(), np.array([len(self.rows.groups)]), np.ones(1))
        cells = self.rows.groups
        groups = ValueCounts.of(pick(cells.labels, list(self.rows.by[:-1]))).levels()
        return groups.written_as(cells.truth_labels)

    def cells(self, group: int) -> slice:
        return slice(*self._first_cells[group : group + 2])

    @cached_property
    def _first_cells(self) -> list[int]:
        return [0, *self.groups.rows.cumsum().tolist()]

    def members(self, group: int) -> Codes:
        """The classes that a group has."""
        return self._class_of_cell[self.cells(group)]

    @cached_property
    def _class_of_cell(self) -> Codes:
        cells = self.rows.groups.labels
        return self.classes.codes_of_list(pick(cells, [self.target]) if cells.width > 1 else cells)

    def _check_classes(self) -> None:
        count = len(self.classes)
        labels = self.classes.labels.to_series()
        if count == 1:
            raise DataError(
                f"'{self.target}' has the one class '{self.classes.name(0)}' among the complete "
                "rows, and it takes two to tell apart."
            )
        if count <= _FEW_CLASSES:
            return
        measured = labels.dtype.is_numeric() and self.rows.table.kind(self.target) == "continuous"
        n = self.rows.groups.weight.sum() if self.rows.counted else self.rows.size
        found = f"'{self.target}' has {count:,} different values in {pluralize(n, 'row')}"
        if measured and count > min(n / 3, MOST_CLASSES):
            raise ColumnError(f"{found}: a measurement, not classes. Use regress to predict it.")
        if count > MOST_CLASSES:
            raise LimitError(
                f"{found}, and there can be at most {MOST_CLASSES} classes. Merge some, or leave "
                "some out with where."
            )

    def priors(self, given: Priors) -> Floats | None:
        """A positive number for each class, or None to use the classes' shares."""
        if given is None:
            return None
        names = [self.classes.name(at) for at in range(len(self.classes))]
        if isinstance(given, str):
            if given != "equal":
                raise OptionError(f"priors must be 'equal' or a number per class; got '{given}'.")
            return np.ones(len(names))
        values: Any = given
        if isinstance(given, Mapping):
            labels = self.classes.labels.to_series()
            written = {str(k): v for k, v in given.items()}
            values = [given.get(a, written.get(b)) for a, b in zip(labels, names, strict=True)]
            values += [None] if len(given) > len(names) else []
        values = list(values) if np.ndim(values) == 1 else []
        if len(values) != len(names) or not all(
            isinstance(v, Real) and 0 < float(v) < np.inf for v in values
        ):
            raise OptionError(
                f"priors needs one positive number for each of the classes {quoted(names, 12)}, "
                f"in that order or by name; got {given!r}."
            )
        return np.array(values, np.float64)


def _not_measurements(rows: Rows, features: list[str]) -> Iterator[Finding]:
    if skipped := [name for name in rows.unused_columns() if name not in features]:
        message = f"Did not use {quoted(skipped)}: only measurements are features."
        yield Finding("skipped", "note", message, tuple(skipped))


def _usable_features(every: Rows, features: list[str]) -> tuple[list[str], list[Finding]]:
    """Those that `regress` would keep, less any that would cost a class most of its rows."""
    labelled = every.complete(every.by).grouped(every.by[-1])
    if not labelled.size or len(labelled.groups) > MOST_CLASSES:
        return features, []
    features, findings = full_enough(labelled, features)
    gaps = labelled.fold(partial(_gaps_by_class, features), features)
    sizes = labelled.groups.rows
    costly = (gaps > (1 - FITTED_ON) * sizes) & (sizes >= _SIZABLE_CLASS)
    gappy = [features[at] for at in np.flatnonzero(costly.any(axis=1))]
    if len(gappy) in (0, len(features)):
        return features, findings
    classes = quoted(map(labelled.groups.name, np.flatnonzero(costly.any(axis=0)).tolist()))
    message = (
        f"Left {quoted(gappy)} out of the predictors, as mostly missing in {classes}. Name a "
        "column in the model to use it."
    )
    findings.append(Finding("mostly_missing", "note", message, tuple(gappy)))
    return [name for name in features if name not in gappy], findings


def _gaps_by_class(features: list[str], batch: Batch) -> Integers:
    gappy = (batch.codes[~np.isfinite(batch.values(name))] for name in features)
    counts = [np.bincount(codes, minlength=batch.n_groups) for codes in gappy]
    return np.array(counts, np.int64).reshape(len(features), batch.n_groups)


def _lost_classes(every: Levels, kept: Levels) -> Iterator[Finding]:
    labels = every.labels.to_series()
    lost = unnamed(labels).filter(pl.Series(kept.codes(every.labels) < 0)).drop_nulls()
    if len(lost):
        message = f"The model cannot predict {quoted(lost)}: no row of theirs is complete."
        yield Finding("lost_class", "warning", message, (labels.name,))
