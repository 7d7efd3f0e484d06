"""What arrives typed stays typed, and means the same in every analysis."""

import io
import json
import re
import zipfile
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import ogive as og
from tests.helpers import codes, message

HOURS = [25, 30, 50]
LONG = [1_700_000_000_000_000_001 + step for step in (0, 3, 9, 12)]


def workbook(fill, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, options) as book:
        fill(book.add_worksheet(), lambda shape: book.add_format({"num_format": shape}))
    return file.getvalue()


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
@pytest.mark.parametrize("last", [[], ["n/a"]])
def test_numeric_cells_are_not_parsed_again(read, options, last):
    values = [round(1.011 + at / 100, 3) for at in range(40)]

    def fill(sheet, _):
        sheet.write_column(0, 0, ["x", *values, *last])
        sheet.write_column(0, 1, ["other", *["2,5"] * 41])

    assert read(workbook(fill), **options).to_polars()["x"].drop_nulls().to_list() == values


@pytest.mark.parametrize("lines", [False, True])
def test_json_numbers_are_not_parsed_again(columns, lines):
    rows = [{"x": 1.234, "y": "2,5"}, {"x": "n/a", "y": "3,5"}, {"x": 2.345, "y": "1,5"}]
    text = "\n".join(map(json.dumps, rows)) if lines else json.dumps(rows)
    assert columns(text)["x"] == [1.234, None, 2.345]


def test_a_merged_label_is_on_all_of_its_rows(read):
    def fill(sheet, _):
        sheet.merge_range(0, 1, 0, 2, "Yields by region")
        sheet.write_row(1, 1, ["region", "y"])
        sheet.merge_range(2, 1, 7, 1, "north")
        sheet.write_column(2, 2, [1, 2, 6, 3, 4, 2, 9])
        sheet.write(8, 1, "south")

    table = read(workbook(fill))
    assert og.describe(table, by="region").table["mean"].to_list() == [3, 9]
    assert "merged_cells" in codes(table)


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_the_merged_index_that_pandas_writes(read, engine):
    frame = pd.DataFrame({"g": list("aabb"), "h": list("xyxy"), "y": [1, 2, 3, 4]})
    frame.set_index(["g", "h"]).to_excel(file := io.BytesIO(), engine=engine)
    assert read(file.getvalue()).to_polars().equals(pl.DataFrame(frame.to_dict("list")))


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_with_no_stored_value_are_told(read, engine):
    frame = pd.DataFrame({"x": [1, 2, 3], "twice": ["=2*A2", "=2*A3", "=2*A4"]})
    frame.to_excel(file := io.BytesIO(), engine=engine, index=False)
    table = read(file.getvalue())
    assert table.to_polars()["twice"].null_count() == 3
    assert "3 formulas in 'twice'" in message(og.describe(table, "twice"), "uncomputed_formulas")
    assert "uncomputed_formulas" not in codes(og.describe(table, "x"))


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_durations_and_errors_in_a_sheet(read, date_1904):
    def fill(sheet, shape):
        sheet.write_row(0, 0, ["clock", "wait", "x"])
        sheet.write_column(1, 0, [0.25, 0.5, 0.75], shape("hh:mm"))
        sheet.write_column(1, 1, [hours / 24 for hours in HOURS], shape("[h]:mm"))
        for row, value in enumerate([1.5, "#N/A", 0], 1):
            sheet.write_formula(row, 2, "=1", None, value)

    source, spilled = zipfile.ZipFile(io.BytesIO(workbook(fill, date_1904=date_1904))), io.BytesIO()
    with zipfile.ZipFile(spilled, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"#N/A", b"#SPILL!"))
    table = read(spilled.getvalue())
    assert table.to_polars().to_dict(as_series=False) == {
        "clock": [time(6), time(12), time(18)],
        "wait": [timedelta(hours=hours) for hours in HOURS],
        "x": [1.5, None, 0],
    }
    assert not table.findings


def waits(as_durations):
    hours = np.random.default_rng(0).gamma(9, 3, 60).round()
    wait = [timedelta(hours=each) for each in hours] if as_durations else hours
    y = hours + np.random.default_rng(1).normal(size=60)
    return og.read({"wait": wait, "y": y, "g": list("ab") * 30})


