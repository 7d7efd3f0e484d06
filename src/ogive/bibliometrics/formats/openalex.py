"""OpenAlex's CSV export of works, under its fields' names or the headings of its website."""

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.countries import country_code, country_names
from ogive.bibliometrics.formats.delimited import by_headings, read_columns
from ogive.bibliometrics.records import (
    OPENALEX,
    Export,
    report_unparsed,
    scrubbed,
    standardised,
    with_texts,
)
from ogive.bibliometrics.text import filled, folded

_HEADINGS = {
    "id": "id",
    "display_name": "title",
    "title": "title",
    "publication_year": "year",
    "primary_location.source.display_name": "source",
    "type": "type",
    "doi": "doi",
    "language": "language",
    "cited_by_count": "citations",
    "keywords.display_name": "keywords",
    "authorships.author.display_name": "names",
    "authorships.author.id": "author_ids",
    "authorships.institutions.display_name": "institutions",
    "authorships.institutions.id": "institution IDs",
    "authorships.countries": "countries",
    "Work ID": "id",
    "Year": "year",
    "Source": "source",
    "Citation count": "citations",
    "Keyword": "keywords",
    "Keywords": "keywords",
    "Author": "names",
    "Author IDs": "author_ids",
    "Institution": "institutions",
    "Institutions": "institutions",
    "Institution IDs": "institution IDs",
    "Country": "countries",
    "Countries": "countries",
}
_PATTERNS = {"id": r"\S*W\d+", "year": r"\d{4}", "citations": r"\d+"}
_LISTS = ("names", "author_ids", "institutions", "institution IDs", "countries")

Items = list[str | None] | None


def read_openalex(text: str, name: str, log: Log) -> Export:
    cells, skipped = read_columns(text, name, by_headings(_HEADINGS, _PATTERNS), log)
    cells = with_texts(scrubbed(cells, log), *dict.fromkeys(_HEADINGS.values()))
    listed = pl.col(*_LISTS).str.replace_all("https://openalex.org/", "", literal=True)
    frame = cells.with_columns(listed.str.split("|").list.eval(filled(pl.element())))
    country = pl.coalesce(
        pl.element().str.to_uppercase().replace_strict(country_names(), default=None),
        country_code(folded(pl.element())).replace(country_names()),
    )
    frame = frame.with_columns(pl.col("countries").list.eval(country))
    given = cells.select(filled(pl.col("countries").str.strip_chars("|"))).to_series()
    report_unparsed(
        given, frame["countries"].list.drop_nulls().list.len() > 0, "countries", name, log
    )
    rows = frame.select("institutions", "institution IDs", "countries").iter_rows()
    ids = pl.col("author_ids")
    names = pl.col("names")
    uneven = ids.list.len() != names.list.len()
    reason = "Names and IDs differ in number, so these authors are known by name."
    cases = cells.filter(frame.select(uneven).to_series()).select(names, ids)
    log.changed("authors", "names not matched to IDs", reason, cases)
    frame = frame.with_columns(
        id=pl.col("id").str.extract(r"(W\d+)"),
        database=pl.lit(OPENALEX),
        keywords=pl.col("keywords").str.replace_all("|", ";", literal=True),
        names=pl.coalesce(names, ids),
        author_ids=pl.when(~uneven.fill_null(False)).then(ids),
        addresses=pl.Series([_addresses(*row) for row in rows], dtype=pl.List(pl.String)),
    )
    return Export(name, "OpenAlex CSV", standardised(frame, name, log), skipped=skipped)


def _addresses(institutions: Items, ids: Items, countries: Items) -> list[str] | None:
    """'Name [ID], Country'. The lists need not be parallel, so countries also stand alone."""
    countries = countries or []
    distinct = list(dict.fromkeys(filter(None, countries)))
    names = institutions or []
    if len(countries) != len(names):
        countries = [distinct[0] if len(distinct) == 1 else None] * len(names)
    if not ids or len(ids) != len(names):
        ids = [None] * len(names)
    named = [
        f"{name} [{id_ or 'I'}]" + (f", {country}" if country else "")
        for name, id_, country in zip(names, ids, countries, strict=True)
        if name
    ]
    return [*named, *distinct] or None
