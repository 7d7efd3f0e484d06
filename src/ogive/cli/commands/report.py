from typing import Any

import click

import ogive as og
from ogive.cli import options
from ogive.portfolios.recognise import is_export


@options.analysis(default_output="report.html", takes_as_is=is_export)
@options.grouping
@click.option("--target", metavar="COLUMN", help="A number to explain, or a label to tell apart.")
def command(table: "og.Table | str", **given: Any) -> "og.Result":
    """Write a page on what a table says and how it could mislead.

    A bibliographic export gets the portfolio page.

    Examples:
      ogive report example:iris --by species -o report.html
      ogive report houses.csv --target price
      ogive report survey.xlsx --weights pw -o report.md
    """
    return og.report(table, **given)
