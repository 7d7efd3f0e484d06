"""Finds the few rows on which a correlation depends.

Rows are suspects if they stand apart beyond chance: in one column, in two at once, or from the
line that the other rows follow. They are influential if r then moves by 0.1 without them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations
from math import comb, log
from typing import Self

import numpy as np
import polars as pl

from ogive.association.survey import FEWEST_ROWS, Block, Gathered, Survey, Task, fold_groups
from ogive.association.tails import DEPTH, MOST_APART, furthest, gap_chances
from ogive.association.uncertainty import t_test
from ogive.association.wording import r_text
from ogive.engine.clouds import Cloud
from ogive.findings import Finding, figure, listed
from ogive.results.charts import Chart
from ogive.results.point_charts import Axes
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.pairwise import Pairwise

_CLEAR_CHANGE = 0.1
_LEAST_SHARE = 0.04  # Of a column's squared deviations: rows with less cannot move r by 0.1.
_NOMINAL = 0.05
_CLEAR_GAP = 0.02
_MOST_OFF_LINE, _MOST_NAMED = 40, 3

Suspects = dict[tuple[int, ...], set[int]]
"""For each set of row numbers, the pairs that it may sway."""


@dataclass(frozen=True)
class Influence:
    """Rows without which a correlation is clearly different."""

    x: str
    y: str
    rows: tuple[int, ...]
    """Counted from 1."""
    r: float
    r_without: float
    other_pairs: tuple[tuple[str, ...], ...]
    """Further pairs that the same rows sway."""
    place: str
    points: pl.DataFrame
    marked: pl.DataFrame

    @property
    def size(self) -> float:
        return abs(self.r - np.nan_to_num(self.r_without))

    @property
    def finding(self) -> Finding:
        one, first = len(self.rows) == 1, self.marked.row(0, named=True)
        where = f"('{self.x}' {figure(first['x'])}, '{self.y}' {figure(first['y'])})"
        who = f"Row {self.rows[0]} {where} sways" if one else f"Rows {self._row_list} sway"
        them = "it" if one else "them"
        message = (
            f"{who} the correlation of '{self.x}' and '{self.y}'{self.place}: r is "
            f"{r_text(self.r)} with {them} and {r_text(self.r_without)} without {them}."
        )
        if self.other_pairs:
            others = listed((f"'{x}' with '{y}'" for x, y in self.other_pairs), _MOST_NAMED)
            message += f" {'It' if one else 'They'} also {'sways' if one else 'sway'} {others}."
        named = (self.x, self.y, *chain(*self.other_pairs[:_MOST_NAMED]))
        return Finding("influential", "warning", message, tuple(dict.fromkeys(named)))

    @property
    def _row_list(self) -> str:
        return listed(map(str, self.rows))

    def chart(self) -> Chart:
        axes = Axes(self.x, self.y)
        points = pl.concat([self.points, self.marked.select("x", "y")])
        spec = axes.view(*axes.cloud(Cloud(points)), axes.rings(self.marked))
        return Chart(
            f"{self.y} against {self.x}{self.place}: stray rows", spec, self.finding.message
        )


def find_influences(surveys: Sequence[Survey], rate: float) -> list[Influence]:
    """These groups' influential rows, weightiest first. Chance gives any in `rate` of tables."""
    tasks = [task for survey in surveys if (task := _tails_task(survey))]
    found = []
    for (survey, _, positions), tails in zip(tasks, fold_groups(tasks), strict=True):
        judged = [(tail, gap_chances(tail.distances, tail.n)) for tail in tails]
        found += _in_group(survey, dict(zip(positions, judged, strict=True)), rate / len(surveys))
    return sorted(found, key=lambda influence: -round(influence.size, 12))


def _in_group(survey: Survey, tails: "Tails", rate: float) -> list[Influence]:
    """For each pair, the rows that sway it most."""
    suspects: Suspects = defaultdict(set)
    routes = (
        _apart_in_one(survey, tails, rate / 4),
        _apart_in_both(survey, tails, rate / 2),
        _off_the_line(survey, rate / 4),
        _sole_variation(survey, tails, rate),
    )
    for route in routes:
        for rows, pairs in route:
            suspects[tuple(sorted(set(rows.tolist())))].update(pairs.tolist())
    found = sorted(_confirmed(survey, suspects), key=lambda influence: influence.size)
    return list({(each.x, each.y): each for each in found}.values())


@dataclass(frozen=True)
class _Tail:
    """A mergeable summary: the rows furthest from a column's median."""

    distances: Floats
    rows: Integers
    n: int

    @classmethod
    def of(cls, distances: Floats, rows: Integers, counts: Floats | None) -> Self:
        places, present = furthest(distances), np.isfinite(distances)
        if counts is None:
            return cls(distances[places], rows[places], int(present.sum()))
        places = places.repeat(np.minimum(counts[places], DEPTH).astype(np.int64))[:DEPTH]
        return cls(distances[places], rows[places], int(counts @ present))

    def merge(self, other: Self) -> Self:
        distances = np.concatenate([self.distances, other.distances])
        places = furthest(distances)
        rows = np.concatenate([self.rows, other.rows])
        return type(self)(distances[places], rows[places], self.n + other.n)


