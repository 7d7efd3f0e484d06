"""Declares the package's plain records, and their members that are worked out on first use."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[T]) -> type[T]:
    """A dataclass that mypy holds frozen.

    `dataclass(frozen=True)` compiles six methods for each class, which came to an eighth of a
    short command's time. This compiles one, and shares the rest.
    """
    for name, method in (("__eq__", _equal), ("__hash__", _hashed), ("__repr__", _shown)):
        if name not in vars(cls):
            setattr(cls, name, method)
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or else `dataclass` would inspect it for one.
    return dataclass(eq=False, repr=False)(cls)


class _Cached(cached_property[T]):
    """Python 3.11's own has one lock for all objects, so threads would take turns."""

    def __get__(self, record: Any, owner: Any = None) -> Any:
        if record is None:
            return self
        value = vars(record)[self.attrname] = self.func(record)
        return value


if TYPE_CHECKING:
    cached = cached_property
else:
    cached = _Cached


def _values(record: Any) -> tuple[Any, ...]:
    return tuple(getattr(record, each.name) for each in fields(record) if each.compare)


def _equal(record: Any, other: Any) -> bool:
    return type(record) is type(other) and _values(record) == _values(other)


def _hashed(record: Any) -> int:
    return hash(_values(record))


def _shown(record: Any) -> str:
    shown = (f"{each.name}={getattr(record, each.name)!r}" for each in fields(record) if each.repr)
    return f"{type(record).__name__}({', '.join(shown)})"
