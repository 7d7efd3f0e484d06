"""RIS, from Scopus or Web of Science."""

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.formats.tagged import (
    CITED,
    Tags,
    cells_of,
    finished,
    lines_of,
    report_if_cut,
)
from ogive.bibliometrics.records import Export, with_texts

_RIS: Tags = {
    "authors": ("AU", "A1"),
    "title": ("TI", "T1"),
    "year": ("PY", "Y1"),
    "source": ("T2", "JO", "JF"),
    "doi": ("DO",),
    "type": ("M3",),
    "language": ("LA",),
    "keywords": ("KW",),
    "affiliations": ("AD",),
    "link": ("UR", "AN"),
    "notes": ("N1",),
}


def read_ris(text: str, name: str, log: Log) -> Export:
    report_if_cut(text, r"ER\s+[-–]|EF", name, log)
    # Scopus can leave the link on the end of the last reference.
    lines = lines_of(
        text.replace("UR  - http", "\nUR  - http"), r"^([A-Z][A-Z0-9])\s\s?[-–](?:\s|$)(.*)"
    )
    lines = lines.filter((pl.col("tag") != "N1") | pl.col("value").str.contains(CITED))
    cells = cells_of(lines, "TY", _RIS, log)
    return finished(with_texts(cells, "citations"), text, name, "RIS", log)
