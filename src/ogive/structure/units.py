"""Finds a table's clock, the units that it follows over time, and the groups that nest its rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ogive.structure import vocabulary
from ogive.structure.glimpse import (
    FIRST_ROWS,
    SeenColumn,
    autocorrelation,
    combined,
    intraclass_correlation,
)

Clock = tuple[SeenColumn, ...]
"""One column of times, or coarser and finer ones, as a year and a month are."""

_FEWEST_TIMES = 8
_FEWEST_UNITS = 5
_FEWEST_CLUSTERS = 10
_MANY_LABELS = 30
_MOST_REPEATED = 0.02  # The share of rows that may repeat a unit's time, as slips do.
_LEAST_EXPECTED = 7.0  # Repeats that chance would give. It gives none once in 1,000.
_MOST_CANDIDATES = 25
_SERIAL = 0.5
_PLAINLY_SERIAL = 0.65  # With no clock to vouch for the order.


class PanelKey(NamedTuple):
    unit: SeenColumn
    clock: Clock


def holds_years(column: SeenColumn) -> bool:
    if not column.is_number:
        return False
    low, high = np.nanmin(column.values), np.nanmax(column.values)
    if column.is_named(vocabulary.YEARS):
        is_short = column.is_whole and not column.name[-1].isdigit()
        return bool(high <= 2200 and (low >= 1000 or is_short))
    if not 1500 <= low < high <= 2100:
        return False
    return bool(column.is_evenly_spaced or (column.is_whole and 1800 <= low < high <= 2040))


def is_calendar(column: SeenColumn) -> bool:
    return column.is_date or holds_years(column)


def _is_season(column: SeenColumn) -> bool:
    """Months or quarters: so named, or counted from 1 round and round."""
    if column.is_named(vocabulary.SEASONS):
        return column.n_levels <= 12
    if not (column.is_whole and column.n_levels in (4, 12) and column.levels[0] == 1):
        return False
    steps = np.diff(column.values[:FIRST_ROWS]) % column.n_levels
    return bool(column.levels[-1] == column.n_levels and np.mean(steps == 1) > 0.9)


def clocks(columns: Sequence[SeenColumn]) -> list[Clock]:
    """What plainly tells the time, the surest first."""
    full = [each for each in columns if each.n >= 0.8 * len(each)]
    dates = [each for each in full if each.is_date]
    years = [each for each in full if holds_years(each)]
    named = [each for each in full if each.is_named(vocabulary.TIMES)]
    named = [each for each in named if not is_calendar(each)]
    seasons = [each for each in full if _is_season(each)]
    days = [each for each in named if each.is_whole and each not in seasons]
    months = [each for each in seasons if each.is_number and each.levels[-1] > 4]
    days_of_month = [each for each in days if each.levels[0] >= 1 and 27 < each.levels[-1] <= 31]
    return [
        *((each,) for each in dates),
        *((each,) for each in years if each.is_whole),
        *((year, season) for year in years if year.is_whole for season in seasons),
        *((year, month, day) for year in years[:1] for month in months for day in days_of_month),
        *((each,) for each in years if not each.is_whole),
        *((each,) for each in named),
        *((season, day) for season in seasons if season.is_number for day in days),
    ]


def _measures(columns: Sequence[SeenColumn], clock: Clock = ()) -> list[SeenColumn]:
    return [each for each in columns if each.is_number and each.n_levels > 4 and each not in clock]


def find_series(columns: Sequence[SeenColumn], is_whole: bool) -> Clock | None:
    """The clock that has a time for each row. It is empty if only the rows' order tells."""
    counters = [(each,) for each in columns if _counts_rows(each)]
    for clock in (*clocks(columns), *counters):
        time = combined(*clock)
        if time.n < _FEWEST_TIMES or time.n_levels < (1 - _MOST_REPEATED) * time.n:
            continue
        is_regular = time.is_evenly_spaced or (not is_whole and _starts_evenly(time))
        is_stepped = time.is_number and time.is_sorted and clock[0].is_named(vocabulary.TIMES)
        if is_regular and (is_calendar(clock[0]) or is_stepped):
            return clock
        # Uneven dates in no order, on rows with labels, are facts about things, as birthdays are.
        has_labels = any(not (each.is_number or each.is_date) for each in columns)
        is_ordered = time.is_sorted or autocorrelation(time.values[:FIRST_ROWS]) > _SERIAL
        if not (time.is_sorted or (is_calendar(clock[0]) and (is_ordered or not has_labels))):
            continue
        order = np.argsort(time.codes[:FIRST_ROWS], kind="stable")
        measures = _measures(columns, clock)
        if clock in counters and not clock[0].is_named(vocabulary.TIMES):
            if _runs_in_time(columns, measures):
                return clock
        elif any(autocorrelation(each.values[order]) > _SERIAL for each in measures):
            return clock
    return () if _runs_in_time(columns, _measures(columns)) else None


