"""The Kolmogorov-Smirnov distance of samples from a law, and p-values that are right for it.

Kolmogorov's law holds only for unrounded values and parameters fixed beforehand. Otherwise the
p-value comes from samples that are drawn, rounded and fitted just as the data were.
"""

from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from ogive.engine.workers import in_parallel
from ogive.frozen import frozen
from ogive.inference.rounding import Grid
from ogive.stats.distributions.base import Evidence, Law, log_ratio
from ogive.stats.distributions.continuous import Lognormal, Normal
from ogive.stats.inference import simulated_p
from ogive.summaries.ecdf import SortedChunk, Steps
from ogive.summaries.kernel import Flags, Floats

SIMULATIONS = 4999
OVERSHOOT = 0.5826
"""How far a path's peak passes the peak seen at steps, in SDs of a step (Siegmund, 1985)."""
_FEWEST_SIMULATIONS, _MOST_IN_ALL = 199, 200_000
_LARGEST_SIMULATED = 100
_WORTH_THREADS = 8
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


class Gap:
    """The widest gaps between each group's cumulative curve and a law, found slice by slice."""

    def __init__(self, law: Law, weight: Floats, step: float = 0.0) -> None:
        self.law, self.weight, self.step = law, weight, step
        self.above, self.below = np.zeros(len(weight)), np.zeros(len(weight))

    @np.errstate(all="ignore")
    def see(self, steps: SortedChunk) -> None:
        """Both curves rise, so the knots show which few stretches could hold a wider gap."""
        knots = steps.knots
        lower, upper = self._measure(knots)
        if steps.stride == 1 or not len(lower):
            return
        codes = knots.codes[:-1]
        weight = self.weight[codes]
        doubtful = knots.below[1:] / weight - upper[:-1] > self.above[codes]
        doubtful |= lower[1:] - knots.through[:-1] / weight > self.below[codes]
        self._measure(steps.after(np.append(doubtful | (codes != knots.codes[1:]), True)))

    def _measure(self, places: Steps) -> tuple[Floats, Floats]:
        """Widen the gaps to those at these places, and give the law's curve on each side."""
        law, weight, codes = self.law, self.weight, places.codes
        if len(weight) > 1:
            law, weight = law[codes], weight[codes]
        if self.step:
            lower, upper = (law.cdf(places.values + self.step * side) for side in (-0.5, 0.5))
        else:
            lower = upper = law.cdf(places.values)
        np.maximum.at(self.above, codes, places.through / weight - upper)
        np.maximum.at(self.below, codes, lower - places.below / weight)
        return lower, upper

    def distance(self, alternative: str = "two-sided") -> Floats:
        return directed(alternative, self.above, self.below)


def rounding_matters(law: Law, n: Floats, grid: Grid) -> Flags:
    """Whether so many values share a step that a test for unrounded ones rejects too often."""
    if law.discrete or not grid.step:
        return np.full(len(n), law.discrete)
    crowding = n * _cell_share(law, grid.step)
    return crowding > np.maximum(0.7, 0.03 * np.sqrt(n))


@np.errstate(all="ignore")
def _cell_share(law: Law, step: float) -> Floats:
    """The share of the law that one step holds, on average at its quartiles."""
    places = law.quantile(np.array([[0.25], [0.5], [0.75]]))
    return (law.cdf(places + step / 2) - law.cdf(places - step / 2)).mean(axis=0)


