"""P-values, critical values and intervals from Student's t and from F."""

from typing import Any, NamedTuple

import numpy as np

from ogive.summaries.kernel import Floats

_SIDES = np.array([[1.0], [-1.0]])
_WORTH_SHARING = 100  # So many groups mostly repeat a few sizes, and quantiles are slow.


def p_value_from_tails(alternative: str, below: Floats, above: Floats) -> Floats:
    """The p-value, from the chances of a result this low and this high."""
    if alternative == "two-sided":
        return np.minimum(2 * np.minimum(below, above), 1)
    return below if alternative == "less" else above


def simulated_p(rising: Floats, observed: Any) -> Any:
    """Counting the observed sample among the simulated ones keeps the test's level exact."""
    return (len(rising) + 1 - rising.searchsorted(observed * (1 - 1e-9))) / (len(rising) + 1)


def welch_df(errors: Floats, df: Floats) -> Floats:
    """Welch and Satterthwaite's df for the difference of two means, which take a row each."""
    return 1 / ((errors / np.hypot(*errors)) ** 4 / df).sum(axis=0)


def z_critical(tail: float) -> float:
    """The value that a standard normal passes with probability `tail`. It needs no SciPy."""
    from statistics import NormalDist

    return -NormalDist().inv_cdf(tail)


def t_critical(df: Any, tail: Any = 0.025) -> Any:
    """The value that Student's t passes with probability `tail`. NaN with no degree of freedom."""
    from scipy.special import stdtrit

    if np.ndim(tail) or np.ndim(df) != 1 or len(df) < _WORTH_SHARING:
        return -stdtrit(df, tail)
    distinct, places = np.unique(df, return_inverse=True)
    return -stdtrit(distinct, tail)[places]


def t_p_value(t: Any, df: Any, alternative: str = "two-sided") -> Any:
    from scipy.special import stdtr

    if alternative == "two-sided":
        return 2 * stdtr(df, -np.abs(t))
    return stdtr(df, t if alternative == "less" else -t)


def f_p_value(f: Any, df: Any, df_resid: Any) -> Any:
    from scipy.special import fdtrc

    return fdtrc(df, df_resid, f)


class TStatistic(NamedTuple):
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
        return t_p_value(self.statistic, self.df, alternative)

    @np.errstate(all="ignore")
    def interval(self, level: float, alternative: str = "two-sided") -> tuple[Floats, Floats]:
        """The null values that the test would not reject. A one-sided interval has a NaN end."""
        critical = t_critical(self.df, tail_area(level, alternative))
        low, high = self.estimate - self._error * critical * _SIDES
        return one_sided(low, high, alternative)


def tail_area(level: float, alternative: str) -> float:
    return (1 - level) / (2 if alternative == "two-sided" else 1)


def one_sided(low: Any, high: Any, alternative: str) -> tuple[Any, Any]:
    """An interval, with NaN for the end that the alternative leaves open."""
    return (
        low * np.nan if alternative == "less" else low,
        high * np.nan if alternative == "greater" else high,
    )
