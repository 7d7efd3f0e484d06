"""Lays out one group's fit and marks as tidy frames."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ogive.models.discriminant.canonical import Canonical
from ogive.models.discriminant.fisher import Fisher
from ogive.models.discriminant.fit import Fit
from ogive.models.discriminant.validation import TRAINED, VALIDATED, Marks
from ogive.results.result import tidy
from ogive.summaries.kernel import Codes, Floats
from ogive.table.columns import unnamed
from ogive.table.names import unused


@dataclass(frozen=True)
class Outcome:
    """One group. `labels` has every class of any group, and `members` this group's positions."""

    fit: Fit
    marks: Marks
    labels: pl.Series
    members: Codes
    feature_names: list[str]
    whole: bool
    """Whether weights are numbers of rows."""

    @cached_property
    def canonical(self) -> Canonical:
        return Canonical.of(self.fit)

    @cached_property
    def _own(self) -> pl.Series:
        return unnamed(self.labels).gather(self.members)

    @cached_property
    def names(self) -> list[str]:
        return list(map(str, self._own))

    def _counts(self, weights: Floats) -> Any:
        return np.rint(weights).astype(np.int64) if self.whole else weights

    def _pair_labels(self) -> dict[str, Any]:
        first, second = np.triu_indices(len(self.members), 1)
        return {"first": self._own.gather(first), "second": self._own.gather(second)}

    def coefficients(self) -> pl.DataFrame:
        constants, weights = self.fit.coefficients()
        own: dict[str, Any] = {"class": self._own, "constant": constants}
        if not isinstance(self.fit, Fisher):
            return tidy(_beside(own, self.feature_names, weights))
        pairs = self.fit.pairs.values()
        criteria = [np.nan if each.pooled.separating.any() else each.criterion for each in pairs]
        own = self._pair_labels() | {"constant": constants}
        columns = _beside(own, self.feature_names, weights)
        return tidy(columns | {unused("criterion", columns): criteria})

    def confusion(self, kind: int) -> pl.DataFrame:
        counts = np.zeros((len(self.members), len(self.labels)))
        counts[:, self.members] = self.marks.confusion[kind]
        return tidy(
            _beside({"class": self._own}, list(map(str, self.labels)), self._counts(counts))
        )

    def recall(self, kind: int) -> Floats:
        """The share of each class that is classified rightly."""
        counts = self.marks.confusion[kind]
        with np.errstate(invalid="ignore"):
            return np.diag(counts) / counts.sum(axis=1)

    def classes(self) -> pl.DataFrame:
        n = np.rint(self.fit.classes.n).astype(np.int64)
        shares = {"share": self.fit.classes.shares, "accuracy": self.recall(TRAINED)}
        return tidy(
            {"class": self._own, "n": n, **shares, "validated_accuracy": self.recall(VALIDATED)}
        )

    def axes(self) -> pl.DataFrame:
        canonical = self.canonical
        own = {"axis": np.arange(len(canonical.axes)) + 1, **canonical.statistics()}
        axes = np.where(self.fit.pooled.dropped, np.nan, canonical.axes)
        return tidy(_beside(own, self.feature_names, axes))

    def centroids(self) -> pl.DataFrame:
        centroids = self.canonical.centroids
        names = [f"axis_{at + 1}" for at in range(centroids.shape[1])]
        return tidy(_beside({"class": self._own}, names, centroids))

    @np.errstate(all="ignore")
    def features(self) -> pl.DataFrame:
        classes = self.fit.classes
        between, within = np.diag(classes.between), np.diag(classes.within)
        f = np.where(within > 0, between / within * classes.degrees / (len(classes) - 1), np.nan)
        table = tidy(
            {"column": self.feature_names, "separability": between / (between + within), "f": f}
        )
        rank = pl.col("separability").round(12)
        return table.sort(rank, descending=True, nulls_last=True, maintain_order=True)

    def pairs(self) -> pl.DataFrame:
        first, second = np.triu_indices(len(self.members), 1)
        gaps = self.canonical.centroids[first] - self.canonical.centroids[second]
        distance = np.linalg.norm(gaps, axis=1)
        # Along an axis with no scatter, classes either coincide or are endlessly far apart.
        endless = np.abs(gaps[:, np.isinf(self.canonical.eigenvalues)]).max(axis=1, initial=0) > 100
        columns = self._pair_labels() | {"distance": np.where(endless, np.nan, distance)}
        if isinstance(self.fit, Fisher):
            wins = self.marks.wins
            losses = self.marks.confusion[:2].sum(axis=2, keepdims=True) - wins
            counts = {
                "first_as_first": wins[TRAINED, first, second],
                "first_as_second": losses[TRAINED, first, second],
                "second_as_first": losses[TRAINED, second, first],
                "second_as_second": wins[TRAINED, second, first],
                "validated_errors": (losses + losses.swapaxes(1, 2))[VALIDATED, first, second],
            }
            columns |= {name: self._counts(each.clip(0)) for name, each in counts.items()}
        return tidy(columns)

    def misclassified(self) -> pl.DataFrame:
        number, *verdicts = self.marks.mistakes.T
        labels = [self._own.gather(pl.Series(codes).replace(-1, None)) for codes in verdicts]
        columns = dict(zip(("class", "predicted", "validated"), labels, strict=True))
        return pl.DataFrame({"row": number + 1, **columns}).unique(maintain_order=True)


def _beside(own: dict[str, Any], names: list[str], matrix: Floats) -> dict[str, Any]:
    """Our columns, then a column of the matrix under each of the user's names."""
    columns, taken = dict(own), {*own, *names}
    for name, column in zip(names, matrix.T, strict=True):
        columns[unused(name, taken) if name in own else name] = column
    return columns
