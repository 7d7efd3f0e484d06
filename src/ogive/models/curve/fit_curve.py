"""Nonlinear least squares from an expression and starting values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from ogive.engine.batch import Batch
from ogive.engine.levels import Levels
from ogive.engine.rows import Rows
from ogive.engine.survey import SurveyDesign
from ogive.errors import DataError, ExpressionError, OptionError
from ogive.findings import Finding
from ogive.formatting import format_level, format_number, listed, pluralize, quoted, titled
from ogive.modelling.formula import FormulaReader, Variable, sides
from ogive.modelling.usable import usable_rows
from ogive.models.curve.function import CurveFunction
from ogive.models.curve.result import CurveFit, CurveModel
from ogive.models.curve.search import Problem
from ogive.models.estimates import coefficient_table, error_conventions, settle_errors
from ogive.models.fit_charts import FittedRows
from ogive.models.linear.findings import degenerate
from ogive.models.linear.uncertainty import hc3_weights, square_root
from ogive.models.prediction import Scope
from ogive.results.wording import in_groups
from ogive.stats.least_squares import gram_of
from ogive.stats.levenberg_marquardt import SearchResult, minimise
from ogive.summaries.comoments import CoMoments
from ogive.summaries.kernel import Floats, Integers
from ogive.summaries.moments import Moments
from ogive.table.names import Names
from ogive.table.reading import Data
from ogive.validation import check_choice, check_level, checked

Bounds = Mapping[str, Sequence[float | None]]

_ROUNDING = 1e-15  # Residuals of this share of the largest response are the arithmetic's own.


@checked
def fit_curve(
    data: Data,
    model: str,
    start: Mapping[str, float],
    *,
    bounds: Bounds | None = None,
    by: Names = None,
    weights: str | None = None,
    counts: str | None = None,
    errors: Literal["classical", "robust"] | None = None,
    level: float = 0.95,
    max_evaluations: int = 5000,
) -> CurveFit:
    """Fit a curve by least squares. If it does not converge, its estimates are null.

    Args:
        data: A path, frame, dict, array or `Table`.
        model: The response and the curve, as `"y ~ a * exp(-b * x)"`. `=` may stand for `~`.
        start: Each parameter's name and starting value.
        bounds: For any of them, its lowest and highest value. None leaves a side open.
        by: Columns whose labels form groups, each fitted separately.
        weights: A column of relative weights. Errors are then linearised.
        counts: A column saying how many identical rows each row stands for.
        errors: `"robust"` is HC3. By default they are classical, or linearised with weights.
        level: The confidence level of intervals.
        max_evaluations: How often the search may evaluate the curve before giving up.

    Returns:
        A result whose `.table` has `term estimate se statistic p_value ci_low ci_high`. Its other
        members are `.fit`, `.predict(new)`.

    >>> rows = {"x": [0, 1, 2, 3], "y": [3, 6, 12, 24]}
    >>> fit_curve(rows, "y ~ a * b^x", {"a": 1, "b": 1.5}).table["estimate"].round(9).to_list()
    [3.0, 2.0]
    """
    level = check_level(level)
    first, low, high = _limits(start, bounds or {})
    if max_evaluations < 1:
        raise OptionError(f"max_evaluations must be 1 or more; got {max_evaluations}.")
    whole = Rows.of(data, by, weights, counts)
    whole = whole.about(whole.table.mentioned_in(model))
    design = SurveyDesign.of(whole)
    kind = settle_errors(errors, design)
    name, problem = _read(whole, model, list(start))
    function = problem.function
    rows, findings = usable_rows(whole, [problem.response, *function.data])
    n = rows.groups.weight if rows.counted else rows.groups.rows.astype(np.float64)
    if n.max() < len(first):
        raise DataError(
            f"{pluralize(n.max(), 'usable row')} cannot settle {len(first)} parameters."
        )

    starts = first[None].repeat(len(n), axis=0)
    search = minimise(problem.objective(rows), starts, low, high, max_evaluations)
    converged = search.converged
    free = search.free
    known = np.where(converged, 1.0, np.nan)
    rank = free.sum(axis=1)
    values = search.values * known[:, None]
    squares = search.squares * known
    unit = CurveModel(function, values, search.root * known[:, None, None])
    statistics, scope = _describe(rows, problem, squares, n, rank)
    root, df = _uncertainty(rows, design, kind, problem.response, unit, squares, n, rank)
    root = root * (statistics["residual_sd"] != 0)[:, None, None]
    se = np.where(free, np.sqrt((root**2).sum(axis=1)), np.nan)
    statistics |= {"df": df, "converged": converged.astype(np.float64)}
    findings += _findings(search, function.parameters, rows.groups)
    findings += degenerate(statistics, name, rows.groups)
    fitted = replace(unit, root=root)
    return CurveFit.from_rows(
        rows,
        title=titled(f"Curve for {name}", rows.by, pluralize(n.sum(), "row")),
        table=coefficient_table(
            rows.groups, function.parameters, free | True, values, se, df, level
        ),
        findings=(*whole.findings, *findings),
        conventions=error_conventions(kind, rows, design) | {"level": level},
        methods=(
            f"The curve {name} = {function.text} was fitted by nonlinear least squares "
            f"(Levenberg-Marquardt), with {kind} standard errors and {format_level(level)} "
            "Wald CIs."
        ),
        response=name,
        statistics=statistics,
        scope=scope,
        _model=fitted,
        _fitted=FittedRows(
            rows, problem.response, partial(_by_row, problem.response, fitted), problem.columns
        ),
    )


def _limits(start: Mapping[str, float], bounds: Bounds) -> tuple[Floats, Floats, Floats]:
    try:
        first = np.array([float(value) for value in start.values()])
        pairs = np.array([bounds.get(name, (None, None)) for name in start], np.float64)
        pairs = pairs.reshape(len(first), 2)
        low, high = np.where(np.isnan(pairs), [-np.inf, np.inf], pairs).T
    except (AttributeError, TypeError, ValueError):
        raise OptionError(
            "start gives each parameter a number, as {'a': 1, 'b': 0.5}, and bounds gives any of "
            "them a pair, as {'a': (0, None)}."
        ) from None
    if not start:
        raise OptionError("start names no parameter. Give each a number, as {'a': 1, 'b': 0.5}.")
    for name in bounds:
        check_choice("bounds", name, list(start))
    for name, value, least, most in zip(start, first, low, high, strict=True):
        if least >= most:
            raise OptionError(
                f"The bounds of '{name}', {least:g} to {most:g}, leave it no room. To fix a "
                "parameter, write its value in the curve."
            )
        if not (np.isfinite(value) and least <= value <= most):
            raise OptionError(
                f"'{name}' starts at {value:g}, and needs a finite start within a range; its "
                f"bounds are {least:g} to {most:g}."
            )
    return first, low, high


def _read(rows: Rows, model: str, parameters: list[str]) -> tuple[str, Problem]:
    left, right = sides(model)
    if right is None:
        left, right = sides(model.replace("=", "~", 1))
    if right is None:
        raise ExpressionError(f"Write the model as 'y ~ a * exp(-b * x)'; got {model!r}.")
    response = FormulaReader(rows).response(left)
    function = CurveFunction.of(right, parameters, rows.table.schema)
    for variable in function.data:
        if variable.expression is None:
            rows.number(variable.source)
    return response.name, Problem(function, response.variable)


@np.errstate(all="ignore")
def _uncertainty(
    rows: Rows,
    design: SurveyDesign | None,
    kind: str,
    response: Variable,
    unit: CurveModel,
    squares: Floats,
    n: Floats,
    rank: Integers,
) -> tuple[Floats, Floats]:
    """The root of each group's covariance, and its degrees of freedom."""
    df = n - rank
    columns = Problem(unit.function, response).columns
    if kind == "classical":
        return unit.root * np.sqrt(squares / np.where(df > 0, df, np.nan))[:, None, None], df
    if design and kind == "linearised":
        covariance, units = design.covariance(rows, partial(_scores, response, unit), columns)
        df = units + 1 - rank
    else:
        summary = rows.fold(partial(_middle, response, unit, rows.counted), columns)
        covariance = gram_of(summary, np.zeros(summary.anchor.shape))[:, 1:, 1:]
    root = square_root(np.nan_to_num(covariance)) @ unit.root
    return root * np.where(df > 0, 1.0, np.nan)[:, None, None], df


