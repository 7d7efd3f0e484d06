"""Expected values are from R 4.2 with survey 4.1-1; the calls are beside them."""

import numpy as np

from ogive.engine.rows import Rows
from ogive.inference.design import Design


def test_covariance_of_totals_matches_r(shared):
    # vcov(svytotal(~api00+api99, svydesign(~1, strata=~stype, weights=~pw, fpc=~fpc, data=api)))
    rows = Rows.of(shared / "tables" / "apistrat.csv", weights="pw")
    design, names = Design.of(rows, "stype", None, "fpc"), ["api00", "api99"]
    found = design.covariance(design.rows, lambda batch: [batch.values(n) for n in names], names)
    expected = [[3396439386.013, 3521991247.156], [3521991247.156, 3808949719.618]]
    np.testing.assert_allclose(found.covariance[0], expected, rtol=1e-12)
    assert found.df.tolist() == [197]
