"""A model as a paper shows it: its table, its charts, and the words for its methods and tests."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.density2d import Cloud
from ogive.formatting import listed
from ogive.modelling.design_matrix import DesignMatrix
from ogive.modelling.hypotheses import tested_terms
from ogive.models.fit_charts import FittedRows, fit_charts
from ogive.models.linear.interpretation import ratio_name
from ogive.plots.calibration_chart import calibration
from ogive.plots.forest_chart import forest
from ogive.plots.point_charts import Axes
from ogive.plots.spec import MOST_POINTS, Chart, label, mark, number, view
from ogive.results import apa
from ogive.results.document import Section
from ogive.results.privacy import private_columns
from ogive.stats.intervals import wilson_interval
from ogive.summaries.kernel import Floats

if TYPE_CHECKING:
    from ogive.models.linear.result import Regression

_TERMS_DRAWN = 30
_BINS = 10
_SAMPLED = 20_000


def journal_rows(matrix: DesignMatrix, names: list[str]) -> pl.DataFrame:
    """`name variable term reference`: a category's levels under its name, the baseline first."""
    rows: list[tuple[str | None, str | None, str, bool]] = [("intercept", None, "intercept", False)]
    for block in matrix.blocks:
        own = [matrix.names[at] for at in block.positions]
        if len(block.term) > 1 or not block.shape:
            rows += [(name, None, name, False) for name in own]
            continue
        variable = block.term[0].variable
        texts = matrix.texts(variable)
        if block.contrasts[0] and own:
            rows.append((f"{block.term[0].name}[{texts[0]}]", variable.source, texts[0], True))
        rows += [
            (name, variable.source, text, False)
            for name, text in zip(own, texts[block.contrasts[0] :], strict=True)
        ]
    wanted = set(names)
    schema = {"name": pl.String, "variable": pl.String, "term": pl.String, "reference": pl.Boolean}
    return pl.DataFrame([row for row in rows if row[0] in wanted or row[-1]], schema, orient="row")


def coefficients(fit: "Regression") -> Section:
    table = fit.table
    ratio = ratio_name(fit.family, fit._model.link.name)
    hidden = ["standardized", *(["ci_low", "ci_high", "statistic"] if ratio else [])]
    table = pl.DataFrame(
        [c for c in table.drop(hidden) if c.null_count() < len(c) or c.name == "estimate"]
    )
    keys = table.columns[: fit.scope.groups.width + 1]
    leading = [name for name in ("ratio", "ratio_low", "ratio_high") if name in table.columns]
    last = [name for name in ("df", "p_value") if name in table.columns[len(keys) :]]
    table = table[
        [*keys, *leading, *(c for c in table.columns if c not in (*keys, *leading, *last)), *last]
    ]
    headings = {"statistic": "z" if np.isinf(fit._model.df).any() else "t"}
    if ratio:
        headings |= {"ratio": ratio.capitalize(), "estimate": "Coefficient"}
    if fit.scope.groups.width:
        return Section("", table, keys, headings=headings)
    rows = journal_rows(fit._model.matrix, table["term"].to_list())
    table = rows.join(table.rename({"term": "name"}), "name", "left", maintain_order="left").drop(
        "name"
    )
    return Section("", table, ["term"], headings=headings, row_groups="variable")


def charts(fit: "Regression") -> list[Chart]:
    rows = fit._fitted
    forest_plot = list(_forest(fit))
    if rows is None:
        return forest_plot or list(_standardised(fit, needed=True))
    if (
        fit._model.link.name == "identity"
        and fit.family == "gaussian"
        and "family" not in fit.conventions
    ):
        drawn = fit_charts(fit, rows, "reverse_slope" in fit.statistics)
        if fit._group_effects:
            return [*forest_plot, *drawn]
        return [*drawn, *_standardised(fit, needed=not drawn), *forest_plot]
    if private_columns(rows.rows.table, rows.response.inputs):
        return forest_plot
    return [
        *forest_plot,
        _calibration(fit, rows) if fit.family == "binomial" else _residuals(fit, rows),
    ]


def _has_private_levels(fit: "Regression") -> bool:
    columns = [
        *fit.scope.groups.columns,
        *(name for each in fit._model.matrix.labels for name in each.inputs),
    ]
    return fit._fitted is not None and bool(private_columns(fit._fitted.rows.table, columns))


