"""Nonlinear least squares from a mergeable triangle: the R of the QR of [Jacobian | residuals].

The triangle gives the same sum of squares and the same local model as all the rows would, so the
search never sees them, and every group takes its step in the same pass. Levenberg and Marquardt's
steps, in a trust region (Moré, 1978), come near the minimum. The sum of squares is too flat there
to judge them, and Gauss-Newton steps finish for as long as they shrink.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ogive.summaries.kernel import REORDER, Codes, Flags, Floats, Integers, kernel

_STARTING, _SEARCHING, _POLISHING, _DONE = range(4)
_MOST_POLISHES = 300
_MOST_OFFSET = 1e-6
_LEAST_INDEPENDENCE = 1e-13
_LAST_DIGITS = 1e-13


@dataclass(frozen=True)
class QRAccumulator:
    """A mergeable summary. A group's is not finite if any of its values or derivatives is not."""

    matrices: Floats

    def add(self, block: Floats, codes: Codes) -> None:
        """Take in rows that are in group order: derivatives, then residuals. It spoils `block`."""
        _add_runs(block, codes, self.matrices)

    def merge(self, other: Self) -> Self:
        merged = type(self)(self.matrices.copy())
        (n_groups, size, _) = self.matrices.shape
        block = other.matrices.transpose(2, 0, 1).copy().reshape(size, -1)
        merged.add(block, np.arange(n_groups, dtype=np.int32).repeat(size))
        return merged


class SearchResult(NamedTuple):
    """The first axis is the group."""

    values: Floats
    squares: Floats
    free: Flags
    """The parameters that no bound holds."""
    root: Floats
    """T with T'T the inverse of J'J, and zeros for the parameters at a bound."""
    dependent: Flags
    """The parameters that can move together without changing the curve."""
    settled: Flags
    """Whether no step is left beside the residuals (Bates and Watts, 1981)."""

    @property
    def converged(self) -> Flags:
        return self.settled & ~self.dependent.any(axis=1)


@np.errstate(all="ignore")
def minimise(
    triangles_at: Callable[[Floats, Flags], QRAccumulator],
    start: Floats,
    low: Floats,
    high: Floats,
    most: int,
) -> SearchResult:
    """Search from each group's `start`, within the bounds, with `most` evaluations to come near.

    `triangles_at` takes every group's values, and which groups are still wanted.
    """
    n_groups, size = start.shape
    values = start.copy()
    trial = start.copy()
    scales = np.zeros(start.shape)
    best, notes = np.zeros((n_groups, size + 1, size + 1)), np.zeros((n_groups, 4))
    best[:, -1, -1] = np.nan  # It stays so where the curve is undefined at the start.
    stages = np.full(n_groups, _STARTING)
    for turn in range(most + _MOST_POLISHES):
        if turn == most:
            stages[stages == _SEARCHING] = _DONE
        if not np.count_nonzero(wanted := stages != _DONE):
            break
        found = triangles_at(trial, wanted).matrices
        _advance(found, low, high, trial, values, best, scales, notes, stages)
    return _judged(values, best, low, high)


def _judged(values: Floats, triangles: Floats, low: Floats, high: Floats) -> SearchResult:
    size = values.shape[1]
    squares = (triangles[:, :, -1] ** 2).sum(axis=1)
    defined = np.isfinite(squares)
    triangles = np.where(defined[:, None, None], triangles, np.eye(size + 1))
    slopes, residuals = triangles[:, :, :-1], triangles[:, None, :, -1]
    pull = (residuals @ slopes)[:, 0]
    free = ~(((values <= low) & (pull < 0)) | ((values >= high) & (pull > 0)))
    sizes = np.where(free, np.maximum(np.abs(slopes).max(axis=1), 1e-300), np.inf)[:, None]
    # A row of its own keeps a held parameter apart from the others.
    scaled = np.concatenate([slopes / sizes, np.eye(size) * ~free[:, None]], axis=1)
    left, singular, right = np.linalg.svd(scaled, full_matrices=False)
    idle = singular <= _LEAST_INDEPENDENCE * singular[:, :1]
    dependent = ((np.abs(right) > 1e-4) & idle[:, :, None]).any(axis=1)
    distance = np.sqrt(((residuals @ left[:, : size + 1]) ** 2).sum(axis=(1, 2)))
    rounding = _LAST_DIGITS * np.sqrt(((slopes * values[:, None]) ** 2).sum(axis=(1, 2)))
    settled = distance <= _MOST_OFFSET * np.sqrt(squares) + rounding
    return SearchResult(
        values, squares, free, right / singular[:, :, None] / sizes, dependent, settled
    )


