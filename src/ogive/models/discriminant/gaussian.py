"""Normal classes with one covariance: the likeliest class wins."""

from dataclasses import dataclass

import numpy as np

from ogive.caching import cached_property
from ogive.models.discriminant.fit import DecisionRule, DiscriminantFit
from ogive.summaries.kernel import Codes, Floats


@dataclass(frozen=True)
class Gaussian(DiscriminantFit):
    """Scores are log posteriors, but for a term that all classes share."""

    @cached_property
    def rule(self) -> DecisionRule:
        constants, weights = self._about(self.classes.means)
        return DecisionRule(self.classes.centre, weights, constants, len(self.classes))

    def coefficients(self) -> tuple[Floats, Floats]:
        constants, weights = self._about(self.classes.centre + self.classes.means)
        return constants, np.where(self.pooled.dropped, np.nan, weights)

    def _about(self, means: Floats) -> tuple[Floats, Floats]:
        weights = self.classes.divisor * self.pooled.solve(means)
        return self.log_priors - (weights * means).sum(axis=1) / 2, weights

    @cached_property
    def log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors * (self.classes.n > 0))

    def _closed_form(
        self, centred: Floats, own: Codes, units: Floats, rounds: int
    ) -> tuple[Floats, Floats]:
        means = self.classes.means
        stretch = self.classes.stretch(own, units)
        scales = np.ones((len(means), len(units)))
        scales[own, np.arange(len(own))] = stretch
        distances, slack = self.pooled.lengths_without(
            centred - means.T.take(own, axis=1), units * stretch, scales, -means, own, rounds
        )
        half = self.classes.divisor_without(units) / 2
        return self.log_priors[:, None] - half * distances, half * slack
