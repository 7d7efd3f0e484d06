"""What every study of pairs starts from: exact co-moments, extremes, and a sample to look at."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from ogive.association.variables import TOP_EXPONENT, Variables
from ogive.descriptive.column_findings import infinite
from ogive.engine.batch import Batch
from ogive.engine.rows import BATCH_ROWS, Rows
from ogive.errors import DataError, LimitError
from ogive.findings import Finding
from ogive.summaries.kernel import Codes, Flags, Floats, Integers
from ogive.summaries.pairwise import Pairwise, all_pairs
from ogive.summaries.random import uniforms
from ogive.summaries.ranks import Ranking

S = TypeVar("S")

MOST_GROUPS_EXAMINED = 20
FEWEST_ROWS = 8
"""With fewer, no pattern can be told from chance."""
_MOST_RESULTS = 20_000_000
_SAMPLE_VALUES, _SAMPLE_ROWS = 250_000, (2500, 10_000)
_BATCH_VALUES = 2**23
_MOST_DRAWN = 500
_DRAWS_AT_ONCE = 2**15


class Block(NamedTuple):
    """Some rows of one group."""

    values: Sequence[Floats]
    weights: Floats | None
    row_numbers: Integers


@dataclass(frozen=True)
class Sample:
    """Rows drawn from one group. Counts are spelled out as rows; other weights are kept."""

    frame: pl.DataFrame
    values: Floats
    """A row per variable, with NaN for whatever is not finite."""
    weights: Floats | None
    row_numbers: Integers
    whole: bool

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def present(self) -> Flags:
        return ~np.isnan(self.values)

    @cached_property
    def shared(self) -> Floats:
        """How many rows each two variables have in common."""
        if self.present.all():
            return np.full((len(self.values),) * 2, float(len(self)))
        present = self.present.astype(np.float64)
        return present @ present.T

    @cached_property
    def medians(self) -> Floats:
        ordered = np.sort(self.values, axis=1)
        return ordered[np.arange(len(ordered)), self.present.sum(axis=1) // 2]

    @cached_property
    def scores(self) -> Floats:
        """The values standardised, with 0 for gaps."""
        return standardised(self.values - self.medians[:, None])

    @cached_property
    def ranks(self) -> Floats:
        """The ranks standardised, with 0 for gaps."""
        return standardised(np.array([Ranking.of(column).midranks() for column in self.values]))

    @cached_property
    @np.errstate(all="ignore")
    def rank_chances(self) -> Floats:
        """For each two variables, the chance that independent ones would agree so in rank."""
        from scipy.special import binom, stdtr

        squares = self.ranks**2
        totals = squares @ self.present.T
        spread = totals * totals.T
        rho = np.clip(self.ranks @ self.ranks.T / np.sqrt(spread), -1, 1)
        # Rare values that happen to meet would pass for agreement. Where they outweigh the 1.8
        # that untied ranks can reach, the evidence is that of fewer rows, and no more than the
        # chance of those rows meeting.
        peak = squares @ squares.T * self.shared / spread
        df = self.shared / np.maximum(peak / 1.8, 1) - 2
        chances = 2 * stdtr(df, -np.abs(rho) * np.sqrt(df / (1 - rho * rho)))
        meeting = np.where(peak > 3, 1 / binom(self.shared, self.shared / peak), 0)
        return np.nan_to_num(np.maximum(chances, meeting), nan=1.0)

    def thinned(self, most: int, among: Flags | None = None) -> Integers:
        """The places of a random few of the rows, for a chart."""
        places = np.arange(len(self)) if among is None else np.flatnonzero(among)
        return np.sort(places[np.argsort(uniforms(1, places))[:most]])

    def pair(self, i: int, j: int) -> Block:
        """The rows that have both values."""
        both = self.present[i] & self.present[j]
        weights = None if self.weights is None else self.weights[both]
        return Block([self.values[i, both], self.values[j, both]], weights, self.row_numbers[both])


@np.errstate(all="ignore")
def standardised(values: Floats) -> Floats:
    """Each row with mean 0 and mean square 1 over its values. Gaps and constants become 0."""
    gaps = np.isnan(values)
    size = np.maximum(values.shape[-1] - gaps.sum(axis=-1, keepdims=True), 1)
    values = np.where(gaps, 0.0, values)
    values -= values.sum(axis=-1, keepdims=True) / size
    values[gaps] = 0.0
    spread = np.sqrt(np.einsum("...n,...n->...", values, values)[..., None] / size)
    values *= np.where(spread > 0, 1 / spread, 0.0)
    return values


@dataclass(frozen=True)
class Extremes:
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
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    if low > -np.inf and high < np.inf:
        return low, high, 0
    return *_extent(values[np.isfinite(values)])[:2], np.isinf(values).sum()


@dataclass(frozen=True)
class Overview:
    """Pairs of variables in every group, from two passes over the rows."""

    rows: Rows
    variables: Variables
    pairs: Integers
    moments: Pairwise
    extremes: Extremes
    samples: dict[int, Sample]
    """For the largest groups, by code."""

    @classmethod
    def of(
        cls,
        rows: Rows,
        variables: Variables,
        pairs: Integers | None = None,
        *,
        carried: Sequence[str] = (),
        reach: Floats | None = None,
    ) -> Self:
        """Summarise `pairs` of positions, or all. The samples' frames also hold `carried`."""
        size = len(variables) * (len(variables) - 1) // 2 if pairs is None else len(pairs)
        check_size(rows, size)
        pairs = all_pairs(len(variables)) if pairs is None else pairs
        given = variables
        variables, samples = draw_samples(rows, given, carried, reach)
        batch_rows = _batch_rows(rows, variables, samples)
        summarise = partial(_summarise, variables, pairs)
        moments, extremes = rows.fold(summarise, variables.names, batch_rows=batch_rows)
        largest = np.maximum(np.maximum(-extremes.low, extremes.high), 0)
        if reach is None and largest.max() > 2.0**TOP_EXPONENT:  # A value far beyond the sample's.
            return cls.of(rows, given, pairs, carried=carried, reach=largest * variables.scale)
        return cls(rows, variables, pairs, moments, extremes, samples)

    def surveys(self) -> list["Survey"]:
        """The groups that are searched for patterns: the largest, if they have enough rows."""
        return [
            Survey(self, code, self.moments.group(code), sample)
            for code, sample in self.samples.items()
            if len(sample) >= FEWEST_ROWS
        ]

    def findings(self) -> Iterator[Finding]:
        """What reading the variables did to them."""
        yield from self.rows.findings
        yield from self.variables.findings()
        for name, count in zip(self.variables.names, self.extremes.infinite, strict=True):
            yield from infinite(name, int(count))


