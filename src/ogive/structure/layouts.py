"""Finds tables that were laid out on purpose: experiments, tables of counts and matrices."""

import math
from collections.abc import Sequence

import numpy as np

from ogive.structure import vocabulary
from ogive.structure.glimpse import SeenColumn, combined
from ogive.structure.units import is_calendar

_MOST_LEVELS = 30
_MOST_FACTORS = 8
_LEAST_SURPRISE = 6.0  # Minus the logarithm of the chance of so even a spread.
_UNEVEN_COUNTS = 0.6  # A coefficient of variation that few measurements reach.


def find_counts(columns: Sequence[SeenColumn]) -> SeenColumn | None:
    """The column that counts the cases in each combination of the other columns' labels."""
    whole = [each for each in columns if each.is_whole and each.n == len(each)]
    whole = [each for each in whole if each.levels[0] >= 0 and each.n_levels > 2]
    named = [each for each in whole if each.is_named(vocabulary.COUNTS)]
    for counts in named or sorted(whole, key=lambda each: -each.n_levels)[:1]:
        labels = [each for each in columns if each is not counts]
        if counts.is_named(vocabulary.FREQUENCIES) and len(named) == 1:
            if labels and combined(*labels[:20]).n_levels >= 0.9 * len(counts):
                return counts
        elif _tabulates(labels, len(counts)) and (named or _looks_counted(counts, labels)):
            return counts
    return None


def _tabulates(labels: Sequence[SeenColumn], size: int) -> bool:
    if not 1 < len(labels) <= _MOST_FACTORS:
        return False
    for each in labels:
        is_amount = each.is_number and not each.is_whole
        is_time = is_calendar(each) and each.n_levels > 4
        if is_amount or is_time or each.n_levels > min(_MOST_LEVELS, size / 2):
            return False
    cells = math.prod(each.n_levels for each in labels)
    return combined(*labels).n_levels == size and cells <= 2 * size


def _looks_counted(counts: SeenColumn, labels: Sequence[SeenColumn]) -> bool:
    """An experiment with one run of each kind has the same form, and more even results."""
    if any(
        each.n_levels > 12 or each.is_named(vocabulary.BLOCKS | vocabulary.UNITS) for each in labels
    ):
        return False
    if any(each.is_number and each.levels[-1] > 2 * each.n_levels for each in labels):
        return False  # These are settings, and not codes.
    is_uneven = counts.values.std() >= _UNEVEN_COUNTS * counts.values.mean()
    return bool(is_uneven and counts.levels[0] < 100)


def find_factors(columns: Sequence[SeenColumn]) -> list[SeenColumn]:
    """The most columns that are crossed with each other, more evenly than chance allows."""
    few = [each for each in columns if each.n == len(each)]
    few = [each for each in few if not (is_calendar(each) and each.n_levels > 4)]
    few = [each for each in few if each.n_levels <= min(2 * _MOST_LEVELS, each.n / 2)]
    few = [each for each in few if each.sizes.max() <= 3 * each.sizes.min()][: 3 * _MOST_FACTORS]
    best: list[SeenColumn] = []
    for at, first in enumerate(few):
        factors = [first]
        for other in few[at + 1 :]:
            if all(_are_crossed(other, each) for each in factors):
                factors.append(other)
        if len(factors) > max(len(best), 1) and _is_planned(factors, len(few)):
            best = factors
    return best[:_MOST_FACTORS]


def _are_crossed(first: SeenColumn, second: SeenColumn) -> bool:
    """Whether every pair of levels occurs, in proportion but for a few lost runs."""
    expected = np.outer(first.sizes, second.sizes).ravel() / len(first)
    cells = np.bincount(first.codes * second.n_levels + second.codes, minlength=len(expected))
    df = (first.n_levels - 1) * (second.n_levels - 1)
    pearson = ((cells - expected) ** 2 / expected).sum()
    return bool(np.mean(cells > 0) >= 0.9 and pearson <= 0.12 * df)


def _is_planned(factors: Sequence[SeenColumn], n_candidates: int) -> bool:
    """By the lower tail of Pearson's statistic, for equal sizes and for each pair's cells."""
    from scipy.special import chdtr

    pearson = 0.0
    df = 0
    for at, first in enumerate(factors):
        if first.sizes.max() - first.sizes.min() <= 1:
            df += first.n_levels - 1
        for second in factors[:at]:
            expected = np.outer(first.sizes, second.sizes).ravel() / len(first)
            keys = first.codes * second.n_levels + second.codes
            cells = np.bincount(keys, minlength=len(expected))
            # Whole counts cannot come closer than rounding does.
            pearson += (((cells - expected) ** 2 + 1 / 24) / expected).sum()
            df += (first.n_levels - 1) * (second.n_levels - 1)
    is_exact = all(each.sizes.min() == each.sizes.max() for each in factors)
    chance = chdtr(df, pearson)
    n_sets = math.comb(n_candidates, len(factors))
    return bool(chance * n_sets < np.exp(-_LEAST_SURPRISE) or (is_exact and chance < 0.02))


def has_equal_groups(column: SeenColumn) -> bool:
    """Whether its few values were dealt out evenly, and so name groups or chosen settings."""
    is_few = 2 < column.n_levels <= min(12, column.n / 3)
    return is_few and bool(column.sizes.min() == column.sizes.max())


def is_symmetric(columns: Sequence[SeenColumn]) -> bool:
    """Whether its first numbers form a symmetric matrix, as correlations and distances do."""
    numbers = [each for each in columns if each.is_number]
    if not numbers or not 3 < (size := len(numbers[0])) <= len(numbers):
        return False
    matrix = np.column_stack([each.values for each in numbers[:size]])
    return bool(np.allclose(matrix, matrix.T, equal_nan=True))
