"""Whether a sample's skewness and kurtosis are more than a normal population gives by chance."""

import numpy as np

from ogive.summaries.kernel import Flags, Floats

_STANDARD_ERRORS = 1.96


def clearly_skewed(skewness: Floats, n: Floats) -> Flags:
    variance = 6 * (n - 2) / ((n + 1) * (n + 3))
    return (n > 3) & (skewness**2 > _STANDARD_ERRORS**2 * variance)


@np.errstate(all="ignore")
def unusual_kurtosis(kurtosis: Floats, n: Floats) -> Flags:
    mean = 3 * (n - 1) / (n + 1)
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    return (n > 3) & ((kurtosis - mean) ** 2 > _STANDARD_ERRORS**2 * variance)


@np.errstate(all="ignore")
def unbiased_skewness(skewness: Floats, n: Floats) -> Floats:
    unbiased = skewness * np.sqrt(n * (n - 1)) / (n - 2)
    return np.where((n > 3) & np.isfinite(unbiased), unbiased, 0.0)
