"""The table that opens a study's report: who was in each group."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np
import polars as pl

from ogive.engine.judging import judge_labels
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted, titled
from ogive.inference import results
from ogive.inference.baseline import characteristics
from ogive.inference.baseline.characteristics import (
    STATISTICS,
    Quantities,
    Summary,
)
from ogive.inference.baseline.comparisons import ColumnComparison, Comparer
from ogive.inference.baseline.printing import Baseline
from ogive.plots.interval_chart import intervals
from ogive.plots.spec import Chart
from ogive.results.document import Section
from ogive.results.result import Result, further_table, result
from ogive.summaries.kernel import Flags
from ogive.table.columns import unnamed
from ogive.table.names import Names, unused
from ogive.table.reading import Data
from ogive.validation import check_seed, checked

_MOST_GROUPS = 50
_MOST_DRAWN = 45
_BALANCED = 0.1
"""The usual limit of a negligible standardised difference (Austin, 2009)."""
_SUMMARIES: dict[str, Any] = {
    "column": pl.String,
    "level": pl.String,
    "n": pl.Int64,
    **dict.fromkeys(("percent", *STATISTICS), pl.Float64),
    "missing": pl.Int64,
}
_TESTS = {"column": pl.String, "test": pl.String, "p_value": pl.Float64, "smd": pl.Float64}


@result
class Table1(Result):
    """`.table` has a row for each group and number column, and for each group and level.

    With weights, `n` and `missing` count rows, and the other figures are weighted.
    """

    _baseline: Baseline

    quotes_tests: ClassVar[bool] = False

    @further_table("Overall")
    def overall(self) -> pl.DataFrame:
        """As `.table`, for all rows, with any that have no group."""
        return _summaries(self._baseline, -1)

    @further_table("Tests")
    def tests(self) -> pl.DataFrame:
        """`column test p_value smd`, where there are groups to compare."""
        comparisons = self._baseline.comparisons
        smds = self._baseline.smds
        rows = []
        for column in comparisons or smds:
            found = comparisons.get(column, ColumnComparison())
            rows.append((column, found.test, found.p_value, smds.get(column)))
        return pl.DataFrame(rows, _TESTS, orient="row").fill_nan(None)

    def sections(self) -> list[Section]:
        return [self._baseline.section(self.style)]

    def exported(self) -> pl.DataFrame:
        """`.table` with each column's test, and the overall rows first as the group `all`."""
        baseline = self._baseline
        groups = baseline.groups
        if not len(groups):
            return self.table
        parts = [_summaries(baseline, at) for at in range(len(groups))]
        labels = groups.written.cast(pl.String)
        codes = np.arange(len(groups)).repeat(self.overall.height)
        labels = labels[codes]
        if baseline.overall:
            whole = {each.name: unused("all", set(each), " rows") for each in labels}
            labels = pl.concat([pl.DataFrame([whole] * self.overall.height), labels])
            parts.insert(0, self.overall)
        table = pl.concat(parts)
        if self.tests.height:
            table = table.join(self.tests, "column", "left", maintain_order="left")
        clashes = {
            name: unused(name, [*table.columns, *labels.columns], "_group")
            for name in labels.columns
            if name in table.columns
        }
        return labels.rename(clashes).hstack(table)


