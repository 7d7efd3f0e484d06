"""Kolmogorov-Smirnov distances of one sample or two, and their p-values.

Kolmogorov's p-value holds only for unrounded values and parameters fixed beforehand. Otherwise the
p-value comes from samples that are drawn, rounded and fitted just as the data were.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from ogive import thresholds
from ogive.engine.workers import in_parallel
from ogive.inference.goodness_of_fit.rounding import RecordingGrid
from ogive.stats.distributions.base import Distribution, SufficientStatistics, log_ratio
from ogive.stats.distributions.continuous import Lognormal, Normal
from ogive.stats.inference import simulated_p
from ogive.stats.kolmogorov import exact_p, widest_gaps
from ogive.summaries.ecdf import SortedChunk, Steps
from ogive.summaries.kernel import Flags, Floats

MOST_EXACT = 20_000
SIMULATIONS = 4999
OVERSHOOT = 0.5826
"""How far a path's peak passes the peak seen at steps, in SDs of a step (Siegmund, 1985)."""
_FEWEST_SIMULATIONS = 199
_MOST_IN_ALL = 200_000
_LARGEST_SIMULATED = 100
_CELLS = 128
_TAILS = 2.0 ** -np.arange(8, 28, 2)
_SHARES = np.concatenate([_TAILS, (np.arange(_CELLS) + 0.5) / _CELLS, 1 - _TAILS])
_NORTEST = np.array(
    [
        [81.218052, -138.55152, 80.709644, -19.828315, 2.76773],
        [-32.355711, 94.029866, -97.490286, 40.662806, -4.901232],
    ]
)


