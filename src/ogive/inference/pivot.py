"""Levels, alternatives and p-values, and an estimate whose standardised error is Student's t."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ogive.errors import OptionError
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import choose

ALTERNATIVES = ("two-sided", "less", "greater")
_SIDES = np.array([[1.0], [-1.0]])
_WORTH_SHARING = 100  # So many groups mostly repeat a few sizes, and quantiles are slow.
_LEAST_WIDENING = 1.025  # Less than this moves a 5% error rate by under 0.6 points.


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
    stretch: Floats | float = 1.0
    """The factor by which `se` is known to fall short."""
    lean: Floats | None = None
    """The skewness of the estimate, if any group's matters. It only ever lengthens an interval."""

    @property
    def leaning(self) -> Flags:
        return np.zeros(len(self.se), bool) if self.lean is None else self.lean != 0

    @property
    def statistic(self) -> Floats:
        return self.estimate / self._error

    @property
    def _error(self) -> Floats:
        return np.where(self.se > 0, self.se * self.stretch, np.nan)

    @np.errstate(all="ignore")
    def p_value(self, alternative: str = "two-sided") -> Floats:
        from scipy.special import stdtr

        below = above = t = self.statistic
        if (lean := self.lean) is not None:
            straightened = t + lean * (t * t * (1 / 3 + lean * t / 27) + 1 / 6)  # Hall (1992).
            below, above = np.fmax(t, straightened), np.fmin(t, straightened)
        return tail_for(alternative, stdtr(self.df, below), stdtr(self.df, -above))

    @np.errstate(all="ignore")
    def interval(self, level: float, alternative: str = "two-sided") -> tuple[Floats, Floats]:
        """The null values that the test would not reject. A one-sided interval has a NaN end."""
        reach = critical(self.df, (1 - level) / (2 if alternative == "two-sided" else 1))
        ends = reach * _SIDES
        if (lean := self.lean) is not None:  # The inverse of Hall's transformation, NaN at 0.
            bent = 3 * (np.cbrt(1 + lean * (ends - lean / 6)) - 1) / lean
            ends = np.fmax(reach, bent * _SIDES) * _SIDES
        ends = self.estimate - self._error * ends
        if alternative != "two-sided":
            ends[int(alternative == "greater")] = np.nan
        return ends[0], ends[1]

    def allowing_for_weights(self, stretch: Floats | float, df: Floats) -> tuple["Pivot", Flags]:
        """Use the fewer degrees of freedom that uneven weights leave, where that matters."""
        df = np.fmin(df, self.df)
        matters = stretch * critical(df) > _LEAST_WIDENING * critical(self.df)
        df, stretch = np.where(matters, df, self.df), np.where(matters, stretch, 1.0)
        return self._replace(df=df, stretch=stretch), matters
