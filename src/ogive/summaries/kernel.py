"""Runs one kernel source either as plain Python or compiled by Numba.

Loading machine code costs 0.04 s and a first compile costs seconds, so small calls are interpreted
until they have cost about as much. Small calls keep strict IEEE order either way, which makes a
result depend on its input alone and never on what ran before. Only large calls may reorder sums.
"""

import os
import threading
import time
import types
from collections.abc import Callable, Hashable
from functools import cache
from importlib import import_module
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from ogive import thresholds
from ogive.caching import cached_property

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Codes = NDArray[np.int32]
Flags = NDArray[np.bool_]

P = ParamSpec("P")
R = TypeVar("R")

REORDER = frozenset({"reassoc", "contract", "nsz"})
"""Lets sums vectorise. NaN and infinity keep their meaning."""
REORDER_FINITE = REORDER | {"nnan", "ninf"}
"""Lets minima and maxima vectorise too. For values known to be finite."""

# Seconds of interpreting, in all and in one kernel, after which it is loaded or else compiled.
_PATIENCE_TO_LOAD = (0.04, 0.001)
_PATIENCE_TO_COMPILE = (1.0, 0.02)
_NEVER_COMPILES = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")
_building = threading.RLock()


class Kernel(Generic[P, R]):
    """A loop over arrays. It may call other kernels."""

    _all_interpreted_seconds = 0.0
    _has_met_large_call = False

    def __init__(
        self,
        source: Callable[P, R],
        fastmath: frozenset[str],
        writes: tuple[str, ...],
        work: Callable[..., int] | None,
    ) -> None:
        self._source, self._fastmath, self._work = source, fastmath, work
        parameters = source.__code__.co_varnames
        self._written = {parameters.index(name) for name in writes}
        self._builds: dict[Hashable, Callable[[list[Any]], R] | None] = {}
        self._jitted: dict[Hashable, Any] = {}
        self._interpreted_seconds = 0.0
        self.__doc__ = source.__doc__

    def __reduce__(self) -> str:
        return self._source.__name__

    @property
    def __module__(self) -> str:  # type: ignore[override]
        return self._source.__module__

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if kwargs:
            raise TypeError("A kernel takes its arguments by position.")
        inputs: tuple[Any, ...] = (*args, *self._defaults(len(args)))
        if self._work:
            steps = self._work(*args)
        else:
            steps = max([arg.size for arg in args if isinstance(arg, np.ndarray)], default=0)
        is_large = steps >= thresholds.LARGE_CALL
        if is_large:
            Kernel._has_met_large_call = True
        must_compile = is_large or self._has_cost(*_PATIENCE_TO_COMPILE)
        if _NEVER_COMPILES or not (must_compile or self._has_cost(*_PATIENCE_TO_LOAD)):
            return self._interpret(inputs)
        for at in self._written:
            if isinstance(inputs[at], np.ndarray) and not inputs[at].flags.writeable:
                raise ValueError(f"{self._source.__name__} cannot write to a read-only array.")
        words: list[Any] = []
        key = (is_large and self._reorders, _machine_code().flatten(inputs, words))
        if key not in self._builds or (must_compile and not self._builds[key]):
            with _building:
                self._builds[key] = self._builds.get(key) or self._build(*key, must_compile)
        build = self._builds[key]
        return build(words) if build else self._interpret(inputs)

    def _interpret(self, args: tuple[Any, ...]) -> R:
        inputs = list(args)
        for at, arg in enumerate(args):
            if isinstance(arg, np.ndarray) and at not in self._written:
                inputs[at] = view = arg.view()
                view.setflags(write=False)
        began = time.thread_time()
        with np.errstate(all="ignore"):
            answer = self._python(*inputs)
        spent = time.thread_time() - began
        self._interpreted_seconds += spent
        Kernel._all_interpreted_seconds += spent
        return answer

    def _defaults(self, given: int) -> tuple[Any, ...]:
        lacking = self._source.__code__.co_argcount - given
        return (self._source.__defaults__ or ())[-lacking:] if lacking else ()

    def _has_cost(self, in_all: float, own: float) -> bool:
        return self._interpreted_seconds >= own and (
            Kernel._has_met_large_call or Kernel._all_interpreted_seconds >= in_all
        )

    @cached_property
    def _helpers(self) -> dict[str, "Kernel[..., Any]"]:
        scope = self._source.__globals__
        names = self._source.__code__.co_names
        return {name: scope[name] for name in names if isinstance(scope.get(name), Kernel)}

    @cached_property
    def _reorders(self) -> bool:
        return bool(self._fastmath) or any(helper._reorders for helper in self._helpers.values())

    @cached_property
    def _python(self) -> Callable[..., R]:
        return self._bound({name: helper._python for name, helper in self._helpers.items()})

    def _bound(self, helpers: dict[str, Any]) -> Callable[..., R]:
        """A copy of the source that calls these builds of its helpers."""
        source = self._source
        scope = source.__globals__ | helpers
        copy = types.FunctionType(source.__code__, scope, argdefs=source.__defaults__)
        copy.__annotations__ = source.__annotations__
        return copy

    def _build(
        self, reorders: bool, signature: tuple[Any, ...], must_compile: bool
    ) -> Callable[[list[Any]], R] | None:
        """The machine code for this signature: from the cache, or else compiled if it must be."""
        import hashlib

        from ogive.summaries import kernel_cache, machine_code

        identity = repr((self._identity, reorders, signature, machine_code.setting()))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        name = f"{self.__module__.rpartition('.')[2]}_{self._source.__name__.strip('_')}_{digest}"
        saved = kernel_cache.read(name)
        if saved and saved.numba and not must_compile:
            return None  # Its code would wait for Numba to load.
        if function := saved and machine_code.loaded(name, signature, saved):
            return function
        if not must_compile:
            return None
        from ogive.summaries.compiler import compiled

        build = compiled(name, self._for_numba(reorders, is_helper=False), signature)
        if not (function := machine_code.loaded(name, signature, build)):
            raise RuntimeError(f"The kernel {name} needs one of {build.symbols}, which is missing.")
        kernel_cache.write(name, build)
        return function

    def _for_numba(self, reorders: bool, is_helper: bool) -> Any:
        from ogive.summaries.compiler import jitted

        reorders = reorders and self._reorders
        if (reorders, is_helper) not in self._jitted:
            helpers = {
                name: helper._for_numba(reorders, is_helper=True)
                for name, helper in self._helpers.items()
            }
            fastmath = self._fastmath if reorders else frozenset()
            self._jitted[reorders, is_helper] = jitted(self._bound(helpers), fastmath, is_helper)
        return self._jitted[reorders, is_helper]

    @cached_property
    def _identity(self) -> str:
        """The code, with the helpers and constants that compiling it would take in."""
        source = self._source
        code = _described(source.__code__, source.__globals__)
        return repr((code, source.__defaults__, sorted(self._fastmath)))


