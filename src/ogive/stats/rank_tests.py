"""Tests on ranks, with the statistic, exactness and continuity correction of R's `wilcox.test`."""

from typing import NamedTuple

import numpy as np

from ogive.stats.inference import p_value_from_tails

_MOST_EXACT = 49


class MannWhitney(NamedTuple):
    """`u` counts the pairs whose first value is the higher, and half of the ties."""

    u: float
    p_value: float
    is_exact: bool
    rank_biserial: float


def mann_whitney(rank_sum: float, m: int, n: int, ties: float, alternative: str) -> MannWhitney:
    """From the rank sum of m values among m + n, and the sum of t³ - t over ties of size t."""
    u = rank_sum - m * (m + 1) / 2
    is_exact = not ties and max(m, n) <= _MOST_EXACT
    below, above = _exact_tails(round(u), m, n) if is_exact else _normal_tails(u, m, n, ties)
    p_value = float(p_value_from_tails(alternative, np.array(below), np.array(above)))
    return MannWhitney(u, p_value, is_exact, 2 * u / (m * n) - 1)


def _exact_tails(u: int, m: int, n: int) -> tuple[float, float]:
    """The orders with each U are the coefficients of a Gaussian binomial, in exact integers."""
    orders = np.zeros(m * n + 1, object)
    orders[0] = 1
    for i in range(1, m + 1):
        orders[n + i :] = orders[n + i :] - orders[: max(len(orders) - n - i, 0)]
        for start in range(i):
            orders[start::i] = orders[start::i].cumsum()
    return orders[: u + 1].sum() / orders.sum(), orders[u:].sum() / orders.sum()


def _normal_tails(u: float, m: int, n: int, ties: float) -> tuple[float, float]:
    from scipy.special import ndtr

    total = m + n
    sd = np.sqrt(m * n / 12 * (total + 1 - ties / (total * (total - 1))))
    gap = u - m * n / 2
    return ndtr((gap + 0.5) / sd), ndtr((0.5 - gap) / sd)
