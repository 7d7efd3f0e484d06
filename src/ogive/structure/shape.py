"""The one step that says what a table's rows are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ogive.engine.rows import Rows
from ogive.engine.workers import one_blas_thread
from ogive.formatting import format_number, listed, pluralize, quoted
from ogive.structure import units, vocabulary
from ogive.structure.censoring import FollowUp, find_follow_up
from ogive.structure.derived import Derivation, find_derived
from ogive.structure.glimpse import Glimpse, SeenColumn, can_be_seen, combined
from ogive.structure.layouts import find_counts, find_factors, has_equal_groups, is_symmetric
from ogive.table.kinds import PRIVATE_KINDS

TableShape = Literal["frequencies", "panel", "series", "design", "flat"]

_MOST_COLUMNS = 200
_SMALL_CLUSTER = 12
_FORMS = {
    "copy": "repeats {} in other terms",
    "log": "is the logarithm of {}",
    "function": "is worked out from {}",
    "cut": "sorts {} into classes",
    "grouping": "is settled by {}",
    "lag": "is an earlier value of {}",
    "change": "is the change in {}",
    "sum": "is a sum or difference of {}",
    "product": "is a product or ratio of {}",
    "interaction": "is the product of {}",
}


@dataclass(frozen=True)
class Structure:
    shape: TableShape = "flat"
    unit: str | None = None
    """What is measured repeatedly."""
    time: tuple[str, ...] = ()
    derived: Sequence[Derivation] = ()
    keys: tuple[str, ...] = ()
    """Columns that identify a row by themselves."""
    clusters: tuple[str, ...] = ()
    """Columns that name many groups of rows, the finest first."""
    factors: tuple[str, ...] = ()
    counts: str | None = None
    follow_up: FollowUp | None = None
    codes: tuple[str, ...] = ()
    """Columns whose numbers are labels."""
    is_balanced: bool | None = None
    """In a panel, whether every unit has every time."""
    is_dated: bool = False
    """Whether its time is in dates or years."""
    n_times: int = 0
    periods: tuple[str, ...] = ()
    """Columns of text or numbers that stand for dates."""
    is_matrix: bool = False
    """Whether it is a symmetric matrix, whose rows are no cases."""
    sentence: str = field(default="", compare=False)
    """What the table is, for a lay reader."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "shape": self.shape,
            "unit": self.unit,
            "time": list(self.time),
            "derived": {each.column: list(each.sources) for each in self.derived},
            "balanced": self.is_balanced,
            "keys": list(self.keys),
            "clusters": list(self.clusters),
            "factors": list(self.factors),
            "counts": self.counts,
            "survival": list(self.follow_up[:2]) if self.follow_up else None,
        }

    def derivations(self) -> Iterator[str]:
        """A sentence for each family of derived columns."""
        families: dict[tuple[str, tuple[str, ...]], list[str]] = {}
        for each in self.derived:
            families.setdefault((each.form, each.sources), []).append(each.column)
        for (form, sources), names in families.items():
            subject = quoted(names) if len(names) == 1 else f"Each of {quoted(names)}"
            yield f"{subject} {_FORMS[form].format(quoted(sources))}."


@np.errstate(all="ignore")
def find_structure(rows: Rows, distinct: Mapping[str, int]) -> Structure:
    """`rows` are unweighted, and `distinct` has each column's distinct values in all of them."""
    table = rows.table
    names = [name for name, dtype in table.schema.items() if can_be_seen(dtype)][:_MOST_COLUMNS]
    glimpse = Glimpse.of(rows, names)
    declared = table.declared_kinds
    amounts = {name for name, kind in declared.items() if kind in ("continuous", "discrete")}
    keys = [
        each
        for each in glimpse.columns
        if each.name not in amounts and distinct[each.name] == rows.size and _is_key(rows, each)
    ]
    with one_blas_thread():
        found = _layout(glimpse, keys, amounts)
        # Anything that changes with time alone is a function of the clock, and no less a finding.
        naming = {*found.keys, *found.clusters, found.unit, found.counts, *found.time}
        free = [each for each in glimpse.columns if each.name not in naming and not each.is_date]
        derived = [
            *_other_names(glimpse.columns, found),
            *find_derived(free, found.shape in ("panel", "series")),
        ]
    first = {each.column: each for each in reversed(derived)}
    derived = [first[name] for name in names if name in first]
    found = replace(found, derived=derived, periods=glimpse.periods)
    if found.shape == "panel":
        is_known = glimpse.is_whole or len(found.time) == 1
        n_times = distinct[found.time[0]] if len(found.time) == 1 else found.n_times
        size = distinct[str(found.unit)] * n_times
        found = replace(found, n_times=n_times, is_balanced=size == rows.size if is_known else None)
    return replace(found, sentence=_sentence(found, glimpse, rows.size, distinct))


