from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("rows")
@click.argument("columns")
@options.grouping
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Count each pair of two columns' labels, with totals and percents.

    Examples:
      ogive crosstab example:iris species long --derive "long=sepal_length>6"
      ogive crosstab admissions.csv Gender Admit --by Dept --counts Freq --plot map.png
    """
    return og.crosstab(table, **given)
