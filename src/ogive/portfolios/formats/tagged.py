"""RIS, BibTeX and Web of Science files, which give each field a line of its own."""

import html
import re

import polars as pl

from ogive.errors import FileError
from ogive.portfolios.cleaning import Log
from ogive.portfolios.records import (
    SCOPUS,
    WEB_OF_SCIENCE,
    Export,
    scopus_id,
    scrubbed,
    standardised,
)
from ogive.portfolios.text import items

_BREAK = "\x1e"
_CITED = r"(?i)cited (?:by|in web of science core collection)\s*:?\s*(\d+)"

Tags = dict[str, tuple[str, ...]]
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
_BIBTEX: Tags = {
    "authors": ("author",),
    "title": ("title",),
    "year": ("year",),
    "source": ("journal", "booktitle"),
    "doi": ("doi",),
    "type": ("document_type", "type"),
    "language": ("language",),
    "keywords": ("author_keywords",),
    "affiliations": ("affiliation", "affiliations"),
    "link": ("url",),
    "notes": ("note",),
}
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


def read_ris(text: str, name: str, log: Log) -> Export:
    # Scopus can leave the link on the end of the last reference.
    lines = _lines(
        text.replace("UR  - http", "\nUR  - http"), r"^([A-Z][A-Z0-9])\s\s[-–](?:\s|$)(.*)"
    )
    lines = lines.filter((pl.col("tag") != "N1") | pl.col("value").str.contains(_CITED))
    cells = _cells(lines, "TY", _RIS, log)
    return _from_scopus(cells, text, name, "RIS", log)


def read_bibtex(text: str, name: str, log: Log) -> Export:
    lines = _lines(text, r'^\s*(@|\w+)(?:\w+\s*\{.*,\s*$|\s*=\s*([{"\d].*))')
    lines = lines.with_columns(
        pl.col("tag").str.to_lowercase(),
        pl.col("value").str.replace_all(r'^"|"?,?\s*\}?\s*$|[{}]', "").str.replace_all(r"\\&", "&"),
    )
    cells = _cells(lines, "@", _BIBTEX, log).with_columns(
        pl.col("authors").str.replace_all(" and ", _BREAK),
        pl.col("affiliations").str.replace_all("; ", _BREAK),
    )
    return _from_scopus(cells, text, name, "BibTeX", log)


def read_web_of_science(text: str, name: str, log: Log) -> Export:
    lines = _lines(text, r"^([A-Z][A-Z0-9])(?: |$)(.*)")
    # In these fields each line is an item; elsewhere a line continues the one before.
    lines = lines.with_columns(pl.col("continued") & ~pl.col("tag").is_in(["AU", "AF", "C1"]))
    cells = _cells(lines, "PT", _WOS, log)
    places = items(pl.col("affiliations"), _BREAK).list.eval(pl.element().str.strip_chars_end("."))
    frame = cells.with_columns(
        database=pl.lit(WEB_OF_SCIENCE),
        names=items(pl.coalesce("authors", "short names"), _BREAK),
        year=pl.coalesce("year", pl.col("early access").str.extract(r"(\d{4})")),
        places=places,
        addresses=places.list.eval(pl.element().str.replace(r"^\[.*?\]\s*", "")),
    )
    entries = [_entries(*row) for row in frame.select("names", "places").iter_rows()]
    frame = frame.with_columns(entries=pl.Series(entries, dtype=pl.List(pl.String)))
    exported = _latest(r"(?m)^DA (\d{4})-", text)
    return Export(name, WEB_OF_SCIENCE, standardised(frame, log), exported=exported)


def _entries(names: list[str] | None, places: list[str] | None) -> list[str | None] | None:
    """Each author's addresses, from lines of the form '[Name; Name] Address'."""
    found: dict[str, str] = {}
    for place in places or ():
        people, bracket, address = place.removeprefix("[").partition("] ")
        for person in people.split("; ") if bracket else ():
            found[person] = f"{found.get(person, person)}, {address}"
    return [found.get(name) for name in names] if names and found else None


def _lines(text: str, pattern: str) -> pl.DataFrame:
    """Every line that is not blank, under its own tag or that of the line that it continues."""
    line = pl.col("line")
    found = line.str.extract_groups(pattern).struct
    return (
        pl.DataFrame({"line": pl.Series([text]).str.split("\n").explode()})
        .select(line.str.strip_chars_end().str.strip_chars_start("\ufeff"))
        .filter(line != "")
        .select("line", tag=found.field("1"), value=found.field("2"))
        .select(
            tag=pl.col("tag").forward_fill(),
            value=pl.when(pl.col("tag").is_null()).then(line).otherwise("value"),
            continued=pl.col("tag").is_null(),
        )
        .drop_nulls("tag")
    )


def _cells(lines: pl.DataFrame, opener: str, fields: Tags, log: Log) -> pl.DataFrame:
    """A row for each record. The items of a repeated field are joined by `_BREAK`."""
    field_of = {tag: field for field, tags in fields.items() for tag in tags}
    lines = lines.with_columns(record=(pl.col("tag").eq(opener) & ~pl.col("continued")).cum_sum())
    joint = pl.when("continued").then(pl.lit(" ")).otherwise(pl.lit(_BREAK))
    joined = (
        lines.filter(pl.col("record") > 0, pl.col("tag").is_in(list(field_of)))
        .select("record", field=pl.col("tag").replace(field_of), value=joint + pl.col("value"))
        .group_by("record", "field")
        .agg(pl.col("value").str.join("").str.slice(1))
    )
    cells = lines.select(pl.col("record").unique(maintain_order=True)).filter(pl.col("record") > 0)
    for field in fields:
        column = joined.filter(field=field).select("record", pl.col("value").alias(field))
        cells = cells.join(column, on="record", how="left", maintain_order="left")
    single = pl.exclude("record", "authors", "short names", "affiliations", "keywords", "link")
    cells = cells.with_columns(
        single.str.replace(f"{_BREAK}.*", ""), pl.col("keywords").str.replace_all(_BREAK, "; ")
    )
    entities = ["&amp;", "&quot;", "&apos;", "&lt;", "&gt;"]
    plain = pl.exclude("record").str.replace_many(entities, list(map(html.unescape, entities)))
    return scrubbed(cells.select(plain), log)


def _from_scopus(cells: pl.DataFrame, text: str, name: str, layout: str, log: Log) -> Export:
    """Finish a RIS or BibTeX file, whose record ID is in a link and citation count in a note."""
    if not cells["title"].count() + cells["year"].count():
        raise FileError(f"'{name}' has no record with a title or a year.")
    citations = cells["notes"].str.extract(_CITED)
    eid, ut = scopus_id(pl.col("link")), pl.col("link").str.extract(r"(WOS:\w+)")
    frame = cells.with_columns(
        id=pl.coalesce(eid, ut),
        database=pl.when(eid.is_not_null())
        .then(pl.lit(SCOPUS))
        .when(ut.is_not_null())
        .then(pl.lit(WEB_OF_SCIENCE)),
        names=items(pl.col("authors"), _BREAK),
        addresses=items(pl.col("affiliations"), _BREAK),
        citations=citations.fill_null("0") if citations.count() else citations,
    )
    exported = _latest(r"(?:Export Date|EXPORT DATE): [^\n;]*?(\d{4})", text)
    return Export(name, layout, standardised(frame, log), exported=exported)


def _latest(pattern: str, text: str) -> int | None:
    return max(map(int, re.findall(pattern, text)), default=None)
