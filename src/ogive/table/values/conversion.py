"""Reads a block of cells: under rules guessed from a sample, and under the final ones.

A guess saves counting every cell's form. The cells that it reads are counted under one form, and
only the rest are looked at, and a guess that the whole file overturns is dropped and the
file inspected again. So a wrong guess costs time and never a value.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from ogive.table.columns import Positions
from ogive.table.options import Options
from ogive.table.values import labels
from ogive.table.values.dates import Moment
from ogive.table.values.evidence import count_forms, stacked, unstacked
from ogive.table.values.forms import BLANK, GAPS, MARK, Evidence, Form
from ogive.table.values.labels import WORDS, Label
from ogive.table.values.mixed import MIXED, as_text, filled_in, parted
from ogive.table.values.numbers import CURRENCY, TYPED, Number, unflagged
from ogive.table.values.rules import Choice, Rule, filled, is_watched

K = TypeVar("K")

_PADDED = "^ *0[0-9]"


class Guess(NamedTuple):
    """`form` stands for the cells that the rule reads; `gap` is the column's usual missing mark."""

    rule: Rule
    form: Form
    gap: str | None = None
    native: bool = False
    """Whether a plain number parser could read the whole sample."""

    @classmethod
    def of(cls, choice: Choice, sample: Evidence) -> "Guess | None":
        """A guess, if the sample leaves little doubt."""
        rule = choice.rule
        forms = [form for form in sample.counts if form.kind not in GAPS and rule.accepts(form)]
        if not forms or choice.reason not in ("", "codes") or choice.doubt or choice.tentative:
            return None
        if isinstance(rule, Label) and not choice.reason:
            # One repeated word, such as "pending", may yet give way to numbers.
            words = sum(len(sample.examples[form]) for form in sample.of(*WORDS))
            if words < 2 or 2 * sample.count(*WORDS) < filled(sample):
                return None
        marks = sample.of(MARK)
        gap = max(sorted(marks), key=marks.__getitem__).detail if marks else None
        commonest = max(sorted(forms), key=sample.counts.__getitem__)
        return cls(Label() if isinstance(rule, Label) else rule, commonest, gap)

    def serves(self, rule: Rule) -> bool:
        """Whether what this guess read can be cast to what the final rule would read."""
        guess = self.rule
        if isinstance(guess, Number) and isinstance(rule, Number):
            same_spelling = guess.mark in ("", rule.mark) and guess.flagged <= rule.flagged
            return same_spelling and guess.unit == rule.unit
        if isinstance(guess, Moment) and isinstance(rule, Moment):
            same_clock = guess.is_zoned == rule.is_zoned
            return same_clock and set(guess.spellings) <= set(rule.spellings)
        return type(guess) is type(rule)


def guesses_for(
    cells: pl.DataFrame, choices: Mapping[str, Choice], sample: Mapping[str, Evidence]
) -> dict[str, Guess]:
    """What a sample's cells, and the choices made from their forms, leave little doubt of."""
    guessed = ((name, Guess.of(choice, sample[name])) for name, choice in choices.items())
    guesses = {name: guess for name, guess in guessed if guess}
    columns = {column.name: column for column in cells if column.dtype == pl.String}
    plain = {
        name: guess.rule
        for name, guess in guesses.items()
        if name in columns and isinstance(guess.rule, Number) and guess.rule.plain
    }
    for rule, names, text in _alike(plain, columns):
        for values in unstacked(rule.cast(text.str.strip_chars_start(" ")), names):
            name = values.name
            gaps = columns[name].null_count() + max(sample[name].of(MARK).values(), default=0)
            guesses[name] = guesses[name]._replace(native=values.null_count() <= gaps)
    return guesses


class Trial(NamedTuple):
    """A block under the guesses. Columns in `read` are done; the others are as they came."""

    columns: dict[str, pl.Series]
    read: set[str]
    evidence: dict[str, Evidence]


def try_guesses(
    cells: pl.DataFrame, guesses: Mapping[str, Guess], block: int, options: Options
) -> Trial:
    trial = Trial({column.name: column for column in cells}, set(), {})
    texts: dict[str, Rule | None] = {}
    text_of = dict(trial.columns)
    for name, column in trial.columns.items():
        found = trial.evidence[name] = Evidence()
        if column.dtype == MIXED:
            numbers, text_of[name] = parted(column)
            found.add(Form(TYPED), numbers.count())
            texts[name] = None
            continue
        guess = guesses.get(name)
        blanks = column.null_count()
        if blanks:
            found.add(Form(BLANK), blanks)
        if column.dtype == pl.String:
            texts[name] = guess.rule if guess else None
        elif blanks < len(column):
            as_guessed = guess and guess.rule.dtype == column.dtype
            found.add(
                guess.form if guess and as_guessed else _form_of(column), len(column) - blanks
            )
            trial.read.add(name)
    for rule, names, text in _alike(texts, text_of):
        found_in = [trial.evidence[name] for name in names]
        if rule is None:
            watched = [at for at, name in enumerate(names) if is_watched(name, options)]
            count_forms(text, None, found_in, block, watched)
            continue
        values, doubtful = _attempt(rule, text)
        if doubtful is not None:
            count_forms(text, doubtful, found_in, block)
        for column, found in zip(unstacked(values, names), found_in, strict=True):
            name = column.name
            if isinstance(rule, Label) or not filled(found):
                trial.columns[name] = column
                trial.read.add(name)
            found.add(guesses[name].form, len(column) - filled(found) - found.count(BLANK, MARK))
    return trial


