"""Merges the records of one document, and lists look-alikes that must stay apart."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

import polars as pl

from ogive.bibliometrics.cleaning import TWINS, Log
from ogive.bibliometrics.disjoint_sets import DisjointSets
from ogive.bibliometrics.records import SCHEMA, SCOPUS
from ogive.bibliometrics.text import folded, with_name_forms
from ogive.formatting import listed, pluralize

_SIMILAR = 0.85
_FEWEST_TITLE_WORDS = 4
_MOST_TRIES = 20
# Markup; the original after a translated title; the reference that ends an erratum's title.
_NOT_THE_TITLE = r"(?i)</?(?:i|b|em|sub|sup|inf)>|; \[[^\[\]]+\]$| \(vol \d[^()]*\)$"
_AUTHOR_COLUMNS = ("names", "author_ids", "entries", "authors_cut")


def merge(records: pl.DataFrame, log: Log) -> pl.DataFrame:
    """One row for each document, with `searches` listing every search that found it."""
    records = records.with_row_index("row").with_columns(searches=pl.concat_list("search"))
    same_id = pl.when(pl.col("id").is_null()).then("row").otherwise(pl.col("row").min().over("id"))
    documents = _combined(records.with_columns(group=same_id), "the same record ID", log)
    keys = _keys(documents)
    blocks = {"the same DOI and title": list(_doi_blocks(keys))}
    blocks["the same title, year and first author"] = list(_title_blocks(keys))
    rows = {row for some in blocks.values() for block in some for row in block}
    involved = keys.filter(pl.col("row").is_in(list(rows)))
    facts = {row["row"]: row for row in involved.iter_rows(named=True)}
    groups = DisjointSets({row: _ids(fact) for row, fact in facts.items()})
    twins = set()
    for rule, some in blocks.items():
        twins |= {tuple(block) for block in some if not _join(block, groups)}
        roots = {row: groups.root(row) for row in rows}
        documents = _combined(documents.with_columns(group=pl.col("row").replace(roots)), rule, log)
    _report([[facts[row] for row in block] for block in sorted(twins)], log)
    if merged := records.height - documents.height:
        log.found(
            "duplicates",
            "note",
            f"{pluralize(records.height, 'record')} describe "
            f"{pluralize(documents.height, 'document')}: "
            f"{pluralize(merged, 'duplicate was', 'duplicates were')} merged.",
        )
    return documents.drop("row", "search")


def _join(block: list[int], groups: DisjointSets) -> bool:
    """Join what can be joined, and say whether that was all.

    A record that matches two with different IDs is a copy of one of them, so it joins the first.
    """
    apart: list[int] = []
    for row in block:
        if not any(groups.join(other, row) for other in apart[:_MOST_TRIES]):
            apart.append(row)
    return len(apart) == 1


def _ids(record: dict[str, Any]) -> dict[str, str]:
    ids = {record["database"]: record["id"], "DOI": record["telling_doi"]}
    return {database: id_ for database, id_ in ids.items() if id_}


def _keys(documents: pl.DataFrame) -> pl.DataFrame:
    title = pl.col("title").str.replace_all(_NOT_THE_TITLE, "")
    keys = documents.select(
        "row", "id", "database", "doi", "year", "title", "source", "names", words=folded(title)
    )
    keys = keys.filter(pl.col("words") != "").with_columns(
        key=pl.col("words").str.replace_all(" ", "", literal=True),
        is_short=pl.col("words").str.count_matches(" ") < _FEWEST_TITLE_WORDS - 1,
    )
    # Databases can disagree on a paper's DOI. It parts records only if their title is a common one.
    repeated = keys.filter(keys.select("key", "database").is_duplicated())["key"]
    common = pl.col("is_short") | pl.col("key").is_in(repeated.implode())
    return keys.with_columns(telling_doi=pl.when(common).then("doi"))


def _shared(keys: pl.DataFrame, *columns: str) -> list[list[int]]:
    blocks = keys.drop_nulls(columns).group_by(columns, maintain_order=True).agg("row")["row"]
    return blocks.filter(blocks.list.len() > 1).to_list()


def _doi_blocks(keys: pl.DataFrame) -> Iterator[list[int]]:
    """Equal titles under one DOI, or similar ones where just two databases' records have it."""
    yield from _shared(keys, "doi", "key")
    pairs = (
        _with_surname(keys.drop_nulls("doi").filter(pl.len().over("doi") == 2))
        .group_by("doi", maintain_order=True)
        .agg("row", "words", pl.col("key", "database", "surname").n_unique())
        .filter(key=2, database=2)
    )
    for rows, titles, surnames in pairs.select("row", "words", "surname").iter_rows():
        short, long = sorted(titles, key=len)
        # One database may drop a subtitle, or put 'Correction to' in front.
        if (surnames == 1 and f" {short} " in f" {long} ") or _are_alike(short, long):
            yield rows


