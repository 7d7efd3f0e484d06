"""The expression language: Python's arithmetic, parsed with `ast` and never evaluated by Python."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import polars as pl

from ogive.errors import ExpressionError, LimitError
from ogive.formatting import listed, nearest, quoted
from ogive.table.columns import SCORING, col, common_type, is_text
from ogive.table.names import match_column
from ogive.table.periods import from_parts, period_starts
from ogive.table.recoding import cut, recode

MAX_DEPTH = 200
MAX_LENGTH = 100_000

_TOKENS = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`([^`]*)`|(\^)|([^\W\d]\w*)|\d[\w.]*"""
)
_KEYWORDS = ("and", "or", "not", "in", "is", "True", "False", "None")
_CONSTANTS: dict[str, Any] = {"pi": math.pi, "inf": math.inf, "true": True, "false": False}

ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
MICROSECONDS = {
    "days": 86_400e6,
    "hours": 3600e6,
    "minutes": 60e6,
    "seconds": 1e6,
    "milliseconds": 1e3,
}
_DATE_PARTS = ("year", "quarter", "month", "week", "day", "weekday")
_PERIODS = {
    "year": "1y",
    "quarter": "1q",
    "month": "1mo",
    "week": "1w",
    "day": "1d",
    "hour": "1h",
    "minute": "1m",
}
_OTHER_FUNCTIONS = (
    *("isnan", "where", "round", "rint", "floor_date", "cut", "recode", "coalesce", "lag"),
    *("row_mean", "row_sum", "date", "hour", *_DATE_PARTS, *MICROSECONDS),
)
_SAME_NAME_IN_POLARS = (
    *("abs", "sqrt", "cbrt", "exp", "log", "log10", "log1p", "sign", "floor", "ceil"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "degrees", "radians"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
)


def in_unit(duration: pl.Expr, unit: str) -> pl.Expr:
    return duration.dt.total_microseconds(fractional=True) / MICROSECONDS[unit]


def _expm1(x: pl.Expr) -> pl.Expr:
    return pl.when(x.abs() < 1).then(2 * (x / 2).exp() * (x / 2).sinh()).otherwise(x.exp() - 1)


def _either(test: pl.Expr, yes: pl.Expr, no: pl.Expr) -> pl.Expr:
    return pl.when(test).then(yes).when(~test).then(no)


_FUNCTIONS: dict[str, tuple[int, Callable[..., pl.Expr]]] = {
    **{name: (1, operator.methodcaller(name)) for name in _SAME_NAME_IN_POLARS},
    "log2": (1, lambda x: x.log(2)),
    "expm1": (1, _expm1),
    "square": (1, lambda x: x * x),
    "trunc": (1, lambda x: x.sign() * x.abs().floor()),
    "power": (2, operator.pow),
    "hypot": (2, lambda x, y: (x * x + y * y).sqrt()),
    "arctan2": (2, pl.arctan2),
    "minimum": (2, lambda x, y: _either(x.fill_nan(None) < y.fill_nan(None), x, y)),
    "maximum": (2, lambda x, y: _either(x.fill_nan(None) > y.fill_nan(None), x, y)),
    "clip": (3, lambda x, low, high: x.clip(low, high)),
    "isfinite": (1, lambda x: x.is_finite().fill_null(False)),
    "isinf": (1, lambda x: x.is_infinite().fill_null(False)),
}


def parse(text: str) -> ast.expr:
    """The syntax tree, with `^` read as `**` and backticked names as plain `ast.Name` nodes."""
    if len(text) > MAX_LENGTH:
        raise LimitError(f"An expression may have {MAX_LENGTH:,} characters at most.")
    names: list[str] = []

    def rewrite(token: re.Match[str]) -> str:
        backticked, caret, word = token.groups()
        if caret:
            return "**"
        if backticked is None and (word is None or word in _KEYWORDS):
            return _without_warnings(token[0])
        # Every name is swapped out, so that `class` is a column and Python does not normalise `µ`.
        names.append(word or backticked)
        return f" _{len(names) - 1} "

    too_deep = LimitError(f"An expression may nest {MAX_DEPTH} levels deep at most.")
    try:
        tree = ast.parse(f"({_TOKENS.sub(rewrite, text)}\n)", mode="eval").body
    except (RecursionError, MemoryError):
        raise too_deep from None
    except (SyntaxError, ValueError) as error:
        if "too many nested" in str(error):
            raise too_deep from None
        if {"if", "else"} <= set(names):
            raise ExpressionError(f"For {text!r}, write where(test, yes, no).") from None
        raise ExpressionError(
            f"Cannot read the expression {text!r}. Compare with ==, put labels in quotes, "
            "and put `backticks` around names with spaces or signs."
        ) from None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        for node in level:
            if isinstance(node, ast.Name):
                node.id = names[int(node.id[1:])]
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return tree
    raise too_deep


def _without_warnings(token: str) -> str:
    """A constant that Python's parser takes in silence: `'a\\d'` keeps its backslash."""
    if token[0] in "'\"":
        return re.sub(
            r"\\([^\\'\"ntrxuUN])|\\.", lambda found: ("\\" if found[1] else "") + found[0], token
        )
    return re.sub(r"(?<=[\d.])(?=(?:and|else|for|i[fns]|not|or))", " ", token)


def names_in(text: str) -> list[str]:
    return [node.id for node in ast.walk(parse(text)) if isinstance(node, ast.Name)]


def without_values(text: str) -> str:
    """The expression with each quoted text and number hidden."""
    return _TOKENS.sub(lambda token: token[0] if token.lastindex else "…", text)


def conjuncts(text: str) -> list[ast.expr]:
    """The conditions that must all hold: `a > 1 and b > 2` has two."""
    tree = parse(text)
    return tree.values if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And) else [tree]


