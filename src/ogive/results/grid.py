"""A table as text: the one description that the terminal, pages, Word and LaTeX all render."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal

Role = Literal["plain", "label", "indented"]

NOTE_MARKS = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡ"
"""Raised letters, which tie a cell to a footnote."""


def name_and_size(heading: str) -> list[str]:
    """A heading's lines: a group's size, as in 'Placebo (n = 74)', goes under its name."""
    return re.split(r" (?=\(n = [\d,]+\)$)", heading)


def figure_lines(text: str) -> list[str]:
    """A figure, and what follows it in brackets."""
    return re.split(r" (?=[\[(])", text, maxsplit=1)


@dataclass(frozen=True)
class TextGrid:
    """A table as text, cut to the rows that are shown."""

    header: list[str]
    columns: list[list[str]]
    numeric: list[bool]
    keys: int
    """How many columns name a row."""
    footnote: str
    """Says so if rows were cut."""
    over: list[str]
    """The heading that spans each column, or nothing."""
    roles: list[Role]
    """A label row has only its first cell, in bold. The rows under it are indented."""
    notes: list[str]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*self.columns, strict=True))

    @property
    def spans(self) -> list[tuple[str, int]]:
        """The upper row of headings, each with its number of columns. Most tables have none."""
        runs = [(text, len(list(run))) for text, run in groupby(self.over)]
        return runs if any(self.over) else []

    @property
    def footnotes(self) -> list[str]:
        return [*self.notes, self.footnote] if self.footnote else self.notes

    def select(self, positions: Sequence[int]) -> "TextGrid":
        return replace(
            self,
            header=[self.header[at] for at in positions],
            columns=[self.columns[at] for at in positions],
            numeric=[self.numeric[at] for at in positions],
            over=[self.over[at] for at in positions],
        )

    def panels(self, widths: Sequence[float], room: float) -> Iterator[list[int]]:
        """The columns of each part of a table that is too wide. Each starts with the keys."""
        keys = list(range(min(self.keys, len(self.header))))
        panel = list(keys)
        for at in range(len(keys), len(self.header)):
            if len(panel) > len(keys) and sum(widths[each] for each in (*panel, at)) > room:
                yield panel
                panel = list(keys)
            panel.append(at)
        yield panel
