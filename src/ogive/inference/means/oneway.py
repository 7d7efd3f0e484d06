"""F tests of equal means, as functions of the groups' summaries.

The last axis of every array is the group. Leading axes, if any, hold separate comparisons.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ogive.caching import cached_property
from ogive.engine.survey import SurveyDesign
from ogive.engine.workers import in_parallel
from ogive.errors import DataError
from ogive.inference.sample import GroupMoments
from ogive.stats import shape
from ogive.stats.inference import TStatistic, f_p_value
from ogive.summaries.kernel import Flags, Floats, Integers

_MOST_STRAIN = 0.02
_LEAST_SKEW = 0.05
_DRAWS_AT_ONCE = 2**15


class FTest(NamedTuple):
    statistic: Floats
    df: Floats
    df_error: Floats
    p_value: Floats

    @classmethod
    def of(cls, statistic: Floats, df: Floats, df_error: Floats) -> "FTest":
        return cls(statistic, df, df_error, f_p_value(statistic, df, df_error))


@dataclass(frozen=True)
class Means:
    """Each group's size, mean, the variance of its values, and their skewness, in shared units."""

    n: Floats
    mean: Floats
    variance: Floats
    skewness: Floats
    explained: float
    """Eta squared: the share of all the variance that lies between groups' means, by weight."""

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, sample: GroupMoments, errors: TStatistic | None = None, groups: int | None = None
    ) -> Self:
        """From groups that all have values. `groups` splits them into comparisons of so many.

        With weights, `errors` has each mean's error and its df.
        """
        moments = sample.moments
        n = sample.n
        spread = sample.sd
        if errors is not None:
            n = errors.df + 1
            spread = errors.se * np.sqrt(n)
        whole = moments.pooled()
        unit = whole.sd(0)
        gaps = moments.mean_minus(whole) / unit
        variance = np.fmax(spread / unit, 0) ** 2
        arrays = np.array([n, gaps, variance, shape.unbiased_skewness(sample.skewness, n)])
        n, mean, variance, skewness = arrays.reshape(4, -1, groups or len(n))
        return cls(n, mean, variance, skewness, min(gaps**2 @ moments.weight / whole.weight[0], 1))

    @property
    def _between(self) -> Floats:
        centre = np.vecdot(self.mean, self.n) / self.n.sum(-1)
        return np.vecdot(self.n, (self.mean - centre[:, None]) ** 2)

    @np.errstate(all="ignore")
    def classical(self) -> FTest:
        """Fisher's test, which takes the variances to be equal."""
        between = self._between
        within = np.vecdot(self.n - 1, self.variance)
        df_error = (self.n - 1).sum(-1)
        df = np.full_like(df_error, self.n.shape[-1] - 1)
        return FTest.of(
            np.where(within > 0, between * df_error / (within * df), np.nan), df, df_error
        )

    @np.errstate(all="ignore")
    def welch(self) -> FTest:
        """Welch's (1951) test. It is NaN if a group has no spread."""
        k = self.n.shape[-1]
        statistic, doubt = _welch(self.n - 1, self.mean, self.n / self.variance)
        return FTest.of(statistic, np.zeros(len(doubt)) + (k - 1), (k * k - 1) / (3 * doubt))

    @np.errstate(all="ignore")
    def wald(self, df_design: float) -> FTest:
        """Wald's test from linearised errors, as R's `regTermTest` gives it."""
        precision = self.n / self.variance
        df = np.full(len(self.n), self.n.shape[-1] - 1.0)
        centre = np.vecdot(precision, self.mean) / precision.sum(-1)
        between = np.vecdot(precision, (self.mean - centre[:, None]) ** 2)
        return FTest.of(between / df, df, df_design - df)

    @np.errstate(all="ignore")
    def brown_forsythe(self) -> FTest:
        """Brown and Forsythe's (1974) test, with Mehrotra's (1997) degrees of freedom.

        It does not weight groups by their variances, which under skew go with their means.
        """
        share = self.n / self.n.sum(-1, keepdims=True)
        variance = self.variance
        parts = (1 - share) * variance
        expected = parts.sum(-1)
        df = expected**2 / (
            (variance**2 * (1 - 2 * share)).sum(-1) + (share * variance).sum(-1) ** 2
        )
        df_error = expected**2 / (parts**2 / (self.n - 1)).sum(-1)
        return FTest.of(self._between / expected, df, df_error)

    @property
    @np.errstate(all="ignore")
    def strained(self) -> Flags:
        """Whether the groups are too small, for their number, for Welch's F approximation."""
        k = self.n.shape[-1]
        slack = 1 / (self.n - 1)
        strained = np.vecdot(slack, slack) * ((k - 2) / k**1.5) > _MOST_STRAIN
        return strained if k > 3 else strained & (self.n.min(-1) < 5)

    @cached_property
    def skewed(self) -> Flags:
        """Whether the values are skewed enough, for these sizes, to mislead Welch's test."""
        total = self.n.sum(-1)
        shared = np.vecdot(self.skewness, self.n) / total
        material = shared**2 * (1 / self.n).sum(-1) > _LEAST_SKEW * self.n.shape[-1] ** 0.5
        return material & shape.clearly_skewed(shared, total)

    def simulated(self, welch: FTest, simulations: int, seed: int) -> FTest:
        """Welch's statistic against normal samples like these (Krishnamoorthy et al., 2007)."""
        df = self.n - 1
        step = max(_DRAWS_AT_ONCE // self.n.size, 1)

        @np.errstate(all="ignore")
        def reached(start: int) -> Floats:
            random = np.random.Generator(np.random.SFC64([seed, start]))
            size = (min(step, simulations - start), *df.shape)
            mean = random.standard_normal(size) * np.sqrt(self.variance / self.n)
            precision = (self.n * df / (2 * self.variance)) / random.standard_gamma(df / 2, size)
            return (_welch(df, mean, precision)[0] >= welch.statistic).sum(0)

        count = sum(in_parallel(reached, range(0, simulations, step)), np.ones(len(df)))
        return welch._replace(p_value=count / (simulations + 1))


class JointMeans(NamedTuple):
    """Groups' means whose errors are correlated, because a survey's units span the groups."""

    gaps: Floats
    """From the mean of all, in units of `unit`, as the covariance is."""
    covariance: Floats
    df_error: float
    """As in R's `svyglm`: the design's degrees of freedom, less one for each further group."""
    unit: float

    @classmethod
    def of(cls, sample: GroupMoments, design: SurveyDesign, as_ratios: bool = True) -> Self:
        covariance, df, unit = sample.covariance(design, as_ratios=as_ratios)
        gaps = sample.moments.mean_minus(sample.moments.pooled()) / unit
        return cls(gaps, covariance[0], df[0] + 1 - len(gaps), unit)

    def differences(self, first: Integers, second: Integers) -> TStatistic:
        own = self.covariance.diagonal()
        variance = own[first] + own[second] - 2 * self.covariance[first, second]
        gaps = self.gaps[first] - self.gaps[second]
        df = np.full(len(gaps), self.df_error)
        return TStatistic(gaps * self.unit, np.sqrt(variance.clip(0)) * self.unit, df)

    def wald(self) -> FTest:
        """Wald's test that the means are equal, as R's `regTermTest` gives it."""
        contrasts = np.diff(np.eye(len(self.gaps)), axis=0)
        covariance = contrasts @ self.covariance @ contrasts.T
        df = len(contrasts)
        is_known = self.df_error > 0 and np.isfinite(covariance).all()
        if not is_known or np.linalg.matrix_rank(covariance, hermitian=True) < df:
            raise DataError(
                f"The design has too few sampled units, or too little variation between them, to "
                f"compare {df + 1:,} groups at once. Merge groups, or keep fewer with where."
            )
        gaps = contrasts @ self.gaps
        statistic = gaps @ np.linalg.solve(covariance, gaps) / df
        return FTest.of(*np.array([[statistic], [df], [self.df_error]]))


def _welch(df: Floats, mean: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """`precision` is one over the estimated variance of each mean."""
    k = df.shape[-1]
    share = precision / (precision @ np.ones((k, 1)))
    doubt = np.vecdot((1 - share) ** 2, 1 / df)
    between = np.vecdot(precision, (mean - np.vecdot(share, mean)[..., None]) ** 2)
    return between / (k - 1 + 2 * (k - 2) / (k + 1) * doubt), doubt
