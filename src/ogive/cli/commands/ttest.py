from typing import Any

import click

import ogive as og
from ogive.cli import inference_options, options, survey_options


@options.analysis()
@inference_options.column
@options.names("--by", help="The column whose labels name the groups to compare.")
@click.option("--mean", type=float, help="The mean or difference to test against.  [default: 0]")
@click.option("--paired-with", metavar="COLUMN", help="A column to subtract, row by row.")
@inference_options.equal_variance
@inference_options.alternative
@options.level
@options.weighting
@survey_options.design
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Test a mean, paired differences, or two groups' means.

    Examples:
      ogive ttest example:iris sepal_width --mean 3
      ogive ttest example:iris sepal_width --by species --where "species != 'setosa'"
      ogive ttest trial.csv after --paired-with before --alternative less
    """
    return og.ttest(table, **given)
