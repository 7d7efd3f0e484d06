import pytest

import ogive as og
from tests.helpers import codes

# Shapes are from the data's own documentation.
TABLES = {
    "ames_train.csv": (1460, 81, "na_missing"),
    "anscombe.csv": (11, 9),
    "apipop.csv": (6194, 37),
    "apistrat.csv": (200, 39),
    "canada_age_2007.csv": (19, 4, "total_row"),
    "drinks.csv": (193, 6),
    "drinks_na.csv": (193, 6, "na_label"),
    "faithful.csv": (272, 3),
    "groundwater_nl_heads.csv": (9145, 19),
    "india_pca_2011_districts.xlsx": (2028, 94, "other_sheets", "subtotals"),
    "iris_fisher.csv": (150, 5),
    "iris_uci.data": (150, 5, "no_header"),
    "maharashtra_2001_towns.csv": (379, 18),
    "nhanes.csv": (8591, 7),
    "penguins_raw.csv": (344, 17, "na_missing"),
    "thane_2001_towns.csv": (40, 18, "subtotals"),
    "ucb_admissions.csv": (24, 5),
}


@pytest.mark.parametrize("name", TABLES)
def test_reads_with_no_options(name, shared):
    table = og.read(shared / "tables" / name)
    assert table.to_polars().shape == TABLES[name][:2]
    assert codes(table) == set(TABLES[name][2:])


def test_na_is_north_america_in_one_file_and_missing_in_another(shared):
    continents = og.read(shared / "tables" / "drinks_na.csv").to_polars()["continent"]
    assert (continents == "NA").sum() == 23
    sex = og.read(shared / "tables" / "penguins_raw.csv").to_polars()["Sex"]
    assert (sex.drop_nulls().n_unique(), sex.null_count()) == (2, 11)


def test_nist_tables_keep_every_digit(shared):
    for path in (shared / "nist" / "csv").glob("*.csv"):
        printed = [tuple(map(float, line.split(","))) for line in path.read_text().split()[1:]]
        table = og.read(path)
        assert (table.to_polars().rows(), table.findings) == (printed, ()), path.name
