"""BibTeX, from Scopus, Web of Science or a reference manager."""

import re

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.formats.latex import from_latex
from ogive.bibliometrics.formats.tagged import (
    BREAK,
    Tags,
    cells_of,
    finished,
    lines_of,
    report_if_cut,
)
from ogive.bibliometrics.records import Export
from ogive.bibliometrics.text import items

_BIBTEX: Tags = {
    "authors": ("author",),
    "title": ("title",),
    "year": ("year", "date"),
    "source": ("journal", "journaltitle", "booktitle"),
    "doi": ("doi",),
    "type": ("document_type", "type"),
    "language": ("language",),
    "keywords": ("author_keywords",),
    "other keywords": ("keywords",),
    "affiliations": ("affiliation",),
    "other affiliations": ("affiliations",),
    "link": ("url", "unique-id"),
    "notes": ("note",),
    "citations": ("times-cited",),
}
_NEXT_FIELD = re.compile(r'(?i),[ \t]*(?=[a-z][\w-]*\s*=\s*[{"]|year\s*=\s*\d{4}\s*[,}])')
_NEXT_ENTRY = re.compile(r"\}[ \t]*(?=@\w+\s*\{)")
_BIBTEX_LINE = r'^\s*(@|[\w-]+)(?:\w+\s*\{.*|\s*=\s*([{"].*|\w+\s*[,}]*$|$))'
_NOT_A_RECORD = r"(?i)^\s*@(?:comment|string|preamble)\b"


def read_bibtex(text: str, name: str, log: Log) -> Export:
    """Fields are found by their names, because Scopus leaves braces unmatched in abstracts."""
    report_if_cut(text, r".*\}|%.*", name, log)
    parted = _NEXT_FIELD.sub(",\n", _NEXT_ENTRY.sub("}\n", text))
    lines = lines_of(parted, _BIBTEX_LINE).filter(~pl.col("line").str.starts_with("%"))
    opens = pl.when(pl.col("tag").eq("@") & ~pl.col("continued"))
    lines = lines.filter(~opens.then(pl.col("line").str.contains(_NOT_A_RECORD)).forward_fill())
    lines = lines.with_columns(pl.col("tag").str.to_lowercase())
    # In Web of Science's 'Affiliation', a line is an address with its authors in front.
    from_wos = (lines["tag"] == "unique-id").any()
    is_item = pl.col("tag").eq("affiliation") & from_wos
    lines = lines.with_columns(pl.col("continued") & ~is_item)
    cells = cells_of(lines, "@", _BIBTEX, log, _bibtex_value)
    addresses = pl.coalesce("affiliations", "other affiliations").str.replace_all("; ", BREAK)
    if from_wos:
        lists = cells.select(items(pl.col("affiliations"), BREAK), "authors").iter_rows()
        addresses = pl.lit(pl.Series([_without_authors(*row) for row in lists], dtype=pl.String))
    cells = cells.with_columns(
        pl.col("authors").str.replace_all(" (?:and|AND) ", BREAK),
        affiliations=addresses,
        keywords=pl.col("keywords" if cells["keywords"].count() else "other keywords"),
    )
    return finished(cells, text, name, "BibTeX", log)


def _bibtex_value(value: pl.Expr) -> pl.Expr:
    """A field without its delimiters or LaTeX."""
    bare = value.str.replace_all(rf'(^|{BREAK})\s*"|"?[,}}\s]*($|{BREAK})', "$1$2")
    return from_latex(bare)


def _without_authors(places: list[str] | None, authors: str | None) -> str | None:
    """The addresses in lines of the form 'Name; Name, Address.'"""
    names = sorted((authors or "").split(" and "), key=len, reverse=True)
    addresses = []
    for place in places or ():
        last = place.rpartition("; ")[2]
        name = next((name for name in names if last.startswith(name + ", ")), None)
        # The corresponding author's line repeats an address.
        if not re.search(r"\((?:Corresponding|Reprint) Author\)", place):
            addresses.append((last.removeprefix(f"{name}, ") if name else last).rstrip("."))
    return BREAK.join(addresses) or None
