"""Finds the years whose counts fall short because of when or how the files were downloaded."""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.records import SCOPUS, WEB_OF_SCIENCE, Export
from ogive.formatting import listed, pluralize, quoted

_CAPS = {SCOPUS: (2000, 20_000), WEB_OF_SCIENCE: (500, 1000)}
_FEWEST_TO_JUDGE = 5
_SHORT = 0.8
_DATED_AHEAD = 0.15
_IN_PRESS = 0.03


def first_partial_year(
    counts: Mapping[int, int], exports: Sequence[Export], complete_through: int | None
) -> tuple[int, str] | None:
    """The first year that was not over, or may not have been, and how that is known."""
    if complete_through is not None:
        return complete_through + 1, f"you gave {complete_through} as the last complete year"
    signs = [(date.today().year, "the year is not over")]
    signs += [
        (e.exported, f"'{e.name}' was exported in {e.exported}") for e in exports if e.exported
    ]
    if counts and not all(export.exported for export in exports):
        signs += _signs_in_counts(counts, exports)
    year, reason = min(signs, key=lambda sign: sign[0])
    return (year, reason) if counts and year <= max(counts) else None


def _signs_in_counts(counts: Mapping[int, int], exports: Sequence[Export]) -> list[tuple[int, str]]:
    """A CSV does not say when it was made, so its last year is judged by how it looks."""
    year = max(counts)
    last, before, earlier = (counts.get(year - back, 0) for back in range(3))
    drop = f"{year} has {pluralize(last, 'document')} after {before:,} in {year - 1}"
    if before >= _FEWEST_TO_JUDGE and last < _DATED_AHEAD * before:
        return [(year - 1, f"{drop}, as when a few are dated ahead of an export in {year - 1}")]
    # A field that was already shrinking is expected to go on shrinking.
    if before >= _FEWEST_TO_JUDGE and last < _SHORT * before * min(1, before / max(earlier, 1)):
        return [(year, f"{drop}, and the export does not say when it was made")]
    stages = pl.concat(export.records.filter(year=year)["in_press"] for export in exports)
    if stages.sum() > _IN_PRESS * len(stages):
        return [(year, f"{stages.sum():,} of the records of {year} are still in press")]
    return []


def report_partial(years: list[int], reason: str, log: Log) -> None:
    if years:
        log.found(
            "partial_year",
            "warning",
            f"{listed(map(str, years))} may be unfinished: {reason}. A lower count there need not "
            "be a decline, and is not used to measure growth. If you know the last complete year, "
            "give it as complete_through.",
        )


def capped_years(exports: Sequence[Export], has_counts: bool, log: Log) -> set[int]:
    """The years that lost documents if a file stopped at its database's limit."""
    capped = [export for export in exports if _is_capped(export, exports)]
    years: set[int] = set()
    for export in capped:
        listed_years = export.records["year"].drop_nulls()
        # Cutting a list that is sorted by date harms only the year at which it stops.
        by_date = listed_years.is_sorted() or listed_years.is_sorted(descending=True)
        years.update(listed_years.tail(1) if by_date else listed_years.unique())
    if capped:
        sizes = listed(f"{size:,}" for size in sorted({_size(export) for export in capped}))
        harmed = f"The count for {min(years)} is" if len(years) == 1 else "The yearly counts are"
        effect = (
            "The trend comes from the 'Analyze results' file; all else covers only these records."
            if has_counts
            else f"{harmed} then too low, and not used to measure growth. Export the search in "
            "smaller parts, or add its 'Analyze results' counts by year."
        )
        log.found(
            "export_cap",
            "warning",
            f"{quoted(export.name for export in capped)} {'has' if len(capped) == 1 else 'have'} "
            f"exactly {sizes} records, a limit on one download, so the search probably found more. "
            + effect,
        )
    return years


def _size(export: Export) -> int:
    return export.records.height + export.skipped


def _is_capped(export: Export, exports: Sequence[Export]) -> bool:
    database = export.records["database"].first()
    if _size(export) not in (caps := _CAPS.get(str(database), ())):
        return False
    # Web of Science hands a search over in numbered batches, and a short one is the last.
    batches = (other for other in exports if other.layout == export.layout)
    return database == SCOPUS or all(_size(batch) in caps for batch in batches)
