"""What a report is about: the table, and the part that each column plays."""

import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from keyword import iskeyword
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.descriptive.check import Check
from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.errors import ColumnError, DataError, OptionError
from ogive.structure import vocabulary
from ogive.structure.derived import Derivation
from ogive.structure.glimpse import SeenColumn, can_be_seen
from ogive.structure.shape import Structure
from ogive.summaries.kernel import Floats, Integers
from ogive.table.kinds import NUMBER_KINDS, PRIVATE_KINDS, Kind
from ogive.table.names import Names, as_names, words_of
from ogive.table.reading import Data
from ogive.table.table import Table

R = TypeVar("R")

MOST_SEARCHED = 200
"""The pairs of more columns than this would cost more than they tell."""
_MOST_LEVELS = 30
_FEWEST_AMOUNTS = 5  # A column of fewer values may be codes, and groups suit it either way.
_FEWEST_CLUSTERS = 10
_SAMPLE = 10_000
_FIRST_ROWS = 20_000
_RESTATING = ("copy", "log", "function", "lag", "change")

# The share of patternless tables that each search may raise an alarm on. They add to under 5%.
PAIRS_RATE = 0.02
PEAKS_RATE = 0.01
LINKS_RATE = 0.015


class ToldEvent(NamedTuple):
    """The value of a two-valued column whose chance is told."""

    value: Any
    label: str
    happened: Floats
    """1 or 0 for each row of the sample."""


