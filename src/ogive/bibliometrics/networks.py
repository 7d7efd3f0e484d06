"""Who has how many documents, and with whom: the same counts for authors, places and keywords."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive.bibliometrics.cleaning import Log
from ogive.errors import LimitError
from ogive.formatting import pluralize
from ogive.summaries.kernel import Floats, Integers

MAX_TEAM = 100
_DAMPING = 0.85
_PAGERANK_STEPS = 45  # These many leave an error under 1e-9.
MOST_LINKS = 20_000_000
"""Pairs are counted document by document, and this many take about a gigabyte."""


@dataclass(frozen=True)
class Network:
    members: pl.DataFrame
    pairs: pl.DataFrame
    listings: pl.DataFrame
    """`document id`, for each member of each document."""
    max_team: int
    """A document with more members than this makes no pairs."""

    def partners(self, member: str) -> pl.DataFrame:
        """Everyone who forms a pair with this ID, and what they share, with the closest first."""
        is_first = pl.col("first") == member
        own = self.pairs.filter(is_first | (pl.col("second") == member))
        shared = own.select(
            pl.when(is_first).then("second").otherwise("first").alias("id"),
            pl.when(is_first).then("second_name").otherwise("first_name").alias("name"),
            "documents",
            "fractional",
        )
        homes = self.members.select("id", pl.selectors.matches("^(institution|country)$"))
        # Of equally close partners, the one with more documents comes first.
        return (
            homes.join(shared, on="id", maintain_order="left")
            .select(*shared.columns, *homes.columns[1:])
            .sort("documents", descending=True, maintain_order=True)
        )


class _Graph(NamedTuple):
    """Compressed sparse rows: each node's neighbours and weights lie between two `starts`."""

    starts: Integers
    neighbours: Integers
    weights: Floats


def ranking(members: pl.DataFrame, documents: pl.DataFrame) -> pl.DataFrame:
    """Totals for each `id`, from distinct rows of `document`, `id` and `name`.

    The h-index is the largest h such that h documents have h citations or more (Hirsch, 2005).
    """
    citations = pl.col("citations")
    cited = citations.count() > 0
    row = pl.int_range(pl.len())
    # How many of the member's documents come before this one, once they are sorted.
    better = row - pl.when(pl.col("id").ne_missing(pl.col("id").shift())).then(row).forward_fill()
    return (
        members.with_columns(share=1 / pl.len().over("document"))
        .join(documents.select("document", "citations", "year"), on="document")
        .with_columns(member=pl.col("id").hash())
        .sort("member", "citations", descending=True, nulls_last=True)
        .with_columns(counts=citations > better)
        .group_by("id")
        .agg(
            pl.col("name").first(),
            documents=pl.len().cast(pl.Int64),
            fractional=pl.col("share").sum().round(12),
            citations=pl.when(cited).then(citations.sum()),
            h_index=pl.when(cited).then(pl.col("counts").sum().cast(pl.Int64)),
            first_year=pl.col("year").min(),
            last_year=pl.col("year").max(),
        )
        .sort("documents", "citations", "id", descending=[True, True, False], nulls_last=True)
    )


def network(
    members: pl.DataFrame, documents: pl.DataFrame, noun: str, max_team: int | None, log: Log
) -> Network:
    """The members with their totals, centrality and community, and the pairs among them."""
    totals = ranking(members, documents)
    nodes = totals.select("id", "name").sort("id").with_row_index("node")
    teams = (
        members.join(nodes, on="id")
        .select("document", "node")
        .sort("document", "node")
        .with_columns(size=pl.len().over("document").cast(pl.Int64))
    )
    largest = _largest_team(teams, noun, max_team, log)
    links = _links(teams, largest)
    totals = totals.join(
        nodes.select("id").hstack(_positions(links, nodes.height)), on="id", maintain_order="left"
    )
    ids = nodes["id"]
    names = nodes["name"]
    pairs = pl.DataFrame(
        {
            "first": ids.gather(links["node"]),
            "second": ids.gather(links["partner"]),
            "documents": links["documents"],
            "fractional": links["fractional"],
            "first_name": names.gather(links["node"]),
            "second_name": names.gather(links["partner"]),
        }
    )
    return Network(totals, pairs, members.select("document", "id"), largest)


