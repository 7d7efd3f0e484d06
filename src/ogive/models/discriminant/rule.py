"""A fitted classifier: linear scores, and how they name a class. This is what a file keeps."""

import numpy as np

from ogive.frozen import cached, frozen
from ogive.summaries.kernel import Floats, Integers


@frozen
class Rule:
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

    @cached
    def _signs(self) -> Floats:
        first, second = np.triu_indices(self.n_classes, 1)
        return np.eye(self.n_classes)[:, first] - np.eye(self.n_classes)[:, second]
