import json

import networkx as nx
import polars as pl
import pytest

import ogive as og
from ogive.bibliometrics import networks


def team(*people, **more):
    return {
        "Authors": ", ".join(f"Name{person} A." for person in people),
        "Author(s) ID": "".join(f"{9 * 10**10 + person};" for person in people),
        **more,
    }


def test_counts_by_hand(export):
    cited = [{"Cited by": count} for count in (10, 2, 1)]
    found = og.portfolio(
        export(team(1, 2, 3) | cited[0], team(1, 2, 2) | cited[1], team(1) | cited[2])
    )
    top = found.authors.row(0, named=True)
    assert (top["documents"], top["citations"], top["h_index"], top["partners"]) == (3, 13, 2, 2)
    assert top["fractional"] == pytest.approx(1 / 3 + 1 / 2 + 1)
    assert found.author_pairs.select("documents", "fractional").rows() == [
        (2, 1.5),
        (1, 0.5),
        (1, 0.5),
    ]
    assert found.teams["mean_authors"] == 2


def test_shares_are_of_the_documents_with_addresses(export):
    aa, bb, cc = "Aa University, Kenya", "Bb University, Kenya", "Cc University, Peru"
    cells = [aa, f"Dept of Tea, {aa}; {aa}", f"{aa}; {bb}", f"{aa}; {cc}", ""]
    teams = og.portfolio(export(*({"Affiliations": cell} for cell in cells))).teams
    assert (teams["multi_institution_percent"], teams["international_percent"]) == (50, 25)


def test_names_without_ids(export, codes):
    lists = [
        "Méan A.-B., Van Der Mode C., Jr., Tea Study Group",
        "MEAN A.B., Van der Mode C., et al.",
    ]
    found = og.portfolio(export(*({"Authors": a} for a in [*lists, "[No author name available]"])))
    assert found.authors["documents"].to_list() == [2, 1, 1]
    assert found.documents["authors"].to_list() == [2, 2, None]
    assert "no_author_ids" in codes(found)


def test_lists_that_were_cut(export, codes):
    ten = {"Authors": "; ".join(f"A., Name{n}, Ada" for n in range(10))}
    assert "authors_cut" in codes(og.portfolio(export(ten)))
    assert "authors_cut" not in codes(og.portfolio(export(team(*range(10)))))


def test_a_huge_team_makes_no_pairs_but_counts_in_those_that_exist(export, codes, monkeypatch):
    path = export(team(*range(5000)), team(1, 2), team(*range(1, 151)))
    found = og.portfolio(path)
    assert found.authors.height == 5000
    assert found.author_pairs["documents"].to_list() == [3]
    assert found.author_pairs["fractional"][0] == pytest.approx(1 + 1 / 4999 + 1 / 149)
    assert "large_teams" in codes(found)
    assert og.portfolio(path, max_team=150).author_pairs.height == 150 * 149 // 2
    monkeypatch.setattr(networks, "MOST_LINKS", 100_000)
    with pytest.raises(og.LimitError, match="4,999 or less"):
        og.portfolio(path, max_team=5000)


def test_communities(export):
    found = og.portfolio(export(*[team(1, 2, 3), team(4, 5, 6)] * 3, team(3, 4), team(7)))
    community = found.authors.sort("id")["community"].to_list()
    assert community in ([1, 1, 1, 2, 2, 2, None], [2, 2, 2, 1, 1, 1, None])


def test_graphml_and_pagerank_agree_with_networkx(tmp_path):
    found = og.portfolio("example:papers")
    graph = nx.read_graphml(found.save_graphml(tmp_path / "authors.graphml"))
    assert graph.number_of_edges() == found.author_pairs.height
    ranks = nx.pagerank(graph, weight="fractional", tol=1e-12, max_iter=500)
    expected = [ranks[author] * len(graph) for author in found.authors["id"]]
    assert found.authors["centrality"].to_list() == pytest.approx(expected, rel=1e-5)


def test_vosviewer_files(export, tmp_path):
    found = og.portfolio(export(team(1, 2), team(2, 1), team(2)))
    items, links = (path.read_text().splitlines() for path in found.save_vosviewer(tmp_path / "v"))
    assert items[0] == "id\tlabel\tweight<Documents>\tweight<Citations>"
    assert (items[1], links) == ("1\tName2, A.\t3\t0", ["2\t1\t2"])


def test_no_output_holds_an_email_address_or_live_markup(export, tmp_path):
    mail = "who.ever@example.org"
    record = {
        "Authors": f"Mean A. {mail}; </script><i>Mode B.",
        "Title": f"Write to {mail}",
        "Affiliations": f"Aa University, Kenya. Electronic address: {mail}; =Bb University; {mail}",
        "Author Keywords": f"tea; {mail}",
        "Correspondence Address": mail,
    }
    found = og.portfolio(export(record, record))
    folder = tmp_path / "out"
    folder.mkdir()
    for name in ("p.html", "p.md", "p.json"):
        found.save(folder / name)
    found.save_aliases(folder / "aliases.csv")
    found.save_graphml(folder / "g.graphml", "institutions")
    found.save_vosviewer(folder / "v")
    assert not [path.name for path in folder.iterdir() if "who.ever" in path.read_text("utf-8")]
    assert found.countries["id"].to_list() == ["KE"]
    assert "</script><i>" not in (folder / "p.html").read_text("utf-8")
    assert "'=Bb University" in (folder / "aliases.csv").read_text("utf-8")


def test_fields_say_what_is_missing(export):
    fields = og.portfolio(export(team(1), {})).fields
    assert fields.filter(field="Author(s) ID").select("present", "percent").row(0) == (True, 50)
    assert fields.filter(field="Affiliations")["present"].to_list() == [False]


def test_documents_suit_the_other_analyses():
    documents = og.portfolio(og.example("papers")).documents
    table = og.describe(documents, "citations", by="type").table
    assert table["n"].sum() == pl.read_csv(og.example("papers").paths[0])["EID"].n_unique()


def test_the_command(ogive, tmp_path):
    options = ("--years", "2016-2017", "-o", "p.html", "--graphml", "g.graphml", "--format", "json")
    run = ogive("portfolio", "example:papers", *options)
    assert [row["documents"] for row in json.loads(run.stdout)["table"]] == [18, 32]
    assert {path.name for path in tmp_path.iterdir()} == {"p.html", "g.graphml"}
    assert "Bibliographical information" in ogive("portfolio", "--fields").stdout
    assert ogive("portfolio").returncode == 2


def test_charts_are_valid_vega_lite():
    assert len(og.portfolio("example:papers", by="type").plot().to_dict()["concat"]) == 6
