"""Wald's test of linear hypotheses. A covariance is given as a root R, and is R'R."""

from typing import Any, NamedTuple

import numpy as np

from ogive.stats.inference import f_p_value
from ogive.summaries.kernel import Floats


class Wald(NamedTuple):
    """The statistic is F, or chi-squared where `df_resid` is infinite."""

    df: Any
    df_resid: Any
    statistic: Any
    p_value: Any


def chi_squared_p_value(statistic: Floats | float, df: Floats | float) -> Floats:
    """NaN with no degree of freedom, where there is nothing to test."""
    from scipy.special import chdtrc

    return chdtrc(np.where(np.greater(df, 0), df, np.nan), statistic)


@np.errstate(all="ignore")
def wald_test(
    contrasts: Floats, coefficients: Floats, root: Floats, df_resid: float, changes: Floats | None
) -> Wald:
    """It is undefined where the covariance of the contrasts is singular, as with few clusters.

    With `changes`, the denominator's df are Fai and Cornelius's (1996).
    """
    df = len(contrasts)
    spread = root @ contrasts.T
    se = np.linalg.norm(spread, axis=0)
    if not df or len(root) < df or not (se > 0).all():
        return Wald(df, df_resid, np.nan, np.nan)
    _, sizes, axes = np.linalg.svd(spread / se, full_matrices=False)
    if sizes[-1] < 1e-7 * sizes[0]:
        return Wald(df, df_resid, np.nan, np.nan)
    statistic = float(((axes @ (contrasts @ coefficients / se) / sizes) ** 2).sum())
    if changes is not None:
        each = satterthwaite_df(
            np.linalg.svd(spread, full_matrices=False).Vh @ contrasts, root, changes
        )
        mean = (each / (each - 2)).sum()
        df_resid = each[0] if df == 1 else 2.0 if (each <= 2).any() else 2 * mean / (mean - df)
    if np.isinf(df_resid):
        return Wald(df, df_resid, statistic, float(chi_squared_p_value(statistic, df)))
    p_value = f_p_value(statistic / df, df, df_resid) if df_resid > 0 else np.nan
    return Wald(df, df_resid, statistic / df, float(p_value))


@np.errstate(all="ignore")
def satterthwaite_df(contrasts: Floats, root: Floats, changes: Floats) -> Floats:
    """`changes` has the change in the covariance for a standard error of each parameter."""
    variances = ((contrasts @ root.T) ** 2).sum(axis=1)
    return 2 * variances**2 / (np.vecdot(contrasts @ changes, contrasts) ** 2).sum(axis=0)
