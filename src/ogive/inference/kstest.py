"""Kolmogorov-Smirnov tests of one sample against a law, and of two samples."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive.descriptive.histogram import one_number
from ogive.engine.rows import Rows
from ogive.errors import DataError, OptionError
from ogive.findings import Finding, figure
from ogive.inference import curves, fitting, lattice, verdict
from ogive.inference.distance import Null, directed
from ogive.inference.families import Binomial, Parameters, family_named
from ogive.inference.fitting import Fit, Judge
from ogive.inference.pivot import settle_alternative
from ogive.inference.sample import Measure, Sample
from ogive.inference.steps import Steps, find_grid, staircase
from ogive.inference.ttest import too_few_groups
from ogive.inference.verdict import Inference, Line
from ogive.summaries.kernel import Floats
from ogive.summaries.random import settle_seed
from ogive.table.names import Names
from ogive.table.reading import Data

_FEWEST_FITTED = 4


class Outcome(NamedTuple):
    lines: list[Line]
    shown: list[Any]
    findings: list[Finding]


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
    alternative, seed = settle_alternative(alternative), settle_seed(seed)
    rows = Rows.of(data, by, weights, counts).about(column)
    column = one_number(rows, column)
    sample = Sample.weighed(rows, Measure(column))
    stated: dict[str, Any] = {"alternative": alternative, "effect_size": "the distance D"}
    if rows.by:
        if parameters is not None or against != "normal":
            raise OptionError("by compares two samples; leave out against and parameters.")
        everyone, sample = sample.groups, sample.compared()
        if len(sample.groups) != 2:
            way = ". Keep two with where" * (len(sample.groups) > 2)
            raise too_few_groups(sample, f"this test compares two{way}")
        chosen = np.isin(np.arange(len(everyone)), everyone.codes(sample.groups.labels))
        steps = staircase(rows if chosen.all() else rows.only_groups(chosen), column)
        line = two_samples(steps, sample.size, sample.moments.weight, rows.weighted, alternative)
        outcome, law, bounded = Outcome([line], [True], []), None, False
        sides = [f"'{sample.groups.name(code)}'" for code in (0, 1)]
        subject, claim = f"in {sides[0]} and {sides[1]}", "both groups came from one distribution"
    else:
        judge = one_sample(rows, sample, against, parameters, alternative, seed)
        outcome, law = judged(rows, sample, judge), judge.null.law[0]
        subject = f"and of the {'fitted ' * judge.null.fitted}{law}"
        subject += ", rounded alike," * bool(judge.rounded[0] and not law.discrete)
        bounded = judge.bounded(verdict.leading(outcome.lines, outcome.shown, "p_value"))[0]
        claim = f"the population were {'any' if judge.null.fitted else 'that'} {law.name()} law"
        stated |= {"against": law.name(), "fitted": judge.null.fitted, **law.parameters}
        stated |= {"seed": seed} if judge.rounded[0] or not judge.null.by_formula else {}
    table = verdict.stacked(verdict.WHOLE, outcome.lines, outcome.shown)
    gap = f"differ by at most {figure(100 * table['statistic'][0], 3)} percentage points"
    side = "" if alternative == "two-sided" else " in the direction tested"
    return Inference(
        title=verdict.heading(f"Kolmogorov-Smirnov test of {column}", rows.by, sample.n),
        content=table,
        findings=(*sample.findings, *outcome.findings),
        conventions=effective_size(rows) | stated,
        sources=rows.table.paths,
        statements=(
            f"The cumulative curves of '{column}' {subject} {gap}{side}.",
            verdict.reading(table["p_value"][0], claim, bounded),
            verdict.P_VALUE_LIMITS,
        ),
        draw=partial(curves.cumulative, rows, sample, law),
    )


def effective_size(rows: Rows) -> dict[str, Any]:
    stated = {"n": "effective size, taking weights as unrelated to values"}
    return rows.conventions | (stated if rows.weighted else {})


def one_sample(
    rows: Rows,
    sample: Sample,
    against: str,
    parameters: Parameters | None,
    alternative: str = "two-sided",
    seed: int = 0,
) -> Judge:
    """Set up the test of each group against a law."""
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
        law = fitting.fit_for_test(family, evidence, sample)
        null = Null(law, True, alternative, seed, trials)
    return Judge(null, sample, usable, find_grid(rows, column))


def judged(rows: Rows, sample: Sample, judge: Judge) -> Outcome:
    column, null, crowding = sample.measure.column, judge.null, 0.0
    for steps in staircase(rows, column):
        judge.see(steps)
        crowding = max(crowding, fitting.crowding(steps, sample))
    name = "Lilliefors" if null.fitted else "Kolmogorov-Smirnov"
    if null.law.discrete:
        return Outcome([_line(f"{name}, simulated p", judge.on_grid())], [True], [])
    lines = [
        _line(f"{name}, allowing for rounding", judge.on_grid()),
        _line(name, judge.plain(judge.usable)),
    ]
    findings = list(fitting.ties(column, judge.grid, judge.rounded.any(), crowding))
    return Outcome(lines, [judge.rounded, True], findings)


def _line(name: str, fit: Fit) -> Line:
    start = {"test": name, "statistic": fit.distance, "df": np.nan}
    return start | {"p_value": fit.p_value, "effect_size": fit.distance}


def two_samples(
    slices: Iterable[Steps], sizes: Floats, totals: Floats, weighted: bool, alternative: str
) -> Line:
    m, n = sizes
    exact = not weighted and m + n <= lattice.MOST_EXACT
    above = below = concentration = 0.0
    pooled = []
    for first, second in _side_by_side(slices):
        lead = first[1:] / totals[0] - second[1:] / totals[1]
        above, below = max(above, lead.max()), max(below, -lead.min())
        shares = np.diff(first * (m / totals[0]) + second * (n / totals[1])) / (m + n)
        concentration += shares @ shares
        pooled += [first[1:] + second[1:]] * bool(exact)
    distance = float(directed(alternative, above, below))
    if exact:
        p = lattice.exact_p(distance, int(m), int(n), np.concatenate(pooled), alternative)
    else:
        p = lattice.limiting_p(distance, m, n, concentration, alternative)
    name = f"two-sample Kolmogorov-Smirnov{', exact' * bool(exact)}"
    return _line(name, Fit(np.array([distance]), np.array([p])))


def _side_by_side(slices: Iterable[Steps]) -> Iterator[list[Any]]:
    """Each sample's weight before a slice, and then through each of its pooled values."""
    reached = [0.0, 0.0]
    for steps in slices:
        order = np.argsort(steps.values, kind="stable")
        values, second = steps.values[order], steps.codes[order] == 1
        last = np.flatnonzero(np.append(values[1:] != values[:-1], True))
        weights = steps.weights[order]
        curves = [
            np.append(0, np.cumsum(weights * own)[last]) + start
            for own, start in zip((~second, second), reached, strict=True)
        ]
        reached = [curve[-1] for curve in curves]
        yield curves
