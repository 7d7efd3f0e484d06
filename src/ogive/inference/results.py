"""What the results of estimates and tests share: their layout and their findings."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.errors import DataError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.inference.sample import GroupMoments
from ogive.results.result import Result, result, tidy
from ogive.results.wording import in_groups, in_groups_with_extreme
from ogive.summaries.kernel import Flags

WHOLE = Levels(pl.DataFrame(), np.ones(1, np.int64), np.ones(1))
"""The one group of a result that has no groups."""
FEW_FOR_SHAPE = 20
# By a value's type, or an array's kind. Anything else is a float.
_STORED: dict[Any, type] = {str: object, "O": object, int: np.int64, "i": np.int64}

Line = Mapping[str, Any]
"""A table row for each group: every value is an array over groups, or one value for all."""


@result
class Inference(Result):
    """A table of estimates or tests, with sentences and further tables."""

    key_columns: ClassVar[tuple[str, ...]] = ("test", "parameter", "level", "family")


def stacked(groups: Levels, lines: Sequence[Line], shown: Sequence[Flags] = ()) -> pl.DataFrame:
    """Each group's lines in turn. `shown` has a mask over groups for each line, or is empty."""
    count, size = len(lines), len(groups)
    kept = np.array(shown).T.ravel().nonzero()[0] if shown else np.arange(size * count)
    columns: dict[str, Any] = {}
    for name, value in {name: value for line in lines for name, value in line.items()}.items():
        kind = value.dtype.kind if isinstance(value, np.ndarray) else type(value)
        column: Any = np.empty(size * count, _STORED.get(kind, np.float64))
        for at, line in enumerate(lines):
            column[at::count] = line.get(name, np.nan)
        columns[name] = column if len(kept) == len(column) else column[kept]
    return groups.attach(tidy(columns), kept // count)


def either(where: Flags, yes: str, no: str) -> Any:
    """One of two texts for each group."""
    return np.array([no, yes], object).take(where)


def leading(lines: Sequence[Line], shown: Sequence[Flags], name: str) -> Any:
    """For each group, a value from the first of its lines."""
    value = lines[-1][name]
    for line, where in list(zip(lines, shown, strict=False))[-2::-1]:
        value = np.where(where, line[name], value)
    return value


def effective_size(rows: Rows) -> dict[str, Any]:
    """The conventions of a method that takes weights only as a smaller sample."""
    stated = {"n": "effective size, taking weights as unrelated to values"}
    return rows.conventions | (stated if rows.weighted else {})


def without_spread(sample: GroupMoments, consequence: str, fewest: int = 2) -> list[Finding]:
    """Findings for the groups that are too small or constant."""
    if np.count_nonzero(_usable(sample, fewest)) == len(sample.n):
        return []
    few = sample.n < fewest
    measure = sample.measure
    amount = "only one value" if (sample.n[few] == 1).all() else f"fewer than {fewest} values"
    amount = "no values" if not sample.n[few].any() else amount
    causes = {
        "small_sample": (few, f"has {amount}"),
        "uneven_weights": (
            ~few & sample.varies & ~_usable(sample, fewest),
            f"has weights so uneven that its rows are worth fewer than {fewest} equal ones",
        ),
        "constant": (~few & ~sample.varies, "is constant"),
    }
    return [
        Finding(
            code,
            "warning",
            f"{measure} {phrase}{in_groups(sample.groups, hit)}, so {consequence}.",
            tuple(measure.columns),
        )
        for code, (hit, phrase) in causes.items()
        if hit.any()
    ]


def _usable(sample: GroupMoments, fewest: int) -> Flags:
    """Groups that vary and, if a method needs over two values, whose effective size has them."""
    return sample.varies & (sample.whole_size >= fewest) if fewest > 2 else sample.varies


def usable_groups(
    sample: GroupMoments, consequence: str, fewest: int = 2
) -> tuple[Flags, list[Finding]]:
    """The groups that can be tested and findings for the rest, or an error if there are none."""
    usable = _usable(sample, fewest)
    if (count := np.count_nonzero(usable)) == len(usable):
        return usable, []
    findings = without_spread(sample, consequence, fewest)
    if not count:
        raise DataError(" ".join(finding.message for finding in findings))
    return usable, findings


def too_few_groups(sample: GroupMoments, needs: str) -> DataError:
    groups = sample.groups
    names = f" ({quoted(map(groups.name, range(min(len(groups), 6))), 6)}"
    names += ", ...)" if len(groups) > 6 else ")"
    return DataError(
        f"{quoted(groups.labels.columns)} has {pluralize(len(groups), 'group')} with values of "
        f"{sample.measure}{names if len(groups) else ''}, and {needs}."
    )


def skew_warning(sample: GroupMoments, where: Flags, answer: str) -> Iterator[Finding]:
    sizes = np.nan_to_num(np.abs(sample.skewness))
    side = "right" if sample.skewness[np.where(where, sizes, -1).argmax()] > 0 else "left"
    message = (
        f"{sample.measure} has a long {side} "
        f"tail{in_groups_with_extreme(sample.groups, where, sample.skewness, sizes, 'skewness')}, "
        f"which at this sample size makes the usual method err more often than it claims. {answer}"
    )
    yield Finding("skewed", "warning", message, tuple(sample.measure.columns))


def unseen_shape(sample: GroupMoments, where: Flags, risk: str) -> Iterator[Finding]:
    if np.count_nonzero(where):
        least = int(np.where(where, sample.n, np.inf).argmin())
        message = (
            f"{sample.measure} has as few as "
            f"{pluralize(sample.n[least], 'value')}{in_groups(sample.groups, where, least)}, too "
            f"few to show the population's shape. {risk}"
        )
        if not sample.groups.labels.width:
            message = message.replace("as few as ", "", 1)
        yield Finding("small_sample", "note", message, tuple(sample.measure.columns))
