"""A curve's expression, evaluated with its exact derivatives by the chain rule."""

import ast
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from ogive.errors import ColumnError, ExpressionError, OptionError
from ogive.formatting import quoted
from ogive.modelling.formula import Variable, inputs_of
from ogive.summaries.kernel import Floats
from ogive.table.expressions import Expression, parse

Slopes = Callable[..., tuple[Any, ...]]
"""From a function's value and then its arguments, its derivative in each argument."""


_ONE = 1.0  # Multiplying by this very object is skipped.


def _power(value: Any, x: Any, y: Any) -> tuple[Any, Any]:
    return y * x ** (y - 1), np.where(value == 0, 0, value * np.log(np.abs(x)))


def _flat(value: Any, *arguments: Any) -> tuple[float, ...]:
    return (0.0,) * len(arguments)


_SLOPES: dict[str, Slopes] = {
    "add": lambda f, x, y: (_ONE, _ONE),
    "subtract": lambda f, x, y: (_ONE, -1.0),
    "multiply": lambda f, x, y: (y, x),
    "divide": lambda f, x, y: (1 / y, -f / y),
    "mod": lambda f, x, y: (1.0, -np.floor_divide(x, y)),
    "power": _power,
    "hypot": lambda f, x, y: (x / f, y / f),
    "arctan2": lambda f, y, x: (x / (x * x + y * y), -y / (x * x + y * y)),
    "minimum": lambda f, x, y: (x <= y, x > y),
    "maximum": lambda f, x, y: (x >= y, x < y),
    "clip": lambda f, x, low, high: (f == x, x < low, x > high),
    "where": lambda f, test, x, y: (0.0, test != 0, test == 0),
    "negative": lambda f, x: (-1.0,),
    "positive": lambda f, x: (1.0,),
    "abs": lambda f, x: (np.sign(x),),
    "square": lambda f, x: (2 * x,),
    "sqrt": lambda f, x: (0.5 / f,),
    "cbrt": lambda f, x: (1 / (3 * f * f),),
    "exp": lambda f, x: (f,),
    "expm1": lambda f, x: (np.exp(x),),
    "log": lambda f, x: (1 / x,),
    "log1p": lambda f, x: (1 / (1 + x),),
    "log2": lambda f, x: (1 / (x * math.log(2)),),
    "log10": lambda f, x: (1 / (x * math.log(10)),),
    "sin": lambda f, x: (np.cos(x),),
    "cos": lambda f, x: (-np.sin(x),),
    "tan": lambda f, x: (1 + f * f,),
    "arcsin": lambda f, x: (1 / np.sqrt(1 - x * x),),
    "arccos": lambda f, x: (-1 / np.sqrt(1 - x * x),),
    "arctan": lambda f, x: (1 / (1 + x * x),),
    "sinh": lambda f, x: (np.cosh(x),),
    "cosh": lambda f, x: (np.sinh(x),),
    "tanh": lambda f, x: (np.cosh(x) ** -2,),
    "arcsinh": lambda f, x: (1 / np.hypot(x, 1),),
    "arccosh": lambda f, x: (1 / np.sqrt(x * x - 1),),
    "arctanh": lambda f, x: (1 / (1 - x * x),),
    "degrees": lambda f, x: (180 / math.pi,),
    "radians": lambda f, x: (math.pi / 180,),
    **dict.fromkeys(("sign", "floor", "ceil", "trunc", "rint", "floor_divide"), _flat),
    **dict.fromkeys(("less", "less_equal", "greater", "greater_equal"), _flat),
    **dict.fromkeys(("logical_and", "logical_or", "logical_not"), _flat),
}
_OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.Pow: "power",
    ast.Mod: "mod",
    ast.FloorDiv: "floor_divide",
    ast.USub: "negative",
    ast.UAdd: "positive",
    ast.Not: "logical_not",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.And: "logical_and",
    ast.Or: "logical_or",
}

Node = tuple[Any, ...]
"""("parameter", position), ("data", position), ("number", value), or a function and its nodes."""


