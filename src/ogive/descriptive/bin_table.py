"""What `histogram` and `binned` have in common: a table of bins, its summary and its charts."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.levels import Levels
from ogive.errors import DataError, LimitError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_number, listed, quoted
from ogive.plots import distribution_charts
from ogive.plots.spec import PALETTE, Chart
from ogive.results.document import Section
from ogive.results.result import Result, result, tidy
from ogive.summaries.kernel import Floats
from ogive.table.columns import filter_rows, frame_from_columns, pick

_MOST_BARS = 6000
MOST_BINS = 10_000

Scale = Literal["density", "count", "percent"]


@result
class Histogram(Result):
    """Counts in bins. `.table` has a row per group and bin."""

    column: str
    groups: Levels
    normal: bool
    _between: Callable[[float, float], tuple[Floats, Floats]]
    """Each group's weight between two values, and its whole weight."""
    _summarise: Callable[[bool], Mapping[str, Any]]
    """The statistics of each group, or of all groups pooled."""
    interpolated: bool = False
    scale: Scale = "density"
    """What the height of a bar shows."""

    @cached_property
    def bins(self) -> pl.DataFrame:
        """`.table` with each group's position, `code`, in place of its labels."""
        code = np.arange(len(self.groups)).repeat(self.table.height // len(self.groups))
        bars = self.table.get_columns()[self.groups.labels.width :]
        return frame_from_columns([pl.Series("code", code), *bars])

    @cached_property
    def statistics(self) -> pl.DataFrame:
        """`.summaries` without the groups' labels."""
        return tidy(self._summarise(False))

    @cached_property
    def summary(self) -> Mapping[str, Any]:
        """`mean sd q25 median q75 modal_class` of all groups. The modal class is densest."""
        found = self.statistics if len(self.groups) == 1 else tidy(self._summarise(True))
        summary = found.row(0, named=True)
        ends = summary.pop("modal_lower"), summary.pop("modal_upper")
        summary["modal_class"] = None if None in ends else ends
        return summary | {"interpolated": True} if self.interpolated else summary

    @property
    def summaries(self) -> pl.DataFrame:
        """The summary of each group."""
        return self.groups.attach(self.statistics)

    def share(self, lo: float, hi: float, group: object = None) -> float:
        """The percent from `lo` up to but not including `hi`, of everything or of one group.

        Like the last bin, a stretch that ends on the last edge includes it.
        """
        if not (all(isinstance(end, Real | Decimal) for end in (lo, hi)) and lo <= hi):
            raise OptionError(f"A share runs from a lower to a higher number; got {lo} and {hi}.")
        which = slice(None) if group is None else self._code(group)
        inside, whole = (float(part[which].sum()) for part in self._between(float(lo), float(hi)))
        return 100 * inside / whole if whole else float("nan")

    def _code(self, group: object) -> int:
        labels = self.groups.labels.rows()
        wanted = tuple(group) if isinstance(group, tuple | list) else (group,)
        if wanted not in labels:
            names = quoted(map(self.groups.name, range(len(self.groups))))
            raise OptionError(f"There is no group {group!r}. The groups are {names}.")
        return labels.index(wanted)

    def sentences(self) -> list[str]:
        numbers = {name: value for name, value in self.summary.items() if isinstance(value, float)}
        known = {name: position(value, numbers.get("sd", 0)) for name, value in numbers.items()}
        parts = [f"the {name} is {known[name]}" for name in ("mean", "median") if name in known]
        parts += [f"the SD is {format_number(numbers['sd'])}"] if "sd" in known else []
        said = [listed(parts)] if parts else []
        if "q25" in known and "q75" in known:
            said.append(f"the middle half lies between {known['q25']} and {known['q75']}")
        if said and self.groups.labels.width:
            said[0] = f"over all groups, {said[0]}"
        if modal := self.summary["modal_class"]:
            said.append(f"values are densest from {edge_text(modal[0])} to {edge_text(modal[1])}")
        if self.interpolated:
            said.append("these are interpolated, taking each class as evenly filled")
        return [f"{sentence[0].upper()}{sentence[1:]}." for sentence in said]

    def sections(self) -> list[Section]:
        each = [Section("Groups", self.summaries)] if self.groups.labels.width else []
        # Ends that name a row keep all their digits, but an open end would read as missing.
        keys = () if self.bins["lower"].has_nulls() or self.bins["upper"].has_nulls() else ["upper"]
        return [Section("", self.table, keys), *each]

    def extras(self) -> dict[str, Any]:
        return {"summary": self.summary, "summaries": self.summaries}

    def charts(self) -> list[Chart]:
        if (bars := self.bar_chart()) is None:
            return []
        closed, _, cut = self._drawn
        starts = closed.unique("group", keep="first", maintain_order=True).select(
            "group", x="lower", percent=pl.col("cumulative") - pl.col("percent")
        )
        curve = pl.concat([starts, closed.select("group", x="upper", percent="cumulative")])
        cumulative = Chart(
            f"{self.column}, cumulative{cut}",
            distribution_charts.cumulative(curve, self.column, self._grouping),
            f"The percent of {self.column} below each bin edge.",
            "cumulative",
        )
        return [bars, cumulative]

    def bar_chart(self) -> Chart | None:
        """The first chart alone. It starts no query, since a report may draw thousands."""
        closed, names, cut = self._drawn
        if closed.is_empty():
            return None
        guides = tidy(self._guides(names, closed["lower"][0], closed["upper"][-1]))
        bars = pick(closed, ["group", "lower", "upper", *dict.fromkeys(["percent", self.scale])])
        meaning = (
            "area is its percent" if self.scale == "density" else f"height is its {self.scale}"
        )
        return Chart(
            self.column + cut,
            distribution_charts.histogram(bars, guides, self.column, self._grouping, self.scale),
            f"Histogram of {self.column}. A bar's {meaning}.",
            "histogram",
        )

    @property
    def _grouping(self) -> str | None:
        return ", ".join(self.groups.labels.columns) or None

    @cached_property
    def _drawn(self) -> tuple[pl.DataFrame, dict[int, str], str]:
        """The closed bins of the groups that there is room for, their names, and any caveat."""
        bins = self.bins
        most = min(len(PALETTE), max(_MOST_BARS * len(self.groups) // bins.height, 1))
        codes, cut = self.groups.largest(most)
        names = {code: self.groups.name(code) for code in codes}
        own = bins["code"].to_numpy()
        kept = np.isin(own, codes)
        for name in ("lower", "upper", "density"):
            kept &= ~np.isnan(bins[name].to_numpy())
        group = pl.Series("group", [names[code] for code in own[kept].tolist()], pl.String)
        return (bins if kept.all() else filter_rows(bins, kept)).hstack([group]), names, cut

    def _guides(self, names: dict[int, str], low: float, high: float) -> dict[str, list[Any]]:
        found: list[tuple[str, str, float, float]] = []
        for code, name in names.items():
            mean, median, sd = (
                self.statistics[n].to_numpy()[code] for n in ("mean", "median", "sd")
            )
            rules = [("mean", mean), ("median", median)]
            if sd > 0:
                rules += [("1, 2 and 3 SD", mean + k * sd) for k in (-3, -2, -1, 1, 2, 3)]
            found += [(name, guide, x, np.nan) for guide, x in rules if low <= x <= high]
            if self.normal and sd > 0:
                xs = np.linspace(max(low, mean - 4 * sd), min(high, mean + 4 * sd), 81)
                curve = zip(xs, self._heights(code, xs, normal_density(xs, mean, sd)), strict=True)
                found += [(name, "normal curve", x, y) for x, y in curve if low <= x <= high]
        fields = ("group", "guide", "x", "y")
        return {field: [row[at] for row in found] for at, field in enumerate(fields)}

    def _heights(self, code: int, xs: Floats, density: Floats) -> Floats:
        """A curve on the bars' scale: the height that it gives a bar as wide as the one at x."""
        if self.scale == "density":
            return 100 * density
        own = self.bins.filter(code=code)
        closed = own.drop_nulls(["lower", "upper"])
        at = np.searchsorted(closed["upper"].to_numpy()[:-1], xs)
        widths = (closed["upper"] - closed["lower"]).to_numpy()[at]
        return density * widths * (100 if self.scale == "percent" else own["count"].sum())


def check_range(column: str, values: Floats) -> None:
    """`values` include the column's extremes."""
    if float(np.fmax.reduce(values, initial=0)) - float(np.fmin.reduce(values, initial=0)) > 1e307:
        raise LimitError(
            f"The values of '{column}' are too far apart to subtract. Rescale with derive."
        )


def no_values(column: str) -> DataError:
    return DataError(f"'{column}' has no finite values in the rows that count.")


def position(value: float, spread: float) -> str:
    """A place on a column's scale, with the digits to show a tenth of its spread."""
    ratio = abs(value) / spread if spread > 0 else 0
    return _ungrouped_years(format_number(value, int(np.clip(np.log10(max(ratio, 1)) + 3, 4, 17))))


def edge_text(edge: float) -> str:
    """An edge in full, so that no two read alike."""
    return _ungrouped_years(f"{float(edge) + 0.0:,}".removesuffix(".0"))


def _ungrouped_years(text: str) -> str:
    """Four digits may be a year, which takes no comma."""
    return text.replace(",", "") if text.lstrip("-").rfind(",") == 1 else text


def normal_density(x: Floats, mean: Floats | float, sd: Floats | float) -> Floats:
    return np.exp(-0.5 * ((x - mean) / sd) ** 2) / (sd * np.sqrt(2 * np.pi))


@np.errstate(invalid="ignore", over="ignore")
def bin_table(
    groups: Levels, edges: Floats, widths: Floats, count: np.ndarray, weight: Floats
) -> pl.DataFrame:
    """A row per group and bin. An open end is null, and so is its class's density."""
    reached = weight.cumsum(axis=1)
    percent = 100 * weight / reached[:, -1:]
    ends = np.where(np.isfinite(edges), edges, np.nan)[None]
    columns = {
        "lower": ends[:, :-1].repeat(len(groups), axis=0),
        "upper": ends[:, 1:].repeat(len(groups), axis=0),
        "count": count,
        "percent": percent,
        "density": percent / widths,
        "cumulative": 100 * (reached / reached[:, -1:]),
    }
    table = tidy({name: values.ravel() for name, values in columns.items()})
    return groups.attach(table, np.arange(len(groups), dtype=np.uint32).repeat(len(widths)))


def modal_classes(edges: Floats, widths: Floats, weight: Floats) -> dict[str, Floats]:
    """The ends of each group's densest bin; of the first, if several tie."""
    density = np.nan_to_num(weight / widths)
    highest = density.max(axis=1, keepdims=True)
    at = np.argmax(density >= highest * (1 - 1e-12), axis=1)
    empty = np.where(highest[:, 0] > 0, 0.0, np.nan)
    return {"modal_lower": edges[at] + empty, "modal_upper": edges[at + 1] + empty}


def unequal_widths(column: str, edges: Floats, widths: Floats, weight: Floats) -> Iterator[Finding]:
    """`weight` is of all groups together."""
    narrowest = np.fmin.reduce(widths)
    widest = np.fmax.reduce(widths)
    if not widest > narrowest * (1 + 1e-6):
        return
    message = (
        f"The bins of '{column}' are from {format_number(narrowest)} to {format_number(widest)} "
        "wide, so compare them by density, not by count."
    )
    density = np.nan_to_num(weight / widths)
    fullest = int(np.argmax(np.where(np.isnan(widths), 0, weight)))
    if density[fullest] < density.max() * (1 - 1e-9):
        message += (
            f" The bin from {edge_text(edges[fullest])} to {edge_text(edges[fullest + 1])} holds "
            "the most only because it is wide."
        )
    yield Finding("unequal_widths", "note", message, (column,))
