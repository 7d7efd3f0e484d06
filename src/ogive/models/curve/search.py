"""Evaluates a curve's triangles: from rows held in memory, or with a pass for every step."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.modelling.formula import Variable, inputs_of
from ogive.models.curve.function import CurveFunction
from ogive.stats.levenberg_marquardt import QRAccumulator
from ogive.summaries.kernel import Codes, Flags, Floats

_BLOCK = 2**16  # With fewer rows, threads wait for each other between NumPy's calls.
_TASK = 2**18


@dataclass(frozen=True)
class Problem:
    function: CurveFunction
    response: Variable

    @property
    def columns(self) -> list[str]:
        return inputs_of([*self.function.data, self.response])

    def objective(self, rows: Rows) -> Callable[[Floats, Flags], QRAccumulator]:
        """What gives the wanted groups' triangles, at each group's parameter values."""
        if rows.fits(self.columns):
            return _GroupedRows(self, rows.hold(self.columns, "Fitting a curve")).triangles
        return lambda *at: rows.fold(partial(self._of_batch, *at), self.columns)

    def _of_batch(self, values: Floats, wanted: Flags, batch: Batch) -> QRAccumulator:
        return _GroupedRows(self, batch).triangles(values, wanted)


class _GroupedRows:
    """In group order: the curve's data, the response, and the roots of any weights."""

    def __init__(self, problem: Problem, batch: Batch) -> None:
        layout = batch.layout
        self.function = problem.function
        arrays = [*self.function.read(batch.frame), problem.response.values(batch.frame)]
        self.arrays = [layout.arrange(array) for array in arrays]
        self.arrays += [] if layout.weights is None else [np.sqrt(layout.weights)]
        self.sizes = layout.stops - layout.starts
        self.codes: Codes = np.arange(batch.n_groups, dtype=np.int32).repeat(self.sizes)

    def triangles(self, values: Floats, wanted: Flags) -> QRAccumulator:
        size = len(self.codes)
        if size > thresholds.CURVE_SUBSET_ROWS and self.sizes @ wanted < 0.8 * size:
            kept = wanted.repeat(self.sizes)  # A group that is done is never wanted again.
            self.arrays = [array[kept] for array in self.arrays]
            self.codes = self.codes[kept]
            self.sizes = self.sizes * wanted
        tasks = range(0, max(len(self.codes), 1), _TASK)
        return reduce(QRAccumulator.merge, in_parallel(partial(self._task, values), tasks))

    @np.errstate(all="ignore")
    def _task(self, values: Floats, first: int) -> QRAccumulator:
        n_groups, size = values.shape
        found = QRAccumulator(np.zeros((n_groups, size + 1, size + 1)))
        for start in range(first, min(first + _TASK, len(self.codes)), _BLOCK):
            codes = self.codes[start : start + _BLOCK]
            own = [array[start : start + _BLOCK] for array in self.arrays]
            y, *roots = own[len(self.function.data) :]
            at = values[codes[0]] if codes[0] == codes[-1] else values.T.take(codes, axis=1)
            block = self.function.evaluate(own, list(at), len(y))
            np.subtract(y, block[-1], out=block[-1])
            found.add(block * roots[0] if roots else block, codes)
        return found
