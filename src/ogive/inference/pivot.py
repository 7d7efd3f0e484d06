"""Tests and intervals for an estimate whose standardised error follows Student's t."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np

from ogive.errors import OptionError
from ogive.summaries.kernel import Flags, Floats
from ogive.table.names import choose

ALTERNATIVES = ("two-sided", "less", "greater")
_LEAST_WIDENING = 1.025  # Less than this moves a 5% error rate by under 0.6 points.


def settle_level(level: float) -> float:
    if not 0 < settle_number("level", level) < 1:
        raise OptionError(f"level is a share between 0 and 1, such as 0.95; got {level}.")
    return float(level)


def settle_number(option: str, value: float) -> float:
    if not (isinstance(value, Real) and np.isfinite(float(value))):
        raise OptionError(f"{option} must be a finite number; got {value!r}.")
    return value


def settle_alternative(alternative: str) -> str:
    return choose("alternative", alternative, ALTERNATIVES)


def tail_for(alternative: str, below: Floats, above: Floats) -> Floats:
    """The p-value, from the chances of a result this low and this high."""
    if alternative == "two-sided":
        return np.minimum(2 * np.minimum(below, above), 1)
    return below if alternative == "less" else above


def critical(df: Floats | float, tail: float = 0.025) -> Floats:
    from scipy.special import stdtrit

    return -stdtrit(df, tail)


@dataclass(frozen=True)
class Pivot:
    """Arrays over groups. The estimate is measured from its value under the null hypothesis."""

    estimate: Floats
    se: Floats
    df: Floats
    stretch: Floats | float = 1.0
    """The factor by which `se` is known to fall short."""
    lean: Floats | float = 0.0
    """The skewness of the estimate. Allowing for it only ever lengthens an interval."""

    @property
    @np.errstate(all="ignore")
    def statistic(self) -> Floats:
        return np.where(self.se > 0, self.estimate / (self.se * self.stretch), np.nan)

    @np.errstate(all="ignore")
    def p_value(self, alternative: str = "two-sided") -> Floats:
        from scipy.special import stdtr

        t, lean = self.statistic, self.lean
        straightened = t + lean * (t * t * (1 / 3 + lean * t / 27) + 1 / 6)  # Hall (1992).
        below, above = np.fmax(t, straightened), np.fmin(t, straightened)
        return tail_for(alternative, stdtr(self.df, below), stdtr(self.df, -above))

    @np.errstate(all="ignore")
    def interval(self, level: float, alternative: str = "two-sided") -> tuple[Floats, Floats]:
        """The null values that the test would not reject. A one-sided interval has a NaN end."""
        reach = critical(self.df, (1 - level) / (2 if alternative == "two-sided" else 1))
        se = np.where(self.se > 0, self.se * self.stretch, np.nan)
        low = self.estimate - se * np.fmax(reach, self._bent(reach))
        high = self.estimate - se * np.fmin(-reach, self._bent(-reach))
        unbounded = np.full_like(low, np.nan)
        return (
            unbounded if alternative == "less" else low,
            unbounded if alternative == "greater" else high,
        )

    def _bent(self, quantile: Floats) -> Floats:
        """The inverse of Hall's transformation, or NaN without a lean."""
        lean = np.asarray(self.lean)
        return 3 * (np.cbrt(1 + lean * (quantile - lean / 6)) - 1) / lean

    def allowing_for_weights(self, stretch: Floats, df: Floats) -> tuple[Self, Flags]:
        """Use the fewer degrees of freedom that uneven weights leave, where that matters."""
        df = np.fmin(df, self.df)
        matters = stretch * critical(df) > _LEAST_WIDENING * critical(self.df)
        widened = replace(
            self, df=np.where(matters, df, self.df), stretch=np.where(matters, stretch, 1.0)
        )
        return widened, matters