def _is_key(rows: Rows, column: SeenColumn) -> bool:
    if column.is_number:
        return rows.table.kind(column.name) in PRIVATE_KINDS or units.numbers_rows(column)
    return not column.is_date


def _names(columns: Sequence[SeenColumn]) -> tuple[str, ...]:
    return tuple(each.name for each in columns)


def _layout(glimpse: Glimpse, keys: list[SeenColumn], amounts: set[str]) -> Structure:
    columns = [each for each in glimpse.columns if each not in keys]
    found = Structure(keys=_names(keys))
    if glimpse.is_whole and is_symmetric(glimpse.columns):
        return replace(found, is_matrix=True)
    # In a table of one value and its frequency, the value is no key.
    tabulated = glimpse.columns if len(glimpse.columns) == 2 else columns
    counts = find_counts(tabulated) if glimpse.is_whole else None
    if counts is not None and counts.name not in amounts:
        keys = [each for each in keys if each not in tabulated]
        return Structure("frequencies", keys=_names(keys), counts=counts.name)
    follow_up = find_follow_up(columns)
    clock = units.find_series(glimpse.columns, glimpse.is_whole)
    if follow_up and not (clock and units.is_calendar(clock[0])):
        clock = None
    if clock:
        return _timed(replace(found, shape="series"), clock)
    possible = [e for e in columns if e.name not in amounts and units.could_be_unit(e)]
    panel = units.find_panel(columns, possible)
    factors = find_factors(columns) if glimpse.is_whole and not panel else []
    if clock is not None and not (panel or factors):
        return replace(found, shape="series")
    others = [each for each in possible if panel is None or each not in panel.clock]
    clusters = sorted(units.find_clusters(columns, others), key=lambda each: -each.n_levels)
    coded = [
        each
        for each in columns
        if each.is_whole and each.name not in amounts and (each in clusters or _is_code(each))
    ]
    found = replace(found, clusters=_names(clusters), codes=_names(coded))
    if panel:
        unit = panel.unit
        codes = dict.fromkeys([*found.codes, *([unit.name] if unit.is_number else [])])
        return _timed(replace(found, shape="panel", unit=unit.name, codes=(*codes,)), panel.clock)
    if clusters and _is_measured_again(clusters[0]):
        found = replace(found, unit=clusters[0].name)
    calendars = [each for each in units.clocks(columns) if units.is_calendar(each[0])]
    calendars = [each for each in calendars if not each[0].mentions(vocabulary.BIRTHS)]
    if calendars:
        found = _timed(found, _main_clock(calendars))
    found = replace(found, follow_up=follow_up)
    if factors and any(each not in factors for each in columns):
        return replace(found, shape="design", factors=_names(factors))
    even = [each for each in columns if glimpse.is_whole and has_equal_groups(each)]
    return replace(found, factors=_names(even[:1]))


def _is_code(column: SeenColumn) -> bool:
    name = column.name.lower().rstrip("0123456789")
    is_named = name.endswith(("code", "fips")) or (name.endswith("id") and column.is_in_runs)
    if (is_named or column.is_named({"id"})) and column.n_levels > 12:
        return True
    if column.is_sorted and 100 < column.n_levels > np.ptp(column.levels) / 3:
        return column.levels[0] < 10 and 1.2 < column.n / column.n_levels < 4  # Serial numbers.
    is_few = 2 < column.n_levels <= column.n / 2
    return is_few and column.is_named(vocabulary.CODES) and not column.mentions({"n", "per", "in"})


def _is_measured_again(cluster: SeenColumn) -> bool:
    return cluster.is_named(vocabulary.UNITS) or bool(
        cluster.sizes.max() <= _SMALL_CLUSTER and np.ptp(cluster.sizes) <= 1
    )


def _main_clock(calendars: list[units.Clock]) -> units.Clock:
    """Dates; or of several years, such as of building and of sale, the one that spans least."""
    return max(calendars, key=lambda each: (each[0].is_date, len(each), -np.ptp(each[0].levels)))


