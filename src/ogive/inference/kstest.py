"""Kolmogorov-Smirnov tests of one sample against a law, and of two samples."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_chunks
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number
from ogive.inference import fitting, law_charts, rounding, two_samples, verdict
from ogive.inference.distance import Null
from ogive.inference.fitting import Judge
from ogive.inference.sample import Measure, Sample
from ogive.inference.verdict import Inference, Line
from ogive.results.wording import P_VALUE_LIMITS, describe_p_value, title_with_values
from ogive.stats.distributions.base import Parameters
from ogive.stats.distributions.discrete import Binomial
from ogive.stats.distributions.families import family_named
from ogive.summaries.kernel import Floats
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import check_alternative, check_seed, checked

_FEWEST_FITTED = 4


@checked
def kstest(
    data: Data,
    column: str | None = None,
    *,
    against: str = "normal",
    parameters: Parameters | None = None,
    by: Names = None,
    alternative: str = "two-sided",
    weights: str | None = None,
    counts: str | None = None,
    seed: int = 0,
) -> Inference:
    """Test whether a column follows a law, or whether two groups follow the same one.

    The statistic, also the effect size, is the widest gap between the two cumulative curves. The
    p-value allows for parameters fitted to the data (Lilliefors), and for rounding and ties.

    Args:
        data: A path, frame, dict, array, list or `Table`.
        column: The column to test. It may be left out if the table has only one.
        against: A family that `fit_distribution` knows.
        parameters: The law's parameters, by name or in order. By default they are fitted.
        by: A column whose two labels name samples to compare with each other instead.
        alternative: "two-sided"; "greater" if the (first) sample's curve may lie above the other,
            so that its values are smaller; or "less".
        weights: A column of relative weights. The test then uses the effective sample size.
        counts: A column saying how many identical rows each row stands for.
        seed: Seeds a simulated p-value.

    >>> test = kstest([k**4 for k in range(1, 21)])
    >>> test.table["test"][0], round(test.table["p_value"][0], 3)
    ('Lilliefors', 0.008)
    """
    alternative, seed = check_alternative(alternative), check_seed(seed)
    rows = Rows.of(data, by, weights, counts).about(column)
    column = rows.number(column)
    sample = Sample.weighed(rows, Measure(column))
    stated: dict[str, Any] = {"alternative": alternative, "effect_size": "the distance D"}
    if rows.by:
        if parameters is not None or against != "normal":
            raise OptionError("by compares two samples; leave out against and parameters.")
        sample, judge = sample.compared(), None
        lines, findings = [_two_samples(rows, sample, alternative)], list[Finding]()
    else:
        judge, findings = one_sample(rows, sample, against, parameters, alternative, seed)
        lines, null = _lines(judge), judge.null
        stated |= {"against": null.law.name(), "fitted": null.fitted, **null.law[0].parameters}
        stated |= {"seed": seed} if judge.rounds or not null.by_formula else {}
    return Inference(
        title=title_with_values(f"Kolmogorov-Smirnov test of {column}", rows.by, sample.n),
        content=verdict.stacked(verdict.WHOLE, lines),
        findings=(*sample.findings, *findings),
        conventions=verdict.effective_size(rows) | stated,
        provenance=rows.table.provenance,
        say=partial(_statements, sample, judge, lines[0], alternative),
        draw=partial(law_charts.cumulative, rows, sample, judge.null.law[0] if judge else None),
    )


@np.errstate(all="ignore")
def one_sample(
    rows: Rows,
    sample: Sample,
    against: str,
    parameters: Parameters | None,
    alternative: str = "two-sided",
    seed: int = 0,
) -> tuple[Judge, list[Finding]]:
    """Measure each group against a law."""
    family, column = family_named("against", against), sample.measure.column
    only_trials = (
        family is Binomial and isinstance(parameters, Mapping) and {*parameters} == {"trials"}
    )
    unfit = f"The {family.name()} family has {family.support}, and '{column}' holds others."
    if family.discrete and not fitting.whole_numbers(rows, column):
        raise DataError(unfit)
    if parameters is not None and not only_trials:
        null, usable = Null(family.given(parameters), False, alternative, seed), sample.n > 0
    else:
        usable, _ = verdict.usable_groups(sample, "a fitted law cannot be tested", _FEWEST_FITTED)
        trials = parameters["trials"] if isinstance(parameters, Mapping) else None
        evidence = fitting.gather(rows, sample, trials)
        usable &= fitting.fittable(family, evidence)
        if not usable.any():
            raise DataError(
                unfit if trials is None else f"'{column}' is not within 0 to {trials:g}."
            )
        null = Null(fitting.for_test(family.fit(evidence), sample), True, alternative, seed, trials)
    slices, crowding = sorted_chunks(rows, column), 0.0
    judge = Judge(null, sample, usable, rounding.find_grid(rows, column, slices))
    for steps in slices:
        judge.see(steps)
        crowding = max(crowding, rounding.crowding(steps, sample, judge.grid))
    ties = rounding.ties(column, judge.grid, judge.rounds, crowding)
    return judge, [] if family.discrete else list(ties)


def _lines(judge: Judge) -> list[Line]:
    null = judge.null
    name = "Lilliefors" if null.fitted else "Kolmogorov-Smirnov"
    if null.law.discrete:
        return [_line(f"{name}, simulated p", *judge.on_grid())]
    lines = [_line(f"{name}, simulated p", *judge.on_grid())] if judge.rounds else []
    return [*lines, _line(name, *judge.plain(judge.usable))]


def _two_samples(rows: Rows, sample: Sample, alternative: str) -> Line:
    if len(sample.groups) != 2:
        way = ". Keep two with where" * (len(sample.groups) > 2)
        raise verdict.too_few_groups(sample, f"this test compares two{way}")
    rows = sample.own_rows(rows)
    exact = not rows.weighted and bool(sample.n.sum() <= two_samples.MOST_EXACT)
    slices = sorted_chunks(rows, sample.measure.column)
    found = two_samples.compare(slices, sample.size, sample.moments.weight, exact, alternative)
    return _line(f"two-sample Kolmogorov-Smirnov{', exact' * exact}", *np.array(found)[:, None])


def _line(name: str, distance: Floats, p_value: Floats) -> Line:
    start = {"test": name, "statistic": distance, "df": np.nan}
    return start | {"p_value": p_value, "effect_size": distance}


def _statements(sample: Sample, judge: Judge | None, line: Line, alternative: str) -> Iterator[str]:
    if judge:
        law, fitted = judge.null.law[0], judge.null.fitted
        subject = f"and of the {'fitted ' * fitted}{law}"
        subject += ", rounded alike," * (judge.rounds and not law.discrete)
        claim = f"the population were {'any' if fitted else 'that'} {law.name()} law"
    else:
        subject = f"in '{sample.groups.name(0)}' and '{sample.groups.name(1)}'"
        claim = "both groups came from one distribution"
    gap = f"differ by at most {format_number(100 * line['statistic'][0], 3)} percentage points"
    side = "" if alternative == "two-sided" else " in the direction tested"
    yield f"The cumulative curves of {sample.measure} {subject} {gap}{side}."
    yield describe_p_value(line["p_value"][0], claim, judge and judge.bounded(line["p_value"])[0])
    yield P_VALUE_LIMITS
