"""The options that say which table to read, and how."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ogive.table.table import Table


def parameters() -> list[click.Parameter]:
    return [
        click.Argument(["data"], type=click.Path(readable=False, allow_dash=True)),
        click.Option(
            ["--derive"], multiple=True, metavar="NAME=EXPR", help="Add a computed column."
        ),
        click.Option(
            ["--where"], multiple=True, metavar="EXPR", help="Keep the rows where this is true."
        ),
        click.Option(["--sheet"], metavar="NAME", help="A workbook's sheet: its name or number."),
        click.Option(["--separator"], metavar="CHAR", help="A character, tab or whitespace."),
        click.Option(["--decimal"], metavar="MARK", help="The decimal mark: . or ,"),
        click.Option(["--encoding"], metavar="NAME", help="Such as cp1251 or shift_jis."),
        click.Option(
            ["--header"], type=click.IntRange(1), metavar="LINE", help="The line of column names."
        ),
        click.Option(["--no-header"], is_flag=True, default=None, help="The first row is data."),
        click.Option(["--day-first/--month-first"], default=None, help="How to read 01/02/2024."),
        click.Option(["--year-first"], is_flag=True, default=None, help="23/04/20 is in 2023."),
        click.Option(
            ["--missing"],
            multiple=True,
            metavar="[COLUMN=]MARK",
            help='A value that means missing; "" keeps labels such as NA.',
        ),
        click.Option(
            ["--kinds"],
            multiple=True,
            metavar="COLUMN=KIND",
            help="What a column is: continuous, category, date, identifier, ...",
        ),
        click.Option(
            ["--memory"], metavar="SIZE", help="Memory budget, such as 500MB; more is streamed."
        ),
        click.Option(
            ["--scheduler"], metavar="ADDRESS", help="A Dask scheduler, or local to start one."
        ),
    ]


@contextmanager
def opened(scheduler: str | None = None, **source: Any) -> Iterator["Table"]:
    if scheduler is None:
        yield _table(**source)
        return
    from ogive.engine.cluster import connected

    with connected(scheduler) as client:
        yield _table(**source, client=client)


def _table(
    data: str, derive: Sequence[str] = (), where: Sequence[str] = (), **reading: Any
) -> "Table":
    from ogive.table.reading import read

    table = read(data, **_keywords(**reading))
    for definition in derive:
        name, equals, expression = definition.partition("=")
        if not (equals and name.strip()):
            raise click.UsageError(f"--derive needs NAME=EXPR; got {definition!r}.")
        table = table.derive(**{name.strip().strip("`"): expression})
    for condition in where:
        table = table.where(condition)
    return table


def _keywords(
    no_header: bool = False, missing: Sequence[str] = (), kinds: Sequence[str] = (), **same: Any
) -> dict[str, Any]:
    """The reading options as `read` takes them."""
    if no_header and "header" in same:
        raise click.UsageError("Give --header or --no-header, not both.")
    marks: dict[str | None, list[str]] = {}
    for text in missing:
        column, _, listed = text.rpartition("=")
        marks.setdefault(column or None, []).extend(listed.split(","))
    declared: dict[str, str] = {}
    for text in kinds:
        if "=" not in text:
            raise click.UsageError(f"--kinds needs COLUMN=KIND; got {text!r}.")
        declared |= dict(re.findall(r"\s*(.+?)=\s*(\w*)\s*(?:,|$)", text))
    return {"header": False if no_header else None, **same, "missing": marks, "kinds": declared}
