"""Chi-squared tests of independence and of given shares."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.engine.columns import effective_sizes
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign, ones
from ogive.engine.tabulation import ContingencyTable
from ogive.errors import DataError, LimitError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize, quoted
from ogive.inference import cell_charts, results
from ogive.inference.means.oneway import FTest
from ogive.inference.results import Inference, Line
from ogive.modelling.event_labels import means_label
from ogive.results import apa, privacy
from ogive.results.result import further_table, result, tidy
from ogive.results.wording import (
    count_significant,
    describe_p_value,
    described_groups,
    in_groups,
    missing_labels,
    title_with_values,
)
from ogive.stats.contingency import ObservedCounts
from ogive.stats.inference import t_p_value
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import Alternative, check_seed, checked

Expected = Mapping[Any, float] | Sequence[float]

MOST_CELLS = 50_000
MOST_SURVEY_CELLS = 400
_ROUNDED_TOTAL = 0.0021  # Lets through shares that were rounded to three places.
METHODS = {
    "Pearson chi-squared": "Pearson's chi-squared test without a continuity correction",
    "Pearson chi-squared, exact p": "Pearson's chi-squared test with an exact p-value",
    "Pearson chi-squared, simulated p": "Pearson's chi-squared test with a simulated p-value",
    "Fisher's exact": "Fisher's exact test",
    "exact binomial": "the exact binomial test",
    "Rao-Scott F": "the Rao-Scott second-order F test",
}


@dataclass(frozen=True)
class _CountedCells:
    names: list[str]
    groups: Levels
    sides: list[Levels]
    counts: ObservedCounts

    def cell(self, row: int, column: int) -> str:
        return " with ".join(
            f"'{s.name(at)}'" for s, at in zip(self.sides, (row, column), strict=False)
        )


class _AlwaysExact(ObservedCounts):
    """Counts that get the exact or simulated p-value, however large they are."""

    @cached_property
    def few(self) -> Flags:
        return self.df > 0


class _Tests(NamedTuple):
    lines: list[Line]
    shown: list[Flags]
    simulated: Flags


@result
class ChiSquared(Inference):
    """The effect size is Cramér's V, or Cohen's w for a test of given shares."""

    _cells: _CountedCells
    surveyed: bool

    @further_table("Cells")
    def residuals(self) -> pl.DataFrame:
        """The labels, and `observed expected residual adjusted_residual` for each cell."""
        counts = self._cells.counts
        keys = [self._cells.groups, *self._cells.sides]
        columns = {"observed": counts.observed, "expected": counts.expected}
        columns["residual"] = counts.residuals
        if not self.surveyed:
            columns["adjusted_residual"] = counts.adjusted_residuals
        cells = tidy({name: values.ravel() for name, values in columns.items()})
        codes = np.indices(counts.observed.shape).reshape(3, -1)
        for levels, at in reversed(list(zip(keys, codes, strict=False))):
            cells = levels.attach(cells, at)
        return cells


@checked
def chisq(
    data: Data,
    rows: str,
    columns: str | None = None,
    *,
    expected: Expected | None = None,
    alternative: Alternative = "two-sided",
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    strata: Names = None,
    cluster: Names = None,
    fpc: str | None = None,
    seed: int = 0,
) -> ChiSquared:
    """Test whether two columns of labels are independent, or one has the expected shares.

    Pearson's statistic has no continuity correction. Where expected counts are few, an exact or
    simulated p comes first. A survey design gets Rao and Scott's F. Missing labels are left out.

    Args:
        data: A path, frame, dict or `Table`.
        rows: A column of labels.
        columns: A second one, for a test of independence.
        expected: With one column, each label's share, percent or count, by label or in the
            labels' sorted order. By default the shares are equal.
        alternative: "two-sided"; or, on one degree of freedom, "less" or "greater" for the count
            in the first cell.
        by: One or more columns whose labels form groups, each tested by itself.
        weights: A column of sampling weights.
        counts: A column saying how many identical rows each row stands for.
        strata: Columns naming the strata that were sampled separately.
        cluster: Columns naming the first-stage units within each stratum.
        fpc: A column with the units in each stratum's population, or the share sampled.
        seed: Seeds a simulated p-value.

    Returns:
        A result whose `.table` has `test statistic df p_value effect_size`. Its other members are
        `.residuals`.

    >>> tosses = {"side": ["heads", "tails"], "times": [60, 40]}
    >>> round(chisq(tosses, "side", counts="times").table["p_value"][0], 4)
    0.0455
    """
    seed = check_seed(seed)
    source = Rows.of(data, by, weights, counts, design="follow").about(
        rows, columns, strata, cluster, fpc
    )
    design = SurveyDesign.of(source, strata, cluster, fpc)
    names = [source.table.column(name) for name in (rows, columns) if name is not None]
    return chisq_of(source, design, names, expected, alternative, seed)


def chisq_of(
    source: Rows,
    design: SurveyDesign | None,
    names: list[str],
    expected: Expected | None = None,
    alternative: str = "two-sided",
    seed: int = 0,
    exact: bool = False,
) -> ChiSquared:
    """`chisq` of one column or two. `design` is `SurveyDesign.of(source)`.

    `exact` asks for the exact or simulated p-value even where the counts are large.
    """
    source = design.rows if design else source
    if len({*names, *source.by}) < len(names) + len(source.by):
        raise OptionError("rows, columns and by must name different columns.")
    if len(names) == 2 and expected is not None:
        raise OptionError("expected gives the shares of one column. Leave it out, or columns.")
    domain = source.complete(names)
    table = _tabulate(domain, names, expected, MOST_SURVEY_CELLS if design else MOST_CELLS)
    found = table.counts
    if alternative != "two-sided" and (found.df > 1).any():
        raise OptionError(
            "A one-sided test needs two labels a side: larger tables have no direction."
        )
    findings = [
        *source.findings,
        *(design.findings if design else ()),
        *_unlabelled(source, domain, names),
    ]
    findings += [*_untestable(table), *_few_expected(table, design is not None)]
    findings += _few_by_weight(domain, table) if domain.weighted else ()
    if design:
        tests = _surveyed_tests(design, domain, table, alternative)
    else:
        counts = _AlwaysExact(found.observed, found.shares) if exact else found
        tests = _tests(counts, alternative, seed)
    table, hidden = _without_private_labels(source, table)
    stated: dict[str, Any] = {"effect_size": "Cramér's V" if len(names) == 2 else "Cohen's w"}
    stated |= {"alternative": alternative} if alternative != "two-sided" else {}
    stated |= {"seed": seed} if np.count_nonzero(tests.simulated) else {}
    return ChiSquared.from_rows(
        source,
        title=title_with_values(
            f"Chi-squared test of {' against '.join(names)}", source.by, found.n
        ),
        table=results.stacked(table.groups, tests.lines, tests.shown),
        findings=[*findings, *hidden],
        conventions=(design or source).conventions | stated,
        sentences=partial(_sentences, table, tests, alternative),
        charts=partial(cell_charts.cells, table.groups, table.sides, found),
        apa=partial(
            results.apa_of_first_rows,
            table.groups,
            tests.lines,
            tests.shown,
            partial(_quoted, table),
        ),
        methods=_methods(table, tests, design),
        _cells=table,
        surveyed=design is not None,
    )


def _without_private_labels(
    rows: Rows, table: _CountedCells
) -> tuple[_CountedCells, list[Finding]]:
    sides = []
    findings = []
    for side in table.sides:
        shown, notes = privacy.hidden_side(rows, side)
        sides.append(shown)
        findings += notes
    return replace(table, sides=sides), findings


def _tabulate(rows: Rows, names: list[str], expected: Expected | None, most: int) -> _CountedCells:
    if not rows.size:
        raise DataError(f"No row has a label in {quoted(names)}.")
    cells = ContingencyTable.of(rows, *names) if len(names) == 2 else None
    sides = [cells.down, cells.across] if cells else [rows.levels(names)]
    if (size := math.prod(map(len, sides))) > most:
        raise LimitError(
            f"The labels of {quoted(names)} make {size:,} cells, and this test takes up to "
            f"{most:,}. Derive coarser labels first."
        )
    shares = None
    if cells:
        weight = cells.weight
    else:
        if isinstance(expected, Mapping) and privacy.private_labels(rows, names):
            privacy.refuse_private(rows.table, names, "Give expected as a list, in sorted order")
        total = rows.groups.weight.sum() if rows.counted else rows.size
        sides[0], shares = _expected_shares(sides[0], expected, total)
        each = rows.levels([*rows.by, *names])
        weight = np.zeros((len(rows.groups), len(shares), 1))
        weight[rows.groups.codes(each.labels), sides[0].codes(each.labels), 0] = each.weight
    if rows.weighted:
        weight = weight * (rows.groups.rows / rows.groups.weight)[:, None, None]
    return _CountedCells(names, rows.groups, sides, ObservedCounts(weight, shares))


def _expected_shares(levels: Levels, expected: Expected | None, n: float) -> tuple[Levels, Floats]:
    """The levels, with any that were expected but never seen, and their shares."""
    labels = levels.labels.to_series()
    if expected is None:
        return levels, np.full(len(levels), 1 / len(levels))
    if isinstance(expected, Mapping):
        levels, expected = _matched(levels, expected)
    elif len(expected) != len(levels):
        raise OptionError(
            f"expected has {pluralize(len(expected), 'share')} and '{labels.name}' has "
            f"{pluralize(len(levels), 'label')}. Name each label's share to include unseen ones."
        )
    shares = np.array([np.nan if isinstance(x, str) or x is None else x for x in expected], float)
    if not (np.isfinite(shares) & (shares > 0)).all():
        raise OptionError("Every expected share must be a number above 0.")
    if not any(abs(shares.sum() / whole - 1) < _ROUNDED_TOTAL for whole in (1, 100, n)):
        raise OptionError(
            f"The expected shares add up to {format_number(shares.sum())}. They must add up to 1, "
            f"to 100, or to the {n:,.0f} observed."
        )
    return levels, shares / shares.sum()


def _matched(levels: Levels, expected: Mapping[Any, float]) -> tuple[Levels, list[float]]:
    labels = levels.labels.to_series()
    rest = dict(expected)

    def take(label: Any) -> float:
        keys = [label] if label in rest else [key for key in rest if means_label(key, label)]
        if not keys:
            raise OptionError(f"expected has no share for the label '{label}' of '{labels.name}'.")
        return rest.pop(keys[0])

    shares = [take(label) for label in labels]
    unseen = pl.Series(labels.name, list(rest), strict=False).cast(labels.dtype, strict=False)
    if unseen.has_nulls():
        raise OptionError(f"'{labels.name}' cannot hold the expected {quoted(rest)}.")
    rows = np.pad(levels.rows, (0, len(rest)))
    weight = np.pad(levels.weight, (0, len(rest)))
    every = replace(levels, labels=pl.concat([labels, unseen]).to_frame(), rows=rows, weight=weight)
    return every, [*shares, *rest.values()]


def _line(name: Any, counts: ObservedCounts, p: Floats) -> dict[str, Any]:
    start = {"test": name, "statistic": counts.statistic, "df": counts.df}
    return start | {"p_value": p, "effect_size": counts.effect_size}


def _tests(counts: ObservedCounts, alternative: str, seed: int) -> _Tests:
    pearson = _line("Pearson chi-squared", counts, counts.pearson_p(alternative))
    if not np.count_nonzero(few := counts.few):
        return _Tests([pearson], [], few)
    p, simulated = counts.small_sample_p(alternative, seed)
    name = results.either(
        simulated, "Pearson chi-squared, simulated p", "Pearson chi-squared, exact p"
    )
    name[counts.df == 1] = "Fisher's exact" if counts.shares is None else "exact binomial"
    # Fisher's test has no statistic but the table, and none of these p-values uses a df.
    own = np.nan if counts.shares is None else counts.observed[:, 0, 0]
    statistic = np.where(counts.df == 1, own, counts.statistic)
    exact = _line(name, counts, p) | {"statistic": statistic, "df": np.nan}
    return _Tests([exact, pearson], [few, np.ones_like(few)], simulated)


@np.errstate(all="ignore")
def rao_scott(
    design: SurveyDesign, domain: Rows, sides: list[Levels], counts: ObservedCounts
) -> FTest:
    """Rao and Scott's test of each group's table, whose counts add up to its rows."""
    shares = counts.observed.reshape(len(counts.n), -1) / counts.n[:, None]
    scores = partial(_cell_scores, sides, shares, domain.groups.weight)
    names = [name for side in sides for name in side.labels.columns]
    covariance, spare = design.covariance(
        domain, scores, names, 2**22 // shares.shape[1], denominators=ones
    )
    statistic, df = counts.rao_scott(covariance)
    return FTest.of(statistic, df, np.where(spare > 0, df * spare, np.nan))


@np.errstate(all="ignore")
def _surveyed_tests(
    design: SurveyDesign, domain: Rows, table: _CountedCells, alternative: str
) -> _Tests:
    counts = table.counts
    statistic, df, df_error, p = rao_scott(design, domain, table.sides, counts)
    if np.isnan(p).all():
        raise results.no_variation()
    if alternative != "two-sided":
        t = counts.signed(statistic)
        p = t_p_value(t, df_error, alternative)
    more = {"df_error": df_error, "design_effect": counts.statistic / (statistic * counts.df)}
    line = _line("Rao-Scott F", counts, p) | {"statistic": statistic, "df": df} | more
    return _Tests([line], [], np.zeros(len(p), bool))


def _cell_scores(sides: list[Levels], shares: Floats, weight: Floats, batch: Batch) -> list[Floats]:
    cell = np.ravel_multi_index([side.codes(batch.frame) for side in sides], [*map(len, sides)])
    codes = batch.codes
    return [((cell == at) - each[codes]) / weight[codes] for at, each in enumerate(shares.T)]


def _unlabelled(source: Rows, domain: Rows, names: list[str]) -> Iterator[Finding]:
    sizes = [each.groups.weight.sum() if each.counted else each.size for each in (source, domain)]
    return missing_labels(names, sizes[0] - sizes[1])


def _untestable(table: _CountedCells) -> Iterator[Finding]:
    counts = table.counts
    if not (untested := np.count_nonzero(np.isnan(counts.df))):
        return
    causes = [
        f"'{name}' has only one label{in_groups(table.groups, side < 1)}"
        for name, side in zip(table.names, counts.sides, strict=False)
        if (side < 1).any()
    ]
    message = f"{listed(causes) or 'There is only one row'}, so there is nothing to compare."
    if untested == len(counts.df):
        raise DataError(message)
    yield Finding("constant", "warning", message, tuple(table.names))


def _few_expected(table: _CountedCells, surveyed: bool) -> Iterator[Finding]:
    counts = table.counts
    if np.count_nonzero(counts.few):
        expected = counts.expected[counts.few]
        expected = expected[expected > 0]
        advice = (
            "Merge rare labels." if surveyed else "Rely on the exact or simulated p, given first."
        )
        message = (
            f"{(expected < 5).sum():,} of {expected.size:,} cells"
            f"{in_groups(table.groups, counts.few)} "
            f"expect fewer than 5 (the least {format_number(expected.min(), 2)}), too few for the "
            f"chi-squared approximation. {advice}"
        )
        yield Finding("few_expected", "warning", message, tuple(table.names))


def _few_by_weight(rows: Rows, table: _CountedCells) -> Iterator[Finding]:
    """Cochran's rule again, at the effective sample size."""
    counts = table.counts
    size = effective_sizes(rows)
    worth = ObservedCounts(counts.observed * (size / counts.n)[:, None, None], counts.shares)
    if (few := (worth.few | (size < 2)) & ~counts.few & (counts.df > 0)).any():
        message = (
            f"With these weights the rows{in_groups(table.groups, few)} are worth as few as "
            f"{format_number(size[few].min(), 2)} equal ones, too few for these cells: p may be "
            "too small."
        )
        yield Finding("uneven_weights", "warning", message, tuple(table.names))


