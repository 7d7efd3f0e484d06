"""What a reader should know about a set of new rows."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize, quoted
from ogive.results.spreadsheets import APOSTROPHES, defused
from ogive.summaries.kernel import Integers
from ogive.synthesis.fidelity import Fidelity
from ogive.synthesis.patterns import Study

_ROUNDED_TOLERANCE = 0.01
EXACT_TOLERANCE = 1e-9
_MANY_COPIES = 0.1
_TEXT = (pl.String, pl.Categorical, pl.Enum)
_MISSES = {
    "mean_error": "the mean of {name} is off by {size} SD",
    "sd_error": "the SD of {name} is off by {size} of itself",
    "max_correlation_error": "a correlation of {name} is off by {size}",
}


def about_columns(left_out: list[str], study: Study) -> Iterator[Finding]:
    if left_out:
        message = (
            f"Left out {quoted(left_out)}: identifiers and free text are never copied. If one is "
            "really a number or a category, say so with kinds= when reading."
        )
        yield Finding("skipped", "note", message, tuple(left_out))
    for number, count in zip(study.fields.numbers, study.totals.infinite, strict=True):
        if count:
            message = f"Took {pluralize(count, 'infinite value')} in '{number.name}' as missing."
            yield Finding("infinite", "warning", message, (number.name,))
    yield from _lone_extremes(study)
    columns = [
        *study.sample.groups.labels,
        *(each.labels.to_series() for each in study.fields.labels),
    ]
    texts = (column.cast(pl.String) for column in columns if column.dtype in _TEXT)
    if altered := tuple(text.name for text in texts if defused(text) is not text):
        yield Finding(
            "altered_in_csv", "warning", APOSTROPHES.format(columns=quoted(altered)), altered
        )


def _lone_extremes(study: Study) -> Iterator[Finding]:
    """New rows keep the real range, so they come close to a value that stands far from the rest."""
    exposed: dict[str, None] = {}
    for pattern in study.patterns:
        for at, margin in zip(pattern.varied, pattern.margins, strict=True):
            if margin.has_lone_extreme:
                exposed[study.fields.numbers[at].name] = None
    if exposed:
        message = (
            f"In {quoted(exposed)}, one real value stands so far from the rest that the new rows "
            "come close to it, and whoever it belongs to could be recognised. Cap it with derive, "
            "or leave its row out, before sharing them."
        )
        yield Finding("lone_extreme", "warning", message, tuple(exposed))


def about_groups(groups: Levels, sizes: Integers) -> Iterator[Finding]:
    if (empty := np.flatnonzero(sizes == 0)).size:
        message = (
            f"Of {pluralize(sizes.sum(), 'row')} in the real shares, none falls to "
            f"{quoted(map(groups.name, empty.tolist()))}. Ask for more rows, or use rows_per_group."
        )
        yield Finding("empty_group", "warning", message, tuple(groups.labels.columns))


def about_fidelity(fidelity: Fidelity, sizes: Integers, method: str) -> Iterator[Finding]:
    names = [number.name for number in fidelity.study.fields.numbers]
    outside = fidelity.out_of_range.sum(axis=0)
    if outside.any():
        strayed = [names[at] for at in np.flatnonzero(outside)]
        message = (
            f"{pluralize(outside.sum(), 'new value')} of {quoted(strayed)} "
            f"{'lies' if outside.sum() == 1 else 'lie'} outside the real range. The methods "
            "'exact' and 'copula' stay inside it."
        )
        yield Finding("out_of_range", "warning", message, tuple(strayed))
    if method in ("exact", "rescale") and names:
        yield from _misses(fidelity, sizes, method)
        yield from _spreadless(fidelity, names)


def _spreadless(fidelity: Fidelity, names: list[str]) -> Iterator[Finding]:
    """Columns that vary among a group's real rows, and got too few values to vary."""
    lone = (fidelity.study.sd[fidelity.groups] > 0) & (fidelity.present < 2)
    if columns := tuple(compress(names, lone.sum(axis=0))):
        groups = fidelity.study.sample.groups
        where = f" in {quoted(map(groups.name, compress(fidelity.groups, lone.sum(axis=1))))}"
        message = (
            f"Fewer than two values of {quoted(columns)} were drawn"
            f"{where * bool(groups.labels.width)}, too few for an SD or a correlation. Ask for "
            "more rows."
        )
        yield Finding("not_matched", "warning", message, columns)


def _misses(fidelity: Fidelity, sizes: Integers, method: str) -> Iterator[Finding]:
    study = fidelity.study
    numbers = study.fields.numbers
    groups = study.sample.groups
    rounded = any(number.grid for number in numbers)
    tolerance = _ROUNDED_TOLERANCE if rounded else EXACT_TOLERANCE
    errors = {kind: np.fmax(fidelity.errors[kind], 0) for kind in _MISSES}
    misses = []
    columns = []
    fewest = sizes.max()
    for kind, phrase in _MISSES.items():
        found = errors[kind]
        if found.max() > tolerance:
            row, column = np.unravel_index(found.argmax(), found.shape)
            group = fidelity.groups[row]
            name = numbers[column].name
            where = f" in '{groups.name(group)}'" if groups.labels.width else ""
            misses.append(
                phrase.format(name=f"'{name}'{where}", size=format_number(found.max(), 2))
            )
            columns.append(name)
            fewest = min(fewest, sizes[group])
    if not misses:
        return
    cause = "Rescaling does not keep the covariance; the method 'exact' does"
    if method == "exact":
        limits = "ranges and grids" if rounded else "ranges"
        rows = pluralize(fewest, "new row")
        cause = f"With {rows}, the moments could not all be met within the real {limits}"
    serious = max(each.max() for each in errors.values())
    if method == "exact" and serious <= _resolution(study):
        cause = "Numbers that lie so far from zero keep too few digits for exact moments"
    yield Finding(
        "not_matched",
        "warning" if serious > _ROUNDED_TOLERANCE else "note",
        f"{cause}. At worst, {listed(misses)}.",
        tuple(dict.fromkeys(columns)),
    )


def _resolution(study: Study) -> float:
    """The widest gap between neighbouring floats in any column, in its SDs."""
    varied = study.sd > 0
    gaps = np.spacing(np.abs(study.mean[varied])) / study.sd[varied]
    return float(gaps.max(initial=0))


def about_copies(copies: int, checked: int, total: int) -> Iterator[Finding]:
    if not copies:
        return
    which = f"the first {checked:,} new rows" if checked < total else pluralize(total, "new row")
    message = (
        f"{copies:,} of {which} ({format_number(100 * copies / checked, 3)}%) "
        f"{'equals' if copies == 1 else 'equal'} a real row in every column. None was copied: "
        "draws coincide with real rows where the columns have few possible values, or at the ends "
        "of their ranges."
    )
    yield Finding("copies", "warning" if copies > _MANY_COPIES * checked else "note", message)
