"""Whether the furthest values stand apart from the rest, however heavy the rest's tail is.

The first axis of every array runs over separate sets of values.
"""

import numpy as np

from ogive.summaries.kernel import Floats, Integers

MOST_APART = 5
DEPTH = 50
"""How many of the largest distances the test reads."""
ROWS_PER_OUTLIER = 10
_POWERS = np.array([1e-6, 0.25, 0.5, 0.75, 1, 1.5, 2])[:, None, None]
_FEWEST_BEHIND = 4


@np.errstate(all="ignore")
def gap_p_values(distances: Floats, n: Integers) -> Floats:
    """For k = 1, 2, ...: the chance of so wide a gap behind the k largest of `n` distances.

    `distances` are the largest ones, falling. Some power of them is taken to have an exponential
    tail, from a power near 0 (Pareto) to 2 (normal). Each power predicts the gap from the spacings
    behind it, and counts by how well it fits those. So a long tail excuses a wide gap.
    """
    depth = np.minimum(n * 3 // 4, DEPTH)
    varied = (distances > 0).sum(axis=1)
    # In a column that is mostly one value, the others are a whole distribution and not its tail.
    last = np.where(varied >= depth, depth, varied // 2)[:, None] - 1
    allowed = np.minimum(np.maximum(n // ROWS_PER_OUTLIER, 1), MOST_APART)[:, None]
    most = np.minimum(allowed, last - _FEWEST_BEHIND)
    if not (k := np.arange(1, most.max(initial=0) + 1)).size:
        return np.ones((len(n), 1))
    distances = _untied(distances[:, : last.max() + 1] * (np.arange(last.max() + 1) <= last))
    logs = np.log(np.fmax(distances / distances[np.arange(len(n))[:, None], last], 1))
    excess = np.expm1(_POWERS * logs) / _POWERS
    behind = last - k
    gap = excess[..., 1 : len(k) + 1]
    before = excess[..., : len(k)]
    exposure = _sums_from(excess, len(k)) + k * gap
    fit = _POWERS * _sums_from(logs, len(k)) - behind * np.log(exposure)
    posterior = np.fmax(np.exp(fit - np.fmax.reduce(fit)), 0)
    p_values = np.fmax((1 + k * (before - gap) / exposure) ** -behind, 0)
    # One stray row is the likeliest fault, and gets most of the chance that is shared out.
    shares = np.where(k == 1, np.where(most > 1, 0.6, 1.0), 0.4 / (most - 1)) * (k <= most)
    return np.fmin((posterior * p_values).sum(axis=0) / posterior.sum(axis=0) / np.abs(shares), 1)


def _sums_from(terms: Floats, most: int) -> Floats:
    """The sum of the terms from the second on, from the third on, and so on."""
    near = terms[..., most:0:-1].cumsum(axis=-1)[..., ::-1]
    return near + terms[..., most + 1 :].sum(axis=-1, keepdims=True)


def _untied(distances: Floats) -> Floats:
    """Spread ties over the step that rounding made, or their zero spacings would imply no tail."""
    steps = distances.copy()
    steps[:, :-1] -= distances[:, 1:]
    last = steps >= 1e-9 * distances
    if last.all():
        return distances
    stops = np.flatnonzero(last) + 1
    sizes = stops.copy()
    sizes[1:] -= stops[:-1]
    within = (np.arange(last.size) - (stops - sizes).repeat(sizes)) / sizes.repeat(sizes)
    least = np.where(last & (steps > 0), steps, np.inf).min(axis=1, keepdims=True)
    return distances - least * within.reshape(last.shape)


def furthest(distances: Floats) -> tuple[Floats, Integers]:
    """The `DEPTH` largest distances, falling, with 0 for a gap, and where they are."""
    below = np.where(distances < np.inf, -distances, 0.0)
    sets = np.arange(len(distances))[:, None]
    if below.shape[1] > 2 * DEPTH:
        places = np.sort(np.argpartition(below, DEPTH)[:, :DEPTH])
        places = places[sets, np.argsort(below[sets, places], kind="stable")]
    else:
        places = np.argsort(below, kind="stable")[:, :DEPTH]
    return 0.0 - below[sets, places], places


def medians(values: Floats) -> Floats:
    """Of the values that are not NaN, as a column."""
    ordered = np.sort(values)
    n = (values == values).sum(axis=1, keepdims=True)
    sets = np.arange(len(values))[:, None]
    return (ordered[sets, (n - 1) // 2] + ordered[sets, n // 2]) / 2


def apart(values: Floats, alpha: float) -> list[list[int]]:
    """Where the values are that stand apart from the rest of their set beyond this chance."""
    distances, places = furthest(np.abs(values - medians(values)))
    p_values = gap_p_values(distances, (values == values).sum(axis=1))
    counts = (p_values.argmin(axis=1) + 1) * (p_values.min(axis=1) < alpha)
    return [own[:count].tolist() for own, count in zip(places, counts, strict=True)]
