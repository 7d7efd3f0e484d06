"""Runs tasks on threads and merges what they return, always in the same order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")
R = TypeVar("R")

_KEPT_BYTES = 2**25
_thread = threading.local()


def thread_count() -> int:
    """`OGIVE_THREADS`, or else as many as Polars uses, which respects container limits."""
    setting = os.environ.get("OGIVE_THREADS", "")
    return max(int(setting), 1) if setting.isdigit() else pl.thread_pool_size()


def in_parallel(
    function: Callable[[T], R],
    items: Sequence[T],
    *,
    worthwhile: bool = True,
    most: int | None = None,
) -> Iterator[R]:
    """Yield `function(item)` in order. Few results wait at a time, which bounds memory."""
    threads = min(thread_count(), len(items), most or len(items))
    if threads <= 1 or not worthwhile or getattr(_thread, "is_worker", False):
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    _keep_freed_arrays()
    pool = ThreadPoolExecutor(threads, initializer=setattr, initargs=(_thread, "is_worker", True))
    waiting: deque[Future[R]] = deque()
    try:
        with one_blas_thread():
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > 2 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def _keep_freed_arrays() -> None:
    """Have one batch's working arrays reuse the last one's memory, as they do in a long session.

    glibc returns free memory to the system once it passes twice the largest block yet freed (see
    M_MMAP_THRESHOLD in mallopt(3)), and taking it back can cost a third of a pass.
    """
    np.empty(_KEPT_BYTES // 2, np.uint8)


class _OneBlasThread:
    """The limit is the whole process's, so the first caller sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callers = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit = _blas().limit(limits=1, user_api="blas")
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


def one_blas_thread(worthwhile: bool = True) -> AbstractContextManager[None]:
    """A context for many small products, where waking BLAS's threads costs more than it gains."""
    return _ONE_BLAS_THREAD if worthwhile else nullcontext()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def merge(first: Any, second: Any) -> Any:
    """Combine two summaries. Numbers and arrays add; tuples, lists and dicts merge by position."""
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, int | float | np.ndarray | np.number):
        return first + second
    if isinstance(first, dict):
        return {key: merge(value, second[key]) for key, value in first.items()}
    if isinstance(first, tuple | list):
        merged = [merge(*pair) for pair in zip(first, second, strict=True)]
        return getattr(first, "_make", type(first))(merged)
    if first is None:
        return None
    raise TypeError(f"A {type(first).__name__} is not a mergeable summary.")
