"""How strongly each two columns go together in a sample, allowing for the table's structure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.reporting.brief import LINKS_RATE, Brief
from ogive.reporting.guess import outcome_chances, story_chances
from ogive.reporting.signs import Signs, column_signs
from ogive.stats.inference import f_p_value
from ogive.structure.glimpse import SeenColumn, autocorrelation, combined, intraclass_correlation
from ogive.summaries.kernel import Flags, Floats, Integers

Basis = Literal["rows", "within", "changes"]
"""What is compared: rows as they stand, a unit with itself, or one time with the one before."""

_MOST_LABELS = 600
_FEWEST = 5  # Rows of a label. Two rarer ones that happen to meet would pass for a strong link.
_FEWEST_TIMES = 20
_SLIPS = 0.005


class _SharedVariance(NamedTuple):
    """For pairs of columns: the share of variance in common, on so many df and cases."""

    share: Floats
    df: Floats
    n: Floats


@dataclass(frozen=True)
class Screen:
    """Square arrays, with the measurements first and then the columns of labels."""

    brief: Brief
    names: list[str]
    strength: Floats
    """Like the size of a correlation, less what chance would give."""
    p_value: Floats
    closeness: Floats
    """The strength among the rows as they stand, whatever the structure."""
    is_adjusted: Flags
    """Whether the pair was judged on `adjusted_basis`, and not on the rows as they stand."""

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, brief: Brief) -> Self:
        numbers = [name for name in brief.searched if not keeps_time(brief, name)]
        labels = _searched_labels(brief)
        names = [*numbers, *labels]
        if len(names) < 2:
            zeros = np.zeros((len(names), len(names)))
            return cls(brief, names, zeros, zeros + 1, zeros, zeros > 0)
        shares = _all_shares(brief, numbers, labels)
        strength, p_value = _judged(shares, _design_effects(brief, names), brief.weights.sum())
        closeness = strength
        is_adjusted = np.zeros(strength.shape, bool)
        if (basis := adjusted_basis(brief)) != "rows":
            own_strength, own_p, is_able = _adjusted(brief, names, basis)
            if basis == "within":
                is_adjusted = is_able & (own_p * len(names) ** 2 / 2 < LINKS_RATE)
                is_adjusted &= own_strength >= strength / 3
            else:
                drift = np.array([_persistence(brief, name) for name in names])
                is_adjusted = is_able & (np.outer(drift, drift) > 0.3)
            strength = np.where(is_adjusted, own_strength, strength)
            p_value = np.where(is_adjusted, own_p, p_value)
        np.fill_diagonal(strength, 0)
        np.fill_diagonal(p_value, 1)
        return cls(brief, names, strength, p_value, closeness, is_adjusted)

    @property
    def n_pairs(self) -> int:
        return len(self.names) * (len(self.names) - 1) // 2

    @cached_property
    def is_clear(self) -> Flags:
        return self.p_value * self.n_pairs < LINKS_RATE

    @cached_property
    def at(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def between(self, first: str, second: str) -> float:
        if first == second:
            return 1.0
        is_known = first in self.at and second in self.at
        return float(self.closeness[self.at[first], self.at[second]]) if is_known else 0.0

    @cached_property
    def is_tied(self) -> Flags:
        """Whether each two are one column, or one was made from the other."""
        is_tied = np.eye(len(self.names), dtype=bool)
        for pair in self.brief.tied:
            if len(at := [self.at[name] for name in pair if name in self.at]) == 2:
                is_tied[at, at[::-1]] = True
        return is_tied

    @cached_property
    def signs(self) -> Signs:
        return column_signs(self.brief, self.names, self.strength * self.is_clear)

    @cached_property
    def outcomes(self) -> dict[str, float]:
        """Each column's chance of being the outcome, the likeliest first."""
        chances = outcome_chances(self).tolist() if self.names else []
        ranked = sorted(zip(self.names, chances, strict=True), key=lambda e: -round(e[1], 9))
        return dict(ranked)

    def standing(self, name: str) -> float:
        """Its chance of being the outcome, as a share of the likeliest column's."""
        return self.outcomes.get(name, 0) / max(self.outcomes.values(), default=1)

    @cached_property
    def stories(self) -> Floats:
        """The chance that the main story is of one column (down) explained by another."""
        return story_chances(self, np.array([self.outcomes[name] for name in self.names]))

    @property
    def focus(self) -> str | None:
        return next(iter(self.outcomes), None)


