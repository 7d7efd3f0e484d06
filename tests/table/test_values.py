from datetime import UTC, date, datetime, time

import polars as pl
import pytest

import ogive as og
from tests.helpers import codes, message

pytestmark = pytest.mark.usefixtures("either_way")


def file_of(cells, separator=";"):
    return "".join(
        f'{key}{separator}"{cell}"\n' for key, cell in [("k", "x"), *(("a", c) for c in cells)]
    )


JANUARY_31, MARCH_2 = date(2024, 1, 31), date(2024, 3, 2)
SPELLINGS = [
    (["1.234,50", "7,5", "12"], [1234.5, 7.5, 12]),
    (["1,234.50", "7.5", "1,000"], [1234.5, 7.5, 1000]),
    (["1 234,5", "12\u202f000,25"], [1234.5, 12000.25]),
    (["1'234.5", "12’000"], [1234.5, 12000]),
    (["12,34,567", "1,00,000", "950"], [1234567, 100000, 950]),
    (["1,200", "15", "22,345"], [1200, 15, 22345]),
    (["12%", "7.5 %"], [12, 7.5]),
    (["$1,200.50", "-$3", "$-4", "($5.25)", "6"], [1200.5, -3, -4, -5.25, 6]),
    (["3,5 €", "1.200,00 €"], [3.5, 1200]),
    (["Rs. 1,50,000", "Rs. 20"], [150000, 20]),
    (["−3.5", "(2)", "4-", "+1"], [-3.5, -2, -4, 1]),
    (["5%", "0.5", "7%", "8%", "0"], [5, 0.5, 7, 8, 0]),
    (["12 kg", "7.5 kg"], [12, 7.5]),
    (["1e3", "2,5E-1", "１２"], [1000, 0.25, 12]),
    (["1", "NA", "n/a", "-", "#N/A", ".", " 2 ", ""], [1, None, None, None, None, None, 2, None]),
    (["1", "2", "3", "2.5"], [1, 2, 3, 2.5]),
    (["Yes", "NO", "tRue", "false", "NA"], [True, False, True, False, None]),
    (["12345", "54321", "11111", "00501"], ["12345", "54321", "11111", "00501"]),
    (["1", "2", "3", "90000000000000000001"], ["1", "2", "3", "90000000000000000001"]),
    (["9007199254740993", "9007199254740995"], [9007199254740993, 9007199254740995]),
    (["1", "2", "3+", "3+", "1", "3+"], ["1", "2", "3+", "3+", "1", "3+"]),
    (["5 kg", "7 lb", "2 kg", "3 lb"], ["5 kg", "7 lb", "2 kg", "3 lb"]),
    (["yes", "no", "yes", "maybe"], ["yes", "no", "yes", "maybe"]),
    (["None", "Some", "-", "N/A"], ["None", "Some", "-", None]),
    ([" Pérez", "Pe\u0301rez "], ["Pérez", "Pérez"]),
    (["2024-01-31", "2024/3/2"], [JANUARY_31, MARCH_2]),
    (["02/03/2024", "31/01/2024"], [MARCH_2, JANUARY_31]),
    (["3/2/24", "1/31/24"], [MARCH_2, JANUARY_31]),
    (["02.03.2024", "01.01.2024"], [MARCH_2, date(2024, 1, 1)]),
    (["31 Jan 2024", "2-MAR-24", "2nd March 2024"], [JANUARY_31, MARCH_2, MARCH_2]),
    (["January 31, 2024", "Sat, Mar. 2nd, 2024"], [JANUARY_31, MARCH_2]),
    (["2024-01-31 00:00:00", "2024-03-02 00:00:00"], [JANUARY_31, MARCH_2]),
    (["2024-01", "Mar 2024"], [date(2024, 1, 1), date(2024, 3, 1)]),
    (["2010-11", "2011-12"], ["2010-11", "2011-12"]),
    (["9:05", "1:30 PM"], [time(9, 5), time(13, 30)]),
    (["1.2.3", "1.10.2"], ["1.2.3", "1.10.2"]),
    (
        [*["2024-01-31 00:00"] * 3, "2024-01-31T10:20:30.5", "1/31/2024 1:05 pm"],
        [
            *[datetime(2024, 1, 31)] * 3,
            datetime(2024, 1, 31, 10, 20, 30, 500_000),
            datetime(2024, 1, 31, 13, 5),
        ],
    ),
    (
        ["2024-01-31T10:00:00Z", "2024-01-31T12:00:00+02:00"],
        [datetime(2024, 1, 31, 10, tzinfo=UTC)] * 2,
    ),
]


