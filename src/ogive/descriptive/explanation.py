"""Looks for a recorded column of labels that tells which peak a value belongs to."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.summaries.kernel import Floats, Integers
from ogive.table.columns import pick

_SAMPLE = 10_000
_MOST_LABELS = 30
_LEAST_EXPLAINED = 0.5


@dataclass(frozen=True)
class Explanation:
    column: str
    explained: float
    """How well a label predicts a value's peak (Goodman and Kruskal's tau), beyond chance."""
    placed: float
    """The share of values that lie in their label's commonest peak."""


class Explainer:
    """Reads one sample of rows, and only when there are peaks to explain."""

    def __init__(self, rows: Rows, columns: list[str]) -> None:
        self._rows, self._columns = rows, columns

    @cached_property
    def candidates(self) -> list[str]:
        kinds = ("category", "boolean", "discrete")
        return [n for n in self._rows.unused_columns() if self._rows.table.kind(n) in kinds]

    @cached_property
    def _sample(self) -> Batch:
        return self._rows.sample([*self._columns, *self.candidates], _SAMPLE)

    @cached_property
    def _labels(self) -> dict[str, Integers]:
        """Each candidate's labels as codes. Having no label is a label."""
        ranks = pick(self._sample.frame, self.candidates).select(
            pl.all().rank("dense").fill_null(0)
        )
        codes = {each.name: each.to_numpy().astype(np.int64) for each in ranks.get_columns()}
        return {name: each for name, each in codes.items() if each.max(initial=0) <= _MOST_LABELS}

    def explain(self, column: str, group: int, cuts: Floats) -> Explanation | None:
        """The best explanation of a group's peaks, which `cuts` part, if any is good."""
        derived = self._rows.table.derived_from
        others = [
            name
            for name in self.candidates
            if column != name
            and column not in derived.get(name, ())
            and name not in derived.get(column, ())
        ]
        if not others:
            return None
        values = self._sample.values(column)
        weights = self._sample.weights
        kept = np.isfinite(values) & (self._sample.codes == group)
        peaks = np.searchsorted(cuts, values[kept])
        weights = np.ones(len(peaks)) if weights is None else weights[kept]
        if not len(peaks):
            return None
        n = weights.sum() if self._rows.counted else weights.sum() ** 2 / (weights**2).sum()
        found = [
            _judge(name, self._labels[name][kept], peaks, weights, n, len(others))
            for name in others
            if name in self._labels
        ]
        return max(filter(None, found), key=lambda e: round(e.explained, 9), default=None)


def _judge(
    column: str, labels: Integers, peaks: Integers, weights: Floats, n: float, tries: int
) -> Explanation | None:
    """Goodman and Kruskal's (1954) tau, tested as Light and Margolin (1971) do."""
    width = int(peaks.max()) + 1
    joint = np.bincount(labels * width + peaks, weights, (_MOST_LABELS + 1) * width)
    joint = joint.reshape(-1, width) / weights.sum()
    joint = joint[joint.any(axis=1)]
    doubt = 1 - (joint.sum(axis=0) ** 2).sum()
    if not 1 < len(joint) < n or doubt < 1e-9:
        return None
    tau = 1 - (1 - (joint**2 / joint.sum(axis=1, keepdims=True)).sum()) / doubt
    explained = 1 - (1 - tau) * (n - 1) / (n - len(joint))
    df = (len(joint) - 1) * (width - 1)
    # The square root of a chi-squared is nearly normal, with an SD of at most 0.71.
    chance = np.sqrt(df) - 0.71 * NormalDist().inv_cdf(0.005 / tries)
    if explained < _LEAST_EXPLAINED or (n - 1) * (width - 1) * tau < chance**2:
        return None
    return Explanation(column, float(explained), float(joint.max(axis=1).sum()))
