"""The part that each column plays: a code, a date or a count of cases."""

from dataclasses import replace

from ogive.engine.rows import Rows
from ogive.errors import ExpressionError
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.reporting.brief import written
from ogive.structure.shape import Structure
from ogive.table.kinds import NUMBER_KINDS, Kind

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
