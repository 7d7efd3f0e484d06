"""Random numbers that depend only on a seed and a counter, never on threads or batches."""

import secrets

import numpy as np

from ogive.errors import OptionError
from ogive.summaries.kernel import Floats, Integers

_BLOCK = 2**15  # Few enough to stay in the cache through all the steps of mixing.


def settle_seed(seed: int | None) -> int:
    """The user's seed, or a fresh one for the result to report."""
    if seed is None:
        return secrets.randbelow(2**31)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise OptionError(f"seed must be a whole number from 0 up; got {seed!r}.")
    return int(seed)


def uniforms(seed: int, counters: Integers) -> Floats:
    """A draw in (0, 1) for each counter, such as a row number (SplitMix64; Steele et al., 2014)."""
    key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    flat, draws = counters.reshape(-1), np.empty(counters.size)
    for start in range(0, flat.size, _BLOCK):
        block = slice(start, start + _BLOCK)
        np.add(_mixed(flat[block], key), 0.5, out=draws[block])
        draws[block] *= 2.0**-52
    return draws.reshape(counters.shape)


def _mixed(counters: Integers, key: np.uint64) -> Integers:
    """52 random bits for each counter."""
    state = counters.astype(np.uint64)
    state *= np.uint64(0x9E3779B97F4A7C15)
    state += key
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    state >>= np.uint64(12)
    return state.view(np.int64)  # Signed numbers become floats more quickly.
