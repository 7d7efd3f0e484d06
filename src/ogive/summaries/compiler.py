"""Compiles a function with Numba, or loads it from Numba's cache. Importing this loads Numba."""

import sys
from collections.abc import Callable
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

import numba

TESTED_RELEASES = ("0.68.",)


def compiled(source: Callable[..., Any], fastmath: frozenset[str]) -> Callable[..., Any]:
    options = {"nogil": True, "error_model": "numpy", "fastmath": set(fastmath) or False}
    jit: Any = partial(numba.njit, source, **options)
    try:
        dispatcher = jit(cache=True)
    except RuntimeError:  # No folder that Numba can write its cache to.
        dispatcher = jit()
    if numba.__version__.startswith(TESTED_RELEASES) and hasattr(dispatcher, "_cache"):
        dispatcher._cache.load_overload = partial(_load_lightly, dispatcher._cache)
    function: Callable[..., Any] = dispatcher
    return function


def _load_lightly(cache: Any, signature: Any, context: Any) -> Any:
    """Numba imports its whole compiler and SciPy before it runs cached code, which takes 0.3 s.

    Machine code needs only the runtime, and a compilation sets up the rest for itself. This reaches
    inside Numba, so other releases load the usual way. Numba's own lock is held throughout.
    """
    from numba.core.runtime.nrt import rtsys

    rtsys.initialize(context)
    environments: Any = sys.modules["numba.core.environment"]
    importer, environments.importlib = environments.importlib, SimpleNamespace(import_module=_named)
    try:
        with cache._guard_against_spurious_io_errors():
            return cache._load_overload(signature, context)
    finally:
        environments.importlib = importer


def _named(module: str) -> ModuleType:
    return sys.modules.get(module) or ModuleType(module)