def simulations_for(n_groups: int) -> int:
    """Fewer for each of many groups. The count plus one is a multiple of 100, so 1% is exact."""
    return min(max(_MOST_IN_ALL // n_groups // 100 * 100 - 1, _FEWEST_SIMULATIONS), SIMULATIONS)


def directed(alternative: str, above: Any, below: Any) -> Any:
    """The distance that an alternative asks for, from the sample's lead and lag."""
    return {"greater": above, "less": below}.get(alternative, np.maximum(above, below))


class KSDistance:
    """The widest gaps between each group's ECDF and a CDF, found chunk by chunk."""

    def __init__(self, distribution: Distribution, weight: Floats, step: float = 0.0) -> None:
        self.distribution = distribution
        self.weight = weight
        self.step = step
        self.above = np.zeros(len(weight))
        self.below = np.zeros(len(weight))

    @np.errstate(all="ignore")
    def see(self, chunk: SortedChunk) -> None:
        """Both curves rise, so the knots show which few stretches could hold a wider gap."""
        knots = chunk.knots
        lower, upper = self._measure(knots)
        if chunk.stride == 1 or not len(lower):
            return
        codes = knots.codes[:-1]
        weight = self.weight[codes]
        doubtful = knots.below[1:] / weight - upper[:-1] > self.above[codes]
        doubtful |= lower[1:] - knots.through[:-1] / weight > self.below[codes]
        self._measure(chunk.after(np.append(doubtful | (codes != knots.codes[1:]), True)))

    def _measure(self, places: Steps) -> tuple[Floats, Floats]:
        """Widen the gaps to those at these places, and give the CDF on each side."""
        distribution = self.distribution
        weight = self.weight
        codes = places.codes
        if len(weight) > 1:
            distribution = distribution[codes]
            weight = weight[codes]
        if self.step:
            lower, upper = (
                distribution.cdf(places.values + self.step * side) for side in (-0.5, 0.5)
            )
        else:
            lower = upper = distribution.cdf(places.values)
        np.maximum.at(self.above, codes, places.through / weight - upper)
        np.maximum.at(self.below, codes, lower - places.below / weight)
        return lower, upper

    def distance(self, alternative: str = "two-sided") -> Floats:
        return directed(alternative, self.above, self.below)


def rounding_matters(distribution: Distribution, n: Floats, grid: RecordingGrid) -> Flags:
    """Whether so many values share a step that a test for unrounded ones rejects too often."""
    if distribution.discrete or not grid.step:
        return np.full(len(n), distribution.discrete)
    crowding = n * _cell_share(distribution, grid.step)
    return crowding > np.maximum(0.7, 0.03 * np.sqrt(n))


@np.errstate(all="ignore")
def _cell_share(distribution: Distribution, step: float) -> Floats:
    """The share of the distribution that one step holds, on average at its quartiles."""
    places = distribution.quantile(np.array([[0.25], [0.5], [0.75]]))
    return (distribution.cdf(places + step / 2) - distribution.cdf(places - step / 2)).mean(axis=0)


@dataclass(frozen=True)
class NullDistribution:
    """How samples would have arisen if the distribution were true."""

    distribution: Distribution
    fitted: bool
    alternative: str = "two-sided"
    seed: int = 0
    trials: float | None = None

    @np.errstate(all="ignore")
    def unrounded(self, distance: Floats, n: Floats) -> Floats:
        """P-values for each group, NaN where the distance is."""
        if not self.fitted:
            return _kolmogorov(distance, n, self.alternative)
        if self.by_formula:
            return lilliefors(distance, n)
        sizes = np.minimum(n, _LARGEST_SIMULATED)
        p = np.full(len(n), np.nan)
        standard = self.distribution.standard()
        alike = defaultdict(list)
        for group in np.isfinite(distance).nonzero()[0].tolist():
            alike[standard[group], int(sizes[group])].append(group)
        equivalent = _as_if(distance, n, sizes)
        nulls = in_parallel(
            lambda kind: _refitted(*kind, self.alternative, self.seed),
            list(alike),
            worthwhile=len(alike) > thresholds.THREADED_SIMULATIONS,
        )
        for null, groups in zip(nulls, alike.values(), strict=True):
            p[groups] = simulated_p(null, equivalent[groups])
        return np.fmin(p, _bound(distance, n))

    @property
    def by_formula(self) -> bool:
        normal = (
            isinstance(self.distribution, Normal | Lognormal) and self.alternative == "two-sided"
        )
        return normal or not self.fitted

    @np.errstate(all="ignore")
    def rounded(self, distance: Floats, n: Floats, grid: RecordingGrid) -> Floats:
        """P-values for distances from the distribution rounded to a grid. NaN stays NaN."""
        random = np.random.default_rng(self.seed)
        count = simulations_for(len(n))
        fine = np.broadcast_to(_cell_share(self.distribution, grid.step), n.shape)
        # Rounding biases a fit, which can add up to about a step's share to the distance.
        bias = fine * (self.fitted and not self.distribution.discrete)
        p = _bound(np.maximum(distance - bias, 0), n)
        for group in np.flatnonzero(p > 1 / count):
            null = self._on_grid(
                self.distribution[group], int(n[group]), grid, fine[group], count, random
            )
            p[group] = simulated_p(np.sort(null), distance[group])
        return p

    def _on_grid(
        self,
        distribution: Distribution,
        n: int,
        grid: RecordingGrid,
        fine: float,
        count: int,
        random: np.random.Generator,
    ) -> Floats:
        """Simulate counts per cell, so that the cost does not grow with n."""
        places = np.rint((distribution.quantile(_SHARES) - grid.origin) / grid.step)
        edges = grid.origin + np.unique([places - 0.5, places + 0.5]) * grid.step
        reached = distribution.cdf(edges)
        shares = np.maximum(np.diff(reached, prepend=0, append=1), 0)
        counts = random.multinomial(n, shares / shares.sum(), count)
        if self.fitted:
            padded = np.concatenate([edges[:1] - grid.step, edges, edges[-1:] + grid.step])
            values = padded[1:] / 2 + padded[:-1] / 2
            values = np.where(distribution.allows(values), values, grid.step / 4)
            reached = _refit(distribution, values, counts, n, self.trials).cdf(edges)
        lead = np.nan_to_num(counts.cumsum(axis=1)[:, :-1] / n - reached)
        distances = directed(self.alternative, lead.max(axis=1), -lead.min(axis=1))
        # Where a fine grid was merged into wider cells, the peak between their edges goes unseen.
        unseen = OVERSHOOT * max(np.sqrt(1 / _CELLS) - np.sqrt(fine), 0)
        return np.maximum(distances, 0) + unseen / np.sqrt(n)


def _refit(
    distribution: Distribution, values: Floats, counts: Any, n: int, trials: float | None = None
) -> Distribution:
    """A column of fits from a row of values, or of counts, for each sample."""

    def average(terms: Floats) -> Floats:
        return (counts * terms).sum(axis=1, keepdims=True) / n

    def logs() -> tuple[Floats, Floats]:
        ratios = log_ratio(values, mean)
        return (gap := average(ratios)), np.sqrt(average((ratios - gap) ** 2))

    mean = average(values)
    low = np.where(counts > 0, values, np.inf).min(axis=1, keepdims=True)
    high = np.where(counts > 0, values, -np.inf).max(axis=1, keepdims=True)
    sd = np.sqrt(average((values - mean) ** 2))
    return distribution.fit(SufficientStatistics(mean, sd, low, high, logs, trials)).widened(
        np.sqrt(n / max(n - 1, 1))
    )


@lru_cache(64)
@np.errstate(all="ignore")
def _refitted(distribution: Distribution, n: int, alternative: str, seed: int) -> Floats:
    """The distances of samples from their own fits, in rising order."""
    values = np.sort(distribution.draw(np.random.default_rng(seed), (SIMULATIONS, n)))
    lag = _refit(distribution, values, 1, n).cdf(values) - np.arange(n) / n
    return np.sort(directed(alternative, 1 / n - lag.min(axis=1), lag.max(axis=1)))


def _as_if(distance: Any, n: Any, size: Any) -> Any:
    """The equally rare distance at another size, since sqrt(n) D + 1 / (6 sqrt(n)) is stable."""
    return (n * distance + 1 / 6) / np.sqrt(n * size) - 1 / (6 * size)


def _bound(distance: Any, n: Any) -> Any:
    """Massart's (1990) bound, for p-values too small to simulate. Fitting only lowers them."""
    return np.minimum(2 * np.exp(-2 * n * distance**2), 1)


def _kolmogorov(distance: Floats, n: Floats, alternative: str) -> Floats:
    defined = np.isfinite(distance)
    p = np.full(len(n), np.nan)
    distance = distance[defined]
    n = n[defined]
    is_two_sided = alternative == "two-sided"
    root = np.sqrt(n)
    shifted = root * distance + 1 / (6 * root)
    found = special.kolmogorov(shifted) if is_two_sided else np.exp(-2 * shifted**2)
    if (exact := n <= 10_000).any():
        from scipy.stats import ksone, kstwo

        found[exact] = (kstwo if is_two_sided else ksone).sf(distance[exact], n[exact])
    p[defined] = found
    return p


def lilliefors(distance: Floats, n: Floats) -> Floats:
    """Dallal and Wilkinson's (1986) formula up to 0.1, and above it the curves of R's nortest."""
    size = np.minimum(n, 100)
    d = _as_if(distance, n, size)
    root = np.sqrt(size)
    shifted = d * np.sqrt(size + 2.78019)
    scaled = d * (root - 0.01 + 0.85 / root)
    small = (2.99587 - 7.01256 * shifted) * shifted - 0.122119 + (0.974598 + 1.67997 / root) / root
    small = np.exp(small)
    near, far = _NORTEST @ np.vander(scaled, 5).T
    large = np.where(scaled <= 0.302, 1, np.where(scaled <= 0.5, near, far))
    return np.minimum(np.where((small > 0.1) & (scaled < 0.9), np.maximum(large, 0.1), small), 1)


def compare(
    chunks: Iterable[SortedChunk], sizes: Floats, totals: Floats, exact: bool, alternative: str
) -> tuple[float, float]:
    """The distance and its p-value, for two groups of these effective sizes and total weights."""
    m, n = sizes.tolist()
    above = below = concentration = 0.0
    compared = np.zeros(round(m + n) + 1 if exact else 0, bool)
    for chunk in chunks:
        runs = chunk.ordered.values, chunk.cumulative, chunk.ordered.starts, chunk.ordered.stops
        lead, lag, squares = widest_gaps(*runs, chunk.before, totals, sizes / totals, compared)
        above = max(above, lead)
        below = max(below, lag)
        concentration = concentration + squares
    distance = float(directed(alternative, above, below))
    if exact:
        return distance, exact_p(distance, int(m), int(n), compared, alternative)
    return distance, limiting_p(distance, m, n, concentration / (m + n) ** 2, alternative)


def limiting_p(
    distance: float, m: float, n: float, concentration: float, alternative: str
) -> float:
    """Kolmogorov's limit. `concentration` is the sum of the distinct values' squared shares."""
    reach = distance * np.sqrt(m * n / (m + n))
    if reach < 1e-9:  # Sums of weights leave rounding where the curves never cross.
        return 1.0
    reach += OVERSHOOT * np.sqrt(concentration)
    return float(special.kolmogorov(reach) if alternative == "two-sided" else np.exp(-2 * reach**2))