Tails = dict[int, tuple[_Tail, Floats]]
"""By variable: its tail, and the chance of each gap in it."""


def _find_tails(medians: Floats, counted: bool, block: Block) -> list[_Tail]:
    counts = block.weights if counted else None
    return [
        _Tail.of(np.abs(column - median), block.row_numbers, counts)
        for column, median in zip(block.values, medians, strict=True)
    ]


@np.errstate(all="ignore")
def _tails_task(survey: Survey) -> Task[list[_Tail]] | None:
    """Finds the tails of those variables whose extremes are large enough to matter."""
    rows, extremes, pairs = survey.overview.rows, survey.overview.extremes, survey.pairs
    means = survey.moments.mean[0]
    reach = np.maximum(extremes.high[pairs] - means, means - extremes.low[pairs])
    share = reach**2 * (extremes.heaviest if rows.weighted else 1) / survey.moments.squares[0]
    able = (MOST_APART * share >= _LEAST_SHARE) & np.isfinite(survey.r)[:, None]
    if not (positions := np.unique(pairs[able]).tolist()):
        return None
    medians = np.nan_to_num(survey.sample.medians[positions])
    return survey, partial(_find_tails, medians, rows.counted), positions


def _pairs_with(survey: Survey, at: int) -> Integers:
    return np.flatnonzero((survey.pairs == at).any(axis=1))


def _apart_in_one(survey: Survey, tails: Tails, rate: float) -> Iterator[tuple[Integers, Integers]]:
    for at, (tail, chances) in tails.items():
        if chances.min() * len(survey.variables) < rate:
            yield tail.rows[: chances.argmin() + 1], _pairs_with(survey, at)


def _apart_in_both(
    survey: Survey, tails: Tails, rate: float
) -> Iterator[tuple[Integers, Integers]]:
    """Unrelated columns seldom have the same rows furthest out, which adds to the evidence."""
    columns_by_rows = defaultdict(list)
    for at, (tail, chances) in tails.items():
        for k in np.flatnonzero(chances < 0.5) + 1:
            columns_by_rows[tuple(sorted(tail.rows[:k]))].append((at, max(chances[k - 1], 1e-150)))
    for rows, columns in columns_by_rows.items():
        for (i, first), (j, second) in combinations(columns, 2):
            gaps = first * second * (1 - log(first * second))  # Fisher's combination.
            if gaps >= _CLEAR_GAP:
                continue
            pair = np.intersect1d(_pairs_with(survey, i), _pairs_with(survey, j))
            related = np.flatnonzero(survey.related(rate))
            if np.isin(pair, related).any():
                # Related columns share their long tails, which the gap test understates.
                chance = 3 * max(first, second) * len(related)
            else:
                ways = comb(max(tails[i][0].n, tails[j][0].n), len(set(rows)))
                chance = gaps * len(survey.pairs) / ways
            if chance < rate:
                yield np.array(rows), pair


def _off_the_line(survey: Survey, rate: float) -> Iterator[tuple[Integers, Integers]]:
    """A row that is extreme in neither column can sway r only in a small table."""
    sample = survey.sample
    if not sample.whole:
        return
    shares = (sample.scores**2).max(axis=1) / np.maximum(np.diagonal(sample.shared), 1)
    related = np.flatnonzero(survey.related(4 * rate))
    able = related[shares[survey.pairs[related]].min(axis=1) >= _LEAST_SHARE / 10]
    changes, places = _largest_changes(survey, able)
    for at in np.argsort(-changes)[:_MOST_OFF_LINE]:
        if changes[at] >= _CLEAR_CHANGE / 2:
            (x, y), _, rows = sample.pair(*survey.pairs[able[at]])
            row = sample.row_numbers[places[at]]
            suspect = int(np.flatnonzero(rows == row)[0])
            chance = min(_residual_chance(x, y, suspect), _residual_chance(y, x, suspect))
            if 2 * chance * len(related) < rate:
                yield np.array([row]), able[at : at + 1]


