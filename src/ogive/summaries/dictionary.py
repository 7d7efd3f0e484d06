"""Numbers the distinct 128-bit keys of a batch."""

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import Codes, Flags, Integers, kernel

Words = NDArray[np.uint64]

_TABLE_BITS = (10, 14, 19)
_MISSING = np.uint64(2**64 - 1)
_MIX_LOW, _MIX_HIGH = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)


def number_keys(words: Words, missing: Flags | None) -> tuple[Codes, Integers] | None:
    """Each row's code and each code's first row, or None if the keys hardly repeat.

    Row i has the key `words[2 * i : 2 * i + 2]`. Missing rows share a code of their own.
    """
    codes = np.empty(len(words) // 2, np.int32)
    for bits in _TABLE_BITS:
        firsts = np.empty(2**bits // 3, np.int64)
        if len(firsts) > len(codes):
            break
        if (count := _number(words, missing, bits, codes, firsts)) >= 0:
            return codes, firsts[:count]
    return None


@kernel(writes=("codes", "firsts"))
def _number(words: Words, missing: Flags | None, bits: int, codes: Codes, firsts: Integers) -> int:
    """Open addressing, giving up with -1 when `firsts` is full."""
    table = np.zeros((1 << bits, 3), np.uint64)
    mask, shift = np.uint64((1 << bits) - 1), np.uint64(64 - bits)
    count = 0
    for row in range(codes.size):
        low, high = words[np.uint64(2 * row)], words[np.uint64(2 * row + 1)]
        if missing is not None and missing[row]:
            low = high = _MISSING
        mixed = low * _MIX_LOW + high * _MIX_HIGH
        slot = ((mixed ^ (mixed >> np.uint64(32))) * _MIX_LOW) >> shift
        while table[slot, 2] and (table[slot, 0] != low or table[slot, 1] != high):
            slot = (slot + np.uint64(1)) & mask
        if not table[slot, 2]:
            if count == firsts.size:
                return -1
            firsts[count] = row
            count += 1
            table[slot, 0], table[slot, 1], table[slot, 2] = low, high, count
        codes[row] = table[slot, 2] - np.uint64(1)
    return count
