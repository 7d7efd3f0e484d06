"""Intervals for an SD and for a proportion, as functions of arrays over groups."""

import numpy as np

from ogive.summaries.kernel import Floats


@np.errstate(all="ignore")
def variance_df(df: Floats, excess: Floats) -> Floats:
    """The degrees of freedom of the chi-squared law that varies as a sample variance does.

    With no excess kurtosis they are `df` itself (Shoemaker, 2003).
    """
    return df / np.maximum(1 + excess * df / (2 * (df + 1)), 1 / df)


@np.errstate(all="ignore")
def sd_interval(sd: Floats, df: Floats, level: float) -> Floats:
    """A row of low ends and a row of high ones."""
    from scipy.special import chdtri

    tails = np.array([[(1 - level) / 2], [(1 + level) / 2]])
    return np.where(sd > 0, sd, np.nan) * np.sqrt(df / chdtri(df, tails))


@np.errstate(all="ignore")
def sd_shortfall(df: Floats) -> Floats:
    """The average of a normal sample's SD as a share of the population's, often called c4."""
    from scipy.special import poch

    return np.sqrt(2 / df) * poch(df / 2, 0.5)


@np.errstate(all="ignore")
def wilson_interval(share: Floats, n: Floats, level: float) -> tuple[Floats, Floats]:
    """The shares that a score test would not reject (Wilson, 1927)."""
    from scipy.special import ndtri

    pull = ndtri((1 - level) / 2) ** 2 / n
    reach = np.sqrt(pull * (share * (1 - share) + pull / 4))
    # This form of the lower root is exactly 0 at a share of 0, and the upper one mirrors it.
    rest = 1 - share
    return share**2 / (share + pull / 2 + reach), 1 - rest**2 / (rest + pull / 2 + reach)
