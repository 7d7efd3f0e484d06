"""Finds a time to an event, with the flag that says whether it was seen or cut short."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ogive.structure import vocabulary
from ogive.structure.glimpse import SeenColumn
from ogive.structure.units import is_calendar
from ogive.summaries.kernel import Flags

_ENOUGH = 3.0
_MOST_COLUMNS = 60
_TIMED = re.compile(r"time|durat|surv(?!ey)", re.IGNORECASE)


class FollowUp(NamedTuple):
    time: str
    flag: str
    event: Any
    """The flag's value for the event, or None if there are several ways to end."""
    censored: Any
    later: tuple[str, ...] = ()
    """Other times and events of the follow-up, which were not known at its start."""

    @property
    def columns(self) -> tuple[str, ...]:
        """All that the follow-up itself recorded."""
        return self.time, self.flag, *self.later


def find_follow_up(columns: Sequence[SeenColumn]) -> FollowUp | None:
    columns = columns[:_MOST_COLUMNS]
    times = [e for e in columns if e.is_number and e.n_levels > 5 and e.levels[0] >= 0]
    times = [each for each in times if each.n >= 0.6 * len(each) and not is_calendar(each)]
    flags = [e for e in columns if e.n_levels == 2 or (e.n_levels <= 8 and _names_an_end(e))]
    scores = {
        (time, flag): _evidence(columns, times, time, flag)
        for time in times
        for flag in flags
        if time is not flag
    }
    if max(scores.values(), default=0) < _ENOUGH:
        return None
    pairs = [pair for pair, score in scores.items() if score >= _ENOUGH]
    best = {flag: time for time, flag in sorted(pairs, key=scores.__getitem__)}
    pairs = [(time, flag) for flag, time in best.items()]
    # Where several events are followed, the time that outlasts the rest is the study's own.
    time = max((time for time, _ in pairs), key=lambda each: _outlasting(each, pairs))
    flag = max((flag for own, flag in pairs if own is time), key=lambda each: scores[time, each])
    censored = _censored_code(time, flag)
    others = (each for pair, score in scores.items() if score >= _ENOUGH for each in pair)
    # A time that often ends just as this one does was cut short with it.
    ended = [
        each for each in times if np.mean(each.values == time.values) > 0.1 > time.match_chance
    ]
    paired = (e for e in flags if any(_are_paired(own.name, e.name) for own in ended))
    later = dict.fromkeys(e.name for e in (*others, *ended, *paired) if e not in (time, flag))
    event = flag.level(1 - censored) if flag.n_levels == 2 else None
    return FollowUp(time.name, flag.name, event, flag.level(censored), tuple(later))


def _outlasting(time: SeenColumn, pairs: Sequence[tuple[SeenColumn, SeenColumn]]) -> float:
    others = {other for other, _ in pairs}
    return -sum(float(np.mean(~(time.values >= each.values))) for each in others)


def _evidence(
    columns: Sequence[SeenColumn], times: Sequence[SeenColumn], time: SeenColumn, flag: SeenColumn
) -> float:
    """Points for each sign. No one of names, place and values is enough alone."""
    apart = columns.index(flag) - columns.index(time)
    is_timed = time.mentions(vocabulary.DURATIONS) or bool(_TIMED.search(time.name))
    is_paired = _are_paired(time.name, flag.name)
    if _are_numbered_apart(time.name, flag.name):
        return 0.0
    # T and D are the textbook letters for a time and its flag.
    is_timed |= is_paired and bool(re.fullmatch(r"t\d*d\d*", f"{time.name}{flag.name}".lower()))
    is_near = abs(apart) <= 2 or len(columns) <= 15
    if not (is_timed or is_paired or _names_an_end(flag) or abs(apart) == 1):
        return 0.0
    points = 1.25 * is_timed + 1.25 * _names_an_end(flag) + 0.75 * is_paired
    points += 0.5 * is_near + 0.2 * (abs(apart) == 1)
    points += 0.6 * (time.name.lower() == "time" and apart == 1 and flag.is_number)
    if points < 0.7 or _is_class_of(time, flag):
        return 0.0
    censored = flag.codes == _censored_code(time, flag)
    ended = ~censored & (flag.codes >= 0)
    if min(np.isfinite(time.values[rows]).sum() for rows in (censored, ended)) < 3:
        return 0.0
    gap = np.nanmean(time.ranks[censored]) - np.nanmean(time.ranks[ended])
    points += (
        0.5 * (gap > 0.15)
        + 0.5 * (gap > 0.25)
        + 0.6 * (gap > 0.35 and is_paired and flag.is_number)
    )
    if gap > 0.15 and _stops_at_limit(time, censored):
        points += 1.5
    if gap > 0.1 and any(_ends_with(time, each, censored, ended) for each in times):
        points += 1.25
    return points


