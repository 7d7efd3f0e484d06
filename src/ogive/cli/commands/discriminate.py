from typing import Any

import click

import ogive as og
from ogive.cli import model_options, options


def _shrinkage(ctx: click.Context, param: click.Parameter, text: Any) -> Any:
    return text if text in (None, "auto") else click.FLOAT.convert(text, param, ctx)


def _priors(ctx: click.Context, param: click.Parameter, text: Any) -> Any:
    if text is None or text == "equal":
        return text
    if "=" not in text:
        return options.NumberList().convert(text, param, ctx)
    pairs = (part.rpartition("=") for part in text.split(","))
    return {name.strip(): click.FLOAT.convert(value, param, ctx) for name, _, value in pairs}


@options.analysis()
@click.argument("target")
@options.columns
@options.grouping
@click.option(
    "--method",
    type=click.Choice(["gaussian", "fisher", "least_squares"]),
    help="The kind of discriminant.  [default: gaussian]",
)
@click.option(
    "--priors",
    callback=_priors,
    help="equal, or 0.2,0.8 in sorted order, or a=0.2,b=0.8.  [default: class shares]",
)
@click.option("--shrinkage", callback=_shrinkage, help="From 0 to 1, or auto; for many features.")
@model_options.validation
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Tell classes apart by their measurements.

    TARGET is the column of class labels. Validation is leave-one-out unless you ask for a holdout
    or folds. Save the model as json to use it with `ogive predict`.

    Examples:
      ogive discriminate example:iris species -o model.json --plot classes.png
      ogive discriminate example:iris species petal_length,petal_width --method fisher
      ogive discriminate genes.csv tumour --shrinkage auto --folds 5 --seed 1
    """
    return og.discriminate(table, **given)
