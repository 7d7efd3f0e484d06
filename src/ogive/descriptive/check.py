"""What a table holds, how it was read, and what to look into before trusting it."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import filterfalse, islice
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.descriptive.anomalies import examine
from ogive.engine.batch import Batch, to_floats
from ogive.engine.distinct import count_distinct, find_duplicates, loosely
from ogive.engine.judging import judge_labels
from ogive.engine.rows import Rows
from ogive.findings import Finding
from ogive.formatting import format_percent, listed, pluralize, quoted
from ogive.plots.gap_charts import gap_map
from ogive.plots.spec import Chart
from ogive.results.result import Result, result
from ogive.results.wording import infinite_values
from ogive.structure.glimpse import SeenColumn, can_be_seen
from ogive.structure.shape import Structure, find_structure
from ogive.summaries.kernel import Integers
from ogive.table.columns import frame_from_columns, unnamed
from ogive.table.kinds import KINDS, NUMBER_KINDS, Kind, names_a_key
from ogive.table.reading import Data, as_table
from ogive.table.screening import SCREENED_ROWS, screen
from ogive.table.table import Table
from ogive.table.values.labels import TRUTHS
from ogive.validation import checked

_MOST_BANDS = 60
_MOST_COLUMNS_DRAWN = 40
_MOST_OF_A_CODE = 12
_MOST_LABELS_COMPARED = 100_000
_LONGEST_CASED_CODE = 4
_NUMBER = re.compile(r"(?ia)\s*[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|nan|inf)\s*")
_CODE = re.compile(r"^\s*0\d|\d{16}\s*$")
_LABEL_TYPES = pl.String, pl.Categorical, pl.Enum


class _Column(NamedTuple):
    column: str
    kind: str
    n: int
    missing: int
    distinct: int | None


def _overview(columns: list[_Column]) -> pl.DataFrame:
    types = enumerate(zip(_Column._fields, [pl.String] * 2 + [pl.Int64] * 3, strict=True))
    return frame_from_columns(
        [pl.Series(name, [row[at] for row in columns], dtype) for at, (name, dtype) in types]
    )


@result
class Check(Result):
    """`.table` has `column kind n missing distinct`; `.conventions` says how the file was read."""

    rows: int
    complete_rows: int
    """The rows with a value in every column."""
    duplicate_rows: int
    """The rows that repeat an earlier one."""
    _band_edges: Integers
    _band_missing: Integers
    """The missing values by column and band of rows."""
    _layout: Callable[[], Structure]

    @property
    def layout(self) -> Structure:
        """`structure` as an object, with the form of each derived column."""
        return self._layout()

    @property
    def structure(self) -> dict[str, Any]:
        """What a row is: `shape unit time derived`, and more that the report's guide lists."""
        return self.layout.to_dict()

    def with_kinds(self, kinds: Mapping[str, Kind]) -> Self:
        """The same check of columns that have turned out to be codes, and so have no outliers."""
        kind = pl.col("column").replace_strict(kinds, default=pl.col("kind"))
        findings = tuple(
            each
            for each in self.findings
            if each.code not in ("outliers", "heaping") or not {*each.columns} <= {*kinds}
        )
        return replace(self, _content=self.table.with_columns(kind=kind), findings=findings)

    @cached_property
    def gaps(self) -> pl.DataFrame:
        """`column first_row last_row missing`, for each band of rows in each column with a gap."""
        edges = self._band_edges
        gappy = np.flatnonzero(self._band_missing.any(axis=1))
        return pl.DataFrame(
            {
                "column": self.table["column"].gather(gappy.repeat(len(edges) - 1)),
                "first_row": np.tile(edges[:-1] + 1, len(gappy)),
                "last_row": np.tile(edges[1:], len(gappy)),
                "missing": self._band_missing[gappy].ravel(),
            }
        )

    def sentences(self) -> list[str]:
        layout = self.layout
        is_plain = layout.shape == "flat" and not (layout.follow_up or layout.clusters)
        shape = [] if is_plain else [layout.sentence]
        return [*self.contents(), *shape, *islice(layout.derivations(), _MOST_OF_A_CODE)]

    def contents(self) -> list[str]:
        """Sentences on the columns' kinds, and on what is missing."""
        kinds = Counter(self.table["kind"])
        held = listed((f"{kinds[kind]:,} {kind}" for kind in KINDS if kinds[kind]), len(KINDS))
        missing = int(self.table["missing"].sum())
        cells = self.rows * self.table.height
        coverage = "No value is missing."
        if missing:
            coverage = (
                f"{missing:,} of the {cells:,} values ({format_percent(missing / cells)}) "
                f"{'is' if missing == 1 else 'are'} missing, in "
                f"{pluralize(self.gaps['column'].n_unique(), 'column')}; "
                f"{pluralize(self.complete_rows, 'row is', 'rows are')} complete."
            )
        return [f"Columns by kind: {held or 'none'}.", *([coverage] if cells else [])]

    def extras(self) -> dict[str, Any]:
        names = "rows", "complete_rows", "duplicate_rows", "structure"
        return {name: getattr(self, name) for name in names}

    def charts(self) -> list[Chart]:
        gappy = self.table.filter(pl.col("missing") > 0)
        drawn = (gappy if gappy.height else self.table).sort(
            "missing", descending=True, maintain_order=True
        )
        title = "Where values are missing" if gappy.height else "No value is missing"
        if drawn.height > _MOST_COLUMNS_DRAWN:
            title += f" ({_MOST_COLUMNS_DRAWN} of {drawn.height:,} columns)"
        spec = gap_map(drawn.head(_MOST_COLUMNS_DRAWN), self.gaps, max(self.rows, 1))
        return [Chart(title, spec, "The share of values missing in each column, down the rows.")]


