"""Moments and exact order statistics of columns, by whichever route suits the groups.

Large groups have their quantiles selected in passes. Small ones are put together and sorted,
through spill files where they do not fit. Either way a reader sees the same summaries.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ogive import thresholds
from ogive.engine import frequencies, selecting, sorting
from ogive.engine.batch import Batch, for_rows
from ogive.engine.needs import Needs, Reader, Statistics, Summaries
from ogive.engine.rows import Rows
from ogive.engine.sizing import batch_rows, copied, require_products
from ogive.summaries.comoments import CoMoments
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.moments import Moments
from ogive.summaries.runs import sum_by
from ogive.summaries.selection import QuantileRequest

__all__ = ["Needs", "Statistics", "Summaries"]

_MANY_GROUPS = 4096
_COMOMENT_BYTES = 100


def moments(rows: Rows, columns: Sequence[str]) -> list[Moments]:
    """Each column's moments, per group."""
    names = list(columns)
    return rows.fold(lambda batch: [batch.moments(batch.values(name)) for name in names], names)


def comoments(rows: Rows, columns: Sequence[str]) -> CoMoments:
    """The columns' means and centred cross-products, per group, over the rows that have all."""
    names = list(columns)

    def build(batch: Batch) -> CoMoments:
        values = [batch.values(name) for name in names]
        return CoMoments.by_code(values, batch.codes, batch.n_groups, batch.weights)

    require_products(rows, len(names), _COMOMENT_BYTES, "A covariance matrix")
    return rows.fold(build, names, batch_rows=batch_rows(rows, len(names), copied(rows, names)))


def quantiles(
    rows: Rows, columns: Sequence[str], shares: Sequence[float], method: str | None = None
) -> list[Floats]:
    """Each column's exact quantiles: a row per group and a column per share."""

    def read(summaries: Summaries) -> Statistics:
        assert summaries.ordered is not None
        return {"quantiles": summaries.ordered.quantiles(shares, method)}

    found = summarise(rows, columns, Needs(order=QuantileRequest(tuple(shares))), read)
    return [np.asarray(statistics["quantiles"]) for statistics in found]


def summarise(rows: Rows, columns: Sequence[str], needs: Needs, read: Reader) -> list[Statistics]:
    """What `read` makes of each column's summaries. It may be given the groups a few at a time."""
    columns = list(columns)
    n_groups = len(rows.groups)
    small_groups = rows.size < thresholds.LARGE_GROUP * max(n_groups, thresholds.SELECTION_GROUPS)
    sorts = needs.modes or n_groups > _MANY_GROUPS or bool(needs.order and small_groups)
    capacity = sorting.capacity(rows, columns)
    if not rows.size or (sorts and rows.size <= capacity and not rows.on_cluster):
        return sorting.sort_held(rows, columns, needs, read)
    if not sorts and (
        not needs.order or selecting.LEAST_SAMPLE * n_groups <= selecting.affordable(rows, columns)
    ):
        return _select(rows, columns, needs, read)

    # On a cluster, selecting from a large group also spares its rows the journey.
    large = rows.groups.rows > (
        min(capacity, thresholds.LARGE_GROUP) if rows.on_cluster and not sorts else capacity
    )
    if not large.any():
        return sorting.sort_spilled(rows, columns, needs, read)
    if large.all():
        return _select(rows, columns, needs, read)
    selected = _select(rows.only_groups(large), columns, _for_groups(needs, large), read)
    rest = sorting.sort_spilled(rows.only_groups(~large), columns, _for_groups(needs, ~large), read)
    order = np.argsort(np.argsort(~large, kind="stable"))
    return [
        {name: sorting.joined([first[name], second[name]])[order] for name in first}
        for first, second in zip(selected, rest, strict=True)
    ]


def _for_groups(needs: Needs, which: Flags) -> Needs:
    if needs.centres is None:
        return needs
    return replace(needs, centres={name: centres[which] for name, centres in needs.centres.items()})


def _select(rows: Rows, columns: list[str], needs: Needs, read: Reader) -> list[Statistics]:
    modes = {name: frequencies.modes(rows, name) for name in columns if needs.modes}

    def read_with_modes(column: str, found: Summaries) -> Statistics:
        asked = found.moments if needs.moments or not needs.modes else None
        return read(replace(found, moments=asked, modes=modes.get(column)))

    return selecting.select(rows, columns, needs, read_with_modes)


def effective_sizes(rows: Rows) -> Floats:
    """For each group of weighted rows, how many equal ones would be as informative (Kish, 1965)."""
    return 1 / rows.fold(partial(_squared_shares, rows.groups.weight), [])


def _squared_shares(totals: Floats, batch: Batch) -> Floats:
    assert batch.weights is not None
    return sum_by(batch.codes, (batch.weights / for_rows(totals, batch)) ** 2, len(totals))
