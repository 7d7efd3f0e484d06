"""Lines up the names, IDs and addresses that a Scopus CSV keeps in separate cells."""

import re
from itertools import pairwise

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.countries import ends_with_country, split_at_countries
from ogive.bibliometrics.text import GROUP, INITIALS, SUFFIX, items

_INITIALS_FIRST = rf"^{INITIALS}, ([^,]+(?:,.*)?)$"
_MOST_WITH_INITIALS_FIRST = 10
# Scopus can cut cells, at an item's end, to fit a spreadsheet's 32,767 characters.
_CUT_LENGTHS = (32_000, 32_767)
_AUTHOR_CELLS = ("authors", "full names", "author IDs", "authors with affiliations")


def with_authors(cells: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Add `names`, `author_ids`, `addresses`, `entries` and `authors_cut`."""
    first = pl.col("authors").str.extract("^([^;]*)").str.contains(_INITIALS_FIRST)
    # "Yu, X., Xing, S." never starts with initials; "X., Yu, Xiao" always does.
    initials_first = (cells.select(first.mean()).item() or 0) > 0.8
    frame = cells.with_columns(
        names=_names(cells, initials_first),
        author_ids=items(pl.col("author IDs")),
        addresses=pl.col("affiliations").str.split("; "),
        entries=pl.col("authors with affiliations").str.split("; "),
    )
    frame = _with_entries(_with_ids(frame, log), log)
    size = pl.col("names").list.len()
    cut = pl.any_horizontal(pl.col(*_AUTHOR_CELLS).str.len_chars().is_between(*_CUT_LENGTHS))
    if initials_first and frame.select(size.max()).item() == _MOST_WITH_INITIALS_FIRST:
        cut |= size == _MOST_WITH_INITIALS_FIRST
    return frame.with_columns(authors_cut=cut)


def _names(cells: pl.DataFrame, initials_first: bool) -> pl.Expr:
    authors = pl.col("authors")
    if initials_first:
        return items(authors).list.eval(pl.element().str.replace(_INITIALS_FIRST, "$1"))
    if cells["full names"].count() or cells.select(authors.str.contains(";").mean() > 0.05).item():
        return items(authors)
    # Commas part the authors, except before initials or a suffix.
    inner = authors.str.replace_all(rf", ({SUFFIX})(,|$)", "\x1f$1$2")
    inner = inner.str.replace_all(rf", ({INITIALS})(,|\x1f|$)", "\x1f$1$2")
    return items(inner.str.replace_all(",", ";").str.replace_all("\x1f", ", "))


def _with_ids(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Make `author_ids` parallel to `names`, and prefer full names, which carry their own IDs."""
    names = pl.col("names")
    ids = pl.col("author_ids")
    item = pl.element()
    full = items(pl.col("full names"))
    has_full = pl.col("full names").str.contains(r"\(\d+\)") | names.is_null()
    has_full &= pl.col("full names").is_not_null()
    frame = frame.with_columns(
        names=pl.when(has_full)
        .then(full.list.eval(item.str.replace(r"\s*\(\d*\)$", "")))
        .otherwise(names),
        author_ids=pl.when(has_full)
        .then(full.list.eval(item.str.extract(r"\((\d+)\)$")))
        .otherwise(ids),
    )
    rounded = ids.list.first().str.contains(r"\dE\+")
    reason = "A spreadsheet rounded it, so the author is known by name."
    log.changed(
        "author IDs", "damaged ID removed", reason, frame.filter(rounded).select("author IDs")
    )
    frame = frame.with_columns(ids.list.eval(item.str.extract(r"^(\d+)(?:[.,]0+)?$")))
    uneven = (ids.list.len() > 0) & (ids.list.len() != names.list.len().fill_null(0))
    people = names.list.eval(item.filter(~item.str.contains(GROUP)))
    reason = "It has no ID, and is not one person."
    groups = frame.filter(uneven).select(names.explode()).filter(names.str.contains(GROUP))
    log.changed("authors", "group author set aside", reason, groups)
    frame = frame.with_columns(pl.when(uneven).then(people).otherwise(names))
    reason = "Names and IDs differ in number, so IDs are counted and named from other documents."
    cases = frame.filter(uneven & names.is_not_null()).select("authors", "author IDs")
    log.changed("authors", "names not matched to IDs", reason, cases)
    unnamed = pl.lit(None, pl.String).repeat_by(ids.list.len())
    return frame.with_columns(
        names=pl.when(uneven).then(unnamed).otherwise(names),
        author_ids=pl.when(ids.list.len() > 0).then(ids),
    )


def _with_entries(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Make `entries` parallel to `names`, and give addresses to records that have only entries."""
    entries = pl.col("entries")
    odd = (entries.list.len() != pl.col("names").list.len()) | (
        entries.is_not_null() & pl.col("addresses").is_null()
    )
    frame = frame.with_row_index("row")
    mended = []
    cases = []
    wanted = frame.filter(odd).select("row", "names", "entries", "addresses")
    for row, names, pieces, addresses in wanted.iter_rows():
        whole = _rejoined(addresses, "; ".join(pieces)) if addresses else _addresses_in(pieces)
        mended.append((row, _entries_of(names or [], pieces), whole))
        if addresses:
            cases += [(address.split("; ")[0], address) for address in whole if "; " in address]
    reason = "The address holds a semicolon, which also parts one address from the next."
    log.changed("affiliations", "pieces rejoined", reason, pl.DataFrame(cases, orient="row"))
    changes = pl.DataFrame(mended, wanted.drop("names").schema, orient="row")
    return frame.update(changes, on="row").drop("row")


def _rejoined(pieces: list[str], cell: str) -> list[str]:
    """Between two authors' addresses stands a name, so pieces that touch are one address."""
    addresses = pieces[:1]
    for before, piece in pairwise(pieces):
        if not ends_with_country(before) and f"{before}; {piece}" in cell:
            addresses[-1] += f"; {piece}"
        else:
            addresses.append(piece)
    return addresses


def _entries_of(names: list[str | None], pieces: list[str]) -> list[str | None]:
    """Each author's entry. A piece that does not start with the next surname continues one."""
    if len(names) == len(pieces):
        return list(pieces)
    entries: list[str] = []
    for piece in pieces:
        name = names[len(entries)] if len(entries) < len(names) else None
        if name and piece.startswith(re.split("[ ,]", name)[0]):
            entries.append(piece)
        elif entries:
            entries[-1] += f"; {piece}"
    return [*entries, *[None] * (len(names) - len(entries))]


def _addresses_in(entries: list[str]) -> list[str]:
    name = re.compile(rf"^(?:[^,]*\.|[^,]*(?:, [^,]*)?)(?:, (?:{SUFFIX}|(?:\w\.-?)+))*(?:, |,?$)")
    tails = (name.sub("", entry) for entry in entries)
    return list(dict.fromkeys(address for tail in tails for address in split_at_countries(tail)))
