"""Two families of counts, with their maximum-likelihood fits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from ogive.stats.distributions.base import Distribution, SufficientStatistics
from ogive.summaries.kernel import Floats

_MOST_TRIALS = 1e7


@dataclass(frozen=True)
class DiscreteDistribution(Distribution):
    """A distribution on the whole numbers."""

    discrete = True
    support = "whole numbers from 0 up"

    @property
    def entropy(self) -> Any:
        mean, variance = np.broadcast_arrays(*self.moments)
        sd = np.sqrt(variance)
        # Sampling a smooth bell every few values loses nothing, and bounds the work.
        stride = np.maximum(np.floor(sd / 8), 1)
        reach = np.arange(-200, 201).reshape(-1, *[1] * mean.ndim)
        logs = self.log_density(np.round(mean) + stride * reach)
        return stride * special.entr(np.exp(logs)).sum(axis=0)

    def quantile(self, share: Floats) -> Floats:
        mean, variance = self.moments
        high = np.ceil(mean + 40 * np.sqrt(variance) + 40) + 0 * share
        low = np.full_like(high, -1)
        while (high - low > np.maximum(1, 1e-15 * high)).any():
            middle = np.floor((low + high) / 2)
            reached = (self.cdf(middle) >= share) & (middle > low)
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return high


@dataclass(frozen=True)
class Poisson(DiscreteDistribution):
    mean: Any
    limits = "mean above 0"

    @classmethod
    def fit(cls, statistics: SufficientStatistics) -> Self:
        return cls(statistics.mean)

    @property
    def valid(self) -> Any:
        return self.mean > 0

    @property
    def moments(self) -> tuple[Any, Any]:
        return self.mean, self.mean

    def log_density(self, x: Floats) -> Floats:
        return np.where(
            x >= 0, special.xlogy(x, self.mean) - self.mean - special.gammaln(x + 1), -np.inf
        )

    def cdf(self, x: Floats) -> Floats:
        return np.where(x < 0, 0.0, special.pdtr(np.floor(np.maximum(x, 0)), self.mean))

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        return random.poisson(self.mean, size).astype(np.float64)


@dataclass(frozen=True)
class Binomial(DiscreteDistribution):
    trials: Any
    p: Any
    limits = "a whole number of trials and p between 0 and 1"

    @classmethod
    def fit(cls, statistics: SufficientStatistics) -> Self:
        """Unknown trials are estimated by moments here; `fitting` refines that."""
        mean = statistics.mean
        shortfall = statistics.mean - statistics.sd**2
        guess = np.where(
            shortfall > 0, np.minimum(mean * mean / shortfall, _MOST_TRIALS), _MOST_TRIALS
        )
        trials = np.maximum(np.round(guess), statistics.high)
        trials = trials if statistics.trials is None else np.full_like(mean, statistics.trials)
        return cls(trials, mean / trials)

    @property
    def valid(self) -> Any:
        return (self.trials >= 1) & (self.trials % 1 == 0) & (self.p > 0) & (self.p < 1)

    @property
    def moments(self) -> tuple[Any, Any]:
        return self.trials * self.p, self.trials * self.p * (1 - self.p)

    def log_density(self, x: Floats) -> Floats:
        rest = self.trials - x
        ways = -np.log1p(self.trials) - special.betaln(x + 1, rest + 1)
        logs = ways + special.xlogy(x, self.p) + special.xlog1py(rest, -self.p)
        return np.where((x >= 0) & (rest >= 0), logs, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        x = np.floor(x)
        inside = special.betainc(self.trials - x, x + 1, 1 - self.p)
        return np.where(x < 0, 0.0, np.where(x >= self.trials, 1.0, inside))

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        return random.binomial(int(self.trials), self.p, size).astype(np.float64)
