"""What the sweep needs to know of an analysis.

A peer's whole process imports its case, so cases import nothing heavy until a peer is called.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

TALL, WIDE, FEW, MANY = SHAPES = ("tall", "wide", "few groups", "many groups")
WIDTHS = {150: 40, 100_000: 100, 10_000_000: 16}
GROUPS = {150: 15, 100_000: 1000, 10_000_000: 10_000}


class Cell(NamedTuple):
    rows: int
    shape: str

    @property
    def by(self) -> str | None:
        return {FEW: "few", MANY: "many"}.get(self.shape)

    @property
    def keys(self) -> list[str]:
        return [self.by] if self.by else []

    @property
    def numbers(self) -> list[str]:
        return [f"x{at}" for at in range(WIDTHS[self.rows] if self.shape == WIDE else 4)]


Peer = Callable[[pl.DataFrame, Cell], Callable[[], Any]]
"""Imports its library and converts the rows, and returns the call to time. A command times both."""


class Case(NamedTuple):
    """`call` gives the arguments after the data, and `answer` the numbers that peers must match.

    A peer is given only `columns` and the cell's groups, and works out what ogive's table holds.
    Where that has a row for each of the data's, the peer returns a table, for `answer` to read.
    """

    analysis: str
    call: Callable[[Cell], tuple[Sequence[Any], Mapping[str, Any]]]
    columns: Callable[[Cell], Sequence[str]]
    answer: Callable[[pl.DataFrame], Any]
    peers: Mapping[str, Peer]
    shapes: Sequence[str] = (TALL, FEW, MANY)
    tolerance: float = 1e-7
    variant: str = ""
    options: Callable[[Cell], Sequence[str]] | None = None
    """The command's arguments, where they are not the call's spelled as options."""
    refuses: Sequence[Cell] = ()


def each_group(frame: pl.DataFrame, cell: Cell) -> list[pl.DataFrame]:
    """The groups in sorted order, for a peer that has no `by` of its own."""
    if not cell.by:
        return [frame]
    return [part for _, part in sorted(frame.partition_by(cell.by, as_dict=True).items())]
