import math
from datetime import date

import numpy as np
import pytest

import ogive as og

TABLE = og.read(
    {
        "x": [1.0, 4.0, math.nan],
        "n": [2**62, 3, None],
        "sale price": [10, 20, 30],
        "class": ["a", "b^c", None],
        "day": [date(2024, 1, 31), date(2024, 3, 1), None],
        "ok": [True, False, None],
    }
)


def computed(text):
    return TABLE.derive(result=text).to_polars().fill_nan(None)["result"].to_list()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-x^2 + 2^3^2", [511, 496, None]),
        ("n * 4", [2.0**64, 12, None]),
        ("`sale price` / X", [10, 5, None]),
        ("7 // x + 7 % x", [7, 4, None]),
        ("2 * pi", [2 * math.pi] * 3),
        ("0 < x <= 1", [True, False, None]),
        ("x > 2", [False, True, None]),
        ("class == 'b^c'", [False, True, None]),
        ("class in ['a', 'z'] or not ok", [True, True, None]),
        ("class is None", [False, False, True]),
        ("isnan(x)", [False, False, True]),
        ("ok == 'yes'", [True, False, None]),
        ("ok + 1", [2, 1, None]),
        ("where(x > 2, 'high', 'low')", ["low", "high", None]),
        ("maximum(x, 2)", [2, 4, None]),
        ("round(x / 3, 2)", [0.33, 1.33, None]),
        ("day >= '2024-02-01'", [False, True, None]),
        ("day - '2024-01-01'", [30, 60, None]),
        ("month(day)", [1, 3, None]),
    ],
)
def test_values(text, expected):
    assert computed(text) == expected


@pytest.mark.parametrize(
    "name", ["log", "log2", "log10", "log1p", "expm1", "sqrt", "arctan", "trunc"]
)
def test_functions_agree_with_numpy(name):
    expected = getattr(np, name)(np.array([1.0, 4.0]) / 3)
    assert computed(f"{name}(x / 3)")[:2] == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x = 1", "Compare with =="),
        ("sale price", "backticks"),
        ("x > 1 & ok", "`and`"),
        ("sqr(x)", "Did you mean 'sqrt'"),
        ("class + 1", "not a number"),
        ("class == 1", "labels go in quotes"),
        ("day > '31/01/2024'", "YYYY-MM-DD"),
        ("open('file')", "no function 'open'"),
        ("x.real", "backticks"),
        ("[x][0]", "only arithmetic"),
    ],
)
def test_mistakes_are_explained(text, cause):
    with pytest.raises(og.ExpressionError, match=cause):
        computed(text)


@pytest.mark.parametrize(
    "text", ["-" * 300 + "x", "(" * 5000 + "x" + ")" * 5000, "x+" * 60_000 + "x"], ids=len
)
def test_limits(text):
    with pytest.raises(og.LimitError):
        computed(text)


def test_where_keeps_only_what_is_true_and_derive_sees_earlier_columns():
    assert TABLE.where("x != 1").to_polars()["x"].to_list() == [4]
    chained = TABLE.derive(a="x + 1", b="a * 2")
    assert chained.head(1)["b"][0] == 4
    assert set(chained.derived_from["b"]) == {"a", "x"}
    with pytest.raises(og.ExpressionError, match="not true or false"):
        TABLE.where("x")