def _starts_evenly(time: SeenColumn) -> bool:
    return SeenColumn(time.series.head(FIRST_ROWS)).is_evenly_spaced


def _counts_rows(column: SeenColumn) -> bool:
    return column.is_whole and column.values[0] in (0, 1) and _rises_by_one(column)


def _rises_by_one(column: SeenColumn) -> bool:
    return bool((np.diff(column.values[:FIRST_ROWS]) == 1).all())


def _runs_in_time(columns: Sequence[SeenColumn], measures: Sequence[SeenColumn]) -> bool:
    """Whether neighbouring rows are alike, and not just because the table was sorted."""
    if not measures or len(measures[0]) < 20:
        return False
    labels = (e for e in columns if not e.is_number or (e.is_whole and e.n_levels <= 8))
    if any(each.n_levels > 2 and not _is_season(each) for each in labels):
        return False  # Rows with names or labels are things, in whatever order they stand.
    runs = [each for each in columns if each.n_levels <= min(12, each.n / 2) and each.is_in_runs]
    if any(each.n_levels > 2 for each in runs) or sum(e.n_levels == 2 for e in columns) > 3:
        return False
    if any(
        each.is_sorted and each.is_evenly_spaced and not _counts_rows(each) for each in measures
    ):
        return False  # The rows follow the steps of something else, such as a dose.
    if any(_stands_still(each) or _sizes_things(each) for each in measures):
        return False
    measures = [each for each in measures if each.is_sorted or not each.is_named({"time"})]
    free = [each for each in measures if not each.is_sorted_in_parts]
    # A switch, such as a new law, must not be all that makes neighbours alike.
    kept = runs[0].codes == runs[0].sizes.argmax() if runs else slice(None)
    alike = np.array([autocorrelation(each.values[kept][:FIRST_ROWS]) for each in free])
    n_drifting = np.count_nonzero(alike > 0.95) + sum(each.is_sorted for each in measures)
    if np.count_nonzero(alike > 0.98) > 1 or n_drifting > 2:
        return True
    if len(free) < len(measures) or not free:
        # A sorted column makes neighbours alike in all that goes with it, but not so smoothly.
        is_restarted = any(each.is_sorted_in_parts and not each.is_sorted for each in measures)
        return bool(not is_restarted and len(free) > 2 and min(alike) > 0.9)
    n_errors = 3 if len(free) > 3 else 4  # Chance seldom makes many columns serial at once.
    least = max(_PLAINLY_SERIAL, n_errors / len(measures[0]) ** 0.5)
    # A short list that is sorted into batches has neighbours that are fairly alike too.
    is_short = len(measures[0]) <= 80 and max(alike) < 0.9
    return bool(np.median(alike) > least and not is_short)


def _stands_still(column: SeenColumn) -> bool:
    """Whether many values each hold for a run of rows and then jump, as a town's do its homes."""
    steps = np.abs(np.diff(column.ranks[:FIRST_ROWS]))
    is_held = column.n_levels > 10 and np.mean(steps == 0) > 0.6
    return bool(is_held and np.nanmean(steps[steps > 0]) > 0.1)


def _sizes_things(column: SeenColumn) -> bool:
    """Whether it leaps a hundredfold between rows, as a list of things may and a series seldom."""
    values = column.values[:FIRST_ROWS]
    return bool(column.levels[0] > 0 and np.nanmax(np.abs(np.diff(np.log10(values)))) > 2)


def could_be_unit(column: SeenColumn) -> bool:
    """Labels that repeat, or whole numbers that are laid out as labels would be."""
    if column.is_date or (column.is_number and not column.is_whole):
        return False
    if not 1 < column.n_levels <= column.n / 1.2 or column.n < 0.9 * len(column):
        return False
    if not column.is_number or column.is_named(vocabulary.UNITS):
        return True
    if holds_years(column) or column.is_named(vocabulary.TIMES):
        return False
    if column.n_levels > _FEWEST_CLUSTERS and column.sizes.max() > column.n / 4:
        return False  # A heap, as at zero, is the mark of an amount.
    is_even = column.sizes.max() <= 2 * np.median(column.sizes)
    return column.is_in_runs or bool(is_even) or column.n_levels > _MANY_LABELS


