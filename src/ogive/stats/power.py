"""The power of common tests, by Cohen's (1988) effect sizes. `n` need not be whole."""

import math

from scipy import special

from ogive.stats.inference import t_critical


def t_power(n: float, d: float, alpha: float, alternative: str, samples: int) -> float:
    """Student's test of one sample, or of two of `n` each, by the noncentral t distribution."""
    df = samples * (n - 1)
    shift = d * math.sqrt(n / samples)
    if alternative == "two-sided":
        return _f_power(1, df, shift**2, alpha)
    shift = -shift if alternative == "less" else shift
    power = special.nctdtr(df, -shift, -t_critical(df, alpha))
    return float(shift > 0 if math.isnan(power) else power)  # SciPy gives NaN far out in a tail.


def anova_power(n: float, f: float, alpha: float, groups: int, df: int) -> float:
    """The F test of a term on `df` degrees of freedom, in a full model of `groups` cells of `n`."""
    return _f_power(df, groups * (n - 1), groups * n * f**2, alpha)


def _f_power(df: float, df_resid: float, noncentrality: float, alpha: float) -> float:
    if noncentrality == 0:
        return alpha
    critical = 1 / special.fdtri(df_resid, df, alpha)
    missed = special.ncfdtr(df, df_resid, noncentrality, critical)
    return 1.0 if math.isnan(missed) else float(1 - missed)


def chisq_power(n: float, w: float, alpha: float, df: int) -> float:
    missed = special.chndtr(special.chdtri(df, alpha), df, n * w**2)
    return 1.0 if math.isnan(missed) else float(1 - missed)


def correlation_power(n: float, r: float, alpha: float, alternative: str) -> float:
    """By Fisher's z, with Cohen's correction for its bias."""
    r = -r if alternative == "less" else r
    t = t_critical(n - 2, alpha / 2 if alternative == "two-sided" else alpha)
    critical = math.asinh(t / math.sqrt(n - 2))
    z = math.atanh(r) + r / (2 * (n - 1))
    power = special.ndtr((z - critical) * math.sqrt(n - 3))
    if alternative == "two-sided":
        power += special.ndtr((-z - critical) * math.sqrt(n - 3))
    return float(power)


def proportions_power(
    n: float, difference: float, alpha: float, alternative: str, first: float
) -> float:
    """The normal approximation, counting only rejections on the side of the true difference."""
    second = first + difference
    pooled = (first + second) / 2
    z = -special.ndtri(alpha / 2 if alternative == "two-sided" else alpha)
    critical = z * math.sqrt(2 * pooled * (1 - pooled))
    sd = math.sqrt(first * (1 - first) + second * (1 - second))
    return float(special.ndtr((math.sqrt(n) * abs(difference) - critical) / sd))
