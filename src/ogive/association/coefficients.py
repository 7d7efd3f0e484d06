"""Pearson's, Spearman's and Kendall's coefficients, with their intervals and p-values."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ogive import thresholds
from ogive.association.overview import Overview
from ogive.association.variables import Variables
from ogive.engine.batch import Batch
from ogive.engine.ranks import rank_comoments, rankings
from ogive.engine.sizing import batch_rows
from ogive.engine.workers import in_parallel
from ogive.stats import correlation
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.pairwise import Pairwise, linearised_squares
from ogive.summaries.ranks import Concordance, Ranking

METHODS = {"pearson": "Pearson's r", "spearman": "Spearman's rho", "kendall": "Kendall's tau-b"}


@dataclass(frozen=True)
class Coefficients:
    """Arrays by group and pair, named as in the result's table."""

    r: Floats
    ci_low: Floats
    ci_high: Floats
    p_value: Floats


def coefficients(overview: Overview, method: str, level: float) -> Coefficients:
    rows = overview.rows
    n = overview.moments.n(overview.rows.counted)
    if method == "kendall":
        found = Concordance(
            *(np.stack(field, axis=1) for field in zip(*_concordances(overview), strict=True))
        )
        r = found.tau
    else:
        r = (overview.moments if method == "pearson" else _rank_moments(overview)).r
    if rows.weighted:
        se, df = _weighted_se(overview, method, r)
        low, high = correlation.interval(r, se, level, df)
        p_values = correlation.wald_test(r, se, df)
    else:
        low, high = correlation.interval(r, correlation.fisher_se(method, r, n), level)
        p_values = (
            correlation.kendall_test(found, n) if method == "kendall" else correlation.t_test(r, n)
        )
    if method != "pearson":
        p_values = correlation.allowing_for_perfect_order(p_values, r, n)
    return Coefficients(r, low, high, p_values)


def _rank_moments(overview: Overview) -> Pairwise:
    rows, variables = overview.rows, overview.variables
    gapless = overview.moments.n(counted=False).sum(axis=0) == rows.size
    return rank_comoments(rows, variables.names, overview.pairs, gapless, variables.column)


def _concordances(overview: Overview) -> Iterator[Concordance]:
    """Each pair's. Every column is sorted once, unless only two at a time fit in memory."""
    rows, variables, pairs = overview.rows, overview.variables, overview.pairs
    for held in [pairs] if rows.fits(variables.names) else pairs[:, None]:
        positions = np.unique(held)
        names = variables.only(positions.tolist()).names
        batch = rows.hold(names, "Kendall's tau")
        ranked = rankings(batch, names, variables.column)
        yield from in_parallel(
            partial(_concordance, batch),
            [(ranked[i], ranked[j]) for i, j in np.searchsorted(positions, held)],
            worthwhile=len(batch) > thresholds.THREADED_KENDALL,
        )


def _concordance(batch: Batch, pair: tuple[Ranking, Ranking]) -> Concordance:
    return Concordance.of(*pair, batch.codes, batch.n_groups, batch.weights)


@np.errstate(all="ignore")
def _weighted_se(overview: Overview, method: str, r: Floats) -> tuple[Floats, Floats]:
    """Of atanh(r), with its degrees of freedom: linearised for Pearson's, and from Kish's
    effective rows for ranks."""
    rows, variables, moments = overview.rows, overview.variables, overview.moments
    n = moments.n(counted=False)
    df = np.where(n > 2, n - 2, np.nan)
    if method != "pearson":
        heaviest = overview.extremes.heaviest
        squares = rows.fold(
            partial(_squared_weights, variables, overview.pairs, heaviest), variables.names
        )
        return correlation.fisher_se(method, r, (moments.weight / heaviest) ** 2 / squares), df
    squares, fourths = rows.fold(
        partial(_influences, variables, overview.pairs, moments),
        variables.names,
        batch_rows=batch_rows(rows, len(variables), built=4 * len(variables)),
    )
    # An error that rests on a few heavy rows is itself unsure (Satterthwaite, 1946).
    df = np.where(fourths > 0, np.minimum(df, squares**2 / fourths), df)
    return np.where(np.abs(r) < 1, np.sqrt(squares * n / (n - 1)) / (1 - r * r), 0.0), df


def _influences(variables: Variables, pairs: Integers, moments: Pairwise, batch: Batch) -> Floats:
    assert batch.weights is not None
    return linearised_squares(moments, variables.read(batch), pairs, batch.codes, batch.weights)


def _squared_weights(variables: Variables, pairs: Integers, unit: float, batch: Batch) -> Floats:
    assert batch.weights is not None
    squares = (batch.weights / unit) ** 2
    return Pairwise.of(variables.read(batch), pairs, batch.codes, batch.n_groups, squares).weight
