"""Regresses each class's 0/1 indicator on the features: the largest fitted value wins."""

from dataclasses import dataclass

import numpy as np

from ogive.caching import cached_property
from ogive.models.discriminant.fit import DecisionRule, DiscriminantFit
from ogive.models.discriminant.metric import Metric
from ogive.summaries.kernel import Codes, Floats


@dataclass(frozen=True)
class IndicatorRegression(DiscriminantFit):
    """Shrinkage acts on the total scatter, which makes this ridge regression."""

    @cached_property
    def _total(self) -> Metric:
        total = self.classes.within + self.classes.between
        return Metric.of(total, np.zeros_like(total), self.shrinkage)

    @cached_property
    def _cross(self) -> Floats:
        """Each indicator's centred products with the features."""
        return (self.classes.means - self.classes.mean) * self.classes.weight[:, None]

    @cached_property
    def rule(self) -> DecisionRule:
        classes = self.classes
        weights = self._total.solve(self._cross)
        constants = np.where(classes.n > 0, classes.shares - weights @ classes.mean, -np.inf)
        return DecisionRule(classes.centre, weights, constants, len(classes))

    def coefficients(self) -> tuple[Floats, Floats]:
        rule = self.rule
        constants = rule.constants - rule.weights @ rule.centre
        return constants, np.where(self._total.dropped, np.nan, rule.weights)

    def _closed_form(
        self, centred: Floats, own: Codes, units: Floats, rounds: int
    ) -> tuple[Floats, Floats]:
        classes = self.classes
        total = self.classes.weight.sum()
        stretch = total / (total - units)
        is_own = np.arange(len(classes))[:, None] == own
        pulls = np.where(classes.n[own] > 1, units * stretch, np.nan)
        lost = pulls * (is_own - classes.shares[:, None])
        # A product of two vectors is a quarter of |a + b|² - |a - b|²; `total` evens their sizes.
        # The first vector only gives the others their origin.
        lengths, slack = self._total.lengths_without(
            centred - classes.mean[:, None],
            pulls,
            np.vstack([pulls, total - lost, -total - lost]),
            np.vstack([0 * classes.mean, self._cross, self._cross]),
            0 * own,
            rounds,
        )
        plus, minus = np.split(lengths[1:], 2)
        factor = stretch / (4 * total)
        shares = (classes.weight[:, None] - units * is_own) / (total - units)
        return shares + factor * (plus - minus), factor * np.maximum(*np.split(slack[1:], 2))