def _attempt(rule: Rule, text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    """The values under a guess, and the cells that need a closer look."""
    if isinstance(rule, Label):
        return _attempt_labels(text)
    doubts = []
    if isinstance(rule, Moment) and rule.dtype == pl.Date and rule.has_times:
        moments = rule.moments(text)
        values = moments.cast(pl.Date)
        doubts.append((moments != values.cast(moments.dtype)).fill_null(False))
    else:
        values = rule.read(text)
    if values.null_count() > text.null_count():
        doubts.append(values.is_null() & text.is_not_null())
    if isinstance(rule, Number) and rule.whole:
        low = text.filter(text < "1")
        if len(low) and low.str.contains(_PADDED).any():
            doubts.append(text.str.contains(_PADDED).fill_null(False))
    if isinstance(rule, Number) and rule.unit and not re.fullmatch(CURRENCY, rule.unit):
        doubts.append(~text.str.contains(rule.unit, literal=True).fill_null(True))
    return values, reduce(operator.or_, doubts) if doubts else None


def _attempt_labels(text: pl.Series) -> tuple[pl.Series, pl.Series | None]:
    distinct = text.unique() if _repeats(text) else text
    untidy = labels.untidy(distinct)
    odd = distinct.filter(untidy | distinct.is_in(list(labels.MARKS)))
    if odd.is_empty():
        return text, None
    return labels.tidied(text) if untidy.any() else text, text.is_in(odd.implode())


def _repeats(text: pl.Series) -> bool:
    return text.head(1000).n_unique() < 700


def _form_of(column: pl.Series) -> Form:
    if column.dtype == pl.Boolean:
        return Form("truth")
    return Form("whole" if column.dtype.is_integer() else TYPED)


class Converted(NamedTuple):
    """`lost` has the rows of each column whose cell was no missing mark, and yet has no value."""

    columns: dict[str, pl.Series]
    lost: dict[str, Positions]


def convert(
    columns: Mapping[str, pl.Series], rules: Mapping[str, Rule], read: Collection[str] = ()
) -> Converted:
    """The columns under their final rules. Those in `read` only lack the last step.

    Every cell of text becomes a value here, so this is the one place that sees what is lost.
    """
    done = dict(columns)
    texts = {}
    tidy = {}
    typed = {}
    lost: dict[str, Positions] = {}
    for name, column in columns.items():
        rule = rules[name]
        if isinstance(rule, Label) and name in read and column.dtype == pl.String:
            tidy[name] = rule
        elif column.dtype == pl.String:
            texts[name] = rule
        elif column.dtype == rule.dtype:
            continue
        elif column.dtype == MIXED and isinstance(rule, Number):
            typed[name], done[name] = parted(column)
            texts[name] = rule
        elif column.dtype.is_temporal() or (column.dtype.is_numeric() and isinstance(rule, Number)):
            done[name] = column.cast(rule.dtype)
        else:
            done[name] = as_text(column)
            texts[name] = rule
    for rule, names, text in _alike(texts, done):
        values = rule.read(text)
        done.update(zip(names, unstacked(values, names), strict=True))
        if not isinstance(rule, Label) and values.null_count() > text.null_count():
            owners, rows = np.divmod(_lost(text, values), len(text) // len(names))
            lost |= {names[at]: rows[owners == at] for at in np.unique(owners)}
    for label, names, text in _alike({n: rule for n, rule in tidy.items() if rule.marks}, done):
        done.update(zip(names, unstacked(label.unmarked(text), names), strict=True))
    done |= {name: filled_in(numbers, done[name]) for name, numbers in typed.items()}
    return Converted(done, lost)


def _lost(text: pl.Series, values: pl.Series) -> Positions:
    empty = (values.is_null() & text.is_not_null()).arg_true()
    is_gap = unflagged(labels.trimmed(text[empty])).is_in(["", *labels.MARKS])
    return empty.filter(~is_gap).cast(pl.Int64).to_numpy()


def _alike(
    keys: Mapping[str, K], columns: Mapping[str, pl.Series]
) -> Iterator[tuple[K, list[str], pl.Series]]:
    """The columns that share each key, stacked."""
    groups: dict[K, list[str]] = defaultdict(list)
    for name, key in keys.items():
        groups[key].append(name)
    for key, names in groups.items():
        yield key, names, stacked([columns[name] for name in names])
