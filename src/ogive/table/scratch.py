"""Temporary files: private to the user, and removed on success, error and interrupt."""

import itertools
import os
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, Self

import polars as pl

from ogive.errors import FileError


class Scratch:
    """A folder of mode 0700 under TMPDIR.

    It goes at the end of a `with` block, with the last reference to it, or at exit, whichever
    comes first. A pickled copy names the same folder and never removes it.
    """

    def __init__(self) -> None:
        import tempfile

        with _explained("the temporary folder"):
            self.folder = Path(tempfile.mkdtemp(prefix="ogive-"))
        self._numbers = itertools.count()
        self._remove = weakref.finalize(self, _remove, self.folder, os.getpid())

    def path(self, suffix: str = "") -> Path:
        """A name in the folder that no thread or process has used."""
        return self.folder / f"{os.getpid()}-{id(self):x}-{next(self._numbers)}{suffix}"

    @contextmanager
    def create(self, path: Path) -> Iterator[IO[bytes]]:
        """Open a file to append to. A full disk becomes one clear error."""
        with _explained(f"'{self.folder.parent}'"), path.open("ab") as file:
            yield file

    def store(self, frame: pl.DataFrame) -> Path:
        """Write a frame to a new file, for `polars.read_ipc`."""
        path = self.path(".arrow")
        with self.create(path) as file:
            frame.write_ipc(file)
        return path

    def close(self) -> None:
        if hasattr(self, "_remove"):
            self._remove()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {"folder": self.folder}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.folder = state["folder"]
        self._numbers = itertools.count()


def _remove(folder: Path, owner: int) -> None:
    import shutil

    if os.getpid() == owner:  # A forked child inherits the finalizer.
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _explained(place: str) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
        raise FileError(
            f"Cannot write temporary files in {place}: {reason}. Free some space, set TMPDIR to "
            "another folder, or raise the memory budget."
        ) from None
