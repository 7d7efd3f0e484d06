"""`python -m benchmarks.calibration [PATTERN]` measures how often each default method errs.

A case's trials are the groups of one table, so one call to the library's own code runs them all.
An error is a true null rejected at the 5% level, or a 95% CI that misses the truth.
"""

import re
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

import ogive as og
from ogive.engine.rows import Rows
from ogive.engine.sorted_chunks import sorted_chunks
from ogive.engine.survey import SurveyDesign
from ogive.inference.goodness_of_fit import kstest
from ogive.inference.goodness_of_fit.distance import compare
from ogive.inference.means.anova import compare_pairs
from ogive.inference.means.oneway import Means
from ogive.inference.means.ttest import difference
from ogive.inference.sample import GroupMoments, Measure
from ogive.stats.inference import TStatistic
from ogive.summaries.ecdf import SortedChunk

TRIALS = 10_000
LAWS = {
    "normal": stats.norm(),
    "uniform": stats.uniform(),
    "exponential": stats.expon(),
    "lognormal": stats.lognorm(1),
    "gamma": stats.gamma(4),
    "poisson": stats.poisson(4),
    "binomial": stats.binom(12, 0.4),
    # No threshold of any warning was set on these.
    "Weibull 0.8": stats.weibull_min(0.8),
    "log-logistic 5": stats.fisk(5),
    "inverse Gaussian": stats.invgauss(1),
    "Gumbel": stats.gumbel_r(),
    "logistic": stats.logistic(),
}
SKEWED = "Gumbel", "log-logistic 5", "Weibull 0.8", "inverse Gaussian"
CAUTIONS = {"skewed", "heavy_tails", "small_sample", "few_clusters", "uneven_weights"}
_MOST_REREAD = 200


@dataclass(frozen=True)
class Data:
    """How each trial is drawn. Groups share a mean, and `spreads` scales them about it."""

    sizes: tuple[int, ...]
    law: str = "normal"
    spreads: tuple[float, ...] = ()
    step: float = 0
    weights: str = ""
    clusters: int = 0

    def __str__(self) -> str:
        alike = len(self.sizes) > 2 and len(set(self.sizes)) == 1
        sizes = f"{len(self.sizes)} of {self.sizes[0]}" if alike else _joined(self.sizes)
        parts = [
            f"{self.law}, n {sizes}",
            self.spreads and f"SDs {_joined(self.spreads)}",
            self.step and f"rounded to {self.step:g}",
            self.weights and f"{self.weights} weights",
            self.clusters and f"{self.clusters} clusters",
        ]
        return ", ".join(filter(None, parts))

    def draw(self, trials: int, random: np.random.Generator) -> pl.DataFrame:
        law, n = LAWS[self.law], sum(self.sizes)
        group = np.repeat(np.arange(len(self.sizes)), self.sizes)
        x = law.rvs((trials, n), random_state=random)
        if self.spreads:
            x = law.mean() + (x - law.mean()) * np.array(self.spreads)[group]
        cluster = np.arange(n) % max(self.clusters, 1)
        if self.clusters:
            x = 0.9**0.5 * x + 0.1**0.5 * random.normal(size=(trials, self.clusters))[:, cluster]
        x = np.round(x / self.step) * self.step if self.step else x
        w = np.ones(x.size)
        if self.weights:
            mild = self.weights == "mild"
            w = random.uniform(1, 5, x.size) if mild else random.lognormal(0, 1, x.size)
        columns = {"trial": np.arange(trials).repeat(n), "x": x.ravel(), "w": w}
        return pl.DataFrame(columns | {"g": np.tile(group, trials), "c": np.tile(cluster, trials)})

    @property
    def options(self) -> dict:
        weights = {"weights": "w"} if self.weights else {}
        return weights | ({"cluster": "c"} if self.clusters else {})

    @property
    def each_trial_a_survey(self) -> dict:
        return self.options | {"strata": "trial"} if self.options else {}


def _joined(numbers) -> str:
    return "/".join(f"{number:,g}" for number in numbers)


class Errors(NamedTuple):
    """Which trials erred, and the public call that a user would make on one of them."""

    erred: np.ndarray
    call: Callable[[pl.DataFrame], og.Result] | None = None


