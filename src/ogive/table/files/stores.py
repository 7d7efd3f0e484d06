"""Bytes that can be read again from any offset: in a file, in memory, or spooled to scratch."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import IO

from ogive.errors import FileError
from ogive.table.scratch import Scratch

CHUNK = 2**20


@dataclass(frozen=True)
class Store:
    """The bytes from `start` to `stop` of a file, or `content` itself."""

    name: str
    start: int
    stop: int
    content: bytes | None = field(default=None, repr=False)
    path: Path | None = None
    stamp: tuple[int, int] | None = None
    """The file's size and time of change when it was first opened."""
    scratch: Scratch | None = None

    @classmethod
    def of_file(cls, path: Path, name: str, scratch: Scratch | None = None) -> "Store":
        stamp = _stamp(path.stat())
        return cls(name, 0, stamp[0], None, path.absolute(), stamp, scratch)

    @classmethod
    def of_bytes(cls, content: bytes, name: str) -> "Store":
        return cls(name, 0, len(content), content)

    @classmethod
    def of_chunks(cls, chunks: Iterable[bytes], name: str, room: int) -> "Store":
        """Held in memory up to `room` bytes, and in a temporary file beyond."""
        held = []
        size = 0
        chunks = iter(chunks)
        for chunk in chunks:
            held.append(chunk)
            size += len(chunk)
            if size > room:
                break
        else:
            return cls.of_bytes(b"".join(held), name)
        scratch = Scratch()
        path = scratch.path()
        try:
            with scratch.create(path) as file:
                file.writelines(chain((held.pop(0) for _ in range(len(held))), chunks))
        except BaseException:
            scratch.close()
            raise
        return cls.of_file(path, name, scratch)

    def __len__(self) -> int:
        return self.stop - self.start

    def part(self, start: int, stop: int | None = None) -> "Store":
        """Offsets count from this store's own start."""
        stop = len(self) if stop is None else min(stop, len(self))
        content = None if self.content is None else self.content[start:stop]
        return replace(self, start=self.start + start, stop=self.start + stop, content=content)

    def loaded(self) -> "Store":
        return replace(self, content=self.read())

    def released(self) -> "Store":
        """Without its content, if that can be read again."""
        return replace(self, content=None) if self.path else self

    def read(self) -> bytes:
        if self.content is not None:
            return self.content
        with self.opened() as file:
            return file.read(len(self))

    def chunks(self) -> Iterator[bytes]:
        return (self.part(start, start + CHUNK).read() for start in range(0, len(self), CHUNK))

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        """The bytes as a file, which must be as it was, before the block and after it."""
        if self.path is None:
            import io

            yield io.BytesIO(self.read())
            return
        try:
            file = self.path.open("rb")
        except OSError as error:
            hint = (
                " Workers need a TMPDIR that they share with this machine." if self.scratch else ""
            )
            raise FileError(f"Cannot read '{self.name}': {error.strerror}.{hint}") from None
        with file:
            self._check_unchanged(file)
            file.seek(self.start)
            yield file
            self._check_unchanged(file)

    def _check_unchanged(self, file: IO[bytes]) -> None:
        if _stamp(os.fstat(file.fileno())) != self.stamp:
            raise FileError(f"'{self.name}' changed while it was in use; read it again.")


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: file.read(CHUNK), b"")
