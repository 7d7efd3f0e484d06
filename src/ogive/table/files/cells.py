"""Reads files whose cells have no types yet: delimited text, workbooks and JSON."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import polars as pl

from ogive.errors import FileError
from ogive.findings import Finding
from ogive.table.columns import pick
from ogive.table.files import remarks
from ogive.table.files.assembly import Assembly
from ogive.table.files.blocks import Natives, Opened
from ogive.table.files.delimited import open_delimited
from ogive.table.files.footer import TOTAL
from ogive.table.files.formats import Source
from ogive.table.files.matching import Spelling
from ogive.table.files.survey import Survey
from ogive.table.memory import Sizes
from ogive.table.options import Options
from ogive.table.pieces import Piece, Stream, labelled_stream, split, with_labels
from ogive.table.table import Table

_WORTH_GUESSING = 2**20
"""In smaller files every cell's form is counted."""
_ENCODINGS = {"sloppy-windows-1252": "windows-1252", "utf-8-variants": "utf-8"}


def load_cells(
    sources: list[Source], labels: pl.DataFrame, options: Options, sizes: Sizes, client: Any
) -> Table:
    assembly, totals = _surveyed(sources, partial(Survey, options, sizes, client))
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


def _surveyed(
    sources: list[Source], new_survey: Callable[[set[str]], Survey]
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


def _opened(sources: list[Source], survey: Survey, files: list[Opened]) -> Iterator[Opened]:
    """Open each file when its turn comes, and add it to `files`."""
    options, sizes, spell = survey.options, survey.sizes, Spelling()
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
    labels = pick(labels, [name for name in labels.columns if name not in names])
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
    return labelled_stream(assembly.schema, pieces, labels)
