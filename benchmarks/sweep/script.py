"""A peer as a whole process, as a user would write it.

It reads only the columns named last, and prints the peer's answer: a table as CSV, or else JSON.
"""

import json
import sys
from functools import partial
from importlib import import_module

import polars as pl

from benchmarks.sweep.case import Cell

if __name__ == "__main__":
    module, case, peer, path, rows, shape, *columns = sys.argv[1:]
    if path.endswith("csv"):
        frame = pl.read_csv(path, columns=columns, try_parse_dates="t" in columns)
    else:
        frame = pl.read_parquet(path, columns=columns)
    prepare = import_module(module).CASES[int(case)].peers[peer]
    answer = prepare(frame, Cell(int(rows), shape))()
    if isinstance(answer, pl.DataFrame):
        answer.write_csv(sys.stdout.buffer)
    else:
        print(json.dumps(answer, default=lambda it: getattr(it, "tolist", partial(list, it))()))
