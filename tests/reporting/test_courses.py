"""Series with a course that is known, because it was planted or is in the textbooks."""

import re
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import ogive as og
from tests.helpers import assert_renders, codes, message
from tests.structure.real_tables import real

YEARS = np.arange(1900, 2000)
NOISE = np.random.default_rng(1).normal(size=100)


def headlines(frame):
    return " ".join(each.headline for each in og.report(frame).document().highlights)


def test_steady_growth_is_told_as_a_percent():
    values = 1.05 ** np.arange(100) * np.exp(NOISE / 100)
    assert "'y' grows by about 5% a year" in headlines({"year": YEARS, "y": values})


def test_the_nile_steps_down():
    # Cobb (1978): means of 1097.75 to 1898, and 849.97 from 1899.
    assert "steps down in 1899: from 1098 on average to 850" in headlines(real("datasets/Nile"))


def test_sunspots_have_their_cycle():
    assert "a cycle of about 11 years" in headlines(real("datasets/sunspot.year"))


def test_noise_has_no_course():
    for seed in range(10):
        report = og.report({"year": YEARS, "y": np.random.default_rng(seed).normal(size=100)})
        assert "course" not in codes(report)


def test_a_stray_value_is_no_peak():
    values = 100 - np.abs(YEARS - 1960.0) + NOISE / 10
    values[20] = 150
    said = headlines({"year": YEARS, "y": values})
    assert "a peak of 100 in 1960" in said
    assert "stands apart: 150 in 1920" in said


def test_a_setback_to_a_trend():
    values = np.interp(YEARS, [1900, 1950, 1955, 1999], [0, 60, 20, 100])
    assert "falls from 60 in 1950 to 20 in 1955" in headlines({"year": YEARS, "y": values})


def test_a_spike_has_its_hour():
    hours = [datetime(2024, 3, 15) + timedelta(hours=each) for each in range(100)]
    values = np.where(np.arange(100) == 64, 30, NOISE)
    assert "30 on 2024-03-17 16:00" in headlines({"when": hours, "y": values})


def test_days_and_hours():
    days = [date(2020, 1, 1) + timedelta(each) for each in range(100)]
    sundays = np.array([each.weekday() == 6 for each in days])
    assert "lowest for Sunday" in headlines({"day": days, "y": NOISE - 9 * sundays})
    hours = [datetime(2020, 1, 1) + timedelta(hours=each) for each in range(480)]
    values = np.cos(2 * np.pi * (np.arange(480) - 14) / 24) + np.resize(NOISE, 480) / 100
    assert "highest where 'hour' is 14:00" in headlines({"when": hours, "y": values})


@pytest.mark.parametrize("form", ["%Y %b", "%Y%m%d", "%Y Q", "parts"])
def test_periods_are_dates_however_they_are_written(form):
    starts = [date(1990 + at // 4, at % 4 * 3 + 1, 1) for at in range(100)]
    clock = {"v1": [each.strftime(form) for each in starts]}
    if form == "%Y Q":
        clock = {"v1": [f"{each.year} Q{each.month // 3 + 1}" for each in starts]}
    elif form == "%Y%m%d":
        clock = {"v1": [int(each) for each in clock["v1"]]}
    elif form == "parts":
        starts = [date(1990, 1, 1) + timedelta(9 * at) for at in range(100)]
        clock = {
            part: [getattr(each, part) for each in starts] for part in ("year", "month", "day")
        }
    years = np.array([(each - starts[0]).days / 365.25 for each in starts])
    report = og.report(pl.DataFrame({**clock, "y": 30 * years - 30 + NOISE * np.ptp(years) / 5}))
    slope = np.polyfit(years, 30 * years + NOISE * np.ptp(years) / 5, 1)[0]
    told = re.search(r"rises by (\S+) per year", message(report, "trend"))
    assert float(told[1]) == pytest.approx(slope, abs=0.06)


def test_a_cycle_about_a_trend_needs_no_calendar():
    values = np.arange(100) + 20 * np.sin(2 * np.pi * np.arange(100) / 12) + NOISE
    said = headlines({"t": np.arange(100), "y": values})
    assert "a cycle of about 12" in said
    assert "Against its trend" not in said


def test_the_other_series_are_told_together():
    others = {"b": YEARS + 9 * NOISE[::-1], "c": np.roll(9 * NOISE, 7) - YEARS, "d": NOISE}
    report = og.report({"year": YEARS, "sales": YEARS + 9 * NOISE, **others})
    assert "'b' rises, and 'c' falls" in message(report, "trends")
    assert_renders(report)
