"""The standard `cached_property`, without the lock that Python 3.11 gives it."""

import functools
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or sys.version_info >= (3, 12):
    cached_property = functools.cached_property
else:

    class cached_property(functools.cached_property):
        """In 3.11 all objects share one lock, so threads would take turns, or deadlock."""

        def __get__(self, record: Any, owner: Any = None) -> Any:
            if record is None:
                return self
            value = vars(record)[self.attrname] = self.func(record)
            return value
