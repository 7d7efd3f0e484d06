"""Selects the order statistics of large groups, in passes: see `summaries/selection.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ogive import thresholds
from ogive.engine.batch import Batch
from ogive.engine.needs import Needs, Statistics, Summaries
from ogive.engine.rows import Rows
from ogive.engine.workers import in_parallel
from ogive.summaries.kernel import Floats
from ogive.summaries.moments import Moments
from ogive.summaries.selection import Kept, SelectionSummary, Spans, spread_picks
from ogive.table.columns import take_rows

LEAST_SAMPLE = 5000
"""Values per group from which each pass is sure to narrow the brackets well."""
_MOST_SAMPLING_PASSES = 25  # Never reached in practice; it makes the end certain.


@dataclass(frozen=True)
class _NextPass:
    """The next pass over one column."""

    spans: Spans
    stride: int = 1
    passes: int = 0


def affordable(rows: Rows, columns: list[str]) -> float:
    """How many values of each column may be kept: 10 bytes each, and more while being sorted."""
    per_value = 10 if rows.selection.weight is None else 18
    return rows.room / (per_value * len(columns) + 130)


def select(
    rows: Rows, columns: list[str], needs: Needs, read: Callable[[str, Summaries], Statistics]
) -> list[Statistics]:
    wanted = needs.order
    n_groups = len(rows.groups)
    batch_rows = thresholds.BATCH_ROWS * (4 if n_groups == 1 else 1)
    if wanted is None:
        work = partial(_pass, dict.fromkeys(columns), needs)
        found = rows.fold(work, columns, batch_rows=batch_rows)
        return [read(name, Summaries.of(moments)) for name, (moments, _) in found.items()]

    most = max(affordable(rows, columns), LEAST_SAMPLE * n_groups)
    # This stride balances sorting the sample against sorting what its brackets keep.
    stride = max(2, round((rows.size / n_groups) ** (1 / 3) / 2.5), int(np.ceil(rows.size / most)))
    selected = rows.fold(
        partial(_sample, columns, needs, stride), columns, batch_rows=4 * thresholds.BATCH_ROWS
    )
    plans = dict.fromkeys(columns, _NextPass(Spans.none(n_groups), stride))
    all_moments: dict[str, Moments | None] = {}
    results: dict[str, Statistics] = {}

    def advance(column: str) -> _NextPass | Statistics:
        plan = plans[column]
        partial_order = selected.pop(column).partial_order(plan.spans, plan.stride, rows.weighted)
        if partial_order.settles(wanted):
            return read(
                column, Summaries.of(all_moments[column], partial_order.ordered, partial_order.rows)
            )
        spans, shares = partial_order.narrowed(wanted)
        # After a miss the brackets take in a whole span, which may have to be sampled afresh.
        stride = int(np.ceil(shares @ rows.groups.rows / most))
        samples = stride > 1 and plan.passes < _MOST_SAMPLING_PASSES
        return _NextPass(spans, stride if samples else 1, plan.passes + 1)

    while True:
        outcomes = dict(zip(plans, in_parallel(advance, list(plans)), strict=True))
        results |= {name: found for name, found in outcomes.items() if isinstance(found, dict)}
        plans = {name: plan for name, plan in outcomes.items() if isinstance(plan, _NextPass)}
        if not plans:
            return [results[column] for column in columns]
        this_pass = replace(needs, moments=needs.moments and not all_moments)
        found = rows.fold(partial(_pass, plans, this_pass), list(plans), batch_rows=batch_rows)
        all_moments = all_moments or {name: pair[0] for name, pair in found.items()}
        selected = {name: found.pop(name)[1] for name in plans}


def _sample(
    columns: list[str], needs: Needs, stride: int, batch: Batch
) -> dict[str, SelectionSummary]:
    picks = spread_picks(len(batch), stride, batch.start)
    sample = Batch(take_rows(batch.frame, picks), batch.groups, batch.weight_column)
    codes = sample.codes if batch.n_groups > 1 else None
    kept = {name: Kept(needs.values(sample, name), sample.weights, codes) for name in columns}
    return {name: SelectionSummary.sampled(values, batch.n_groups) for name, values in kept.items()}


def _pass(plans: Mapping[str, _NextPass | None], needs: Needs, batch: Batch) -> dict[str, Any]:
    def summarise(
        values: Floats, plan: _NextPass | None
    ) -> tuple[Moments | None, SelectionSummary | None]:
        if plan is None or needs.order is None:
            return batch.moments(values), None
        runs = batch.layout.runs(values)
        found = Moments.of(runs) if needs.moments else None
        return found, SelectionSummary.of(
            runs, plan.spans, needs.order.means, plan.stride, batch.start
        )

    return {name: summarise(needs.values(batch, name), plan) for name, plan in plans.items()}
