"""One chart of a link at three levels: points, groups' centres, and a line for each level."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ogive.association.overview import Overview
from ogive.association.variables import Variables
from ogive.association.wording import r_text
from ogive.engine.levels import Levels
from ogive.plots.point_charts import Axes
from ogive.plots.spec import GREY, ORANGE, PALETTE, Spec, label, mark
from ogive.summaries.kernel import Codes, Floats
from ogive.summaries.pairwise import correlation
from ogive.table.kinds import PRIVATE_KINDS

LEVELS = ("individual", "within", "between")
_DASHES = [[8, 4], [1, 0], [2, 3]]
_INK = "#5f6770"
_MOST_CENTRES = 300
_MOST_POINTS = 1000


@dataclass(frozen=True)
class Picture:
    """Groups have colours and lines of their own if they are few, and their labels not private."""

    overview: Overview
    centres: Floats
    scatters: Floats
    """Centred products at each of the levels."""

    @property
    def groups(self) -> Levels:
        return self.overview.rows.groups

    @property
    def variables(self) -> Variables:
        return self.overview.variables

    def spec(self) -> Spec:
        title = self.variables.title
        sample = self.overview.samples[0].thinned(_MOST_POINTS)
        axes = Axes(title(0), title(1), ", ".join(self.groups.labels.columns))
        shown = self.groups.largest(_MOST_CENTRES)[0]
        points = self._frame(sample.values[0].T * self.variables.scale, sample.codes[0])
        centres = self._frame(self.centres[shown], np.array(shown))
        look = {"size": 180, "opacity": 1} if self._coloured else {"size": 60, "color": ORANGE}
        diamonds = {"shape": "diamond", "filled": True, "stroke": "black", "strokeWidth": 1}
        return axes.view(
            axes.points(points, opacity=0.3),
            *self._lines(axes),
            mark("point", axes.position | axes.colouring(centres), centres, **diamonds, **look),
        )

    @property
    def _coloured(self) -> bool:
        rows = self.overview.rows
        private = any(rows.table.kind(name) in PRIVATE_KINDS for name in rows.by)
        return len(self.groups) <= len(PALETTE) and not private

    def _frame(self, places: Floats, codes: Codes | None = None) -> pl.DataFrame:
        frame = pl.DataFrame({"x": places[:, 0], "y": places[:, 1]})
        if codes is None or not self._coloured:
            return frame
        names = pl.Series("colour", map(self.groups.name, range(len(self.groups))))
        return frame.with_columns(names.gather(codes))

    def _lines(self, axes: Axes) -> list[Spec]:
        moments = self.overview.moments
        means = moments.mean[:, 0]
        weight = moments.weight[:, 0]
        grand = np.average(means, axis=0, weights=weight)
        middles = [grand, grand, (self.centres / self.variables.scale).mean(axis=0)]
        sizes = [weight.sum(), weight.sum(), len(weight)]
        ends = [
            self._frame(self._ends(*fit)) for fit in zip(middles, self.scatters, sizes, strict=True)
        ]
        if self._coloured:
            fits = zip(means, moments.scatter[:, 0], weight, strict=True)
            own = [self._ends(*fit) for fit in fits]
            codes = np.arange(len(own), dtype=np.int32).repeat(list(map(len, own)))
            ends[1] = self._frame(np.vstack(own), codes)
        titles = [
            f"{level}: r = {r_text(r)}"
            for level, r in zip(LEVELS, correlation(self.scatters), strict=True)
        ]
        legend = {"symbolStrokeColor": GREY, "symbolSize": 400, "labelLimit": 200}
        dashes = label("level", scale={"domain": titles, "range": _DASHES}, legend=legend)
        return [
            mark(
                "line",
                axes.position | axes.colouring(frame) | {"strokeDash": dashes},
                frame.with_columns(level=pl.lit(title)),
                color=_INK,
                strokeWidth=2,
            )
            for frame, title in zip(ends, titles, strict=True)
        ]

    def _ends(self, middle: Floats, scatter: Floats, weight: float) -> Floats:
        """Of a least-squares line: two SDs each way, within the observed values."""
        if scatter[0, 0] <= 0:
            return np.empty((0, 2))
        reach = 2 * np.sqrt(scatter[0, 0] / weight)
        seen = self.overview.samples[0].values[0, 0]
        x = np.clip([middle[0] - reach, middle[0] + reach], seen.min(), seen.max())
        y = middle[1] + (x - middle[0]) * scatter[0, 1] / scatter[0, 0]
        return np.c_[x, y] * self.variables.scale
