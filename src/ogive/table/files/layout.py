"""Finds the table among a file's first and last rows: titles, header, units, total, footnotes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ogive.errors import FileError
from ogive.findings import Finding, quoted
from ogive.table.files.blocks import Aside
from ogive.table.files.records import Record
from ogive.table.limits import check_width
from ogive.table.values import dates, labels, numbers

HEAD_ROWS = 200
TOTAL = (
    r"(?i)^\W*(?:(?:grand |overall )?(?:totals?|totale|totaal|totalt|sum|suma|summa|summe|somme"
    r"|gesamt|gesamtsumme|insgesamt|razem|итого|всего|合计|总计|合計|कुल)(?:\W.{0,30})?|all|overall|mean|average)\W*$"
)
ROW_NAMES = "rownames"

Look = Literal["", "number", "date", "word"]

_NUMBER = re.compile(
    rf"[-−–+( ]*{numbers.CURRENCY}?[-−( ]*[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*"
    rf"(?:{numbers.CURRENCY}|{numbers.MEASURE})?[-)]?|[-+]?inf"
)
_UNIT = re.compile(rf"[(\[].*[)\]]|{numbers.CURRENCY}|{numbers.MEASURE.replace(' ', '')}")
_CITATION = re.compile(r"(?i)\W*(?:sources?|notes?|footnotes?|quelle|fuente|fonte|n\.?b\.?)\s*:")
_NOTE = re.compile(
    r"(?i)[*†‡©¹²³]|#\s|```|\x1a|[(\[]\w{1,2}[)\]] |\(?\d[\d,]* (?:rows?|records?)\b|[^:\d]+: \S"
    r"|(?:sources?|notes?|footnotes?|copyright|generated|exported|downloaded|last updated|end of)\b"
)
_CAPTION = re.compile(r"(?i)(?:table|tab\.|tabelle|tableau|tabla|figure|exhibit) [A-Z]?\d\S* \S")
_NO_ANSWER = re.compile(
    r"(?i)[<>~\d]|(?:absent|unknown|refused|pending|error|invalid|tb[acd]|n\.?d|not? \w+)\W*$"
)
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d\b")
_COMMENT = "# "
_RULE = re.compile(r"[-:+=| ]{3,}")
_PROSE_WORDS = 4
_LONGEST_PREAMBLE = 30


@lru_cache(maxsize=4096)
def look_of(cell: str) -> Look:
    cell = cell.strip()
    if not cell or cell in labels.MARKS:
        return ""
    if len(cell) > 60:
        return "word"
    if re.search(r"\d[-/:.].*[-/:.]|\d[-/:]\d|[a-z]{3}.*\d\d", cell, re.I) and re.match(
        dates.PATTERN, cell
    ):
        return "date"
    return "number" if _NUMBER.fullmatch(cell) else "word"


@dataclass(frozen=True)
class Layout:
    """`body` is the first line after the header, counting from 0."""

    names: list[str]
    unnamed: list[str]
    body: int
    above: list[Aside]
    looks: list[Look]
    """What most cells of each column look like."""
    wordiest: int
    """The most words in a cell of the first column."""
    findings: list[Finding]
    notes: list[Finding]


def usual_width(rows: Sequence[Record]) -> int:
    """The commonest number of fields. Wide rows count for more, since titles are narrow."""
    votes: Counter[int] = Counter()
    for row in rows:
        if not row.cells[0].startswith(_COMMENT):
            votes[len(row.cells)] += 1 + 100 * min(len(row.cells) - 1, 3)
    return votes.most_common(1)[0][0] if votes else len(rows[0].cells)


def column_looks(rows: Sequence[Record], width: int) -> list[Look]:
    """Judged from the later rows, which are below any title."""
    body = [row.cells for row in rows if len(row.cells) == width]
    body = body[max(len(body) // 2, len(body) - 20) :] or [[""] * width]
    tallies = (Counter(filter(None, map(look_of, column))) for column in zip(*body, strict=True))
    return [max(sorted(tally), key=tally.__getitem__) if tally else "" for tally in tallies]


def find_layout(
    head: Sequence[Record], name: str, header: bool | int | None, has_row_names: bool = False
) -> Layout:
    """`has_row_names` says that a header one name short is R's, if the first column is unique."""
    rows = [row for row in head if row.filled]
    names: Record | None
    if isinstance(header, int) and not isinstance(header, bool):
        first = next((at for at, row in enumerate(rows) if row.line == header - 1), None)
        if first is None:
            raise FileError(f"Line {header} of '{name}' is blank or absent, so it is no header.")
        top = _Top(rows[first:], name)
        names, start = rows[first], first + 1
    else:
        top = _Top(rows, name)
        names, start = top.header(header)
    body = rows[start:]
    above = [row for row in rows[:start] if row is not names]
    cells = _header_cells(names, above, body, top.width, has_row_names)
    looks = top.looks if len(cells) == top.width else column_looks(body, len(cells))
    columns, unnamed, notes = _column_names(cells, body, has_header=names is not None)
    last_above = rows[start - 1].line if start else -1
    findings: list[Finding] = []
    if names is None and header is None:
        message = (
            f"The first row looks like data, so the columns are named "
            f"{quoted(columns, 2)}. If it is the header, set header={body[0].line + 1}."
        )
        findings.append(Finding("no_header", "note", message))
    return Layout(
        columns,
        unnamed,
        next((row.line for row in head if row.line > last_above), 2**62),
        [aside(row) for row in above],
        looks,
        max((len(row.filled[0].split()) for row in body[: len(body) // 2 + 1]), default=0),
        findings,
        notes,
    )


class _Top:
    """The first rows that are not blank."""

    def __init__(self, rows: Sequence[Record], name: str) -> None:
        self.rows, self.width = rows, usual_width(rows)
        check_width(self.width, name)
        self.looks = column_looks(rows, self.width)
        self.used = sum(map(bool, self.looks))
        self.valued = [at for at, look in enumerate(self.looks) if look in ("number", "date")]

    def header(self, declared: bool | None) -> tuple[Record | None, int]:
        """The row of names, if any, and the index of the first row of data."""
        rows = self.rows
        at = self._after_preamble(next((at for at, row in enumerate(rows) if self._spans(row)), 0))
        if declared is False or self._is_data(at):
            before = rows[at - 1] if at else None
            if declared is not False and before and self._is_short_header(before, rows[at]):
                return before, at
            while at and len(rows[at - 1].cells) == self.width and self._has_values(rows[at - 1]):
                at -= 1
            return (rows[at], at + 1) if declared else (None, at)
        if at + 1 < len(rows) and all(map(_RULE.fullmatch, rows[at + 1].filled)):
            return rows[at], at + 2
        if at + 2 < len(rows) and self._is_wordy(rows[at + 1]) and self._has_values(rows[at + 2]):
            upper, lower = rows[at].filled, rows[at + 1].filled
            units = sum(bool(_UNIT.fullmatch(cell)) for cell in lower)
            if len(set(lower)) > len(set(upper)) and 2 * units < len(lower):
                return rows[at + 1], at + 2
            # "absent, absent" is a row of data; a second row of names has no such repeats.
            if units or (
                self._words_among_values(rows[at + 1]) > 1 and len(set(lower)) == len(lower)
            ):
                return rows[at], at + 2
        return rows[at], at + 1

    def _spans(self, row: Record) -> bool:
        """Whether a row is about as wide as the table, which a title is not."""
        filled = len(row.filled)
        if self.width == 1 or row.cells[0].startswith(_COMMENT):
            return self.width == 1 and not row.cells[0].startswith((_COMMENT, "```"))
        if filled == 1 and self.used == 2:
            return len(row.cells) == self.width and self._under_blank(row)
        return 2 * filled > self.used and (len(row.cells) >= self.width - 1 or filled >= self.used)

    def _under_blank(self, row: Record) -> bool:
        """A lone name over the second of two columns: the first is an unnamed index."""
        first = next(at for at, look in enumerate(self.looks) if look)
        return not row.cells[first].strip()

    def _after_preamble(self, start: int) -> int:
        """Skip lines such as 'Exported,2024-01-31' that a blank line parts from the header."""
        rows, found = self.rows, start
        for at in range(start + 1, min(start + _LONGEST_PREAMBLE, len(rows) - 1)):
            if sum(map(self._has_values, rows[found + 1 : at])) >= max(2, at - found - 1):
                break
            parted = rows[at].line > rows[at - 1].line + 1
            wider = self.valued and len(rows[found].cells) < len(rows[at].cells) == self.width
            if (parted or wider) and self._spans(rows[at]) and self._opens_table(at, found):
                found = at
        while found + 2 < len(rows) and self._is_title(found):
            found += 1
        return found

    def _is_title(self, at: int) -> bool:
        """Whether a row as wide as the table is a title, with the names right below it."""
        row, below = self.rows[at : at + 2]
        if self.valued and (not self._is_wordy(below) or all(map(_UNIT.fullmatch, below.filled))):
            return False
        if any(below.filled == later.filled for later in self.rows[at + 2 :]):
            return False
        text, is_split = " ".join(row.filled), row.spaced and not below.spaced
        if _CAPTION.match(text):
            return self.width == 1 or len(below.filled) > len(row.filled) or is_split
        if self.width == 1:
            return self._stands_apart(at) or _heads(text, below.filled[0], bool(self.valued))
        if self.valued and len(row.filled) > len(below.cells) == self.width:
            return True
        if self.valued and row.filled[0].endswith(":") and len(row.filled) == 2:
            return not row.filled[1].endswith(":")
        is_dated = bool(_YEAR.search(text))
        is_phrase = bool(self.valued) and len(text.split()) > len(row.filled) + 1
        return is_split and (is_dated or is_phrase)

    def _stands_apart(self, at: int) -> bool:
        """Whether a phrase is above the only blank line in a column of labels that repeat."""
        row, *rest = self.rows[at:]
        is_phrase = len(row.filled[0].split()) > 2 and "?" not in row.filled[0]
        is_parted = row.line + 1 < rest[0].line == rest[-1].line - len(rest) + 1
        return is_phrase and is_parted and len({each.filled[0] for each in rest}) < len(rest)

    def _opens_table(self, at: int, rival: int) -> bool:
        row = self.rows[at]
        if self.valued:
            return self._is_wordy(row) and self._has_values(self.rows[at + 1])
        return len(row.filled) > len(self.rows[rival].filled)

    def _value_looks(self, row: Record) -> list[tuple[Look, Look]]:
        cells = row.cells if len(row.cells) != self.width - 1 else ["", *row.cells]
        pairs = ((look_of(cells[at]), self.looks[at]) for at in self.valued if at < len(cells))
        return [pair for pair in pairs if pair[0]]

    def _words_among_values(self, row: Record) -> int:
        return sum(look != usual for look, usual in self._value_looks(row))

    def _is_wordy(self, row: Record) -> bool:
        return 0 < self._words_among_values(row) == len(self._value_looks(row))

    def _has_values(self, row: Record) -> bool:
        return bool(self._value_looks(row)) and not self._words_among_values(row)

    def _is_data(self, at: int) -> bool:
        row, below = self.rows[at], [row.cells for row in self.rows[at + 1 :]]
        below = [cells for cells in below if len(cells) == self.width]
        if len(row.cells) != self.width:
            return False
        if not self._value_looks(row):
            columns = zip(row.cells, *below, strict=True)
            return len(below) > 2 and all(column[0] in column[1:] for column in columns)
        return self._has_values(row) and not (below and self._names_by_number(row.cells, below))

    def _names_by_number(self, cells: list[str], below: list[list[str]]) -> bool:
        """Whether numbers in the first row are names: years, or pandas's 0, 1, 2."""
        if not cells[0].strip() and all(row[0].strip() for row in below) and all(cells[1:]):
            return self.looks[0] == "word" or below[0][0].strip() == "0"
        names = [cells[at].strip() for at in self.valued]
        if not all(name.isascii() and name.isdigit() and len(name) < 5 for name in names):
            return False
        values = [row[at].strip() for row in below for at in self.valued]
        wholes = list(map(int, names))
        if wholes == list(range(self.width)):
            return self.width > 2 or not all(map(str.isdigit, values))
        steps = {later - earlier for earlier, later in pairwise(wholes)}
        is_year = _YEAR.fullmatch
        if not all(map(is_year, names)) or min(steps, default=1) * max(steps, default=1) <= 0:
            return False
        return 2 * sum(map(bool, map(is_year, values))) < len(values)

    def _is_short_header(self, row: Record, data: Record) -> bool:
        """Whether a narrow row right above the data is their header, and not a title."""
        if row.line + 1 < data.line or self._has_values(row):
            return False
        if row.cells[0].startswith(_COMMENT):  # As NumPy writes its header.
            return len(row.cells) == self.width > 1
        if len(row.cells) == self.width and not row.cells[0].strip():
            return True
        return len(row.filled) > 1 or (self.width == 2 and len(row.filled[0].split()) == 1)


def _heads(title: str, name: str, above_values: bool) -> bool:
    """Whether two lines over one column are a title and a name, not a name and a first value."""
    words = len(title.split())
    if _NO_ANSWER.match(name):
        return False
    echoes = bool(re.search(rf"(?i)\b{re.escape(name)}s?\b", title))
    if above_values:
        return echoes or words > 2 or (words == 2 and title[0].isupper() and "(" not in title)
    return echoes and words > 2 and not re.search(r"[?/(]| or ", title)


def _header_cells(
    names: Record | None, above: list[Record], body: list[Record], width: int, has_row_names: bool
) -> list[str]:
    if names is None:
        return [""] * width
    cells = [
        re.sub(r"\s+", " ", unicodedata.normalize("NFC", cell)).strip() for cell in names.cells
    ]
    cells[0] = re.sub(f"^{_COMMENT}(?!of )", "", cells[0])
    while len(cells) > width and not cells[-1]:
        cells.pop()
    rows = [row.cells for row in body if len(row.cells) == width]
    if len(cells) == width - 1 and rows:
        if not any(row[-1].strip() for row in rows):
            return [*cells, ""]
        if has_row_names and len({row[0] for row in rows}) == len(rows) > 1:
            return [ROW_NAMES, *cells]
    groups = next((row for row in above if row.line == names.line - 1), None)
    if groups and len(groups.cells) == len(cells) and len(set(groups.filled)) > 1:
        return _grouped(cells, groups.cells)
    return cells


def _grouped(cells: list[str], groups: list[str]) -> list[str]:
    """Names that are blank or repeat take the group name above them: 'Rural Male'."""
    counts, names, group = Counter(cells), [], ""
    for cell, above in zip(cells, groups, strict=True):
        group = above.strip() or group
        names.append(
            f"{group} {cell}".strip() if cell and counts[cell] > 1 else cell or above.strip()
        )
    return names


def _column_names(
    cells: list[str], body: list[Record], has_header: bool
) -> tuple[list[str], list[str], list[Finding]]:
    """Unique names, those that were made up, and a note on each repeated one."""
    if has_header and not cells[0] and len(body) > 1:
        index = [row.cells[0].strip() for row in body[: len(body) // 2 + 1]]
        if any(index == [str(at) for at in range(first, first + len(index))] for first in (0, 1)):
            cells = [ROW_NAMES, *cells[1:]]
    margin = 0
    while not cells[margin] and margin + 1 < len(cells):
        if any(row.cells[margin].strip() for row in body if len(row.cells) > margin):
            break
        margin += 1
    names: list[str] = []
    unnamed: list[str] = []
    renamed: list[str] = []
    given, repeats = set(cells), Counter[str]()
    for at, cell in enumerate(cells):
        name = base = cell or f"column_{at + 1 - margin}"
        repeats[base] += 1
        while (repeats[base] > 1 and name == base) or (name != cell and name in given):
            repeats[base] += name != base or repeats[base] == 1
            name = f"{base}_{repeats[base]}"
        given.add(name)
        names.append(name)
        if name != cell:
            (renamed if cell else unnamed).append(name)
    message = f"Columns that repeat an earlier name are called {quoted(renamed)}."
    return (
        names,
        unnamed,
        [Finding("repeated_names", "note", message, tuple(renamed))] * bool(renamed),
    )


def aside(row: Record) -> Aside:
    return Aside(row.line + 1, ", ".join(row.filled))


def find_foot(tail: Sequence[Record], layout: Layout) -> tuple[Record | None, list[Record]]:
    """The row labelled as a total, if it ends the table, and the notes below the table."""
    rows = [row for row in tail if row.filled]
    end, below_data = len(rows), len(rows)
    while below_data and not _has_data(rows[below_data - 1], layout):
        below_data -= 1
    # From the first sure note on, every line that holds no data is a note too.
    for at in range(below_data, len(rows)):
        if _is_note(rows[at], at > 0 and rows[at].line > rows[at - 1].line + 1, layout):
            end = at
            break
    last = rows[end - 1] if end else None
    is_total = last and len(last.cells) == len(layout.names) and _is_total(last, layout)
    return last if is_total else None, rows[end:]


def _has_data(row: Record, layout: Layout) -> bool:
    """Whether a row is data, or what is left of a row of data."""
    if _CITATION.match(row.filled[0]) and not any(
        look_of(cell) == "number" and not _YEAR.match(cell) for cell in row.filled
    ):
        return layout.wordiest >= _PROSE_WORDS and len(row.filled) > 1
    looks = zip(map(look_of, row.cells), layout.looks, strict=False)
    if any(look == usual != "word" for look, usual in looks if look):
        return True
    if len(layout.names) == 1:
        return layout.looks[0] == "word" and row.filled != ["```"]
    return len(row.cells) == len(layout.names) and len(row.filled) > 1


def starts_like_a_note(line: str) -> bool:
    return bool(_NOTE.match(line))


def _is_note(row: Record, after_blank: bool, layout: Layout) -> bool:
    first = row.filled[0]
    wordy = len(first.split()) >= max(_PROSE_WORDS, 2 * layout.wordiest + 1)
    if wordy or (_NOTE.match(first) and (layout.wordiest < _PROSE_WORDS or after_blank)):
        return True
    among_values = next(filter(None, layout.looks), "word") != "word"
    is_word = look_of(first) == "word" and bool(re.search(r"[^\W\d]{3}", first))
    return is_word and len(layout.names) > 1 and (among_values or (after_blank and " " in first))


def _is_total(row: Record, layout: Layout) -> bool:
    words = [cell for cell in row.filled if look_of(cell) == "word"]
    has_number = any(look_of(cell) == "number" for cell in row.cells)
    return has_number and any(re.match(TOTAL, word) for word in words[:2])