class Rates(NamedTuple):
    """Percents: of the trials that err, and of those that a warning and a note caution."""

    errors: float
    warned: float = np.nan
    noted: float = np.nan


@dataclass(frozen=True)
class Case:
    method: str
    data: Data
    run: Callable[[Data, pl.DataFrame], Errors]
    standard: str = "exact"
    """`exact` should err 4% to 6% of the time, `interval` 3% to 7% and `discrete` at most 6%.
    A `strained` case breaks the method's assumptions, and has no limits."""

    @property
    def limits(self) -> tuple[float, float]:
        limits = {"exact": (4, 6), "interval": (3, 7), "discrete": (0, 6), "strained": (0, 100)}
        return limits[self.standard]

    def rates(self, trials: int) -> Rates:
        random = np.random.default_rng(zlib.crc32(f"{self.method} {self.data}".encode()))
        frame = self.data.draw(trials, random)
        erred, call = self.run(self.data, frame)
        if self.standard != "strained" or call is None:
            return Rates(100 * erred.mean())
        n = sum(self.data.sizes)
        results = (call(frame.slice(at * n, n)) for at in np.flatnonzero(erred)[:_MOST_REREAD])
        said = [{f.severity for f in each.findings if f.code in CAUTIONS} for each in results]
        warned = np.mean(["warning" in each for each in said])
        noted = np.mean([each == {"note"} for each in said])
        return Rates(100 * erred.mean(), 100 * warned, 100 * noted)


def _misses(table: pl.DataFrame, truth) -> np.ndarray:
    low, high = (table[end].to_numpy() for end in ("ci_low", "ci_high"))
    return ~((low <= truth) & (truth <= high))


def _first_rejects(table: pl.DataFrame) -> np.ndarray:
    return table.unique("trial", keep="first", maintain_order=True)["p_value"].to_numpy() <= 0.05


def _sample(
    data: Data, frame: pl.DataFrame, by: list[str]
) -> tuple[GroupMoments, SurveyDesign | None]:
    options = data.each_trial_a_survey
    rows = Rows.of(frame, by, options.get("weights"))
    design = SurveyDesign.of(rows, options.get("strata"), options.get("cluster"))
    return GroupMoments.of(rows, Measure("x"), design), design


def estimate(parameter: str, data: Data, frame: pl.DataFrame, **known) -> Errors:
    law = LAWS[data.law]
    truth = law.mean() if parameter == "mean" else law.var() + data.step**2 / 12
    table = og.estimate(frame, "x", by="trial", **data.each_trial_a_survey, **known).table
    missed = _misses(table.filter(parameter=parameter), truth)
    return Errors(missed, lambda one: og.estimate(one, "x", **data.options, **known))


def proportion(data: Data, frame: pl.DataFrame) -> Errors:
    truth = np.linspace(0.05, 0.95, frame["trial"][-1] + 1)
    frame = frame.with_columns(x=frame["x"] < stats.norm.ppf(truth)[frame["trial"]])
    table = og.estimate(frame, "x", by="trial", **data.each_trial_a_survey).table
    return Errors(_misses(table, truth))


def ttest(data: Data, frame: pl.DataFrame, pooled=False, alternative="two-sided") -> Errors:
    if len(data.sizes) == 1:
        mean, (sample, design) = LAWS[data.law].mean(), _sample(data, frame, ["trial"])
        t_statistic, given = sample.t_statistic(mean), {"mean": mean}
    else:
        sample, design = _sample(data, frame, ["trial", "g"])
        t_statistic, given = difference(sample, 0, pooled)[0], {"by": "g"}
        if design:
            signs = np.resize([1.0, -1.0], len(sample.n))
            t_statistic = TStatistic(
                t_statistic.estimate, *sample.contrast(design, signs, ["trial"])
            )
    p = t_statistic._replace(df=t_statistic.df - bool(design)).p_value(alternative)
    return Errors(p <= 0.05, lambda one: og.ttest(one, "x", **given, **data.options))


def anova(data: Data, frame: pl.DataFrame, pooled=False) -> Errors:
    sample, design = _sample(data, frame, ["trial", "g"])
    means = Means.of(sample, sample.t_statistic() if design else None, len(data.sizes))
    unpooled = means.wald(sum(data.sizes) - 1) if design else means.welch()
    p = (means.classical() if pooled else unpooled).p_value
    return Errors(p <= 0.05, lambda one: og.anova(one, "x", by="g", **data.options))


