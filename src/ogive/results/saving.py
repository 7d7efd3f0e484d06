"""Saves a result in the format that the file's extension names."""

import json
import os
import shutil
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ogive.engine import passes
from ogive.errors import FileError, OptionError
from ogive.formatting import listed, quoted
from ogive.results.document import Section
from ogive.results.spreadsheets import APOSTROPHES, write_delimited, write_workbook
from ogive.table.pieces import sink
from ogive.table.scratch import Scratch
from ogive.table.table import Table

if TYPE_CHECKING:
    from ogive.results.result import Result

IMAGE_FORMATS = ("png", "svg", "pdf")


def save(result: "Result", path: Path) -> Path:
    write = _WRITERS[format_of(path)]
    with replacing(path, result.sources) as draft:
        write(result, draft)
    return path


def format_of(path: Path) -> str:
    if (extension := path.suffix.lower().removeprefix(".")) not in _WRITERS:
        raise OptionError(
            f"Cannot tell what to write from the name '{path.name}'. End it with one of "
            f"{listed(_WRITERS, len(_WRITERS))}."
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


def _text(render: Callable[["Result"], str], result: "Result", path: Path) -> None:
    path.write_text(render(result), encoding="utf-8")


def _delimited(separator: str, result: "Result", path: Path) -> None:
    with path.open("wb") as file:
        altered = write_delimited(frames_of(content := result.exported()), file, separator)
    if altered and isinstance(content, Table):
        warnings.warn(APOSTROPHES.format(columns=quoted(altered)), stacklevel=4)


def _parquet(result: "Result", path: Path) -> None:
    # Given a name, a writer that outlived an interrupt would make the file again.
    with path.open("wb") as file:
        try:
            sink(frames_of(result.exported()), lambda rows: rows.sink_parquet(file))
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error).splitlines()[0]) from None


def _workbook(result: "Result", path: Path) -> None:
    main = pl.concat(frames_of(result.exported()))
    others = [s for s in result.sections() if s.title and not s.partial and s.table is not main]
    notes = [("title", result.title), ("conventions", result.document().subtitle)]
    notes += [(f"{f.severity}: {f.code}", f.message) for f in result.findings]
    about = pl.DataFrame(notes, ["item", "text"], orient="row")
    write_workbook([Section("Result", main), *others, Section("Notes", about)], path)


def _image(kind: str, result: "Result", path: Path) -> None:
    import vl_convert

    # No address is allowed, so drawing can never make a request.
    options: dict[str, Any] = {"allowed_base_urls": []} | ({"scale": 2} if kind == "png" else {})
    image = getattr(vl_convert, f"vegalite_to_{kind}")(result.figure(), **options)
    path.write_bytes(image.encode() if isinstance(image, str) else image)


_WRITERS: dict[str, Callable[["Result", Path], None]] = {
    "html": partial(_text, lambda result: result.to_html()),
    "md": partial(_text, lambda result: result.to_markdown()),
    "json": partial(_text, lambda result: to_json(result.to_dict())),
    "csv": partial(_delimited, ","),
    "tsv": partial(_delimited, "\t"),
    "xlsx": _workbook,
    "parquet": _parquet,
    **{kind: partial(_image, kind) for kind in IMAGE_FORMATS},
}
