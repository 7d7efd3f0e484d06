"""Hands any number of columns to a kernel without copying them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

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
