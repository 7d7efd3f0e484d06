"""Which family of distributions fits a column best, and how well."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_chunks
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, listed
from ogive.inference import results
from ogive.inference.goodness_of_fit import distribution_fit_charts, fitting, rounding
from ogive.inference.goodness_of_fit.distance import NullDistribution
from ogive.inference.goodness_of_fit.fitting import DistributionFit, KSTest
from ogive.inference.results import Inference
from ogive.inference.sample import GroupMoments, Measure
from ogive.results.result import further_table, result, tidy
from ogive.results.wording import (
    MOST_GROUPS_DESCRIBED,
    describe_p_value,
    described_groups,
    in_groups,
    title_with_values,
)
from ogive.stats.distributions.base import Distribution, SufficientStatistics
from ogive.stats.distributions.discrete import Binomial
from ogive.stats.distributions.families import FAMILIES, family_named
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import Names, as_names
from ogive.table.reading import Data
from ogive.validation import check_choice, check_seed, checked

_FEWEST = 3
_LARGEST_PLAIN_COUNT = 50
_BIT = np.log(2)
_TOO_CLOSE = 2.0
_SHARES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class Candidate(NamedTuple):
    """One family's fit to each group. NaN where it has none."""

    distribution: Distribution
    entropy: Floats
    log_likelihood: Floats
    aic: Floats
    ks_test: KSTest
    fit: DistributionFit


@result
class FittedDistribution(Inference):
    """`.table` has the families that could be fitted, best first in each group.

    The methods use the best family unless given another. They return one number, or with `by` an
    array with one for each group.
    """

    shares: Floats
    groups: Levels
    _distributions: Mapping[str, Distribution]
    _best: Any
    """The name of each group's best family."""

    @further_table("Quantiles of the best fit")
    def quantiles(self) -> pl.DataFrame:
        """`share value`, under the best fit."""
        values = _chosen(
            self._distributions,
            self._best,
            lambda distribution: distribution.quantile(self.shares[:, None]),
        )
        lines = [{"share": s, "value": at} for s, at in zip(self.shares, values, strict=True)]
        return results.stacked(self.groups, lines)

    def probability(
        self, low: float = -np.inf, high: float = np.inf, family: str | None = None
    ) -> Any:
        """The fitted chance of a value from `low` to `high`, both included."""
        _check_range(low, high)
        return self._read(partial(_between, low, high), family)

    def quantile(self, share: float, family: str | None = None) -> Any:
        """The least value that the fit puts this share at or below."""
        return self._read(lambda distribution: distribution.quantile(_shares([share])[0]), family)

    def entropy(self, family: str | None = None) -> Any:
        """In bits. For a continuous family it depends on the unit of measurement."""
        return self._read(lambda distribution: distribution.entropy / _BIT, family)

    def _read(self, measure: Any, family: str | None) -> Any:
        names = (
            self._best
            if family is None
            else np.array([check_choice("family", family, self._distributions)])
        )
        values = _chosen(self._distributions, names, measure)
        return values if self.groups.labels.width else float(values[0])


