"""What is kept off a report's first screen, and what is always put on it."""

import re
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import ogive as og
from tests.helpers import message
from tests.structure.real_tables import real


def draws(columns, rows=400):
    return np.random.default_rng(1).normal(size=(columns, rows))


def leading_pairs(report):
    return [{*each.finding.columns[:2]} for each in report.document().highlights]


def is_only_in_its_section(report, *pair):
    is_told = any({*each.columns[:2]} == {*pair} for each in report.findings)
    return is_told and {*pair} not in leading_pairs(report)


@pytest.mark.parametrize("form", ["part", "near copy", "zeros", "sizes"])
def test_a_link_that_is_built_in_does_not_lead(form):
    a, b, c, d, e = draws(5)
    first, second = {
        "part": (np.exp(a / 2), np.exp(a / 2) + np.exp(b / 2)),
        "near copy": (a, np.where(c > 0, a, b)),
        "zeros": ((c > 0) * (9 + a), (c > 0) * (9 + b)),
        "sizes": (np.exp(a), np.exp(a + b / 4)),
    }[form]
    report = og.report({"u": d, "v": e, "w": first, "y": second})
    assert is_only_in_its_section(report, "w", "y")


def test_a_plain_link_still_leads():
    a, b, c, d = draws(4)
    assert leading_pairs(og.report({"u": c, "v": d, "w": a, "y": a + b})) == [{"w", "y"}]


def test_side_links_and_echoes_do_not_lead():
    a, b, c, d, e = draws(5)
    report = og.report({"u": d, "v": d + e, "w": a, "echo": a + 0.8 * c, "y": a + b})
    assert leading_pairs(report) == [{"w", "y"}]
    assert is_only_in_its_section(report, "u", "v")


def test_a_shared_trend_does_not_lead():
    a, b = draws(2)
    year = np.random.default_rng(2).integers(1990, 2020, 400)
    report = og.report({"year": year, "w": year / 5 + a, "y": year / 5 + b})
    assert is_only_in_its_section(report, "w", "y")


def test_a_treatment_is_addressed_even_if_it_does_nothing():
    a, b = draws(2)
    arm = np.random.default_rng(2).choice(["p", "q"], 400)
    report = og.report({"treatment": arm, "w": a, "y": a + b})
    assert report.sentences()[2].endswith("for q, but that could be chance.")


def test_a_number_times_a_flag_is_derived():
    a, b = draws(2)
    flag = (b > 0).astype(int)
    assert og.check({"u": a, "v": flag, "w": a * flag}).structure["derived"] == {"w": ["u", "v"]}


def test_uneven_dates_in_no_order_make_no_series():
    days = np.random.default_rng(1).choice(20_000, 100, replace=False)
    born = [date(1930, 1, 1) + timedelta(int(each)) for each in days]
    frame = {"u": born, "v": 70 - days / 365, "w": ["a", "b"] * 50}
    assert og.check(frame).structure["shape"] == "flat"


def test_two_groups_in_each_year_are_no_panel():
    report = og.report(real("openintro/oscars"))
    assert report.structure["time"] == ["oscar_yr"]
    assert {"age", "award"} in leading_pairs(report)


def test_a_short_table_of_many_drifting_columns_is_a_series():
    assert og.check(real("AER/KleinI")).structure["shape"] == "series"


def test_a_series_that_dips_is_said_to():
    day = np.arange(200)
    report = og.report({"day": day, "y": (day - 100) ** 2 / 1000 + draws(1, 200)[0]})
    low = re.search(r"to a low of \S+ when 'day' is (\d+), then rises", message(report, "course"))
    assert 80 < int(low[1]) < 120


def test_a_curves_detail_agrees_with_its_headline():
    x = np.linspace(0, 6, 400)[np.random.default_rng(1).permutation(400)]
    said = message(og.report({"x": x, "y": 9 * np.tanh(x) - x / 9 + draws(1)[0]}), "nonlinear")
    assert "levels off" in said
    assert "rising and falling" not in said


def test_a_link_that_clears_the_search_is_not_suggestive():
    report = og.report(real("Stat2Data/Houses"))
    assert {"Price", "Lot"} in leading_pairs(report)
    assert "suggestive" not in report.to_markdown()


@pytest.mark.parametrize(
    ("path", "pair"),
    [
        ("KMsurv/drughiv", {"time", "drug"}),
        ("aod/dja", {"y per n", "group"}),
        ("MASS/housing", {"Sat", "Infl"}),
        ("Stat2Data/Grocery", {"Sales", "Discount"}),
    ],
)
def test_the_question_of_a_study_leads(path, pair):
    assert pair in leading_pairs(og.report(real(path)))


def test_a_files_name_points_to_its_outcome(tmp_path):
    a, b, c, d = draws(4)
    frame = pl.DataFrame({"w": d, "u": a, "accident": a + b, "v": c})
    frame.write_csv(tmp_path / "accidents.csv")
    assert og.report(tmp_path / "accidents.csv").sentences()[1].startswith("'accident' ")


def test_sizes_on_different_scales_still_lead():
    a, b, c, d = draws(4)
    report = og.report({"u": c, "v": d, "w": 100 * np.exp(2 * a), "y": np.exp(2 * a + b / 2)})
    assert {"w", "y"} in leading_pairs(report)


def test_coordinates_do_not_lead():
    a, b = draws(2)
    assert is_only_in_its_section(og.report({"lat": a, "lon": a + b}), "lat", "lon")


def test_a_panel_leads_with_its_outcome_and_not_with_sizes(tmp_path):
    real("AER/Fatalities").write_csv(tmp_path / "Fatalities.csv")
    pairs = leading_pairs(og.report(tmp_path / "Fatalities.csv"))
    assert any("fatal" in name for name in pairs[0])
    assert not any("state" in pair for pair in pairs)


def test_a_status_of_something_else_is_no_event():
    random = np.random.default_rng(0)
    time = random.integers(6, 60, 200)

    def opening(labels):
        return og.report({"time": time, "status": random.choice(labels, 200)}).sentences()[0]

    assert "event" in opening(["dead", "alive"])
    assert "event" not in opening(["good", "bad"])
