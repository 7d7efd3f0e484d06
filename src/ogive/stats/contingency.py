"""Chi-squared statistics and their exact, simulated and design-based p-values.

Tables are arrays by group, row and column. A test of given shares has a single column.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from ogive.caching import cached_property
from ogive.stats.inference import p_value_from_tails, simulated_p
from ogive.stats.wald import chi_squared_p_value
from ogive.summaries.kernel import Flags, Floats

_MOST_SIMULATIONS = 19_999
_FEWEST_SIMULATIONS = 199
_MOST_DRAWS = 5_000_000


@dataclass(frozen=True)
class ObservedCounts:
    """Observed counts, and the shares that the null hypothesis gives each row, if it does."""

    observed: Floats
    shares: Floats | None = None

    @cached_property
    def n(self) -> Floats:
        return self.observed.sum(axis=(1, 2))

    @cached_property
    @np.errstate(all="ignore")
    def margins(self) -> tuple[Floats, Floats]:
        """The share in each row and in each column under the null hypothesis."""
        down, across = (
            self.observed.sum(axis, keepdims=True) / self.n[:, None, None] for axis in (2, 1)
        )
        return down if self.shares is None else self.shares[:, None] + 0 * down, across

    @cached_property
    def expected(self) -> Floats:
        return self.margins[0] * self.margins[1] * self.n[:, None, None]

    @cached_property
    def sides(self) -> tuple[Floats, Floats]:
        """Each side's labels that occur, less one."""
        down, across = (np.sign(margin).sum(axis=(1, 2)) - 1 for margin in self.margins)
        return down, across if self.shares is None else np.ones_like(across)

    @cached_property
    def df(self) -> Floats:
        down, across = self.sides
        return np.where((down > 0) & (across > 0) & (self.n > 1), down * across, np.nan)

    @cached_property
    @np.errstate(all="ignore")
    def residuals(self) -> Floats:
        return (self.observed - self.expected) / np.sqrt(self.expected)

    @property
    @np.errstate(all="ignore")
    def adjusted_residuals(self) -> Floats:
        """Residuals scaled to be standard normal under the null hypothesis (Haberman, 1973)."""
        down, across = self.margins
        return self.residuals / np.sqrt((1 - down) * (1 - across if self.shares is None else 1))

    @cached_property
    def statistic(self) -> Floats:
        return np.where(self.df > 0, np.fmax(self.residuals**2, 0).sum(axis=(1, 2)), np.nan)

    @cached_property
    @np.errstate(all="ignore")
    def effect_size(self) -> Floats:
        """Cramér's V, or for given shares Cohen's w."""
        return np.sqrt(self.statistic / (self.n * np.minimum(*self.sides)))

    @cached_property
    def few(self) -> Flags:
        """Cochran's (1954) rule: an expected count under 1, or a fifth of them under 5."""
        if self.expected.min() >= 5:
            return np.zeros(len(self.n), bool)
        expected = np.where(self.expected > 0, self.expected, np.nan)
        scarce, cells = ((expected < limit).sum(axis=(1, 2)) for limit in (5 - 1e-9, np.inf))
        return (self.df > 0) & ((expected < 1 - 1e-9).any(axis=(1, 2)) | (5 * scarce > cells))

    def signed(self, statistic: Floats) -> Floats:
        """The root of a statistic with one degree of freedom, signed by the first cell's excess."""
        residuals = self.residuals.reshape(len(self.n), -1)
        first = np.isfinite(residuals).argmax(axis=1)
        return np.sqrt(statistic) * np.sign(residuals[np.arange(len(first)), first])

    def pearson_p(self, alternative: str = "two-sided") -> Floats:
        if alternative == "two-sided":
            return chi_squared_p_value(self.statistic, self.df)
        z = self.signed(self.statistic)
        return p_value_from_tails(alternative, special.ndtr(z), special.ndtr(-z))

    def _occurring(self, group: int) -> tuple[Floats, Floats]:
        """One group's observed and expected counts, without the labels that it lacks."""
        down, across = (margin[group].ravel() > 0 for margin in self.margins)
        return self.observed[group][down][:, across], self.expected[group][down][:, across]

    @cached_property
    def simulations(self) -> int:
        affordable = _MOST_DRAWS // max(self.observed[self.few].size, 1) // 100 * 100 - 1
        return min(max(affordable, _FEWEST_SIMULATIONS), _MOST_SIMULATIONS)

    def small_sample_p(self, alternative: str, seed: int) -> tuple[Floats, Flags]:
        """P-values where counts are few, and which are simulated for having too many tables."""
        p = np.full(len(self.n), np.nan)
        simulated = np.zeros(len(self.n), bool)
        for group in np.flatnonzero(self.few).tolist():
            observed, expected = self._occurring(group)
            if self.df[group] == 1:
                p[group] = self._exact_p(observed, alternative)
            elif (tables := self._every_table(observed)) is not None:
                p[group] = _share_as_far(tables, expected, self.statistic[group])
            else:
                tables = self._drawn(observed, np.random.default_rng([seed, group]))
                p[group] = simulated_p(np.sort(_pearson(tables, expected)), self.statistic[group])
                simulated[group] = True
        return p, simulated

    def _exact_p(self, observed: Floats, alternative: str) -> float:
        from scipy import stats

        table = observed.astype(np.int64)
        if self.shares is None:
            return float(stats.fisher_exact(table, alternative).pvalue)
        return float(stats.binomtest(table[0, 0], table.sum(), self.shares[0], alternative).pvalue)

    def _every_table(self, observed: Floats) -> Any:
        """All tables with these margins, along the last axis, or None if simulating is quicker."""
        down = observed.sum(axis=1)
        across = observed.sum(axis=0)
        paired = self.shares is None
        choices = np.minimum.outer(down, across)[:-1, :-1] if paired else across + 0 * observed[1:]
        if np.log1p(choices).sum() > np.log(self.simulations):
            return None
        tables = np.indices((choices.ravel() + 1).astype(np.int64)).reshape(*choices.shape, -1)
        if paired:
            tables = np.concatenate([tables, down[:-1, None, None] - tables.sum(1)[:, None]], 1)
        tables = np.concatenate([tables, across[None, :, None] - tables.sum(0)])
        return tables[..., tables.min(axis=(0, 1)) >= 0]

    def _drawn(self, observed: Floats, random: np.random.Generator) -> Any:
        table = observed.astype(np.int64)
        count = self.simulations
        if self.shares is not None:
            return random.multinomial(table.sum(), self.shares, count).T[:, None]
        from scipy.stats import random_table

        return random_table.rvs(table.sum(0), table.sum(1), size=count, random_state=random).T

    @np.errstate(all="ignore")
    def rao_scott(self, covariance: Floats) -> tuple[Floats, Floats]:
        """F and its numerator's degrees of freedom (Rao and Scott, 1984).

        `covariance` is that of each group's estimated cell shares, in row-major order.
        """
        statistic, df = np.full((2, len(self.n)), np.nan)
        for group in np.flatnonzero(self.df > 0).tolist():
            kept = np.flatnonzero(self.expected[group].ravel() > 0)
            effects = self._design_effects(group, covariance[group][np.ix_(kept, kept)])
            if (total := np.trace(effects)) > 0:
                statistic[group] = self.statistic[group] / total
                df[group] = total**2 / np.trace(effects @ effects)
        return statistic, df

    def _design_effects(self, group: int, covariance: Floats) -> Floats:
        """The matrix whose eigenvalues weigh the independent parts of the statistic."""
        n = self.n[group]
        observed, _ = self._occurring(group)
        if self.shares is not None:
            return n * covariance / self.shares
        down, across = (np.diff(np.eye(size)) for size in observed.shape)
        contrasts = np.kron(down, across)
        shares = observed.ravel() / n
        scaled = contrasts.T * np.where(shares > 0, 1 / shares, 0)
        return np.linalg.pinv(scaled @ contrasts / n) @ scaled @ covariance @ scaled.T


def _pearson(tables: Any, expected: Floats) -> Floats:
    """The statistic of each table along the last axis."""
    return np.einsum("rct,rc->t", (tables - expected[..., None]) ** 2, 1 / expected)


def _share_as_far(tables: Floats, expected: Floats, statistic: float) -> float:
    """Given their margins, tables are as likely as independent Poisson counts make them."""
    logs = (tables * np.log(expected)[..., None] - special.gammaln(tables + 1)).sum(axis=(0, 1))
    chances = np.exp(logs - logs.max())
    return float(
        chances[_pearson(tables, expected) >= statistic * (1 - 1e-9)].sum() / chances.sum()
    )
