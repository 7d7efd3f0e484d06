"""Measures the new rows, as they will be written, against the real ones."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.results.result import tidy
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.synthesis.fields import Fields
from ogive.synthesis.patterns import Pattern
from ogive.synthesis.sums import Sums

ERRORS = ("mean_error", "sd_error", "max_correlation_error", "ks")


class Measures(NamedTuple):
    """A mergeable summary of one group's new rows."""

    sums: Sums
    below: list[Floats]
    present: Integers
    out_of_range: Integers
    levels: list[Integers]

    @classmethod
    def of(cls, pattern: Pattern, fields: Fields, values: Floats, codes: Codes) -> Self:
        margins = zip(pattern.varied, pattern.margins, strict=True)
        outside = (values < pattern.range.low[:, None]) | (values > pattern.range.high[:, None])
        labels = zip(codes, fields.labels, strict=True)
        return cls(
            Sums.of(pattern.standardised(values)),
            [margin.counts_below(values[at]) for at, margin in margins],
            values.shape[1] - np.count_nonzero(np.isnan(values), axis=1),
            np.count_nonzero(outside, axis=1),
            [np.bincount(row, minlength=len(levels)) for row, levels in labels],
        )

    def errors(self, pattern: Pattern) -> dict[str, Floats]:
        """Each number's errors. A constant is always matched, and has no correlations."""
        errors = {name: np.where(self.present > 0, 0.0, np.nan) for name in ERRORS}
        errors["max_correlation_error"][:] = np.nan
        # A column that came out constant has lost all of its correlations.
        reached = np.where(self.sums.n() > 2, np.nan_to_num(self.sums.correlation), np.nan)
        gaps = np.abs(reached - pattern.correlation)
        np.fill_diagonal(gaps, np.nan)
        counts = zip(pattern.margins, self.below, self.present[pattern.varied], strict=True)
        found = (
            np.abs(self.sums.mean),
            np.abs(np.sqrt(self.sums.variance()) - 1),
            np.fmax.reduce(gaps, axis=1, initial=np.nan),
            [margin.distance(below, n) if n else np.nan for margin, below, n in counts],
        )
        for name, error in zip(ERRORS, found, strict=True):
            errors[name][pattern.varied] = error
        return errors


def number_table(
    groups: Levels, fields: Fields, patterns: list[Pattern], measures: dict[int, Measures]
) -> pl.DataFrame:
    """A row per group and number column."""
    names = [number.name for number in fields.numbers]
    errors = [each.errors(patterns[group]) for group, each in measures.items()]
    columns: dict[str, Any] = {"column": pl.Series(names * len(measures), dtype=pl.String)}
    columns |= {name: np.concatenate([each[name] for each in errors]) for name in ERRORS}
    columns["out_of_range"] = np.concatenate([each.out_of_range for each in measures.values()])
    return groups.attach(tidy(columns), np.repeat(list(measures), len(names)))


def label_table(
    groups: Levels, fields: Fields, patterns: list[Pattern], measures: dict[int, Measures]
) -> pl.DataFrame:
    """A row per group and label column, with the largest error in any level's share."""
    errors = [
        np.abs(counts / counts.sum() - shares / shares.sum()).max()
        for group, each in measures.items()
        for counts, shares in zip(each.levels, patterns[group].network.shares, strict=False)
    ]
    names = [levels.labels.columns[0] for levels in fields.labels]
    columns = {"column": names * len(measures), "max_share_error": errors}
    table = pl.DataFrame(columns, {"column": pl.String, "max_share_error": pl.Float64})
    return groups.attach(table, np.repeat(list(measures), len(names)))
