"""How often an event occurs with each other label."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.levels import Levels, ValueCounts
from ogive.engine.rows import Rows
from ogive.engine.tabulation import MOST_CELLS, tabulate
from ogive.errors import ColumnError, DataError, LimitError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.modelling.event_labels import chosen_label, usual_event
from ogive.results.privacy import refuse_private
from ogive.results.wording import missing_labels, missing_values
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.runs import sum_by
from ogive.table.columns import pick, take_rows, unnamed


class EventTable(NamedTuple):
    """The combinations of labels that occur, with none missing, and the label of the event."""

    cells: Levels
    label: Any
    written: str | None
    """The label as it prints. Events that were counted out of trials have none."""
    findings: list[Finding]

    @classmethod
    def of(cls, rows: Rows, outcomes: list[str], others: list[str], success: Any) -> Self:
        names = [*others, *outcomes]
        cells = tabulate(rows.grouped(None), names, partial(_check_size, names)).occurring()
        cells, findings = _labelled(rows, cells, cells.weight if rows.counted else cells.rows)
        seen = [_margin(cells, [name]).labels.to_series().to_list() for name in outcomes]
        if len({isinstance(each[0], str) for each in seen}) > 1:
            raise ColumnError(f"{quoted(outcomes)} must use the same labels.")
        every = list(dict.fromkeys(label for each in seen for label in each))
        if len(outcomes) > 1 and rows.table.schema[outcomes[0]] != pl.Enum:
            every.sort()
        if success is None:
            _check_two_labels(rows, cells, outcomes, every)
            label = usual_event(every)
        else:
            label = chosen_label(rows, outcomes[0], every, success)
        words = rows.table.truth_labels.get(outcomes[0])
        return cls(cells, label, words[label] if words else str(label), findings)

    @classmethod
    def of_trials(cls, rows: Rows, column: str, others: list[str], trials: str) -> Self:
        """From rows that each have a number of events and a number of trials."""
        numbers = rows.number(column), rows.number(trials)
        grouped = rows.grouped(others)
        events, failures, missing, faults = grouped.fold(partial(_sum_trials, *numbers), numbers)
        if faults:
            raise DataError(
                f"'{column}' and '{trials}' must be whole numbers, with the events from 0 to the "
                f"number of trials, and in {pluralize(faults, 'row')} they are not."
            )
        groups = grouped.groups
        twice = np.tile(np.arange(len(groups)), 2)
        happened = pl.Series(column, np.repeat([True, False], len(groups)))
        labels = take_rows(groups.labels, twice).hstack([happened])
        cells = Levels(labels, groups.rows[twice], np.concatenate([events, failures]))
        cells = cells.subset(cells.weight > 0)
        cells, findings = _labelled(rows, cells, cells.weight, "trial")
        findings += missing_values([column, trials], missing)
        return cls(cells, True, None, findings)

    def margin(self, columns: Sequence[str]) -> Levels:
        return _margin(self.cells, columns)

    def happened(self, column: str) -> Flags:
        """The cells in which this column has the event."""
        return np.array([label == self.label for label in self.cells.labels[column]], bool)


def _margin(cells: Levels, columns: Sequence[str]) -> Levels:
    found = ValueCounts.of(pick(cells.labels, list(columns)), cells.weight).levels()
    return found.written_as(cells.truth_labels)


def _labelled(
    rows: Rows, cells: Levels, sizes: Any, unit: str = "row"
) -> tuple[Levels, list[Finding]]:
    """The cells that have every label, and a finding that counts the rest."""
    labelled = np.ones(len(cells), bool)
    for labels in cells.labels:
        labelled &= unnamed(labels).is_not_null().to_numpy()
    if not labelled.any():
        raise DataError(f"No {unit} has a label in {quoted(cells.labels.columns)}.")
    gaps = [labels.name for labels in cells.labels if labels.has_nulls()]
    findings = list(missing_labels(gaps, sizes[~labelled].sum(), unit))
    return cells.subset(labelled).written_as(rows.table.truth_labels), findings


@np.errstate(invalid="ignore")
def _sum_trials(column: str, trials: str, batch: Batch) -> tuple[Floats, Floats, int, int]:
    """Each group's events and failures, the rows that lack a number, and the impossible ones."""
    events = batch.values(column)
    total = batch.values(trials)
    known = ~np.isnan(events) & ~np.isnan(total)
    possible = (events >= 0) & (events <= total) & (events % 1 == 0) & (total % 1 == 0)
    codes = batch.codes[possible]
    return (
        sum_by(codes, events[possible], batch.n_groups),
        sum_by(codes, (total - events)[possible], batch.n_groups),
        int(np.count_nonzero(~known)),
        int(np.count_nonzero(known & ~possible)),
    )


def _check_two_labels(rows: Rows, cells: Levels, columns: list[str], labels: list[Any]) -> None:
    """Refuse an outcome whose event cannot be told without `success`."""
    are_numbers = rows.table.schema[columns[0]].is_numeric()
    if are_numbers and rows.by and not {*labels} <= {0, 1}:
        has_one_each = len(_margin(cells, [*rows.by, *columns])) == len(_margin(cells, rows.by))
        if has_one_each or len(labels) > 2:
            by = rows.by[0] if len(rows.by) == 1 else list(rows.by)
            trials = rows.selection.weight or "the column of trials"
            raise ColumnError(
                f"'{columns[0]}' holds numbers other than 0 and 1. If they count events, name the "
                f"trials: proportions(data, {columns[0]!r}, by={by!r}, trials={trials!r}). If "
                "they are labels, name the event in success."
            )
    refuse_private(rows.table, columns, "Name the event in success")
    if len(labels) > 2:
        raise ColumnError(
            f"There are {len(labels):,} labels in {quoted(columns)} ({quoted(labels)}). Name the "
            "event in success, or derive a column of yes and no."
        )


def _check_size(names: list[str], shape: Sequence[int]) -> None:
    if math.prod(shape) > MOST_CELLS:
        raise LimitError(
            f"The labels of {quoted(names)} make over {MOST_CELLS:,} cells. Derive coarser labels "
            "first."
        )
