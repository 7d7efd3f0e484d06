"""A random table, written in a random dialect, reads back as itself."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import pytest

import ogive as og

LABELS = ["Zürich", "São Paulo", "a;b", "c, d", 'say "hi"', "two\nlines", "x|y", "O'Neil", '5" tap']
DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d"]


def random_table(rng):
    """The first row of each column settles how to read it."""
    makers = {
        "label": ("Lyon", lambda: rng.choice(LABELS)),
        "count": (1234567, lambda: rng.randint(-5000, 10**7)),
        "amount": (1234.5, lambda: round(rng.uniform(-1e5, 1e5), rng.choice([1, 2, 3]))),
        "day": (date(2020, 1, 31), lambda: date(1990, 1, 1) + timedelta(rng.randrange(20_000))),
        "flag": (True, lambda: rng.random() < 0.5),
        "code": ("00123", lambda: f"{rng.randrange(10**5):05}"),
    }
    height = rng.choice([2, 5, 40])
    names = ["count", *rng.sample(sorted(set(makers) - {"count"}), rng.randint(1, 5))]
    rng.shuffle(names)

    def cell(name):
        return None if name != "count" and rng.random() < 0.15 else makers[name][1]()

    return {name: [makers[name][0], *(cell(name) for _ in range(height))] for name in names}


def random_speller(rng):
    mark, days = rng.choice(".,"), rng.choice(DAYS)
    group = rng.choice(["", "", " ", "\u00a0", ",."[mark == ","]])
    truths = rng.choice([("no", "yes"), ("FALSE", "TRUE"), ("False", "True")])
    gap, unit = rng.choice(["", "NA", "n/a", "-", "#N/A", "."]), rng.choice(["{}", "€{}", "{} $"])
    negative = rng.choice(["-{}", "({})"])

    def spell(value, name):
        if value is None:
            return "" if name == "label" else gap
        if isinstance(value, bool):
            return truths[value]
        if isinstance(value, date):
            return value.strftime(days)
        if isinstance(value, str):
            return value
        digits = f"{abs(value):,}".translate({ord(","): group, ord("."): mark})
        return (negative if value < 0 else "{}").format(unit.format(digits))

    return spell


def written(table, rng):
    text, spell, end = io.StringIO(), random_speller(rng), rng.choice(["\n", "\r\n", "\r"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=quoting, lineterminator="\n")
    padding = [""] * (len(table) - 1) * rng.randint(0, 1)
    writer.writerows(rng.choice([[], [], [["Annual figures", *padding], []]]))
    writer.writerow(table)
    for row in zip(*table.values(), strict=True):
        writer.writerows([map(spell, row, table), *[[]] * (rng.random() < 0.03)])
    writer.writerows(rng.choice([[], [], [[], ["Source: our survey", *padding]]]))
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    content = text.getvalue().replace("\n", end).encode(encoding)
    return gzip.compress(content) if rng.random() < 0.2 else content


@pytest.mark.parametrize("seed", range(40))
def test_round_trip(seed, saved, either_way):
    rng = random.Random(seed)
    table = random_table(rng)
    path = saved(written(table, rng))
    memory = rng.choice([None, "8KB"])
    assert og.read(path, memory=memory).to_polars().to_dict(as_series=False) == table