@pytest.mark.parametrize(
    "analysis",
    [
        lambda t: og.describe(t, "wait", by="g"),
        lambda t: og.describe(t, "y", by="wait"),
        lambda t: og.histogram(t, "wait"),
        lambda t: og.correlate(t),
        lambda t: og.regress(t, "y ~ log(wait)"),
        lambda t: og.regress(t, "wait ~ g"),
        lambda t: og.ttest(t, "wait", by="g"),
        lambda t: og.anova(t, "wait", by="g"),
        lambda t: og.estimate(t.where("g == 'a'"), "wait"),
        lambda t: og.bootstrap(t, "wait", seed=1, resamples=200),
        lambda t: og.discriminate(t, "g"),
        lambda t: og.normality(t, "wait"),
        lambda t: og.check(t),
    ],
)
def test_durations_are_amounts_with_their_unit_stated(analysis):
    found, expected = analysis(waits(True)), analysis(waits(False))
    assert found.table.equals(expected.table)
    assert "wait in hours" in " ".join(str(found).split())


def test_a_model_keeps_its_unit_of_time(tmp_path):
    model = og.load(og.regress(waits(True), "y ~ wait").save(tmp_path / "model.json"))
    expected = og.regress(waits(False), "y ~ wait").predict({"wait": [0.5]})
    assert model.predict({"wait": [timedelta(minutes=30)]}).table.equals(expected.table)


def test_expressions_and_synthetic_rows_keep_durations():
    table = og.read({"wait": [timedelta(hours=hours) for hours in HOURS]})
    assert table.where("hours(wait) > 26").derive(d="days(wait)").to_polars()["d"][0] == 1.25
    for text in ("wait > 26", "wait / 2 > 1"):
        with pytest.raises(og.ExpressionError, match=r"hours\(wait\)"):
            table.where(text)
    assert og.synthesize(waits(True), seed=1).data["wait"].dtype == pl.Duration


def test_long_integers_keep_their_spread():
    found = og.describe({"t": LONG}, stats=["variance", "distinct", "mean", "range", "iqr"])
    assert found.table.row(0) == ("t", 30, 4, float(LONG[0] + 6), 12, 7.5)
    assert "constant" not in codes(found)
    assert og.estimate({"t": LONG}).table["estimate"][1] == pytest.approx(30)
    pairs = {"t": LONG, "g": list("aabb"), "s": [LONG[0] - 1] * 4}
    assert og.ttest(pairs, "t", by="g").table["estimate"][0] == -9
    assert og.ttest(pairs, "t", paired_with="s").table["estimate"][0] == 7
    assert "rounded_integers" in codes(og.histogram(pairs, "t"))


def test_long_integers_have_exact_differences_and_marks():
    table = og.read({"a": LONG, "b": [LONG[0]] * 4})
    found = table.derive(gap="a - b", last="a % 10").where("a - 1 >= b + 2").to_polars()
    assert found.select("gap", "last").rows() == [(3, 4), (9, 0), (12, 3)]
    assert og.read({"a": LONG}, missing=LONG[1]).to_polars()["a"].null_count() == 1
    assert og.read([LONG[0], np.nan]).to_polars()["value"].to_list() == [LONG[0], None]


def rich_frame():
    return pd.DataFrame(
        {
            "grade": pd.Categorical(["hi", "lo", "mid"], ["lo", "mid", "hi", "top"], ordered=True),
            "rank": pd.Categorical([1, 3, 2], [3, 2, 1], ordered=True),
            "seen": pd.to_datetime(
                ["2024-02-01T00:30:00+05:30", None, "2024-02-02T00:30:00+05:30"]
            ),
            **{
                frequency: pd.period_range("2020-05-07", periods=3, freq=frequency)
                for frequency in ("M", "Q", "Q-MAR", "Y", "Y-JUN", "W", "W-WED", "D", "h")
            },
        },
        index=pd.RangeIndex(2001, 2004, name="year"),
    )


@pytest.mark.parametrize("route", ["parquet", "feather", "table", "reader"])
def test_arrow_data_from_pandas_is_as_the_frame_gives(route, tmp_path):
    frame = rich_frame()
    if route == "parquet":  # It does not store the order of numbers.
        frame["rank"] = frame["rank"].cat.rename_categories(str)
    frame.to_parquet(tmp_path / "parquet")
    frame.to_feather(tmp_path / "feather")
    arrow = pa.Table.from_pandas(frame)
    source = {"table": arrow, "reader": arrow.to_reader()}.get(route, tmp_path / route)
    found, expected = og.read(source).to_polars(), og.read(frame).to_polars()
    assert (found.columns, found.rows()) == (expected.columns, expected.rows())
    assert found["year"].to_list() == [2001, 2002, 2003]
    assert found["grade"].dtype == pl.Enum(["lo", "mid", "hi", "top"])
    assert found["rank"].sort().to_list() == ["3", "2", "1"]
    assert found["seen"][0] == datetime.fromisoformat("2024-02-01T00:30:00+05:30")
    assert found["seen"].dt.month()[0] == 2


