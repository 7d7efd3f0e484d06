"""What the three methods share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ogive.models.discriminant.classes import Classes
from ogive.models.discriminant.metric import Metric
from ogive.models.discriminant.rule import Rule
from ogive.summaries.kernel import Floats


@dataclass(frozen=True)
class Fit:
    """One method fitted to some classes. Only the Gaussian one uses the priors."""

    classes: Classes
    priors: Floats
    shrinkage: float

    @cached_property
    def pooled(self) -> Metric:
        return Metric.of(self.classes.within, self.classes.between, self.shrinkage)

    @cached_property
    def rule(self) -> Rule:
        raise NotImplementedError

    def coefficients(self) -> tuple[Floats, Floats]:
        """Constants and weights as textbooks give them, with NaN for a feature that is unused."""
        raise NotImplementedError

    def held_out(self, values: Floats, own: int, units: Floats) -> Floats:
        """Scores for rows of one class, each from the fit that leaves it out.

        Args:
            values: A column of features for each row.
            own: Their class.
            units: The weight that leaves with each.
        """
        centred = values - self.classes.centre[:, None]
        scores, slack = self._closed_form(centred, own, units)
        with np.errstate(invalid="ignore"):
            rivals = np.count_nonzero(scores + slack >= np.max(scores - slack, axis=0), axis=0)
        for at in np.flatnonzero(rivals != 1):
            scores[:, at] = self._refitted(values[:, at], own, units[at])
        return scores

    def _refitted(self, row: Floats, own: int, unit: float) -> Floats:
        rest = self.classes.without(row - self.classes.centre, own, unit)
        return replace(self, classes=rest).rule.scores(row[:, None])[:, 0]

    def _closed_form(self, centred: Floats, own: int, units: Floats) -> tuple[Floats, Floats]:
        """The same scores, and how far each may be off. Rows left in doubt are refitted."""
        raise NotImplementedError
