"""Generalised linear models (Nelder and Wedderburn, 1972)."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ogive.engine.batch import Batch, for_rows
from ogive.engine.roc import area_under_roc
from ogive.engine.rows import Rows
from ogive.engine.workers import one_blas_thread
from ogive.errors import DataError
from ogive.findings import Finding
from ogive.formatting import format_number, pluralize
from ogive.modelling.design_matrix import Encoded
from ogive.modelling.formula import Variable
from ogive.modelling.linear_predictor import LinearPredictor
from ogive.models.fit_charts import FittedRows
from ogive.models.linear import findings
from ogive.models.linear.cross_products import CrossProducts
from ogive.models.linear.glm_training import PenalisedGLM, held_out_errors
from ogive.models.linear.irls import GLM, IRLS, FittedMeans
from ogive.models.linear.replication import replicated
from ogive.models.linear.request import ModelRequest, information_criteria
from ogive.models.linear.residuals import FULL_LEVERAGE, Validation
from ogive.models.linear.result import Regression
from ogive.models.linear.terms import DevianceTests, overall_test
from ogive.models.linear.uncertainty import ResidualScores, Uncertainty, hc3_weights, sandwich
from ogive.results.deferred import Deferred
from ogive.results.wording import in_groups
from ogive.stats.families import FAMILIES, LINKS
from ogive.stats.newton import Maximum
from ogive.stats.wald import chi_squared_p_value
from ogive.summaries.kernel import Flags, Floats, Integers

_TITLES = {
    "gaussian": "Regression",
    "binomial": "Binomial regression",
    "poisson": "Poisson regression",
    "negative_binomial": "Negative binomial regression",
    "gamma": "Gamma regression",
}
_OVERDISPERSED = 1.2
_BOUNDED = {"binomial": ("identity", "log"), "poisson": ("identity",)}
"""The links under which the search can run into an impossible mean."""


class FittedGLM(NamedTuple):
    """The coefficients, with what choosing a penalty and validating found on the way."""

    fitter: IRLS
    found: Maximum
    statistics: dict[str, Floats]
    conventions: dict[str, Any]
    held_out: Floats | None


def _fit(
    request: ModelRequest, summed: CrossProducts, used: Flags, family: str, link: str
) -> FittedGLM:
    penalty = request.penalty
    plan = summed.products.plan
    fitter = _fitter(request, summed, family, link)
    statistics = {"n": summed.products.n.sum(axis=1), "response_mean": summed.response_mean}
    stated: dict[str, Any] = {"family": family, "link": link}
    held_out = None
    with one_blas_thread():
        if family == "negative_binomial":
            fitter, found = fitter.with_theta(used, fitter.fit(used))
        elif not penalty:
            found = fitter.fit(used)
        if penalty:
            shrunk = PenalisedGLM(fitter, summed, used, penalty, np.ones(plan.parts))
            found, statistics["penalty"] = shrunk.fit()
            stated |= penalty.conventions(statistics["penalty"], plan.splits)
        if request.splitting.validates:
            held_out, deviance = held_out_errors(fitter, summed, used, penalty)
            statistics |= Validation.statistics(held_out)
            if family == "binomial":
                statistics["validated_log_loss"] = deviance / 2
            else:
                statistics["validated_deviance"] = deviance
    fitter = fitter.using(coefficients=found.coefficients)
    if link in _BOUNDED.get(family, ()):
        is_inside = fitter.totals(partial(_at_bound, link))[0] == 0
        found = replace(found, converged=found.converged & is_inside)
    return FittedGLM(fitter, found, statistics, stated, held_out)


@np.errstate(all="ignore")
def fit_generalised(request: ModelRequest, family: str, link: str) -> Regression:
    spec = request.spec
    penalty = request.penalty
    summed = CrossProducts.of(
        request.rows, spec.response, spec.terms, spec.intercept, request.splitting
    )
    rows = summed.rows
    weight = summed.products.pooled()[:, 0, 0]
    n = summed.products.n.sum(axis=1)
    doubts = list(_check_response(request, rows, family))
    plain = summed.solution(summed.used)
    used = summed.used if penalty else summed.used & np.column_stack([plain.kept, n >= 0])
    fitter, found, statistics, stated, held_out = _fit(request, summed, used, family, link)
    rank = n * np.nan if penalty else used[:, :-1].sum(axis=1) * 1.0
    df_resid = np.where(n > rank, n - rank, np.nan)
    dispersion = found.last.gram[:, -1, -1] / df_resid
    errors = Uncertainty.none(found.coefficients.shape)
    ties = None
    if not penalty:
        errors = _uncertainty(request, rows, fitter, found, n, df_resid, dispersion)
        ties = summed.ties(plain, summed.used)
    model = _predictor(request, summed, fitter.model, found, errors, ties)
    is_classical = request.errors.method == "classical" and not penalty
    scale = (
        1.0 if request.errors.method == "classical" else n / weight
    )  # Sampling weights average 1.
    deviance = found.last.details if penalty else found.last.deviance
    statistics |= {
        "deviance": deviance * scale,
        "df_model": rank - spec.intercept,
        "df": errors.df,
        "dispersion": dispersion * scale,
        "converged": found.converged.astype(np.float64),
    }
    if (theta := fitter.model.theta) is not None:
        statistics["theta"] = np.where(np.isfinite(theta), theta, np.nan)
    divisor = dispersion if fitter.model.family.has_dispersion else np.ones(len(n))
    fit = DevianceFit(fitter, model, used, deviance, n, weight, rank)
    further = partial(fit.further_statistics, scale, divisor if is_classical else None)
    spreads = np.sqrt(summed.squares / weight[:, None])
    known = used[:, :-1] & ~found.infinite
    row_model = replace(fitter.model, root=None if penalty else found.solution.root)
    by_row = partial(_diagnose, row_model, divisor, rank, rows.counted)
    plan = fitter.model.plan
    collinear = findings.dependence(summed.matrix, plain, summed.used, rows.groups)
    tests = DevianceTests(replace(fitter, rows=rows).refit, used, divisor)
    return request.result(
        "Logistic regression" if link == "logit" else _TITLES[family],
        rows,
        table=request.table(rows, model, summed.used[:, :-1], known, errors.se, spreads[:, :-1]),
        statistics=Deferred(statistics, rows.later(further)),
        findings=[
            *summed.findings,
            *doubts,
            *(penalty.findings() if penalty else collinear),
            *_findings(request, summed, family, found, statistics),
            *request.errors.findings(rows, errors.df),
            *findings.untested(held_out),
        ],
        conventions=stated | request.splitting.conventions,
        scope=request.scope(rows, model),
        family=family,
        _model=model,
        _fitted=FittedRows(
            rows, spec.response.variable, by_row, plan.columns, plan.batch_rows(rows)
        ),
        _tests=tests if is_classical else None,
    )


def _predictor(
    request: ModelRequest,
    summed: CrossProducts,
    glm: GLM,
    found: Maximum,
    errors: Uncertainty,
    ties: Floats | None,
) -> LinearPredictor:
    uses_t = glm.family.has_dispersion or request.errors.method == "linearised"
    return LinearPredictor(
        summed.matrix,
        summed.products.centre[:, :-1],
        found.coefficients,
        errors.root,
        errors.df if uses_t else np.full(len(errors.df), np.inf),
        summed.seen,
        ties,
        glm.link,
        glm.offset,
        separated=bool(found.infinite.any()),
    )


class DevianceFit(NamedTuple):
    """A fit's deviance, with what the statistics that take further passes need."""

    fitter: IRLS
    model: LinearPredictor
    used: Flags
    deviance: Floats
    n: Floats
    weight: Floats
    rank: Floats

    @np.errstate(all="ignore")
    def further_statistics(
        self, scale: Floats | float, dispersion: Floats | None
    ) -> dict[str, Floats]:
        """With a `dispersion`, the overall test is the likelihood ratio's, and otherwise Wald's."""
        fitter = self.fitter
        glm = fitter.model
        null = fitter.null_deviance()
        varies = glm.family.has_dispersion | (null > 1e-8 * self.weight)
        statistics = {
            "null_deviance": null * scale,
            "pseudo_r_squared": np.where(varies, 1 - self.deviance / null, np.nan),
        }
        drop = None if dispersion is None else (null - self.deviance) / dispersion
        statistics |= overall_test(self.model, self.used[:, :-1], drop)
        density = partial(_log_density, self.deviance / self.weight)
        log_likelihood, shares = fitter.totals(density)
        if fitter.rows.weighted:
            log_likelihood = self.n * np.nan
        parameters = self.rank + (glm.family.has_dispersion or glm.theta is not None)
        statistics |= information_criteria(log_likelihood, parameters, self.n)
        if glm.family.name == "binomial":
            size = fitter.batch_rows
            scored = partial(_scored, glm)
            statistics["auc"] = area_under_roc(
                fitter.rows, scored, glm.plan.columns, size, bool(shares.any())
            )
        return statistics