@checked
def check(data: Data) -> Check:
    """Look a table over before trusting it. It reports, and never alters the data.

    Gives each column's kind and its counts of values, missing values and distinct values, and says
    how the file was read. Findings cover duplicate rows, labels that differ only by case or
    spaces, likely codes for missing values, heaping, outliers, and empty and constant columns.

    Args:
        data: A path, frame, dict, array, list or `Table`.

    Returns:
        A result whose `.table` has `column kind n missing distinct`. Its other members are
        `.complete_rows`, `.duplicate_rows`, `.gaps`, `.structure`.

    >>> checked = check({"age": [34, 51, -999, 47, 29], "site": ["A", "a", "B", "B", None]})
    >>> checked.table.row(1)
    ('site', 'category', 4, 1, 3)
    >>> [finding.code for finding in checked.findings]
    ['label_variants', 'missing_codes']
    """
    given = as_table(data)
    rows = Rows.of(replace(given, design=None) if given.design else given)
    table = rows.table
    names = rows.table.columns
    edges = np.linspace(0, rows.size, min(_MOST_BANDS, rows.size) + 1).round().astype(np.int64)
    gaps = rows.fold(partial(_Gaps.of, names, edges), names)
    sizes = dict(zip(names, (rows.size - gaps.missing.sum(axis=1)).tolist(), strict=True))
    rows.note_complete(name for name, n in sizes.items() if n == rows.size)
    judge_labels(rows, names)
    examined = examine(
        rows, {name: n for name, n in sizes.items() if n and table.kind(name) in NUMBER_KINDS}
    )
    distinct = {name: each.distinct for name, each in examined.items() if each.distinct}
    labels = [name for name in names if isinstance(table.schema[name], _LABEL_TYPES)]
    rest = [name for name in names if name not in distinct and table.schema[name] != pl.Object]
    counts = dict(zip(rest, count_distinct(rows, rest, labels).tolist(), strict=True))
    distinct |= {name: count for name, (count, _) in counts.items()}
    columns = [
        _Column(name, table.kind(name), n, rows.size - n, distinct.get(name))
        for name, n in sizes.items()
    ]
    duplicate_rows, duplicates = _duplicates(rows, distinct)
    infinities = zip(names, gaps.infinite.tolist(), strict=True)
    findings = [
        *duplicates,
        *_unread(table),
        *_repeated_keys(columns),
        *(f for name in labels for f in _label_variants(rows, name, *counts[name])),
        *(f for name, n in infinities for f in infinite_values(name, n)),
        *(f for each in examined.values() for f in each.findings),
        *_coverage(columns, rows.size),
    ]
    findings.sort(key=lambda finding: finding.severity != "warning")
    shape = f"{pluralize(rows.size, 'row')} by {pluralize(len(names), 'column')}"
    return Check(
        title=f"Check of {table.name}, {shape}",
        _content=_overview(columns),
        findings=(
            *(f for f in rows.findings if f.code != "missing_codes"),
            *_capped(findings),
            *table.notes,
        ),
        conventions=table.reading,
        provenance=table.provenance,
        rows=rows.size,
        complete_rows=gaps.complete,
        duplicate_rows=duplicate_rows,
        _band_edges=edges,
        _band_missing=gaps.missing,
        _layout=rows.later(partial(find_structure, rows, distinct)),
    )


