"""Shrinks a large batch of labels to a short list and codes, several times faster than hashing."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ogive.summaries.dictionary import number_keys
from ogive.summaries.kernel import Codes

_MOST_COMBINATIONS = 2**18


@dataclass(frozen=True)
class Repeats:
    """Row i has the labels `labels[codes[i]]`. The list may have duplicates and unused entries."""

    labels: pl.DataFrame
    codes: Codes

    @classmethod
    def of(cls, keys: pl.DataFrame) -> "Repeats | None":
        """None where there is no shortcut."""
        found = None
        for key in keys:
            column = _of_column(key)
            if column is None:
                return None
            if found is not None:
                size = column.labels.height
                if found.labels.height * size > _MOST_COMBINATIONS:
                    return None
                pairs = found.labels.join(column.labels, how="cross", maintain_order="left_right")
                column = cls(pairs, found.codes * np.int32(size) + column.codes)
            found = column
        return found


def _of_column(key: pl.Series) -> Repeats | None:
    missing = key.is_null().to_numpy() if key.has_nulls() else None
    if key.dtype == pl.String:
        words = _views(key)
    elif (physical := key.to_physical()).dtype.is_integer() or key.dtype == pl.Boolean:
        if physical.dtype in (pl.Int128, pl.UInt128):
            return None
        words = np.zeros(2 * len(key), np.uint64)
        words[::2] = physical.fill_null(strategy="zero").to_numpy()
    else:
        return None
    numbered = number_keys(words, missing)
    return numbered and Repeats(key.gather(numbered[1]).to_frame(), numbered[0])


def _views(key: pl.Series) -> np.ndarray:
    """Arrow's 16 bytes per string: the text itself up to 12 bytes, or else where it is kept.

    Equal views are always equal strings. Long strings repeat their view only if they share storage.
    """
    import nanoarrow

    array = next(iter(nanoarrow.c_array_stream(key.rechunk())))
    words = np.frombuffer(array.view().buffer(1), np.uint64)
    return words[2 * array.offset : 2 * (array.offset + array.length)]
