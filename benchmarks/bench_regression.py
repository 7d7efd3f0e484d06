"""`regress` beside polars-ds and statsmodels."""

from collections.abc import Iterator
from functools import lru_cache, partial

import numpy as np
import polars as pl

import ogive as og
from benchmarks.harness import Contest, Workload


@lru_cache(maxsize=1)
def table(rows: int, width: int) -> pl.DataFrame:
    """Predictors that share a factor, which correlates each pair at 0.8."""
    random = np.random.default_rng(0)
    shared = 2 * random.standard_normal(rows)
    columns = {f"x{at}": shared + random.standard_normal(rows) for at in range(width)}
    y = sum(x * (at + 1) / width for at, x in enumerate(columns.values()))
    return pl.DataFrame(columns | {"y": y + random.standard_normal(rows)})


def estimates(frame: pl.DataFrame, **options: object) -> np.ndarray:
    fit = og.regress(frame, "y", frame.columns[:-1], **options)
    return fit.table["estimate", "se"].to_numpy()


def beside_polars_ds(rows: int, width: int) -> Contest:
    import polars_ds

    frame = table(rows, width)

    def peer() -> np.ndarray:
        report = polars_ds.lin_reg_report(*frame.columns[:-1], target="y", add_bias=True)
        found = frame.select(report.alias("report")).unnest("report")
        return np.roll(found["beta", "std_err"].to_numpy(), 1, axis=0)

    # After any pause its next call pays for fresh pages, and takes three times as long.
    return Contest(partial(estimates, frame), {"polars-ds": peer}, warm_peers=True)


def beside_arrays(rows: int, width: int) -> Contest:
    import statsmodels.api as sm

    frame = table(rows, width)
    x, y = sm.add_constant(frame.drop("y").to_numpy()), frame["y"].to_numpy()

    def peer() -> np.ndarray:
        fit = sm.OLS(y, x).fit(method="qr")
        return np.column_stack([fit.params, fit.bse])

    return Contest(partial(estimates, frame), {"statsmodels": peer})


def beside_formula(rows: int, width: int, levels: int = 0) -> Contest:
    import statsmodels.formula.api as smf

    frame = table(rows, width)
    if levels:
        labels = [f"level {at % levels:04}" for at in range(rows)]
        frame = pl.DataFrame({"g": labels}).hstack(frame)
    formula, data = "y ~ " + " + ".join(frame.columns[:-1]), frame.to_pandas()

    def peer() -> np.ndarray:
        fit = smf.ols(formula, data).fit()
        return np.column_stack([fit.params, fit.bse, fit.pvalues, fit.conf_int()])[:, :2]

    return Contest(partial(estimates, frame), {"statsmodels": peer})


def ten_folds() -> Contest:
    frame = table(5_000_000, 20)
    one = partial(estimates, frame)
    return Contest(partial(one, folds=10, seed=0), {"one fit": one})


def workloads() -> Iterator[Workload]:
    yield Workload("5M x 20, beside polars-ds", partial(beside_polars_ds, 5_000_000, 20), 2)
    yield Workload("5M x 20, ten folds", ten_folds, 1 / 1.5)
    yield Workload("5M x 20, beside statsmodels", partial(beside_arrays, 5_000_000, 20), 20)
    yield Workload(
        "a category of 1,000 levels, 10,000 rows", partial(beside_formula, 10_000, 2, 1000)
    )
    yield Workload("50 rows, by formula", partial(beside_formula, 50, 3))
