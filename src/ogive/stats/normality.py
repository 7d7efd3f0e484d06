"""Two tests of normality, as functions of arrays over groups."""

from functools import lru_cache

import numpy as np
from scipy import special

from ogive.summaries.ecdf import SortedChunk
from ogive.summaries.kernel import Floats, Integers, kernel

MOST_FOR_SHAPIRO = 5000
FEWEST_FOR_MOMENTS = 8
# Cubics for the mean and the log of the SD of a transformed W: in n, and from 12 on in log n.
_BELOW_TWELVE = np.array(
    [[-0.0006714, 0.025054, -0.39978, 0.544], [-0.0020322, 0.062767, -0.77857, 1.3822]]
)
_FROM_TWELVE = np.array(
    [[0.0038915, -0.083751, -0.31082, -1.5861], [0.0, 0.0030302, -0.082676, -0.4803]]
)


@lru_cache(256)
def _shapiro_sums(n: int) -> Floats:
    """Running totals, from 0, of Shapiro and Wilk's coefficients as Royston (1992) gives them."""
    scores = special.ndtri((np.arange(1, n + 1) - 0.375) / (n + 0.25))
    scores /= np.linalg.norm(scores)
    if n > 3:
        curves = [
            [-2.706056, 4.434685, -2.071190, -0.147981, 0.221157, 0],
            [-3.582633, 5.682633, -1.752461, -0.293762, 0.042981, 0],
        ][: 1 + (n > 5)]
        k = len(curves)
        ends = np.array([np.polyval(curve, n**-0.5) for curve in curves]) - scores[:k]
        middle = scores[k:-k] * np.sqrt(1 - 2 * ends @ ends) / np.linalg.norm(scores[k:-k])
        scores = np.concatenate([-ends, middle, ends[::-1]])
    return np.append(0, np.cumsum(scores))


def shapiro_slopes(steps: SortedChunk, mean: Floats, n: Integers) -> Floats:
    """Each group's deviations times their coefficients. Groups with n of 0 are skipped."""
    sizes = sorted(set(n.tolist()) - {0})
    runs = steps.ordered
    sums = np.concatenate([_shapiro_sums(size) for size in sizes])
    firsts = np.cumsum([0, *(size + 1 for size in sizes)])[np.searchsorted(sizes, n)]
    stops = np.where(n, runs.stops, runs.starts)
    return _slopes(
        runs.values, steps.cumulative, runs.starts, stops, mean, sums, firsts + steps.before
    )


@kernel()
def _slopes(
    values: Floats,
    cumulative: Floats | None,
    starts: Integers,
    stops: Integers,
    mean: Floats,
    sums: Floats,
    firsts: Floats,
) -> Floats:
    slopes = np.zeros(starts.size)
    for group in range(starts.size):
        first = below = int(firsts[group])
        for at in range(starts[group], stops[group]):
            through = below + 1 if cumulative is None else first + int(cumulative[at])
            slopes[group] += (sums[through] - sums[below]) * (values[at] - mean[group])
            below = through
    return slopes


@np.errstate(all="ignore")
def shapiro_p(w: Floats, n: Floats) -> Floats:
    """Royston's (1992) approximation, and the exact distribution for three values."""
    misfit = np.log(np.maximum(1 - w, 1e-300))
    centre, log_sd = _FROM_TWELVE @ np.vander(np.log(n), 4).T
    p = special.ndtr((centre - misfit) / np.exp(log_sd))
    if not np.count_nonzero(n < 12):
        return p
    centre, log_sd = _BELOW_TWELVE @ np.vander(n, 4).T
    misfit = -np.log(np.maximum(0.459 * n - 2.273 - misfit, 1e-300))
    small = special.ndtr((centre - misfit) / np.exp(log_sd))
    three = np.clip(6 / np.pi * np.arcsin(np.sqrt(np.minimum(w, 1))) - 2, 0, 1)
    return np.where(n == 3, three, np.where(n < 12, small, p))


@np.errstate(all="ignore")
def doornik_hansen(skewness: Floats, kurtosis: Floats, n: Floats) -> Floats:
    """Skewness and kurtosis made into two standard normals, squared and added (2008).

    It is chi-squared on 2 degrees of freedom, and rounding hardly moves it.
    """
    quadratic = n * n + 27 * n - 70
    excess = 3 * quadratic * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9)) - 3
    spread = excess / (np.sqrt(1 + excess / 2) + 1)  # The paper's omega squared, less 1.
    scaled = skewness * np.sqrt(spread * (n + 1) * (n + 3) / (12 * (n - 2)))
    lopsided = np.arcsinh(scaled) / np.sqrt(np.log1p(spread) / 2)

    factor = (n + 5) * (n + 7) / ((n - 3) * (n + 1) * (n * n + 15 * n - 4))
    alpha = factor * ((n - 2) * quadratic + skewness**2 * (n - 7) * (n * n + 2 * n - 5)) / 6
    chi = np.maximum(kurtosis - 1 - skewness**2, 0) * factor * (((n + 37) * n + 11) * n - 313) / 6
    tailed = (np.cbrt(chi / (2 * alpha)) - 1 + 1 / (9 * alpha)) * np.sqrt(9 * alpha)
    return lopsided**2 + tailed**2


@np.errstate(all="ignore")
def of_rounded_normals(
    n: int, mean: float, sd: float, count: int, shapiro: bool, random: np.random.Generator
) -> Floats:
    """1 - W, or Doornik and Hansen's statistic, of normal samples rounded to whole numbers.

    The samples are drawn as counts of each number, so the cost does not grow with n.
    """
    values = np.arange(np.floor(mean - 7 * sd), np.ceil(mean + 7 * sd) + 1)
    shares = np.diff(special.ndtr((values[:-1] + 0.5 - mean) / sd), prepend=0, append=1)
    counts = random.multinomial(n, shares, count)
    deviations = values - (counts @ values / n)[:, None]
    squares = np.vecdot(counts, deviations**2)
    if shapiro:
        coefficients = np.diff(_shapiro_sums(n)[counts.cumsum(axis=1)], prepend=0)
        found = 1 - np.vecdot(coefficients, deviations) ** 2 / squares
    else:
        skewness, kurtosis = (
            np.vecdot(counts, deviations**k) / n / (squares / n) ** (k / 2) for k in (3, 4)
        )
        found = doornik_hansen(skewness, kurtosis, np.full(count, float(n)))
    return np.sort(found[squares > 0])
