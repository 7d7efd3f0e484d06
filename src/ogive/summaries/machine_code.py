"""Loads a kernel's machine code, and calls it as a C function. Only compiling needs Numba.

Importing Numba and filling its registries takes half a second, and llvmlite alone 0.04 s.
"""

import ctypes
import hashlib
import os
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite
import numpy as np
from llvmlite import binding as llvm

from ogive.summaries.kernel_cache import Build

FINISHED, FAILED, OUT_OF_MEMORY = 1, 0, -1
"""What the C function returns."""

_C_API = (
    "PyMem_RawMalloc",
    "PyMem_RawCalloc",
    "PyMem_RawFree",
    "PyThread_tss_get",
    "PyThread_tss_set",
)
"""The functions of Python's that kernels call. None of them needs the GIL."""

_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))
_linked: set[str] = set()
_SCALARS = {float: "f8", int: "i8", bool: "?"}
_WORDS = {"f": "d", "i": "q", "u": "Q", "b": "q"}
_C_TYPES: dict[str, Any] = {
    "d": ctypes.c_double,
    "q": ctypes.c_int64,
    "Q": ctypes.c_uint64,
    "P": ctypes.c_void_p,
}


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    ndim: int
    layout: Any
    """C or F if the array is contiguous, and otherwise A."""


Signature = tuple[Any, ...]
"""For each argument: None, a scalar's dtype, an `ArrayType`, or a tuple's own signature."""


def flatten(args: Sequence[Any], words: list[Any]) -> Signature:
    """The arguments' signature. Their C arguments are appended to `words`."""
    signature: list[Any] = []
    for arg in args:
        if isinstance(arg, np.ndarray):
            flags = arg.flags
            layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
            signature.append(ArrayType(arg.dtype, arg.ndim, layout))
            words.append(arg.ctypes.data)
            words += arg.shape + arg.strides if layout == "A" else arg.shape
        elif arg is None:
            signature.append(None)
        elif isinstance(arg, tuple):
            signature.append(flatten(arg, words))
        elif type(arg) in _SCALARS and (type(arg) is not int or abs(arg) < 2**63):
            signature.append(_SCALARS[type(arg)])
            words.append(arg)
        elif (scalar := np.asarray(arg)).dtype.kind in _WORDS and not scalar.ndim:
            signature.append(scalar.dtype.str)
            words.append(scalar.item())
        else:
            raise TypeError(f"A kernel cannot take {arg!r}.")
    return tuple(signature)


def word_of(dtype: str) -> str:
    """The `struct` code of the 64-bit word that carries a scalar."""
    return _WORDS[np.dtype(dtype).kind]


def _words_taken(kind: Any) -> str:
    if isinstance(kind, ArrayType):
        return "P" + "q" * (2 * kind.ndim if kind.layout == "A" else kind.ndim)
    if isinstance(kind, tuple):
        return "".join(map(_words_taken, kind))
    return word_of(kind) if kind else ""


def _words_returned(kind: Any) -> str:
    if isinstance(kind, dict):
        return "q" * (1 + kind["ndim"])
    if isinstance(kind, list):
        return "".join(map(_words_returned, kind))
    return word_of(kind) if kind else ""


def loaded(name: str, signature: Signature, build: Build) -> Callable[[list[Any]], Any] | None:
    """The kernel as a function of its C arguments. None if this process cannot link it.

    Only one thread at a time may call this.
    """
    engine = _engine()
    if sys.platform == "win32":
        _declare_c_runtime(build.symbols)
    # LLVM would link a missing symbol as address 0, or abort.
    if build.numba or not all(map(llvm.address_of_symbol, build.symbols)):
        from ogive.summaries.compiler import started_numba

        if build.numba not in (started_numba(), None):
            return None
        if not all(map(llvm.address_of_symbol, build.symbols)):
            return None
    if name not in _linked:
        engine.add_object_file(llvm.ObjectFileRef.from_data(build.code))
        engine.finalize_object()
        _linked.add(name)
    taken = [_C_TYPES[word] for word in _words_taken(signature)]
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, *taken)
    function = prototype(engine.get_function_address(name))
    returned = struct.Struct(_words_returned(build.returns))
    buffer = ctypes.c_int64 * (returned.size // 8)

    def call(words: list[Any]) -> Any:
        answer = buffer()
        status = function(answer, *words)
        if status == OUT_OF_MEMORY:
            raise MemoryError(f"The kernel {name} could not allocate an array.")
        if status != FINISHED:
            raise RuntimeError(f"The kernel {name} failed. NUMBA_DISABLE_JIT=1 will show where.")
        return _value(build.returns, iter(returned.unpack(answer)))

    return call


def _value(kind: Any, words: Iterator[Any]) -> Any:
    if kind is None:
        return None
    if isinstance(kind, list):
        return tuple([_value(each, words) for each in kind])
    if isinstance(kind, dict):
        address = next(words)
        shape = tuple([next(words) for _ in range(kind["ndim"])])
        return np.asarray(_Returned(address, shape, kind["dtype"]))
    return bool(next(words)) if kind == "|b1" else next(words)


class _Returned:
    """Owns the memory of an array that a kernel returned."""

    def __init__(self, address: int, shape: tuple[int, ...], dtype: str) -> None:
        self._address = address
        self._free = _free  # The module's names may be gone by the time that it is needed.
        self.__array_interface__ = {
            "data": (address, False),
            "shape": shape,
            "typestr": dtype,
            "version": 3,
        }

    def __del__(self) -> None:
        self._free(self._address)


@cache
def setting() -> str:
    """All that machine code depends on, besides the kernel and its signature."""
    folder = Path(__file__).parent
    modules = ("compiler", "kernel", "kernel_cache", "kernel_memory", "machine_code", "object_file")
    sources = hashlib.sha256(b"".join((folder / f"{name}.py").read_bytes() for name in modules))
    options = {name: text for name, text in os.environ.items() if name.startswith("NUMBA_")}
    options.pop("NUMBA_CACHE_DIR", None)
    versions = (llvmlite.__version__, sys.implementation.cache_tag)
    return repr((sources.hexdigest(), sorted(options.items()), versions, _processor()))


@cache
def _processor() -> tuple[str, str, str]:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def target_machine() -> Any:
    """This processor, with the options that Numba gives its own code."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = _processor()
    target = llvm.Target.from_triple(triple)
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    return target.create_target_machine(
        cpu, features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True
    )


@cache
def declare_symbols() -> None:
    """Tell LLVM where the functions are that `kernel_memory.py` calls, and its thread-local key."""
    api = ctypes.pythonapi
    for name in _C_API:
        llvm.add_symbol(f"ogive_{name}", ctypes.cast(api[name], ctypes.c_void_p).value)
    key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", api))()
    create = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("PyThread_tss_create", api))
    if not key or create(key):
        raise MemoryError("No thread-local key is left.")
    llvm.add_symbol("ogive_key", key)


def _declare_c_runtime(symbols: list[str]) -> None:
    """Bind Python's own C library. LLVM would pick `msvcrt.dll`, whose `exp` rounds otherwise."""
    for symbol in symbols:
        if function := getattr(ctypes.cdll.ucrtbase, symbol, None):
            llvm.add_symbol(symbol, ctypes.cast(function, ctypes.c_void_p).value)


@cache
def _engine() -> Any:
    llvm.check_jit_execution()
    declare_symbols()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    return engine
