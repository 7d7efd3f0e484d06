"""Charts of observed counts beside those that a chi-squared test expects."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ogive.engine.levels import Levels
from ogive.plots.distribution_charts import panels, shaded_cells
from ogive.plots.spec import RED, ROW_HEIGHT, Chart, Spec, label, mark, number
from ogive.stats.contingency import ObservedCounts

_MOST_LABELS = 25
_CELL_TIP = [{"field": name, "format": ",.4~r"} for name in ("observed", "expected", "residual")]


def cells(groups: Levels, sides: Sequence[Levels], counts: ObservedCounts) -> list[Chart]:
    """Residuals as a shaded table, or for one column observed counts beside expected ones."""
    codes, cut = groups.largest(4)
    kept = [side.largest(_MOST_LABELS)[0] for side in sides]
    cut += f" (commonest {_MOST_LABELS} labels)" if max(map(len, sides)) > _MOST_LABELS else ""
    names = [side.labels.columns[0] for side in sides]
    grouping = ", ".join(groups.labels.columns) or None
    rows = pl.DataFrame(
        {
            "group": groups.name(g),
            "row": sides[0].name(r),
            "column": sides[-1].name(c),
            "observed": float(counts.observed[g, r, c]),
            "expected": float(counts.expected[g, r, c]),
            "residual": float(np.nan_to_num(counts.residuals[g, r, c])),
        }
        for g in codes
        for r in kept[0]
        for c in (kept[1] if len(kept) > 1 else [0])
    )
    if len(sides) == 1:
        spec = panels(_beside_expected(names[0]), rows, grouping)
        spec.get("spec", spec).update(height=ROW_HEIGHT * max(len(kept[0]), 2))
        title = f"{names[0]}: observed (bars) and expected{cut}"
        return [Chart(title, spec, "Counts by label.", "counts")]
    title = f"{' and '.join(names)}: counts and residuals{cut}"
    description = "Observed counts, shaded blue where above independence and red where below."
    return [Chart(title, _residuals(rows, names, grouping), description, "residuals")]


def _residuals(rows: pl.DataFrame, names: Sequence[str], grouping: str | None) -> Spec:
    reach = max(*rows["residual"].abs(), 4.0)
    shade = number("residual", "residual", scale={"scheme": "redblue", "domain": [-reach, reach]})
    fill = {"color": shade, "tooltip": _CELL_TIP}
    text = {"field": "observed", "format": ",.0f"}
    is_dark = f"abs(datum.residual) > {0.6 * reach!r}"
    return shaded_cells(rows, names[0], names[1], grouping, fill, text, is_dark)


def _beside_expected(name: str) -> list[Spec]:
    y = label("row", name)
    return [
        mark(
            "bar",
            {"y": y, "x": number("observed", "count", zero=True), "tooltip": _CELL_TIP},
            opacity=0.6,
        ),
        mark(
            "tick",
            {"y": y, "x": number("expected", "count", zero=True)},
            color=RED,
            thickness=3,
            size=22,
            opacity=1,
        ),
    ]
