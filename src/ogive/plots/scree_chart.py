"""Each principal component's share of the variance."""

import polars as pl

from ogive.plots.spec import PALETTE, Spec, label, mark, number, tooltips, view

_MOST_COMPONENTS = 20


def scree(table: pl.DataFrame, grouping: list[str]) -> Spec:
    """From a table of the groups' labels, then the component, its variance and its percent."""
    keys = len(grouping)
    labels = pl.nth(range(keys)).cast(pl.String).fill_null("(missing)")
    rows = table.select(
        group=pl.concat_str(labels, separator=", ") if keys else pl.lit("all"),
        component=pl.nth(keys),
        percent=pl.nth(keys + 2),
    )
    rows = rows.filter(
        pl.col("group").is_in(
            pl.col("group").unique(maintain_order=True).head(len(PALETTE)).implode()
        ),
        pl.int_range(pl.len()).over("group") < _MOST_COMPONENTS,
    )
    encoding = {
        "x": label("component", axis={"labelAngle": 0}),
        "y": number("percent", "percent of the variance", zero=True),
        "tooltip": tooltips(component="component", percent="percent"),
    }
    if keys:
        encoding["color"] = label("group", ", ".join(grouping))
    return view(mark("line", encoding, point=True), rows=rows)
