"""Reads files whose cells have no types yet: delimited text, workbooks and JSON."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ogive import thresholds
from ogive.errors import FileError
from ogive.findings import Finding
from ogive.formatting import shortened
from ogive.table.columns import Positions, pick
from ogive.table.files import losses, remarks
from ogive.table.files.assembly import Assembly
from ogive.table.files.blocks import Block, Natives, Opened
from ogive.table.files.delimited import open_delimited
from ogive.table.files.footer import TOTAL
from ogive.table.files.formats import OtherEncoding, Source
from ogive.table.files.inspection import Inspection
from ogive.table.files.matching import NameMatcher
from ogive.table.memory import Sizes
from ogive.table.notation import notation_of
from ogive.table.options import Options
from ogive.table.pieces import Piece, Stream, labelled_stream, split, with_labels
from ogive.table.row_findings import RowFinding
from ogive.table.table import Table, UnparsedColumn
from ogive.table.values.labels import Truth, truth_spelling
from ogive.table.values.mixed import as_text

_ENCODINGS = {"sloppy-windows-1252": "windows-1252", "utf-8-variants": "utf-8"}


def load_cells(
    sources: list[Source],
    labels: pl.DataFrame,
    options: Options,
    sizes: Sizes,
    client: Any,
    check: Callable[[Assembly], None] | None = None,
) -> Table:
    """`check` sees what the inspection found, before any column is put together."""
    try:
        assembly, totals, kept_totals = _inspected(
            sources, partial(Inspection, options, sizes, client)
        )
    except OtherEncoding as found:
        # The first accent of a Windows file can come after any number of plain rows.
        name, encoding = found.args
        sources = [s._replace(encoding=encoding) if s.store.name == name else s for s in sources]
        return load_cells(sources, labels, options, sizes, client, check)
    if check:
        check(assembly)
    files = assembly.files
    if not assembly.names:
        raise FileError(f"'{files[0].name}' has no columns.")
    encodings = {_ENCODINGS.get(source.encoding, source.encoding) for source in sources}
    facts = {"encoding": ", ".join(sorted(encodings - {"", "utf-8"})) or "utf-8"}
    short = list(losses.short_rows(assembly))
    content, lost = _content(assembly, labels)
    return Table(
        content,
        remarks=(*_encoding_note(sources), *remarks.findings_of(assembly), *totals),
        row_findings=(*short, *losses.unreadable_values(assembly, lost), *kept_totals),
        notes=tuple(remarks.notes_of(assembly)),
        unsettled=remarks.unsettled(assembly),
        reading=files[0].facts | (facts if any(encodings) else {}),
        descriptions={
            n: text for n, text in files[0].descriptions.items() if n in assembly.choices
        },
        notations={name: notation_of(rule) for name, rule in assembly.reading.rules.items()},
        truth_labels={
            name: spelling
            for name, rule in assembly.reading.rules.items()
            if isinstance(rule, Truth)
            and (spelling := truth_spelling(assembly.inspection.evidence[name].texts))
        },
    )


def _encoding_note(sources: list[Source]) -> Iterator[Finding]:
    """Nothing in a file that is not Unicode says what its bytes mean, so show what they became."""
    for source in sources:
        if source.transcoded or not source.encoding or source.encoding.startswith("utf"):
            continue
        chunk = next(chunk for chunk in source.store.chunks() if not chunk.isascii())
        start = int(np.argmax(np.frombuffer(chunk, np.uint8) > 127))
        near = chunk[max(start - 6, 0) : start + 12]
        word = next(word for word in re.split(rb'[\s,;|"]', near) if not word.isascii())
        message = (
            f"The file is not Unicode, and was read as "
            f"{_ENCODINGS.get(source.encoding, source.encoding)}, which gives "
            f"'{shortened(source.text_of(word))}'. If that looks wrong, set encoding= to the "
            "file's own, such as cp1251 or shift_jis."
        )
        yield Finding("encoding", "note", message)
        return


def _inspected(
    sources: list[Source], new_inspection: Callable[[set[str]], Inspection]
) -> tuple[Assembly, list[Finding], list[RowFinding]]:
    """Inspect the files, and again without any guess that they overturn."""
    unguessed: set[str] = set()
    while True:
        inspection = new_inspection(unguessed)
        files: list[Opened] = []
        inspection.read(_opened(sources, inspection, files))
        assembly = Assembly(inspection, files)
        if not assembly.misguessed:
            assembly, set_aside, kept = _settle_totals(assembly)
            if not assembly.misguessed:
                return assembly, set_aside, kept
        unguessed |= assembly.misguessed
        del assembly


def _opened(sources: list[Source], inspection: Inspection, files: list[Opened]) -> Iterator[Opened]:
    """Open each file when its turn comes, and add it to `files`."""
    options = inspection.options
    sizes = inspection.sizes
    spell = NameMatcher()
    total = sum(len(source.store) for source in sources)
    for source in sources:
        if source.format == "workbook":
            from ogive.table.files.workbooks import open_workbook

            file = open_workbook(source.store, options, spell)
        elif source.format == "JSON":
            from ogive.table.files.json_records import open_json

            file = open_json(source, sizes)
        else:
            file = open_delimited(source, options, sizes, spell)
        if not files and total > thresholds.GUESSED_BYTES:
            inspection.guess_from(file)
        files.append(file)
        yield file


def _settle_totals(assembly: Assembly) -> tuple[Assembly, list[Finding], list[RowFinding]]:
    """Set each file's last row aside if it is a total, and inspect it if it is not."""
    inspection = assembly.inspection
    set_aside = []
    stays: list[tuple[Opened, Block, list[Finding]]] = []
    for file in assembly.files:
        if file.total is not None:
            if inspection.options.parsed:
                raise UnparsedColumn  # A total is judged by all of its columns.
            from ogive.table.totals import is_ordinary_label, judge_total

            last = assembly.last_row(file)
            names = [cell.name for cell in last if cell.dtype.is_numeric() and not cell.has_nulls()]
            parts = [part for part in inspection.parts if part.file is file]
            above = (assembly.frame(part, names) for part in parts)
            column, label = _total_label(file.total)
            if is_ordinary_label(label, (assembly.frame(part, [column]) for part in parts)):
                stays.append((file, file.total, []))
                continue
            place = f"{file.line_word} {inspection.ends[id(file)] + file.total.lines_of([0])[0]:,}"
            place += f" of '{file.shown}'" if len(assembly.files) > 1 else ""
            is_total, said = judge_total(
                pl.DataFrame([last[n] for n in names]), above, label, place
            )
            if is_total:
                set_aside += said
            else:
                stays.append((file, file.total, said))
    kept = []
    for file, block, _ in stays:
        inspection.read_last(file, block)
    for file, _, said in stays:
        number = assembly.files.index(file)
        end = sum(
            part.height for part in inspection.parts if part.file in assembly.files[: number + 1]
        )
        kept += [RowFinding.of(np.array([end - 1]), partial(_as_it_is, each)) for each in said]
    return Assembly(inspection, assembly.files) if stays else assembly, set_aside, kept


