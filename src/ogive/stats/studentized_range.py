"""The studentized range, by fixed quadrature over arrays: SciPy's takes milliseconds a value."""

from functools import lru_cache

import numpy as np

from ogive.stats.inference import t_critical
from ogive.summaries.kernel import Floats

_FAR = 16.0  # From here on, the pairs that reach a range so large hardly ever coincide.
_NODES = np.linspace(0, 1, 321)


def range_tail(q: Floats, k: int, df: Floats) -> Floats:
    """The chance that the range of k normal values, over an SD on `df` degrees, exceeds q."""
    q = q[:, None]
    df = df[:, None]
    # The integrand over the log of the SD peaks lower as q grows, and trails off to the left.
    width = 1 / np.sqrt(2 * df)
    start = -np.maximum(30 / df, 12 * width)
    stop = np.minimum(10 * width, 2.5 + 2 * width)
    peak = -0.5 * np.log1p(q * q / (2 * df))
    steps = start + (stop + np.minimum(-peak, 1) * np.minimum(8 * width, 1) - start) * _NODES

    def density(log_sd: Floats) -> Floats:
        return df * (log_sd - np.expm1(2 * log_sd) / 2)

    reached = np.exp(density(steps + peak) + _log_tail(q * np.exp(steps + peak), k)).sum(axis=1)
    return np.minimum(reached / np.exp(density(steps)).sum(axis=1), 1)


def range_quantile(tail: float, k: int, df: Floats) -> Floats:
    """The q whose `range_tail` is `tail`, by secants from the bounds for one pair and for all."""
    df, places = np.unique(df, return_inverse=True)
    a, b = (np.log(np.sqrt(2) * t_critical(df, tail / (2 * m))) for m in (1, k * (k - 1) / 2))
    miss_a = np.log(range_tail(np.exp(a), k, df) / tail)
    for _ in range(20):
        miss_b = np.log(range_tail(np.exp(b), k, df) / tail)
        if not (moving := (np.abs(miss_b) > 1e-10) & (miss_a != miss_b)).any():
            break
        step = np.divide(miss_b * (b - a), miss_b - miss_a, np.zeros_like(b), where=moving)
        a = b
        miss_a = miss_b
        b = b - step
    return np.exp(b)[places]


def _log_tail(width: Floats, k: int) -> Floats:
    """The log of the chance that k standard normal values span more than each width."""
    from scipy.special import log_ndtr

    far = np.log(k * (k - 1)) + log_ndtr(-width / np.sqrt(2))
    return np.where(width < _FAR, _near_tail(k)(np.minimum(width, _FAR)), far)


@lru_cache(64)
def _near_tail(k: int) -> np.polynomial.Chebyshev:
    from scipy.special import ndtr

    offsets, step = np.linspace(-9, 9, 145, retstep=True)

    def exact(width: Floats) -> Floats:
        top = offsets + width[:, None] / 2
        below = ndtr(top)
        out_of_reach = np.minimum(ndtr(top - width[:, None]) / below, 1 - 1e-16)
        beyond = below ** (k - 1) * -np.expm1((k - 1) * np.log1p(-out_of_reach))
        return np.log(k * step * (np.exp(-top * top / 2) * beyond).sum(1) / np.sqrt(2 * np.pi))

    return np.polynomial.Chebyshev.interpolate(exact, 72, [0, _FAR])
