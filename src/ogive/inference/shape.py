"""Whether a sample's skewness and kurtosis are more than a normal population gives by chance."""

import numpy as np

from ogive.summaries.kernel import Flags, Floats

# In standard errors. Together they pass about one normal sample in ten as heavy-tailed, which
# costs little, while missing heavy tails costs an interval for a variance much of its coverage.
_SKEWED, _HEAVY, _LIGHT = 2.3, 1.3, -3.0
_LEAST_LEAN = 0.03**0.5  # Below this, skew moves a two-sided 5% error rate by under one point.


@np.errstate(all="ignore")
def clearly_skewed(skewness: Floats, n: Floats) -> Flags:
    return (n > 3) & (np.abs(skewness) > _SKEWED * np.sqrt(6 * (n - 2) / ((n + 1) * (n + 3))))


@np.errstate(all="ignore")
def unbiased_skewness(skewness: Floats, n: Floats) -> Floats:
    return np.where(n > 3, np.nan_to_num(skewness) * np.sqrt(n * (n - 1)) / (n - 2), 0.0)


def material_lean(lean: Floats, skewed: Flags) -> Floats:
    """The skewness of an estimate where it is both real and large enough to matter, or else 0."""
    return np.where(skewed & (np.abs(lean) > _LEAST_LEAN), lean, 0.0)


@np.errstate(all="ignore")
def excess_kurtosis(skewness: Floats, kurtosis: Floats, n: Floats) -> Floats:
    """The excess to allow for in an interval for a variance: 0 where the tails look normal.

    Samples from long-tailed populations mostly miss the far tail and so understate their kurtosis.
    The margin for that was set by the calibration run, and fades as the sample grows.
    """
    error = np.sqrt(24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5)))
    z = (kurtosis - 3 * (n - 1) / (n + 1)) / error
    excess = (n - 1) / ((n - 2) * (n - 3)) * ((n + 1) * (kurtosis - 3) + 6)
    doubt = np.minimum(np.sqrt(10 * kurtosis / n), 1)
    margin = doubt * (1.5 * np.maximum(excess, 0) + 1.25 * skewness**2)
    unusual = (z > _HEAVY) | (z < _LIGHT) | clearly_skewed(skewness, n)
    return np.where(unusual & (n >= 5), excess + margin, 0.0)
