"""Charts of a sample against a distribution: cumulative curves, QQ plots and fitted densities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy import special

from ogive.engine.binning import densities
from ogive.engine.columns import quantiles
from ogive.engine.rows import Rows
from ogive.inference.sample import GroupMoments
from ogive.plots import distribution_charts
from ogive.plots.point_charts import Axes
from ogive.plots.spec import GREY, PALETTE, Chart, label, mark, number, view
from ogive.stats.distributions.base import Distribution
from ogive.stats.distributions.continuous import Normal
from ogive.summaries.kernel import Flags, Floats
from ogive.table.columns import col

_POINTS = 200
_MOST_GROUPS = 4


def _each_group(rows: Rows, sample: GroupMoments, usable: Flags) -> Iterator[tuple[int, Rows, str]]:
    """The largest groups, each with its rows and the words for a title."""
    codes, cut = replace(sample.groups, weight=sample.n * usable).largest(_MOST_GROUPS)
    for code in filter(usable.__getitem__, codes):
        if not rows.by:
            yield code, rows, ""
            continue
        labels = sample.groups.labels.row(code, named=True).items()
        own = rows.where(*(_is(name, label) for name, label in labels), inputs=rows.by).grouped(
            None
        )
        yield code, own, f" in {sample.groups.name(code)}{cut}"


def _is(column: str, label: object) -> pl.Expr:
    return col(column).eq_missing(pl.lit(label))


def _values_at(rows: Rows, column: str, shares: Floats) -> Floats:
    return quantiles(rows, [column], shares.tolist(), "inverted_cdf")[0][0]


def _even_shares(n: float) -> Floats:
    count = int(min(n, _POINTS))
    return (np.arange(count) + 0.5) / count


@np.errstate(all="ignore")
def cumulative(rows: Rows, sample: GroupMoments, distribution: Distribution | None) -> list[Chart]:
    column = sample.measure.column
    frames = []
    for code, own, _ in _each_group(rows, sample, sample.n > 0):
        values = _values_at(own, column, _even_shares(_POINTS if rows.weighted else sample.n[code]))
        name = sample.groups.name(code) if rows.by else "sample"
        percent = np.linspace(0, 100, len(values) + 1)
        frames.append(
            pl.DataFrame({"x": np.append(values[0], values), "y": percent, "curve": name})
        )
    encoding = Axes(column, "percent at or below").position | {
        "color": label("curve", ", ".join(rows.by) or None),
        "order": {"field": "y"},
    }
    layers = [mark("line", encoding, pl.concat(frames), interpolate="step-after")]
    if distribution is not None:
        ends = np.append(values[[0, -1]], distribution.quantile(np.array([0.005, 0.995])))
        x = np.linspace(ends.min(), ends.max(), _POINTS)
        x = np.unique(np.round(x)) if distribution.discrete else x
        curve = pl.DataFrame({"x": x, "y": 100 * distribution.cdf(x), "curve": distribution.name()})
        layers.append(
            mark(
                "line",
                encoding,
                curve,
                interpolate="step-after" if distribution.discrete else "linear",
            )
        )
    description = "Two cumulative curves; the test measures the widest vertical gap between them."
    return [Chart(f"Cumulative curves of {column}", view(*layers), description, "ecdf")]


def beside_normal(rows: Rows, sample: GroupMoments, usable: Flags, seed: int) -> list[Chart]:
    charts = []
    column = sample.measure.column
    for code, own, place in _each_group(rows, sample, usable):
        distribution = Normal(sample.mean[code], sample.sd[code])
        n = sample.size[code]
        charts += [
            _qq(own, column, distribution, n, place),
            _beside_normal_sample(own, column, distribution, round(n), place, seed),
        ]
    return charts


def _qq(rows: Rows, column: str, distribution: Normal, n: float, place: str) -> Chart:
    shares = _even_shares(round(n))
    if n > _POINTS:  # Even steps in z keep the tails, where departures show.
        even = special.ndtr(np.linspace(1, -1, _POINTS) * special.ndtri(0.5 / n))
        shares = (np.unique(np.minimum(np.floor(even * n), round(n) - 1)) + 0.5) / round(n)
    z = special.ndtri(shares)
    rank = shares * n + 0.5
    low, high = (
        distribution.quantile(special.betaincinv(rank, n + 1 - rank, end)) for end in (0.025, 0.975)
    )
    axes = Axes("normal quantile (SDs from the mean)", column)
    band = pl.DataFrame({"x": z, "y": low, "y2": high})
    spec = axes.view(
        mark("area", axes.position | {"y2": {"field": "y2"}}, band, color=GREY, opacity=0.18),
        axes.line(pl.DataFrame({"x": z, "y": distribution.quantile(shares)})[[0, -1]], color=GREY),
        axes.points(pl.DataFrame({"x": z, "y": _values_at(rows, column, shares)})),
        height=250,
    )
    description = (
        "Sorted values against normal ones, which stay near the line and mostly in the band."
    )
    return Chart(f"Normal QQ plot of {column}{place}", spec, description, "qq")


def _beside_normal_sample(
    rows: Rows, column: str, distribution: Normal, n: int, place: str, seed: int
) -> Chart:
    """The sample's histogram above that of a true normal sample, in bins of the same width."""
    bins = densities(rows, column)
    start = bins["lower"][0]
    width = bins["upper"][0] - bins["lower"][0]
    ends = (distribution.quantile(np.array([1e-7, 1 - 1e-7])) - start) / width
    edges = start + width * np.arange(np.floor(ends[0]), np.ceil(ends[1]) + 1)
    shares = np.diff(distribution.cdf(edges))
    percent = 100 * np.random.default_rng(seed).multinomial(n, shares / shares.sum()) / n
    drawn = {
        "lower": edges[:-1],
        "upper": edges[1:],
        "percent": percent,
        "density": percent / width,
    }
    both = pl.concat(
        [
            bins.with_columns(group=pl.lit("this sample")),
            pl.DataFrame(drawn | {"group": "true normal"}).filter(pl.col("percent") > 0),
        ]
    )
    spec = distribution_charts.panels([distribution_charts.bars(both, column)], both, "")
    description = (
        "The sample above one of the same size from a normal distribution with its mean and SD."
    )
    return Chart(
        f"{column}{place} beside a true normal sample of {n:,}", spec, description, "histogram"
    )


