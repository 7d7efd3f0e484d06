"""Turns bytes into text."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ogive.errors import FileError

_CONTEXT = 4096


def encoding_of(content: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252, by ftfy's rule. Valid UTF-8 does not wait for its import."""
    try:
        content.decode()
    except UnicodeDecodeError as error:
        import ftfy

        # ftfy takes text with no line feed for MacRoman; two keep UTF-16 at an even length.
        sample = content[error.start : error.start + _CONTEXT]
        try:
            return ftfy.guess_bytes(sample + b"\n\n")[1]
        except UnicodeDecodeError as cut:
            return cut.encoding.removesuffix("-le").removesuffix("-be")
    return "utf-8"


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    """The text of the file `name`, without a byte-order mark."""
    with suppress(UnicodeDecodeError):
        if encoding is None:  # The usual case, in one pass.
            return content.decode("utf-8-sig")
    encoding = encoding or encoding_of(content)
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise _undecodable(name, encoding) from None


def in_utf8(chunks: Iterable[bytes], name: str, encoding: str) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(chunks, encoding))
    except UnicodeError:
        raise _undecodable(name, encoding) from None


def _undecodable(name: str, encoding: str) -> FileError:
    return FileError(f"'{name}' is not {encoding} text, or is cut off; set encoding= to its own.")
