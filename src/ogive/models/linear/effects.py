"""Average marginal effects: what each predictor changes, on the scale of the response."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.levels import Levels, enclosing
from ogive.engine.rows import Rows
from ogive.engine.sizing import batch_rows
from ogive.errors import ColumnError
from ogive.formatting import format_estimate
from ogive.modelling.design_matrix import Encoded
from ogive.modelling.formula import Variable
from ogive.modelling.linear_predictor import LinearPredictor
from ogive.modelling.reference_grid import (
    InputSummary,
    Predictor,
    as_input,
    find_predictor,
    levels_seen,
)
from ogive.plots.forest_chart import forest
from ogive.plots.spec import Chart
from ogive.results.result import Result, result, tidy
from ogive.stats.inference import TStatistic
from ogive.summaries.kernel import Floats
from ogive.summaries.runs import sum_by
from ogive.table.names import Names, as_names

_STEP = 1e-4
_MOST_EXPLAINED = 3
_MOST_DRAWN = 30


class Change(NamedTuple):
    """A level against the baseline, 1 against 0, or with neither a slope."""

    name: str
    wording: str
    predictor: Predictor
    values: tuple[float, float] | None
    spread: float = 1.0


@result
class MarginalEffects(Result):
    """`term estimate se statistic p_value ci_low ci_high`, after any groups."""

    _changes: Mapping[str, str]
    _response: str
    _is_chance: bool

    key_columns = ("term",)

    def sentences(self) -> list[str]:
        if self.table.columns[0] != "term":
            return []
        scale = 100 if self._is_chance else 1
        unit = f"{' percentage points' if self._is_chance else ''} in {self._response}"
        rows = self.table.drop_nulls("estimate").head(_MOST_EXPLAINED).fill_null(np.nan)
        level = self.conventions["level"]
        return [
            f"On average, {self._changes[term]} goes with {'+' if size > 0 else ''}"
            f"{format_estimate(scale * size, scale * low, scale * high, level, unit)}."
            for term, size, low, high in rows["term", "estimate", "ci_low", "ci_high"].rows()
        ]

    def charts(self) -> list[Chart]:
        table = self._written(self.table).drop_nulls("estimate").head(_MOST_DRAWN)
        keys = table.columns[: table.columns.index("term") + 1]
        names = [", ".join(map(str, row[::-1])) for row in table[keys].rows()]
        rows = table["estimate", "ci_low", "ci_high"].with_columns(
            name=pl.Series(names, dtype=pl.String)
        )
        spec = forest(rows, f"change in {self._response}", is_ratio=False)
        return [Chart("Average marginal effects", spec, "Each effect with its interval.", "forest")]


@dataclass(frozen=True)
class EffectSource:
    fit: Result
    response: str
    is_chance: bool
    model: LinearPredictor
    rows: Rows
    inputs: Mapping[str, InputSummary]

    @np.errstate(all="ignore")
    def effects(self, term: Names, by: Names, level: float) -> MarginalEffects:
        model = self.model
        rows = self.rows
        changes = [
            each for predictor in self._predictors(term) for each in self._changes(predictor)
        ]
        keys = list(dict.fromkeys([*rows.by, *rows.table.resolve(by)]))
        cells = rows.grouped(keys).groups
        build = partial(_sum_changes, model, changes, cells)
        size = batch_rows(rows, model.matrix.size, model.matrix.built + 16)
        means = (
            rows.fold(build, [*model.inputs, *keys], batch_rows=size) / cells.weight[:, None, None]
        )
        owners = enclosing(rows.groups, cells)
        found = [model.combine(group, own[:, 1:]) for group, own in zip(owners, means, strict=True)]
        estimable, se, df = np.array(found).transpose(1, 0, 2)
        is_known = np.array([[self._is_known(each, group) for each in changes] for group in owners])
        if model.separated:  # A level's chance has a finite limit, but the delta method no error.
            unbounded = np.array([self._is_unbounded(group, changes) for group in owners])
            se = np.where(unbounded, np.nan, se)
            is_known &= ~unbounded | np.array([each.values is not None for each in changes])
        is_known &= se != 0  # A predictor that enters only by steps has no slope.
        estimates = np.where(np.isfinite(estimable) & is_known, means[..., 0], np.nan).ravel()
        test = TStatistic(
            estimates, np.where(np.isfinite(estimates), se.ravel(), np.nan), df.ravel()
        )
        low, high = test.interval(level)
        columns: dict[str, Any] = {
            "term": pl.Series([each.name for each in changes] * len(cells), dtype=pl.String)
        }
        columns |= {
            "estimate": estimates,
            "se": test.se,
            "statistic": test.statistic,
            "p_value": test.p_value(),
        }
        table = tidy(columns | {"ci_low": low, "ci_high": high})
        return MarginalEffects(
            title=f"Average marginal effects on {self.response}",
            _content=cells.attach(table, np.arange(len(cells)).repeat(len(changes))),
            findings=tuple(
                each
                for each in self.fit.findings
                if each.code in ("not_converged", "perfect_separation")
            ),
            conventions={**rows.conventions, "errors": "delta method", "level": level},
            provenance=self.fit.provenance,
            style=self.fit.style,
            _methods="Average marginal effects were computed over the fitted rows, with standard "
            "errors by the delta method.",
            _changes={each.name: each.wording for each in changes},
            _response=self.response,
            _is_chance=self.is_chance,
        )

    def _positions(self, predictor: Predictor, alone: bool = False) -> list[int]:
        """Those of the terms that it is in, or is `alone` in."""
        return [
            at
            for block in self.model.matrix.blocks
            if not alone or len(block.term) == 1
            if any(predictor in (f.variable, *f.variable.inputs) for f in block.term)
            for at in block.positions
        ]

    def _is_known(self, change: Change, group: int) -> bool:
        # Fixed effects may hold the rest of the effect of a predictor that only interacts.
        if "absorbed" in self.fit.conventions and not self._positions(change.predictor, True):
            return False
        if isinstance(change.predictor, str) or change.values is None:
            return True
        return bool(
            levels_seen(self.model, change.predictor, group)[list(map(int, change.values))].all()
        )

    def _is_unbounded(self, group: int, changes: list[Change]) -> list[bool]:
        names = self.model.matrix.names
        known = self.model.combine(group, np.eye(len(names)))[0]
        unbounded = {name for name, value in zip(names, known, strict=True) if np.isnan(value)}
        return [
            each.name in unbounded
            or (each.values is None and any(np.isnan(known[self._positions(each.predictor)])))
            for each in changes
        ]

    def _predictors(self, term: Names) -> list[Predictor]:
        matrix = self.model.matrix
        numbers = [name for name in self.inputs if name in matrix.inputs]
        if term is not None:
            return [find_predictor(name, matrix, numbers) for name in as_names(term)]
        found = (each for v in matrix.variables for each in ([v] if v.categorical else v.inputs))
        predictors = [
            each for each in dict.fromkeys(found) if isinstance(each, Variable) or each in numbers
        ]
        if not predictors:
            raise ColumnError("The model has no predictor to give an effect for.")
        return predictors

    def _changes(self, predictor: Predictor) -> Iterator[Change]:
        if isinstance(predictor, str):
            summary = self.inputs[predictor]
            if summary.values.tolist() == [0, 1]:
                yield Change(predictor, f"{predictor} at 1 rather than 0", predictor, (0, 1))
            else:
                unit = "day" if self.rows.table.schema[predictor].is_temporal() else "unit"
                spread = np.nanmax(summary.sd, initial=0) or 1.0
                yield Change(predictor, f"one more {unit} of {predictor}", predictor, None, spread)
            return
        factors = (factor for block in self.model.matrix.blocks for factor in block.term)
        name = next(factor.name for factor in factors if factor.variable == predictor)
        baseline, *others = self.model.matrix.texts(predictor)
        for code, text in enumerate(others, 1):
            wording = f"{predictor.source} '{text}' rather than '{baseline}'"
            yield Change(f"{name}[{text}]", wording, predictor, (0, code))


@np.errstate(all="ignore")
def _sum_changes(
    model: LinearPredictor, changes: list[Change], cells: Levels, batch: Batch
) -> Floats:
    """Cell by change: the total effect, and then its gradient in the coefficients."""
    codes = cells.codes(batch.frame)
    weights = np.ones(len(batch)) if batch.weights is None else batch.weights
    lines = model.lines.without_root()
    offset = model.offset.values(batch.frame) if model.offset else 0.0

    def changed(predictor: Predictor, values: Floats | float) -> tuple[Encoded, Floats]:
        if isinstance(predictor, str):
            column = as_input(
                predictor, values + np.zeros(len(batch)), batch.frame.schema[predictor]
            )
            encoded = model.matrix.encode(batch.frame.with_columns(column))
        else:
            encoded = model.matrix.encode(batch.frame, levels={predictor: int(values)})
        return encoded, lines.apply(encoded, batch.codes).values + offset

    def beside_jumps(name: str, x: Floats, step: Floats) -> Floats:
        """Rows at a step, such as that of `age > 25`, are moved to the side that they belong to."""
        if not any(each.expression and name in each.inputs for each in model.matrix.variables):
            return x
        below, above = np.abs(
            np.diff([changed(name, x + side * step)[1] for side in (-1, 0, 1)], axis=0)
        )
        return x + 1.5 * step * (1.0 * (below > 2 * above) - (above > 2 * below))

    def totals(predictor: Predictor, values: Floats | float, shares: Floats) -> Floats:
        encoded, eta = changed(predictor, values)
        mean = model.link.mean(eta)
        slopes = model.link.slope(eta, mean) * shares
        gradient = model.matrix.totals(
            encoded, model.centre, batch.codes, slopes, codes, len(cells)
        )
        return np.column_stack([sum_by(codes, mean * shares, len(cells)), gradient])

    found = []
    for change in changes:
        if change.values:
            before, after = (totals(change.predictor, value, weights) for value in change.values)
        else:  # A central difference, whose step keeps a positive number positive.
            x = batch.values(str(change.predictor))
            step = _STEP * np.clip(np.abs(x), 1e-3 * change.spread, change.spread)
            x = beside_jumps(str(change.predictor), x, step)
            before, after = (
                totals(change.predictor, x + side * step, weights / (2 * step)) for side in (-1, 1)
            )
        found.append(after - before)
    return np.array(found).transpose(1, 0, 2)
