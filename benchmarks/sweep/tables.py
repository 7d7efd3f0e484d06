"""The sweep's tables. `SWEEP_SEED` draws others, with other laws and labels."""

import os
from functools import lru_cache

import numpy as np
import polars as pl

from benchmarks.sweep.case import GROUPS

SEED = int(os.environ.get("SWEEP_SEED", 0))


@lru_cache(maxsize=1)
def table(rows: int, width: int) -> pl.DataFrame:
    """Positive, related numbers `x0`, `x1`, ... and a column for each other need.

    `y` is linear in the numbers, `decay` falls with `x1`, and `peaks` has two. `pair`, `few`,
    `many` and `kind` are labels, `band` is a class interval, `n` a count and `t` a time.
    """
    random = np.random.default_rng([SEED, rows, width])
    shared = random.normal(size=rows)

    def number(at: int) -> np.ndarray:
        z = (random.uniform(0.2, 1) * shared + random.normal(size=rows)) / 1.2
        laws = (
            lambda: np.exp(random.uniform(2, 6) + random.uniform(0.3, 0.7) * z).round(2),
            lambda: 5 / (1 + np.exp(-z)),
            lambda: random.uniform(80, 200) + random.uniform(2, 9) * z,
            lambda: (random.uniform(60, 90) + 8 * z).round(),
        )
        return laws[at % 4]()

    def labels(names: list[str], even: bool = False) -> pl.Series:
        shares = np.ones(len(names)) if even else random.uniform(1, 2, len(names))
        codes = np.repeat(np.arange(len(names)), np.ceil(rows * shares / shares.sum()).astype(int))
        return pl.Series(names).gather(random.permutation(codes)[:rows])

    x = {f"x{at}": number(at) for at in range(width)}
    noise = random.normal(size=rows)
    kinds = np.digitize(shared + noise, [-0.6, 0.7])
    days = np.sort(random.uniform(0, 3650, rows))
    others = {
        "y": sum(each / each.std() * random.normal() for each in x.values()) + noise,
        "decay": 3 * np.exp(-0.7 * x["x1"]) + 1 + 0.05 * noise,
        "peaks": np.where(random.random(rows) < 0.35, 2 + 0.3 * noise, 4.3 + 0.45 * noise),
        "pair": labels(["control", "treated"]),
        "few": labels(["East", "North", "South", "West"]),
        "many": labels([f"site {at:05}" for at in range(GROUPS[rows])], even=True),
        "kind": pl.Series(["high", "low", "middle"]).gather(kinds),
        "band": labels([f"{age} to {age + 4}" for age in range(0, 100, 5)], even=True),
        "n": random.integers(1, 99, rows),
        "t": pl.Series((days * 86_400).astype("M8[s]").astype("M8[ms]")),
    }
    return pl.DataFrame(x | others)