@kernel(fastmath=REORDER)
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for at in range(first.size):
        total += first[at] * second[at]
    return total


@kernel()
def _add_rows(block: Floats, start: int, stop: int, triangle: Floats) -> None:
    """Reflect each column of these rows in turn into the triangle (Householder, 1958)."""
    for k in range(len(triangle)):
        own = block[k, start:stop]
        corner = triangle[k, k]
        squares = _dot(own, own)
        if squares < 1e-290:
            continue
        triangle[k, k] = np.sqrt(corner * corner + squares) * (-1.0 if corner > 0 else 1.0)
        head = corner - triangle[k, k]
        for j in range(k + 1, len(triangle)):
            other = block[j, start:stop]
            share = (head * triangle[k, j] + _dot(own, other)) / (head * triangle[k, k])
            triangle[k, j] += share * head
            for at in range(own.size):
                other[at] += share * own[at]


@kernel(writes=("block", "triangles"), work=lambda block, *_: block.size * len(block))
def _add_runs(block: Floats, codes: Codes, triangles: Floats) -> None:
    start = 0
    for at in range(1, codes.size + 1):
        if at == codes.size or codes[at] != codes[start] or at - start == 1024:
            _add_rows(block, start, at, triangles[codes[start]])
            start = at


@kernel()
def _length(values: Floats, scales: Floats) -> float:
    total = 0.0
    for at in range(values.size):
        total += (values[at] * scales[at]) ** 2
    return np.sqrt(total)


@kernel()
def _damped_step(
    triangle: Floats, free: Flags, norms: Floats, scales: Floats, radius: float, step: Floats
) -> None:
    """The best step of the free parameters whose scaled length is about `radius` at most."""
    size = step.size
    damping = 0.0
    for _ in range(20):
        block, damped = np.zeros((size + 1, 2 * size)), np.zeros((size + 1, size + 1))
        for j in range(size + 1):
            for i in range(size if j == size or free[j] else 0):
                block[j, i] = triangle[i, j]
        for j in range(size):  # The least damping gives a dependent parameter no step to speak of.
            block[j, size + j] = max(np.sqrt(damping) * scales[j], 1e-15 * norms[j], 1e-140)
        _add_rows(block, 0, 2 * size, damped)
        for i in range(size - 1, -1, -1):
            step[i] = (damped[i, size] - _dot(damped[i, i + 1 : size], step[i + 1 :])) / damped[
                i, i
            ]
        length = _length(step, scales)
        if not length > 1.01 * radius:
            return
        # Newton's method on 1 / length, which is nearly straight in the damping.
        slopes = block[0, :size]
        for j in range(size):
            slopes[j] = scales[j] ** 2 * step[j] / length
            for i in range(j):
                slopes[j] -= damped[i, j] * slopes[i]
            slopes[j] /= damped[j, j]
        damping += (length / radius - 1) / _dot(slopes, slopes)


