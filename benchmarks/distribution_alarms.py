"""How often `mixture` and `timeline` find a pattern that is not there.

python -m benchmarks.distribution_alarms ROWS TABLES
"""

import sys
from collections import Counter

import numpy as np
import polars as pl

import ogive as og


def heaped(random: np.random.Generator, values: np.ndarray) -> np.ndarray:
    step = random.choice([1, 5, 10], len(values), p=[0.6, 0.2, 0.2])
    return (values / step).round() * step


ONE_PEAK = {
    "normal": lambda random, n: random.normal(size=n),
    "uniform": lambda random, n: random.random(n),
    "lognormal": lambda random, n: random.lognormal(0, 1.5, n),
    "Cauchy": lambda random, n: random.standard_cauchy(n),
    "rounded": lambda random, n: random.normal(0, 0.17, n).round(1),
    "zero-inflated": lambda random, n: random.gamma(9, 50, n) * (random.random(n) < 0.7),
    "heaped": lambda random, n: heaped(random, random.uniform(18, 80, n)),
    "peak on a shelf": lambda random, n: random.random(n) * random.choice([1, 10], n),
}
MEMORIES = {"independent": 0, "autoregressive (0.9)": 0.9, "random walk": 1}


def drifting(random: np.random.Generator, size: int, memory: float) -> pl.DataFrame:
    """Evenly spaced readings with neither trend nor seasons: monthly, or else over ten years."""
    from scipy.signal import lfilter

    days = 14 + np.arange(size) * min(30.44, 3650 / size)
    y = lfilter([1], [1, -memory], random.normal(size=size + 100))[100:]
    return pl.DataFrame({"t": (days * 86_400e6).astype("M8[us]"), "y": y})


def main(size: int, tables: int) -> None:
    random = np.random.default_rng(size)
    for name, draw in ONE_PEAK.items():
        results = (og.mixture(draw(random, size)) for _ in range(tables))
        print(name, Counter(f.code for result in results for f in result.findings), flush=True)
    for name, memory in MEMORIES.items():
        results = (og.timeline(drifting(random, size, memory), "t") for _ in range(tables))
        print(name, Counter(f.code for result in results for f in result.findings), flush=True)
    times = (random.random(size) for _ in range(tables))
    results = (og.timeline({"t": t, "y": random.normal(size=size)}, "t") for t in times)
    print("random times", Counter(f.code for result in results for f in result.findings))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
