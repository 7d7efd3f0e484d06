"""Whole processes with an empty kernel cache, beside a pandas script that describes the file."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Contest, Workload

ROWS = 200_000
COMMANDS = {
    "describe": [],
    "regress": ["y ~ a + b + g"],
    "anova": ["y", "--by", "g"],
    "report": ["-o", "report.html"],
}


def first_run(name: str) -> Contest:
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=ROWS).round(4) for name in "abc"}
    columns["y"] = (columns["a"] + random.lognormal(size=ROWS)).round(2)
    columns["k"] = random.poisson(4, ROWS)
    columns["g"] = random.choice(list("pqrst"), ROWS)
    columns["day"] = np.datetime64("2020-01-01") + random.integers(1000, size=ROWS)
    folder = tempfile.TemporaryDirectory()
    pl.DataFrame(columns).write_csv(Path(folder.name) / "table.csv")

    def run(*arguments: str) -> int:
        with tempfile.TemporaryDirectory() as cache:
            env = os.environ | {"NUMBA_CACHE_DIR": cache}
            command = [sys.executable, *arguments]
            return subprocess.run(command, cwd=folder.name, env=env, capture_output=True).returncode

    script = "import pandas; print(pandas.read_csv('table.csv').describe())"
    ours = partial(run, "-m", "ogive", name, "table.csv", *COMMANDS[name])
    return Contest(ours, {"pandas": partial(run, "-c", script)})


def workloads() -> Iterator[Workload]:
    for name in COMMANDS:
        target = 1 / 15 if name == "report" else 1 / 7
        yield Workload(f"first {name}", partial(first_run, name), target)
