"""Any of `describe`'s statistics over many resamples of one sample, and its BCa interval."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from scipy import special

from ogive.descriptive.statistics import Request, compute, share_of
from ogive.engine.columns import Statistics, Summaries
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.inference.urn import (
    DRAWS_PER_BLOCK,
    DRAWS_PER_TASK,
    Shelves,
    Urn,
    blocks,
    draw_positions,
)
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.moments import Moments
from ogive.summaries.ordered import Ordered, quantile_ranks
from ogive.summaries.runs import Runs

_WORTH_COUNTING = 100  # Copies per distinct value, from which drawing counts beats drawing values.
_WORTH_SHELVES = 500
_MOST_LEFT_OUT = 200
_ROWS_PER_TASK = 2**19


class Influence(NamedTuple):
    """How single values sway a statistic."""

    acceleration: float
    df: float = np.inf
    """Finite where so few values carry the error that the error is itself uncertain."""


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
        firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        copies = np.ones(len(values)) if weights is None else weights
        if copies.sum() >= _WORTH_COUNTING * len(firsts):
            return cls(values[firsts], np.add.reduceat(copies, firsts), None, request)
        return cls(
            values if weights is None else values.repeat(copies.astype(np.int64)),
            None,
            None,
            request,
        )

    @cached_property
    def n(self) -> int:
        return len(self.values) if self.repeats is None else int(self.repeats.sum())

    @cached_property
    def _shelves(self) -> Shelves:
        return Shelves.of(self.values)

    @property
    def name(self) -> str:
        return self.request.names[0]

    @property
    def _by_rank(self) -> bool:
        return self.weights is None and (self.name == "iqr" or share_of(self.name) is not None)

    def resampled(self, count: int, key: np.uint64) -> Floats:
        """The statistic of each resample."""
        if self._by_rank:
            return self._from_ranks(count, np.random.default_rng(int(key)))
        draws = DRAWS_PER_TASK if self._from_moments else _ROWS_PER_TASK
        tasks = blocks(range(count), len(self.values), draws)
        return np.concatenate(list(in_parallel(partial(self._task, key), tasks)))

    def _task(self, key: np.uint64, trials: range) -> Floats:
        n = self.n
        if self.repeats is not None:
            random = np.random.default_rng([int(key), trials.start])
            return self._with_counts(random.multinomial(n, self.repeats / n, len(trials)))
        if self.weights is not None or not self._from_moments:
            return self._at(draw_positions(key, trials, n, n))
        urn = Urn(self.values)
        if self.name == "mean":  # The commonest request needs none of the higher moments.
            if n >= _WORTH_SHELVES:
                return self._shelves.means(key, trials)
            return urn.summarise(key, trials, n)[0]
        parts = [_moments(urn.draw(key, part, n)) for part in blocks(trials, n, DRAWS_PER_BLOCK)]
        return self._read(Moments(np.concatenate([part.state for part in parts])))

    def _from_ranks(self, count: int, random: np.random.Generator) -> Floats:
        """Draw only the ranks that the statistic reads: those of uniforms have gamma spacings."""
        n, request = self.n, self.request
        ranks, _ = quantile_ranks(np.array(float(n)), np.array(request.shares), request.method)
        ranks = np.unique(np.minimum([ranks, ranks + 1], n - 1))
        reached = random.standard_gamma(np.diff([-1, *ranks, n]), (count, len(ranks) + 1)).cumsum(1)
        positions = np.minimum(reached[:, :-1] / reached[:, -1:] * n, n - 1).astype(np.int64)
        values = Urn(self.values, self.repeats, True).at(positions).ravel()
        stands_for = np.tile(np.diff([-1.0, *ranks[:-1], n - 1]), count)
        starts = np.arange(count) * len(ranks)
        ordered = Ordered(values, stands_for, starts, starts + len(ranks))
        return numbers(request.read(Summaries.of(None, ordered)), self.name)

    @property
    def _from_moments(self) -> bool:
        """Whether the moments alone give the statistic. A weighted error takes another pass."""
        needs, linearised = self.request.needs, self.weights is not None and self.name == "se"
        return needs.order is None and not needs.modes and not linearised

    def _read(self, moments: Moments) -> Floats:
        return numbers(self.request.read(Summaries.of(moments)), self.name)

    def _at(self, positions: Integers) -> Floats:
        """The statistic of each row of positions."""
        values = self.values[positions]
        weights = None if self.weights is None else self.weights[positions]
        if self._from_moments:
            return self._read(_moments(values, weights))
        return self._described(values, weights, "weights")

    def _with_counts(self, counts: Any) -> Floats:
        return self._described(np.broadcast_to(self.values, counts.shape), counts * 1.0, "counts")

    def _described(self, values: Floats, weights: Floats | None, kind: str) -> Floats:
        """Resamples as the groups of a table."""
        codes = np.arange(len(values), dtype=np.int32).repeat(values.shape[1])
        table: dict[str, Any] = {"resample": codes}
        table |= {"value": values.ravel()} | ({} if weights is None else {kind: weights.ravel()})
        rows = Rows.of(pl.DataFrame(table), "resample", **({} if weights is None else {kind: kind}))
        request = replace(self.request, counted=rows.counted)
        return numbers(compute(rows, ["value"], request)[0], self.name)

    @np.errstate(all="ignore")
    def influence(self) -> Influence:
        """By the jackknife. In a large sample it leaves out some values and interpolates."""
        if self._by_rank:
            p = share_of(self.name) or 0.5
            return Influence(
                float(np.nan_to_num((2 * p - 1) / (6 * np.sqrt(self.n * p * (1 - p))), posinf=0))
            )
        if self.name == "mean":
            pulls = (self.values - np.average(self.values, weights=self.weights)) * (
                1 if self.weights is None else self.weights
            )
        else:
            pulls = -self._jackknife()
        found = _moments(pulls[None], None if self.repeats is None else self.repeats[None])
        skewness, excess = np.nan_to_num([found.skewness[0], found.kurtosis[0] - 3])
        return Influence(
            skewness / (6 * np.sqrt(self.n)), 2 * self.n / excess if excess > 0 else np.inf
        )

    def _jackknife(self) -> Floats:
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


def _moments(values: Floats, weights: Floats | None = None) -> Moments:
    """Of each row."""
    starts = np.arange(len(values)) * values.shape[1]
    flat = None if weights is None else weights.ravel()
    return Moments.of(Runs(values.ravel(), flat, starts, starts + values.shape[1]))


def numbers(found: Statistics, name: str) -> Floats:
    """A statistic as one number for each group. Of several modes, that is the lowest."""
    values = found[name]
    return np.asarray(values.list.first() if isinstance(values, pl.Series) else values, np.float64)


def bca_interval(
    resampled: Floats, estimate: float, influence: Influence, level: float
) -> tuple[float, float]:
    """Efron's (1987) bias-corrected and accelerated interval."""
    tied = np.abs(resampled - estimate) <= 1e-9 * np.ptp(resampled)
    below = np.mean(np.where(tied, 0.5, resampled < estimate))
    bias = special.ndtri(np.clip(below, 0.5 / len(resampled), 1 - 0.5 / len(resampled)))
    z = bias + special.stdtrit(influence.df, (1 - level) / 2) * np.array([1, -1])
    shares = special.ndtr(bias + z / np.maximum(1 - influence.acceleration * z, 1e-9))
    low, high = np.quantile(resampled, shares)
    return float(low), float(high)