@dataclass(frozen=True)
class Brief:
    rows: Rows
    """Weighted, and not grouped."""
    by: tuple[str, ...]
    target: str | None
    distinct: dict[str, int]
    present: dict[str, float]
    """The share of rows with a value."""
    taken: Mapping[str, Kind]
    """The kinds that the report declared for itself."""
    structure: Structure
    source: Table
    """The table as the user gave it, which is what a printed command reads."""
    spoiled: tuple[str, ...] = ()
    """Columns that hold codes for missing."""
    stacked: tuple[str, ...] = ()
    """Columns that hold several measures."""
    rate: str | None = None
    """A column that the report derived, of events over trials. It stands for both."""

    @staticmethod
    def open(
        data: Data, by: Names, target: str | None, weights: str | None, counts: str | None
    ) -> tuple[Rows, str | None]:
        """Check the request before any work is done."""
        rows = Rows.of(data, by, weights, counts)
        target = None if target is None else rows.table.column(target)
        rows = rows.showing_groups()
        for name in (*rows.by, *filter(None, [target])):
            if (kind := rows.table.kind(name)) in PRIVATE_KINDS:
                what = "an identifier" if kind == "identifier" else "free text"
                declared = command_line([f"{name}=category"])
                raise ColumnError(
                    f"'{name}' looks like {what}, "
                    "whose values a report never shows. If they may be shown, say what it is: "
                    f"kinds={{{name!r}: 'category'}}, or --kinds {declared}."
                )
        if target is not None and target not in rows.unused_columns():
            raise OptionError(f"'{target}' cannot be both the target and a group or weight.")
        if target is not None and rows.table.kind(target) == "date":
            raise ColumnError(f"'{target}' holds dates; a target is a number or a label.")
        if not rows.size:
            raise DataError("The table has no rows that count, so there is nothing to report.")
        return rows, target

    @classmethod
    def of(
        cls,
        rows: Rows,
        target: str | None,
        taken: Mapping[str, Kind],
        checked: Check,
        structure: Structure,
        source: Table,
    ) -> Self:
        overview = checked.table.to_dicts()
        distinct = {row["column"]: row["distinct"] or 0 for row in overview}
        present = {row["column"]: row["n"] / (row["n"] + row["missing"]) for row in overview}
        coded = (each for each in checked.findings if each.code == "missing_codes")
        spoiled = tuple(name for each in coded for name in each.columns)
        by = rows.by
        return cls(
            rows.grouped(None), by, target, distinct, present, taken, structure, source, spoiled
        )

    @property
    def table(self) -> Table:
        return self.rows.table

    @property
    def weighting(self) -> dict[str, Any]:
        """The `weights=` or `counts=` to pass on."""
        return self.rows.conventions

    @property
    def asked(self) -> list[str]:
        return [*self.by, *filter(None, [self.target])]

    def of_kind(self, *kinds: Kind) -> list[str]:
        return [name for name in self.rows.unused_columns() if self.table.kind(name) in kinds]

    @cached_property
    def candidates(self) -> list[str]:
        """The columns that may be in a finding: not a row's name or time, nor another restated."""
        found = self.structure
        idle = {*found.time, *(each.column for each in found.derived if each.form in _RESTATING)}
        idle |= {each.column for each in found.derived if each.form == "interaction"}
        idle |= set(self.table.derived_from[self.rate] if self.rate else ())
        idle |= {each.column for each in found.derived if self._is_dummy(each)}
        # Any figure from a column with codes for missing would be wrong, and the page says so.
        idle |= {*self.spoiled, *self.stacked}
        idle |= {found.unit} if found.unit else set()
        names = self.of_kind(*NUMBER_KINDS, "category", "boolean")
        names = [n for n in names if self.distinct[n] > 1 and can_be_seen(self.table.schema[n])]
        idle |= {name for name in names if vocabulary.DESIGNS.search(name.lower())}
        idle |= {name for name in names if self._is_part_of_the_date(name)}
        kept = (name for name in names if name not in idle or name == self.target)
        return list(dict.fromkeys([*self.by, *kept]))

    def _is_part_of_the_date(self, name: str) -> bool:
        """Beside a column of dates or years, as a day of the month is."""
        if self.time is None or not self.table.schema[name].is_numeric():
            return False
        if self.table.schema[self.time].is_temporal():
            return words_of(name)[-1] in vocabulary.CALENDAR
        return self.structure.is_dated and name.lower() in vocabulary.CALENDAR

    def is_private(self, name: str) -> bool:
        """Whether the page must not show its values. A date of birth can tell who someone is."""
        kind = self.table.kind(name)
        is_birthday = kind == "date" and not vocabulary.BIRTHS.isdisjoint(words_of(name))
        return kind in PRIVATE_KINDS or is_birthday

    def _is_dummy(self, derived: Derivation) -> bool:
        """Whether it is 1 for some of the few labels of another column, which says it better."""
        is_flag = (
            self.distinct[derived.column] == 2 and self.table.schema[derived.column].is_numeric()
        )
        return is_flag and derived.form == "grouping" and self.distinct[derived.sources[0]] <= 8

    @cached_property
    def numbers(self) -> list[str]:
        """The measurements."""
        amounts = set(self.of_kind(*NUMBER_KINDS))
        names = [name for name in self.candidates if name in amounts and name not in self.by]
        fewest = dict.fromkeys([*self.table.declared_kinds, self.target], 3)
        return [
            name
            for name in names
            if self.distinct[name] >= fewest.get(name, _FEWEST_AMOUNTS)
            and (name not in self.structure.factors or name == self.target)
        ]

    @cached_property
    def searched(self) -> list[str]:
        """The measurements whose pairs are searched: the target and the fullest."""
        ranked = sorted(self.numbers, key=lambda name: (name != self.target, -self.present[name]))
        kept = set(ranked[:MOST_SEARCHED])
        return [name for name in self.numbers if name in kept]

    @cached_property
    def categories(self) -> list[str]:
        """The columns that split the rows into a few groups."""
        numbers = set(self.numbers)
        return [
            name
            for name in self.candidates
            if name not in numbers and (self.distinct[name] <= _MOST_LEVELS or name in self.asked)
        ][:MOST_SEARCHED]

    @property
    def time(self) -> str | None:
        return next(iter(self.structure.time), None)

    @property
    def has_clock(self) -> bool:
        """Whether time is in numbers or dates, which can be computed with, and not in text."""
        dtype = self.table.schema[self.time] if self.time else None
        return dtype is not None and (dtype.is_numeric() or dtype.is_temporal())

    @cached_property
    def cluster(self) -> str | None:
        """What errors are clustered by, where there are enough of them for that."""
        names = filter(None, [self.structure.unit, *self.structure.clusters])
        enough = (name for name in names if self.distinct[name] >= _FEWEST_CLUSTERS)
        return None if self.rows.counted else next(enough, None)

    @cached_property
    def tied(self) -> set[frozenset[str]]:
        families: list[tuple[str, ...]] = []
        for column, sources, form in self.structure.derived:
            # Any term of a ratio could be the one that was worked out from the rest.
            is_ratio = form == "product" and len(sources) == 2
            families += [(column, *sources)] if is_ratio else [(column, each) for each in sources]
        families += [(name, *roots) for name, roots in self.table.derived_from.items()]
        # A column that restates another is tied to whatever that one is.
        aliases = {e.column: e.sources[0] for e in self.structure.derived if e.form in _RESTATING}
        wider = [{*family, *(aliases.get(name, name) for name in family)} for family in families]
        wider = [family | {name for name in aliases if aliases[name] in family} for family in wider]
        return {frozenset((a, b)) for family in wider for a in family for b in family}

    def are_tied(self, first: str, second: str) -> bool:
        """Whether one was made from the other, or both are terms of one formula."""
        return frozenset((first, second)) in self.tied

    @cached_property
    def _looked_at(self) -> list[str]:
        found = self.structure
        layout = filter(None, [found.unit, *found.clusters, *found.time, *found.factors])
        follow_up = found.follow_up[:2] if found.follow_up else ()
        return list(dict.fromkeys([*self.searched, *self.categories, *layout, *follow_up]))

    @cached_property
    def _batch(self) -> Batch:
        return self.rows.sample(self._looked_at, _SAMPLE)

    @cached_property
    def sample(self) -> dict[str, SeenColumn]:
        """The rows that searches look at. What they find is worked out again on all rows."""
        return {name: SeenColumn(self._batch.frame.get_column(name)) for name in self._looked_at}

    @property
    def row_numbers(self) -> Integers:
        """The sample's."""
        return self._batch.row_numbers

    @cached_property
    def weights(self) -> Floats:
        """The sample's. Relative weights are scaled to add up to Kish's effective size."""
        weights = self._batch.weights
        if weights is None:
            return np.ones(len(self._batch))
        if self.rows.counted:
            return weights
        weights = weights / weights.max()
        return np.asarray(weights * weights.sum() / (weights @ weights))

    @cached_property
    def consecutive(self) -> dict[str, SeenColumn]:
        """Rows with none left out between them, for what depends on a row's neighbours."""
        if self.rows.size <= _SAMPLE:
            return self.sample
        return {
            each.name: SeenColumn(each) for each in self.table.head(_FIRST_ROWS, self._looked_at)
        }

    def deriving(self, name: str, expression: str, distinct: int) -> Self:
        """With one more column, which its commands derive too."""
        return replace(
            self,
            rows=replace(self.rows, table=self.table.derive(**{name: expression})),
            source=self.source.derive(**{name: expression}),
            distinct=self.distinct | {name: distinct},
            present=self.present | {name: 1.0},
        )

    def label(self, column: str, value: Any) -> str:
        """A value of a column, as the file writes it."""
        if isinstance(value, bool):
            return self.table.truth_labels.get(column, ("False", "True"))[value]
        return f"{value:.6g}" if isinstance(value, float) else str(value)

    def event(self, column: str) -> ToldEvent:
        """Yes or 1 where the values are such, and otherwise the rarer label."""
        seen = self.sample[column]
        code = seen.n_levels - 1
        if not (seen.is_number or seen.series.dtype == pl.Boolean):
            is_yes = str(seen.level(code)).casefold() in ("yes", "y", "true")
            code = code if is_yes else int(np.bincount(seen.codes + 1, self.weights)[1:].argmin())
        happened = np.where(seen.codes < 0, np.nan, seen.codes == code)
        return ToldEvent(seen.level(code), self.label(column, seen.level(code)), happened)

    def term(self, column: str) -> str:
        """A column in a formula."""
        is_coded = column not in self.numbers and self.table.schema[column].is_numeric()
        return f"C({written(column)})" if is_coded else written(column)

    def run(
        self,
        call: Callable[..., R],
        *arguments: str | list[str],
        derive: Mapping[str, str] | None = None,
        **options: Any,
    ) -> tuple[R, Callable[..., str]]:
        """A public call on all rows, and what writes the same as a command, with further flags."""
        given = {name: value for name, value in options.items() if value not in (None, [])}
        table = self.source.derive(**(derive or {}))
        words = [word for each in arguments for word in as_names(each)]
        steps = [f"{name}={text}" for name, text in (derive or {}).items()]
        command = partial(self.command, call.__name__, *words, derive=steps, **given)
        return call(table, *arguments, **given, **self.weighting), command

    def command(self, name: str, *arguments: str, weighted: bool = True, **options: Any) -> str:
        """The shell command that runs one analysis on this table."""
        # An analysis that is given its columns by name takes a code for what it is.
        picks = name == "correlate" and not arguments
        used = [each for each in self.taken if picks or (name == "describe" and each in arguments)]
        options["kinds"] = [f"{each}={self.taken[each]}" for each in used]
        steps = _flags({name: options.pop(name, []) for name in ("derive", "where")})
        words = _flags(options | (self.weighting if weighted else {}))
        source, *reading = self.table.arguments
        if any(argument.startswith("-") for argument in arguments):
            return command_line(["ogive", name, *words, *reading, *steps, "--", source, *arguments])
        return command_line(["ogive", name, source, *arguments, *words, *reading, *steps])


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for option, value in options.items():
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [f"--{option.replace('_', '-')}", *([] if each is True else [str(each)])]
    return words


def written(column: str) -> str:
    """A column's name in an expression."""
    return column if column.isidentifier() and not iskeyword(column) else f"`{column}`"


def command_line(words: Sequence[str]) -> str:
    """Quoted for this platform's shell. Windows has no single quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(
        word if re.fullmatch(r"[\w.:=/\\-]+", word) else '"{}"'.format(word.replace('"', '""'))
        for word in words
    )
