"""P-values for the Kolmogorov-Smirnov distance between two samples, which may have ties."""

import numpy as np
from scipy import special

from ogive.inference.distance import OVERSHOOT
from ogive.summaries.kernel import Flags, Floats, kernel

MOST_EXACT = 20_000


def exact_p(distance: float, m: int, n: int, through: Floats, alternative: str) -> float:
    """The share of all ways to deal the pooled values that give at least this distance.

    `through` has the number of pooled values up to each distinct one, where alone the two curves
    can be compared (Schröer and Trenkler, 1995).
    """
    compared = np.zeros(m + n + 1, bool)
    compared[np.rint(through).astype(np.int64)] = True
    gap, never = round(distance * m * n), m * n + 1
    above, below = (never if alternative == side else gap for side in ("less", "greater"))
    return min(_escapes(m, n, compared, above, below), 1.0)


def limiting_p(
    distance: float, m: float, n: float, concentration: float, alternative: str
) -> float:
    """Kolmogorov's limit. `concentration` is the sum of the distinct values' squared shares."""
    reach = distance * np.sqrt(m * n / (m + n))
    if reach == 0:
        return 1.0
    reach += OVERSHOOT * np.sqrt(concentration)
    return float(special.kolmogorov(reach) if alternative == "two-sided" else np.exp(-2 * reach**2))


@kernel(
    work=lambda m, n, compared, above, below: (m + n) * min(m, n, 1 + (above + below) // (m + n))
)
def _escapes(m: int, n: int, compared: Flags, above: int, below: int) -> float:
    """Deal values in rising order; `chances[i]` is that of i going to the first sample so far."""
    chances = np.zeros(m + 2)
    chances[0], escaped, low, high, total = 1.0, 0.0, 0, 0, m + n
    for dealt in range(1, total + 1):
        each = 1.0 / (total - dealt + 1)
        high = min(high + 1, m)
        for i in range(high, low, -1):
            chances[i] = (chances[i] * (n - dealt + 1 + i) + chances[i - 1] * (m - i + 1)) * each
        chances[low] *= (n - dealt + 1 + low) * each
        while low <= high and (
            chances[low] < 1e-305 or (compared[dealt] and dealt * m - low * total >= below)
        ):
            escaped, chances[low] = escaped + chances[low], 0.0
            low += 1
        while low <= high and (
            chances[high] < 1e-305 or (compared[dealt] and high * total - dealt * m >= above)
        ):
            escaped, chances[high] = escaped + chances[high], 0.0
            high -= 1
        if low > high:
            break
    return escaped
