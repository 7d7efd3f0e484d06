"""Efron's (1987) bias-corrected and accelerated intervals, for several samples at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from ogive.engine.statistics import share_of
from ogive.inference.resampling import Resampler
from ogive.summaries.kernel import Floats
from ogive.summaries.moments import Moments
from ogive.summaries.runs import Runs


class Errors(NamedTuple):
    """What the resamples say of each sample's statistic."""

    se: Floats
    low: Floats
    high: Floats
    bias: Floats
    acceleration: Floats
    undefined: Floats
    """The share of resamples that have no such statistic."""


@np.errstate(all="ignore")
def errors(
    samples: Sequence[Resampler], estimates: Floats, resampled: Floats, level: float
) -> Errors:
    """`resampled` has a row for each sample."""
    defined = np.isfinite(resampled)
    rising, count = np.where(defined, resampled, np.inf), defined.sum(axis=1)
    rising.sort(axis=1)
    gaps, starts = rising - estimates[:, None], np.arange(len(samples)) * rising.shape[1]
    moments = Moments.of(Runs(gaps.ravel(), None, starts, starts + count))
    close = 1e-9 * (moments.high - moments.low)[:, None]
    below, through = (gaps < -close).sum(axis=1), (gaps <= close).sum(axis=1)
    bias = special.ndtri(np.minimum(np.maximum(below + through, 1), 2 * count - 1) / (2 * count))
    acceleration = _acceleration(samples)
    z = bias + special.ndtri((1 - level) / 2) * np.array([[1], [-1]])
    places = special.ndtr(bias + z / np.maximum(1 - acceleration * z, 1e-9)) * (count - 1)
    fractions, ranks = np.modf(np.fmax(places, 0))
    at = starts + ranks.astype(np.int64)
    ends = rising.take(at) + fractions * (rising.take(at + (fractions > 0)) - rising.take(at))
    found = np.where(count > 1, [moments.sd(), *ends, moments.mean, acceleration], np.nan)
    return Errors._make([*found, 1 - count / rising.shape[1]])


def _acceleration(samples: Sequence[Resampler]) -> Floats:
    n = np.array([each.n for each in samples], np.float64)
    if samples[0].by_rank:
        p = share_of(samples[0].name) or 0.5
        tilt = (2 * p - 1) / (p * (1 - p)) ** 0.5 if p < 1 else 0
        return tilt / (6 * np.sqrt(n))
    states = [Moments.of(Runs.of(each.pulls(), weights=each.repeats)).state for each in samples]
    pulls = Moments(np.concatenate(states))
    skewness = np.where(np.isnan(pulls.skewness), 0, pulls.skewness)
    return skewness / (6 * np.sqrt(n))