@np.errstate(all="ignore")
def over_histogram(
    rows: Rows, sample: GroupMoments, distributions: Sequence[Distribution], aic: Floats
) -> list[Chart]:
    """Each fit's density over the histogram, the best one boldest. `aic` is by fit and group."""
    charts = []
    column = sample.measure.column
    for code, own, place in _each_group(rows, sample, np.isfinite(np.fmin.reduce(aic))):
        bins = densities(own, column)
        x = np.linspace(bins["lower"][0], bins["upper"][-1], _POINTS)
        discrete = distributions[0].discrete
        x = np.unique(np.clip(np.round(x), np.ceil(x[0]), np.floor(x[-1]))) if discrete else x
        ranked = [
            distributions[at][code] for at in np.argsort(aic[:, code]) if np.isfinite(aic[at, code])
        ]
        lines = pl.concat(
            pl.DataFrame(
                {
                    "x": x,
                    "y": 100 * np.exp(distribution.log_density(x)),
                    "family": distribution.name(),
                    "best": distribution is ranked[0],
                }
            )
            for distribution in ranked
        ).filter(pl.col("y") <= 2 * max(bins["density"]))
        encoding = {
            "x": number("x", column),
            "y": number("y", "percent per unit", zero=True),
            "color": label("family", "best first", scale={"range": [PALETTE[5], *PALETTE[1:5]]}),
            "strokeWidth": {"condition": {"test": "datum.best", "value": 3}, "value": 1.25},
        }
        layers = (
            distribution_charts.bars(bins, column),
            mark("line", encoding, lines, point=discrete),
        )
        description = f"The histogram of {column} under each fitted family's curve."
        charts.append(
            Chart(f"Fits to {column}{place}", view(*layers, rows=bins), description, "fits")
        )
    return charts
