"""Entropy and mutual information in bits, from weights. The last axis runs over tables."""

import math

import numpy as np

from ogive.summaries.kernel import Flags, Floats, kernel

_LARGE_EXPECTED = 15


@np.errstate(all="ignore")
def entropy(weight: Floats) -> Floats:
    """Of the shares along the first axis; NaN where there is no weight."""
    shares = weight / weight.sum(axis=0)
    return 0.0 - (shares * np.log2(shares + (shares == 0))).sum(axis=0)


@np.errstate(all="ignore")
def mutual_information(weight: Floats) -> Floats:
    """Between the first two axes, as observed."""
    shares = weight / weight.sum(axis=(0, 1))
    ratios = shares / (shares.sum(axis=1, keepdims=True) * shares.sum(axis=0))
    return np.maximum((shares * np.log2(np.where(shares > 0, ratios, 1))).sum(axis=(0, 1)), 0.0)


@np.errstate(all="ignore")
def chance_information(down: Floats, across: Floats) -> Floats:
    """The mean mutual information of independent labels with these counts.

    Each cell's count is then hypergeometric (Vinh, Epps and Bailey, 2010). Small counts are summed
    over exactly, and large ones expanded to the second order, which gives Miller and Madow's bias.
    """
    n = down.sum(axis=0)
    a = down[:, None] / n
    b = across / n
    expected = a * across
    spread = (1 - a) * ((1 - b) * n / (n - 1))
    nats = spread / 2 * (1 + (3 * spread - (2 - 4 * a) * (1 - 2 * b)) / (6 * expected))
    if (small := expected < _LARGE_EXPECTED).any():
        nats[small] = _small_cells(down, across, n, small)
    return np.maximum(nats.sum(axis=(0, 1)), 0) / n / np.log(2)


def _small_cells(down: Floats, across: Floats, n: Floats, small: Flags) -> Floats:
    """Few cells differ in their margins, so each kind is summed once."""
    counts, kinds = np.unique(np.concatenate([down, across, n[None]]), return_inverse=True)
    margins = np.broadcast_arrays(kinds[: len(down), None], kinds[len(down) : -1], kinds[-1])
    a, b, total = (each[small] for each in margins)
    kinds, which = np.unique((a * len(counts) + b) * len(counts) + total, return_inverse=True)
    examples = np.empty(len(kinds), np.int64)
    nats = np.zeros(len(kinds))
    examples[which] = np.arange(len(which))
    _sum_over_counts(counts[a[examples]], counts[b[examples]], counts[total[examples]], nats)
    return nats[which]


@kernel(writes=("nats",), work=lambda a, *_: 5 * a.size)
def _sum_over_counts(down: Floats, across: Floats, totals: Floats, nats: Floats) -> None:
    """The mean of k log(k / expected) over each cell's possible counts k."""
    for at in range(nats.size):
        a, b, n = down[at], across[at], totals[at]
        count = max(a + b - n, 0.0)
        chance = 1.0
        total = 0.0
        while chance > 1e-16 * total:
            total += chance
            nats[at] += chance * count * math.log(count * n / (a * b)) if count else 0.0
            chance *= (a - count) * (b - count) / ((count + 1) * (n - a - b + count + 1))
            count += 1
        nats[at] /= total
