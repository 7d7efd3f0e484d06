"""Model formulas: R's `~ + - : * .`, `I()`, `C()`, `poly()` and `spline()` around expressions."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.engine.batch import Batch, to_floats
from ogive.engine.columns import quantiles
from ogive.engine.group_scan import RowFilter
from ogive.engine.rows import Rows
from ogive.errors import ColumnError, DataError, ExpressionError, LimitError
from ogive.stats.splines import SplineBasis
from ogive.summaries.kernel import Floats
from ogive.summaries.moments import Moments
from ogive.table.expressions import MAX_DEPTH, MAX_LENGTH, Expression, parse
from ogive.table.names import unused
from ogive.table.values.durations import times_of_day

MOST_TERMS = 5000
_HIGHEST_POWER = 50
_MOST_SPLINE_DF = 50
_R_SPELLINGS = {
    **dict.fromkeys(("factor", "ordered"), "C({})"),
    **dict.fromkeys(("ns", "bs", "rcs", "s"), "spline({}, 4)"),
    "relevel": "C({}, 'baseline')",
}
_TOKENS = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|\d[\d.]*[eE][-+]\d+|\w+|\*\*|\S"""
)
_BEFORE_A_SIGN = {"**", "^", "/", "%", "<", ">", "=", "and", "or"}


@dataclass(frozen=True)
class Variable:
    """A column, or an expression of columns, read as numbers or as labels."""

    source: str
    categorical: bool = False
    expression: Expression | None = field(default=None, compare=False)
    baseline: str | None = field(default=None, compare=False)
    truth_labels: tuple[str, str] | None = field(default=None, compare=False)
    basis: SplineBasis | None = None
    """Applied to the column or expression."""
    is_private: bool = field(default=False, compare=False)
    """Whether results number its levels, and do not name them."""

    def __hash__(self) -> int:
        return hash(self.source)

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.expression.inputs if self.expression else (self.source,)

    @property
    def is_column(self) -> bool:
        return self.expression is None and self.basis is None

    def read(self, frame: pl.DataFrame) -> pl.Series:
        if self.expression is None:
            return frame.get_column(self.source)
        expression = self.expression
        if any(frame.schema[name].is_float() for name in expression.integers):
            expression = Expression.of(self.source, frame.schema)  # New rows may have fractions.
        try:
            return frame.select(expression.polars.alias(self.source)).to_series()
        except pl.exceptions.PolarsError as error:
            reason = str(error).splitlines()[0]
            raise ColumnError(f"Cannot compute {self.source!r} from these rows: {reason}") from None

    def values(self, frame: pl.DataFrame) -> Floats:
        values = to_floats(self.read(frame))
        return self.basis(values) if self.basis else values

    def moments(self, batch: Batch) -> Moments:
        return batch.moments(self.values(batch.frame))

    def pack(self) -> dict[str, Any]:
        saved: dict[str, Any] = {"expression" if self.expression else "column": self.source}
        if self.truth_labels:
            saved["truth_labels"] = self.truth_labels
        if self.is_private:
            saved["private"] = True
        if self.basis:
            saved["spline"] = {"knots": self.basis.knots, "index": self.basis.index}
        return saved

    @classmethod
    def unpack(
        cls, saved: Mapping[str, Any], schema: Mapping[str, pl.DataType], categorical: bool = False
    ) -> Self:
        spline = saved.get("spline")
        basis = SplineBasis(tuple(spline["knots"]), spline["index"]) if spline else None
        is_private = bool(saved.get("private"))
        if "column" in saved:
            words = tuple(saved.get("truth_labels", ())) or None
            return cls(
                saved["column"], categorical, truth_labels=words, basis=basis, is_private=is_private
            )
        expression = Expression.of(saved["expression"], schema)
        return cls(saved["expression"], categorical, expression, basis=basis, is_private=is_private)


@dataclass(frozen=True)
class Factor:
    """A variable to a whole power. The power is kept apart so that it can be taken exactly."""

    name: str = field(compare=False)
    variable: Variable
    power: int = 1
    curve: str = field(default="", compare=False)
    """The call of `poly` or `spline` that it is a part of, whose parts are tested together."""