class _Gaps(NamedTuple):
    """`missing` is columns by bands of rows. Infinite values are missing too."""

    missing: Integers
    infinite: Integers
    complete: int

    @classmethod
    def of(cls, names: list[str], edges: Integers, batch: Batch) -> "_Gaps":
        missing = np.zeros((len(names), len(edges) - 1), np.int64)
        infinities, lacking = np.zeros(len(names), np.int64), np.zeros(len(batch), np.bool_)
        for at, name in enumerate(names):
            column = batch.frame.get_column(name)
            if column.dtype.is_float():
                if (finite := np.isfinite(values := to_floats(column))).all():
                    continue
                gaps = np.flatnonzero(~finite)
                infinities[at] = np.isinf(values[gaps]).sum()
            elif column.has_nulls():
                gaps = np.flatnonzero(unnamed(column).is_null().to_numpy())
            else:
                continue
            lacking[gaps] = True
            missing[at] = np.diff(np.searchsorted(batch.row_numbers[gaps], edges))
        return cls(missing, infinities, len(batch) - int(lacking.sum()))


def _duplicates(rows: Rows, distinct: dict[str, int]) -> tuple[int, list[Finding]]:
    if not distinct or rows.size in distinct.values():
        return 0, []
    found = find_duplicates(rows, sorted(distinct, key=lambda name: -distinct[name]))
    if found.first is None:
        return 0, []
    later, earlier = (row + 1 for row in found.first)
    message = (
        f"{pluralize(found.count, 'row repeats', 'rows repeat')} an earlier row in every column; "
        f"row {later:,} is the same as row {earlier:,}."
    )
    # Columns move together, so far fewer rows are likely than their values could combine into.
    likely_rows = math.exp(min(sum(math.log(n or 1) for n in distinct.values()) * 0.6, 500))
    by_chance = rows.size**2 / 2 / likely_rows >= max(found.count / 2, 0.5)
    by_chance = by_chance or _repeats_are_common_rows(rows)
    if by_chance:
        message += " With so few different values, that may be chance."
    return found.count, [Finding("duplicates", "note" if by_chance else "warning", message)]


def _repeats_are_common_rows(rows: Rows) -> bool:
    """Whether the first rows that repeat are made of common values, such as empty cells."""
    names = [name for name, dtype in rows.table.schema.items() if can_be_seen(dtype)]
    head = rows.table.head(SCREENED_ROWS, names)
    if not names:
        return False
    codes = np.array([SeenColumn(column).codes + 1 for column in head])
    repeated = pl.DataFrame(codes.T, orient="row").is_duplicated().to_numpy()
    if not repeated.any():
        return False
    log_shares = sum(np.log(np.bincount(each)[each[repeated]] / head.height) for each in codes)
    return bool(head.height * np.exp(0.6 * np.median(log_shares)) >= 0.05)


def _unread(table: Table) -> Iterator[Finding]:
    """What the reader would have seen to, had the data come from a file of text."""
    if not table.reading:
        yield from (f for f in screen(table.head(SCREENED_ROWS + 1)) if f.code == "subtotals")
    if table.reading.get("format", "Parquet") not in ("Parquet", "Arrow"):
        return
    first = table.head(1000)
    for name in (name for name, dtype in table.schema.items() if isinstance(dtype, pl.String)):
        if table.kind(name) != "text" and _holds_numbers(first.get_column(name).to_list()):
            message = (
                f"'{name}' holds numbers stored as text. To compute with them, set "
                f"kinds={{{name!r}: 'continuous'}}."
            )
            yield Finding("numbers_as_text", "note", message, (name,))


