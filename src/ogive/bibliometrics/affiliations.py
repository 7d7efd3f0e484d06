"""Links each author of a document to their own addresses."""

import polars as pl

from ogive.bibliometrics.text import spread

_LINKS = {"document": pl.UInt32, "position": pl.Int64, "address": pl.String}


def link_authors(documents: pl.DataFrame) -> pl.DataFrame:
    """`document position address`, for each of a document's addresses in an author's entry."""
    linked = documents.filter(pl.col("entries").list.len() > 0, pl.col("addresses").list.len() > 0)
    entries = spread(
        linked.select("document", "entries", position=pl.int_ranges(pl.col("entries").list.len())),
        "entries",
        "position",
    ).drop_nulls()
    addresses = spread(linked.select("document", address="addresses"), "address").unique()
    # Most entries are a name and one address, which a join finds. The rest are searched.
    found = []
    rest = entries.with_columns(address="entries")
    for _ in range(2):
        tail = pl.col("address").str.splitn(", ", 2).struct.field("field_1")
        rest = rest.with_columns(address=tail)
        found.append(rest.join(addresses, on=["document", "address"], how="semi").select(*_LINKS))
        rest = rest.join(addresses, on=["document", "address"], how="anti")
    return pl.concat([*found, _searched(rest, addresses), _implied(documents)])


def _implied(documents: pl.DataFrame) -> pl.DataFrame:
    """With no entries, a lone author has every address, and a lone address is everyone's."""
    authors = pl.col("names").list.len()
    addresses = pl.col("addresses").list.len()
    plain = documents.filter(pl.col("entries").is_null(), (authors == 1) | (addresses == 1))
    plain = plain.select("document", position=pl.int_ranges(authors), address="addresses")
    return spread(spread(plain, "position"), "address")


def _searched(entries: pl.DataFrame, addresses: pl.DataFrame) -> pl.DataFrame:
    """Addresses are joined by the comma that they also hold, so the longest are taken out first."""
    address = pl.col("address")
    longest_first = addresses.sort(address.str.len_bytes(), address, descending=True)
    documents = (
        entries.group_by("document")
        .agg("position", "entries")
        .join(longest_first.group_by("document").agg(address), on="document")
    )
    links = []
    for document, positions, texts, candidates in documents.iter_rows():
        for position, text in zip(positions, texts, strict=True):
            for candidate in candidates:
                if candidate in text:
                    text = text.replace(candidate, "")
                    links.append((document, position, candidate))
    return pl.DataFrame(links, _LINKS, orient="row")
