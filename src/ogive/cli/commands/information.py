from typing import Any

import click

import ogive as og
from ogive.cli import options


@options.analysis()
@options.columns
@click.option("--bins", type=int, help="Bins for numbers.  [default: the cube root of the rows]")
@options.grouping
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Entropy and mutual information, for labels and numbers.

    Finds links of any shape, and says how much of each is the bias of a small sample.

    Examples:
      ogive information example:iris --plot shared.png
      ogive information admissions.csv Gender Dept --counts Freq
    """
    return og.information(table, **given)
