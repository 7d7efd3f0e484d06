from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@click.argument("x")
@click.argument("y")
@click.option(
    "--by",
    type=options.NameList(),
    multiple=True,
    required=True,
    help="Columns whose labels form the groups compared.",
)
@click.option("--centre", metavar="NAME", help="mean or median.  [default: mean]")
@options.weighting
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Correlate X and Y overall, within groups and between them.

    Warns when grouping reverses the link or makes it vanish. X and Y hold numbers or two labels.

    Examples:
      ogive ecological example:iris sepal_length sepal_width --by species
      ogive ecological admissions.csv Gender Admit --by Dept --counts Freq
    """
    return og.ecological(table, **given)
