import math
from datetime import date

import numpy as np
import polars as pl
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


ANSWERS = og.read(
    {
        "q": ["high", "low", "mid", None],
        "age": [17.9, 18, 65, math.nan],
        "code": [1, 2, 9, None],
        "town": ["a", "b", None, "c"],
        "ok": [True, False, None, True],
        "day": [date(2024, 12, 30), date(2023, 1, 1), date(2024, 5, 15), None],
    },
    levels={"q": ["low", "mid", "high"]},
)


@pytest.mark.parametrize(
    ("text", "expected", "levels"),
    [
        ("cut(age, [18, 65])", ["<18", "18 to <65", "≥65", None], ["<18", "18 to <65", "≥65"]),
        ("cut(age, [-inf, 18], ['y', 'o'])", ["y", "o", "o", None], ["y", "o"]),
        ("cut(age, [18], ['y', 'o']) == 'o'", [False, True, True, None], None),
        ("recode(code, {9: None, 1: -0.5})", [-0.5, 2, None, None], None),
        ("recode(age, {18: 0})", [17.9, 0, 65, None], None),
        ("recode(code, {2: 'z', (1, 9): 'a'})", ["a", "z", "a", None], ["z", "a"]),
        ("recode(code, {1: 'one'}, 'more')", ["one", "more", "more", None], ["one", "more"]),
        ("recode(code, {None: 0})", [1, 2, 9, 0], None),
        ("recode(q, {'mid': 'low'})", ["high", "low", "low", None], ["low", "high"]),
        ("recode(q, {'low': 1, 'mid': 2, 'high': 3})", [3, 1, 2, None], None),
        ("recode(town, {'a': 'b'})", ["b", "b", None, "c"], None),
        ("recode(town, {'a': None})", [None, "b", None, "c"], None),
        ("recode(ok, {'yes': 'in', False: 'out'})", ["in", "out", None, "in"], ["in", "out"]),
        ("q >= 'mid'", [True, False, True, None], None),
        ("coalesce(q, 'none')", ["high", "low", "mid", "none"], ["low", "mid", "high", "none"]),
        ("coalesce(town, q)", ["a", "b", "mid", "c"], None),
        ("coalesce(age, code, 0)", [17.9, 18, 65, 0], None),
        ("row_mean(code, ok)", [1, 1, 9, 1], None),
        ("row_sum([age, code])", [18.9, 20, 74, None], None),
        ("where(code < 9, q, None)", ["high", "low", None, None], ["low", "mid", "high"]),
        ("where(code == 9, None, code)", [1, 2, None, None], None),
        ("coalesce(day, '2024-12-31') - floor_date(day, 'month')", [29, 0, 14, None], None),
        ("quarter(day)", [4, 1, 2, None], None),
        ("week(day)", [1, 52, 20, None], None),
        ("weekday(day)", [1, 7, 3, None], None),
        ("day(floor_date(day, 'week'))", [30, 26, 13, None], None),
        ("floor_date(day, 'quarter') == '2024-04-01'", [False, False, True, None], None),
    ],
)
def test_preparing_functions(text, expected, levels):
    result = ANSWERS.derive(result=text).to_polars().fill_nan(None)["result"]
    assert result.to_list() == expected
    assert (result.dtype.categories.to_list() if result.dtype == pl.Enum else None) == levels


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("cut(age, [65, 18])", "rising numbers"),
        ("cut(age, [18], ['a'])", "give 2 different labels"),
        ("cut(age, [code])", "must be a number"),
        ("recode(code, {1: 'a', 2: 'b'})", "does not list '9'"),
        ("recode(q, {'low': 1})", "does not list 'high'"),
        ("recode(q, {'lwo': 'a'})", "not one of the levels"),
        ("recode(town, {1: 'a'})", "go in quotes"),
        ("recode(code, {1: 'a', 2: 3})", "all labels or all numbers"),
        ("recode(code, {1: 2, 1.0: 3})", "listed twice"),
        ("q > 'top'", "not one of the levels"),
        ("coalesce(age, town)", "another type"),
        ("floor_date(day, 'moon')", "the period is one of"),
        ("week(age)", "not a date"),
        ("lag(age)", "write lag"),
    ],
)
def test_preparing_functions_say_what_is_wrong(text, reason):
    with pytest.raises(og.ExpressionError, match=reason):
        ANSWERS.derive(result=text)


def test_dates_from_periods_and_parts():
    written = ["1975 Q2", "Q4 1975", "Feb 1975", "1975 March", "1975M7", "197511", "19751231", None]
    starts = og.read({"p": written}, kinds={"p": "category"}).derive(d="date(p)").to_polars()["d"]
    days = [(4, 1), (10, 1), (2, 1), (3, 1), (7, 1), (11, 1), (12, 31)]
    assert starts.to_list() == [*(date(1975, *each) for each in days), None]
    parts = og.read({"y": [2024, 2023, 2024], "m": [2, 2, 1], "d": [29, 29, 101]})
    made = parts.derive(day="date(y, m, d)").to_polars()["day"]
    assert made.to_list() == [date(2024, 2, 29), None, None]
    with pytest.raises(og.ExpressionError, match="'19750230' is no day or period"):
        og.read({"p": [19750230]}).derive(d="date(p)")
    with pytest.raises(og.ExpressionError, match="needs four digits"):
        parts.derive(day="date(y - 2000, m, d)")
    with pytest.raises(og.ExpressionError, match="has no time of day"):
        parts.derive(day="date(y, m, d)", at="hour(day)")