def _timed(found: Structure, clock: units.Clock) -> Structure:
    names = _names(clock)
    return replace(
        found,
        time=names,
        keys=tuple(name for name in found.keys if name not in names),
        codes=tuple(name for name in found.codes if name not in names),
        is_dated=units.is_calendar(clock[0]),
        n_times=combined(*clock).n_levels,
    )


def _other_names(columns: Sequence[SeenColumn], found: Structure) -> Iterator[Derivation]:
    """Columns that only name the units again, or tell the time again."""
    seen = {each.name: each for each in columns}
    if found.unit:
        unit = seen[found.unit]
        for each in unit.settles(columns):
            if each.n_levels == unit.n_levels and (each.name in found.codes or not each.is_number):
                yield Derivation(each.name, (unit.name,), "copy")
    if not found.time:
        return
    time = combined(*(seen[name] for name in found.time))
    flags = [e for e in columns if e.is_number and e.n_levels == 2 and e.name not in found.time]
    yield from (Derivation(each.name, found.time, "function") for each in time.settles(flags))
    is_followed = found.shape in ("panel", "series")
    for each in columns:
        if each.name in found.time or not (each.is_number or each.is_date):
            continue
        kept = (each.codes >= 0) & (time.codes >= 0)
        if kept.sum() > 2 and np.ptp(each.codes[kept]):
            r = abs(np.corrcoef(each.values[kept], time.values[kept])[0, 1])
            is_coarser = units.is_calendar(each) and r > 0.95
            if (r > 0.99999 or is_coarser) if is_followed else (each.is_whole and r > 0.9995):
                yield Derivation(each.name, found.time, "function")


def _sentence(found: Structure, glimpse: Glimpse, size: int, distinct: Mapping[str, int]) -> str:
    seen = {each.name: each for each in glimpse.columns}
    rows = pluralize(size, "row")
    span = _span(seen[found.time[0]]) if found.time and glimpse.is_whole else ""
    span = "" if found.time[1:] and not found.is_dated else span
    if found.is_matrix:
        return f"The table is a symmetric matrix of {rows}, as of correlations or distances."
    if found.counts:
        labels = [name for name in seen if name != found.counts and name not in found.keys]
        cases = pluralize(seen[found.counts].values.sum(), "case")
        return f"The table counts {cases} (in '{found.counts}') by {quoted(labels)}."
    if found.shape == "panel":
        n_units = distinct[str(found.unit)]
        times = _times(found, seen)
        often = f"each seen {times}"
        if not found.is_balanced:
            often = f"seen {format_number(size / n_units, 2)} times each on average"
            often += "" if found.is_dated else f" over {quoted(found.time)}"
        return f"The table follows {n_units:,} units ('{found.unit}'), {often}{span}."
    if found.shape == "series":
        order = f"one for each {quoted(found.time)}" if found.time else "which seem to be in order"
        return f"The table is a time series of {rows}, {order}{span}."
    if found.shape == "design" and not found.follow_up:
        factors = (f"'{name}' ({distinct[name]} levels)" for name in found.factors)
        return f"The table's {rows} cross {listed(factors)} evenly."
    if found.follow_up:
        time, flag, event, censored, _ = found.follow_up
        ending = f"is not {censored}" if event is None else f"is {event}"
        return (
            f"The table has {rows}, each with a time ('{time}') that ended in an event where "
            f"'{flag}' {ending}, and was cut short otherwise."
        )
    if found.clusters:
        finest = found.clusters[0]
        return f"The table has {rows}, in {distinct[finest]:,} groups of '{finest}'."
    dated = f", with '{found.time[0]}' from {span.removeprefix(', ')}" if span else ""
    return f"The table has {rows} and {pluralize(len(distinct), 'column')}{dated}."


def _times(found: Structure, seen: Mapping[str, SeenColumn]) -> str:
    """'in 8 years'."""
    first, *rest = (seen[name] for name in found.time)
    if found.is_dated and len(rest) == 1:
        return f"in {found.n_times:,} {'quarters' if rest[0].n_levels == 4 else 'months'}"
    if found.is_dated and first.is_whole and not rest:
        return f"in {found.n_times:,} years"
    return f"at {found.n_times:,} values of {quoted(found.time)}"


def _span(time: SeenColumn) -> str:
    """', 1980 to 1987'."""
    ends = [time.level(0), time.level(-1)]
    if time.is_date:
        return ", {} to {}".format(*(str(each)[:10] for each in ends))
    if time.is_number:
        ends = [each // 1 for each in ends] if units.holds_years(time) else ends
        return ", {} to {}".format(*(format_number(float(each)) for each in ends))
    return ""
