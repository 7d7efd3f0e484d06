from typing import Any

import ogive as og
from ogive.cli import inference_options, options


@options.analysis()
@inference_options.column
@options.names("--by", help="The column whose labels name the groups to compare.")
@inference_options.equal_variance
@options.level
@options.weighting
@options.seed
def command(table: "og.Table", **given: Any) -> "og.Result":
    """Test whether groups share one mean, and compare each pair.

    Examples:
      ogive anova example:iris sepal_width --by species
      ogive anova example:iris sepal_width --by species --equal-variance --plot means.png
    """
    return og.anova(table, by=given.pop("by", None), **given)
