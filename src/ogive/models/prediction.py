"""Applies any fitted model to new rows, and says where its predictions cannot be trusted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch, to_floats
from ogive.engine.label_matching import label_codes
from ogive.engine.levels import ValueCounts
from ogive.engine.rows import Rows
from ogive.engine.sizing import batch_rows
from ogive.errors import ColumnError
from ogive.findings import Finding
from ogive.formatting import folded, format_number, listed, pluralize, quoted
from ogive.modelling.linear_predictor import UNTIED, name_levels, no_causes
from ogive.modelling.usable import count_gaps
from ogive.results.packing import floats, pack, type_name, type_named, unpack
from ogive.results.result import Result, result
from ogive.summaries.kernel import Codes, Floats, Integers
from ogive.table.columns import frame_from_columns, pick, unnamed
from ogive.table.names import Names, unused
from ogive.table.notation import Notation, other_unit
from ogive.table.reading import Data, as_table, read
from ogive.table.table import Table
from ogive.table.values.labels import MARKS

Predictor = Callable[[pl.DataFrame, Codes], pl.DataFrame]
"""From the model's inputs and each row's group, the columns of a prediction.

The first is null where there is no prediction. A last text column `unseen` may name a level that
is the cause, or be `UNTIED`. It must be picklable, as for `Rows.map`.
"""


@result
class Prediction(Result):
    """A row for each new row, in order. It is null where the model cannot answer."""

    key_columns = ()


@dataclass(frozen=True)
class Scope:
    """What a model was fitted on: its inputs, its groups and each group's range of the numbers."""

    inputs: Mapping[str, pl.DataType]
    groups: pl.DataFrame
    """The labels, with no columns if the model has no groups."""
    ranges: Mapping[str, Floats]
    """For some inputs, a row per group of the lowest and highest value."""
    notations: Mapping[str, Notation]

    @classmethod
    def of(
        cls, table: Table, inputs: Sequence[str], groups: pl.DataFrame, ranges: Mapping[str, Floats]
    ) -> Self:
        schema = {name: table.schema[name] for name in inputs}
        return cls(schema, groups, ranges, table.notations_of(inputs))

    def with_inputs(self, schema: Mapping[str, pl.DataType], names: Sequence[str]) -> Self:
        return replace(self, inputs={**self.inputs, **{name: schema[name] for name in names}})

    def pack(self) -> dict[str, Any]:
        inputs = [
            {"name": name, "type": type_name(dtype), "range": self.ranges.get(name)}
            for name, dtype in self.inputs.items()
        ]
        return {"inputs": inputs, "groups": pack(self.groups), "notations": self.notations}

    @classmethod
    def unpack(cls, saved: Mapping[str, Any]) -> Self:
        groups = unpack(saved["groups"])
        inputs = saved["inputs"]
        shape = max(groups.height, 1), 2
        return cls(
            {each["name"]: type_named(each["type"]) for each in inputs},
            groups,
            {each["name"]: floats(each["range"], *shape) for each in inputs if each["range"]},
            saved.get("notations", {}),
        )


def predict_rows(
    data: Data,
    scope: Scope,
    predictor: Predictor,
    model: Result,
    *,
    conventions: Mapping[str, Any] | None = None,
    keep: Names = None,
    built: int = 16,
    levels: Sequence[pl.Series] = (),
) -> Prediction:
    """Predict every row of `data`. The columns named in `keep` are copied in front.

    `built` is about how many columns the predictor makes on the way. `levels` has the labels
    that the model knows in each of its categories.
    """
    units = model.conventions.get("units", {})
    table, doubts = _as_fitted(as_table(data), scope, levels, units)
    rows = Rows.of(replace(table.in_units(units), design=None))
    sources = _find_inputs(rows, scope)
    kept = rows.table.resolve(keep)
    compute = partial(_predict_batch, scope, predictor, sources, kept)
    marked = rows.map(compute, [*sources.values(), *kept], batch_rows=batch_rows(rows, 4, built))
    *shown, cause, outside = marked.columns
    cautions = _findings(marked, cause, outside, scope, partial(_gapped, rows, sources))
    return Prediction(
        title=f"Predictions for {rows.table.name}, {pluralize(rows.size, 'row')}",
        _content=Rows.of(marked).map(_frame, shown),
        findings=(*rows.findings, *doubts, *cautions),
        conventions={"model": model.title, **(conventions or {})},
        provenance=replace(rows.table.provenance, paths=(*rows.table.paths, *model.sources)),
    )