def _forest(fit: "Regression") -> Iterator[Chart]:
    ratio = ratio_name(fit.family, fit._model.link.name)
    columns = ["ratio", "ratio_low", "ratio_high"] if ratio else ["estimate", "ci_low", "ci_high"]
    table = fit._written(fit.table).filter(
        pl.col("term") != "intercept", pl.col(columns[0]).is_finite()
    )
    if ratio:
        table = table.filter(
            pl.all_horizontal(pl.col(columns).fill_null(1).is_between(1e-100, 1e100))
        )
    if not table.height or _has_private_levels(fit):
        return
    title = (
        f"{ratio.capitalize()}s"
        if ratio and ratio != "ratio of means"
        else "Ratios of means"
        if ratio
        else "Coefficients"
    )
    title += f" for {fit.conventions.get('event', fit.response)}"
    if table.height > _TERMS_DRAWN:
        title += f" (first {_TERMS_DRAWN} of {table.height:,})"
    table = table.head(_TERMS_DRAWN)
    readable = _against_baselines(fit._model.matrix)
    keys = table[:, : fit.scope.groups.width + 1].rows()
    names = [", ".join([readable.get(term, term), *map(str, groups)]) for *groups, term in keys]
    rows = table.select(
        pl.Series("name", names),
        *(
            pl.col(a).alias(b)
            for a, b in zip(columns, ("estimate", "ci_low", "ci_high"), strict=True)
        ),
    )
    axis = f"{ratio or 'coefficient'} ({100 * fit.conventions['level']:g}% CI)"
    yield Chart(
        title, forest(rows, axis, ratio is not None), "Each term's estimate and interval.", "forest"
    )


def _against_baselines(matrix: DesignMatrix) -> dict[str, str]:
    rows = journal_rows(matrix, matrix.names).drop_nulls("variable")
    baselines = dict(rows.filter("reference")["variable", "term"].rows())
    return {
        name: f"{variable}: {level}"
        + (f" vs {baselines[variable]}" if variable in baselines else "")
        for name, variable, level, _ in rows.rows()
    }


def _standardised(fit: "Regression", needed: bool) -> Iterator[Chart]:
    if fit.scope.groups.width or _has_private_levels(fit):
        return
    sizes = fit.table.select("term", size="standardized").drop_nulls()
    if sizes.height > (0 if needed else 1):
        sizes = sizes.sort(pl.col("size").abs(), descending=True).head(_TERMS_DRAWN)
        title = f"SDs of {fit.response} per SD of the term"
        bars = mark("bar", {"y": label("term"), "x": number("size", title, zero=True)})
        spec = view(bars, rows=sizes, height=max(20 * sizes.height, 60))
        yield Chart(
            "Standardised coefficients",
            spec,
            "The largest terms, on a common scale.",
            "coefficients",
        )


def _calibration(fit: "Regression", fitted: FittedRows) -> Chart:
    sample = fitted.by_row(fitted.rows.sample(fitted.columns, _SAMPLED))["fitted"].round(11)
    cuts = np.unique(np.quantile(sample, np.arange(1, _BINS) / _BINS, method="lower"))
    build = partial(_sum_bins, fitted.by_row, cuts)
    weight, squares, predicted, observed = fitted.rows.fold(
        build, fitted.columns, batch_rows=fitted.batch_rows
    )
    filled = weight > 0
    n = weight[filled] if fitted.rows.counted else weight[filled] ** 2 / squares[filled]
    shares = (observed[filled] / weight[filled]).clip(0, 1)
    low, high = wilson_interval(shares, n, 0.95)
    chances = predicted[filled] / weight[filled]
    spec = calibration(chances, shares, low, high, fit.conventions["event"])
    described = (
        "The share observed against the mean predicted, by tenths of the predictions. A good "
        "model follows the diagonal."
    )
    return Chart("Calibration", spec, described, "calibration")


def _sum_bins(by_row: Any, cuts: Floats, batch: Batch) -> Floats:
    found = by_row(batch)
    bins = cuts.searchsorted(found["fitted"].round(11))
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    values = (1.0, weights, found["fitted"], found["observed"])
    return np.array([np.bincount(bins, weights * each, len(cuts) + 1) for each in values])


