"""What the three methods share."""

from dataclasses import replace

import numpy as np

from ogive.frozen import cached, frozen
from ogive.models.discriminant.classes import Classes
from ogive.models.discriminant.metric import Metric
from ogive.models.discriminant.rule import Rule
from ogive.summaries.kernel import Codes, Flags, Floats

_ROUNDS = 3


@frozen
class Fit:
    """One method fitted to some classes. Only the Gaussian one uses the priors."""

    classes: Classes
    priors: Floats
    shrinkage: float

    @cached
    def pooled(self) -> Metric:
        return Metric.of(self.classes.within, self.classes.between, self.shrinkage)

    @cached
    def rule(self) -> Rule:
        raise NotImplementedError

    def coefficients(self) -> tuple[Floats, Floats]:
        """Constants and weights as textbooks give them, with NaN for a feature that is unused."""
        raise NotImplementedError

    def held_out(self, values: Floats, own: Codes, units: Floats) -> Floats:
        """Scores for some rows, each from the fit that leaves it out.

        Args:
            values: A column of features for each row.
            own: Their classes, rising.
            units: The weight that leaves with each.
        """
        centred = values - self.classes.centre[:, None]
        scores, slack = self._closed_form(centred, own, units, 0)
        unsure = self._in_doubt(scores, slack).nonzero()[0]
        if self.shrinkage and unsure.size:
            finer, slack = self._closed_form(
                centred[:, unsure], own[unsure], units[unsure], _ROUNDS
            )
            scores[:, unsure], unsure = finer, unsure[self._in_doubt(finer, slack)]
        for at in unsure:
            refit = replace(self, classes=self.classes.without(centred[:, at], own[at], units[at]))
            scores[:, at] = refit.rule.scores(values[:, at, None])[:, 0]
        return scores

    def _closed_form(
        self, centred: Floats, own: Codes, units: Floats, rounds: int
    ) -> tuple[Floats, Floats]:
        """The same scores and how far each may be off, by `Metric.lengths_without`."""
        raise NotImplementedError

    @np.errstate(invalid="ignore")
    def _in_doubt(self, scores: Floats, slack: Floats) -> Flags:
        return (scores + slack >= (scores - slack).max(axis=0)).sum(axis=0) != 1
