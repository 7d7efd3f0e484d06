"""Entropy and mutual information in bits, from tables of weights by group."""

import numpy as np

from ogive.summaries.kernel import Floats

_LARGE_EXPECTED, _TERMS = 15, 48  # A count expected below 15 passes 48 once in 1e11.


@np.errstate(all="ignore")
def entropy(weight: Floats) -> Floats:
    """Of the shares along the last axis; NaN where there is no weight."""
    total = weight.sum(axis=-1, keepdims=True)
    terms = np.where(weight > 0, weight / total * np.log2(total / weight), 0.0)
    return np.where(total[..., 0] > 0, terms.sum(axis=-1), np.nan)


@np.errstate(all="ignore")
def mutual_information(weight: Floats) -> Floats:
    """Between the last two axes, as observed."""
    shares = weight / weight.sum(axis=(1, 2), keepdims=True)
    expected = shares.sum(axis=2, keepdims=True) * shares.sum(axis=1, keepdims=True)
    terms = np.where(weight > 0, shares * np.log2(shares / expected), shares)
    return np.maximum(terms.sum(axis=(1, 2)), 0.0)


@np.errstate(all="ignore")
def chance_information(down: Floats, across: Floats) -> Floats:
    """The mean mutual information of independent labels with these counts, by group.

    Each cell's count is then hypergeometric (Vinh, Epps and Bailey, 2010). Small counts are summed
    over exactly, and large ones expanded to the second order, which gives Miller and Madow's bias.
    """
    a, b, n = np.broadcast_arrays(
        down[:, :, None], across[:, None, :], down.sum(axis=1)[:, None, None]
    )
    expected = a * b / n
    spread = (1 - a / n) * (1 - b / n) * n / (n - 1)
    nats = np.where(
        expected > 0,
        spread / 2 * (1 + (3 * spread - 2 * (1 - 2 * a / n) * (1 - 2 * b / n)) / (6 * expected)),
        0.0,
    )
    small = (expected > 0) & (expected < _LARGE_EXPECTED)
    nats[small] = _small_cells(a[small], b[small], n[small])
    return np.maximum(nats.sum(axis=(1, 2)), 0) / down.sum(axis=1) / np.log(2)


def _small_cells(a: Floats, b: Floats, n: Floats) -> Floats:
    """The mean of k log(k / expected) over each cell's possible counts k."""
    count, expected = np.maximum(a + b - n, 0), a * b / n
    chance, total, nats = np.ones(len(a)), np.zeros(len(a)), np.zeros(len(a))
    for _ in range(_TERMS if len(a) else 0):
        total += chance
        nats += chance * count * np.log(np.maximum(count, 1) / expected)
        chance *= np.maximum(a - count, 0) * np.maximum(b - count, 0)
        count = count + 1
        chance /= count * (n - a - b + count)
    return nats / total
