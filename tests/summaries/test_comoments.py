import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ogive.summaries import comoments
from ogive.summaries.comoments import CoMoments
from ogive.summaries.runs import Layout


@pytest.fixture(params=["blas", "kernel"])
def route(request, monkeypatch):
    monkeypatch.setattr(comoments, "_BLAS_GROUPS", 10**9 if request.param == "blas" else 0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("gaps", [0, 0.05])
@pytest.mark.parametrize(("groups", "width"), [(1, 1), (1, 7), (3, 4), (10, 13), (300, 2)])
def test_each_group_equals_numpy(route, groups, width, gaps, weighted):
    random = np.random.default_rng(width)
    x = random.normal(size=(width, 9000)) + 1e9
    x[random.random(x.shape) < gaps] = np.nan
    x[0, 5] = np.inf if gaps else x[0, 5]
    codes = random.integers(groups, size=9000, dtype=np.int32)
    weights = random.integers(1, 9, 9000) * 1.0 if weighted else None
    layout = Layout.of(9000, codes, groups, weights, padded=groups == 3)
    found = CoMoments.of([column.copy() for column in x], layout)
    for group in range(groups):
        kept = (codes == group) & np.isfinite(x).all(axis=0)
        counts = weights[kept].astype(int) if weighted else np.ones(kept.sum(), int)
        near_zero = x[:, kept] - 1e9  # Exact, so NumPy keeps every digit.
        assert (found.rows[group], found.weight[group]) == (kept.sum(), counts.sum())
        expected = np.atleast_2d(np.cov(near_zero, fweights=counts))
        assert_allclose(found.covariance(counted=True)[group], expected, atol=1e-13)
        mean = (found.anchor[group] - 1e9) + found.offset[group]
        assert_allclose(mean, np.average(near_zero, axis=1, weights=counts), atol=1e-14)


def test_a_constant_has_no_scatter_at_all(route):
    columns = [np.full(5000, 0.7), np.arange(5000.0)]
    found = CoMoments.by_code(columns, weights=np.random.default_rng(0).random(5000))
    assert_array_equal(found.scatter[0, 0], [0, 0])
    assert found.mean[0, 0] == 0.7
