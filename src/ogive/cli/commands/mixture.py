from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("column", required=False)
@click.option("--components", type=int, help="How many to fit.  [default: one per peak]")
@options.grouping
@click.option("--significance", type=float, help="Chance of a false second peak.  [default: 0.05]")
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Find a column's peaks and the groups behind them.

    Examples:
      ogive mixture example:iris petal_length --plot peaks.png
      ogive mixture example:iris petal_length --components 3
    """
    return og.mixture(table, **given)
