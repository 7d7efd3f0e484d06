"""What `portfolio` returns."""

import codecs
import io
import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ogive.bibliometrics import network_files, page
from ogive.bibliometrics.collaboration import KINDS, Collaboration, Kind
from ogive.bibliometrics.explorer import explorer_page
from ogive.bibliometrics.lookup import find_member
from ogive.bibliometrics.networks import Network
from ogive.bibliometrics.profile import MemberProfile, profile_of
from ogive.bibliometrics.topics import Topics
from ogive.bibliometrics.trend import Trend, story
from ogive.errors import FileError
from ogive.results.document import Document, Section
from ogive.results.result import Result, result
from ogive.results.saving import replacing
from ogive.results.spreadsheets import write_delimited
from ogive.validation import check_choice

if TYPE_CHECKING:
    from ogive.plots.spec import Chart

_TABLES = (
    *("years", "documents", "authors", "institutions", "countries"),
    *("author_pairs", "institution_pairs", "country_pairs"),
    *("source_titles", "keywords", "cleaning", "fields", "files"),
)


@result
class Portfolio(Result):
    """`table` has the documents per year. The other frames are sorted with the most first."""

    documents: pl.DataFrame
    """A row for each document, ready for the other analyses."""
    numbers: pl.Series
    """The number by which the networks and topics know each of `documents`."""
    topics: dict[str, Topics]
    cleaning: pl.DataFrame
    fields: pl.DataFrame
    files: pl.DataFrame
    counts: pl.DataFrame
    """What any "Analyze results" files hold."""
    trend: Trend
    collaboration: Collaboration

    key_columns = ("year",)

    @property
    def authors(self) -> pl.DataFrame:
        return self._network("authors").members

    @property
    def institutions(self) -> pl.DataFrame:
        return self._network("institutions").members

    @property
    def countries(self) -> pl.DataFrame:
        return self._network("countries").members

    @property
    def author_pairs(self) -> pl.DataFrame:
        return self._network("authors").pairs

    @property
    def institution_pairs(self) -> pl.DataFrame:
        return self._network("institutions").pairs

    @property
    def country_pairs(self) -> pl.DataFrame:
        return self._network("countries").pairs

    @property
    def source_titles(self) -> pl.DataFrame:
        return self.topics["source_titles"].ranked

    @property
    def keywords(self) -> pl.DataFrame:
        return self.topics["keywords"].ranked

    @property
    def years(self) -> pl.DataFrame:
        """`year documents complete fitted note`: the trend, with its incomplete years marked."""
        return self.trend.shown

    @property
    def authorships(self) -> pl.DataFrame:
        """A row for each author of each document, at each of their institutions."""
        return self.collaboration.authorships

    @property
    def affiliations(self) -> pl.DataFrame:
        """A row for each address of each document, with its institution and country."""
        return self.collaboration.affiliations

    @property
    def aliases(self) -> pl.DataFrame:
        """Each spelling of an organisation, and the institution that it was taken for."""
        return self.collaboration.aliases

    @property
    def growth(self) -> dict[str, Any] | None:
        """The yearly rate and doubling time with 95% intervals, and any change of rate."""
        return asdict(self.trend.growth) if self.trend.growth else None

    @property
    def teams(self) -> dict[str, Any]:
        """Team size, and percentages of the documents that name authors or places."""
        authors, institutions, countries = (pl.col(kind) for kind in KINDS)
        return self.documents.select(
            mean_authors=authors.mean(),
            median_authors=authors.median(),
            most_authors=authors.max(),
            single_author_percent=100 * (authors == 1).mean(),
            multi_institution_percent=100 * (institutions > 1).mean(),
            international_percent=100 * (countries > 1).mean(),
        ).row(0, named=True)

    def partners(self, name: str, kind: Kind | None = None) -> pl.DataFrame:
        """Everyone who shares a document with one author, institution or country.

        Args:
            name: An ID, a name, or enough of one to tell it from the others. Case, accents and
                punctuation are ignored.
            kind: Look only among `"authors"`, `"institutions"` or `"countries"`.

        Returns:
            `id name documents fractional`, counting the shared documents, with the closest partner
            first. An author's usual institution and country stand beside these.
        """
        found, member = find_member(self.collaboration, name, kind)
        return self._network(found).partners(member)

    def profile(self, name: str, kind: Kind | None = None) -> MemberProfile:
        """One author, institution or country, which is named as for `partners`.

        Returns:
            A result whose `.table` has `year documents`. Its other members are `.summary`,
            `.partners`, `.keywords`, `.source_titles`, `.members` and `.documents`.
        """
        return profile_of(self, *find_member(self.collaboration, name, kind))

    def sentences(self) -> list[str]:
        return story(self.trend) + page.team_sentences(self)

    def sections(self) -> list[Section]:
        tables = (Section(n.replace("_", " ").capitalize(), getattr(self, n)) for n in _TABLES)
        return [*super().sections(), *tables]

    def charts(self) -> list["Chart"]:
        return page.charts_of(self.document(charts=True))

    def to_html(self) -> str:
        """One offline page, on which every name can be searched for and opened."""
        return explorer_page(self) if self.documents.height else super().to_html()

    def document(self, *, charts: bool = False) -> Document:
        return page.lay_out(self, charts)

    def extras(self) -> dict[str, Any]:
        frames = {name: getattr(self, name) for name in (*_TABLES, "counts")}
        return {"growth": self.growth, "teams": self.teams, **frames}

    def save_aliases(self, path: str | os.PathLike[str]) -> Path:
        """Write `aliases` as CSV. Correct its `institution` column, and pass it as `aliases=`."""
        # The byte-order mark makes Excel read accents as they are.
        content = io.BytesIO(codecs.BOM_UTF8)
        content.seek(0, io.SEEK_END)
        write_delimited([self.aliases], content)
        with replacing(Path(path), self.sources) as draft:
            earlier = Path(path).expanduser()
            if earlier.is_file() and earlier.read_bytes() not in (b"", content.getvalue()):
                raise FileError(
                    f"'{path}' already holds other aliases, which may be your corrections. Pass it "
                    "as aliases=, or save under another name."
                )
            draft.write_bytes(content.getvalue())
        return Path(path)

    def save_graphml(self, path: str | os.PathLike[str], network: str = "authors") -> Path:
        """Write the network of authors, institutions or countries for Gephi or Cytoscape."""
        with replacing(Path(path), self.sources) as draft:
            network_files.write_graphml(self._network(network), draft)
        return Path(path)

    def save_vosviewer(
        self, path: str | os.PathLike[str], network: str = "authors"
    ) -> tuple[Path, Path]:
        """Write VOSviewer's two files, PATH_map.txt and PATH_network.txt."""
        stem = os.fspath(path).removesuffix(".txt")
        paths = Path(f"{stem}_map.txt"), Path(f"{stem}_network.txt")
        with replacing(paths[0], self.sources) as items, replacing(paths[1], self.sources) as links:
            network_files.write_vosviewer(self._network(network), items, links)
        return paths

    def _network(self, kind: str) -> Network:
        return self.collaboration.networks[check_choice("network", kind, KINDS)]
