"""The difference, ratio and odds ratio of two shares: plain, paired and stratified."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ogive.stats.inference import TStatistic
from ogive.stats.intervals import wilson_interval
from ogive.stats.wald import chi_squared_p_value
from ogive.summaries.kernel import Flags, Floats

_MANTEL_FLEISS = 5


class Effect(NamedTuple):
    estimate: Floats
    ci_low: Floats
    ci_high: Floats

    @classmethod
    def wald(cls, estimate: Floats, variance: Floats, level: float, df: Any = np.inf) -> "Effect":
        se = np.sqrt(np.where(np.isfinite(variance) & np.isfinite(estimate), variance, np.nan))
        ends = TStatistic(estimate.ravel(), se.ravel(), df).interval(level)
        return cls(estimate, *(end.reshape(estimate.shape) for end in ends))

    @classmethod
    def log_wald(cls, ratio: Floats, variance: Floats, level: float, df: Any = np.inf) -> "Effect":
        """`variance` is that of the ratio's logarithm."""
        _, low, high = cls.wald(np.log(ratio), variance, level, df)
        return cls(ratio, np.exp(low), np.exp(high))


class Effects(NamedTuple):
    difference: Effect
    ratio: Effect
    odds_ratio: Effect


@dataclass(frozen=True)
class TwoByTwo:
    """Tables of counts: `a` events and `b` others in a group, and `c` and `d` in its reference.

    For the stratified methods the last axis is the stratum.
    """

    a: Floats
    b: Floats
    c: Floats
    d: Floats

    @property
    def observed(self) -> Floats:
        return np.stack([self.a, self.b, self.c, self.d], -1).reshape(-1, 2, 2)

    @property
    def _sizes(self) -> tuple[Floats, Floats, Floats]:
        """The group's, the reference's and their sum, which is infinite where it would be 0."""
        first = self.a + self.b
        second = self.c + self.d
        return first, second, np.where(first + second > 0, first + second, np.inf)

    def pooled(self) -> "TwoByTwo":
        return TwoByTwo(*(cell.sum(-1) for cell in (self.a, self.b, self.c, self.d)))

    @np.errstate(all="ignore")
    def effects(self, level: float) -> Effects:
        """Newcombe's (1998) hybrid score interval, and Wald's on the log scale."""
        a = self.a
        b = self.b
        c = self.c
        d = self.d
        first, second, _ = self._sizes
        return Effects(
            _newcombe(a / first, first, c / second, second, 0, level),
            Effect.log_wald(a / first / (c / second), b / (a * first) + d / (c * second), level),
            Effect.log_wald(a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d, level),
        )

    @np.errstate(all="ignore")
    def paired_effects(self, level: float) -> Effects:
        """For pairs with the event in both (`a`), the first (`b`), the second (`c`) or neither.

        The difference has Newcombe's (1998) method 10, and the odds ratio is the conditional one.
        """
        a = self.a
        b = self.b
        c = self.c
        d = self.d
        n = a + b + c + d
        cross = a * d - b * c
        cross = np.where(cross > 0, np.maximum(cross - n / 2, 0), cross)
        correlation = np.nan_to_num(cross / np.sqrt((a + b) * (c + d) * (a + c) * (b + d)))
        return Effects(
            _newcombe((a + b) / n, n, (a + c) / n, n, correlation, level),
            Effect.log_wald((a + b) / (a + c), (b + c) / ((a + b) * (a + c)), level),
            Effect.log_wald(b / c, 1 / b + 1 / c, level),
        )

    @np.errstate(all="ignore")
    def mantel_haenszel(self, level: float) -> Effects:
        """The variances are Sato's (1989), Greenland and Robins's (1985) and Robins's (1986)."""
        a = self.a
        b = self.b
        c = self.c
        d = self.d
        first, second, n = self._sizes
        weight = (first * second / n).sum(-1)
        above = (a * second / n).sum(-1)
        below = (c * first / n).sum(-1)
        difference = (above - below) / weight
        slope = (first**2 * c - second**2 * a + first * second * (second - first) / 2) / n**2
        base = (a * d + b * c) / (2 * n)
        difference_variance = (difference * slope.sum(-1) + base.sum(-1)) / weight**2
        ratio_variance = (first * second * (a + c) - a * c * n) / n**2
        r = a * d / n
        s = b * c / n
        shares = r / r.sum(-1, keepdims=True) + s / s.sum(-1, keepdims=True)
        odds_variance = (
            ((a + d) / n * shares).sum(-1) / r.sum(-1) + ((b + c) / n * shares).sum(-1) / s.sum(-1)
        ) / 2
        return Effects(
            Effect.wald(difference, difference_variance, level),
            Effect.log_wald(above / below, np.nansum(ratio_variance, -1) / (above * below), level),
            Effect.log_wald(r.sum(-1) / s.sum(-1), odds_variance, level),
        )

    @property
    def _bounds(self) -> tuple[Floats, Floats]:
        """The least and the most that `a` can be, given the margins."""
        return self.a - np.minimum(self.a, self.d), self.a + np.minimum(self.b, self.c)

    @property
    def _expected(self) -> Floats:
        first, _, n = self._sizes
        return first * (self.a + self.c) / n

    @np.errstate(all="ignore")
    def stratified_statistic(self) -> Floats:
        """Cochran, Mantel and Haenszel's chi-squared, with no continuity correction."""
        first, second, n = self._sizes
        variance = first * second * (self.a + self.c) * (self.b + self.d) / (n * n * (n - 1))
        total = np.nansum(variance, -1)
        return np.where(total > 0, (self.a - self._expected).sum(-1) ** 2 / total, np.nan)

    def too_few_stratified(self) -> Flags:
        """Mantel and Fleiss's (1980) rule for that statistic."""
        low, high = (each.sum(-1) for each in self._bounds)
        expected = self._expected.sum(-1)
        return (np.minimum(expected - low, high - expected) < _MANTEL_FLEISS) & (high > low)

    def exact_stratified_p(self, at: int) -> float:
        """Birch's (1964) test: given the margins, the sum of `a` is one of hypergeometrics."""
        from scipy.stats import hypergeom

        first, _, n = (each[at] for each in self._sizes)
        low, high = (each[at] for each in self._bounds)
        events = (self.a + self.c)[at]
        each = (
            hypergeom.pmf(np.arange(low[s], high[s] + 1), n[s], events[s], first[s])
            for s in np.flatnonzero(high > low)
        )
        chances = reduce(np.convolve, each)
        seen = chances[int((self.a[at] - low).sum())]
        return min(float(chances[chances <= seen * (1 + 1e-7)].sum()), 1.0)

    @np.errstate(all="ignore")
    def breslow_day(self, odds_ratio: Floats) -> tuple[Floats, Floats, Floats]:
        """Chi-squared, df and p for one odds ratio in all strata, as Tarone (1985) corrected it."""
        first, second, _ = self._sizes
        low, high = self._bounds
        informative = high > low
        events = self.a + self.c
        common = odds_ratio[:, None]
        linear = second - events + common * (first + events)
        constant = common * first * events
        fitted = 2 * constant / (linear + np.sqrt(linear**2 + 4 * (1 - common) * constant))
        cells = fitted, first - fitted, events - fitted, second - events + fitted
        variance = np.where(informative, 1 / sum(1 / cell for cell in cells), 0)
        gaps = np.where(informative, self.a - fitted, 0)
        terms = np.where(informative, gaps**2 / variance, 0)
        df = informative.sum(-1) - 1.0
        df = np.where((df > 0) & (odds_ratio > 0) & np.isfinite(odds_ratio), df, np.nan)
        statistic = np.maximum(terms.sum(-1) - gaps.sum(-1) ** 2 / variance.sum(-1), 0) + 0 * df
        return statistic, df, chi_squared_p_value(statistic, df)

    def exact_odds_interval(self, at: int, level: float) -> tuple[float, float]:
        """Cornfield's (1956) conditional interval, which goes with Fisher's test."""
        from scipy.stats.contingency import odds_ratio

        return odds_ratio(self.observed[at].astype(np.int64)).confidence_interval(level)


