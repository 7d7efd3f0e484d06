"""Measures the new rows, as they will be written, against the real ones."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.results.result import tidy
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.synthesis.fields import Fields
from ogive.synthesis.goal import Sums, diagonal
from ogive.synthesis.patterns import Pattern, Study


class Measures(NamedTuple):
    """A mergeable summary of one group's new rows."""

    sums: Sums
    below: list[Integers]
    out_of_range: Integers
    levels: list[Integers]

    @classmethod
    def of(cls, pattern: Pattern, fields: Fields, values: Floats, codes: Codes) -> Self:
        ordered = np.sort(values)
        standard = pattern.standardised(values)
        present = None
        if np.isnan(ordered[:, -1]).any():
            present = ~np.isnan(values)
            standard[~present] = 0
        low, high = pattern.ends[:, :, None]
        labels = zip(codes, fields.labels, strict=True)
        margins = zip(pattern.varied, pattern.margins, strict=True)
        return cls(
            Sums.of(standard, present),
            [margin.counts_below(ordered[at]) for at, margin in margins],
            ((values < low) | (values > high)).sum(axis=1),
            [np.bincount(row, minlength=len(levels)) for row, levels in labels],
        )


@dataclass(frozen=True)
class Fidelity:
    """Arrays have a row for each of the `groups` that has new rows, and a column per number."""

    study: Study
    measures: dict[int, Measures]
    groups: list[int]
    present: Floats
    out_of_range: Integers
    errors: dict[str, Floats]
    """A constant is always matched, and has no correlations."""

    @classmethod
    def of(cls, study: Study, measures: dict[int, Measures]) -> Self:
        groups = list(measures)
        found = measures.values()
        sums = Sums(*map(np.array, zip(*(each.sums for each in found), strict=True)))
        (mean, variance, correlation) = sums.moments(1)
        n = diagonal(sums.n)
        # A column that came out constant has lost all of its correlations.
        gaps = np.abs(correlation - study.correlation[groups])
        gaps[(sums.n <= 2) | np.eye(n.shape[1], dtype=bool)] = np.nan
        ks = np.where(n > 0, 0.0, np.nan)
        for row, group in enumerate(groups):
            pattern = study.patterns[group]
            own = measures[group].below
            for at, margin, counts in zip(pattern.varied, pattern.margins, own, strict=True):
                if n[row, at]:
                    ks[row, at] = margin.distance(counts, n[row, at])
        sd_error = np.where(n > 1, np.abs(np.sqrt(variance) - 1), np.nan)
        errors = {
            "mean_error": np.where(n > 0, np.abs(mean), np.nan),
            "sd_error": np.where(study.sd[groups] > 0, sd_error, 0 * ks),
            "max_correlation_error": np.fmax.reduce(gaps, axis=2, initial=np.nan),
            "ks": ks,
        }
        outside = np.array([each.out_of_range for each in found])
        return cls(study, measures, groups, n, outside, errors)

    def numbers(self) -> pl.DataFrame:
        """A row per group and number column."""
        figures = self.errors | {"out_of_range": self.out_of_range}
        names = [number.name for number in self.study.fields.numbers]
        return self._table(names, {name: each.ravel() for name, each in figures.items()})

    def labels(self) -> pl.DataFrame:
        """A row per group and label column, with the largest error in any level's share."""
        patterns = self.study.patterns
        errors = [
            np.abs(counts / counts.sum() - shares / shares.sum()).max()
            for group, each in self.measures.items()
            for counts, shares in zip(each.levels, patterns[group].network.shares, strict=False)
        ]
        names = [levels.labels.columns[0] for levels in self.study.fields.labels]
        return self._table(names, {"max_share_error": np.array(errors)})

    def _table(self, names: list[str], figures: dict[str, Any]) -> pl.DataFrame:
        table = tidy({"column": pl.Series(names * len(self.groups), dtype=pl.String), **figures})
        return self.study.sample.groups.attach(table, np.repeat(self.groups, len(names)))
