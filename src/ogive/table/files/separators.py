"""Chooses the separator that makes the most regular table of a file's first lines."""

import re
from itertools import islice

from ogive.table.files.cell_types import column_looks, look_of, usual_width
from ogive.table.files.footer import starts_like_a_note
from ogive.table.files.records import Record, records
from ogive.table.options import WHITESPACE

_CANDIDATES = ("\t", ";", "|", ",", WHITESPACE)
"""In a tie the rarer character wins: 1,5;2,5 is two numbers."""
_ROWS = 60
_MOST_TITLES = 4
_NO_SEPARATOR = "\x1f"


def find_separator(head: str) -> str:
    """For a single column, a character that does not occur."""
    head = re.sub("(?m)^# .*\n", "", head) or head
    present = [separator for separator in _CANDIDATES if separator in head]
    if not present or _is_one_column_of_values(head):
        return _NO_SEPARATOR
    scores = {separator: _score(head, separator) for separator in present}
    best = max(scores, key=scores.__getitem__)
    # Spaces fit a title better than tabs do, and the rows below it no better.
    if best == WHITESPACE and scores.get("\t"):
        tabbed, spaced = (_rows(head, separator) for separator in ("\t", WHITESPACE))
        rest = [row for row in tabbed if len(row.cells) > 1]
        if [row.cells for row in rest] == [row.cells for row in spaced[-len(rest) :]]:
            return "\t"
    return best if scores[best] else _NO_SEPARATOR


def _rows(head: str, separator: str) -> list[Record]:
    return list(islice((row for row in records(head, separator) if not row.is_blank), _ROWS))


def _is_one_column_of_values(head: str) -> bool:
    """One name above 1,5 and 2,25, or above 12 kg, whatever its titles and notes hold."""
    lines = [line.strip() for line in head.splitlines()[:_ROWS] if line.strip()]
    first = next((at for at, line in enumerate(lines) if look_of(line) != "word"), 0)
    if 1 < first <= min(_MOST_TITLES + 1, len(lines) - first):
        lines = lines[first - 1 :]
    while len(lines) > 3 and starts_like_a_note(lines[-1]):
        lines.pop()
    if len(lines) < 2 or re.search("[\t;|,]", lines[0]) or look_of(lines[0]) != "word":
        return False
    one_number = (
        r"[^\d,\t]*(?:\d{1,3}(?:[. ]\d{3})*|\d+)(?:,\d+)?[^\d,]*|[^\d,]*\d+(?:,\d{3})+\.\d+"
    )
    values = [
        line
        for line in lines[1:]
        if look_of(line) in ("", "date")
        or (look_of(line) == "number" and re.fullmatch(one_number, line))
    ]
    return len(values) >= 0.9 * len(lines[1:]) and not (" " in lines[0] and " " in lines[1])


def _score(head: str, separator: str) -> float:
    rows = _rows(head, separator)
    if not rows or (width := usual_width(rows)) == 1:
        return 0
    regular = [row for row in rows if len(row.cells) == width]
    share = len(regular) / len(rows)
    if separator != WHITESPACE and len(rows[0].cells) >= max(len(row.cells) for row in rows):
        # Rows that stop short of the header are nearly as good as those that match it.
        short = sum(1 < len(row.cells) != width for row in rows)
        share += 0.8 * short / len(rows)
    looks = [look for look in column_looks(rows, width) if look]
    values = 1 - looks.count("word") / len(looks) if looks else 0
    if separator == WHITESPACE:
        is_table = share >= 0.6 and (values or '" "' in head)
        # One word above "12 Oak" is a name. Above names and numbers it is a title.
        has_names = values == 1 and set(map(look_of, regular[0].cells)) == {"word"}
        return share + values / 2 - 0.1 if is_table and (len(rows[0].cells) > 1 or has_names) else 0
    if len(rows[0].cells) == 1 and not values:
        # One name above "Smith, John" and "Doe, Jane" heads a list, and is no title.
        spaced = separator == "," and head.count(", ") == head.count(",")
        if (spaced and regular[0].line == rows[0].line + 1) or share < 0.5:
            return 0
    return share + values / 2
