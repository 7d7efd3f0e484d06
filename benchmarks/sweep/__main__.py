"""`python -m benchmarks.sweep [PATTERN ...]` runs the cells whose names match every pattern.

A name reads `anova, library, 100,000 rows, few groups`.
"""

import json
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path

import polars as pl

import ogive as og
from benchmarks.harness import HEADER, Contest, Workload, process, rounded, run, same_numbers
from benchmarks.sweep.case import SHAPES, WIDE, WIDTHS, Case, Cell
from benchmarks.sweep.tables import table

PATIENCE = 3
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
        lambda ours, answer: compare(case, ours[0], answer),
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
        compare(case, parsed(ours.output), parsed(theirs.output))

    script = partial(process, "-m", "benchmarks.sweep.script", *place)
    peers = {name: partial(script, name, *rest) for name in case.peers}
    return Contest(partial(process, *command), peers, agree)


def compare(case: Case, ours: pl.DataFrame, theirs: object) -> None:
    answer = case.answer(theirs) if isinstance(theirs, pl.DataFrame) else theirs
    same_numbers(case.answer(ours), answer, case.tolerance)


def parsed(output: str) -> object:
    if output[0].isalpha():
        return pl.read_csv(output.encode(), infer_schema_length=100_000)
    return json.loads(output)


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
            if shape in case.shapes and (rows, shape) not in case.refuses:
                cell, name = Cell(rows, shape), f"{case.analysis} {case.variant}".strip()
                routes = {
                    "library": partial(by_library, case, cell),
                    "command": partial(by_command, case, cell, (module, at), folder),
                }
                for route, prepare in routes.items():
                    yield Workload(f"{name}, {route}, {rows:,} rows, {shape}", prepare)


def grid(rows: list[str]) -> Iterator[str]:
    """Each analysis's lowest and highest ratio over the shapes, by route and size."""
    ratios: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        name, place, ratio = re.match(
            r"\| (.*?), (.* rows),.*?\| (?:over )?([\d.]+)x", row
        ).groups()
        ratios[name][place].append(float(ratio))
    places = [f"{route}, {size:,} rows" for route in ("library", "command") for size in WIDTHS]
    yield f"| analysis | {' | '.join(places)} |\n|---|{'---:|' * len(places)}"
    for name, found in sorted(ratios.items()):
        ends = ((min(found[at]), max(found[at])) if found[at] else () for at in places)
        cells = (" to ".join(rounded(end) for end in dict.fromkeys(pair)) for pair in ends)
        yield f"| {name} | {' | '.join(cells)} |"


def main(patterns: list[str]) -> None:
    print(HEADER)
    rows, failures = [], []
    with tempfile.TemporaryDirectory() as folder:
        for workload in workloads(Path(folder)):
            if all(re.search(pattern, workload.name) for pattern in patterns):
                try:
                    rows.append(run(workload, seconds_each=0.4, patience=PATIENCE))
                    print(rows[-1], flush=True)
                except (AssertionError, RuntimeError, og.OgiveError) as error:
                    failures.append(f"{workload.name}: {error}")
                    print(failures[-1], file=sys.stderr)
    print("", *grid(rows), sep="\n")
    sys.exit(f"{len(failures)} cells failed or disagreed." if failures else 0)


if __name__ == "__main__":
    main(sys.argv[1:])
