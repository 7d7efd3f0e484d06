"""`correlate` and `scatter`, with findings on, beside their peers."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

import ogive as og
from benchmarks.harness import Contest, Workload, same_numbers


def table(rows: int, width: int, missing: float = 0) -> pl.DataFrame:
    random = np.random.default_rng(0)
    shared = random.normal(size=rows)

    def column() -> np.ndarray:
        values = shared * random.normal() + random.normal(size=rows)
        if missing:
            values[random.random(rows) < missing] = np.nan
        return values

    return pl.DataFrame({f"x{at}": column() for at in range(width)}, nan_to_null=True)


def same_triangle(ours: og.Result, theirs: object) -> None:
    square = np.asarray(theirs)
    same_numbers(ours.table["r"], square[np.triu_indices(len(square), 1)])


def pearson(rows: int, width: int) -> Contest:
    frame = table(rows, width)
    array = frame.to_numpy()
    peers = {"Polars": frame.corr, "NumPy": lambda: np.corrcoef(array, rowvar=False)}
    return Contest(lambda: og.correlate(frame), peers, same_triangle)


def with_gaps(rows: int, width: int) -> Contest:
    frame = table(rows, width, missing=0.05)
    return Contest(lambda: og.correlate(frame), {"pandas": frame.to_pandas().corr}, same_triangle)


def spearman(rows: int, width: int) -> Contest:
    from scipy import stats

    frame = table(rows, width)
    array = frame.to_numpy()
    peers = {"Polars": lambda: frame.select(pl.all().rank()).corr()}
    if width > 2:
        peers["SciPy"] = lambda: stats.spearmanr(array).statistic
    else:
        peers["Polars, one pair"] = lambda: np.full(
            (2, 2), frame.select(pl.corr("x0", "x1", method="spearman")).item()
        )
    return Contest(lambda: og.correlate(frame, method="spearman"), peers, same_triangle)


def kendall(rows: int, width: int) -> Contest:
    from scipy import stats

    frame = table(rows, width)
    pairs = list(combinations(frame.to_numpy().T, 2))
    return Contest(
        lambda: og.correlate(frame, method="kendall").table["r"],
        {"SciPy": lambda: [stats.kendalltau(x, y).statistic for x, y in pairs]},
    )


def scatter(rows: int) -> Contest:
    import altair as alt

    frame = table(rows, 2)

    def altair() -> float:
        with alt.data_transformers.disable_max_rows():
            alt.Chart(frame).mark_circle().encode(x="x0", y="x1").to_dict()
        return frame.select(pl.corr("x0", "x1")).item()

    def ours() -> float:
        found = og.scatter(frame, "x0", "x1")
        found.figure()
        return found.table["r"][0]

    return Contest(ours, {"Altair": altair})


def components(rows: int, width: int) -> Contest:
    from sklearn.decomposition import PCA

    frame = table(rows, width)
    array = frame.to_numpy(order="c")
    return Contest(
        lambda: og.pca(frame, standardize=False).table["variance"],
        {"scikit-learn": lambda: PCA(svd_solver="covariance_eigh").fit(array).explained_variance_},
    )


def workloads() -> Iterator[Workload]:
    yield Workload("correlate 1M x 100", partial(pearson, 10**6, 100), 2)
    yield Workload("correlate 1M x 100, 5% missing", partial(with_gaps, 10**6, 100), 10)
    yield Workload("correlate, Spearman, 1M x 20", partial(spearman, 10**6, 20), 2)
    yield Workload("correlate, Spearman, 1M x 2", partial(spearman, 10**6, 2), 2)
    yield Workload("correlate, Kendall, 1M x 3", partial(kendall, 10**6, 3))
    yield Workload("pca 5M x 20", partial(components, 5 * 10**6, 20), 2)
    yield Workload("scatter with its chart, 100,000 rows", partial(scatter, 100_000))