@frozen
class Null:
    """How samples would have arisen if the law were true."""

    law: Law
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
        sizes, p = np.minimum(n, _LARGEST_SIMULATED), np.full(len(n), np.nan)
        standard, alike = self.law.standard(), defaultdict(list)
        for group in np.isfinite(distance).nonzero()[0].tolist():
            alike[standard[group], int(sizes[group])].append(group)
        equivalent = _as_if(distance, n, sizes)
        nulls = in_parallel(
            lambda kind: _refitted(*kind, self.alternative, self.seed),
            list(alike),
            worthwhile=len(alike) > _WORTH_THREADS,
        )
        for null, groups in zip(nulls, alike.values(), strict=True):
            p[groups] = simulated_p(null, equivalent[groups])
        return np.fmin(p, _bound(distance, n))

    @property
    def by_formula(self) -> bool:
        normal = isinstance(self.law, Normal | Lognormal) and self.alternative == "two-sided"
        return normal or not self.fitted

    @np.errstate(all="ignore")
    def rounded(self, distance: Floats, n: Floats, grid: Grid) -> Floats:
        """P-values for distances from the law rounded to a grid, NaN where the distance is."""
        random, count = np.random.default_rng(self.seed), simulations_for(len(n))
        fine = np.broadcast_to(_cell_share(self.law, grid.step), n.shape)
        # Rounding biases a fit, which can add up to about a step's share to the distance.
        bias = fine * (self.fitted and not self.law.discrete)
        p = _bound(np.maximum(distance - bias, 0), n)
        for group in np.flatnonzero(p > 1 / count):
            null = self._on_grid(self.law[group], int(n[group]), grid, fine[group], count, random)
            p[group] = simulated_p(np.sort(null), distance[group])
        return p

    def _on_grid(
        self, law: Law, n: int, grid: Grid, fine: float, count: int, random: np.random.Generator
    ) -> Floats:
        """Simulate counts per cell, so that the cost does not grow with n."""
        places = np.rint((law.quantile(_SHARES) - grid.origin) / grid.step)
        edges = grid.origin + np.unique([places - 0.5, places + 0.5]) * grid.step
        reached = law.cdf(edges)
        shares = np.maximum(np.diff(reached, prepend=0, append=1), 0)
        counts = random.multinomial(n, shares / shares.sum(), count)
        if self.fitted:
            padded = np.concatenate([edges[:1] - grid.step, edges, edges[-1:] + grid.step])
            values = padded[1:] / 2 + padded[:-1] / 2
            values = np.where(law.allows(values), values, grid.step / 4)
            reached = _refit(law, values, counts, n, self.trials).cdf(edges)
        lead = np.nan_to_num(counts.cumsum(axis=1)[:, :-1] / n - reached)
        distances = directed(self.alternative, lead.max(axis=1), -lead.min(axis=1))
        # Where a fine grid was merged into wider cells, the peak between their edges goes unseen.
        unseen = OVERSHOOT * max(np.sqrt(1 / _CELLS) - np.sqrt(fine), 0)
        return np.maximum(distances, 0) + unseen / np.sqrt(n)


def _refit(law: Law, values: Floats, counts: Any, n: int, trials: float | None = None) -> Law:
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
    return law.fit(Evidence(mean, sd, low, high, logs, trials)).widened(np.sqrt(n / max(n - 1, 1)))


@lru_cache(64)
@np.errstate(all="ignore")
def _refitted(law: Law, n: int, alternative: str, seed: int) -> Floats:
    """The distances of samples from their own fits, in rising order."""
    values = np.sort(law.draw(np.random.default_rng(seed), (SIMULATIONS, n)))
    lag = _refit(law, values, 1, n).cdf(values) - np.arange(n) / n
    return np.sort(directed(alternative, 1 / n - lag.min(axis=1), lag.max(axis=1)))


def _as_if(distance: Any, n: Any, size: Any) -> Any:
    """The equally rare distance at another size, since sqrt(n) D + 1 / (6 sqrt(n)) is stable."""
    return (n * distance + 1 / 6) / np.sqrt(n * size) - 1 / (6 * size)


def _bound(distance: Any, n: Any) -> Any:
    """Massart's (1990) bound, for p-values too small to simulate. Fitting only lowers them."""
    return np.minimum(2 * np.exp(-2 * n * distance**2), 1)


def _kolmogorov(distance: Floats, n: Floats, alternative: str) -> Floats:
    defined, p = np.isfinite(distance), np.full(len(n), np.nan)
    distance, n = distance[defined], n[defined]
    sides, root = 1 + (alternative == "two-sided"), np.sqrt(n)
    shifted = root * distance + 1 / (6 * root)
    found = special.kolmogorov(shifted) if sides == 2 else np.exp(-2 * shifted**2)
    if (exact := n <= 10_000).any():
        from scipy.stats import ksone, kstwo

        found[exact] = (kstwo if sides == 2 else ksone).sf(distance[exact], n[exact])
    p[defined] = found
    return p


def lilliefors(distance: Floats, n: Floats) -> Floats:
    """Dallal and Wilkinson's (1986) formula up to 0.1, and above it the curves of R's nortest."""
    size = np.minimum(n, 100)
    d = _as_if(distance, n, size)
    root = np.sqrt(size)
    shifted, scaled = d * np.sqrt(size + 2.78019), d * (root - 0.01 + 0.85 / root)
    small = (2.99587 - 7.01256 * shifted) * shifted - 0.122119 + (0.974598 + 1.67997 / root) / root
    small, (near, far) = np.exp(small), _NORTEST @ np.vander(scaled, 5).T
    large = np.where(scaled <= 0.302, 1, np.where(scaled <= 0.5, near, far))
    return np.minimum(np.where((small > 0.1) & (scaled < 0.9), np.maximum(large, 0.1), small), 1)
