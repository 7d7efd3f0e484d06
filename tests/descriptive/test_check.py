import json

import numpy as np
import polars as pl
import pytest

import ogive as og
from tests.helpers import assert_renders, codes, message


def untidy_table():
    rng = np.random.default_rng(0)
    ages = rng.integers(18, 80, 400)
    frame = pl.DataFrame(
        {
            "id": np.arange(400),
            "age": np.where(rng.random(400) < 0.4, ages // 5 * 5, ages),
            "score": np.r_[[-999] * 3, rng.normal(50, 10, 397)],
            "height": np.r_[1750, np.inf, np.nan, rng.normal(170, 8, 397)],
            "town": ["Lyon", "lyon ", "Nice", None] * 100,
            "land": "FR",
            "spare": None,
        }
    )
    return pl.concat([frame, frame[10:12]])


def test_each_fault_is_found_with_its_numbers():
    checked = og.check(untidy_table())
    assert checked.table.rows() == [
        ("id", "identifier", 402, 0, 400),
        ("age", "continuous", 402, 0, untidy_table()["age"].to_pandas().nunique()),
        ("score", "continuous", 402, 0, 398),
        ("height", "continuous", 400, 2, 398),
        ("town", "category", 301, 101, 3),
        ("land", "category", 402, 0, 1),
        ("spare", "continuous", 0, 402, 0),
    ]
    expected = {
        "duplicates": "2 rows repeat an earlier row in every column; row 401 is the same as row 11",
        "repeated_keys": "2 of its 402 values repeat",
        "label_variants": "'Lyon' and 'lyon '",
        "missing_codes": "-999 in 3 rows",
        "outliers": "'height' has 1 outlying value, as high as 1750",
        "heaping": "'age' are multiples of 5",
        "infinite": "1 row",
        "constant": "'land'",
        "empty": "'spare'",
    }
    assert codes(checked) == set(expected)
    for code, phrase in expected.items():
        assert phrase in message(checked, code)
    assert "score" not in message(checked, "outliers")
    assert checked.gaps.filter(column="town")["missing"].sum() == 101
    assert_renders(checked)


def test_pieces_and_spill_files_give_the_same_result(monkeypatch):
    monkeypatch.setattr("ogive.thresholds.LEAST_ROOM", 20_000)
    frame = untidy_table().with_columns(pl.col("town").cast(pl.Categorical))
    whole, streamed = og.check(frame), og.check(og.read(frame, memory="40KB"))
    assert streamed.to_dict() == whole.to_dict()
    assert streamed.gaps.equals(whole.gaps)


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_distinct_counts_match_polars(memory, monkeypatch):
    monkeypatch.setattr("ogive.thresholds.LEAST_ROOM", 2_000_000)
    draws = np.random.default_rng(0).integers(9000, size=32_000)
    frame = pl.DataFrame(
        {
            "zeros": np.where(draws % 2, 0.0, -0.0),
            "single": (draws / 7).astype(np.float32),
            "long": 2**60 * (draws > 10) + draws,
            "time": draws.astype("M8[ns]"),
            "label": pl.Series(draws % 700).cast(pl.String) + " of a longer label",
        }
    )
    checked = og.check(og.read(frame, memory=memory))
    assert checked.table["distinct"].to_list() == [column.n_unique() for column in frame]
    assert checked.duplicate_rows == frame.height - frame.n_unique()


@pytest.mark.parametrize("rows", [30, 300, 5000])
def test_clean_data_raises_no_alarm(rows):
    rng = np.random.default_rng(rows)
    checked = og.check(
        {
            "normal": rng.normal(size=rows),
            "income": rng.lognormal(10, 0.8, rows).round(),
            "age": rng.integers(18, 100, rows),
            "visits": rng.poisson(2, rows),
            "price": 5 * rng.integers(1, 200, rows),
            "change": rng.integers(-9, 9, rows),
        }
    )
    assert not checked.findings


def test_private_labels_are_counted_and_never_shown():
    names = [f"Person {letter}" for letter in "ABCDEFGHIJK"]
    checked = og.check({"name": [*names, "person a"]})
    assert "12 labels may be 11" in message(checked, "label_variants")
    assert "erson" not in json.dumps([checked.to_dict(), checked.figure()])


def test_frames_get_what_the_reader_would_have_noticed():
    checked = og.check(
        {
            "k": ["a", "b", "Total"],
            "n": [10, 20, 30],
            "x": ["1.5", "2", "3"],
            "date": [45322] * 2 + [45400],
        }
    )
    assert codes(checked) == {"subtotals", "numbers_as_text", "numbers_as_dates"}


@pytest.mark.parametrize(
    "data",
    [
        pl.DataFrame(schema={"a": pl.Float64, "b": pl.String}),
        {"a": [1]},
        {"tags": [[1], [1], None], "*": [b"x", b"x", None], "high": [1.0, 1.0, None]},
    ],
    ids=["no rows", "one cell", "odd types"],
)
def test_awkward_tables(data):
    assert_renders(og.check(data))


def test_the_command_says_how_the_file_was_read(ogive, tmp_path):
    text = "Prices\ntown;price;day\n Nîmes;1.200,5 €;01/02/2024\nPau;n/a;03/04/2024\n"
    (tmp_path / "prices.csv").write_bytes(text.encode("cp1252"))
    result = json.loads(ogive("check", "prices.csv", "--format", "json").stdout)
    assert result["conventions"] == {
        "format": "delimited text",
        "separator": "semicolon",
        "encoding": "windows-1252",
    }
    assert {finding["code"] for finding in result["findings"]} == {
        *("lines_set_aside", "trimmed_labels", "missing_marks"),
        *("number_format", "units", "ambiguous_dates", "encoding"),
    }


@pytest.mark.parametrize(
    ("sizes", "severity"),
    [
        ({"AA": 120, "Aa": 70, "aa": 10}, "note"),
        ({"AABB": 20, "AaBb": 80, "Aabb": 40, "aabb": 20}, "note"),
        ({"M": 100, "F": 100, "m": 2}, "warning"),
        ({"Lyon": 100, "lyon": 100}, "warning"),
        ({"A": 100, "A.": 100}, "warning"),
        ({"No": 50, "NO": 50, "Maybe": 50}, "warning"),
    ],
)
def test_short_common_labels_may_differ_by_case(sizes, severity):
    labels = [label for label, size in sizes.items() for _ in range(size)]
    findings = og.check({"type": labels}).findings
    assert [each.severity for each in findings if each.code == "label_variants"] == [severity]