def _largest_team(teams: pl.DataFrame, noun: str, asked: int | None, log: Log) -> int:
    size = pl.col("size")
    sizes = teams.group_by(size).len().sort(size)
    sizes = sizes.with_columns(links=(pl.col("len") * (size - 1) // 2).cum_sum())
    largest = MAX_TEAM if asked is None else asked
    too_many = sizes.filter(size <= largest, pl.col("links") > MOST_LINKS)["size"]
    if len(too_many):
        largest = too_many[0] - 1
        if asked is not None:
            raise LimitError(
                f"With max_team={asked:,} the {noun} form more than {MOST_LINKS:,} pairs. "
                f"Use {largest:,} or less."
            )
    if large := teams.filter(size > largest)["document"].n_unique():
        log.found(
            "large_teams",
            "note",
            f"{pluralize(large, 'document has', 'documents have')} more than {largest:,} {noun} "
            f"(up to {sizes['size'][-1]:,}). Such documents count in every total, but {noun} that "
            "share nothing else are not listed as a pair. max_team changes this limit.",
        )
    return largest


def _links(teams: pl.DataFrame, largest: int) -> pl.DataFrame:
    """Each pair's documents, and its fractional count: 1/(n-1) for a team of n (Newman, 2001)."""
    small = teams.filter(pl.col("size") <= largest)
    row = pl.int_range(pl.len(), dtype=pl.UInt32)
    later = pl.int_ranges(row + 1, pl.col("row").max().over("document") + 1, dtype=pl.UInt32)
    links = small.with_columns(row=row).select("node", "size", partner=later)
    links = links.filter(pl.col("partner").list.len() > 0).explode("partner")
    links = links.with_columns(partner=small["node"].gather(links["partner"]))
    share = 1 / (pl.col("size") - 1)
    links = links.group_by("node", "partner").agg(
        documents=pl.len().cast(pl.Int64), fractional=share.sum()
    )
    if small.height < teams.height:
        links = _with_large(links, teams.filter(pl.col("size") > largest))
    # Rounding hides the order in which threads added the shares.
    links = links.with_columns(pl.col("fractional").round(12))
    return links.sort("documents", "node", "partner", descending=[True, False, False])


def _with_large(links: pl.DataFrame, large: pl.DataFrame) -> pl.DataFrame:
    """Add large teams' documents to the pairs that exist, without forming their other pairs."""
    first = links["node"].to_numpy()
    second = links["partner"].to_numpy()
    everyone = large["node"].to_numpy()
    at = np.flatnonzero(np.isin(first, everyone) & np.isin(second, everyone))
    first, second = first[at], second[at]
    documents = np.zeros(links.height, np.int64)
    fractional = np.zeros(links.height)
    present = np.zeros(everyone.max() + 1, bool)
    for team in large.group_by("document", maintain_order=True).agg("node")["node"]:
        present[team.to_numpy()] = True
        both = at[present[first] & present[second]]
        documents[both] += 1
        fractional[both] += 1 / (len(team) - 1)
        present[team.to_numpy()] = False
    return links.with_columns(pl.col("documents") + documents, pl.col("fractional") + fractional)


def _positions(links: pl.DataFrame, size: int) -> pl.DataFrame:
    """Each node's partners, PageRank and community, on the fractional counts."""
    first = links["node"].to_numpy()
    second = links["partner"].to_numpy()
    partners = np.bincount(np.concatenate([first, second]), minlength=size)
    frame = pl.DataFrame({"partners": partners})
    centrality = np.full(size, np.nan)
    community = np.zeros(size, np.int64)
    if links.height:
        linked = np.flatnonzero(partners)
        place = np.cumsum(partners > 0) - 1
        ends = pl.DataFrame(
            {"node": place[first], "other": place[second], "weight": links["fractional"]}
        )
        both = pl.concat([ends, ends.select(node="other", other="node", weight="weight")])
        both = both.sort(pl.col("node") * size + pl.col("other"))
        starts = np.concatenate([[0], np.cumsum(partners[linked])])
        graph = _Graph(starts, both["other"].to_numpy(), both["weight"].to_numpy())
        centrality[linked] = _pagerank(graph)
        community[linked] = _communities(graph)
    return frame.with_columns(
        centrality=pl.Series(centrality, nan_to_null=True),
        community=pl.Series(community).replace(0, None),
    )


def _pagerank(graph: _Graph) -> Floats:
    """Brin and Page's (1998) ranks, scaled to average 1. Every node has a link.

    Links run both ways, so Chebyshev's acceleration applies (Golub and Varga, 1961).
    """
    starts = graph.starts[:-1]
    shares = _DAMPING * graph.weights / np.add.reduceat(graph.weights, starts)[graph.neighbours]

    def passed_on(ranks: Floats) -> Floats:
        return 1 - _DAMPING + np.add.reduceat(shares * ranks.take(graph.neighbours), starts)

    before = np.ones(len(starts))
    ranks = passed_on(before)
    pace = 2.0
    for _ in range(_PAGERANK_STEPS):
        pace = 1 / (1 - _DAMPING**2 * pace / 4)
        before, ranks = ranks, before + pace * (passed_on(ranks) - before)
    return ranks


def _communities(graph: _Graph) -> Integers:
    """Leiden's (Traag et al., 2019), numbered from 1 for the largest."""
    from graspologic_native import leiden_csr

    size = len(graph.starts) - 1
    neighbours = graph.neighbours.astype(np.int32)
    _, found = leiden_csr(graph.starts, neighbours, graph.weights, size, seed=1)
    labels = [found[node] for node in range(size)]
    _, firsts, codes, sizes = np.unique(labels, True, True, True)
    return np.lexsort((firsts, -sizes)).argsort()[codes] + 1
