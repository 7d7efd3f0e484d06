"""`ogive report`, whole process, beside skrub and fg-data-profiling.

They pin old libraries, so set PROFILERS_PYTHON to an environment that has both, with Polars.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import ogive as og
from benchmarks.harness import DATA, Contest, Workload, process
from benchmarks.sweep.tables import table

SCRIPTS = {
    "skrub": "import polars, skrub, sys; path = sys.argv[1]; "
    "frame = polars.read_parquet(path) if path.endswith('parquet') "
    "else polars.read_csv(path, null_values='NA'); "
    "skrub.TableReport(frame, plot_distributions=True, compute_associations=True, verbose=0)"
    ".write_html(sys.argv[2])",
    "fg-data-profiling": "import data_profiling, pandas, sys; "
    "data_profiling.ProfileReport(pandas.read_csv(sys.argv[1]), progress_bar=False)"
    ".to_file(sys.argv[2])",
}


def million_rows(folder: Path) -> Path:
    random, rows = np.random.default_rng(0), 1_000_000
    shared = random.normal(size=rows)
    numbers = {f"x{at}": random.normal(at % 4 * shared) for at in range(30)}
    amounts = {f"amount{at}": random.lognormal(3, 1, rows).round(2) for at in range(10)}
    labels = {f"label{at}": random.choice(list("abcdefghijkl")[: at + 2], rows) for at in range(10)}
    pl.DataFrame(numbers | amounts | labels).write_parquet(folder / "million.parquet")
    return folder / "million.parquet"


def swept(rows: int, folder: Path) -> Path:
    suffix = "csv" if rows < 10**6 else "parquet"
    getattr(table(rows, 4), f"write_{suffix}")(path := folder / f"swept.{suffix}")
    return path


def contest(source, peer: str) -> Contest:
    folder = tempfile.TemporaryDirectory()
    path = source(Path(folder.name))

    pages = [Path(folder.name) / name for name in ("ours.html", "theirs.html")]

    def agree(*_: object, keep=folder) -> None:
        """The pages differ by design; both must cover every column."""
        for page in pages:
            text = page.read_text("utf-8")
            assert all(name in text for name in og.read(path).columns)

    python = os.environ.get("PROFILERS_PYTHON", sys.executable)
    ours = partial(process, "-m", "ogive", "report", path, "-o", pages[0])
    theirs = partial(process, "-c", SCRIPTS[peer], path, pages[1], python=python)
    return Contest(ours, {peer: theirs}, agree)


def workloads() -> Iterator[Workload]:
    def ames(_: Path) -> Path:
        return DATA / "tables" / "ames_train.csv"

    yield Workload("Ames, whole process", partial(contest, ames, "skrub"), 3)
    yield Workload("Ames, beside the profiler", partial(contest, ames, "fg-data-profiling"), 30)
    yield Workload("1M x 50, whole process", partial(contest, million_rows, "skrub"), 3)
    for rows in (150, 100_000, 10_000_000):
        yield Workload(f"report, {rows:,} rows", partial(contest, partial(swept, rows), "skrub"))
