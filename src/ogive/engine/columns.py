"""Moments and exact order statistics of columns, by whichever route suits the groups.

Large groups are folded, and their order statistics sifted. Many small groups are partitioned and
each run sorted. Either way a reader sees the same summaries.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.engine.batch import Batch
from ogive.engine.rows import BATCH_ROWS, Rows
from ogive.engine.workers import in_parallel
from ogive.summaries.kernel import Floats
from ogive.summaries.moments import Moments
from ogive.summaries.ordered import Modes, Ordered
from ogive.summaries.runs import Layout, Runs
from ogive.summaries.sieve import Kept, Sifted, Spans, Wanted, spread_picks

LARGE_GROUP = 30_000
"""The average group size from which sifting beats sorting."""
_MANY_GROUPS = 4096
_WORTH_THREADS = 200_000


@dataclass(frozen=True)
class Needs:
    """What a reader will ask of each column."""

    moments: bool = False
    order: Wanted | None = None
    modes: bool = False
    centres: Mapping[str, Floats] | None = None
    """Summarise each value's distance from its group's centre instead of the value."""


@dataclass(frozen=True)
class Summaries:
    """One column's summaries over a range of groups. Those not asked for are None."""

    column: str
    rows: Floats
    weight: Floats
    infinite: int
    moments: Moments | None
    ordered: Ordered | None = None
    modes: Modes | None = None


Statistics = dict[str, NDArray[Any] | pl.Series]
"""Named arrays with an entry per group."""


def moments(rows: Rows, columns: Sequence[str]) -> list[Moments]:
    """Each column's moments, per group."""
    names = list(columns)
    return rows.fold(lambda batch: [Moments.of(batch.runs(name)) for name in names], names)


def quantiles(
    rows: Rows, columns: Sequence[str], shares: Sequence[float], method: str | None = None
) -> list[Floats]:
    """Each column's exact quantiles: a row per group and a column per share."""

    def read(summaries: Summaries) -> Statistics:
        assert summaries.ordered is not None
        return {"quantiles": summaries.ordered.quantiles(shares, method)}

    found = summarise(rows, columns, Needs(order=Wanted(tuple(shares))), read)
    return [np.asarray(statistics["quantiles"]) for statistics in found]


def summarise(
    rows: Rows, columns: Sequence[str], needs: Needs, read: Callable[[Summaries], Statistics]
) -> list[Statistics]:
    """What `read` makes of each column's summaries, in the fewest passes."""
    columns, n_groups = list(columns), len(rows.groups)
    small_groups = rows.size < LARGE_GROUP * n_groups
    if needs.modes or n_groups > _MANY_GROUPS or n_groups == 0 or (needs.order and small_groups):
        return _sort(rows, columns, needs, read)
    return _sift(rows, columns, needs, read)


def _values(batch: Batch, column: str, centres: Mapping[str, Floats] | None) -> Floats:
    values = batch.values(column)
    return values if centres is None else np.abs(values - centres[column][batch.codes])


def _sort(
    rows: Rows, columns: list[str], needs: Needs, read: Callable[[Summaries], Statistics]
) -> list[Statistics]:
    batch = rows.hold(columns, "Sorting each group")
    sorts = bool(needs.order or needs.modes)
    codes = batch.groups.codes(batch.frame) if batch.n_groups != 1 else None
    layout = Layout.of(len(batch), codes, batch.n_groups, batch.weights, padded=sorts)
    del codes

    def summarise_column(column: str) -> Statistics:
        runs = layout.runs(_values(batch, column, needs.centres))
        found = Moments.of(runs) if needs.moments or not sorts else None
        if found and not sorts:
            return read(Summaries(column, found.rows, found.weight, found.infinite, found))
        ordered = Ordered.of(runs, layout, rows.weighted)
        size = (ordered.stops - ordered.starts).astype(np.float64)
        modes = ordered.modes() if needs.modes else None
        return read(
            Summaries(column, size, ordered.weight, ordered.infinite, found, ordered, modes)
        )

    worthwhile = len(batch) * len(columns) > _WORTH_THREADS
    return list(in_parallel(summarise_column, columns, worthwhile=worthwhile))


@dataclass(frozen=True)
class _Plan:
    """The next pass over one column."""

    spans: Spans
    stride: int = 1


def _sift(
    rows: Rows, columns: list[str], needs: Needs, read: Callable[[Summaries], Statistics]
) -> list[Statistics]:
    wanted = needs.order
    batch_rows = BATCH_ROWS * (4 if len(rows.groups) == 1 else 1)
    if wanted is None:
        found = rows.fold(
            partial(_pass, dict.fromkeys(columns), needs), columns, batch_rows=batch_rows
        )
        return [
            read(Summaries(name, m.rows, m.weight, m.infinite, m)) for name, (m, _) in found.items()
        ]

    # This stride balances sorting the sample against sorting what its brackets keep.
    stride = max(2, round((rows.size / len(rows.groups)) ** (1 / 3) / 2.5))
    samples = rows.fold(
        partial(_sample, columns, needs, stride), columns, batch_rows=4 * BATCH_ROWS
    )
    first = _Plan(Spans.none(len(rows.groups)), stride)
    plans = dict.fromkeys(columns, first)
    all_moments: dict[str, Moments | None] = {}
    results: dict[str, Statistics] = {}

    def advance(column: str) -> _Plan | Statistics:
        plan = plans[column]
        sketch = samples.pop(column).sketch(plan.spans, plan.stride, rows.weighted)
        if not sketch.settles(wanted):
            return _Plan(sketch.narrowed(wanted)[0])
        ordered = sketch.ordered
        size = sketch.rows.astype(np.float64)
        return read(
            Summaries(column, size, ordered.weight, ordered.infinite, all_moments[column], ordered)
        )

    while True:
        outcomes = dict(zip(plans, in_parallel(advance, list(plans)), strict=True))
        results |= {
            name: outcome for name, outcome in outcomes.items() if isinstance(outcome, dict)
        }
        plans = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, _Plan)}
        if not plans:
            return [results[column] for column in columns]
        this_pass = replace(needs, moments=needs.moments and not all_moments)
        found = rows.fold(partial(_pass, plans, this_pass), list(plans), batch_rows=batch_rows)
        all_moments = all_moments or {name: pair[0] for name, pair in found.items()}
        samples = {name: found.pop(name)[1] for name in plans}


def _sample(columns: list[str], needs: Needs, stride: int, batch: Batch) -> dict[str, Sifted]:
    picks = spread_picks(len(batch), stride, batch.start)
    sample = Batch(batch.frame[picks], batch.groups, batch.weight_column)
    codes = sample.codes if batch.n_groups > 1 else None
    return {
        name: Sifted.sampled(
            Kept(_values(sample, name, needs.centres), sample.weights, codes), batch.n_groups
        )
        for name in columns
    }


def _pass(plans: Mapping[str, _Plan | None], needs: Needs, batch: Batch) -> dict[str, Any]:
    def summarise_runs(runs: Runs, plan: _Plan | None) -> tuple[Moments | None, Sifted | None]:
        if plan is None or needs.order is None:
            return Moments.of(runs), None
        found = Moments.of(runs) if needs.moments else None
        return found, Sifted.of(runs, plan.spans, needs.order.means, plan.stride, batch.start)

    return {
        name: summarise_runs(batch.layout.runs(_values(batch, name, needs.centres)), plan)
        for name, plan in plans.items()
    }
