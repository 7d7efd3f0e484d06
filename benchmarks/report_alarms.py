"""How often a whole report warns on noise, and finds what was planted.

python -m benchmarks.report_alarms [TABLES]
"""

import sys

import numpy as np
import polars as pl

import ogive as og

LAWS = ("normal", "lognormal", "uniform")
PLANTS = {
    "reversal": lambda g, x, e: (x + 4 * g, x - 4 * g + e),
    "multimodal": lambda g, x, e: (x + 5 * (g == 1), e),
    "nonlinear": lambda g, x, e: (x, x * x + e / 2),
    "influential": lambda g, x, e: (np.append(x[1:], 25), np.append(e[1:], 25)),
}


def noise(seed: int, rows: int = 300, columns: int = 8, law: str = "normal") -> pl.DataFrame:
    """Independent numbers, and two columns of three labels."""
    random = np.random.default_rng(seed)
    numbers = {f"x{at}": getattr(random, law)(size=rows) for at in range(columns - 2)}
    return pl.DataFrame(numbers | {name: random.choice(list("abc"), rows) for name in "gh"})


def labels(seed: int, rows: int = 300, columns: int = 8) -> pl.DataFrame:
    """Independent columns of 2 to 12 labels, of which some are rare."""
    random = np.random.default_rng(seed)
    shares = (random.dirichlet(np.ones(size)) for size in random.choice([2, 2, 3, 5, 12], columns))
    drawn = (random.choice(list("abcdefghijkl")[: len(each)], rows, p=each) for each in shares)
    return pl.DataFrame({f"x{at}": column for at, column in enumerate(drawn)})


def planted_labels(code: str, frame: pl.DataFrame, seed: int) -> pl.DataFrame:
    """`x1` is likelier with `x0`; for a reversal, only because both are commoner in one `x2`."""
    draws = np.random.default_rng([seed, 1]).random((3, frame.height))
    group = draws[2] < 0.5
    x = draws[0] < 0.15 + 0.7 * group
    y = draws[1] < (0.3 + 0.7 * group - 0.3 * x if code == "reversal" else 0.25 + 0.5 * x)
    return frame.with_columns(x0=x, x1=y, x2=group)


def planted(code: str, frame: pl.DataFrame) -> pl.DataFrame:
    x, y = PLANTS[code](frame["g"].rank("dense").to_numpy() * 1.0, *frame["x0", "x1"].to_numpy().T)
    return frame.with_columns(x0=x, x1=y)


def main(tables: int) -> None:
    print("| tables of 300 rows | 8 columns | 100 columns |\n|---|---:|---:|")

    def row(name: str, hit, count: int) -> None:
        rates = [np.mean([hit(seed, width) for seed in range(count)]) for width in (8, 100)]
        print(f"| {name} ({count} tables) | {rates[0]:.0%} | {rates[1]:.0%} |", flush=True)

    def warns(seed: int, width: int) -> bool:
        found = og.report(noise(seed, 300, width, LAWS[seed % len(LAWS)])).findings
        return any(finding.severity == "warning" for finding in found)

    row("noise gets any warning", warns, tables)
    for code in PLANTS:

        def finds(seed: int, width: int, code: str = code) -> bool:
            found = og.report(planted(code, noise(seed, 300, width))).findings
            return any(finding.code == code and "x0" in finding.columns for finding in found)

        row(f"a planted `{code}` is found", finds, max(tables // 5, 1))

    def links(seed: int, width: int) -> bool:
        found = og.report(labels(seed, 300, width)).findings
        return any(each.severity == "warning" or each.code == "association" for each in found)

    row("noise in labels gets any warning or association", links, tables)
    for code in ("association", "reversal"):

        def finds_link(seed: int, width: int, code: str = code) -> bool:
            found = og.report(planted_labels(code, labels(seed, 300, width), seed)).findings
            return any(each.code == code and {"x0", "x1"} <= {*each.columns} for each in found)

        row(f"a planted `{code}` of labels is found", finds_link, max(tables // 5, 1))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