def test_arrow_streams_and_numpy_strings():
    import duckdb

    relation = duckdb.sql("select * from (values ('a', 1), ('b', 3)) t(g, x)")
    assert og.read(relation).to_polars().rows() == [("a", 1), ("b", 3)]
    assert og.read(relation.filter("x > 5")).to_polars().shape == (0, 2)
    assert og.read(pa.chunked_array([[1], [3]])).to_polars().rows() == [(1,), (3,)]
    labels = np.array(["a", "b"], np.dtypes.StringDType())
    assert og.read({"g": labels}).to_polars()["g"].to_list() == ["a", "b"]


def test_a_dask_frame_is_as_pandas_gives():
    dd = pytest.importorskip("dask.dataframe")
    grades = pd.Categorical(["hi", "lo", "lo", "hi"], ["lo", "hi"], ordered=True)
    frame = pd.DataFrame({"g": grades, "x": [1, 2, 3, 4]})
    stale = dd.from_pandas(frame, 2).map_partitions(lambda f: f.assign(x=f.x / 2), meta=frame)
    assert og.read(stale).to_polars().equals(og.read(frame.assign(x=frame.x / 2)).to_polars())
    assert og.regress(stale, "x ~ g").table["term"][1] == "g[hi]"


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_pandas_json_with_a_text_index(columns, orient):
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "n": [4, 5, 6]}, index=["a", "b", "c"])
    assert list(columns(frame.to_json(orient=orient)).values()) == [
        ["a", "b", "c"],
        [1.5, 2.5, 3.5],
        [4, 5, 6],
    ]


def test_json_that_fits_two_layouts_says_which_it_took(read):
    table = read(pd.DataFrame({"x": [1, 2], "y": [3, 4], "z": [5, 6]}, index=["a", "b"]).to_json())
    assert table.columns == ["rownames", "x", "y", "z"]
    assert codes(table) == {"ambiguous_layout"}


def predictions(model, new):
    return model.predict(new).table["prediction"].round(9).to_list()


def test_new_rows_are_read_as_the_model_s_were(saved):
    path = saved("g,y\nyes,1\nno,4\nyes,3\nno,6\n")
    assert predictions(og.regress(path, "y ~ g"), pd.read_csv(path)) == [2, 5, 2, 5]
    assert predictions(og.regress(pd.read_csv(path), "y ~ g"), path) == [2, 5, 2, 5]
    regions = og.regress(saved("g,y\nNA,1\nEU,4\nAS,7\nNA,3\nEU,6\n", "r.csv"), "y ~ g")
    assert predictions(regions, saved("g,i\nNA,1\nNA,2\n", "new.csv")) == [2, 2]
    assert predictions(regions, og.read(saved("g,i\nNA,1\nNA,2\n", "new.csv")).where("i > 1")) == [
        2
    ]
    coded = og.regress({"g": ["1.1", "1.10", "x", "x"], "y": [1, 2, 3, 5]}, "y ~ g")
    assert predictions(coded, saved("g,i\n1.10,1\n", "new.csv")) == [2]


@pytest.mark.parametrize(
    "analysis",
    [
        lambda t: og.describe(t),
        lambda t: og.describe(t, by="smoker"),
        lambda t: og.describe(t, "x", by="smoker", overall=True),
        lambda t: og.crosstab(t, "smoker", "g"),
        lambda t: og.crosstab(t, "g", "smoker"),
        lambda t: og.chisq(t, "g", "smoker"),
        lambda t: og.chisq(t, "smoker"),
        lambda t: og.ttest(t, "x", by="smoker"),
        lambda t: og.anova(t, "x", by="smoker"),
        lambda t: og.estimate(t, "smoker"),
        lambda t: og.estimate(t, "smoker", success="No"),
        lambda t: og.histogram(t, "x", by="smoker"),
        lambda t: og.scatter(t, "x", "y", by="smoker"),
        lambda t: og.correlate(t, ["x", "y"], by="smoker"),
        lambda t: og.regress(t, "x ~ smoker"),
        lambda t: og.regress(t, "x ~ y", by="smoker"),
        lambda t: og.discriminate(t, "smoker", ["x", "y"]),
        lambda t: og.synthesize(t, by="smoker", seed=1),
        lambda t: og.report(t, by="smoker"),
    ],
)
def test_yes_and_no_print_as_written(analysis, saved):
    random = np.random.default_rng(0)
    smokes = random.random(80) < 0.5
    frame = {"smoker": np.where(smokes, "Yes", "No"), "g": random.choice(["a", "b"], 80)}
    frame |= {"x": random.normal(3 * smokes), "y": random.normal(size=80)}
    table = og.read(saved(pl.DataFrame(frame).write_csv()))
    assert table.to_polars()["smoker"].to_list() == smokes.tolist()
    result = analysis(table)
    shown = result.to_markdown().replace("the true value", "").replace("true class", "")
    shown = shown.replace("hypothesis is true", "").replace("that it is true", "")
    drawn = re.findall(r'"[^"]*"', json.dumps(result.figure()))
    assert re.search("Yes|No", shown)
    assert not re.findall(r"(?i).{0,30}(?:\b|_)(?:true|false)\b.{0,30}", shown)
    assert not [
        text for text in drawn if re.search(r'(?i)(?:"|\[|, )(?:true|false)(?:"|\]|,)', text)
    ]


