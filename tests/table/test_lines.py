"""Every line is a row, part of a well-formed quoted field, or set aside and reported."""

import polars as pl
import pytest
from scipy import stats

import ogive as og
from tests.helpers import codes, message

pytestmark = pytest.mark.usefixtures("either_way")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('"10" pipe"', '10" pipe'),
        (r'"10\" pipe"', '10" pipe'),
        (r'"10\""', '10"'),
        ('10" pipe', '10" pipe'),
        ('"10" pipe', '"10" pipe'),
        (r'"say \"hi\", ok"', 'say "hi", ok'),
        (r'"a \", b"', 'a ", b'),
        (r'"C:\dir\"', "C:\\dir\\"),
    ],
)
def test_a_stray_quote_joins_no_rows(written, meant, read):
    rows = (
        f'{i},"rod {i}",{i}' if i not in (10, 90) else f"{i},{written},{i}" for i in range(1, 101)
    )
    table = read("id,item,n\n" + "\n".join(rows) + "\n").to_polars()
    assert table["n"].to_list() == list(range(1, 101))
    assert table["item"].gather([9, 10, 89]).to_list() == [meant, "rod 11", meant]


def test_escaped_quotes_between_spaces_as_r_writes_them(columns):
    text = '"x" "y"\n"1" "say \\"hi there" 2\n"2" "b" 4\n"3" "c d" 6\n'
    assert columns(text)["x"] == ['say "hi there', "b", "c d"]


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_short_rows_are_read_and_reported(read, quote, end):
    table = read(f"a,b,note\n1,4,{quote}hi{quote}\n2,5\n\n3,6\n4,7,x\n5,8\n".replace("\n", end))
    assert table.to_polars().rows() == [
        (1, 4, "hi"),
        (2, 5, None),
        (3, 6, None),
        (4, 7, "x"),
        (5, 8, None),
    ]
    assert "3 rows (line 3, line 5 and line 7)" in message(table, "short_rows")
    assert table.findings[0].severity == "note"
    assert "1 row (line 7) has" in message(table.where("a > 3"), "short_rows")
    assert not table.where("note is not None").findings


def test_a_lone_short_row_is_a_warning(read):
    (finding,) = read("a,b,c\n1,2,3\n4,5\n6,7,8\n").findings
    assert (finding.code, finding.severity) == ("short_rows", "warning")


def test_a_bank_statement(read):
    lines = [f"{day:02}/03/2024,Card payment to shop {day},{day}.50" for day in range(1, 29)]
    lines[13] = "14/03/2024,Salary,,2000.00,March"
    head = "Account:,12345678\nPeriod:,March 2024\n\nDate,Details,Debit,Credit,Memo\n"
    table = read(head + "\n".join(lines) + "\n").to_polars()
    assert table.columns == ["Date", "Details", "Debit", "Credit", "Memo"]
    assert table.select(pl.sum("Debit", "Credit")).row(0) == (406 - 14 + 27 * 0.5, 2000)


GROUPS, SCORES = list("abababab"), [3, 4, 5, 3, 2, 5, 4, 4]


def test_qualtrics(read):
    head = (
        "StartDate,ResponseId,Q1,Q2\n"
        'Start Date,Response ID,Which arm?,"How well, from 1 to 5?"\n'
        '"{""ImportId"":""startDate"",""timeZone"":""Z""}","{""ImportId"":""_recordId""}",'
        '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"\n'
    )
    rows = (f"2024-01-0{i + 1} 10:00:00,R_{i},{GROUPS[i]},{SCORES[i]}\n" for i in range(8))
    table = read(head + "".join(rows))
    assert codes(table) == {"lines_set_aside"}
    assert table.descriptions["Q2"] == "How well, from 1 to 5?"
    expected = stats.ttest_ind(SCORES[::2], SCORES[1::2], equal_var=False).pvalue
    assert og.ttest(table, "Q2", by="Q1").table["p_value"][0] == pytest.approx(expected)


def test_qualtrics_with_labels_alone(columns):
    keys = '"{""ImportId"":""QID1""}","{""ImportId"":""QID2""}"'
    assert columns(f"Q1,Q2\nArm,Mood\n{keys}\na,good\nb,bad\n")["Q1"] == ["a", "b"]


@pytest.mark.parametrize("heading", ["Response", "Réponse"])
def test_surveymonkey(read, heading):
    head = f"Respondent ID,Which arm?,How well?,Which pets?,\n,{heading},{heading},Cat,Dog\n"
    rows = (
        f"{1000 + i},{GROUPS[i]},{SCORES[i]},{'Cat' * (i < 3)},{'Dog' * (i > 5)}\n"
        for i in range(8)
    )
    table = read(head + "".join(rows))
    assert table.columns == ["Respondent ID", "Which arm?", "How well?", "Cat", "Dog"]
    assert table.to_polars()["How well?"].to_list() == SCORES
    assert table.descriptions["Dog"] == "Which pets? - Dog"
    assert codes(table) == {"lines_set_aside"}


