"""Means and centred cross-products of several columns, per group, over complete rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ogive.summaries.kernel import Floats
from ogive.summaries.runs import Layout

_BLOCK = 8192


@dataclass(frozen=True)
class CoMoments:
    """A mergeable summary. The first axis of every field is the group.

    The mean is `anchor + offset`, as in `Moments`. A constant column's scatter is exactly 0.
    """

    rows: Floats
    weight: Floats
    anchor: Floats
    offset: Floats
    scatter: Floats

    @classmethod
    def empty(cls, n_groups: int, width: int) -> Self:
        counts, means = np.zeros((2, n_groups)), np.zeros((2, n_groups, width))
        return cls(counts[0], counts[1], means[0], means[1], np.zeros((n_groups, width, width)))

    @classmethod
    def of(cls, columns: Sequence[Floats], layout: Layout) -> Self:
        """Summarise the rows that are finite in every column."""
        arranged = [layout.arrange(column) for column in columns]
        summary = cls.empty(len(layout.starts), len(columns))
        for group in np.flatnonzero(layout.stops > layout.starts):
            merged = cls.empty(1, len(columns))
            for start in range(layout.starts[group], layout.stops[group], _BLOCK):
                part = slice(start, min(start + _BLOCK, layout.stops[group]))
                weights = None if layout.weights is None else layout.weights[part]
                merged = merged.merge(cls._of_block(np.array([a[part] for a in arranged]), weights))
            for name, field in vars(summary).items():
                field[group] = getattr(merged, name)[0]
        return summary

    @classmethod
    def _of_block(cls, block: Floats, weights: Floats | None) -> Self:
        complete = np.isfinite(block).all(axis=0)
        if not complete.all():
            block, weights = block[:, complete], None if weights is None else weights[complete]
        size = block.shape[1]
        if size == 0:
            return cls.empty(1, len(block))
        anchor = block[:, 0].copy()
        block -= anchor[:, None]
        offset = np.average(block, axis=1, weights=weights)
        block -= offset[:, None]
        scatter = block @ block.T if weights is None else (block * weights) @ block.T
        weight = size if weights is None else weights.sum()
        counts = np.array([[size], [weight]], np.float64)
        return cls(counts[0], counts[1], anchor[None], offset[None], scatter[None])

    def merge(self, other: Self) -> Self:
        """Combine two disjoint samples (Chan, Golub and LeVeque, 1979)."""
        weight = self.weight + other.weight
        share = other.weight / np.where(weight > 0, weight, 1)
        anchor = np.where(self.rows[:, None] > 0, self.anchor, other.anchor)
        gap = (other.anchor - anchor) + (other.offset - self.offset)
        between = (gap * (self.weight * share)[:, None])[:, :, None] * gap[:, None, :]
        offset = self.offset + gap * share[:, None]
        scatter = self.scatter + other.scatter + between
        return type(self)(self.rows + other.rows, weight, anchor, offset, scatter)

    @property
    def mean(self) -> Floats:
        return np.where(self.rows[:, None] > 0, self.anchor + self.offset, np.nan)

    def n(self, counted: bool) -> Floats:
        """Observations: the total weight if weights are counts, otherwise the rows."""
        return self.weight if counted else self.rows

    @np.errstate(all="ignore")
    def covariance(self, ddof: float = 1, counted: bool = False) -> Floats:
        n = self.n(counted)
        divisor = np.where(n > ddof, (n - ddof) * (self.weight / n), np.nan)
        return self.scatter / divisor[:, None, None]
