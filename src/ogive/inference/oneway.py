"""F tests of equal means, as functions of the groups' summaries.

The last axis of every array is the group. Leading axes, if any, hold separate comparisons.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ogive.inference import shape
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.moments import Moments

_DECISIVE = 0.001  # Tests that agree on a p below this need no choosing between.
_MOST_STRAIN = 0.02
_LEAST_SKEW = 0.05
_DRAWS_AT_ONCE = 2**18


class FTest(NamedTuple):
    statistic: Floats
    df: Floats
    df_error: Floats
    p_value: Floats

    @classmethod
    def of(cls, statistic: Floats, df: Floats, df_error: Floats) -> "FTest":
        from scipy.special import fdtrc

        return cls(statistic, df, df_error, fdtrc(df, df_error, statistic))


class Variation(NamedTuple):
    """Sums of squares between and within groups, in units of the overall variance."""

    between: Floats
    within: Floats


@dataclass(frozen=True)
class Means:
    """Each group's size, mean, the variance of its values, and their skewness, in shared units."""

    n: Floats
    mean: Floats
    variance: Floats
    skewness: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(
        cls, moments: Moments, n: Floats, se: Floats | None = None, groups: int | None = None
    ) -> Self:
        """From groups that all have values.

        Args:
            moments: The groups' moments.
            n: Their sizes: `moments.n(counted)`, or effective sizes if there are weights.
            se: The errors of their means, if not those of simple samples of `n`.
            groups: Split into comparisons of this many consecutive groups each.
        """
        whole = moments.pooled()
        unit = whole.sd(0)
        spread = moments.sd(0) * np.sqrt(n / (n - 1)) if se is None else se * np.sqrt(n)
        arrays = (
            n,
            moments.mean_minus(whole) / unit,
            np.where(n > 1, spread / unit, 0) ** 2,
            shape.unbiased_skewness(moments.skewness, n),
        )
        return cls(*(array.reshape(-1, groups or len(n)) for array in arrays))

    def variation(self) -> Variation:
        centre = np.average(self.mean, -1, self.n, keepdims=True)
        between = (self.n * (self.mean - centre) ** 2).sum(-1)
        return Variation(between, ((self.n - 1) * self.variance).sum(-1))

    @np.errstate(all="ignore")
    def classical(self) -> FTest:
        """Fisher's test, which takes the variances to be equal."""
        between, within = self.variation()
        df_error = (self.n - 1).sum(-1)
        df = np.full_like(df_error, self.n.shape[-1] - 1)
        return FTest.of(
            np.where(within > 0, between * df_error / (within * df), np.nan), df, df_error
        )

    @np.errstate(all="ignore")
    def welch(self) -> FTest:
        """Welch's (1951) test. It is NaN if a group has no spread."""
        k = self.n.shape[-1]
        statistic, doubt = _welch(self.n, self.mean, self.variance)
        return FTest.of(statistic, np.full_like(doubt, k - 1), (k * k - 1) / (3 * doubt))

    @np.errstate(all="ignore")
    def brown_forsythe(self) -> FTest:
        """Brown and Forsythe's (1974) test, with Mehrotra's (1997) degrees of freedom.

        It does not weight groups by their variances, which under skew go with their means.
        """
        share, variance = self.n / self.n.sum(-1, keepdims=True), self.variance
        parts = (1 - share) * variance
        expected = parts.sum(-1)
        df = expected**2 / (
            (variance**2 * (1 - 2 * share)).sum(-1) + (share * variance).sum(-1) ** 2
        )
        df_error = expected**2 / (parts**2 / (self.n - 1)).sum(-1)
        return FTest.of(self.variation().between / expected, df, df_error)

    @property
    @np.errstate(all="ignore")
    def strained(self) -> Flags:
        """Whether the groups are too small, for their number, for Welch's F approximation."""
        k = self.n.shape[-1]
        strain = (1 / (self.n - 1) ** 2).sum(-1) * (k - 2) / k**1.5
        return (strain > _MOST_STRAIN) & ((k > 3) | (self.n.min(-1) < 5))

    @property
    def skewed(self) -> Flags:
        """Whether the values are skewed enough, for these sizes, to mislead Welch's test."""
        shared = np.average(self.skewness, -1, self.n)
        effect = shared**2 * (1 / self.n).sum(-1) / np.sqrt(self.n.shape[-1])
        return shape.clearly_skewed(shared, self.n.sum(-1)) & (effect > _LEAST_SKEW)

    @np.errstate(all="ignore")
    def simulated_welch(self, simulations: int, seed: int) -> FTest:
        """Welch's statistic against normal samples like these (Krishnamoorthy et al., 2007)."""
        test, random = self.welch(), np.random.default_rng(seed)
        reached = np.zeros(len(self.n))
        step = max(_DRAWS_AT_ONCE // self.n.size, 1)
        for start in range(0, simulations, step):
            size = (min(step, simulations - start), *self.n.shape)
            mean = random.standard_normal(size) * np.sqrt(self.variance / self.n)
            variance = self.variance * random.chisquare(self.n - 1, size) / (self.n - 1)
            reached += (_welch(self.n, mean, variance)[0] >= test.statistic).sum(0)
        return test._replace(p_value=(reached + 1) / (simulations + 1))

    def tests(self, simulations: int = 9999, seed: int = 0) -> tuple[dict[str, FTest], list[Flags]]:
        """The tests for unequal variances, and where each applies. Rely on the first that does."""
        welch, robust = self.welch(), self.brown_forsythe()
        undefined = np.isnan(welch.p_value)
        strained = self.strained & ~undefined
        small = self.simulated_welch(simulations, seed) if strained.any() else welch
        strained &= small.p_value >= _DECISIVE
        so_far = np.maximum(np.where(strained, small.p_value, welch.p_value), _DECISIVE)
        tests = {"Brown-Forsythe F": robust, "Welch F, simulated p": small, "Welch F": welch}
        leads = undefined | (self.skewed & (robust.p_value > so_far))
        return tests, [leads, strained, np.ones_like(leads)]


def _welch(n: Floats, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    k, precision = n.shape[-1], n / variance
    share = precision / precision.sum(-1, keepdims=True)
    doubt = ((1 - share) ** 2 / (n - 1)).sum(-1)
    between = (precision * (mean - (share * mean).sum(-1, keepdims=True)) ** 2).sum(-1)
    return between / (k - 1) / (1 + 2 * (k - 2) * doubt / (k * k - 1)), doubt


def eta_squared(moments: Moments) -> float:
    """The share of the variance that lies between the groups' means, by weight."""
    whole = moments.pooled()
    gaps = moments.mean_minus(whole) / whole.sd(0)
    return float(min(np.average(gaps**2, weights=moments.weight), 1))
