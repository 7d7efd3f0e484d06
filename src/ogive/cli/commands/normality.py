from typing import Any

import ogive as og
from ogive.cli import inference_options, options


@options.analysis()
@inference_options.column
@options.grouping
@options.seed
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Test whether a column could be normal, and show how it departs.

    Examples:
      ogive normality example:iris sepal_width --plot normal.png
      ogive normality example:iris petal_width --by species
    """
    return og.normality(table, **given)
