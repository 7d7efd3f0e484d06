"""No cell becomes missing unannounced, and a guess that changes the answer is told."""

from datetime import date, datetime, timedelta

import pytest

import ogive as og
from tests.helpers import codes, message

pytestmark = pytest.mark.usefixtures("either_way")


def file_of(cells, separator=",", name="x", beside="a"):
    rows = [("k", name), *((beside, f'"{cell}"') for cell in cells)]
    return "".join(separator.join(row) + "\n" for row in rows)


def warnings_of(result):
    return {finding.code for finding in result.findings if finding.severity == "warning"}


@pytest.mark.parametrize("odd", ["£1.2m", "£3k", "$5", "£5 %"])
def test_a_value_that_cannot_be_read_is_reported(read, odd):
    table = read(file_of(["£500", "£600", odd, "£700"]))
    assert f"'{odd}' in line 4" in message(og.describe(table, "x"), "unreadable_values")


def test_losses_are_counted_from_the_reading_itself(read):
    text = "d,b\n20240131,Y\n123,N\n45322,maybe\n"
    table = read(text, kinds={"d": "date", "b": "boolean"})
    said = message(table, "unreadable_values")
    assert "1 of the 3 values in 'd' is not a date ('123' in line 3)" in said
    assert "1 of the 3 values in 'b' is not a yes or no ('maybe' in line 4)" in said


def test_unreadable_values_are_counted_among_the_rows_that_remain(read):
    rows = (f"{i},{'lost' if i in (5, 50, 70) else i}\n" for i in range(100))
    table = read("i,x\n" + "".join(rows))
    later = table.where("i > 10")
    assert "2 values in 'x' are not numbers ('lost' in line 52 and" in message(
        later, "unreadable_values"
    )
    assert "1 value in 'x' is not a number ('lost' in line 72)" in message(
        later.where("i > 60"), "unreadable_values"
    )
    assert not later.where("i < 40").findings


@pytest.mark.parametrize("cells", [["15%", "0.15", "20%", "25%"], ["5m", "7m", "9m", "950000"]])
def test_two_scales_in_a_column_are_told(read, cells):
    assert warnings_of(og.describe(read(file_of(cells)), "x")) == {"mixed_units"}
    assert not read(file_of(cells), kinds={"x": "continuous"}).findings


def test_points_that_group_thousands(read, columns):
    cells = ["1.234", "987", "12.500", "450", "3.000"]
    assert columns(file_of(cells, "\t"))["x"] == [1234, 987, 12500, 450, 3000]
    for separator in "\t,":
        assert "decimal=" in message(read(file_of(cells, separator)), "ambiguous_numbers")
        assert not read(file_of(cells, separator), decimal=",").findings


@pytest.mark.parametrize(
    "cells",
    [
        ["2.50", "2.5", "3", "10.99"],
        ["1.234", "2.500", "0", "7.125"],
        ["15%", "0", "20%", "5%"],
        ["$5", "6", "$7.50", "$1,200"],
        ["012.5", "103.2", "099.9", "250.0"],
        ["31/01/24", "15/02/24", "02/03/24", "20/03/24"],
    ],
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_an_ordinary_column_gets_no_finding(read, cells, separator):
    table = read(file_of(cells, separator, "price"))
    assert not table.findings
    assert table.kind("price") in ("continuous", "discrete", "date")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("icd9_code", ["250.1", "250.10", "038.9", "38.9"]),
        ("v1", ["250.1", "250.10", "038.9", "38.9"]),
        ("version", ["1.1", "1.2", "1.9", "1.10"]),
        ("ticked", ["1,3", "2", "1,10", "1,1"]),
    ],
)
def test_different_labels_never_become_one_number(columns, name, cells):
    text = file_of(cells, name=name, beside="0.5")
    assert columns(text)[name] == cells
    assert columns(file_of(cells), kinds={"x": "category"})["x"] == cells


def test_a_comma_that_the_rest_of_the_file_does_not_use_is_told(read):
    table = read(file_of(["1,3", "2", "2,4"], beside="0.5"))
    assert "'category'" in message(og.describe(table, "x"), "ambiguous_numbers")
    assert not warnings_of(og.describe(table, "k"))


def test_a_declared_category_of_plain_numbers_keeps_them(columns):
    assert columns(file_of(["0.5", "1", "2"]), kinds={"x": "category"})["x"] == [0.5, 1, 2]


def test_eurostat(read):
    table = read(
        "freq,geo\\TIME_PERIOD\t2021 \t2022 \t2023 \n"
        "A,AT\t5.5 \t6.0 p\t: \nA,BE\t: c\t4.0 e\t7.5 bp\nA,DE\t3.0 b\t: \t2.5 p\n"
    )
    assert table.to_polars().rows() == [
        ("A,AT", 5.5, 6, None),
        ("A,BE", None, 4, 7.5),
        ("A,DE", 3, None, 2.5),
    ]
    assert [(f.code, f.severity) for f in table.findings] == [("flagged_values", "note")]


def test_letters_after_every_whole_number_are_labels(columns):
    assert columns(file_of(["5 b", "5 c", "6 b"]))["x"] == ["5 b", "5 c", "6 b"]


