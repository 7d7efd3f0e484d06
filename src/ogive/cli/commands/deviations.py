from contextlib import suppress
from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("column", required=False)
@click.option("--centre", metavar="NUMBER|median", help="Measure from here.  [default: mean]")
@options.grouping
@options.divisor
def command(table: "og.Table", **given: Any) -> "og.Result":
    """List deviations and z scores, and the shares within k SDs.

    Examples:
      ogive deviations example:iris sepal_width --by species -o scores.csv
      ogive deviations example:iris sepal_width --centre 3 --population
    """
    with suppress(KeyError, ValueError):
        given["centre"] = float(given["centre"])
    return og.deviations(table, **given)
