"""`python -m benchmarks.sweep [PATTERN ...]` runs the cells whose names match every pattern.

A name reads `anova, library, 100,000 rows, few groups`.
"""

import io
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path

import polars as pl

import ogive as og
from benchmarks.harness import HEADER, Contest, Workload, process, run, same_numbers
from benchmarks.sweep.case import SHAPES, WIDE, WIDTHS, Case, Cell
from benchmarks.sweep.tables import table

MODULES = sorted(f"benchmarks.sweep.{p.stem}" for p in Path(__file__).parent.glob("cases_*.py"))


def by_library(case: Case, cell: Cell) -> Contest:
    frame = table(cell.rows, len(cell.numbers))
    analysis, (arguments, keywords) = getattr(og, case.analysis), case.call(cell)
    theirs = frame[[*case.columns(cell), *cell.keys]]

    def ours() -> tuple[pl.DataFrame, object]:
        result = analysis(frame, *arguments, **keywords)
        return result.table, result.findings

    return Contest(
        ours,
        {name: prepare(theirs, cell) for name, prepare in case.peers.items()},
        lambda ours, answer: same_numbers(case.answer(ours[0]), answer, case.tolerance),
        warm_peers=cell.rows < 10**6,
    )


def by_command(case: Case, cell: Cell, place: tuple[str, int], folder: Path) -> Contest:
    """Whole processes, from a CSV file or, for ten million rows, a Parquet file."""
    suffix = "csv" if cell.rows < 10**6 else "parquet"
    path = folder / f"{cell.rows}x{len(cell.numbers)}.{suffix}"
    if not path.exists():
        getattr(table(cell.rows, len(cell.numbers)), f"write_{suffix}")(path)
    options = case.options(cell) if case.options else spelled(*case.call(cell))
    command = "-m", "ogive", case.analysis.replace("_", "-"), path, *options, "--format", "csv"
    rest = path, *cell, *case.columns(cell), *cell.keys

    def agree(ours, theirs) -> None:
        found = pl.read_csv(io.StringIO(ours.output), infer_schema_length=None)
        same_numbers(case.answer(found), json.loads(theirs.output), case.tolerance)

    script = partial(process, "-m", "benchmarks.sweep.script", *place)
    peers = {name: partial(script, name, *rest) for name in case.peers}
    return Contest(partial(process, *command), peers, agree)


def spelled(arguments, keywords) -> list[object]:
    words = [word for each in arguments for word in (each if isinstance(each, list) else [each])]
    for name, value in keywords.items():
        words += [] if value is None else [f"--{name.replace('_', '-')}", value]
    return words


def workloads(folder: Path) -> Iterator[Workload]:
    """In an order that builds each table once."""
    shapes = sorted(SHAPES, key=WIDE.__eq__)
    for rows, shape, module in product(WIDTHS, shapes, MODULES):
        for at, case in enumerate(import_module(module).CASES):
            if shape in case.shapes:
                cell, name = Cell(rows, shape), f"{case.analysis} {case.variant}".strip()
                routes = {
                    "library": partial(by_library, case, cell),
                    "command": partial(by_command, case, cell, (module, at), folder),
                }
                for route, prepare in routes.items():
                    yield Workload(f"{name}, {route}, {rows:,} rows, {shape}", prepare)


def main(patterns: list[str]) -> None:
    print(HEADER)
    with tempfile.TemporaryDirectory() as folder:
        for workload in workloads(Path(folder)):
            if all(re.search(pattern, workload.name) for pattern in patterns):
                print(run(workload, seconds_each=0.4, patience=3), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
