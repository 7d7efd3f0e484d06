"""Histograms and mixtures beside NumPy, Polars and scikit-learn."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import ogive as og
from benchmarks.harness import Contest, Workload, same_numbers

BINS = 50


def values(rows: int) -> pl.DataFrame:
    return pl.DataFrame({"x": np.random.default_rng(0).normal(size=rows)})


def histogram(rows: int) -> Contest:
    """The peers only count. Ours also finds the mean, SD and exact quartiles."""
    frame = values(rows)
    x = frame["x"].to_numpy()
    return Contest(
        lambda: og.histogram(frame, "x", bins=BINS).table["count"],
        {
            "NumPy": lambda: np.histogram(x, BINS)[0],
            "Polars": lambda: frame["x"].hist(bin_count=BINS, include_category=False)["count"],
        },
    )


def marked_histogram(rows: int) -> Contest:
    """Everyone chooses bins from the data, and finds what the chart marks."""
    frame = values(rows)
    x = frame["x"].to_numpy()

    def ours():
        summary = og.histogram(frame, "x").summary
        return [summary[name] for name in ("mean", "sd", "q25", "median", "q75")]

    def in_numpy():
        np.histogram(x, "auto")
        return [x.mean(), x.std(ddof=1), *np.quantile(x, [0.25, 0.5, 0.75])]

    def in_polars():
        column = frame["x"]
        column.hist(bin_count=BINS, include_category=False)
        return [column.mean(), column.std(), *column.quantile([0.25, 0.5, 0.75], "linear")]

    return Contest(ours, {"NumPy": in_numpy, "Polars": in_polars})


def mixture(rows: int) -> Contest:
    """scikit-learn is told the number of components, and stops at its default tolerance."""
    from sklearn.mixture import GaussianMixture

    random = np.random.default_rng(0)
    x = np.where(
        random.random(rows) < 0.35, random.normal(2, 0.3, rows), random.normal(4.3, 0.45, rows)
    )
    frame = pl.DataFrame({"x": x})

    def theirs(start: str):
        model = GaussianMixture(2, covariance_type="spherical", init_params=start, random_state=0)
        return np.sort(model.fit(x[:, None]).means_[:, 0])

    return Contest(
        lambda: og.mixture(frame, "x").table["mean"],
        {f"scikit-learn ({start})": partial(theirs, start) for start in ("kmeans", "k-means++")},
        partial(same_numbers, tolerance=0.02),
    )


def workloads() -> Iterator[Workload]:
    yield Workload("histogram: 10M values", partial(histogram, 10**7), 2)
    yield Workload(
        "histogram: 10M values, own bins and summary", partial(marked_histogram, 10**7), 2
    )
    yield Workload("mixture: 1M values", partial(mixture, 10**6), 10)
