"""What every format of text cells comes down to: blocks of consecutive rows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple, Protocol

import polars as pl

from ogive.errors import FileError
from ogive.findings import Finding
from ogive.table.columns import Positions, pick, unnamed
from ogive.table.values.rules import Habits

SAMPLE_ROWS = 2000


class Natives(NamedTuple):
    """Number columns that a parser may read by itself, with the missing mark of each."""

    dtypes: Mapping[str, pl.DataType] = {}
    gaps: Mapping[str, str] = {}
    decimal: str = "."


class ShortRows(NamedTuple):
    """Rows with fewer fields than the table, by their positions and the first few lines."""

    rows: Positions
    lines: Sequence[int]


class Scan(NamedTuple):
    """A block's first reading. `block` reads it again, and `lines` is how many it spans."""

    cells: pl.DataFrame
    block: "Block"
    lines: int
    headers: Sequence[int] = ()
    """The lines that repeat the header, and are no rows."""
    short: ShortRows | None = None


class Block(Protocol):
    """Cells are text, numbers, truth values or `values.mixed` cells. A block can be pickled."""

    def scan(self, natives: Natives) -> Scan:
        """Every column, with every row checked."""

    def cells(self, names: list[str], natives: Natives) -> pl.DataFrame: ...

    def lines_of(self, rows: Sequence[int]) -> list[int]:
        """Where these rows start, counting the block's lines from 0."""

    def released(self) -> "Block":
        """Without any bytes that it can read again."""


class BadLine(Exception):
    """A block's complaint. It knows its own lines only; the inspect knows those before it."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line, self.problem = line, problem

    def error(self, file: "Opened", first_line: int) -> FileError:
        return FileError(f"Line {first_line + self.line:,} of '{file.name}' {self.problem}")


class Aside(NamedTuple):
    """A line that is no part of the table."""

    line: int
    text: str


@dataclass(eq=False)
class Opened:
    """One file, ready to inspect. `total` and `below` are known once the blocks have been read."""

    name: str
    blocks: Iterable[Block]
    sample: Callable[[], Block]
    """The first rows, the same whatever the size of the blocks."""
    size: int
    """About how many bytes the table will take in memory."""
    facts: dict[str, str]
    is_held: bool = False
    """Whether its one block has every cell in memory, whatever the budget."""
    first_line: int = 1
    line_word: str = "line"
    unnamed: Sequence[str] = ()
    habits: Habits = field(default_factory=Habits)
    findings: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    above: Sequence[Aside] = ()
    headers: list[int] = field(default_factory=list)
    """The lines among the data that repeat the header."""
    descriptions: Mapping[str, str] = field(default_factory=dict)
    total: Block | None = None
    """The last row, if it is labelled as a total. It is not among the blocks."""
    below: Sequence[Aside] = ()
    """Their lines count from the end of the blocks."""

    @property
    def shown(self) -> str:
        """Its name in a finding, which may be shared: without the folders."""
        return PurePath(self.name).name


@dataclass(frozen=True)
class HeldBlock:
    """Cells in memory. `lines` has the line of each row, where blank ones were dropped."""

    frame: pl.DataFrame
    lines: Sequence[int] | None = None

    def scan(self, natives: Natives) -> Scan:
        return Scan(self.frame, self, self.lines[-1] + 1 if self.lines else self.frame.height)

    def cells(self, names: list[str], natives: Natives) -> pl.DataFrame:
        return pick(self.frame, names)

    def lines_of(self, rows: Sequence[int]) -> list[int]:
        return [self.lines[row] if self.lines else row for row in rows]

    def released(self) -> Block:
        return self


def blank_rows(cells: pl.DataFrame) -> pl.Series:
    """The positions of rows with nothing but spaces in any cell."""
    if any(not column.has_nulls() and column.dtype != pl.String for column in cells):
        return pl.Series(dtype=pl.UInt32)
    rows = None
    for column in sorted(map(unnamed, cells), key=lambda column: column.dtype == pl.String):
        column = column if rows is None else column[rows]
        # Comparing finds the few cells that are worth a closer look.
        maybe = (column < "!").fill_null(True) if column.dtype == pl.String else column.is_null()
        rows = maybe.arg_true() if rows is None else rows.filter(maybe)
        if column.dtype == pl.String and len(rows):
            rows = rows.filter(~column.filter(maybe).str.contains(r"\S").fill_null(False))
        if rows.is_empty():
            break
    return pl.Series(dtype=pl.UInt32) if rows is None else rows


def without_rows(cells: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    return cells if rows.is_empty() else cells.filter(~pl.int_range(pl.len()).is_in(rows.implode()))
