import json

import pytest

import ogive as og
from tests.helpers import assert_renders, codes, message

CANADA = {
    "age": [*(f"{a} to {a + 4}" for a in range(0, 90, 5)), "90 to 95"],
    "n": [
        *(1740.2, 1812.4, 2060.5, 2197.7, 2271.6, 2273.3, 2242.0, 2354.6, 2640.1, 2711.6),
        *(2441.3, 2108.8, 1698.6, 1274.6, 1047.9, 894.7, 650.8, 369.3, 186.2),
    ],
}


def read(labels, counts=None, **options):
    labels = labels.split("|")
    return og.binned({"x": labels, "n": counts or [1] * len(labels)}, "x", counts="n", **options)


def test_worked_example():
    result = og.binned(CANADA, "age", counts="n")
    heights = result.table["density"].gather([0, 9, 15, 18]).to_list()
    assert heights == pytest.approx([1.055427854, 1.64458003, 0.5426337783, 0.1129299313], rel=1e-9)
    assert result.share(75, 78) == pytest.approx(1.627901335, rel=1e-9)
    summary = [result.summary[name] for name in ("mean", "sd", "q25", "median", "q75")]
    assert summary == pytest.approx(
        [39.06200533, 22.097418, 20.953623, 39.01426994, 54.97306763], rel=1e-9
    )
    assert result.summary["modal_class"] == (45, 50)
    assert "90 to 95" in message(result, "class_width")
    assert "interpolated" in str(result)
    assert_renders(result)


def test_merged_classes_are_drawn_by_density():
    result = og.binned(CANADA, "age", counts="n", merge=(65, 95))
    assert result.table["density"][-1] == pytest.approx(0.4471406651, rel=1e-9)
    assert "only because it is wide" in message(result, "unequal_widths")
    with pytest.raises(og.OptionError, match="67 is not one"):
        og.binned(CANADA, "age", counts="n", merge=(67, 95))


def test_the_published_file(shared):
    table = og.read(shared / "tables" / "canada_age_2007.csv")
    result = og.binned(table, table.columns[0], counts=table.columns[1])
    assert result.share(75, 78) == pytest.approx(1.6279, abs=5e-5)
    assert "total_row" in codes(result)


@pytest.mark.parametrize(
    ("labels", "edges"),
    [
        ("10 – 14|under 5|5-9|15+", [None, 5, 10, 15, None]),
        ("Less than $10,000|$10,000 to $14,999|$15,000 or more", [None, 10_000, 15_000, None]),
        ("[0,100)|[100,200)|[200,1e+03)", [0, 100, 200, 1000]),
        ("[1,000, 2,000)|[2,000, 5,000)", [1000, 2000, 5000]),
        ("(-inf, 5]|(5, 10]", [None, 5, 10]),
        ("-10--5|-5-0|0-5", [-10, -5, 0, 5]),
        ("−10 to −6|-5 to -1|0 to 4", [-10, -5, 0, 5]),
        ("0|1|2|3+", [-0.5, 0.5, 1.5, 2.5, None]),
        ("0|1|2-3|4-7", [0, 1, 2, 4, 8]),
        ("1.0-1.9|2.0-2.9", [1, 2, 3]),
        ("1,5-2,5|2,5-3,5", [1.5, 2.5, 3.5]),
        ("10k-19k|20k-29k|over 29k", [10_000, 20_000, 30_000, None]),
        ("≤5|6-10|>10", [None, 6, 11, None]),
        ("No more than 5|6-10", [None, 6, 11]),
        ("5 to under 10|10 but less than 20|20 years and over", [5, 10, 20, None]),
        ("Under 1 year|1 to 4 yrs|Age 5 to 9", [None, 1, 5, 10]),
        ("1,00,000-2,00,000|Above 2,00,000", [100_000, 200_000, None]),
        ("0 - 999|1 000 - 1 999", [0, 1000, 2000]),
        ("5 kg-10 kg|10 kg-15 kg", [5, 10, 15]),
        ("0-4|10-14|15-19", [0, 5, 10, 15, 20]),
    ],
)
def test_labels_are_read_as_printed(labels, edges):
    table = read(labels).table
    assert [*table["lower"], table["upper"][-1]] == edges


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("0-5|3-9", "overlap"),
        ("0-4|5-9|0-9", "overlap"),
        ("60+|70+", "overlap"),
        ("0-4|0-4|5-9", "overlap"),
        ("9-5", "lower to a higher"),
        ("0-4|young", "'young'"),
        ("0-4|05-Sep", "date"),
        ("1-11 months|1-4 years", "units"),
        ("6 months to 1 year", "units"),
        ("Total", "no class"),
    ],
)
def test_labels_that_cannot_be_right_are_refused(labels, cause):
    with pytest.raises(og.DataError, match=cause):
        read(labels)


def test_an_open_end_is_asked_for_only_where_it_is_needed():
    result = read("0-9|10-19|20+", [4, 4, 2])
    assert [result.summary[name] for name in ("mean", "median")] == [None, pytest.approx(12.5)]
    assert [result.share(5, 20), result.share(20, float("inf"))] == pytest.approx([60, 20])
    assert "upper" in message(result, "open_class")
    assert_renders(result)
    with pytest.raises(og.OptionError, match="upper="):
        result.share(15, 25)
    assert read("0-9|10-19|20+", [4, 4, 2], upper=40).summary["mean"] == pytest.approx(14)
    assert read("0-9|10-19|20+", [4, 4, 0]).summary["mean"] == pytest.approx(10)


def test_unknowns_gaps_and_totals_are_reported():
    result = read("0-4|5-9|15-19|Not stated|All ages", [1, 0, 3, 1, 5])
    assert result.table["count"].to_list() == [1, 0, 0, 3]
    assert codes(result) == {"class_gap", "missing_labels", "total_row"}


def test_groups():
    table = {"sex": list("ffmm"), "age": ["0-9", "10-19"] * 2, "n": [1, 3, 3, 1]}
    result = og.binned(table, "age", counts="n", by="sex")
    assert result.summaries["mean"].to_list() == [12.5, 7.5]
    assert [result.share(0, 10, "m"), result.summary["mean"]] == [75, 10]
    assert "repeated_classes" in codes(og.binned(table, "age", counts="n"))


def test_command(ogive, tmp_path):
    (tmp_path / "ages.csv").write_text("age,n\n0 to 4,2\n5 to 9,2\n10+,4\n")
    options = ["--counts", "n", "--upper", 20, "--merge", "0,10", "--format", "json"]
    done = ogive("binned", "ages.csv", "age", *options)
    assert [row["density"] for row in json.loads(done.stdout)["table"]] == [5, 5]


def test_a_lone_s_is_a_decade_or_a_unit():
    assert read("1990s|2000's").table.select("lower", "upper").rows() == [
        (1990, 2000),
        (2000, 2010),
    ]
    assert read("0-5 s|5-10 s").summary["mean"] == 5
