"""Finds a total and footnotes among a file's last rows."""

import re
from collections.abc import Sequence

from ogive.table.files.cell_types import YEAR, look_of
from ogive.table.files.layout import FileLayout
from ogive.table.files.records import Record

TOTAL = (
    r"(?i)^\W*(?:(?:grand |overall )?(?:totals?|totale|totaal|totalt|sum|suma|summa|summe|somme"
    r"|gesamt|gesamtsumme|insgesamt|razem|итого|всего|合计|总计|合計|कुल)(?:\W.{0,30})?|all|overall|mean|average)\W*$"
)
_CITATION = r"(?i)\W*(?:sources?|notes?|footnotes?|quelle|fuente|fonte|n\.?b\.?)\s*:"
_NOTE = (
    r"(?i)[*†‡©¹²³]|#\s|```|\x1a|[(\[]\w{1,2}[)\]] |\(?\d[\d,]* (?:rows?|records?)\b|[^:\d]+: \S"
    r"|(?:sources?|notes?|footnotes?|copyright|generated|exported|downloaded|last updated|end of)\b"
)
_PROSE_WORDS = 4


def find_foot(tail: Sequence[Record], layout: FileLayout) -> tuple[Record | None, list[Record]]:
    """The row labelled as a total, if it ends the table, and the notes below the table."""
    rows = [row for row in tail if not row.is_blank]
    end, below_data = len(rows), len(rows)
    while below_data and not _has_data(rows[below_data - 1], layout):
        below_data -= 1
    # From the first sure note on, every line that holds no data is a note too.
    for at in range(below_data, len(rows)):
        if _is_note(rows[at], at > 0 and rows[at].line > rows[at - 1].line + 1, layout):
            end = at
            break
    last = rows[end - 1] if end else None
    is_total = last and len(last.cells) <= len(layout.names) and _is_total(last, layout)
    return last if is_total else None, rows[end:]


def _has_data(row: Record, layout: FileLayout) -> bool:
    """Whether a row is data, or what is left of a row of data."""
    if re.match(_CITATION, row.first) and not any(
        look_of(cell) == "number" and not re.match(YEAR, cell) for cell in row.filled
    ):
        return layout.wordiest >= _PROSE_WORDS and len(row.filled) > 1
    looks = zip(map(look_of, row.cells), layout.looks, strict=False)
    if any(look == usual != "word" for look, usual in looks if look):
        return True
    if len(layout.names) == 1:
        return layout.looks[0] == "word" and row.filled != ["```"]
    if _explains_a_flag(row, layout):
        return False
    return len(row.cells) == len(layout.names) and len(row.filled) > 1


def _explains_a_flag(row: Record, layout: FileLayout) -> bool:
    """As `p, provisional` does, with words where the table has numbers."""
    is_pair = len(row.filled) == 2 < len(layout.names) and len(row.first) <= 2
    return is_pair and layout.looks[1] == "number" and look_of(row.cells[1]) == "word"


def starts_like_a_note(line: str) -> bool:
    return bool(re.match(_NOTE, line))


def _is_note(row: Record, after_blank: bool, layout: FileLayout) -> bool:
    first = row.first
    wordy = len(first.split()) >= max(_PROSE_WORDS, 2 * layout.wordiest + 1)
    if wordy or (re.match(_NOTE, first) and (layout.wordiest < _PROSE_WORDS or after_blank)):
        return True
    among_values = next(filter(None, layout.looks), "word") != "word"
    is_word = look_of(first) == "word" and bool(re.search(r"[^\W\d]{3}", first))
    return is_word and len(layout.names) > 1 and (among_values or (after_blank and " " in first))


def _is_total(row: Record, layout: FileLayout) -> bool:
    words = [cell for cell in row.filled if look_of(cell) == "word"]
    has_number = any(look_of(cell) == "number" for cell in row.cells)
    return has_number and any(re.match(TOTAL, word) for word in words[:2])
