"""Iteratively reweighted least squares: each step is a pass of weighted cross-products."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from ogive import thresholds
from ogive.engine.batch import Batch, for_rows
from ogive.engine.gathering import Extremes
from ogive.engine.rows import Rows
from ogive.modelling.design_matrix import DesignMatrix, Encoded
from ogive.modelling.formula import Variable
from ogive.modelling.gram import Plan, sum_products
from ogive.modelling.lines import Lines
from ogive.stats.families import GLMFamily, Link, NegativeBinomialFamily
from ogive.stats.least_squares import Solution, restricted
from ogive.stats.newton import Evaluation, Maximum, maximise
from ogive.summaries.kernel import Flags, Floats
from ogive.summaries.projection import Projected
from ogive.summaries.runs import sum_by

_NO_WEIGHT = 1e-100  # Summaries take positive weights.


class FittedMeans(NamedTuple):
    y: Floats
    eta: Floats
    mean: Floats
    family: GLMFamily
    projected: Projected


@dataclass(frozen=True)
class GLM:
    """A model at some coefficients, as it travels to the rows."""

    plan: Plan
    centre: Floats
    family: GLMFamily
    link: Link
    offset: Variable | None
    coefficients: Floats
    theta: Floats | None = None
    root: Floats | None = None
    """Makes each row's leverage, where that is needed."""
    parts: Floats | None = None
    """1 for the parts of the splits whose rows count, and 0 for the others."""
    weight_column: str | None = None
    """Replicate weights, to use in place of the rows' own."""

    def at(self, coefficients: Floats) -> Self:
        return replace(self, coefficients=coefficients)

    def family_of(self, batch: Batch) -> GLMFamily:
        return (
            self.family
            if self.theta is None
            else NegativeBinomialFamily(for_rows(self.theta, batch))
        )

    def shift(self, batch: Batch) -> Floats | float:
        return self.offset.values(batch.frame) if self.offset else 0.0

    @np.errstate(all="ignore")
    def means(self, batch: Batch, encoded: Encoded | None = None) -> FittedMeans:
        encoded = encoded or self.plan.encode(batch)
        lines = Lines.of(self.plan.matrix, self.centre, self.coefficients[:, None], self.root)
        found = lines.apply(encoded, batch.codes)
        eta = found.values + self.shift(batch) if self.offset else found.values
        return FittedMeans(
            encoded.columns[-1], eta, self.link.mean(eta), self.family_of(batch), found
        )

    @np.errstate(all="ignore")
    def working(self, rows: FittedMeans) -> tuple[Floats, Floats]:
        """The working weights and residuals. Their product is the linear predictor's score."""
        slope = self.link.slope(rows.eta, rows.mean)
        return slope * slope / rows.family.variance(rows.mean), (rows.y - rows.mean) / slope

    def scores(self, batch: Batch, encoded: Encoded) -> Floats:
        return np.multiply(*self.working(self.means(batch, encoded)))

    @np.errstate(all="ignore")
    def summarise(self, is_first: bool, batch: Batch) -> tuple[Floats, Floats, Extremes]:
        """The deviance, the cross-products with the working residual, and the columns' extremes.

        The first step has no coefficients, and starts from a mean near each response.
        """
        weights = batch.weights
        if self.weight_column:
            weights = np.maximum(batch.values(self.weight_column), _NO_WEIGHT)
        if self.parts is not None:
            batch, cells = self.plan.place(batch)
            counts = np.maximum(self.parts, _NO_WEIGHT)[cells % self.plan.parts]
            weights = counts if batch.weights is None else counts * batch.weights
        encoded = self.plan.encode(batch)
        rows = self.means(batch, encoded)
        if is_first:
            mean = self.family.start(rows.y)
            rows = rows._replace(eta=self.link.of(mean), mean=mean)
        working, residuals = self.working(rows)
        encoded.columns[-1] = residuals + rows.eta - self.shift(batch) if is_first else residuals
        deviances = rows.family.deviance(rows.y, rows.mean)
        if weights is not None:
            working *= weights
            deviances *= weights
        gram = sum_products(
            self.plan.matrix, encoded, self.centre, batch.codes, np.fmax(working, 1e-300)
        )
        extremes = Extremes(rows.projected.low, rows.projected.high)
        return sum_by(batch.codes, deviances, batch.n_groups), gram, extremes

    @np.errstate(all="ignore")
    def totals(self, of: Callable[[Batch, FittedMeans], Any], batch: Batch) -> Floats:
        """Each group's weighted sum of each array that `of` gives."""
        weights = 1.0 if batch.weights is None else batch.weights
        return np.array(
            [
                sum_by(batch.codes, each * weights, batch.n_groups)
                for each in of(batch, self.means(batch))
            ]
        )


