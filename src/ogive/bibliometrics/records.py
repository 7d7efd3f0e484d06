"""The one shape that every export is read into, and the tidying that all of them need."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ogive.bibliometrics.cleaning import AT_SIGN, EMAIL, Log
from ogive.bibliometrics.text import filled, items
from ogive.formatting import shortened

SCOPUS = "Scopus"
WEB_OF_SCIENCE = "Web of Science"
OPENALEX = "OpenAlex"

_TEXTS = pl.List(pl.String)
SCHEMA: dict[str, pl.DataType] = {
    **dict.fromkeys(("id", "database", "title", "source", "type", "doi"), pl.String()),
    **dict.fromkeys(("language", "keywords"), pl.String()),
    **dict.fromkeys(("year", "citations"), pl.Int64()),
    **dict.fromkeys(("in_press", "authors_cut"), pl.Boolean()),
    "names": _TEXTS,
    # Parallel to the names, with null for an author who has none.
    "author_ids": _TEXTS,
    "addresses": _TEXTS,
    # Parallel to the names: a text that holds that author's addresses.
    "entries": _TEXTS,
}
COUNTS_SCHEMA = {"field": pl.String, "label": pl.String, "documents": pl.Int64}

YEAR = r"^(1[5-9]\d\d|2[01]\d\d)(?:\D|$)"
_PLACEHOLDER = r"(?i)^\[(?:no .* (?:available|found)|anonymous)\]$"
_SCOPUS_LINK = r"(?:2-s2\.0-|scopus\.com/pages/publications/)(\d+)"
_SEVERAL_NAMES = r"[|;]| (?:and|&) .*,|(?:,.*){3}"
_TYPE_NAMES = {
    "Proceedings paper": "Conference paper",
    "Editorial material": "Editorial",
    "Correction": "Erratum",
    "Article in press": "Article",
}


@dataclass(frozen=True)
class Export:
    """What one file holds: records, or the counts of Scopus's "Analyze results"."""

    name: str
    layout: str
    records: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=SCHEMA))
    counts: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=COUNTS_SCHEMA))
    exported: int | None = None
    """The year of the download, where the file states it."""
    skipped: int = 0
    search: str = ""
    paths: tuple[Path, ...] = ()


def scopus_id(text: pl.Expr) -> pl.Expr:
    """The EID in a cell or a link."""
    return "2-s2.0-" + text.str.extract(_SCOPUS_LINK)


def with_texts(frame: pl.DataFrame, *names: str) -> pl.DataFrame:
    """The frame with an empty column for each of these that it lacks."""
    return frame.with_columns(pl.lit(None, pl.String).alias(n) for n in names if n not in frame)


def scrubbed(cells: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Text cells without e-mail addresses, placeholders or stray spaces. Blank ones become null."""
    signs = AT_SIGN + r"|[\t\r\n\u{a0}\p{Mn}]|  "
    odd = cells.select(pl.all().str.contains(signs).any()).row(0, named=True)
    for name in (name for name, found in odd.items() if found):
        text = pl.col(name)
        clean = text.str.replace_all(EMAIL, "").str.replace_all(r"\s{2,}|[\t\r\n\u{a0}]", " ")
        mailed = cells.filter(text.str.contains(EMAIL))
        reason = "Personal data is kept out of every output."
        cases = mailed.select(before=pl.lit("(not shown)"), after=clean)
        log.changed(name, "e-mail address removed", reason, cases)
        cells = cells.with_columns(clean.str.normalize("NFC"))
    cells = cells.select(filled(pl.all()))
    for column in cells:
        if (absent := column.str.contains(_PLACEHOLDER)).any():
            reason = "It stands for a missing value, and would be counted as a real one."
            log.changed(
                column.name, "placeholder removed", reason, column.filter(absent).to_frame()
            )
            cells = cells.with_columns(column.set(absent.fill_null(False), None))
    return cells


def standardised(frame: pl.DataFrame, name: str, log: Log) -> pl.DataFrame:
    """A reader's columns, whose numbers are still text, in the form of `SCHEMA`."""
    frame = frame.with_columns(
        pl.lit(None, dtype).alias(key) for key, dtype in SCHEMA.items() if key not in frame
    ).cast({"year": pl.String, "citations": pl.String})
    kind = items(pl.col("type")).list.first().str.replace_all("-", " ")
    kind = kind.str.head(1).str.to_uppercase() + kind.str.slice(1).str.to_lowercase()
    cited = digits(pl.col("citations")).cast(pl.Float64, strict=False)
    tidy = frame.with_columns(
        year=digits(pl.col("year")).str.extract(YEAR).cast(pl.Int64),
        citations=pl.when(cited == cited.floor()).then(cited).cast(pl.Int64, strict=False),
        doi=pl.col("doi").str.extract(r"(10\.\d+/.+)").str.to_lowercase(),
        type=kind.replace(_TYPE_NAMES),
        in_press=pl.col("in_press").fill_null(False)
        | pl.col("type").str.contains("(?i)in press|early access").fill_null(False),
        authors_cut=pl.col("authors_cut").fill_null(False),
    )
    for column, noun in (("year", "years"), ("citations", "citation counts"), ("doi", "DOIs")):
        report_unparsed(frame[column], tidy[column].is_not_null(), noun, name, log)
    authors = tidy["names"].list.first()
    report_unparsed(authors, ~authors.str.contains(_SEVERAL_NAMES), "author lists", name, log)
    # Such as a total that was added in a spreadsheet.
    stray = tidy["id"].is_null() & tidy["year"].is_null() & (tidy["id"].count() > 0)
    cases = frame.filter(stray).select(pl.coalesce("title", pl.col("names").list.first()))
    log.changed("rows", "left out", "Unlike the others, it has no ID and no year.", cases)
    _log_changes(frame.filter(~stray), tidy.filter(~stray), log)
    return tidy.filter(~stray).select(*SCHEMA).cast(pl.Schema(SCHEMA))


def report_unparsed(given: pl.Series, parsed: pl.Series, noun: str, name: str, log: Log) -> None:
    """Warn if most of a field's values came to nothing."""
    failed = given.filter(~parsed.fill_null(False)).drop_nulls()
    if 2 * len(failed) > given.count():
        log.found(
            "unparsed_field",
            "warning",
            f"{len(failed):,} of the {given.count():,} {noun} in '{name}' could not be read, such "
            f"as '{shortened(failed[0], 80)}', so the counts that rest on them are incomplete. "
            "Check the file, or export it again.",
        )


def digits(text: pl.Expr) -> pl.Expr:
    """A whole number without the decimals or grouping that a spreadsheet may have given it."""
    whole = text.str.normalize("NFKC").str.replace(r"[.,]0{1,2}$", "")
    return whole.str.replace_all(r"(\d)[.,'’\s](\d{3})\b", "$1$2")


def _log_changes(before: pl.DataFrame, after: pl.DataFrame, log: Log) -> None:
    changes: Mapping[str, tuple[str, str]] = {
        "year": ("not a year, left empty", "The document is left out of the trend."),
        "citations": ("not a number, left empty", "It cannot be added up."),
        "doi": ("put in one form", "DOIs ignore case, and some come as links."),
        "type": ("put in one form", "Databases and layouts spell the same type differently."),
    }
    for name, (change, reason) in changes.items():
        old = before[name]
        new = after[name]
        differs = old.is_not_null() & new.is_null() if new.dtype.is_numeric() else old != new
        log.changed(name, change, reason, pl.DataFrame({"old": old, "new": new}).filter(differs))