def _as_fitted(
    table: Table, scope: Scope, levels: Sequence[pl.Series], units: Mapping[str, str]
) -> tuple[Table, list[Finding]]:
    """New rows read as the model's were, though alone NA, 250.10 or 02/03/2024 might differ."""
    own = {folded(name): name for name in table.columns}
    notations = {own[folded(n)]: each for n, each in scope.notations.items() if folded(n) in own}
    options: dict[str, Any] = {}
    if labels := _doubtful_labels(table, [*levels, *scope.groups]):
        options["labels"] = labels
    for name in notations.keys() & table.unsettled.keys():
        options |= {k: v for k, v in notations[name].items() if k in ("decimal", "day_first")}
    table = table.read_again(**options) if options else table
    missing = {name: each["missing"] for name, each in notations.items() if "missing" in each}
    clocks = [name for name in units if table.schema.get(name) == pl.Time]
    table = read(table, missing=missing or None, kinds=dict.fromkeys(clocks, "continuous"))
    given = table.notations
    doubts = (other_unit(name, each, given.get(name, {})) for name, each in notations.items())
    return table, list(chain.from_iterable(doubts))


def _doubtful_labels(table: Table, levels: Sequence[pl.Series]) -> dict[str, frozenset[str]]:
    dtypes = {folded(name): dtype for name, dtype in table.schema.items()}
    texts = (each for each in levels if each.dtype in (pl.String, pl.Categorical, pl.Enum))
    known = {each.name: frozenset(each.drop_nulls().cast(pl.String)) for each in texts}
    return {
        name: labels
        for name, labels in known.items()
        if folded(name) in dtypes and (dtypes[folded(name)] != pl.String or labels & MARKS)
    }


def _find_inputs(rows: Rows, scope: Scope) -> dict[str, str]:
    """The new table's own spelling of each column that the model needs."""
    sources = {}
    for name in [*scope.inputs, *scope.groups.columns]:
        try:
            sources[name] = rows.table.column(name)
        except ColumnError as error:
            raise ColumnError(f"The model needs '{name}' in the new rows. {error}") from None
        if name in scope.ranges and not scope.inputs[name].is_temporal():
            _check_numbers(rows, sources[name])
        elif name in scope.ranges and not rows.table.schema[sources[name]].is_temporal():
            _check_empty(rows, sources[name])
    return sources


def _is_empty(rows: Rows, column: str) -> bool:
    """A column with no values may have been read as any type."""
    return not rows.complete([column]).size


def _check_numbers(rows: Rows, column: str) -> None:
    if not rows.table.schema[column].is_numeric() and not _is_empty(rows, column):
        rows.number(column)


def _check_empty(rows: Rows, column: str) -> None:
    if not _is_empty(rows, column):
        raise ColumnError(
            f"'{column}' held dates when the model was fitted, and here does not. Give dates, "
            "such as datetime.date(2024, 1, 31), or 2024-01-31 in a file."
        )


def _frame(batch: Batch) -> pl.DataFrame:
    return batch.frame


def _predict_batch(
    scope: Scope, predictor: Predictor, sources: dict[str, str], kept: list[str], batch: Batch
) -> pl.DataFrame:
    """The prediction, then why there is none ("" for a gap), then any input out of range."""
    inputs = []
    for name, source in sources.items():
        column = batch.frame.get_column(source).alias(name)
        if name in scope.inputs and column.null_count() == len(column):
            column = column.cast(scope.inputs[name], strict=False)
        elif scope.inputs.get(name) == pl.String and column.dtype.is_integer():
            column = column.cast(pl.String)
        inputs.append(column)
    frame = frame_from_columns(inputs, len(batch))
    grouped = scope.groups.width > 0
    groups = label_codes(scope.groups, frame) if grouped else np.zeros(len(batch), np.int32)
    found = list(map(_without_nan, predictor(frame, np.maximum(groups, 0)).get_columns()))
    cause = found.pop() if found[-1].name == "unseen" else no_causes(len(batch))
    if (strange := np.flatnonzero(groups < 0)).size:
        found = [column.scatter(strange, None) for column in found]
        cause = cause.scatter(strange, name_levels(pick(frame, scope.groups.columns)[strange]))
    outside = _first_outside(scope, frame, groups)
    names = [column.name for column in found]
    if found[0].has_nulls():
        unanswered = found[0].is_null()
        cause = cause.fill_null("").set(~unanswered, None)
        outside[unanswered.to_numpy()] = -1
    columns = [*(batch.frame.get_column(name).alias(unused(name, names)) for name in kept), *found]
    names = [column.name for column in columns]
    marks = cause.alias(unused("cause", names)), pl.Series(unused("outside", names), outside)
    return frame_from_columns([*columns, *marks])


