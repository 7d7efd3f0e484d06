"""Nonlinear least squares from a mergeable triangle: the R of the QR of [Jacobian | residuals].

The triangle gives the same sum of squares and the same local model as all the rows would, so the
optimiser never sees them. SciPy's trust-region method comes near the minimum. The sum of squares is
too flat there to guide it further, and Gauss-Newton steps, which follow the gradient, finish.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from ogive.summaries.kernel import Flags, Floats

_TOLERANCES = (1e-7, 1e-15)
_MOST_POLISHES = 300
_MOST_OFFSET = 1e-6
_LEAST_INDEPENDENCE = 1e-13


@dataclass(frozen=True)
class Triangle:
    matrix: Floats
    """NaN if any row's value or derivative is not finite."""

    @classmethod
    def of(cls, block: Floats) -> Self:
        """From a row of `block` for each derivative, then the residuals."""
        matrix = np.zeros((len(block), len(block)))
        if block.size:
            found = np.linalg.qr(block.T, "r") if np.isfinite(block).all() else matrix + np.nan
            matrix[: len(found)] = found
        return cls(matrix)

    def merge(self, other: Self) -> Self:
        return self.of(np.vstack([self.matrix, other.matrix]).T)


@dataclass(frozen=True)
class Outcome:
    values: Floats
    triangle: Floats
    free: Flags
    """The parameters that no bound holds."""
    fault: str | None = None
    """None if it converged; otherwise "undefined", "dependent" or "unsettled"."""

    @property
    def squares(self) -> float:
        return float(self.triangle[:, -1] @ self.triangle[:, -1])

    def _scaled(self) -> tuple[Floats, Floats]:
        columns = self.triangle[:, :-1][:, self.free]
        sizes = np.maximum(np.abs(columns).max(axis=0, initial=0), 1e-300)
        return columns / sizes, sizes

    def step(self) -> tuple[Floats, float]:
        """The Gauss-Newton step, and how far it would move the fitted values."""
        (columns, sizes), step = self._scaled(), np.zeros(len(self.values))
        found = np.linalg.lstsq(columns, self.triangle[:, -1], rcond=1e-15)[0]
        step[self.free] = found / sizes
        return step, float(np.linalg.norm(columns @ found))

    def dependent(self) -> Flags:
        """The parameters that can move together without changing the curve."""
        _, values, vectors = np.linalg.svd(self._scaled()[0], full_matrices=False)
        idle = vectors[values <= _LEAST_INDEPENDENCE * values.max(initial=0)]
        found = np.zeros(len(self.values), np.bool_)
        found[self.free] = (np.abs(idle) > 1e-4).any(axis=0)
        return found

    def inverse_root(self) -> Floats:
        """T with T'T the inverse of J'J, and zeros for the parameters at a bound."""
        (columns, sizes), root = self._scaled(), np.zeros((len(self.values), len(self.values)))
        root[np.ix_(self.free, self.free)] = np.linalg.inv(np.linalg.qr(columns, "r")).T / sizes
        return root


@np.errstate(all="ignore")
def minimise(
    triangle_at: Callable[[Floats], Triangle], start: Floats, low: Floats, high: Floats, most: int
) -> Outcome:
    """Search from `start`, within the bounds, with about `most` evaluations at most."""
    from scipy.optimize import least_squares

    @lru_cache(maxsize=4)
    def cached(key: bytes) -> Floats:
        return triangle_at(np.frombuffer(key)).matrix

    def at(values: Floats) -> Floats:
        return cached(values.tobytes())

    outcome = Outcome(start, at(start), np.ones(len(start), np.bool_), "undefined")
    if not np.isfinite(outcome.squares):
        return outcome
    # SciPy's test of the gradient depends on the response's unit, so that is divided out.
    unit = 2.0 ** np.frexp(np.sqrt(outcome.squares))[1]
    values = start
    for tolerance in _TOLERANCES:
        try:
            found = least_squares(
                *(lambda x: -at(x)[:, -1] / unit, values, lambda x: at(x)[:, :-1] / unit),
                bounds=(low, high),
                x_scale="jac",
                ftol=tolerance,
                xtol=tolerance,
                gtol=1e-15,
                max_nfev=most,
            )
        except (ValueError, np.linalg.LinAlgError):  # Its own arithmetic overflowed.
            return Outcome(values, at(values), outcome.free, "unsettled")
        values, most = found.x, most - found.nfev
        outcome = _judged(
            _polish(at, values, low, high) if most > 0 else _held(at, values, low, high)
        )
        if not outcome.fault or most <= 0:
            break
    return outcome


def _held(at: Callable[[Floats], Floats], values: Floats, low: Floats, high: Floats) -> Outcome:
    """A bound holds a parameter that is on it and is pulled outwards."""
    triangle = at(values)
    pull = triangle[:, -1] @ triangle[:, :-1]
    return Outcome(
        values, triangle, ~(((values <= low) & (pull < 0)) | ((values >= high) & (pull > 0)))
    )


def _polish(at: Callable[[Floats], Floats], values: Floats, low: Floats, high: Floats) -> Outcome:
    best = _held(at, values, low, high)
    step, distance = best.step()
    for _ in range(_MOST_POLISHES):
        room = np.where(step > 0, high - best.values, low - best.values) / step
        share = min(room[(step != 0) & (room > 0)].min(initial=1), 1)
        moved = np.where(room <= share, np.where(step > 0, high, low), best.values + share * step)
        moved = np.where(step == 0, best.values, moved)
        if (np.abs(moved - best.values) <= 1e-14 * np.abs(moved)).all() and share == 1:
            break
        trial = _held(at, moved, low, high)
        if not trial.squares <= best.squares * (1 + 1e-6) + _rounding(best) ** 2:
            break
        step, remaining = trial.step()
        if remaining >= distance and share == 1:
            break
        best, distance = trial, remaining
    return best


def _rounding(outcome: Outcome) -> float:
    """How far the last digits of the parameters move the fitted values."""
    return 1e-13 * float(np.linalg.norm(outcome.triangle[:, :-1] * outcome.values))


def _judged(outcome: Outcome) -> Outcome:
    """Converged means that no step is left beside the residuals (Bates and Watts, 1981)."""
    settled = outcome.step()[1] <= _MOST_OFFSET * np.sqrt(outcome.squares) + _rounding(outcome)
    fault = "dependent" if outcome.dependent().any() else None if settled else "unsettled"
    return Outcome(outcome.values, outcome.triangle, outcome.free, fault)
