import json
from datetime import date, datetime
from itertools import product

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import ogive as og
from benchmarks.distribution_alarms import MEMORIES, drifting
from tests.helpers import assert_renders, codes, message


def readings(size=400, rise=0.0, swing=0.0):
    """Irregular readings over ten years from 1970, in no order. Seasons peak in mid-April."""
    random = np.random.default_rng(0)
    days = random.integers(3650, size=size)
    y = rise * days / 365.25 + swing * np.cos((days - 105) / 365.25 * 2 * np.pi)
    return pl.DataFrame({"t": days.astype("M8[D]"), "y": y + random.normal(0, 0.3, size)})


def years(frame):
    return frame["t"].to_physical().to_numpy() / 365.25


def test_the_trend_is_on_true_time():
    frame = readings(rise=-0.2)
    result = og.timeline(frame, "t")
    trend = result.trends.row(0, named=True)
    assert trend["trend"] == pytest.approx(np.polyfit(years(frame), frame["y"], 1)[0], rel=1e-10)
    assert trend["ci_low"] < -0.2 < trend["ci_high"]
    assert {"trend", "irregular_spacing"} <= codes(result)
    assert "seasonal" not in codes(result)
    assert result.table.columns == ["time", "column", "value"]
    assert result.table["time"].equals(frame["t"].sort(), check_names=False)


@pytest.mark.parametrize("size", [400, 60_000])
def test_seasons_match_a_regression_on_months(size):
    frame = readings(size, rise=0.2, swing=1)
    result = og.timeline(frame, "t")
    months = np.eye(12)[frame["t"].dt.month().to_numpy() - 1]
    slope, *levels = np.linalg.lstsq(np.c_[years(frame), months], frame["y"].to_numpy())[0]
    assert result.trends["trend"][0] == pytest.approx(slope, rel=1e-9)
    assert_allclose(np.diff(result.seasons["effect"]), np.diff(levels), atol=1e-9)
    assert_allclose(result.seasons["mean"], frame["y"].to_numpy() @ months / months.sum(axis=0))
    assert "highest in April and lowest in October" in message(result, "seasonal")
    assert_renders(result)
    assert len(json.dumps(result.figure())) < 400_000


def test_the_seasons_test_averages_generalised_least_squares():
    import statsmodels.api as sm

    random = np.random.default_rng(2)
    months = np.delete(np.arange(60), [7, 30, 31])
    days = months.astype("M8[M]").astype("M8[D]")
    t, y = days.astype(float), random.normal(size=57).cumsum() / 3 + random.normal(size=57)
    terms = np.c_[np.ones(57), t / t[-1], np.eye(12)[months % 12, 1:]]
    p_values, likelihoods = [], []
    for memory in (0.05, 0.35, 0.5, 0.7, 1, 1.5, 2.5, 4, 8, 20, 1e4):
        correlations = np.exp(-np.abs(t - t[:, None]) / np.diff(t).mean() / memory)
        fit = sm.GLS(y, terms, correlations).fit()
        p_values.append(fit.f_test(np.eye(13)[2:]).pvalue)
        volumes = (
            np.linalg.slogdet(correlations)[1] - np.linalg.slogdet(fit.normalized_cov_params)[1]
        )
        likelihoods.append(np.exp(-(volumes + fit.df_resid * np.log(fit.ssr)) / 2))
    found = og.timeline({"t": days, "y": y}, "t").trends["seasonal_p_value"].item()
    assert found == pytest.approx(np.average(p_values, weights=likelihoods), rel=1e-8)


def test_a_well_shows_its_seasons(shared):
    table = og.read(shared / "tables" / "groundwater_nl_heads.csv")
    result = og.timeline(table, table.columns[0], "B32C0572_DE-BILT")
    assert {"seasonal", "gaps", "irregular_spacing"} <= codes(result)
    by_height = result.seasons.sort("mean")["month"]
    assert by_height[0] in (7, 8, 9)
    assert by_height[-1] in (1, 2, 3)


def test_gaps_break_the_line():
    months = pl.date_range(date(2020, 1, 1), date(2021, 12, 1), "1mo", eager=True)
    frame = pl.DataFrame({"t": months, "y": [None if at == 7 else at % 5 for at in range(24)]})
    result = og.timeline(frame, "t")
    assert result.gaps.rows() == [("y", date(2020, 7, 1), date(2020, 9, 1), 62)]
    assert [row["segment"] for row in result.charts()[0].spec["data"]["values"]] == [0] * 7 + [
        1
    ] * 16
    assert codes(result) == {"gaps"}
    assert not codes(og.timeline(frame.fill_null(2), "t"))