def adjusted_basis(brief: Brief) -> Basis:
    found = brief.structure
    if found.shape == "series":
        return "changes"
    if found.shape != "panel":
        return "rows"
    return "changes" if brief.cluster is None and found.n_times >= _FEWEST_TIMES else "within"


def is_trait(brief: Brief, name: str) -> bool:
    """Whether it stays the same for each unit of a panel."""
    codes = brief.consecutive[name].codes
    unit = brief.consecutive[str(brief.structure.unit)]
    first = codes[unit.first_rows[unit.codes]]
    changes = (codes != first) & (codes >= 0) & (first >= 0)
    return bool(changes.mean() <= _SLIPS)


def keeps_time(brief: Brief, name: str) -> bool:
    """Whether it rises in step with time within each unit, as an age does."""
    least = 0.99 if brief.consecutive[name].is_whole else 0.9999
    return brief.structure.shape == "panel" and abs(with_time(brief, name)) > least


def time_of(brief: Brief) -> SeenColumn:
    """The time of each of the consecutive rows. A series with no clock has its rows' order."""
    if brief.structure.shape == "series" and not brief.has_clock:
        return SeenColumn(pl.int_range(len(next(iter(brief.consecutive.values()))), eager=True))
    return combined(*(brief.consecutive[name] for name in brief.structure.time))


def with_time(brief: Brief, name: str) -> float:
    """The correlation of a column with time, within units if there are any."""
    values = brief.consecutive[name].values
    time = time_of(brief).values
    both = np.column_stack([values, time])
    both[np.isnan(both).any(axis=1)] = np.nan
    if brief.structure.shape == "panel":
        both = demeaned(both, brief.consecutive[str(brief.structure.unit)].codes)
    return float(correlations(both)[0][0, 1])


@np.errstate(all="ignore")
def demeaned(values: Floats, codes: Integers, weights: Floats | None = None) -> Floats:
    """Each column less the mean of its row's group."""
    weights = np.ones(len(codes)) if weights is None else weights
    result = np.full(values.shape, np.nan, order="F")
    for at, column in enumerate(values.T):
        kept = np.isfinite(column) & (codes >= 0)
        own = codes[kept]
        means = np.bincount(own, (weights * column)[kept]) / np.bincount(own, weights[kept])
        result[kept, at] = column[kept] - means[own]
    return result


