"""What the three methods share: a fit, and the decision rule that is saved."""

from dataclasses import dataclass, replace

import numpy as np

from ogive.caching import cached_property
from ogive.models.discriminant.classes import ClassMoments
from ogive.models.discriminant.metric import Metric
from ogive.summaries.kernel import Codes, Flags, Floats, Integers

_ROUNDS = 3


@dataclass(frozen=True)
class DecisionRule:
    """Scores are `weights @ (x - centre) + constants`: one per class, or one per pair of them.

    A pair's score is a margin in standard deviations, and from 0 up it favours the first class.
    """

    centre: Floats
    weights: Floats
    constants: Floats
    n_classes: int
    pairwise: bool = False

    def scores(self, values: Floats) -> Floats:
        """A column of scores for each column of feature values."""
        return self.weights @ (values - self.centre[:, None]) + self.constants[:, None]

    def decide(self, scores: Floats) -> Integers:
        """The highest score wins. Pairs vote, and the largest sum of margins breaks a tie."""
        if not self.pairwise:
            return scores.argmax(axis=0)
        votes = self.votes(scores)
        return np.where(votes == votes.max(axis=0), self._signs @ scores, -np.inf).argmax(axis=0)

    def votes(self, scores: Floats) -> Floats:
        return self._signs @ (scores >= 0) + np.arange(self.n_classes)[:, None]

    def wins(self, scores: Floats, own: int, weights: Floats | None) -> Floats:
        """The weight of these rows that `own` wins in its pair with each class; 0 with itself."""
        pairs = np.flatnonzero(self._signs[own])
        won = (scores[pairs] >= 0) == (self._signs[own, pairs, None] > 0)
        return np.insert(1.0 * won.sum(axis=1) if weights is None else won @ weights, own, 0)

    def contrast(self, first: int, second: int) -> Floats:
        """The combination of scores that is positive where `first` beats the later `second`."""
        if self.pairwise:
            return 1.0 * ((self._signs[first] > 0) & (self._signs[second] < 0))
        return np.eye(self.n_classes)[first] - np.eye(self.n_classes)[second]

    @cached_property
    def _signs(self) -> Floats:
        first, second = np.triu_indices(self.n_classes, 1)
        return np.eye(self.n_classes)[:, first] - np.eye(self.n_classes)[:, second]


@dataclass(frozen=True)
class DiscriminantFit:
    """One method fitted to some classes. Only the Gaussian one uses the priors."""

    classes: ClassMoments
    priors: Floats
    shrinkage: float

    @cached_property
    def pooled(self) -> Metric:
        return Metric.of(self.classes.within, self.classes.between, self.shrinkage)

    @cached_property
    def rule(self) -> DecisionRule:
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
            scores[:, unsure] = finer
            unsure = unsure[self._in_doubt(finer, slack)]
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
