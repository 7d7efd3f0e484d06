"""Finds the row of names among a file's first rows, below any titles and above any units."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile

from ogive.table.files.cell_types import COMMENT, YEAR, Look, column_looks, look_of, usual_width
from ogive.table.files.records import Record
from ogive.table.limits import check_width
from ogive.table.values import numbers

_UNIT = rf"[(\[].*[)\]]|{numbers.CURRENCY}|{numbers.MEASURE.replace(' ', '')}"
_CAPTION = r"(?i)(?:table|tab\.|tabelle|tableau|tabla|figure|exhibit) [A-Z]?\d\S* \S"
_NO_ANSWER = (
    r"(?i)[<>~\d]|(?:absent|unknown|refused|pending|error|invalid|tb[acd]|n\.?d|not? \w+)\W*$"
)
_RULE = r"[-:+=| ]{3,}"
_LONGEST_PREAMBLE = 30
_MOST_HEADER_ROWS = 5
_QUALTRICS_KEY = '{"ImportId"'
ANSWER_HEADINGS = ("Response", "Open-Ended Response")
"""What SurveyMonkey writes under a question that has one column."""


class Top:
    """The first rows that are not blank."""

    def __init__(self, rows: Sequence[Record], name: str) -> None:
        self.rows = rows
        self.width = usual_width(rows)
        check_width(self.width, name)
        self.looks = column_looks(rows, self.width)
        self.used = sum(map(bool, self.looks))
        self.valued = [at for at, look in enumerate(self.looks) if look in ("number", "date")]
        self.stub = next((at for at, look in enumerate(self.looks) if look), 0)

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
        if end := self._after_export_keys(at) or self._after_metadata(at + 1):
            return rows[at], end
        if self._has_names_below(at):
            at += 1
        return rows[at], self._after_headings(at + 1)

    def _after_export_keys(self, at: int) -> int:
        """Qualtrics ends its header, below the names and the questions, with a row of keys."""
        below = enumerate(self.rows[at + 1 : at + 3], at + 2)
        return next((end for end, row in below if row.first.startswith(_QUALTRICS_KEY)), 0)

    def _after_metadata(self, start: int) -> int:
        """Above dated rows, a series may have rows such as Unit, No. Obs and Series ID."""
        if self.looks[self.stub] not in ("date", "number"):
            return 0
        run = list(takewhile(lambda row: look_of(self._stub(row)) == "word", self.rows[start:]))
        end = start + len(run)
        if len(run) < 2 or end == len(self.rows) or not self._has_values(self.rows[end]):
            return 0
        if len({self._stub(row) for row in run}) < len(run):
            return 0
        has_words = any(self._words_among_values(row) > 1 for row in run)
        return end if has_words or self.looks[self.stub] == "date" else 0

    def _has_names_below(self, at: int) -> bool:
        """Whether this row names groups of columns, or the logger, and the next the columns."""
        if at + 2 >= len(self.rows):
            return False
        below = self.rows[at + 1]
        if self._stub(self.rows[at]) and not self._stub(below):
            return False
        if not self._is_wordy(below):
            return self._is_years(at + 1) and len(self.rows[at].filled) < len(below.filled)
        first_data = self.rows[self._after_headings(at + 2)]
        upper = [cell for cell in self.rows[at].filled if look_of(cell) == "word"]
        units = sum(bool(re.fullmatch(_UNIT, cell)) for cell in below.filled)
        has_more_names = len(set(below.filled)) > len(set(upper))
        return self._has_values(first_data) and has_more_names and 2 * units < len(below.filled)

    def _after_headings(self, start: int) -> int:
        """The first row of data, below any further rows of headings, units or dashes."""
        last = min(start + _MOST_HEADER_ROWS, len(self.rows))
        end = next((at for at in range(start, last) if not self._is_heading(at)), last)
        return end if end < len(self.rows) or self._is_rule(self.rows[-1]) else start

    def _is_heading(self, at: int) -> bool:
        row = self.rows[at]
        if self._is_rule(row) or self._numbers_the_columns(row) or self._names_the_index(at):
            return True
        lacks_stub = not self._stub(row) and all(map(self._stub, self.rows[at + 2 : at + 20]))
        if lacks_stub and (set(row.filled) & set(ANSWER_HEADINGS) or self._is_years(at)):
            return True
        if any(look == usual for look, usual in self._value_looks(row)):
            return False
        words = self._words_among_values(row)
        is_distinct = len(set(row.filled)) == len(row.filled)
        later = self.rows[at + 1 : at + 1 + _MOST_HEADER_ROWS]
        if self.valued and not any(map(self._has_values, later)):
            return False
        if words and any(re.fullmatch(_UNIT, cell) for cell in row.filled):
            return True
        if lacks_stub and not all(re.match(_NO_ANSWER, cell) for cell in row.filled):
            return words + self._foreign_labels(at) > 1
        if is_distinct and any(cell.endswith("?") for cell in row.filled):
            return words + self._foreign_labels(at) > 1
        # "absent, absent" is a row of data; a second row of names has few such repeats.
        variety = {row.cells[place] for place in self.valued if place < len(row.cells)}
        if all(re.match(_NO_ANSWER, cell) for cell in variety if cell):
            return False
        return words > 1 and (is_distinct or len(variety - {""}) > 2)

    def _is_years(self, at: int) -> bool:
        """Whether a row has years over columns that hold other numbers."""
        own, *below = (
            [row.cells[place].strip() for place in self.valued if place < len(row.cells)]
            for row in self.rows[at : at + 20]
        )
        years = list(filter(None, own))
        values = [cell for row in below for cell in row if cell]
        return len(years) > 1 and _all_match(YEAR, years) and _are_seldom_years(values)

    def _numbers_the_columns(self, row: Record) -> bool:
        """Official tables number their columns under the names: (1), (2), (3)."""
        if len(row.filled) < max(3, self.used - 1):
            return False
        digits = [str(at) for at in range(1, len(row.filled) + 1)]
        if row.filled == [f"({digit})" for digit in digits]:
            return True
        pairs = zip(row.cells, self.looks, strict=False)
        return row.filled == digits and any(cell and look == "word" for cell, look in pairs)

    def _names_the_index(self, at: int) -> bool:
        """Under two levels of names, pandas gives the index's name a row of its own."""
        row = self.rows[at]
        above = self.rows[:at]
        is_alone = row.filled == [self._stub(row)] and len(row.cells) == self.width
        return is_alone and at > 1 and not any(map(self._stub, above))

    def _foreign_labels(self, at: int) -> int:
        """How many of a row's cells never come again, in columns whose other labels repeat."""
        below = [row.cells for row in self.rows[at + 1 :] if len(row.cells) == self.width]
        count = 0
        for place, cell in enumerate(self.rows[at].cells[: self.width]):
            labels = [cells[place] for cells in below if cells[place]]
            repeats = self.looks[place] == "word" and 0 < 2 * len(set(labels)) <= len(labels)
            count += bool(cell) and repeats and cell not in labels
        return count

    def _stub(self, row: Record) -> str:
        """A row's cell in the first column that is in use."""
        return row.cells[self.stub].strip() if self.stub < len(row.cells) else ""

    def _is_rule(self, row: Record) -> bool:
        """Lines of dashes, or the lone dashes that say that columns of numbers have no unit."""
        has_no_units = len(self.valued) > 1 and set(row.filled) == {"-"}
        return has_no_units or _all_match(_RULE, row.filled)

    def _spans(self, row: Record) -> bool:
        """Whether a row is about as wide as the table, which a title is not."""
        filled = len(row.filled)
        if self.width == 1 or row.cells[0].startswith(COMMENT):
            return self.width == 1 and not row.cells[0].startswith((COMMENT, "```"))
        if filled == 1 and self.used == 2:
            return len(row.cells) == self.width and self._under_blank(row)
        return 2 * filled > self.used and (len(row.cells) >= self.width - 1 or filled >= self.used)

    def _under_blank(self, row: Record) -> bool:
        """A lone name over the second of two columns: the first is an unnamed index."""
        return not self._stub(row)

    def _after_preamble(self, start: int) -> int:
        """Skip lines such as 'Exported,2024-01-31' that a blank line parts from the header."""
        rows = self.rows
        found = start
        for at in range(start + 1, min(start + _LONGEST_PREAMBLE, len(rows) - 1)):
            if sum(map(self._has_values, rows[found + 1 : at])) >= max(2, at - found - 1):
                break
            parted = rows[at].line > rows[at - 1].line + 1
            wider = self.valued and len(rows[found].cells) < len(rows[at].cells) == self.width
            if self._after_metadata(found + 1) > at + 1 and len(rows[found].cells) == self.width:
                break
            if (parted or wider) and self._spans(rows[at]) and self._opens_table(at, found):
                found = at
        while found + 2 < len(rows) and self._is_title(found):
            found += 1
        return found

    def _is_title(self, at: int) -> bool:
        """Whether a row as wide as the table is a title, with the names right below it."""
        row, below = self.rows[at : at + 2]
        if self.valued and (not self._is_wordy(below) or _all_match(_UNIT, below.filled)):
            return False
        if any(below.filled == later.filled for later in self.rows[at + 2 :]):
            return False
        text = " ".join(row.filled)
        is_split = row.spaced and not below.spaced
        if re.match(_CAPTION, text):
            return self.width == 1 or len(below.filled) > len(row.filled) or is_split
        if self.width == 1:
            return self._stands_apart(at) or _heads(text, below.first, bool(self.valued))
        if self.valued and len(row.filled) > len(below.cells) == self.width:
            return True
        if self.valued and row.first.endswith(":") and len(row.filled) == 2:
            return not row.filled[1].endswith(":")
        is_dated = bool(re.search(YEAR, text))
        is_phrase = bool(self.valued) and len(text.split()) > len(row.filled) + 1
        return is_split and (is_dated or is_phrase)

    def _stands_apart(self, at: int) -> bool:
        """Whether a phrase is above the only blank line in a column of labels that repeat."""
        row, *rest = self.rows[at:]
        is_phrase = len(row.first.split()) > 2 and "?" not in row.first
        is_parted = row.line + 1 < rest[0].line == rest[-1].line - len(rest) + 1
        return is_phrase and is_parted and len({each.first for each in rest}) < len(rest)

    def _opens_table(self, at: int, rival: int) -> bool:
        row = self.rows[at]
        if self.valued:
            first_data = self.rows[min(self._after_headings(at + 1), len(self.rows) - 1)]
            return self._is_wordy(row) and self._has_values(first_data)
        return len(row.filled) > len(self.rows[rival].filled)

    def _value_looks(self, row: Record) -> list[tuple[Look, Look]]:
        cells = row.cells if len(row.cells) != self.width - 1 else ["", *row.cells]
        pairs = ((look_of(cells[at]), self.looks[at]) for at in self.valued if at < len(cells))
        return [pair for pair in pairs if pair[0]]

    def _words_among_values(self, row: Record) -> int:
        return sum(look != usual for look, usual in self._value_looks(row))

    def _is_wordy(self, row: Record) -> bool:
        looks = self._value_looks(row)
        return bool(looks) and all(look != usual for look, usual in looks)

    def _has_values(self, row: Record) -> bool:
        looks = self._value_looks(row)
        return bool(looks) and all(look == usual for look, usual in looks)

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
        if len(spanning := list(filter(None, names))) > 1 and _all_match(YEAR, spanning):
            names = spanning
        if not all(name.isascii() and name.isdigit() and len(name) < 5 for name in names):
            return False
        values = [row[at].strip() for row in below for at in self.valued]
        wholes = list(map(int, names))
        if wholes == list(range(self.width)):
            return self.width > 2 or not all(map(str.isdigit, values))
        steps = {later - earlier for earlier, later in pairwise(wholes)}
        if not _all_match(YEAR, names) or min(steps, default=1) * max(steps, default=1) <= 0:
            return False
        return _are_seldom_years(values)

    def _is_short_header(self, row: Record, data: Record) -> bool:
        """Whether a narrow row right above the data is their header, and not a title."""
        if row.line + 1 < data.line or self._has_values(row):
            return False
        if row.cells[0].startswith(COMMENT):  # As NumPy writes its header.
            return len(row.cells) == self.width > 1
        if len(row.cells) == self.width and not row.cells[0].strip():
            return True
        return len(row.filled) > 1 or (self.width == 2 and len(row.first.split()) == 1)


def _heads(title: str, name: str, above_values: bool) -> bool:
    """Whether two lines over one column are a title and a name, not a name and a first value."""
    words = len(title.split())
    if re.match(_NO_ANSWER, name):
        return False
    echoes = bool(re.search(rf"(?i)\b{re.escape(name)}s?\b", title))
    if above_values:
        return echoes or words > 2 or (words == 2 and title[0].isupper() and "(" not in title)
    return echoes and words > 2 and not re.search(r"[?/(]| or ", title)


def _all_match(pattern: str, cells: Iterable[str]) -> bool:
    return all(re.fullmatch(pattern, cell) for cell in cells)


def _are_seldom_years(values: Sequence[str]) -> bool:
    return 2 * sum(bool(re.fullmatch(YEAR, value)) for value in values) < len(values)
