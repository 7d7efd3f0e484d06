"""Decides who each listed author is: their ID, or else their normalised name."""

import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.bibliometrics.text import ET_AL, GROUP, commonest, spread, with_name_forms
from ogive.formatting import pluralize


def authorships(documents: pl.DataFrame, log: Log) -> pl.DataFrame:
    """A row for each author of each document: `document position author name written`."""
    size = pl.col("names").list.len()
    listed = documents.filter(size > 0).select(
        "document",
        written="names",
        id=pl.coalesce("author_ids", pl.lit(None, pl.String).repeat_by(size)),
        position=pl.int_ranges(size),
    )
    frame = _people(spread(listed, "written", "id", "position"), log)
    forms = with_name_forms(frame.select(pl.col("written").unique()))
    frame = frame.join(forms, on="written", how="left", maintain_order="left")
    frame = frame.with_columns(author=pl.coalesce("id", "full"))
    if frame["id"].has_nulls():
        frame = _matched_by_name(frame)
    name = pl.col("name")
    usual = commonest(frame, "author", "name", name.str.contains(r", .*\p{Ll}{2}"))
    frame = frame.drop("name").join(usual, on="author", how="left", maintain_order="left")
    by_name = pl.col("author").str.contains("|", literal=True)
    frame = frame.with_columns(
        name.fill_null(pl.col("author")), author=pl.when(by_name).then(name).otherwise("author")
    )
    _log_changes(frame, log)
    return frame.select(
        "document", "position", "author", "name", "written", by_name=pl.col("id").is_null()
    )


def _people(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Without the entries that are not one person, and with an ID once on each document."""
    written = pl.col("written")
    no_id = pl.col("id").is_null()
    rules = [
        (
            "group author set aside",
            "It has no ID, and is not one person.",
            no_id & written.str.contains(GROUP) & ~written.str.contains(r"^\S+,? \p{Lu}\."),
        ),
        (
            "placeholder removed",
            "It stands for authors who are not listed.",
            no_id & written.str.contains(ET_AL).fill_null(True),
        ),
        (
            "repeated ID counted once",
            "The document lists the same author twice.",
            ~no_id & ~pl.struct("document", "id").is_first_distinct(),
        ),
    ]
    for change, reason, applies in rules:
        dropped = frame.select(applies.fill_null(False)).to_series()
        log.changed("authors", change, reason, frame.filter(dropped).select(written))
        frame = frame.filter(~dropped)
    return frame


def _matched_by_name(frame: pl.DataFrame) -> pl.DataFrame:
    """Give a name with no ID the one ID, or the one fuller name, that it could stand for."""
    ids = pl.col("id").drop_nulls().unique()
    spelt = pl.col("full").filter(pl.col("full") != pl.col("short")).unique()
    exact = frame.group_by("full").agg(exact=pl.when(ids.len() == 1).then(ids.first()))
    loose = frame.group_by("short").agg(
        loose=pl.when(ids.len() <= 1, spelt.len() <= 1).then(
            pl.coalesce(ids.first(), spelt.first())
        )
    )
    return (
        frame.join(exact, on="full", how="left", maintain_order="left")
        .join(loose, on="short", how="left", maintain_order="left")
        .with_columns(author=pl.coalesce("id", "loose", "exact", "full"))
    )


def _log_changes(frame: pl.DataFrame, log: Log) -> None:
    spellings = frame.unique(["author", "written", "id"], maintain_order=True)
    varied = spellings.filter(pl.col("full").n_unique().over("author") > 1)
    varied = varied.filter(pl.col("written") != pl.col("name"))
    named = spellings.filter(pl.col("id").is_null())
    has_id = pl.col("author") != pl.col("name")
    shared = spellings.drop_nulls("id").filter(pl.col("id").n_unique().over("full") > 1)
    for change, reason, cases in [
        (
            "spellings joined by ID",
            "One ID is written in several ways.",
            varied.drop_nulls("id").select("written", "name"),
        ),
        (
            "namesakes kept apart",
            "One name belongs to several IDs.",
            shared.select("written", "id"),
        ),
        (
            "name normalised",
            "With no ID, names are compared without case, accents or punctuation.",
            named.filter(~has_id, pl.col("written") != pl.col("name")).select("written", "name"),
        ),
        (
            "name matched to an ID",
            "Just one author with an ID has this name.",
            named.filter(has_id).select("written", "author"),
        ),
    ]:
        log.changed("authors", change, reason, cases)


def report_risks(authors: pl.DataFrame, documents: pl.DataFrame, log: Log) -> None:
    """Say where the counts of authors can be wrong."""
    if named := authors.filter("by_name")["document"].n_unique():
        log.found(
            "no_author_ids",
            "warning" if named > 0.05 * documents.height else "note",
            f"On {named:,} of {pluralize(documents.height, 'document')}, authors have no IDs and "
            "are told apart by name. Namesakes then count as one person, which inflates common "
            "names, and one person written in two ways may count as two. A Scopus CSV with "
            "Author(s) ID avoids this.",
        )
    with_ids = documents.filter(pl.col("author_ids").is_not_null())["database"].unique().sort()
    if len(with_ids) > 1:
        log.found(
            "mixed_author_ids",
            "warning",
            f"{' and '.join(with_ids)} give the same person different IDs, so an author who is in "
            "both counts twice.",
        )
    if cut := documents.filter("authors_cut").height:
        log.found(
            "authors_cut",
            "warning",
            f"The author or address lists of {pluralize(cut, 'document')} stop at a limit of the "
            "export (10 authors, or a cell of 32,767 characters), so some authors or their "
            "addresses may be missing. Export again without truncation to have them all.",
        )
