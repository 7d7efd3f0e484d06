"""How often `check` sees subtotals or heaping in simulated tables that have neither.

Run with `python -m benchmarks.reading_alarms`.
"""

from collections.abc import Iterable

import numpy as np
import polars as pl

import ogive as og


def sales(random: np.random.Generator, n: int) -> dict:
    n_products = random.choice([5, 20, 200, n])
    prices = [
        random.uniform(1, 200, n_products).round(2),
        random.integers(2, 100, n_products) - 0.01,
        random.integers(2, 100, n_products) * 1.0,
        random.choice([2.5, 4.99, 9.95, 12, 20, 35.5, 50], n_products),
    ][random.integers(4)]
    product = random.integers(n_products, size=n)
    product = np.sort(product) if random.random() < 0.3 else product
    quantity = random.integers(1, random.choice([6, 11, 31]), n)
    net = (quantity * prices[product]).round(2)
    tax = (net * random.choice([0.2] if random.random() < 0.5 else [0.05, 0.2], n)).round(2)
    columns = {"product": [f"P{each}" for each in product], "qty": quantity}
    return columns | {
        "price": prices[product],
        "net": net,
        "tax": tax,
        "gross": (net + tax).round(2),
    }


def payroll(random: np.random.Generator, n: int) -> dict:
    hours = random.choice([20, 30, 35, 38, 40], n) + random.poisson(2, n) * random.integers(2)
    rate = random.lognormal(3, 0.3, n).round(random.choice([0, 2]))
    gross = (hours * rate).round(2)
    salary = random.lognormal(10.7, 0.4, n).round(random.choice([0, -2, -3]))
    tax = (0.2 * gross).round(2)
    columns = {
        "hours": hours,
        "rate": rate,
        "gross": gross,
        "tax": tax,
        "net": (gross - tax).round(2),
    }
    return columns | {"salary": salary, "monthly": (salary / 12).round(2), "bonus": salary / 10}


def measurements(random: np.random.Generator, n: int) -> dict:
    digits = random.choice([2, 3, 4, 6, 10])
    mass = [float(f"{value:.{digits}g}") for value in random.lognormal(0, 1.5, n)]
    celsius = random.normal(15, 8, n).round(1)
    inches = random.normal(68, 4, n).round(random.integers(2))
    columns = {"mass": mass, "celsius": celsius, "fahrenheit": (1.8 * celsius + 32).round(1)}
    columns |= {"inches": inches, "cm": (2.54 * inches).round(2), "count": random.poisson(40, n)}
    return columns | {"single": random.normal(100, 15, n).round(2).astype(np.float32)}


TABLES = {"sales": sales, "payroll": payroll, "measurements": measurements}


def alarms(kind: str, seeds: Iterable[int]) -> dict[str, int]:
    """How many tables get each finding."""
    counts = {"subtotals": 0, "heaping": 0}
    for seed in seeds:
        random = np.random.default_rng(seed)
        table = pl.DataFrame(TABLES[kind](random, random.choice([30, 150, 1000, 4000])))
        for code in counts.keys() & {finding.code for finding in og.check(table).findings}:
            counts[code] += 1
    return counts


if __name__ == "__main__":
    for kind in TABLES:
        print(kind, alarms(kind, range(10_000, 11_000)), "of 1,000 tables")