def _without_nan(column: pl.Series) -> pl.Series:
    if column.dtype.is_float() and np.isnan(float(column.sum())):
        return unnamed(column).fill_nan(None).alias(column.name)
    return column


def _first_outside(scope: Scope, frame: pl.DataFrame, groups: Codes) -> Codes:
    outside = np.full(frame.height, -1, np.int32)
    for at, (name, limits) in reversed(list(enumerate(scope.ranges.items()))):
        values = to_floats(frame.get_column(name))
        low, high = limits[0] if len(limits) == 1 else limits[groups].T
        outside[(values < low) | (values > high)] = at
    return outside


def _gapped(rows: Rows, sources: dict[str, str]) -> list[str]:
    names = list(sources.values())
    return list(compress(names, count_gaps(rows, names)[0])) if names else []


def _findings(
    marked: Table, cause: str, outside: str, scope: Scope, gapped: Callable[[], list[str]]
) -> list[Finding]:
    tally, beyond = Rows.of(marked).fold(partial(_tally, len(scope.ranges)), [cause, outside])
    levels = tally.levels()
    findings = []
    causes = dict(zip(levels.labels.to_series().to_list(), levels.rows.tolist(), strict=True))
    if gaps := causes.pop("", 0):
        message = (
            f"There is no prediction for {pluralize(gaps, 'row')} where an input is missing or the "
            "model is undefined. Such rows keep their place, with nulls."
        )
        if names := gapped():
            message += f" There are gaps in {quoted(names)}."
        findings.append(Finding("missing_inputs", "note", message, tuple(names)))
    if untied := causes.pop(UNTIED, 0):
        message = (
            f"There is no prediction for {pluralize(untied, 'row')} whose inputs part terms that "
            "were collinear in the fitted rows, which cannot show their separate effects. Fit "
            "again without the terms that were left null."
        )
        findings.append(Finding("collinear", "warning", message))
    if causes:
        message = (
            f"There is no prediction for {pluralize(sum(causes.values()), 'row')} "
            f"with a label that the model was not fitted on: {listed(causes)}."
        )
        findings.append(Finding("unseen_level", "warning", message))
    if beyond.any():
        findings.append(_extrapolation(beyond.sum(), list(compress(scope.ranges, beyond)), scope))
    return findings


def _tally(n_ranges: int, batch: Batch) -> tuple[ValueCounts, Integers]:
    """The causes, and for each input the rows that it puts out of range."""
    causes, outside = batch.frame.get_columns()
    causes = unnamed(causes).drop_nulls() if causes.null_count() < len(causes) else causes[:0]
    places = outside.to_numpy()
    return ValueCounts.of(causes.alias("cause").to_frame()), np.bincount(
        places[places >= 0], None, n_ranges
    )


def _extrapolation(count: int, names: Sequence[str], scope: Scope) -> Finding:
    def described(name: str) -> str:
        if scope.groups.width or scope.inputs[name].is_temporal():
            return quoted([name])
        low, high = scope.ranges[name][0]
        return f"'{name}' ({format_number(low)} to {format_number(high)})"

    message = (
        f"{pluralize(count, 'row')} {'lies' if count == 1 else 'lie'} outside the range that the "
        f"model was fitted on, in {listed(map(described, names))}. Nothing shows that it holds "
        "there."
    )
    return Finding("extrapolation", "warning", message, tuple(names))
