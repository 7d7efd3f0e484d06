"""Intervals for an SD and for a proportion, as functions of arrays over groups."""

import numpy as np

from ogive.summaries.kernel import Floats
from ogive.summaries.moments import Moments


@np.errstate(all="ignore")
def sd_interval(sd: Floats, df: Floats, level: float) -> Floats:
    """A row of low ends and a row of high ones."""
    from scipy.special import chdtri

    tails = np.array([[(1 - level) / 2], [(1 + level) / 2]])
    distinct, places = np.unique(df, return_inverse=True)  # Many groups share few sizes.
    return np.where(sd > 0, sd, np.nan) * np.sqrt(distinct / chdtri(distinct, tails))[:, places]


@np.errstate(all="ignore")
def bonett_trim(n: Floats) -> Floats:
    """How many values Bonett's estimate of the kurtosis trims from each end, for its centre."""
    return np.where(n > 4, np.floor(n / (2 * np.sqrt(n - 4))), 0)


@np.errstate(all="ignore")
def bonett_interval(moments: Moments, n: Floats, trimmed_gap: Floats, level: float) -> Floats:
    """The ends of an SD's interval that holds without normality (Bonett, 2006).

    `trimmed_gap` is the mean less the trimmed mean.
    """
    from scipy.special import ndtri

    spread = moments.sd(0)
    gap = trimmed_gap / spread
    kurtosis = moments.kurtosis + gap * (4 * moments.skewness + gap * (6 + gap * gap))
    z = ndtri((1 + level) / 2)
    small_sample = n / (n - z)
    se = small_sample * np.sqrt((kurtosis - (n - 3) / n) / (n - 1))
    return spread * np.sqrt(small_sample * n / (n - 1) * np.exp(z * se * np.array([[-1], [1]])))


@np.errstate(all="ignore")
def logit_interval(share: Floats, margin: Floats) -> Floats:
    """A share's Wald interval on the log odds, as R's `svyciprop` gives it."""
    from scipy.special import expit, logit

    return expit(logit(share) + margin / (share * (1 - share)) * np.array([[-1], [1]]))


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


def order_statistic_ranks(n: Floats, share: float, level: float) -> Floats:
    """For each sample size, the two ranks that hold a quantile with at least this chance.

    A rank of 0 or n + 1 says that the sample is too small to bound it on that side.
    """
    from scipy.stats import binom

    tail = (1 - level) / 2
    return np.column_stack([binom.ppf(tail, n, share), binom.ppf(1 - tail, n, share) + 1])