def _sentences(table: _CountedCells, tests: _Tests, alternative: str) -> Iterator[str]:
    p = results.leading(tests.lines, tests.shown, "p_value")
    counts = table.counts
    paired = len(table.names) == 2
    null = f"{quoted(table.names)} were independent"
    null = null if paired else f"{quoted(table.names)} had the expected shares"
    for code, place in described_groups(table.groups, np.isfinite(p)):
        sizes = np.nan_to_num(np.abs(counts.residuals[code]))
        row, column = np.argwhere(sizes >= sizes.max() * (1 - 1e-9))[0]
        observed, expected = (
            each[code, row, column] for each in (counts.observed, counts.expected)
        )
        size = "Cramér's V" if paired else "Cohen's w"
        furthest = (
            f"The cell furthest from expectation is {table.cell(row, column)}: "
            f"{format_number(observed)} against {format_number(expected)}."
        )
        cells = furthest if sizes.max() > 1e-9 else "Every cell has just its expected count."
        yield f"{size}{place} is {format_number(counts.effect_size[code], 2)}. {cells}"
        claim = null
        if alternative != "two-sided":
            first = table.cell(*np.argwhere(counts.expected[code] > 0)[0])
            claim += f" and only {'fewer' if alternative == 'less' else 'more'} of {first} counted"
        yield describe_p_value(
            p[code], claim, tests.simulated[code] and p[code] < 1 / counts.simulations
        )
    yield from count_significant(table.groups, p, null)


def _quoted(table: _CountedCells, row: Line) -> str:
    effect = f"{'V' if len(table.names) == 2 else 'w'} = {apa.bounded(row['effect_size'])}"
    if "df_error" in row:
        return apa.line("F", [row["df"], row["df_error"]], row["statistic"], row["p_value"], effect)
    if not row["test"].startswith("Pearson"):
        return f"{row['test']} test, {apa.p_value(row['p_value'])}, {effect}"
    counts = table.counts
    symbol = f"χ²({counts.df[row['code']]:.0f}, N = {counts.n[row['code']]:,.0f})"
    return apa.line(symbol, [], row["statistic"], row["p_value"], effect)


def _methods(table: _CountedCells, tests: _Tests, design: SurveyDesign | None) -> str:
    names = np.unique(results.leading(tests.lines, tests.shown, "test"))
    aim = "Independence was" if len(table.names) == 2 else "The expected shares were"
    used = " or ".join(METHODS[name] for name in names)
    return f"{aim} tested by {used}{results.design_clause(design)}."
