"""Reports each cell and field that is missing from the table, though the file did not say so."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from ogive.findings import Finding
from ogive.formatting import listed, pluralize, quoted, shortened
from ogive.table.columns import Positions
from ogive.table.files.assembly import Assembly
from ogive.table.files.delimited_blocks import DelimitedBlock, wrong_width
from ogive.table.files.inspection import InspectedBlock
from ogive.table.personal import without_contacts
from ogive.table.row_findings import RowFinding
from ogive.table.values.dates import Moment
from ogive.table.values.durations import Elapsed
from ogive.table.values.forms import EXAMPLES, Example
from ogive.table.values.mixed import as_text
from ogive.table.values.numbers import Number
from ogive.table.values.rules import Rule, filled

Lost = Sequence[Mapping[str, Positions]]
"""For each part, the rows of each column whose cell could not be read."""

_MOST_WITH_EXAMPLES = 10
_RARE = 0.01


def reading_of(rule: Rule) -> tuple[str, str]:
    """What a rule reads, and the kind that declares it."""
    names = {
        Number: ("number", "continuous"),
        Moment: ("date", "date"),
        Elapsed: ("duration", "continuous"),
    }
    return names.get(type(rule), ("yes or no", "boolean"))


def located(assembly: Assembly, example: Example) -> str:
    part = assembly.inspection.parts[example.block]
    line = part.first_line + part.block.lines_of([example.row])[0]
    of_file = f" of '{part.file.shown}'" if len(assembly.files) > 1 else ""
    return (
        f"'{shortened(without_contacts(example.text))}' in {part.file.line_word} {line:,}{of_file}"
    )


def not_of_kind(name: str, noun: str, count: int, total: int | None, examples: list[str]) -> str:
    """'2 of the 30 values in 'x' are not numbers (...)'."""
    values = pluralize(count, "value") if total is None else f"{count:,} of the {total:,} values"
    facts = f"{values} in '{name}' " + (f"is not a {noun}" if count == 1 else f"are not {noun}s")
    if not examples:
        return facts
    return f"{facts} ({'such as ' if count > len(examples) else ''}{listed(examples)})"


@dataclass(frozen=True)
class Unreadable:
    """A column's lost cells. `examples` has the first few, by their places among them."""

    name: str
    noun: str
    count_read: int
    total: int | None
    examples: Mapping[int, str]
    hint: str = ""

    def __call__(self, remaining: Positions) -> Finding:
        count = len(remaining)
        shown = [text for at, text in self.examples.items() if at in remaining]
        total = self.total if count == self.count_read else None
        message = (
            f"{not_of_kind(self.name, self.noun, count, total, shown)} and "
            f"{'is' if count == 1 else 'are'} left out as missing. Correct the data, list the "
            "marks in missing=, or keep the text with "
            f"kinds={{{self.name!r}: 'category'}}.{self.hint}"
        )
        return Finding("unreadable_values", "warning", message, (self.name,))


def unreadable_values(assembly: Assembly, lost: Lost) -> Iterator[RowFinding]:
    parts = assembly.inspection.parts
    names = [name for name in assembly.names if any(name in each for each in lost)]
    for at, name in enumerate(names):
        places = {number: each[name] for number, each in enumerate(lost) if name in each}
        rows = _in_table(parts, places)
        examples = _examples(assembly, name, places) if at < _MOST_WITH_EXAMPLES else {}
        hint = ""
        if rows.tolist() == [0]:
            line = parts[0].first_line + parts[0].block.lines_of([0])[0]
            hint = f" If that {parts[0].file.line_word} holds the names, set header={line}."
        noun = reading_of(assembly.choices[name].rule)[0]
        total = filled(assembly.inspection.evidence[name])
        yield RowFinding.of(rows, Unreadable(name, noun, len(rows), total, examples, hint))


def _in_table(parts: Sequence[InspectedBlock], places: Mapping[int, Positions]) -> Positions:
    """A last row that turned out to be no total is inspected last, and stands with its own file."""
    files = {id(part.file): None for part in parts}
    rank = dict(zip(files, range(len(files)), strict=True))
    order = sorted(range(len(parts)), key=lambda number: rank[id(parts[number].file)])
    heights = (parts[number].height for number in order)
    starts = dict(zip(order, accumulate(heights, initial=0), strict=False))
    return np.sort(np.concatenate([starts[number] + rows for number, rows in places.items()]))


def _examples(assembly: Assembly, name: str, places: Mapping[int, Positions]) -> dict[int, str]:
    examples: list[Example] = []
    for number, rows in places.items():
        if firsts := rows[: EXAMPLES - len(examples)].tolist():
            cells = assembly.reading.cells(assembly.inspection.parts[number].block, [name])[name]
            examples += [Example(number, row, as_text(cells[row : row + 1])[0]) for row in firsts]
    return dict(enumerate(located(assembly, example) for example in examples))


def short_rows(assembly: Assembly) -> Iterator[RowFinding]:
    """A file's last row may be short only where earlier rows are, since it could be cut off."""
    parts = assembly.inspection.parts
    for file in assembly.files:
        own = [(at, part) for at, part in enumerate(parts) if part.file is file and part.height]
        short = {at: part.short for at, part in own if part.short}
        if not short:
            continue
        rows = _in_table(parts, {at: each.rows for at, each in short.items()})
        at, last = own[-1]
        if len(rows) == 1 and at in short and short[at].rows[0] == last.height - 1:
            assert isinstance(last.block, DelimitedBlock)
            (row,) = last.block.records_of([last.height - 1])
            raise wrong_width(row, last.block.dialect).error(file, last.first_line)
        lines = [parts[at].first_line + line for at, each in short.items() for line in each.lines]
        # A program that drops empty last fields does so often, and not in every row.
        height = sum(part.height for _, part in own)
        is_habit = max(1, _RARE * height) < len(rows) < height
        place = f" of {quoted([file.shown])}" if len(assembly.files) > 1 else ""
        yield RowFinding.of(rows, partial(_short_rows, lines[:EXAMPLES], place, is_habit))


def _short_rows(lines: list[int], place: str, is_habit: bool, remaining: Positions) -> Finding:
    count = len(remaining)
    shown = listed(f"line {line:,}" for at, line in enumerate(lines) if at in remaining)
    such_as = "such as " if count > len(lines) else ""
    message = (
        f"{pluralize(count, 'row')}{place}{f' ({such_as}{shown})' if shown else ''} "
        f"{'has' if count == 1 else 'have'} fewer fields than the header, and the last cells were "
        "taken as missing."
    )
    if is_habit:
        return Finding("short_rows", "note", message)
    advice = "If a field is absent further left, the values after it are in the wrong columns."
    return Finding("short_rows", "warning", f"{message} {advice}")
