"""Rows drawn from the largest groups, to look for patterns in and to draw."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.engine.gathering import Gathered, numbers_of, one_in, padded_groups
from ogive.engine.rows import Rows
from ogive.stats.inference import t_p_value
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.random import uniforms
from ogive.summaries.ranks import row_ranks
from ogive.table.columns import pick, take_rows

MOST_GROUPS_EXAMINED = 20
FEWEST_ROWS = 8
"""With fewer, no pattern can be told from chance."""
SIZE_CLASSES = np.array([FEWEST_ROWS, 20, 60, 200, 600, 1500])
_MOST_VALUES = 250_000
_MOST_ROWS = 10_000
_LEAST_ROWS = 2500
_NOTHING = pl.DataFrame()


@dataclass(frozen=True)
class RowSample:
    """Groups of one size class, padded with gaps to be worked on together.

    The first axis of every array is the group. Counts are spelled out as rows.
    """

    values: Floats
    """By group, variable and row, with NaN for whatever is not finite."""
    weights: Floats | None
    row_numbers: Integers
    codes: Codes
    """Each row's group in the table."""
    whole: Flags

    def __len__(self) -> int:
        return self.values.shape[-1]

    @cached_property
    def present(self) -> Flags:
        return ~np.isnan(self.values)

    @cached_property
    def sizes(self) -> Integers:
        """How many values each variable has."""
        return self.present.sum(axis=-1)

    @cached_property
    def shared(self) -> Floats:
        """How many rows each two variables have in common."""
        if self.present.all():
            return np.full((*self.sizes.shape, self.sizes.shape[1]), float(len(self)))
        present = self.present.astype(np.float64)
        return present @ present.mT

    def ranked_at(self, places: Integers) -> Floats:
        """Each variable's value at a place in its rising order."""
        return self._ordered.take(self._starts + places)

    @cached_property
    def _ordered(self) -> Floats:
        return np.sort(self.values)

    @cached_property
    def _starts(self) -> Integers:
        return np.arange(0, self.values.size, len(self)).reshape(self.sizes.shape)

    @cached_property
    def medians(self) -> Floats:
        return self.ranked_at(self.sizes // 2)

    @cached_property
    def ranks(self) -> Floats:
        """The ranks standardised, with 0 for gaps."""
        return standardised(row_ranks(self.values))

    @np.errstate(all="ignore")
    def rank_p_values(self, pairs: Integers) -> Floats:
        """By group and pair, the chance that independent variables would agree so in rank."""
        from scipy.special import binom

        (i, j) = pairs.T
        squares = self.ranks**2
        totals = squares @ self.present.mT
        shared = self.shared[:, i, j]
        spread = totals[:, i, j] * totals[:, j, i]
        agreement = np.minimum((self.ranks @ self.ranks.mT)[:, i, j] ** 2 / spread, 1)
        # Rare values that happen to meet would pass for agreement. Where they outweigh the 1.8
        # that untied ranks can reach, the evidence is that of fewer rows, and no more than the
        # chance of those rows meeting.
        peak = (squares @ squares.mT)[:, i, j] * shared / spread
        df = shared / np.maximum(peak / 1.8, 1) - 2
        p_values = t_p_value(np.sqrt(agreement * df / (1 - agreement)), df)
        if (rare := peak > 3).any():
            meeting = 1 / binom(shared[rare], shared[rare] / peak[rare])
            p_values[rare] = np.maximum(p_values[rare], meeting)
        return np.fmin(p_values, 1.0)

    def thinned(self, most: int) -> Self:
        """About this many of the rows, at random."""
        if len(self) <= most:
            return self
        kept = np.flatnonzero(uniforms(1, np.arange(len(self))) < most / len(self))
        weights = None if self.weights is None else self.weights[:, kept]
        rest = self.row_numbers[:, kept], self.codes[:, kept], self.whole & False
        return type(self)(self.values.take(kept, axis=-1), weights, *rest)


@np.errstate(all="ignore")
def standardised(values: Floats) -> Floats:
    """Each row with mean 0 and mean square 1 over its values. Gaps and constants become 0."""
    size = values.shape[-1]
    totals = values.sum(axis=-1, keepdims=True)
    if np.isnan(totals).any():
        gaps = np.isnan(values)
        size = size - gaps.sum(axis=-1, keepdims=True)
        values = values - np.where(gaps, 0.0, values).sum(axis=-1, keepdims=True) / size
        values[gaps] = 0.0
    else:
        values = values - totals / size
    squares = np.vecdot(values, values)[..., None]
    values *= np.where(squares > 0, np.sqrt(size / squares), 0.0)
    return values


class _SampledRows(NamedTuple):
    values: Gathered
    weights: Gathered | None
    row_numbers: Gathered
    codes: Gathered
    carried: Gathered


@dataclass(frozen=True)
class Sampler:
    """Draws a share of each group's rows, with their `carried` columns."""

    shares: Floats
    counted: bool
    pooled: bool
    """Whether all the groups make one sample."""
    carried: list[str]

    @classmethod
    def of(cls, rows: Rows, width: int, pooled: bool, carried: Sequence[str]) -> Self:
        sizes = rows.groups.weight if rows.counted else rows.groups.rows
        sizes = sizes.sum(keepdims=True) if pooled else sizes
        largest = np.argsort(-sizes, kind="stable")[:MOST_GROUPS_EXAMINED]
        wanted = max(min(_MOST_VALUES // width, _MOST_ROWS) // len(largest), _LEAST_ROWS)
        shares = np.zeros(len(sizes))
        shares[largest] = np.minimum(wanted / sizes[largest], 1)
        return cls(shares, rows.counted, pooled, list(carried))

    def draw(self, batch: Batch, columns: Sequence[Floats]) -> _SampledRows:
        picks = self._picks(batch)
        weights = None if batch.weights is None or self.counted else batch.weights[picks]
        return _SampledRows(
            Gathered([np.array([column[picks] for column in columns])]),
            None if weights is None else Gathered([weights]),
            Gathered([numbers_of(batch, picks)]),
            Gathered([batch.codes[picks] if batch.n_groups > 1 else np.zeros_like(picks)]),
            Gathered([take_rows(pick(batch.frame, self.carried), picks)] if self.carried else []),
        )

    def _picks(self, batch: Batch) -> Integers:
        stride = 1 if self.counted else int(1 / self.shares.max())
        shares = self.shares
        if len(shares) == 1:
            picks = one_in(stride, batch)
            expected = shares * stride
        else:
            if stride == 1:
                picks = np.flatnonzero((shares > 0).take(batch.codes))
            else:
                picks = one_in(stride, batch)
            expected = shares.take(batch.codes[picks]) * stride
        if self.counted and batch.weights is not None:
            expected = expected * batch.weights[picks]
        if (expected == 1).all():
            return picks
        return picks.repeat(np.ceil(expected - uniforms(2, numbers_of(batch, picks))).astype(int))

    def samples(self, drawn: _SampledRows) -> Iterator[RowSample]:
        """One for each size class, the smallest first."""
        values = drawn.values.joined()
        codes = drawn.codes.joined()
        numbers = drawn.row_numbers.joined()
        weights = drawn.weights.joined() if drawn.weights else None
        values[np.isinf(values)] = np.nan
        if len(self.shares) == 1:
            rest = None if weights is None else weights[None], numbers[None], codes[None]
            yield RowSample(values[None], *rest, self.shares == 1)
            return
        for groups, picks, real in padded_groups(codes, self.shares.nonzero()[0], SIZE_CLASSES):
            padding = np.where(real, 1.0, np.nan)[:, None]
            stacked = np.multiply(values.take(picks, axis=1).swapaxes(0, 1), padding, order="C")
            rest = None if weights is None else weights[picks], numbers[picks], codes[picks]
            yield RowSample(stacked, *rest, self.shares[groups] == 1)

    @staticmethod
    def frame(drawn: _SampledRows) -> pl.DataFrame:
        """The carried columns, in the order of a lone sample's rows."""
        return pl.concat(drawn.carried.parts) if drawn.carried.parts else _NOTHING
