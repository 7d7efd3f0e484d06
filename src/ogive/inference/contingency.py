"""Chi-squared statistics and their exact, simulated and design-based p-values.

Tables are arrays by group, row and column. A test of given shares has a single column.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from ogive.inference.distance import simulated_p
from ogive.inference.pivot import tail_for
from ogive.summaries.kernel import Flags, Floats

_MOST_SIMULATIONS, _FEWEST_SIMULATIONS, _MOST_DRAWS = 19_999, 199, 5_000_000


@dataclass(frozen=True)
class Counts:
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
        down, across = ((margin > 0).sum(axis=(1, 2)) - 1.0 for margin in self.margins)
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
        return np.where(self.df > 0, np.nansum(self.residuals**2, axis=(1, 2)), np.nan)

    @property
    @np.errstate(all="ignore")
    def effect_size(self) -> Floats:
        """Cramér's V, or for given shares Cohen's w."""
        return np.sqrt(self.statistic / (self.n * np.minimum(*self.sides)))

    @cached_property
    def few(self) -> Flags:
        """Cochran's (1954) rule: an expected count under 1, or a fifth of them under 5."""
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
            return special.chdtrc(self.df, self.statistic)
        z = self.signed(self.statistic)
        return tail_for(alternative, special.ndtr(z), special.ndtr(-z))

    def occurring(self, group: int) -> "Counts":
        """One group's table without the labels that it lacks."""
        down, across = (margin[group].ravel() > 0 for margin in self.margins)
        shares = None if self.shares is None else self.shares[down]
        return Counts(self.observed[group][down][:, across][None], shares)

    @property
    def simulations(self) -> int:
        affordable = _MOST_DRAWS // max(self.observed[self.few].size, 1) // 100 * 100 - 1
        return int(np.clip(affordable, _FEWEST_SIMULATIONS, _MOST_SIMULATIONS))

    def small_sample_p(self, alternative: str, seed: int) -> Floats:
        """Where counts are few: exact p-values on one degree of freedom, simulated ones on more."""
        p, random = np.full(len(self.n), np.nan), np.random.default_rng(seed)
        count = self.simulations
        for group in np.flatnonzero(self.few).tolist():
            table = self.occurring(group)
            if self.df[group] == 1:
                p[group] = table._exact_p(alternative)
            else:
                p[group] = simulated_p(table._simulated(count, random), self.statistic[group])
        return p

    def _exact_p(self, alternative: str) -> float:
        from scipy import stats

        table = self.observed[0].astype(np.int64)
        if self.shares is None:
            return float(stats.fisher_exact(table, alternative).pvalue)
        return float(stats.binomtest(table[0, 0], table.sum(), self.shares[0], alternative).pvalue)

    def _simulated(self, count: int, random: np.random.Generator) -> Floats:
        table, expected = self.observed[0].astype(np.int64), self.expected[0]
        if self.shares is None:
            from scipy.stats import random_table

            tables = random_table.rvs(table.sum(1), table.sum(0), size=count, random_state=random)
        else:
            tables = random.multinomial(table.sum(), self.shares, count)[:, :, None]
        return ((tables - expected) ** 2 / expected).sum(axis=(1, 2))

    @np.errstate(all="ignore")
    def rao_scott(self, covariance: Floats) -> tuple[Floats, Floats]:
        """F and its numerator's degrees of freedom (Rao and Scott, 1984).

        `covariance` is that of each group's estimated cell shares, in row-major order.
        """
        statistic, df = np.full((2, len(self.n)), np.nan)
        for group in np.flatnonzero(self.df > 0).tolist():
            kept = np.flatnonzero(self.expected[group].ravel() > 0)
            effects = self.occurring(group)._design_effects(covariance[group][np.ix_(kept, kept)])
            if (total := np.trace(effects)) > 0:
                statistic[group] = self.statistic[group] / total
                df[group] = total**2 / np.trace(effects @ effects)
        return statistic, df

    def _design_effects(self, covariance: Floats) -> Floats:
        """The matrix whose eigenvalues weigh the independent parts of the statistic."""
        if self.shares is not None:
            return self.n[0] * covariance / self.shares
        down, across = (np.diff(np.eye(size)) for size in self.observed.shape[1:])
        contrasts, shares = np.kron(down, across), self.observed.ravel() / self.n[0]
        scaled = contrasts.T * np.where(shares > 0, 1 / shares, 0)
        return np.linalg.pinv(scaled @ contrasts / self.n[0]) @ scaled @ covariance @ scaled.T
