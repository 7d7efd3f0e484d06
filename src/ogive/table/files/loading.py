"""Reads one or more files as one table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ogive.errors import FileError, OptionError
from ogive.findings import Finding
from ogive.table.files import remarks
from ogive.table.files.assembly import Assembly
from ogive.table.files.blocks import Natives, Opened
from ogive.table.files.delimited import open_delimited
from ogive.table.files.formats import Format, store_of, unwrapped
from ogive.table.files.layout import TOTAL
from ogive.table.files.stores import Store
from ogive.table.files.survey import Survey
from ogive.table.memory import Sizes
from ogive.table.names import folded
from ogive.table.options import Options
from ogive.table.pieces import Labelled, Piece, Stream, split, with_labels
from ogive.table.retyping import retyped, typed
from ogive.table.table import Table

Labels = dict[str, str | None]

_COLUMNAR = ("Parquet", "Arrow", "Arrow stream")
_WORTH_GUESSING = 2**20
"""In smaller files every cell's form is counted."""
_WORTH_DEFERRING = 10**8
"""Larger Parquet and Arrow tables load each column when it is first used."""
_ENCODINGS = {"sloppy-windows-1252": "windows-1252", "utf-8-variants": "utf-8"}


@dataclass
class _Spelling:
    """Later files' columns match the first file's despite letter case."""

    first: dict[str, str] = field(default_factory=dict)

    def __call__(self, names: list[str]) -> list[str]:
        self.first = self.first or {folded(name): name for name in names}
        spelled = [self.first.get(folded(name), name) for name in names]
        return spelled if len(set(spelled)) == len(names) else names


@dataclass(frozen=True)
class _Source:
    store: Store
    format: Format
    encoding: str


def load(
    files: Sequence[tuple[Path | None, Labels]], options: Options, sizes: Sizes, client: Any
) -> Table:
    """A path of None is standard input."""
    room = sizes.spooled // len(files)
    sources = [
        _Source(*unwrapped(store_of(path, room), options.encoding, room)) for path, _ in files
    ]
    if options.sheet is not None and not any(source.format == "workbook" for source in sources):
        raise OptionError(f"'{sources[0].store.name}' is not a workbook, so it has no sheets.")
    labels = _typed_labels([labels for _, labels in files], sources, options)
    typed_files = [source.store.name for source in sources if source.format in _COLUMNAR]
    if not typed_files:
        return _load_cells(sources, labels, partial(Survey, options, sizes, client))
    if len(typed_files) < len(sources):
        raise FileError(
            f"'{typed_files[0]}' has typed columns and other files here are text or workbooks; "
            "read each format by itself."
        )
    return retyped(_load_columnar(sources, labels, sizes), options)


def _load_columnar(sources: list[_Source], labels: pl.DataFrame, sizes: Sizes) -> Table:
    from ogive.table.files.columnar import Columnar, ColumnarFile

    files = Columnar.of(
        [ColumnarFile(source.store, source.format) for source in sources], _Spelling()
    )
    table = Table(
        _stream(files.schema, files.pieces(sizes), labels), reading={"format": sources[0].format}
    )
    if files.size <= min(sizes.held, _WORTH_DEFERRING):
        return replace(table, content=table.to_polars())
    return table


def _surveyed(
    sources: list[_Source], new_survey: Callable[[set[str]], Survey]
) -> tuple[Assembly, list[Finding]]:
    """Survey the files, and again without any guess that they overturn."""
    unguessed: set[str] = set()
    while True:
        survey = new_survey(unguessed)
        files: list[Opened] = []
        survey.read(_opened(sources, survey, files))
        assembly, totals = Assembly(survey, files), list[Finding]()
        if not assembly.misguessed:
            assembly, totals = _settle_totals(assembly)
        if not (wrong := assembly.misguessed):
            return assembly, totals
        unguessed |= wrong
        del assembly


def _load_cells(
    sources: list[_Source], labels: pl.DataFrame, new_survey: Callable[[set[str]], Survey]
) -> Table:
    assembly, totals = _surveyed(sources, new_survey)
    survey, files = assembly.survey, assembly.files
    if not assembly.names:
        raise FileError(f"'{files[0].name}' has no columns.")
    encodings = {source.encoding for source in sources} | survey.encodings
    names = sorted({_ENCODINGS.get(name, name) for name in encodings} - {"", "utf-8"}) or ["utf-8"]
    facts = {"encoding": ", ".join(names)} if any(encodings) else {}
    return Table(
        _content(assembly, labels),
        findings=(*remarks.findings_of(assembly), *totals),
        notes=tuple(remarks.notes_of(assembly)),
        unsettled=remarks.unsettled(assembly),
        reading=files[0].facts | facts,
    )