def test_rows_of_metadata_above_a_series(read):
    head = (
        ",Employed,Unemployed\nUnit,000,000\nSeries Type,Trend,Trend\nCollection Month,1,1\n"
        "Series Start,Jan-2020,Jan-2020\nNo. Obs,12,12\nSeries ID,A844X,A845Y\n"
    )
    rows = (f"2020-{month:02}-01,{100 + month}.5,{month}.5\n" for month in range(1, 13))
    table = read(head + "".join(rows))
    assert table.to_polars()["Unemployed"].mean() == 7
    assert table.to_polars().dtypes[0] == pl.Date
    assert "Set aside 6 lines" in message(table, "lines_set_aside")


@pytest.mark.parametrize("extra", range(6))
def test_a_logger_with_four_header_rows(read, extra):
    names = ["TIMESTAMP", "RECORD", "BattV", "AirT", *(f"T{at}" for at in range(extra))]
    head = [
        ["TOA5", "Field", "CR1000", "1234", "CR1000.Std.32", "CPU:met.CR1", "5678", "Hourly"],
        names,
        ["TS", "RN", "Volts", *["Deg C"] * (1 + extra)],
        ["", "", "Min", *["Avg"] * (1 + extra)],
    ]
    text = "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in head)
    text += "".join(
        f'"2024-01-01 {i:02}:00:00",{i},12.5{f",{i}.5" * (1 + extra)}\n' for i in range(10)
    )
    table = read(text)
    assert (table.columns, table.to_polars()["AirT"].mean()) == (names, 5)
    assert codes(table) == {"lines_set_aside"}


def test_names_that_span_columns_beside_one_that_spans_rows(columns):
    found = columns("Area,Rural,,Urban,\n,m,f,m,f\nA,1,2,3,4\nB,5,6,7,8\n")
    assert list(found) == ["Area", "Rural m", "Rural f", "Urban m", "Urban f"]
    assert found["Urban f"] == [4, 8]


@pytest.mark.parametrize(
    "first", ["Al,,", ",3,red", "Al,absent,red", "Al,unknown,teal", ",,red", ",absent,red"]
)
def test_a_first_row_with_gaps_or_a_stray_is_data(read, first):
    rest = "".join(f"N{i},{i},{'red' if i % 2 else 'blue'}\n" for i in range(12))
    assert read(f"name,age,team\n{first}\n{rest}").to_polars().height == 13


def test_lines_set_aside_in_any_number_of_files_are_counted(saved):
    paths = [saved("Title\nk,x\na,1\nb,2\n", f"{at}.csv") for at in range(6)]
    assert "3 lines in 3 more files" in message(og.read(paths), "lines_set_aside")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Region,Exports,,Imports,\n,2020,2021,2020,2021", ["Exports 2020", "Exports 2021"]),
        ("Region,Exports,,Imports,\nYear,2020,2021,2020,2021", ["Exports 2020", "Exports 2021"]),
        ("Region,2020,,2021,\n,Urban,Rural,Urban,Rural", ["2020 Urban", "2020 Rural"]),
        ("Region,a,b,c,d\n(1),(2),(3),(4),(5)", ["a", "b"]),
        ("Region,a,b,c,d\n1,2,3,4,5", ["a", "b"]),
        (",x,x,y,y\n,mean,max,mean,max\nRegion,,,,", ["x mean", "x max"]),
    ],
)
def test_numbers_in_a_second_row_of_headings_are_no_data(header, names, columns):
    found = columns(f"{header}\nN,11.5,2,13,4\nS,15,6.5,17,8\nE,19,10,21.5,12\nW,23,14,25,16.5\n")
    assert list(found)[1:3] == names
    assert list(found.values())[:2] == [list("NSEW"), [11.5, 15, 19, 23]]


def test_a_first_row_of_refusals_is_data(columns):
    found = columns("name,age,wt\nAnn,unknown,refused\nBob,31,60\nCy,40,70\nDi,35,65\n")
    assert found["name"] == ["Ann", "Bob", "Cy", "Di"]


def test_a_rating_called_average_stays(read):
    table = read("rating,n\nExcellent,12\nGood,30\nPoor,19\nAverage,20\n")
    assert table.to_polars().height == 4
    assert "total_row" in codes(table)


@pytest.mark.parametrize("last", [7.5, 2.5])  # The second is the mean of the rows above.
def test_a_last_label_that_earlier_rows_have_is_no_total(read, last):
    table = read("rating,x\n" + "Good,1.5\nAverage,3.5\n" * 4 + f"Average,{last}\n")
    assert table.to_polars()["x"].to_list() == [1.5, 3.5] * 4 + [last]
    assert "total_row" not in codes(table)


def test_a_legend_of_flags_is_set_aside(columns):
    legend = ",,\nSpecial value,,\n:,not available,\nAvailable flags:,,\np,provisional,\n"
    rows = "Malta,1.5,2\nSpain,3,:\nItaly,4,5\n" * 5
    assert columns(f"GEO,2020,2021\n{rows}{legend}")["2020"] == [1.5, 3, 4] * 5
