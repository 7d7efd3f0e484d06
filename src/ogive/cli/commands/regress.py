from pathlib import Path
from typing import Any

import click

import ogive as og
from ogive.cli import model_options, options, survey_options


def _strength(text: str) -> float | str:
    return text if text == "cv" else float(text)


@options.analysis()
@click.argument("model")
@click.argument("predictors", nargs=-1, type=options.NameList())
@options.grouping
@survey_options.design
@model_options.errors
@options.level
@click.option("--ridge", type=_strength, metavar="NUMBER|cv", help="Penalise squared slopes.")
@click.option("--lasso", type=_strength, metavar="NUMBER|cv", help="Penalise absolute slopes.")
@click.option(
    "--standardize/--no-standardize",
    default=None,
    help="Penalise slopes per SD of their columns, or per unit.  [default: per SD]",
)
@click.option("--best", type=int, metavar="K", help="Keep the K terms that fit best together.")
@model_options.validation
@click.option("--reverse", is_flag=True, help="Also fit and draw x on y.")
@click.option(
    "--diagnostics",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save each row's residual, leverage and Cook's distance to this file.",
)
def command(table: "og.Table", diagnostics: Path | None = None, **given: Any) -> "og.Result":
    """Fit a linear model by least squares.

    MODEL is a formula, or the response's name followed by any PREDICTORS. Save the fit with
    -o model.json, for `ogive predict`.

    Examples:
      ogive regress example:iris "petal_width ~ petal_length + species"
      ogive regress houses.csv "log(price) ~ area + type" --holdout 0.2 -o model.json
      ogive regress houses.csv price --best 4 --folds 10
    """
    fitted = og.regress(table, **given)
    if diagnostics:
        fitted.diagnostics().save(diagnostics)
    return fitted
