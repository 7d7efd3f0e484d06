"""`describe` on 10M x 8 beside Polars (both engines) and DuckDB (on a native table)."""

import io
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import ogive as og
from benchmarks.harness import Contest, Workload, process, same_numbers

COLUMNS = [f"x{at}" for at in range(8)]
MOMENTS = ["n", "min", "max", "mean", "sd", "skewness", "kurtosis"]
QUARTILES = ["q25", "median", "q75"]
WORK = {
    "moments": (MOMENTS, (2, 3, 6)),
    "default columns": ([*MOMENTS, *QUARTILES, "trimmed_mean"], (6, 4, 6)),
    "quartiles": (QUARTILES, (2, 2, 3)),
}
SHARES = dict(zip(QUARTILES, (0.25, 0.5, 0.75), strict=True))


def table(groups: int, shape: str = "normal", rows: int = 10_000_000) -> pl.DataFrame:
    random = np.random.default_rng(0)
    draws = {
        "skewed": lambda: random.lognormal(sigma=2, size=rows),
        "sorted": lambda: np.sort(random.normal(size=rows)),
        "tied": lambda: random.integers(5, size=rows) / 2,
        "5% missing": lambda: np.where(
            random.random(rows) < 0.05, np.nan, random.normal(size=rows)
        ),
    }
    draw = draws.get(shape, lambda: random.normal(size=rows))
    frame = pl.DataFrame({name: draw() for name in COLUMNS}, nan_to_null=True)
    frame = frame.with_columns(g=random.integers(groups, size=rows), w=random.uniform(1, 9, rows))
    return frame.with_columns(g=pl.format("group {}", "g")) if shape == "text labels" else frame


def plain(x: pl.Expr) -> dict[str, pl.Expr]:
    cut = x.count() // 10
    return {
        "n": x.count(),
        "min": x.min(),
        "max": x.max(),
        "mean": x.mean(),
        "sd": x.std(),
        "skewness": x.skew(),
        "kurtosis": x.kurtosis(fisher=False),
        **{name: x.quantile(share, "linear") for name, share in SHARES.items()},
        "trimmed_mean": x.sort(nulls_last=True).slice(cut, x.count() - 2 * cut).mean(),
    }


def weighted(x: pl.Expr) -> dict[str, pl.Expr]:
    w = pl.col("w")
    mean = (w * x).sum() / w.sum()
    m2, m3, m4 = ((w * (x - mean) ** k).sum() / w.sum() for k in (2, 3, 4))
    reached = w.sort_by(x).cum_sum() / w.sum()
    return plain(x) | {
        "mean": mean,
        "sd": (m2 * x.count() / (x.count() - 1)).sqrt(),
        "skewness": m3 / m2**1.5,
        "kurtosis": m4 / m2**2,
        **{name: x.sort().get((reached < share).sum()) for name, share in SHARES.items()},
    }


def in_polars(frame: pl.LazyFrame, stats: list[str], by: bool, engine: str, formulas=plain):
    wanted = [formulas(pl.col(x))[stat].alias(f"{x} {stat}") for x in COLUMNS for stat in stats]
    return (frame.group_by("g").agg(wanted) if by else frame.select(wanted)).collect(engine=engine)


def in_duckdb(connection, stats: list[str], by: bool, source: str = "t") -> pl.DataFrame:
    """DuckDB has no trimmed mean, so it competes only where none is asked for."""
    calls = {"n": "count", "sd": "stddev_samp"}
    moments = [
        f'{calls.get(s, s)}({x}) AS "{x} {s}"' for x in COLUMNS for s in stats if s in MOMENTS
    ]
    lists = [f"quantile_cont({x}, [0.25, 0.5, 0.75]) AS {x}" for x in COLUMNS if "median" in stats]
    query = f"SELECT {'g,' * by} {', '.join(moments + lists)} FROM {source} {'GROUP BY g' * by}"
    found = connection.sql(query).pl()
    medians = [pl.col(x).list.get(1).alias(f"{x} median") for x in COLUMNS if lists]
    # Its skewness and kurtosis are the bias-corrected forms, so they are timed and not compared.
    return found.with_columns(medians).drop("^.* (skewness|kurtosis)$")


def agree(ours: og.Result, theirs: pl.DataFrame) -> None:
    theirs = theirs.sort("g") if "g" in theirs else theirs
    for name in (name for name in theirs.columns if " " in name):
        column, stat = name.split()
        same_numbers(ours.table.filter(column=column)[stat], theirs[name])


def contest(
    stats: list[str], groups: int, shape: str = "normal", rows: int = 10_000_000
) -> Contest:
    import duckdb

    frame, by, weights = table(groups, shape, rows), groups > 1, "w" if shape == "weights" else None
    formulas = weighted if weights else plain
    peers = {
        f"Polars {engine}": partial(in_polars, frame.lazy(), stats, by, engine, formulas)
        for engine in ("in-memory", "streaming")
    }
    # DuckDB takes minutes over the quantiles of a heavily tied column.
    if not weights and "trimmed_mean" not in stats and (shape, stats) != ("tied", QUARTILES):
        connection = duckdb.connect()
        connection.sql("CREATE TABLE t AS FROM frame")
        peers["DuckDB"] = partial(in_duckdb, connection, stats, by)
    ours = partial(
        og.describe, frame, COLUMNS, by="g" if by else None, stats=stats, weights=weights
    )
    return Contest(ours, peers, agree)


def start_up() -> Contest:
    path = og.example("iris").paths[0]
    one_liner = f"import pandas; print(pandas.read_csv({str(path)!r}).describe().T.to_csv())"

    def agree(ours, theirs) -> None:
        same_numbers(
            *(pl.read_csv(io.StringIO(run.output.strip()))["mean"] for run in (ours, theirs))
        )

    ours = partial(process, "-m", "ogive", "describe", path, "--format", "csv")
    return Contest(ours, {"pandas": partial(process, "-c", one_liner)}, agree)


def workloads() -> Iterator[Workload]:
    for work, (stats, targets) in WORK.items():
        for groups, target in zip((1, 100, 100_000), targets, strict=True):
            yield Workload(f"{work}, groups: {groups:,}", partial(contest, stats, groups), target)
    for shape in ("skewed", "sorted", "tied", "5% missing", "text labels", "weights"):
        for work in ("moments", "quartiles"):
            for groups in (100, 100_000) if shape == "text labels" else (1, 100):
                name = f"{shape}: {work}, groups: {groups:,}"
                yield Workload(name, partial(contest, WORK[work][0], groups, shape))
    yield Workload("iris, whole process", start_up)
    for rows in (150, 100_000):
        work = partial(contest, WORK["default columns"][0], 3, rows=rows)
        yield Workload(f"sweep: describe, {rows:,} rows", work)
