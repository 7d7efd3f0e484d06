"""Correlations over all rows against those within groups, and when they differ beyond chance."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.association.survey import Sample
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.pairwise import Pairwise, correlation

_LEAST_R = 0.1
_MOST_LEFT, _MOST_SHARE_LEFT = 0.35, 0.6  # A link has not vanished if this much may remain.
_MOST_DISAGREEMENT = 0.25


@dataclass(frozen=True)
class Contrast:
    """Arrays by pair. Scatters are 2 x 2 matrices of centred products."""

    total_scatter: Floats
    within_scatter: Floats
    se: Floats
    """Of the correlation within groups, were it truly 0."""
    disagreement: Floats
    """The typical size of the groups' own correlations, less what chance could give."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, moments: Pairwise, counted: bool, sample: Sample) -> Self:
        weight, means = moments.weight, moments.relative_mean
        gaps = means - (weight[..., None] * means).sum(axis=0) / weight.sum(axis=0)[:, None]
        within = moments.scatter.sum(axis=0)
        between = np.einsum("gp,gpi,gpj->pij", weight, gaps, gaps)
        # Unequal weights and unequal spreads both leave fewer rows' worth of evidence.
        df = np.maximum(moments.n(counted) - 1, 0) / _design_effect(sample.weights)
        shares = moments.squares / moments.squares.sum(axis=0)
        variance = np.where(df > 0, shares.prod(axis=2) / df, 0).sum(axis=0)
        r = moments.r
        df, informative = np.where(np.isnan(r), 0, df), (~np.isnan(r)).sum(axis=0)
        excess = np.nansum(df * r * r, axis=0) - informative - 3 * np.sqrt(2 * informative)
        disagreement = np.sqrt(np.maximum(excess, 0) / df.sum(axis=0))
        return cls(within + between, within, np.sqrt(variance), disagreement)

    @property
    def overall(self) -> Floats:
        return correlation(self.total_scatter)

    @property
    def within(self) -> Floats:
        return correlation(self.within_scatter)

    def verdicts(self, rank_chances: Floats, chance: float) -> tuple[Flags, Flags]:
        """Where grouping reverses the link, and where it makes it vanish, beyond this chance.

        `rank_chances` test the overall link in a way that no stray row can pass.
        """
        from scipy.special import ndtri

        size, kept = np.abs(self.overall), self.within * np.sign(self.overall)
        margin, noticeable = -ndtri(chance) * self.se, np.maximum(2 * self.se, _LEAST_R)
        fell = (rank_chances < chance) & (
            kept + margin < np.minimum(_MOST_SHARE_LEFT * size, _MOST_LEFT)
        )
        reverses = (kept < -noticeable) & (fell | (kept + margin < 0))
        vanishes = fell & (np.abs(kept) <= noticeable) & (self.disagreement < _MOST_DISAGREEMENT)
        return reverses & (size >= _LEAST_R), vanishes & (size >= _LEAST_R) & (
            np.abs(kept) < size / 2
        )


def _design_effect(weights: Floats | None) -> float:
    """Kish's: how many weighted rows are worth one unweighted."""
    return (
        1.0
        if weights is None or not len(weights)
        else float(np.mean((weights / weights.mean()) ** 2))
    )


@np.errstate(all="ignore")
def shift_chances(sample: Sample, codes: Codes) -> Floats:
    """For each variable, the chance of groups so different in rank if they were alike.

    Grouping can change a correlation only if both columns differ between groups. Rows whose code
    is negative belong to none.
    """
    from scipy.special import fdtrc

    order: Integers = np.argsort(
        codes.astype(np.min_scalar_type(-codes.max(initial=0) - 1)), kind="stable"
    )[np.count_nonzero(codes < 0) :]
    if not len(order):
        return np.ones(len(sample.values))
    starts, ranks = np.flatnonzero(np.diff(codes[order], prepend=-1)), sample.ranks[:, order]
    sizes = np.add.reduceat(sample.present[:, order], starts, axis=1, dtype=np.float64)
    sums, n, k = np.add.reduceat(ranks, starts, axis=1), sizes.sum(axis=1), (sizes > 0).sum(axis=1)
    centring = sums.sum(axis=1) ** 2 / n
    between = np.maximum((sums**2 / np.maximum(sizes, 1)).sum(axis=1) - centring, 0)
    left = np.maximum(np.einsum("vn,vn->v", ranks, ranks) - centring - between, 1e-9)
    return np.nan_to_num(fdtrc(k - 1, n - k, between / (k - 1) / (left / (n - k))), nan=1.0)
