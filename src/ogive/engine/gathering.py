"""Keeps a few rows, or their extremes, from a pass that is made for something else."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ogive.engine.batch import Batch
from ogive.summaries.comoments import group_order
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.random import uniforms


@dataclass(frozen=True)
class Gathered:
    """A mergeable summary that keeps whatever each batch found, in order."""

    parts: list[Any]

    def merge(self, other: Self) -> Self:
        return type(self)(self.parts + other.parts)

    def joined(self) -> NDArray[Any]:
        """Arrays, side by side along their last axis."""
        return np.concatenate(self.parts, axis=-1) if self.parts[1:] else self.parts[0]


@dataclass(frozen=True)
class Extremes:
    """A mergeable summary: lowest and highest values."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, values: Floats, batch: Batch) -> Self:
        """By group and by row of `values`. They are infinite where there is no value."""
        if batch.n_groups == 1:
            low = np.fmin.reduce(values, axis=1, initial=np.inf)
            return cls(low[None], np.fmax.reduce(values, axis=1, initial=-np.inf)[None])
        lows = np.full((len(values), batch.n_groups), np.inf)
        highs = -lows
        codes = batch.codes.astype(np.intp)
        for row, least, most in zip(values, lows, highs, strict=True):
            np.fmin.at(least, codes, row)
            np.fmax.at(most, codes, row)
        return cls(lows.T, highs.T)

    def merge(self, other: Self) -> Self:
        return type(self)(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def one_in(stride: int, batch: Batch) -> Integers:
    """One row at random from each stretch of `stride` row numbers, wherever batches are cut."""
    if stride == 1 or not len(batch):
        return np.arange(len(batch))
    span = len(batch) if batch.positions is None else int(batch.positions[-1]) + 1
    stretches = np.arange(batch.start // stride, (batch.start + span) // stride + 1)
    wanted = stretches * stride + (uniforms(0, stretches) * stride).astype(np.int64) - batch.start
    wanted = wanted[(wanted >= 0) & (wanted < span)]
    if batch.positions is None:
        return wanted
    places = np.searchsorted(batch.positions, wanted)
    return places[batch.positions[places] == wanted]


def numbers_of(batch: Batch, places: Integers) -> Integers:
    """The row numbers of a few rows, without making them all."""
    return batch.start + (places if batch.positions is None else batch.positions[places])


def padded_groups(
    codes: Codes, groups: Integers, limits: Integers
) -> Iterator[tuple[Integers, Integers, Flags]]:
    """Those of these groups that have rows, in classes whose sizes start at `limits`.

    Each class comes with a matrix of its groups' rows, and which of those are not padding.
    """
    sizes = np.bincount(codes, minlength=groups.max() + 1)
    order = group_order(codes, len(sizes))
    stops = sizes.cumsum()
    groups = groups[sizes[groups] > 0]
    classes = limits.searchsorted(sizes[groups], "right")
    for each in sorted(set(classes.tolist())):
        own = groups[classes == each][:, None]
        places = stops[own] - sizes[own] + np.arange(sizes[own].max())
        yield own[:, 0], order[np.minimum(places, stops[own] - 1)], places < stops[own]
