import re

import numpy as np
import polars as pl
import pytest

import ogive as og
from tests.helpers import codes, message

ROWS = "year,sales,rate\n2021,100.4,0.5\n2022,200.4,0.7\n2023,300.4,0.6\n"


def suggested(table):
    return re.search('where "(.*)"', message(table, "subtotals"))[1]


@pytest.mark.parametrize(
    "last",
    ["Total,601.2,0.62", "TOTAL:,603,", "Grand total,601.2,1.8\n\nSource: ours", "\nAll,601,-"],
)
def test_a_total_that_adds_up_is_set_aside(last, read, either_way):
    table = read(ROWS + last)
    assert table.to_polars()["year"].to_list() == [2021, 2022, 2023]
    assert [f.severity for f in table.findings if f.code == "total_row"] == ["note"]


def test_printed_rounding_is_allowed_for(read):
    assert read("k,percent\na,33\nb,33\nc,33\nTotal,100\n").to_polars().height == 3


def test_a_total_that_does_not_add_up_stays_with_both_figures(read, either_way):
    table = read("k,x\na,100\nb,200\nTotal,310\n")
    assert table.to_polars()["x"].to_list() == [100, 200, 310]
    assert table.findings[0].severity == "warning"
    assert "gives 310 and they add up to 300" in message(table, "total_row")


def test_a_name_that_starts_like_a_total_is_data(read):
    table = read("firm,x\nShell,100\nBP,200\nTotalEnergies,300\n")
    assert table.to_polars().height == 3
    assert "total_row" not in codes(table)


def test_each_file_has_its_own_total(saved):
    paths = [saved(f"k,x\na,{n}\nb,{n + 1}\nTotal,{2 * n + 1}\n", f"{n}.csv") for n in (10, 20)]
    assert og.read(paths).to_polars()["x"].to_list() == [10, 11, 20, 21]


@pytest.mark.parametrize(
    ("text", "total"),
    [
        ("r,t,n\nN,a,12\nN,b,30\nN,Subtotal,42\nS,c,7\nS,d,9\nS,Subtotal,16\n", 58),
        ("k,n\nTotal,60\na,10\nb,20\nc,30\n", 60),
        ("sex,t,n\nAll,a,30\nAll,b,70\nM,a,10\nM,b,30\nF,a,20\nF,b,40\n", 100),
        ("land name,a,b\nWorld,791357,46913\nX,123456,12345\nY,667901,34568\n", 791357),
    ],
)
def test_subtotals_stay_and_the_suggested_condition_removes_them(text, total, read):
    table = read(text)
    assert table.to_polars().height == text.count("\n") - 1
    kept = table.where(suggested(table)).to_polars()
    assert kept.select(pl.selectors.numeric()).to_series().sum() == total


def test_random_tables_have_no_subtotals(tmp_path):
    rng = np.random.default_rng(0)
    for draw in range(40):
        shape = rng.choice([5, 30, 300, 3000]), rng.choice([1, 2, 6])
        values = rng.lognormal(rng.uniform(0, 9), rng.uniform(0.3, 2), shape).round(draw % 3 - 1)
        pl.DataFrame(values).write_csv(tmp_path / "random.csv")
        assert not og.read(tmp_path / "random.csv").findings


@pytest.mark.parametrize(
    ("name", "height", "population"),
    [
        ("thane_2001_towns.csv", 40, 8_131_849),
        ("india_pca_2011_districts.xlsx", 2028, 1_210_854_977),
    ],
)
def test_census_tables_count_each_person_once(name, height, population, shared):
    table = og.read(shared / "tables" / name)
    assert table.to_polars().height == height
    assert table.where(suggested(table)).to_polars()["TOT_P"].sum() == population


@pytest.mark.parametrize(("printed", "rows"), [(15, 3), (19, 4)])
def test_a_last_row_of_means_is_judged_against_the_means(tmp_path, printed, rows):
    (path := tmp_path / "t.csv").write_text(f"town,x\nLyon,12\nNice,13\nMetz,20\nMean,{printed}\n")
    table = og.read(path)
    assert table.to_polars().height == rows
    assert f"it gives {printed} and their mean is 15" in table.findings[0].message