@pytest.mark.parametrize("code", ["-9.99", "-99.9", "-999", "-9999.9", "9999"])
def test_a_code_for_missing_is_told_on_every_result(read, code):
    table = read(file_of([code if at % 4 == 0 else f"{at}.5" for at in range(40)]))
    for result in (og.check(table), og.describe(table, "x"), og.ttest(table, "x")):
        assert f"has {code} in 10 rows" in message(result, "missing_codes")
    assert not table.where(f"x != {code}").findings
    assert not og.read(table, missing=code).findings


def test_dates_with_the_year_first(read, columns):
    days = [date(2023, 4, 20) + timedelta(at) for at in range(20)]
    text = file_of([f"{day:%y/%m/%d}" for day in days])
    assert columns(text)["x"] == days
    assert "year_first" in message(og.describe(read(text), "x"), "ambiguous_dates")
    assert not read(text, year_first=True).findings
    assert columns(text, day_first=True)["x"][0] == date(2020, 4, 23)
    assert columns(file_of(["98/12/30", "99/01/02"]))["x"] == [date(1998, 12, 30), date(1999, 1, 2)]


@pytest.mark.parametrize("zone", ["+09:00", "+05:30", "-0800", "Z", " GMT+1", "+03:30", " EST"])
def test_a_column_with_one_offset_keeps_it(read, zone):
    table = read(file_of([f"2024-02-01T00:30:00{zone}", f"2024-02-29T23:30:00{zone}"]))
    assert table.derive(m="month(x)").to_polars()["m"].to_list() == [2, 2]
    first = table.to_polars()["x"][0]
    assert first.replace(tzinfo=None) == datetime(2024, 2, 1, 0, 30)
    if zone in ("+09:00", "+05:30", "-0800", "Z"):
        assert first == datetime.fromisoformat(f"2024-02-01T00:30:00{zone}")
    assert not table.findings


def test_several_offsets_become_utc_with_a_note(read):
    assert codes(read(file_of(["2024-01-31T10:00+01:00", "2024-07-31T10:00+02:00"]))) == {
        "mixed_offsets"
    }


def test_google_forms(columns):
    found = columns(
        '"Timestamp","Pets"\n"2024/01/31 1:20:30 PM GMT+1","Cat;Dog"\n'
        '"2024/02/01 9:05:00 AM GMT+1","Cat"\n'
    )
    assert [moment.hour for moment in found["Timestamp"]] == [13, 9]


def test_redcap(read):
    table = read(
        "record_id,redcap_event_name,intake_timestamp,age,race___1,intake_complete\n"
        "1,base_arm_1,2024-01-31 10:00:00,34,1,2\n1,week_1_arm_1,,,,\n"
        "2,base_arm_1,[not completed],50,0,0\n3,base_arm_1,2024-02-02 11:00:00,42,0,2\n"
    )
    assert (table.to_polars()["age"].mean(), table.kind("intake_timestamp")) == (42, "date")
    assert not table.findings


@pytest.mark.parametrize(
    "cells",
    [
        ["25:00:00", "30:00:00", "50:00:00"],
        ["1 days 01:00:00", "1 day, 6:00:00", "2 days 02:00:00"],
        ["5:00:00", "30:00:00", "70:00:00"],
    ],
)
def test_durations_in_text(read, cells):
    found = og.describe(read(file_of(cells)), "x")
    assert (found.table["mean"][0], found.conventions["units"]) == (35, {"x": "hours"})


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("encoding", ["cp1251", "shift_jis", "cp1252"])
def test_a_file_that_is_not_unicode_shows_what_it_became(saved, encoding, memory):
    label = "Nîmes" if encoding == "cp1252" else "Омск"
    path = saved(("town,n\n" + "Lyon,1\n" * 20_000 + f"{label},2\n").encode(encoding))
    said = message(og.describe(og.read(path, memory=memory), "n"), "encoding")
    assert "windows-1252" in said
    assert "encoding=" in said
    assert og.read(path).to_polars()["town"][-1] in said
    assert not og.read(path, encoding=encoding).findings


def test_an_encoding_is_decided_once_for_a_file(saved):
    rows = "café,1\n" * 30_000
    path = saved(f"k,n\n{rows}".encode() + b"th\xe9,2\n" + rows.encode())
    whole, pieces = og.read(path), og.read(path, memory="1MB")
    assert whole.to_polars().equals(pieces.to_polars())
    assert whole.to_polars()["k"].n_unique() == 2
    assert codes(whole) == {"encoding"}
    assert whole.findings == pieces.findings


def test_ticked_options_are_doubted_with_no_other_decimals_in_the_file(read):
    table = read('q,age\n"1,2",20\n2,21\n"1,3",22\n3,23\n"2,4",24\n')
    assert "If it is a list" in message(table, "ambiguous_numbers")
    assert not read('q,age\n"1,2",20\n2,21\n"7,3",22\n3,23\n').findings


def test_long_integers_beside_a_float_are_called_rounded(read):
    assert "rounded_integers" in codes(
        read("x\n1700000000000000001\n1700000000000000004\n1.70E+18\n")
    )


def test_times_declared_continuous_are_durations(read):
    text = "finish,age\n3:30:00,30\n4:15:00,40\n2:45:00,25\n"
    with pytest.raises(og.ColumnError, match="'finish': 'continuous'"):
        og.estimate(read(text), "finish")
    table = read(text, kinds={"finish": "continuous"})
    assert og.estimate(table, "finish").table["estimate"][0] == pytest.approx(3.5)
