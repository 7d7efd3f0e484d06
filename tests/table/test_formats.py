import bz2
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from datetime import date, datetime, time
from importlib import import_module

import polars as pl
import pytest
import xlsxwriter

import ogive as og
from ogive.table.text import decode
from tests.conftest import ROOT
from tests.helpers import codes, message

TEXT = "town,price\nZürich,1.5\nNîmes,2.5\n"
TABLE = {"town": ["Zürich", "Nîmes"], "price": [1.5, 2.5]}
RECORDS = [{"town": "Zürich", "price": 1.5}, {"town": "Nîmes", "price": 2.5}]
ROWS = [["town", "price"], ["Zürich", 1.5], ["Nîmes", 2.5]]
zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")


def zipped(**members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in members.items():
            writer.writestr(name, content)
    return archive.getvalue()


def in_polars(method):
    file = io.BytesIO()
    getattr(pl.DataFrame(TABLE), method)(file)
    return file.getvalue()


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return file.getvalue()


def old_workbook():
    file, book = io.BytesIO(), pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Prices")
    for at, row in enumerate(ROWS):
        for column, value in enumerate(row):
            sheet.write(at, column, value)
    book.save(file)
    return file.getvalue()


def open_document():
    file = io.BytesIO()
    pytest.importorskip("odf")
    pytest.importorskip("pandas").DataFrame(TABLE).to_excel(file, engine="odf", index=False)
    return file.getvalue()


FORMATS = {
    **{name: lambda name=name: TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "utf-16-be": lambda: ("\ufeff" + TEXT).encode("utf-16-be"),
    **{m.__name__: lambda m=m: m.compress(TEXT.encode()) for m in (gzip, bz2, lzma, zstd)},
    "zip": lambda: zipped(table=TEXT),
    "parquet": lambda: in_polars("write_parquet"),
    "arrow": lambda: in_polars("write_ipc"),
    "arrows": lambda: in_polars("write_ipc_stream"),
    "jsonl": lambda: in_polars("write_ndjson"),
    "jsonl.gz": lambda: gzip.compress(in_polars("write_ndjson")),
    "records": lambda: json.dumps(RECORDS, indent=2),
    "wrapped": lambda: json.dumps({"count": 2, "results": RECORDS}),
    "columns": lambda: json.dumps(TABLE),
    "rows": lambda: json.dumps(ROWS),
    "split": lambda: json.dumps({"columns": ROWS[0], "index": [0, 1], "data": ROWS[1:]}),
    "indexed": lambda: json.dumps({key: dict(enumerate(v)) for key, v in TABLE.items()}),
    "xlsx": lambda: workbook(Prices=ROWS),
    "xls": old_workbook,
    "ods": open_document,
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_table(name, columns):
    assert columns(FORMATS[name](), f"table.{name}") == TABLE


def test_other_encodings_are_named(columns):
    assert columns("город,n\nОмск,1\n".encode("cp1251"), encoding="cp1251")["город"] == ["Омск"]
    with pytest.raises(og.FileError, match="is not utf-8 text"):
        columns(TEXT.encode("cp1252"), encoding="utf-8")
    assert decode("5 €".encode("cp1252"), "price") == "5 €"


def test_an_accent_far_down_a_windows_file_is_read(saved):
    path = saved(("town,n\n" + "Lyon,1\n" * 20_000 + "Nîmes,2\n").encode("cp1252"))
    for memory in (None, "1MB"):
        assert og.read(path, memory=memory).to_polars().row(-1) == ("Nîmes", 2)


def test_json_values_follow_the_same_rules(read):
    lines = [
        '{"id": 90000000000000000001, "x": 1, "at": {"day": "2024-01-31"}}',
        '{"id": 90000000000000000002, "x": "2.5", "tags": [1, 2]}',
        "",
        '{"id": 3, "x": "oops"}',
        '{"x": 4, "late": true}',
    ]
    table = read("\n".join(lines))
    assert table.to_polars().to_dict(as_series=False) == {
        "id": ["90000000000000000001", "90000000000000000002", "3", None],
        "x": [1, 2.5, None, 4],
        "at.day": [date(2024, 1, 31), None, None, None],
        "tags": [None, "[1, 2]", None, None],
        "late": [None, None, None, True],
    }
    assert "'oops' in line 4" in message(table, "unreadable_values")


def test_json_lines_keep_their_key_order_and_mixed_values(columns):
    found = columns(
        '{"b": 1, "c": true}\n{"a": 2, "b": 1.5, "c": 7}\n{"b": "x", "a": 1, "c": 8}\n' * 3
    )
    assert list(found) == ["b", "c", "a"]
    assert list(columns('{"b": 1}\n{"a": 2, "b": 3}\n' * 9)) == ["b", "a"]
    assert found["c"][:2] == ["true", "7"]
    assert found["b"][:3] == ["1", "1.5", "x"]


def test_a_workbook_opens_at_its_first_table_and_names_the_other_sheets(read, columns):
    book = workbook(Cover=[["Prices"], ["Made by hand"]], Empty=[], Data=ROWS, Old=[["x"], [1]])
    assert columns(book) == TABLE
    assert "'Cover' and 'Old'" in message(read(book), "other_sheets")
    assert columns(book, sheet="old") == columns(book, sheet=4) == {"x": [1]}
    with pytest.raises(og.FileError, match="no sheet 'New'"):
        read(book, sheet="New")


def test_a_sheet_keeps_every_digit_and_follows_the_same_rules(read):
    moment = datetime(2024, 1, 31, 10, 30)
    rows = [
        ["Prices"],
        [],
        ["code", "small", "day", "moment", "clock", "mixed", "n"],
        ["007", 1.234567890123e-12, date(2024, 1, 31), moment, time(9, 5), 1.234, 10],
        [],
        ["010", 1 / 3, "2024-03-02", datetime(2024, 2, 1), time(0, 0), "2.5", 20],
        ["100", 1.989e30, None, None, None, "lost", 30],
        ["Total", None, None, None, None, None, 60],
        ["Source: us"],
    ]
    table = read(workbook(Data=rows))
    assert table.to_polars().rows() == [
        ("007", 1.234567890123e-12, date(2024, 1, 31), moment, time(9, 5), 1.234, 10),
        ("010", 1 / 3, date(2024, 3, 2), datetime(2024, 2, 1), time(0, 0), 2.5, 20),
        ("100", 1.989e30, None, None, None, None, 30),
    ]
    assert codes(table) == {"lines_set_aside", "total_row", "unreadable_values"}
    assert "'lost' in row 7" in message(table, "unreadable_values")
    assert "row 8" in message(table, "total_row")
    assert "row 9" in message(table, "lines_set_aside")


def test_files_are_matched_by_column_name(saved, tmp_path, either_way):
    saved("zip,day,x\n12345,01/02/2024,1\n23456,01/02/2024,1\n", "a.csv")
    saved("X;Day;zip\n2,5;31/01/2024;00501\n", "b.csv")
    assert og.read(tmp_path / "*.csv").to_polars().rows()[1:] == [
        ("23456", date(2024, 2, 1), 1.0),
        ("00501", date(2024, 1, 31), 2.5),
    ]
    saved("zip,day,y\n1,2,3\n", "c.csv")
    with pytest.raises(og.FileError, match=r"c\.csv' has other columns.*lacks 'x' and adds 'y'"):
        og.read(tmp_path / "*.csv")


def test_parquet_files_are_matched_by_name_and_type(tmp_path):
    pl.DataFrame({"a": [1], "b": ["x"]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"B": ["y"], "a": [2.5]}).write_parquet(tmp_path / "2.parquet")
    assert og.read(tmp_path).to_polars().rows() == [(1.0, "x"), (2.5, "y")]
    pl.DataFrame({"a": ["z"], "b": ["z"]}).write_parquet(tmp_path / "3.parquet")
    with pytest.raises(og.FileError, match=r"'a' holds String in '.*3\.parquet'"):
        og.read(tmp_path)


ENCRYPTED = (
    b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600) + "EncryptedPackage".encode("utf-16-le")
)
BAD_FILES = {
    "empty": (lambda: "", "is empty"),
    "blank": (lambda: "\ufeff \n\n", "is empty"),
    "separators": (lambda: ",,\n,,\n", "is empty"),
    "no records": (lambda: "[]", "is empty"),
    "empty sheets": (lambda: workbook(One=[]), "is empty"),
    "binary": (lambda: bytes(range(256)) * 4, "binary data"),
    "utf-16 unmarked": (lambda: TEXT.encode("utf-16-le"), "encoding='utf-16-le'"),
    "pdf": (lambda: "%PDF-1.7 and so on", "a PDF document"),
    "web page": (lambda: "<!DOCTYPE html><title>Not found</title>", "a web page"),
    "cut gzip": (lambda: gzip.compress(TEXT.encode())[:-9], "cut-off compressed file"),
    "cut zstd": (lambda: zstd.compress(TEXT.encode())[:-3], "cut-off compressed file"),
    "cut xlsx": (lambda: workbook(Data=ROWS)[:-200], "cut-off workbook"),
    "cut parquet": (lambda: in_polars("write_parquet")[:-20], "cut-off Parquet file"),
    "cut arrow": (lambda: in_polars("write_ipc")[:-20], "cut-off Arrow file"),
    "cut json": (lambda: json.dumps(RECORDS)[:-5], "not valid JSON"),
    "cut jsonl": (lambda: in_polars("write_ndjson") + b'{"town": "Pa', "Line 3 .* not valid JSON"),
    "deep json": (lambda: "[" * 100_000, "nests too deeply"),
    "archive": (lambda: zipped(a="1", b="2"), "zip archive"),
    "password": (lambda: ENCRYPTED, "password"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_sentence(name, saved):
    content, cause = BAD_FILES[name]
    with pytest.raises(og.FileError, match=cause) as raised:
        og.read(saved(content(), "bad"))
    assert "\n" not in str(raised.value)


def test_folders_and_missing_paths(saved, tmp_path):
    saved(TEXT, "prices.csv")
    with pytest.raises(og.FileError, match="is a folder"):
        og.read(tmp_path)
    with pytest.raises(og.FileError, match=r"no file.*Did you mean 'prices\.csv'"):
        og.read(tmp_path / "price.csv")


def test_limits(saved, monkeypatch):
    with pytest.raises(og.LimitError, match="100,001 columns"):
        og.read(saved("a," * 100_000 + "a\n"))
    with pytest.raises(og.LimitError, match="cell longer"):
        og.read(saved("a,b\n1,x\n2," + "x" * (10**7 + 1) + "\n"))
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(og.LimitError, match="XFD1048576"):
        og.read(saved(file.getvalue()))
    monkeypatch.setattr("ogive.table.files.workbooks.MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(og.LimitError, match="unpacks to"):
        og.read(saved(workbook(Data=ROWS)))


def test_the_command_takes_the_reading_options(ogive):
    text = "junk\nday;x;y\n01/02/2024;1,234;9\n03/04/2024;-9;1\n"
    options = "--header 2 --decimal , --day-first --missing x=-9 --kinds y=category --memory 1KB"
    done = ogive("describe", "-", *options.split(), "--format", "json", stdin=text)
    result = json.loads(done.stdout)
    assert [(row["column"], row["n"], row["mean"]) for row in result["table"]] == [("x", 1, 1.234)]
    assert result["dates"][0]["first"] == "2024-02-01"
    failed = ogive("describe", "-", "a", "b", stdin="a,b,c\n1,2,3\n3,1,400,5\n")
    assert failed.returncode == 1
    assert failed.stderr.startswith("Error: Line 3 of 'standard input' has 4 fields")


def test_a_small_file_loads_no_heavy_library():
    script = (
        "import sys, ogive; ogive.describe('example:iris');"
        "print(*{'numba', 'ftfy', 'scipy', 'fastexcel', 'pyarrow'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT / "src", capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b"")
