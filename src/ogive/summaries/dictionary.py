"""Numbers the distinct keys of a batch: integers, or strings as Arrow holds them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ogive.summaries.kernel import Flags, Integers, kernel
from ogive.summaries.raw_memory import StringViews

Words = NDArray[np.uint64]

_TABLES = ((10, np.uint8, 256), (16, np.uint16, 2**14), (19, np.int32, 2**19 // 3))
"""The bits of a slot, the type of a code and the most keys, for each table that is tried."""
_MISSING = np.uint64(2**64 - 1)
_MIX_LOW = np.uint64(0x9E3779B97F4A7C15)
_MIX_HIGH = np.uint64(0xC2B2AE3D27D4EB4F)
_ZERO, _WORD, _INLINE, _HALF, _LOW_HALF = map(np.uint64, (0, 8, 12, 32, 2**32 - 1))


def number_keys(
    words: Words, missing: Flags | None, strings: StringViews | None = None
) -> tuple[NDArray[Any], Integers] | None:
    """Each row's code and each code's first row, or None if the keys hardly repeat.

    Row i has the key `words[2 * i : 2 * i + 2]`. For `strings` that is their view.
    Missing rows share a code of their own.
    """
    rows = len(words) // 2
    text, origins = (strings.text, strings.origins) if strings else (None, np.empty(0, np.int64))
    for bits, dtype, most in _TABLES:
        if most > rows:
            break
        codes, firsts = np.empty(rows, dtype), np.empty(most, np.int64)
        slots = np.zeros(1 << bits, np.uint32)  # A code plus 1.
        keys = np.zeros((most + 1, 3), np.uint64)
        if (count := _number(words, missing, text, origins, bits, slots, keys, codes, firsts)) >= 0:
            return codes, firsts[:count]
    return None


@kernel(writes=("slots", "keys", "codes", "firsts"), work=lambda words, *_: words.size)
def _number(
    words: Words,
    missing: Flags | None,
    text: Words | None,
    origins: Integers,
    bits: int,
    slots: NDArray[np.uint32],
    keys: Words,
    codes: NDArray[Any],
    firsts: Integers,
) -> int:
    """Open addressing, giving up with -1 when `firsts` is full.

    A long text is keyed by a digest, then compared with the first that had it. This is all one
    function because passing `text` to a helper would cost more than the rest.
    """
    mask, shift = np.uint64((1 << bits) - 1), np.uint64(64 - bits)
    count = 0
    for row in range(codes.size):
        low, high = words[np.uint64(2 * row)], words[np.uint64(2 * row + 1)]
        place = body = _ZERO
        if missing is not None and missing[row]:
            low = high = _MISSING
        elif text is not None and low & _LOW_HALF > _INLINE:
            place = np.uint64(origins[high & _LOW_HALF]) + (high >> _HALF)
            body = (low & _LOW_HALF) - _WORD
            high = text[place + body]
            at = _ZERO
            while at < body:
                high = (high ^ (high >> _HALF)) * _MIX_HIGH + text[place + at]
                at += _WORD
        mixed = low + high * _MIX_HIGH
        slot = ((mixed ^ (mixed >> _HALF)) * _MIX_LOW) >> shift
        while True:
            entry = slots[slot]
            differs = (keys[entry, 0] ^ low) | (keys[entry, 1] ^ high)
            if text is not None and entry and not differs:
                at = _ZERO  # Given equal bodies, the digest fixes the last word.
                while at < body:
                    differs |= text[place + at] ^ text[keys[entry, 2] + at]
                    at += _WORD
            if not entry or not differs:
                break
            slot = (slot + np.uint64(1)) & mask
        if not entry:
            if count == firsts.size:
                return -1
            firsts[count] = row
            count += 1
            slots[slot] = entry = np.uint32(count)
            keys[entry, 0], keys[entry, 1], keys[entry, 2] = low, high, place
        codes[row] = entry - 1
    return count
