"""All that reads memory by address, to spare a copy. Each view checks what it assumes."""

import ctypes
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ogive.summaries.kernel import Floats, Integers


@dataclass(frozen=True)
class Bundle:
    """Column j is `memory[origins[j] : origins[j] + size]`. Nothing between them may be read.

    Numba would compile a tuple of columns once per width, and stacking them would copy the batch.
    Keep the bundle alive for as long as `memory` is in use: it owns the columns.
    """

    memory: Floats = field(repr=False)
    origins: Integers
    size: int
    columns: list[Floats] = field(repr=False)

    @classmethod
    def of(cls, columns: Sequence[Floats]) -> Self:
        arrays = [np.ascontiguousarray(column, np.float64) for column in columns]
        arrays = [array if array.flags.aligned else array.copy() for array in arrays]
        size = len(arrays[0])
        if any(array.shape != (size,) for array in arrays):
            raise ValueError("The columns of a bundle must be equally long.")
        addresses = np.array([array.ctypes.data for array in arrays], np.int64)
        origins = (addresses - addresses.min()) // 8
        memory = as_strided(
            arrays[origins.argmin()], (origins.max() + size,), (8,), writeable=False
        )
        return cls(memory, origins, size, arrays)


class StringViews(NamedTuple):
    """Strings as Arrow's view layout holds them. Keep this alive while its arrays are in use."""

    words: NDArray[np.uint64]
    """Two for each string: its text up to 12 bytes, or else its buffer and its place there."""
    text: NDArray[np.uint64] | None
    """The word at every byte from the lowest buffer on. Nothing between buffers may be read."""
    origins: Integers
    """Where each buffer starts in `text`."""
    owner: Any

    @classmethod
    def of(cls, strings: Any) -> "StringViews | None":
        """From an Arrow stream of one chunk. None if it has any other layout."""
        import nanoarrow

        array, *others = nanoarrow.c_array_stream(strings)
        if others or array.schema.format != "vu" or sys.byteorder != "little":
            return None
        views = np.frombuffer(array.view().buffer(1), np.uint64)
        words = views[2 * array.offset : 2 * (array.offset + array.length)]
        origins = np.array(array.buffers[2:-1], np.int64)
        if not origins.any():
            return cls(words, None, origins, array)
        lowest = int(origins[origins > 0].min())
        size = int(origins.max()) - lowest + 2**32  # A place within a buffer has 32 bits.
        memory: Any = (ctypes.c_char * (size + 8)).from_address(lowest)
        return cls(words, np.ndarray(size, np.uint64, memory, strides=1), origins - lowest, array)
