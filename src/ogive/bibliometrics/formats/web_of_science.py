"""Web of Science's plain text and tab-delimited files."""

import re

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.formats.tagged import (
    BREAK,
    Tags,
    cells_of,
    latest,
    lines_of,
    report_if_cut,
)
from ogive.bibliometrics.records import WEB_OF_SCIENCE, Export, standardised
from ogive.bibliometrics.text import items

_WOS: Tags = {
    "id": ("UT",),
    "authors": ("AF",),
    "short names": ("AU",),
    "title": ("TI",),
    "year": ("PY",),
    "early access": ("EA",),
    "source": ("SO",),
    "doi": ("DI",),
    "type": ("DT",),
    "language": ("LA",),
    "keywords": ("DE",),
    "affiliations": ("C1",),
    "citations": ("TC",),
}
# In these fields each line is an item; elsewhere a line continues the one before.
_WOS_LISTS = ("AU", "AF", "C1")


def read_web_of_science(text: str, name: str, log: Log) -> Export:
    lines = _tabbed_lines(text) if text.startswith("PT\t") else _plain_lines(text, name, log)
    cells = cells_of(lines, "PT", _WOS, log)
    places = items(pl.col("affiliations"), BREAK).list.eval(pl.element().str.strip_chars_end("."))
    frame = cells.with_columns(
        database=pl.lit(WEB_OF_SCIENCE),
        names=items(pl.coalesce("authors", "short names"), BREAK),
        year=pl.coalesce("year", pl.col("early access").str.extract(r"(\d{4})")),
        places=places,
        addresses=places.list.eval(pl.element().str.replace(r"^\[.*?\]\s*", "")),
    )
    entries = [_entries(*row) for row in frame.select("names", "places").iter_rows()]
    frame = frame.with_columns(entries=pl.Series(entries, dtype=pl.List(pl.String)))
    dates = lines.filter(tag="DA")["value"].drop_nulls()
    exported = latest(r"(?m)^(\d{4})-", "\n".join(dates))
    return Export(name, WEB_OF_SCIENCE, standardised(frame, log), exported=exported)


def _plain_lines(text: str, name: str, log: Log) -> pl.DataFrame:
    report_if_cut(text, "E[RF]", name, log)
    lines = lines_of(text, r"^([A-Z][A-Z0-9])(?: |$)(.*)")
    return lines.with_columns(pl.col("continued") & ~pl.col("tag").is_in(_WOS_LISTS))


def _tabbed_lines(text: str) -> pl.DataFrame:
    """Web of Science's tab-delimited file, which quotes nothing, as its plain text would be."""
    header, *rows = (line.strip("\ufeff\r").split("\t") for line in text.split("\n"))
    fields = [
        (tag, item)
        for row in rows
        if row != header and any(row)
        for tag, cell in zip(header, row, strict=False)
        for item in (re.findall(r"(?:\[[^\]]*\]|[^;])+", cell) if tag in _WOS_LISTS else [cell])
    ]
    lines = pl.DataFrame(fields, {"tag": pl.String, "value": pl.String}, orient="row")
    return lines.with_columns(continued=False)


def _entries(names: list[str] | None, places: list[str] | None) -> list[str | None] | None:
    """Each author's addresses, from lines of the form '[Name; Name] Address'."""
    found: dict[str, str] = {}
    for place in places or ():
        people, bracket, address = place.removeprefix("[").partition("] ")
        for person in people.split("; ") if bracket else ():
            found[person] = f"{found.get(person, person)}, {address}"
    return [found.get(name) for name in names] if names and found else None
