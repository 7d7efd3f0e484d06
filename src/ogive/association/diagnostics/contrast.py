"""Correlations over all rows against those within groups, and when they differ beyond chance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.association.diagnostics.sample import RowSample
from ogive.stats.inference import f_p_value
from ogive.summaries.comoments import group_order
from ogive.summaries.kernel import Codes, Flags, Floats
from ogive.summaries.pairwise import Pairwise, correlation

_LEAST_R = 0.1
_MOST_LEFT, _MOST_SHARE_LEFT = 0.35, 0.6  # A link has not vanished if this much may remain.
_MOST_DISAGREEMENT = 0.25


@dataclass(frozen=True)
class Contrast:
    """Arrays by pair. Scatters are 2 x 2 matrices of centred products."""

    moments: Pairwise
    df: Floats
    """By group and pair."""
    total_scatter: Floats
    within_scatter: Floats
    overall: Floats
    within: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, moments: Pairwise, counted: bool, sample: RowSample) -> Self:
        weight = moments.weight[..., None]
        means = moments.relative_mean
        gaps = means - (weight * means).sum(axis=0) / weight.sum(axis=0)
        within = moments.scatter.sum(axis=0)
        total = within + (weight * gaps).transpose(1, 2, 0) @ gaps.transpose(1, 0, 2)
        # Unequal weights and unequal spreads both leave fewer rows' worth of evidence.
        df = np.maximum(moments.n(counted) - 1, 0) / _design_effect(sample.weights)
        return cls(moments, df, total, within, *correlation(np.array([total, within])))

    @property
    def weakens(self) -> Flags:
        """The pairs to judge: r is of some size, and falls by over half within groups."""
        size = np.abs(self.overall)
        return (size >= _LEAST_R) & (self.within * np.sign(self.overall) < size / 2)

    def _se(self) -> Floats:
        """Of the correlation within groups, were it truly 0."""
        shares = self.moments.squares / self.moments.squares.sum(axis=0)
        return np.sqrt(np.where(self.df > 0, shares.prod(axis=2) / self.df, 0).sum(axis=0))

    def _disagreement(self) -> Floats:
        """The typical size of the groups' own correlations, less what chance could give."""
        r = self.moments.r
        df = np.where(np.isnan(r), 0, self.df)
        informative = (~np.isnan(r)).sum(axis=0)
        excess = np.nansum(df * r * r, axis=0) - informative - 3 * np.sqrt(2 * informative)
        return np.sqrt(np.maximum(excess, 0) / df.sum(axis=0))

    @np.errstate(all="ignore")
    def verdicts(self, rank_p_values: Floats, alpha: float) -> tuple[Flags, Flags]:
        """Where grouping reverses the link, and where it makes it vanish, beyond this chance.

        `rank_p_values` test the overall link in a way that no stray row can pass.
        """
        from scipy.special import ndtri

        size = np.abs(self.overall)
        kept = self.within * np.sign(self.overall)
        se = self._se()
        margin = -ndtri(alpha) * se
        noticeable = np.maximum(2 * se, _LEAST_R)
        left = np.minimum(_MOST_SHARE_LEFT * size, _MOST_LEFT)
        fell = (rank_p_values < alpha) & (kept + margin < left)
        reverses = (kept < -noticeable) & (fell | (kept + margin < 0))
        faint = (np.abs(kept) <= noticeable) & (np.abs(kept) < size / 2)
        vanishes = fell & faint & (self._disagreement() < _MOST_DISAGREEMENT)
        return reverses & self.weakens, vanishes & self.weakens


def _design_effect(weights: Floats | None) -> float:
    """Kish's: how many weighted rows are worth one unweighted."""
    return (
        1.0
        if weights is None or not weights.size
        else float(np.mean((weights / weights.mean()) ** 2))
    )


@np.errstate(all="ignore")
def shift_chances(sample: RowSample, codes: Codes) -> Floats:
    """For each variable, the chance of groups so different in rank if they were alike.

    Grouping can change a correlation only if both columns differ between groups. Rows whose code
    is negative belong to none.
    """
    order = group_order(codes + 1, codes.max(initial=0) + 1)[np.count_nonzero(codes < 0) :]
    if not len(order):
        return np.ones(sample.values.shape[1])
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    ranks = sample.ranks[0].take(order, axis=1)
    sizes = np.add.reduceat(sample.present[0].take(order, axis=1), starts, axis=1, dtype=np.float64)
    sums = np.add.reduceat(ranks, starts, axis=1)
    n = sizes.sum(axis=1)
    k = (sizes > 0).sum(axis=1)
    centring = sums.sum(axis=1) ** 2 / n
    between = np.maximum((sums**2 / np.maximum(sizes, 1)).sum(axis=1) - centring, 0)
    left = np.maximum(np.vecdot(ranks, ranks) - centring - between, 1e-9)
    return np.fmin(f_p_value(between / (k - 1) / (left / (n - k)), k - 1, n - k), 1.0)
