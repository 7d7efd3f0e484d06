"""Fits exponential growth to yearly counts, and looks for the year in which its rate changed.

Counts vary more than Poisson ones, so the variance is m + a·m², with `a` set to make
Pearson's statistic equal its degrees of freedom (Breslow, 1984), and intervals use Student's t.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.stats.inference import t_critical, t_p_value
from ogive.summaries.kernel import Floats

LEVEL = 0.95
FEWEST_YEARS = 4
_WIDEST = 10
"""A rate is withheld if the ends of its interval, as yearly factors, differ by more than this."""
_YEARS_BESIDE_A_CHANGE = 3
_STEPS = 200


@dataclass(frozen=True)
class Growth:
    """Rates are proportions per year, and times are years. What is undefined is None."""

    first_year: int
    last_year: int
    rate: float
    ci_low: float
    ci_high: float
    doubling_time: float | None
    doubling_low: float | None
    doubling_high: float | None
    change_year: int | None = None
    rate_before: float | None = None
    rate_after: float | None = None
    change_p_value: float | None = None


class _Fits(NamedTuple):
    """One row for each design."""

    estimates: Floats
    errors: Floats
    means: Floats
    excess: Floats


def fit_growth(years: Floats, counts: Floats) -> tuple[Growth, Floats] | None:
    """The growth and its fitted counts, or None with too few years or documents to tell."""
    if np.count_nonzero(counts) < FEWEST_YEARS:
        return None
    line = np.column_stack([np.ones(len(years)), years - years.mean()])
    fit = _fit(line[None], counts)
    slope = fit.estimates[0, 1]
    margin = t_critical(len(years) - 2, (1 - LEVEL) / 2) * fit.errors[0, 1]
    if not 2 * margin <= np.log(_WIDEST):
        return None
    slopes = (slope, slope - margin, slope + margin)
    rate, low, high = (float(np.expm1(min(value, 50))) for value in slopes)
    doubling, longest, shortest = (float(np.log(2) / s) if s > 1e-9 else None for s in slopes)
    whole = (int(years[0]), int(years[-1]), rate, low, high, doubling, shortest, longest)
    if change := _change(line, years, counts):
        return Growth(*whole, *change[0]), change[1]
    return Growth(*whole), fit.means[0]


def _change(
    line: Floats, years: Floats, counts: Floats
) -> tuple[tuple[int, float, float, float], Floats] | None:
    """The best bend in the line, if it stands out after allowing for every year tried."""
    active = years[counts > 0]
    if len(active) <= 2 * _YEARS_BESIDE_A_CHANGE:
        return None
    knots = active[_YEARS_BESIDE_A_CHANGE:-_YEARS_BESIDE_A_CHANGE]
    designs = np.stack([np.column_stack([line, np.maximum(years - knot, 0)]) for knot in knots])
    fits = _fit(designs, counts)
    # Fits are compared under one variance, the least that any of them leaves.
    size = 1 / max(fits.excess.min(), 1e-8)
    means = fits.means
    likelihood = counts * np.log(means) - (counts + size) * np.log1p(means / size)
    best = int(likelihood.sum(axis=1).argmax())
    _, before, bend = fits.estimates[best]
    p_value = len(knots) * t_p_value(bend / fits.errors[best, 2], len(years) - 4)
    if not p_value < 1 - LEVEL:
        return None
    rates = float(np.expm1(before)), float(np.expm1(before + bend))
    return (int(knots[best]), *rates, float(p_value)), means[best]


def _fit(designs: Floats, counts: Floats) -> _Fits:
    """Log-linear fits of the same counts to several designs, by reweighted least squares."""
    models, years, terms = designs.shape
    linear = np.tile(np.log(counts + 0.5), (models, 1))
    excess = np.zeros((models, 1))
    for _ in range(_STEPS):
        means = np.exp(linear)
        weighted = designs.mT * (means / (1 + excess * means))[:, None, :]
        covariance = np.linalg.pinv(weighted @ designs)
        estimates = covariance @ weighted @ (linear + counts / means - 1)[..., None]
        step = np.clip((designs @ estimates)[..., 0] - linear, -2, 2)
        linear = np.maximum(linear + step, -30)
        before = excess
        excess = _excess(counts, np.exp(linear), years - terms, excess)
        if max(np.abs(step).max(), np.abs(excess - before).max()) < 1e-10:
            break
    errors = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
    return _Fits(estimates[..., 0], errors, np.exp(linear), excess[:, 0])


def _excess(counts: Floats, means: Floats, df: int, excess: Floats) -> Floats:
    """A Newton step towards the `a` at which Pearson's statistic equals `df`."""
    spread = 1 + excess * means
    terms = (counts - means) ** 2 / (means * spread)
    pearson = terms.sum(axis=1, keepdims=True)
    slope = (terms * means / spread).sum(axis=1, keepdims=True)
    # Stepping on the reciprocal, which is nearly straight in `a`, takes few steps from zero.
    step = pearson * (pearson / df - 1) / np.maximum(slope, 1e-300)
    return np.clip(excess + step, 0, 100)
