"""Checks a public call's options against their annotations, before any work is done."""

import functools
import inspect
from collections.abc import Callable
from numbers import Real
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np

from ogive.errors import ColumnError, OptionError

P = ParamSpec("P")
R = TypeVar("R")

# What stands for each annotated type, and its name in a message. pandas numbers its columns.
_ACCEPTED: dict[Any, tuple[Any, str]] = {
    bool: (bool | np.bool_ | int, "True or False"),
    int: (Real, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    NoneType: (NoneType, ""),
}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Refuse an option of the wrong type by name. Its range is for the function to check."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        for name, value in {
            **dict(zip(signature.parameters, args, strict=False)),
            **kwargs,
        }.items():
            if name in signature.parameters:
                _check(name, value, signature.parameters[name].annotation)
        return function(*args, **kwargs)

    return call


def _check(name: str, value: Any, annotation: Any) -> None:
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    if not all(member in _ACCEPTED for member in members):
        return
    if isinstance(value, float) and members[0] is int and float not in members and value % 1 != 0:
        raise OptionError(f"{name} must be a whole number; got {value!r}.")
    if any(isinstance(value, _ACCEPTED[member][0]) for member in members):
        return
    if str in members and hasattr(value, "__len__"):
        raise ColumnError(
            f"For {name}, one name is needed here, not a {type(value).__name__}. To use values, "
            "put them in the table as a column, and name that."
        )
    is_column_number = str in members and NoneType in members and isinstance(value, int)
    if not is_column_number:
        wanted = " or ".join(filter(None, (_ACCEPTED[member][1] for member in members)))
        raise OptionError(f"{name} must be {wanted}; got {value!r}.")
