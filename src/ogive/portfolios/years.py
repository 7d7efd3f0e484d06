"""The years that the user asks for."""

import re
from collections.abc import Iterable
from numbers import Integral

from ogive.errors import OptionError
from ogive.portfolios.records import YEAR

Years = int | str | Iterable[int]


def chosen_years(years: Years) -> list[int]:
    """From 2016, '2016-2017', '2012,2015-2017', a (first, last) tuple, or a list or range."""
    if isinstance(years, tuple) and len(years) == 2:
        text = f"{years[0]}-{years[1]}"
    elif isinstance(years, str | Integral) or not isinstance(years, Iterable):
        text = str(years)
    else:
        text = ",".join(map(str, years))
    chosen: set[int] = set()
    for span in text.split(","):
        ends = [end.strip() for end in re.split("[-–:]", span)]
        if len(ends) > 2 or not all(re.match(YEAR + "$", end) and end.isdigit() for end in ends):
            raise OptionError(f"years must be like 2016 or 2016-2017; got {years!r}.")
        if ends[0] > ends[-1]:
            raise OptionError(f"years runs backwards: write {ends[-1]}-{ends[0]}.")
        chosen.update(range(int(ends[0]), int(ends[-1]) + 1))
    return sorted(chosen)


def span_of(years: list[int]) -> str:
    """'2016', '2016-2019' or '2012, 2015'."""
    if len(years) > 1 and years[-1] - years[0] == len(years) - 1:
        return f"{years[0]}-{years[-1]}"
    return ", ".join(map(str, years))
