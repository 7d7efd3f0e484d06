"""How often each finding about relationships fires, with its pattern absent and present.

python -m benchmarks.false_alarms_relationships REGEX ROWS,ROWS TABLES
"""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

import ogive as og
from ogive.association.search import search_pairs
from ogive.engine.rows import Rows

CODES = ("nonlinear", "influential", "reversal", "overstated")
LAWS = {
    "normal": lambda random, size: random.normal(size=size),
    "exponential": lambda random, size: random.exponential(size=size),
    "lognormal": lambda random, size: random.lognormal(size=size),
    "t3": lambda random, size: random.standard_t(3, size),
    "poisson": lambda random, size: random.poisson(0.5, size) * 1.0,
    "mostly zero": lambda random, size: random.lognormal(size=size) * (random.random(size) < 0.1),
}
Case = Callable[[np.random.Generator, int], list[og.Finding]]


def pair(random, n, law="normal", noise="normal", link=lambda x: 0 * x, spread=lambda x: 1):
    x = LAWS[law](random, n)
    return x, link(x) + spread(x) * LAWS[noise](random, n)


def grouped(random, n, within, shift_x, shift_y, k=3):
    group, (x, noise) = np.arange(n) % k, random.normal(size=(2, n))
    y = within * x + (1 - within**2) ** 0.5 * noise
    return x + shift_x * group, y + shift_y * group, group


def strayed(random, n, slope, place, count=1):
    """Rows far enough out to hold about half of a column's variance, and at least 10 SDs."""
    x, y = pair(random, n, link=lambda x: slope * x)
    far = max((n / count) ** 0.5, 10)
    x[:count], y[:count] = x[:count] + place[0] * far, y[:count] + place[1] * far * y.std()
    return x, y


WITHOUT = {
    **{f"independent {law}": partial(pair, law=law, noise=law) for law in LAWS},
    "line": partial(pair, link=lambda x: x),
    "close line": partial(pair, link=lambda x: 5 * x),
    "line, skewed x": partial(pair, law="lognormal", link=lambda x: x),
    "line, skewed noise": partial(pair, noise="lognormal", link=lambda x: x),
    "line, fanning out": partial(pair, law="exponential", link=lambda x: x, spread=lambda x: x / 2),
    "groups shift x": partial(grouped, within=0.5, shift_x=2, shift_y=0),
    # The groups' means do overstate this link; nothing else is amiss.
    "groups along the line": partial(grouped, within=0.5, shift_x=1, shift_y=0.5),
}
WITH = {
    "boomerang": partial(pair, link=lambda x: 4 * abs(x)),
    "parabola": partial(pair, link=lambda x: 2 * x * x),
    "logarithm": partial(pair, law="exponential", link=lambda x: 4 * np.log(x)),
    "stray row makes r": partial(strayed, slope=0, place=(1, 1)),
    "three stray rows make r": partial(strayed, slope=0, place=(1, 1), count=3),
    "stray row hides r": partial(strayed, slope=3, place=(0, 1)),
    "reversal": partial(grouped, within=0.7, shift_x=3, shift_y=-3),
    "vanishing": partial(grouped, within=0, shift_x=3, shift_y=3),
}


def one_pair(draw, random, n):
    x, y, *group = draw(random, n)
    table = {"x": x, "y": y, "g": group[0] if group else random.integers(4, size=n)}
    by_group = og.ecological(table, "x", "y", by="g").findings
    return [*og.correlate(table, ["x", "y"]).findings, *by_group]


def page(law, width, planted, random, n):
    """The search that a report makes, over noise with perhaps one pattern in it."""
    table = {f"v{at}": LAWS[law](random, n) for at in range(width)}
    numbers = list(table)
    labels = {f"g{k}": random.integers(k, size=n) for k in (2, 3, 10)}
    if planted:
        table["v0"], table["v1"], *group = planted(random, n)
        labels["g3"] = group[0] if group else labels["g3"]
    return search_pairs(Rows.of(pl.DataFrame(table | labels)), numbers, list(labels), 0.03).findings


def cases() -> Iterator[tuple[str, Case]]:
    for kind, draws in (("absent", WITHOUT), ("present", WITH)):
        for name, draw in draws.items():
            yield f"{kind}: {name}", partial(one_pair, draw)
    for width in (8, 100):
        for law in LAWS:
            yield f"page of {width}, absent: {law}", partial(page, law, width, None)
        for name, draw in WITH.items():
            yield f"page of {width}, present: {name}", partial(page, "normal", width, draw)


def rates(case: Case, n: int, tables: int) -> Counter[str]:
    random = np.random.default_rng(n)
    found = [{finding.code for finding in case(random, n)} for _ in range(tables)]
    return Counter({code: sum(code in each for each in found) / tables for code in CODES})


if __name__ == "__main__":
    pattern, sizes, tables = sys.argv[1:]
    for name, case in cases():
        for n in map(int, sizes.split(",")) if re.search(pattern, name) else ():
            shares = +rates(case, n, int(tables))
            listing = ", ".join(f"{code} {share:.1%}" for code, share in shares.items())
            print(f"| {name} | {n:,} | {listing or 'none'} |", flush=True)
