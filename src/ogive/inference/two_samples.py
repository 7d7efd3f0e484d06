"""The Kolmogorov-Smirnov distance between two samples, which may have ties, and its p-value."""

from collections.abc import Iterable

import numpy as np
from scipy import special

from ogive.inference.distance import OVERSHOOT, directed
from ogive.stats.kolmogorov import exact_p, widest_gaps
from ogive.summaries.ecdf import SortedChunk
from ogive.summaries.kernel import Floats

MOST_EXACT = 20_000


def compare(
    slices: Iterable[SortedChunk], sizes: Floats, totals: Floats, exact: bool, alternative: str
) -> tuple[float, float]:
    """The distance and its p-value, for two groups of these effective sizes and total weights."""
    m, n = sizes.tolist()
    above = below = concentration = 0.0
    compared = np.zeros(round(m + n) + 1 if exact else 0, bool)
    for steps in slices:
        runs = steps.ordered.values, steps.cumulative, steps.ordered.starts, steps.ordered.stops
        lead, lag, squares = widest_gaps(*runs, steps.before, totals, sizes / totals, compared)
        above, below, concentration = max(above, lead), max(below, lag), concentration + squares
    distance = float(directed(alternative, above, below))
    if exact:
        return distance, exact_p(distance, int(m), int(n), compared, alternative)
    return distance, limiting_p(distance, m, n, concentration / (m + n) ** 2, alternative)


def limiting_p(
    distance: float, m: float, n: float, concentration: float, alternative: str
) -> float:
    """Kolmogorov's limit. `concentration` is the sum of the distinct values' squared shares."""
    reach = distance * np.sqrt(m * n / (m + n))
    if reach < 1e-9:  # Sums of weights leave rounding where the curves never cross.
        return 1.0
    reach += OVERSHOOT * np.sqrt(concentration)
    return float(special.kolmogorov(reach) if alternative == "two-sided" else np.exp(-2 * reach**2))
