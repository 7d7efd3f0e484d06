"""What a call of `regress` says about the model, read against the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch
from ogive.engine.rows import Rows
from ogive.errors import ColumnError, DataError, ExpressionError, OptionError
from ogive.findings import Finding
from ogive.formatting import pluralize, quoted
from ogive.modelling.design_matrix import find_labels, level_texts
from ogive.modelling.event_labels import code_of, usual_event
from ogive.modelling.events import SurvivalOutcome, read_outcome
from ogive.modelling.formula import (
    Factor,
    FormulaReader,
    Term,
    Variable,
    as_call,
    inputs_of,
    sides,
    variables_of,
)
from ogive.modelling.special_terms import RandomTerm, SpecialTerms, crossed_columns
from ogive.modelling.usable import FITTED_ON, candidates
from ogive.results.privacy import private_columns, private_labels
from ogive.table.columns import col
from ogive.table.expressions import Expression
from ogive.table.names import Names, as_names

# The share of rows that automatic predictors must leave complete, to be compared with each other.
_COMPARED_ON = 0.8


@dataclass(frozen=True)
class Specification:
    response: Factor
    terms: list[Term]
    intercept: bool
    event: str | None
    """What a binomial or Cox model gives the chance of."""
    outcome: SurvivalOutcome | None
    offset: Variable | None
    random: list[RandomTerm]
    strata: list[str]
    absorb: list[tuple[str, ...]]
    findings: list[Finding]
    """What the automatic choice of predictors left out."""

    @classmethod
    def of(
        cls,
        rows: Rows,
        model: str,
        predictors: Names,
        *,
        family: str,
        success: Any,
        offset: str | None,
        absorb: Names,
        reserved: Sequence[str],
        best: int | None,
    ) -> Self:
        left, right = (model, None) if model in rows.table.schema else sides(model)
        if right is not None and predictors is not None:
            raise OptionError("Give the predictors in the formula or as a list, not both.")
        reader = FormulaReader(rows)
        response, event, outcome = _response(reader, left, family, success)
        special = SpecialTerms.of(right or ".", reader)
        shift = _offset(reader, [*special.offsets, *filter(None, [offset])])
        factors = list(
            dict.fromkeys(crossed_columns(name, rows.table) for name in as_names(absorb))
        )
        spec = cls(
            response, [], True, event, outcome, shift, special.random, special.strata, factors, []
        )
        taken = [*reserved, *inputs_of(spec.variables)]

        def everything() -> list[str]:
            share = _COMPARED_ON if best else FITTED_ON
            names, skipped = candidates(rows, response.variable, taken, share, best or 1)
            spec.findings.extend(each for each in skipped if each not in spec.findings)
            if not names:
                raise DataError(f"No column is left that could predict '{response.name}'.")
            return names

        parts = [special.rest] if predictors is None else as_names(predictors)
        terms, intercept = FormulaReader(rows, everything).terms(parts)
        _check_terms(response, terms, intercept, best)
        return replace(spec, terms=_marked_private(rows, terms), intercept=intercept)

    @property
    def private(self) -> list[str]:
        """The categories whose levels are numbered."""
        return [each.source for each in variables_of(self.terms) if each.is_private]

    @property
    def groupings(self) -> list[str]:
        """The columns whose labels tell units or strata apart."""
        sets = [*self.absorb, *(term.grouping for term in self.random), self.strata]
        return list(dict.fromkeys(name for names in sets for name in names))

    @property
    def variables(self) -> list[Variable]:
        """All that a row needs."""
        return [
            self.response.variable,
            *variables_of([*self.terms, *(term.slopes for term in self.random)]),
            *([self.outcome.event] if self.outcome else []),
            *filter(None, [self.offset]),
            *(Variable(name, True) for name in self.groupings),
        ]


def _marked_private(rows: Rows, terms: Sequence[Term]) -> list[Term]:
    def marked(factor: Factor) -> Factor:
        variable = factor.variable
        is_condition = variable.expression and variable.expression.dtype == pl.Boolean
        if variable.categorical and not is_condition and private_labels(rows, variable.inputs):
            return replace(factor, variable=replace(variable, is_private=True))
        return factor

    return [tuple(map(marked, term)) for term in terms]


def _check_terms(response: Factor, terms: list[Term], intercept: bool, best: int | None) -> None:
    if any(
        len(term) == 1
        and term[0].variable.source == response.variable.source
        and term[0].power == 1
        for term in terms
    ):
        raise OptionError(f"'{response.name}' is the response, and cannot also be a predictor.")
    if not terms and not intercept:
        raise OptionError("The model has neither terms nor an intercept.")
    if best and best > len(terms):
        raise OptionError(
            f"best is {best}, and the model has only {pluralize(len(terms), 'candidate')}."
        )


def _offset(reader: FormulaReader, texts: list[str]) -> Variable | None:
    if len(texts) > 1:
        raise OptionError(f"Give one offset, such as {' + '.join(texts)}.")
    return reader.response(texts[0]).variable if texts else None


def _response(
    reader: FormulaReader, text: str, family: str, success: Any
) -> tuple[Factor, str | None, SurvivalOutcome | None]:
    if success is not None and family != "binomial":
        raise OptionError('success names the event of a binomial model. Add family="binomial".')
    match as_call(text) if text not in reader.schema else None:
        case "Surv", [time, event]:
            outcome = read_outcome(reader.rows, time, event)
            return Factor(f"Surv({time}, {event})", outcome.time), event, outcome
        case "Surv", _:
            raise ExpressionError(
                f"Write Surv(time, event), with one row for each subject; got {text!r}."
            )
        case "cbind", [events, others]:
            raise ExpressionError(
                f"For {text}, derive trials as {events} + {others}, write the response as "
                f"{events} / trials, and name trials in counts."
            )
    if family == "binomial":
        return *_binomial_response(reader, text, success), None
    variable = reader.variable(text)
    if family == "gaussian" and variable.is_column and variable.categorical:
        _refuse_two_labels(reader.rows, variable)
    return reader.response(text), None, None


def _refuse_two_labels(rows: Rows, variable: Variable) -> None:
    name = variable.source
    is_text = rows.table.schema[name] in (pl.String, pl.Categorical, pl.Enum)
    if (
        is_text
        and rows.table.kind(name) == "category"
        and len(labels := _labels(rows, variable)) == 2
    ):
        raise ColumnError(
            f"'{name}' holds text ({quoted(labels)}), and least squares needs numbers. For the "
            'chance of one of the two, use family="binomial".'
        )


def _labels(rows: Rows, variable: Variable) -> pl.Series:
    category = replace(variable, categorical=True)
    return find_labels(rows, [(Factor("", category),)])[category].drop_nulls()


def _binomial_response(reader: FormulaReader, text: str, success: Any) -> tuple[Factor, str]:
    """The response as numbers from 0 to 1, and the event."""
    rows = reader.rows
    variable = reader.variable(text)
    name = variable.source
    expression = variable.expression
    dtype = expression.dtype if expression else reader.schema[name]
    is_number = dtype.is_numeric() or dtype == pl.Boolean
    if (
        success is None
        and is_number
        and not rows.fold(partial(_beyond_shares, variable), variable.inputs)
    ):
        words = variable.truth_labels or (("0", "1") if dtype.is_numeric() else ("false", "true"))
        event = name if expression else f"{name} = {words[1]}"
        return Factor(name, Variable(name, False, expression)), event
    if not expression and private_columns(rows.table, variable.inputs):
        raise ColumnError(f"'{name}' holds identifiers or free text, and not a yes/no outcome.")
    labels = _labels(rows, variable)
    texts = level_texts(variable, labels)
    if success is None and is_number and rows.size == len(labels):
        trials = rows.selection.weight or "trials"
        raise ColumnError(
            f"'{name}' holds numbers other than 0 and 1. If they count events, write the response "
            f"as {name} / {trials}, and name {trials} in counts. If they are labels, name the "
            "event in success."
        )
    is_private = bool(private_columns(rows.table, variable.inputs)) and dtype != pl.Boolean
    if is_private and success is None:
        raise ColumnError(f"'{name}' is made from identifiers or free text. Write a condition.")
    chosen = _event_code(name, labels.to_list(), texts, success, is_private)
    values = expression.polars if expression else col(name)
    values = values.fill_nan(None) if dtype.is_float() else values
    is_event = Expression(values == labels[chosen], pl.Boolean(), variable.inputs)
    return Factor(name, Variable(name, False, is_event)), f"{name} = {texts[chosen]}"


def _beyond_shares(variable: Variable, batch: Batch) -> int:
    values = variable.values(batch.frame)
    return int(np.count_nonzero((values < 0) | (values > 1)))


def _event_code(
    name: str, labels: list[Any], texts: list[str], success: Any, is_private: bool
) -> int:
    if success is None:
        if len(texts) != 2:
            raise ColumnError(
                f"'{name}' has {pluralize(len(texts), 'different value')} "
                f"({quoted(texts) or 'all missing'}), and a binomial model needs two. Name the "
                "event in success, or write a condition as the response."
            )
        return labels.index(usual_event(labels))
    if (code := code_of(success, labels, texts)) is None:
        hint = "" if is_private else f"; it has {quoted(texts)}"
        raise OptionError(f"'{name}' has no value '{success}' to take for success{hint}.")
    return code