class Forbidden(NamedTuple):
    """Rows that make an expression an error. `message` has a NUL in place of one's `value`."""

    rows: pl.Expr
    value: pl.Expr
    message: str


@dataclass(frozen=True)
class Expression:
    """An expression checked against a table's columns."""

    polars: pl.Expr
    dtype: pl.DataType
    inputs: tuple[str, ...]
    forbidden: tuple[Forbidden, ...] = ()
    gaps: tuple[pl.Expr, ...] = ()
    """For each `lag`, the rows whose value comes from before the table's previous time."""
    integers: tuple[str, ...] = ()
    """The inputs that it takes for whole numbers."""

    @property
    def spans_rows(self) -> bool:
        """Whether a row's value depends on other rows, so that pieces cannot be computed apart."""
        return bool(self.gaps)

    @classmethod
    def of(
        cls, source: str | ast.expr, schema: Mapping[str, pl.DataType], *, may_span: bool = False
    ) -> "Expression":
        return Translator(source, schema, may_span).translated()


def _flattened(nodes: list[ast.expr]) -> list[ast.expr]:
    """Several arguments may come as one list."""
    return [item for node in nodes for item in getattr(node, "elts", None) or [node]]


def _stays_whole(op: ast.operator, right: ast.expr) -> bool:
    divides = isinstance(op, ast.FloorDiv | ast.Mod) and isinstance(right, ast.Constant)
    return isinstance(op, ast.Add | ast.Sub) or (divides and bool(getattr(right, "value", 0)))


