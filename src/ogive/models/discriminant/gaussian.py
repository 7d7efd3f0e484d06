"""Normal classes with one covariance: the likeliest class wins."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ogive.models.discriminant.fit import Fit
from ogive.models.discriminant.rule import Rule
from ogive.summaries.kernel import Codes, Flags, Floats

_RARE = 0.05


@dataclass(frozen=True)
class Gaussian(Fit):
    """Scores are log posteriors, but for a term that all classes share."""

    @cached_property
    def rule(self) -> Rule:
        constants, weights = self._about(self.classes.means)
        return Rule(self.classes.centre, weights, constants, len(self.classes))

    def coefficients(self) -> tuple[Floats, Floats]:
        constants, weights = self._about(self.classes.centre + self.classes.means)
        return constants, np.where(self.pooled.dropped, np.nan, weights)

    def _about(self, means: Floats) -> tuple[Floats, Floats]:
        weights = self.classes.divisor * self.pooled.solve(means)
        return self._log_priors - np.sum(weights * means, axis=1) / 2, weights

    @cached_property
    def _log_priors(self) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.priors * (self.classes.n > 0))

    def _closed_form(self, centred: Floats, own: int, units: Floats) -> tuple[Floats, Floats]:
        means, stretch = self.classes.means, self.classes.stretch(own, units)
        scales = np.ones((len(means), len(units)))
        scales[own] = stretch
        distances, slack = self.pooled.lengths_without(
            centred - means[own, :, None], units * stretch, scales, means[own] - means
        )
        half = self.classes.divisor_without(units) / 2
        return self._log_priors[:, None] - half * distances, half * slack

    @cached_property
    def _products(self) -> Floats:
        """The rule's weights, then rows that whiten to unit variance, for one multiplication."""
        return np.vstack([self.rule.weights, self.pooled.whiten * np.sqrt(self.classes.divisor)])

    @cached_property
    def _rare(self) -> Flags:
        """Classes whose rows are not screened, since they would loosen the bound for all."""
        return (self.classes.n < 2) | (self.classes.shares < _RARE / len(self.classes))

    @np.errstate(all="ignore")
    def screen(
        self, centred: Floats, truth: Codes, units: Floats, scratch: Floats
    ) -> tuple[NDArray[np.uint8], Flags]:
        """Each row's class, and whether its lead is so small that leaving it out could change it.

        With leverage h, no squared distance shrinks when the row leaves, and none grows by more
        than stretch² / (1 - 2 pull h). The 2 allows for a shrunken diagonal.
        """
        classes, count = self.classes, len(self.classes)
        products = np.matmul(self._products, centred, out=scratch[: len(self._products)])
        scores, white = products[:count], products[count:]
        scores += self.rule.constants[:, None]
        far = np.einsum("ij,ij->j", white, white)
        # One bound serves the whole tile: that of its furthest row and its lightest class.
        unit = units.max()
        own = scores.take(truth * len(truth) + np.arange(len(truth)))
        distance = np.max(far - 2 * own) + 2 * self._log_priors.max()
        lightest = classes.weight[~self._rare].min(initial=np.inf)
        stretch = lightest / (lightest - unit)
        room = 1 - 2 * unit * stretch * distance / classes.divisor
        if not (lightest > unit and room > 0):
            return np.zeros(len(truth), np.uint8), np.ones(len(truth), bool)
        spread = np.ptp(self._log_priors)
        drift = np.abs(classes.divisor / classes.divisor_without(np.array([0, unit])) - 1).max()
        slack = (distance / 2 + spread) * (stretch**2 / room - 1) + spread * drift
        contenders = scores >= scores.max(axis=0) - (slack + 1e-12 * (far.max() + 1))
        marks = contenders.view(np.uint8)
        doubtful = marks.sum(axis=0, dtype=np.uint8) != 1
        if self._rare.any():
            doubtful |= self._rare[truth]
        marks *= np.arange(count, dtype=np.uint8)[:, None]
        return marks.max(axis=0), doubtful