def _are_alike(one: str, other: str) -> bool:
    """The titles differ in a few letters, but in no number."""
    numbers = [[w for w in t.split() if w.isdigit() or not w.strip("ivx")] for t in (one, other)]
    matcher = SequenceMatcher(None, one[:500], other[:500], autojunk=False)
    return numbers[0] == numbers[1] and matcher.ratio() >= _SIMILAR


def _with_surname(keys: pl.DataFrame) -> pl.DataFrame:
    return with_name_forms(keys.with_columns(written=pl.col("names").list.first()))


def _title_blocks(keys: pl.DataFrame) -> list[list[int]]:
    keys = _with_surname(keys.filter(pl.len().over("key", "year") > 1))
    # One author can write an 'Introduction' to two books in a year.
    vague = pl.col("is_short") | pl.col("surname").is_null()
    where = pl.when(vague).then(folded(pl.col("source"))).otherwise(pl.lit(""))
    keys = keys.with_columns(pl.col("surname").fill_null(""), where=where)
    return _shared(keys, "key", "year", "surname", "where")


def _combined(records: pl.DataFrame, rule: str, log: Log) -> pl.DataFrame:
    """Each group as one row: the fullest record, with its gaps filled from the others."""
    repeated = pl.col("group").is_duplicated()
    copies = records.filter(repeated)
    if copies.is_empty():
        return records.drop("group")
    fullness = [pl.col(name).list.len().fill_null(0) > 0 for name in ("author_ids", "entries")]
    copies = copies.sort(
        *fullness,
        pl.col("database") == SCOPUS,
        pl.col("names").list.len(),
        "citations",
        descending=True,
        nulls_last=True,
        maintain_order=True,
    )
    cases = copies.with_columns(kept=pl.col("id").first().over("group")).filter(
        ~pl.col("group").is_first_distinct()
    )
    described = pl.concat_str("id", "title", separator=": ", ignore_nulls=True)
    reason = f"The records have {rule}."
    log.changed("records", "duplicate merged", reason, cases.select(described, "kept"))
    # Counts only grow, so the highest is the latest. Another database's count is not comparable.
    citations = pl.col("citations")
    own = citations.filter(pl.col("database") == pl.col("database").first()).max()
    merged = copies.group_by("group").agg(
        pl.col([n for n in SCHEMA if n not in (*_AUTHOR_COLUMNS, "citations")])
        .drop_nulls()
        .first(),
        pl.col(*_AUTHOR_COLUMNS, "search").first(),
        citations=pl.coalesce(own, citations.max()),
        searches=pl.col("searches").explode().unique().sort(),
    )
    merged = merged.with_columns(row="group").select(records.columns)
    return pl.concat([records.filter(~repeated), merged]).sort("row").drop("group")


def _report(twins: list[list[dict[str, Any]]], log: Log) -> None:
    for block in twins:
        ids = listed((record["id"] or record["doi"] or "no ID" for record in block), _MOST_TRIES)
        reason = f"They look alike, but have different IDs or DOIs: {ids}."
        cases = pl.DataFrame({"title": [record["title"] for record in block]})
        log.changed("records", TWINS, reason, cases)
    if twins:
        log.found(
            "likely_twins",
            "note",
            f"In {pluralize(len(twins), 'case')}, records look like one document but have "
            "different IDs, so each is counted. The cleaning table lists them.",
        )
