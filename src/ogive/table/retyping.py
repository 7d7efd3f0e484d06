"""Applies `missing=` and `kinds=` to data that comes with its own types."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from ogive.errors import OptionError
from ogive.findings import Finding, counted, quoted
from ogive.frozen import frozen
from ogive.table.files.survey import unmarked
from ogive.table.kinds import NUMBER_KINDS, Kind
from ogive.table.options import Options
from ogive.table.pieces import Held, Step, Stream
from ogive.table.table import Table
from ogive.table.values.conversion import as_text, convert, try_guesses
from ogive.table.values.forms import Evidence
from ogive.table.values.labels import Label
from ogive.table.values.rules import Habits, Judge, Rule, unread


def typed(text: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Columns of text, read as a file's would be. One that would lose a value stays as it is."""
    trial = try_guesses(text, {}, 0)
    choices = Judge(trial.evidence, options, Habits()).choices()
    rules = {
        name: Label() if unread(choice.rule, trial.evidence[name]) else choice.rule
        for name, choice in choices.items()
    }
    return pl.DataFrame(list(convert(trial.columns, rules).values()))


@frozen
class _Retyped(Step):
    options: Options
    rules: Mapping[str, Rule]

    def __call__(self, columns: list[str]) -> pl.DataFrame:
        frame = unmarked(self.piece(columns), self.options)
        text = {name: as_text(frame[name]) for name in columns if name in self.rules}
        return frame.with_columns(convert(text, self.rules).values()) if text else frame


def retyped(table: Table, options: Options) -> Table:
    """The table without the missing marks, and with columns converted to their declared kinds."""
    kinds = options.declared_kinds(table.schema)
    names = [name for name, kind in kinds.items() if not _suits(table.schema[name], kind)]
    if not (names or options.missing):
        return table
    evidence = {name: Evidence() for name in names}
    for frame in table.frames(names) if names else ():
        text = pl.DataFrame([as_text(column) for column in unmarked(frame, options)])
        for name, found in try_guesses(text, {}, 0).evidence.items():
            evidence[name].absorb(found)
    rules, findings = {}, list(table.findings)
    for name, choice in Judge(evidence, options, Habits()).choices().items():
        if choice.reason:
            option = "decimal" if choice.reason == "decimal" else "day_first"
            raise OptionError(f"The values in '{name}' can be read in two ways; set {option}=.")
        rules[name] = choice.rule
        findings += _unreadable(name, choice.rule, evidence[name])
    content = table.content
    if isinstance(content, Stream):
        schema = table.schema | {name: rule.dtype for name, rule in rules.items()}
        content = Stream(schema, [_Retyped(piece, options, rules) for piece in content.pieces])
    else:
        content = _Retyped(Held(content), options, rules)(table.columns)
    unsettled = {name: why for name, why in table.unsettled.items() if name not in rules}
    return replace(table, content=content, findings=tuple(findings), unsettled=unsettled)


def _suits(dtype: pl.DataType, kind: Kind) -> bool:
    if dtype.is_nested():
        return True
    if kind in NUMBER_KINDS:
        return dtype.is_numeric()
    return {"date": dtype.is_temporal(), "boolean": dtype == pl.Boolean}.get(kind, True)


def _unreadable(name: str, rule: Rule, found: Evidence) -> list[Finding]:
    if not (forms := unread(rule, found)):
        return []
    examples = dict.fromkeys(example.text for form in forms for example in found.examples[form])
    message = (
        f"Left out {counted(sum(forms.values()), 'value')} that cannot be read as the kind "
        f"declared for '{name}': {quoted(examples, 3)}."
    )
    return [Finding("unreadable_values", "warning", message, (name,))]
