"""What the results of estimates and tests share: their layout and their way of putting things."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ogive.descriptive.column_findings import within
from ogive.engine.levels import Levels
from ogive.errors import DataError
from ogive.findings import Finding, counted, figure, titled
from ogive.inference.sample import Sample
from ogive.results.charts import Chart
from ogive.results.document import Section
from ogive.results.result import Result, result
from ogive.summaries.kernel import Flags, Floats

WHOLE = Levels(pl.DataFrame(), np.ones(1, np.int64), np.ones(1))
"""The one group of a result that has no groups."""
MOST_GROUPS_TOLD = 5
FEW_FOR_SHAPE = 20
_SMALLEST_P = 1e-300
_VERDICTS = (
    (0.001, "very strong evidence against that"),
    (0.01, "strong evidence against that"),
    (0.05, "some evidence against that"),
)

Line = Mapping[str, Any]
"""A table row for each group: every value is an array over groups, or one value for all."""


@result
class Inference(Result):
    """A table of estimates or tests, with sentences and further tables."""

    statements: tuple[str, ...]
    draw: Callable[[], list[Chart]]

    key_columns: ClassVar[tuple[str, ...]] = ("test", "parameter", "level", "family")
    details: ClassVar[Mapping[str, str]] = {}
    """The members that hold further tables, and their headings."""

    def sentences(self) -> list[str]:
        return list(self.statements)

    def sections(self) -> list[Section]:
        tables = {title: getattr(self, name) for name, title in self.details.items()}
        more = [Section(title, table) for title, table in tables.items() if table.height]
        return [*super().sections(), *more]

    def extras(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.details}

    def charts(self) -> list[Chart]:
        return self.draw()


def stacked(groups: Levels, lines: Sequence[Line], shown: Sequence[Any] = ()) -> pl.DataFrame:
    """Each group's lines in turn. `shown` has a mask over groups for each line, or is empty."""
    kept = np.ones((len(groups), len(lines)), bool)
    for at, mask in enumerate(shown):
        kept[:, at] = mask
    columns = []
    for name in dict.fromkeys(name for line in lines for name in line):
        values = [line.get(name, np.nan) for line in lines]
        grid = np.empty(kept.shape, np.result_type(*map(np.asarray, values)))
        for at, value in enumerate(values):
            grid[:, at] = value
        cells = grid[kept]
        text = cells.dtype.kind == "U"
        columns.append(pl.Series(name, cells.tolist() if text else cells, nan_to_null=True))
    return groups.attach(pl.DataFrame(columns), np.nonzero(kept)[0])


def leading(lines: Sequence[Line], shown: Sequence[Any], name: str) -> Any:
    """For each group, a value from the first of its lines."""
    masks = np.broadcast_arrays(*shown, *(line[name] for line in lines))[: len(shown)]
    return np.select(masks, [line[name] for line in lines], lines[-1][name])


def told(groups: Levels, defined: Flags) -> Iterator[tuple[int, str]]:
    """The groups that get a sentence each, with the words that say which is meant."""
    if len(groups) <= MOST_GROUPS_TOLD:
        for code in np.flatnonzero(defined).tolist():
            yield code, f" in '{groups.name(code)}'" if groups.labels.width else ""


def tally(groups: Levels, p_values: Floats, null: str) -> Iterator[str]:
    """One sentence for tests in more groups than can each have their own."""
    if len(groups) > MOST_GROUPS_TOLD:
        tested = int(np.isfinite(p_values).sum())
        yield (
            f"p is below 0.05 in {(p_values < 0.05).sum():,} of {counted(tested, 'group')}. If "
            f"{null} in every group, about {figure(tested / 20, 2)} would be, by chance."
        )


def reading(p: float, null: str, bounded: Any = False) -> str:
    """What a p-value, or an upper bound on one, says. `null` completes "If ..."."""
    sign = "≤" if bounded else "="
    if p >= 0.001:
        share, value = f"{figure(100 * p, 2 if p < 0.99 else 3)}%", f"p {sign} {figure(p, 2)}"
        share = f"at most {share}" if bounded else share
    else:
        share = "under 0.1%"
        value = f"p {sign} {p:.1e}" if p > _SMALLEST_P else f"p < {_SMALLEST_P}"
    quiet = "no clear evidence against that, which does not show that it is true"
    verdict = next((words for limit, words in _VERDICTS if p < limit), quiet)
    return f"If {null}, {share} of samples would depart at least this far ({value}): {verdict}."


