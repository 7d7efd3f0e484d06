"""Sentences and findings that several analyses share."""

from collections.abc import Iterator, Sequence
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
    """`within`, and the value of the group where `sizes` is largest, beside that group's name."""
    at = int(np.where(which, sizes, -np.inf).argmax())
    own = f" in '{groups.name(at)}'" if np.count_nonzero(which) > 1 else ""
    return f"{in_groups(groups, which, at)} ({what} {format_number(values[at], 3)}{own})"


def described_groups(groups: Levels, defined: Flags) -> Iterator[tuple[int, str]]:
    """The groups that get a sentence each, with the words that say which is meant."""
    if len(groups) <= MOST_GROUPS_DESCRIBED:
        for code in np.flatnonzero(defined).tolist():
            yield code, f" in '{groups.name(code)}'" if groups.labels.width else ""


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
