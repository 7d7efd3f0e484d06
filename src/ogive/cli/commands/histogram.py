from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("column", required=False)
@click.option("--bins", type=options.NumberList(), help="A number of bins, or edges: 0,5,10,50.")
@options.grouping
@click.option("--normal", is_flag=True, help="Draw the normal curve with the same mean and SD.")
@options.divisor
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Count a column's values in bins, on the density scale.

    Examples:
      ogive histogram example:iris petal_length --by species --plot petals.png
      ogive histogram example:iris sepal_width --bins 12 --normal
      ogive histogram people.csv age --bins 0,18,30,65,100 --weights pw
    """
    if len(given.get("bins", ())) == 1:
        given["bins"] = given["bins"][0]
    return og.histogram(table, **given)
