import polars as pl
import pytest

import ogive as og
from ogive.formatting import format_p_value
from ogive.results.document import Document, Section
from ogive.results.markdown import to_markdown
from ogive.results.page import to_fragment
from ogive.results.style import Style
from ogive.results.terminal import to_text

ODDS = {
    "term": ["race[white]", "race[black]", "age"],
    "reference": [True, False, False],
    "estimate": [None, 1.0111, -0.0349],
    "se": [None, 0.4934, 0.0334],
    "p_value": [None, 0.04043, 3e-61],
    "ci_low": [None, 0.0441, -0.1003],
    "ci_high": [None, 1.9782, 0.0305],
    "ratio": [None, 2.7487, 0.9657],
    "ratio_low": [None, 1.0451, 0.9046],
    "ratio_high": [None, 7.2297, 1.0310],
}


def document(columns, *keys, **layout):
    section = Section("", pl.DataFrame(columns), keys, **layout)
    return Document("Title", {"level": 0.9}, [], [section], [])


def printed(columns, *keys, **layout):
    grid = document(columns, *keys, **layout).sections[0].grid(100)
    return dict(zip(grid.header, grid.columns, strict=True))


def baseline_table():
    cells = {
        "variable": [None, "Race", "Race"],
        "level": ["Age", "white", "black"],
        "a": ["23.4 (5.5)", "44 (38%)", "16 (14%)"],
        "b": ["22.9 (5.0)", "52 (70%)", "10 (14%)"],
    }
    return document(
        cells,
        "level",
        headings={"level": "", "a": "No", "b": "Yes"},
        spans={"a": "Smoker", "b": "Smoker"},
        row_groups="variable",
        figures=["a", "b"],
        notes=["Mean (SD) or n (%)."],
    )


def test_a_model_prints_as_a_journal_would():
    assert printed(ODDS, "term", headings={"ratio": "Odds ratio"}) == {
        "Term": ODDS["term"],
        "Estimate [90% CI]": ["reference", "1.011 [0.044, 1.978]", "-0.035 [-0.100, 0.030]"],
        "SE": ["", "0.493", "0.033"],
        "p": ["", ".040", "< .001"],
        "Odds ratio [90% CI]": ["reference", "2.75 [1.05, 7.23]", "0.97 [0.90, 1.03]"],
    }


@pytest.mark.parametrize(
    ("figures", "expected"),
    [
        ((0.04567, 0.01234, 0.1694), "0.046 [0.012, 0.17]"),
        ((12.44, 3.217, 148.2), "12.4 [3.22, 148]"),
        ((1.00231, 1.00112, 1.00349), "1.002 [1.001, 1.003]"),
        ((1.4, 1.003, 1.954), "1.400 [1.003, 1.954]"),
    ],
)
def test_a_ratio_has_few_digits_but_shows_where_it_stands_to_one(figures, expected):
    columns = {"ratio": figures[:1], "ratio_low": figures[1:2], "ratio_high": figures[2:]}
    assert printed(columns)["Ratio [90% CI]"] == [expected]


@pytest.mark.parametrize(("p", "cell"), [(6.9e-4, "< .001"), (0.0404, ".040"), (1.0, "> .999")])
def test_a_sentence_gives_a_p_value_as_a_table_does(p, cell):
    assert printed({"p_value": [p]})["p"] == [cell]
    assert format_p_value(p).replace("= ", "") == f"p {cell}"


def test_a_bound_on_a_p_value_rounds_up():
    assert format_p_value(0.0012, bounded=True) == "p ≤ .002"


def test_a_terminal_stacks_figures_before_it_splits_a_table():
    cells = {name: ["1,234.5 [1,100.2, 1,400.7]"] for name in "abc"}
    lines = to_text(
        document({"level": ["Weight"], **cells}, "level", figures=[*cells])
    ).splitlines()
    assert lines[-2].split() == ["Weight", *["1,234.5"] * 3]
    assert lines[-1].count("[1,100.2, 1,400.7]") == 3


def test_digits_leave_p_values_and_counts_alone():
    columns = {"g": ["a"], "n": [12.0], "mean": [3.0], "p_adjusted": [0.0123], "df": [7.0]}
    found = printed(columns, "g", style=Style(digits=1))
    assert list(found.values()) == [["a"], ["12"], ["3.0"], [".012"], ["7"]]


def test_an_interval_joins_the_estimate_before_it():
    columns = {"n": [9], "median": [310.0], "ci_low": [285.0], "ci_high": [None]}
    assert printed(columns, style=Style(digits=0))["Median [90% CI]"] == ["310 [285, -]"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"mean": [65.16666666666667, 7.5]}, ["65.17", "7.50"]),
        ({"mean": [6.9278e-16, 1.25], "sd": [1.0, 1.0]}, ["0.00", "1.25"]),
        ({"mean": [180921.196, 0.01234]}, ["180,921", "0.012"]),
        ({"mean": [1e13, 0.05]}, ["10,000,000,000,000", "0.05"]),
        ({"mean": [1000000.21, 1000000.44], "sd": [0.1, 0.1]}, ["1,000,000.21", "1,000,000.44"]),
        ({"mean": [6.7e-4, -3.16e-15]}, ["0.000670", "-3.2e-15"]),
        ({"mean": [1e300, float("inf")]}, ["1.000e+300", "inf"]),
        ({"mean": [None, float("nan")]}, ["-", "-"]),
    ],
)
def test_digits_are_even_and_hide_no_value(columns, expected):
    assert printed({"column": ["a", "b"], **columns}, "column")["Mean"] == expected


def test_the_ends_of_a_narrow_interval_differ():
    columns = {"estimate": [299852.4], "ci_low": [299852.37], "ci_high": [299852.43]}
    assert printed(columns)["Estimate [90% CI]"] == ["299,852.400 [299,852.370, 299,852.430]"]


def test_labels_spans_and_notes_reach_each_screen():
    table = baseline_table()
    assert to_text(table).splitlines()[3:] == [
        "                 Smoker",
        "         ----------------------",
        "                 No         Yes",
        "-------  ----------  ----------",
        "Age      23.4 (5.5)  22.9 (5.0)",
        "Race",
        "  white    44 (38%)    52 (70%)",
        "  black    16 (14%)    10 (14%)",
        "",
        "Mean (SD) or n (%).",
    ]
    for part in "| Smoker: No |", "| **Race** |", "| &emsp;white |", "Mean (SD)":
        assert part in to_markdown(table)
    for part in 'colspan="2"', "<b>Race</b>", "padding-left", "Mean (SD)":
        assert part in to_fragment(table)


def test_users_names_are_not_respelled():
    data = {"my_group": ["a", "b"], "car_type": [4, 6], "x": [1.0, 2.0]}
    header = og.describe(data, by=["my_group", "car_type"]).document().sections[0].grid(9).header
    assert header[:3] == ["my_group", "car_type", "Column"]


def test_descriptions_stand_for_names_and_never_for_statistics():
    question = "How many hours did you sleep, on average, in each of the last seven nights?"
    style = Style(descriptions={"race": "Ethnicity", "black": "x", "age": question, "se": "Sweden"})
    grid = document(ODDS, "term", style=style).sections[0].grid(9)
    assert grid.columns[0] == ["Ethnicity[white]", "Ethnicity[black]", "age"]
    assert grid.notes == [f"age: {question}"]
    assert "SE" in grid.header