def find_panel(columns: Sequence[SeenColumn], units: Sequence[SeenColumn]) -> PanelKey | None:
    """Which of `units` is seen at most once at each time, far beyond chance."""
    units = sorted(units, key=lambda each: each.n_levels == 2)[:_MOST_CANDIDATES]
    if not units:
        return None
    for clock in clocks(columns):
        time = combined(*clock)
        fewest = 2 if is_calendar(clock[0]) and time.n_levels >= _FEWEST_TIMES else _FEWEST_UNITS
        free = [each for each in units if each not in clock and each.n_levels >= fewest]
        free = [each for each in free if not (len(clock) == 1 and _is_season(each))]
        fitting = [u for u in free if _has_each_once(u, time) or _starts_afresh(u, time)]
        fitting = fitting or [u for u in free if is_calendar(clock[0]) and _has_a_career(u, time)]
        fitting = [u for u in fitting if u.n_levels > 2 or _persists(u, time, columns)]
        if fitting:
            return PanelKey(min(fitting, key=lambda u: (_repeats(u, time), _as_unit(u))), clock)
    numbers = [each for each in columns if each.is_number and 2 < each.n_levels <= each.n / 3]
    numbers = [each for each in numbers if not each.is_named(vocabulary.BLOCKS)]
    for unit in sorted(units, key=_as_unit):
        if unit.n_levels > _FEWEST_UNITS and unit.is_in_runs:
            for time in sorted(numbers, key=lambda each: each.n_levels)[:_MOST_CANDIDATES]:
                if _is_unnamed_clock(unit, time, columns):
                    return PanelKey(unit, (time,))
    return None


def _persists(unit: SeenColumn, time: SeenColumn, columns: Sequence[SeenColumn]) -> bool:
    """Whether a measure carries over from one time to the next. If none does, these are groups."""
    rows = np.flatnonzero(unit.codes == unit.sizes.argmax())
    rows = rows[np.argsort(time.codes[rows], kind="stable")]
    shared = time.settles(columns)
    own = [e for e in _measures(columns, (time,)) if e not in shared and not holds_years(e)]
    return not own or any(autocorrelation(each.values[rows]) > _SERIAL for each in own)


def _as_unit(column: SeenColumn) -> tuple[bool, int, bool, bool]:
    """Sorts first the likeliest unit."""
    is_named = column.is_named(vocabulary.UNITS)
    return not is_named, column.n_levels, column.is_number, not column.is_in_runs


def _has_each_once(unit: SeenColumn, time: SeenColumn) -> bool:
    kept = (unit.codes >= 0) & (time.codes >= 0)
    n = int(kept.sum())
    expected = n * (n - 1) / 2 * _repeat_chance(unit) * _repeat_chance(time)
    if expected < _LEAST_EXPECTED:
        return False
    return _repeats(unit, time) <= min(_MOST_REPEATED * n, (expected - _LEAST_EXPECTED) / 10)


def _repeats(unit: SeenColumn, time: SeenColumn) -> int:
    both = combined(unit, time)
    return both.n - both.n_levels


def _has_a_career(unit: SeenColumn, time: SeenColumn) -> bool:
    """Whether each of many units has a stretch of times of its own, with few of them twice."""
    if unit.is_number and not (unit.is_in_runs or unit.is_named(vocabulary.UNITS)):
        return False
    if not _MANY_LABELS < unit.n_levels <= unit.n / 4:
        return False
    is_stretch = intraclass_correlation(time.values, unit.codes) > 0.7
    return is_stretch and _repeats(unit, time) <= 0.15 * unit.n


def _repeat_chance(column: SeenColumn) -> float:
    """That two different rows have the same value."""
    return float(column.sizes @ (column.sizes - 1) / max(column.n * (column.n - 1), 1))


def _starts_afresh(unit: SeenColumn, time: SeenColumn) -> bool:
    """Whether time rises down each unit's rows, and goes back for the next unit."""
    if not unit.is_in_runs or unit.n_levels < _FEWEST_UNITS:
        return False
    rises = np.diff(time.codes[:FIRST_ROWS]) > 0
    same = np.diff(unit.codes[:FIRST_ROWS]) == 0
    if same.sum() < 20 or same.all():
        return False
    return bool(rises[same].mean() >= 1 - _MOST_REPEATED and rises[~same].mean() < 0.3)


