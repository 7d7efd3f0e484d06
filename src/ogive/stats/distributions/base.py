"""What every family of distributions offers, and what it needs to know to be fitted.

Parameters may be arrays, so one object can stand for each group, or each simulated sample.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from ogive.errors import OptionError
from ogive.formatting import format_number, listed
from ogive.summaries.kernel import Flags, Floats

Parameters = Mapping[str, float] | Sequence[float]


@dataclass(frozen=True)
class SufficientStatistics:
    """What the fits need to know of each sample. SDs divide by n."""

    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    logs: Callable[[], tuple[Floats, Floats]]
    """The mean and SD of log(value / mean)."""
    trials: float | None = None


@np.errstate(all="ignore")
def log_ratio(values: Floats, mean: Any) -> Floats:
    """log(value / mean), keeping its digits where the values lie close to their mean."""
    step = (values - mean) / mean
    return np.where(step > -0.5, np.log1p(step), np.log(values / mean))


@dataclass(frozen=True)
class Distribution(ABC):
    """A member of a family. Its fields are its parameters."""

    discrete: ClassVar[bool] = False
    support: ClassVar[str] = "any numbers"
    limits: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, statistics: SufficientStatistics) -> Self: ...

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
        """A distribution whose samples lie as far from their own fits as this one's do."""
        return self

    def widened(self, factor: Any) -> Self:
        """With a larger SD, if that is one of the parameters."""
        return self

    @classmethod
    def name(cls) -> str:
        return cls.__name__.lower()

    @property
    def parameters(self) -> dict[str, Any]:
        return vars(self)

    def __getitem__(self, index: Any) -> Self:
        values = self.parameters.values()
        return type(self)(*[v[index] if isinstance(v, np.ndarray) else v for v in values])

    def __str__(self) -> str:
        values = ", ".join(
            f"{name} {format_number(value)}" for name, value in self.parameters.items()
        )
        return f"{self.name()} ({values})"

    @classmethod
    def given(cls, parameters: Parameters) -> Self:
        """A user's parameters, by name or in order."""
        names = [field.name for field in fields(cls)]
        values: Any = parameters
        if isinstance(parameters, Mapping):
            values = [parameters[name] for name in names] if set(parameters) == set(names) else []
        try:
            distribution = cls(*map(float, np.ravel(values)))
            sound = np.isfinite(list(distribution.parameters.values())).all() and distribution.valid
        except (TypeError, ValueError):
            sound = False
        if not sound:
            raise OptionError(
                f"The {cls.name()} family takes {listed(names)}, with {cls.limits}; "
                f"got {parameters!r}."
            )
        return distribution
