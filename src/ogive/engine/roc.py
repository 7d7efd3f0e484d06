"""The area under the ROC curve, exactly, from scores that need not fit in memory."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_chunks
from ogive.summaries.kernel import Floats
from ogive.summaries.ordered import Ordered
from ogive.summaries.rank_sums import pairs_won

Scorer = Callable[[Batch], tuple[Floats, Floats]]
"""Each row's score, and its outcome: 1, 0, or a share of both."""


@np.errstate(all="ignore")
def area_under_roc(
    rows: Rows, scorer: Scorer, columns: Sequence[str], batch_rows: int, has_shares: bool
) -> Floats:
    """For each group, how often an event outscores a non-event, counting half of the ties.

    `has_shares` says whether any outcome lies between 0 and 1.
    """
    is_weighted = has_shares or rows.selection.weight is not None
    table = rows.map(partial(_scored, scorer, is_weighted), columns, batch_rows=batch_rows)
    scored = Rows.of(table, "cell", "weight" if is_weighted else None)
    cells = scored.groups.labels["cell"].to_numpy()
    pairs = np.flatnonzero((cells[:-1] % 2 == 0) & (np.diff(cells) == 1))
    wins = np.zeros(len(pairs))
    for chunk in sorted_chunks(scored, "score"):
        ordered = chunk.ordered
        for at, cell in enumerate(pairs.tolist()):
            wins[at] += chunk.before[cell] * ordered.weight[cell + 1]
            wins[at] += pairs_won(*_run(ordered, cell + 1), *_run(ordered, cell))
    areas = np.full(len(rows.groups), np.nan)
    areas[cells[pairs] // 2] = wins / scored.groups.weight[pairs] / scored.groups.weight[pairs + 1]
    return areas


def _scored(scorer: Scorer, is_weighted: bool, batch: Batch) -> pl.DataFrame:
    """A cell is twice the group, plus 1 for an event."""
    scores, outcomes = scorer(batch)
    if not is_weighted:
        return pl.DataFrame({"score": scores, "cell": 2 * batch.codes + (outcomes > 0)})
    weights = 1.0 if batch.weights is None else batch.weights
    parts = (
        pl.DataFrame(
            {"score": scores, "cell": 2 * batch.codes + is_event, "weight": shares * weights}
        )
        for is_event, shares in enumerate((1 - outcomes, outcomes))
    )
    return pl.concat(part.filter(pl.col("weight") > 0) for part in parts)


def _run(ordered: Ordered, code: int) -> tuple[Floats, Floats]:
    """A cell's values and their weights, which are empty if they are equal."""
    own = slice(ordered.starts[code], ordered.stops[code])
    return ordered.values[own], np.empty(0) if ordered.weights is None else ordered.weights[own]