def _described(value: Any, scope: dict[str, Any]) -> Any:
    if isinstance(value, Kernel):
        return value._identity
    if isinstance(value, types.CodeType):
        names = value.co_names
        named = [scope.get(name) for name in names]
        modules = [vars(each) for each in named if isinstance(each, types.ModuleType)]
        members = [module.get(name) for module in modules for name in names]
        used = [*value.co_consts, *named, *(each for each in members if not callable(each))]
        return value.co_code, value.co_argcount, names, [_described(each, scope) for each in used]
    if isinstance(value, types.ModuleType):
        return value.__name__
    if isinstance(value, np.ndarray):
        # Numba would refer to any other array by its address, which no later process shares.
        if value.nbytes > 2**16 or not value.flags.c_contiguous:
            raise TypeError("Pass a large or strided array to a kernel as an argument.")
        return value.dtype.str, value.shape, value.tobytes()
    return repr(value)


@cache
def _machine_code() -> Any:
    """Imported on first use, since it loads LLVM."""
    return import_module("ogive.summaries.machine_code")


def kernel(
    *,
    fastmath: frozenset[str] = frozenset(),
    writes: tuple[str, ...] = (),
    work: Callable[..., int] | None = None,
) -> Callable[[Callable[P, R]], Kernel[P, R]]:
    """Mark a function as a kernel. Call it with positional arguments.

    Args:
        fastmath: The liberties that large calls may take in this function's own arithmetic.
        writes: The array parameters that it changes. The others arrive read-only.
        work: Loop steps for given arguments, where that is not the size of the largest array.
    """
    return lambda source: Kernel(source, fastmath, writes, work)
