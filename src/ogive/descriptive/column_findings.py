"""What `describe` notices about a number column."""

import math
from collections.abc import Iterator

import numpy as np

from ogive.engine.levels import Levels
from ogive.engine.needs import Statistics
from ogive.engine.rows import Rows
from ogive.findings import Finding
from ogive.formatting import format_number, quoted
from ogive.results.wording import in_groups, in_groups_with_extreme, infinite_values
from ogive.summaries.kernel import Flags, Integers

_FEW_VALUES = 5
_CLEAR_SKEWNESS = 1.0
_CLEAR_SHIFT = 0.1  # Of the mean from the median, in SDs.


def column_findings(column: str, found: Statistics, rows: Rows) -> Iterator[Finding]:
    groups = rows.groups
    yield from infinite_values(column, int(found["infinite"].sum()))
    if "mean" in found:
        yield from _constant(column, found, groups)
        if _spans_0_to_1(found).any() and rows.table.is_indicator(column):
            yield _share(column, found, groups)
        else:
            yield from _skewed(column, found, groups)


def _spans_0_to_1(found: Statistics) -> Flags:
    return np.asarray((found["min"] == 0) & (found["max"] == 1))


def _share(column: str, found: Statistics, groups: Levels) -> Finding:
    size = "" if groups.labels.width else f": {format_number(100 * found['mean'][0], 3)}%"
    message = f"'{column}' holds only 0 and 1, so its mean is the share of 1s{size}."
    return Finding("indicator", "note", message, (column,))


def table_findings(
    columns: list[str], found: Statistics, rows: Rows, ddof: float
) -> Iterator[Finding]:
    """The same for statistics with a row per group and a column per column, and small samples."""
    groups = rows.groups
    arrays = {name: each for name, each in found.items() if isinstance(each, np.ndarray)}
    notable = arrays["infinite"] > 0
    if "mean" in found:
        notable |= _is_constant(found) | _is_skewed(found, len(groups)) | _spans_0_to_1(found)
    for at in np.flatnonzero(notable.any(axis=0)):
        own: Statistics = {name: each[:, at] for name, each in arrays.items()}
        yield from column_findings(columns[at], own, rows)
    if arrays["n"].min() < max(_FEW_VALUES, ddof + 1):
        yield from small_samples(dict(zip(columns, arrays["n"].T, strict=True)), groups, ddof)


def small_samples(sizes: dict[str, Integers], groups: Levels, ddof: float) -> Iterator[Finding]:
    """One finding per cause, since a small group is usually small in every column."""
    fewest_for_spread = int(ddof) + 1
    sizes = {name: n for name, n in sizes.items() if n.min() < max(_FEW_VALUES, fewest_for_spread)}
    causes = [
        (0, 1, "no values{}, so there is nothing to summarise"),
        (1, max(fewest_for_spread, 2), "too few values{} to have a spread or a shape"),
        (
            max(fewest_for_spread, 2),
            _FEW_VALUES,
            f"fewer than {_FEW_VALUES} values{{}}: spread, quartiles and shape say little",
        ),
    ]
    for least, limit, phrase in causes:
        hits = {name: hit for name, n in sizes.items() if (hit := (n >= least) & (n < limit)).any()}
        if not hits:
            continue
        patterns = list(hits.values())
        alike = all(np.array_equal(patterns[0], other) for other in patterns[1:])
        place = in_groups(groups, patterns[0]) if alike else " in some groups"
        message = f"{quoted(hits)} {'has' if len(hits) == 1 else 'have'} {phrase.format(place)}."
        yield Finding("small_sample", "note", message, tuple(hits))


def _is_constant(found: Statistics) -> Flags:
    return np.asarray((found["min"] == found["max"]) & (found["n"] > 1) & ~(found["sd"] > 0))


def _is_skewed(found: Statistics, n_groups: int) -> Flags:
    size = np.abs(found["skewness"])
    n = np.asarray(found["n"])
    skewed: Flags = size > _CLEAR_SKEWNESS
    if not skewed.any():
        return skewed
    # The limit rises with the number of groups, so that searching them finds no skew by chance.
    error = np.sqrt(6 * np.maximum(n - 2, 0) / ((n + 1.0) * (n + 3)))
    skewed &= (size > (3 + 1.5 * math.log10(n_groups)) * error) & (n >= _FEW_VALUES)
    return skewed


def _constant(column: str, found: Statistics, groups: Levels) -> Iterator[Finding]:
    if (constant := _is_constant(found)).any():
        place = in_groups(groups, constant)
        message = f"'{column}' is constant{place}, so its skewness and kurtosis are undefined."
        yield Finding("constant", "note", message, (column,))


def _skewed(column: str, found: Statistics, groups: Levels) -> Iterator[Finding]:
    skewness = np.asarray(found["skewness"])
    skewed = _is_skewed(found, len(groups))
    if not skewed.any():
        return
    worst = int(np.argmax(np.where(skewed, np.abs(skewness), 0)))
    mean = float(found["mean"][worst])
    right = skewness[worst] > 0
    place = in_groups_with_extreme(groups, skewed, skewness, np.abs(skewness), "skewness")
    message = f"'{column}' has a long {'right' if right else 'left'} tail{place}."
    if "median" in found:
        median = float(found["median"][worst])
        if (mean - median) * (1 if right else -1) > _CLEAR_SHIFT * found["sd"][worst]:
            message += (
                f" It pulls the mean to {format_number(mean)}; the median, "
                f"{format_number(median)}, is the better centre for a typical value."
            )
    yield Finding("skewed", "note", message, (column,))
