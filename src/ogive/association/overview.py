"""What every study of pairs starts from: exact co-moments, extremes, and a sample to look at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.association.diagnostics.sample import RowSample, Sampler
from ogive.association.variables import Variables
from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.engine.sizing import batch_rows, copied
from ogive.errors import DataError, LimitError
from ogive.findings import Finding
from ogive.results.wording import infinite_values
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.pairwise import Pairwise, all_pairs

_MOST_RESULTS = 20_000_000
_NO_RANGE = np.array([[1], [-1]]) * np.finfo(np.float64).max


@dataclass(frozen=True)
class PairExtremes:
    """A mergeable summary: each variable's finite range and infinite rows, and the top weight."""

    low: Floats
    high: Floats
    infinite: Integers
    heaviest: float

    @classmethod
    def of(cls, columns: Sequence[Floats], weights: Floats | None, ranges: Floats | None) -> Self:
        """`ranges` are the lows and highs, if they are known and every value is finite."""
        if ranges is None:
            low, high, infinite = np.array([_extent(column) for column in columns]).T
        else:
            low, high, infinite = *ranges, np.zeros(len(columns))
        heaviest = 1.0 if weights is None else weights.max(initial=0.0)
        return cls(low, high, infinite.astype(np.int64), heaviest)

    def merge(self, other: Self) -> Self:
        return type(self)(
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.infinite + other.infinite,
            max(self.heaviest, other.heaviest),
        )


def _extent(values: Floats) -> tuple[float, float, int]:
    low = np.fmin.reduce(values, initial=np.inf)
    high = np.fmax.reduce(values, initial=-np.inf)
    if low > -np.inf and high < np.inf:
        return low, high, 0
    return *_extent(values[np.isfinite(values)])[:2], np.isinf(values).sum()


@dataclass(frozen=True)
class Overview:
    """Pairs of variables in every group, from one pass over the rows."""

    rows: Rows
    variables: Variables
    pairs: Integers
    moments: Pairwise
    extremes: PairExtremes
    samples: list[RowSample]
    carried: pl.DataFrame

    @classmethod
    def of(
        cls,
        rows: Rows,
        variables: Variables,
        pairs: Integers | None = None,
        *,
        pooled: bool = False,
        carried: Sequence[str] = (),
    ) -> Self:
        """Summarise `pairs` of positions, or all. For `pooled` and `carried`, see `Sampler`."""
        size = len(variables) * (len(variables) - 1) // 2 if pairs is None else len(pairs)
        check_size(rows, size)
        pairs = all_pairs(len(variables)) if pairs is None else pairs
        sampler = Sampler.of(rows, len(variables), pooled, carried)

        def summarise(read: Variables) -> tuple[Pairwise, PairExtremes, Any]:
            build = partial(_summarise, read, pairs, sampler)
            columns = [*read.names, *carried]
            return rows.fold(
                build, columns, batch_rows=batch_rows(rows, len(read), copied(rows, read.names))
            )

        moments, extremes, drawn = summarise(variables := replace(variables, units={}))
        largest = np.maximum(np.maximum(-extremes.low, extremes.high), 0)
        if (variables := variables.scaled_for(drawn.values.joined(), largest)).units:
            moments, extremes, drawn = summarise(variables)
        samples = list(sampler.samples(drawn))
        return cls(rows, variables, pairs, moments, extremes, samples, sampler.frame(drawn))

    def findings(self) -> Iterator[Finding]:
        """What reading the variables did to them."""
        yield from self.rows.findings
        yield from self.variables.findings()
        for name, count in zip(self.variables.names, self.extremes.infinite, strict=True):
            yield from infinite_values(name, int(count))


def check_size(rows: Rows, n_pairs: int) -> None:
    if not rows.size:
        cause = "no rows" if rows.selection.weight is None else "no rows of positive weight"
        raise DataError(f"The table has {cause}, so there is nothing to relate.")
    if n_pairs * len(rows.groups) > _MOST_RESULTS:
        raise LimitError(
            f"{n_pairs:,} pairs of columns in {len(rows.groups):,} groups are past the limit of "
            f"{_MOST_RESULTS:,} results. Name fewer columns or fewer groups."
        )


@np.errstate(over="ignore", invalid="ignore")  # Values that overflow are read again, in units.
def _summarise(
    variables: Variables, pairs: Integers, sampler: Sampler, batch: Batch
) -> tuple[Pairwise, PairExtremes, Any]:
    columns = variables.read(batch)
    codes = batch.codes if batch.n_groups > 1 else None
    ranges = _NO_RANGE.repeat(len(columns), axis=1)
    moments = Pairwise.of(columns, pairs, codes, batch.n_groups, batch.weights, ranges)
    known = (ranges[0] <= ranges[1]).all() and moments.cells.rows.sum() == len(batch) * len(pairs)
    extremes = PairExtremes.of(columns, batch.weights, ranges if known else None)
    return moments, extremes, sampler.draw(batch, columns)
