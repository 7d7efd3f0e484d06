"""Where the rows of delimited text begin and end."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ogive.table.files.quoting import outside_quotes, quoted_fields, split_row
from ogive.table.files.stores import Store
from ogive.table.limits import MAX_ROW_BYTES, too_long
from ogive.table.options import WHITESPACE

_UNQUOTED_LINE = re.compile(r'([^"\r\n]*+)(?:\r\n?|\n|\Z)')
_LINE_END = re.compile(r"\r\n?|\n")
_PROBE = 4096


class Record(NamedTuple):
    """A row's fields, and its first line counting from 0."""

    line: int
    cells: list[str]
    spaced: bool = False
    """Whether a space follows each comma, as in a sentence. Known for a file's first rows only."""
    unclosed: bool = False
    """Whether a field opens with a quote that nothing closes."""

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
    """Every row, for any line end and any use of quotes. It is slow beside Polars."""
    if separator == WHITESPACE:
        text, separator = re.sub("(?m)^#\t", "# ", tabbed(text.encode()).decode()), "\t"
    start = line = 0
    while start < len(text):
        if unquoted := _UNQUOTED_LINE.match(text, start):
            cells = unquoted[1].split(separator) if unquoted[1] else []
            if " " in unquoted[1]:
                cells = [cell.lstrip(" ") for cell in cells]
            yield Record(line, cells)
            start = unquoted.end()
            line += 1
        else:
            cells, end, unclosed = split_row(text, start, separator)
            yield Record(line, cells, unclosed=unclosed)
            line += 1 + len(_LINE_END.findall(text, start, end))
            start = end + 1 + text.startswith("\r\n", end)


def tabbed(content: bytes) -> bytes:
    """Columns that runs of spaces and tabs separate, with one tab between them instead."""
    codes = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    space = (codes == ord(" ")) | (codes == ord("\t"))
    if b'"' in content:
        quotes = (codes == ord('"')) & (np.roll(codes, 1) != ord("\\"))
        space &= ~np.logical_xor.accumulate(quotes)
    firsts = ~(space & np.roll(space, 1))
    codes, space = codes[firsts], space[firsts]
    ends = (codes == ord("\n")) | (codes == ord("\r"))
    outer = space & (np.roll(ends, 1) | np.roll(ends, -1))
    return np.where(space, np.uint8(ord("\t")), codes)[~outer][1:-1].tobytes()


def last_row_end(content: bytes, separator: str | None, spare: int = 0) -> int:
    """The offset after the last line feed outside quotes and the `spare` last bytes, or 0.

    The content starts a row. With no separator, as in JSON Lines, every line is a row.
    """
    end = content.rfind(b"\n", 0, max(len(content) - spare, 0)) + 1
    if separator is None or b'"' not in content:
        return end
    while end:
        fields = quoted_fields(content, separator, outside_quotes(content, separator, end))
        around = next((field for field in fields if field.end() >= end), None)
        if around is None or around.start() >= end:
            break
        end = content.rfind(b"\n", 0, around.start()) + 1
    return end


def cut(store: Store, size: int, separator: str | None, spare: int = 0) -> Iterator[Store]:
    """Parts of about `size` bytes that hold whole rows. The last holds `spare` bytes or more."""
    start = 0
    wanted = size
    while start + wanted + spare < len(store):
        # Ending the part at a line's end saves copying it again.
        probe = store.part(start + wanted, min(start + wanted + _PROBE, len(store) - spare)).read()
        part = store.part(start, start + wanted + probe.find(b"\n") + 1).loaded()
        if end := last_row_end(part.read(), separator):
            yield part.part(0, end)
            start = start + end
            wanted = size
        elif wanted > MAX_ROW_BYTES:
            raise too_long("row", MAX_ROW_BYTES, store.name)
        else:
            wanted *= 2
    yield store.part(start).loaded()
