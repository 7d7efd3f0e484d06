"""Sums the usable rows of a regression, validates from the sums, and chooses among candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from ogive.caching import cached_property
from ogive.engine.rows import Rows
from ogive.errors import DataError
from ogive.findings import Finding
from ogive.formatting import listed, quoted
from ogive.modelling.design_matrix import DesignMatrix
from ogive.modelling.formula import Factor, Term, term_name
from ogive.modelling.gram import GramSums
from ogive.modelling.lines import Lines
from ogive.modelling.splits import Split, split_conventions
from ogive.models.linear import fitting
from ogive.models.linear.fitting import Penalty
from ogive.models.linear.residuals import Validation
from ogive.results.result import tidy
from ogive.stats.best_subsets import Search
from ogive.stats.least_squares import Solution, restricted
from ogive.summaries.double_double import rounded
from ogive.summaries.kernel import Flags, Floats


class Splitting(NamedTuple):
    """The splits asked for: one to validate, and one inside it to choose a penalty's strength."""

    holdout: float | None = None
    folds: int | None = None
    seed: int = 0
    together: tuple[str, ...] = ()
    inner: bool = False

    @property
    def validates(self) -> bool:
        return self.holdout is not None or self.folds is not None

    @property
    def conventions(self) -> dict[str, Any]:
        if self.validates:
            return split_conventions(self.holdout, self.folds, self.seed)
        return {"seed": self.seed} if self.inner else {}

    def splits(self, rows: Rows) -> tuple[Split, ...]:
        found = [Split.of(rows, self.holdout, self.folds, self.seed, self.together)]
        if self.inner:
            units = len(rows.levels(self.together)) if self.together else rows.size
            units = int(rows.groups.weight.sum()) if rows.counted and not self.together else units
            folds = min(max(units, 2), fitting.INNER_FOLDS)
            found.append(Split.of(rows, None, folds, self.seed ^ 1, self.together))
        return tuple(filter(None, found))


@dataclass(frozen=True)
class CrossProducts:
    """The usable rows, their cross-products, and the positions that each group's fit uses."""

    rows: Rows
    products: GramSums
    findings: Sequence[Finding]

    @classmethod
    def of(
        cls,
        rows: Rows,
        response: Factor,
        terms: Sequence[Term],
        intercept: bool,
        splitting: Splitting,
        alone: bool = False,
    ) -> Self:
        return cls(*GramSums.of_usable(rows, response, terms, intercept, splitting.splits, alone))

    @property
    def matrix(self) -> DesignMatrix:
        return self.products.plan.matrix

    @cached_property
    def seen(self) -> list[Flags]:
        return [cells.any(axis=1) for cells in self.products.seen]

    @cached_property
    def used(self) -> Flags:
        return self.matrix.used(self.seen, len(self.products.centre))

    @cached_property
    def response_mean(self) -> Floats:
        gram = rounded(self.products.pooled())
        return self.products.centre[:, -1] + gram[:, 0, -1] / gram[:, 0, 0]

    @cached_property
    def squares(self) -> Floats:
        """Each position's sum of squares about its mean."""
        gram = rounded(self.products.pooled())
        return np.maximum(gram.diagonal(0, 1, 2) - gram[:, 0] ** 2 / gram[:, 0, :1], 0)

    def solution(self, used: Flags) -> Solution:
        """Least squares in floats, for a model that starts from it."""
        gram = restricted(self.products.pooled(), used)
        return Solution.of(gram, self.products.centre, self.matrix.measured)

    def ties(self, solution: Solution, used: Flags) -> Floats | None:
        """For `LinearPredictor`, if any coefficient could not be estimated."""
        return solution.ties(used, self.products.centre, self.rows.groups.weight)

    def validation(
        self, penalty: Penalty | None = None, search: Search | None = None
    ) -> tuple[Validation, Floats]:
        """What scores the held-out rows, and each group's line without each part."""
        lines, masks = fitting.training_lines(self.rows, self.products, self.used, penalty, search)
        return self.scorer(masks), lines

    def scorer(self, masks: Flags) -> Validation:
        """`masks` has the positions of each group's fit without each part."""
        products = self.products
        plan = products.plan
        sets = fitting.training_sets(plan.splits[0], plan.parts)
        known = [
            (sets @ cells > 0) | ~masks[:, :, block.positions].any(axis=2, keepdims=True)
            for block, cells in zip(self.matrix.labelled, products.seen, strict=True)
        ]
        gram = rounded(products.gram)[:, :, 0].sum(axis=1)
        means = products.centre[:, -1] + gram[:, -1] / gram[:, 0]
        return Validation(plan, known, means)

    def validate(self, validation: Validation, lines: Floats) -> Floats:
        """The held-out errors, in a pass of their own."""
        both = Lines.of(self.matrix, self.products.centre, np.hstack([lines[:, :1], lines]))
        plan = self.products.plan
        build = partial(validation.alone, both)
        return self.rows.fold(build, plan.columns, batch_rows=plan.batch_rows(self.rows))


@dataclass(frozen=True)
class SubsetSelection:
    """The outcome of choosing terms among candidates."""

    terms: list[Term]
    """Those that any group chose."""
    chosen: dict[tuple[Any, ...], set[Term]]
    """Each group's own, by its labels."""
    table: pl.DataFrame
    exhaustive: bool
    errors: Floats | None
    candidates: CrossProducts

    @classmethod
    def of(cls, summed: CrossProducts, count: int) -> Self:
        matrix = summed.matrix
        groups = summed.rows.groups
        search = fitting.search_of(matrix, count)
        scatters = [
            fitting.scatter_of(gram, matrix.intercept) for gram in rounded(summed.products.pooled())
        ]
        choices = [(search.best(scatter), search.strongest(scatter)) for scatter in scatters]
        terms = [block.term for block in matrix.blocks]
        flat = [c for pair in choices for c in pair]
        varies = np.repeat([scatter[-1, -1] > 0 for scatter in scatters], 2)
        table = {
            "method": ["best", "most correlated"] * len(choices),
            "predictors": [listed((term_name(terms[at]) for at in c.blocks), count) for c in flat],
            "r_squared": np.where(varies, [1 - choice.unexplained for choice in flat], np.nan),
        }
        own = [{terms[at] for at in best.blocks} for best, _ in choices]
        errors = (
            summed.validate(*summed.validation(search=search))
            if summed.products.plan.splits
            else None
        )
        return cls(
            [term for term in terms if any(term in each for each in own)],
            dict(zip(labels_of(summed.rows), own, strict=True)),
            groups.attach(tidy(table), np.arange(len(groups)).repeat(2)),
            search.exhaustive,
            errors,
            summed,
        )

    def refit(self, rows: Rows) -> tuple[CrossProducts, Flags]:
        """The chosen terms on every row that is complete in them, and each group's positions."""
        plan = self.candidates.products.plan
        summed = CrossProducts.of(
            rows, plan.response, self.terms, plan.matrix.intercept, Splitting(), alone=True
        )
        if unchosen := set(labels_of(summed.rows)) - set(self.chosen):
            raise DataError(
                f"No row of the group {quoted(min(unchosen))} is complete in all the candidates. "
                "Name fewer predictors, or leave that group out."
            )
        own = [self.chosen[labels] for labels in labels_of(summed.rows)]
        blocks = [tuple(at for at, term in enumerate(self.terms) if term in each) for each in own]
        return summed, summed.used & fitting.positions_of(summed.matrix, blocks)


def labels_of(rows: Rows) -> list[tuple[Any, ...]]:
    return rows.groups.labels.rows() if rows.by else [()]
