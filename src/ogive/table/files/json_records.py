"""Opens JSON: a list of records, an object that holds one, or a record on each line."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from ogive.errors import FileError, LimitError
from ogive.findings import Finding
from ogive.formatting import quoted
from ogive.table.columns import pick, unnamed
from ogive.table.files.blocks import SAMPLE_ROWS, BadLine, HeldBlock, Natives, Opened, Scan
from ogive.table.files.formats import Source, empty
from ogive.table.files.records import cut
from ogive.table.files.stores import Store
from ogive.table.limits import check_width
from ogive.table.memory import Sizes, budget, format_size
from ogive.table.names import ROW_NAMES, unused
from ogive.table.values.mixed import mixed

_SAMPLE_BYTES = 2**18
_PYTHON_GROWTH = 8
_DEEPEST = 50
_ASIDES = re.compile(r"\A(?:\s*(?://|```).*)+|```\s*\Z")


def open_json(source: Source, sizes: Sizes) -> Opened:
    store = source.store
    head = store.part(0, _SAMPLE_BYTES).read()
    if re.match(rb"\s*\{.*\}[ \t\r]*\n\s*\{", head):
        parts = cut(store, max(sizes.block(len(store), 0) // 2, 1), None)
        return Opened(
            store.name,
            (LinesBlock(source._replace(store=part)) for part in parts),
            lambda: LinesBlock(source._replace(store=next(cut(store, _SAMPLE_BYTES, None)))),
            len(store),
            {"format": "JSON Lines"},
        )
    if len(store) * _PYTHON_GROWTH > max(budget(sizes.memory), 10**8):
        raise LimitError(
            f"'{store.name}' is one JSON document of {format_size(len(store))}, which must be held "
            "whole. Raise the memory budget, or save it as JSON Lines, which streams."
        )
    findings: list[Finding] = []
    cells = _document_cells(source, findings)
    return Opened(
        store.name,
        [HeldBlock(cells)],
        lambda: HeldBlock(cells.head(SAMPLE_ROWS)),
        int(cells.estimated_size()),
        {"format": "JSON"},
        is_held=True,
        line_word="record",
        findings=findings,
    )


def _document_cells(source: Source, findings: list[Finding]) -> pl.DataFrame:
    store = source.store
    text = _ASIDES.sub(lambda found: "\n" * found[0].count("\n"), source.text_of(store.read()))
    decoder = json.JSONDecoder(strict=False)
    values = []
    at = 0
    try:
        while start := re.compile(r"\S").search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        line = getattr(error, "lineno", 1)
        raise FileError(f"Line {line:,} of '{store.name}' {_invalid(error)}") from None
    rows = _rows_in(values[0], '": ' not in text, findings) if len(values) == 1 else values
    if not rows:
        raise empty(store.name)
    return _cells(rows, store.name)


def _first_mention(content: bytes, key: str) -> int:
    """Columns go in the order in which their keys first occur, however the lines are cut."""
    found = re.search(_key(key), content)
    return found.start() if found else len(content)


def _has_numbers(content: bytes, column: pl.Series) -> bool:
    """Whether a column that Polars read as text has a JSON number with a fraction."""
    if not unnamed(column).str.contains(r"^-?[0-9]+\.[0-9]+$").any():
        return False
    return bool(re.search(_key(column.name) + rb"\s*-?[0-9]", content))


def _key(name: str) -> bytes:
    spellings = (json.dumps(name, ensure_ascii=escaped).encode() for escaped in (False, True))
    return rb"(?:%b)\s*:" % b"|".join(map(re.escape, spellings))


def _invalid(error: Exception) -> str:
    reason = getattr(error, "msg", "it nests too deeply or has too long a number")
    return f"is not valid JSON ({reason}); look for a comma too many, or a file cut off."


def _rows_in(document: Any, is_compact: bool, findings: list[Finding]) -> list[Any]:
    """The records in the shapes that APIs, pandas and R write."""
    if isinstance(document, list):
        if len(document) > 1 and all(isinstance(row, list) for row in document):
            named = all(isinstance(name, str) for name in document[0])
            names = document[0] if named else [f"column_{at + 1}" for at in range(len(document[0]))]
            return [_zipped(names, row) for row in document[named:]]
        return document
    match document:
        case {"columns": list(names), "data": [list(), *_] as rows}:
            return _indexed([_zipped(names, row) for row in rows], document.get("index"))
    members = list(document.values())
    tables = [v for v in members if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) > 1:
        raise FileError("The JSON document holds several lists of records; save one of them.")
    if tables:
        return tables[0]
    if members and all(isinstance(column, list) for column in members):
        height = max(map(len, members))
        return [
            _zipped(list(document), [c[at] for c in members if at < len(c)]) for at in range(height)
        ]
    if members and all(isinstance(inner, dict) for inner in members):
        return _nested_rows(document, is_compact, findings)
    return [document] if document else []


def _nested_rows(
    document: dict[str, dict[str, Any]], is_compact: bool, findings: list[Finding]
) -> list[Any]:
    """An object of objects holds columns, as pandas writes by default, or records by their keys."""
    keys = list(dict.fromkeys(key for inner in document.values() for key in inner))
    across = [{name: inner.get(key) for name, inner in document.items()} for key in keys]
    holds_columns = all(key.isdigit() for key in keys) and not all(map(str.isdigit, document))
    if not holds_columns:
        # A column has values of one type, and a record seldom does.
        inner, outer = (_types_in(each) for each in (document.values(), across))
        holds_columns = inner < outer
        if inner == outer and not all(map(str.isdigit, document)):
            holds_columns = is_compact or len(keys) >= len(document)
            names = quoted(document if holds_columns else keys, 3)
            message = (
                f"The JSON could hold columns or records under its keys, and was read with the "
                f"columns {names}. If those are its rows, save it as a list of records."
            )
            findings.append(Finding("ambiguous_layout", "note", message))
    if holds_columns:
        return _indexed(across, keys)
    return [{"key": key, **row} for key, row in document.items()]


def _types_in(objects: Iterable[dict[str, Any]]) -> float:
    """How many types an object's values have, on average."""
    counts = [max(len(set(map(type, each.values())) - {type(None)}), 1) for each in objects]
    return sum(counts) / max(len(counts), 1)