def _opened(sources: list[_Source], survey: Survey, files: list[Opened]) -> Iterator[Opened]:
    """Open each file when its turn comes, and add it to `files`."""
    options, sizes, spell = survey.options, survey.sizes, _Spelling()
    total = sum(len(source.store) for source in sources)
    for source in sources:
        if source.format == "workbook":
            from ogive.table.files.workbooks import open_workbook

            file = open_workbook(source.store, options, spell)
        elif source.format == "JSON":
            from ogive.table.files.json_records import open_json

            file = open_json(source.store, sizes)
        else:
            file = open_delimited(source.store, options, sizes, spell)
        if not files and total > _WORTH_GUESSING:
            survey.guess_from(file)
        files.append(file)
        yield file


def _settle_totals(assembly: Assembly) -> tuple[Assembly, list[Finding]]:
    """Set each file's last row aside if it is a total, and survey it if it is not."""
    survey, findings, stays = assembly.survey, [], []
    for file in assembly.files:
        if file.total is not None:
            from ogive.table.totals import judge_total

            last = assembly.last_row(file)
            names = [cell.name for cell in last if cell.dtype.is_numeric() and not cell.has_nulls()]
            above = (assembly.frame(part, names) for part in survey.parts if part.file is file)
            cells = file.total.scan(Natives()).cells.row(0)
            label = next(cell.strip() for cell in cells if cell and re.match(TOTAL, cell.strip()))
            place = f"{file.line_word} {survey.ends[id(file)] + file.total.lines_of([0])[0]:,}"
            place += f" of '{file.name}'" * (len(assembly.files) > 1)
            is_total, said = judge_total(
                pl.DataFrame([last[n] for n in names]), above, label, place
            )
            findings += said
            stays += [] if is_total else [(file, file.total)]
    for file, block in stays:
        survey.read_last(file, block)
    return Assembly(survey, assembly.files) if stays else assembly, findings


def _content(assembly: Assembly, labels: pl.DataFrame) -> pl.DataFrame | Stream:
    survey, names = assembly.survey, assembly.names
    numbers = {id(file): number for number, file in enumerate(assembly.files)}
    labels = labels.drop(name for name in labels.columns if name in names)
    frames: list[list[pl.DataFrame]] = [[] for _ in numbers]
    pieces: list[list[Piece]] = [[] for _ in numbers]
    for part in survey.parts:
        number = numbers[id(part.file)]
        if survey.holding:
            frame, part.trial = assembly.frame(part, names), None
            frames[number].append(with_labels(frame, labels[number]) if labels.width else frame)
        elif part.file.is_held:
            pieces[number] += split(
                assembly.frame(part, names), survey.sizes.piece(part.file.size)
            ).pieces
        else:
            pieces[number].append(assembly.piece(part))
    if survey.holding:
        return pl.concat(frame for of_file in frames for frame in of_file)
    return _stream(assembly.schema, pieces, labels)


def _stream(
    schema: dict[str, pl.DataType], pieces: list[list[Piece]], labels: pl.DataFrame
) -> Stream:
    """`pieces` and `labels` have an entry for each file."""
    labels = labels.drop(name for name in labels.columns if name in schema)
    if not labels.width:
        return Stream(schema, [piece for of_file in pieces for piece in of_file])
    schema = schema | dict(labels.schema)
    numbered = ((number, piece) for number, of_file in enumerate(pieces) for piece in of_file)
    return Stream(schema, [Labelled(piece, labels[at], schema) for at, piece in numbered])


def _typed_labels(labels: list[Labels], sources: list[_Source], options: Options) -> pl.DataFrame:
    """A row for each file, from the `key=value` folders above it."""
    for source, found in zip(sources, labels, strict=True):
        if found.keys() != labels[0].keys():
            raise FileError(
                f"'{source.store.name}' lies under other key=value folders than "
                f"'{sources[0].store.name}'; read them apart."
            )
    if not labels[0]:
        return pl.DataFrame()
    text = pl.DataFrame(labels, schema=dict.fromkeys(labels[0], pl.String))
    return typed(text, replace(options, missing={None: ()}))
