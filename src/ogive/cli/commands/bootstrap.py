from typing import Any

import click

import ogive as og
from ogive.cli import inference_options, options


@options.analysis()
@inference_options.column
@options.names("--statistic", help="Any of describe's, such as median,sd,p90.  [default: mean]")
@click.option("--resamples", type=int, help="How many to draw.  [default: 10000]")
@options.level
@options.seed
@options.grouping
@options.divisor
@options.ordering
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Give any statistic an error and a BCa interval, by resampling.

    Examples:
      ogive bootstrap example:iris sepal_width --statistic trimmed_mean,sd --seed 1
      ogive bootstrap example:iris petal_length --statistic p90 --by species
    """
    return og.bootstrap(table, **given)
