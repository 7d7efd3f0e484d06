"""Charts of a fitted line or curve: the fit with its bands, the residuals and their QQ plot."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import NormalDist

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.density2d import Cloud
from ogive.engine.rows import Rows
from ogive.formatting import format_level
from ogive.modelling.formula import Variable
from ogive.models.estimates import CoefficientModel
from ogive.plots.point_charts import Axes
from ogive.plots.spec import GREEN, GREY, MOST_POINTS, PALETTE, RED, Chart, Spec, keyed, mark
from ogive.results.privacy import private_columns
from ogive.summaries.kernel import Floats
from ogive.table.kinds import PRIVATE_KINDS

_GRID = 120
_REVERSE = "reverse fit"


@dataclass(frozen=True)
class FittedRows:
    """The rows behind a fit, which a saved model does not have."""

    rows: Rows
    response: Variable
    by_row: Callable[[Batch], dict[str, Floats]]
    """Gives `observed`, `fitted`, `residual` and perhaps more."""
    columns: Sequence[str]
    batch_rows: int | None = None


def fit_charts(model: CoefficientModel, fitted: FittedRows, reverse: bool = False) -> list[Chart]:
    """With one numeric input, the fit is drawn along it; otherwise against the fitted values."""
    rows = fitted.rows
    name = model.response
    if private_columns(rows.table, fitted.response.inputs):
        return []
    coloured = bool(rows.by) and not private_columns(rows.table, rows.by)
    colour = ", ".join(rows.by) if coloured else None

    def cloud(x: str | None, residuals: bool) -> Cloud:
        locate = partial(_locate, fitted.by_row, x, residuals, coloured)
        return Cloud.of(rows, locate, fitted.columns, MOST_POINTS)

    inputs = list(model.scope.inputs)
    drawable = len(rows.groups) == 1 or (coloured and len(rows.groups) <= len(PALETTE))
    if (
        len(inputs) == len(model.scope.ranges) == 1
        and drawable
        and rows.table.kind(inputs[0]) not in ("date", *PRIVATE_KINDS)
    ):
        first = _along_input(model, Axes(inputs[0], name, colour), cloud(inputs[0], False), reverse)
    else:
        first = _against_fitted(Axes(f"fitted {name}", name, colour), cloud(None, False))
    axes = Axes(f"fitted {name}", "residual", colour)
    residuals = cloud(None, True)
    spec = axes.view(*axes.cloud(residuals), axes.guide(y=0))
    described = "Residuals against fitted values. A good fit leaves an even band around zero."
    if not residuals.points.height:
        return [first]
    return [first, Chart("Residuals", spec, described, "residuals"), *_quantiles(model, fitted)]


def _locate(
    by_row: Callable[[Batch], dict[str, Floats]],
    x: str | None,
    residuals: bool,
    coloured: bool,
    batch: Batch,
) -> pl.DataFrame:
    found = by_row(batch)
    y = found["residual"] if residuals else found["observed"]
    points = pl.DataFrame({"x": found["fitted"] if x is None else batch.values(x), "y": y})
    if not coloured:
        return points
    names = pl.Series([batch.groups.name(code) for code in range(batch.n_groups)])
    return points.with_columns(colour=names.gather(batch.codes))


def _along_input(model: CoefficientModel, axes: Axes, cloud: Cloud, reverse: bool) -> Chart:
    ((name, ranges),) = model.scope.ranges.items()
    level = model.conventions["level"]
    groups = np.arange(len(ranges), dtype=np.int32).repeat(_GRID)
    x = np.linspace(ranges[:, 0], ranges[:, 1], _GRID).T.ravel()
    found = model.predictor(level)(pl.DataFrame({name: x}), groups)
    curve = found.select("ci_low", "ci_high", "pi_low", "pi_high", x=x, y="prediction")
    tint: Spec = {}
    if axes.colour:
        curve = curve.with_columns(
            colour=pl.Series([model.groups.name(code) for code in groups.tolist()])
        )
        tint = {"color": axes.by_label}

    def band(kind: str, opacity: float) -> Spec:
        span = {"y": axes.position["y"] | {"field": f"{kind}_low"}, "y2": {"field": f"{kind}_high"}}
        return mark("area", axes.position | span | tint, color=RED, opacity=opacity)

    bands = [band("ci", 0.22), *([] if tint else [band("pi", 0.08)])]
    bands = bands if curve["ci_low"].is_not_null().any() else []
    shaded = f", with {format_level(level)} CI{'' if tint else ' and prediction interval'}"
    key = f"fit{shaded if bands else ''}"
    dashes = {key: [1, 0]} | ({_REVERSE: [6, 3]} if reverse else {})
    line = keyed(mark("line", axes.position | tint, color=RED), key, dashes)
    layers = [*axes.cloud(cloud), *bands, line]
    drawn = curve["y"].is_not_null().any()
    described = f"{model.response} against {name}, with {'the' if drawn else 'no'} fit"
    if bands:
        described += f" and {format_level(level)} bands for the mean" + (
            "" if tint else " and a new row"
        )
    title = f"{model.response} against {name}"
    if reverse:
        layers += [keyed(each, _REVERSE, dashes) for each in _reverse_lines(model, axes, cloud)]
        title += f"; dashed: {name} on {model.response}"
    return Chart(title, axes.view(*layers, rows=curve), described + ".", "fit")


def _reverse_lines(model: CoefficientModel, axes: Axes, cloud: Cloud) -> list[Spec]:
    """Each over its own group's values of the response, and in that group's colour."""
    layers = []
    tint = {"color": axes.by_label} if axes.colour else {}
    for code, (start, slope) in enumerate(model.fits["reverse_intercept", "reverse_slope"].rows()):
        name = model.groups.name(code)
        own = cloud.points.filter(colour=name) if tint else cloud.points
        if own.height and slope is not None:
            y = np.array([own["y"].min(), own["y"].max()], np.float64)
            ends = pl.DataFrame({"x": start + slope * y, "y": y, "colour": name})
            layers.append(mark("line", axes.position | tint, ends, color=GREEN))
    return layers


def _against_fitted(axes: Axes, cloud: Cloud) -> Chart:
    ends = [{"x": end, "y": end} for end in (cloud.points["x"].min(), cloud.points["x"].max())]
    line = keyed(axes.line(ends), "perfect fit", {"perfect fit": [1, 0]})
    spec = axes.view(*axes.cloud(cloud), line)
    return Chart("Observed against fitted", spec, f"{axes.y} against its fitted values.", "fit")


def _quantiles(model: CoefficientModel, fitted: FittedRows) -> Iterator[Chart]:
    sample = fitted.rows.sample(fitted.columns, MOST_POINTS)
    residuals = fitted.by_row(sample)["residual"]
    title = "residual"
    if fitted.rows.by:  # Pooled as they are, groups of unequal spread would look heavy-tailed.
        spreads = model.statistics["residual_sd"]
        title = "residual, in its group's SDs"
        residuals = residuals / np.where(spreads > 0, spreads, np.nan)[sample.codes]
    residuals = residuals[np.isfinite(residuals)]
    if not residuals.size:
        return
    size = len(residuals)
    axes = Axes("normal quantile", title)
    normal = [NormalDist().inv_cdf((at + 0.5) / size) for at in range(size)]
    low, high = np.quantile(residuals, [0.25, 0.75])
    slope = (high - low) / (2 * NormalDist().inv_cdf(0.75))
    ends = [{"x": x, "y": (low + high) / 2 + slope * x} for x in (normal[0], normal[-1])]
    points = axes.points(pl.DataFrame({"x": normal, "y": np.sort(residuals)}))
    line = keyed(axes.line(ends, color=GREY), "normal", {"normal": [1, 0]})
    spec = axes.view(line, points)
    yield Chart(
        "Normal QQ plot of residuals", spec, "Normal residuals would follow the line.", "qq"
    )
