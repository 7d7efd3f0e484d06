"""The counts that Scopus's "Analyze results" page exports."""

import re

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.formats.delimited import rows_of
from ogive.bibliometrics.records import COUNTS_SCHEMA, YEAR, Export, digits, scrubbed
from ogive.errors import FileError


def read_analysis(text: str, name: str, log: Log) -> Export:
    start = re.search(r"Your query :|Scopus-\d+-Analyze-", text)
    last = re.search(r'([,;\t])"?\d[\d.]*"?[,;\t]*\s*$', text[-200:])
    opening = text.count("\n", 0, start.start() if start else 0) + 1
    field = ""
    stated = None
    rows = []
    for line, row in rows_of(text, last[1] if last else ","):
        label, *rest = filter(None, map(str.strip, row))
        if found := re.match(r"Number of results\s*:\s*(\d+)", label):
            stated = int(found[1])
        elif field:
            rows.append((line, label, rest[0] if rest else None))
        elif line > opening and label.isupper() and not rest:
            field = label.lower()
    frame = _counts(rows, field, name)
    if field == "year" and stated not in (None, total := frame["documents"].sum()):
        log.found(
            "stated_total",
            "note",
            f"'{name}' says that the search had {stated:,} results, but its years add up to "
            f"{total:,}. The stated number is ignored.",
        )
    frame = frame.with_columns(scrubbed(frame.select("field", "label"), log))
    return Export(name, "Scopus Analyze results", counts=frame)


def _counts(rows: list[tuple[int, str, str | None]], field: str, name: str) -> pl.DataFrame:
    if not rows:
        raise FileError(f"'{name}' holds no counts under a heading such as YEAR.")
    label = pl.col("label")
    schema = {"line": pl.Int64, "label": pl.String, "documents": pl.String}
    frame = pl.DataFrame(rows, schema, orient="row").with_columns(
        digits(pl.col("documents")).cast(pl.UInt32, strict=False).cast(pl.Int64),
        label=digits(label).str.extract(YEAR + "$") if field == "year" else label,
        field=pl.lit(field),
    )
    if lines := frame.filter(pl.any_horizontal(pl.all().is_null()))["line"].to_list():
        raise FileError(f"Line {lines[0]} of '{name}' is not a {field} and a count.")
    return frame.select(*COUNTS_SCHEMA)
