"""Sentences and findings that several analyses share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ogive.engine.levels import Levels
from ogive.findings import Finding
from ogive.formatting import format_number, format_p_value, pluralize, quoted, titled
from ogive.summaries.kernel import Flags, Floats

MOST_GROUPS_DESCRIBED = 5

_VERDICTS = (
    (0.001, "very strong evidence against that"),
    (0.01, "strong evidence against that"),
    (0.05, "some evidence against that"),
)


def infinite_values(column: str, count: int) -> Iterator[Finding]:
    if count:
        message = f"Left out {pluralize(count, 'row')} where '{column}' is infinite, as if missing."
        yield Finding("infinite", "warning", message, (column,))


def missing_labels(columns: Sequence[str], count: float, unit: str = "row") -> Iterator[Finding]:
    if count:
        message = f"Left out {pluralize(count, unit)} with no label in {_any_of(columns)}."
        yield Finding("missing_labels", "note", message, tuple(columns))


def missing_values(columns: Sequence[str], count: float) -> Iterator[Finding]:
    if count > 0:
        message = f"Left out {pluralize(count, 'row')} with no value in {_any_of(columns)}."
        yield Finding("missing", "note", message, tuple(columns))


def _any_of(columns: Sequence[str]) -> str:
    return " or ".join(f"'{name}'" for name in columns)


def in_group(groups: Levels, code: int) -> str:
    """' in 'a'', or nothing when there are no groups."""
    return f" in '{groups.name(code)}'" if groups.labels.width else ""


def after_group(groups: Levels, code: int, line: str) -> str:
    """'a: ' and the line, or the line alone when there are no groups."""
    return f"{groups.name(code)}: {line}" if groups.labels.width else line


def lowest_to_highest(
    groups: Levels, values: Floats, written: Callable[[float], str] = format_number
) -> str:
    """'from 1.2 ('a') to 3.4 ('c')'."""
    ends = values.argsort(kind="stable")[[0, -1]].tolist()
    low, high = (f"{written(values[code])} ('{groups.name(code)}')" for code in ends)
    return f"from {low} to {high}"


def in_groups(groups: Levels, which: Flags, example: int | None = None) -> str:
    """' in 'a' and 'b'', or nothing when there are no groups. Of many, it names `example`."""
    codes = np.flatnonzero(which).tolist()
    if not groups.labels.width:
        return ""
    if len(codes) > 3:
        name = groups.name(codes[0] if example is None else example)
        return f" in {len(codes):,} of the {len(groups):,} groups (such as '{name}')"
    return f" in {quoted(map(groups.name, codes))}"


def in_groups_with_extreme(
    groups: Levels, which: Flags, values: Floats, sizes: Floats, what: str
) -> str:
    """`in_groups`, and the value and name of the group where `sizes` is largest."""
    at = int(np.where(which, sizes, -np.inf).argmax())
    own = f" in '{groups.name(at)}'" if np.count_nonzero(which) > 1 else ""
    return f"{in_groups(groups, which, at)} ({what} {format_number(values[at], 3)}{own})"


def described_groups(groups: Levels, defined: Flags) -> Iterator[tuple[int, str]]:
    """The groups that get a sentence each, with the words that say which is meant."""
    if len(groups) <= MOST_GROUPS_DESCRIBED:
        for code in np.flatnonzero(defined).tolist():
            yield code, in_group(groups, code)


def count_significant(groups: Levels, p_values: Floats, null: str) -> Iterator[str]:
    """One sentence for tests in more groups than can each have their own."""
    if len(groups) > MOST_GROUPS_DESCRIBED:
        tested = int(np.isfinite(p_values).sum())
        yield (
            f"p is below .05 in {(p_values < 0.05).sum():,} of {pluralize(tested, 'group')}. If "
            f"{null} in every group, about {format_number(tested / 20, 2)} would be, by chance."
        )


def describe_p_value(p: float, null: str, bounded: Any = False) -> str:
    """What a p-value, or an upper bound on one, says. `null` completes "If ..."."""
    share = "under 0.1%"
    if p >= 0.001:
        share = f"{'at most ' if bounded else ''}{format_number(100 * p, 2 if p < 0.99 else 3)}%"
    value = format_p_value(p, bounded)
    quiet = "no clear evidence against that, which does not show that it is true"
    verdict = next((words for limit, words in _VERDICTS if p < limit), quiet)
    return f"If {null}, {share} of samples would depart at least this far ({value}): {verdict}."


def title_with_values(what: str, by: Sequence[str], n: Floats) -> str:
    return titled(what, by, pluralize(n.sum(), "value"))
