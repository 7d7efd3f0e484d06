from datetime import date

import polars as pl
import pytest

import ogive as og

MANY = range(100)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("height", [1.5, 2.0], "continuous"),
        ("income", [1000 * i for i in MANY], "continuous"),
        ("children", [0.0, 1.0, 2.0, float("nan")], "discrete"),
        ("nothing", [None, None], "continuous"),
        ("customerID", MANY, "identifier"),
        ("site_id", [1, 2] * 50, "discrete"),
        ("paid", MANY, "continuous"),
        ("zip", [75001, 69002] * 5, "identifier"),
        ("serial", [2**60 + i for i in range(5)], "identifier"),
        ("member", [True, None], "boolean"),
        ("day", [date(2024, 1, 1)], "date"),
        ("species", ["a", "b"] * 50, "category"),
        ("token", [f"t{i}" for i in MANY], "identifier"),
        ("contact", ["ana@example.org"] * 3, "identifier"),
        ("name", ["Ana", "Bo", "Cy"], "identifier"),
        ("answer", [f"it was a long wait, {i} minutes" for i in MANY], "text"),
        ("comments", ["too slow", "very good"] * 50, "text"),
        ("tags", [[1], [2]], "text"),
    ],
)
def test_kind(name, values, kind):
    assert og.read(pl.DataFrame({name: list(values)})).kind(name) == kind
