"""Fits a curve to each group: from its rows held in memory, or with a pass for every step."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.models.curve import CurveFunction
from ogive.models.formula import Variable, inputs_of
from ogive.summaries.descent import Triangle
from ogive.summaries.kernel import Floats

_BLOCK = 8192  # Its temporary arrays stay in the cache.
_TASK = 2**17


@dataclass(frozen=True)
class Problem:
    function: CurveFunction
    response: Variable

    @property
    def columns(self) -> list[str]:
        return inputs_of([*self.function.data, self.response])

    def arrays(self, batch: Batch) -> list[Floats]:
        """The curve's data, the response, and the roots of any weights."""
        roots = [] if batch.weights is None else [np.sqrt(batch.weights)]
        return [*self.function.read(batch.frame), self.response.values(batch.frame), *roots]

    @np.errstate(all="ignore")
    def triangle(self, values: Floats, arrays: Sequence[Floats]) -> Triangle:
        def of_block(start: int) -> Triangle:
            own = [array[start : start + _BLOCK] for array in arrays]
            y, *roots = own[len(self.function.data) :]
            block = self.function.evaluate(own, list(values), len(y))
            np.subtract(y, block[-1], out=block[-1])
            return Triangle.of(block * roots[0] if roots else block)

        return reduce(Triangle.merge, map(of_block, range(0, max(len(arrays[0]), 1), _BLOCK)))

    def objectives(self, rows: Rows) -> Iterator[Callable[[Floats], Triangle]]:
        """For each group, what gives the triangle at any parameter values."""
        if not rows.fits(self.columns):
            for group in range(len(rows.groups)):
                alone = rows.only_groups(np.arange(len(rows.groups)) == group) if rows.by else rows
                yield partial(self._in_a_pass, alone)
            return
        batch = rows.hold(self.columns, "Fitting a curve")
        layout = batch.layout
        arrays = [layout.arrange(array) for array in self.arrays(batch)]
        for start, stop in zip(layout.starts, layout.stops, strict=True):
            cuts = range(start, stop, _TASK)
            yield partial(
                self._held, [[a[at : min(at + _TASK, stop)] for a in arrays] for at in cuts]
            )

    def _held(self, tasks: list[list[Floats]], values: Floats) -> Triangle:
        return reduce(Triangle.merge, in_parallel(partial(self.triangle, values), tasks))

    def _in_a_pass(self, rows: Rows, values: Floats) -> Triangle:
        return rows.fold(partial(self._of_batch, values), self.columns)

    def _of_batch(self, values: Floats, batch: Batch) -> Triangle:
        return self.triangle(values, self.arrays(batch))