@np.errstate(all="ignore")
def effects_by_delta_method(
    shares: Floats, covariance: Floats, reference: int, df: float, level: float
) -> Effects:
    """Wald's intervals for each other share against one, from the shares' covariance."""
    others = np.arange(len(shares)) != reference

    def variance(slopes: Floats) -> Floats:
        scaled = covariance * np.outer(slopes, slopes)
        return (scaled.diagonal() + scaled[reference, reference] - 2 * scaled[reference])[others]

    odds = shares / (1 - shares)
    return Effects(
        Effect.wald(shares[others] - shares[reference], variance(np.ones(len(shares))), level, df),
        Effect.log_wald(shares[others] / shares[reference], variance(1 / shares), level, df),
        Effect.log_wald(
            odds[others] / odds[reference], variance(1 / (shares * (1 - shares))), level, df
        ),
    )


def _newcombe(
    first: Floats, first_n: Floats, second: Floats, second_n: Floats, correlation: Any, level: float
) -> Effect:
    """Join the distances from two shares to the ends of their Wilson intervals."""
    first_low, first_high = wilson_interval(first, first_n, level)
    second_low, second_high = wilson_interval(second, second_n, level)

    def joined(one: Floats, other: Floats) -> Floats:
        return np.sqrt(one**2 - 2 * correlation * one * other + other**2)

    difference = first - second
    low = difference - joined(first - first_low, second_high - second)
    return Effect(difference, low, difference + joined(first_high - first, second - second_low))