def _holds_numbers(values: list[str | None]) -> bool:
    """Not if they look like codes, with leading zeros or more digits than a number keeps."""
    text = [value for value in values if value is not None]
    words = islice(filterfalse(_NUMBER.fullmatch, text), math.ceil(len(text) / 10))
    return 10 * len(list(words)) < len(text) and not any(map(_CODE.search, text))


def _repeated_keys(columns: list[_Column]) -> Iterator[Finding]:
    for name, kind, n, _, distinct in columns:
        if kind == "identifier" and names_a_key(name) and distinct and 0.9 * n <= distinct < n:
            message = (
                f"'{name}' looks like a key, but {n - distinct:,} of its {n:,} values "
                f"{'repeats' if n - distinct == 1 else 'repeat'} an earlier one."
            )
            yield Finding("repeated_keys", "warning", message, (name,))


def _label_variants(rows: Rows, column: str, distinct: int, loose: int) -> Iterator[Finding]:
    if loose == distinct or (kind := rows.table.kind(column)) == "text":
        return
    examples = ""
    if kind == "category" and distinct <= _MOST_LABELS_COMPARED:
        levels = rows.levels([column])
        labels = unnamed(levels.labels.to_series()).cast(pl.String)
        frame = pl.DataFrame({"label": labels, "n": levels.rows, "key": loosely(labels)})
        frame = frame.drop_nulls().filter(pl.col("key").is_duplicated()).sort("label")
        alike = frame.group_by("key", maintain_order=True).all()
        examples = f": {'; '.join(map(quoted, alike['label'].head(3)))}"
        if all(_are_codes(*each) for each in alike.select("label", "n").iter_rows()):
            message = (
                f"'{column}' has short labels that differ only by case{examples}. Each is common, "
                "so they may well be different codes."
            )
            yield Finding("label_variants", "note", message, (column,))
            return
    message = (
        f"'{column}' has labels that differ only by case, spaces or a final full stop{examples}. "
        f"Its {distinct:,} labels may be {loose:,}."
    )
    yield Finding("label_variants", "warning", message, (column,))


def _are_codes(spellings: list[str], sizes: list[int]) -> bool:
    """Whether case carries meaning, as in the genotypes Aa and AaBb, but not in No and NO."""
    word = spellings[0].lower()
    if word in TRUTHS or any(each.lower() != word for each in spellings):
        return False
    is_cased_as_a_word = set(spellings) <= {word, word.upper(), word.title()}
    is_short = len(word) <= (2 if is_cased_as_a_word else _LONGEST_CASED_CODE)
    return is_short and min(sizes) >= max(5, 0.02 * sum(sizes))


def _coverage(columns: list[_Column], size: int) -> Iterator[Finding]:
    if not size:
        yield Finding("empty", "warning", "The table has no rows.")
        return
    tests: list[tuple[str, Callable[[_Column], bool], str]] = [
        ("empty", lambda c: c.n == 0, "no values"),
        ("constant", lambda c: c.distinct == 1 < c.n, "one value throughout"),
        ("mostly_missing", lambda c: 0 < 2 * c.n < size, "values in under half of the rows"),
    ]
    for code, test, phrase in tests:
        if names := [each.column for each in columns if test(each)]:
            message = f"{quoted(names, 8)} {'has' if len(names) == 1 else 'have'} {phrase}."
            yield Finding(code, "note", message, tuple(names))


def _capped(findings: Iterable[Finding]) -> Iterator[Finding]:
    """A wide table gets a dozen findings of each kind, and one that names the rest."""
    seen: Counter[str] = Counter()
    rest: dict[tuple[str, Any], list[str]] = {}
    for finding in findings:
        seen[finding.code] += 1
        if seen[finding.code] <= _MOST_OF_A_CODE:
            yield finding
        else:
            rest.setdefault((finding.code, finding.severity), []).extend(finding.columns)
    for (code, severity), names in rest.items():
        message = f"Found {code.replace('_', ' ')} in {quoted(names, 8)} too."
        yield Finding(code, severity, message, tuple(names))
