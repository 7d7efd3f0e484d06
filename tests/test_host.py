"""ogive runs wherever it is installed, within its budget, and leaves the process as it was."""

import csv
import gc
import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import ogive as og
from tests.conftest import ROOT

KERNEL = """
import sys
import numpy as np
from ogive.summaries.kernel import kernel

@kernel()
def last(values):
    return values[-1]

print(int(last(np.arange(200_001, dtype=sys.argv[1]))))
"""


@pytest.fixture
def kernel_script(tmp_path):
    """Compiles a kernel for the dtype that it is given. Ours would take seconds."""
    (path := tmp_path / "script.py").write_text(KERNEL)
    return path


def python(*arguments, **env):
    env = os.environ | {"PYTHONPATH": str(ROOT / "src")} | env
    return subprocess.Popen([sys.executable, *arguments], env=env, stdout=subprocess.PIPE)


def printed(process):
    return process.communicate()[0].decode("utf-8").strip()


def test_racing_processes_and_damage_cost_a_compile_and_nothing_else(kernel_script, tmp_path):
    cache = tmp_path / "cache"
    for _ in range(2):
        racing = [python(kernel_script, kind, NUMBA_CACHE_DIR=str(cache)) for kind in ("f8", "i8")]
        assert list(map(printed, racing)) == ["200000"] * 2
        files = [path for path in cache.rglob("*") if path.is_file()]
        assert files
        for path in files:
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


MATHEMATICS = """
import math
import numpy as np
from ogive.summaries.kernel import kernel

@kernel(writes=("values",))
def transform(values):
    for at in range(values.size):
        values[at] = math.exp(values[at]) + math.log(values[at])

values = np.linspace(0.1, 9, 200_001)
expected = [math.exp(value) + math.log(value) for value in values]
transform(values)
print((values != expected).sum())
"""


def test_compiled_and_loaded_kernels_use_pythons_c_library(tmp_path):
    """A Windows process holds two, which differ in the last bit."""
    (script := tmp_path / "script.py").write_text(MATHEMATICS)
    assert [printed(python(script, NUMBA_CACHE_DIR=str(tmp_path))) for _ in range(2)] == ["0"] * 2


def test_no_place_for_a_cache_costs_a_compile(kernel_script):
    assert printed(python(kernel_script, "f8", NUMBA_CACHE_DIR=os.devnull)) == "200000"


def test_a_legacy_terminal_gets_its_text(tmp_path):
    (path := tmp_path / "x.csv").write_text("σ\n1\n2\n4\n", encoding="utf-8")
    script = f"import sys; sys.argv[1:] = ['describe', {str(path)!r}, '--format', 'markdown'];"
    script += "from ogive.cli.main import run; run()"
    assert "σ" in printed(python("-c", script, PYTHONIOENCODING="cp1252"))


def test_calls_from_several_threads_leave_the_process_as_it_was(tmp_path):
    def state():
        threads = {each["filepath"]: each["num_threads"] for each in threadpool_info()}
        return threads, csv.field_size_limit(), gc.isenabled(), list(warnings.filters)

    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(150_000, 6)), list("abcdef"))
    frame.write_csv(path := tmp_path / "x.csv")
    calls = [
        lambda: og.correlate(path),
        lambda: og.regress(frame, "a ~ b + c"),
        lambda: og.synthesize(frame, rows=50_000, seed=1),
        lambda: og.portfolio("example:papers"),
    ]
    for call in calls:  # Importing a library adds its own filters and thread pools.
        call()
    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = state()
        list(pool.map(lambda call: call(), calls * 3))
        assert state() == before


@pytest.mark.parametrize(
    ("width", "call"),
    [
        (4000, lambda table: og.regress(table, "column_0 ~ .")),
        (4000, og.correlate),
        (10_000, lambda table: og.discriminate(table, "g")),
    ],
)
def test_a_table_too_wide_for_the_budget_is_refused(width, call):
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(300, width)))
    table = og.read(frame.with_columns(g=pl.Series(["a", "b"] * 150)), memory="200MB")
    with pytest.raises(og.LimitError, match="memory budget is 200 MB"):
        call(table)


@pytest.mark.parametrize("call", [og.anova, og.ttest])
def test_too_many_groups_for_the_budget_are_refused(call):
    table = og.read({"g": np.arange(3_800_000), "x": np.arange(3_800_000.0)}, memory="200MB")
    with pytest.raises(og.LimitError, match="groups"):
        call(table, "x", by="g")


def test_odd_input_gets_an_answer_or_its_cause(tmp_path):
    with pytest.raises(og.OptionError, match="ddof"):
        og.describe([1, 2], ddof="1")
    x = [1.0, 2, 4, 8]
    assert og.describe({"x": x, "g": [timedelta(1), timedelta(2)] * 2}, by="g").table.height == 2
    with pytest.raises(og.ColumnError, match="'g'"):
        og.describe({"x": x, "g": [b"a", b"\xff"] * 2}, by="g")
    far = pl.Series("t", [0, 1, 2, 3_000_000]).cast(pl.Date)
    for call in og.describe, partial(og.describe, by="t"), partial(og.timeline, time="t"):
        with pytest.raises(og.ColumnError, match="9999"):
            call({"t": far, "x": x}).to_dict()
    og.histogram({"a\nb": x}).save(tmp_path / "x.svg")
    assert "<svg" in (tmp_path / "x.svg").read_text(encoding="utf-8")


def test_a_tasks_missing_file_is_named(cluster, tmp_path):
    import dask.dataframe as dd

    pl.DataFrame({"x": range(100)}).write_csv(path := tmp_path / "gone.csv")
    frame = dd.read_csv(path)
    path.unlink()
    with pytest.raises(og.FileError, match=r"gone\.csv"):
        og.describe(og.read(frame, client=cluster))