def _scores(response: Variable, unit: CurveModel, batch: Batch) -> list[Floats]:
    fitted, slopes = unit.evaluate(batch.frame, batch.codes)
    return list(np.nan_to_num(slopes * (response.values(batch.frame) - fitted)))


def _middle(response: Variable, unit: CurveModel, counted: bool, batch: Batch) -> CoMoments:
    fitted, slopes = unit.evaluate(batch.frame, batch.codes)
    leverage = (slopes**2).sum(axis=0) * (1 if counted or batch.weights is None else batch.weights)
    shares = hc3_weights(response.values(batch.frame) - fitted, leverage, batch.weights, counted)
    return CoMoments.by_code(list(slopes), batch.codes, batch.n_groups, np.fmax(shares, 1e-300))


def _by_row(response: Variable, model: CurveModel, batch: Batch) -> dict[str, Floats]:
    y = response.values(batch.frame)
    fitted = model.evaluate(batch.frame, batch.codes)[0]
    return {"observed": y, "fitted": fitted, "residual": y - fitted}


@np.errstate(all="ignore")
def _describe(
    rows: Rows, problem: Problem, squares: Floats, n: Floats, rank: Integers
) -> tuple[dict[str, Floats], Scope]:
    schema = rows.table.schema
    inputs = problem.function.inputs
    ranged = [name for name in inputs if schema[name].is_numeric() or schema[name].is_temporal()]
    y, *others = rows.fold(
        partial(_spreads, [problem.response, *map(Variable, ranged)]), problem.columns
    )
    ranges = {
        name: np.column_stack([x.low, x.high]) for name, x in zip(ranged, others, strict=True)
    }
    rounding = y.weight * (_ROUNDING * np.maximum(np.abs(y.low), np.abs(y.high))) ** 2
    squares = np.where(squares <= rounding, 0.0, squares)
    total = np.where(y.squares > 0, y.squares, np.nan)
    scale = n / y.weight
    variance = squares / np.where(n > rank, n - rank, np.nan)
    statistics = {
        "n": n,
        "r_squared": 1 - squares / total,
        "adj_r_squared": 1 - variance / (total / (n - 1)),
        "residual_sd": np.sqrt(variance * scale),
        "f": n * np.nan,  # A curve need not contain the constant that F compares it with.
        "residual_squares": squares * scale,
        "total_squares": y.squares * scale,
    }
    return statistics, Scope.of(rows.table, inputs, rows.groups.labels, ranges)


