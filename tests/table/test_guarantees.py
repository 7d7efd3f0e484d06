"""The reader's guarantees, on random tables written in the usual dialects and formats."""

import csv
import io
import json
from datetime import date

import polars as pl
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import ogive as og

seeded = settings(
    max_examples=25,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

LABELS = st.sampled_from(
    ["red", "dark blue", "a, b", "x; y", 'say "hi"', '5" nail', "two\nlines", "Zürich", "it's"]
)
VALUES = {
    "whole": st.integers(0, 10**5).map(lambda half: 2 * half),
    "long": st.integers(2**53, 2**62),
    "price": st.integers(0, 10**6).map(lambda cents: (cents + 25) / 100),
    "real": st.floats(-1e9, 1e9).map(lambda value: round(value + 0.0625, 4)),
    "day": st.dates(date(1950, 1, 1), date(2050, 1, 1)),
    "truth": st.booleans(),
    "label": LABELS,
}


@st.composite
def tables(draw, kinds=tuple(VALUES)):
    """A column that numbers the rows, and up to four others with gaps."""
    height = draw(st.integers(4, 12))
    columns = {"row": list(range(1, height + 1))}
    for at, kind in enumerate(draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4))):
        rest = st.lists(VALUES[kind] | st.none(), min_size=height - 1, max_size=height - 1)
        columns[f"{kind} {'abcd'[at]}"] = [draw(VALUES[kind]), *draw(rest)]
    return columns


@st.composite
def dialects(draw):
    separator = draw(st.sampled_from(",;\t|"))
    return {
        "delimiter": separator,
        "lineterminator": draw(st.sampled_from(["\n", "\r\n"])),
        "quoting": draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "decimal": draw(st.sampled_from(".,")) if separator == ";" else ".",
        "encoding": draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"])),
    }


def as_delimited(columns, decimal=".", encoding="utf-8", **dialect):
    def cell(value):
        return str(value).replace(".", decimal) if isinstance(value, float) else value

    writer = csv.writer(text := io.StringIO(), **dialect)
    writer.writerows([columns, *(map(cell, row) for row in zip(*columns.values(), strict=True))])
    return text.getvalue().encode(encoding)


def as_workbook(columns):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "d/m/yy"}) as book:
        sheet = book.add_worksheet()
        for at, (name, values) in enumerate(columns.items()):
            sheet.write_column(0, at, [name, *values])
    return file.getvalue()


def as_json_lines(columns):
    rows = pl.DataFrame(columns).to_dicts()
    return "".join(json.dumps(row, default=str) + "\n" for row in rows)


def held(table):
    return table.to_polars().to_dict(as_series=False)


def told(table, column):
    """The warnings on a result that uses the column."""
    found = og.describe(table, column).findings
    return " ".join(each.message for each in found if each.severity == "warning")


@seeded
@given(tables(), dialects())
def test_a_clean_table_comes_back_whole_with_no_warning(read, either_way, columns, dialect):
    table = read(as_delimited(columns, **dialect))
    assert held(table) == columns
    assert {finding.code for finding in table.findings} <= {"encoding", "subtotals"}


@seeded
@given(tables(), st.data())
def test_every_line_is_accounted_for(read, columns, data):
    """A quote put anywhere costs no row, or else the line is named."""
    columns = {name: [str(v).replace("\n", " ") for v in cells] for name, cells in columns.items()}
    lines = as_delimited(columns, lineterminator="\n").decode().splitlines()
    for _ in range(data.draw(st.integers(1, 2))):
        at = data.draw(st.integers(2, len(lines) - 1))
        place = data.draw(st.integers(lines[at].index(",") + 1, len(lines[at])))
        lines[at] = f'{lines[at][:place]}"{lines[at][place:]}'
    try:
        found = held(read("\n".join(lines) + "\n"))
    except og.FileError as error:
        found = {"row": range(1, len(lines))} if str(error).startswith("Line ") else {}
    assert list(found["row"]) == list(range(1, len(lines)))


CELLS = st.from_regex(
    r"[-(]?[$£]?[0-9]{1,4}([.,/:-][0-9]{1,3}){0,2}(%|m|k| kg| p|e3|\))?", fullmatch=True
)


@seeded
@given(tables(["whole", "price", "day"]), st.lists(CELLS, min_size=1, max_size=3), dialects())
def test_no_cell_becomes_missing_unannounced(read, either_way, columns, odd, dialect):
    name = list(columns)[-1]
    columns[name][1 : 1 + len(odd)] = odd
    table = read(as_delimited(columns, **dialect))
    lost = held(table)[name].count(None) - columns[name].count(None)
    assert not lost or f"{lost} of the " in told(table, name)


@seeded
@given(
    st.lists(st.from_regex(r"0?[12]\.[15]0?", fullmatch=True), min_size=3, max_size=12), dialects()
)
def test_different_codes_stay_different(read, either_way, codes, dialect):
    columns = {"row": list(range(len(codes))), "dx_code": codes, "x": codes}
    table = read(as_delimited(columns, **dialect), kinds={"x": "category"}).to_polars()
    assert table["dx_code"].n_unique() == table["x"].n_unique() == len(set(codes))


@seeded
@given(
    st.lists(st.integers(100, 99_999), min_size=3, max_size=12), st.sampled_from(".,"), dialects()
)
def test_grouped_thousands_are_right_or_told(read, wholes, mark, dialect):
    wholes = [*wholes, 950]
    columns = {"row": list(range(len(wholes))), "x": [f"{n:,}".replace(",", mark) for n in wholes]}
    table = read(as_delimited(columns, **dialect))
    assert held(table)["x"] == wholes or "ambiguous_numbers" in {f.code for f in table.findings}


@seeded
@given(
    tables(["whole", "price", "real", "day", "truth"]),
    st.sampled_from([as_workbook, as_json_lines]),
)
def test_what_arrives_typed_stays_typed(read, columns, write):
    beside = {"comma": ["2,5"] * len(columns["row"])}
    found = held(read(write(columns | beside), decimal=","))
    assert found == columns | {"comma": [2.5] * len(columns["row"])}


@seeded
@given(st.sets(st.integers(1, 39), min_size=1, max_size=2), st.integers(0, 39), st.integers(2, 3))
def test_a_finding_counts_the_rows_that_remain(saved, strays, least, divisor):
    path = saved("i,x\n" + "".join(f"{i},{'lost' if i in strays else i}\n" for i in range(40)))
    expected = sum(i >= least and i % divisor == 0 for i in strays)
    for memory in (None, "1KB"):
        table = og.read(path, memory=memory).where(f"i >= {least}").where(f"i % {divisor} == 0")
        assert [int(each.message.split()[0]) for each in table.findings] == [expected][:expected]
