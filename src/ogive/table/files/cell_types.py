"""What cells and columns look like at a glance, which is all that finding a layout needs."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

from ogive.table.files.records import Record
from ogive.table.values import dates, durations, labels, numbers

Look = Literal["", "number", "date", "word"]

COMMENT = "# "
YEAR = r"(?:1[89]|2[01])\d\d\b"

# Patterns are kept as text, since most files need few of them and compiling is slow.
_NUMBER = (
    rf"[-−–+( ]*{numbers.CURRENCY}?[-−( ]*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*"
    rf"(?:{numbers.CURRENCY}|{numbers.MEASURE})?[-)]?(?:{numbers.FLAG})?|[-+]?inf"
)
_MAYBE_DATE = r"\d[-/:.].*[-/:.]|\d[-/:]\d|[A-Za-z]{3}.*\d\d"


def look_of(cell: str) -> Look:
    cell = cell.strip()
    if len(cell) > 60:
        return "word"
    return "number" if cell.lstrip("-").replace(".", "", 1).isdecimal() else _closer_look(cell)


@lru_cache(maxsize=4096)
def _closer_look(cell: str) -> Look:
    if not cell or cell in labels.MARKS or re.fullmatch(f":(?:{numbers.FLAG})", cell):
        return ""
    if not re.search(r"\d|inf", cell):
        return "word"
    if re.search(_MAYBE_DATE, cell) and (
        re.match(dates.PATTERN, cell) or re.match(durations.PATTERN, cell)
    ):
        return "date"
    return "number" if re.fullmatch(_NUMBER, cell) else "word"


def usual_width(rows: Sequence[Record]) -> int:
    """The commonest number of fields. Wide rows count for more, since titles are narrow."""
    votes: Counter[int] = Counter()
    for row in rows:
        if not row.cells[0].startswith(COMMENT):
            votes[len(row.cells)] += 1 + 100 * min(len(row.cells) - 1, 3)
    return votes.most_common(1)[0][0] if votes else len(rows[0].cells)


def column_looks(rows: Sequence[Record], width: int) -> list[Look]:
    """Judged from the later rows, which are below any title. A wide table needs fewer."""
    body = [row.cells for row in rows if len(row.cells) == width]
    most = min(max(2000 // width, 5), 20)
    body = body[max(len(body) // 2, len(body) - most) :] or [[""] * width]
    return list(map(_commonest_look, zip(*body, strict=True)))


def _commonest_look(cells: Sequence[str]) -> Look:
    looks = list(map(look_of, cells))
    return max(sorted(set(looks) - {""}), key=looks.count, default="")
