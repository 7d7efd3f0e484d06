"""Laws that every mergeable summary obeys."""

from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ogive.summaries import kernel
from ogive.summaries.comoments import CoMoments
from ogive.summaries.moments import Moments
from ogive.summaries.runs import Layout, Runs
from tests.helpers import digits, exact_moments

GROUPS = 3


def moments(x, codes, weights):
    return Moments.of(Runs.of(x, codes, GROUPS, weights))


def comoments(x, codes, weights):
    return CoMoments.of([x, x * x], Layout.of(len(x), codes, GROUPS, weights))


def read(summary):
    if isinstance(summary, CoMoments):
        return [summary.weight, summary.mean, summary.covariance(counted=True)]
    spread = summary.variance(counted=True)
    return [summary.weight, summary.mean, spread, summary.skewness, summary.kurtosis, summary.low]


def assert_same(first, second):
    for ours, theirs in zip(read(first), read(second), strict=True):
        assert_allclose(ours, theirs, rtol=1e-11)


def draw(seed, size=200):
    random = np.random.default_rng(seed)
    x = random.exponential(size=size)
    x[random.random(size) < 0.1] = np.nan
    codes = random.integers(GROUPS, size=size, dtype=np.int32)
    return x, codes, random.integers(1, 5, size).astype(float)


@pytest.mark.parametrize("summary", [moments, comoments])
@pytest.mark.parametrize("seed", range(10))
def test_any_split_merges_to_the_whole(summary, seed):
    columns = draw(seed)
    cuts = np.sort([0, *np.random.default_rng(seed).integers(201, size=6)])
    parts = [summary(*part) for part in zip(*(np.split(c, cuts) for c in columns), strict=True)]
    assert_same(reduce(lambda a, b: a.merge(b), parts), summary(*columns))


@pytest.mark.parametrize("summary", [moments, comoments])
@pytest.mark.parametrize("seed", range(5))
def test_a_weight_of_three_equals_three_rows(summary, seed):
    x, codes, counts = draw(seed)
    repeats = counts.astype(int)
    assert_same(summary(x, codes, counts), summary(x.repeat(repeats), codes.repeat(repeats), None))


@pytest.mark.parametrize("batch", [1, 7, 100, 3000])
def test_twelve_digits_at_an_offset_of_1e12(batch):
    random = np.random.default_rng(1)
    x = 1e12 + random.exponential(size=3000)
    codes = random.integers(GROUPS, size=3000, dtype=np.int32)
    parts = (moments(x[i : i + batch], codes[i : i + batch], None) for i in range(0, 3000, batch))
    merged = reduce(Moments.merge, parts)
    for group in range(GROUPS):
        found = [
            each[group]
            for each in (merged.mean, merged.variance(), merged.skewness, merged.kurtosis)
        ]
        assert min(map(digits, found, exact_moments(x[codes == group]))) >= 12


def test_reordered_sums_keep_twelve_digits_at_an_offset_of_1e12():
    x = 1e12 + np.random.default_rng(2).exponential(size=kernel.LARGE_CALL)
    summary = Moments.of(Runs.of(x))
    found = [
        each[0] for each in (summary.mean, summary.variance(), summary.skewness, summary.kurtosis)
    ]
    assert min(map(digits, found, exact_moments(x))) >= 12


@pytest.mark.parametrize("scale", [1e-300, 1e-100, 1e100, 1e300])
def test_shape_does_not_depend_on_scale(scale):
    x, codes, weights = draw(3)
    plain = moments(x, codes, weights)
    parts = [moments(x[at] * scale, codes[at], weights[at]) for at in (slice(4), slice(4, None))]
    scaled = parts[0].merge(parts[1])
    assert_allclose(scaled.skewness, plain.skewness, rtol=1e-12)
    assert_allclose(scaled.kurtosis, plain.kurtosis, rtol=1e-12)
    assert_allclose(scaled.sd(), plain.sd() * scale, rtol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
def test_compiled_and_uncompiled_kernels_agree(monkeypatch, weighted):
    import ogive as og

    x, codes, weights = draw(4, size=3000)

    def table(patience, large):
        monkeypatch.setattr(kernel, "_PATIENCE_TO_LOAD", (patience, patience))
        monkeypatch.setattr(kernel, "_PATIENCE_TO_COMPILE", (patience, patience))
        monkeypatch.setattr(kernel, "LARGE_CALL", large)
        monkeypatch.setattr("ogive.engine.columns.LARGE_GROUP", 100)
        data = {"x": x, "g": codes, "w": weights}
        found = og.describe(data, "x", by="g", weights="w" if weighted else None)
        return found.table.drop("column").to_numpy()

    interpreted = table(np.inf, np.inf)
    assert_array_equal(table(0, np.inf), interpreted)
    assert_allclose(table(0, 0), interpreted, rtol=1e-12)
