"""Applies `missing=` and `kinds=` to data that comes with its own types."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ogive.errors import OptionError
from ogive.formatting import shortened
from ogive.table.columns import Positions
from ogive.table.files.inspection import unmarked
from ogive.table.files.losses import Unreadable, reading_of
from ogive.table.kinds import NUMBER_KINDS, Kind
from ogive.table.options import Options
from ogive.table.personal import without_contacts
from ogive.table.pieces import Held, Step, Stream
from ogive.table.row_findings import RowFinding
from ogive.table.table import Table
from ogive.table.values.conversion import convert, try_guesses
from ogive.table.values.forms import EXAMPLES, Evidence
from ogive.table.values.labels import Truth, truth_spelling
from ogive.table.values.mixed import as_text
from ogive.table.values.rules import Habits, Rule, RuleChooser


def typed(text: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Columns of text, read as a file's would be. One that would lose a value stays as it is."""
    trial = try_guesses(text, {}, 0, options)
    choices = RuleChooser(trial.evidence, options, Habits()).choices()
    columns, lost = convert(trial.columns, {name: choice.rule for name, choice in choices.items()})
    return pl.DataFrame([text[name] if name in lost else columns[name] for name in text.columns])


@dataclass(frozen=True)
class _Retyped(Step):
    options: Options
    rules: Mapping[str, Rule]

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        frame = unmarked(self.piece(columns), self.options)
        text = {name: as_text(frame[name]) for name in columns if name in self.rules}
        return frame.with_columns(convert(text, self.rules).columns.values()) if text else frame


def retyped(table: Table, options: Options) -> Table:
    """The table without the missing marks, and with columns converted to their declared kinds."""
    kinds = options.declared_kinds(table.schema)
    names = [name for name, kind in kinds.items() if not _suits(table.schema[name], kind)]
    if not (names or options.missing):
        return table
    evidence = {name: Evidence() for name in names}
    for text in _texts(table, names, options):
        for name, found in try_guesses(text, {}, 0, options).evidence.items():
            evidence[name].absorb(found)
    rules = {}
    for name, choice in RuleChooser(evidence, options, Habits()).choices().items():
        if choice.reason:
            option = "decimal" if choice.reason == "decimal" else "day_first"
            raise OptionError(f"The values in '{name}' can be read in two ways; set {option}=.")
        rules[name] = choice.rule
    content = table.content
    if isinstance(content, Stream):
        schema = table.schema | {name: rule.dtype for name, rule in rules.items()}
        content = Stream(schema, [_Retyped(piece, options, rules) for piece in content.pieces])
    else:
        content = _Retyped(Held(content), options, rules)(table.columns)
    unsettled = {name: why for name, why in table.unsettled.items() if name not in rules}
    spellings = {
        name: spelling
        for name, rule in rules.items()
        if isinstance(rule, Truth) and (spelling := truth_spelling(evidence[name].texts))
    }
    changed = replace(
        table,
        content=content,
        row_findings=(*table.row_findings, *_unreadable(_texts(table, names, options), rules)),
        unsettled=unsettled,
        truth_labels={**table.truth_labels, **spellings},
        reread=None,
    )
    return changed.with_screening() if table.screened else changed


def _texts(table: Table, names: list[str], options: Options) -> Iterator[pl.DataFrame]:
    for frame in table.frames(names) if names else ():
        yield pl.DataFrame([as_text(column) for column in unmarked(frame, options)])


def _suits(dtype: pl.DataType, kind: Kind) -> bool:
    if dtype.is_nested():
        return True
    if kind in NUMBER_KINDS:
        return dtype.is_numeric() or dtype == pl.Duration
    return {"date": dtype.is_temporal(), "boolean": dtype == pl.Boolean}.get(kind, True)


def _unreadable(texts: Iterator[pl.DataFrame], rules: Mapping[str, Rule]) -> Iterator[RowFinding]:
    places: dict[str, list[Positions]] = {}
    examples: dict[str, list[str]] = {}
    start = 0
    for text in texts:
        for name, rows in convert(text.to_dict(), rules).lost.items():
            places.setdefault(name, []).append(start + rows)
            examples.setdefault(name, []).extend(
                f"'{shortened(without_contacts(text[name][row]))}' in row {start + row + 1:,}"
                for row in rows[:EXAMPLES].tolist()
            )
        start += text.height
    for name, parts in places.items():
        rows = np.concatenate(parts)
        shown = dict(enumerate(examples[name][:EXAMPLES]))
        noun = reading_of(rules[name])[0]
        yield RowFinding.of(rows, Unreadable(name, noun, len(rows), None, shown))
