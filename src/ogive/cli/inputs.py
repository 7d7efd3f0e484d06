"""The options that say which table to read, and how."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ogive.table.options import Options
    from ogive.table.table import Table


def parameters() -> list[click.Parameter]:
    return [
        click.Argument(["data"], type=click.Path(readable=False, allow_dash=True)),
        click.Option(
            ["--join"],
            multiple=True,
            metavar="FILE",
            type=click.Path(readable=False),
            help="Add another table's columns.",
        ),
        click.Option(
            ["--on"], multiple=True, metavar="KEY[=KEY]", help="The columns that --join matches."
        ),
        click.Option(
            ["--how"],
            type=click.Choice(["left", "inner", "right", "full", "semi", "anti"]),
            metavar="KIND",
            help="The rows to keep: left, inner, right, full, semi or anti.  [default: left]",
        ),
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
            ["--levels"],
            multiple=True,
            metavar="COLUMN=A,B,...",
            help="A category's labels, in order.",
        ),
        click.Option(
            ["--value-labels/--no-value-labels"],
            default=None,
            help="Read an SPSS or Stata file's codes as their labels.  [default: value-labels]",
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
    data: str,
    join: Sequence[str] = (),
    on: Sequence[str] = (),
    how: str | None = None,
    derive: Sequence[str] = (),
    where: Sequence[str] = (),
    memory: str | None = None,
    client: Any = None,
    **reading: Any,
) -> "Table":
    from ogive.table.options import Options
    from ogive.table.reading import read_with

    options = Options.of(**_keywords(**reading))
    if join and on:
        table = _joined([data, *join], on, how, options, memory, client)
    elif join or on or how:
        raise click.UsageError("--join needs --on, and --on and --how need --join.")
    else:
        table = read_with(data, options, memory, client)
    if (context := click.get_current_context(silent=True)) and context.obj:
        from ogive.table.files.columnar import keep_columns

        keep_columns(table, context.obj)
    for definition in derive:
        name, equals, expression = definition.partition("=")
        if not (equals and name.strip()):
            raise click.UsageError(f"--derive needs NAME=EXPR; got {definition!r}.")
        table = table.derive(**{name.strip().strip("`"): expression})
    for condition in where:
        table = table.where(condition)
    return table


def _joined(
    paths: list[str],
    on: Sequence[str],
    how: Any,
    options: "Options",
    memory: str | None,
    client: Any,
) -> "Table":
    """The options on layout are for the first file, and those on values for each that they fit."""
    from ogive.table.options import Options
    from ogive.table.reading import read_with

    by_values = {
        name: getattr(options, name) for name in ("missing", "kinds", "levels", "value_labels")
    }
    first = read_with(paths[0], replace(options, is_shared=True), memory, client)
    others = [
        read_with(path, Options(**by_values, is_shared=True), memory, None) for path in paths[1:]
    ]
    options.check_columns({name: None for table in (first, *others) for name in table.columns})
    texts = [part for text in on for part in ([text] if text in first.schema else text.split(","))]
    pairs = [text.partition("=") for text in texts]
    keys = {own.strip(): (theirs or own).strip() for own, _, theirs in pairs}
    for other in others:
        first = first.join(other, keys, how) if how else first.join(other, keys)
    return first


def _keywords(
    no_header: bool = False,
    missing: Sequence[str] = (),
    kinds: Sequence[str] = (),
    levels: Sequence[str] = (),
    **same: Any,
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
    orders = {}
    for text in levels:
        column, equals, listed = text.partition("=")
        if not equals:
            raise click.UsageError(f"--levels needs COLUMN=A,B,...; got {text!r}.")
        fields = next(csv.reader([" ".join(listed.splitlines())], skipinitialspace=True))
        orders[column.strip()] = [label.strip() for label in fields]
    parsed = {"missing": marks, "kinds": declared, "levels": orders}
    return {"header": False if no_header else None, **same, **parsed}
