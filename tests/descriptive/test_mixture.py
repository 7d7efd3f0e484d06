import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ogive as og
from benchmarks.distribution_alarms import ONE_PEAK
from ogive.descriptive.mixture import several_peaks
from ogive.engine.rows import Rows
from ogive.summaries.slices import ROWS, Slices, choose_knots
from tests.helpers import assert_renders, codes, message


def two_peaks(size, gap=5, share=0.3, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=size) + gap * (random.random(size) < share)


def test_old_faithful(shared):
    path = shared / "tables" / "faithful.csv"
    result = og.mixture(path, "eruptions")
    assert result.table["mean"].to_list() == pytest.approx([2.02, 4.27], abs=0.005)
    assert "unrecorded" in message(result, "multimodal")
    assert og.mixture(path, "waiting").peaks == (2,)


# Above 4,096 values the fit is to fine slices, which moves it by far less than its sampling error.
@pytest.mark.parametrize(("size", "tolerance"), [(400, 1e-6), (20_000, 1e-4)])
def test_estimates_match_scikit_learn(size, tolerance):
    from sklearn.mixture import GaussianMixture

    x = two_peaks(size)
    model = GaussianMixture(2, tol=1e-14, reg_covar=0, means_init=[[0], [5]]).fit(x[:, None])
    expected = np.c_[model.weights_, model.means_, np.sqrt(model.covariances_[:, 0])]
    assert_allclose(og.mixture(x).table.drop("component"), expected, atol=tolerance)


def test_species_explain_the_petals():
    found = several_peaks(Rows.of(og.example("iris")), og.example("iris").columns[:4], 0.05 / 50)
    assert list(found) == ["petal_length", "petal_width"]
    assert "'species' explains" in message(found["petal_length"], "multimodal")
    assert_renders(found["petal_length"])
    apart = og.mixture(og.example("iris"), "petal_length", by="species")
    assert apart.peaks == (1, 1, 1)
    assert apart.table["sd"].to_list() == pytest.approx([0.1719185854, 0.465188134, 0.5463478745])
    assert_renders(apart)


def test_chance_labels_and_derived_ones_explain_nothing():
    noise = np.random.default_rng(1).integers(25, size=(20, 80))
    table = og.read({"x": two_peaks(80, 12)} | {f"c{at}": each for at, each in enumerate(noise)})
    result = og.mixture(table.derive(high="x > 6"), "x")
    assert (result.peaks, result.explained_by) == ((2,), (None,))


@pytest.mark.parametrize("law", ONE_PEAK)
@pytest.mark.parametrize(("size", "tables"), [(30, 40), (1000, 10), (50_000, 1)])
def test_one_peak_is_seldom_split(law, size, tables):
    random = np.random.default_rng(size)
    table = {str(at): ONE_PEAK[law](random, size) for at in range(tables)}
    # A rate of 5% passes these limits in 99 runs of 100.
    assert len(several_peaks(Rows.of(table), list(table))) <= {40: 6, 10: 3, 1: 0}[tables]


def test_rounded_samples_have_one_peak():
    table = {
        str(seed): np.random.default_rng(seed).normal(1.5, 0.17, 50).round(1) for seed in range(50)
    }
    assert not several_peaks(Rows.of(table), list(table))


@pytest.mark.parametrize("size", [600, 30_000])
def test_peaks_on_very_different_scales(size):
    random = np.random.default_rng(0)
    table = og.mixture(1e9 + random.normal(size=size) + random.choice([0, 8, 1e6], size)).table
    assert_allclose(table["mean"] - 1e9, [0, 8, 1e6], atol=0.3)
    assert_allclose(table["sd"], 1, atol=0.2)


@pytest.mark.parametrize("law", ONE_PEAK)
def test_slices_of_a_large_batch_hold_the_right_values(law):
    x = np.append(ONE_PEAK[law](np.random.default_rng(0), 40_000), [-1e300, 1e300])
    knots = choose_knots(x[:4096], whole=False)
    slices = Slices.of(np.append(x, [np.nan, np.inf, -np.inf]), None, knots)
    places = np.searchsorted(knots, x) + np.searchsorted(knots, x, "right")
    assert np.array_equal(slices.sums[ROWS], np.bincount(places))


def test_ties_collapse_no_component():
    rounded = two_peaks(3000).round()
    assert og.mixture(rounded).table["mean"].to_list() == pytest.approx([0, 5], abs=0.15)
    assert og.mixture(rounded, components=5).table["sd"].min() >= 0.5
    result = og.mixture([1] * 50 + [5] * 50, components=2)
    assert result.table["mean"].to_list() == pytest.approx([1, 5])
    assert "narrow_component" in codes(result)


def test_an_outlier_does_not_take_a_component():
    result = og.mixture(np.append(two_peaks(500, 8), 1e5))
    assert result.table["weight"].to_list() == pytest.approx([0.7, 0.3], abs=0.05)


def test_a_shallow_valley_in_a_large_table_is_no_warning():
    result = og.mixture(two_peaks(300_000, 2.3, 0.5))
    assert all(finding.severity == "note" for finding in result.findings)


def test_zeros_are_a_spike():
    x = np.where(np.arange(900) % 3, np.random.default_rng(0).normal(50, 5, 900), 0)
    assert codes(og.mixture(x)) == {"spike"}


def test_degenerate_groups_and_options():
    result = og.mixture({"g": list("aabc"), "x": [2, 2, 7, None]}, "x", by="g")
    assert result.table.select("mean", "sd").rows() == [(2, 0), (7, None), (None, None)]
    assert_renders(result)
    with pytest.raises(og.DataError, match="2 distinct"):
        og.mixture([1, 2, 2], components=3)
    with pytest.raises(og.OptionError, match="components"):
        og.mixture([1, 2, 2], components=0)


def test_command(ogive):
    done = ogive("mixture", "example:iris", "petal_length", "--format", "json")
    assert json.loads(done.stdout)["explained_by"] == ["species"]


@pytest.mark.parametrize("zeros", [50, 300])
@pytest.mark.parametrize("size", [350, 35_000])
def test_a_heap_does_not_move_the_peaks_that_are_named(zeros, size):
    random = np.random.default_rng(0)
    heap = np.zeros(zeros * size // 350)
    x = np.r_[heap, random.normal(100, 8, size), random.normal(200, 8, size)].round()
    said = message(og.mixture(x), "multimodal")
    places = [float(place) for place in re.findall(r"([\d.]+) \(\d+%\)", said)]
    assert places == pytest.approx([100, 200], abs=2)
    assert f"{len(heap) / len(x):.0%} at exactly 0" in said
