"""The options that fitted models share."""

import click

from ogive.cli import options

validation = options.stack(
    click.option("--holdout", type=float, help="Validate on this share of rows, such as 0.2."),
    click.option("--folds", type=int, help="Cross-validate with this many folds."),
    options.seed,
)
errors = click.option(
    "--errors",
    type=click.Choice(["classical", "robust"]),
    help="Robust is HC3.  [default: classical; linearised with weights or a design]",
)
