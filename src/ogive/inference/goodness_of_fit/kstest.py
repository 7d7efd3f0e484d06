"""Kolmogorov-Smirnov tests of one sample against a distribution, and of two samples."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_chunks
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number
from ogive.inference import results
from ogive.inference.goodness_of_fit import distribution_fit_charts, fitting, rounding
from ogive.inference.goodness_of_fit.distance import MOST_EXACT, NullDistribution, compare
from ogive.inference.goodness_of_fit.fitting import KSTest
from ogive.inference.results import Inference, Line
from ogive.inference.sample import GroupMoments, Measure
from ogive.results import apa
from ogive.results.wording import describe_p_value, title_with_values
from ogive.stats.distributions.base import Parameters
from ogive.stats.distributions.discrete import Binomial
from ogive.stats.distributions.families import family_named
from ogive.summaries.kernel import Floats
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import Alternative, check_seed, checked

_FEWEST_FITTED = 4


@checked
def kstest(
    data: Data,
    column: str | None = None,
    *,
    against: str = "normal",
    parameters: Parameters | None = None,
    by: Names = None,
    alternative: Alternative = "two-sided",
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> Inference:
    """Test whether a column follows a distribution, or whether two groups follow the same one.

    The statistic, also the effect size, is the widest gap between the two cumulative curves. The
    p-value allows for parameters fitted to the data (Lilliefors), and for rounding and ties.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        column: The column to test. It may be left out if the table has only one.
        against: normal, uniform, exponential, lognormal, gamma, binomial or poisson.
        parameters: The distribution's parameters, by name or in order. By default they are fitted.
        by: A column whose two labels name samples to compare with each other instead.
        alternative: "two-sided"; "greater" if the (first) sample's curve may lie above the other,
            so that its values are smaller; or "less".
        weights: A column of relative weights. The test then uses the effective sample size.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds a simulated p-value.

    Returns:
        A result whose `.table` has `test statistic df p_value effect_size`.

    >>> test = kstest([k**4 for k in range(1, 21)])
    >>> test.table["test"][0], round(test.table["p_value"][0], 3)
    ('Lilliefors', 0.008)
    """
    seed = check_seed(seed)
    rows = Rows.of(data, by, weights, counts).about(column)
    column = rows.number(column)
    sample = GroupMoments.weighed(rows, Measure(column))
    stated: dict[str, Any] = {"alternative": alternative, "effect_size": "the distance D"}
    if rows.by:
        if parameters is not None or against != "normal":
            raise OptionError("by compares two samples; leave out against and parameters.")
        sample = sample.compared()
        ks_test = None
        lines = [_two_samples(rows, sample, alternative)]
        findings = list[Finding]()
    else:
        ks_test, findings = one_sample(rows, sample, against, parameters, alternative, seed)
        lines = _lines(ks_test)
        null = ks_test.null
        stated |= {
            "against": null.distribution.name(),
            "fitted": null.fitted,
            **null.distribution[0].parameters,
        }
        stated |= {"seed": seed} if ks_test.rounds or not null.by_formula else {}
    return Inference.from_rows(
        rows,
        title=title_with_values(f"Kolmogorov-Smirnov test of {column}", rows.by, sample.n),
        table=results.stacked(results.WHOLE, lines),
        findings=(*sample.findings, *findings),
        conventions=results.effective_size(rows) | stated,
        sentences=partial(_sentences, sample, ks_test, lines[0], alternative),
        apa=partial(_apa, lines[0]),
        methods=_methods(ks_test, lines[0], alternative),
        charts=partial(
            distribution_fit_charts.cumulative,
            rows,
            sample,
            ks_test.null.distribution[0] if ks_test else None,
        ),
    )


@np.errstate(all="ignore")
def one_sample(
    rows: Rows,
    sample: GroupMoments,
    against: str,
    parameters: Parameters | None,
    alternative: str = "two-sided",
    seed: int = 0,
) -> tuple[KSTest, list[Finding]]:
    """Measure each group against a distribution."""
    family = family_named("against", against)
    column = sample.measure.column
    only_trials = (
        family is Binomial and isinstance(parameters, Mapping) and {*parameters} == {"trials"}
    )
    unfit = f"The {family.name()} family has {family.support}, and '{column}' holds others."
    if family.discrete and not fitting.whole_numbers(rows, column):
        raise DataError(unfit)
    if parameters is not None and not only_trials:
        null = NullDistribution(family.given(parameters), False, alternative, seed)
        usable = sample.n > 0
    else:
        usable, _ = results.usable_groups(
            sample, "a fitted distribution cannot be tested", _FEWEST_FITTED
        )
        trials = parameters["trials"] if isinstance(parameters, Mapping) else None
        statistics = fitting.sufficient_statistics(rows, sample, trials)
        usable &= fitting.fittable(family, statistics)
        if not usable.any():
            raise DataError(
                unfit if trials is None else f"'{column}' is not within 0 to {trials:g}."
            )
        null = NullDistribution(
            fitting.for_test(family.fit(statistics), sample), True, alternative, seed, trials
        )
    chunks = sorted_chunks(rows, column)
    crowding = 0.0
    ks_test = KSTest(null, sample, usable, rounding.find_grid(rows, column, chunks))
    for chunk in chunks:
        ks_test.see(chunk)
        crowding = max(crowding, rounding.crowding(chunk, sample, ks_test.grid))
    ties = rounding.ties(column, ks_test.grid, ks_test.rounds, crowding)
    return ks_test, [] if family.discrete else list(ties)


def _lines(ks_test: KSTest) -> list[Line]:
    null = ks_test.null
    name = "Lilliefors" if null.fitted else "Kolmogorov-Smirnov"
    if null.distribution.discrete:
        return [_line(f"{name}, simulated p", *ks_test.on_grid())]
    lines = [_line(f"{name}, simulated p", *ks_test.on_grid())] if ks_test.rounds else []
    return [*lines, _line(name, *ks_test.plain(ks_test.usable))]


def _two_samples(rows: Rows, sample: GroupMoments, alternative: str) -> Line:
    if len(sample.groups) != 2:
        way = ". Keep two with where" if len(sample.groups) > 2 else ""
        raise results.too_few_groups(sample, f"this test compares two{way}")
    rows = sample.own_rows(rows)
    exact = not rows.weighted and bool(sample.n.sum() <= MOST_EXACT)
    chunks = sorted_chunks(rows, sample.measure.column)
    found = compare(chunks, sample.size, sample.moments.weight, exact, alternative)
    return _line(
        f"two-sample Kolmogorov-Smirnov{', exact' if exact else ''}", *np.array(found)[:, None]
    )


def _line(name: str, distance: Floats, p_value: Floats) -> Line:
    start = {"test": name, "statistic": distance, "df": np.nan}
    return start | {"p_value": p_value, "effect_size": distance}


def _sentences(
    sample: GroupMoments, ks_test: KSTest | None, line: Line, alternative: str
) -> Iterator[str]:
    if ks_test:
        distribution = ks_test.null.distribution[0]
        fitted = ks_test.null.fitted
        subject = f"and of the {'fitted ' if fitted else ''}{distribution}"
        subject += ", rounded alike," if ks_test.rounds and not distribution.discrete else ""
        claim = (
            f"the population were {'any' if fitted else 'that'} {distribution.name()} distribution"
        )
    else:
        subject = f"in '{sample.groups.name(0)}' and '{sample.groups.name(1)}'"
        claim = "both groups came from one distribution"
    gap = f"differ by at most {format_number(100 * line['statistic'][0], 3)} percentage points"
    side = "" if alternative == "two-sided" else " in the direction tested"
    yield f"The cumulative curves of {sample.measure} {subject} {gap}{side}."
    yield describe_p_value(
        line["p_value"][0], claim, ks_test and ks_test.bounded(line["p_value"])[0]
    )


def _apa(line: Line) -> Iterator[str]:
    yield f"D = {apa.bounded(line['statistic'][0])}, {apa.p_value(line['p_value'][0])}"


def _methods(ks_test: KSTest | None, line: Line, alternative: str) -> str:
    test = f"a {results.tails(alternative)} Kolmogorov-Smirnov test"
    if ks_test is None:
        return f"The two groups' distributions were compared by {test}."
    fitted = ", with Lilliefors's correction for fitted parameters" if ks_test.null.fitted else ""
    simulated = " Its p-value was simulated." if "simulated" in line["test"] else ""
    name = ks_test.null.distribution.name()
    return f"The fit of the {name} distribution was assessed by {test}{fitted}.{simulated}"
