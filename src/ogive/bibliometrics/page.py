"""Lays a portfolio out for reading: the story first, then a part for each question."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import polars as pl

from ogive.bibliometrics import charts as draw
from ogive.bibliometrics.collaboration import SINGULAR
from ogive.bibliometrics.network_chart import network_chart
from ogive.bibliometrics.networks import Network
from ogive.formatting import format_number, format_percent, listed, pluralize, quoted
from ogive.results.document import Document, Section

if TYPE_CHECKING:
    from ogive.bibliometrics.result import Portfolio
    from ogive.plots.spec import Chart

_PAGE_ROWS = 100
TEXT_ROWS = 10
_COMMUNITY_NAMES = 4
TOPICS = "Sources and keywords"


def lay_out(portfolio: "Portfolio", charts: bool, explorer: bool = False) -> Document:
    """The page. Without charts it is for a terminal, and its lists are shorter and narrower.

    The explorer adds the whole lists itself, so its layout has none of them.
    """
    rows = _PAGE_ROWS if charts else TEXT_ROWS
    parts = [
        _network_part(kind, network, rows, charts, explorer)
        for kind, network in portfolio.collaboration.networks.items()
        if network.members.height
    ]
    topics = _topics_part(portfolio, rows, explorer)
    if topics.sections or any(each.ranked.height for each in portfolio.topics.values()):
        parts.append(topics)
    parts += [part for part in _data_parts(portfolio, charts) if part.sections]
    years = portfolio.trend.marked(_by_year(portfolio.table))
    return Document(
        portfolio.title,
        portfolio.conventions,
        portfolio.sentences(),
        [Section("Documents per year", years, ("year",))] if years.height else [],
        portfolio.findings,
        list(_overview_charts(portfolio)) if charts else [],
        parts,
    )


def charts_of(document: Document) -> list["Chart"]:
    return [*document.charts, *(chart for part in document.parts for chart in part.charts)]


def team_sentences(portfolio: "Portfolio") -> list[str]:
    teams = portfolio.teams
    sentences = []
    if teams["median_authors"] is not None:
        sentences.append(
            f"The records name {pluralize(portfolio.authors.height, 'author')}. The median "
            f"document has {format_number(teams['median_authors'])}, and "
            f"{format_percent(teams['single_author_percent'] / 100, 0)} have a single author."
        )
    shares = [
        f"{format_percent(teams[name] / 100, 0)} involve more than one {noun}"
        for name, noun in (
            ("multi_institution_percent", "institution"),
            ("international_percent", "country"),
        )
        if teams[name] is not None
    ]
    if shares:
        sentences.append(f"Of the documents where it is known, {listed(shares)}.")
    return sentences


def _by_year(table: pl.DataFrame) -> pl.DataFrame:
    """Groups side by side, which is shorter to read than a row for each."""
    if table.width == 2:
        return table
    group = pl.nth(0).fill_null("(missing)").replace({"year": "'year'", "note": "'note'"})
    return table.with_columns(group).pivot(table.columns[0], index="year", values="documents")


def _overview_charts(portfolio: "Portfolio") -> Iterator["Chart"]:
    if portfolio.table.height:
        yield draw.trend_chart(portfolio.years)
        if portfolio.table.width > 2:
            yield draw.groups_chart(portfolio.table, portfolio.trend)
    if portfolio.authors.height:
        yield draw.team_chart(portfolio.documents["authors"])


def top_rows(title: str, table: pl.DataFrame, rows: int, keys: int = 1) -> list[Section]:
    """The first rows, without the columns that the export could not fill."""
    if table.is_empty():
        return []
    shown = table.head(rows).select(name for name in table.columns if table[name].count())
    shown = shown.with_columns(pl.selectors.float().round(2))
    cut = f": first {rows} of {table.height:,}" if table.height > rows else ""
    return [Section(title + cut, shown, shown.columns[:keys])]


def _network_part(kind: str, network: Network, rows: int, charts: bool, explorer: bool) -> Document:
    part = Document(kind.capitalize(), {}, _network_sentences(kind, network), [], [])
    sections = [] if explorer else _lists(network, rows, charts)
    if not charts or network.pairs.is_empty():
        return replace(part, sections=sections)
    if not explorer:
        sections += top_rows("Communities", _communities(network.members), TEXT_ROWS)
    chart = network_chart(kind, network.members, network.pairs, linked=explorer)
    return replace(part, sections=sections, charts=[chart])


def _lists(network: Network, rows: int, charts: bool) -> list[Section]:
    members = network.members
    shown = ["name", "documents", "citations", "h_index", "partners"]
    if charts:
        shown += [
            "fractional",
            "centrality",
            "community",
            *({"institution"} & set(members.columns)),
        ]
    pairs = network.pairs.select(
        first="first_name", second="second_name", documents="documents", fractional="fractional"
    )
    sections = top_rows("Most documents", members.select(shown), rows)
    return sections + top_rows("Pairs", pairs if charts else pairs.drop("fractional"), rows, 2)


def _network_sentences(kind: str, network: Network) -> list[str]:
    members = network.members
    pairs = network.pairs
    most = members["documents"][0]
    leaders = members.filter(documents=most)["name"]
    sentences = [
        f"Of {pluralize(members.height, SINGULAR[kind], kind)}, {quoted(leaders, 3)} "
        f"{'has' if len(leaders) == 1 else 'have'} the most documents ({most:,})."
    ]
    if pairs.is_empty():
        return [*sentences, "No pair is listed."]
    top = pairs.row(0, named=True)
    ties = pairs.filter(documents=top["documents"]).height - 1
    central = members.drop_nulls("centrality").sort(
        "centrality", descending=True, maintain_order=True
    )
    return [
        *sentences,
        f"The closest pair is {top['first_name']} with {top['second_name']}, who share "
        f"{pluralize(top['documents'], 'document')}"
        + (f", as {pluralize(ties, 'other pair does', 'other pairs do')}." if ties else "."),
        f"The most central by PageRank (1 is average) is {central['name'][0]}, at "
        f"{format_number(central['centrality'][0], 2)}.",
    ]


def _communities(members: pl.DataFrame) -> pl.DataFrame:
    leading = pl.col("name").head(_COMMUNITY_NAMES).str.join("; ")
    communities = members.drop_nulls("community").group_by("community")
    return communities.agg(members=pl.len(), leading=leading).sort("community")


def _topics_part(portfolio: "Portfolio", rows: int, explorer: bool) -> Document:
    years = ("first_year", "last_year")
    sections = []
    if not explorer:
        sections += top_rows("Sources", portfolio.source_titles.drop(years, strict=False), rows)
        sections += top_rows("Keywords", portfolio.keywords.drop(years), rows)
    for (name, field), counts in portfolio.counts.group_by("file", "field", maintain_order=True):
        if portfolio.documents.height or field not in ("year", "source title"):
            title = f"Scopus's own counts by {field}, from {name}"
            sections += top_rows(title, counts.select("label", "documents"), rows)
    return Document(TOPICS, {}, [], sections, [])


def _data_parts(portfolio: "Portfolio", whole: bool) -> Iterator[Document]:
    fields = portfolio.fields
    cleaning = portfolio.cleaning
    absent = fields.filter(~pl.col("present"))
    lacks = f"The files lack {listed(absent['field'].unique(maintain_order=True), 12)}."
    if not whole:
        fields = absent.select("field", "tick").unique(maintain_order=True)
        cleaning = cleaning.group_by("field", "change", maintain_order=True).agg(
            pl.col("count").sum()
        )
    tables = [Section("Files", portfolio.files), *top_rows("What to export", fields, fields.height)]
    verdict = lacks if absent.height else "The files have every field that these questions need."
    yield Document("Fields", {}, [verdict], tables, [])
    yield Document(
        "Cleaning", {}, [], [Section("", cleaning, ("change",))] if cleaning.height else [], []
    )
