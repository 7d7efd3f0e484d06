from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("x", required=False, type=options.NameList(), callback=lambda _, __, x: x and (x,))
@click.argument("y", required=False)
@click.argument("z", required=False)
@options.grouping
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Draw Y against X, coloured by Z, with outliers marked.

    Without Y, X lists the columns of a matrix of pairs: by default, all those of numbers.

    Examples:
      ogive scatter example:iris sepal_length sepal_width --by species --plot sepals.png
      ogive scatter houses.csv area price year --plot houses.png
      ogive scatter houses.csv area,rooms,price --plot pairs.png
    """
    return og.scatter(table, **given)
