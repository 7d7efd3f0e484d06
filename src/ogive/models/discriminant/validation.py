"""The second pass: classifies every row, as fitted and as held out, and counts the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.modelling.splits import Split
from ogive.models.discriminant.fit import DecisionRule, DiscriminantFit
from ogive.models.discriminant.gaussian import Gaussian
from ogive.models.discriminant.metric import runs_of
from ogive.models.discriminant.screening import screen
from ogive.summaries.comoments import group_order
from ogive.summaries.kernel import Codes, Flags, Floats, Integers

MOST_LISTED = 1000
TRAINED, VALIDATED, RIVAL = range(3)
_TILE_VALUES = 2**17


@dataclass(frozen=True)
class ConfusionCounts:
    """A mergeable summary of one group. The first axis of the counts is the kind of prediction."""

    confusion: Floats
    wins: Floats
    """For pairwise rules: the weight of class i that its pair with j gives to i."""
    low: Floats
    high: Floats
    mistakes: Integers
    """The first few: row number, class, and the trained and validated predictions (-1 for none)."""

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.confusion + other.confusion,
            self.wins + other.wins,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            np.concatenate([self.mistakes, other.mistakes])[:MOST_LISTED],
        )


@dataclass(frozen=True)
class Validator:
    """One group's fit. Its classes are the cells from `first` on."""

    first: int
    rows: int
    fit: DiscriminantFit
    folds: dict[int, DecisionRule] | None
    """For each tested part, the rule fitted on the others. None means leave-one-out."""
    rival: DecisionRule | None
    """A rule whose training predictions are counted for comparison."""

    @property
    def screens(self) -> bool:
        """Whether leaving one out of so many rows is worth loading compiled code for."""
        return self.folds is None and self.rows > thresholds.SCREENED_VALIDATION_ROWS


def count_predictions(
    validators: Sequence[Validator],
    features: list[str],
    split: Split | None,
    weighted: bool,
    batch: Batch,
) -> list[ConfusionCounts]:
    parts = None
    if split:
        batch, parts = split.spread(batch)
    columns = [batch.values(name) for name in features]
    cells = batch.codes
    numbers = batch.row_numbers
    weights = batch.weights
    starts = [0]
    stops = [len(batch)]
    if len(validators[0].fit.classes) < batch.n_groups:
        # Each group's rows are brought together, in their order. Cells with no model go last.
        owners = np.full(batch.n_groups, len(validators), np.int32)
        for at, validator in enumerate(validators):
            owners[validator.first : validator.first + len(validator.fit.classes)] = at
        order = group_order(owners := owners.take(cells), len(validators))
        stops = np.cumsum(np.bincount(owners, minlength=len(validators))).tolist()
        starts = [0, *stops]
        cells = cells[order]
        numbers = numbers[order]
        columns = [x.take(order) for x in columns]
        weights = None if weights is None else weights[order]
        parts = None if parts is None else parts[order]
    found = []
    for validator, own in zip(validators, map(slice, starts, stops), strict=False):
        scaled = None if weights is None else weights[own] * validator.fit.classes.unit
        scorer = _BatchScorer(
            validator,
            [column[own] for column in columns],
            cells[own] - np.int32(validator.first),
            scaled,
            scaled if weighted else None,
            None if parts is None else parts[own],
        )
        found.append(scorer.tallies(numbers[own]))
    return found


@dataclass(frozen=True)
class _BatchScorer:
    """One group's rows in one batch. `units` are the weights that leave with a row, if not 1."""

    validator: Validator
    columns: list[Floats]
    truth: Codes
    weights: Floats | None
    units: Floats | None
    parts: Codes | None

    def tallies(self, row_numbers: Integers) -> ConfusionCounts:
        count = len(self.validator.fit.classes)
        predicted = np.full((3, len(self.truth)), -1, np.int16)
        wins = np.zeros((2, count, count))
        low, high, doubtful = self._screen(predicted)
        rows = doubtful.nonzero()[0]
        rows = rows[group_order(self.truth[rows], count)]
        tile = self._tile
        for start in range(0, len(rows), tile):
            self._classify(rows[start : start + tile], predicted, wins)

        confusion = np.zeros((3, count, count))
        for kind in (TRAINED, VALIDATED, RIVAL)[: 2 + bool(self.validator.rival)]:
            cells = self.truth * (count + 1) + (predicted[kind] + 1)
            counts = np.bincount(cells, self.weights, count * (count + 1))
            confusion[kind] = counts.reshape(count, -1)[:, 1:]
        trained, validated = predicted[:2]
        wrong = (trained != self.truth) | ((validated != self.truth) & (validated >= 0))
        first = wrong.nonzero()[0][:MOST_LISTED]
        mistakes: list[Any] = [row_numbers[first], self.truth[first], *predicted[:2, first]]
        return ConfusionCounts(confusion, wins, low, high, np.array(mistakes).T)

    @property
    def _tile(self) -> int:
        return max(
            _TILE_VALUES // (len(self.columns) + len(self.validator.fit.rule.constants)), 256
        )

    def _units(self, rows: Integers) -> Floats:
        return np.ones(len(rows)) if self.units is None else self.units[rows]

    def _screen(self, predicted: NDArray[np.int16]) -> tuple[Floats, Floats, Flags]:
        """Find each feature's range, and settle the rows that leaving out cannot change."""
        fit = self.validator.fit
        size = len(self.truth)
        if isinstance(fit, Gaussian) and self.validator.screens and size:
            units = np.array([1, 1] if self.units is None else [0, self.units.max()], np.float64)
            (low, high), doubtful = screen(fit, self.columns, self.truth, units, predicted[TRAINED])
            predicted[VALIDATED] = predicted[TRAINED]
            return low, high, doubtful
        values = np.array(self.columns)
        low = values.min(axis=1, initial=np.inf)
        high = values.max(axis=1, initial=-np.inf)
        return low, high, np.ones(size, bool)

    def _classify(self, rows: Integers, predicted: NDArray[np.int16], wins: Floats) -> None:
        """The rows are in the order of their classes."""
        fit = self.validator.fit
        folds = self.validator.folds
        rival = self.validator.rival
        values = np.array([column.take(rows) for column in self.columns])

        def record(kind: int, classified: Integers, scores: Floats) -> None:
            predicted[kind, classified] = fit.rule.decide(scores)
            for own, run in runs_of(self.truth[classified]) if fit.rule.pairwise else ():
                weights = None if self.weights is None else self.weights[classified[run]]
                wins[kind, own] += fit.rule.wins(scores[:, run], own, weights)

        record(TRAINED, rows, fit.rule.scores(values))
        if folds is None or self.parts is None:
            record(VALIDATED, rows, fit.held_out(values, self.truth[rows], self._units(rows)))
        else:
            parts = self.parts[rows]
            for part in folds.keys() & set(np.unique(parts).tolist()):
                record(VALIDATED, rows[parts == part], folds[part].scores(values[:, parts == part]))
        if rival:
            predicted[RIVAL, rows] = rival.decide(rival.scores(values))