@checked
def table1(
    data: Data,
    columns: Names = None,
    *,
    by: Names = None,
    tests: bool = True,
    smd: bool = True,
    overall: bool = True,
    mean: Names = None,
    median: Names = None,
    categorical: Names = None,
    equal_variance: Names = None,
    exact: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> Table1:
    """Summarise a study's groups side by side, as the first table of a paper does.

    Numbers get a mean and SD with Welch's test, or if skewed a median and quartiles with a rank
    test. Labels, and whole numbers with under 10 values, get counts and percents with `chisq`.
    Identifiers and free text are left out.

    Args:
        data: A path, frame, dict or `Table`.
        columns: The characteristics, in order; by default all but the groups and weights.
        by: One or more columns whose labels name the groups, which become the table's columns.
        tests: Give p-values.
        smd: Give standardised mean differences.
        overall: Print a column for all rows.
        mean: Columns to summarise by mean and SD, and to test by their means.
        median: Columns to summarise by median and quartiles, and to test by ranks.
        categorical: Columns to show with a line for every level, even numbers or yes and no.
        equal_variance: Columns of means to test by Student's t or the classical F.
        exact: Columns of labels to give an exact or simulated p, whatever their counts.
        weights: A column of sampling weights, which give design-based tests.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds a simulated p-value.

    Returns:
        A result whose `.table` has the group, then `column level n percent mean sd median q25 q75
        missing`. Its other members are `.overall`, `.tests`.

    >>> trial = {"arm": list("aaabbb"), "age": [50, 60, 70, 40, 50, 60]}
    >>> found = table1(trial, by="arm")
    >>> found.table["mean"].to_list(), found.tests["smd"].round(9).item()
    ([60.0, 50.0], 1.0)
    """
    seed = check_seed(seed)
    source = Rows.of(data, by, weights, counts, design="follow")
    resolve = source.table.resolve
    named = columns is not None
    names = resolve(columns) if named else source.unused_columns()
    chosen = {"mean": mean, "median": median, "categorical": categorical}
    chosen |= {"equal_variance": equal_variance, "exact": exact}
    options = {option: resolve(own) for option, own in chosen.items()}
    asked = _asked(source, names, options)
    if not source.size:
        raise DataError("The table has no rows that count, so there is nothing to summarise.")
    source = source.about(names if named else None, exact=True)
    judge_labels(source, [*source.by, *names])
    source = source.showing_groups()
    characteristics.check_groups(source, _MOST_GROUPS)
    names, reasons = characteristics.usable(source, names, asked)
    source = source.loaded([*names, *(source.plan.columns if source.plan else ())])
    design = SurveyDesign.of(source)
    rows = design.rows if design else source

    shown = _labelled_groups(rows)
    found, more, findings = characteristics.summarised(rows, names, asked, shown, named)
    skipped = list(characteristics.left_out(reasons | more, named))
    if not found:
        causes = (finding.message for finding in skipped)
        raise DataError(" ".join(["There is no column to summarise.", *causes]))
    groups = rows.groups.subset(shown) if rows.by else rows.groups
    compare = Comparer(source, design, options["equal_variance"], options["exact"], seed)
    is_compared = len(groups) > 1
    sizes = np.rint(rows.groups.weight).astype(np.int64) if rows.counted else rows.groups.rows
    baseline = Baseline(
        groups if rows.by else results.NO_GROUPS,
        np.append(sizes[shown], sizes.sum()),
        found,
        {each.column: compare(each) for each in found if tests and is_compared},
        {each.column: each.smd for each in found if smd and is_compared},
        rows.weighted,
        overall,
    )
    findings += [*(design.findings if design else ()), *skipped, *_about_groups(baseline)]
    findings += [finding for each in baseline.comparisons.values() for finding in each.findings]
    return Table1.from_rows(
        source,
        title=titled("Characteristics", rows.by, pluralize(sizes.sum(), "row")),
        table=_by_group(baseline),
        findings=dict.fromkeys(findings),
        conventions=_conventions(rows, design, baseline, seed),
        charts=partial(_charts, baseline.smds),
        apa=partial(_apa, baseline.comparisons),
        methods=baseline.methods(results.design_clause(design)),
        _baseline=baseline,
    )


def _asked(
    rows: Rows, names: Sequence[str], options: Mapping[str, Sequence[str]]
) -> dict[str, Summary]:
    """The summary that the options ask of each column. A choice of test implies one."""
    if shared := [name for name in names if name in rows.by]:
        raise OptionError(f"'{shared[0]}' is both a characteristic and in by.")
    implied: dict[str, Summary] = {"mean": "mean", "median": "median", "equal_variance": "mean"}
    asked: dict[str, Summary] = {}
    first_named: dict[str, str] = {}
    for option, columns in options.items():
        if columns and option in ("equal_variance", "exact") and (rows.weighted or rows.plan):
            raise OptionError(f"A survey's tests follow its design. Leave out {option}.")
        summary = implied.get(option, "categorical" if option == "categorical" else "labels")
        for name in columns:
            if name not in names:
                raise OptionError(f"{option} names '{name}', which is not among the columns shown.")
            earlier = asked.setdefault(name, summary)
            if earlier != summary and (earlier, summary) != ("categorical", "labels"):
                raise OptionError(f"'{name}' is in both {first_named[name]} and {option}.")
            first_named.setdefault(name, option)
    return asked


def _labelled_groups(rows: Rows) -> Flags:
    """Which groups get a column: those with every label. Without `by`, none does."""
    shown = np.full(len(rows.groups), bool(rows.by))
    for labels in rows.groups.labels:
        shown &= unnamed(labels).is_not_null().to_numpy()
    if rows.by and not shown.any():
        raise DataError(f"No row has a label in {quoted(rows.by)}.")
    return shown


def _about_groups(baseline: Baseline) -> Iterator[Finding]:
    by = tuple(baseline.groups.labels.columns)
    if by and (rest := baseline.sizes[-1] - baseline.sizes[:-1].sum()):
        message = (
            f"The groups and their comparisons leave out {pluralize(rest, 'row')} with no label in "
            f"{quoted(by)}."
        )
        yield Finding("missing_labels", "note", message, by)
    if len(baseline.groups) == 1:
        message = f"{quoted(by)} has only one group, so there is nothing to compare."
        yield Finding("constant", "note", message, by)


def _summaries(baseline: Baseline, at: int) -> pl.DataFrame:
    """One group's rows, or with -1 the overall ones."""
    rows = [
        {"column": each.column, "missing": baseline.sizes[at] - each.n[at]} | line
        for each in baseline.characteristics
        for line in each.lines(at)
    ]
    columns = {name: [row.get(name) for row in rows] for name in _SUMMARIES}
    return pl.DataFrame(columns, _SUMMARIES).fill_nan(None)


def _by_group(baseline: Baseline) -> pl.DataFrame:
    if not (count := len(baseline.groups)):
        return _summaries(baseline, -1)
    parts = [_summaries(baseline, at) for at in range(count)]
    return baseline.groups.attach(pl.concat(parts), np.arange(count).repeat(parts[0].height))


def _conventions(
    rows: Rows, design: SurveyDesign | None, baseline: Baseline, seed: int
) -> dict[str, Any]:
    stated = design.conventions if design and baseline.comparisons else rows.conventions
    if any(isinstance(each, Quantities) and each.by_median for each in baseline.characteristics):
        stated["quantiles"] = characteristics.request_for(rows).conventions["quantiles"]
    if any("simulated" in test for test in baseline.tests_used):
        stated["seed"] = seed
    return stated


def _charts(smds: Mapping[str, float]) -> list[Chart]:
    known = [name for name, size in smds.items() if np.isfinite(size)]
    if not known:
        return []
    names = sorted(known, key=lambda name: -smds[name])[:_MOST_DRAWN]
    sizes = [smds[name] for name in names]
    stems = {"estimate": sizes, "ci_low": np.zeros(len(names)), "ci_high": sizes}
    spec = intervals(names, stems, "absolute standardised difference", null=_BALANCED)
    cut = f" (largest {_MOST_DRAWN} of {len(known):,})" if len(known) > _MOST_DRAWN else ""
    description = f"How far the groups differ. Below {_BALANCED} (dashed) is usually negligible."
    return [Chart(f"Standardised differences{cut}", spec, description, "balance")]


def _apa(comparisons: Mapping[str, ColumnComparison]) -> Iterator[str]:
    return (f"{column}: {each.apa}" for column, each in comparisons.items() if each.apa)