Term = tuple[Factor, ...]
"""A product of factors. The empty one is the intercept."""


def term_name(term: Term) -> str:
    return ":".join(factor.name for factor in term)


def variables_of(terms: Iterable[Term]) -> list[Variable]:
    return list(dict.fromkeys(factor.variable for term in terms for factor in term))


def inputs_of(variables: Iterable[Variable]) -> list[str]:
    return list(dict.fromkeys(name for variable in variables for name in variable.inputs))


def sides(text: str) -> tuple[str, str | None]:
    """What stands before and after `~`, if there is one."""
    if len(text) > MAX_LENGTH:
        raise LimitError(f"A formula may have {MAX_LENGTH:,} characters at most.")
    parts = [part for _, part in split_at(text, "~")]
    if len(parts) > 2 or not all(parts):
        raise ExpressionError(f"Write the model as 'response ~ a + b'; got {text!r}.")
    return parts[0], parts[1] if len(parts) == 2 else None


class FormulaReader:
    """Reads a formula's parts against a table. `everything` gives the columns that `.` means."""

    def __init__(self, rows: Rows, everything: Callable[[], Sequence[str]] = list) -> None:
        self.rows = rows
        self.schema = rows.table.schema
        self.everything = everything
        self.removed: set[frozenset[Factor]] = set()

    def response(self, text: str) -> Factor:
        factor = self._factor(text, powers=False)
        if (expression := factor.variable.expression) is None:
            return Factor(factor.name, Variable(self.rows.number(factor.variable.source)))
        if not (expression.dtype.is_numeric() or expression.dtype == pl.Boolean):
            raise ExpressionError(f"The response {text!r} does not give numbers.")
        return Factor(factor.name, replace(factor.variable, categorical=False))

    def terms(self, parts: Sequence[str]) -> tuple[list[Term], bool]:
        """The terms of each part in the order written, and whether there is an intercept."""
        found = _distinct([(), *(term for part in parts for term in self._sum(part, 0))])
        found = [term for term in found if frozenset(term) not in self.removed]
        return [term for term in found if term], () in found

    def _sum(self, text: str, depth: int) -> list[Term]:
        if text in self.schema:
            return [(self._factor(text),)]
        if depth > MAX_DEPTH // 2:
            raise LimitError(f"A formula may nest {MAX_DEPTH // 2} levels deep at most.")
        terms: list[Term] = []
        for at, (sign, part) in enumerate(parts := split_at(text, "+-")):
            if not part and at == 0 and len(parts) > 1:
                continue
            found = [()] if part == "0" else self._product(part, "*", depth)
            if (sign == "-") == (part == "0"):
                terms += found
            elif depth == 0:
                self.removed |= set(map(frozenset, found))
            elif found == [()]:
                raise ExpressionError(f"Put arithmetic such as ({text}) inside I().")
            else:
                terms = [term for term in terms if set(term) not in list(map(set, found))]
        return terms

    def _product(self, text: str, operator: str, depth: int) -> list[Term]:
        if text.isidentifier():
            return [(self._factor(text),)]
        terms: list[Term] = []
        for at, (_, part) in enumerate(split_at(text, operator)):
            new = self._product(part, ":", depth) if operator == "*" else self._atom(part, depth)
            if len(terms) * len(new) > MOST_TERMS:
                raise LimitError(f"A model may have {MOST_TERMS:,} terms at most.")
            crossed = [tuple(dict.fromkeys(old + term)) for term in new for old in terms]
            terms = _distinct([*terms, *new, *crossed] if operator == "*" or not at else crossed)
        return terms

    def _atom(self, text: str, depth: int) -> list[Term]:
        if not text:
            raise ExpressionError("The formula has an operator with no term beside it.")
        if text == "1":
            return [()]
        if text == ".":
            return [(self._factor(name),) for name in self.everything()]
        if text not in self.schema and (crossed := self._crossed(text, depth)) is not None:
            return crossed
        match as_call(text.removeprefix("as.")) if text not in self.schema else None:
            case "", [inner]:
                return self._sum(inner, depth + 1)
            case "poly", [inner, degree] if degree.isdigit() and 0 < int(degree) <= _HIGHEST_POWER:
                base = self._number(inner)
                name = base.name if as_call(inner) or not base.variable.expression else f"({inner})"
                powers = range(2, int(degree) + 1)
                parts = [base, *(Factor(f"{name}^{k}", base.variable, k) for k in powers)]
                return [(replace(part, curve=text),) for part in parts]
            case "spline", [inner, df] if size := _spline_df(df):
                return self._spline(text, self._number(inner).variable, size)
            case "spline", _:
                raise ExpressionError(
                    f"Write spline(x, df), with df from 1 to {_MOST_SPLINE_DF}; got {text!r}."
                )
            case "cluster", [inner]:
                raise ExpressionError(
                    f"Leave {text} out of the formula, and name {inner} in cluster."
                )
            case "strata" | "offset", _:
                raise ExpressionError(
                    f"{text} can only be added to the formula of regress, by itself."
                )
            case name, [inner, *_] if name in _R_SPELLINGS:
                raise ExpressionError(f"For {text}, write {_R_SPELLINGS[name].format(inner)}.")
            case "poly", _:
                raise ExpressionError(
                    f"Write poly(x, k), with k from 1 to {_HIGHEST_POWER}; got {text!r}."
                )
            case "C", [inner, *more] if len(more) <= 1:
                base = self._factor(inner, powers=False)
                baseline = re.sub(r"^baseline\s*=\s*", "", more[0]) if more else None
                if baseline and baseline[0] == baseline[-1] in "'\"":
                    baseline = baseline[1:-1]
                variable = replace(base.variable, categorical=True, baseline=baseline)
                return [(Factor(f"C({base.name})", variable),)]
        return [(self._factor(text),)]

    def _crossed(self, text: str, depth: int) -> list[Term] | None:
        """R's `(a + b)^2`: the terms and their interactions. None for a power, as `(x - 1)^2`."""
        found = re.fullmatch(r"(\(.*\)|\.)\s*(?:\^|\*\*)\s*(\d+)", text, re.DOTALL)
        if not found or not (found[1] == "." or as_call(found[1])):
            return None
        inner = found[1][1:-1].strip() or "."
        parts = split_at(inner, "+-*:")
        has_constant = any(
            re.fullmatch(r"[\d.]*(?:[eE][-+]?\d+)?", part) for _, part in parts if part != "."
        )
        if inner != "." and sum(not part[:1].isdigit() and bool(part) for _, part in parts) < 2:
            return None
        if has_constant or (inner != "." and not any(sign == "+" for sign, _ in parts)):
            raise ExpressionError(
                f"In a formula, {text} could mean interactions or a power. For the power, write "
                f"I({text})."
            )
        single = terms = self._sum(inner, depth + 1)
        for _ in range(min(int(found[2]), len(single)) - 1):
            if len(terms) * len(single) > 20 * MOST_TERMS:
                raise LimitError(f"A model may have {MOST_TERMS:,} terms at most.")
            crossed = (tuple(dict.fromkeys(old + new)) for old in terms for new in single)
            terms = _distinct([*terms, *crossed])
        return terms

    def _spline(self, text: str, variable: Variable, df: int) -> list[Term]:
        """As in R, the knots are at quantiles of all the variable's values, and ignore weights."""
        table = self.rows.table
        name = variable.source
        if variable.expression:
            name = unused(name, table.columns)
            table = table.with_column(name, variable.expression)
        selection = self.rows.selection if self.rows.counted else RowFilter()
        values = Rows(table, selection=selection).complete([name])
        knots = quantiles(values, [name], np.linspace(0, 1, df + 1).tolist())[0].ravel()
        if not (np.diff(knots) > 0).all():
            raise DataError(
                f"'{variable.source}' has too few different values for {text}. Lower df."
            )
        bases = (SplineBasis(tuple(knots.tolist()), index) for index in range(df))
        return [
            (Factor(f"{text}[{basis.index + 1}]", replace(variable, basis=basis), curve=text),)
            for basis in bases
        ]

    def variable(self, text: str) -> Variable:
        """A column or an expression, which is categorical unless it holds numbers or dates."""
        return self._factor(text.strip(), powers=False).variable

    def _number(self, text: str) -> Factor:
        factor = self._factor(text, powers=False)
        if factor.variable.categorical:
            raise ColumnError(f"'{factor.name}' holds labels, which cannot follow a curve.")
        return factor

    def _factor(self, text: str, powers: bool = True) -> Factor:
        if (column := self._column(text)) is not None:
            dtype = self.schema[column]
            if dtype == pl.Time:
                raise times_of_day(column)
            if dtype.is_nested() or dtype in (pl.Object, pl.Duration, pl.Binary):
                raise ColumnError(f"'{column}' holds neither numbers, dates nor labels.")
            declared = self.rows.table.declared_kinds.get(column) == "category"
            name = "`intercept`" if column == "intercept" else column  # Apart from the model's own.
            words = self.rows.table.truth_labels.get(column)
            return Factor(
                name, Variable(column, declared or not _measures(dtype), truth_labels=words)
            )
        match as_call(text):
            case "I", [inner]:
                return replace(self._factor(inner, powers), name=text)
        expression = Expression.of(text, self.schema)
        if not expression.inputs:
            raise ExpressionError(f"The term {text!r} names no column. Put arithmetic inside I().")
        match parse(text):
            case ast.BinOp(ast.Name(name), ast.Pow(), ast.Constant(int() as power)) if (
                powers and 1 < power <= _HIGHEST_POWER
            ):
                return Factor(text, Variable(self.rows.table.column(name)), power)
        return Factor(text, Variable(text, not _measures(expression.dtype), expression))

    def _column(self, text: str) -> str | None:
        """The column that the text names, or None if it is an expression."""
        if text in self.schema:
            return text
        if re.fullmatch("`[^`]*`", text):
            return self.rows.table.column(text[1:-1])
        spelt = any(text.casefold() == c.casefold() for c in self.schema)
        if spelt or re.fullmatch(r"[^\W\d][\w.]*", text):
            return self.rows.table.column(text)
        return None