@dataclass(frozen=True)
class CurveFunction:
    """The parts that hold no parameter are `data`: ordinary expressions of the table's columns."""

    text: str
    parameters: tuple[str, ...]
    tree: Node
    data: tuple[Variable, ...]

    @classmethod
    def of(cls, text: str, parameters: Sequence[str], schema: Mapping[str, pl.DataType]) -> Self:
        syntax = parse(text)
        builder = _Builder(list(parameters), schema)
        used = _names(syntax)
        if idle := [name for name in parameters if name not in used]:
            raise OptionError(f"start names {quoted(idle)}, which the curve {text!r} does not use.")
        try:
            tree = builder.node(syntax)
        except ColumnError as error:
            raise ColumnError(f"{error} If it is a parameter, give it a value in start.") from None
        return cls(text, tuple(parameters), tree, tuple(builder.data))

    @property
    def inputs(self) -> list[str]:
        return inputs_of(self.data)

    def read(self, frame: pl.DataFrame) -> list[Floats]:
        return [variable.values(frame) for variable in self.data]

    @np.errstate(all="ignore")
    def evaluate(self, data: Sequence[Floats], values: Sequence[Any], size: int) -> Floats:
        """A row for the derivative in each parameter, then one for the curve itself.

        Each of the `values` is one number, or a number for each row.
        """
        block = np.empty((len(values) + 1, size))
        for careful in (False, True):
            block[-1], slopes = _evaluate(self.tree, data, values, careful)
            for at, slope in slopes.items():
                block[at] = slope
            if not math.isnan(block[:-1].sum()):
                break
        return block


def _evaluate(
    node: Node, data: Sequence[Floats], values: Sequence[Any], careful: bool
) -> tuple[Any, dict[int, Any]]:
    """If `careful`, 0 times anything is 0: a branch not taken may meet an infinite slope."""
    kind = node[0]
    if kind == "parameter":
        return values[node[1]], {node[1]: _ONE}
    if kind in ("data", "number"):
        return data[node[1]] if kind == "data" else node[1], {}
    parts = [_evaluate(part, data, values, careful) for part in node[1:]]
    arguments = [argument for argument, _ in parts]
    value = getattr(np, kind)(*arguments)
    value = value * 1.0 if value.dtype.kind == "b" else value
    slopes: dict[int, Any] = {}
    for outer, (_, inner) in zip(_SLOPES[kind](value, *arguments), parts, strict=True):
        for at, slope in inner.items():
            chained = slope if outer is _ONE else outer if slope is _ONE else slope * outer
            if careful:
                chained = np.where((slope == 0) | (outer == 0), 0, chained)
            slopes[at] = slopes[at] + chained * 1.0 if at in slopes else chained
    return value, slopes


def _names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    parts = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
    return set().union(*map(_names, parts))


def _is_arithmetic(syntax: ast.expr) -> bool:
    """Whether it takes any numbers, and so cannot be misused."""
    match syntax:
        case ast.Call(ast.Name(name), [_], []) if name not in _OPERATORS.values():
            return name in _SLOPES and getattr(getattr(np, name), "nin", 0) == 1
        case ast.BinOp(op=op):
            return type(op) in _OPERATORS
    return isinstance(syntax, ast.Name) or isinstance(getattr(syntax, "op", None), ast.USub)


class _Builder:
    def __init__(self, parameters: list[str], schema: Mapping[str, pl.DataType]) -> None:
        self.parameters = parameters
        self.schema = schema
        self.data: list[Variable] = []

    def node(self, syntax: ast.expr) -> Node:
        if not _names(syntax).intersection(self.parameters):
            return self.leaf(syntax)
        if not _is_arithmetic(syntax):  # The expression language checks its arguments.
            Expression.of(syntax, {**self.schema, **dict.fromkeys(self.parameters, pl.Float64())})
        match syntax:
            case ast.Name(name):
                return "parameter", self.parameters.index(name)
            case (
                ast.BinOp(left, op, right)
                | ast.Compare(left, [op], [right])
                | ast.BoolOp(op, [left, right])
            ) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)], self.node(left), self.node(right)
            case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)], self.node(operand)
            case ast.Call(ast.Name(name), arguments, []) if name in _SLOPES:
                return name, *map(self.node, arguments)
        raise ExpressionError(f"A parameter cannot be fitted inside {ast.unparse(syntax)!r}.")

    def leaf(self, syntax: ast.expr) -> Node:
        if isinstance(syntax, ast.Constant) and isinstance(syntax.value, int | float):
            return "number", np.float64(syntax.value)
        if isinstance(syntax, ast.Name) and syntax.id in self.schema:
            variable = Variable(syntax.id)
        else:
            expression = Expression.of(syntax, self.schema)
            if not (expression.dtype.is_numeric() or expression.dtype == pl.Boolean):
                raise ExpressionError(f"{ast.unparse(syntax)!r} does not give numbers.")
            if not expression.inputs:
                return "number", np.float64(
                    pl.select(expression.polars.cast(pl.Float64, strict=False)).item()
                )
            variable = Variable(ast.unparse(syntax), False, expression)
        if variable not in self.data:
            self.data.append(variable)
        return "data", self.data.index(variable)