def _spreads(variables: list[Variable], batch: Batch) -> list[Moments]:
    return [batch.moments(variable.values(batch.frame)) for variable in variables]


def _findings(search: SearchResult, names: Sequence[str], groups: Levels) -> Iterator[Finding]:
    converged = search.converged
    dependent = search.dependent.any(axis=1)
    faults = np.where(np.isfinite(search.squares), dependent, -1)
    for fault in dict.fromkeys(faults[~converged].tolist()):
        failed = (faults == fault) & ~converged
        values = search.values[failed.argmax()]
        loose = search.dependent[failed.argmax()]
        point = listed(
            f"{name} = {format_number(x)}" for name, x in zip(names, values, strict=True)
        )
        if fault < 0:
            cause = f"the curve or its slope is undefined in some row at the start, {point}"
        elif fault:
            named = quoted(np.array(names)[loose])
            cause = f"it stopped at {point}, where {named} can change without changing the curve"
        else:
            cause = f"it stopped at {point}, which is not a minimum"
        message = (
            f"The fit did not converge{in_groups(groups, failed)}: {cause}. No estimates are "
            "given. Try other starting values, bounds or a simpler curve."
        )
        yield Finding("not_converged", "warning", message)
    if (held := ~search.free & converged[:, None]).any():
        message = (
            f"A bound holds {quoted(np.array(names)[held.any(axis=0)])}"
            f"{in_groups(groups, held.sum(axis=1) > 0)}. Such a parameter has no standard error, "
            "and the others' take it as fixed."
        )
        yield Finding("at_bound", "warning", message)
