"""Any of `describe`'s statistics over many resamples, and Efron's (1987) BCa intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.caching import cached_property
from ogive.engine.columns import Statistics
from ogive.engine.rows import Rows
from ogive.engine.sorting import read_groups
from ogive.engine.statistics import Request, compute, share_of
from ogive.engine.workers import in_parallel
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.moments import Moments
from ogive.summaries.ordered import quantile_ranks
from ogive.summaries.runs import Layout, Runs
from ogive.summaries.sampling import (
    DRAWS_PER_BLOCK,
    DRAWS_PER_TASK,
    BlockedPopulation,
    FinitePopulation,
    blocks,
    draw_positions,
)

_MOST_LEFT_OUT = 200
_ROWS_PER_TASK = 2**19


@dataclass(frozen=True)
class Resampler:
    """A sample in rising order. With `repeats`, each distinct value appears once."""

    values: Floats
    repeats: Floats | None
    weights: Floats | None
    request: Request
    """Asks for one statistic."""

    @classmethod
    def of(cls, values: Floats, weights: Floats | None, request: Request) -> Self:
        """From sorted values. Counted and expanded samples come to one form, so a seed agrees."""
        if weights is not None and not request.counted:
            return cls(values, None, weights, request)
        new = values[1:] != values[:-1]
        n = len(values) if weights is None else weights.sum()
        if n >= thresholds.COUNTED_COPIES * (np.count_nonzero(new) + 1):
            firsts = np.flatnonzero(np.append(True, new))
            copies = np.ones(len(values)) if weights is None else weights
            return cls(values[firsts], np.add.reduceat(copies, firsts), None, request)
        expanded = values if weights is None else values.repeat(weights.astype(np.int64))
        return cls(expanded, None, None, request)

    @cached_property
    def n(self) -> int:
        return len(self.values) if self.repeats is None else int(self.repeats.sum())

    @cached_property
    def _blocked(self) -> BlockedPopulation:
        return BlockedPopulation.of(self.values)

    @property
    def name(self) -> str:
        return self.request.names[0]

    @cached_property
    def by_rank(self) -> bool:
        return self.weights is None and (self.name == "iqr" or share_of(self.name) is not None)

    def resampled(self, count: int, key: np.uint64) -> Floats:
        """The statistic of each resample."""
        if self.by_rank:
            return self._from_ranks(count, np.random.Generator(np.random.SFC64(int(key))))
        draws = DRAWS_PER_TASK if self.weights is None and self.repeats is None else _ROWS_PER_TASK
        tasks = blocks(range(count), len(self.values), draws)
        return np.concatenate(list(in_parallel(partial(self._task, key), tasks)))

    def _task(self, key: np.uint64, trials: range) -> Floats:
        n = self.n
        if self.repeats is not None:
            random = np.random.default_rng([int(key), trials.start])
            return self._with_counts(random.multinomial(n, self.repeats / n, len(trials)))
        if self.weights is not None:
            return self._at(draw_positions(key, trials, n, n))
        finite_population = FinitePopulation(self.values)
        if self.name == "mean":  # The commonest request needs none of the higher moments.
            if n >= thresholds.BLOCKED_RESAMPLE:
                return self._blocked.means(key, trials)
            return finite_population.summarise(key, trials, n)[0]
        parts = blocks(trials, n, DRAWS_PER_BLOCK)
        return np.concatenate(
            [self._of_each(finite_population.draw(key, part, n), None) for part in parts]
        )

    def _from_ranks(self, count: int, random: np.random.Generator) -> Floats:
        """Draw only the ranks that the statistic reads: those of uniforms have gamma spacings."""
        n = self.n
        lows, fractions, ranks = _ranks_read(n, self.request.shares, self.request.method)
        gaps = [after - rank for rank, after in pairwise([-1, *ranks, n])]
        reached = list(accumulate(random.standard_gamma(gap, count) for gap in gaps))
        positions = np.minimum(reached[:-1] * (n / reached[-1]), n - 1).astype(np.int64)
        at = dict(
            zip(ranks, FinitePopulation(self.values, self.repeats, True).at(positions), strict=True)
        )
        found = [
            at[low] + fraction * (at[low + 1] - at[low]) if fraction else at[low]
            for low, fraction in zip(lows, fractions, strict=True)
        ]
        return found[1] - found[0] if self.name == "iqr" else found[0]

    def _at(self, positions: Integers) -> Floats:
        weights = None if self.weights is None else self.weights[positions]
        return self._of_each(self.values[positions], weights)

    def _of_each(self, values: Floats, weights: Floats | None) -> Floats:
        """The statistic of each row."""
        if self.name == "mad" or (self.name == "se" and weights is not None):  # Two passes.
            return self._described(values, weights, "weights")
        bounds = np.arange(len(values) + 1) * values.shape[1]
        request = self.request
        flat = None if weights is None else weights.ravel()
        layout = Layout(None, bounds[:-1], bounds[1:], bounds[1:], flat)
        found = read_groups(layout, values.ravel(), request.needs, flat is not None, request.read)
        return numbers(found, self.name)

    def _with_counts(self, counts: Any) -> Floats:
        return self._described(np.broadcast_to(self.values, counts.shape), counts * 1.0, "counts")

    def _described(self, values: Floats, weights: Floats | None, kind: str) -> Floats:
        """Resamples as the groups of a table."""
        codes = np.arange(len(values), dtype=np.int32).repeat(values.shape[1])
        table: dict[str, Any] = {"resample": codes}
        table |= {"value": values.ravel()} | ({} if weights is None else {kind: weights.ravel()})
        weighting: dict[str, Any] = {} if weights is None else {kind: kind}
        rows = Rows.of(pl.DataFrame(table), "resample", **weighting)
        request = replace(self.request, counted=rows.counted)
        return numbers(compute(rows, ["value"], request)[0], self.name)

    def pulls(self) -> Floats:
        """How far each value draws the statistic, up to a shift and a positive factor."""
        if self.name != "mean":
            return -self._jackknife()
        if self.weights is None:
            return self.values
        return (self.values - np.average(self.values, weights=self.weights)) * self.weights

    def _jackknife(self) -> Floats:
        """In a large sample it leaves out some values and interpolates."""
        size = len(self.values)
        left_out = np.arange(size)
        if size > _MOST_LEFT_OUT:
            ends = np.geomspace(1, size / 2, _MOST_LEFT_OUT // 5).astype(np.int64) - 1
            even = np.linspace(0, size - 1, _MOST_LEFT_OUT // 5).astype(np.int64)
            left_out = np.unique([ends, even, size - 1 - ends])

        def without(which: range) -> Floats:
            picks = left_out[which, None]
            if self.repeats is not None:
                return self._with_counts(self.repeats - (np.arange(size) == picks))
            return self._at(np.arange(size - 1) + (np.arange(size - 1) >= picks))

        tasks = blocks(range(len(left_out)), size, _ROWS_PER_TASK)
        found = np.concatenate(list(in_parallel(without, tasks)))
        if len(found) == size:
            return found
        if self.weights is None:
            return np.interp(self.values, self.values[left_out], found)
        whole = self._at(np.arange(size)[None])
        per_weight = (found - whole) / self.weights[left_out]
        return np.interp(self.values, self.values[left_out], per_weight) * self.weights


@lru_cache(256)
def _ranks_read(
    n: int, shares: tuple[float, ...], method: str
) -> tuple[list[int], list[float], list[int]]:
    """Each quantile's rank and its fraction of the step to the next, and all the ranks needed."""
    ranks, fractions = quantile_ranks(np.array(float(n)), np.array(shares), method)
    lows = ranks.astype(np.int64)
    return lows.tolist(), fractions.tolist(), np.union1d(lows, lows + (fractions > 0)).tolist()