@np.errstate(all="ignore")
def correlations(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Of each two columns, over the rows that have both, and the weight of those rows."""
    present = np.isfinite(values)
    roots = np.ones((len(values), 1)) if weights is None else np.sqrt(weights)[:, None]
    values = np.where(present, values, 0)
    values /= np.abs(values).max(axis=0, initial=0)
    values = np.nan_to_num(values - values.sum(axis=0) / present.sum(axis=0)) * present
    counted = present * roots
    scaled = values * roots
    n = counted.T @ counted
    sums = scaled.T @ counted
    squares = (scaled * values).T @ counted - sums**2 / n
    r = (scaled.T @ scaled - sums * sums.T / n) / np.sqrt(squares * squares.T)
    return np.where(np.minimum(squares, squares.T) > 1e-18 * n, np.clip(r, -1, 1), 0), n


def _searched_labels(brief: Brief) -> list[str]:
    usable = [name for name in brief.categories if brief.distinct[name] <= _MOST_LABELS // 6]
    fullest = sorted(usable, key=lambda n: (n not in brief.asked, -brief.present[n]))
    sizes = np.cumsum([brief.distinct[name] for name in fullest])
    kept = set(fullest[: np.searchsorted(sizes, _MOST_LABELS, "right")])
    return [name for name in usable if name in kept]


def _all_shares(brief: Brief, numbers: Sequence[str], labels: Sequence[str]) -> _SharedVariance:
    """Numbers count by their ranks, so that no stray value makes a link."""
    weights = brief.weights
    ranks = np.array([brief.sample[n].ranks - 0.5 for n in numbers]).reshape(-1, len(weights)).T
    if brief.structure.shape == "panel" and brief.structure.n_times <= len(weights) / 5:
        ranks = demeaned(ranks, combined(*(brief.sample[n] for n in brief.structure.time)).codes)
    fewest = _FEWEST if weights.sum() > 10 * _FEWEST else 2
    codes = [brief.sample[name].codes + 1 for name in labels]
    common = [np.flatnonzero(np.bincount(each, weights)[1:] >= fewest) + 1 for each in codes]
    blocks = (levels[:, None] == each for levels, each in zip(common, codes, strict=True))
    members = np.vstack([np.empty((0, len(weights))), *blocks])
    owner = np.repeat(np.arange(len(codes)), list(map(len, common))).astype(int)
    r, n = correlations(ranks, weights)
    lines = _SharedVariance(r**2, np.ones(r.shape), n)
    means = _between_groups(ranks, members, owner, len(labels), weights)
    tables = _between_labels(members, owner, len(labels), weights)
    parts = zip(lines, means, tables, strict=True)
    return _SharedVariance(*(np.block([[a, b.T], [b, c]]) for a, b, c in parts))


def _between_groups(
    values: Floats, members: Floats, owner: Integers, width: int, weights: Floats
) -> _SharedVariance:
    """Eta squared, for each column of labels (down) and number (across)."""
    owns = np.eye(width)[owner].T
    counted = np.isfinite(values) * weights[:, None]
    values = np.nan_to_num(values)
    sums = members @ np.hstack([counted, counted * values, counted * values**2])
    weight, total, squares = np.split(sums, 3, axis=1)
    n = owns @ weight
    level = (owns @ total) ** 2 / n
    spread = owns @ squares - level
    share = (owns @ np.nan_to_num(total**2 / weight) - level) / spread
    return _SharedVariance(np.where(spread > 1e-12 * n, share, 0), owns @ (weight > 0) - 1, n)


def _between_labels(
    members: Floats, owner: Integers, width: int, weights: Floats
) -> _SharedVariance:
    """Cramér's V squared, with the df and cases that give a chi-squared test's p.

    Pearson's statistic is too easily moved by rare labels and the likelihood ratio by thin
    tables, so the smaller of the two is judged.
    """
    from scipy.special import xlogy

    owns = np.eye(width)[owner]
    scaled = members * np.sqrt(weights)
    joint = scaled @ scaled.T
    margins = joint @ owns  # Each label's weight, among the rows that have each column.
    n = owns.T @ margins
    sides = owns.T @ (margins > 0) - 1
    expected = margins[:, owner] * margins[:, owner].T / n[np.ix_(owner, owner)]
    ratios = np.where(joint > 0, joint / expected, 0)
    pearson = owns.T @ (joint * ratios) @ owns - n
    likelihood = 2 * owns.T @ xlogy(joint, ratios) @ owns
    shorter = np.minimum(sides, sides.T)
    df = np.where(shorter > 0, sides * sides.T, 0)
    return _SharedVariance(np.minimum(pearson, likelihood) / (shorter * n), df, shorter * n)


def _judged(shares: _SharedVariance, design_effect: Floats, size: float) -> tuple[Floats, Floats]:
    share = np.clip(np.nan_to_num(shares.share), 0, 1 - 1e-12)
    n = shares.n / design_effect
    left = n - shares.df - 1
    is_testable = (shares.df > 0) & (left >= 2)
    df = np.where(is_testable, shares.df, 1)
    left = np.where(is_testable, left, 1)
    p_value = np.where(is_testable, f_p_value(share / (1 - share) * left / df, df, left), 1)
    adjusted = np.maximum(1 - (1 - share) * (shares.n - 1) / (shares.n - df - 1), 0)
    # A few rows cannot lead.
    coverage = np.minimum(3 * shares.n / size, 1)
    return np.where(is_testable, np.sqrt(adjusted * coverage), 0), p_value


def _design_effects(brief: Brief, names: Sequence[str]) -> Floats:
    """How many rows count as one: by Moulton's factor in clusters, and Bartlett's in a series."""
    if adjusted_basis(brief) == "changes":
        drift = np.array([_persistence(brief, name) for name in names])
        both = np.minimum(np.outer(drift, drift), 0.99)
        return np.asarray((1 + both) / (1 - both))
    cluster = brief.cluster or brief.structure.unit
    if cluster is None or brief.rows.counted:
        return np.ones(1)
    groups = brief.sample[cluster]
    alike = np.array([intraclass_correlation(brief.sample[n].ranks, groups.codes) for n in names])
    alike[[name == cluster for name in names]] = 0
    size = groups.sizes @ groups.sizes / max(groups.n, 1)
    return np.asarray(1 + (size - 1) * np.outer(alike, alike))


def _in_time_order(brief: Brief) -> tuple[Integers, Flags]:
    """The order of the consecutive rows, and which then follow a row of the same unit."""
    seen = brief.consecutive
    time = time_of(brief).codes
    unit = seen[brief.structure.unit].codes if brief.structure.unit else np.zeros(len(time))
    order = np.lexsort((time, unit))
    return order, np.diff(unit[order]) == 0


def _persistence(brief: Brief, name: str) -> float:
    return max(autocorrelation(brief.consecutive[name].values[_in_time_order(brief)[0]]), 0)


def adjusted_values(
    brief: Brief, names: Sequence[str], basis: Basis, *, ranked: bool = False
) -> Floats:
    """The consecutive rows as changes, or as departures from their unit's and time's means."""
    seen = [brief.consecutive[name] for name in names]
    values = np.column_stack([each.ranks if ranked else each.values for each in seen])
    if basis == "changes":
        order, follows = _in_time_order(brief)
        return np.asarray(np.diff(values[order], axis=0)[follows])
    unit = brief.consecutive[str(brief.structure.unit)]
    within = demeaned(values, unit.codes)
    if shares_times(brief):
        within = demeaned(demeaned(within, time_of(brief).codes), unit.codes)
    # What is left of a column that never changes within a unit is rounding.
    return np.where(np.abs(within) < 1e-9 * np.abs(values), 0, within)


def shares_times(brief: Brief) -> bool:
    """Whether enough units of a panel are seen at each time for it to have an effect of its own."""
    return brief.structure.shape == "panel" and brief.structure.n_times <= brief.rows.size / 5


def _adjusted(brief: Brief, names: Sequence[str], basis: Basis) -> tuple[Floats, Floats, Flags]:
    """Strengths and p-values on this basis, and the pairs that have them."""
    is_able = np.array([n in brief.numbers or brief.sample[n].n_levels == 2 for n in names])
    if basis == "within":
        is_able &= [not is_trait(brief, name) for name in names]
    else:
        is_able &= np.isin(names, brief.numbers)
    values = adjusted_values(brief, names, basis)
    # Far values are drawn in, as ranks would do.
    limits = np.nan_to_num(
        [np.sort(np.abs(v))[int(0.98 * np.isfinite(v).sum()) - 1] for v in values.T]
    )
    limits = np.where(limits > 0, limits, np.inf)
    r, n = correlations(np.clip(values, -limits, limits))
    # A unit's departures persist, so they are worth fewer than their number.
    worth = np.array([2.0 if basis == "within" else 1.0])
    strength, p_value = _judged(_SharedVariance(r**2, np.ones(r.shape), n), worth, len(values))
    return strength, p_value, np.outer(is_able, is_able)
