"""Is this column normal? A test, the shares within k SDs, and pictures to judge by."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import special

from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_chunks
from ogive.findings import Finding
from ogive.formatting import format_number, listed, pluralize
from ogive.inference import results
from ogive.inference.goodness_of_fit import distribution_fit_charts, rounding
from ogive.inference.goodness_of_fit.distance import KSDistance, simulations_for
from ogive.inference.goodness_of_fit.rounding import RecordingGrid
from ogive.inference.results import Inference, Line
from ogive.inference.sample import GroupMoments, Measure
from ogive.results import apa
from ogive.results.result import further_table, result
from ogive.results.wording import (
    count_significant,
    describe_p_value,
    described_groups,
    in_groups,
    title_with_values,
)
from ogive.stats import normality as normal_tests
from ogive.stats.distributions.continuous import Normal
from ogive.stats.inference import simulated_p
from ogive.summaries.ecdf import SortedChunk
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import check_seed, checked

_SDS = np.array([1, 2, 3])
_JUST_INSIDE = _SDS * (1 - 1e-12)
_FEW_TO_TELL = 30
_SLIGHT = 0.02


@result
class Normality(Inference):
    """`distance` is the widest gap from the fitted normal's cumulative curve."""

    groups: Levels
    _shares: Floats

    @further_table("Shares within k SDs of the mean")
    def bands(self) -> pl.DataFrame:
        """`k observed normal`: the shares of values within k SDs of the mean."""
        lines = [
            {"k": k, "observed": observed, "normal": special.erf(k / np.sqrt(2))}
            for k, observed in zip(_SDS.tolist(), self._shares.T, strict=True)
        ]
        return results.stacked(self.groups, lines)


class ShapeSummary(NamedTuple):
    """What one pass over the sorted values finds in each group. NaN where it is not usable."""

    w: Floats
    distance: Floats
    shares: Floats
    crowding: float


@np.errstate(all="ignore")
def _profile(
    chunks: Iterable[SortedChunk],
    sample: GroupMoments,
    usable: Flags,
    shapiro: Flags,
    grid: RecordingGrid,
) -> ShapeSummary:
    mean = sample.mean
    sd = np.where(usable, sample.sd, np.nan)
    weight = sample.moments.weight
    gap = KSDistance(Normal(mean, sd), weight)
    reach = sd[:, None] * _JUST_INSIDE
    slope = np.zeros(len(mean))
    inside = reach * 0
    crowding = 0.0
    for chunk in chunks:
        gap.see(chunk)
        inside += chunk.weight_between(mean[:, None] - reach, mean[:, None] + reach)
        if np.count_nonzero(shapiro):
            slope += normal_tests.shapiro_slopes(chunk, mean, sample.count * shapiro)
        crowding = max(crowding, rounding.crowding(chunk, sample, grid))
    w = np.where(shapiro, np.minimum((slope / sd) ** 2 / (sample.n - 1), 1), np.nan)
    return ShapeSummary(w, gap.distance(), inside / weight[:, None], crowding)


