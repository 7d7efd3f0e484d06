"""Finds rows that stand apart beyond chance: in one column, in two at once, or from the line that
the other rows follow."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations, product
from math import comb, log
from typing import NamedTuple, Self

import numpy as np

from ogive.association.diagnostics.sample import FEWEST_ROWS
from ogive.association.diagnostics.searched_groups import SearchedGroups, SizeClass, fold_groups
from ogive.stats.tails import DEPTH, MOST_APART, furthest, gap_p_values, medians
from ogive.summaries.kernel import Flags, Floats, Integers

CLEAR_CHANGE = 0.1
_LEAST_SHARE = 0.04  # Of a column's squared deviations: rows with less cannot move r by 0.1.
_CLEAR_GAP = 0.02
_MOST_OFF_LINE = 40

Suspects = dict[tuple[int, ...], set[int]]
"""For each set of row numbers, the pairs that it may sway."""
Route = Iterator[tuple[int, Sequence[int], Integers]]
"""A survey's groups, each with some row numbers and the pairs that they may sway."""


@np.errstate(all="ignore")
def find_suspects(searched: SearchedGroups, rate: float) -> dict[int, Suspects]:
    """By group. Chance gives a group any at this `rate`."""
    shares = _largest_shares(searched)
    if not (able := MOST_APART * shares >= _LEAST_SHARE).any():
        return {}
    tails = _Tails.of(searched, able)
    suspects: dict[int, Suspects] = defaultdict(lambda: defaultdict(set))
    for g, rows, pairs in chain(
        _apart_in_one(searched, tails, rate / 4),
        _apart_in_both(searched, tails, rate / 2),
        _off_the_line(searched, shares, rate / 4),
        _sole_variation(searched, tails, rate),
    ):
        suspects[g][tuple(sorted(set(rows)))].update(pairs.tolist())
    return suspects


def _largest_shares(searched: SearchedGroups) -> Floats:
    """By group, pair and side: the most of the squared deviations that one row could hold."""
    overview, pairs = searched.overview, searched.pairs
    extremes = overview.extremes
    means = overview.moments.mean[searched.codes]
    reach = np.maximum(extremes.high[pairs] - means, means - extremes.low[pairs])
    shares = (
        reach**2 / overview.moments.squares[searched.codes] * np.isfinite(searched.r)[..., None]
    )
    return shares * extremes.heaviest if overview.rows.weighted else shares


@dataclass(frozen=True)
class _Tail:
    """A mergeable summary: the rows furthest from a column's median."""

    distances: Floats
    rows: Integers
    n: int

    @classmethod
    def of(cls, distances: Floats, rows: Integers, counts: Floats | None) -> Self:
        present = np.isfinite(distances)
        ((largest,), (places,)) = furthest(distances[None])
        if counts is None:
            return cls(largest, rows[places], int(np.count_nonzero(present)))
        times = np.minimum(counts[places], DEPTH).astype(np.int64)
        return cls(
            largest.repeat(times)[:DEPTH], rows[places].repeat(times)[:DEPTH], int(counts @ present)
        )

    def merge(self, other: Self) -> Self:
        (largest,), (places,) = furthest(np.append(self.distances, other.distances)[None])
        return type(self)(largest, np.append(self.rows, other.rows)[places], self.n + other.n)


def _find_tails(centres: Floats, counted: bool, block: SizeClass) -> list[_Tail]:
    counts = block.weights if counted else None
    return [
        _Tail.of(np.abs(column - centre), block.row_numbers, counts)
        for column, centre in zip(block.values, centres, strict=True)
    ]


class _Tails(NamedTuple):
    """An entry for each variable of each group whose extremes are large enough to matter."""

    groups: list[int]
    variables: list[int]
    distances: Floats
    rows: list[list[int]]
    """The numbers of the furthest few."""
    n: Integers
    p_values: Floats
    """Of the gap behind each of those."""

    @classmethod
    def of(cls, searched: SearchedGroups, able: Flags) -> Self:
        sample = searched.sample
        chosen = np.zeros(searched.sample.sizes.shape, np.bool_)
        groups, pairs, sides = able.nonzero()
        chosen[groups, searched.pairs[pairs, sides]] = True
        (groups, variables) = chosen.nonzero()
        n = sample.sizes[chosen]
        distances, places = furthest(np.abs(sample.values[chosen] - sample.medians[chosen, None]))
        rows = sample.row_numbers[groups[:, None], places]
        counted = searched.overview.rows.counted
        tasks = [
            (g, partial(_find_tails, np.nan_to_num(sample.medians[g, own]), counted), own)
            for g in np.flatnonzero(~sample.whole).tolist()
            if len(own := np.flatnonzero(chosen[g]))
        ]
        sampled = np.flatnonzero(~sample.whole[groups])
        for at, tail in zip(sampled, chain(*fold_groups(searched, tasks)), strict=True):
            distances[at], rows[at], n[at] = tail.distances, tail.rows, tail.n
        furthest_rows = rows[:, :MOST_APART].tolist()
        p_values = gap_p_values(distances, n)
        return cls(groups.tolist(), variables.tolist(), distances, furthest_rows, n, p_values)


def _pairs_with(searched: SearchedGroups, *variables: int) -> Integers:
    return np.flatnonzero(
        (searched.pairs[..., None] == variables).sum(axis=(1, 2)) == len(variables)
    )


def _apart_in_one(searched: SearchedGroups, tails: _Tails, rate: float) -> Route:
    for at in np.flatnonzero(tails.p_values.min(axis=1) * len(searched.variables) < rate):
        rows = tails.rows[at][: tails.p_values[at].argmin() + 1]
        yield tails.groups[at], rows, _pairs_with(searched, tails.variables[at])