@kernel()
def _propose(
    triangle: Floats,
    values: Floats,
    low: Floats,
    high: Floats,
    norms: Floats,
    scales: Floats,
    radius: float,
    lands: bool,
    trial: Floats,
) -> tuple[float, float, bool]:
    """Fill `trial`. Give the fall in squares promised, the length, and whether a bound cut it."""
    size = values.size
    free = np.ones(size, np.bool_)
    step = np.zeros(size)
    for j in range(size):
        for i in range(j + 1):
            step[j] += triangle[i, j] * triangle[i, size]
    # A bound holds a parameter that the gradient, or then the others' step, would take past it.
    for turn in range(size + 1):
        again = turn == 0
        for j in range(size):
            if values[j] == (high[j] if step[j] > 0 else low[j]) and free[j] and step[j] != 0:
                free[j], again = False, True
        if again:
            _damped_step(triangle, free, norms, scales, radius, step)
    share, promise = 1.0, 0.0
    for j in range(size):
        trial[j] = min(max(values[j] + step[j], low[j]), high[j])
        if trial[j] != values[j] + step[j]:
            share = min(share, (trial[j] - values[j]) / step[j])
    if share < 1 and not lands:  # On a bound such as 0, other parameters may lose their effect.
        share *= 0.9
    for j in range(size):
        if share < 1 and (trial[j] - values[j]) / step[j] > share:
            trial[j] = values[j] + share * step[j]
        moved = share * _dot(triangle[j, j:size], step[j:])
        promise += moved * (2 * triangle[j, size] - moved)
    return promise, share * _length(step, scales), share < 1


@kernel()
def _norms(triangle: Floats) -> Floats:
    norms = np.zeros(len(triangle))
    for j in range(norms.size):
        for i in range(j + 1):
            norms[j] += triangle[i, j] ** 2
        norms[j] = np.sqrt(norms[j])
    return norms


@kernel()
def _turn(
    found: Floats,
    low: Floats,
    high: Floats,
    trial: Floats,
    values: Floats,
    best: Floats,
    scales: Floats,
    notes: Floats,
    stage: int,
) -> int:
    """Judge one group's trial by the triangle `found` there, make the next, and give its stage."""
    radius = notes[0]
    promise = notes[1]
    length = notes[2]
    cut = notes[3] > 0
    norms = _norms(best)
    before = norms[-1] ** 2
    after = _norms(found)[-1] ** 2
    rounding = _LAST_DIGITS * _length(values, norms)
    noise = 1e-14 * before + 0.01 * rounding * norms[-1]
    if stage == _STARTING:
        taken = after < np.inf
    elif stage == _POLISHING:
        taken = after <= before * (1 + 1e-6) + rounding**2
    else:
        taken = after < before + cut * noise
        if not before - after > promise / 4 - cut * noise:
            radius = length / 4
        elif before - after > promise * 3 / 4:
            radius = max(radius, 2 * length)
    if stage != _SEARCHING and not taken:
        return _DONE
    triangle, point = (found, np.copy(trial)) if taken else (best, np.copy(values))
    norms = _norms(triangle)
    for j in range(scales.size):
        scales[j] = max(scales[j], norms[j])
    if stage == _STARTING:
        stage = _SEARCHING
        radius = _length(point, scales) or norms[-1]
        noise = 0.0
    earlier = promise if stage == _POLISHING and not cut else np.inf
    promise, length, cut = _propose(triangle, point, low, high, norms, scales, radius, cut, trial)
    if stage == _SEARCHING and not (promise > noise or cut):
        stage = _POLISHING
        radius = np.inf
        promise, length, cut = _propose(
            triangle, point, low, high, norms, scales, radius, cut, trial
        )
    if stage == _POLISHING and not promise < earlier:
        return _DONE
    moves = cut
    for j in range(len(best)):
        for i in range(j + 1):
            best[i, j] = triangle[i, j]
    for j in range(values.size):
        values[j] = point[j]
        moves |= abs(trial[j] - point[j]) > 1e-14 * abs(point[j])
    notes[0], notes[1], notes[2], notes[3] = radius, promise, length, cut
    return stage if moves else _DONE


@kernel(
    writes=("found", "trial", "values", "best", "scales", "notes", "stages"),
    work=lambda found, *_: 4 * found.size * found.shape[1],
)
def _advance(
    found: Floats,
    low: Floats,
    high: Floats,
    trial: Floats,
    values: Floats,
    best: Floats,
    scales: Floats,
    notes: Floats,
    stages: Integers,
) -> None:
    for g in range(stages.size):
        if stages[g] != _DONE:
            stages[g] = _turn(
                found[g], low, high, trial[g], values[g], best[g], scales[g], notes[g], stages[g]
            )
