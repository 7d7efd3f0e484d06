"""The table, pairs and words of an analysis of variance of repeated measures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from ogive.engine.subjects import Subjects
from ogive.errors import DataError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, format_p_value, pluralize, quoted
from ogive.inference import results
from ogive.results import apa
from ogive.results.result import tidy
from ogive.results.wording import lowest_to_highest
from ogive.stats.inference import TStatistic, f_p_value
from ogive.stats.multiplicity import adjusted
from ogive.stats.repeated_measures import error_strata

_LEAST_EPSILON = 0.75  # The usual limit, below which the uncorrected F is not reported alone.

Term = dict[str, Any]


@np.errstate(all="ignore")
def terms_of(subjects: Subjects) -> tuple[list[Term], list[Term]]:
    """A row for each effect, and one for each error term, of which `residual` is the last."""
    between = _between_name(subjects)
    names = [factor.labels.columns[0] for factor in subjects.factors]
    n_groups = subjects.groups.max() + 1
    spare = len(subjects.places) - n_groups
    effects = []
    errors = []
    for stratum in error_strata(subjects.values, [*map(len, subjects.factors)], subjects.groups):
        within = [names[at] for at in stratum.factors]
        df_error = stratum.df * spare
        tested = [(within, stratum.effect, stratum.df)] if within else []
        if between:
            tested.append(([between, *within], stratum.between, stratum.df * (n_groups - 1)))
        for factors, squares, df in tested:
            f = squares / df / (stratum.error / df_error) if stratum.error else np.nan
            epsilon = stratum.epsilon if within and stratum.error else np.nan
            effects.append(
                {
                    "term": ":".join(factors),
                    "sum_of_squares": squares,
                    "df": int(df),
                    "statistic": f,
                    "p_value": f_p_value(f, df, df_error),
                    "effect_size": squares / (squares + stratum.error) + 0 * f,
                    "df_error": int(df_error),
                    "epsilon": epsilon,
                    "p_greenhouse_geisser": f_p_value(f, epsilon * df, epsilon * df_error),
                }
            )
        name = ":".join([subjects.subject, *within]) if len(within) < len(names) else "residual"
        errors.append({"term": name, "sum_of_squares": stratum.error, "df": int(df_error)})
    if all(np.isnan(term["statistic"]) for term in effects):
        raise DataError(
            f"'{subjects.column}' changes alike in every subject, or is constant, so "
            "there is no spread to judge differences by."
        )
    return effects, errors


def _between_name(subjects: Subjects) -> str | None:
    if (between := subjects.between) is None:
        return None
    names = between.labels.columns
    if len(names) > 1:
        raise OptionError(
            f"{quoted(names)} all stay the same within each '{subjects.subject}', and anova takes "
            "one such factor. For more, give regress a mixed model."
        )
    if not 1 < len(between) < len(subjects.places):
        raise DataError(
            f"'{names[0]}' has {pluralize(len(between), 'label')} among {len(subjects.places):,} "
            "complete subjects. It needs two or more, and fewer than there are subjects."
        )
    return names[0]


@np.errstate(all="ignore")
def paired_comparisons(subjects: Subjects) -> pl.DataFrame:
    """Paired t tests of each two conditions, over all subjects, with Holm's p-values."""
    first, second, names = results.pairs_of(subjects.conditions)
    values = subjects.values.T
    n = len(subjects.places)
    mean, sd = np.zeros((2, len(first)))
    for at in range(len(first)):
        gaps = values[first[at]] - values[second[at]]
        mean[at] = gaps.mean()
        sd[at] = gaps.std(ddof=1)
    pivot = TStatistic(mean, sd / np.sqrt(n), np.full(len(first), n - 1.0))
    p = pivot.p_value()
    found = {"difference": mean, "se": pivot.se, "df": pivot.df}
    return tidy(names | found | {"p_value": adjusted(p), "p_unadjusted": p})


def findings(subjects: Subjects, effects: list[Term]) -> Iterator[Finding]:
    yield from subjects.findings
    columns = (subjects.column,)
    if untested := [term["term"] for term in effects if np.isnan(term["statistic"])]:
        message = f"The error term of {quoted(untested)} is 0, so there is no test."
        yield Finding("constant", "warning", message, columns)
    if uneven := [term for term in effects if term["epsilon"] < _LEAST_EPSILON]:
        term = min(uneven, key=lambda term: term["epsilon"])
        message = (
            f"The differences in '{subjects.column}' between conditions have unequal variances "
            f"(epsilon {format_number(term['epsilon'], 2)}), so the uncorrected F rejects more "
            f"often than it claims. For '{term['term']}', the Greenhouse-Geisser correction gives "
            f"{format_p_value(term['p_greenhouse_geisser'])}."
        )
        yield Finding("sphericity", "warning", message, columns)


def sentences(subjects: Subjects, effects: list[Term]) -> Iterator[str]:
    means = lowest_to_highest(subjects.conditions, subjects.values.mean(axis=0))
    yield f"In {len(subjects.places):,} subjects, the mean of '{subjects.column}' runs {means}."
    for term in effects:
        if np.isfinite(term["p_value"]):
            corrected = term["p_greenhouse_geisser"]
            aside = ""
            if term["epsilon"] < 1 - 1e-9:
                aside = f"; with the Greenhouse-Geisser correction, {format_p_value(corrected)}"
            size = format_number(term["effect_size"], 2)
            p = format_p_value(term["p_value"])
            yield f"'{term['term']}' has a partial eta squared of {size} ({p}{aside})."


def apa_lines(effects: list[Term]) -> Iterator[str]:
    for term in effects:
        line = "no test"
        if np.isfinite(term["p_value"]):
            more = [f"ηp² = {apa.bounded(term['effect_size'])}"]
            if term["epsilon"] < 1 - 1e-9:
                more.append(f"Greenhouse-Geisser {apa.p_value(term['p_greenhouse_geisser'])}")
            df = term["df"], term["df_error"]
            line = apa.line("F", df, term["statistic"], term["p_value"], *more)
        yield f"{term['term']}: {line}" if len(effects) > 1 else line