def _spline_df(text: str) -> int | None:
    found = re.fullmatch(r"(?:df\s*=\s*)?(\d+)", text)
    return int(found[1]) if found and int(found[1]) <= _MOST_SPLINE_DF else None


def _measures(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Null)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    firsts: dict[frozenset[Factor], Term] = {}
    for term in terms:
        firsts.setdefault(frozenset(term), term)
    return list(firsts.values())


def split_at(text: str, operators: str) -> list[tuple[str, str]]:
    """The stretches between these operators, outside brackets, each with the one before it."""
    parts = []
    depth = 0
    start = 0
    operator = ""
    previous = ""
    for token in _TOKENS.finditer(text):
        word = token[0]
        depth += (word in "([") - (word in ")]")
        sign = word in "+-" and previous in _BEFORE_A_SIGN
        if depth == 0 and len(word) == 1 and word in operators and not sign:
            parts.append((operator, text[start : token.start()].strip()))
            start = token.end()
            operator = word
        previous = word
    return [*parts, (operator, text[start:].strip())]


def as_call(text: str) -> tuple[str, list[str]] | None:
    """The name and arguments, if the whole text is one call or one pair of brackets."""
    if not (found := re.fullmatch(r"(\w*)\s*\((.*)\)", text, re.DOTALL)):
        return None
    steps = [(word == "(") - (word == ")") for word in _TOKENS.findall(found[2])]
    if np.cumsum(steps).min(initial=0) < 0:
        return None
    return found[1], [part for _, part in split_at(found[2], ",")]


def transform_of(text: str) -> tuple[str, str]:
    """('log', 'price') for 'log(price)'. The function is '' unless it is of one column alone."""
    found = re.fullmatch(r"(\w+)\(\s*(?:`([^`]*)`|(\w+))\s*\)", text)
    return (found[1], found[2] or found[3]) if found else ("", text)