P_VALUE_LIMITS = (
    "A p-value is not the chance that the hypothesis is true, and does not measure how much a "
    "difference matters."
)


def span(low: float, high: float, level: float) -> str:
    """'95% interval 1.2 to 3.4', with enough digits to tell the ends apart."""
    name = f"{level * 100:.6g}% interval"
    if np.isnan(low) and np.isnan(high):
        return f"no {name}"
    if np.isnan(low) or np.isnan(high):
        return f"{name} {'up to ' + figure(high) if np.isnan(low) else 'from ' + figure(low)}"
    apart = max(abs(low), abs(high)) / (high - low) if high > low else 1
    digits = int(np.clip(np.log10(apart) + 3, 4, 15))
    return f"{name} {figure(low, digits)} to {figure(high, digits)}"


def heading(what: str, by: Sequence[str], n: Floats) -> str:
    return titled(what, by, counted(n.sum(), "value"))


def without_spread(sample: Sample, consequence: str, fewest: int = 2) -> list[Finding]:
    """Findings for the groups that are too small or constant."""
    few, measure = sample.n < fewest, sample.measure
    amount = "only one value" if (sample.n[few] == 1).all() else f"fewer than {fewest} values"
    amount = "no values" if not sample.n[few].any() else amount
    causes = {
        "small_sample": (few, f"has {amount}"),
        "uneven_weights": (
            ~few & sample.varies & _outweighed(sample, fewest),
            f"has weights so uneven that its rows are worth fewer than {fewest} equal ones",
        ),
        "constant": (~few & ~sample.varies, "is constant"),
    }
    return [
        Finding(
            code,
            "warning",
            f"{measure} {phrase}{within(sample.groups, hit)}, so {consequence}.",
            tuple(measure.columns),
        )
        for code, (hit, phrase) in causes.items()
        if hit.any()
    ]


def _outweighed(sample: Sample, fewest: int) -> Flags:
    """Methods that need more than two values go by the effective size."""
    return (np.round(sample.size) < fewest) & (fewest > 2)


def usable_groups(sample: Sample, consequence: str, fewest: int = 2) -> tuple[Flags, list[Finding]]:
    """The groups that can be tested and findings for the rest, or an error if there are none."""
    usable = (sample.n >= fewest) & sample.varies & ~_outweighed(sample, fewest)
    findings = without_spread(sample, consequence, fewest)
    if not usable.any():
        raise DataError(" ".join(finding.message for finding in findings))
    return usable, findings


def skew_warning(sample: Sample, where: Flags, remedy: str) -> Iterator[Finding]:
    if where.any():
        skewness = np.where(where, np.nan_to_num(sample.moments.skewness), 0)
        worst = skewness[np.abs(skewness).argmax()]
        message = (
            f"{sample.measure} has a long {'right' if worst > 0 else 'left'} tail"
            f"{within(sample.groups, where)} (skewness {figure(worst, 2)}), which at this sample "
            f"size makes the usual method err more often than it claims. {remedy}"
        )
        yield Finding("skewed", "warning", message, tuple(sample.measure.columns))


def unseen_shape(sample: Sample, where: Flags, risk: str) -> Iterator[Finding]:
    if where.any():
        message = (
            f"{sample.measure} has as few as {counted(sample.n[where].min(), 'value')}"
            f"{within(sample.groups, where)}, too few to show the population's shape. {risk}"
        )
        if not sample.groups.labels.width:
            message = message.replace("as few as ", "", 1)
        yield Finding("small_sample", "note", message, tuple(sample.measure.columns))


def uneven_weights(sample: Sample, where: Flags, remedy: str) -> Iterator[Finding]:
    if where.any():
        at = int(np.where(where, sample.size, np.inf).argmin())
        place = f" in '{sample.groups.name(at)}'" if sample.groups.labels.width else ""
        n, size = sample.n[at], sample.size[at]
        worth = f", worth about {figure(size, 2)} of equal weight," * bool(size < 0.97 * n)
        message = (
            f"A linearised error from the {counted(n, 'row')}{place}{worth} is itself uncertain. "
            f"{remedy}"
        )
        yield Finding("uneven_weights", "note", message, tuple(sample.measure.columns))
