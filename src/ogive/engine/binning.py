"""Chooses the bins of number columns, and counts the values in them."""

from collections.abc import Mapping
from functools import partial
from statistics import median

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.engine.batch import Batch, to_floats
from ogive.engine.columns import Statistics
from ogive.engine.gathering import Gathered
from ogive.engine.rows import Rows
from ogive.engine.statistics import Request, compute
from ogive.errors import LimitError
from ogive.stats import bin_edges as bin_edges
from ogive.summaries.bins import BinCounts
from ogive.summaries.kernel import Floats

_MOST_CELLS = 5_000_000


_MOST_UNIT_BARS = 101

_STEP_SAMPLE = 2000


def check_cells(n_groups: int, n_bins: int) -> None:
    if n_groups * n_bins > _MOST_CELLS:
        raise LimitError(
            f"{n_groups:,} groups of {n_bins:,} bins pass the limit of {_MOST_CELLS:,} cells. "
            "Use fewer groups or bins."
        )


def count_bins(rows: Rows, edges: Mapping[str, Floats]) -> dict[str, BinCounts]:
    """Count each column between its edges, per group, in one pass."""
    check_cells(len(rows.groups), max(map(len, edges.values())) - 1)
    stored = {name: _as_stored(rows, name, each) for name, each in edges.items()}
    return rows.fold(partial(_count, stored), list(edges), batch_rows=4 * thresholds.BATCH_ROWS)


def _count(edges: Mapping[str, Floats], batch: Batch) -> dict[str, BinCounts]:
    codes = batch.codes if batch.n_groups > 1 else None
    return {
        name: BinCounts.of(batch.values(name), each, codes, batch.n_groups, batch.weights)
        for name, each in edges.items()
    }


def _as_stored(rows: Rows, column: str, edges: Floats) -> Floats:
    """In single precision 0.7 is below the edge 0.7, unless the edge is rounded likewise."""
    if not isinstance(rows.table.schema[column], pl.Float32):
        return edges
    with np.errstate(over="ignore"):
        return edges.astype(np.float32).astype(np.float64)


def choose_edges(
    rows: Rows, each: Mapping[str, Statistics], bins: int | Floats | None, detail: float
) -> dict[str, Floats]:
    if isinstance(bins, np.ndarray):
        return dict.fromkeys(each, bins)
    samples = _spaced_values(rows, list(each)) if bins is None and each else {}
    edges = {}
    for name, found in each.items():
        low, high = float(np.fmin.reduce(found["min"])), float(np.fmax.reduce(found["max"]))
        if rows.table.schema[name] == pl.Float32:
            low, high = (float(str(np.float32(end))) for end in (low, high))
        if bins is not None:
            edges[name] = bin_edges.even_edges(low, high, bins)
            continue
        step = bin_edges.recording_step(np.append(samples[name], [low, high]))
        whole = low.is_integer() and step.is_integer() and step > 0
        if whole and high - low < _MOST_UNIT_BARS and rows.table.kind(name) != "continuous":
            edges[name] = bin_edges.centred_edges(low, high)
        else:
            # Shared bins should suit a typical group.
            sizes = np.asarray(found["n"], np.float64)
            n = float(sizes @ sizes / sizes.sum())
            iqr = 2 * median(np.asarray(found["q75"] / 2 - found["q25"] / 2)[sizes > 0].tolist())
            edges[name] = bin_edges.round_edges(low, high, n, min(iqr, 1.35 * detail), step)
    return edges


def _spaced_values(rows: Rows, columns: list[str]) -> dict[str, Floats]:
    """Values from evenly spaced rows: enough to see how finely each column was recorded."""
    stride = (rows.size // _STEP_SAMPLE) | 1

    def pick(batch: Batch) -> dict[str, Gathered]:
        if stride == 1:
            frame = batch.frame
        elif batch.positions is None:
            frame = batch.frame.gather_every(stride, -batch.start % stride)
        else:
            frame = batch.frame.filter(batch.row_numbers % stride == 0)
        return {name: Gathered([to_floats(frame.get_column(name))]) for name in columns}

    found = rows.fold(pick, columns, batch_rows=max(rows.size, 1))
    return {name: each.joined() for name, each in found.items()}


def densities(rows: Rows, column: str) -> pl.DataFrame:
    """`lower upper percent density` in the default bins of a column that has values."""
    request = Request.of(rows, ("n", "min", "q25", "q75", "max"), 1, 0, None, None)
    edges = choose_edges(rows, {column: compute(rows, [column], request)[0]}, None, np.inf)
    weight = count_bins(rows, edges)[column].weight[:, 1:-1].sum(axis=0)
    percent = 100 * (weight / weight.sum())
    return pl.DataFrame(
        {
            "lower": edges[column][:-1],
            "upper": edges[column][1:],
            "percent": percent,
            "density": percent / bin_edges.widths(edges[column]),
        }
    )
