import ogive as og
from ogive.cli import options


@options.analysis()
def command(table: "og.Table") -> "og.Result":
    """Look a table over before trusting it.

    Shows each column's kind and counts, how the file was read, and what looks wrong: duplicate
    rows, stray labels, codes for missing values, heaping and outliers. It alters nothing.

    DATA is a path, a glob, - for standard input, or example:iris.

    Examples:
      ogive check example:iris
      ogive check survey.xlsx --sheet Answers --missing -999 --plot gaps.png
      ogive check "sales/*.csv" --day-first --kinds postcode=identifier
    """
    return og.check(table)
