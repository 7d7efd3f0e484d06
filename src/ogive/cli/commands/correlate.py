from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@options.columns
@click.option("--method", metavar="NAME", help="pearson, spearman or kendall.  [default: pearson]")
@click.option("--target", metavar="COLUMN", help="Rank every column against this one.")
@options.grouping
@options.divisor
@options.level
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Correlate pairs of columns, and say when r misleads.

    DATA is a path, a glob, - for standard input, or example:iris.

    Examples:
      ogive correlate example:iris --plot pairs.png
      ogive correlate houses.csv --target price --method spearman
      ogive correlate drinks.csv wine spirits --target beer --by continent
    """
    return og.correlate(table, **given)
