"""Fisher's (1936) discriminant for every pair of classes. The pairs vote."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from ogive.caching import cached_property
from ogive.models.discriminant.fit import DecisionRule, DiscriminantFit
from ogive.summaries.kernel import Codes, Flags, Floats


@dataclass(frozen=True)
class Pair(DiscriminantFit):
    """Two classes, with S_W = (S_1 + S_2) / 2 and the threshold midway between their means."""

    @cached_property
    def direction(self) -> Floats:
        return 2 * self.pooled.solve(self.classes.means[0] - self.classes.means[1])

    @property
    def criterion(self) -> float:
        """J = (w·d)² / (wᵀ S_W w), which at its best w is w·d."""
        return float(self.direction @ (self.classes.means[0] - self.classes.means[1]))

    @cached_property
    def rule(self) -> DecisionRule:
        classes = self.classes
        if not (classes.n.all() and self.criterion > 0):
            # An empty class loses by the least margin, and equal means favour the first.
            lean = -np.finfo(np.float64).tiny * (classes.n[:1] == 0)
            return DecisionRule(
                classes.centre, np.zeros((1, len(classes.centre))), lean, 2, pairwise=True
            )
        weights = self.direction[None] * np.sqrt(classes.divisor / (2 * self.criterion))
        return DecisionRule(
            classes.centre, weights, -weights @ classes.means.mean(axis=0), 2, pairwise=True
        )

    def coefficients(self) -> tuple[Floats, Floats]:
        middle = self.classes.centre + self.classes.means.mean(axis=0)
        weights = self.direction[None]
        return -weights @ middle, np.where(self.pooled.dropped, np.nan, weights)

    @np.errstate(all="ignore")
    def _closed_form(
        self, centred: Floats, own: Codes, units: Floats, rounds: int
    ) -> tuple[Floats, Floats]:
        classes = self.classes
        stretch = classes.stretch(own, units)
        gap = classes.means[0] - classes.means[1]
        signs = 1 - 2 * own  # The second class sees the gap turned round, which no length notices.
        # From the row to its own mean, from the row to the other, and between the two means.
        (near, far, apart), slack = self.pooled.lengths_without(
            signs * (centred - classes.means[own].T),
            units * stretch,
            np.array([stretch, np.ones_like(stretch), 1 - stretch]),
            np.array([0 * gap, gap, gap]),
            0 * own,
            rounds,
        )
        factor = np.sqrt(classes.divisor_without(units) / apart) / 2
        margins = factor * signs * (far - near)
        return margins[None], factor * (slack[:1] + slack[1:2])

    def _in_doubt(self, scores: Floats, slack: Floats) -> Flags:
        return ~(np.abs(scores[0]) > slack[0]) | np.isinf(scores[0])


@dataclass(frozen=True)
class Fisher(DiscriminantFit):
    @cached_property
    def pairs(self) -> dict[tuple[int, int], Pair]:
        return {
            pair: Pair(self.classes.take(pair), self.priors, self.shrinkage)
            for pair in combinations(range(len(self.classes)), 2)
        }

    @cached_property
    def rule(self) -> DecisionRule:
        rules = [pair.rule for pair in self.pairs.values()]
        return replace(
            rules[0],
            weights=np.vstack([rule.weights for rule in rules]),
            constants=np.concatenate([rule.constants for rule in rules]),
            n_classes=len(self.classes),
        )

    def coefficients(self) -> tuple[Floats, Floats]:
        constants, weights = zip(
            *(pair.coefficients() for pair in self.pairs.values()), strict=True
        )
        return np.concatenate(constants), np.vstack(weights)

    def held_out(self, values: Floats, own: Codes, units: Floats) -> Floats:
        margins = self.rule.scores(values)
        present = set(own.tolist())
        for at, ((first, second), pair) in enumerate(self.pairs.items()):
            if first in present or second in present:
                rows = np.flatnonzero((own == first) | (own == second))
                sides = (own[rows] == second).astype(np.int32)
                margins[at, rows] = pair.held_out(values[:, rows], sides, units[rows])[0]
        return margins
