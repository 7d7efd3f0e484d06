import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import rankdata

from ogive.summaries.ranks import Ranking, row_ranks


def awkward(size):
    """Values that differ only in their last bits, beside both zeros, extremes and gaps."""
    random = np.random.default_rng(size)
    values = (1 + random.integers(size // 3, size=size) * 2.0**-52) * random.choice([-1, 3], size)
    values[:8] = 0.0, -0.0, 1e308, -1e308, 5e-324, np.nan, np.inf, -np.inf
    return values


@pytest.mark.parametrize("size", [60, 40_000])
@pytest.mark.parametrize("n_groups", [1, 7])
def test_ranks_equal_scipys_where_keys_cannot_hold_every_bit(size, n_groups):
    values, codes = awkward(size), np.arange(size, dtype=np.int32) % n_groups
    found = Ranking.of(values, codes if n_groups > 1 else None).midranks()
    finite = np.where(np.isfinite(values), values, np.nan)
    for group in range(n_groups):
        expected = rankdata(finite[codes == group], nan_policy="omit")
        assert_array_equal(found[codes == group] + 0.5, expected)


def test_short_columns_are_ranked_apart():
    values = np.random.default_rng(0).integers(3, size=(2, 5, 9)) * 1.0
    values[0, 1, 2] = values[1, 4] = np.nan
    assert_array_equal(row_ranks(values) + 0.5, rankdata(values, axis=-1, nan_policy="omit"))
