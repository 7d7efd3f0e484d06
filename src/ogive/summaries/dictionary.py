"""Numbers the distinct keys of a batch: integers, or strings as Arrow holds them."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import Flags, Integers, kernel

Words = NDArray[np.uint64]

_TABLES = ((10, np.uint8, 256), (16, np.uint16, 2**14), (19, np.int32, 2**19 // 3))
"""The bits of a slot, the type of a code and the most keys, for each table that is tried."""
_MISSING = np.uint64(2**64 - 1)
_MIX_LOW, _MIX_HIGH = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)
_HALF, _LOW_HALF, _INLINE = np.uint64(32), np.uint64(2**32 - 1), np.uint64(12)


def number_keys(
    words: Words, missing: Flags | None, buffers: Sequence[int] = ()
) -> tuple[NDArray[Any], Integers] | None:
    """Each row's code and each code's first row, or None if the keys hardly repeat.

    Row i has the key `words[2 * i : 2 * i + 2]`. For a string that is Arrow's view of it: the text
    itself up to 12 bytes, or else its place in one of the `buffers`, which are given by address.
    Missing rows share a code of their own.
    """
    rows, text, origins = len(words) // 2, None, np.array(buffers, np.int64)
    if origins.any():
        lowest = int(origins[origins > 0].min())
        origins -= lowest
        size = int(origins.max()) + 2**32
        memory: Any = (ctypes.c_char * (size + 8)).from_address(lowest)
        text = np.ndarray(size, np.uint64, memory, strides=1)  # A word at every byte.
    for bits, dtype, most in _TABLES:
        if most > rows:
            break
        codes, firsts = np.empty(rows, dtype), np.empty(most, np.int64)
        if (count := _number(words, missing, text, origins, bits, codes, firsts)) >= 0:
            return codes, firsts[:count]
    return None


@kernel()
def _place(origins: Integers, view: np.uint64) -> int:
    return int(origins[view & _LOW_HALF] + np.int64(view >> _HALF))


@kernel()
def _digest(text: Words, start: int, length: int) -> np.uint64:
    digest: np.uint64 = text[np.uint64(start + length - 8)]
    for at in range(start, start + length - 8, 8):
        digest = (digest ^ (digest >> _HALF)) * _MIX_HIGH + text[np.uint64(at)]
    return digest


@kernel()
def _same_text(text: Words | None, first: int, second: int, length: int) -> bool:
    """For texts with one digest. Given the words before it, the last word fixes the digest."""
    differs = np.uint64(0)
    if text is not None:
        for at in range(0, length - 8, 8):
            differs |= text[np.uint64(first + at)] ^ text[np.uint64(second + at)]
    return not differs


@kernel(writes=("codes", "firsts"), work=lambda words, *_: words.size)
def _number(
    words: Words,
    missing: Flags | None,
    text: Words | None,
    origins: Integers,
    bits: int,
    codes: NDArray[Any],
    firsts: Integers,
) -> int:
    """Open addressing, giving up with -1 when `firsts` is full."""
    slots = np.zeros(1 << bits, np.uint32)  # A code plus 1.
    keys, places = np.zeros((firsts.size + 1, 2), np.uint64), np.empty(firsts.size + 1, np.int64)
    mask, shift = np.uint64((1 << bits) - 1), np.uint64(64 - bits)
    count = 0
    for row in range(codes.size):
        low, high = words[np.uint64(2 * row)], words[np.uint64(2 * row + 1)]
        place = length = 0
        if missing is not None and missing[row]:
            low = high = _MISSING
        elif text is not None and low & _LOW_HALF > _INLINE:
            place, length = _place(origins, high), int(low & _LOW_HALF)
            high = _digest(text, place, length)
        mixed = low + high * _MIX_HIGH
        slot = ((mixed ^ (mixed >> _HALF)) * _MIX_LOW) >> shift
        while True:
            entry = slots[slot]
            alike = keys[entry, 0] == low and keys[entry, 1] == high
            if not entry or (alike and _same_text(text, place, places[entry], length)):
                break
            slot = (slot + np.uint64(1)) & mask
        if not entry:
            if count == firsts.size:
                return -1
            firsts[count] = row
            count += 1
            slots[slot] = entry = np.uint32(count)
            keys[entry, 0], keys[entry, 1], places[entry] = low, high, place
        codes[row] = entry - 1
    return count