def _fitter(request: ModelRequest, summed: CrossProducts, family: str, link: str) -> IRLS:
    offset = request.spec.offset
    plan = replace(summed.products.plan, also=offset.inputs if offset else ())
    centre = summed.products.centre.copy()
    centre[:, -1] = 0  # The last column will be the working residual.
    model = GLM(plan, centre, FAMILIES[family], LINKS[link], offset, np.zeros_like(centre[:, :-1]))
    return IRLS(summed.rows.loaded(plan.columns), model, summed.response_mean)


def _check_response(request: ModelRequest, rows: Rows, family: str) -> Iterator[Finding]:
    response = request.spec.response
    name = response.name
    variable = response.variable
    negative, zero, fractional = rows.fold(partial(_count_unusual, variable), variable.inputs)
    if family == "gamma" and negative + zero:
        raise DataError(
            f"'{name}' is 0 or less in {pluralize(negative + zero, 'row')}, and a gamma model "
            "needs positive amounts."
        )
    if family in ("gaussian", "gamma"):
        return
    if negative:
        raise DataError(
            f"'{name}' is negative in {pluralize(negative, 'row')}, and a count cannot be."
        )
    if zero == rows.size or (family == "binomial" and not (zero or fractional)):
        raise DataError(f"'{name}' is the same in every row, so there is nothing to explain.")
    if not fractional or request.errors.method != "classical":
        return
    if family == "binomial" and rows.selection.weight is None:
        raise DataError(
            f"'{name}' holds shares between 0 and 1. Name the number of trials in counts, or use "
            'errors="robust" for a fractional logit.'
        )
    if family != "binomial":
        message = (
            f"'{name}' is not a whole number in {pluralize(fractional, 'row')}, so its variance "
            "is not that of a count. For a rate, model the count with an offset of log(exposure). "
            'For an amount, use errors="robust".'
        )
        yield Finding("not_counts", "warning", message, variable.inputs)