def check_size(rows: Rows, n_pairs: int) -> None:
    if not rows.size:
        cause = "no rows" if rows.selection.weight is None else "no rows of positive weight"
        raise DataError(f"The table has {cause}, so there is nothing to relate.")
    if n_pairs * len(rows.groups) > _MOST_RESULTS:
        raise LimitError(
            f"{n_pairs:,} pairs of columns in {len(rows.groups):,} groups are past the limit of "
            f"{_MOST_RESULTS:,} results. Name fewer columns or fewer groups."
        )


def _batch_rows(rows: Rows, variables: Variables, samples: dict[int, Sample]) -> int | None:
    """Fewer rows at a time if many columns must be copied, to convert them or fill their gaps."""
    frame = next(iter(samples.values())).frame
    columns = map(frame.get_column, variables.names)
    copied = sum(column.dtype != pl.Float64 or column.has_nulls() for column in columns)
    if copied * BATCH_ROWS <= _BATCH_VALUES:
        return None
    return max(_BATCH_VALUES // copied, 16 * len(rows.groups))


def _summarise(variables: Variables, pairs: Integers, batch: Batch) -> tuple[Pairwise, Extremes]:
    columns, codes = variables.read(batch), batch.codes if batch.n_groups > 1 else None
    ranges = np.outer([1, -1], np.full(len(columns), np.finfo(np.float64).max))
    moments = Pairwise.of(columns, pairs, codes, batch.n_groups, batch.weights, ranges)
    gapless = (moments.n(counted=False).sum(axis=0) == len(batch)).all()
    known = gapless and len(np.unique(pairs)) == len(columns) and (ranges[0] <= ranges[1]).all()
    return moments, Extremes.of(columns, batch.weights, ranges if known else None)


@dataclass(frozen=True)
class Survey:
    """One group's share of an overview, which is what the searches for patterns read."""

    overview: Overview
    code: int
    moments: Pairwise
    sample: Sample

    @property
    def variables(self) -> Variables:
        return self.overview.variables

    @property
    def pairs(self) -> Integers:
        return self.overview.pairs

    @cached_property
    def r(self) -> Floats:
        return self.moments.r[0]

    @property
    def n(self) -> Floats:
        return self.moments.n(self.overview.rows.counted)[0]

    @property
    def place(self) -> str:
        """' in 'a'', or nothing when there are no groups."""
        rows = self.overview.rows
        return f" in '{rows.groups.name(self.code)}'" if rows.by else ""

    def names(self, positions: Sequence[int] | Integers) -> tuple[str, ...]:
        return self.variables.only(positions).names

    def related(self, rate: float) -> Flags:
        """Which pairs agree in rank beyond chance, which no single row can bring about."""
        return self.sample.rank_chances[*self.pairs.T] * len(self.pairs) < rate

    def points(self, i: int, j: int) -> pl.DataFrame:
        """A few hundred of a pair's points, as `x y`, for a small chart."""
        picks = self.sample.thinned(_MOST_DRAWN, self.sample.present[i] & self.sample.present[j])
        x, y = self.sample.values[[i, j]][:, picks] * self.variables.scale[[i, j], None]
        return pl.DataFrame({"x": x, "y": y})


Task = tuple[Survey, Callable[[Block], S], list[int]]
"""A group, what to build from its rows, and the positions of the variables to read."""


def fold_groups(tasks: Sequence[Task[S]]) -> list[S]:
    """Each task's summary of all its group's rows: from its sample if whole, else in one pass."""
    found: dict[int, S] = {}
    waiting = {}
    for survey, build, positions in tasks:
        sample = survey.sample
        if sample.whole:
            values = list(sample.values[positions])
            found[survey.code] = build(Block(values, sample.weights, sample.row_numbers))
        else:
            waiting[survey.code] = build, survey.names(positions)
    if waiting:
        overview = tasks[0][0].overview
        needed = tuple(dict.fromkeys(name for _, names in waiting.values() for name in names))
        read = replace(overview.variables, names=needed)
        found |= overview.rows.fold(partial(_on_groups, waiting, read), needed)
    return [found[survey.code] for survey, _, _ in tasks]


def _on_groups(
    builds: dict[int, tuple[Callable[[Block], S], tuple[str, ...]]],
    variables: Variables,
    batch: Batch,
) -> dict[int, S]:
    columns = dict(zip(variables.names, variables.read(batch), strict=True))
    numbers, found = batch.row_numbers, {}
    for code, (build, names) in builds.items():
        kept: Any = np.flatnonzero(batch.codes == code) if batch.n_groups > 1 else slice(None)
        weights = None if batch.weights is None else batch.weights[kept]
        found[code] = build(Block([columns[name][kept] for name in names], weights, numbers[kept]))
    return found


@dataclass(frozen=True)
class Gathered:
    """A mergeable summary that keeps whatever each batch found, in order."""

    parts: list[Any]

    def merge(self, other: Self) -> Self:
        return type(self)(self.parts + other.parts)


def draw_samples(
    rows: Rows, variables: Variables, carried: Sequence[str] = (), reach: Floats | None = None
) -> tuple[Variables, dict[int, Sample]]:
    """The variables in safe units, and a sample of each of the largest groups."""
    sizes = rows.groups.weight if rows.counted else rows.groups.rows
    largest = np.sort(np.argsort(-sizes, kind="stable")[:MOST_GROUPS_EXAMINED])
    wanted = np.clip(_SAMPLE_VALUES // (len(variables) * len(largest)), *_SAMPLE_ROWS)
    shares = np.zeros(len(sizes))
    shares[largest] = np.minimum(wanted / sizes[largest], 1)
    found = rows.fold(partial(_draw, shares, rows.counted), [*variables.names, *carried])
    frames, numbers, codes = zip(*found.parts, strict=True)
    drawn = Batch(pl.concat(frames), rows.groups, rows.selection.weight if rows.weighted else None)
    values = np.array(replace(variables, units={}).read(drawn))
    variables = variables.scaled_for(values, reach)
    values /= variables.scale[:, None]
    values[np.isinf(values)] = np.nan
    every = Sample(drawn.frame, values, drawn.weights, np.concatenate(numbers), False)
    return variables, {
        int(code): _part(every, np.concatenate(codes) == code, shares[code] == 1)
        for code in largest
    }


def _draw(shares: Floats, counted: bool, batch: Batch) -> Gathered:
    expected = shares[batch.codes] if len(shares) > 1 else shares[0]
    if counted and batch.weights is not None:
        expected = expected * batch.weights
    numbers = batch.row_numbers
    # A few at a time, the draws stay in the cache while they are mixed.
    parts = np.array_split(numbers, len(numbers) // _DRAWS_AT_ONCE + 1)
    draws = np.concatenate([uniforms(0, part) for part in parts])
    picks = np.flatnonzero(draws < expected)
    if counted:
        picks = picks.repeat(np.ceil(expected[picks] - draws[picks]).astype(np.int64))
    codes: Codes = batch.codes[picks]
    return Gathered([(batch.frame[picks], numbers[picks], codes)])


def _part(sample: Sample, kept: Flags, whole: bool) -> Sample:
    if kept.all():
        return replace(sample, whole=whole)
    weights = None if sample.weights is None else sample.weights[kept]
    values = np.ascontiguousarray(sample.values[:, kept])
    return Sample(sample.frame.filter(kept), values, weights, sample.row_numbers[kept], whole)
