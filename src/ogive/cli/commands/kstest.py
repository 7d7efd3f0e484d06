from typing import Any

import click

import ogive as og
from ogive.cli import inference_options, options


@options.analysis()
@inference_options.column
@click.option("--against", metavar="FAMILY", help="As for fit-distribution.  [default: normal]")
@inference_options.parameters
@options.names("--by", help="The column whose labels name the groups to compare.")
@inference_options.alternative
@options.weighting
@options.seed
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Test a column against a distribution, or two groups against each other.

    Parameters that are not given are fitted, and the p-value allows for that.

    Examples:
      ogive kstest example:iris sepal_length --against lognormal
      ogive kstest example:iris sepal_width --parameters mean=3,sd=0.4
      ogive kstest example:iris sepal_width --by species --where "species != 'setosa'"
    """
    return og.kstest(table, **given)
