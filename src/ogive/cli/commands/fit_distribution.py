from typing import Any

import click

import ogive as og
from ogive.cli import inference_options, options


@options.analysis()
@inference_options.column
@click.argument("families", nargs=-1, type=options.NameList())
@click.option("--trials", type=int, help="The binomial's number of trials, if it is known.")
@click.option("--quantiles", type=options.NumberList(), help="Shares to give fitted values for.")
@click.option("--between", type=options.NumberList(), help="LOW,HIGH: give that range's chance.")
@options.grouping
@options.seed
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Fit distributions by maximum likelihood and rank them by AIC.

    FAMILIES are from normal, uniform, exponential, lognormal and gamma, or from binomial and
    poisson.

    Examples:
      ogive fit-distribution example:iris sepal_width --plot fits.png
      ogive fit-distribution example:iris sepal_length gamma lognormal --between 5,6
      ogive fit-distribution litters.csv males binomial --trials 8
    """
    return og.fit_distribution(table, **given)
