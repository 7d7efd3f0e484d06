"""The options that say which table to read, and how."""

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
    ]


@contextmanager
def opened(
    data: str, derive: Sequence[str] = (), where: Sequence[str] = (), **reading: Any
) -> Iterator["Table"]:
    from ogive.table.reading import read

    table = read(data, **reading)
    for definition in derive:
        name, equals, expression = definition.partition("=")
        if not (equals and name.strip()):
            raise click.UsageError(f"--derive needs NAME=EXPR; got {definition!r}.")
        table = table.derive(**{name.strip().strip("`"): expression})
    for condition in where:
        table = table.where(condition)
    yield table
