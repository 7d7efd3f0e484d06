"""Five continuous families, with their maximum-likelihood fits.

Only `scipy.special` is used, which loads in a third of the time of `scipy.stats`.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from ogive.stats.distributions.base import Distribution, SufficientStatistics, log_ratio
from ogive.summaries.kernel import Flags, Floats

_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)
_LARGE_SHAPE = 100  # From here Stirling's series is closer than the functions' difference.


@dataclass(frozen=True)
class Normal(Distribution):
    mean: Any
    sd: Any
    limits = "sd above 0"

    @classmethod
    def fit(cls, statistics: SufficientStatistics) -> Self:
        return cls(statistics.mean, statistics.sd)

    @classmethod
    def allows(cls, lowest: Floats) -> Flags:
        return np.isfinite(lowest)

    @property
    def valid(self) -> Any:
        return self.sd > 0

    @property
    def moments(self) -> tuple[Any, Any]:
        return self.mean, self.sd**2

    @property
    def entropy(self) -> Any:
        return np.log(self.sd) + _LOG_ROOT_TAU + 0.5

    def log_density(self, x: Floats) -> Floats:
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - (np.log(self.sd) + _LOG_ROOT_TAU)

    def cdf(self, x: Floats) -> Floats:
        return special.ndtr((x - self.mean) / self.sd)

    def quantile(self, share: Floats) -> Floats:
        return self.mean + self.sd * special.ndtri(share)

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        values = random.standard_normal(size)
        values *= self.sd
        values += self.mean
        return values

    def standard(self) -> Self:
        return type(self)(0.0, 1.0)

    def widened(self, factor: Any) -> Self:
        return type(self)(self.mean, self.sd * factor)


@dataclass(frozen=True)
class Uniform(Distribution):
    low: Any
    high: Any
    limits = "low below high"

    @classmethod
    def fit(cls, statistics: SufficientStatistics) -> Self:
        return cls(statistics.low, statistics.high)

    @classmethod
    def allows(cls, lowest: Floats) -> Flags:
        return np.isfinite(lowest)

    @property
    def valid(self) -> Any:
        return self.low < self.high

    @property
    def moments(self) -> tuple[Any, Any]:
        return self.low / 2 + self.high / 2, (self.high - self.low) ** 2 / 12

    @property
    def entropy(self) -> Any:
        return np.log(self.high - self.low)

    def log_density(self, x: Floats) -> Floats:
        return np.where((x >= self.low) & (x <= self.high), -self.entropy, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return np.minimum(np.maximum((x - self.low) / (self.high - self.low), 0), 1)

    def quantile(self, share: Floats) -> Floats:
        return self.low + share * (self.high - self.low)

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        return random.uniform(self.low, self.high, size)

    def standard(self) -> Self:
        return type(self)(0.0, 1.0)


@dataclass(frozen=True)
class Exponential(Distribution):
    rate: Any
    support = "values from 0 up"
    limits = "rate above 0"

    @classmethod
    def fit(cls, statistics: SufficientStatistics) -> Self:
        return cls(1 / statistics.mean)

    @property
    def valid(self) -> Any:
        return self.rate > 0

    @property
    def moments(self) -> tuple[Any, Any]:
        return 1 / self.rate, 1 / self.rate**2

    @property
    def entropy(self) -> Any:
        return 1 - np.log(self.rate)

    def log_density(self, x: Floats) -> Floats:
        return np.where(x >= 0, np.log(self.rate) - self.rate * x, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return -np.expm1(-self.rate * np.maximum(x, 0))

    def quantile(self, share: Floats) -> Floats:
        return -np.log1p(-share) / self.rate

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        return random.exponential(1 / self.rate, size)

    def standard(self) -> Self:
        return type(self)(1.0)


@dataclass(frozen=True)
class Lognormal(Distribution):
    log_mean: Any
    log_sd: Any
    support = "values above 0"
    limits = "log_sd above 0"

    @classmethod
    def fit(cls, statistics: SufficientStatistics) -> Self:
        gap, sd = statistics.logs()
        return cls(np.log(statistics.mean) + gap, sd)

    @classmethod
    def allows(cls, lowest: Floats) -> Flags:
        return lowest > 0

    @property
    def _of_logs(self) -> Normal:
        return Normal(self.log_mean, self.log_sd)

    @property
    def valid(self) -> Any:
        return self.log_sd > 0

    @property
    def moments(self) -> tuple[Any, Any]:
        mean = np.exp(self.log_mean + self.log_sd**2 / 2)
        return mean, mean**2 * np.expm1(self.log_sd**2)

    @property
    def entropy(self) -> Any:
        return self._of_logs.entropy + self.log_mean

    def log_density(self, x: Floats) -> Floats:
        logs = np.log(x)
        return np.where(x > 0, self._of_logs.log_density(logs) - logs, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return self._of_logs.cdf(np.log(np.maximum(x, 0)))

    def quantile(self, share: Floats) -> Floats:
        return np.exp(self._of_logs.quantile(share))

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        return np.exp(self._of_logs.draw(random, size))

    def standard(self) -> Self:
        return type(self)(0.0, 1.0)

    def widened(self, factor: Any) -> Self:
        return type(self)(self.log_mean, self.log_sd * factor)


@dataclass(frozen=True)
class Gamma(Distribution):
    shape: Any
    rate: Any
    support = "values above 0"
    limits = "both above 0"

    @classmethod
    def fit(cls, statistics: SufficientStatistics) -> Self:
        """Newton's method on 1 / shape, from Minka's (2002) start."""
        gap = -statistics.logs()[0]
        shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        for _ in range(3):
            slope = shape - shape**2 * special.zeta(2, shape)
            stepped = 1 / (1 / shape + (_log_gap(shape) - gap) / slope)
            # Past this the start has every digit, and the slope has few.
            shape = np.where(shape < 1e8, stepped, shape)
        return cls(shape, shape / statistics.mean)

    @classmethod
    def allows(cls, lowest: Floats) -> Flags:
        return lowest > 0

    @property
    def valid(self) -> Any:
        return (self.shape > 0) & (self.rate > 0)

    @property
    def moments(self) -> tuple[Any, Any]:
        return self.shape / self.rate, self.shape / self.rate**2

    @property
    def _peak(self) -> Any:
        """shape * log(shape) - shape - log(Gamma(shape)), whose terms cancel when it is large."""
        k = self.shape
        stirling = 0.5 * np.log(k) - _LOG_ROOT_TAU - (1 - 1 / (30 * k * k)) / (12 * k)
        return np.where(k < _LARGE_SHAPE, k * np.log(k) - k - special.gammaln(k), stirling)

    @property
    def entropy(self) -> Any:
        k = self.shape
        return np.log(k / self.rate) + (k - 1) * _log_gap(k) - self._peak

    def log_density(self, x: Floats) -> Floats:
        mean = self.shape / self.rate
        inside = self.shape * (log_ratio(x, mean) - (x - mean) / mean) + self._peak - np.log(x)
        return np.where(x > 0, inside, -np.inf)

    def cdf(self, x: Floats) -> Floats:
        return special.gammainc(self.shape, self.rate * np.maximum(x, 0))

    def quantile(self, share: Floats) -> Floats:
        return special.gammaincinv(self.shape, share) / self.rate

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        return np.maximum(random.gamma(self.shape, 1 / self.rate, size), np.finfo(float).tiny)

    def standard(self) -> Self:
        """The distance hardly changes with the shape, so the nearest power of two will do."""
        return type(self)(2 ** np.rint(np.log2(self.shape)).clip(-6, 6), 1.0)


def _log_gap(shape: Any) -> Any:
    """log E[X] - E[log X], for a gamma distribution."""
    series = (0.5 + (1 - 0.1 / (shape * shape)) / (12 * shape)) / shape
    return np.where(shape < _LARGE_SHAPE, np.log(shape) - special.digamma(shape), series)
