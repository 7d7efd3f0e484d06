"""Keeps kernels' machine code on disk.

A file's name is a digest of all that its code depends on, so it is never stale, and two processes
that save it at once save the same thing. It starts with a checksum, so damage only costs a compile.
"""

import hashlib
import json
import os
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

_CHECKSUM_BYTES = 32


class Build(NamedTuple):
    """A kernel, compiled for one signature."""

    returns: Any
    """None, a scalar's dtype, an array's `dtype` and `ndim` in a dict, or a list of these."""
    symbols: list[str]
    """What the code takes from outside itself."""
    numba: str | None
    """The version of Numba whose runtime it calls, if it does."""
    code: bytes
    """An object file."""


def read(name: str) -> Build | None:
    for folder in _folders():
        with suppress(OSError):
            saved = (folder / f"{name}.kernel").read_bytes()
            content = saved[_CHECKSUM_BYTES:]
            if saved[:_CHECKSUM_BYTES] == _checksum(name, content):
                header, _, code = content.partition(b"\n")
                return Build(**json.loads(header), code=code)
    return None


def write(name: str, build: Build) -> None:
    """Save in the first folder that allows it, if any does."""
    header = build._asdict()
    code = header.pop("code")
    content = json.dumps(header).encode() + b"\n" + code
    for folder in _folders():
        draft = folder / f"{name}.{os.getpid()}.{threading.get_ident()}.draft"
        with suppress(OSError):
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(_checksum(name, content) + content)
                draft.replace(folder / f"{name}.kernel")
                return
            finally:
                draft.unlink(missing_ok=True)


def _checksum(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


def _folders() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen) / "ogive"
        return
    yield Path(__file__).parent / "__pycache__"
    from platformdirs import user_cache_path

    with suppress(RuntimeError):  # The user has no home.
        if (home := user_cache_path("ogive")).is_absolute():
            yield home / "kernels"