@np.errstate(all="ignore")
def _largest_changes(survey: Survey, which: Integers) -> tuple[Floats, Integers]:
    """For each pair, the most that dropping one of the sample's rows moves r, and which row."""
    values, moments = survey.sample.values, survey.moments
    weights = 1.0 if survey.sample.weights is None else survey.sample.weights
    means, roots = moments.mean[0], np.sqrt(moments.squares[0])
    changes, places = np.zeros(len(which)), np.zeros(len(which), np.int64)
    step = max(2**16 // values.shape[1], 1)
    for start in range(0, len(which), step):
        part = which[start : start + step]
        total, r = moments.weight[0, part, None], survey.r[part, None]
        scores = (values[survey.pairs[part]] - means[part, :, None]) / roots[part, :, None]
        x, y = scores.transpose(1, 0, 2) * np.sqrt(weights * total / (total - weights))
        moved = np.abs((r - x * y) / np.sqrt((1 - x * x) * (1 - y * y)) - r)
        moved[~np.isfinite(moved)] = 0.0
        changes[start : start + step], places[start : start + step] = moved.max(1), moved.argmax(1)
    return changes, places


@np.errstate(all="ignore")
def _residual_chance(x: Floats, y: Floats, suspect: int) -> float:
    """The chance of a row as far as the suspect from the line through the others."""
    others = np.arange(len(x)) != suspect
    x, y = x - x[others].mean(), y - y[others].mean()
    squares = x[others] @ x[others]
    residuals = y - x * (x[others] @ y[others] / squares)
    distances = np.abs(residuals - np.median(residuals))
    distances[suspect] /= np.sqrt(1 + 1 / (len(x) - 1) + x[suspect] ** 2 / squares)
    distances += 1e-8 * np.abs(y[others]).max()  # An exact line still leaves a tail to measure by.
    places = furthest(distances)
    if len(x) < FEWEST_ROWS or suspect not in places[:1]:
        return 1.0
    return gap_chances(distances[places], len(x))[0]


def _sole_variation(
    survey: Survey, tails: Tails, rate: float
) -> Iterator[tuple[Integers, Integers]]:
    """Where a column is constant but for one row, r rests on it if it is far out in the other."""
    lone = {at: tail.rows for at, (tail, _) in tails.items() if len(tail.rows) == 1}
    tried = sum(len(_pairs_with(survey, at)) for at in lone)
    for at, row in lone.items():
        for other, (tail, chances) in tails.items():
            if row[0] in tail.rows[:1] and chances[0] < 1 and chances[0] / tail.n * tried < rate:
                yield row, np.intersect1d(_pairs_with(survey, at), _pairs_with(survey, other))


def _set_aside(rows: Integers, pairs: Integers, block: Block) -> tuple[Pairwise, Gathered]:
    aside = np.isin(block.row_numbers, rows)
    if not aside.any():
        return Pairwise.of(block.values, pairs, weights=block.weights), Gathered([])
    weights = np.ones(len(aside)) if block.weights is None else block.weights
    rest = [column[~aside] for column in block.values]
    kept = np.array([*(column[aside] for column in block.values), weights[aside]])
    return (
        Pairwise.of(rest, pairs, weights=None if block.weights is None else weights[~aside]),
        Gathered([(kept, block.row_numbers[aside])]),
    )


def _confirmed(survey: Survey, suspects: Suspects) -> Iterator[Influence]:
    """Summarise the other rows afresh: subtracting a huge outlier would leave only rounding."""
    if not (involved := sorted(set().union(*suspects.values()))):
        return
    positions = np.unique(survey.pairs[involved])
    pairs = np.searchsorted(positions, survey.pairs[involved])
    everyone = np.array(sorted(set().union(*suspects)))
    task = survey, partial(_set_aside, everyone, pairs), positions.tolist()
    rest, aside = fold_groups([task])[0]
    kept, numbers = (np.concatenate(part, axis=-1) for part in zip(*aside.parts, strict=True))
    r, n = survey.r[involved], survey.n[involved]
    for rows, swayed in suspects.items():
        own = np.isin(numbers, rows)
        others = Pairwise.of(list(kept[:-1, ~own]), pairs, weights=kept[-1, ~own])
        without = rest.merge(others).r[0]
        change = np.abs(r - np.nan_to_num(without))
        clear = (change >= _CLEAR_CHANGE) & np.isin(involved, list(swayed)) & (n >= FEWEST_ROWS)
        clear &= t_test(np.fmax(np.abs(r), np.abs(without)), n) < _NOMINAL
        if not clear.any():
            continue
        at = int(np.argmax(np.where(clear, change.round(12), 0)))
        i, j = survey.pairs[involved[at]]
        x, y = kept[pairs[at]][:, own] * survey.variables.scale[[i, j], None]
        marked = pl.DataFrame({"row": numbers[own] + 1, "x": x, "y": y})
        marked = marked.filter(np.isfinite(x) & np.isfinite(y)).unique(maintain_order=True)
        first, second = survey.names([i, j])
        also = [survey.names(survey.pairs[involved[k]]) for k in np.flatnonzero(clear) if k != at]
        yield Influence(
            *(first, second, tuple(marked["row"]), float(r[at]), float(without[at])),
            *(tuple(also), survey.place, survey.points(i, j), marked),
        )
