"""Whether a sample's skewness and kurtosis are more than a normal population gives by chance."""

import numpy as np

from ogive.summaries.kernel import Flags, Floats

# In standard errors. Together they pass about one normal sample in ten as heavy-tailed, which
# costs little, while missing heavy tails costs an interval for a variance much of its coverage.
_SKEWED, _HEAVY, _LIGHT = 2.3, 1.3, -3.0
_LEAST_LEAN = 0.03**0.5  # Below this, skew moves a two-sided 5% error rate by under one point.


def clearly_skewed(skewness: Floats, n: Floats) -> Flags:
    return (n > 3) & (skewness * skewness > 6 * _SKEWED**2 * (n - 2) / ((n + 1) * (n + 3)))


@np.errstate(all="ignore")
def unbiased_skewness(skewness: Floats, n: Floats) -> Floats:
    unbiased = skewness * np.sqrt(n * (n - 1)) / (n - 2)
    return np.where((n > 3) & np.isfinite(unbiased), unbiased, 0.0)


def material_lean(lean: Floats, skewed: Flags) -> Floats | None:
    """The skewness of an estimate where it is real and large enough to matter, if anywhere."""
    matters = skewed & (np.abs(lean) > _LEAST_LEAN)
    return np.where(matters, lean, 0.0) if np.count_nonzero(matters) else None


@np.errstate(all="ignore")
def excess_kurtosis(skewness: Floats, kurtosis: Floats, n: Floats, skewed: Flags) -> Floats:
    """The excess to allow for in an interval for a variance: 0 where the tails look normal.

    Samples from long-tailed populations mostly miss the far tail and so understate their kurtosis.
    The margin for that was set by the calibration run, and fades as the sample grows.
    """
    spare, surplus = (n - 2) * (n - 3), (n + 1) * (kurtosis - 3) + 6
    z = surplus / np.sqrt(24 * n * spare / ((n + 3) * (n + 5)))
    unusual = ((z > _HEAVY) | (z < _LIGHT) | skewed) & (n >= 5)
    if not np.count_nonzero(unusual):
        return np.zeros(len(n))
    excess, doubt = (n - 1) / spare * surplus, np.minimum(np.sqrt(10 * kurtosis / n), 1)
    margin = doubt * (1.5 * np.maximum(excess, 0) + 1.25 * skewness**2)
    return np.where(unusual, excess + margin, 0.0)
