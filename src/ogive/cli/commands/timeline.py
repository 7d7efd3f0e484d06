from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("time")
@options.columns
@options.grouping
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Follow readings over time: gaps, trend and seasons.

    TIME is a column of dates or numbers.

    Examples:
      ogive timeline wells.csv date --plot wells.png
      ogive timeline sales.csv month revenue --by region
    """
    return og.timeline(table, **given)
