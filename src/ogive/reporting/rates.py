"""Finds a count of events beside its trials or its exposure, whose ratio is what matters."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ogive.findings import Finding
from ogive.reporting.brief import Brief, written
from ogive.reporting.role_words import names_a_result
from ogive.reporting.screen import correlations
from ogive.structure import vocabulary
from ogive.structure.glimpse import SeenColumn
from ogive.table.kinds import NUMBER_KINDS
from ogive.table.names import unused, words_of

_MOST_ROWS = 5000
_OPPOSITES = (
    ("yes", "no"),
    ("cases", "controls"),
    ("success", "failure"),
    ("successes", "failures"),
    ("dead", "alive"),
    ("died", "survived"),
    ("positive", "negative"),
)


class _Rate(NamedTuple):
    name: str
    expression: str
    reading: str
    columns: tuple[str, str]


def with_rate(brief: Brief) -> tuple[Brief, list[Finding]]:
    if brief.target or brief.weighting or brief.rows.size > _MOST_ROWS:
        return brief, []
    names = [n for n in brief.of_kind(*NUMBER_KINDS) if n in brief.candidates and n not in brief.by]
    numbers = [SeenColumn(each) for each in brief.table.head(brief.rows.size, names)]
    rates = (*_of_trials(brief, numbers), *_of_opposites(numbers), *_of_exposure(brief, numbers))
    if not rates:
        return brief, []
    name = unused(rates[0].name, brief.table.schema)
    derived = brief.deriving(name, rates[0].expression, 0)
    distinct = SeenColumn(derived.table.head(brief.rows.size, [name]).to_series()).n_levels
    message = f"Took {rates[0].reading}, and studied '{name}'."
    return (
        replace(derived, rate=name, distinct=brief.distinct | {name: distinct}),
        [Finding("taken_as_rate", "note", message, rates[0].columns)],
    )


def _is_count(column: SeenColumn) -> bool:
    return column.is_whole and column.n_levels > 2 and bool(column.levels[0] >= 0)


def _ratio(events: SeenColumn, whole: SeenColumn, reading: str) -> _Rate:
    return _Rate(
        f"{events.name} per {whole.name}",
        f"{written(events.name)} / {written(whole.name)}",
        f"'{events.name}' as a count {reading} '{whole.name}'",
        (events.name, whole.name),
    )


def _of_trials(brief: Brief, numbers: list[SeenColumn]) -> Iterator[_Rate]:
    seen = {each.name: each for each in numbers}
    beside = [(seen[a], seen[b]) for a, b in pairwise(brief.table.columns) if {a, b} <= {*seen}]
    named = [each for each in numbers if each.is_named(vocabulary.SUCCESSES)]
    apart = [(a, b) for a in named for b in numbers if a is not b]
    totals = [each.column for each in brief.structure.derived if each.sources[2:]]
    for events, trials in (*beside, *(pair[::-1] for pair in beside), *apart):
        if not trials.is_named(vocabulary.TRIALS) or trials.name in totals:
            continue
        shares = events.values / np.where(trials.values > 0, trials.values, np.nan)
        is_part = _is_count(events) and trials.is_whole and (shares <= 1).all()
        # Some row has all of its trials or none as events, where a mere smaller count would not.
        if is_part and trials.levels[-1] > 4 and (shares % 1 == 0).any():
            yield _ratio(events, trials, "out of")


def _of_opposites(numbers: list[SeenColumn]) -> Iterator[_Rate]:
    """Such as cases beside non-cases."""
    for pair in pairwise(filter(_is_count, numbers)):
        for events, others in (pair, pair[::-1]):
            first, second = ("".join(words_of(each.name)) for each in (events, others))
            is_negated = second in (f"non{first}", f"not{first}", f"no{first}")
            if is_negated or any(first == second.replace(b, a) != second for a, b in _OPPOSITES):
                part = written(events.name)
                yield _Rate(
                    f"share of {events.name}",
                    f"{part} / ({part} + {written(others.name)})",
                    f"'{events.name}' and '{others.name}' as the two results of the same trials",
                    (events.name, others.name),
                )


def _of_exposure(brief: Brief, numbers: list[SeenColumn]) -> Iterator[_Rate]:
    """So named, or in a table of groups the one amount of all sizes that a count grows with."""
    for events, exposure in pairwise(numbers):
        is_named = names_a_result(events) and exposure.is_named(vocabulary.EXPOSURES)
        if is_named and _is_count(events) and exposure.n and exposure.levels[0] > 0:
            yield _ratio(events, exposure, "over the exposure in")
    amounts = [each for each in numbers if each.name in brief.numbers and each.n_levels > 8]
    if len(amounts) != 2 or len(brief.categories) < 2 or brief.structure.shape == "series":
        return
    events, exposure = sorted(amounts, key=lambda each: each.levels[-1])
    if not (_is_count(events) and exposure.is_size and events.levels[0] <= 2):
        return
    is_rare = not (events.values > exposure.values / 2).any() and not names_a_result(exposure)
    if is_rare and correlations(np.column_stack([events.values, exposure.values]))[0][0, 1] > 0.75:
        yield _ratio(events, exposure, "over the exposure in")
