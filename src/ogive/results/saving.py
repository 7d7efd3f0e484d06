"""Saves results in the format that the file's extension names."""

import json
import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ogive.engine import passes
from ogive.errors import FileError, OptionError
from ogive.formatting import listed, quoted
from ogive.results.document import Section
from ogive.results.result import Result
from ogive.results.spreadsheets import APOSTROPHES, write_delimited, write_workbook
from ogive.table.names import Names
from ogive.table.pieces import sink
from ogive.table.scratch import Scratch
from ogive.table.table import Table
from ogive.validation import checked

IMAGE_FORMATS = ("png", "svg", "pdf")
_DRAWING = ("chart", "width", "height", "dpi", "grey")
OPTIONS: Mapping[str, tuple[str, ...]] = {
    "docx": ("digits", "descriptions", *_DRAWING, "append"),
    "tex": ("digits", "descriptions", *_DRAWING),
    "html": ("digits", "descriptions", "chart"),
    "md": ("digits", "descriptions"),
    **dict.fromkeys(("csv", "tsv", "xlsx", "parquet", "json"), ()),
    **dict.fromkeys(IMAGE_FORMATS, ("descriptions", *_DRAWING)),
}
"""Each format, and the options that bear on it. Those with none hold unrounded data."""


@checked
def save(
    results: Result | Iterable[Result],
    path: str | os.PathLike[str],
    *,
    digits: int | None = None,
    descriptions: Mapping[str, str] | None = None,
    chart: Names | Mapping[Result, Names] = None,
    width: float | str | None = None,
    height: float | str | None = None,
    dpi: int | None = None,
    grey: bool = False,
    append: bool = False,
) -> Path:
    """Put results in one document, with numbered tables and figures, or their charts in one image.

    The file appears whole or not at all, and never replaces an input.

    Args:
        results: One result, or several in their order.
        path: Its extension chooses the format: docx, tex, html, md, png, svg or pdf. One result
            can also be csv, tsv, xlsx, parquet or json, which are never rounded.
        digits: Decimals in tables. By default each column gets those that its values need.
        descriptions: What to call columns, by name, in place of the file's own descriptions.
        chart: Which of `chart_names` to draw. By default all, but none in LaTeX; `[]` is none.
            A dict, as in `{model: "forest"}`, chooses for each result, and draws none for the rest.
        width: Of each figure, in inches or with a unit, such as "85mm". Text keeps its size.
        height: Likewise.
        dpi: The resolution of a png, and of the figures in Word.
        grey: Draw without colour.
        append: Add to the end of the Word file, if there is one, and continue its numbering.

    Returns:
        The path.
    """
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"The results come first, and then the file's name; got {path!r:.40}.")
    target = Path(path)
    kind = format_of(target)
    several = _listed(results)
    given = {"digits": digits, "descriptions": descriptions, "chart": chart, "width": width}
    given |= {"height": height, "dpi": dpi, "grey": grey or None, "append": append or None}
    for name, value in given.items():
        if value is not None and name not in OPTIONS[kind]:
            takers = [each for each, options in OPTIONS.items() if name in options]
            raise OptionError(f"{name} applies to {listed(takers, 9)} files, and not to {kind}.")
    if len(several) > 1 and kind in _DATA_WRITERS:
        raise OptionError(
            f"A {kind} file holds one result. Save each by itself, or all as docx, tex, html or md."
        )
    with replacing(target, [source for each in several for source in each.sources]) as draft:
        if kind in _DATA_WRITERS:
            _DATA_WRITERS[kind](several[0], draft)
            return target
        from ogive.results.images import Canvas
        from ogive.results.publishing import Publication

        styled = [each.styled(digits=digits, descriptions=descriptions) for each in several]
        if isinstance(chart, Mapping):
            chart = dict(zip(styled, _charts_of_each(several, chart), strict=True))
        publication = Publication(
            styled, target, chart, Canvas.of(width, height, dpi, grey), append
        )
        draft.write_bytes(publication.content(kind))
    return target


