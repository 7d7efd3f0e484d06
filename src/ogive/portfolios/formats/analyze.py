"""The counts that Scopus's "Analyze results" page exports."""

import re

import polars as pl

from ogive.errors import FileError
from ogive.portfolios.cleaning import Log
from ogive.portfolios.formats.delimited import rows_of
from ogive.portfolios.records import COUNTS_SCHEMA, YEAR, Export, scrubbed


def read_analysis(text: str, name: str, log: Log) -> Export:
    last = re.search(r'([,;\t])"?\d+"?[,;\t]*\s*$', text[-200:])
    field, stated = "", None
    counts: list[tuple[str, str, int]] = []
    for line, row in rows_of(text, last[1] if last else ","):
        label, *rest = (cell.strip() for cell in row)
        if found := re.match(r"Number of results\s*:\s*(\d+)", label):
            stated = int(found[1])
        elif not counts and not any(rest):
            field = label.lower()
        elif rest and re.fullmatch(r"\d{1,12}", count := re.sub(r"[,.\s](?=\d{3})", "", rest[0])):
            if field == "year" and not re.match(YEAR + "$", label):
                raise FileError(f"Line {line} of '{name}' does not start with a year.")
            counts.append((field, label, int(count)))
        elif counts:
            raise FileError(f"Line {line} of '{name}' is not a label and a count.")
    if not counts:
        raise FileError(f"'{name}' holds no counts.")
    frame = pl.DataFrame(counts, COUNTS_SCHEMA, orient="row")
    if field == "year" and stated not in (None, total := frame["documents"].sum()):
        log.found(
            "stated_total",
            "note",
            f"'{name}' says that the search had {stated:,} results, but its years add up to "
            f"{total:,}. The yearly counts are used.",
        )
    frame = frame.with_columns(scrubbed(frame.select("field", "label"), log))
    return Export(name, "Scopus Analyze results", counts=frame)
