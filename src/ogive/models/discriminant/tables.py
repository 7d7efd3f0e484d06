"""Lays out each group's fit and predictions as tidy frames."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.levels import Levels
from ogive.models.discriminant.canonical import Canonical
from ogive.models.discriminant.fisher import Fisher
from ogive.models.discriminant.fit import DiscriminantFit
from ogive.models.discriminant.validation import MOST_LISTED, TRAINED, VALIDATED, ConfusionCounts
from ogive.results.result import tidy
from ogive.summaries.kernel import Codes, Floats
from ogive.table.names import unused

Columns = dict[str, Any]
"""Arrays. Those of int32 hold the positions of classes among the labels, or -1 for none."""


@dataclass(frozen=True)
class GroupFit:
    """One group. `labels` has every class of any group, and `members` this group's positions."""

    fit: DiscriminantFit
    tallies: ConfusionCounts
    labels: list[str]
    members: Codes
    feature_names: list[str]
    whole: bool
    """Whether weights are numbers of rows."""

    @cached_property
    def canonical(self) -> Canonical:
        return Canonical.of(self.fit)

    @cached_property
    def names(self) -> list[str]:
        return [self.labels[at] for at in self.members]

    def _counts(self, weights: Floats) -> Any:
        return np.rint(weights).astype(np.int64) if self.whole else weights

    def _pair_labels(self) -> Columns:
        first, second = np.triu_indices(len(self.members), 1)
        return {"first": self.members[first], "second": self.members[second]}

    def content(self) -> Columns:
        constants, weights = self.fit.coefficients()
        own: Columns = {"class": self.members, "constant": constants}
        if not isinstance(self.fit, Fisher):
            return _beside(own, self.feature_names, weights)
        pairs = self.fit.pairs.values()
        criteria = [np.nan if each.pooled.separating.any() else each.criterion for each in pairs]
        own = self._pair_labels() | {"constant": constants}
        columns = _beside(own, self.feature_names, weights)
        return columns | {unused("criterion", columns): np.array(criteria)}

    def confusion(self, kind: int = TRAINED) -> Columns:
        counts = np.zeros((len(self.members), len(self.labels)))
        counts[:, self.members] = self.tallies.confusion[kind]
        return _beside({"class": self.members}, self.labels, self._counts(counts))

    def validated_confusion(self) -> Columns:
        return self.confusion(VALIDATED)

    def recall(self, kind: int) -> Floats:
        """The share of each class that is classified rightly."""
        counts = self.tallies.confusion[kind]
        with np.errstate(invalid="ignore"):
            return np.diag(counts) / counts.sum(axis=1)

    def classes(self) -> Columns:
        n = np.rint(self.fit.classes.n).astype(np.int64)
        shares = {"share": self.fit.classes.shares, "accuracy": self.recall(TRAINED)}
        return {
            "class": self.members,
            "n": n,
            **shares,
            "validated_accuracy": self.recall(VALIDATED),
        }

    def axes(self) -> Columns:
        canonical = self.canonical
        own = {"axis": np.arange(len(canonical.axes)) + 1, **canonical.statistics()}
        axes = np.where(self.fit.pooled.dropped, np.nan, canonical.axes)
        return _beside(own, self.feature_names, axes)

    def centroids(self) -> Columns:
        centroids = self.canonical.centroids
        names = [f"axis_{at + 1}" for at in range(centroids.shape[1])]
        return _beside({"class": self.members}, names, centroids)

    @np.errstate(all="ignore")
    def features(self) -> Columns:
        classes = self.fit.classes
        between = np.diag(classes.between)
        within = np.diag(classes.within)
        f = np.where(within > 0, between / within * classes.df_within / (len(classes) - 1), np.nan)
        shares = between / (between + within)
        names = np.array(self.feature_names, object)
        order = np.argsort(-shares.round(12), kind="stable")
        return {"column": names[order], "separability": shares[order], "f": f[order]}

    def pairs(self) -> Columns:
        first, second = np.triu_indices(len(self.members), 1)
        gaps = self.canonical.centroids[first] - self.canonical.centroids[second]
        distance = np.linalg.norm(gaps, axis=1)
        # Along an axis with no scatter, classes either coincide or are endlessly far apart.
        endless = np.abs(gaps[:, np.isinf(self.canonical.eigenvalues)]).max(axis=1, initial=0) > 100
        columns = self._pair_labels() | {"distance": np.where(endless, np.nan, distance)}
        if isinstance(self.fit, Fisher):
            wins = self.tallies.wins
            losses = self.tallies.confusion[:2].sum(axis=2, keepdims=True) - wins
            counts = {
                "first_as_first": wins[TRAINED, first, second],
                "first_as_second": losses[TRAINED, first, second],
                "second_as_first": losses[TRAINED, second, first],
                "second_as_second": wins[TRAINED, second, first],
                "validated_errors": (losses + losses.swapaxes(1, 2))[VALIDATED, first, second],
            }
            columns |= {name: self._counts(each.clip(0)) for name, each in counts.items()}
        return columns

    def misclassified(self) -> Columns:
        number, *predicted = np.unique(self.tallies.mistakes, axis=0).T
        labels = (np.where(codes < 0, np.int32(-1), self.members[codes]) for codes in predicted)
        return {
            "row": number + 1,
            **dict(zip(("class", "predicted", "validated"), labels, strict=True)),
        }


def lay_out(
    groups: Levels, labels: pl.Series, group_fits: Mapping[int, GroupFit], name: str
) -> pl.DataFrame:
    """What the method of this name gives for every group, as one frame."""
    parts: list[Columns] = [getattr(group_fit, name)() for group_fit in group_fits.values()]
    heights = [len(next(iter(part.values()))) for part in parts]
    columns = parts[0]
    if len(parts) > 1:  # A group with fewer classes has fewer axes.
        pieces = list(zip(parts, heights, strict=True))
        columns = {
            key: np.concatenate(
                [part[key] if key in part else np.full(n, np.nan) for part, n in pieces]
            )
            for key in max(parts, key=len)
        }
    columns |= {
        key: _labelled(labels, each) for key, each in columns.items() if each.dtype == np.int32
    }
    frame = groups.attach(tidy(columns), np.repeat(list(group_fits), heights))
    if name == "misclassified":
        return frame.sort("row", maintain_order=True).head(MOST_LISTED)
    return frame


def _labelled(labels: pl.Series, codes: Codes) -> pl.Series:
    if (codes < 0).any():
        labels, codes = labels.alias("").extend_constant(None, 1), codes % (len(labels) + 1)
    return labels[pl.Series(codes.astype(np.uint32))]


def _beside(own: Columns, names: list[str], matrix: Floats) -> Columns:
    """Our columns, then a column of the matrix under each of the user's names."""
    columns = dict(own)
    taken = {*own, *names}
    for name, column in zip(names, matrix.T, strict=True):
        columns[unused(name, taken) if name in own else name] = column
    return columns