def _listed(results: Result | Iterable[Result]) -> list[Result]:
    is_several = isinstance(results, Iterable) and not isinstance(results, Result | pl.DataFrame)
    several: list[Any] = list(results) if is_several else [results]  # type: ignore[arg-type]
    if not several:
        raise OptionError("There is no result to save.")
    for each in several:
        if not isinstance(each, Result):
            raise OptionError(f"Only results can be saved here; got a {type(each).__name__}.")
    return several


def _charts_of_each(results: list[Result], chart: Mapping[Any, Names]) -> list[Names]:
    if any(key not in results for key in chart):
        raise OptionError(
            "As a dict, chart has the results that are being saved as its keys, as in "
            'chart={model: "forest"}.'
        )
    return [chart.get(each, []) for each in results]


def format_of(path: Path) -> str:
    if (extension := path.suffix.lower().removeprefix(".")) not in OPTIONS:
        raise OptionError(
            f"Cannot tell what to write from the name '{path.name}'. End it with one of "
            f"{listed(OPTIONS, len(OPTIONS))}."
        )
    return extension


@contextmanager
def replacing(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a draft file that takes the path's place only once it is complete."""
    target = path.expanduser().resolve()
    try:
        if target.is_file() and _is_input(target, inputs):
            raise FileError(
                f"'{path}' is an input, and saving would destroy it. Choose another name."
            )
        if not target.parent.is_dir():
            raise FileError(f"Cannot write '{path}': there is no folder '{path.parent}'.")
        is_special = target.exists() and not (target.is_file() or target.is_dir())
        with _through(target) if is_special else _beside(target) as draft:
            yield draft
    except OSError as error:
        raise FileError(f"Cannot write '{path}': {error.strerror or error}.") from None


def _is_input(target: Path, inputs: Iterable[Path]) -> bool:
    with suppress(OSError):
        if os.path.samestat(os.fstat(0), target.stat()):  # Standard input was redirected from it.
            return True
    return any(used.exists() and used.samefile(target) for used in inputs)


@contextmanager
def _beside(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".ogive-{os.urandom(6).hex()}.tmp")
    try:
        draft.touch(exist_ok=False)
        if target.is_file():
            shutil.copymode(target, draft)
        yield draft
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _through(pipe: Path) -> Iterator[Path]:
    """A named pipe or a device is written to, and never replaced."""
    with Scratch() as scratch:
        yield (draft := scratch.path())
        with draft.open("rb") as source, pipe.open("wb") as destination:
            shutil.copyfileobj(source, destination)


def frames_of(content: pl.DataFrame | Table) -> Iterable[pl.DataFrame]:
    return passes.frames(content) if isinstance(content, Table) else [content]


def to_json(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False) + "\n"


def _json(result: Result, path: Path) -> None:
    path.write_text(to_json(result.to_dict()), encoding="utf-8")


def _delimited(separator: str, result: Result, path: Path) -> None:
    with path.open("wb") as file:
        altered = write_delimited(frames_of(content := result.exported()), file, separator)
    if altered and isinstance(content, Table):
        warnings.warn(APOSTROPHES.format(columns=quoted(altered)), stacklevel=5)


def _parquet(result: Result, path: Path) -> None:
    # Given a name, a writer that outlived an interrupt would make the file again.
    with path.open("wb") as file:
        try:
            sink(frames_of(result.exported()), lambda rows: rows.sink_parquet(file))
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error).splitlines()[0]) from None


def _workbook(result: Result, path: Path) -> None:
    main = pl.concat(frames_of(result.exported()))
    others = [s for s in result.sections() if s.title and not s.partial and s.table is not main]
    notes = [("title", result.title), ("conventions", result.document().subtitle)]
    notes += [(f"{f.severity}: {f.code}", f.message) for f in result.findings]
    about = pl.DataFrame(notes, ["item", "text"], orient="row")
    write_workbook([Section("Result", main), *others, Section("Notes", about)], path)


_DATA_WRITERS: dict[str, Callable[[Result, Path], None]] = {
    "json": _json,
    "csv": partial(_delimited, ","),
    "tsv": partial(_delimited, "\t"),
    "xlsx": _workbook,
    "parquet": _parquet,
}
