"""What must not reach the new rows: identifiers, free text and groups of very few real rows."""

import numpy as np
import polars as pl

from ogive.engine.columns import effective_sizes
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.errors import ColumnError, DataError
from ogive.formatting import listed, pluralize, quoted
from ogive.synthesis.links import FEWEST_ROWS
from ogive.table.columns import unnamed
from ogive.table.kinds import PRIVATE_KINDS, names_a_key

_WORDS_IN_PROSE = 5
_MOST_KEYED_GROUPS = 4  # So few, as in by='arm_id', are kinds of row and not people.
_FEWEST_EFFECTIVE = 2.1  # Kish's effective number of rows.


def private_columns(real: Rows, names: list[str]) -> list[str]:
    """The identifiers and free text among these columns.

    A kind gives labels the benefit of the doubt. They are copied word for word, so here those that
    only one row has are weighed too, unless the user declared the column's kind.
    """
    table = real.table
    kinds = {name: table.kind(name) for name in names}
    private = {name for name in names if kinds[name] in PRIVATE_KINDS}
    doubtful = [
        name
        for name, kind in kinds.items()
        if name not in table.declared_kinds
        and (kind == "category" or (kind == "discrete" and names_a_key(name)))
    ]
    for name, levels in zip(doubtful, real.levels_of_each([[n] for n in doubtful]), strict=True):
        if _keys(name, levels, name in real.by) or _personal(levels, real.counted):
            private.add(name)
    return [name for name in names if name in private]


def _keys(name: str, levels: Levels, grouping: bool) -> bool:
    """Whether a column is named as a key and looks it: '3SsnPorch', an area, is mostly zero."""
    labels = unnamed(levels.labels.to_series())
    rows = levels.rows[: labels.count()]
    if not names_a_key(name) or len(rows) <= (_MOST_KEYED_GROUPS if grouping else 1):
        return False
    return not labels.dtype.is_numeric() or bool(2 * rows.max() <= rows.sum())


def _personal(levels: Levels, counted: bool) -> bool:
    """Whether the labels that only one row has read as names or prose."""
    labels = unnamed(levels.labels.to_series())
    if labels.dtype.is_numeric():
        return False
    once = pl.Series((levels.weight if counted else levels.rows) == 1)
    lone, repeated = (labels.cast(pl.String).filter(each).drop_nulls() for each in (once, ~once))
    if lone.is_empty():
        return False
    if len(lone) >= FEWEST_ROWS and len(lone) > 2 * len(repeated):
        return True
    longest, usual = (max(each.str.count_matches(r"\S+"), default=0) for each in (lone, repeated))
    return longest >= _WORDS_IN_PROSE and longest > 2 * usual


def refuse_private_groups(real: Rows) -> None:
    if private := private_columns(real, list(real.by)):
        raise ColumnError(
            f"Grouping by {quoted(private)} would put identifiers or free text in the new rows, "
            "and they are never copied. Draw without it or, if it is really a category, say so "
            "with kinds= when reading."
        )


def refuse_dominated_groups(real: Rows) -> None:
    """Weights can make a group of many rows stand for a very few."""
    if not real.weighted:
        return
    groups = real.groups
    if (found := np.flatnonzero(effective_sizes(real) < _FEWEST_EFFECTIVE)).size:
        where = f" in {quoted(map(groups.name, found.tolist()))}" if real.by else ""
        raise DataError(
            f"One or two rows{where} carry most of the weight in '{real.selection.weight}', and "
            "any faithful draw would give them away. Cap the weights, or draw without them."
        )


def refuse_small_groups(real: Rows, width: int) -> None:
    if not real.size:
        raise DataError("The table has no rows to imitate.")
    groups = real.groups
    needed = max(FEWEST_ROWS, width + 1)
    n = groups.weight if real.counted else groups.rows
    if not (small := np.flatnonzero(n < needed)).size:
        return
    found = f"The table has {pluralize(n[0], 'real row')}"
    ways = ["gather more rows"]
    if real.by:
        sizes = listed(
            f"'{groups.name(at)}' has {pluralize(n[at], 'real row')}" for at in small.tolist()
        )
        found = f"In {quoted(real.by)}, {sizes}"
        ways = ["leave such groups out with where", "merge them with others", "draw without by"]
    if n[small].max() >= FEWEST_ROWS:
        ways.append(f"name at most {pluralize(n[small].max() - 1, 'number column')}")
    way_out = " or ".join(filter(None, [", ".join(ways[:-1]), ways[-1]])).capitalize()
    raise DataError(
        f"{found}, and any faithful draw would give them away. It takes at least {FEWEST_ROWS} "
        f"rows, and more rows than number columns (here {width}). {way_out}."
    )
