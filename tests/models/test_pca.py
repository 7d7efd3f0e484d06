from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA

import ogive as og
from tests.helpers import assert_renders, codes

IRIS = og.example("iris").to_polars()


def expected_of(frame, standardize=True):
    x = frame.to_numpy()
    x = x / x.std(axis=0, ddof=1) if standardize else x
    return (fitted := PCA(svd_solver="full").fit(x)), fitted.transform(x)


@pytest.mark.parametrize("standardize", [True, False])
def test_components_and_scores_are_scikit_learns(standardize):
    expected, scores = expected_of(IRIS.drop("species"), standardize)
    found = og.pca(IRIS, standardize=standardize)
    assert found.table["variance"].to_numpy() == pytest.approx(expected.explained_variance_)
    assert found.loadings.drop("column").to_numpy() == pytest.approx(expected.components_.T)
    assert found.predict(IRIS).table.to_numpy() == pytest.approx(scores)
    assert_renders(found)


def test_groups_and_counts():
    counts = np.arange(150) % 3
    found = og.pca(IRIS.with_columns(n=counts), by="species", counts="n", components=2)
    expected, _ = expected_of(IRIS[np.arange(100, 150).repeat(counts[100:])].drop("species"))
    percents = found.table.filter(species="virginica")["percent"].to_numpy()
    assert percents == pytest.approx(100 * expected.explained_variance_ratio_[:2])
    assert_renders(found)


def test_a_file_of_version_1_opens():
    model = og.load(Path(__file__).parent / "saved" / "pca-1.json")
    _, scores = expected_of(IRIS[:50].drop("species"))
    assert model.predict(IRIS[:50]).table.to_numpy() == pytest.approx(scores[:, :2])
    assert model.loadings.columns == ["species", "column", "PC1", "PC2"]


def test_gaps_are_left_out_and_constants_named():
    assert "missing" in codes(og.pca({"a": [1, 2, None, 5], "b": [2, 1, 3, 7]}))
    with pytest.raises(og.DataError, match="no spread in 'b'"):
        og.pca({"a": [1.5, 2, 4], "b": [2, 2, 2]})


def test_small_variances_survive_beside_a_huge_one():
    data = {"a": [1, 2, 4, 3, 7, 9], "b": [3, 1, 4, 1, 5, 9], "c": [2, 7, 1, 8, 2, 8]}
    data["gdp"] = [2e9, 1e9, 5e9, 9e9, 3e9, 4e9]
    expected = PCA(svd_solver="full").fit(np.array([*data.values()][::-1]).T).explained_variance_
    assert og.pca(data, standardize=False).table["variance"].to_numpy() == pytest.approx(expected)


def test_three_rows_have_two_components():
    assert og.pca(IRIS[[0, 60, 120]]).table.height == 2