@pytest.mark.parametrize(("cells", "expected"), SPELLINGS, ids=lambda cells: str(cells[-1]))
def test_spellings(cells, expected, columns):
    assert columns(file_of(cells))["x"] == expected


def test_a_type_holds_for_the_whole_file(read):
    rows = "".join(f"{i},{i},{10000 + i},{i},{i},{i}.5,\n" for i in range(40))
    table = read(f"a,b,zip,c,d,e,late\n{rows}0.5,7,00501,1,1,NA,x\n")
    assert table.to_polars().row(-1) == (0.5, 7, "00501", 1, 1, None, "x")
    assert table.to_polars().row(0) == (0, 0, "10000", 0, 0, 0.5, None)
    assert table.schema["b"] == pl.Int64


def test_a_stray_word_is_reported_and_the_numbers_stay_usable(read):
    rows = [f'"a\nb",{i}' for i in range(30)]
    rows[20] = "c,pending"
    table = read("Title\nk,x\n\n" + "\n".join(rows))
    assert "1 of the 30 values in 'x' is not a number ('pending' in line 44)" in message(
        table, "unreadable_values"
    )
    described = og.describe(table, "x", stats=["n", "missing", "sum"])
    assert described.table.row(0) == ("x", 29, 1, sum(range(30)) - 20)
    assert "unreadable_values" in codes(described)


def test_many_strays_keep_the_column_as_text_unless_its_kind_is_declared(read, columns):
    text = file_of(["1", "2", "<5", "4", "<5", "6", "<5", "8"])
    assert "3 of the 8 values" in message(read(text), "mixed_values")
    assert columns(text, kinds={"X": "continuous"})["x"] == [1, 2, None, 4, None, 6, None, 8]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("usual", [".123", ".123456"])
@pytest.mark.parametrize("zone", ["", "+02:00"])
def test_fractions_of_a_second_keep_their_digits_at_any_length(columns, usual, zone):
    fractions = [usual] * 20 + [".987654321"[:length] for length in (0, 2, 3, 4, 5, 6, 7, 8, 10)]
    cells = [f"2024-01-31T10:20:30{fraction}{zone}" for fraction in fractions]
    assert columns(file_of(cells))["x"] == list(map(datetime.fromisoformat, cells))


def test_an_impossible_date_is_unreadable(read):
    assert "'2023-02-29' in line 4" in message(
        read(file_of(["2023-01-01", "2023-01-02", "2023-02-29"])), "unreadable_values"
    )


def test_ambiguous_dates_are_an_error_only_when_used(read, columns):
    text = "day,x\n01/02/2024,1\n03/04/2024,2\n"
    table = read(text)
    assert og.describe(table).table["mean"][0] == 1.5
    assert "ambiguous_dates" in codes(og.describe(table)) - codes(og.describe(table, "x"))
    for use in (lambda: og.describe(table, "day"), lambda: table.where("DAY > '2024-02-01'")):
        with pytest.raises(og.ColumnError, match=r"01/02/2024 could have.*day_first"):
            use()
    assert columns(text, day_first=True)["day"][0] == date(2024, 2, 1)
    assert columns(text, day_first=False)["day"][0] == date(2024, 1, 2)
    assert columns("a,b\n01/02/2024,1/31/2024\n")["a"] == [date(2024, 1, 2)]


def test_dates_in_both_orders_are_not_guessed(read):
    assert "its month" in read(file_of(["31/01/2024", "02/03/2024", "01/31/2024"])).unsettled["x"]


def test_an_ambiguous_mark_follows_the_file_or_asks(read, columns):
    assert columns("x;y\n1.234;0,5\n2.345;1,5\n")["x"] == [1234, 2345]
    assert columns("x;y\n1,234;0,5\n2,345;1,5\n")["x"] == [1.234, 2.345]
    assert columns("x,y\n1.234,a\n2.345,b\n")["x"] == [1.234, 2.345]
    assert columns(file_of(["1,234", "2,345"], ","))["x"] == [1234, 2345]
    text = file_of(["1,234", "2,345"])
    assert "decimal=" in message(read(text), "ambiguous_numbers")
    assert columns(text, decimal=",")["x"] == [1.234, 2.345]
    assert columns(text, decimal=".")["x"] == [1234, 2345]


