"""The `ogive` command: finds a subcommand, runs it, and ends cleanly whatever happens."""

import atexit
import os
import re
import signal
import sys
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path

import click

from ogive import __version__
from ogive.cli import startup
from ogive.errors import OgiveError, OptionError

_EXAMPLES = """\b
Examples:
  ogive describe example:iris --by species
  ogive report data.csv -o report.html

\b
Completion (bash; use zsh_source or fish_source for those shells):
  eval "$(_OGIVE_COMPLETE=bash_source ogive)"
"""


@cache
def _helps() -> dict[str, str]:
    """Each subcommand's name, and its help. Lines after `Examples:` are kept as written."""
    _, *parts = re.split(r"(?m)^== (.*)\n", (Path(__file__).parent / "help.txt").read_text("utf-8"))
    return dict(zip(parts[::2], parts[1::2], strict=True))


class _Commands(click.Group):
    """Imports only the subcommand that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_helps())

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, text.partition("\n")[0]) for name, text in _helps().items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:
            ctx.obj = startup.read_ahead(args[0], args[1:])
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in (names := self.list_commands(ctx)):
            from ogive.cli.commands import command

            built = command(cmd_name)
            built.name = cmd_name
            built.help, _, examples = _helps()[cmd_name].partition("Examples:")
            built.epilog = f"\b\nExamples:{examples}"
            return built
        if ctx.resilient_parsing:
            return None
        from ogive.formatting import nearest

        ctx.fail(f"No such command '{cmd_name}'. {nearest(cmd_name, names)}".rstrip())

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except OgiveError as error:
            from ogive.cli.advice import CommandAdvice
            from ogive.results.terminal import printable

            command = self.get_command(ctx, ctx.invoked_subcommand or "describe")
            advice = CommandAdvice(command.params if command else [])
            failure = click.UsageError if isinstance(error, OptionError) else click.ClickException
            raise failure(printable(advice(str(error)))) from None
        except MemoryError:
            raise click.ClickException(
                "Ran out of memory. Set a lower budget with --memory."
            ) from None
        except KeyboardInterrupt:
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # The reader has all that it wants. Keep the final flush from failing too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    "ogive",
    cls=_Commands,
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Statistics on real tables: the right number, what it means and when it misleads."""


def run() -> None:
    startup.tune()
    # Unwinding removes draft and spill files, which the default handler would leave.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    # Output that is redirected on Windows would otherwise be in the local code page.
    encoding = None if sys.stdout.isatty() else "utf-8"
    sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")  # type: ignore[union-attr]
    warnings.formatwarning = _one_line
    status: list[int] = []
    atexit.register(_leave, status)  # Registered first, so it runs after every other clean-up.
    try:
        main(prog_name="ogive", windows_expand_args=False)  # The reader expands globs itself.
    except SystemExit as stop:
        status.append(stop.code if isinstance(stop.code, int) else 1)
        raise


def _one_line(message: Warning | str, *_: object, **__: object) -> str:
    return f"Warning: {message}\n"


def _leave(status: list[int]) -> None:
    """Skip the interpreter's slow unloading of modules, unless it is leaving on a traceback."""
    if status:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status[0])