def _residuals(fit: "Regression", fitted: FittedRows) -> Chart:
    axes = Axes(f"fitted {fit.response}", "deviance residual")
    cloud = Cloud.of(fitted.rows, partial(_locate, fitted.by_row), fitted.columns, MOST_POINTS)
    described = (
        "Deviance residuals against fitted values. A good fit leaves an even band around zero."
    )
    return Chart(
        "Residuals", axes.view(*axes.cloud(cloud), axes.guide(y=0)), described, "residuals"
    )


def _locate(by_row: Any, batch: Batch) -> pl.DataFrame:
    found = by_row(batch)
    return pl.DataFrame({"x": found["fitted"], "y": found["residual"]})


def apa_lines(fit: "Regression") -> Iterator[str]:
    """The model as a whole, and then each slope."""
    if "chi_squared" in fit.statistics or "f" in fit.statistics:
        for group, row in enumerate(fit.fits.rows(named=True)):
            if row["p_value"] is not None:
                yield (f"{fit.groups.name(group)}: " if fit.scope.groups.width else "") + _overall(
                    row
                )
    ratio = ratio_name(fit.family, fit._model.link.name)
    symbol = (
        "".join(word[0] for word in ratio.split()).upper()
        if ratio and ratio != "ratio of means"
        else "ratio"
    )
    codes = np.zeros(fit.table.height, np.int32)
    if by := fit.scope.groups.columns:
        codes = fit.groups.codes(
            fit.table.select(pl.nth(at).alias(name) for at, name in enumerate(by))
        )
    for group, row in zip(codes.tolist(), fit.table.rows(named=True), strict=True):
        if row["term"] == "intercept" or row["p_value"] is None:
            continue
        names = ("ratio", "ratio_low", "ratio_high") if ratio else ("estimate", "ci_low", "ci_high")
        size, low, high = (row[name] for name in names)
        df = row["df"] if fit.variances is not None else fit._model.df[group]
        test = apa.line("z" if np.isinf(df) else "t", [df], row["statistic"], row["p_value"])
        place = f"{fit.groups.name(group)}, " if fit.scope.groups.width else ""
        estimate = f"{symbol if ratio else 'b'} = {apa.number(size)}"
        yield (
            f"{place}{row['term']}: {estimate}, "
            f"{apa.interval(low, high, fit.conventions['level'])}, {test}"
        )


def _overall(row: dict[str, Any]) -> str:
    if "chi_squared" in row:
        return apa.line("χ²", [row["df_model"]], row["chi_squared"], row["p_value"])
    fit = [f"R² = {apa.bounded(row['r_squared'])}"] if row.get("r_squared") is not None else []
    return apa.line("F", [row["df_model"], row["df"]], row["f"], row["p_value"], *fit)


def methods(fit: "Regression") -> str:
    stated = fit.conventions
    terms = listed((term.name for term in tested_terms(fit._model.matrix)), 30)
    if fit.family == "cox":
        model = "Cox proportional hazards regression with Efron's method for ties"
        model += (
            f", stratified by {listed(stated['stratified_by'])}"
            if "stratified_by" in stated
            else ""
        )
    elif "random" in stated:
        model = (
            "a linear mixed model fitted by REML, with random effects of "
            f"{listed(stated['random'])} and Satterthwaite's degrees of freedom"
        )
    elif "absorbed" in stated:
        model = f"linear regression with fixed effects of {listed(stated['absorbed'])}"
    elif stated.get("link") == "logit":
        model = "logistic regression"
    elif "family" in stated:
        model = (
            "a generalised linear model "
            f"({fit.family.replace('_', ' ').replace('poisson', 'Poisson')} family, "
            f"{stated['link']} link)"
        )
    else:
        model = "linear regression by least squares"
    details = [f"a {name} penalty" for name in ("ridge", "lasso") if name in stated]
    errors = stated.get("errors", "")
    if errors.startswith("clustered"):
        details.append(f"standard errors {errors}")
    elif errors.startswith("robust"):
        details.append(f"standard errors that are {errors}")
    elif errors and errors != "classical" and "random" not in stated:
        details.append(f"design-based standard errors ({errors})")
    predictors = f" on {terms}" if terms else ""
    return (
        f"We modelled {stated.get('event', fit.response)}{predictors} by "
        f"{model}{', with ' + listed(details) if details else ''}."
    )
