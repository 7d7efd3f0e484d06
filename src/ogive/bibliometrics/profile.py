"""One author, institution or country: its documents, topics and partners."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from ogive.bibliometrics.charts import trend_chart
from ogive.bibliometrics.collaboration import SINGULAR
from ogive.bibliometrics.network_chart import network_chart
from ogive.bibliometrics.networks import Network
from ogive.bibliometrics.page import TEXT_ROWS, top_rows
from ogive.bibliometrics.trend import Trend, span_of
from ogive.formatting import pluralize, quoted
from ogive.results.document import Document, Section
from ogive.results.result import Result, result

if TYPE_CHECKING:
    from ogive.bibliometrics.result import Portfolio
    from ogive.plots.spec import Chart

_DRAWN_PARTNERS = 12
_BASED_THERE = {"institutions": "authors", "countries": "institutions"}
_TABLES = {
    "partners": "Partners",
    "keywords": "Keywords",
    "source_titles": "Sources",
    "members": "Based there",
    "documents": "Documents",
}


@result
class MemberProfile(Result):
    """`table` has the documents per year. The other frames are sorted with the most first."""

    kind: str
    summary: dict[str, Any]
    """Its row of the portfolio's `authors`, `institutions` or `countries`."""
    partners: pl.DataFrame
    keywords: pl.DataFrame
    source_titles: pl.DataFrame
    members: pl.DataFrame
    """An institution's authors or a country's institutions: those whose usual one it is."""
    documents: pl.DataFrame
    """With the most cited first."""
    trend: Trend
    network: Network

    key_columns = ("year",)

    def sentences(self) -> list[str]:
        own = self.summary
        home = f", usually at {own['institution']}," if own.get("institution") else ""
        output = f"{own['name']}{home} has {pluralize(own['documents'], 'document')}"
        if own["first_year"]:
            output += f" from {span_of(list(range(own['first_year'], own['last_year'] + 1)))}"
        if own["citations"] is not None:
            output += (
                f", with {pluralize(own['citations'], 'citation')} and an h-index of "
                f"{own['h_index']}"
            )
        sentences = [f"{output}.", self._partner_sentence()]
        if self.keywords.height:
            sentences.append(f"The keywords are led by {quoted(self.keywords['name'].head(3))}.")
        return sentences

    def _partner_sentence(self) -> str:
        if self.partners.is_empty():
            return "No partner is listed."
        most = self.partners["documents"][0]
        closest = self.partners.filter(documents=most)["name"]
        return (
            f"Of {pluralize(self.partners.height, 'partner')}, {quoted(closest, 3)} "
            f"{'shares' if len(closest) == 1 else 'share'} the most documents ({most:,})."
        )

    def sections(self) -> list[Section]:
        years = Section("", self.trend.marked(self.table), self.key_columns)
        further = (
            Section(title, getattr(self, name), ("name",)) for name, title in _TABLES.items()
        )
        return [years, *(section for section in further if section.table.height)]

    def overview(self) -> Document:
        """A terminal shows the first rows of each list."""
        years, *lists, documents = self.sections()
        lists.append(replace(documents, table=documents.table.select("title", "citations")))
        wide = ("id", "fractional", "country")
        cut = (top_rows(s.title, s.table.drop(wide, strict=False), TEXT_ROWS) for s in lists)
        return replace(self.document(), sections=[years, *(s for some in cut for s in some)])

    def charts(self) -> list["Chart"]:
        charts = []
        if self.table.height:
            years = self.table.join(self.trend.shown.select("year", "note"), on="year")
            charts.append(trend_chart(years.with_columns(fitted=pl.lit(None, pl.Float64))))
        return charts + ([self._network_chart()] if self.partners.height else [])

    def _network_chart(self) -> "Chart":
        """Its links to its closest partners, and then the strongest links among them."""
        own = self.summary["id"]
        closest = self.partners["id"].head(_DRAWN_PARTNERS).to_list()
        ends = pl.col("first", "second")
        pairs = self.network.pairs.filter(pl.all_horizontal(ends.is_in([own, *closest])))
        pairs = pairs.sort(pl.any_horizontal(ends == own), descending=True, maintain_order=True)
        chart = network_chart(self.kind, self.network.members, pairs, top=own)
        title = f"{self.summary['name']} and {pluralize(len(closest), 'partner')}"
        if len(closest) < self.partners.height:
            title += f", the closest of {self.partners.height:,}"
        return replace(chart, title=title, name="partners")

    def extras(self) -> dict[str, Any]:
        return {"kind": self.kind, "summary": self.summary} | {n: getattr(self, n) for n in _TABLES}

    def partner_list(self) -> Result:
        """The partners as a result of their own, to print or save."""
        return PartnerList(
            title=f"Partners of {self.summary['name']}",
            _content=self.partners,
            findings=self.findings,
            conventions=self.conventions,
            provenance=self.provenance,
            _sentences=lambda: [self._partner_sentence()],
            _charts=lambda: [self._network_chart()] if self.partners.height else [],
            _methods=self.methods,
        )


@result
class PartnerList(Result):
    """`table` has `id name documents fractional`."""

    key_columns = ("name",)


def profile_of(portfolio: "Portfolio", kind: str, member: str) -> MemberProfile:
    networks = portfolio.collaboration.networks
    network = networks[kind]
    summary = network.members.filter(id=member).row(0, named=True)
    numbers = network.listings.filter(id=member)["document"]
    documents = portfolio.documents.filter(portfolio.numbers.is_in(numbers.implode()))
    counts = documents.group_by("year").agg(documents=pl.len().cast(pl.Int64))
    years = portfolio.years.select("year").join(
        counts, on="year", how="left", maintain_order="left"
    )
    members = network.members.clear()
    if kind in _BASED_THERE:
        members = networks[_BASED_THERE[kind]].members.filter(pl.col(SINGULAR[kind]) == member)
    return MemberProfile(
        title=f"Profile of {summary['name']}",
        _content=years.fill_null(0),
        findings=tuple(
            f for f in portfolio.findings if f.severity == "warning" or f.code == "large_teams"
        ),
        conventions={"kind": SINGULAR[kind], "years": portfolio.conventions["years"]},
        provenance=portfolio.provenance,
        _methods=portfolio.methods,
        kind=kind,
        summary=summary,
        partners=network.partners(member),
        keywords=portfolio.topics["keywords"].among(numbers),
        source_titles=portfolio.topics["source_titles"].among(numbers),
        members=members.select("id", "name", "documents", "citations", "h_index", "partners"),
        documents=documents.sort(
            "citations", descending=True, nulls_last=True, maintain_order=True
        ),
        trend=portfolio.trend,
        network=network,
    )
