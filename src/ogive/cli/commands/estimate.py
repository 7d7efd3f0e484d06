from typing import Any

import click

import ogive as og
from ogive.cli import inference_options, options, survey_options


@options.analysis()
@inference_options.column
@click.option("--sigma", type=float, help="The population's SD, if it is known.")
@click.option("--mean", type=float, help="The population's mean, if it is known.")
@click.option("--success", metavar="LABEL", help="The one label whose proportion is wanted.")
@options.level
@click.option("--assume-normal", is_flag=True, help="Use t and chi-squared whatever the shape.")
@options.grouping
@survey_options.design
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Estimate a population's mean, variance, SD or proportions.

    Examples:
      ogive estimate example:iris sepal_width --by species
      ogive estimate example:iris species --success setosa --level 0.9
      ogive estimate schools.csv score --weights pw --strata stype --fpc fpc
    """
    return og.estimate(table, **given)
