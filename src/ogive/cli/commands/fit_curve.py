from typing import Any

import click

import ogive as og
from ogive.cli import model_options, options


def _pairs(texts: list[str], form: str, read: Any) -> dict[str, Any]:
    pairs = [text.partition("=") for text in texts]
    try:
        return {name.strip(): read(value) for name, _, value in pairs}
    except ValueError:
        raise click.UsageError(f"Expected {form}; got {', '.join(texts)}.") from None


def _range(text: str) -> list[float | None]:
    low, high = text.split(":")
    return [float(end) if end.strip() else None for end in (low, high)]


@options.analysis()
@click.argument("model")
@click.argument("start", nargs=-1, type=options.NameList())
@click.option("--start", "more", type=options.NameList(), multiple=True, hidden=True)
@options.names("--bounds", help="Limits such as b=0:1. An empty side is open.")
@options.grouping
@model_options.errors
@options.level
@click.option("--max-evaluations", type=int, help="When to give up.  [default: 5000]")
def command(table: "og.Table", model: str, **given: Any) -> "og.Result":
    """Fit a curve by nonlinear least squares.

    MODEL is "RESPONSE ~ CURVE". START gives each parameter's starting value as NAME=NUMBER.

    Examples:
      ogive fit-curve example:iris "petal_width ~ a * petal_length^b" a=0.2 b=1
      ogive fit-curve rates.csv "v ~ top*s/(k + s)" top=200 k=0.1 --bounds k=0: -o curve.json
    """
    start = _pairs([*given.pop("start", ()), *given.pop("more", ())], "NAME=NUMBER", float)
    bounds = _pairs(given.pop("bounds", []), "NAME=LOW:HIGH", _range)
    return og.fit_curve(table, model, start, bounds=bounds, **given)
