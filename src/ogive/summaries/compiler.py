"""Compiles a kernel with Numba into an object file with one C function. Importing this loads Numba.

Numba compiles the kernel and a `cfunc` that calls it, and llvmlite makes machine code of their IR.
"""

# Numba's stubs leave out some of its documented names.
# mypy: disable-error-code="attr-defined, no-untyped-call"

import math
import sys
import threading
import types
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numpy.lib.stride_tricks import as_strided

from ogive.summaries import kernel_memory, machine_code
from ogive.summaries.kernel_cache import Build
from ogive.summaries.machine_code import ArrayType, Signature, word_of
from ogive.summaries.object_file import undefined_symbols

_QUIET_SECONDS = 0.6
_SHORT_IR = 50_000
_WORD_TYPES = {"d": numba.float64, "q": numba.int64, "Q": numba.uint64, "P": numba.types.voidptr}


def jitted(source: Any, fastmath: frozenset[str], is_helper: bool) -> Any:
    """The function as Numba's, making its arrays without Numba's runtime."""
    scope = {
        name: kernel_memory.NUMPY if value is np else value
        for name, value in source.__globals__.items()
    }
    function = numba.njit(
        types.FunctionType(source.__code__, scope, argdefs=source.__defaults__),
        # Only then can LLVM see that an array which is passed back needs no reference count.
        forceinline="ndarray" in str(source.__annotations__.get("return")).lower(),
        **kernel_memory.OPTIONS | {"fastmath": set(fastmath) or False},
    )
    makes_arrays = not kernel_memory.MAKERS.isdisjoint(source.__code__.co_names)
    return kernel_memory.scoped(function) if is_helper and makes_arrays else function


def compiled(name: str, function: Any, signature: Signature) -> Build:
    """The jitted function, for this signature, as a C function of this name."""
    machine_code.declare_symbols()
    with _announced():
        taken = tuple(map(_numba_type, signature))
        function.compile(taken)
        returned = next(s.return_type for s in function.nopython_signatures if s.args == taken)
        entry = _CFunction(function, signature, returned)
        # The guard takes as long to compile as a short kernel, which can seldom fail.
        ir = function.inspect_llvm(taken)
        if len(ir) < _SHORT_IR and "ogive_key" not in ir:
            build = _emitted(name, entry, is_guarded=False)
            if not build.numba:  # Reporting an error would need Numba.
                return build
        return _emitted(name, entry, is_guarded=True)


def _emitted(name: str, entry: "_CFunction", is_guarded: bool) -> Build:
    with _alone(entry.compiled(is_guarded), name) as module:
        declared = [value.name for value in _values(module) if value.is_declaration]
        code = _machine().emit_object(module)
    # C's mathematics has the names of Python's, and macOS adds `memset_pattern16` and its like.
    # Any other symbol is taken for Numba's.
    is_free = all(
        symbol.startswith(("ogive_", "mem")) or hasattr(math, symbol) for symbol in declared
    )
    version = None if is_free else numba.__version__
    return Build(entry.returns, undefined_symbols(code), version, code)


@cache
def started_numba() -> str:
    """Numba's version, once its runtime is ready, which waits for the first function compiled."""
    numba.njit(lambda: 0, **kernel_memory.OPTIONS).compile(())
    return numba.__version__


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, ArrayType):
        return numba.types.Array(numba.from_dtype(kind.dtype), kind.ndim, kind.layout)
    if isinstance(kind, tuple):
        return numba.types.Tuple(tuple(map(_numba_type, kind)))
    return numba.from_dtype(np.dtype(kind)) if kind else numba.types.none


