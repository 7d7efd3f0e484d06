"""Makes a subcommand of a function that returns a result: read the table, call it, deliver."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ogive import thresholds
from ogive.cli import design, inputs, outputs, startup
from ogive.cli.parameters import given

if TYPE_CHECKING:
    from ogive.results.result import Result

# These search the other columns for what explains their result.
_USE_ALL_COLUMNS = ("correlate", "ecological", "mixture", "scatter")
# These make no test or interval, so importing SciPy for them would only take time.
_NEED_NO_DISTRIBUTIONS = (
    *("binned", "check", "crosstab", "describe", "deviations"),
    *("discriminate", "histogram", "mixture", "pca", "simulate"),
)


def subcommand(
    function: Callable[..., "Result"],
    own: Sequence[click.Parameter],
    *,
    reads_table: bool = True,
    takes_as_is: Callable[[str], bool] | None = None,
    default_output: str | None = None,
) -> click.Command:
    """The function gets the table read from DATA, then those of `own` that the user gave.

    A DATA that passes `takes_as_is` reaches it unread, unless there are options on how to read it.
    """
    reading = inputs.parameters() if reads_table else []
    writing = outputs.parameters(default_output)
    sampling = design.parameters([each.name for each in own])

    def run(**values: Any) -> None:
        if default_output and not (values["output"] or values["style"] or values["add_to"]):
            values["output"] = Path(default_output)
        destination = outputs.Destination.of(values)
        if sys.platform != "win32":
            # Polars's handler restarts reads, which would leave a waiting pipe deaf to Ctrl-C.
            signal.siginterrupt(signal.SIGINT, True)
        source = given(reading, values)
        if (
            takes_as_is
            and len(source | given(sampling, values)) == 1
            and takes_as_is(source["data"])
        ):
            return destination.deliver(function(source["data"], **given(own, values)))
        if not reads_table:
            with outputs.progress():
                return destination.deliver(function(**given(own, values)))

        def analyse(mentions: tuple[str, ...]) -> None:
            with outputs.progress(), inputs.opened(**source, mentions=mentions) as table:
                options = given(own, values, table.columns)
                table = design.applied(table, options, given(sampling, values, table.columns))
                destination.deliver(function(table, **options))

        from ogive.table.table import UnparsedColumn

        is_file = os.path.isfile(source["data"])
        if is_file and os.path.getsize(source["data"]) > thresholds.DEFERRED_BYTES:
            startup.import_in_background(_needs_distributions(function.__name__, values))
        if is_file and _names_its_columns(function, own, values):
            others = [each for each in (*own, *sampling, *reading) if each.name != "data"]
            with suppress(UnparsedColumn):
                return analyse(_texts(given(others, values).values()))
        analyse(())

    return click.Command(
        None, callback=run, params=[*reading[:1], *own, *sampling, *reading[1:], *writing]
    )


def _needs_distributions(name: str, values: dict[str, Any]) -> bool:
    if name == "survival":  # Only the log-rank test does.
        return bool(values["by"])
    return name not in _NEED_NO_DISTRIBUTIONS


def _names_its_columns(
    function: Callable[..., Any], own: Sequence[click.Parameter], values: dict[str, Any]
) -> bool:
    """Whether the file's other columns will likely go unused. A wrong guess costs only time."""
    arguments = [each for each in own if isinstance(each, click.Argument)]
    texts = _texts(given(arguments, values).values())
    takes_all = any(re.search(r"~(.*\W)?\.(?!\w)", text) for text in texts)
    is_bare_response = (
        "predictors" in values and not values["predictors"] and "~" not in "".join(texts)
    )
    return bool(texts) and not (
        takes_all or is_bare_response or function.__name__ in _USE_ALL_COLUMNS
    )


def _texts(values: Iterable[Any]) -> tuple[str, ...]:
    lists = (value if isinstance(value, list | tuple) else [value] for value in values)
    return tuple(text for texts in lists for text in texts if isinstance(text, str))
