"""Intervals and two-sided p-values of correlations."""

from functools import cache

import numpy as np

from ogive.stats.inference import t_critical, t_p_value
from ogive.summaries.kernel import Floats
from ogive.summaries.ranks import Concordance

_MOST_EXACT = 50


@np.errstate(all="ignore")
def t_test(r: Floats, n: Floats) -> Floats:
    """Student's test of no correlation, on n - 2 degrees of freedom."""
    df = np.where(n > 2, n - 2, np.nan)
    return t_p_value(r * np.sqrt(df / ((1 - r) * (1 + r))), df)


@np.errstate(all="ignore")
def fisher_se(method: str, r: Floats, n: Floats) -> Floats:
    """The standard error of atanh(r): Fisher (1921), Bonett and Wright (2000) for Spearman's,
    and Fieller, Hartley and Pearson (1957) for Kendall's."""
    if method == "kendall":
        return np.sqrt(0.437 / np.where(n > 4, n - 4, np.nan))
    return np.sqrt((1 + r * r / 2 * (method == "spearman")) / np.where(n > 3, n - 3, np.nan))


@np.errstate(all="ignore")
def interval(
    r: Floats, se: Floats, level: float, df: Floats | None = None
) -> tuple[Floats, Floats]:
    """Symmetric about atanh(r), by the normal distribution or else by Student's on `df`."""
    from scipy.special import ndtri

    margin_of_error = se * (
        ndtri((1 + level) / 2) if df is None else t_critical(df, (1 - level) / 2)
    )
    return np.tanh(np.arctanh(r) - margin_of_error), np.tanh(np.arctanh(r) + margin_of_error)


@np.errstate(all="ignore")
def wald_test(r: Floats, se: Floats, df: Floats) -> Floats:
    """The test that agrees with `interval`."""
    return t_p_value(np.arctanh(r) / se, df)


def allowing_for_perfect_order(chances: Floats, r: Floats, n: Floats) -> Floats:
    """Ranks agree or disagree wholly in 2 of n! orders, where Student's t would say none."""
    from scipy.special import rgamma

    return np.where(np.abs(r) > 1 - 1e-14, np.maximum(chances, 2 * rgamma(n + 1)), chances)


@np.errstate(all="ignore")
def kendall_test(found: Concordance, n: Floats) -> Floats:
    """Exact for up to 50 untied rows; otherwise normal, with the variance corrected for ties."""
    from scipy.special import ndtr

    chances = 2 * ndtr(-np.abs(found.score) / np.sqrt(found.variance))
    for size in np.unique(n[(n <= _MOST_EXACT) & (n > 1) & ~found.tied]).astype(int):
        exact = (n == size) & ~found.tied
        fewer = np.rint((size * (size - 1) / 2 - np.abs(found.score[exact])) / 2).astype(int)
        chances[exact] = np.minimum(2 * _inversions_at_most(size)[fewer], 1)
    return np.where(np.isnan(found.tau), np.nan, chances)


@cache
def _inversions_at_most(size: int) -> Floats:
    """The distribution function of the inversions in a random order of this many things."""
    chances = np.ones(1)
    for k in range(2, size + 1):
        chances = np.convolve(chances, np.full(k, 1 / k))
    return np.cumsum(chances)
