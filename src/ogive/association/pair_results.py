"""What results with a row for each pair of columns have in common."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ogive.descriptive.distribution import largest_groups
from ogive.engine.levels import Levels
from ogive.results import pair_charts
from ogive.results.charts import Chart
from ogive.results.result import Result, result
from ogive.summaries.kernel import Floats, Integers

_MOST_DESCRIBED, _MOST_MAPS, _MOST_MAPPED = 8, 6, 40


def pair_table(
    groups: Levels,
    names: Sequence[str],
    pairs: Integers,
    measures: Mapping[str, NDArray[Any]],
    order: Integers | None = None,
    *,
    named: bool = True,
) -> pl.DataFrame:
    """`x y` and the measures, which are by group and pair. `order` sorts each group's pairs."""
    codes = np.arange(len(groups)).repeat(len(pairs))
    which = np.tile(np.arange(len(pairs)), len(groups)) if order is None else order.ravel()
    labels = pl.Series(names, dtype=pl.String)
    table = [
        labels.gather(pairs[which, side]).alias(name) for side, name in enumerate("xy" * named)
    ]
    table += [pl.Series(name, a[codes, which], nan_to_null=True) for name, a in measures.items()]
    return groups.attach(pl.DataFrame(table), codes)


@result
class PairResult(Result):
    """A result whose measures are arrays by group and pair."""

    groups: Levels
    names: tuple[str, ...]
    pairs: Integers
    """Positions in `names`."""

    key_columns: ClassVar[tuple[str, ...]] = ("x", "y")

    def pair_names(self, at: int) -> tuple[str, str]:
        return self.names[self.pairs[at, 0]], self.names[self.pairs[at, 1]]

    @staticmethod
    def strongest(sizes: Floats, most: int) -> Integers:
        """The places of the largest sizes that are defined. Rounding does not break their ties."""
        ranked = np.argsort(-sizes.round(12), kind="stable")[:most]
        return ranked[~np.isnan(sizes[ranked])]

    def drawn_groups(self, most: int) -> tuple[list[int], str]:
        """The largest groups' codes, and a note for a title if some are left out."""
        return largest_groups(self.groups, most)

    def described_groups(self) -> list[int]:
        return self.drawn_groups(_MOST_DESCRIBED)[0]

    def opening(self, code: int, text: str) -> str:
        """The start of a sentence about one group."""
        if self.groups.labels.width:
            return f"In '{self.groups.name(code)}', {text}"
        return text[0].upper() + text[1:]

    def heat_maps(self, values: Floats, measure: str, *, signed: bool) -> list[Chart]:
        """One for each of the largest groups, over the columns with the strongest links."""
        codes, cut = self.drawn_groups(_MOST_MAPS)
        best = np.zeros(len(self.names))
        np.maximum.at(best, self.pairs, np.nan_to_num(np.abs(values[codes])).max(axis=0)[:, None])
        shown = np.sort(self.strongest(best, _MOST_MAPPED))
        cut += f" ({len(shown)} most related of {len(best):,} columns)" * (len(shown) < len(best))
        kept, names = np.isin(self.pairs, shown).all(axis=1), np.array(self.names, object)
        x, y = names[self.pairs[kept]].T.tolist()
        charts = []
        for code in codes:
            cells = pl.DataFrame({"x": x, "y": y, "value": values[code, kept].round(4)}).fill_nan(
                None
            )
            place = f" in {self.groups.name(code)}" * bool(self.groups.labels.width)
            spec = pair_charts.matrix(cells, names[shown].tolist(), measure, signed=signed)
            charts.append(
                Chart(measure + place + cut, spec, f"{measure} of each pair of columns{place}.")
            )
        return charts
