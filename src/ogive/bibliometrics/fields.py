"""Which fields each question needs, whether the export has them, and what to tick in Scopus."""

from pathlib import Path

import polars as pl

from ogive.results.document import Section
from ogive.results.result import Result, result
from ogive.table.provenance import Provenance

_CITATION = "Citation information"
_BIBLIOGRAPHY = "Bibliographical information"
# Each field's column in the records, and its box in Scopus's export dialog.
_FIELDS = {
    "Year": ("year", f"{_CITATION} > Year"),
    "Document Type": ("type", f"{_CITATION} > Source & document type"),
    "Authors": ("names", f"{_CITATION} > Author(s)"),
    "Author(s) ID": ("author_ids", f"{_CITATION} > Author(s), as CSV"),
    "Affiliations": ("addresses", f"{_BIBLIOGRAPHY} > Affiliations"),
    "Authors with affiliations": ("entries", f"{_BIBLIOGRAPHY} > Affiliations, as CSV"),
    "Cited by": ("citations", f"{_CITATION} > Citation count"),
    "Source title": ("source", f"{_CITATION} > Source title"),
    "Author Keywords": ("keywords", "Abstract & keywords > Author keywords"),
    "EID": ("id", f"{_CITATION} > EID"),
    "DOI": ("doi", f"{_CITATION} > DOI"),
    "Title": ("title", f"{_CITATION} > Document title"),
}
_QUESTIONS = {
    "How has output grown?": ("Year", "Document Type"),
    "Which authors collaborate?": ("Authors", "Author(s) ID", "Year"),
    "Which institutions and countries collaborate?": ("Affiliations", "Year"),
    "Where does each author work?": ("Authors with affiliations",),
    "Who is cited?": ("Cited by",),
    "Where and on what do they publish?": ("Source title", "Author Keywords"),
    "Which records are duplicates?": ("EID", "DOI", "Title"),
}


def needed_fields() -> pl.DataFrame:
    rows = [(q, name, _FIELDS[name][1]) for q, names in _QUESTIONS.items() for name in names]
    return pl.DataFrame(rows, ["question", "field", "tick"], orient="row")


def fields_of(documents: pl.DataFrame, has_years: bool) -> pl.DataFrame:
    """`question field present percent tick`, where `percent` of the documents have the field."""
    percents = {
        name: 100 * documents[column].count() / documents.height if documents.height else None
        for name, (column, _) in _FIELDS.items()
    }
    percent = pl.col("field").replace_strict(percents, return_dtype=pl.Float64)
    present = (percent.fill_null(0) > 0) | (pl.col("field").eq("Year") & has_years)
    return needed_fields().select(
        "question", "field", present=present, percent=percent, tick="tick"
    )


@result
class FieldGuide(Result):
    """What to export."""

    def sentences(self) -> list[str]:
        return [
            "In Scopus, select all results, choose Export, then CSV, and tick these boxes.",
            "The default choice has no affiliations or keywords.",
        ]

    def sections(self) -> list[Section]:
        questions = self.table.partition_by("question", maintain_order=True)
        return [Section(rows["question"][0], rows.drop("question")) for rows in questions]


def field_guide(fields: pl.DataFrame | None = None, sources: tuple[Path, ...] = ()) -> FieldGuide:
    """The fields alone: those of an export, or before there is one."""
    content = needed_fields() if fields is None else fields
    return FieldGuide(
        title="Fields to export from Scopus", _content=content, provenance=Provenance(sources)
    )
