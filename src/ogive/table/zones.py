"""Time zones for fixed offsets from UTC, which Polars knows by name only."""

import re

import polars as pl

# Places that keep one such offset all year (IANA time zone database), by minutes east of UTC.
_PART_HOURS = {
    -570: "Pacific/Marquesas",
    270: "Asia/Kabul",
    330: "Asia/Kolkata",
    345: "Asia/Kathmandu",
    390: "Asia/Yangon",
    525: "Australia/Eucla",
    570: "Australia/Darwin",
}


def offset_of(zone: str) -> int | None:
    """Minutes east of UTC for `+05:30`, `Z` or `GMT-5`; None for a name such as `EST`."""
    found = re.fullmatch(r"(?i) ?(?:z|utc|gmt)?(?:([-+])(\d\d?)(?::?(\d\d))?)?", zone)
    if not (zone and found):
        return None
    sign, hours, minutes = found.groups("0")
    return (60 * int(hours) + int(minutes)) * (-1 if sign == "-" else 1)


def zone_at(offset: int) -> str | None:
    """A zone that is always at this offset, if there is one."""
    hours, minutes = divmod(offset, 60)
    if minutes or not -12 <= hours <= 14:
        return _PART_HOURS.get(offset)
    return f"Etc/GMT{-hours:+d}" if hours else "UTC"  # These names have their signs reversed.


def at_offset(utc: pl.Series, offset: int) -> pl.Series:
    """Times in UTC as a clock at this offset shows them, with no zone where none has it."""
    if zone := zone_at(offset):
        return utc.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return utc.dt.offset_by(f"{offset}m")
