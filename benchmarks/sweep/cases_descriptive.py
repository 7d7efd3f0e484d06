"""Summaries and distributions."""

import polars as pl

from benchmarks.sweep.case import SHAPES, Case, Cell


def describe_in_polars(frame: pl.DataFrame, cell: Cell):
    x = pl.col(cell.numbers)
    cut = x.count() // 10
    stats = [x.mean(), x.count(), x.std(), x.min(), x.max(), x.skew(), x.kurtosis(fisher=False)]
    stats += [x.quantile(share, "linear") for share in (0.25, 0.5, 0.75)]
    stats.append(x.sort(nulls_last=True).slice(cut, x.count() - 2 * cut).mean())
    named = [stat.name.suffix(" " * at) for at, stat in enumerate(stats)]

    def run():
        found = frame.group_by(cell.by).agg(named).sort(cell.by) if cell.by else frame.select(named)
        return [mean for row in found[cell.numbers].rows() for mean in row]

    return run


CASES = [
    Case(
        "describe",
        lambda cell: ([cell.numbers], {"by": cell.by}),
        lambda cell: cell.numbers,
        lambda table: table["mean"],
        {"Polars": describe_in_polars},
        SHAPES,
    ),
]
