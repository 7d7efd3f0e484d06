"""The grammar of quoted fields in delimited text.

A quote closes a field only at the field's edge, so a stray one can never join two rows. Beside
RFC 4180's doubled quotes, the grammar allows R's `\\"` and bare inner quotes, as in `"10" pipe"`.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

import numpy as np

from ogive.table.options import WHITESPACE

Quoting = Literal["none", "regular", "irregular"]

CACHE_BYTES = 2**18
"""Work on parts that fit the processor's cache is about twice as fast."""

_DOUBLED = r'"(?P<doubled>(?:[^"]++|"")*+)"'
_ESCAPED = r'"(?P<escaped>(?:[^"\\]++|\\"?)*+)"'
_QUOTE = ord('"')


def _edges(separator: str) -> str:
    return "\r\n" + (" \t" if separator == WHITESPACE else separator)


def _quoted(separator: str, escapes_first: bool = False) -> str:
    edges = re.escape(_edges(separator))
    strict = f"{_ESCAPED}|{_DOUBLED}" if escapes_first else f"{_DOUBLED}|{_ESCAPED}"
    return f'(?:{strict}|"(?P<loose>[^{edges}]*)")(?= *(?:[{edges}]|\\Z))'


@cache
def _field(separator: str, escapes_first: bool) -> re.Pattern[str]:
    edges = re.escape(_edges(separator))
    return re.compile(f" *+(?:{_quoted(separator, escapes_first)} *|(?P<bare>[^{edges}]*))")


def split_row(text: str, start: int, separator: str) -> tuple[list[str], int, bool]:
    """A row's fields, the offset of its line end, and whether it leaves a quote unclosed."""
    fields = _fields(text, start, separator, escapes_first=False)
    strays = _strays(fields)
    if strays and '\\"' in text[start : fields[-1].end()]:
        # In "a \", b" the escaped quote stands at an edge, and is no end of the field.
        others = _fields(text, start, separator, escapes_first=True)
        if not _strays(others):
            fields = others
            strays = []
    unclosed = any(cell.startswith('"') and cell.count('"') == 1 for cell in strays)
    return list(map(_text_of, fields)), fields[-1].end(), unclosed


def _fields(text: str, start: int, separator: str, escapes_first: bool) -> list[re.Match[str]]:
    match = _field(separator, escapes_first).match
    fields = []
    while field := match(text, start):
        fields.append(field)
        if not text.startswith(separator, field.end()):
            break
        start = field.end() + 1
    return fields


def _strays(fields: list[re.Match[str]]) -> list[str]:
    return [cell for field in fields if (cell := field["bare"]) and '"' in cell]


def _text_of(field: re.Match[str]) -> str:
    if field.lastgroup == "doubled":
        return field["doubled"].replace('""', '"')
    return field[str(field.lastgroup)].replace('\\"', '"')


def quoting_of(content: bytes, separator: str) -> Quoting:
    """Whether any field is quoted, and if so whether every quote follows RFC 4180.

    Polars takes quotes in pairs wherever they stand, so it is given regular text only. The content
    ends with a line feed.
    """
    if b'"' not in content:
        return "none"
    codes = np.frombuffer(content, np.uint8)
    is_edge = np.zeros(256, np.bool_)
    is_edge[list(_edges(separator).encode() + b'"')] = True
    seen = 0
    for start in range(0, len(codes), CACHE_BYTES):
        quotes = start + np.flatnonzero(codes[start : start + CACHE_BYTES] == _QUOTE)
        before = codes[quotes[seen % 2 :: 2] - 1]
        after = codes[quotes[1 - seen % 2 :: 2] + 1]
        if not (is_edge[before].all() and is_edge[after].all()):
            break
        seen += len(quotes)
    else:
        if seen % 2 == 0:
            return "regular"
    return "irregular" if any(quoted_fields(content, separator)) else "none"


@cache
def _opening(separator: str) -> re.Pattern[bytes]:
    return re.compile(f'{_quoted(separator)}|"(?:[^"]++|"")*+\\Z|"'.encode())


def quoted_fields(content: bytes, separator: str, start: int = 0) -> Iterator[re.Match[bytes]]:
    """The fields that open with a quote, of which the last may be cut off. 5" is not one."""
    edges = _edges(separator).encode()
    while (start := content.find(b'"', start)) >= 0:
        before = start
        while separator != WHITESPACE and before and content[before - 1] == ord(" "):
            before -= 1
        opens = before == 0 or content[before - 1] in edges
        if opens and (field := _opening(separator).match(content, start)):
            yield field
            start = field.end()
        else:
            start += 1


def outside_quotes(content: bytes, separator: str, end: int) -> int:
    """An offset, as late as a short search finds, that is surely in no quoted field.

    A quote between an ordinary character and a field's edge closes a field or is a stray.
    """
    edges = _edges(separator).encode()
    for _ in range(1000):
        quote = content.rfind(b'"', 0, end)
        if quote <= 0:
            break
        if content[quote - 1] not in edges + b'" \\' and content[quote + 1] in edges:
            return quote + 1
        end = quote
    return 0
