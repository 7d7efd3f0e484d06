from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@options.columns
@options.grouping
@click.option("--rows", type=int, help="Rows to draw in all.  [default: as many as are real]")
@click.option("--rows-per-group", type=int, help="Rows to draw in each group instead.")
@click.option(
    "--method",
    type=click.Choice(["exact", "gaussian", "copula", "rescale"]),
    help="How to draw them.  [default: exact]",
)
@click.option("--round/--no-round", default=None, help="Keep each column's grid.  [default: round]")
@click.option("--append", is_flag=True, help="Put the real rows first, and mark the new ones.")
@options.seed
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Draw new rows that match the real ones.

    Prints how faithful they are. A csv, xlsx or parquet file gets the rows themselves.

    Examples:
      ogive synthesize example:iris --by species --rows-per-group 100 -o more.csv
      ogive synthesize example:iris --by species --seed 1 --append --plot pairs.png
      ogive synthesize houses.csv price,area --rows 5000000 -o many.parquet
    """
    return og.synthesize(table, **given)
