"""Levels, alternatives and p-values, and an estimate whose standardised error is Student's t."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ogive.errors import OptionError
from ogive.summaries.kernel import Floats
from ogive.table.names import choose

ALTERNATIVES = ("two-sided", "less", "greater")
_SIDES = np.array([[1.0], [-1.0]])
_WORTH_SHARING = 100  # So many groups mostly repeat a few sizes, and quantiles are slow.


def settle_level(level: float) -> float:
    if not 0 < settle_number("level", level) < 1:
        raise OptionError(f"level is a share between 0 and 1, such as 0.95; got {level}.")
    return float(level)


def settle_number(option: str, value: float) -> float:
    if not (isinstance(value, Real) and math.isfinite(value)):
        raise OptionError(f"{option} must be a finite number; got {value!r}.")
    return value


def settle_alternative(alternative: str) -> str:
    return choose("alternative", alternative, ALTERNATIVES)


def tail_for(alternative: str, below: Floats, above: Floats) -> Floats:
    """The p-value, from the chances of a result this low and this high."""
    if alternative == "two-sided":
        return np.minimum(2 * np.minimum(below, above), 1)
    return below if alternative == "less" else above


def simulated_p(rising: Floats, observed: Any) -> Any:
    """Counting the observed sample among the simulated ones keeps the test's level exact."""
    return (len(rising) + 1 - rising.searchsorted(observed * (1 - 1e-9))) / (len(rising) + 1)


def critical(df: Floats, tail: float = 0.025) -> Floats:
    from scipy.special import stdtrit

    if len(df) < _WORTH_SHARING:
        return -stdtrit(df, tail)
    distinct, places = np.unique(df, return_inverse=True)
    return -stdtrit(distinct, tail)[places]


class Pivot(NamedTuple):
    """Arrays over groups. The estimate is measured from its value under the null hypothesis."""

    estimate: Floats
    se: Floats
    df: Floats

    @property
    def statistic(self) -> Floats:
        return self.estimate / self._error

    @property
    def _error(self) -> Floats:
        return np.where(self.se > 0, self.se, np.nan)

    @np.errstate(all="ignore")
    def p_value(self, alternative: str = "two-sided") -> Floats:
        from scipy.special import stdtr

        t = self.statistic
        return tail_for(alternative, stdtr(self.df, t), stdtr(self.df, -t))

    @np.errstate(all="ignore")
    def interval(self, level: float, alternative: str = "two-sided") -> tuple[Floats, Floats]:
        """The null values that the test would not reject. A one-sided interval has a NaN end."""
        t_critical = critical(self.df, tail_area(level, alternative))
        low, high = self.estimate - self._error * t_critical * _SIDES
        return one_sided(low, high, alternative)


def tail_area(level: float, alternative: str) -> float:
    return (1 - level) / (2 if alternative == "two-sided" else 1)


def one_sided(low: Any, high: Any, alternative: str) -> tuple[Any, Any]:
    """An interval, with NaN for the end that the alternative leaves open."""
    return (
        low * np.nan if alternative == "less" else low,
        high * np.nan if alternative == "greater" else high,
    )
