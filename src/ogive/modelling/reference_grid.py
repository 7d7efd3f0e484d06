"""The values at which a model's means are worked out (Searle, Speed and Milliken, 1980)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive.engine.columns import moments
from ogive.engine.rows import Rows
from ogive.errors import ColumnError
from ogive.formatting import folded, nearest, quoted
from ogive.modelling.design_matrix import DesignMatrix, level_texts
from ogive.modelling.formula import Factor, Variable, inputs_of
from ogive.modelling.linear_predictor import LinearPredictor
from ogive.summaries.kernel import Flags, Floats
from ogive.table.columns import unnamed

FEW_VALUES = 8
_SAMPLED = 2000

Predictor = Variable | str
"""A category, or the name of a column of numbers."""


class InputSummary(NamedTuple):
    """A column of numbers among the rows that were fitted."""

    mean: Floats
    sd: Floats
    values: Floats
    """Its different values in all groups if they are few, and otherwise none."""


def numeric_inputs(model: LinearPredictor, schema: Mapping[str, pl.DataType]) -> list[str]:
    names = inputs_of(each for each in model.matrix.variables if not each.categorical)
    return [
        name
        for name in names
        if schema[name].is_numeric() or schema[name].is_temporal() or schema[name] == pl.Boolean
    ]


def summarise_inputs(rows: Rows, names: Sequence[str]) -> dict[str, InputSummary]:
    if not names:
        return {}
    sample = rows.sample(names, _SAMPLED)
    suspects = [name for name in names if len(np.unique(sample.values(name))) <= FEW_VALUES]
    levels = dict(zip(suspects, rows.levels_of_each([[name] for name in suspects]), strict=True))

    def values(name: str) -> Floats:
        if name not in levels or len(levels[name]) > FEW_VALUES:
            return np.empty(0)
        return Variable(name).values(levels[name].labels)

    return {
        name: InputSummary(summary.mean, summary.sd(counted=rows.counted), values(name))
        for name, summary in zip(names, moments(rows, names), strict=True)
    }


def find_predictor(name: str, matrix: DesignMatrix, numbers: Sequence[str]) -> Predictor:
    """The predictor that a user means by a column's name, or by a term such as C(dose)."""
    known: dict[str, Predictor] = {each: each for each in numbers}
    for factor in (factor for block in matrix.blocks for factor in block.term):
        variable = factor.variable
        if variable.categorical:
            known |= {variable.source: variable, factor.name: variable}
        elif len(variable.inputs) == 1 and variable.inputs[0] in numbers:
            known.setdefault(factor.curve or factor.name, variable.inputs[0])
    for variable in matrix.labels:
        if len(variable.inputs) == 1:
            known.setdefault(variable.inputs[0], variable)
    spellings = {folded(spelling): each for spelling, each in known.items()}
    if found := known.get(name) or spellings.get(folded(name.strip("`"))):
        return found
    choices = list(dict.fromkeys(map(predictor_name, known.values())))
    raise ColumnError(
        f"The model has no predictor '{name}'; it has {quoted(choices, 12) or 'none'}. "
        f"{nearest(name, choices)}".rstrip()
    )


def predictor_name(predictor: Predictor) -> str:
    return predictor if isinstance(predictor, str) else predictor.source


def levels_seen(model: LinearPredictor, variable: Variable, group: int) -> Flags:
    seen = np.zeros(len(model.matrix.labels[variable]), np.bool_)
    for block, cells in zip(model.matrix.labelled, model.seen, strict=True):
        for factor, levels in zip(block.categories, block.levels, strict=True):
            if factor.variable == variable:
                seen[levels[cells[group]]] = True
    return seen


@dataclass(frozen=True)
class ReferenceGrid:
    """As in emmeans, a number is held at its mean, unless it has just two values. Those, and the
    levels of a category, count equally however many rows they have."""

    model: LinearPredictor
    inputs: Mapping[str, InputSummary]
    schema: Mapping[str, pl.DataType]
    group: int

    def row(self, held: Mapping[Predictor, float]) -> Floats:
        """The mean centred columns, with these numbers and codes of levels held."""
        matrix = self.model.matrix
        row = np.ones(matrix.size)
        for block in matrix.blocks:
            row[block.positions] = self._mean_product(block.numbers, held)
            for factor, levels in zip(block.categories, block.levels, strict=False):
                shares = self._shares(factor.variable, held)
                row[block.positions] *= shares[levels[block.cells]]
        return row - self.model.centre[self.group]

    def _shares(self, variable: Variable, held: Mapping[Predictor, float]) -> Floats:
        seen = levels_seen(self.model, variable, self.group)
        if variable in held:
            return (np.arange(len(seen)) == held[variable]) * 1.0
        return seen / seen.sum()

    def _mean_product(self, factors: Sequence[Factor], held: Mapping[Predictor, float]) -> float:
        if not factors:
            return 1.0
        names = inputs_of(factor.variable for factor in factors)
        if unknown := [name for name in names if name not in self.inputs]:
            raise ColumnError(
                f"A term computes numbers from the labels of {quoted(unknown)}, which have no "
                "mean. Derive it as a column, and fit the model again."
            )
        points = np.array(list(product(*(self._values(name, held) for name in names))))
        frame = pl.DataFrame(
            [as_input(name, points[:, at], self.schema[name]) for at, name in enumerate(names)]
        )
        return float(np.prod([f.variable.values(frame) ** f.power for f in factors], axis=0).mean())

    def _values(self, name: str, held: Mapping[Predictor, float]) -> Sequence[float]:
        summary = self.inputs[name]
        if name in held:
            return [held[name]]
        return summary.values.tolist() if len(summary.values) == 2 else [summary.mean[self.group]]

    def labels(self, predictor: Predictor, values: Floats) -> pl.Series:
        """Numbers or codes of levels as a column of a result."""
        if isinstance(predictor, str):
            return as_input(predictor, values, self.schema[predictor])
        labels = unnamed(self.model.matrix.labels[predictor])
        return labels.gather(values.astype(np.int64)).alias(predictor.source)

    def texts(self, predictor: Predictor, values: Floats) -> list[str]:
        variable = Variable(predictor) if isinstance(predictor, str) else predictor
        return level_texts(variable, self.labels(predictor, values))


def as_input(name: str, values: Floats, dtype: pl.DataType) -> pl.Series:
    """Numbers as a column that the model's expressions can read. Dates are in days."""
    if dtype.is_temporal():
        zone = dtype.time_zone if isinstance(dtype, pl.Datetime) else None
        return pl.Series(name, np.round(values * 86_400e6).astype(np.int64)).cast(
            pl.Datetime("us", zone)
        )
    return pl.Series(name, values, pl.Float64).cast(
        pl.Boolean if dtype == pl.Boolean else pl.Float64
    )