def numbers(found: Statistics, name: str) -> Floats:
    """A statistic as one number for each group. Of several modes, that is the lowest."""
    values = found[name]
    return np.asarray(values.list.first() if isinstance(values, pl.Series) else values, np.float64)


class BootstrapErrors(NamedTuple):
    """What the resamples say of each sample's statistic."""

    se: Floats
    low: Floats
    high: Floats
    bias: Floats
    acceleration: Floats
    undefined: Floats
    """The share of resamples that have no such statistic."""


@np.errstate(all="ignore")
def bca_errors(
    samples: Sequence[Resampler], estimates: Floats, resampled: Floats, level: float
) -> BootstrapErrors:
    """`resampled` has a row for each sample."""
    from scipy import special

    defined = np.isfinite(resampled)
    rising = np.where(defined, resampled, np.inf)
    count = defined.sum(axis=1)
    rising.sort(axis=1)
    gaps = rising - estimates[:, None]
    starts = np.arange(len(samples)) * rising.shape[1]
    moments = Moments.of(Runs(gaps.ravel(), None, starts, starts + count))
    close = 1e-9 * (moments.high - moments.low)[:, None]
    below = (gaps < -close).sum(axis=1)
    through = (gaps <= close).sum(axis=1)
    bias = special.ndtri(np.minimum(np.maximum(below + through, 1), 2 * count - 1) / (2 * count))
    acceleration = _acceleration(samples)
    z = bias + special.ndtri((1 - level) / 2) * np.array([[1], [-1]])
    places = special.ndtr(bias + z / np.maximum(1 - acceleration * z, 1e-9)) * (count - 1)
    fractions, ranks = np.modf(np.fmax(places, 0))
    at = starts + ranks.astype(np.int64)
    ends = rising.take(at) + fractions * (rising.take(at + (fractions > 0)) - rising.take(at))
    found = np.where(count > 1, [moments.sd(), *ends, moments.mean, acceleration], np.nan)
    return BootstrapErrors._make([*found, 1 - count / rising.shape[1]])


def _acceleration(samples: Sequence[Resampler]) -> Floats:
    n = np.array([each.n for each in samples], np.float64)
    if samples[0].by_rank:
        p = share_of(samples[0].name) or 0.5
        tilt = (2 * p - 1) / (p * (1 - p)) ** 0.5 if p < 1 else 0
        return tilt / (6 * np.sqrt(n))
    states = [Moments.of(Runs.of(each.pulls(), weights=each.repeats)).state for each in samples]
    pulls = Moments(np.concatenate(states))
    skewness = np.where(np.isnan(pulls.skewness), 0, pulls.skewness)
    return skewness / (6 * np.sqrt(n))