class Translator:
    """Turns a syntax tree into a Polars expression."""

    def __init__(
        self, source: str | ast.expr, schema: Mapping[str, pl.DataType], may_span: bool = False
    ) -> None:
        if not isinstance(source, str | ast.expr):
            raise ExpressionError(f"An expression is text, such as 'x + 1'; got {source!r}.")
        self.tree = parse(source) if isinstance(source, str) else source
        self.text = source if isinstance(source, str) else ast.unparse(source)
        self.schema = schema
        self.may_span = may_span
        self.inputs: dict[str, pl.DataType] = {}
        self.forbidden: list[Forbidden] = []
        self.gaps: list[pl.Expr] = []

    def translated(self) -> Expression:
        try:
            expression = self.ordered(self.tree)
            dtype = self.dtype(expression)
            self.empty().with_columns(expression.alias("result")).collect()
        except (pl.exceptions.PolarsError, TypeError, OverflowError) as error:
            raise self.error(str(error).splitlines()[0]) from None
        inputs = tuple(self.inputs)
        integers = tuple(name for name, own in self.inputs.items() if own.is_integer())
        return Expression(
            expression, dtype, inputs, tuple(self.forbidden), tuple(self.gaps), integers
        )

    def forbid(self, rows: pl.Expr, value: pl.Expr, reason: str) -> None:
        """Make it an error to have such rows. `reason` has {} in place of one's value."""
        self.forbidden.append(Forbidden(rows, value, str(self.error(reason.format("\0")))))

    def not_a_level(self, label: str, dtype: pl.Enum) -> ExpressionError:
        hint = nearest(label, dtype.categories) or f"They are {quoted(dtype.categories, 12)}."
        return self.error(f"'{label}' is not one of the levels. {hint}")

    def error(self, reason: str) -> ExpressionError:
        return ExpressionError(
            f"Cannot compute {self.text!r}: {reason.rstrip('.')}.".replace("?.", "?")
        )

    def empty(self) -> pl.LazyFrame:
        return pl.LazyFrame(schema=self.inputs)

    def dtype(self, expression: pl.Expr) -> pl.DataType:
        return self.empty().select(expression).collect_schema().dtypes()[0]

    def value(self, node: ast.expr) -> pl.Expr:
        """A category is plain text here, so that it can meet any label."""
        value = self.ordered(node)
        if isinstance(node, ast.Name | ast.Call) and self.dtype(value) == pl.Enum:
            return value.cast(pl.String)
        return value

    def stored(self, node: ast.expr) -> pl.Expr:
        """With a category's order, and NaN as missing."""
        value = self.ordered(node)
        return value.fill_nan(None) if self.dtype(value).is_float() else value

    def ordered(self, node: ast.expr) -> pl.Expr:
        match node:
            case ast.Constant(value=bool() | int() | float() | str() as constant):
                return pl.lit(constant)
            case ast.Name(id=name):
                return self.name(name)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ~self.truth(operand)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as whole)):
                return pl.lit(-whole)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                return self.number(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left=left, op=op, right=right) if type(op) in ARITHMETIC:
                return self.arithmetic(left, op, right)
            case ast.BoolOp(op=op, values=values):
                join = operator.and_ if isinstance(op, ast.And) else operator.or_
                return reduce(join, map(self.truth, values))
            case ast.Compare(left=left, ops=ops, comparators=rights):
                return reduce(operator.and_, map(self.compare, [left, *rights], ops, rights))
            case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
                return self.call(name, arguments)
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr()) | ast.UnaryOp(op=ast.Invert()):
                raise self.error("write `and`, `or` and `not` in place of &, | and ~")
            case ast.Attribute():
                raise self.error("put `backticks` around a name with a dot in it")
        raise self.error("only arithmetic, comparisons and the listed functions are allowed")

    def name(self, name: str) -> pl.Expr:
        if name in _CONSTANTS and name not in self.schema:
            return pl.lit(_CONSTANTS[name])
        return self.column(match_column(name, self.schema))

    def column(self, name: str) -> pl.Expr:
        dtype = self.inputs[name] = self.schema[name]
        return col(name).cast(pl.String) if isinstance(dtype, pl.Categorical) else col(name)

    def number(self, node: ast.expr) -> pl.Expr:
        return self.as_number(self.value(node), node)

    def as_number(self, value: pl.Expr, node: ast.expr) -> pl.Expr:
        """Arithmetic is in float64: integers would wrap around silently."""
        if not isinstance(node, ast.BinOp):
            dtype = self.dtype(value)
            if dtype == pl.Duration:
                raise self.needs_unit(node)
            if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
                way_out = f". {SCORING}" if self.dtype(self.ordered(node)) == pl.Enum else ""
                raise self.error(f"'{ast.unparse(node)}' is not a number{way_out}")
        return value.cast(pl.Float64)

    def needs_unit(self, node: ast.expr) -> ExpressionError:
        name = ast.unparse(node)
        return self.error(
            f"'{name}' is a duration, so give its unit, as in hours({name}). The units are "
            f"{listed(MICROSECONDS)}"
        )

    def whole(self, node: ast.expr) -> pl.Expr | None:
        """Sums, differences and remainders of whole numbers, with every digit; otherwise None."""
        match node:
            case ast.Constant(value=int() as constant) if abs(constant) < 2**64:
                return pl.lit(int(constant), pl.Int128)
            case ast.Name(id=name) if self.dtype(self.name(name)) in (pl.Int64, pl.UInt64):
                return self.name(name).cast(pl.Int128)
            case ast.BinOp(left, op, right) if _stays_whole(op, right):
                if (second := self.whole(right)) is not None and (
                    first := self.whole(left)
                ) is not None:
                    return ARITHMETIC[type(op)](first, second)
        return None

    def arithmetic(self, left: ast.expr, op: ast.operator, right: ast.expr) -> pl.Expr:
        if (exact := self.whole(ast.BinOp(left, op, right))) is not None:
            return exact.cast(pl.Float64)
        first, second = self.value(left), self.value(right)
        if (
            isinstance(op, ast.Sub)
            and isinstance(left, ast.Name | ast.Call)
            and self.dtype(first).is_temporal()
        ):
            return in_unit(first - self.like(second, first), "days")
        result: pl.Expr = ARITHMETIC[type(op)](
            self.as_number(first, left), self.as_number(second, right)
        )
        return result

    def truth(self, node: ast.expr) -> pl.Expr:
        value = self.value(node)
        if self.dtype(value) != pl.Boolean:
            raise self.error(
                f"'{ast.unparse(node)}' is not true or false; compare it with something"
            )
        return value

    def comparable(self, node: ast.expr) -> pl.Expr:
        """Polars ranks NaN above every number; here it is missing."""
        value = self.value(node)
        return value.fill_nan(None) if self.dtype(value).is_float() else value

    def like(self, value: pl.Expr, other: pl.Expr) -> pl.Expr:
        """Read a quoted date or yes/no as the type of the column that it meets."""
        dtype = self.dtype(other)
        if self.dtype(value) != pl.String or not value.meta.is_literal():
            return value
        text = pl.select(value).item()
        if dtype == pl.Boolean and text.lower() in ("yes", "true", "no", "false"):
            return pl.lit(text.lower() in ("yes", "true"))
        if dtype in (pl.Date, pl.Datetime):
            from datetime import datetime

            try:
                moment = datetime.fromisoformat(text)
            except ValueError:
                raise self.error(f"write the date '{text}' as YYYY-MM-DD") from None
            zone = getattr(dtype, "time_zone", None)
            if moment.tzinfo:
                return pl.lit(moment).dt.convert_time_zone(zone or "UTC")
            return pl.lit(moment).dt.replace_time_zone(zone)
        return value

    def compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> pl.Expr:
        first = self.comparable(left)
        if isinstance(right, ast.Constant) and right.value is None:
            return first.is_null() if isinstance(op, ast.Is | ast.Eq) else first.is_not_null()
        if isinstance(op, ast.In | ast.NotIn):
            if isinstance(right, ast.Name):
                raise self.error("`in` needs a list, such as ['a', 'b']")
            options = right.elts if isinstance(right, ast.List | ast.Tuple | ast.Set) else [right]
            tests = [self.compare(left, ast.Eq(), option) for option in options]
            found = pl.any_horizontal(tests or [pl.lit(False)])
            return found if isinstance(op, ast.In) else ~found
        if type(op) not in _COMPARISONS:
            raise self.error("`is` only goes with None; compare values with ==")
        second = self.comparable(right)
        is_ranked = not isinstance(op, ast.Eq | ast.NotEq) and self.dtype(first) == pl.String
        if is_ranked and (ranks := self.ranks(left, right)):
            first, second = ranks
        if isinstance(left, ast.BinOp) or isinstance(right, ast.BinOp):
            exact_left, exact_right = self.whole(left), self.whole(right)
            if exact_left is not None and exact_right is not None:
                first, second = exact_left, exact_right
        if (is_duration := self.dtype(first) == pl.Duration) != (self.dtype(second) == pl.Duration):
            raise self.needs_unit(left if is_duration else right)
        first, second = self.like(first, second), self.like(second, first)
        if (self.dtype(first) == pl.String) != (self.dtype(second) == pl.String):
            text, other = (left, right) if self.dtype(first) == pl.String else (right, left)
            raise self.error(
                f"{ast.unparse(text)} is text and {ast.unparse(other)} is not; "
                "labels go in quotes and numbers do not"
            )
        result: pl.Expr = _COMPARISONS[type(op)](first, second)
        return result

    def ranks(self, *sides: ast.expr) -> list[pl.Expr] | None:
        """Where a side is an ordered category, both as positions among its levels."""
        values = list(map(self.ordered, sides))
        dtypes = list(map(self.dtype, values))
        order = next((dtype for dtype in dtypes if isinstance(dtype, pl.Enum)), None)
        if order is None or not all(map(is_text, dtypes)):
            return None
        for side, dtype in zip(sides, dtypes, strict=True):
            if isinstance(side, ast.Constant):
                if side.value not in order.categories.to_list():
                    raise self.not_a_level(str(side.value), order)
            elif dtype != order:
                raise self.error("the two sides have different levels, so neither comes first")
        return [value.cast(order).to_physical() for value in values]

    def shared_order(self, *nodes: ast.expr) -> pl.Enum | None:
        """The levels of the categories among these, with any other quoted label after them."""
        labels = [node.value for node in nodes if isinstance(node, ast.Constant)]
        dtypes = [
            self.dtype(self.ordered(node)) for node in nodes if not isinstance(node, ast.Constant)
        ]
        order = dtypes and common_type(dtypes[0], dtypes[-1])
        if not isinstance(order, pl.Enum) or not all(isinstance(label, str) for label in labels):
            return None
        return pl.Enum(list(dict.fromkeys([*order.categories, *map(str, labels)])))

    def coalesce(self, nodes: list[ast.expr]) -> pl.Expr:
        first, *rest = map(self.stored, nodes)
        values = [first, *(self.like(value, first) for value in rest)]
        dtype = self.dtype(first)
        for node, value in zip(nodes, values, strict=True):
            own = self.dtype(value)
            if isinstance(dtype, pl.Enum) and isinstance(node, ast.Constant) and own == pl.String:
                dtype = pl.Enum(list(dict.fromkeys([*dtype.categories, str(node.value)])))
            elif dtype == pl.Date and own == pl.Datetime and isinstance(node, ast.Constant):
                continue  # A quoted date leaves dates as they are.
            elif (shared := common_type(dtype, own)) is not None:
                dtype = shared
            else:
                raise self.error(f"{ast.unparse(node)} is of another type than what is before it")
        if isinstance(dtype, pl.Enum):
            values = [value.cast(pl.String) for value in values]
        return pl.coalesce(value.cast(dtype) for value in values)

    def across(self, name: str, nodes: list[ast.expr]) -> pl.Expr:
        """The mean or sum of a row's values that are not missing."""
        values = [self.number(node).fill_nan(None) for node in nodes]
        if name == "row_mean":
            return pl.mean_horizontal(values)
        has_any = pl.any_horizontal(value.is_not_null() for value in values)
        return pl.when(has_any).then(pl.sum_horizontal(values))

    def floor_date(self, node: ast.expr, period: ast.expr) -> pl.Expr:
        if not (isinstance(period, ast.Constant) and period.value in _PERIODS):
            raise self.error(f"the period is one of {quoted(_PERIODS, len(_PERIODS))}")
        return self.date(node).dt.truncate(_PERIODS[str(period.value)])

    def period(self, node: ast.expr) -> pl.Expr:
        if self.dtype(written := self.value(node)) in (pl.Date, pl.Datetime):
            return written.dt.date()
        starts = period_starts(written)
        self.forbid(
            starts.is_null() & written.is_not_null(),
            written,
            "{} is no day or period written like 19750103, 197501, '1975 Q1' or 'Jan 1975'",
        )
        return starts

    def date(self, node: ast.expr) -> pl.Expr:
        if self.dtype(value := self.value(node)) not in (pl.Date, pl.Datetime):
            raise self.error(f"'{ast.unparse(node)}' is not a date")
        return value

    def lag(self, node: ast.expr, clock: ast.expr, units: list[ast.expr]) -> pl.Expr:
        """The value at the unit's latest earlier time."""
        if not self.may_span:
            raise self.error("lag needs other rows, so derive it as a column first")
        time = self.stored(clock)
        if self.dtype(time) == pl.String:
            raise self.error(f"'{ast.unparse(clock)}' is text; give its order in levels=")
        keys = [self.stored(unit) for unit in units]
        is_placed = pl.all_horizontal(key.is_not_null() for key in (time, *keys))

        def earlier(values: pl.Expr) -> pl.Expr:
            return pl.when(is_placed).then(values.shift().over([is_placed, *keys], order_by=time))

        times = time.to_physical()
        self.forbid(
            earlier(times) == times,
            time,
            "rows of one unit share the time {}, so neither comes first. Name every column that "
            "tells units apart, as in lag(x, year, [country, sector])",
        )
        known = times.drop_nulls().unique().sort()
        previous = known.shift().gather(known.search_sorted(times), null_on_oob=True)
        self.gaps.append(earlier(times) < previous if keys else pl.lit(False))
        return earlier(self.ordered(node))

    def call(self, name: str, arguments: list[ast.expr]) -> pl.Expr:
        match name, arguments:
            case "isnan", [value]:
                return self.comparable(value).is_null()
            case "where", [test, yes, ast.Constant(value=None)]:
                return pl.when(self.truth(test)).then(self.ordered(yes))
            case "where", [test, ast.Constant(value=None), no]:
                return pl.when(~self.truth(test)).then(self.ordered(no))
            case "where", [test, yes, no]:
                chosen = _either(self.truth(test), self.value(yes), self.value(no))
                return chosen.cast(order) if (order := self.shared_order(yes, no)) else chosen
            case "round" | "rint", [value]:
                return self.number(value).round()
            case "round", [value, ast.Constant(value=int() as digits)]:
                return self.number(value).round(digits)
            case "hour", [value]:
                if self.dtype(time := self.value(value)) not in (pl.Datetime, pl.Time):
                    raise self.error(f"'{ast.unparse(value)}' has no time of day")
                return time.dt.hour()
            case _, [value] if name in _DATE_PARTS:
                part: pl.Expr = getattr(self.date(value).dt, name)()
                return part
            case "date", [value]:
                return self.period(value)
            case "date", [_, _, _]:
                year, month, day = map(self.number, arguments)
                self.forbid(year < 1000, year, "the year {} needs four digits")
                return from_parts(year, month, day)
            case "floor_date", [value, period]:
                return self.floor_date(value, period)
            case "cut", [_, _] | [_, _, _]:
                return cut(self, *arguments)
            case "recode", [_, _] | [_, _, _]:
                return recode(self, *arguments)
            case "coalesce", [_, *_]:
                return self.coalesce(_flattened(arguments))
            case "row_mean" | "row_sum", [_, *_]:
                return self.across(name, _flattened(arguments))
            case "lag", [value, time, *units]:
                return self.lag(value, time, _flattened(units))
            case "lag", _:
                raise self.error("write lag(x, time), or lag(x, time, unit) in a panel")
            case unit, [value] if unit in MICROSECONDS:
                if self.dtype(duration := self.value(value)) != pl.Duration:
                    raise self.error(f"'{ast.unparse(value)}' is not a duration")
                return in_unit(duration, unit)
        if name not in _FUNCTIONS and name not in _OTHER_FUNCTIONS:
            hint = nearest(name, [*_FUNCTIONS, *_OTHER_FUNCTIONS])
            raise self.error(f"there is no function '{name}'. {hint}".rstrip())
        if name in _OTHER_FUNCTIONS or len(arguments) != _FUNCTIONS[name][0]:
            raise self.error(f"'{name}' does not take these {len(arguments)} arguments")
        return _FUNCTIONS[name][1](*map(self.number, arguments))
