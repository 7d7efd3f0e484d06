from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@options.columns
@options.grouping
@options.names("--stats", help="Statistics to compute, such as mean,se,iqr,mode,p99.9.")
@options.divisor
@options.ordering
@click.option("--overall", is_flag=True, help="Show the whole table beside its groups.")
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Summarise columns, by group and weight.

    DATA is a path, a glob, - for standard input, or example:iris.

    Examples:
      ogive describe example:iris --by species --overall
      ogive describe schools.csv score --weights pw --stats mean,se,p90
      ogive describe census.csv rate --derive "rate=P_LIT/TOT_P" --where "TOT_P>0"
    """
    return og.describe(table, **given)
