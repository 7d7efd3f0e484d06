"""Tests on ranks, which assume no shape."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import rank_sums
from ogive.errors import DataError, OptionError
from ogive.formatting import format_percent
from ogive.inference.results import Inference, too_few_groups
from ogive.inference.sample import GroupMoments, Measure
from ogive.plots.interval_chart import intervals
from ogive.plots.spec import Chart
from ogive.results import wording
from ogive.results.result import further_table, result, tidy
from ogive.stats.rank_tests import MannWhitney, mann_whitney
from ogive.summaries.kernel import Floats
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import Alternative, checked


@result
class RankTest(Inference):
    """The effect size is the rank-biserial correlation, from -1 to 1."""

    _sample: GroupMoments
    _mean_ranks: Floats

    @further_table("Ranks")
    def groups(self) -> pl.DataFrame:
        """`n mean_rank` for each group."""
        table = tidy({"n": self._sample.count, "mean_rank": self._mean_ranks})
        return self._sample.groups.attach(table, np.arange(table.height))

    def charts(self) -> list[Chart]:
        groups = self._sample.groups
        ranks = self._mean_ranks
        dots = {"estimate": ranks, "ci_low": ranks, "ci_high": ranks}
        names = [groups.name(code) for code in range(len(groups))]
        spec = intervals(names, dots, "mean rank", null=(self._sample.n.sum() + 1) / 2)
        title = f"Mean ranks of {self._sample.measure.column}"
        return [Chart(title, spec, "Each group's mean rank, beside that of all values (dashed).")]


@checked
def ranktest(
    data: Data,
    column: str | None = None,
    *,
    by: Names,
    alternative: Alternative = "two-sided",
    counts: str | None = None,
) -> RankTest:
    """Test whether the values of one of two groups tend to be higher (Mann and Whitney, 1947).

    The p-value is exact for under 50 values in each group and no ties. Otherwise it is the normal
    approximation, corrected for ties and continuity.

    Args:
        data: A path, frame, dict or `Table`.
        column: The column to test. It may be left out if it is the only one besides the groups.
        by: A column whose two labels name the groups to compare.
        alternative: "two-sided"; or "less" or "greater", for the first group in the result.
        counts: A column saying how many identical rows each row stands for.

    Returns:
        A result whose `.table` has `test statistic df p_value effect_size`, with `.groups`.

    >>> ranktest({"x": [1, 2, 3, 4, 5, 6], "g": list("aaabbb")}, by="g").table["p_value"][0]
    0.1
    """
    rows = Rows.of(data, by, counts=counts).about(column, exact=True)
    if not rows.by:
        raise OptionError("Name the groups to compare in by.")
    column = rows.number(column)
    rows, _ = rows.measured_from([column])  # Long integers keep their order, and every digit.
    sample = GroupMoments.of(rows, Measure(column)).compared()
    if len(sample.groups) != 2:
        raise too_few_groups(sample, "this test compares two")
    if sample.moments.low.min() == sample.moments.high.max():
        raise DataError(f"{sample.measure} is constant, so it has no ranks to compare.")
    sums, ties = rank_sums(sample.own_rows(rows), column)
    m, n = sample.count.tolist()
    test = mann_whitney(sums[0], m, n, ties, alternative)
    name = "Mann-Whitney U, exact p" if test.is_exact else "Mann-Whitney U"
    row = {"test": name, "statistic": test.u, "df": np.nan, "p_value": test.p_value}
    return RankTest.from_rows(
        rows,
        title=wording.title_with_values(f"Rank test of {column}", rows.by, sample.n),
        table=tidy(row | {"effect_size": test.rank_biserial}),
        findings=sample.findings,
        conventions={"alternative": alternative, "effect_size": "rank-biserial r"},
        sentences=partial(_sentences, sample, test),
        _sample=sample,
        _mean_ranks=sums / sample.n,
    )


def _sentences(sample: GroupMoments, test: MannWhitney) -> Iterator[str]:
    first, second = map(sample.groups.name, (0, 1))
    share = format_percent(test.u / sample.n.prod())
    yield (
        f"A value of {sample.measure} in '{first}' is above one in '{second}' in {share} of "
        "pairs, counting half of the ties."
    )
    yield wording.describe_p_value(test.p_value, "both groups came from one distribution")
    yield wording.P_VALUE_LIMITS
