"""One pass over every block: checks each row, gathers the evidence, and holds what fits."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from ogive.table.clients import explained, ready_threads
from ogive.table.columns import unnamed
from ogive.table.files.blocks import BadLine, Block, Natives, Opened, ShortRows
from ogive.table.limits import MAX_CELL_BYTES, too_long
from ogive.table.memory import Sizes
from ogive.table.options import Options
from ogive.table.values.conversion import Guess, Trial, guesses_for, try_guesses
from ogive.table.values.forms import Evidence
from ogive.table.values.labels import without_marks
from ogive.table.values.numbers import Number
from ogive.table.values.rules import RuleChooser

_MOST_THREADS = 4


@dataclass
class InspectedBlock:
    """A block that has been inspected. `trial` has its columns while the table may yet be held."""

    block: Block
    file: Opened
    first_line: int
    height: int
    trial: Trial | None
    unread: list[str]
    """The columns with cells that no guess has read."""
    short: ShortRows | None


class _BlockEvidence(NamedTuple):
    block: Block
    trial: Trial
    height: int
    lines: int
    size: float
    headers: Sequence[int]
    short: ShortRows | None


@dataclass
class Inspection:
    options: Options
    sizes: Sizes
    client: Any
    unguessed: set[str]
    """Columns whose guess an earlier inspect overturned."""
    guesses: dict[str, Guess] = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=lambda: defaultdict(Evidence))
    parts: list[InspectedBlock] = field(default_factory=list)
    columns: dict[int, dict[str, None]] = field(default_factory=lambda: defaultdict(dict))
    """The names in each file, by the file's `id`."""
    ends: dict[int, int] = field(default_factory=dict)
    """The line after each file's blocks."""
    size: float = 0
    holding: bool = True

    def guess_from(self, file: Opened) -> None:
        """Guess the rules from a file's first rows. A fault there is met again in its place."""
        try:
            cells = unmarked(file.sample().scan(Natives()).cells, self.options)
        except BadLine:
            return
        sample = try_guesses(cells, {}, -1, self.options).evidence
        choices = RuleChooser(sample, self.options, file.habits).choices()
        for name, guess in guesses_for(cells, choices, sample).items():
            if name not in self.unguessed:
                self.guesses[name] = guess
                self.evidence[name].absorb(sample[name].seen())

    def read(self, files: Iterable[Opened]) -> None:
        places = ((file, block) for file in files for block in file.blocks)
        with explained() if self.client else nullcontext():
            for file, report in self._reports(places):
                self._add(file, report)

    def read_last(self, file: Opened, block: Block) -> None:
        """Add the row that was held back as a possible total."""
        end = self.ends[id(file)]
        self._add(file, self._job(len(self.parts), file)(block))
        self.ends[id(file)] = end

    def _job(self, number: int, file: Opened) -> Callable[[Block], "_BlockEvidence | BadLine"]:
        if file.size > self.sizes.held:
            self._stop_holding()
        return partial(_examine, self.guesses, self.options, file.name, number, self.holding)

    def _reports(
        self, places: Iterator[tuple[Opened, Block]]
    ) -> Iterator[tuple[Opened, "_BlockEvidence | BadLine"]]:
        """Reports in order. Few blocks are under way at once, which bounds memory."""
        first = list(islice(places, 2))
        if len(first) < 2:
            yield from ((file, self._job(0, file)(block)) for file, block in first)
            return
        from concurrent.futures import ThreadPoolExecutor

        # A spare thread keeps Polars busy while the others are in Python.
        threads = min(pl.thread_pool_size() + self.holding, _MOST_THREADS)
        ahead = 2 * ready_threads(self.client) if self.client else threads
        waiting: deque[tuple[Opened, Any]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for number, (file, block) in enumerate(chain(first, places)):
                job = self._job(number, file)
                if self.client:
                    future = self.client.submit(partial(job, block.released()), pure=False)
                else:
                    future = pool.submit(job, block)
                waiting.append((file, future))
                if len(waiting) > ahead:
                    oldest, future = waiting.popleft()
                    yield oldest, future.result()
            yield from ((file, future.result()) for file, future in waiting)

    def _add(self, file: Opened, report: "_BlockEvidence | BadLine") -> None:
        line = self.ends.get(id(file), file.first_line)
        if isinstance(report, BadLine):
            raise report.error(file, line)
        self.ends[id(file)] = line + report.lines
        file.headers += [line + at for at in report.headers]
        for name, found in report.trial.evidence.items():
            self.evidence[name].absorb(found)
            self.columns[id(file)][name] = None
        self.size += report.size
        if self.size > self.sizes.held:
            self._stop_holding()
        trial = report.trial._replace(evidence={}) if self.holding else None
        unread = [name for name in report.trial.evidence if name not in report.trial.read]
        self.parts.append(
            InspectedBlock(report.block, file, line, report.height, trial, unread, report.short)
        )

    def _stop_holding(self) -> None:
        if self.holding:
            self.holding = False
            for part in self.parts:
                part.trial = None


def _examine(
    guesses: Mapping[str, Guess], options: Options, name: str, number: int, keep: bool, block: Block
) -> _BlockEvidence | BadLine:
    try:
        scan = block.scan(natives_of(guesses))
    except BadLine as complaint:
        return complaint
    size = scan.cells.estimated_size()
    if size > MAX_CELL_BYTES and any(map(_has_long_cell, scan.cells)):
        raise too_long("cell", MAX_CELL_BYTES, name)
    trial = try_guesses(unmarked(scan.cells, options), guesses, number, options)
    size = max(size, 8 * scan.cells.height * scan.cells.width)
    trial = trial if keep else trial._replace(columns={})
    return _BlockEvidence(
        scan.block, trial, scan.cells.height, scan.lines, size, scan.headers, scan.short
    )


def _has_long_cell(column: pl.Series) -> bool:
    if column.dtype != pl.String or column.estimated_size() <= MAX_CELL_BYTES:
        return False
    return (unnamed(column).str.len_bytes() > MAX_CELL_BYTES).any()


def natives_of(guesses: Mapping[str, Guess]) -> Natives:
    """The number columns whose sample a plain parser could read, with one decimal mark."""
    rules = {
        name: guess.rule
        for name, guess in guesses.items()
        if guess.native and isinstance(guess.rule, Number)
    }
    marks = [rule.mark for rule in rules.values() if not rule.whole]
    decimal = max(".,", key=marks.count)
    return Natives(
        {name: rule.dtype for name, rule in rules.items() if rule.whole or rule.mark == decimal},
        {name: gap for name in rules if (gap := guesses[name].gap)},
        decimal,
    )


def unmarked(cells: pl.DataFrame, options: Options) -> pl.DataFrame:
    """Without the values that the user calls missing."""
    if not (options.missing and cells.width):
        return cells
    return pl.DataFrame(
        [
            without_marks(unnamed(column), options.marks(column.name)).alias(column.name)
            for column in cells
        ]
    )
