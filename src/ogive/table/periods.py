"""Dates from the ways that periods are written: 19750103, 197501, '1975 Q1' or 'Jan 1975'."""

import polars as pl

_YEAR = r"^((?:1[6-9]|2[01])\d\d)"
_QUARTER_STARTS = {"1": "01", "2": "04", "3": "07", "4": "10"}


def period_starts(written: pl.Expr) -> pl.Expr:
    """The first day of each period, or missing. A form such as 01/02/2020 has two meanings."""
    text = written.cast(pl.String).str.strip_chars().str.strip_suffix(".0")
    text = text.str.replace(r"^([A-Za-z]\w*)[ \-](\d{4})$", "${2} ${1}")
    text = text.str.replace(r"^(\d{4})-(\d\d)-(\d\d)$", "${1}${2}${3}")
    year = text.str.extract(_YEAR)

    def after_year(pattern: str) -> pl.Expr:
        return text.str.extract(f"{_YEAR}{pattern}$", 2)

    def read(rest: pl.Expr, form: str) -> pl.Expr:
        return (year + " " + rest).str.to_date(f"%Y {form}", strict=False)

    quarter = after_year(r"[ \-]?[Qq]([1-4])").replace(_QUARTER_STARTS)
    month = pl.coalesce(quarter, after_year(r"[ \-]?[Mm]?(\d\d)"), after_year(r"[ \-]?[Mm](\d)"))
    return pl.coalesce(
        read(after_year(r"(\d{4})"), "%m%d"),
        read(month.str.zfill(2) + "01", "%m%d"),
        read(after_year(r"[ \-]?([A-Za-z]{3})[A-Za-z]*") + " 01", "%b %d"),
    )


def from_parts(year: pl.Expr, month: pl.Expr, day: pl.Expr) -> pl.Expr:
    """Missing where the calendar has no such day."""
    is_plain = month.is_between(1, 12) & day.is_between(1, 31) & ((year + month + day) % 1 == 0)
    packed = (10_000 * year + 100 * month + day).cast(pl.Int64, strict=False)
    return pl.when(is_plain).then(packed.cast(pl.String).str.to_date("%Y%m%d", strict=False))