def _count_unusual(variable: Variable, batch: Batch) -> Integers:
    y = variable.values(batch.frame)
    return np.array([np.count_nonzero(test) for test in (y < 0, y == 0, y != np.floor(y))])


def _uncertainty(
    request: ModelRequest,
    rows: Rows,
    fitter: IRLS,
    found: Maximum,
    n: Floats,
    df: Floats,
    dispersion: Floats,
) -> Uncertainty:
    solution = found.solution
    if replicates := request.errors.replicates:
        return replicated(replace(fitter, rows=rows), replicates, solution).only(found.converged)
    model = fitter.model
    scores = ResidualScores(model.plan, model.centre, model.scores)
    errors = request.errors.between_units(rows, scores, solution, (n - 1) / df)
    if errors is None and request.errors.method == "robust":
        shares = partial(_hc3_shares, replace(model, root=solution.root), rows.counted)
        covariance = sandwich(rows, model.plan, model.centre, solution.root, shares)
        errors = Uncertainty.of(solution, covariance, df).only(df > 0)
    variance = dispersion if model.family.has_dispersion else np.ones(len(n))
    return (errors or Uncertainty.classical(solution, variance, np.nan_to_num(df))).only(
        found.converged
    )


def _leverage(batch: Batch, fitted: FittedMeans, working: Floats, counted: bool) -> Floats:
    """With counts, that of each of the identical rows."""
    weights = 1.0 if counted or batch.weights is None else batch.weights
    return fitted.projected.squares * working * weights


def _hc3_shares(model: GLM, counted: bool, batch: Batch, encoded: Encoded) -> Floats:
    fitted = model.means(batch, encoded)
    working, residuals = model.working(fitted)
    leverage = _leverage(batch, fitted, working, counted)
    return hc3_weights(working * residuals, leverage, batch.weights, counted)