def _names_an_end(flag: SeenColumn) -> bool:
    """A status may be of anything, so if it has labels they must speak of an end."""
    if flag.is_named(vocabulary.EVENTS | vocabulary.CENSORING) and not flag.is_named({"status"}):
        return True
    if not re.search(r"stat(us)?\d?$", flag.name.lower()) and flag.is_number:
        return False
    words = {*vocabulary.EVENTS, *vocabulary.CENSORING, "alive"}
    labels = (str(flag.level(at)).lower().split() for at in range(flag.n_levels))
    return flag.is_number or any(words & {*each} for each in labels)


def _are_paired(time: str, flag: str) -> bool:
    """As 'aids.time' is with 'aids.stat', 'srv' with 'srv.s', or 't2' with 'd2'."""
    marks = r"time|days|stat(us)?|event|cens|\bto\b|[\W_]"
    first, second = (re.sub(marks, "", name.lower()) for name in (time, flag))
    if first.isdigit() and time.lower().startswith("time") and second.endswith(first):
        return True
    if first[:1] == "t" and second[:1] == "d" and first[1:] == second[1:]:
        return True
    shorter, longer = sorted((first, second), key=len)
    return len(shorter) > 1 and shorter in longer and (len(shorter) > 2 or shorter == longer)


def _are_numbered_apart(time: str, flag: str) -> bool:
    """As 'time' and 'death2' are, where each analysis has a pair of its own."""
    first, second = (name[len(name.rstrip("0123456789")) :] for name in (time, flag))
    is_nameless = time.removesuffix(first) == flag.removesuffix(second)
    return first != second and len(second) == 1 and second != "1" and not is_nameless


def _is_class_of(time: SeenColumn, flag: SeenColumn) -> bool:
    """Whether the flag only says which side of a mark the number is on, short of its limit."""
    rows = (time.codes >= 0) & (flag.codes >= 0)
    lower = flag.codes[rows] == flag.codes[rows][time.codes[rows].argmin()] if rows.any() else rows
    above = time.codes[rows][~lower]
    return bool(len(above) and time.codes[rows][lower].max() < above.min() < time.n_levels - 1)


def _stops_at_limit(time: SeenColumn, censored: Flags) -> bool:
    """Whether many rows last to the study's end, all censored, and few others are."""
    if time.n_levels < 15 or time.sizes[-1] < max(8, 0.05 * time.n, 3 * time.sizes[-2]):
        return False
    at_limit = time.codes == time.n_levels - 1
    return bool(censored[at_limit].all() and np.mean(censored[~at_limit & (time.codes >= 0)]) < 0.1)


def _ends_with(time: SeenColumn, other: SeenColumn, censored: Flags, ended: Flags) -> bool:
    """Whether it equals another time where censored, and mostly falls short of it otherwise."""
    same = time.values == other.values
    if other is time or time.match_chance > 0.1 or (time.values > other.values).mean() > 0.02:
        return False
    return bool(same[censored].mean() > 0.8 and same[ended].mean() < 0.6)


def _censored_code(time: SeenColumn, flag: SeenColumn) -> int:
    """The lower value, as in 0 and 1. Where the name leaves doubt, the longest times tell."""
    is_plain = flag.is_number or (
        flag.is_named(vocabulary.EVENTS) and not flag.is_named({"status"})
    )
    if flag.n_levels == 2 and is_plain and not flag.has_stem(("cens",)):
        # A status of 1 may mean alive, and then those rows have nearly all the longest times.
        ranks = [time.ranks[(flag.codes == code) & (time.codes >= 0)] for code in (0, 1)]
        is_named = flag.is_named(vocabulary.EVENTS - {"status"})
        is_doubtful = not is_named and min(map(len, ranks)) > 0
        return int(is_doubtful and ranks[1].mean() - ranks[0].mean() > 0.3)
    longest = flag.codes[(time.ranks >= 0.85) & (flag.codes >= 0)]
    excess = np.bincount(longest, minlength=flag.n_levels) - len(longest) * flag.sizes / flag.n
    return int(excess.argmax())
