from typing import Any

import click

import ogive as og
from ogive.cli import inference_options, options, survey_options


@options.analysis()
@click.argument("rows")
@click.argument("columns", required=False)
@click.option(
    "--expected",
    type=inference_options.NamedNumbers(),
    help="Each label's share, as a=0.2,b=0.8 or in sorted order.  [default: equal]",
)
@inference_options.alternative
@options.grouping
@survey_options.design
@options.seed
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Test two columns of labels for independence, or one for its shares.

    Examples:
      ogive chisq example:iris species wide --derive "wide=sepal_width>3"
      ogive chisq example:iris species --expected setosa=0.5,versicolor=0.25,virginica=0.25
      ogive chisq survey.csv race smoker --weights w --strata stratum --cluster psu
    """
    return og.chisq(table, **given)
