"""Histograms, mixtures and their kin beside NumPy, Polars and scikit-learn."""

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


def deviations(rows: int) -> Contest:
    frame = values(rows)
    deviation = pl.col("x") - pl.col("x").mean()
    z = deviation / pl.col("x").std()

    def in_polars():
        table = frame.with_columns(d=deviation, squared=deviation**2, z=z, within=z.abs() < 1)
        return table.select((pl.col("z").abs() < k).mean().alias(str(k)) for k in (1, 2, 3)).row(0)

    return Contest(lambda: og.deviations(frame, "x").bands["observed"], {"Polars": in_polars})


def crosstab(rows: int) -> Contest:
    import pandas as pd

    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.choice(list("abcd"), rows) for name in "uv"})
    other = frame.to_pandas()

    def in_polars():
        cells, n = frame.group_by("u", "v").len().sort("u", "v"), pl.col("len")
        shares = {"all": n / n.sum(), "row": n / n.sum().over("u"), "column": n / n.sum().over("v")}
        return cells.with_columns(**shares)["len"]

    return Contest(
        lambda: og.crosstab(frame, "u", "v").table["count"],
        {"Polars": in_polars, "pandas": lambda: pd.crosstab(other.u, other.v).to_numpy().ravel()},
    )


def binned(rows: int) -> Contest:
    at = np.arange(rows) % 20 * 5
    counts = np.random.default_rng(0).integers(1, 99, rows)
    frame = pl.DataFrame(
        {"age": [f"{a} to {a + 4}" for a in at], "n": counts, "place": np.arange(rows)}
    )

    def in_polars():
        lower = pl.col("age").str.extract(r"(\d+)").cast(pl.Int64)
        classes = frame.group_by("age").agg(pl.sum("n")).sort(lower)
        return classes.select(100 * pl.col("n") / pl.sum("n") / 5).to_series()

    return Contest(
        lambda: og.binned(frame, "age", counts="n").table["density"], {"Polars": in_polars}
    )


def timeline(rows: int) -> Contest:
    """The peer fits the same trend and months, with errors that allow for autocorrelation."""
    import statsmodels.api as sm

    random = np.random.default_rng(0)
    days = np.sort(random.uniform(0, 3650, rows))
    level = days / 1000 + np.sin(days / 365.25 * 2 * np.pi) + random.normal(0, 0.3, rows)
    frame = pl.DataFrame({"t": pl.Series((days * 86_400e6).astype("M8[us]")), "y": level})

    def in_statsmodels():
        months = np.eye(12)[frame["t"].dt.month().to_numpy() - 1]
        model = sm.OLS(level, np.column_stack([days / 365.25, months]))
        fit = model.fit(cov_type="HAC", cov_kwds={"maxlags": 4})
        fit.conf_int()
        return fit.params[0]

    return Contest(
        lambda: og.timeline(frame, "t").trends["trend"][0], {"statsmodels": in_statsmodels}
    )


def workloads() -> Iterator[Workload]:
    yield Workload("histogram: 10M values", partial(histogram, 10**7), 2)
    yield Workload(
        "histogram: 10M values, own bins and summary", partial(marked_histogram, 10**7), 2
    )
    yield Workload("mixture: 1M values", partial(mixture, 10**6), 10)
    contests = [marked_histogram, binned, deviations, mixture, crosstab, timeline]
    for contest in contests:
        for rows in (150, 100_000):
            name = contest.__name__.removeprefix("marked_")
            yield Workload(f"sweep: {name}, {rows:,} rows", partial(contest, rows))
