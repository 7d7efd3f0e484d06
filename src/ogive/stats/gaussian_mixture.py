"""Mixtures of normal distributions, fitted to weighted points by maximum likelihood."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ogive.summaries.kernel import Floats

MOST_ROUNDS = 400
_TRIAL_ROUNDS = 12
_TOLERANCE = 1e-13


@dataclass(frozen=True)
class GaussianMixture:
    """Components by rising mean. `state` has rows of weights, means and SDs."""

    state: Floats
    log_likelihood: float
    """Per unit of weight."""
    converged: bool = True


@dataclass(frozen=True)
class Points:
    """Weights add to 1. No component gets an SD below `least_sd`: ties would draw it to zero."""

    x: Floats
    weight: Floats
    least_sd: float

    def split(self, cuts: Floats) -> GaussianMixture:
        """The points between each two cuts as a component."""
        sides = np.searchsorted(cuts, self.x) == np.arange(len(cuts) + 1)[:, None]
        state = self._maximise(sides * self.weight)
        return GaussianMixture(state, self._step(state)[1])

    def refine(self, state: Floats, rounds: int = MOST_ROUNDS) -> GaussianMixture:
        """EM, with the squared extrapolation of Varadhan and Roland (2008)."""
        settled = False
        for _ in range(rounds):
            once, _ = self._step(state)
            twice, likelihood = self._step(once)
            units = np.array([np.ones_like(once[0]), once[2], once[2]])
            first = (once - state) / units
            second = (twice - 2 * once + state) / units
            if settled := (np.abs(first) <= _TOLERANCE * (1 + np.abs(once / units))).all():
                break
            stride = np.sqrt((first**2).sum() / max((second**2).sum(), 1e-300))
            leap = state + (2 * stride * first + stride**2 * second) * units
            state = twice
            if 1 < stride < 1e6 and (leap[[0, 2]] > 0).all():
                leap[0] /= leap[0].sum()
                landed, reached = self._step(leap)
                state = landed if reached >= likelihood - 1e-14 * abs(likelihood) else twice
        return GaussianMixture(state[:, np.argsort(state[1])], self._step(state)[1], bool(settled))

    def fit(self, components: int, valleys: Floats) -> GaussianMixture:
        """Start at the valleys, deepest first; past those, at quantiles or by halving one part."""
        best = self.split(np.sort(valleys[: components - 1]))
        order = np.argsort(self.x)
        for size in range(best.state.shape[1] + 1, components + 1):
            picks = np.cumsum(self.weight[order]).searchsorted(np.arange(1, size) / size + 1e-9)
            starts = [_halved(best.state, at) for at in range(size - 1)]
            cuts = self.x[order][picks]
            if all(a < b for a, b in pairwise([*cuts, self.x.max()])):
                starts.append(self.split(cuts).state)
            best = max((self.refine(start, _TRIAL_ROUNDS) for start in starts), key=self._merit)
        return self.refine(best.state)

    def _merit(self, fit: GaussianMixture) -> tuple[bool, float]:
        return bool((fit.state[2] > self.least_sd).all()), round(fit.log_likelihood, 9)

    def _step(self, state: Floats) -> tuple[Floats, float]:
        """The next state, and the likelihood of this one."""
        weight, mean, sd = state[:, :, None]
        logs = np.log(weight / sd) - 0.5 * ((self.x - mean) / sd) ** 2
        highest = logs.max(axis=0)
        shares = np.exp(np.maximum(logs - highest, -600))
        total = shares.sum(axis=0)
        likelihood = (self.weight * (highest + np.log(total))).sum() - np.log(2 * np.pi) / 2
        return self._maximise(shares * (self.weight / total)), float(likelihood)

    def _maximise(self, shares: Floats) -> Floats:
        weight = np.maximum(shares.sum(axis=1), 1e-300)
        mean = (shares * self.x).sum(axis=1) / weight
        variance = (shares * (self.x - mean[:, None]) ** 2).sum(axis=1) / weight
        return np.array([weight, mean, np.maximum(np.sqrt(variance), self.least_sd)])


def _halved(state: Floats, at: int) -> Floats:
    """One component replaced by two with its mean and variance."""
    weight, mean, sd = state[:, at]
    halves = [[weight / 2] * 2, [mean - 0.6 * sd, mean + 0.6 * sd], [0.8 * sd] * 2]
    return np.hstack([np.delete(state, at, axis=1), halves])