def test_overlapping_merges_keep_the_cells_that_have_a_value(tmp_path):
    frame = pd.DataFrame({"g": list("aabbccdd"), "h": list("xy") * 4, "y": range(8)})
    frame.set_index(["g", "h"]).to_excel(tmp_path / "x.ods")
    assert og.read(tmp_path / "x.ods").to_polars()["g"].to_list() == list("aabbccdd")


def test_a_repeated_header_in_a_sheet_is_set_aside(read):
    def fill(sheet, _):
        for at, row in enumerate([("a", "n"), (1, 2), (3, 4), ("a", "n"), (5, 6), (7, 8)]):
            sheet.write_row(at, 0, row)

    table = read(workbook(fill))
    assert table.to_polars()["a"].to_list() == [1, 3, 5, 7]
    assert "row 4" in message(table, "lines_set_aside")


def test_duckdbs_intervals_are_durations():
    import duckdb

    query = "select x as stay from (values (interval 30 hour), (null), (interval 2 day)) t(x)"
    stays = og.read(duckdb.sql(query)).to_polars()["stay"].to_list()
    assert stays == [timedelta(hours=30), None, timedelta(days=2)]
    with pytest.raises(og.DataError, match="months"):
        og.read(duckdb.sql("select interval 1 month as stay"))


@pytest.mark.parametrize(
    ("fitted", "options", "new", "expected"),
    [
        (["10", "50", "99", "120"], {"missing": {"x": 99}}, "99", None),
        (["01/03/2024", "02/03/2024", "03/03/2024"], {"day_first": True}, "02/03/2024", 2),
        (['"1,000.0"', '"2,000.0"', '"3,000.0"'], {}, '"3,000"', 3),
        (["15:00:00", "30:00:00", "45:00:00"], {}, "15:00:00", 1),
    ],
)
def test_new_rows_are_read_in_the_models_notation(read, tmp_path, fitted, options, new, expected):
    text = "x,y\n" + "".join(f"{x},{y}\n" for y, x in enumerate(fitted, 1))
    og.regress(read(text, **options), "y ~ x").save(tmp_path / "model.json")
    (tmp_path / "new.csv").write_text(f"x\n{new}\n")
    found = og.load(tmp_path / "model.json").predict(tmp_path / "new.csv")
    assert found.table.row(0)[0] == pytest.approx(expected)


def test_new_rows_in_another_unit_are_warned_of(read):
    model = og.regress(read("x,y\n1 kg,1\n2 kg,2.1\n3 kg,2.9\n"), "y ~ x")
    assert "'lb'" in message(model.predict(read("x\n3 lb\n")), "mixed_units")
    assert "mixed_units" not in codes(model.predict({"x": [3]}))


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128])
@pytest.mark.parametrize("writer", ["parquet", "ipc", "ipc_stream"])
def test_integers_of_128_bits_are_read_whole(tmp_path, capfd, dtype, writer):
    frame = pl.DataFrame({"g": ["a", "b", "a"], "n": pl.Series([1, None, 10**30 + 1], dtype=dtype)})
    path = tmp_path / ("long.parquet" if writer == "parquet" else "long.arrow")
    getattr(frame, f"write_{writer}")(path)
    table = og.read(path)
    assert table.to_polars().equals(frame)
    assert og.check(table).table["missing"].to_list() == [0, 1]
    assert writer != "parquet" or not capfd.readouterr().err
