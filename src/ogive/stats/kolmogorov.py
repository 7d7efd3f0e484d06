"""The two-sample Kolmogorov-Smirnov distance, and its exact p-value given the ties."""

import numpy as np

from ogive.summaries.kernel import Flags, Floats, Integers, kernel


def exact_p(distance: float, m: int, n: int, compared: Flags, alternative: str) -> float:
    """The share of all ways to deal the pooled values that give at least this distance.

    `compared` marks the number of pooled values up to each distinct one, where alone the two curves
    can be compared (Schröer and Trenkler, 1995).
    """
    gap = round(distance * m * n)
    never = m * n + 1
    above, below = (never if alternative == side else gap for side in ("less", "greater"))
    return min(_escapes(m, n, compared, above, below), 1.0)


@kernel(writes=("compared",))
def widest_gaps(
    values: Floats,
    cumulative: Floats | None,
    starts: Integers,
    stops: Integers,
    before: Floats,
    totals: Floats,
    worth: Floats,
    compared: Flags,
) -> tuple[float, float, float]:
    """The first curve's widest lead and lag, and the sum of the squared sizes of ties."""
    i = starts[0]
    j = starts[1]
    first = before[0]
    second = before[1]
    lead = lag = squares = 0.0
    pooled = first * worth[0] + second * worth[1]
    while i < stops[0] or j < stops[1]:
        value = min(values[i] if i < stops[0] else np.inf, values[j] if j < stops[1] else np.inf)
        while i < stops[0] and values[i] == value:
            first = first + 1 if cumulative is None else before[0] + cumulative[i]
            i += 1
        while j < stops[1] and values[j] == value:
            second = second + 1 if cumulative is None else before[1] + cumulative[j]
            j += 1
        gap = first / totals[0] - second / totals[1]
        lead, lag = max(lead, gap), max(lag, -gap)
        earlier = pooled
        pooled = first * worth[0] + second * worth[1]
        squares += (pooled - earlier) ** 2
        if compared.size:
            compared[int(pooled + 0.5)] = True
    return lead, lag, squares


@kernel(
    work=lambda m, n, compared, above, below: (m + n) * min(m, n, 1 + (above + below) // (m + n))
)
def _escapes(m: int, n: int, compared: Flags, above: int, below: int) -> float:
    """Deal values in rising order; `chances[i]` is that of i going to the first sample so far."""
    chances = np.zeros(m + 2)
    chances[0] = 1.0
    escaped = 0.0
    low = 0
    high = 0
    total = m + n
    for dealt in range(1, total + 1):
        each = 1.0 / (total - dealt + 1)
        high = min(high + 1, m)
        for i in range(high, low, -1):
            chances[i] = (chances[i] * (n - dealt + 1 + i) + chances[i - 1] * (m - i + 1)) * each
        chances[low] *= (n - dealt + 1 + low) * each
        while low <= high and (
            chances[low] < 1e-305 or (compared[dealt] and dealt * m - low * total >= below)
        ):
            escaped = escaped + chances[low]
            chances[low] = 0.0
            low += 1
        while low <= high and (
            chances[high] < 1e-305 or (compared[dealt] and high * total - dealt * m >= above)
        ):
            escaped = escaped + chances[high]
            chances[high] = 0.0
            high -= 1
        if low > high:
            break
    return escaped
