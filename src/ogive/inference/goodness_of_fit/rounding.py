"""How finely a column was recorded, which tests of its shape must allow for."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ogive.engine.rows import Rows
from ogive.findings import Finding
from ogive.formatting import format_number
from ogive.inference.sample import GroupMoments
from ogive.stats.bin_edges import recording_step
from ogive.summaries.ecdf import SortedChunk
from ogive.summaries.kernel import Floats

_GRID_SAMPLE = 5000


class RecordingGrid(NamedTuple):
    """The values that a column was rounded to: `origin` plus whole steps. A step of 0 is none."""

    origin: float = 0.0
    step: float = 0.0
    tied: bool = False


def find_grid(rows: Rows, column: str, chunks: Iterable[SortedChunk]) -> RecordingGrid:
    """How finely a column with ties was recorded, judged from a sample."""
    whole = isinstance(chunks, list) and not rows.by and not rows.counted
    if whole and not _has_ties(next(iter(chunks)).ordered.values):
        return RecordingGrid()  # No sample could show any.
    batch = rows.grouped(None).sample([column], _GRID_SAMPLE)
    values = batch.values(column)
    finite = np.isfinite(values)
    rising = np.sort(values[finite])
    repeated = rows.counted and batch.weights is not None and (batch.weights[finite] > 1).any()
    if not (repeated or _has_ties(rising)):
        return RecordingGrid()
    if len(distinct := np.unique(rising)) < 2:
        return RecordingGrid()
    if len(distinct) == 2:
        # Any two values lie on a grid, and nearly any distribution rounds to them.
        return RecordingGrid(tied=True)
    return RecordingGrid(
        float(distinct[0]), recording_step(distinct) or _common_gap(distinct), True
    )


def _has_ties(rising: Floats) -> bool:
    return bool(np.count_nonzero(rising[1:] == rising[:-1]))


@np.errstate(all="ignore")
def _common_gap(distinct: Floats) -> float:
    """A step that is not decimal, as in rounded values that were then rescaled."""
    gaps = np.diff(distinct)
    multiples = gaps / gaps.min()
    whole = np.rint(multiples)
    even = multiples.max() < 1e6 and np.abs(multiples - whole).max() < 1e-3
    return float(gaps.sum() / whole.sum()) if even else 0.0


@np.errstate(all="ignore")
def crowding(chunk: SortedChunk, sample: GroupMoments, grid: RecordingGrid) -> float:
    """The largest tie that no grid explains, beyond one value, in units of the square root of n."""
    if grid.step or not grid.tied:
        return 0.0
    found = chunk.distinct()
    size = sample.size[found.codes]
    tied = found.weights / sample.moments.weight[found.codes] * size - 1
    return float(np.nanmax(tied / np.sqrt(size), initial=0))


def ties(column: str, grid: RecordingGrid, rounded: Any, commonest: float) -> Iterator[Finding]:
    """`commonest` is the greatest `crowding` of any chunk."""
    if rounded:
        message = (
            f"'{column}' is recorded in steps of {format_number(grid.step)}, coarse enough to "
            "mislead a test for unrounded values, so p is simulated from rounded samples."
        )
        yield Finding("rounded", "note", message, (column,))
    elif commonest > 0.5:
        message = (
            f"Many values of '{column}' are tied, with no sign of an even grid. If rounding caused "
            "that, p is too small: test the values as they were recorded."
        )
        yield Finding("ties", "warning", message, (column,))