def pairs(data: Data, frame: pl.DataFrame) -> Errors:
    (sample, _), k = _sample(data, frame, ["trial", "g"]), len(data.sizes)
    starts = np.arange(0, len(sample.n), k)[:, None]
    first, second = ((starts + side).ravel() for side in np.triu_indices(k, 1))
    p = compare_pairs(sample, first, second, k, pooled=False)["p_value"]
    return Errors(p.reshape(len(starts), -1).min(axis=1) <= 0.05)


def chisq(data: Data, frame: pl.DataFrame, labels=3) -> Errors:
    shares = np.arange(1, labels + 1) / (labels * (labels + 1) / 2)
    frame = frame.with_columns(x=stats.norm.ppf(shares.cumsum()[:-1]).searchsorted(frame["x"]))
    given = {"columns": "g"} if len(data.sizes) > 1 else {"expected": dict(enumerate(shares))}
    table = og.chisq(frame, "x", by="trial", **given, **data.each_trial_a_survey).table
    return Errors(_first_rejects(table))


def normality(data: Data, frame: pl.DataFrame) -> Errors:
    return Errors(_first_rejects(og.normality(frame, "x", by="trial", **data.options).table))


def ks_one(data: Data, frame: pl.DataFrame, parameters=None) -> Errors:
    rows = Rows.of(frame, "trial", **data.options)
    ks_test, _ = kstest.one_sample(
        rows, GroupMoments.weighed(rows, Measure("x")), data.law, parameters
    )
    return Errors(ks_test.best().p_value <= 0.05)


def ks_two(data: Data, frame: pl.DataFrame) -> Errors:
    rows = Rows.of(frame, ["trial", "g"], **data.options)
    sample, (steps,) = GroupMoments.weighed(rows, Measure("x")), sorted_chunks(rows, "x")
    runs, p = steps.ordered, []
    for pair in np.arange(len(sample.n)).reshape(-1, 2):
        own = SortedChunk(
            replace(runs, starts=runs.starts[pair], stops=runs.stops[pair]), np.zeros(2)
        )
        sizes, totals = sample.size[pair], sample.moments.weight[pair]
        p.append(compare([own], sizes, totals, not rows.weighted, "two-sided")[1])
    return Errors(np.array(p) <= 0.05)


def fit(data: Data, frame: pl.DataFrame) -> Errors:
    table = og.fit_distribution(frame, "x", data.law, by="trial", **data.options).table
    return Errors(_first_rejects(table))


def bootstrap(statistic: str, data: Data, frame: pl.DataFrame) -> Errors:
    law = LAWS[data.law]
    truth = {"mean": law.mean(), "median": law.median(), "sd": law.std(), "p90": law.ppf(0.9)}
    call = partial(og.bootstrap, column="x", statistic=statistic, resamples=999, seed=1)
    table = call(frame, by="trial", **data.options).table
    return Errors(_misses(table, truth[statistic]), partial(call, **data.options))


