"""Finds the whole numbers that are not amounts: codes, numberings, and a table's counts.

Their values alone seldom tell, so their names must say it. A declared kind is never overruled.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ogive.engine.batch import to_floats
from ogive.engine.rows import Rows
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.table.kinds import NUMBER_KINDS, Kind
from ogive.table.names import words_of

_FIRST_ROWS = 20_000
_DESIGN_ENDINGS = ("stra", "strata", "stratum", "psu")
_GROUP_ENDINGS = ("class", "type", "code", "group", "category", "status", *_DESIGN_ENDINGS)
_GROUPS = {
    *("id", "label", "kind", "cluster", "segment", "stratum", "arm", "method", "species"),
    *("race", "ethnicity", "sex", "gender", "religion", "marital", "occupation", "industry"),
    *("region", "country", "state", "province", "county", "district", "city", "zone", "site"),
    *("origin", "store", "dept", "department", "brand", "colour", "color", "season", "weekday"),
}
_NUMBERING_ENDINGS = ("num", "number", "code")
_MEASURES = {"of", "year", "month", "week", "day", "hour"}  # 'number of rooms', 'week number'.
_COUNTS = {"n", "count", "counts", "freq", "frequency"}
_AMOUNTS = {*_COUNTS, "num", "number", "nb", "total", "sum", "mean", "avg", "pct", "percent"}
_PREPOSITIONS = {"of", "in", "per", "by", "at", "to", "from", "for", "on", "with"}


def with_roles(rows: Rows, target: str | None) -> tuple[Rows, dict[str, Kind], list[Finding]]:
    """The rows read in that way, the kinds that this declares, and notes that say so."""
    table = rows.table
    numbers = [name for name in rows.unused_columns() if table.kind(name) in NUMBER_KINDS]
    undeclared = [name for name in numbers if name not in table.declared_kinds]
    kinds: dict[str, Kind] = {}
    for name in undeclared:
        if table.kind(name) == "discrete":
            kinds |= {name: "category"} if names_groups(name) else {}
        elif name != target and _is_numbering(rows, name):
            kinds[name] = "identifier"
    notes = list(_codes_note(kinds))
    if kinds:
        rows = replace(rows, table=replace(table, declared_kinds={**table.declared_kinds, **kinds}))
    for name in undeclared:
        if rows.selection.weight is None and name != target and _holds_counts(rows, name):
            rows = Rows.of(rows.table, rows.by, counts=name)
            notes.append(_counts_note(name, rows.groups.weight.sum()))
    return rows, kinds, notes


def _subject(name: str) -> str:
    """The word that says what a name is of: 'type' in 'type of work', and none in 'n_type'."""
    words = list(takewhile(lambda word: word not in _PREPOSITIONS, words_of(name)))
    return words[-1] if words and not _AMOUNTS.intersection(words[:-1]) else ""


def names_groups(name: str) -> bool:
    return _subject(name) in _GROUPS or _subject(name).endswith(_GROUP_ENDINGS)


def names_a_design(name: str) -> bool:
    """Strata and sampling units, which say how a survey was drawn and not what it found."""
    return _subject(name).endswith(_DESIGN_ENDINGS)


def _is_numbering(rows: Rows, name: str) -> bool:
    """A numbering fills its range evenly, where a count such as 'follower_num' thins out."""
    if _MEASURES.intersection(words_of(name)) or not _subject(name).endswith(_NUMBERING_ENDINGS):
        return False
    values = to_floats(rows.table.head(_FIRST_ROWS, [name]).get_column(name))
    values = values[np.isfinite(values)]
    if not values.size or (values % 1).any():
        return False
    low, lower, upper, high = np.quantile(values, [0, 0.25, 0.75, 1])
    return bool(upper - lower >= 0.3 * (high - low) and upper - low >= 0.5 * (high - low))


def _holds_counts(rows: Rows, name: str) -> bool:
    """Whether the table is one of frequencies: these counts, and labels that never all repeat."""
    table = rows.table
    others = [other for other in rows.table.columns if other != name]
    labels = [other for other in others if table.kind(other) != "identifier"]
    if words_of(name)[-1] not in _COUNTS or len(labels) < 2:
        return False
    for other in labels:
        kind = table.kind(other)
        two_valued = kind == "discrete" and len(rows.levels([other])) == 2
        if not (two_valued or kind in ("category", "boolean")):
            return False
    if len(rows.levels(labels)) < rows.size:
        return False
    values = to_floats(rows.levels([name]).labels.to_series())
    return bool(
        np.isfinite(values).all() and not (values % 1).any() and 0 <= values[0] < values[-1]
    )


def _counts_note(name: str, total: float) -> Finding:
    message = (
        f"Took '{name}' as how many cases each row stands for ({total:,.0f} in all), since each is "
        f"another combination of labels. If it is an amount, set kinds={{{name!r}: 'continuous'}}."
    )
    return Finding("taken_as_counts", "note", message, (name,))


def _codes_note(kinds: dict[str, Kind]) -> Iterator[Finding]:
    if kinds:
        message = (
            f"Took the numbers in {quoted(kinds, 8)} as codes, not amounts, going by the "
            f"name{'s' if len(kinds) > 1 else ''}. To compute with one, set "
            f"kinds={{{next(iter(kinds))!r}: 'continuous'}}."
        )
        yield Finding("taken_as_codes", "note", message, tuple(kinds))