def _apart_in_both(searched: SearchedGroups, tails: _Tails, rate: float) -> Route:
    """Unrelated columns seldom have the same rows furthest out, which adds to the evidence."""
    tails_by_rows = defaultdict(list)
    for at, k in np.argwhere(tails.p_values < 0.5).tolist():
        key = tails.groups[at], tuple(sorted(tails.rows[at][: k + 1]))
        tails_by_rows[key].append((at, max(tails.p_values[at, k], 1e-150)))
    for (g, rows), alike in tails_by_rows.items():
        for (i, first), (j, second) in combinations(alike, 2):
            gaps = first * second * (1 - log(first * second))  # Fisher's combination.
            if gaps >= _CLEAR_GAP:
                continue
            pair = _pairs_with(searched, tails.variables[i], tails.variables[j])
            if (related := searched.related(rate)[g])[pair].any():
                # Related columns share their long tails, which the gap test understates.
                p_value = 3 * max(first, second) * related.sum()
            else:
                p_value = gaps * len(searched.pairs) / comb(tails.n[[i, j]].max(), len(set(rows)))
            if p_value < rate:
                yield g, rows, pair


def _off_the_line(searched: SearchedGroups, shares: Floats, rate: float) -> Route:
    """A row that is extreme in neither column can sway r only in a small table."""
    sample = searched.sample
    able = (shares.min(axis=2) >= _LEAST_SHARE / 10) & (shares.max(axis=2) >= _LEAST_SHARE / 2)
    if not (able := able & sample.whole[:, None]).any():
        return
    related = searched.related(4 * rate)
    groups, pairs = np.nonzero(able & related)
    changes, places = _largest_changes(searched, groups, pairs)
    if not (large := np.count_nonzero(changes >= CLEAR_CHANGE / 2)):
        return
    largest = np.argsort(-changes)[: min(large, _MOST_OFF_LINE * len(searched))]
    groups, pairs, places = groups[largest], pairs[largest], places[largest]
    x, y = sample.values[groups, searched.pairs[pairs].T]
    both_ways = _residual_chances(np.vstack([x, y]), np.vstack([y, x]), np.tile(places, 2))
    p_values = both_ways.reshape(2, -1).min(axis=0)
    for at in np.flatnonzero(2 * p_values * related.sum(axis=1)[groups] < rate):
        yield groups[at], [sample.row_numbers[groups[at], places[at]]], pairs[at : at + 1]


def _largest_changes(
    searched: SearchedGroups, groups: Integers, pairs: Integers
) -> tuple[Floats, Integers]:
    """For each, the most that dropping one of the sample's rows moves r, and which row."""
    sample = searched.sample
    moments = searched.overview.moments
    changes, places = np.zeros(len(pairs)), np.zeros(len(pairs), np.int64)
    step = max(2**14 // len(sample), 1)
    for start in range(0, len(pairs), step):
        part = slice(start, start + step)
        g = groups[part]
        pair = pairs[part]
        cell = (searched.codes[groups[part]], pairs[part])
        total = moments.weight[cell][:, None]
        r = moments.r[cell][:, None]
        weights = 1.0 if sample.weights is None else sample.weights[g]
        scores = sample.values[g, searched.pairs[pair].T] - moments.mean[cell].T[..., None]
        scores *= np.sqrt(weights * total / (total - weights) / moments.squares[cell].T[..., None])
        x, y = scores
        moved = np.abs((r - x * y) / np.sqrt((1 - x * x) * (1 - y * y)) - r)
        moved[~np.isfinite(moved)] = 0.0
        changes[part] = moved.max(axis=1)
        places[part] = moved.argmax(axis=1)
    return changes, places


def _residual_chances(x: Floats, y: Floats, suspects: Integers) -> Floats:
    """For each set of points, the chance of one as far as its suspect from the others' line."""
    own = (np.arange(len(x)), suspects)
    others = ~np.isnan(x + y)
    n = others.sum(axis=1)
    others[own] = False
    x, y = (each - each.mean(axis=1, where=others, keepdims=True) for each in (x, y))
    squares = (x * x).sum(axis=1, where=others)
    residuals = y - x * ((x * y).sum(axis=1, where=others) / squares)[:, None]
    distances = np.abs(residuals - medians(residuals))
    distances[own] /= np.sqrt(1 + 1 / (n - 1) + x[own] ** 2 / squares)
    # An exact line still leaves a tail to measure by.
    distances += 1e-8 * np.abs(y).max(axis=1, where=others, initial=0, keepdims=True)
    largest, places = furthest(distances)
    p_values = np.ones(len(x))
    tested = (n >= FEWEST_ROWS) & (places[:, 0] == suspects)
    p_values[tested] = gap_p_values(largest[tested], n[tested])[:, 0]
    return p_values


def _sole_variation(searched: SearchedGroups, tails: _Tails, rate: float) -> Route:
    """Where a column is constant but for one row, r rests on it if it is far out in the other."""
    lone = np.flatnonzero((tails.distances[:, 0] > 0) & (tails.distances[:, 1] == 0))
    tried: Counter[int] = Counter()
    for at in lone:
        tried[tails.groups[at]] += len(_pairs_with(searched, tails.variables[at]))
    for at, other in product(lone, np.flatnonzero(tails.p_values[:, 0] < 1)):
        g = tails.groups[at]
        row = tails.rows[at][:1]
        p_value = tails.p_values[other, 0] / tails.n[other] * tried[g]
        if row == tails.rows[other][:1] and p_value < rate:
            yield g, row, _pairs_with(searched, tails.variables[at], tails.variables[other])
