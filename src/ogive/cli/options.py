"""The options that subcommands share, and the wrapper that turns a library call into one."""

import functools
import inspect
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ogive.results.result import Result

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class NameList(click.ParamType[str]):
    """Marks an option whose values are names: repeat it, or separate them with commas."""

    name = "names"


class NumberList(click.ParamType[list[float]]):
    """Numbers separated by commas."""

    name = "numbers"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> list[float]:
        return [click.FLOAT.convert(part, param, ctx) for part in value.split(",")]


def names(*declarations: str, help: str) -> Decorator:
    return click.option(*declarations, type=NameList(), multiple=True, help=help)


def stack(*decorators: Decorator) -> Decorator:
    """Several options as one decorator, in this order in the help."""
    return lambda function: functools.reduce(
        lambda f, decorate: decorate(f), reversed(decorators), function
    )


columns = click.argument("columns", nargs=-1, type=NameList())
by = names("--by", help="Columns whose labels form groups.")
weighting = stack(
    click.option("--weights", metavar="COLUMN", help="Relative weights, such as survey weights."),
    click.option("--counts", metavar="COLUMN", help="How many identical rows each row stands for."),
)
grouping = stack(by, weighting)
divisor = stack(
    click.option(
        "--population", is_flag=True, default=None, help="Divide variances by n, not n-1."
    ),
    click.option("--ddof", type=float, help="Divide variances by n-DDOF."),
)
ordering = stack(
    click.option("--trim", type=float, help="Share trimmed from each end.  [default: 0.1]"),
    click.option("--trim-count", type=int, help="Number of values trimmed from each end instead."),
    click.option(
        "--quantile-method", metavar="NAME", help="One of NumPy's names.  [default: linear]"
    ),
)
seed = click.option("--seed", type=click.IntRange(0), help="Makes random draws repeatable.")
level = click.option("--level", type=float, help="Confidence level of intervals.  [default: 0.95]")


def analysis(
    *,
    reads_table: bool = True,
    takes_as_is: Callable[[str], bool] | None = None,
    default_output: str | None = None,
) -> Callable[[Callable[..., "Result"]], click.Command]:
    """Make a subcommand from a function that returns a result.

    The function gets the table read from DATA, then only the options that the user gave, so each
    default is stated once, in the library. Its docstring is the help; lines after `Examples:` are
    kept as written. Without `reads_table` it gets its own options alone. A DATA that passes
    `takes_as_is` reaches it unread, unless there are options on how to read it.
    """

    def decorate(function: Callable[..., "Result"]) -> click.Command:
        from ogive.cli import inputs, outputs

        summary, _, examples = inspect.cleandoc(function.__doc__ or "").partition("Examples:")
        own = click.command()(function).params
        reading = inputs.parameters() if reads_table else []
        writing = outputs.parameters(default_output)

        def run(**values: Any) -> None:
            if default_output and not (values["output"] or values["style"]):
                values["output"] = Path(default_output)
            destination = outputs.Destination(
                **{str(p.name): values.pop(str(p.name)) for p in writing}
            )
            if sys.platform != "win32":
                # Polars's handler restarts reads, which would leave a waiting pipe deaf to Ctrl-C.
                signal.siginterrupt(signal.SIGINT, True)
            source = _given(reading, values, ())
            if takes_as_is and len(source) == 1 and takes_as_is(source["data"]):
                return destination.deliver(function(source["data"], **_given(own, values, ())))
            with (
                outputs.progress(),
                inputs.opened(**source) if reads_table else nullcontext() as table,
            ):
                options = _given(own, values, table.columns if table else ())
                result = function(table, **options) if table else function(**options)
                destination.deliver(result)

        arguments = [p for p in reading if isinstance(p, click.Argument)]
        return click.Command(
            None,
            callback=run,
            params=[*arguments, *own, *reading[len(arguments) :], *writing],
            help=summary,
            epilog=f"\b\nExamples:{examples}" if examples else None,
        )

    return decorate


def _given(
    parameters: Sequence[click.Parameter], values: dict[str, Any], columns: Sequence[str]
) -> dict[str, Any]:
    """The values that the user set, with lists of names split at commas unless a column has one."""
    given = {}
    for parameter in parameters:
        value = values[str(parameter.name)]
        if value is None or value == ():
            continue
        if isinstance(parameter.type, NameList):
            value = [
                name
                for text in value
                for name in ([text] if text in columns else map(str.strip, text.split(",")))
            ]
        given[str(parameter.name)] = value
    return given
