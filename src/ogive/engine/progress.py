"""Lets the command follow long passes over the data. The library is silent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """Task `done` of `tasks` in a pass has finished, having covered `rows` rows."""

    done: int
    tasks: int
    rows: int


_listener: ContextVar[Callable[[Progress], None] | None] = ContextVar("listener", default=None)


@contextmanager
def following(listener: Callable[[Progress], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(step: Progress) -> None:
    if listener := _listener.get():
        listener(step)
