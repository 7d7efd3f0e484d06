from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("intervals")
@click.option("--counts", metavar="COLUMN", required=True, help="Frequencies, in any unit.")
@options.by
@click.option("--lower", type=float, help="Where an open first class (under 5) begins.")
@click.option("--upper", type=float, help="Where an open last class (90+) ends.")
@click.option("--merge", type=options.NumberList(), multiple=True, help="Edges to merge between.")
@click.option("--normal", is_flag=True, help="Draw the normal curve with the same mean and SD.")
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Draw and summarise a published frequency table.

    INTERVALS is the column of class labels, such as 0 to 4, 5-9, [0, 5), under 5 or 90+.

    Examples:
      ogive binned ages.csv age --counts persons --upper 105 --plot ages.png
      ogive binned ages.csv age --counts persons --by sex --merge 65,95
    """
    return og.binned(table, **given)