@pytest.mark.parametrize("missing", [[4], [2, 8], [2, 5, 6, 9]])
def test_missing_months_are_gaps_in_a_regular_series(missing):
    months = np.delete(np.arange("2020-01", "2021-03", dtype="M8[M]"), missing).astype("M8[D]")
    result = og.timeline({"t": months, "y": np.arange(len(months)) % 2}, "t")
    assert codes(result) == {"gaps"}
    assert result.gaps["after"].dt.month().to_list() == [m for m in missing if m - 1 not in missing]


def test_each_of_many_series_reads_as_it_does_alone():
    frame = readings(900, rise=0.1, swing=0.5).with_columns(
        g=pl.int_range(900) % 3, z=pl.when(pl.col("y") < 1).then(-pl.col("y"))
    )
    together = og.timeline(frame, "t", ["y", "z"], by="g")
    for group, column in product(range(3), "yz"):
        alone = og.timeline(frame.filter(g=group), "t", column)
        for member in ("table", "trends", "seasons", "gaps"):
            part = getattr(together, member).filter(g=group, column=column).drop("g")
            assert_frame_equal(part, getattr(alone, member), rel_tol=1e-9)


def test_a_late_gap_in_a_long_series():
    t = np.delete(np.arange(80_000), np.s_[70_000:71_000])
    assert og.timeline({"t": t, "y": t % 7}, "t").gaps.rows() == [("y", 69_999, 71_000, 1001)]


@pytest.mark.parametrize("memory", MEMORIES.values())
@pytest.mark.parametrize("size", [30, 1000])
def test_drift_is_seldom_a_trend_or_a_season(size, memory):
    random = np.random.default_rng(size)
    found = [codes(og.timeline(drifting(random, size, memory), "t")) for _ in range(40)]
    assert sum(map(bool, found)) <= 6  # A rate of 5% passes this in 99 runs of 100.


def test_trivial_effects_in_a_large_table_are_not_findings():
    assert not {"trend", "seasonal"} & codes(og.timeline(readings(200_000, 0.003, 0.02), "t"))


def test_months_are_local():
    times = pl.Series([datetime(2020, 2, 1, 1), datetime(2020, 3, 31, 23)])
    result = og.timeline({"t": times.dt.replace_time_zone("Asia/Tokyo"), "y": [1, 2]}, "t")
    assert result.seasons["month"].to_list() == [2, 3]
    assert result.trends["first"][0].hour == 1
    assert_renders(result)


def test_degenerate_series():
    table = {"t": ["2020-01", "2020-02", None], "g": list("aab"), "y": [3, 3, 1], "z": [None, 1, 1]}
    result = og.timeline(table, "t", by="g")
    assert result.trends["trend"].to_list() == [0, None]
    assert codes(result) == {"constant", "small_sample", "missing_times"}
    assert_renders(result)
    exact = og.timeline({"year": range(1990, 2020), "y": range(30)}, "year")
    assert "rises by 1 per year" in message(exact, "trend")
    with pytest.raises(og.DataError, match="01/02/2020"):
        og.timeline({"t": ["01/02/2020"], "y": [1]}, "t")


def test_command(ogive, tmp_path):
    (tmp_path / "wells.csv").write_text("year,level\n2001,9\n2002,8.5\n2010,4.5\n")
    done = ogive("timeline", "wells.csv", "year", "--format", "json")
    assert json.loads(done.stdout)["trends"][0]["trend"] == pytest.approx(-0.5)


def test_the_interval_and_test_are_of_the_trend_reported():
    # A high start, read seldom, pulls a line through stretches of time but hardly the trend.
    random = np.random.default_rng(1)
    t = np.r_[np.arange(10.0), np.linspace(10, 40, 900)]
    found = og.timeline({"t": t, "y": (t < 10) + t / 200 + random.normal(size=910)}, "t")
    row = found.trends.row(0, named=True)
    assert (row["ci_low"] + row["ci_high"]) / 2 == pytest.approx(row["trend"])
    assert row["ci_low"] < 0 < row["ci_high"]
    assert 0.05 < row["p_value"] < 1
    assert found.sentences() == ["'y' shows no clear trend."]


def test_a_streamed_table_is_saved_in_order_where_there_is_room(tmp_path):
    frame = pl.DataFrame({"t": np.arange(600) * 7 % 600, "g": ["b", "a"] * 300})
    frame = frame.with_columns(y=np.random.default_rng(0).normal(size=600))
    saved = og.timeline(og.read(frame, memory=4000), "t", "y", by="g").save(tmp_path / "y.parquet")
    assert pl.read_parquet(saved)["value"].to_list() == frame.sort("g", "t")["y"].to_list()
