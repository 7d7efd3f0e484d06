"""Puts inspected blocks together as a table's content: held in memory, or as a stream."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from ogive.caching import cached_property
from ogive.table.files.blocks import BadLine, Block, Natives, Opened
from ogive.table.files.inspection import InspectedBlock, Inspection, natives_of, unmarked
from ogive.table.files.matching import check_same_columns
from ogive.table.options import Options
from ogive.table.values.conversion import Converted, convert
from ogive.table.values.labels import Label
from ogive.table.values.numbers import Number
from ogive.table.values.rules import Choice, Rule, RuleChooser, filled


class Reading(NamedTuple):
    """The final rules, with which any block can be read again."""

    rules: Mapping[str, Rule]
    natives: Natives
    options: Options

    def load(self, block: Block, height: int, names: list[str]) -> pl.DataFrame:
        if not (names and height):
            return self.frame({}, height, names)
        return self.frame(self.converted(block, names).columns, height, names)

    def cells(self, block: Block, names: list[str]) -> dict[str, pl.Series]:
        cells = unmarked(block.cells(names, self.natives), self.options)
        return {column.name: column for column in cells}

    def converted(self, block: Block, names: list[str]) -> Converted:
        return convert(self.cells(block, names), self.rules)

    def frame(
        self, columns: Mapping[str, pl.Series], height: int, names: Sequence[str]
    ) -> pl.DataFrame:
        """A block of JSON lacks the keys that none of its records has."""
        if not names:
            return pl.DataFrame(height=height)
        return pl.DataFrame(
            [
                columns[name]
                if name in columns
                else pl.Series(name, dtype=self.rules[name].dtype).extend_constant(None, height)
                for name in names
            ]
        )


@dataclass(frozen=True)
class BlockPiece:
    block: Block
    height: int
    reading: Reading

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        return self.reading.load(self.block, self.height, columns)


@dataclass(frozen=True)
class Assembly:
    """What a inspect comes to, on the evidence that it has so far."""

    inspection: Inspection
    files: Sequence[Opened]

    @cached_property
    def names(self) -> list[str]:
        """The first file's columns, without those that have neither a name nor a value."""
        found = [self._names_in(file) for file in self.files]
        for file, names in zip(self.files, found, strict=True):
            check_same_columns(self.files[0].name, found[0], file.name, names)
        return found[0]

    def _names_in(self, file: Opened) -> list[str]:
        evidence = self.inspection.evidence
        unnamed = set(file.unnamed)
        names = self.inspection.columns[id(file)]
        return [name for name in names if name not in unnamed or filled(evidence[name])]

    @cached_property
    def choices(self) -> dict[str, Choice]:
        evidence = {name: self.inspection.evidence[name] for name in self.names}
        return RuleChooser(evidence, self.inspection.options, self.files[0].habits).choices()

    @cached_property
    def reading(self) -> Reading:
        rules = {name: choice.rule for name, choice in self.choices.items()}
        guesses = {
            name: guess._replace(rule=rule)
            for name, guess in self.inspection.guesses.items()
            if isinstance(rule := rules.get(name), Number)
        }
        return Reading(rules, natives_of(guesses), self.inspection.options)

    @cached_property
    def misguessed(self) -> set[str]:
        guesses = self.inspection.guesses
        return {
            name
            for name, choice in self.choices.items()
            if name in guesses and not guesses[name].serves(choice.rule)
        }

    @property
    def schema(self) -> dict[str, pl.DataType]:
        return {name: rule.dtype for name, rule in self.reading.rules.items()}

    def piece(self, part: InspectedBlock) -> BlockPiece:
        return BlockPiece(part.block, part.height, self.reading)

    def frame(self, part: InspectedBlock, names: list[str]) -> pl.DataFrame:
        return self.reading.frame(self.converted(part, names).columns, part.height, names)

    def converted(self, part: InspectedBlock, names: list[str]) -> Converted:
        """A part's columns, from what the inspect holds or else from its file."""
        if (trial := part.trial) is not None:
            held = {name: trial.columns[name] for name in names if name in trial.columns}
            return convert(held, self.reading.rules, trial.read)
        if not (names and part.height):
            return Converted({}, {})
        return self.reading.converted(part.block, names)

    def at_risk(self, part: InspectedBlock) -> list[str]:
        """The columns in which the final rules may find a cell that they cannot read."""
        rules = self.reading.rules
        return [name for name in part.unread if not isinstance(rules.get(name, Label()), Label)]

    def last_row(self, file: Opened) -> pl.DataFrame:
        """The row that is labelled as a total."""
        assert file.total
        try:
            return self.reading.load(file.total, 1, self.names)
        except BadLine as complaint:
            raise complaint.error(file, self.inspection.ends[id(file)]) from None
