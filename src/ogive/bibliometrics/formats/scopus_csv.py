"""Scopus's CSV export, in each layout that it has had."""

import re

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.formats.delimited import Columns, Row, places_of, read_columns
from ogive.bibliometrics.formats.scopus_authors import with_authors
from ogive.bibliometrics.recognise import HEAD
from ogive.bibliometrics.records import (
    SCOPUS,
    Export,
    scopus_id,
    scrubbed,
    standardised,
    with_texts,
)
from ogive.errors import FileError

_HEADINGS = {
    "authors": "authors",
    "author full names": "full names",
    "author(s) id": "author IDs",
    "author ids": "author IDs",
    "title": "title",
    "document title": "title",
    "year": "year",
    "source title": "source",
    "cited by": "citations",
    "doi": "doi",
    "link": "link",
    "affiliations": "affiliations",
    "authors with affiliations": "authors with affiliations",
    "author keywords": "keywords",
    "index keywords": "index keywords",
    "language of original document": "language",
    "document type": "type",
    "publication stage": "stage",
    "eid": "eid",
}
_PATTERNS = {
    "eid": r"2-s2\.0-\d+",
    "link": r"https?://[^\s,]*scopus[^\s,]*",
    "doi": r"(?:https?://\S+)?10\.\d+/\S+",
    "year": r"(?:1[5-9]|2[01])\d\d",
    "author IDs": r"\d{10,11}(?:; ?\d+)*;?|\[No author id available\]",
    "type": r"(?i:article(?: in press)?|(?:conference )?(?:paper|review)|book(?: chapter)?|note"
    r"|editorial|letter|erratum|short survey|data paper|retracted|(?:abstract )?report"
    r"|business article|undefined)",
    "stage": r"(?i:final|article in press)",
    "citations": r"\d+",
}


def read_scopus_csv(text: str, name: str, log: Log) -> Export:
    if re.search(r'\A[^\n;]*,[^\n;]*,[^\n;]*;+\r?$|\A"[^"\n]*,[^\n]*""', text[:HEAD], re.M):
        raise FileError(
            f"'{name}' was opened in a spreadsheet with ';' as the delimiter and saved again, "
            "which split its rows at the wrong places and lost quotation marks. Use the file as "
            "it was downloaded, or export it from Scopus again."
        )

    def find(header: Row, rows: list[Row]) -> Columns | None:
        return _by_heading(header, name) or _by_content(header, rows, name, log)

    cells, skipped = read_columns(text, name, find, log)
    return Export(name, "Scopus CSV", _records(cells, log), skipped=skipped)


def read_scopus_table(table: pl.DataFrame, name: str, log: Log) -> Export:
    """An export that is already a table: a workbook, or a frame in memory."""
    if not (columns := _by_heading(table.columns, name)):
        raise FileError(f"'{name}' does not have Scopus's columns, such as Title and Year.")
    cells = table.select(pl.nth(at).alias(key) for key, at in columns.places.items())
    whole = cells.with_columns(pl.selectors.float().cast(pl.Int64, strict=False))
    return Export(name, "Scopus table", _records(whole.cast(pl.String), log))


def _columns(places: dict[str, int], elastic: int | None = None) -> Columns:
    patterns = {name: pattern for name, pattern in _PATTERNS.items() if name in places}
    return Columns(places, patterns, [name for name in ("eid", "link") if name in places], elastic)


def _by_heading(header: Row, name: str) -> Columns | None:
    places = places_of(header, _HEADINGS)
    if len(places) < 2 or not places.keys() & {"title", "year", "authors"}:
        return None
    if "year" not in places and (other := [h for h in header if re.search(r"(?i)\Byear| year", h)]):
        raise FileError(
            f"'{name}' has '{other[0]}' where Scopus has 'Year', so it seems to be another "
            "database's table. From Web of Science, export plain text or tab-delimited; from "
            "others, RIS or BibTeX."
        )
    funding = [at for at, heading in enumerate(header) if "funding" in heading.lower()]
    return _columns(places, min(funding, default=None))


def _by_content(header: Row, rows: list[Row], name: str, log: Log) -> Columns | None:
    """The columns under a translated header, by their values and Scopus's fixed order."""
    rows = [row for row in rows if len(row) == len(header)]
    places = {}
    for field, pattern in _PATTERNS.items():
        for at in range(len(header)) if field != "citations" else ():
            cells = [row[at].strip() for row in rows if row[at].strip()]
            if cells and all(re.fullmatch(pattern, cell) for cell in cells):
                places[field] = at
                break
    year = places.get("year", 0)
    if year < 2 or not places.keys() & {"eid", "link"} or header[year].strip().isdigit():
        return None
    places |= {"authors": 0, "title": year - 1}
    beside = {"source": year + 1, "citations": places.get("doi", 0) - 1}
    beside |= {"full names": places.get("author IDs", 0) - 1}
    for field, at in beside.items():
        if 0 < at < len(header) and at not in places.values():
            places[field] = at
    places |= _address_columns(rows, places.get("link", len(header)) + 1)
    log.found(
        "translated_header",
        "note",
        f"The header of '{name}' is not in English, so its columns were told apart by their "
        "values and order. Keywords cannot be found that way; export in English to have them.",
    )
    return _columns(places)


def _address_columns(rows: list[Row], at: int) -> dict[str, int]:
    """The two columns after the link, if the first one's items recur in the second."""
    pairs = [row[at : at + 2] for row in rows if len(row) > at + 1 and row[at]]
    if pairs and all(", " + first.split("; ")[0] in second for first, second in pairs):
        return {"affiliations": at, "authors with affiliations": at + 1}
    return {}


def _records(cells: pl.DataFrame, log: Log) -> pl.DataFrame:
    # Scopus leaves the cell of an uncited document blank.
    uncited = "0" if "citations" in cells else None
    cells = with_texts(scrubbed(cells, log), *dict.fromkeys(_HEADINGS.values()))
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null()))
    frame = with_authors(cells, log).with_columns(
        id=pl.coalesce(scopus_id(pl.col("eid")), scopus_id(pl.col("link"))),
        database=pl.lit(SCOPUS),
        citations=pl.coalesce("citations", pl.lit(uncited, pl.String)),
        keywords=pl.col("keywords" if cells["keywords"].count() else "index keywords"),
        in_press=pl.col("stage").str.contains("(?i)press"),
    )
    return standardised(frame, log)
