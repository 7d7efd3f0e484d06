"""Whether the furthest values stand apart from the rest, however heavy the rest's tail is."""

import numpy as np

from ogive.summaries.kernel import Floats, Integers

MOST_APART = 5
DEPTH = 50
"""How many of the largest distances the test reads."""
_POWERS = np.array([1e-6, 0.25, 0.5, 0.75, 1, 1.5, 2])[:, None]
_FEWEST_BEHIND = 4
_ROWS_PER_OUTLIER = 10


@np.errstate(all="ignore")
def gap_chances(distances: Floats, n: int) -> Floats:
    """For k = 1, 2, ...: the chance of so wide a gap behind the k largest of `n` distances.

    `distances` are the largest ones, falling. Some power of them is taken to have an exponential
    tail, from a power near 0 (Pareto) to 2 (normal). Each power predicts the gap from the spacings
    behind it, and counts by how well it fits those. So a long tail excuses a wide gap.
    """
    depth, varied = min(DEPTH, n * 3 // 4), np.count_nonzero(distances)
    # In a column that is mostly one value, the others are a whole distribution and not its tail.
    distances = distances[: depth if varied >= depth else varied // 2]
    most = min(MOST_APART, max(n // _ROWS_PER_OUTLIER, 1), len(distances) - 1 - _FEWEST_BEHIND)
    if most < 1:
        return np.ones(1)
    distances = _untied(distances)
    logs = np.log(distances[:-1] / distances[-1])
    excess = np.expm1(_POWERS * logs) / _POWERS
    k = np.arange(1, most + 1)
    behind = len(logs) - k
    exposure = np.cumsum(excess[:, ::-1], axis=1)[:, ::-1][:, k] + k * excess[:, k]
    fit = _POWERS * np.cumsum(logs[::-1])[::-1][k] - behind * np.log(exposure)
    belief = np.exp(fit - np.fmax.reduce(fit))
    chances = (1 + k * (excess[:, k - 1] - excess[:, k]) / exposure) ** -behind
    # One stray row is the likeliest fault, and gets most of the chance that is shared out.
    shares = np.where(k == 1, 0.6 if most > 1 else 1.0, 0.4 / max(most - 1, 1))
    return np.fmin(np.nansum(belief * chances, axis=0) / np.nansum(belief, axis=0) / shares, 1)


def _untied(distances: Floats) -> Floats:
    """Spread ties over the step that rounding made, or their zero spacings would imply no tail."""
    steps = -np.diff(distances, append=0.0)
    last = steps > 1e-9 * distances
    if last.all():
        return distances
    stops = np.flatnonzero(last) + 1
    sizes = np.diff(stops, prepend=0)
    within = np.arange(len(distances)) - (stops - sizes).repeat(sizes)
    return distances - steps[last].min() * within / sizes.repeat(sizes)


def furthest(distances: Floats) -> Integers:
    """Where the `DEPTH` largest distances are, falling, and earliest first among equals."""
    distances = np.where(np.isfinite(distances), distances, 0.0)
    least = np.partition(distances, -DEPTH)[-DEPTH] if len(distances) > DEPTH else 0.0
    beyond = np.flatnonzero(distances > least)
    beyond = beyond[np.argsort(-distances[beyond], kind="stable")]
    level = np.flatnonzero(distances == least)[: DEPTH - len(beyond)] if least else beyond[:0]
    return np.concatenate([beyond, level])


def apart(values: Floats, chance: float) -> Integers:
    """Where the values are that stand apart from the rest beyond this chance."""
    distances = np.abs(values - np.median(values))
    places = furthest(distances)
    chances = gap_chances(distances[places], len(values))
    return places[: chances.argmin() + 1 if chances.min() < chance else 0]