@dataclass(frozen=True)
class IRLS:
    """Fits a `GLM` to rows, or to one batch that was drawn from them."""

    rows: Rows
    model: GLM
    response_mean: Floats
    sample: Batch | None = None

    def using(self, **changes: Any) -> Self:
        return replace(self, model=replace(self.model, **changes))

    @property
    def batch_rows(self) -> int:
        plan = self.model.plan
        return min(
            plan.batch_rows(self.rows),
            max(thresholds.ITERATED_ROWS, 64 * len(self.rows.groups), 16 * plan.matrix.size),
        )

    def fold(self, build: Callable[[Batch], Any]) -> Any:
        if self.sample is not None:
            return build(self.sample)
        return self.rows.fold(build, self.model.plan.columns, batch_rows=self.batch_rows)

    def totals(self, of: Callable[[Batch, FittedMeans], Any]) -> Floats:
        return self.fold(partial(self.model.totals, of))

    def evaluate(self, coefficients: Floats, is_first: bool = False) -> Evaluation:
        deviance, gram, extremes = self.fold(
            partial(self.model.at(coefficients).summarise, is_first)
        )
        places = self.model.plan.matrix.dense[1:-1]
        centre = self.model.centre[:, places]
        spans = np.ones(coefficients.shape)
        reach = np.maximum(extremes.high[:, :-1] - centre, centre - extremes.low[:, :-1])
        spans[:, places] = np.maximum(reach, 0)
        return Evaluation(deviance, gram, spans)

    @np.errstate(all="ignore")
    def flat(self, used: Flags) -> Floats:
        """Coefficients that give every row the mean response."""
        coefficients = np.zeros(used[:, :-1].shape)
        intercept = self.model.link.of(self.response_mean)
        coefficients[:, 0] = np.where(np.isfinite(intercept) & used[:, 0], intercept, 0)
        return coefficients

    def start(self, used: Flags) -> Floats:
        """The fit to a sample of a large table, or else the first step from the responses."""
        model = self.model
        size = max(thresholds.STARTING_ROWS, 50 * used.size)
        if self.sample is None and self.rows.size > 4 * size:
            found = replace(self, sample=self.rows.sample(model.plan.columns, size)).fit(used)
            if found.converged.all() and not found.infinite.any():
                return found.coefficients
        flat = self.flat(used)
        gram = np.nan_to_num(self.evaluate(flat, is_first=True).gram, posinf=0, neginf=0)
        solution = Solution.of(restricted(gram, used), model.centre, model.plan.matrix.measured)
        first = -solution.line[:, :-1]
        if (
            model.link.name in ("logit", "probit", "cloglog")
            or model.family.links[0] == model.link.name == "log"
        ):
            return first
        # Other links can step to a mean that the family does not allow.
        is_better = self.evaluate(first).deviance <= np.nan_to_num(
            self.evaluate(flat).deviance, nan=np.inf
        )
        return np.where(is_better[:, None], first, flat)

    def fit(self, used: Flags, start: Floats | None = None, **options: Any) -> Maximum:
        model = self.model
        start = self.start(used) if start is None else start
        evaluate = options.pop("evaluate", self.evaluate)
        has_units = model.link.has_units
        return maximise(
            evaluate,
            start,
            used,
            model.centre,
            self.rows.groups.weight,
            has_units=has_units,
            **options,
        )

    def refit(self, used: Flags) -> tuple[Floats, Floats]:
        found = self.fit(used)
        rank = (found.solution.kept | found.infinite).sum(axis=1)
        return np.where(found.converged, found.last.deviance, np.nan), rank

    def null_deviance(self) -> Floats:
        """With only the intercept and offset."""
        plan = self.model.plan
        empty = replace(plan, matrix=DesignMatrix.of([], {}, plan.matrix.intercept))
        null = self.using(plan=empty, centre=np.zeros((len(self.response_mean), 2)), root=None)
        used = np.tile([plan.matrix.intercept, True], (len(self.response_mean), 1))
        if self.model.offset:
            return null.fit(used).last.deviance
        flat = null.flat(used)
        if flat.all():  # Each group's mean response is then the maximum.
            return null.using(coefficients=flat).totals(_deviances)[0]
        return null.fit(used, flat).last.deviance

    def with_theta(self, used: Flags, poisson: Maximum) -> tuple[Self, Maximum]:
        """Alternate between the coefficients and the negative binomial's theta, as MASS does."""
        excess, squares = self.using(coefficients=poisson.coefficients).totals(_excess_variance)
        is_spread = excess > 0
        theta = np.where(is_spread, squares / np.where(is_spread, excess, 1), np.inf)
        found = poisson
        settled = ~is_spread
        for _ in range(100):
            if settled.all():
                break
            found = self.using(theta=theta).fit(used, found.coefficients, tolerance=1e-5)
            score, information = self.using(theta=theta, coefficients=found.coefficients).totals(
                _theta_derivatives
            )
            with np.errstate(all="ignore"):
                curvature = theta * information - score
                step = np.where(curvature > 0, score / curvature, np.sign(score))
            settled = ~is_spread | (np.abs(step) < 1e-8 + 1e-12 * theta**2)
            theta = theta * np.exp(np.where(is_spread, np.clip(step, -1, 1), 0))
        fitter = self.using(theta=theta)
        found = fitter.fit(used, found.coefficients)
        return fitter, replace(
            found,
            converged=found.converged & settled,
            infinite=poisson.infinite,
            moves=poisson.moves,
        )


def _deviances(_: Batch, rows: FittedMeans) -> tuple[Floats]:
    return (rows.family.deviance(rows.y, rows.mean),)


def _excess_variance(_: Batch, rows: FittedMeans) -> tuple[Floats, Floats]:
    """The score for 1 / theta at the Poisson, and what it is divided by to estimate that."""
    return (rows.y - rows.mean) ** 2 - rows.y, rows.mean**2


def _theta_derivatives(_: Batch, rows: FittedMeans) -> tuple[Floats, Floats]:
    assert isinstance(rows.family, NegativeBinomialFamily)
    return rows.family.theta_derivatives(rows.y, rows.mean)
