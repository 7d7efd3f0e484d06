"""Which summaries of a column an analysis needs, and those summaries."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.engine.batch import Batch
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.moments import Moments
from ogive.summaries.ordered import Modes, Ordered
from ogive.summaries.selection import QuantileRequest


@dataclass(frozen=True)
class Needs:
    moments: bool = False
    order: QuantileRequest | None = None
    modes: bool = False
    centres: Mapping[str, Floats] | None = None
    """Summarise each value's distance from its group's centre instead of the value."""

    def values(self, batch: Batch, column: str) -> Floats:
        values = batch.values(column)
        if self.centres is None:
            return values
        return np.abs(values - self.centres[column][batch.codes])


@dataclass(frozen=True)
class Summaries:
    """One column's summaries over some of the groups. Those not asked for are None."""

    rows: Floats
    weight: Floats
    infinite: Integers
    moments: Moments | None
    ordered: Ordered | None = None
    modes: Modes | None = None

    @classmethod
    def of(
        cls,
        moments: Moments | None,
        ordered: Ordered | None = None,
        rows: Integers | None = None,
        modes: Modes | None = None,
    ) -> Self:
        if ordered is None:
            assert moments is not None
            return cls(moments.rows, moments.weight, moments.infinite_by_group, moments)
        sizes = (ordered.stops - ordered.starts if rows is None else rows).astype(np.float64)
        infinite = np.zeros(len(sizes), np.int64) if ordered.infinite is None else ordered.infinite
        return cls(sizes, ordered.weight, infinite, moments, ordered, modes)


Statistics = dict[str, NDArray[Any] | pl.Series]
"""Named arrays with an entry per group."""

Reader = Callable[[Summaries], Statistics]