class _CFunction:
    """The C function: it makes arrays of its arguments, and writes the answer word by word.

    Its number of parameters varies, so its code is put together here, from numbered names alone.
    """

    def __init__(self, function: Any, signature: Signature, returned: Any) -> None:
        self._scope: dict[str, Any] = {}
        self._parameters = {"answer": _WORD_TYPES["P"]}
        self._stores: list[str] = []
        self._checks: list[str] = []
        self._function = self._constant(function)
        self._arguments = self._argument(signature)
        self.returns = self._store("value", returned)

    def compiled(self, is_guarded: bool) -> Any:
        """A guarded one catches the kernel's errors, and frees its arrays."""
        release = f"{self._constant(kernel_memory.release)}({self._constant(np.intp(0))})"
        call = f"value = {self._function}(*arguments)"
        guarded = [
            "has_finished = False",
            "try:",
            f"    {call}",
            "    has_finished = True",
            "except:",  # Each step of a handler is slow to compile, so it has none.
            "    pass",
            "if not has_finished:",
            f"    return {machine_code.OUT_OF_MEMORY} if {release} else {machine_code.FAILED}",
            *self._stores,
            release,
        ]
        lines = [
            f"def entry({', '.join(self._parameters)}):",
            f"arguments = {self._arguments}",
            *(guarded if is_guarded else [call, *self._stores]),
            *(f"if not {word}: return {machine_code.OUT_OF_MEMORY}" for word in self._checks),
            f"return {machine_code.FINISHED}",
        ]
        constants = compile("\n    ".join(lines), "<kernel entry>", "exec").co_consts
        code = next(each for each in constants if isinstance(each, types.CodeType))
        function = types.FunctionType(code, self._scope | {"__name__": __name__})
        return numba.cfunc(numba.int64(*self._parameters.values()), error_model="numpy")(function)

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self._scope)}"
        self._scope[name] = value
        return name

    def _parameter(self, word: str) -> str:
        name = f"word_{len(self._parameters)}"
        self._parameters[name] = _WORD_TYPES[word]
        return name

    def _lengths(self, ndim: int) -> str:
        return "(" + "".join(f"{self._parameter('q')}, " for _ in range(ndim)) + ")"

    def _argument(self, kind: Any) -> str:
        if isinstance(kind, ArrayType):
            view = self._constant(numba.farray if kind.layout == "F" else numba.carray)
            address = self._parameter("P")
            shape = self._lengths(kind.ndim)
            size = shape.strip("(, )") if kind.ndim == 1 else shape
            array = f"{view}({address}, {size}, {self._constant(kind.dtype)})"
            if kind.layout != "A":
                return array
            return f"{self._constant(as_strided)}({array}, {shape}, {self._lengths(kind.ndim)})"
        if isinstance(kind, tuple):
            return "(" + "".join(f"{self._argument(each)}, " for each in kind) + ")"
        if kind is None:
            return "None"
        word = self._parameter(word_of(kind))
        return (
            word if np.dtype(kind).itemsize == 8 else f"{self._constant(_numba_type(kind))}({word})"
        )

    def _store(self, value: str, kind: Any) -> Any:
        if isinstance(kind, numba.types.BaseTuple):
            return [self._store(f"{value}[{at}]", each) for at, each in enumerate(kind.types)]
        if isinstance(kind, numba.types.NoneType):
            return None
        if isinstance(kind, numba.types.Array) and kind.layout == "C":
            copy = self._constant(kernel_memory.handed_over)
            word = self._constant(numba.intp)
            address = f"{copy}({word}({value}.ctypes.data), {value}.nbytes)"
            self._checks.append(self._store_word(address, "q"))
            for axis in range(kind.ndim):
                self._store_word(f"{value}.shape[{axis}]", "q")
            return {"dtype": np.dtype(str(kind.dtype)).str, "ndim": kind.ndim}
        if isinstance(kind, numba.types.Number | numba.types.Boolean):
            dtype = np.dtype(str(numba.types.unliteral(kind))).str
            self._store_word(value, word_of(dtype))
            return dtype
        raise TypeError(f"A kernel cannot return {kind}.")

    def _store_word(self, value: str, word: str) -> str:
        at = len(self._stores)
        dtype = self._constant(np.dtype(word))
        place = f"{self._constant(numba.carray)}(answer, {at + 1}, {dtype})[{at}]"
        self._stores.append(f"{place} = {value}")
        return place


def _alone(entry: Any, name: str) -> Any:
    """The entry's module, less all that it cannot reach, such as Numba's reference counting."""
    module = llvm.parse_assembly(entry.inspect_llvm())
    for value in _values(module):
        if value.name == entry.native_name:
            value.name = name
        elif not value.is_declaration:
            value.linkage = "internal"
    builder = llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options())
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_ipsccp_pass()
    passes.add_dead_arg_elimination_pass()
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_dead_prototype_pass()
    passes.run(module, builder)
    return module


def _values(module: Any) -> list[Any]:
    """Its functions and variables, apart from LLVM's own."""
    values = (*module.functions, *module.global_variables)
    return [value for value in values if not value.name.startswith("llvm.")]


_machine = cache(machine_code.target_machine)


@contextmanager
def _announced() -> Iterator[None]:
    """Tell a terminal why it waits, if a kernel takes long."""
    timer = threading.Timer(_QUIET_SECONDS, _say_compiling)
    if sys.stderr and sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


@cache
def _say_compiling() -> None:
    print("\rCompiling kernels; later runs will not wait for this.", file=sys.stderr)