@checked
def fit_distribution(
    data: Data,
    column: str | None = None,
    families: Names = None,
    *,
    trials: int | None = None,
    quantiles: Sequence[float] = _SHARES,
    between: Sequence[float] | None = None,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> FittedDistribution:
    """Fit families by maximum likelihood and rank them by AIC.

    The p-value is that of `kstest`, which allows for the fitting and for rounding. Likelihoods of
    discrete and continuous families cannot be compared, so a call fits only one kind.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        column: The column to fit. It may be left out if the table has only one.
        families: From normal, uniform, exponential, lognormal and gamma, or from binomial and
            poisson. By default the last two for values that look like counts, or else the rest.
        trials: The binomial's number of trials. By default it is estimated too.
        quantiles: The shares at which to give the best fit's quantiles.
        between: A low and a high value; the result states the fitted chance of that range.
        by: One or more columns whose labels form groups, each fitted by itself.
        weights: A column of relative weights. Likelihoods are scaled to the effective sample size.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds the simulated p-values.

    Returns:
        A result whose `.table` has `family parameters log_likelihood aic p_value`, best first.
        Its other members are `.entropy`, `.probability`, `.quantile`.

    >>> fit = fit_distribution([0, 1, 1, 2, 0, 3, 1, 0, 2, 5], families="poisson")
    >>> fit.table["parameters"][0], round(fit.probability(high=0), 4)
    ({'mean': 1.5}, 0.2231)
    """
    seed = check_seed(seed)
    shares = _shares(quantiles)
    if between is not None and len(between) != 2:
        raise OptionError(f"between is a low and a high value; got {between!r}.")
    if between is not None:
        _check_range(*between)
    rows = Rows.of(data, by, weights, counts).about(column)
    column = rows.number(column)
    sample = GroupMoments.weighed(rows, Measure(column))
    usable, findings = results.usable_groups(sample, "no distribution can be fitted", _FEWEST)
    statistics = fitting.sufficient_statistics(rows, sample, trials)
    kinds, remarks = _choose_families(rows, sample, families, trials)
    allowed = {family: usable & _possible(family, statistics) for family in kinds}
    unfitted = list(_unfitted(sample, statistics, usable, allowed))
    if not (
        allowed := {family: where for family, where in allowed.items() if np.count_nonzero(where)}
    ):
        raise DataError(" ".join(finding.message for finding in unfitted))
    candidates, notes = _fit(rows, sample, statistics, allowed, seed)
    aic = np.fmin([each.aic for each in candidates], np.inf)
    order = np.argsort(aic, axis=0, kind="stable")
    fitted = np.isfinite(aic).any(axis=0)
    distributions = {each.distribution.name(): each.distribution for each in candidates}
    best = np.where(fitted, np.array(list(distributions))[order[0]], "")
    stated = {"fit": "maximum likelihood", "p_value": "Kolmogorov-Smirnov, allowing for the fit"}
    return FittedDistribution.from_rows(
        rows,
        title=title_with_values(f"Distributions fitted to {column}", rows.by, sample.n),
        table=_table(sample.groups, candidates, aic, order),
        findings=(
            *sample.findings,
            *findings,
            *remarks,
            *unfitted,
            *notes,
            *_poor_fit(sample, candidates, order),
        ),
        conventions=results.effective_size(rows) | stated | {"entropy": "bits", "seed": seed},
        sentences=partial(_sentences, sample, candidates, order, best, between),
        charts=partial(
            distribution_fit_charts.over_histogram, rows, sample, list(distributions.values()), aic
        ),
        shares=shares,
        groups=sample.groups,
        _distributions=distributions,
        _best=best,
    )


def _shares(shares: Sequence[float]) -> Floats:
    values = np.asarray(shares, np.float64).ravel()
    if not len(values) or not ((values > 0) & (values < 1)).all():
        raise OptionError(f"Quantiles are shares between 0 and 1, such as 0.95; got {shares!r}.")
    return values


@np.errstate(all="ignore")
def _chosen(distributions: Mapping[str, Distribution], names: Any, measure: Any) -> Floats:
    found = [
        np.where(names == name, measure(distribution), np.nan)
        for name, distribution in distributions.items()
        if name in names
    ]
    return np.fmax.reduce(found)


def _check_range(low: float, high: float) -> None:
    if not low <= high:
        raise OptionError(f"The low end, {low:g}, must not be above the high end, {high:g}.")


@np.errstate(all="ignore")
def _between(low: float, high: float, distribution: Distribution) -> Floats:
    ends = np.clip([np.ceil(low) - 1 if distribution.discrete else low, high], -1e300, 1e300)
    return distribution.cdf(ends[1]) - distribution.cdf(ends[0])


def _choose_families(
    rows: Rows, sample: GroupMoments, families: Names, trials: int | None
) -> tuple[list[type[Distribution]], list[Finding]]:
    column = sample.measure.column
    whole = sample.moments.pooled()
    named = [family_named("families", name) for name in dict.fromkeys(as_names(families))]
    if len({family.discrete for family in named}) > 1:
        raise OptionError(
            "Discrete families (binomial, poisson) give probabilities and continuous ones give "
            "densities, so their likelihoods cannot be ranked together. Fit each kind by itself."
        )
    if trials is not None and named and Binomial not in named:
        raise OptionError("trials belongs to the binomial, which is not among the families.")
    wants_counts = named[0].discrete if named else trials is not None
    if named and not wants_counts:
        return named, []
    counts = whole.low[0] >= 0 and whole.high[0] % 1 == 0 and fitting.whole_numbers(rows, column)
    if wants_counts and not counts:
        raise DataError(f"Discrete families have {Binomial.support}, and '{column}' holds others.")
    n = sample.size.sum()
    poisson_like = (
        counts and n >= 30 and abs(whole.variance()[0] / whole.mean[0] - 1) < np.sqrt(18 / n)
    )
    discrete = wants_counts or poisson_like or (counts and whole.high[0] <= _LARGEST_PLAIN_COUNT)
    chosen = named or [family for family in FAMILIES.values() if family.discrete == discrete]
    if wants_counts or not counts:
        return chosen, []
    taken, others = ("counts", "continuous") if discrete else ("measurements", "discrete")
    message = (
        f"Took the whole numbers in '{column}' as {taken}. Name {others} families to fit those."
    )
    return chosen, [Finding("whole_numbers", "note", message, (column,))]


def _possible(family: type[Distribution], statistics: SufficientStatistics) -> Flags:
    allowed = fitting.fittable(family, statistics)
    if family is Binomial and statistics.trials is None:
        return allowed & (statistics.sd**2 < statistics.mean * (1 - 1e-9))
    return allowed


def _unfitted(
    sample: GroupMoments,
    statistics: SufficientStatistics,
    usable: Flags,
    allowed: Mapping[type[Distribution], Flags],
) -> Iterator[Finding]:
    causes: dict[str, list[str]] = {}
    for family, where in allowed.items():
        if np.count_nonzero(failed := usable & ~where):
            cause = f"goes down to {format_number(statistics.low[failed].min())}"
            if family is Binomial and statistics.trials is None:
                cause = "has a variance no smaller than its mean, so no number of trials fits best"
            elif family is Binomial:
                cause = f"goes above the {format_number(statistics.trials or 0)} trials"
            place = in_groups(sample.groups, failed)
            causes.setdefault(f"{place}: {sample.measure} {cause}", []).append(family.name())
    for cause, names in causes.items():
        message = f"Could not fit the {listed(names)}{cause}."
        yield Finding("not_fitted", "note", message, (sample.measure.column,))


@np.errstate(all="ignore")
def _fit(
    rows: Rows,
    sample: GroupMoments,
    statistics: SufficientStatistics,
    allowed: Mapping[type[Distribution], Flags],
    seed: int,
) -> tuple[list[Candidate], list[Finding]]:
    column = sample.measure.column
    chunks = sorted_chunks(rows, column)
    grid = rounding.find_grid(rows, column, chunks)
    distributions = []
    ks_tests = []
    for family, where in allowed.items():
        distribution = family.fit(statistics)
        null = NullDistribution(
            fitting.for_test(distribution, sample), True, seed=seed, trials=statistics.trials
        )
        ks_tests.append(KSTest(null, sample, where & (sample.n > _FEWEST), grid))
        if family is Binomial and statistics.trials is None:
            distribution = fitting.likeliest_binomial(rows, column, statistics, where)
        distributions.append(
            family(*(np.where(where, value, np.nan) for value in distribution.parameters.values()))
        )
    discrete = distributions[0].discrete
    totals = np.zeros((len(distributions), len(sample.n)))
    crowding = 0.0
    for chunk in chunks:
        for ks_test in ks_tests:
            ks_test.see(chunk)
        if discrete:
            found = chunk.distinct()
            totals += [
                found.total(distribution[found.codes].log_density(found.values))
                for distribution in distributions
            ]
        else:
            crowding = max(crowding, rounding.crowding(chunk, sample, grid))
    candidates = []
    for distribution, total, ks_test in zip(distributions, totals, ks_tests, strict=True):
        entropy = distribution.entropy
        # In each continuous family, the fitted entropy is minus the mean log density.
        total = sample.size * (total / sample.moments.weight if discrete else -entropy)
        total = np.where(allowed[type(distribution)], total, np.nan)
        given = isinstance(distribution, Binomial) and statistics.trials is not None
        aic = 2 * (len(distribution.parameters) - given - total)
        candidates.append(Candidate(distribution, entropy, total, aic, ks_test, ks_test.best()))
    rounded = not discrete and any(ks_test.rounds for ks_test in ks_tests)
    return candidates, list(rounding.ties(column, grid, rounded, crowding))


@np.errstate(invalid="ignore")
def _table(groups: Levels, candidates: list[Candidate], aic: Floats, order: Any) -> pl.DataFrame:
    code, rank = np.isfinite(np.sort(aic, axis=0)).T.nonzero()
    which = order[rank, code]
    absent = np.full(len(groups), np.nan)
    # Longer lists first, so that a shared name keeps its place in them: shape, then rate.
    lists = sorted((each.distribution.parameters for each in candidates), key=len, reverse=True)
    names = list(dict.fromkeys(name for parameters in lists for name in parameters))
    fitted = [
        [each.distribution.parameters.get(name, absent) for name in names] for each in candidates
    ]
    numbers = [[each.log_likelihood, each.aic, *each.fit, each.entropy] for each in candidates]
    total, score, distance, p, entropy = np.array(numbers)[which, :, code].T
    parameters = np.array(fitted)[which, :, code].T
    columns = {
        "family": np.array([each.distribution.name() for each in candidates], object)[which],
        "parameters": tidy(dict(zip(names, parameters, strict=True))).to_struct(),
        "log_likelihood": total,
        "aic": score,
        "p_value": p,
        "delta_aic": score - aic.min(axis=0)[code],
        "distance": distance,
        "entropy": entropy / _BIT,
    }
    return groups.attach(tidy(columns), code)


def _poor_fit(sample: GroupMoments, candidates: list[Candidate], order: Any) -> Iterator[Finding]:
    p = order[0].choose([each.fit.p_value for each in candidates])
    if (poor := p < 0.01).any():
        message = (
            f"Even the best family does not fit {sample.measure}{in_groups(sample.groups, poor)} "
            "(p < .01), so its probabilities and quantiles can be far out, above all in the tails."
        )
        yield Finding("poor_fit", "warning", message, (sample.measure.column,))


def _sentences(
    sample: GroupMoments,
    candidates: list[Candidate],
    order: Any,
    best: Any,
    between: Sequence[float] | None,
) -> Iterator[str]:
    for code, place in described_groups(sample.groups, best != ""):
        first, *rest = (candidates[at] for at in order[:, code])
        yield f"The best fit to {sample.measure}{place} is the {first.distribution[code]}."
        if close := [
            each.distribution.name()
            for each in rest
            if each.aic[code] - first.aic[code] < _TOO_CLOSE
        ]:
            yield f"The data cannot tell it from the {listed(close)}."
        if np.isfinite(p := first.fit.p_value[code]):
            bounded = first.ks_test.bounded(first.fit.p_value)[code]
            yield describe_p_value(p, f"the population were {best[code]}", bounded)
        if between is not None:
            low, high = between
            chance = format_number(100 * float(_between(low, high, first.distribution[code])))
            yield f"It gives a value from {low:,.12g} to {high:,.12g} a chance of {chance}%."
    if len(sample.groups) > MOST_GROUPS_DESCRIBED:
        names, wins = np.unique(best[best != ""], return_counts=True)
        yield f"The {names[wins.argmax()]} fits best in {wins.max():,} of {wins.sum():,} groups."
