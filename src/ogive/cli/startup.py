"""What shortens a command, and a library may not do: process-wide settings, and early starts."""

import gc
import os
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ogive.table.files.read_ahead import ReadAhead

_NOT_READ_AHEAD = ("--where", "--join", "--memory", "--scheduler", "--help", "-h")
_READ_EVERY_COLUMN = ("check", "report")


def tune() -> None:
    # Imports make many objects and no garbage: collecting among them is a fifth of a short run.
    gc.set_threshold(1_000_000)
    # NumPy's idle BLAS threads would spin for a tenth of a second as soon as it is imported.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    # While another thread imports, the threads that feed Polars would wait 5 ms for each turn.
    sys.setswitchinterval(0.0002)


def read_ahead(command: str, args: Sequence[str]) -> "ReadAhead | None":
    """Start on a Parquet file before the command line is parsed, which needs the analysis imported.

    A wrong guess at the file or its columns costs only time.
    """
    options = {word.partition("=")[0] for word in args}
    if not args or not options.isdisjoint(_NOT_READ_AHEAD):
        return None
    if not (args[0].endswith(".parquet") and os.path.isfile(args[0])):
        return None
    from ogive.table.files.read_ahead import ReadAhead

    values = [word.partition("=")[2] if word.startswith("--") else word for word in args[1:]]
    return ReadAhead(Path(args[0]), None if command in _READ_EVERY_COLUMN else values)


def import_in_background(needs_distributions: bool) -> None:
    """Import what a large table's analysis will need, while Polars reads it."""
    from ogive.engine.workers import one_blas_thread

    def load() -> None:
        import_module("ogive.summaries.machine_code")
        if needs_distributions:
            import_module("scipy.special")

    # Its first use lists the loaded libraries, which can deadlock with a thread that loads one.
    with one_blas_thread():
        threading.Thread(target=load).start()
