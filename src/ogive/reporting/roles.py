"""The part that each column plays: a code, a date, a count or a share of trials."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ogive.engine.rows import Rows
from ogive.errors import ExpressionError
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.reporting.brief import Brief, written
from ogive.structure import vocabulary
from ogive.structure.glimpse import SeenColumn
from ogive.structure.shape import Structure
from ogive.table.kinds import NUMBER_KINDS, Kind
from ogive.table.names import unused, words_of

_MOST_ROWS_OF_TRIALS = 5000


def with_roles(
    rows: Rows, target: str | None, structure: Structure
) -> tuple[Rows, dict[str, Kind], list[Finding]]:
    """The rows read as their structure says, the kinds that this declares, and notes on that."""
    table = rows.table
    free = [name for name in rows.unused_columns() if name not in (target, *table.declared_kinds)]
    free = [name for name in free if table.kind(name) in NUMBER_KINDS]
    kinds: dict[str, Kind] = {
        name: "category" if table.kind(name) == "discrete" else "identifier"
        for name in free
        if name in (*structure.codes, *structure.keys)
    }
    notes = []
    if kinds:
        rows = replace(rows, table=replace(table, declared_kinds={**table.declared_kinds, **kinds}))
        message = (
            f"Took the numbers in {quoted(kinds, 8)} as codes, not amounts. To compute with one, "
            f"set kinds={{{next(iter(kinds))!r}: 'continuous'}}."
        )
        notes.append(Finding("taken_as_codes", "note", message, tuple(kinds)))
    if (name := structure.counts) in free and rows.selection.weight is None:
        rows = Rows.of(rows.table, rows.by, counts=name)
        message = (
            f"Took '{name}' as how many cases each row stands for, since each is another "
            f"combination of labels. If it is an amount, set kinds={{{name!r}: 'continuous'}}."
        )
        notes.append(Finding("taken_as_counts", "note", message, (str(name),)))
    return rows, kinds, notes


def with_dates(rows: Rows, structure: Structure) -> tuple[Rows, Structure]:
    """With a clock of periods, such as '1990 Q1', turned into dates."""
    clock = [name for name in structure.periods if name in structure.time]
    if not clock or clock[0] in rows.by:
        return rows, structure
    try:
        table = rows.table.derive(**{clock[0]: f"date({written(clock[0])})"})
    except ExpressionError:
        return rows, Structure(sentence=structure.sentence)  # A later row has something else.
    return Rows.of(table, rows.by, **rows.conventions), structure


def with_rate(brief: Brief) -> tuple[Brief, list[Finding]]:
    """Where one column counts the events among the trials in another, their share is studied."""
    if brief.target or brief.weighting or brief.rows.size > _MOST_ROWS_OF_TRIALS:
        return brief, []
    counts = [name for name in brief.of_kind(*NUMBER_KINDS) if name in brief.candidates]
    neighbours = [
        pair for pair in pairwise(brief.table.columns) if {*pair} <= {*counts} - {*brief.by}
    ]
    named = [name for name in counts if words_of(name)[-1] in vocabulary.SUCCESSES]
    apart = [(a, b) for a in named for b in counts if a != b and not {a, b} & {*brief.by}]
    totals = [each.column for each in brief.structure.derived if each.sources[2:]]
    for events, trials in (*neighbours, *(pair[::-1] for pair in neighbours), *apart):
        if words_of(trials)[-1] not in vocabulary.TRIALS or trials in totals:
            continue
        part, whole = map(SeenColumn, brief.table.head(brief.rows.size, [events, trials]))
        shares = part.values / np.where(whole.values > 0, whole.values, np.nan)
        is_part = part.is_whole and whole.is_whole and ((shares >= 0) & (shares <= 1)).all()
        # Some row has all of its trials or none as events, where a mere smaller count would not.
        if is_part and part.n_levels > 2 and whole.levels[-1] > 4 and (shares % 1 == 0).any():
            return _with_share(brief, events, trials, len(np.unique(shares)))
    return brief, []


def _with_share(
    brief: Brief, events: str, trials: str, distinct: int
) -> tuple[Brief, list[Finding]]:
    name = unused(f"{events} per {trials}", brief.table.schema)
    derived = brief.deriving(name, f"{written(events)} / {written(trials)}", distinct)
    message = f"Took '{events}' as a count out of '{trials}', and studied their ratio, '{name}'."
    return replace(derived, rate=name), [
        Finding("taken_as_rate", "note", message, (events, trials))
    ]