def _indexed(rows: list[dict[str, Any]], index: Any) -> list[Any]:
    """With pandas's index as a first column, unless it only numbers the rows."""
    if not isinstance(index, list) or len(index) != len(rows):
        return rows
    if list(map(str, index)) == list(map(str, range(len(rows)))):
        return rows
    name = unused(ROW_NAMES, rows[0])
    return [{name: label, **row} for label, row in zip(index, rows, strict=True)]


def _zipped(names: list[Any], row: Any) -> dict[str, Any]:
    if not isinstance(row, list) or len(row) != len(names):
        raise FileError(f"The JSON row {str(row)[:60]} does not have {len(names):,} values.")
    return dict(zip(map(str, names), row, strict=True))


def _cells(rows: list[Any], name: str) -> pl.DataFrame:
    """Keys inside a record's objects become columns: `address.city`."""
    records = [row if isinstance(row, dict) else {"value": row} for row in rows]
    columns = {}
    for key, values in _columns(records, "", _DEEPEST, name):
        while key in columns:
            key += "_"
        columns[key] = _series(values)
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=len(rows))


def _columns(
    records: list[dict[str, Any]], prefix: str, depth: int, name: str
) -> Iterator[tuple[str, list[Any]]]:
    keys = dict.fromkeys(key for record in records for key in record)
    check_width(len(keys), name)
    for key in keys:
        values = [record.get(key) for record in records]
        if depth and dict in set(map(type, values)):
            inner = [value if isinstance(value, dict) else {} for value in values]
            yield from _columns(inner, f"{prefix}{key.strip()}.", depth - 1, name)
            values = [None if isinstance(value, dict) else value for value in values]
            if values.count(None) == len(values):
                continue
        yield prefix + key.strip(), values


def _series(values: list[Any]) -> pl.Series:
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    wholes = (value for value in values if type(value) is int)
    if types and types <= {int, float} and max(map(abs, wholes), default=0) < 2**63:
        return pl.Series(values, dtype=pl.Int64 if types == {int} else pl.Float64, strict=False)
    if float in types:
        numbers = pl.Series([v if type(v) is float else None for v in values], dtype=pl.Float64)
        return mixed(numbers, _text([None if type(v) is float else v for v in values]))
    return _text(values)


def _text(values: list[Any]) -> pl.Series:
    if not set(map(type, values)) <= {str, type(None)}:
        values = [
            v if v is None or type(v) is str else json.dumps(v, ensure_ascii=False) for v in values
        ]
    try:
        return pl.Series(values, dtype=pl.String)
    except (UnicodeError, TypeError):  # Half of a surrogate pair.
        return pl.Series([value and value.encode(errors="replace").decode() for value in values])


@dataclass(frozen=True)
class LinesBlock:
    """Whole lines of JSON Lines. `flat` is its schema, where Polars reads it as Python would."""

    source: Source
    flat: pl.Schema | None = None

    @property
    def store(self) -> Store:
        return self.source.store

    def scan(self, natives: Natives) -> Scan:
        content = self.store.read()
        cells = self._flat(content)
        block = replace(self.released(), flat=None if cells is None else cells.schema)
        if cells is None:
            cells = _cells([record for _, record in self._records()], self.store.name)
        return Scan(cells, block, content.count(b"\n"))

    def cells(self, names: list[str], natives: Natives) -> pl.DataFrame:
        if self.flat is None:
            cells = self.scan(natives).cells
        else:
            wanted = [name for name in names if name in self.flat] or self.flat.names()[:1]
            cells = pl.read_ndjson(
                self.store.read(), schema={key: self.flat[key] for key in wanted}
            )
        return pick(cells, [name for name in names if name in cells.schema])

    def lines_of(self, rows: Sequence[int]) -> list[int]:
        lines = [at for at, line in enumerate(self.store.read().split(b"\n")) if line.strip()]
        return [lines[row] for row in rows]

    def released(self) -> "LinesBlock":
        return replace(self, source=self.source._replace(store=self.store.released()))

    def _flat(self, content: bytes) -> pl.DataFrame | None:
        """Records of plain values, each of one type, take the fast way."""
        try:
            cells = pl.read_ndjson(content, infer_schema_length=None)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return None
        plain = all(
            dtype in (pl.Int64, pl.Float64, pl.String, pl.Boolean, pl.Null)
            for dtype in cells.dtypes
        )
        floats = (column for column in cells if column.dtype == pl.Float64)
        rounded = any((column.abs() >= 2.0**63).any() for column in floats)
        padded = any(name != name.strip() for name in cells.columns)
        # Polars gives a number among strings as text, which another decimal mark would misread.
        texts = (column for column in cells if column.dtype == pl.String)
        retyped = any(_has_numbers(content, column) for column in texts)
        if not plain or not cells.width or rounded or padded or retyped:
            return None
        return pick(cells, sorted(cells.columns, key=partial(_first_mention, content)))

    def _records(self) -> Iterator[tuple[int, Any]]:
        for at, line in enumerate(self.source.text_of(self.store.read()).split("\n")):
            try:
                if line.strip():
                    yield at, json.loads(line, strict=False)
            except (ValueError, RecursionError) as error:
                raise BadLine(at, _invalid(error)) from None