def _at_bound(link: str, _: Batch, rows: FittedMeans) -> list[Flags]:
    """Where the likelihood is greatest at a bound, its curvature gives no standard errors."""
    is_bound = rows.family.variance(rows.mean) < 1e-5
    return [is_bound & (rows.mean > 0.5) if link == "log" else is_bound]


def _log_density(dispersion: Floats, batch: Batch, rows: FittedMeans) -> list[Floats | Flags]:
    """And whether each response is a share, which the area under the ROC curve must know."""
    density = rows.family.log_density(rows.y, rows.mean, for_rows(dispersion, batch))
    return [density, (rows.y > 0) & (rows.y < 1)]


def _scored(model: GLM, batch: Batch) -> tuple[Floats, Floats]:
    rows = model.means(batch)
    return rows.eta.round(11), rows.y  # So that rounding error does not part equal rows.


@np.errstate(all="ignore")
def _diagnose(
    model: GLM, dispersion: Floats, rank: Floats, counted: bool, batch: Batch
) -> dict[str, Floats]:
    """The residual is the deviance residual, and Cook's distance is from Pearson's, as in R."""
    rows = model.means(batch)
    working, residuals = model.working(rows)
    weights = 1.0 if counted or batch.weights is None else batch.weights
    leverage = (
        _leverage(batch, rows, working, counted) if model.root is not None else working * np.nan
    )
    room = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
    variance = for_rows(dispersion, batch) * room
    deviances = np.maximum(rows.family.deviance(rows.y, rows.mean), 0) * weights
    residual = np.sign(rows.y - rows.mean) * np.sqrt(deviances)
    pearson = weights * working * residuals**2 / variance
    return {
        "observed": rows.y,
        "fitted": rows.mean,
        "residual": residual,
        "studentized": residual / np.sqrt(variance),
        "leverage": leverage,
        "cooks_distance": pearson * leverage / (room * for_rows(rank, batch)),
    }


def _findings(
    request: ModelRequest,
    summed: CrossProducts,
    family: str,
    found: Maximum,
    statistics: dict[str, Floats],
) -> Iterator[Finding]:
    groups = summed.rows.groups
    response = request.spec.response
    name = response.name
    outcome = (
        f"can tell '{name}' without error for some rows"
        if family == "binomial"
        else f"can single out rows where '{name}' is always 0"
    )
    yield from findings.separation(summed.matrix, found, groups, outcome)
    yield from findings.not_converged(
        groups,
        found.converged,
        "The best fit may need a mean that the family does not allow. Try its usual link, or "
        "fewer terms.",
    )
    if request.penalty:
        return
    if request.errors.method == "linearised" or FAMILIES[family].has_dispersion:
        yield from findings.no_df(statistics["df"], groups)
    if family == "binomial":
        share = np.minimum(statistics["response_mean"], 1 - statistics["response_mean"])
        rarer = np.round(share * statistics["n"])
        yield from findings.few_events(
            rarer, statistics["df_model"], groups, "with the rarer outcome"
        )
    if family == "poisson" and request.errors.method == "classical":
        yield from _overdispersion(summed, statistics["dispersion"], statistics["df"])
    if family == "negative_binomial" and (even := np.isnan(statistics["theta"])).any():
        message = (
            f"'{name}' varies no more than a Poisson count{in_groups(groups, even)}, so the extra "
            "variance is estimated at zero, theta is infinite, and this is the Poisson fit."
        )
        yield Finding("zero_variance", "note", message, response.variable.inputs)


def _overdispersion(summed: CrossProducts, dispersion: Floats, df: Floats) -> Iterator[Finding]:
    response = summed.products.plan.response
    high: Flags = (dispersion > _OVERDISPERSED) & (chi_squared_p_value(dispersion * df, df) < 0.01)
    if high.any():
        worst = dispersion[high].max()
        message = (
            f"'{response.name}' varies {format_number(worst, 3)} times as much as a Poisson count "
            f"would{in_groups(summed.rows.groups, high)}, so the standard errors are too small "
            f"by a factor of about {format_number(np.sqrt(worst), 2)}. Use "
            'family="negative_binomial", or errors="robust".'
        )
        yield Finding("overdispersion", "warning", message, response.variable.inputs)
