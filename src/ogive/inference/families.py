"""Seven families of distributions, with their maximum-likelihood fits.

Parameters may be arrays, so one object can stand for a law per group or per simulated sample.
Only `scipy.special` is used, which loads in a third of the time of `scipy.stats`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from ogive.errors import OptionError
from ogive.findings import figure, listed
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import choose

_LOG_ROOT_TAU = 0.5 * np.log(2 * np.pi)
_MOST_TRIALS = 1e7

Parameters = Mapping[str, float] | Sequence[float]


@dataclass(frozen=True)
class Evidence:
    """What the fits need to know of each sample. SDs divide by n."""

    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    logs: Callable[[], tuple[Floats, Floats]]
    """The mean and SD of log(value / mean)."""
    bessel: Any = 1.0
    """A factor on fitted SDs, for tests that are defined with n-1."""
    trials: float | None = None


@np.errstate(all="ignore")
def log_ratio(values: Floats, mean: Any) -> Floats:
    """log(value / mean), keeping its digits where the values lie close to their mean."""
    step = (values - mean) / mean
    return np.where(step > -0.5, np.log1p(step), np.log(values / mean))


@dataclass(frozen=True)
class Law(ABC):
    """A member of a family. Its fields are its parameters."""

    discrete: ClassVar[bool] = False
    support: ClassVar[str] = "any numbers"
    limits: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, evidence: Evidence) -> Self: ...

    @classmethod
    def allows(cls, lowest: Floats) -> Flags:
        """Whether samples with these least values can be fitted."""
        return lowest >= 0

    @property
    @abstractmethod
    def valid(self) -> Any: ...

    @property
    @abstractmethod
    def moments(self) -> tuple[Any, Any]:
        """The mean and the variance."""

    @property
    @abstractmethod
    def entropy(self) -> Any:
        """In nats."""

    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def cdf(self, x: Floats) -> Floats: ...

    @abstractmethod
    def quantile(self, share: Floats) -> Floats: ...

    @abstractmethod
    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats: ...

    def standard(self) -> Self:
        """A law whose samples lie as far from their own fits as this one's do."""
        return self

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    @property
    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __getitem__(self, index: Any) -> Self:
        values = self.parameters.values()
        return type(self)(*(value[index] if np.ndim(value) else value for value in values))

    def __str__(self) -> str:
        values = ", ".join(f"{name} {figure(value)}" for name, value in self.parameters.items())
        return f"{self.name()} ({values})"

    @classmethod
    def given(cls, parameters: Parameters) -> Self:
        """A user's parameters, by name or in order."""
        names = [field.name for field in fields(cls)]
        values: Any = parameters
        if isinstance(parameters, Mapping):
            values = [parameters[name] for name in names] if set(parameters) == set(names) else []
        try:
            law = cls(*map(float, np.ravel(values)))
            sound = np.isfinite(list(law.parameters.values())).all() and law.valid
        except (TypeError, ValueError):
            sound = False
        if not sound:
            raise OptionError(
                f"The {cls.name()} family takes {listed(names)}, with {cls.limits}; "
                f"got {parameters!r}."
            )
        return law


@dataclass(frozen=True)
class Normal(Law):
    mean: Any
    sd: Any
    limits = "sd above 0"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        return cls(evidence.mean, evidence.sd * evidence.bessel)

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


@dataclass(frozen=True)
class Uniform(Law):
    low: Any
    high: Any
    limits = "low below high"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        return cls(evidence.low, evidence.high)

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
        return np.clip((x - self.low) / (self.high - self.low), 0, 1)

    def quantile(self, share: Floats) -> Floats:
        return self.low + share * (self.high - self.low)

    def draw(self, random: np.random.Generator, size: tuple[int, int]) -> Floats:
        return random.uniform(self.low, self.high, size)

    def standard(self) -> Self:
        return type(self)(0.0, 1.0)


@dataclass(frozen=True)
class Exponential(Law):
    rate: Any
    support = "values from 0 up"
    limits = "rate above 0"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        return cls(1 / evidence.mean)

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
class Lognormal(Law):
    log_mean: Any
    log_sd: Any
    support = "values above 0"
    limits = "log_sd above 0"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        gap, sd = evidence.logs()
        return cls(np.log(evidence.mean) + gap, sd * evidence.bessel)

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


@dataclass(frozen=True)
class Gamma(Law):
    shape: Any
    rate: Any
    support = "values above 0"
    limits = "both above 0"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        """Newton's method on 1 / shape, from Minka's (2002) start."""
        gap = -evidence.logs()[0]
        shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        for _ in range(4):
            miss = np.log(shape) - special.digamma(shape) - gap
            stepped = 1 / (1 / shape + miss / (shape - shape**2 * special.zeta(2, shape)))
            # Past this the start is right to nine digits, and the steps would lose more.
            shape = np.where(shape < 1e4, stepped, shape)
        return cls(shape, shape / evidence.mean)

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
        stirling = 0.5 * np.log(k) - _LOG_ROOT_TAU - 1 / (12 * k)
        return np.where(k < 1e3, k * np.log(k) - k - special.gammaln(k), stirling)

    @property
    def entropy(self) -> Any:
        k = self.shape
        gap = np.where(k < 1e4, np.log(k) - special.digamma(k), (0.5 + 1 / (12 * k)) / k)
        return np.log(k / self.rate) + (k - 1) * gap - self._peak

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
        return type(self)(float(2 ** np.clip(np.round(np.log2(self.shape)), -6, 6)), 1.0)


@dataclass(frozen=True)
class Counting(Law):
    """A law on the whole numbers."""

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
class Poisson(Counting):
    mean: Any
    limits = "mean above 0"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        return cls(evidence.mean)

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
class Binomial(Counting):
    trials: Any
    p: Any
    limits = "a whole number of trials and p between 0 and 1"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        """Unknown trials are estimated by moments here; `fitting` refines that."""
        mean, shortfall = evidence.mean, evidence.mean - evidence.sd**2
        guess = np.where(
            shortfall > 0, np.minimum(mean * mean / shortfall, _MOST_TRIALS), _MOST_TRIALS
        )
        trials = np.maximum(np.round(guess), evidence.high)
        trials = trials if evidence.trials is None else np.full_like(mean, evidence.trials)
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


_ALL: tuple[type[Law], ...] = (Normal, Uniform, Exponential, Lognormal, Gamma, Binomial, Poisson)
FAMILIES = {family.name(): family for family in _ALL}


def family_named(option: str, name: str) -> type[Law]:
    return FAMILIES[choose(option, str(name).lower(), FAMILIES)]
