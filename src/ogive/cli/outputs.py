"""The options that say where a result goes, and progress on the way there."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ogive.engine.progress import Progress, following
from ogive.errors import OptionError

if TYPE_CHECKING:
    from ogive.results.result import Result

_QUIET_SECONDS = 1.0
_ROWS_BESIDE_A_FILE = 20
_ERASE_LINE = "\r\x1b[K"


def parameters(default_output: str | None) -> list[click.Parameter]:
    file = click.Path(dir_okay=False, path_type=Path)
    return [
        click.Option(
            ["--format", "style"],
            type=click.Choice(["table", "csv", "json", "markdown"]),
            help="What to print.  [default: table]",
        ),
        click.Option(
            ["-o", "--output"],
            type=file,
            help="Save as html, md, csv, tsv, xlsx, parquet, json, png, svg or pdf."
            + (f"  [default: {default_output}]" if default_output else ""),
        ),
        click.Option(["--plot"], type=file, help="Save the chart as png, svg, pdf or html."),
    ]


@dataclass(frozen=True)
class Destination:
    style: str | None
    output: Path | None
    plot: Path | None

    def __post_init__(self) -> None:
        """Refuse a wrong file name before the work, not after it."""
        from ogive.results.saving import IMAGE_FORMATS, format_of

        if self.output:
            format_of(self.output)
        if self.plot and self.plot.suffix.lower()[1:] not in (*IMAGE_FORMATS, "html"):
            raise OptionError(
                f"--plot writes png, svg, pdf or html, and '{self.plot}' is none of them."
            )

    def deliver(self, result: "Result") -> None:
        from ogive.results.saving import frames_of, to_json
        from ogive.results.spreadsheets import write_delimited
        from ogive.results.terminal import MOST_ROWS, WIDTH, line, printable, to_text

        saved = [result.save(path) for path in (self.plot, self.output) if path]
        _erase_progress()
        if self.style == "json":
            sys.stdout.write(to_json(result.to_dict()))
        elif self.style == "markdown":
            sys.stdout.write(result.to_markdown())
        elif self.style == "csv":
            write_delimited(frames_of(result.exported()), sys.stdout.buffer)
            for finding in result.findings:
                click.echo(line(finding), err=True)
        else:
            width = shutil.get_terminal_size().columns if sys.stdout.isatty() else WIDTH
            rows = _ROWS_BESIDE_A_FILE if self.output else MOST_ROWS
            print(to_text(result.overview(), max(width, 40), rows))
        sys.stdout.flush()
        for path in saved:
            click.echo(printable(f"Wrote {path}"), err=True)


@contextmanager
def progress() -> Iterator[None]:
    """Show the pass, rows and rate on a terminal, once the work has taken a while."""
    began = pass_began = last_step = last_shown = time.monotonic()
    passes = rows = 0

    def show(step: Progress) -> None:
        nonlocal passes, rows, pass_began, last_step, last_shown
        if step.done == 1:
            passes = passes + 1
            rows = 0
            pass_began = last_step
        rows = rows + step.rows
        last_step = time.monotonic()
        if (
            sys.stderr.isatty()
            and last_step - began > _QUIET_SECONDS
            and last_step - last_shown > 0.1
        ):
            last_shown = last_step
            rate = rows / max(last_step - pass_began, 1e-9)
            line = f"pass {passes}: {step.done / step.tasks:.0%}, {rows:,} rows, {rate:,.0f} rows/s"
            click.echo(_ERASE_LINE + line, err=True, nl=False)

    try:
        with following(show):
            yield
    finally:
        _erase_progress()


def _erase_progress() -> None:
    if sys.stderr.isatty():
        click.echo(_ERASE_LINE, err=True, nl=False)
