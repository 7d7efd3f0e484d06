"""What a report is about: the table, and the part that each column plays."""

import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.errors import ColumnError, DataError, OptionError
from ogive.summaries.kernel import Integers
from ogive.table.columns import unnamed
from ogive.table.kinds import NUMBER_KINDS, PRIVATE_KINDS, Kind
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.table.table import Table

MOST_SEARCHED = 200
"""The pairs of more columns than this would cost more than they tell."""
_MOST_LEVELS = 30
_SAMPLE = 10_000

# The share of patternless tables that each search may raise an alarm on. They add to under 5%.
PAIRS_RATE = 0.02
PEAKS_RATE = 0.01
DIFFERENCES_RATE = 0.01
LABELS_RATE = 0.004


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
        overview: Sequence[dict[str, Any]],
    ) -> Self:
        """`overview` is the table of `check`, as rows."""
        distinct = {row["column"]: row["distinct"] or 0 for row in overview}
        present = {row["column"]: row["n"] / (row["n"] + row["missing"]) for row in overview}
        return cls(rows.grouped(None), rows.by, target, distinct, present, taken)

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
    def indicators(self) -> list[str]:
        """Whole numbers with two values. They are labels, and yet have a mean."""
        names = [name for name in self.of_kind("discrete", "category") if name not in self.by]
        return [n for n in names if self.distinct[n] == 2 and self.table.schema[n].is_numeric()]

    @cached_property
    def numbers(self) -> list[str]:
        """The measurements that vary."""
        names = self.of_kind(*NUMBER_KINDS)
        labels = {*self.by, *self.indicators}
        return [name for name in names if name not in labels and self.distinct[name] > 1]

    @cached_property
    def searched(self) -> list[str]:
        """The measurements whose pairs are searched: the target and the fullest."""
        ranked = sorted(self.numbers, key=lambda name: (name != self.target, -self.present[name]))
        kept = set(ranked[:MOST_SEARCHED])
        return [name for name in self.numbers if name in kept]

    @cached_property
    def categories(self) -> list[str]:
        """The columns that split the rows into a few groups."""
        labels = self.of_kind("category", "boolean")
        few = [name for name in labels if 1 < self.distinct[name] <= _MOST_LEVELS]
        return list(dict.fromkeys([*self.by, *few, *self.indicators]))[:MOST_SEARCHED]

    @cached_property
    def sample(self) -> Batch:
        return self.rows.sample([*self.searched, *self.categories], _SAMPLE)

    @cached_property
    def codes(self) -> dict[str, Integers]:
        """The sample's labels, numbered from 1, with 0 for none."""
        codes = {}
        for name in self.categories:
            labels = unnamed(self.sample.frame.get_column(name))
            labels = labels.fill_nan(None) if labels.dtype.is_float() else labels
            codes[name] = np.nan_to_num(labels.rank("dense").to_numpy()).astype(np.int64)
        return codes

    @cached_property
    def time(self) -> str | None:
        """The fullest column of dates, or else one of years."""
        dates = [n for n in self.of_kind("date") if self.table.schema[n] in (pl.Date, pl.Datetime)]
        years = [name for name in self.numbers if re.fullmatch(r"(?i)year|yr", name.strip())]
        usable = [name for name in dates or years if self.distinct[name] > 4]
        return max(usable, key=self.present.__getitem__, default=None)

    def command(self, name: str, *arguments: str, weighted: bool = True, **options: Any) -> str:
        """The shell command that runs one analysis on this table."""
        words = []
        # An analysis that is given its columns by name takes a code for what it is.
        picks = name in ("check", "regress") or (name == "correlate" and not arguments)
        used = [each for each in self.taken if picks or (name == "describe" and each in arguments)]
        options["kinds"] = [f"{each}={self.taken[each]}" for each in used]
        for option, value in (options | (self.weighting if weighted else {})).items():
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [f"--{option.replace('_', '-')}", *([] if each is True else [str(each)])]
        source, *reading = self.table.arguments
        if any(argument.startswith("-") for argument in arguments):
            return command_line(["ogive", name, *words, *reading, "--", source, *arguments])
        return command_line(["ogive", name, source, *arguments, *words, *reading])


def command_line(words: Sequence[str]) -> str:
    """Quoted for this platform's shell. Windows has no single quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(
        word if re.fullmatch(r"[\w.:=/\\-]+", word) else '"{}"'.format(word.replace('"', '""'))
        for word in words
    )
