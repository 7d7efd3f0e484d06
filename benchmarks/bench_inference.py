"""Tests, fits and resampling beside SciPy, statsmodels, NumPy, pandas and Polars."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

import ogive as og
from benchmarks.harness import Contest, Workload, same_numbers


def labelled(rows: int, groups: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    columns = {name: random.integers(size, size=rows) for name, size in (("g", groups), ("h", 4))}
    frame = pl.DataFrame(columns | {"x": random.normal(10, 2, rows)})
    return frame.with_columns(g=pl.format("group {}", "g"), h=pl.format("kind {}", "h"))


def statistic(result: og.Result) -> float:
    return result.table["statistic"][0]


def grouped_means(rows: int, groups: int) -> Contest:
    """Each peer summarises the groups itself and hands SciPy or statsmodels only the summaries."""
    from scipy import stats
    from statsmodels.stats.oneway import anova_generic

    frame = labelled(rows, groups).drop("h")
    pandas_frame, x = frame.to_pandas(), pl.col("x")

    def finish(mean, sd, n) -> float:
        if groups > 2:
            return anova_generic(mean, sd**2, n).statistic
        return stats.ttest_ind_from_stats(mean[0], sd[0], n[0], mean[1], sd[1], n[1], False)[0]

    def with_polars(engine: str) -> float:
        found = frame.lazy().group_by("g").agg(m=x.mean(), s=x.std(), n=x.count()).sort("g")
        return finish(*found.collect(engine=engine).drop("g").to_numpy().T)

    def with_pandas() -> float:
        return finish(*pandas_frame.groupby("g")["x"].agg(["mean", "std", "count"]).to_numpy().T)

    test = og.ttest if groups == 2 else og.anova
    peers = {f"Polars {name}": partial(with_polars, name) for name in ("in-memory", "streaming")}
    return Contest(lambda: statistic(test(frame, "x", by="g")), peers | {"pandas": with_pandas})


def bootstrap(rows: int, name: str, resamples: int = 10_000) -> Contest:
    from scipy import stats

    values = np.random.default_rng(0).exponential(size=rows)

    def with_scipy() -> list[float]:
        # Past 10,000 rows SciPy is spared its jackknife, whose time grows with their square.
        method = "BCa" if rows <= 10_000 else "percentile"
        options = {"n_resamples": resamples, "batch": 2**20 // rows, "method": method, "rng": 0}
        return list(stats.bootstrap((values,), getattr(np, name), **options).confidence_interval)

    def ours() -> tuple[float, float]:
        found = og.bootstrap(values, statistic=name, resamples=resamples, seed=0)
        return found.table.select("ci_low", "ci_high").row(0)

    return Contest(ours, {"SciPy": with_scipy}, partial(same_numbers, tolerance=0.4 / rows**0.5))


def simulate(source: str, size: int, trials: int) -> Contest:
    values = np.random.default_rng(0).exponential(size=10_000)

    def with_numpy() -> list[float]:
        random, found = np.random.Generator(np.random.SFC64(0)), []
        step = 2**17 // size  # Blocks that stay in cache beat one large array.
        for start in range(0, trials, step):
            shape = min(step, trials - start), size
            if source == "data":
                drawn = values.take(random.integers(len(values), size=shape))
            else:
                drawn = getattr(random, f"standard_{source}")(shape)
            mean = drawn @ np.full(size, 1 / size)
            drawn -= mean[:, None]
            found.append([mean, np.einsum("ij,ij->i", drawn, drawn)])
        mean, squares = np.hstack(found)
        each = mean, squares / size, squares / (size - 1), np.sqrt(squares / (size - 1))
        return [[one.mean(), one.std()] for one in each]

    def ours() -> np.ndarray:
        found = og.simulate(values if source == "data" else source, size=size, trials=trials)
        return found.table.select("average", "sd").to_numpy()

    return Contest(ours, {"NumPy": with_numpy}, partial(np.testing.assert_allclose, atol=0.05))


def sweep(name: str, rows: int) -> Contest:
    from scipy import stats
    from statsmodels.stats.diagnostic import lilliefors

    frame = labelled(rows, 3)
    x = frame["x"].to_numpy()

    def intervals() -> float:
        variance, tails = x.var(ddof=1), [0.975, 0.025]
        low, _ = (rows - 1) * variance / stats.chi2.ppf(tails, rows - 1)
        return stats.ttest_1samp(x, 0).confidence_interval()[0] if low else np.nan

    def independence() -> float:
        cells = frame.group_by("g", "h").len().sort("g", "h")["len"].to_numpy()
        return stats.chi2_contingency(cells.reshape(3, 4)).statistic

    def fits() -> float:
        """SciPy's own test of a fit is far slower, so this peer only fits and measures."""
        fixed = {stats.norm: {}, stats.uniform: {}}
        fixed |= {law: {"floc": 0} for law in (stats.expon, stats.lognorm, stats.gamma)}
        laws = [law(*law.fit(x, **given)) for law, given in fixed.items()]
        return max((law.logpdf(x).sum(), stats.kstest(x, law.cdf)[0]) for law in laws)[0]

    contests: dict[str, tuple[Callable, str, Callable]] = {
        "estimate": (lambda: og.estimate(x).table["ci_low"][0], "SciPy", intervals),
        "chisq": (lambda: statistic(og.chisq(frame, "g", "h")), "Polars, SciPy", independence),
        "kstest": (lambda: statistic(og.kstest(x)), "statsmodels", lambda: lilliefors(x)[0]),
        "normality": (
            lambda: og.normality(x).table["effect_size"][0],
            "SciPy, statsmodels",
            lambda: ((stats.shapiro if rows <= 5000 else stats.normaltest)(x), lilliefors(x))[1][0],
        ),
        "fit_distribution": (
            lambda: og.fit_distribution(x).table["log_likelihood"].max(),
            "SciPy",
            fits,
        ),
    }
    ours, peer, theirs = contests[name]
    return Contest(ours, {peer: theirs})


def workloads() -> Iterator[Workload]:
    yield Workload("ttest, 10M labelled rows", partial(grouped_means, 10_000_000, 2), 3)
    yield Workload("anova, 10M rows, 10 labels", partial(grouped_means, 10_000_000, 10), 3)
    yield Workload("bootstrap mean, 10,000 values", partial(bootstrap, 10_000, "mean"), 15)
    yield Workload("bootstrap median, 10,000 values", partial(bootstrap, 10_000, "median"), 25)
    for source, size in (("data", 10), ("data", 100), ("normal", 30), ("exponential", 30)):
        trials = 30_000_000 // size
        name = f"simulate {source}, {trials:,} samples of {size}"
        yield Workload(name, partial(simulate, source, size, trials), 3)
    for rows in (150, 100_000):
        contests = {
            name: partial(sweep, name, rows)
            for name in ("estimate", "chisq", "kstest", "normality", "fit_distribution")
        }
        contests["ttest"] = partial(grouped_means, rows, 2)
        contests["anova"] = partial(grouped_means, rows, 3)
        contests["bootstrap"] = partial(bootstrap, rows, "mean", 10_000 if rows == 150 else 1000)
        for name, prepare in contests.items():
            yield Workload(f"sweep: {name}, {rows:,} rows", prepare)
    for trials in (10_000, 100_000):
        yield Workload(
            f"sweep: simulate, {trials:,} samples", partial(simulate, "data", 10, trials)
        )