def cases() -> Iterator[Case]:
    def each(method, run, standard, *data) -> Iterator[Case]:
        return (Case(method, one, run, standard) for one in data)

    def n(*sizes, **more) -> Data:
        return Data(sizes, **more)

    def laws(names, *data: Data) -> list[Data]:
        return [replace(one, law=name) for name in names for one in data]

    surveys = n(100, weights="mild"), n(200, weights="mild", clusters=20)
    uneven_weights = n(30, weights="wild"), n(100, weights="wild")
    plain = n(5), n(30), n(500), n(30, step=0.5)
    skewed = laws(SKEWED, n(10), n(30), n(100))
    yield from each("mean", partial(estimate, "mean"), "interval", *plain, *surveys)
    yield from each("mean, known σ", partial(estimate, "mean", sigma=1), "interval", n(5))
    variance = partial(estimate, "variance")
    yield from each("variance", variance, "interval", *plain)
    tailed = laws(["logistic", *SKEWED], n(20), n(100), n(500))
    yield from each("variance", variance, "strained", *tailed, *surveys)
    yield from each("variance, known mean", partial(variance, mean=0), "interval", n(5), n(100))
    yield from each("proportion", proportion, "interval", n(10), n(200), *surveys)

    unequal = n(10, 40, spreads=(3, 1))
    yield from each("one-sample or paired t", ttest, "exact", *plain, *surveys)
    yield from each("one-sample or paired t", ttest, "strained", *skewed, *uneven_weights)
    yield from each("one-sided t", partial(ttest, alternative="less"), "exact", n(10))
    two = n(6, 6), n(200, 300), unequal, n(20, 30, step=0.5), n(100, 100, clusters=20)
    yield from each("Welch t", ttest, "exact", *two)
    weighted = replace(unequal, weights="mild"), n(100, 100, weights="wild")
    yield from each("Welch t", ttest, "strained", *laws(SKEWED[2:], n(15, 60), unequal), *weighted)
    yield from each("pooled t", partial(ttest, pooled=True), "exact", n(5, 20))
    uneven = n(10, 20, 40, spreads=(3, 2, 1))
    yield from each("Welch ANOVA", anova, "exact", n(6, 6, 6), n(*[100] * 4), uneven)
    hard = n(*[5] * 10), n(*[10] * 20), *laws(SKEWED[2:], n(*[30] * 10), uneven)
    yield from each("Welch ANOVA", anova, "strained", *hard, replace(uneven, weights="mild"))
    yield from each("classical ANOVA", partial(anova, pooled=True), "exact", n(5, 10, 20))
    yield from each("any Games-Howell pair", pairs, "exact", uneven)

    tables = n(60, 90), n(300, 200, 100), n(300), n(100, 100, weights="mild")
    yield from each(
        "chi-squared", chisq, "exact", *tables, n(150, 150, clusters=30), n(200, weights="mild")
    )
    yield from each("chi-squared, few expected", chisq, "discrete", n(8, 12), n(12))
    yield from each("Fisher's exact", partial(chisq, labels=2), "discrete", n(8, 12))

    rounded = n(50, step=0.1), n(50, step=0.3), n(50, step=0.6), n(500, step=0.1), n(500, step=0.6)
    yield from each(
        "normality",
        normality,
        "exact",
        n(5),
        n(30),
        n(500),
        *rounded,
        n(10, step=0.5),
        n(100, weights="mild"),
    )
    given = partial(ks_one, parameters=(0, 1))
    yield from each("KS, given", given, "exact", n(10), n(100, step=0.5), n(100, weights="mild"))
    yield from each(
        "KS, fitted",
        ks_one,
        "exact",
        n(6),
        n(50),
        n(1000),
        n(50, step=0.6),
        n(50, step=0.04),
        n(100, weights="mild"),
    )
    yield from each("KS, two samples", ks_two, "discrete", n(10, 15), n(40, 55, step=0.5))
    yield from each("KS, two samples", ks_two, "exact", n(97, 150), n(100, 150, weights="mild"))
    families = "uniform", "exponential", "lognormal", "gamma"
    yield from each("fit", fit, "exact", *laws(families, n(20), n(400)))
    yield from each("fit", fit, "exact", n(100, law="exponential", step=0.25))
    yield from each("fit", fit, "discrete", *laws(["poisson", "binomial"], n(50)))

    for statistic in ("mean", "median", "p90", "sd"):
        yield Case(f"bootstrap {statistic}", n(100), partial(bootstrap, statistic), "interval")
    mean = partial(bootstrap, "mean")
    yield from each("bootstrap mean", mean, "interval", n(100, weights="mild"))
    yield from each("bootstrap mean", mean, "strained", *laws(SKEWED[2:], n(100)))
    yield Case("bootstrap sd", n(100, law="Weibull 0.8"), partial(bootstrap, "sd"), "strained")


def main(pattern: str = "", trials: str = str(TRIALS)) -> int:
    print("| method | data | errors, % | warned, % | noted, % |\n|---|---|---:|---:|---:|")
    failures = 0
    for case in cases():
        if re.search(pattern, f"{case.method}: {case.data}"):
            rates, (low, high) = case.rates(int(trials)), case.limits
            shares = ("" if np.isnan(share) else f"{share:.0f}" for share in rates[1:])
            errors = f"{rates.errors:.1f}"
            if not low <= rates.errors <= high:
                failures += 1
                errors = f"**{errors}**"
            print(f"| {case.method} | {case.data} | {errors} | {' | '.join(shares)} |", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
