"""Random numbers that depend only on a seed and a counter, never on threads or batches."""

from functools import lru_cache
from typing import Any

import numpy as np

from ogive.summaries.kernel import Codes, Floats, Integers, kernel


def uniforms(seed: int, counters: Integers) -> Floats:
    """A draw in (0, 1) for each counter, such as a row number (SplitMix64; Steele et al., 2014)."""
    draws: Floats = _draw(counters.astype(np.uint64), _key(seed))
    return draws


def uniform_parts(seed: int, counters: Integers, parts: int) -> Codes:
    """Which of `parts` equal stretches holds each of those draws. Compiled, for many counters."""
    found = np.empty(len(counters), np.int32)
    _fill_parts(counters, _key(seed), parts, found)
    return found


@lru_cache(maxsize=8)
def _key(seed: int) -> np.uint64:
    return np.uint64(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])


def _draw(state: Any, key: np.uint64) -> Any:
    """For one unsigned counter, or an array of them, which it overwrites."""
    state *= np.uint64(0x9E3779B97F4A7C15)
    state += key
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return ((state >> np.uint64(12)) + 0.5) * 2.0**-52


_draw_one = kernel()(_draw)


@kernel(writes=("found",))
def _fill_parts(counters: Integers, key: np.uint64, parts: int, found: Codes) -> None:
    for at in range(counters.size):
        found[at] = int(_draw_one(np.uint64(counters[at]), key) * parts)
