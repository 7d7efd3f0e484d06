"""Lets the command follow long passes over the data. The library is silent."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ogive.frozen import frozen


@frozen
class Step:
    """Task `done` of `tasks` in a pass has finished, having covered `rows` rows."""

    done: int
    tasks: int
    rows: int


_listener: ContextVar[Callable[[Step], None] | None] = ContextVar("listener", default=None)


@contextmanager
def following(listener: Callable[[Step], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(step: Step) -> None:
    if listener := _listener.get():
        listener(step)
