"""Compiles kernels with Numba and keeps them in its cache. Importing this loads Numba.

Numba numbers the cache files of one function as it saves them, so two processes that save two
signatures at once can swap them. Here each signature, source file and processor has a cache name
of its own, and whichever process saves last writes the same thing.
"""

import hashlib
import sys
import threading
import types
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

_LOADING_SECONDS = 0.6
_compiling = threading.RLock()


def jitted(source: Callable[..., Any], fastmath: frozenset[str], **options: Any) -> Any:
    """Wrappers that nothing calls are left out, since they too take time to compile."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return numba.njit(source, fastmath=set(fastmath) or False, **options)


class Compiled:
    """A function that is compiled, or loaded, for each signature that it meets."""

    def __init__(self, source: Any, fastmath: frozenset[str], name: str) -> None:
        self._source, self._fastmath, self._name = source, fastmath, name
        self._builds: dict[Hashable, Callable[..., Any]] = {}

    def __call__(self, *args: Any) -> Any:
        key = tuple(map(_quick_type, args))
        if key not in self._builds:
            with _compiling, _announced():
                if key not in self._builds:
                    self._builds[key] = self._build(tuple(map(numba.typeof, args)))
        return self._builds[key](*args)

    def _build(self, signature: tuple[Any, ...]) -> Any:
        source = self._source
        copy = types.FunctionType(source.__code__, source.__globals__, argdefs=source.__defaults__)
        identity = f"{signature} {_setting(source.__code__.co_filename)}".encode()
        copy.__qualname__ = f"{self._name}_{hashlib.sha256(identity).hexdigest()[:12]}"
        # A damaged cache raises whatever its unpickling meets, and a full disk an OSError.
        for is_retry in (False, True):
            with suppress(Exception):
                dispatcher = jitted(copy, self._fastmath, cache=True)
                if is_retry:
                    dispatcher.recompile()  # This empties the function's cache.
                dispatcher.compile(signature)
                return dispatcher
        return jitted(copy, self._fastmath)


@contextmanager
def _announced() -> Iterator[None]:
    """Tell a terminal why it waits, if a kernel takes longer than loading one does."""
    timer = threading.Timer(_LOADING_SECONDS, _say_compiling)
    if sys.stderr and sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


@cache
def _say_compiling() -> None:
    print("\rCompiling kernels; later runs will not wait for this.", file=sys.stderr)


@cache
def _setting(file: str) -> str:
    source = hashlib.sha256(Path(file).read_bytes()).hexdigest()
    return f"{source} {numba.__version__} {get_host_cpu_features().flatten()}"


def _quick_type(value: Any) -> Any:
    """Differs wherever Numba's type does, and takes a tenth as long to find."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return tuple(map(_quick_type, value)) if isinstance(value, tuple) else type(value)
