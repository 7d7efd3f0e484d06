"""Compiled kernels give what their Python source gives, whatever state their cache is in."""

import math
import os
import subprocess
import sys
import tracemalloc
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from llvmlite import binding as llvm
from numpy.testing import assert_array_equal

from ogive import thresholds
from ogive.summaries import kernel_cache
from ogive.summaries.kernel import Floats, Kernel, kernel
from ogive.summaries.object_file import undefined_symbols
from tests.conftest import ROOT

SHIFT = 1


@pytest.fixture(autouse=True)
def compiled(monkeypatch):
    monkeypatch.setattr(thresholds, "LARGE_CALL", 0)


@kernel()
def corner(values, pair, key, nothing):
    return values[1, 2] * pair[0], values.shape[0] + pair[1], key + np.uint64(1), nothing is None


@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda values: values[::-2, 1::2]])
def test_arguments_and_answers_cross_whole(view):
    values = view(np.arange(42.0).reshape(6, 7))
    found = corner(values, (0.5, np.int8(-9)), 2**64 - 2, None)
    assert found == (values[1, 2] / 2, len(values) - 9, 2**64 - 1, True)
    assert list(map(type, found)) == [float, int, int, bool]


@kernel()
def scratch_total(size):
    scratch = np.ones(size)
    return scratch[0] + scratch[size - 1]


@kernel()
def made(size, rounds) -> tuple[Floats, Floats]:
    table = np.full((2, size), 7, np.int8)
    totals = np.zeros(2)
    for _ in range(rounds):
        totals[0] += scratch_total(size)
    return np.copy(np.ravel(table))[1:], totals


def test_arrays_are_returned_and_freed():
    made(1, 1)
    tracemalloc.start()
    try:
        table, totals = made(100_000, 100)
        assert tracemalloc.get_traced_memory()[1] < 3 * 10**6
        assert_array_equal(table, np.full(199_999, 7, np.int8), strict=True)
        assert_array_equal(totals, [200, 0])
        del table
        assert tracemalloc.get_traced_memory()[0] < 10**5
    finally:
        tracemalloc.stop()


def test_threads_keep_their_arrays_apart():
    with ThreadPoolExecutor(4) as pool:
        totals = [found[1][0] for found in pool.map(made, [1000] * 200, range(200))]
    assert totals == list(range(0, 400, 2))


@pytest.mark.parametrize("size", [2**50, 2**62, -1])
def test_an_array_that_cannot_be_made_is_an_error(size):
    with pytest.raises(MemoryError):
        made(size, 1)
    assert made(1, 3)[1][0] == 6


@kernel(writes=("into",))
def doubled(values, into):
    into[0] = values.copy()[0] * 2
    if into[0] < 0:
        raise ValueError


def test_a_kernel_may_use_numbas_runtime_and_fail():
    doubled(np.ones(1), into := np.zeros(1))
    assert into[0] == 2
    with pytest.raises(RuntimeError, match="doubled"):
        doubled(-np.ones(1), into)
    with pytest.raises(ValueError, match="read-only"):
        doubled(into, np.frombuffer(bytes(8)))


@kernel()
def from_a_temporary(values):
    flat = np.ravel(values * 2)
    other = values * 5  # It would take the memory of the first, if that were freed.
    return flat[20], other[0, 0]


def test_a_flat_view_keeps_its_array_alive():
    assert from_a_temporary(np.ones((9, 9))) == (2, 5)


@kernel()
def sizes(length, stop):
    return np.zeros(length).size, np.arange(stop).size


def test_lengths_mean_what_they_do_in_numpy():
    assert sizes(np.uint8(200), -1) == (200, 0)


def logarithm(value):
    return math.log(value)


def test_a_missing_function_of_c_is_an_error_and_not_a_crash(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    find = llvm.address_of_symbol
    monkeypatch.setattr(llvm, "address_of_symbol", lambda name: name != "log" and find(name))
    with pytest.raises(RuntimeError, match="missing"):
        kernel()(logarithm)(2.0)


CALLS = """
@outside = external global double
declare double @llvm.exp.f64(double)
define double @entry() {
  %large = alloca [9000 x double]
  %value = load double, ptr @outside
  store volatile double %value, ptr %large
  %answer = call double @llvm.exp.f64(double %value)
  ret double %answer
}
"""


@pytest.mark.parametrize(
    ("triple", "added"),
    [
        ("x86_64-unknown-linux-gnu", []),
        ("aarch64-unknown-linux-gnu", []),
        ("x86_64-pc-windows-msvc-elf", ["__chkstk"]),
        ("x86_64-apple-darwin", []),
        ("arm64-apple-darwin", []),
    ],
)
def test_symbols_are_read_from_each_platforms_objects(triple, added):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(triple).create_target_machine(
        reloc="static", codemodel="large"
    )
    code = machine.emit_object(llvm.parse_assembly(CALLS))
    assert undefined_symbols(code) == [*added, "exp", "outside"]


def shift(value):
    return value + SHIFT


def shifted(value):
    return shift(value)


def test_a_changed_constant_or_helper_is_never_served_from_the_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))

    def run(helper, constant):
        scope = {"__name__": __name__, "SHIFT": constant}
        scope["shift"] = kernel()(types.FunctionType(helper.__code__, scope))
        return kernel()(types.FunctionType(shifted.__code__, scope))(10)

    assert [run(shift, 1), run(shift, 2), run(lambda value: value - SHIFT, 2)] == [11, 12, 8]
    monkeypatch.setattr(Kernel, "_for_numba", None)
    assert run(shift, 2) == 12


def test_a_damaged_or_misnamed_file_is_not_read(monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    kernel_cache.write("one", build := kernel_cache.Build(None, [], None, b"\ncode\n"))
    assert kernel_cache.read("one") == build
    (path,) = tmp_path.glob("*/*")
    saved = path.read_bytes()
    path.with_stem("other").write_bytes(saved)
    assert kernel_cache.read("other") is None
    for at in range(len(saved)):
        for damaged in (saved[:at], saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :]):
            path.write_bytes(damaged)
            assert kernel_cache.read("one") is None


def test_a_cache_that_cannot_be_written_is_no_error(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert kernel()(shift)(1) == 2


def test_a_later_process_needs_no_numba():
    script = (
        "import sys, numpy as np, ogive as og; x = np.arange(600_001.0);"
        "og.histogram({'x': x}, 'x');"
        "print(og.describe({'x': x}, 'x').table['median'][0], 'numba' in sys.modules)"
    )
    env = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    for _ in range(2):
        printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.split() == ["300000.0", "False"]