def _total_label(row: Block) -> tuple[str, str]:
    """The column that labels a row as a total, and its text."""
    texts = ((cell.name, (as_text(cell)[0] or "").strip()) for cell in row.scan(Natives()).cells)
    return next((column, text) for column, text in texts if re.match(TOTAL, text))


def _as_it_is(finding: Finding, _: Positions) -> Finding:
    return finding


def _content(assembly: Assembly, labels: pl.DataFrame) -> tuple[pl.DataFrame | Stream, losses.Lost]:
    inspection, names = assembly.inspection, assembly.names
    numbers = {id(file): number for number, file in enumerate(assembly.files)}
    labels = pick(labels, [name for name in labels.columns if name not in names])
    frames: list[list[pl.DataFrame]] = [[] for _ in numbers]
    pieces: list[list[Piece]] = [[] for _ in numbers]
    lost: list[Mapping[str, Positions]] = []
    for part in inspection.parts:
        number = numbers[id(part.file)]
        is_held = inspection.holding or part.file.is_held
        converted = assembly.converted(part, names if is_held else assembly.at_risk(part))
        lost.append(converted.lost)
        part.trial = None
        if not is_held:
            pieces[number].append(assembly.piece(part))
            continue
        frame = assembly.reading.frame(converted.columns, part.height, names)
        if inspection.holding:
            frames[number].append(with_labels(frame, labels[number]) if labels.width else frame)
        else:
            pieces[number] += split(frame, inspection.sizes.piece(part.file.size)).pieces
    if inspection.holding:
        return pl.concat(frame for of_file in frames for frame in of_file), lost
    return labelled_stream(assembly.schema, pieces, labels), lost