def test_both_marks_in_a_column_are_read_and_reported(read):
    table = read(file_of(["1.5", "2.5", "3.5", "4,5"]))
    assert table.to_polars()["x"].to_list() == [1.5, 2.5, 3.5, 4.5]
    assert codes(table) == {"mixed_decimals"}


@pytest.mark.parametrize(
    ("text", "options", "code"),
    [
        ("r,v\nNA,1\nEU,2\nNA,5\n", {}, "na_label"),
        ("r,v\nNA,1\nEU,NA\nAS,5\n", {}, "na_label"),
        ("r,v\nNA,1\nFR,2\nZA,5\n", {}, "na_label"),
        ("r,v\nNA,1\nmale,NA\nfemale,5\n", {}, "na_missing"),
        ("r,v\nNA,1\nmale,2\nfemale,5\n", {}, "na_missing"),
        ('"r","v"\nNA,1\n"NY",2\n"CA",5\n', {}, "na_missing"),
        ("r,v\nNA,1\nEU,2\nNA,5\n", {"missing": "NA"}, None),
        ("r,v\nNA,1\nmale,NA\n", {"missing": ""}, "kept"),
        ("r,v\nNA,1\nmale,NA\n", {"missing": {"r": []}}, "kept"),
    ],
)
def test_na_among_labels_is_judged_by_the_evidence(text, options, code, read):
    table = read(text, **options)
    assert table.to_polars()["r"][0] == ("NA" if code in ("na_label", "kept") else None)
    assert codes(table) == {code} - {None, "kept"}


def test_listed_marks_are_missing(columns):
    text = "a,b,c\n1,-999.0,none given\n-999,2.5,x\n"
    assert columns(text, missing=[-999, "none given"]) == {
        "a": [1, None],
        "b": [None, 2.5],
        "c": [None, "x"],
    }
    assert columns(text, missing={"B": -999})["a"] == [1, -999]


def test_declared_kinds_decide_the_type(read):
    kinds = {"a": "discrete", "b": "identifier", "c": "date", "d": "boolean", "e": "category"}
    table = read("a,b,c,d,e\n01,1.50,45322,Y,10\n02,7,20240302,0,9\n", kinds=kinds)
    assert table.to_polars().rows() == [
        (1, "1.50", JANUARY_31, True, 10),
        (2, "7", MARCH_2, False, 9),
    ]
    assert {name: table.kind(name) for name in kinds} == kinds


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"separator": "::"},
        {"header": 0},
        {"encoding": "klingon"},
        {"sheet": 1},
        {"kinds": {"a": "number"}},
        {"memory": "lots"},
        {"memory": -1},
    ],
    ids=str,
)
def test_an_impossible_option_is_refused(options, saved):
    with pytest.raises(og.OptionError):
        og.read(saved("a\n1\n"), **options)


def test_codes_with_an_e_are_not_powers_of_ten(tmp_path):
    (path := tmp_path / "t.csv").write_text("code,size\n1E5,1E5\n2E3,2E3\n")
    assert og.read(path).to_polars().row(1) == ("2E3", 2000.0)


def test_a_result_has_the_findings_on_the_columns_that_it_depends_on(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b,c\n1,2,7\n2,x,1\n3,4,8\n4,5,2\n6,9,5\n")
    table = og.read(path)
    unaffected = [og.describe(table, "a"), og.histogram(table, "A"), og.regress(table, "a ~ c")]
    affected = [
        og.describe(table),
        og.describe(table, "B"),
        og.describe(table, "a", by="b"),
        og.describe(table, "a", weights="b"),
        og.describe(table.derive(d="b + 1", e="2 * d"), "e"),
        og.describe(table.derive(d="b + 1").where("d > 0"), "a"),
        og.regress(table, "a ~ log(b)"),
        og.regress(table, "a ~ ."),
    ]
    assert not any("unreadable_values" in codes(result) for result in unaffected)
    assert all("unreadable_values" in codes(result) for result in affected)


def test_two_digit_years_of_birth_are_not_decades_ahead(tmp_path):
    (path := tmp_path / "t.csv").write_text("DOB,due\n01/31/55,01/31/55\n02/15/05,02/15/05\n")
    years = [[day.year for day in row] for row in og.read(path).to_polars().rows()]
    assert years == [[1955, 2055], [2005, 2005]]


def test_ip_addresses_are_not_grouped_digits(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("client_ip;sum\n192.168.100.200;192.168.100.200\n172.116.254.101;1.000.000\n")
    assert og.read(path).to_polars().row(0) == ("192.168.100.200", 192_168_100_200)
