"""The syntax of delimited text: where quoted fields and rows begin and end."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ogive.table.files.stores import Store
from ogive.table.limits import MAX_ROW_BYTES, too_long
from ogive.table.options import WHITESPACE

_QUOTED = re.compile(rb'"[^"]*(?:""[^"]*)*("|\Z)')
_PROBE = 4096


class Record(NamedTuple):
    """A row's fields, and its first line counting from 0."""

    line: int
    cells: list[str]
    spaced: bool = False
    """Whether a space follows each comma, as in a sentence. Known for a file's first rows only."""

    @property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))

    @property
    def first(self) -> str:
        """The first cell that is filled."""
        return next(filter(None, map(str.strip, self.cells)), "")

    @property
    def is_blank(self) -> bool:
        return not self.first


def records(text: str, separator: str) -> Iterator[Record]:
    """Python's reader is slow, but forgives stray quotes and knows every line end."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    if separator == WHITESPACE:
        text, separator = re.sub("(?m)^#\t", "# ", tabbed(text.encode()).decode()), "\t"
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    line = 0
    for cells in reader:
        yield Record(line, cells)
        line = reader.line_num


def tabbed(content: bytes) -> bytes:
    """Columns that runs of spaces and tabs separate, with one tab between them instead."""
    codes = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    space = (codes == ord(" ")) | (codes == ord("\t"))
    if b'"' in content:
        space &= ~np.logical_xor.accumulate(codes == ord('"'))
    firsts = ~(space & np.roll(space, 1))
    codes, space = codes[firsts], space[firsts]
    ends = (codes == ord("\n")) | (codes == ord("\r"))
    outer = space & (np.roll(ends, 1) | np.roll(ends, -1))
    return np.where(space, np.uint8(ord("\t")), codes)[~outer][1:-1].tobytes()


def quoted_fields(content: bytes, separator: str, start: int = 0) -> Iterator[re.Match[bytes]]:
    """Fields that open with a quote; group 1 is empty if none closes it. 5" is not one."""
    openers = _edges(separator)
    while (start := content.find(b'"', start)) >= 0:
        before = start
        while separator != WHITESPACE and before and content[before - 1] == ord(" "):
            before -= 1
        opens = before == 0 or content[before - 1] in openers
        if opens and (field := _QUOTED.match(content, start)):
            yield field
            start = field.end()
        else:
            start += 1


def _edges(separator: str) -> bytes:
    return b"\r\n" + (b" \t" if separator == WHITESPACE else separator.encode())


def last_row_end(content: bytes, separator: str | None, spare: int = 0) -> int:
    """The offset after the last line feed outside quotes and the `spare` last bytes, or 0.

    The content starts a row. With no separator, as in JSON Lines, every line is a row.
    """
    end = content.rfind(b"\n", 0, max(len(content) - spare, 0)) + 1
    if separator is None or b'"' not in content:
        return end
    while end:
        fields = quoted_fields(content, separator, _outside_quotes(content, separator, end))
        around = next((field for field in fields if field.end() >= end), None)
        if around is None or around.start() >= end:
            break
        end = content.rfind(b"\n", 0, around.start()) + 1
    return end


def _outside_quotes(content: bytes, separator: str, end: int) -> int:
    """An offset, as late as a short search finds, that is surely in no quoted field.

    A quote between an ordinary character and a field's edge closes a field or is a stray.
    """
    edges = _edges(separator)
    for _ in range(1000):
        quote = content.rfind(b'"', 0, end)
        if quote <= 0:
            break
        if content[quote - 1] not in edges + b'" ' and content[quote + 1] in edges:
            return quote + 1
        end = quote
    return 0


def cut(store: Store, size: int, separator: str | None, spare: int = 0) -> Iterator[Store]:
    """Parts of about `size` bytes that hold whole rows. The last holds `spare` bytes or more."""
    start, wanted = 0, size
    while start + wanted + spare < len(store):
        # Ending the part at a line's end saves copying it again.
        probe = store.part(start + wanted, min(start + wanted + _PROBE, len(store) - spare)).read()
        part = store.part(start, start + wanted + probe.find(b"\n") + 1).loaded()
        if end := last_row_end(part.read(), separator):
            yield part.part(0, end)
            start, wanted = start + end, size
        elif wanted > MAX_ROW_BYTES:
            raise too_long("row", MAX_ROW_BYTES, store.name)
        else:
            wanted *= 2
    yield store.part(start).loaded()