@checked
def normality(
    data: Data,
    column: str | None = None,
    *,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> Normality:
    """Test whether a column could come from a normal population, and show how it departs.

    The test is Shapiro and Wilk's or, past 5,000 values or with weights, Doornik and Hansen's.
    Where rounding would make it reject, a simulated p-value comes first.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        column: The column to test. It may be left out if the table has only one.
        by: One or more columns whose labels form groups, each tested by itself.
        weights: A column of relative weights. The test then uses the effective sample size.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds a simulated p-value, and the normal sample that is drawn for comparison.

    Returns:
        A result whose `.table` has `test statistic df p_value effect_size`. Its other members are
        `.bands`.

    >>> found = normality([76, 64, 62, 81, 70, 72, 81, 63, 67, 77])
    >>> round(found.table["p_value"][0], 4), found.bands["observed"].to_list()
    (0.3238, [0.5, 1.0, 1.0])
    """
    seed = check_seed(seed)
    rows = Rows.of(data, by, weights, counts).about(column)
    column = rows.number(column)
    sample = GroupMoments.weighed(rows, Measure(column))
    fewest = normal_tests.FEWEST_FOR_MOMENTS if rows.weighted else 3
    usable, findings = results.usable_groups(sample, "its shape cannot be tested", fewest)
    shapiro = usable & (sample.n <= normal_tests.MOST_FOR_SHAPIRO) & (not rows.weighted)
    chunks = sorted_chunks(rows, column)
    grid = rounding.find_grid(rows, column, chunks)
    profile = _profile(chunks, sample, usable, shapiro, grid)
    lines, shown, rounded = _tests(sample, profile, usable, shapiro, grid, seed)
    p = results.leading(lines, shown, "p_value")
    findings += rounding.ties(column, grid, np.count_nonzero(rounded), profile.crowding)
    return Normality.from_rows(
        rows,
        title=title_with_values(f"Normality of {column}", rows.by, sample.n),
        table=results.stacked(sample.groups, lines, shown),
        findings=(*sample.findings, *findings, *_power_findings(sample, profile, usable, p)),
        conventions=(
            results.effective_size(rows)
            | {"variance": "sample (n-1)"}
            | ({"seed": seed} if rounded.any() else {})
        ),
        sentences=partial(_sentences, sample, profile, usable, p, rounded),
        apa=partial(results.apa_of_first_rows, sample.groups, lines, shown, _quoted),
        methods=_methods(usable, shapiro, rounded),
        groups=sample.groups,
        _shares=profile.shares,
        charts=partial(distribution_fit_charts.beside_normal, rows, sample, usable, seed),
    )


@np.errstate(all="ignore")
def _tests(
    sample: GroupMoments,
    profile: ShapeSummary,
    usable: Flags,
    shapiro: Flags,
    grid: RecordingGrid,
    seed: int,
) -> tuple[list[Line], list[Flags], Flags]:
    """The lines, the groups that show each, and the groups in which rounding matters."""
    n = sample.size
    by_moments = usable & ~shapiro
    size = np.maximum(n, normal_tests.FEWEST_FOR_MOMENTS)
    omnibus = normal_tests.doornik_hansen(sample.skewness, sample.kurtosis, size)
    statistic = np.where(by_moments, omnibus, profile.w)
    p_value = np.where(by_moments, np.exp(-omnibus / 2), normal_tests.shapiro_p(profile.w, n))
    # Rounding adds this share of the variance (Sheppard), which takes as much from W, and 1.2
    # times its square from the kurtosis.
    noise = (grid.step / sample.sd) ** 2 / 12
    moves_kurtosis = (noise > 0.05) | (noise**2 * np.sqrt(n) > 0.4)
    rounded = usable & np.where(by_moments, moves_kurtosis, noise * (n + 2) > 0.04)
    names = results.either(by_moments, "Doornik-Hansen", "Shapiro-Wilk")
    df = np.where(by_moments, 2.0, np.nan)
    textbook = {"test": names, "statistic": statistic, "df": df, "p_value": p_value}
    textbook |= {"effect_size": np.nan, "n": sample.count, "skewness": sample.skewness}
    textbook |= {"kurtosis": sample.kurtosis, "distance": profile.distance}
    if not rounded.any():
        return [textbook], [np.ones_like(usable)], rounded
    misfit = np.where(by_moments, omnibus, 1 - profile.w)
    simulated = _simulated_p(sample, misfit, rounded, shapiro, grid, seed)
    first = textbook | {"test": names + ", simulated p", "df": np.nan, "p_value": simulated}
    return [first, textbook], [rounded, np.ones_like(usable)], rounded


def _simulated_p(
    sample: GroupMoments,
    misfit: Floats,
    rounded: Flags,
    shapiro: Flags,
    grid: RecordingGrid,
    seed: int,
) -> Floats:
    """A parametric bootstrap from each group's normal distribution, rounded as its values were."""
    p_value = np.full(len(misfit), np.nan)
    count = simulations_for(int(rounded.sum()))
    for group in np.flatnonzero(rounded).tolist():
        mean = (sample.mean[group] - grid.origin) / grid.step
        sd = sample.sd[group] / grid.step
        unrounded_sd = np.sqrt(max(sd * sd - 1 / 12, sd * sd / 2))
        n = int(sample.whole_size[group])
        random = np.random.default_rng([seed, group])
        null = normal_tests.of_rounded_normals(
            n, mean % 1, unrounded_sd, count, shapiro[group], random
        )
        p_value[group] = simulated_p(null, misfit[group])
    return p_value


def _power_findings(
    sample: GroupMoments, profile: ShapeSummary, usable: Flags, p: Floats
) -> Iterator[Finding]:
    columns = (sample.measure.column,)
    if (few := usable & (sample.size < _FEW_TO_TELL)).any():
        message = (
            f"{sample.measure} has too little data to tell{in_groups(sample.groups, few)}: "
            f"samples of {pluralize(sample.n[few].min(), 'value')} from populations far from "
            "normal often pass."
        )
        yield Finding("small_sample", "warning", message, columns)
    if (slight := (p < 0.05) & (profile.distance < _SLIGHT)).any():
        message = (
            f"{sample.measure} is not exactly normal{in_groups(sample.groups, slight)}, but its "
            f"cumulative curve is within {format_number(100 * profile.distance[slight].max(), 2)} "
            "percentage points of one. That matters only if the far tails do."
        )
        yield Finding("slight_departure", "note", message, columns)


def _sentences(
    sample: GroupMoments, profile: ShapeSummary, usable: Flags, p: Floats, simulated: Flags
) -> Iterator[str]:
    for code, place in described_groups(sample.groups, usable):
        shares = listed(f"{format_number(100 * share, 3)}%" for share in profile.shares[code])
        yield (
            f"Of {sample.measure}{place}, {shares} lie within 1, 2 and 3 SDs of the mean; a normal "
            "distribution has 68.3%, 95.4% and 99.7%."
        )
        is_least = simulated[code] and p[code] < 1 / simulations_for(int(simulated.sum()))
        yield describe_p_value(p[code], "the population were normal", is_least)
    yield from count_significant(sample.groups, p, "the population were normal")


def _quoted(row: Line) -> str:
    if row["test"].startswith("Shapiro"):
        return f"W = {apa.bounded(row['statistic'])}, {apa.p_value(row['p_value'])}"
    return apa.line("χ²", [row["df"]], row["statistic"], row["p_value"])


def _methods(usable: Flags, shapiro: Flags, rounded: Flags) -> str:
    names = np.unique(results.either(shapiro[usable], "Shapiro-Wilk", "Doornik-Hansen"))
    simulated = ", with a p-value simulated to allow for rounding" if rounded.any() else ""
    return f"Normality was assessed by the {' or '.join(names)} test{simulated}."