def _is_unnamed_clock(unit: SeenColumn, time: SeenColumn, columns: Sequence[SeenColumn]) -> bool:
    """The code of a treatment rises in each block too, but only time makes neighbours alike."""
    if time is unit or not (_starts_afresh(unit, time) and _has_each_once(unit, time)):
        return False
    if time.is_named({"age"}):
        return True
    same = np.diff(unit.codes) == 0
    for each in _measures(columns, (unit, time)):
        if each in time.settles([each]):
            continue
        ranks = np.where(each.codes < 0, np.nan, each.codes)
        known = np.isfinite(ranks) & (unit.codes >= 0)
        steps = np.diff(ranks)[same & known[1:] & known[:-1]]
        sizes = np.bincount(unit.codes[known])
        totals = np.bincount(unit.codes[known], ranks[known])
        within = ranks[known] @ ranks[known] - (totals**2 / np.maximum(sizes, 1)).sum()
        if len(steps) >= 20 and steps @ steps < 2 * within * (1 - 2.5 / len(steps) ** 0.5):
            return True
    return False


def find_clusters(
    columns: Sequence[SeenColumn], units: Sequence[SeenColumn]
) -> Iterator[SeenColumn]:
    """Those of `units` that name many groups of rows, as a school does its pupils."""
    for unit in units:
        if unit.n_levels > unit.n / 1.8:
            continue
        if unit.is_named(vocabulary.UNITS):
            if unit.n_levels >= _FEWEST_UNITS:
                yield unit
        elif unit.n_levels >= _FEWEST_CLUSTERS and _names_groups(unit, columns):
            yield unit


def _names_groups(unit: SeenColumn, columns: Sequence[SeenColumn]) -> bool:
    traits = unit.settles(columns)
    if not unit.is_number:
        is_many = unit.n_levels > _MANY_LABELS
        return (is_many and unit.is_in_runs) or (bool(traits) and (is_many or unit.is_in_runs))
    if any(not each.is_number and each.n_levels == unit.n_levels for each in traits):
        return True
    if unit.levels[-1] > 30 * unit.n_levels and not unit.is_in_runs:
        return False  # A trait of the groups, such as a town's income, and an amount still.
    thins_out = autocorrelation(unit.sizes.astype(float)) > _SERIAL
    if unit.is_in_runs and not unit.is_sorted:
        return abs(autocorrelation(unit.values[np.sort(unit.first_rows)])) < 0.9 or unit.n > 100
    # An amount settles its own square and classes, which change smoothly with it.
    if any(autocorrelation(each.values[unit.first_rows]) < _SERIAL for each in traits):
        return unit.is_in_runs or (unit.n_levels > _MANY_LABELS and not thins_out)
    is_numbered = unit.levels[0] == 1 and unit.levels[-1] <= 1.5 * unit.n_levels
    if is_numbered and unit.n_levels > 50 and unit.sizes.max() <= 4 * np.median(unit.sizes):
        measures = _measures(columns, (unit,))[:_MOST_CANDIDATES]
        if any(_jumps_between(unit, each) for each in measures):
            return True
    return bool(unit.is_in_runs and is_numbered and (not thins_out or unit.n_levels > 120))


def _jumps_between(unit: SeenColumn, measure: SeenColumn) -> bool:
    """Whether its means in neighbouring levels differ far more than an amount's would."""
    kept = (unit.codes >= 0) & (measure.codes >= 0)
    codes = unit.codes[kept]
    sizes = np.bincount(codes)
    if np.count_nonzero(sizes) < _MANY_LABELS or len(codes) < 3 * len(sizes):
        return False
    means = np.bincount(codes, measure.ranks[kept]) / sizes
    variances = np.var(measure.ranks[kept] - means[codes]) / sizes[sizes > 0]
    # Second differences take out any smooth course.
    bends = np.diff(means[sizes > 0], 2) ** 2
    return bool(np.median(bends / np.convolve(variances, [1, 4, 1], "valid")) > 2)


def numbers_rows(column: SeenColumn) -> bool:
    """Whole numbers that never repeat, though they lie so close that amounts would."""
    if not column.is_whole or column.n_levels < len(column) or holds_years(column):
        return False
    if column.is_evenly_spaced and column.is_sorted:
        step = column.levels[1] - column.levels[0]
        # Any other even steps, such as of age or dose, were chosen by whoever measured.
        return bool(step == 1 and not 1 < column.levels[0] < 100 and column.n >= 2 * _FEWEST_TIMES)
    low, high = np.quantile(column.levels, [0.25, 0.75])
    return bool(column.n**2 / 4 / (high - low + 1) >= _LEAST_EXPECTED)
